"""How much should the team commit to?"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from gpucost.capacity.cash import Fleet, cash, cost, per_year
from gpucost.capacity.demand import profile
from gpucost.capacity.fleet import Option, close_rival, compare, mean_cost, simulated, sized
from gpucost.capacity.futures import likely, typical
from gpucost.capacity.supply import Rate, conversion_notes, spare_gpu_notes, supply
from gpucost.chapters._json import private
from gpucost.formulas import HOURS_PER_YEAR
from gpucost.formulas._checks import Floats
from gpucost.formulas.finance import present_cost
from gpucost.scenario import Scenario, remembered


@dataclass(frozen=True)
class Term:
    """The best quote for one length of term."""

    rate: Rate
    effective_per_gpu_hour: float  # with the cost of any prepayment, and of months owed past the horizon
    break_even_allocated_fraction: float
    gpus: int  # the best size, which may be none
    gpus_if_certain: int  # the same, if the likely future were sure
    cost_per_year: float  # of the whole mix, on average
    fleet: Fleet = private()  # with one node, if the best size is none


@dataclass(frozen=True, kw_only=True)
class Commitments:
    demand_gpu: str
    mean_gpus: float
    peak_gpus: float
    committed_gpus: int
    cost_per_year: float
    on_demand_cost_per_year: float
    too_close_to_call: bool
    options: tuple[Option, ...]
    terms: tuple[Term, ...]
    on_demand: Rate
    spot: Rate | None
    notes: tuple[str, ...]
    subject: Term | None = private()  # the recommended term, or else the nearest to paying


def yearly(scenario: Scenario, fleet: Fleet, changes: dict[str, float] | None = None) -> float:
    return per_year(scenario, float(cost(scenario, fleet, likely(scenario, changes))[0]))


def mean_yearly(scenario: Scenario, fleet: Fleet) -> float:
    return per_year(scenario, float(simulated(scenario, fleet).mean()))


def _term(scenario: Scenario, rate: Rate, fleet: Fleet) -> Term:
    one_node = cash(
        scenario, Fleet(rate, 1), likely(scenario, {"demand.growth_per_year": 0, "money.rental_change_per_year": 0})
    )
    owed = present_cost(monthly_costs=one_node["committed"][0], discount_rate_per_year=scenario.money.discount_rate)
    price = per_year(scenario, float(owed)) / HOURS_PER_YEAR / rate.node_capacity
    break_even = price / supply(scenario).on_demand.effective_per_gpu_hour
    certain, size = sized(scenario, rate, likely(scenario)), rate.bill.offer.gpus
    return Term(
        rate,
        price,
        break_even,
        gpus=int(fleet.nodes * size) * (mean_yearly(scenario, fleet) < mean_yearly(scenario, Fleet())),
        gpus_if_certain=int(certain.nodes * size) * (yearly(scenario, certain) < yearly(scenario, Fleet())),
        cost_per_year=min(mean_yearly(scenario, fleet), mean_yearly(scenario, Fleet())),
        fleet=fleet,
    )


@remembered
def _contenders(scenario: Scenario) -> list[Fleet]:
    """The leading quotes for each length of term, each at its best size, cheapest first."""
    by_length: dict[int, dict[Rate, Fleet]] = {}
    for rate in supply(scenario).rates:
        if rate.term_months:
            found = by_length.setdefault(rate.term_months, {})
            size = rate.bill.offer.gpus
            if len(found) < 4 or size < min(other.bill.offer.gpus for other in found):
                found[rate] = sized(scenario, rate, typical(scenario))
    fleets = [fleet for found in by_length.values() for fleet in found.values()]
    return sorted(fleets, key=lambda fleet: round(mean_cost(scenario, fleet, typical(scenario)), 2))


@remembered
def terms(scenario: Scenario) -> tuple[Term, ...]:
    best = {fleet.rate.term_months or 0: (fleet.rate, fleet) for fleet in reversed(_contenders(scenario)) if fleet.rate}
    return tuple(_term(scenario, *best[months]) for months in sorted(best))


def leading_rates(scenario: Scenario) -> list[Rate]:
    """The best few commitments, without any that another matches in all but its higher price."""
    rates = [fleet.rate for fleet in _contenders(scenario) if fleet.rate]
    distinct = {(r.term_months, r.prepaid, r.gpu, r.bill.offer.gpus): r for r in reversed(rates)}
    return [rate for rate in rates if rate in distinct.values()][:5]


def rented_fleets(scenario: Scenario) -> list[Fleet]:
    """No commitment, the best one whether it pays or not, and of those that pay the next best and each term's best."""
    paying = sorted((term for term in terms(scenario) if term.gpus), key=lambda term: term.cost_per_year)
    leaders = [
        fleet for fleet in _contenders(scenario)[1:2] if mean_yearly(scenario, fleet) < mean_yearly(scenario, Fleet())
    ]
    return list(dict.fromkeys([Fleet(), *_contenders(scenario)[:1], *leaders, *(term.fleet for term in paying[:3])]))


@remembered
def study(scenario: Scenario) -> Commitments:
    demand, rent, options = profile(scenario), supply(scenario), compare(scenario, rented_fleets(scenario))
    best = options[0]
    cheaper = [
        f"{rate.bill.name} lists at less for the same estimated work, and is left out until you measure the job on it."
        for rate in rent.left_out
        if rate.mode == "on_demand" and rate.effective_per_gpu_hour < rent.on_demand.effective_per_gpu_hour
    ]
    return Commitments(
        demand_gpu=rent.gpu,
        mean_gpus=demand.mean,
        peak_gpus=demand.peak,
        committed_gpus=best.committed_gpus,
        cost_per_year=mean_yearly(scenario, best.fleet),
        on_demand_cost_per_year=mean_yearly(scenario, Fleet(spot=False)),
        too_close_to_call=close_rival(options) is not None,
        options=options,
        terms=terms(scenario),
        on_demand=rent.on_demand,
        spot=rent.spot,
        notes=(
            *demand.notes,
            *rent.notes,
            *spare_gpu_notes(scenario),
            *conversion_notes(scenario, [best.fleet.rate, rent.on_demand, rent.spot]),
            *cheaper[:1],
        ),
        subject=min(terms(scenario), key=lambda t: (t.rate != best.fleet.rate, t.effective_per_gpu_hour), default=None),
    )


def cost_by_size(scenario: Scenario, term: Term, nodes: ArrayLike) -> Floats:
    """Mean yearly cost over the typical futures, for each number of committed nodes."""
    sizes = np.asarray(nodes, dtype=float).reshape(-1, 1, 1)
    costs: Floats = per_year(scenario, 1.0) * cost(scenario, Fleet(term.rate, sizes), typical(scenario)).mean(axis=-1)
    return costs
