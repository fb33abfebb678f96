"""Spot or on-demand?"""

import math
from dataclasses import dataclass

from gpucost._search import threshold
from gpucost._words import percent
from gpucost.chapters._json import endless, private
from gpucost.chapters.job_cost import first_of_each
from gpucost.formulas.spot import expected_run
from gpucost.scenario import Scenario, remembered
from gpucost.training.bills import Bill, Price, bill, current_bill, market, speed_notes
from gpucost.training.job import startup_hours
from gpucost.training.machines import machine_of
from gpucost.training.pace import what_if
from gpucost.training.plans import Plan, deadline_hours, firm_plan, spot_plans
from gpucost.training.run import run_at, spot_case, spot_run, with_mean_up_hours
from gpucost.training.spot_history import Replay, history_notes, replay_history
from gpucost.training.step_model import likely_range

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
class Spot:
    deadline_hours: float
    best: Plan
    acceptable: bool  # False: no plan is within the accepted risk, and `best` comes nearest
    gpus_for_deadline: int | None
    plans: tuple[Plan, ...]
    expected: Expected
    replay: Replay | None  # of that offer on spot alone, over the team's own history
    notes: tuple[str, ...]
    firm: Plan | None = private()  # the best that is not spot
    subject: Bill | None = private()  # None if spot is hopeless
    subject_plans: tuple[Plan, ...] = private()


def _shortlist(bills: list[Bill], most: int) -> list[Bill]:
    different = first_of_each(bills, lambda one: (one.provider, one.machine, one.mode))
    fastest = min(different, key=lambda one: one.hours, default=None)
    return different[:most] + [one for one in different[most:] if one is fastest]


def _pick(scenario: Scenario, plans: list[Plan]) -> Plan:
    risk = scenario.spot.accepted_risk
    within = [plan for plan in plans if plan.risk <= risk and math.isfinite(plan.cost.mean)]
    on_time = [plan for plan in plans if plan.late_chance <= risk]
    if within:
        return min(within, key=lambda plan: plan.score(scenario.job.value_of_a_day))
    fastest = min(plan.hours.p90 for plan in plans)
    return min(on_time or [plan for plan in plans if plan.hours.p90 <= 1.05 * fastest], key=lambda plan: plan.cost.p90)


@remembered
def study(scenario: Scenario) -> Spot:
    bills = market(scenario).bills
    firm = [firm_plan(scenario, one) for one in _shortlist([one for one in bills if one.mode != "spot"], len(bills))]
    spots = [one for one in bills if one.mode == "spot"]
    plans = firm + [plan for one in _shortlist(spots, _SIMULATED) for plan in spot_plans(scenario, one)]
    best = _pick(scenario, plans)
    notes = [*market(scenario).notes, *speed_notes(scenario, best.bill)]
    ours = current_bill(scenario)[0]
    subject = best.bill if best.bill.mode == "spot" else next(iter(spots), None)
    priced = any(offer.spot_per_gpu_hour for offer in scenario.loaded.offers)
    if subject is None and not spot_run(scenario, ours.pace, ours.provider)[0].hopeless:
        price = ours.price_per_gpu_hour * (1 - scenario.spot.assumed_discount)
        subject = bill(scenario, ours.offer, Price("spot", None, price), ours.pace)
        why = "" if scenario.requirements.no_interruptions else f"No offer {'that fits ' * priced}has a spot price. "
        notes.append(
            f"{why}The sections below illustrate spot with an assumed "
            f"{percent(scenario.spot.assumed_discount)} off {ours.name}; the recommendation does not use it."
        )
    if scenario.job.deadline_hours is None:
        notes.append("No deadline was given, so twice the time on your on-demand offer stands in for one.")
    if not scenario.given("spot.mean_up_hours"):
        notes.append(
            "Interruptions follow the default, from 2023 traces of AWS V100s. Yours will differ: measure them."
        )
    notes += history_notes(scenario, subject or ours)
    late = best.late_chance > scenario.spot.accepted_risk
    slow = run_at(scenario, best.bill.pace.scaled(likely_range(best.bill.pace.basis)[1])).hours
    if not late and slow > deadline_hours(scenario):
        notes.insert(
            0, "If the job is as slow as the top of its likely range, this plan is late. Measure its speed first."
        )
    same = [plan for plan in firm if subject and plan.bill.offer == subject.offer and plan.policy == "on_demand"]
    return Spot(
        deadline_hours=deadline_hours(scenario),
        best=best,
        acceptable=best.risk <= scenario.spot.accepted_risk,
        gpus_for_deadline=_gpus_for_deadline(scenario, best.bill) if late and best.bill.mode != "spot" else None,
        plans=tuple(sorted(plans, key=lambda plan: plan.score(scenario.job.value_of_a_day))),
        expected=_expected(scenario, subject or ours, illustrative=not spots),
        replay=replay_history(scenario, subject) if subject else None,
        notes=tuple(notes),
        firm=_pick(scenario, firm) if firm else None,
        subject=subject,
        subject_plans=(*same, *spot_plans(scenario, subject)) if subject else (),
    )


def _expected(scenario: Scenario, one: Bill, illustrative: bool) -> Expected:
    case, start = spot_case(scenario, one.pace, one.provider), startup_hours(scenario)
    run, firm_hours = expected_run(**case), run_at(scenario, one.pace).hours
    rival = next((other.total_cost for other in market(scenario).bills if other.mode != "spot"), None)

    def pays(mean_up_hours: float) -> bool:
        changed = with_mean_up_hours(scenario, mean_up_hours)
        if rival is None or spot_run(changed, one.pace, one.provider)[0].hopeless:
            return False
        return bill(changed, one.offer, Price("spot", None, one.price_per_gpu_hour), one.pace).total_cost < rival

    return Expected(
        provider=one.provider,
        gpu=one.gpu,
        illustrative=illustrative,
        work_hours=start + case["work_hours"],
        save_hours=float(run.save_hours),
        redone_hours=float(run.redone_hours),
        restart_hours=float(run.restart_hours),
        waiting_hours=float(run.waiting_hours),
        billed_hours=start + float(run.billed_hours),
        wall_hours=start + float(run.wall_hours),
        break_even_discount=1 - firm_hours / (start + float(run.billed_hours)),
        break_even_mean_up_hours=threshold(pays, 1e-3, 1e5, steps=14) if one.mode == "spot" else None,
    )


def _gpus_for_deadline(scenario: Scenario, one: Bill) -> int | None:
    """The fewest more GPUs of this offer that finish in time without spot."""
    for factor in (1.5, 2, 3, 4, 6, 8, 12, 16, 32):
        gpus = int(math.ceil(factor * scenario.job.gpus / one.offer.gpus) * one.offer.gpus)
        if gpus % ((scenario.training.tensor_parallel or 1) * (scenario.training.pipeline_parallel or 1)):
            continue
        changed = scenario.replace({"job.gpus": gpus})
        speed = what_if(scenario, changed, machine_of(changed, one.offer))
        if speed and run_at(changed, speed).hours <= deadline_hours(scenario):
            return gpus
    return None
