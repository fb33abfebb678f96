"""The best size of a mix of capacity, and the comparison of mixes over many futures."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gpucost.capacity import owning
from gpucost.capacity.cash import Fleet, cost, signed_gpus
from gpucost.capacity.demand import profile
from gpucost.capacity.futures import Future, drawn, likely
from gpucost.capacity.supply import Rate
from gpucost.formulas._checks import Floats
from gpucost.scenario import Scenario, remembered
from gpucost.training.plans import Odds

CLEAR_WIN = 0.75  # the share of futures in which the best must beat the runner-up


@dataclass(frozen=True, kw_only=True)
class Option:
    kind: str  # on_demand, committed or owned
    owned_gpus: int
    committed_gpus: int
    provider: str | None  # of the commitment, as the next two are
    gpu: str | None
    term_months: int | None
    likely_present_cost: float
    present_cost: Odds
    win_share: float
    mean_regret: float
    p90_regret: float
    fleet: Fleet = field(repr=False, compare=False)
    costs: Floats = field(repr=False, compare=False)


def _cheapest(costs: Callable[[Floats], Floats], low: int, high: int) -> int:
    """The whole number that costs least, on a grid that closes in."""
    while True:
        sizes = np.unique(np.linspace(low, high, 9).round())
        at = int(np.argmin(costs(sizes.reshape(-1, 1, 1)).round(6)))
        if high - low < 9:
            return int(sizes[at])
        low, high = int(sizes[max(at - 1, 0)]), int(sizes[min(at + 1, sizes.size - 1)])


def most_needed(scenario: Scenario, capacity: float, future: Future) -> int:
    """Units of a capacity that cover the peak throughout the horizon, in each of these futures."""
    growth = np.maximum(1 + future["demand.growth_per_year"], 1) ** ((scenario.money.horizon_months - 1) / 12)
    return max(int(np.ceil(profile(scenario).peak * np.max(future["demand.level"] * growth) / capacity - 1e-9)), 1)


def mean_cost(scenario: Scenario, fleet: Fleet, future: Future) -> float:
    return float(cost(scenario, fleet, future).mean())


def sized(
    scenario: Scenario,
    rate: Rate | None,
    future: Future,
    *,
    own: bool = False,
    servers: int | None = None,
    level: float | None = None,
    least_nodes: int = 0,
) -> Fleet:
    """The sizes that cost least on average: one node or more of a commitment, or with `own` one server or more.

    Beside servers a commitment may start at nothing, and be taken up at a later term.
    """
    least = least_nodes if own else 1
    fixed = (servers or scenario.owned.servers) if own else 0

    def costs(nodes: Any, owned: Any) -> Floats:
        means: Floats = cost(scenario, Fleet(rate, nodes, servers=owned, planned_level=level), future).mean(axis=-1)
        return means

    def best_nodes(owned: int) -> int:
        return (
            _cheapest(lambda n: costs(n, owned), least, most_needed(scenario, rate.node_capacity, future))
            if rate
            else 0
        )

    owned = 1 if fixed is None else fixed
    nodes = best_nodes(owned)
    if fixed is None:
        # Servers take the place of nodes, so the total is held still while their number is sought.
        capacity = owning.server(scenario).capacity
        ratio = capacity / rate.node_capacity if rate else 0
        total, most = nodes + ratio, most_needed(scenario, capacity, future)
        owned = _cheapest(lambda s: costs(np.maximum(np.round(total - ratio * s), least) * bool(rate), s), 1, most)
        nodes = best_nodes(owned) if owned > 1 else nodes
    return Fleet(rate, nodes, servers=owned, planned_level=level)


@remembered
def simulated(scenario: Scenario, fleet: Fleet) -> Floats:
    """The present cost in each of the drawn futures."""
    return cost(scenario, fleet, drawn(scenario))


def compare(scenario: Scenario, fleets: list[Fleet]) -> tuple[Option, ...]:
    """Every fleet through the same futures, cheapest on average first."""
    costs = np.array([simulated(scenario, fleet) for fleet in fleets])
    winners, regrets = np.argmin(costs.round(6), axis=0), costs - costs.min(axis=0)
    options = []
    for row, fleet in enumerate(fleets):
        signed = signed_gpus(scenario, fleet)
        rate = fleet.rate if signed else None
        option = Option(
            kind="owned" if fleet.servers else "committed" if fleet.rate else "on_demand",
            owned_gpus=fleet.servers and fleet.servers * owning.server(scenario).gpus,
            committed_gpus=signed,
            provider=rate.provider if rate else None,
            gpu=rate.gpu if rate else None,
            term_months=rate.term_months if rate else None,
            likely_present_cost=float(cost(scenario, fleet, likely(scenario))[0]),
            present_cost=Odds.of(costs[row]),
            win_share=float(np.mean(winners == row)),
            mean_regret=float(regrets[row].mean()),
            p90_regret=float(np.quantile(regrets[row], 0.9)),
            fleet=fleet,
            costs=costs[row],
        )
        options.append(option)
    return tuple(sorted(options, key=lambda option: round(option.present_cost.mean, 6)))


def is_close(best: Option, rival: Option) -> bool:
    """Whether the best loses to a rival too often, or beats it by less than a fiftieth."""
    return bool(
        np.mean(best.costs < rival.costs) < CLEAR_WIN or best.present_cost.mean > 0.98 * rival.present_cost.mean
    )


def close_rival(options: tuple[Option, ...]) -> Option | None:
    """The cheapest option that makes the call too close, if any does."""
    return next((rival for rival in options[1:] if is_close(options[0], rival)), None)
