"""The page on spot: its side questions and exercises."""

import math
from collections.abc import Callable
from functools import wraps

from gpucost._words import duration, money, percent, times
from gpucost.chapters.spot import study
from gpucost.formulas.spot import expected_run
from gpucost.report.html import Html, code, folded, prose, solution, strong, table
from gpucost.report.pages.spot import HOPELESS, plan_text
from gpucost.scenario import Scenario
from gpucost.training import spot_cases
from gpucost.training.bills import Bill
from gpucost.training.job import dataset_gb
from gpucost.training.run import notice_hours
from gpucost.training.saves import checkpoint_gb, saving_of
from gpucost.training.tariffs import tariff_of

_NO_FIRM = "The sheet has only spot prices, so there is nothing to measure a saving against."


def _on_subject(view: Callable[[Scenario, Bill], Html]) -> Callable[[Scenario], Html]:
    @wraps(view)
    def shown(scenario: Scenario) -> Html:
        subject = study(scenario).subject
        return view(scenario, subject) if subject else prose(HOPELESS)

    return shown


def _firm_cost(scenario: Scenario) -> float | None:
    """Of a commitment, only the hours that one run uses."""
    firm = study(scenario).firm
    return (
        firm.bill.total_cost - firm.bill.compute_cost * (1 - firm.bill.hours / firm.bill.billed_hours) if firm else None
    )


@_on_subject
def stresses(scenario: Scenario, one: Bill) -> Html:
    cases = spot_cases.stresses(scenario, one) | spot_cases.series_stresses(scenario, one)
    rows = [
        (name, *(map(duration, hours) if hours[0] < 1000 * one.run.work else ("without limit", "never")))
        for name, hours in cases.items()
    ]
    saving, notice = saving_of(scenario, one.pace.nodes), notice_hours(scenario, one.provider)
    needed = saving.pause_hours + saving.background_hours
    return table(("If", "Billed", "Finishes after"), rows) + prose(
        f"A save takes {duration(needed)} to be safe and the notice is taken as {duration(notice)}, so",
        f"a last save fits; {code('spot.save_on_notice')} counts it."
        if needed <= notice
        else "a last save does not fit.",
    )


@_on_subject
def people(scenario: Scenario, one: Bill) -> Html:
    firm_cost, unit, spot = _firm_cost(scenario), scenario.currency, scenario.spot
    if firm_cost is None:
        return prose(_NO_FIRM)
    plans = [plan for plan in study(scenario).subject_plans if plan.bill.mode == "spot"]
    plan = min(plans, key=lambda plan: (plan.risk > spot.accepted_risk, plan.cost.mean))
    back = spot_cases.payback(scenario, one, min(plan.cost.mean, 1000 * firm_cost), firm_cost)
    checks = {
        "The job lasts over 4 hours": one.run.work > 4,
        "It saves at least every 10 minutes today": scenario.checkpoint.interval_minutes <= 10,
        f"Compute costs over {money(scenario.from_usd(10_000), unit)} a month": back.monthly_spend
        > scenario.from_usd(10_000),
    }
    worthwhile = back.months <= spot.payback_months
    rows = [(question, "yes" if passed else "no") for question, passed in checks.items()]
    rows += [
        ("A queue retries, and someone can run it", "you know"),
        (strong("The checklist says"), "spot" if all(checks.values()) else "on-demand"),
        (
            strong("The arithmetic says, for this run"),
            "spot" if study(scenario).best.bill.mode == "spot" else "on-demand",
        ),
        (strong("And for building the tooling"), "build it" if worthwhile else "not yet"),
    ]
    if math.isinf(back.break_even_monthly_spend):
        outcome = "That leaves nothing to repay the tooling at any level of spending."
    else:
        outcome = (
            f"Tooling that costs {money(spot.engineering_cost, unit)} to build and "
            f"{money(spot.upkeep_per_month, unit)} "
            f"a month to keep pays back within {spot.payback_months:g} months above "
            f"{strong(money(back.break_even_monthly_spend, unit) + ' a month')} of compute. These runs come to "
            f"{money(back.monthly_spend, unit)} a month, at which it "
            + (f"takes {back.months:.0f} months." if math.isfinite(back.months) else "never does.")
        )
    change = f"{'saves' if back.saving_fraction >= 0 else 'adds'} {percent(abs(back.saving_fraction))}"
    return prose(
        f"After interruptions, {plan_text(plan)} {change} against the best firm offer, and researchers' lost "
        f"time costs {percent(back.people_fraction)}.",
        outcome,
    ) + table(("The usual checklist", "Here"), rows)


@_on_subject
def solve_cap(scenario: Scenario, one: Bill) -> Html:
    caps = (1.0, 0.7, 0.6, 0.45)
    rows = [
        (percent(cap), percent(available), percent(price), duration(hours) if math.isfinite(hours) else "over a year")
        for cap, (available, price, hours) in zip(caps, spot_cases.price_caps(scenario, one, caps), strict=True)
    ]
    return folded(
        "Solution",
        table(("Cap", "Hours available", "Mean price paid", "Time P90"), rows)
        + prose(
            "The price here is generated, and nothing else interrupts the job. A cap does not get you a lower price "
            "for an hour: it turns the dear hours into outages, and they come in long stretches."
        ),
    )


@_on_subject
def solve_zone(scenario: Scenario, one: Bill) -> Html:
    alone, insured = spot_cases.late_with_second_zone(scenario, one)
    tariff, gb = tariff_of(scenario, one.provider), dataset_gb(scenario) + checkpoint_gb(scenario)
    return solution(
        f"On spot alone the chance of being late goes from {percent(alone)} to {percent(insured)}, if the two run out "
        f"independently; shortages often strike both, so that is the best case. A copy of the data and a checkpoint "
        f"costs {money(gb * tariff.between_regions_per_gb, scenario.currency)} to send to another region, or "
        f"{money(tariff.egress_cost(gb), scenario.currency)} to another provider, and "
        f"{money(gb * tariff.object_per_gb_month, scenario.currency)} a month to keep."
    )


def solve_sweep(scenario: Scenario) -> Html:
    job = {"work_hours": 0.75, "interval_hours": 0.75, "save_hours": 0, "restart_hours": 0.05}
    factor = expected_run(**job, mean_up_hours=scenario.spot.mean_up_hours, mean_wait_hours=0).billed_hours / 0.75
    if factor > 1000:
        return solution(HOPELESS)
    return solution(
        f"With an interruption every {duration(scenario.spot.mean_up_hours)}, each run bills {times(factor)} its "
        "length, so "
        f"any discount above {percent(1 - 1 / factor)} pays. An interruption loses one short run and stops no other. "
        "Short jobs are the least exposed, and need no checkpoints: only a queue that retries."
    )


@_on_subject
def solve_mix(scenario: Scenario, one: Bill) -> Html:
    if (firm_cost := _firm_cost(scenario)) is None:
        return solution(_NO_FIRM)
    saving = 0.7 * (1 - one.total_cost / firm_cost)
    return solution(
        f"The whole bill {'falls' if saving >= 0 else 'rises'} by {percent(abs(saving))}, which is seven tenths of "
        "what moving everything would do, and no date that matters depends on spot."
    )
