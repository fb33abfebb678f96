"""What does this job cost on each offer, all in?"""

import math
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from datetime import date
from statistics import median

from gpucost._words import listed
from gpucost.chapters._json import private
from gpucost.formulas.billing import break_even_speedup
from gpucost.scenario import Scenario, remembered
from gpucost.training.bills import Bill, extras, market, speed_notes
from gpucost.training.tariffs import STAND_IN, tariff_of


@dataclass(frozen=True)
class Challenger:
    """How much faster than the best offer another must be to win, and how much faster it is."""

    provider: str
    gpu: str
    break_even_speedup: float
    speedup: float
    bill: Bill = private()


@dataclass(frozen=True)
class Unfit:
    provider: str
    instance: str
    gpu: str
    reason: str


@dataclass(frozen=True)
class JobCost:
    best: Bill  # the cheapest that cannot be taken away, if there is one
    offers: tuple[Bill, ...]
    challengers: tuple[Challenger, ...]
    unfit: tuple[Unfit, ...]
    oldest_price: date | None
    notes: tuple[str, ...]
    leaders: tuple[Bill, ...] = private()  # the cheapest firm bill of each provider and GPU


def first_of_each(bills: Iterable[Bill], key: Callable[[Bill], Hashable]) -> list[Bill]:
    found: dict[Hashable, Bill] = {}
    for one in bills:
        found.setdefault(key(one), one)
    return list(found.values())


def _leaders(scenario: Scenario) -> list[Bill]:
    bills = market(scenario).bills
    firm = [one for one in bills if one.mode != "spot"] or list(bills)
    return first_of_each(firm, lambda one: (one.provider, one.gpu))


def low_price_notes(scenario: Scenario) -> list[str]:
    best, *rest = _leaders(scenario)
    others = [one.price_per_gpu_hour for one in rest if (one.gpu, one.mode) == (best.gpu, best.mode)]
    if len(others) > 1 and best.price_per_gpu_hour < 0.4 * median(others):
        return [f"{best.provider} asks far less than the others do for {best.gpu}. Check that the price is real."]
    return []


@remembered
def study(scenario: Scenario) -> JobCost:
    found, leaders = market(scenario), _leaders(scenario)
    best, notes = leaders[0], [*found.notes, *speed_notes(scenario, leaders[0])]
    if best.mode == "spot":
        notes.append("Every offer that fits has only a spot price, so even the best can be taken away.")
    if not any(one.gpu == scenario.job.gpu for one in found.bills):
        notes.append(f"No offer of {scenario.job.gpu} can run the job, so only other GPUs are ranked.")
    notes += low_price_notes(scenario)
    if borrowed := [
        name for name in dict.fromkeys(one.provider for one in leaders) if tariff_of(scenario, name).borrowed
    ]:
        notes.append(
            f"Disks, storage and traffic at {listed(borrowed, most=4)} are priced at {STAND_IN}'s rates, "
            "for want of their own. Give yours under tariffs."
        )
    return JobCost(
        best=best,
        offers=found.bills,
        challengers=tuple(_challenger(scenario, one, best) for one in leaders[1:] if one.mode != "committed"),
        unfit=tuple(
            Unfit(o.provider, o.instance, o.gpu, reason) for reason, offers in found.unfit.items() for o in offers
        ),
        oldest_price=min((one.offer.as_of for one in found.bills if one.offer.as_of), default=None),
        notes=tuple(notes),
        leaders=tuple(leaders),
    )


def cost_per_hour(scenario: Scenario, one: Bill) -> tuple[float, float]:
    """The part of a bill that no speed changes, and the rest for each hour."""
    fixed = sum(extras(scenario, one.provider, one.instances, 0.0))
    return fixed, (one.total_cost - fixed) / one.hours


def _challenger(scenario: Scenario, one: Bill, best: Bill) -> Challenger:
    fixed, hourly = cost_per_hour(scenario, one)
    allowed = (best.total_cost - fixed) / best.hours
    needed = break_even_speedup(price_per_hour=hourly, rival_price_per_hour=allowed) if allowed > 0 else math.inf
    return Challenger(one.provider, one.gpu, float(needed), best.hours / one.hours, one)
