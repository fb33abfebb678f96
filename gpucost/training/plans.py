"""Ways to run the job, each with its odds: on firm machines, on spot alone, or on spot with a switch."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from gpucost.formulas._checks import Floats
from gpucost.formulas.spot_simulation import simulate
from gpucost.scenario import Scenario
from gpucost.training.bills import Bill, current_bill, extras
from gpucost.training.job import startup_hours, steps
from gpucost.training.run import best_firm_interval, run_at, saves_on_notice, spot_case, steps_between_saves
from gpucost.training.saves import saving_of

_MOST_SPELLS = 2e7  # simulated for one offer, over all its trials
_FEWEST_TRIALS = 200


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
    cost: Odds
    hours: Odds
    late_chance: float
    over_budget_chance: float | None
    milestones: tuple[Milestone, ...] = ()
    bill: Bill = field(repr=False, compare=False)

    def score(self, value_of_a_day: float) -> float:
        """The mean cost, with what the time is worth."""
        if not value_of_a_day:  # zero times endless hours would not be a number
            return self.cost.mean
        return self.cost.mean + value_of_a_day * self.hours.mean / 24

    @property
    def risk(self) -> float:
        return max(self.late_chance, self.over_budget_chance or 0)


def deadline_hours(scenario: Scenario) -> float:
    """The team's, or else twice the time on its present offer, to two digits."""
    if scenario.job.deadline_hours:
        return scenario.job.deadline_hours
    bill, _ = current_bill(scenario)
    return float(f"{2 * bill.hours:.2g}")


def affordable_trials(scenario: Scenario, case: dict[str, float]) -> int:
    """The trials asked for, or fewer where each has very many interruptions."""
    spells_a_trial = 1 + case["work_hours"] / case["mean_up_hours"]
    return min(scenario.spot.trials, max(int(_MOST_SPELLS / spells_a_trial), _FEWEST_TRIALS))


def switch_deadline_hours(scenario: Scenario, bill: Bill) -> float | None:
    """The hours after the start-up within which a switch must finish the job. None if no switch is possible."""
    case = spot_case(scenario, bill.pace, bill.provider)
    limit = deadline_hours(scenario) - startup_hours(scenario)
    # Keep in hand what hardware failures cost on demand, and one more of them.
    if redone := run_at(scenario, bill.pace).redone:
        limit -= redone + case["interval_hours"] + case["restart_hours"]
    if bill.offer.on_demand_per_gpu_hour and limit > _undisturbed_hours(case) + case["restart_hours"]:
        return limit
    return None


def storage_costs(scenario: Scenario, bill: Bill) -> tuple[float, float]:
    """Disks, storage and traffic: what any run pays, and what each hour of it adds."""
    fixed = sum(extras(scenario, bill.provider, bill.instances, 0.0))
    after_an_hour = sum(extras(scenario, bill.provider, bill.instances, 1.0))
    return fixed, after_an_hour - fixed


def firm_plan(scenario: Scenario, bill: Bill) -> Plan:
    interval = scenario.checkpoint.interval_minutes / 60
    return _plan(scenario, bill, bill.mode, interval, np.array([bill.total_cost]), np.array([bill.hours]))


def spot_plans(scenario: Scenario, bill: Bill) -> list[Plan]:
    """Spot alone and, if the same machine can be had on demand, spot with a switch. All plans share one seed."""
    case = spot_case(scenario, bill.pace, bill.provider)
    limit = switch_deadline_hours(scenario, bill)
    runs = simulate(
        **case,
        up_cv=scenario.spot.up_cv,
        wait_cv=scenario.spot.wait_cv,
        start="any_time",
        switch_deadline_hours=limit,
        trials=affordable_trials(scenario, case),
        rng=np.random.default_rng(scenario.seed),
    )
    interval = case["interval_hours"]
    if saves_on_notice(scenario, saving_of(scenario, bill.pace.nodes), bill.provider):
        interval = best_firm_interval(scenario, bill.pace)  # routine saves then guard only against failures

    start = startup_hours(scenario)
    fixed_cost, cost_per_hour = storage_costs(scenario, bill)

    def priced(policy: str, spot_hours: Floats, on_demand_hours: Floats | float, wall_hours: Floats) -> Plan:
        hours = start + wall_hours
        rent = (start + spot_hours) * bill.price_per_gpu_hour
        rent += on_demand_hours * (bill.offer.on_demand_per_gpu_hour or 0)
        # A run that never ends has endless rent already, and free storage times its hours would not be a number.
        storage = fixed_cost + cost_per_hour * np.where(np.isfinite(hours), hours, 0)
        return _plan(scenario, bill, policy, interval, rent * bill.gpus_paid + storage, hours)

    alone = priced("spot", runs.billed_hours, 0, runs.wall_hours)
    switched = runs.switched
    if limit is None or switched is None:
        return [alone]
    with_switch = priced("spot_then_on_demand", switched.spot_hours, switched.on_demand_hours, switched.wall_hours)
    return [alone, replace(with_switch, milestones=_milestones(scenario, case, limit))]


def _undisturbed_hours(case: dict[str, float]) -> float:
    saves = math.ceil(case["work_hours"] / case["interval_hours"])
    return case["work_hours"] + saves * case["save_hours"]


def _milestones(scenario: Scenario, case: dict[str, float], switch_deadline: float) -> tuple[Milestone, ...]:
    last_restart = startup_hours(scenario) + switch_deadline - case["restart_hours"]
    milestones = []
    for done in (0, 0.25, 0.5, 0.75):
        hour = last_restart - (1 - done) * _undisturbed_hours(case)
        milestones.append(Milestone(hour, step=max(round(done * steps(scenario)), 1)))
    return tuple(milestones)


def _plan(scenario: Scenario, bill: Bill, policy: str, interval_hours: float, costs: Floats, hours: Floats) -> Plan:
    budget = scenario.job.budget
    return Plan(
        provider=bill.provider,
        instance=bill.instance,
        gpu=bill.gpu,
        policy=policy,
        interval_minutes=60 * interval_hours,
        interval_steps=steps_between_saves(scenario, bill.pace, interval_hours),
        cost=Odds.of(costs),
        hours=Odds.of(hours),
        late_chance=float(np.mean(hours > deadline_hours(scenario) + 1e-6)),
        over_budget_chance=float(np.mean(costs > budget)) if budget else None,
        bill=bill,
    )
