"""What should the team do? Every figure comes from the studies of the other chapters."""

from dataclasses import dataclass, fields
from datetime import date

import numpy as np

from gpucost.capacity.cash import Fleet, cash_by_year, signed_for
from gpucost.capacity.fleet import Option, close_rival, compare
from gpucost.capacity.futures import likely
from gpucost.capacity.negotiation import Target, targets
from gpucost.capacity.owning import server
from gpucost.capacity.sensitivity import Flip
from gpucost.chapters import on_prem, spot
from gpucost.chapters._json import endless, private
from gpucost.chapters.decision.constraints import Check, checks
from gpucost.chapters.decision.guesses import Guess, guesses
from gpucost.scenario import Scenario, remembered
from gpucost.training.plans import Plan
from gpucost.training.requirements import LIFTED, in_force
from gpucost.training.run import best_firm_interval, run_at, steps_between_saves


@dataclass(frozen=True, kw_only=True)
class Outlook(Option):
    cash_by_year: list[float]  # in the likely future
    signed_for: float  # the purchase, and the whole first term
    paid_today: float
    allowed: bool  # False: shown for comparison, though a requirement rules it out


@dataclass(frozen=True, kw_only=True)
class Job:
    provider: str | None  # None on the team's own servers
    gpu: str
    policy: str  # a plan's, or owned
    interval_minutes: float
    interval_steps: int
    mean_hours: float = endless("in some runs the job never finishes")
    mean_cost: float | None = endless("in some runs the job never finishes")
    plan: Plan | None = private()


@dataclass(frozen=True, kw_only=True)
class RequirementCost:
    """Against the best plan with this one requirement lifted."""

    key: str
    capacity_cost: float
    job_cost: float
    instead: Option = private()


@dataclass(frozen=True, kw_only=True)
class Decision:
    capacity: Outlook
    runner_up: Outlook  # if the requirements leave one option, the best that they rule out
    all_on_demand: Outlook
    too_close_to_call: bool
    job: Job
    flips: tuple[Flip, ...]
    targets: tuple[Target, ...]
    binding: str | None
    checks: tuple[Check, ...]
    requirements: tuple[RequirementCost, ...]
    defaults: tuple[Guess, ...]
    oldest_price: date | None
    newest_price: date | None
    notes: tuple[str, ...]
    plans: tuple[Outlook, ...] = private()  # every different one, the best first


def _outlook(scenario: Scenario, option: Option) -> Outlook:
    """An option that was not among those compared wins where it beats them all."""
    options = on_prem.allowed(scenario)
    same = next((one for one in options if np.allclose(one.costs, option.costs, rtol=1e-12)), None)
    known = {field.name: getattr(same or option, field.name) for field in fields(Option)}
    if same is None:
        regret = option.costs - np.min([one.costs for one in options], axis=0)
        known["win_share"], regret = float(np.mean(regret < -1e-6)), np.maximum(regret, 0)
        known |= {"mean_regret": float(regret.mean()), "p90_regret": float(np.quantile(regret, 0.9))}
    barred = option.fleet.rents and scenario.requirements.data_stays_on_site
    barred = barred or bool(option.owned_gpus and scenario.requirements.no_purchase)
    years, (signed, today) = cash_by_year(scenario, option.fleet, likely(scenario)), signed_for(scenario, option.fleet)
    return Outlook(**known, cash_by_year=years, signed_for=signed, paid_today=today, allowed=not barred)


def _job(scenario: Scenario) -> Job:
    if scenario.requirements.data_stays_on_site:
        speed = server(scenario).pace
        interval = best_firm_interval(scenario, speed)
        return Job(
            provider=None,
            gpu=server(scenario).gpu,
            policy="owned",
            interval_minutes=60 * interval,
            interval_steps=steps_between_saves(scenario, speed, interval),
            mean_hours=run_at(scenario, speed).hours,
            mean_cost=None,
            plan=None,
        )
    plan = spot.study(scenario).best
    same = {name: getattr(plan, name) for name in ("provider", "gpu", "policy", "interval_minutes", "interval_steps")}
    return Job(**same, mean_hours=plan.hours.mean, mean_cost=plan.cost.mean, plan=plan)


def _requirement(scenario: Scenario, key: str) -> RequirementCost:
    free = scenario.replace({key: LIFTED[key]})
    instead, rented = on_prem.allowed(free)[0], not scenario.requirements.data_stays_on_site
    changes_job = rented and key != "requirements.no_purchase"
    return RequirementCost(
        key=key,
        capacity_cost=max(on_prem.allowed(scenario)[0].present_cost.mean - instead.present_cost.mean, 0),
        job_cost=max(spot.study(scenario).best.cost.mean - spot.study(free).best.cost.mean, 0) if changes_job else 0,
        instead=instead,
    )


@remembered
def study(scenario: Scenario) -> Decision:
    owning, job = on_prem.study(scenario), _job(scenario)
    options, best = owning.options, owning.options[0]
    close = close_rival(options)
    rivals = [*filter(None, [close]), *options[1:], owning.renting if owning.buy else owning.owning]
    plans = [_outlook(scenario, option) for option in (best, *rivals, *compare(scenario, [Fleet(spot=False)]))]
    different = {round(plan.present_cost.mean, 4): plan for plan in reversed(plans)}
    found = checks(scenario, best.fleet)
    dates = [offer.as_of for offer in scenario.loaded.offers if offer.as_of]
    return Decision(
        capacity=plans[0],
        runner_up=plans[1],
        all_on_demand=plans[-1],
        too_close_to_call=close is not None,
        job=job,
        flips=owning.flips[:3],
        targets=targets(scenario, best),
        binding=found[0].constraint if found[0].binds else None,
        checks=found,
        requirements=tuple(_requirement(scenario, key) for key in in_force(scenario)),
        defaults=guesses(scenario),
        oldest_price=min(dates, default=None),
        newest_price=max(dates, default=None),
        notes=tuple(dict.fromkeys([*owning.notes, *(spot.study(scenario).notes if job.plan else ())])),
        plans=tuple(plan for plan in plans if different[round(plan.present_cost.mean, 4)] is plan),
    )
