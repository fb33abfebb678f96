"""Ways to run the job, each with its odds: on firm machines, on spot alone, or on spot with a switch."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gpucost.formulas._checks import Floats
from gpucost.formulas.spot_simulation import Runs, simulate
from gpucost.scenario import Scenario
from gpucost.training.bills import Bill, current_bill, extras
from gpucost.training.job import startup_hours, steps
from gpucost.training.run import best_firm_interval, run_at, spot_case, steps_between_saves, work_hours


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
    milestones: tuple[Milestone, ...]
    switch_chance: float = field(repr=False, compare=False)
    bill: Bill = field(repr=False, compare=False)
    finishes: Floats = field(repr=False, compare=False)  # at every half percentile

    def score(self, value_of_a_day: float) -> float:
        return self.cost.mean + (value_of_a_day * self.hours.mean / 24 if value_of_a_day else 0)

    @property
    def risk(self) -> float:
        return max(self.late_chance, self.over_budget_chance or 0)


def deadline_hours(scenario: Scenario) -> float:
    return scenario.job.deadline_hours or float(f"{2 * current_bill(scenario)[0].hours:.2g}")


def draws(scenario: Scenario, case: dict[str, Any], **more: Any) -> Runs:
    """The same seed for every plan, with fewer trials where each has very many interruptions."""
    spot = scenario.spot
    affordable = int(2e7 / (1 + case["work_hours"] / case["mean_up_hours"]))
    return simulate(
        **case,
        **more,
        up_cv=spot.up_cv,
        wait_cv=spot.wait_cv,
        start="any_time",
        trials=min(spot.trials, max(affordable, 200)),
        rng=np.random.default_rng(scenario.seed),
    )


def _plan(
    scenario: Scenario, one: Bill, policy: str, interval: float, cost: Floats, hours: Floats, **more: Any
) -> Plan:
    budget = scenario.job.budget
    return Plan(
        provider=one.provider,
        instance=one.instance,
        gpu=one.gpu,
        policy=policy,
        interval_minutes=60 * interval,
        interval_steps=steps_between_saves(scenario, one.pace, interval),
        cost=Odds.of(cost),
        hours=Odds.of(hours),
        late_chance=float(np.mean(hours > deadline_hours(scenario) + 1e-6)),
        over_budget_chance=float(np.mean(cost > budget)) if budget else None,
        bill=one,
        finishes=np.quantile(hours, np.linspace(0, 1, 201), method="inverted_cdf"),
        **{"milestones": (), "switch_chance": 0.0, **more},
    )


def firm_plan(scenario: Scenario, one: Bill) -> Plan:
    interval = scenario.checkpoint.interval_minutes / 60
    return _plan(scenario, one, one.mode, interval, np.array([one.total_cost]), np.array([one.hours]))


def spot_plans(scenario: Scenario, one: Bill) -> list[Plan]:
    """Spot alone and, if the same machine can be had on demand, spot with a switch, on the same draws."""
    case, start, firm = spot_case(scenario, one.pace, one.provider), startup_hours(scenario), run_at(scenario, one.pace)
    total = case["work_hours"] + np.ceil(case["work_hours"] / case["interval_hours"]) * case["save_hours"]
    # Keep in hand what hardware failures cost on demand, and one more of them.
    margin = firm.redone and firm.redone + case["interval_hours"] + case["restart_hours"]
    limit = deadline_hours(scenario) - start - margin
    on_demand = one.offer.on_demand_per_gpu_hour
    can_switch = on_demand and limit > total + case["restart_hours"]
    runs = draws(scenario, case, switch_deadline_hours=limit if can_switch else None)
    interval = (
        case["interval_hours"]
        if case["work_hours"] == work_hours(scenario, one.pace)
        else best_firm_interval(scenario, one.pace)
    )
    fixed, one_hour = (sum(extras(scenario, one.provider, one.instances, hours)) for hours in (0.0, 1.0))

    def cost(spot_hours: Floats, firm_hours: Any, wall: Floats) -> Floats:
        rent = (start + spot_hours) * one.price_per_gpu_hour + firm_hours * (on_demand or 0)
        lasting = (one_hour - fixed) * np.where(np.isfinite(wall), start + wall, 0)
        bill: Floats = rent * one.gpus_paid + fixed + lasting
        return bill

    plans = [
        _plan(scenario, one, "spot", interval, cost(runs.billed_hours, 0, runs.wall_hours), start + runs.wall_hours)
    ]
    if both := runs.switched:
        last = start + limit - case["restart_hours"]
        milestones = tuple(
            Milestone(float(last - (1 - done) * total), max(round(done * steps(scenario)), 1))
            for done in (0, 0.25, 0.5, 0.75)
        )
        paid = cost(both.spot_hours, both.on_demand_hours, both.wall_hours)
        more = {"milestones": milestones, "switch_chance": float(np.mean(both.on_demand_hours > 0))}
        plans.append(_plan(scenario, one, "spot_then_on_demand", interval, paid, start + both.wall_hours, **more))
    return plans
