"""The page on the decision: the memo, and the procedure under it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from gpucost._notes import as_note
from gpucost._words import count, duration, money, number, percent
from gpucost.capacity.cash import uses_spot
from gpucost.capacity.demand import profile
from gpucost.capacity.supply import supply
from gpucost.chapters import job_cost, utilization
from gpucost.chapters.decision import study
from gpucost.explorers.drawing import COLOURS
from gpucost.report import inputs
from gpucost.report.charts import Chart, drawn, plain_ticks, wrapped
from gpucost.report.html import NOTHING, Html, box, bullets, code, folded, long_table, prose, strong, table
from gpucost.report.memo import CONSTRAINTS, memo, plan_label, target_price
from gpucost.report.options import flips_table, rate_text, sentence_case
from gpucost.scenario import Scenario

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def answer(scenario: Scenario) -> Html:
    return memo(scenario)


def notes(scenario: Scenario) -> Html:
    found = [as_note(note).text for note in study(scenario).notes]
    return (
        folded(f"{count(len(found), 'caution')} from the chapters", box("notes", bullets(found))) if found else NOTHING
    )


def measure(scenario: Scenario) -> Html:
    demand, guesses = profile(scenario), study(scenario).defaults
    shape = prose(
        f"This demand averages {number(demand.mean)} {supply(scenario).gpu} and peaks at {number(demand.peak)}.",
        "These deciding inputs are still defaults, the most useful to replace first:"
        if guesses
        else "Every input that decides the answer is your own.",
    )
    rows = [(sentence_case(guess.label), sentence_case(guess.next_step), code(guess.key)) for guess in guesses]
    return shape + (long_table(("Input", "Get", "Key"), rows, shown=5) if rows else NOTHING)


def budget(scenario: Scenario) -> Html:
    hour, best, unit = utilization.study(scenario), job_cost.study(scenario).best, scenario.currency
    firm = " without spot" * (best.mode != "spot")
    return prose(
        f"Here a GPU-hour quoted at {money(hour.price_per_gpu_hour, unit)} costs "
        f"{strong(money(hour.effective_price, unit))} once idle time is counted. The job's "
        f"lowest bill{firm} is {strong(money(best.total_cost, unit))}, for {duration(best.hours)} on {best.name}."
    )


def constraints(scenario: Scenario) -> Html:
    rows = [
        (
            sentence_case(CONSTRAINTS[check.constraint]),
            strong("yes") if check.binds else "no",
            sentence_case(check.finding),
        )
        for check in study(scenario).checks
    ]
    return table(("Constraint", "Binds", "Finding"), rows)


def odds_chart(scenario: Scenario) -> Chart:
    plans = study(scenario).plans

    def draw(axes: Axes) -> None:
        for row, plan in enumerate(plans):
            odds = plan.present_cost
            axes.plot([odds.p10, odds.p90], [row, row], color=COLOURS[plan.kind], linewidth=11, solid_capstyle="butt")
            if plan.kind == "on_demand" and uses_spot(scenario, plan.fleet):
                axes.plot([odds.p10, odds.p90], [row, row], color=COLOURS["spot"], linewidth=4, solid_capstyle="butt")
            axes.plot(odds.p50, row, "|", color=COLOURS["ink"], markersize=18, markeredgewidth=2.5)
        axes.set_yticks(range(len(plans)), [wrapped(sentence_case(plan_label(scenario, plan))) for plan in plans])
        axes.set(ylim=(len(plans) - 0.4, -0.6), xlabel=f"Present cost ({scenario.currency}): P10, P50 and P90")
        axes.set_xlim(left=0)
        axes.tick_params(axis="y", length=0)
        axes.locator_params(axis="x", nbins=5)
        axes.grid(True, axis="x")
        plain_ticks(axes.xaxis)

    return drawn("The range of each plan's present cost, with the best on top.", draw, height=0.9 + 0.5 * len(plans))


def quotes(scenario: Scenario) -> Html:
    rows = [
        (
            rate_text(one.rate),
            money(one.price_per_gpu_hour, scenario.currency),
            target_price(scenario, one),
            percent(one.cut),
        )
        for one in study(scenario).targets
    ]
    header = ("Losing quote", "GPU-hour", "Wins at", "A cut of")
    if not rows:
        return prose("Here no quote is left to negotiate with.")
    return long_table(header, rows, shown=6)


def triggers(scenario: Scenario) -> Html:
    return flips_table(scenario, study(scenario).flips)


def assumptions(scenario: Scenario) -> Html:
    main = [f"demand.{key}" for key in ("file", "baseline_gpus", "peak_gpus", "peak_fraction", "growth_per_year")]
    main += ["money.rental_change_per_year", "money.horizon_months", "money.discount_rate", "owned.server_price"]
    return inputs.assumptions(scenario, main, ["requirements", "demand", "money", "job", "owned"])
