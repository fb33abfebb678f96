"""The page on scaling an inference pool."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from gpucost._words import count, money, number, percent
from gpucost.capacity.supply import supply
from gpucost.chapters.inference import Setting, pool, scored_from, study, traffic, wanted_for
from gpucost.explorers import Curves, Series
from gpucost.explorers.inference import EXPLORER
from gpucost.formulas import HOURS_PER_MONTH
from gpucost.report import inputs
from gpucost.report.charts import Chart, drawn, line_chart, plot
from gpucost.report.html import Html, prose, solution, strong, table, verdict
from gpucost.report.options import sentence_case
from gpucost.report.sliders import ExplorerView
from gpucost.scenario import Scenario
from gpucost.training.bills import offer_name

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def _setting(setting: Setting) -> str:
    buffer = f"a {percent(setting.buffer_fraction)} buffer" if setting.buffer_fraction else "no buffer"
    if setting.policy == "fixed":
        return f"a fixed pool of {count(setting.most_nodes, 'node')}"
    lead = f"{setting.lead_minutes} minutes' lead and " * (setting.policy == "predictive")
    return f"{setting.policy} scaling with {lead}{buffer}"


def answer(scenario: Scenario) -> Html:
    result, unit = study(scenario), scenario.currency
    best, fixed, bare = result.best, *result.policies[:2]
    target = percent(scenario.inference.unserved_fraction)
    first = f"To lose at most {target} of requests, {strong('use ' + _setting(best))}."
    if not result.meets_target:
        first = (
            f"{strong('No setting meets the target')} of {target} unserved, because the pool may not grow past "
            f"{count(best.most_nodes, 'node')}. The nearest is {_setting(best)}, at {percent(best.unserved_fraction)}."
        )
    against = f", against {money(fixed.cost_per_month, unit)} for a pool fixed at the peak" * (best.policy != "fixed")
    return verdict(
        [
            first,
            f"On {offer_name(result.offer)} it costs {money(best.cost_per_month, unit)} a month{against}.",
            f"Simply following the load would lose {percent(bare.unserved_fraction)}." * (bare != best),
        ],
        result.notes,
    )


def assumptions(scenario: Scenario) -> Html:
    main = "file peak_requests_per_s requests_per_s_per_replica cold_start_minutes idle_minutes unserved_fraction"
    return inputs.assumptions(scenario, [f"inference.{key}" for key in main.split()], ["inference"])


def day_chart(scenario: Scenario) -> Chart:
    result, rates = study(scenario), traffic(scenario)
    start, capacity = scored_from(rates), result.requests_per_s_per_node
    steepest = start + int(np.argmax(rates[start:][60:] - rates[start:][:-60])) if rates.size - start > 60 else start
    shown = slice(max(steepest - 90, start), steepest + 210)
    hours = np.arange(rates.size)[shown] / 60 - shown.start / 60

    def draw(axes: Axes) -> None:
        series = [Series("Requests", hours, rates[shown])]
        for setting, colour in {result.policies[1]: "loss", result.best: "sand"}.items():
            wanted = wanted_for(scenario, setting.policy, setting.lead_minutes, (setting.buffer_fraction,))
            label = "Capacity, recommended" if setting == result.best else "Capacity, following the load"
            series.append(
                Series(label, hours, capacity * pool(scenario, capacity, wanted).ready_nodes[0, shown], colour)
            )
        plot(axes, Curves("Hours around the steepest rise", "Requests a second", tuple(series)))
        axes.lines[0].set_linewidth(1)

    return drawn("Requests and ready capacity during the steepest rise, for two ways of scaling.", draw, height=4)


def policies(scenario: Scenario) -> Html:
    result = study(scenario)
    rows = [
        (
            strong(sentence_case(_setting(s))) if s == result.best else sentence_case(_setting(s)),
            money(s.cost_per_month, scenario.currency),
            money(s.cost_per_million_requests, scenario.currency),
            percent(s.unserved_fraction),
        )
        for s in result.policies
    ]
    return table(("Policy", "A month", "Per million requests", "Not served"), rows)


def frontier(scenario: Scenario) -> Chart:
    result, floor = study(scenario), 0.001

    def points(label: str, settings: list[Setting], colour: str, marks: bool = False) -> Series:
        lost = [max(100 * s.unserved_fraction, floor) for s in settings]
        return Series(label, lost, [s.cost_per_month for s in settings], colour, points=marks)

    lead = result.policies[-1].lead_minutes
    target, top = max(100 * scenario.inference.unserved_fraction, floor), 1.25 * result.policies[0].cost_per_month
    series = (
        points("Reactive", [s for s in result.settings if s.policy == "reactive"], "loss"),
        points(
            f"Predictive, {lead} min",
            [s for s in result.settings if s.policy == "predictive" and s.lead_minutes == lead],
            "sand",
        ),
        points("Fixed at the peak", [result.policies[0]], "grey", True),
        points("Recommended", [result.best], "ink", True),
        Series("Target", [target, target], [0, top], "grey", line=":"),
    )
    curves = Curves(
        f"Requests not served (%; none is drawn at {floor})",
        f"Cost a month ({scenario.currency})",
        series,
        True,
        y_top=top,
    )
    return line_chart("Monthly cost against the share of requests not served, as the buffer grows.", curves, height=4.2)


def settings(scenario: Scenario) -> Html:
    result, given, rent = study(scenario), scenario.inference, supply(scenario)
    best, spot = result.best, rent.spot
    fixed = best.policy == "fixed"
    rows = [
        ("Machines", offer_name(result.offer), (spot or rent.on_demand).bill.name),
        ("Terms", "on-demand", "spot" if spot else "on-demand; no spot offer pays"),
        ("Scales on", "nothing" if fixed else "a forecast" if best.lead_minutes else "requests", "queued jobs"),
        ("Smallest", count(best.most_nodes if fixed else given.min_nodes, "node"), "0 nodes"),
        ("Largest", count(given.max_nodes or max(best.most_nodes, 1), "node"), "your budget's limit"),
        ("Lead time", f"{best.lead_minutes} min", "none"),
        ("Buffer", percent(best.buffer_fraction), "none"),
        ("Release after", "never" if fixed else f"{given.idle_minutes} idle min", "each job"),
    ]
    if spot:
        cap = spot.price_per_gpu_hour * rent.on_demand.effective_per_gpu_hour / spot.effective_per_gpu_hour
        rows.append(("Price cap", "none", f"{money(cap, scenario.currency)} a GPU-hour, where spot stops paying"))
    return table(("Setting", "Inference pool", "Training pool"), rows)


def reversal(scenario: Scenario) -> Html:
    result = study(scenario)
    best, fixed = result.best, result.policies[0]
    if best.policy == "fixed":
        return prose("Scaling saves nothing here. It would with a larger swing in traffic, or with smaller nodes.")
    reactive = min((s for s in result.settings if s.policy == "reactive"), key=lambda s: s.cost_per_month)
    return prose(
        "A fixed pool wins if you can commit to it at "
        f"{strong(percent(1 - best.cost_per_month / fixed.cost_per_month))} "
        "or more below the on-demand price.",
        f"If you can lose {strong(percent(reactive.unserved_fraction))} of requests, you need no forecast and no "
        f"buffer, and pay {money(reactive.cost_per_month, scenario.currency)} a month." * (reactive != best),
    )


def explorer(scenario: Scenario) -> ExplorerView:
    values = {"cold": scenario.inference.cold_start_minutes, "lead": 0, "buffer": 0, "rise": 60}
    return ExplorerView(EXPLORER, values | {"price": study(scenario).price_per_node_hour}, scenario.currency)


def solve_idle_tail(scenario: Scenario) -> Html:
    result = study(scenario)
    best, capacity = result.best, result.requests_per_s_per_node
    wanted, start = (
        wanted_for(scenario, best.policy, best.lead_minutes, (best.buffer_fraction,)),
        scored_from(traffic(scenario)),
    )
    run = pool(scenario.replace({"inference.idle_minutes": 60}), capacity, wanted)
    cost = result.price_per_node_hour * HOURS_PER_MONTH * run.billed_nodes[:, start:].mean()
    lost = run.unserved_per_s[:, start:].sum() / max(traffic(scenario)[start:].sum(), 1e-12)
    return solution(
        f"The month goes from {money(best.cost_per_month, scenario.currency)} to {money(cost, scenario.currency)}, and "
        "unserved "
        f"requests from {number(100 * best.unserved_fraction, 2)}% to {number(100 * lost, 2)}%. An idle tail is a "
        "buffer too, since a node that was kept needs no cold start."
    )


def solve_ramp() -> Html:
    return solution(
        f"By the time a node ordered now is ready, traffic has grown by {percent(2 ** (10 / 30) - 1)}, so that is the "
        "buffer. A forecast with ten minutes' lead does the same job, and costs nothing once the ramp is over."
    )
