"""Spot or on-demand?"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

from gpucost._notes import Note, caution
from gpucost._search import threshold
from gpucost._words import percent
from gpucost.chapters._json import endless, private
from gpucost.formulas.spot import expected_run
from gpucost.scenario import Scenario, remembered
from gpucost.training.bills import Bill, Price, bill, current_bill, first_of_each, market, speed_notes
from gpucost.training.job import dataset_gb, startup_hours
from gpucost.training.machines import machine_of
from gpucost.training.pace import what_if
from gpucost.training.plans import (
    Plan,
    affordable_trials,
    deadline_hours,
    firm_plan,
    spot_plans,
    storage_costs,
    switch_deadline_hours,
)
from gpucost.training.run import notice_hours, run_at, spot_case, spot_run, with_mean_up_hours
from gpucost.training.saves import checkpoint_gb, saving_of
from gpucost.training.spot_history import Replay, history_notes, replay_history
from gpucost.training.step_model import likely_range
from gpucost.training.tariffs import tariff_of

if TYPE_CHECKING:
    import pandas as pd

_SIMULATED = 8  # spot offers, cheapest first; the fastest is added
_NEVER = "on spot the job would practically never finish"


@dataclass(frozen=True, kw_only=True)
class Expected:
    """The exact means for the spot offer that the chapter works through, under memoryless interruptions."""

    provider: str
    gpu: str
    illustrative: bool  # no offer has a spot price, so a discount was assumed
    work_hours: float  # with the start-up
    save_hours: float
    redone_hours: float = endless(_NEVER)
    restart_hours: float = endless(_NEVER)
    waiting_hours: float = endless(_NEVER)
    billed_hours: float = endless(_NEVER)
    wall_hours: float = endless(_NEVER)
    break_even_discount: float
    break_even_mean_up_hours: float | None


@dataclass(frozen=True, kw_only=True)
class WorkedOffer:
    """What it takes, beside the arguments of the formulas, to simulate and price that offer."""

    name: str
    hopeless: bool  # the job would practically never finish on spot
    gpus_paid: float
    spot_per_gpu_hour: float
    on_demand_per_gpu_hour: float | None
    storage_cost: float  # disks, storage and traffic, however long the run
    storage_cost_per_hour: float  # and what each hour adds, billed or waiting
    startup_hours: float
    switch_deadline_hours: float | None  # from the end of the start-up; None if no switch is possible
    notice_hours: float
    safe_save_hours: float  # until a save would outlive its node
    trials: int


@dataclass(frozen=True, kw_only=True)
class SpotAdvice:
    deadline_hours: float
    best: Plan
    acceptable: bool  # False: no plan is within the accepted risk, and `best` comes nearest
    gpus_for_deadline: int | None
    plans: tuple[Plan, ...]
    offer: WorkedOffer
    case: dict[str, float]  # the six arguments of `expected_run` for that offer
    expected: Expected
    replay: Replay | None  # of that offer on spot alone, over the team's own history
    notes: tuple[Note, ...]
    firm: Plan | None = private()  # the best that is not spot
    subject: Bill | None = private()  # the worked offer's bill on spot; None if spot is hopeless
    subject_plans: tuple[Plan, ...] = private()


@remembered
def study(scenario: Scenario) -> SpotAdvice:
    firm_bills = [offered for offered in market(scenario).bills if offered.mode != "spot"]
    spot_bills = [offered for offered in market(scenario).bills if offered.mode == "spot"]
    firm_plans = [firm_plan(scenario, firm_bill) for firm_bill in _different(firm_bills)]
    plans = firm_plans + [plan for spot_bill in _shortlist(spot_bills) for plan in spot_plans(scenario, spot_bill)]
    best = _pick(scenario, plans)
    ranked = sorted(plans, key=lambda plan: plan.score(scenario.job.value_of_a_day))

    if best.bill.mode == "spot":
        subject: Bill | None = best.bill
    elif spot_bills:
        subject = spot_bills[0]
    else:
        subject = _spot_bill(scenario, current_bill(scenario)[0])
    worked = subject or current_bill(scenario)[0]

    subject_plans = []
    if subject:
        subject_plans = [plan for plan in firm_plans if _is_on_demand_twin(plan, subject)]
        subject_plans += spot_plans(scenario, subject)

    gpus_for_deadline = None
    if best.late_chance > scenario.spot.accepted_risk and best.bill.mode != "spot":
        gpus_for_deadline = _gpus_for_deadline(scenario, best.bill)

    notes = [*_slowness_notes(scenario, best), *market(scenario).notes, *speed_notes(scenario, best.bill)]
    if subject and not spot_bills:
        notes.append(_illustration_note(scenario, subject))
    notes += _default_notes(scenario, best, cheapest=ranked[0])
    notes += history_notes(scenario, worked)

    return SpotAdvice(
        deadline_hours=deadline_hours(scenario),
        best=best,
        acceptable=best.risk <= scenario.spot.accepted_risk,
        gpus_for_deadline=gpus_for_deadline,
        plans=tuple(ranked),
        offer=_worked_offer(scenario, worked),
        case=spot_case(scenario, worked.pace, worked.provider),
        expected=_expected(scenario, worked, illustrative=not spot_bills),
        replay=replay_history(scenario, subject) if subject else None,
        notes=tuple(notes),
        firm=_pick(scenario, firm_plans) if firm_plans else None,
        subject=subject,
        subject_plans=tuple(subject_plans),
    )


def _different(bills: list[Bill]) -> list[Bill]:
    return first_of_each(bills, lambda offered: (offered.provider, offered.machine, offered.mode))


def _shortlist(bills: list[Bill]) -> list[Bill]:
    """The spot offers worth simulating."""
    different = _different(bills)
    fastest = min(different, key=lambda offered: offered.hours, default=None)
    return [offered for rank, offered in enumerate(different) if rank < _SIMULATED or offered is fastest]


def _pick(scenario: Scenario, plans: list[Plan]) -> Plan:
    """The best plan within the accepted risk, or else the cheapest that is on time, or else nearly the fastest."""
    risk = scenario.spot.accepted_risk
    acceptable = [plan for plan in plans if plan.risk <= risk and math.isfinite(plan.cost.mean)]
    if acceptable:
        return min(acceptable, key=lambda plan: plan.score(scenario.job.value_of_a_day))
    nearest = [plan for plan in plans if plan.late_chance <= risk]
    if not nearest:
        fastest = min(plan.hours.p90 for plan in plans)
        nearest = [plan for plan in plans if plan.hours.p90 <= 1.05 * fastest]
    return min(nearest, key=lambda plan: plan.cost.p90)


def _is_on_demand_twin(plan: Plan, subject: Bill) -> bool:
    return plan.policy == "on_demand" and plan.bill.offer == subject.offer


def _is_hopeless(scenario: Scenario, offered: Bill) -> bool:
    run, _ = spot_run(scenario, offered.pace, offered.provider)
    return run.hopeless


def _spot_price(scenario: Scenario, offered: Bill) -> float:
    """A spot bill's own price, or the assumed discount off any other."""
    if offered.mode == "spot":
        return offered.price_per_gpu_hour
    return offered.price_per_gpu_hour * (1 - scenario.spot.assumed_discount)


def _spot_bill(scenario: Scenario, offered: Bill) -> Bill | None:
    """The bill for the same machines on spot. None if that is hopeless."""
    if _is_hopeless(scenario, offered):
        return None
    return bill(scenario, offered.offer, Price("spot", None, _spot_price(scenario, offered)), offered.pace)


def _slowness_notes(scenario: Scenario, best: Plan) -> list[Note]:
    pace = best.bill.pace
    _, slowest = likely_range(pace.basis, best.bill.gpu)
    on_time = best.late_chance <= scenario.spot.accepted_risk
    if on_time and run_at(scenario, pace.scaled(slowest)).hours > deadline_hours(scenario):
        text = "If the job is as slow as the top of its likely range, this plan is late. Measure its speed first."
        return [caution(text)]
    return []


def _illustration_note(scenario: Scenario, subject: Bill) -> Note:
    if scenario.requirements.no_interruptions:
        why = ""
    elif any(offer.spot_per_gpu_hour for offer in scenario.loaded.offers):
        why = "No offer that fits has a spot price. "
    else:
        why = "No offer has a spot price. "
    return Note(
        f"{why}The chapter on spot illustrates it with an assumed {percent(scenario.spot.assumed_discount)} off "
        f"{subject.name}; the recommendation does not use it."
    )


def _default_notes(scenario: Scenario, best: Plan, cheapest: Plan) -> list[Note]:
    """The defaults in use. Each is a caution where the choice turns on it."""
    decisive = best.bill.mode == "spot" or cheapest.late_chance > scenario.spot.accepted_risk
    notes = []
    if scenario.job.deadline_hours is None:
        text = "No deadline was given, so twice the time on your on-demand offer stands in for one."
        notes.append(Note(text, is_caution=decisive))
    if not scenario.given("spot.mean_up_hours"):
        text = "Interruptions follow the default, from 2023 traces of AWS V100s. Yours will differ: measure them."
        notes.append(Note(text, is_caution="spot" in (best.bill.mode, cheapest.bill.mode)))
    return notes


def _worked_offer(scenario: Scenario, worked: Bill) -> WorkedOffer:
    saving = saving_of(scenario, worked.pace.nodes)
    storage_cost, storage_cost_per_hour = storage_costs(scenario, worked)
    return WorkedOffer(
        name=worked.name,
        hopeless=_is_hopeless(scenario, worked),
        gpus_paid=worked.gpus_paid,
        spot_per_gpu_hour=_spot_price(scenario, worked),
        on_demand_per_gpu_hour=worked.offer.on_demand_per_gpu_hour,
        storage_cost=storage_cost,
        storage_cost_per_hour=storage_cost_per_hour,
        startup_hours=startup_hours(scenario),
        switch_deadline_hours=switch_deadline_hours(scenario, worked),
        notice_hours=notice_hours(scenario, worked.provider),
        safe_save_hours=saving.pause_hours + saving.background_hours,
        trials=affordable_trials(scenario, spot_case(scenario, worked.pace, worked.provider)),
    )


def _expected(scenario: Scenario, worked: Bill, illustrative: bool) -> Expected:
    case = spot_case(scenario, worked.pace, worked.provider)
    run = expected_run(**case)
    start = startup_hours(scenario)
    billed_hours = start + float(run.billed_hours)
    return Expected(
        provider=worked.provider,
        gpu=worked.gpu,
        illustrative=illustrative,
        work_hours=start + case["work_hours"],
        save_hours=float(run.save_hours),
        redone_hours=float(run.redone_hours),
        restart_hours=float(run.restart_hours),
        waiting_hours=float(run.waiting_hours),
        billed_hours=billed_hours,
        wall_hours=start + float(run.wall_hours),
        break_even_discount=1 - run_at(scenario, worked.pace).hours / billed_hours,
        break_even_mean_up_hours=_break_even_mean_up_hours(scenario, worked),
    )


def _break_even_mean_up_hours(scenario: Scenario, worked: Bill) -> float | None:
    """The time between interruptions at which spot costs as much as the cheapest firm offer."""
    firm_costs = [offered.total_cost for offered in market(scenario).bills if offered.mode != "spot"]
    if worked.mode != "spot" or not firm_costs:
        return None

    def pays(mean_up_hours: float) -> bool:
        changed = _spot_bill(with_mean_up_hours(scenario, mean_up_hours), worked)
        return changed is not None and changed.total_cost < min(firm_costs)

    return threshold(pays, 1e-3, 1e5, steps=14)


def _gpus_for_deadline(scenario: Scenario, firm_bill: Bill) -> int | None:
    """The fewest more GPUs of this offer that finish in time without spot."""
    offer = firm_bill.offer
    split = (scenario.training.tensor_parallel or 1) * (scenario.training.pipeline_parallel or 1)
    for factor in (1.5, 2, 3, 4, 6, 8, 12, 16, 32):
        gpus = int(math.ceil(factor * scenario.job.gpus / offer.gpus) * offer.gpus)
        if gpus % split:
            continue
        changed = scenario.replace({"job.gpus": gpus})
        pace = what_if(scenario, changed, machine_of(changed, offer))
        if pace and run_at(changed, pace).hours <= deadline_hours(scenario):
            return gpus
    return None


def tables(scenario: Scenario) -> dict[str, pd.DataFrame]:
    """The plans with their roles; and for the worked offer, its case under other assumptions and a copy's costs."""
    import pandas as pd

    from gpucost.chapters._tables import frame

    result = study(scenario)
    worked = result.subject or current_bill(scenario)[0]

    plans = frame(result.plans, Plan)
    plans["offer"] = [plan.bill.name for plan in result.plans]
    plans["unused_cost"] = [_unused_cost(plan) for plan in result.plans]
    plans["is_best"] = [plan is result.best for plan in result.plans]
    plans["is_best_firm"] = [plan is result.firm for plan in result.plans]
    plans["is_on_demand_twin"] = [_is_on_demand_twin(plan, worked) for plan in result.plans]

    tariff = tariff_of(scenario, worked.provider)
    gb = dataset_gb(scenario) + checkpoint_gb(scenario)
    copy = {
        "To another region": gb * tariff.between_regions_per_gb,
        "To another provider": tariff.egress_cost(gb),
        "Kept for a month": gb * tariff.object_per_gb_month,
    }
    return {
        "plans": plans,
        "cases": pd.DataFrame.from_dict(_other_cases(scenario, worked), orient="index"),
        "copy": pd.Series(copy).to_frame("cost"),
    }


def _unused_cost(plan: Plan) -> float:
    """What a firm plan pays for hours that the run does not use, such as the rest of a commitment."""
    if plan.bill.mode == "spot":
        return 0.0
    return plan.bill.compute_cost * (1 - plan.bill.hours / plan.bill.billed_hours)


def _other_cases(scenario: Scenario, worked: Bill) -> dict[str, dict[str, float]]:
    """The arguments of `expected_run` when one assumption is different, each at its own best interval."""

    def case_with(changes: dict[str, object]) -> dict[str, float]:
        return spot_case(scenario.replace(changes), worked.pace, worked.provider)

    plain = case_with({"spot.save_on_notice": False})
    cases = {
        "As assumed": case_with({}),
        "No checkpoints at all": plain | {"interval_hours": plain["work_hours"], "save_hours": 0.0},
        "A last save on notice, were there time": case_with({"spot.save_on_notice": True, "spot.notice_seconds": 1e9}),
    }
    if worked.pace.nodes > 1:
        cases["Each node is lost on its own"] = case_with({"spot.independent_fraction": 1})
    return cases
