"""Ways to run the job, each with its odds: on firm machines, on spot alone, or on spot with a switch.

Every simulated run has its own speed, unless that was measured, its own hardware failures and, on spot, its own zone,
unless that is known. `plans_of` gives the plans of any one bill.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

import numpy as np

from gpucost._notes import Condition, Note
from gpucost._words import count, duration
from gpucost.formulas._checks import Floats
from gpucost.formulas.spot_simulation import Runs, Switched, simulate
from gpucost.records.offers import Offer
from gpucost.scenario import Scenario
from gpucost.scenario.fields import Spot
from gpucost.training.bills import Bill, current_bill
from gpucost.training.credits import CREDIT_WEIGHT, credit_spent
from gpucost.training.pace import Pace
from gpucost.training.run import (
    best_interval,
    hours_at,
    run_at,
    saves_on_notice,
    spot_case,
    spot_zones,
    work_factors_at,
)
from gpucost.training.saves import Saving, saving_of
from gpucost.training.terms import hours_paid
from gpucost.training.zones import Zone, by_trial, zone_is_known

_MOST_SPELLS = 2e7  # simulated for one offer, over all its trials
_MOST_SPELLS_OVER_ZONES = 1e6  # fewer, since which zone it is matters far more than the luck within one
_FEWEST_TRIALS = 200
_SPOT_MUST_SAVE = 0.01  # of its cost: for less, a slower and less certain run is not worth advising
_PATIENCE = 3  # times the work: how long a late job stays in a zone that it did not know


@dataclass(frozen=True)
class Odds:
    mean: float
    p10: float
    p50: float
    p90: float

    @classmethod
    def of(cls, values: Floats) -> "Odds":
        return cls(float(values.mean()), *np.quantile(values, [0.1, 0.5, 0.9], method="inverted_cdf").tolist())


@dataclass(frozen=True)
class Milestone:
    """Switch if, at this hour, the last saved step is below this one."""

    hour: float
    step: int


@dataclass(frozen=True, kw_only=True)
class Plan:
    provider: str
    instance: str
    gpu: str
    policy: str  # on_demand, committed, spot or spot_then_on_demand
    interval_minutes: float
    interval_steps: int
    saves_only_at_end: bool  # the interval is then all the work
    cost: Odds
    hours: Odds
    late_chance: float
    over_budget_chance: float | None
    milestones: tuple[Milestone, ...] = ()
    credit: Odds  # that is spent, beside the cash in `cost`
    interruptions: float = 0  # on spot, the mean over the trials
    people_cost: float = 0  # of those interruptions, if the team has said how much time each takes
    minimises_p90: bool = False  # and not the mean
    trials: int
    sure_hours: float  # that can be promised within the accepted risk
    bill: Bill = field(repr=False, compare=False)
    trial_costs: Floats = field(repr=False, compare=False)  # what `cost` and `hours` summarise
    trial_hours: Floats = field(repr=False, compare=False)

    def score(self, value_of_a_day: float) -> float:
        """The cost that the team minimises, with what the time is worth."""
        cost = self.cost.p90 if self.minimises_p90 else self.cost.mean
        if not value_of_a_day:  # zero times endless hours would not be a number
            return cost
        return cost + value_of_a_day * self.hours.mean / 24

    def advice_score(self, value_of_a_day: float) -> float:
        """The score by which plans are advised, in which spot has something to make up."""
        score = self.score(value_of_a_day) + CREDIT_WEIGHT * self.credit.mean + self.people_cost
        return score * (1 + _SPOT_MUST_SAVE) if self.bill.mode == "spot" else score

    def after_waiting(self, hours: float) -> "Plan":
        """The same run if it starts so much later, with its hours counted from today."""
        ends = self.trial_hours + hours
        return replace(self, hours=Odds.of(ends), sure_hours=self.sure_hours + hours, trial_hours=ends)

    @property
    def risk(self) -> float:
        return max(self.late_chance, self.over_budget_chance or 0)


def is_acceptable(plan: Plan, accepted_risk: float, any_budget: bool = False) -> bool:
    risk = plan.late_chance if any_budget else plan.risk
    return risk <= accepted_risk and math.isfinite(plan.cost.mean)


def share_left_when_tuned(scenario: Scenario, plan: Plan) -> float:
    """Of an on-demand plan's cost, if it saved at its best interval as spot does, and not at a default one."""
    bill = plan.bill
    if bill.mode != "on_demand" or scenario.given("checkpoint.interval_minutes"):
        return 1
    tuned = replace(bill.saving, interval_hours=best_interval(bill.pace, bill.saving))
    return min(run_at(bill.pace, tuned).hours / bill.run.hours, 1)


def deadline_hours(scenario: Scenario, offers: Iterable[Offer]) -> float:
    """The team's, or else twice the time on its present offer, or more if one run in twenty would need it."""
    if scenario.job.deadline_hours:
        return scenario.job.deadline_hours
    bill, _ = current_bill(scenario, offers)
    hours = max(2 * bill.hours, hours_at(bill.pace, bill.saving, 0.95))
    return float(f"{hours:.2g}")


def _affordable_trials(asked: int, spells_a_trial: float, most_spells: float = _MOST_SPELLS) -> int:
    """The trials asked for, or fewer where each has very many interruptions."""
    return min(asked, max(int(most_spells / (1 + spells_a_trial)), _FEWEST_TRIALS))


def _work_factors(pace: Pace, trials: int) -> Floats:
    """True over likely work for each trial, spread evenly over its range."""
    return work_factors_at(pace, (np.arange(trials) + 0.5) / trials)


def _switch_deadline_hours(bill: Bill, case: dict[str, float], deadline: float) -> float | None:
    """The hours after the start-up within which a switch must finish the job. None if no switch is possible."""
    limit = deadline - bill.saving.startup_hours
    # Keep in hand what hardware failures cost on demand, with two standard deviations more of them, and one besides.
    if redone := run_at(bill.pace, bill.saving).redone:
        failures = case["work_hours"] / bill.saving.hours_between_failures
        limit -= redone + (1 + 2 * math.sqrt(failures)) * (case["interval_hours"] + case["restart_hours"])
    if bill.offer.on_demand_per_gpu_hour and limit > _undisturbed_hours(case) + case["restart_hours"]:
        return limit
    return None


def plans_of(scenario: Scenario, bill: Bill, deadline: float) -> list[Plan]:
    """The ways to run the job at one bill's price, with their odds against a deadline in hours. All share one seed."""
    if bill.mode == "spot":
        return _spot_plans(scenario, bill, deadline)
    hours = _firm_hours(bill.pace, bill.saving, scenario.spot.trials, scenario.seed)
    ends = np.isfinite(hours)
    paid = hours.copy()
    paid[ends] = hours_paid(hours[ends], bill.term_months, bill.tariff, bill.overrun_factor)
    paid[ends] += bill.overrun_factor * np.maximum(hours[ends] - paid[ends], 0)
    rent = paid * bill.gpus_paid * bill.price_per_gpu_hour
    return [_plan(scenario, bill, deadline, bill.mode, bill.saving.interval_hours, rent, hours)]


@lru_cache(maxsize=1024)
def _firm_hours(pace: Pace, saving: Saving, asked_trials: int, seed: int) -> Floats:
    """Each trial's hours on machines that are not taken back, saving as the team does today."""
    trials = _affordable_trials(asked_trials, run_at(pace, saving).hours / saving.hours_between_failures)
    work = pace.work_hours * _work_factors(pace, trials)
    runs = simulate(work_hours=work, **saving.firm_case(), trials=trials, rng=np.random.default_rng(seed))
    return saving.startup_hours + runs.wall_hours


def _spot_runs(scenario: Scenario, pace: Pace, provider: str, deadline: float, switch_deadline: float | None) -> Runs:
    """A job that is late already gives up on a zone that it did not know, and moves to a usual one."""
    case = spot_case(scenario, pace, provider)
    is_known = zone_is_known(scenario)
    most_spells = _MOST_SPELLS if is_known else _MOST_SPELLS_OVER_ZONES
    trials = _affordable_trials(scenario.spot.trials, case["work_hours"] / case["mean_up_hours"], most_spells)
    return _simulated(
        pace,
        tuple(spot_zones(scenario, pace)),
        trials,
        scenario.seed,
        switch_deadline_hours=switch_deadline,
        on_demand_mean_up_hours=saving_of(scenario, pace.nodes).hours_between_failures,
        move_after_hours=math.inf if is_known else max(deadline, _PATIENCE * pace.work_hours),
        **case,
    )


@lru_cache(maxsize=64)
def _simulated(pace: Pace, zones: tuple[Zone, ...], trials: int, seed: int, **case: Any) -> Runs:
    """It takes no scenario, so that the runs of a workload in different months share it."""
    of_each_trial = by_trial(zones, trials)
    of_each_trial["work_hours"] = case["work_hours"] * _work_factors(pace, trials)
    return simulate(**(case | of_each_trial), start="any_time", trials=trials, rng=np.random.default_rng(seed))


def _spot_plans(scenario: Scenario, bill: Bill, deadline: float) -> list[Plan]:
    """Spot alone and, if the same machine can be had on demand, spot with a switch."""
    case = spot_case(scenario, bill.pace, bill.provider)
    limit = _switch_deadline_hours(bill, case, deadline)
    runs = _spot_runs(scenario, bill.pace, bill.provider, deadline, limit)
    interval = case["interval_hours"]
    if saves_on_notice(scenario.spot, bill.saving, bill.provider):
        interval = best_interval(bill.pace, bill.saving)  # routine saves then guard only against failures

    start = bill.saving.startup_hours

    def priced(policy: str, spot_hours: Floats, on_demand_hours: Floats | float, trials: Runs | Switched) -> Plan:
        hours = start + trials.wall_hours
        rent = (start + spot_hours) * bill.price_per_gpu_hour
        rent += on_demand_hours * (bill.offer.on_demand_per_gpu_hour or 0)
        plan = _plan(scenario, bill, deadline, policy, interval, rent * bill.gpus_paid, hours)
        interruptions = float(trials.interruptions.mean())
        lost_time = people_cost(scenario.spot, interruptions) if scenario.given("spot.researcher_minutes") else 0
        return replace(plan, interruptions=interruptions, people_cost=lost_time)

    alone = priced("spot", runs.billed_hours, 0, runs)
    switched = runs.switched
    if limit is None or switched is None:
        return [alone]
    with_switch = priced("spot_then_on_demand", switched.spot_hours, switched.on_demand_hours, switched)
    return [alone, replace(with_switch, milestones=_milestones(bill, case, limit))]


def people_cost(spot: Spot, interruptions: float) -> float:
    return interruptions * spot.researcher_minutes / 60 * spot.researcher_per_hour


def people_notes(scenario: Scenario, plan: Plan, firm: Plan | None) -> list[Note]:
    """Where people's time, at the default for each interruption, would eat what a plan on spot saves."""
    if firm is None or scenario.given("spot.researcher_minutes"):
        return []
    saving = firm.cost.mean - plan.cost.mean
    if not 0 < saving < people_cost(scenario.spot, plan.interruptions):
        return []
    text = (
        f"Expect {count(plan.interruptions, 'preemption')}. If each takes "
        f"{duration(scenario.spot.researcher_minutes / 60)} of a researcher's time, that costs more than spot saves: "
        "set spot.researcher_minutes to have it counted."
    )
    return [Condition(text)]


def _undisturbed_hours(case: dict[str, float]) -> float:
    saves = math.ceil(case["work_hours"] / case["interval_hours"])
    return case["work_hours"] + saves * case["save_hours"]


def _milestones(bill: Bill, case: dict[str, float], switch_deadline: float) -> tuple[Milestone, ...]:
    last_restart = bill.saving.startup_hours + switch_deadline - case["restart_hours"]
    milestones = []
    for done in (0, 0.25, 0.5, 0.75):
        hour = last_restart - (1 - done) * _undisturbed_hours(case)
        milestones.append(Milestone(hour, step=max(round(done * bill.pace.steps), 1)))
    return tuple(milestones)


def _plan(
    scenario: Scenario, bill: Bill, deadline: float, policy: str, interval_hours: float, rent: Floats, hours: Floats
) -> Plan:
    paying_hours = rent / (bill.gpus_paid * bill.price_per_gpu_hour) if bill.term_months else hours
    credit = credit_spent(bill.credits, rent=rent, hours=paying_hours)
    # A run that never ends has endless rent already, and free storage times its hours would not be a number.
    storage = bill.fixed_cost + bill.storage_cost_per_hour * np.where(np.isfinite(hours), hours, 0)
    costs = rent - credit + storage
    budget = scenario.job.budget
    interval_hours = min(interval_hours, bill.pace.work_hours)
    return Plan(
        provider=bill.provider,
        instance=bill.instance,
        gpu=bill.gpu,
        policy=policy,
        interval_minutes=60 * interval_hours,
        interval_steps=bill.pace.steps_in(interval_hours),
        saves_only_at_end=bill.run.saves_only_at_end(interval_hours),
        cost=Odds.of(costs),
        credit=Odds.of(credit),
        hours=Odds.of(hours),
        late_chance=float(np.mean(hours > deadline + 1e-6)),
        over_budget_chance=float(np.mean(costs > budget)) if budget else None,
        minimises_p90=scenario.money.minimise == "p90",
        trials=hours.size,
        sure_hours=float(np.quantile(hours, 1 - scenario.spot.accepted_risk, method="inverted_cdf")),
        bill=bill,
        trial_costs=costs,
        trial_hours=hours,
    )
