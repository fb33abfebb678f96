"""The price at which each losing quote would win."""

from dataclasses import dataclass, field, replace
from functools import partial

from gpucost._search import crossing
from gpucost.capacity.plans import Trial
from gpucost.capacity.rivals import contest
from gpucost.capacity.search import Policy, best_policy
from gpucost.capacity.situation import Situation, once
from gpucost.training.rates import Rate

LARGEST_CUT = 0.6  # no seller would go further, so no lower price is given
_SEARCHED = 3  # kinds of contract, cheapest first
_TOLERANCE = 0.015  # of the price that is found
_TOLERANCE_IF_CERTAIN = 0.0005
_JUST_BELOW = 0.97  # of that price: a contract that loses there only wavers


@dataclass(frozen=True)
class Target:
    provider: str
    gpu: str
    mode: str
    term_months: int | None
    price_per_gpu_hour: float
    wins_below_per_gpu_hour: float
    rate: Rate = field(repr=False, compare=False)

    @property
    def cut(self) -> float:
        return 1 - self.wins_below_per_gpu_hour / self.price_per_gpu_hour


@once
def targets(situation: Situation, most: int | None = None) -> tuple[Target, ...]:
    """Smallest cut first, and one for each provider, GPU and way to pay.

    A contract wins when it becomes the largest signed today. A price by the hour wins when it takes the overflow.
    Each contract takes many searches, so ask for the `most` that you will show.
    """
    if not situation.limits.may_rent:
        return ()
    best = contest(situation).trials[0]
    winner = largest_contract(best.policy)
    groups = _alike_contracts(situation)
    winner_name = _name(winner) if winner else None
    levels = _hourly_levels(best)

    def wins_at(level: float, group: list[Rate]) -> None:
        levels.update({rate: level for rate in group if _name(rate) != winner_name})

    for group in groups:
        if group[0] == winner:
            wins_at(group[0].effective_per_gpu_hour, group)
    losers = [group for group in groups if _name(group[0]) != winner_name][:_SEARCHED]
    if winner is None:  # the contract that the plan signs later has won already
        losers = [group for group in losers if group[0] != best.backbone]
    for group in sorted(losers, key=lambda group: -(group[0].term_months or 0)):  # the longest is often the nearest
        so_far = _ranked(levels)
        if most and len(so_far) >= most and _loses(situation, group[0], 1 - so_far[most - 1].cut):
            continue
        if level := winning_level(situation, group[0]):
            wins_at(level, group)
    return _ranked(levels)[:most]


def _ranked(levels: dict[Rate, float]) -> tuple[Target, ...]:
    """From the effective price that each rate must get under."""
    found: dict[tuple[object, ...], Target] = {}
    shares_of_price = {rate: level / rate.effective_per_gpu_hour for rate, level in levels.items()}
    for rate in sorted(shares_of_price, key=lambda rate: -shares_of_price[rate]):
        price = shares_of_price[rate] * rate.price_per_gpu_hour
        target = Target(rate.provider, rate.gpu, rate.mode, rate.term_months, rate.price_per_gpu_hour, price, rate)
        if 0 <= target.cut <= LARGEST_CUT:
            found.setdefault(_name(rate), target)
    return tuple(found.values())


def _name(rate: Rate) -> tuple[object, ...]:
    return rate.provider, rate.gpu, rate.mode, rate.term_months


def _hourly_levels(best: Trial) -> dict[Rate, float]:
    """The effective price that each losing offer by the hour must get under."""
    situation = best.situation
    used = {_name(rate) for rate in best.rented_from}
    dearest = {rate.mode: rate.effective_per_gpu_hour for rate in best.rented_from}  # the queue is cheapest first
    if situation.spot_fraction and situation.limits.may_interrupt and "on_demand" in dearest:
        dearest.setdefault("spot", dearest["on_demand"])
    losers = [rate for rate in situation.hourly if rate.mode in dearest and _name(rate) not in used]
    return {rate: dearest[rate.mode] for rate in losers if not rate.start_month}


def largest_contract(policy: Policy) -> Rate | None:
    """By the work that it can do."""
    work = {rate: nodes * rate.node_gpus * rate.speed for rate, nodes in policy.today.items() if isinstance(rate, Rate)}
    return max(work, key=lambda rate: (work[rate], rate.term_months), default=None)


def _alike_contracts(situation: Situation) -> list[list[Rate]]:
    """Quotes that differ only in seller and price win at the same price, so each such group is searched once."""
    groups: dict[object, list[Rate]] = {}
    for rate in situation.contracts:
        seller = rate.provider if situation.has_credit(rate) or rate.max_gpus < float("inf") else ""
        terms = replace(rate, provider=seller, price_per_gpu_hour=0, effective_per_gpu_hour=0, is_list_price=False)
        groups.setdefault(terms, []).append(rate)
    return list(groups.values())


@once
def winning_level(situation: Situation, rate: Rate) -> float | None:
    """The effective price at which a contract becomes the largest that is signed today, if any plausible one does."""
    loses = partial(_loses, situation, rate)
    if loses(1 - LARGEST_CUT):
        return None
    # Counted from the lowest price, the tolerance is at most that share of the price found.
    is_certain = len(situation.uncertainty.typical) == 1
    tolerance = _TOLERANCE_IF_CERTAIN if is_certain else _TOLERANCE
    bracket = crossing(lambda share: not loses(share), 1 - LARGEST_CUT, 1, tolerance)
    if bracket is None or loses(_JUST_BELOW * bracket[0]):
        return None
    return bracket[0] * rate.effective_per_gpu_hour


def _loses(situation: Situation, rate: Rate, share_of_price: float) -> bool:
    if share_of_price == 1:  # that search has been made
        return largest_contract(best_policy(situation)) != rate
    cut = rate.repriced(price_factor=share_of_price)
    others = [other for other in situation.rates if other != rate]
    return largest_contract(best_policy(replace(situation, rates=(cut, *others)))) != cut
