"""How sure a choice of capacity is: what moves it, what flips it, and what waiting would be worth."""

from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np

from gpucost.capacity.cash import Fleet, cost, mostly_owned
from gpucost.capacity.fleet import Option, mean_cost, simulated, sized
from gpucost.capacity.futures import UNCERTAIN, drawn, likely, shifted, spread, typical
from gpucost.capacity.supply import Rate
from gpucost.formulas.finance import loan_payment
from gpucost.scenario import Scenario

WAIT_MONTHS = 6
Kind = tuple[Rate | None, bool]  # the quote committed to, and whether servers are bought


@dataclass(frozen=True)
class Swing:
    """What the best option saves over its rival, with one input at each end of its range."""

    key: str
    at_low: float
    at_high: float


@dataclass(frozen=True)
class Flip:
    key: str
    likely: float
    value: float
    distance: float = field(repr=False, compare=False)  # from the likely value, in units of the input's own range
    winner: Fleet = field(repr=False, compare=False)


@dataclass(frozen=True)
class Wait:
    """Renting and measuring first, against acting now."""

    extra_cost: float
    p90_regret: float


def swings(scenario: Scenario, best: Option, rival: Option) -> tuple[Swing, ...]:
    def saving(key: str, value: float) -> float:
        future = likely(scenario, {key: value})
        return float(cost(scenario, rival.fleet, future)[0] - cost(scenario, best.fleet, future)[0])

    found = [Swing(key, *(saving(key, end) for end in spread(scenario, key)[::2])) for key in UNCERTAIN]
    return tuple(
        sorted((s for s in found if abs(s.at_high - s.at_low) > 0.5), key=lambda s: -abs(s.at_high - s.at_low))
    )


def flips(scenario: Scenario, options: tuple[Option, ...], kinds: list[Kind]) -> tuple[Flip, ...]:
    """For each input, the nearest likely value at which the best plan, sized afresh, rests mainly on something else."""

    def basis(fleet: Fleet) -> Rate | str | None:
        return "servers" if mostly_owned(scenario, fleet) else fleet.rate

    ours, our_kind = basis(options[0].fleet), (options[0].fleet.rate, bool(options[0].owned_gpus))
    # Close the small gap between the typical futures and all of them, so that a flip starts from the true ranking.
    gaps = {
        basis(o.fleet): o.present_cost.mean / mean_cost(scenario, o.fleet, typical(scenario)) for o in reversed(options)
    }

    @cache
    def plan(kind: Kind, key: str, value: float) -> tuple[float, Fleet]:
        likely_value = spread(scenario, key).likely
        if key != "demand.level" and (value == likely_value or (key.startswith("owned.") and not kind[1])):
            return plan(kind, "demand.level", spread(scenario, "demand.level").likely)
        future = shifted(typical(scenario), key, value - likely_value)
        fleet = sized(scenario, kind[0], future, own=kind[1], level=value if key == "demand.level" else None)
        return round(mean_cost(scenario, fleet, future) * gaps.get(basis(fleet), gaps[ours]), 2), fleet

    def nearest(key: str, start: float, far: float) -> tuple[float, Fleet] | None:
        near = start
        # Only what beats our own kind of plan at the far end is followed back.
        racing = [our_kind, *(kind for kind in kinds if plan(kind, key, far)[0] < plan(our_kind, key, far)[0])]

        def leader(value: float) -> Kind:
            return min(racing, key=lambda kind: plan(kind, key, value)[0])

        if basis(plan(leader(far), key, far)[1]) == ours:
            return None
        for halvings in range(10):
            if halvings >= 6 and leader(near) != leader(far):
                break
            middle = (near + far) / 2
            near, far = (middle, far) if basis(plan(leader(middle), key, middle)[1]) == ours else (near, middle)
        if nearer := near != start and nearest(key, start, near):  # a plan that wins only on the way there
            return nearer
        ahead, behind = (plan(leader(far), key, at)[0] - plan(leader(near), key, at)[0] for at in (near, far))
        return near + (far - near) * (ahead / (ahead - behind) if ahead > behind else 1), plan(leader(far), key, far)[1]

    found = []
    for key, about in UNCERTAIN.items() if kinds else ():
        ends = spread(scenario, key)
        width = ends.high - ends.low or 0.4 * (1 + ends.likely if about.change else ends.likely) or 1
        both = filter(None, (nearest(key, ends.likely, far) for far in about.search(ends.likely)))
        turns = [Flip(key, ends.likely, at, abs(at - ends.likely) / width, winner) for at, winner in both]
        found += sorted(turns, key=lambda flip: flip.distance)[:1]
    return tuple(sorted(found, key=lambda flip: flip.distance))


def wait(scenario: Scenario, options: tuple[Option, ...]) -> Wait | None:
    """Rent for six months, learn the level of demand, then size and choose afresh.

    The later plan is priced over a horizon of its own, and its saving counts for the months left of this one.
    """
    horizon, rate, future = scenario.money.horizon_months, scenario.money.discount_rate, drawn(scenario)
    if horizon <= WAIT_MONTHS or scenario.requirements.data_stays_on_site:
        return None
    whole, first = (1 / float(loan_payment(principal=1, rate_per_year=rate, months=n)) for n in (horizon, WAIT_MONTHS))
    level = future["demand.level"] * (1 + future["demand.growth_per_year"]) ** (WAIT_MONTHS / 12)
    later, costs = future | {"demand.level": level}, simulated(scenario, Fleet()).copy()
    for group in np.array_split(np.argsort(level[:, 0], kind="stable"), 7):
        known = likely(scenario, {"demand.level": float(level[group].mean())})
        at = known["demand.level"].item()
        fleets = [
            sized(scenario, option.fleet.rate, known, own=bool(option.owned_gpus), level=at) for option in options
        ]
        plan = min(fleets, key=lambda fleet: float(cost(scenario, fleet, known)[0]))
        those = {key: values[group] for key, values in later.items()}
        costs[group] -= (1 - first / whole) * (
            cost(scenario, replace(plan, servers=0, rate=None), those) - cost(scenario, plan, those)
        )
    regret = np.maximum(costs - np.min([option.costs for option in options], axis=0), 0)
    return Wait(float(costs.mean() - options[0].present_cost.mean), float(np.quantile(regret, 0.9)))
