"""The price at which each losing quote would enter the recommended plan."""

from dataclasses import dataclass, field, replace

from gpucost._search import threshold
from gpucost.capacity.cash import Fleet, cash, signed_gpus
from gpucost.capacity.fleet import Option, mean_cost, sized
from gpucost.capacity.futures import Future, drawn, typical
from gpucost.capacity.supply import Rate, supply
from gpucost.formulas.finance import present_cost
from gpucost.scenario import Scenario

_SEARCHED = 12  # commitments, cheapest first
_LEAST = 0.02  # of the quote: no lower price is tried


@dataclass(frozen=True)
class Target:
    provider: str
    gpu: str
    mode: str
    term_months: int | None
    price_per_gpu_hour: float
    wins_below_per_gpu_hour: float | None  # None: at no price
    rate: Rate = field(repr=False, compare=False)

    @property
    def cut(self) -> float:
        return 1 - (self.wins_below_per_gpu_hour or 0) / self.price_per_gpu_hour


def targets(scenario: Scenario, best: Option) -> tuple[Target, ...]:
    """Smallest cut first. A price by the hour must undercut the one that takes the overflow, for the same work."""
    if not best.fleet.rents:
        return ()
    rent, may_own = supply(scenario), not scenario.requirements.no_purchase
    spot = rent.spot if scenario.demand.spot_fraction else None
    losers = [
        rate for rate in rent.rates if rate not in (best.committed_gpus and best.fleet.rate, rent.on_demand, spot)
    ]
    shares = {
        rate: winning_share(scenario, rate, best, may_own) for rate in [r for r in losers if r.term_months][:_SEARCHED]
    }
    for rate in losers:
        if rate.mode == "on_demand" or (rate.mode == "spot" and scenario.demand.spot_fraction):
            rival = spot if spot and rate.mode == "spot" else rent.on_demand
            shares[rate] = rival.effective_per_gpu_hour / rate.effective_per_gpu_hour
    found = [
        Target(
            r.provider, r.gpu, r.mode, r.term_months, r.price_per_gpu_hour, share and share * r.price_per_gpu_hour, r
        )
        for r, share in shares.items()
    ]
    return tuple(sorted(found, key=lambda target: target.cut))


def winning_share(scenario: Scenario, rate: Rate, best: Option, may_own: bool = False) -> float | None:
    """The share of its price at which a commitment, sized afresh, gives a cheaper plan than the best.

    A plan's cost is linear in the price. So size it, solve for the price, and repeat: the price only rises.
    """

    def level(fleet: Fleet, future: Future, bar: float) -> float:
        paid = {
            name: float(
                present_cost(monthly_costs=flow.mean(axis=0), discount_rate_per_year=scenario.money.discount_rate)
            )
            for name, flow in cash(scenario, fleet, future).items()
        }
        return 1 + (bar - sum(paid.values())) / paid["committed"]

    few, found = typical(scenario), []
    for own in {False, may_own}:
        share = 1.0
        for _ in range(4):
            cheaper = replace(rate, price_per_gpu_hour=max(share, _LEAST) * rate.price_per_gpu_hour)
            fleet = replace(sized(scenario, cheaper, few, own=own, least_nodes=1), rate=rate)
            share = level(fleet, few, mean_cost(scenario, best.fleet, few))
        found.append((share, fleet))
    exact = level(max(found, key=lambda pair: pair[0])[1], drawn(scenario), best.present_cost.mean)
    exact = min(exact, 1)

    def signed(share: float) -> bool:
        cheaper = replace(rate, price_per_gpu_hour=share * rate.price_per_gpu_hour)
        plans = [best.fleet, *(sized(scenario, cheaper, few, own=own) for own in {False, may_own})]
        winner = min(plans, key=lambda fleet: mean_cost(scenario, fleet, few))
        return winner is not best.fleet and signed_gpus(scenario, winner) > 0

    # Beside servers a quote can also wait for a later term, or only bridge the wait for them. That moves the price.
    if may_own and exact >= _LEAST and not (signed(0.99 * exact) and not signed(min(1.01 * exact, 1))):
        return threshold(signed, _LEAST, 1, steps=11) or exact
    return exact if exact >= _LEAST else None
