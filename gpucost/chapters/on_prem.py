"""Buy or rent?"""

import math
from dataclasses import dataclass, replace

import numpy as np

from gpucost._words import count, money, percent
from gpucost.capacity import sensitivity
from gpucost.capacity.budget import BreakEven, break_evens, budget, staff_overtaken_at, useful_share
from gpucost.capacity.cash import WAITING, Fleet, cash, cost, mostly_owned, owned_nodes, signed_gpus
from gpucost.capacity.demand import profile
from gpucost.capacity.fleet import Option, compare, is_close, mean_cost, most_needed, simulated, sized
from gpucost.capacity.futures import likely, spread, typical
from gpucost.capacity.owning import power_price, server
from gpucost.capacity.sensitivity import Flip, Kind, Swing, Wait
from gpucost.capacity.supply import Rate, supply
from gpucost.chapters import commitments
from gpucost.chapters._json import endless, private
from gpucost.formulas import HOURS_PER_YEAR
from gpucost.formulas._checks import Floats
from gpucost.scenario import Scenario, remembered

TRENDS = {"falling": -0.2, "flat": 0.0, "rising": 0.1}
SERVED_ON_SITE = 0.95  # where nothing may be rented, the share of the work that must find a GPU at once


@dataclass(frozen=True)
class Trend:
    """Present costs when rents change by this much a year."""

    rental_change_per_year: float
    renting: float
    outright: float
    financed: float
    payback_month: int | None  # bought outright and before any resale


@dataclass(frozen=True, kw_only=True)
class OnPrem:
    buy: bool
    too_close_to_call: bool
    gpu: str
    servers: int  # the best number to own, if any are owned; the figures below are for it
    budget_per_year: dict[str, float]
    allocated_fraction: float
    useful_fraction: float
    cost_per_useful_gpu_hour: float = endless("the servers would have no work")
    staff_overtaken_at_servers: int | None
    break_evens: tuple[BreakEven, ...]
    trends: tuple[Trend, ...]
    options: tuple[Option, ...]
    swings: tuple[Swing, ...]
    flips: tuple[Flip, ...]
    wait: Wait | None
    notes: tuple[str, ...]
    owning: Option = private()
    renting: Option = private()


def _servers_on_site(scenario: Scenario) -> int:
    """The fewest that serve nearly all the likely demand at its highest, and hold the team's job."""
    machine, demand = server(scenario), profile(scenario)
    growth = max(1 + spread(scenario, "demand.growth_per_year").likely, 1) ** ((scenario.money.horizon_months - 1) / 12)
    scale, servers = (
        spread(scenario, "demand.level").likely * growth,
        np.arange(1, most_needed(scenario, machine.capacity, likely(scenario)) + 2),
    )
    enough = demand.above(servers * machine.capacity, scale) <= (1 - SERVED_ON_SITE) * scale * demand.mean
    return max(int(servers[enough][0]), math.ceil(scenario.job.gpus / machine.gpus) * scenario.given("job.gpus"))


@remembered
def owned_fleets(scenario: Scenario) -> list[Fleet]:
    """Servers alone, and servers beside a commitment if that is better."""
    if scenario.requirements.data_stays_on_site:
        return [Fleet(servers=scenario.owned.servers or _servers_on_site(scenario), rents=False)]
    few, rented = (
        typical(scenario),
        min(simulated(scenario, fleet).mean() for fleet in commitments.rented_fleets(scenario)),
    )

    def mixed(rate: Rate) -> Fleet:
        """A mix that loses to renting would shrink to one server. Keep half of it owned, so that it is a real rival."""
        fleet = sized(scenario, rate, few, own=True)
        if scenario.owned.servers or mostly_owned(scenario, fleet) or simulated(scenario, fleet).mean() < rented:
            return fleet
        half = fleet.servers * (1 + fleet.nodes / owned_nodes(scenario, fleet)) / 2
        return sized(scenario, rate, few, own=True, servers=math.ceil(half))

    alone, mixes = sized(scenario, None, few, own=True), map(mixed, commitments.leading_rates(scenario))
    mix = min(mixes, key=lambda fleet: mean_cost(scenario, fleet, few), default=alone)
    if simulated(scenario, mix).mean() > simulated(scenario, alone).mean() - 0.01:
        return [alone]
    return [alone, mix] if signed_gpus(scenario, mix) and mix.nodes else [mix]


@remembered
def allowed(scenario: Scenario) -> tuple[Option, ...]:
    """The options that the team's requirements leave, best first."""
    power_price(scenario)  # refuses a region whose currency has no rate
    rented = [] if scenario.requirements.data_stays_on_site else commitments.rented_fleets(scenario)
    return compare(scenario, rented + ([] if scenario.requirements.no_purchase else owned_fleets(scenario)))


def _kinds(scenario: Scenario) -> list[Kind]:
    if scenario.requirements.data_stays_on_site:
        return []
    rates = [None, *commitments.leading_rates(scenario)]
    return [(rate, own) for own in (False, True)[: 2 - scenario.requirements.no_purchase] for rate in rates]


def horizon_notes(scenario: Scenario, fleet: Fleet) -> list[str]:
    """A horizon far from the servers' life tilts the comparison."""
    horizon, life = scenario.money.horizon_months, round(scenario.owned.life_months.likely)
    end = scenario.owned.delivery_months + life
    if end < horizon:
        after = "has no GPUs" if scenario.requirements.data_stays_on_site else "rents"
        return [
            f"Servers retire after month {end} of {horizon}. No replacement is priced, so an owner then {after}. Set "
            f"money.horizon_months to {end}."
        ]
    if fleet.servers and end - horizon > life / 4:
        value = money(-cash(scenario, fleet, likely(scenario))["resale"].sum(), scenario.currency)
        return [
            f"The horizon ends {count(end - horizon, 'month')} before the servers do, so buying counts on their still "
            f"being worth {value} to you. A sale would fetch less. Buy only if you will need them until month {end}."
        ]
    return []


def cumulative(scenario: Scenario, fleet: Fleet, trend: float) -> Floats:
    flows = cash(scenario, fleet, likely(scenario, {"money.rental_change_per_year": trend}))
    spent: Floats = np.cumsum(sum(amounts[0] for name, amounts in flows.items() if name not in ("resale", WAITING)))
    return spent


def bought(scenario: Scenario, fleet: Fleet, financed: bool) -> Fleet:
    return replace(fleet, loan_fraction=(scenario.owned.loan_fraction or 1) if financed else 0)


def _trend(scenario: Scenario, owning: Fleet, renting: Fleet, change: float) -> Trend:
    future, outright = (
        likely(scenario, {"money.rental_change_per_year": change}),
        bought(scenario, owning, financed=False),
    )
    behind = np.flatnonzero(cumulative(scenario, outright, change) > cumulative(scenario, renting, change))
    payback = int(behind[-1]) + 1 if behind.size else 0
    return Trend(
        change,
        renting=float(cost(scenario, renting, future)[0]),
        outright=float(cost(scenario, outright, future)[0]),
        financed=float(cost(scenario, bought(scenario, owning, financed=True), future)[0]),
        payback_month=payback if payback <= scenario.money.horizon_months else None,
    )


@remembered
def study(scenario: Scenario) -> OnPrem:
    rented, machine, demand = commitments.study(scenario), server(scenario), profile(scenario)
    options, every = (
        allowed(scenario),
        compare(scenario, [*commitments.rented_fleets(scenario), *owned_fleets(scenario)]),
    )
    owning, renting = (next(o for o in (*options, *every) if bool(o.owned_gpus) == owns) for owns in (True, False))
    servers, level = int(owning.fleet.servers), spread(scenario, "demand.level").likely
    served = level * demand.mean - float(demand.above(servers * machine.capacity, level))
    allocated = served / (servers * machine.gpus * machine.speed)
    lines, useful = budget(scenario, servers, allocated), allocated * useful_share(scenario)
    notes = [*rented.notes, *horizon_notes(scenario, owning.fleet)]
    if machine.gpu != supply(scenario).gpu or abs(machine.speed - 1) > 0.05:
        notes.append(
            f"An owned {machine.gpu} counts as {machine.speed:.2f} of the {supply(scenario).gpu} that you use, by speed."
        )
    if not scenario.owned.server_price:
        notes.append(
            "The server's price is a dated list price, and the other costs of owning are placeholders. Get quotes."
        )
    if owning is options[0] and owning.owned_gpus < scenario.job.gpus:
        notes.append(
            f"The job in hand needs {count(scenario.job.gpus, 'GPU')}, more than you would own, so it would be rented."
        )
    if scenario.requirements.data_stays_on_site:
        size = (
            ""
            if scenario.owned.servers
            else f"The servers are sized to start {percent(SERVED_ON_SITE)} of the work at once. "
        )
        notes.append(
            f"{size}Work that must wait, before delivery or at a peak, is charged at the on-demand rent in the present "
            "cost, and is left out of the cash."
        )
    rival = renting if owning is options[0] else owning
    return OnPrem(
        buy=owning is options[0],
        too_close_to_call=len(options) == len(every) and is_close(options[0], rival),
        gpu=machine.gpu,
        servers=servers,
        budget_per_year=lines,
        allocated_fraction=allocated,
        useful_fraction=useful,
        cost_per_useful_gpu_hour=sum(lines.values()) / (owning.owned_gpus * HOURS_PER_YEAR * useful)
        if useful
        else np.inf,
        staff_overtaken_at_servers=staff_overtaken_at(scenario, allocated),
        break_evens=break_evens(scenario, servers),
        trends=tuple(_trend(scenario, owning.fleet, renting.fleet, change) for change in TRENDS.values()),
        options=options,
        swings=sensitivity.swings(scenario, owning, renting),
        flips=sensitivity.flips(scenario, options, _kinds(scenario)),
        wait=sensitivity.wait(scenario, options),
        notes=tuple(notes),
        owning=owning,
        renting=renting,
    )
