"""The page on commitments."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from gpucost._search import threshold
from gpucost._words import count, listed, money, number, percent, times
from gpucost.capacity.cash import Fleet
from gpucost.capacity.demand import over_time, profile
from gpucost.capacity.fleet import close_rival, most_needed
from gpucost.capacity.futures import likely
from gpucost.capacity.negotiation import winning_share
from gpucost.capacity.supply import supply
from gpucost.chapters.commitments import cost_by_size, mean_yearly, study, yearly
from gpucost.explorers import Curves, Series
from gpucost.explorers.commitments import EXPLORER
from gpucost.explorers.drawing import COLOURS
from gpucost.formulas import HOURS_PER_YEAR
from gpucost.formulas.capacity import best_commitment
from gpucost.report import inputs
from gpucost.report.charts import Chart, drawn, line_chart, plot
from gpucost.report.html import NOTHING, Html, folded, prose, solution, strong, table, verdict
from gpucost.report.inputs import mode_text
from gpucost.report.options import odds_table, option_text, overflow_text, rate_text
from gpucost.report.sliders import ExplorerView
from gpucost.scenario import Scenario

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def answer(scenario: Scenario) -> Html:
    result, unit = study(scenario), scenario.currency
    best, subject = result.options[0], result.subject
    shape = f"Demand averages {number(result.mean_gpus)} {result.demand_gpu} and peaks at {number(result.peak_gpus)}."
    certain = ""
    if best.committed_gpus:
        advice = f"If you rent, {strong(option_text(scenario, best))}, and take the rest {overflow_text(scenario)}."
        if subject and subject.rate == best.fleet.rate and subject.gpus_if_certain != best.committed_gpus:
            certain = f"If the future were certain, the best size would be {subject.gpus_if_certain:,}."
    else:
        why = "no commitment in the sheet would pay" if subject else "the sheet has no commitment that can run the job"
        why = "a commitment is too likely to go unused or be undercut" if subject and subject.gpus_if_certain else why
        advice = f"{strong('Commit to nothing')}: {why}. Rent {overflow_text(scenario)}."
    saving = f", against {money(result.on_demand_cost_per_year, unit)} all on demand"
    cost = f"Averaged over the simulated futures, that costs {money(result.cost_per_year, unit)} a year"
    cost += saving * (result.cost_per_year < 0.999 * result.on_demand_cost_per_year) + "."
    rival = close_rival(result.options)
    close = rival and f"It is too close to call against the next best: {option_text(scenario, rival)}."
    return verdict([shape, advice, cost, certain, close or ""], result.notes)


def assumptions(scenario: Scenario) -> Html:
    main = [
        f"demand.{key}" for key in ("file", "baseline_gpus", "peak_gpus", "peak_fraction", "spot_fraction", "level")
    ]
    main += ["demand.growth_per_year", "money.rental_change_per_year", "money.horizon_months"]
    return inputs.assumptions(scenario, main, ["demand", "money", "spot.mean_up_hours"])


def price_chart(scenario: Scenario) -> Chart:
    result, use = study(scenario), np.linspace(0.15, 1, 86)
    flat = [
        Series(mode_text(r.mode).capitalize(), 100 * use, np.full(86, r.effective_per_gpu_hour), r.mode)
        for r in (result.on_demand, result.spot)
        if r
    ]
    shown = (
        result.terms
        if len(result.terms) <= 3
        else (result.terms[0], result.terms[len(result.terms) // 2], result.terms[-1])
    )
    owed = [
        Series(
            mode_text("committed", term.rate.term_months),
            100 * use,
            term.effective_per_gpu_hour / use,
            "committed",
            line=dash,
        )
        for term, dash in zip(reversed(shown), ("-", "--", ":"), strict=False)
    ]
    top = 1.6 * max([result.on_demand.effective_per_gpu_hour, *(term.effective_per_gpu_hour for term in shown)])
    curves = Curves(
        "Share of the hours in use (%)", f"{scenario.currency} per GPU-hour used", (*flat, *owed), y_top=top
    )
    return line_chart("The cost of a used GPU-hour against the share of hours in use, for each way to pay.", curves)


def prices(scenario: Scenario) -> Html:
    result, unit = study(scenario), scenario.currency
    rows = [(r, r.effective_per_gpu_hour, "–") for r in (result.on_demand, result.spot) if r]
    rows += [
        (
            t.rate,
            t.effective_per_gpu_hour,
            percent(t.break_even_allocated_fraction) if t.break_even_allocated_fraction <= 1 else "never",
        )
        for t in result.terms
    ]
    header = ("Best of its kind", "Quoted", "Speed", f"For an hour of {result.demand_gpu}", "Breaks even at")
    main = table(
        header,
        [
            (rate_text(r), money(r.price_per_gpu_hour, unit), times(r.speed), money(price, unit), even)
            for r, price, even in rows
        ],
    )
    others = [
        (rate_text(r), money(r.price_per_gpu_hour, unit), times(r.speed), money(r.effective_per_gpu_hour, unit))
        for r in supply(scenario).left_out[:8]
    ]
    why = prose(
        "These are left out of the plan until you measure the job on them, quote them, or list them in "
        "job.allowed_gpus."
    )
    return main + (
        folded("List prices of other GPUs, converted by speed", why + table(header[:4], others)) if others else NOTHING
    )


def demand_chart(scenario: Scenario) -> Chart:
    demand, best = profile(scenario), study(scenario).options[0].fleet
    capacity = best.nodes * best.rate.node_capacity if best.rate else 0

    def draw(*panels: Axes) -> None:
        if series := demand.series:
            days, gpus = over_time(scenario, series)
            label = "Generated demand" if demand.basis == "generated" else "Demand"
            plot(panels[0], Curves("Days", "GPUs", (Series(label, days, gpus),)))
            panels[0].lines[0].set_linewidth(0.8)
        x, y = demand.duration_curve()
        plot(panels[-1], Curves("Share of the time with at least this demand (%)", "GPUs", (Series("", x, y),)))
        panels[-1].fill_between(
            x, np.minimum(y, capacity), y, color=COLOURS["on_demand"], alpha=0.6, lw=0, label="Overflow"
        )
        if capacity:
            panels[-1].fill_between(x, capacity, color=COLOURS["committed"], alpha=0.6, lw=0, label="Committed")

    alt = "Demand sorted from its highest to its lowest, with the committed baseline and the overflow shaded."
    return drawn(alt, draw, height=5.4 if demand.series else 3.6, panels=2 if demand.series else 1)


def scheduler_split(scenario: Scenario) -> Html:
    """What a scheduler's records add to a plain history."""
    history = scenario.loaded.logs.demand
    if history is None or not history.gpu_hours_by_outcome:
        return NOTHING

    def split(hours: dict[str, float]) -> str:
        ranked = sorted(hours.items(), key=lambda pair: -pair[1])
        return listed(f"{percent(part / sum(hours.values()))} {name}" for name, part in ranked if part)

    total = sum(history.gpu_hours_by_outcome.values())
    return prose(
        f"Your jobs held {number(total)} GPU-hours. By outcome: {split(history.gpu_hours_by_outcome).lower()}.",
        "Cancelled need not mean wasted, since long runs are often stopped on purpose.",
        f"By type: {split(history.gpu_hours_by_type)}." if history.gpu_hours_by_type else "",
    )


def _rules(scenario: Scenario) -> dict[str, int]:
    result = study(scenario)
    assert result.subject
    node = result.subject.rate.node_capacity
    sizes = {"The mean": round(result.mean_gpus / node), "The peak": int(np.ceil(result.peak_gpus / node - 1e-9))}
    return {"The cheapest": result.subject.fleet.nodes * bool(result.subject.gpus), **sizes, "Nothing": 0}


def size_chart(scenario: Scenario) -> Chart | Html:
    term = study(scenario).subject
    if term is None:
        return prose("The sheet has no commitment to size. Add a committed_1y, committed_3y or monthly price.")
    size, rules = term.rate.bill.offer.gpus, _rules(scenario)
    nodes = np.unique(
        np.linspace(
            0, max(most_needed(scenario, term.rate.node_capacity, likely(scenario)), *rules.values()), 100
        ).round()
    )
    series = [Series(rate_text(term.rate)[:40], size * nodes, cost_by_size(scenario, term, nodes), "committed")]
    for name, colour in (("The peak", "loss"), ("The mean", "sand"), ("The cheapest", "ink")):
        series.append(
            Series(name, [size * rules[name]], cost_by_size(scenario, term, [rules[name]]), colour, points=True)
        )
    curves = Curves("GPUs committed", f"Mean cost a year ({scenario.currency})", tuple(series))
    return line_chart("The yearly cost of the whole mix against the size of the commitment.", curves)


def sizing(scenario: Scenario) -> Html:
    term = study(scenario).subject
    if term is None:
        return NOTHING
    rules = _rules(scenario)
    costs = [mean_yearly(scenario, Fleet(term.rate, nodes) if nodes else Fleet()) for nodes in rules.values()]
    rows = [
        (
            name,
            f"{nodes * term.rate.bill.offer.gpus:,.0f}",
            money(cost, scenario.currency),
            money(max(cost - costs[0], 0), scenario.currency),
        )
        for (name, nodes), cost in zip(rules.items(), costs, strict=True)
    ]
    return table(("Commit to", "GPUs", "Mean cost a year", "Loss a year"), rows)


def regret(scenario: Scenario) -> Html:
    result = study(scenario)
    if not result.subject or not result.subject.gpus:
        return prose("No commitment pays, so there is nothing to regret.")
    shocks = {
        "Every input has its likely value": {},
        "Demand is a third lower": {"demand.level": scenario.demand.level.likely * 2 / 3},
        "Demand halves every year": {"demand.growth_per_year": -0.5},
        "Rents fall 25% a year": {"money.rental_change_per_year": -0.25},
        "Rents rise 25% a year": {"money.rental_change_per_year": 0.25},
    }
    rows = []
    for name, shock in shocks.items():
        bound, free = yearly(scenario, result.subject.fleet, shock), yearly(scenario, Fleet(), shock)
        rows.append((name, *(money(value, scenario.currency) for value in (bound, free, free - bound))))
    header = ("A year, if", f"With {count(result.subject.gpus, 'GPU')} committed", "With none", "Gain")
    return table(header, rows)


def odds(scenario: Scenario) -> Html:
    return odds_table(scenario, study(scenario).options)


def reversal(scenario: Scenario) -> Html:
    result, unit = study(scenario), scenario.currency
    term = result.subject
    if term is None or not term.gpus:
        rate = term.rate if term else replace(result.on_demand, mode="committed", term_months=12)
        share = winning_share(scenario, rate, result.options[0])
        if share is None:
            return prose("Demand is so uneven, or so small, that no price would make a commitment pay.")
        price = money(np.floor(100 * share * rate.price_per_gpu_hour) / 100, unit)
        return prose(f"A commitment ({rate_text(rate)}) would beat renting as you go below {strong(price)} a GPU-hour.")

    def pays(changes: dict[str, float]) -> bool:
        return yearly(scenario, term.fleet, changes) < yearly(scenario, Fleet(), changes)

    level = threshold(lambda x: pays({"demand.level": x}), 0.01, 10)
    trend = threshold(lambda x: pays({"money.rental_change_per_year": x - 1}), 0.05, 3)
    return prose(
        f"With the other inputs at their likely values, committing to {count(term.gpus, 'GPU')} beats renting as you "
        "go",
        f"while demand is above {strong(percent(level))} of that assumed," if level else "at any level of demand,",
        f"and while the yearly change in rents is above {strong(percent(trend - 1))}."
        if trend
        else "whatever rents do.",
    )


def _rough(value: float) -> float:
    return float(f"{value:.2g}" if value < 100 else round(value))


def explorer(scenario: Scenario) -> ExplorerView:
    result, demand = study(scenario), profile(scenario)
    high = demand.levels > demand.mean + 1e-9
    at_peak = float(demand.shares[high].sum())
    peak = float(demand.levels[high] @ demand.shares[high] / at_peak) if at_peak else demand.mean
    price = result.on_demand.effective_per_gpu_hour
    values = {
        "base": _rough(max((demand.mean - at_peak * peak) / (1 - at_peak), 0)),
        "peak": _rough(peak),
        "at_peak": _rough(at_peak),
        "node": 8,
    }
    values |= {
        "on_demand": price,
        "committed": result.subject.effective_per_gpu_hour if result.subject else 0.7 * price,
    }
    return ExplorerView(EXPLORER, values, scenario.currency)


def solve_two_teams() -> Html:
    steady, bursty = (
        best_commitment(demand_gpus=demand, committed_per_gpu_hour=2.2, on_demand_per_gpu_hour=3, gpus_per_node=8)
        for demand in ([40], [16, 16, 16, 16, 136])
    )
    at_mean = bursty.costs_per_hour[bursty.sizes_gpus == 40][0]
    return solution(
        f"The steady team commits to {steady.gpus:.0f} and pays {HOURS_PER_YEAR * steady.cost_per_hour:,.0f} a year. "
        f"The other commits to {bursty.gpus:.0f} and pays {HOURS_PER_YEAR * bursty.cost_per_hour:,.0f}, since a "
        "GPU must "
        f"be used {percent(2.2 / 3)} of the time and its seventeenth is used 20%. Committing to its mean would cost "
        f"it {HOURS_PER_YEAR * at_mean:,.0f}."
    )


def solve_monthly() -> Html:
    return solution(
        f"At 55% use, not 50%. Below that, on-demand machines that you release cost less; at half use the monthly plan "
        f"costs {percent(0.55 / 0.5)} of list for each hour used. If you would have left the on-demand machines "
        "running anyway, the monthly plan always wins, and releasing them would win by more."
    )
