"""The monthly cash that a mix of capacity costs.

Column 0 of a cash flow is today, and column m the end of month m. Futures go down the rows, and sizes along an
axis before those.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gpucost.capacity import owning
from gpucost.capacity.demand import profile
from gpucost.capacity.feeds import ranked_feeds
from gpucost.capacity.futures import Future, spread
from gpucost.capacity.supply import Rate, supply
from gpucost.formulas import HOURS_PER_MONTH
from gpucost.formulas._checks import Floats
from gpucost.formulas.finance import present_cost
from gpucost.scenario import Scenario

Columns = dict[str, Floats]
WAITING = "waiting"  # work that finds no GPU and may not be rented. It is charged at the rent, but is no payment.


@dataclass(frozen=True)
class Fleet:
    rate: Rate | None = None
    nodes: Any = 0  # committed beside any servers, at today's demand; a number, or an array of them
    spot: bool = True
    servers: Any = 0  # owned
    planned_level: float | None = None  # of demand, if it was sized for another than the likely one
    rents: bool = True
    loan_fraction: float | None = None  # of the purchase, if not the team's own


def uses_spot(scenario: Scenario, fleet: Fleet) -> bool:
    return bool(fleet.spot and supply(scenario).spot and scenario.demand.spot_fraction)


def _borrowed(scenario: Scenario, fleet: Fleet) -> float:
    return scenario.owned.loan_fraction if fleet.loan_fraction is None else fleet.loan_fraction


def at_month_end(amounts: Any) -> Floats:
    flows = np.zeros((*amounts.shape[:-1], amounts.shape[-1] + 1))
    flows[..., 1:] = amounts
    return flows


def ledger(scenario: Scenario, fleet: Fleet, future: Future) -> tuple[Columns, Columns]:
    """The workings for each month, and the payments by what they are for. The workbook mirrors this."""
    months, demand, rent = np.arange(scenario.money.horizon_months), profile(scenario), supply(scenario)
    scale = future["demand.level"] * (1 + future["demand.growth_per_year"]) ** (months / 12)
    index = (1 + future["money.rental_change_per_year"]) ** (months / 12)
    work: Columns = {"scale": scale, "index": index}
    flows: Columns = {}
    capacity = np.zeros((1, months.size))
    if np.any(fleet.servers):
        owned, flows = _owned(scenario, fleet, future, scale)
        work, capacity = work | owned, owned["owned"]
    if scenario.locality.data_on_site and fleet.rents:
        feed, rented = ranked_feeds(scenario)[0], demand.above(capacity, scale) / demand.mean
        flows["data"] = at_month_end(feed.fixed * (rented > 1e-9) + (feed.cost_per_month - feed.fixed) * rented)
        work["rented"] = rented
    if fleet.rate:
        work["nodes"], work["contract"], flows["committed"] = _commitment(scenario, fleet, future, scale, index)
        capacity = capacity + work["nodes"] * fleet.rate.node_capacity
    spot = rent.spot if fleet.spot and fleet.rents else None
    work["overflow"] = overflow = demand.above(capacity, scale)
    work["firm"] = firm = demand.above(capacity, scale * (1 - scenario.demand.spot_fraction)) if spot else overflow
    on_demand = at_month_end(HOURS_PER_MONTH * index * firm * rent.on_demand.effective_per_gpu_hour)
    flows["on_demand" if fleet.rents else WAITING] = on_demand
    if spot:
        flows["spot"] = at_month_end(HOURS_PER_MONTH * index * (overflow - firm) * spot.effective_per_gpu_hour)
    return work, flows


def cash(scenario: Scenario, fleet: Fleet, future: Future) -> Columns:
    return ledger(scenario, fleet, future)[1]


def _owned(scenario: Scenario, fleet: Fleet, future: Future, scale: Floats) -> tuple[Columns, Columns]:
    machine, demand, horizon = owning.server(scenario), profile(scenario), scenario.money.horizon_months
    servers, age = fleet.servers, np.arange(horizon) - scenario.owned.delivery_months
    in_service = 1.0 * ((age >= 0) & (age < owning.life_months(future)))
    capacity = servers * machine.capacity * in_service
    busy = (scale * demand.mean - demand.above(capacity, scale)) / (
        np.maximum(servers, 1) * machine.gpus * machine.speed
    )
    bought = owning.capital(scenario, servers, future["owned.server_price"])
    running = owning.running(scenario, servers, busy, future)
    running = {"staff": running.pop("staff"), "support": running.pop("support"), "site": sum(running.values())}
    return {"in_service": in_service, "owned": capacity, "busy": busy}, {
        "purchase": owning.purchase(scenario, sum(bought.values()), horizon, _borrowed(scenario, fleet)),
        **{name: at_month_end(amount * in_service) for name, amount in running.items()},
        "resale": owning.sale(scenario, bought, future),
    }


def owned_nodes(scenario: Scenario, fleet: Fleet) -> Any:
    """The servers' capacity, in nodes of the commitment."""
    if fleet.rate is None or not np.any(fleet.servers):
        return 0
    return fleet.servers * owning.server(scenario).capacity / fleet.rate.node_capacity


def signed_gpus(scenario: Scenario, fleet: Fleet) -> int:
    """Committed in the first term."""
    if fleet.rate is None:
        return 0
    bridge = owned_nodes(scenario, fleet) * ((fleet.rate.term_months or 0) <= scenario.owned.delivery_months)
    return int(np.floor(fleet.nodes + bridge + 0.5) * fleet.rate.bill.offer.gpus)


def mostly_owned(scenario: Scenario, fleet: Fleet) -> bool:
    return bool(fleet.servers and owned_nodes(scenario, fleet) >= fleet.nodes)


def _commitment(
    scenario: Scenario, fleet: Fleet, future: Future, scale: Floats, index: Floats
) -> tuple[Floats, Floats, Floats]:
    """Nodes and their price in each month, and the payments. A renewal has the demand and the rents of its day."""
    rate, horizon, months = fleet.rate, scenario.money.horizon_months, np.arange(scenario.money.horizon_months)
    assert rate and rate.term_months
    signed = months // rate.term_months * rate.term_months
    grown = np.where(signed > 0, scale[:, signed] / (fleet.planned_level or spread(scenario, "demand.level").likely), 1)
    owned, beside = owned_nodes(scenario, fleet), np.ones(horizon, dtype=bool)
    if np.any(owned):  # a term in which the servers never run covers their share too
        delivery = scenario.owned.delivery_months
        beside = (signed + rate.term_months > delivery) & (signed < delivery + owning.life_months(future))
    nodes = np.maximum(np.floor((fleet.nodes + owned) * grown - owned * beside + 0.5), 0)
    monthly = nodes * rate.bill.offer.gpus * rate.price_per_gpu_hour * HOURS_PER_MONTH * index[:, signed]
    # A renewal counts up to the horizon. The first term is owed whole, however long it is.
    owed = np.where(signed > 0, np.minimum(rate.term_months, horizon - signed), rate.term_months)
    payments = at_month_end(monthly * (1 - rate.prepaid))
    payments[..., :-1] += monthly * rate.prepaid * owed * (months == signed)
    payments[..., -1] += monthly[..., -1] * (1 - rate.prepaid) * max(owed[0] - horizon, 0)
    return nodes, monthly, payments


def cost(scenario: Scenario, fleet: Fleet, future: Future) -> Floats:
    """Present cost, for each row."""
    return present_cost(
        monthly_costs=sum(cash(scenario, fleet, future).values()), discount_rate_per_year=scenario.money.discount_rate
    )


def per_year(scenario: Scenario, present: float) -> float:
    """The steady yearly cost, paid monthly, that has this present cost."""
    ones = at_month_end(np.ones((1, scenario.money.horizon_months)))
    return (
        12 * present / float(present_cost(monthly_costs=ones[0], discount_rate_per_year=scenario.money.discount_rate))
    )


def signed_for(scenario: Scenario, fleet: Fleet) -> tuple[float, float]:
    """The purchase and the whole first term, and the part of them that is paid today."""
    bought = (
        sum(owning.capital(scenario, fleet.servers, owning.server(scenario).price).values()) if fleet.servers else 0
    )
    rate = fleet.rate
    term = (
        signed_gpus(scenario, fleet) * rate.price_per_gpu_hour * HOURS_PER_MONTH * (rate.term_months or 0)
        if rate
        else 0
    )
    return float(bought + term), float(bought * (1 - _borrowed(scenario, fleet)) + term * (rate.prepaid if rate else 0))


def cash_by_year(scenario: Scenario, fleet: Fleet, future: Future) -> list[float]:
    """Payments in one future, not discounted. The first year includes today."""
    paid = sum(amounts[0] for name, amounts in cash(scenario, fleet, future).items() if name != WAITING)
    years = np.maximum(np.arange(scenario.money.horizon_months + 1) - 1, 0) // 12
    return [float(total) for total in np.bincount(years, paid)]
