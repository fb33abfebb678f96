"""The inputs that could change the advice: how far each may plausibly move, and the situation when it has."""

from dataclasses import replace

import numpy as np

from gpucost.capacity.futures import GROWTH, LEVEL, LIFE, POWER, RENTS, RESALE, SPEEDS, STAFF
from gpucost.capacity.holdings import Holding, Kept
from gpucost.capacity.rivals import contest_in
from gpucost.capacity.situation import Situation
from gpucost.formulas._checks import Floats
from gpucost.scenario import about
from gpucost.scenario.types import Range

SERVER_PRICE = "owned.server_price"
# How far an input's likely value may plausibly move: by so much, or else by so many times.
_BY_STEPS = {GROWTH: (-0.5, 0.75), RENTS: (-0.35, 0.4), RESALE: (-1, 0.4)}
_BY_TIMES = {LEVEL: (0.4, 2.5), SERVER_PRICE: (0.4, 3), LIFE: (0.5, 2), POWER: (0.33, 3), STAFF: (0.33, 3)}
_SPEED_TIMES = (0.5, 1.6)
_BOUNDS = {GROWTH: (-0.95, 10), RENTS: (-0.95, 10), RESALE: (0, 1), LIFE: (1, 240), POWER: (0, 1e12), STAFF: (0, 1e12)}
_OTHER_BOUNDS = (0.01, np.inf)
_MORE_FAVOURS_OWNING = {SERVER_PRICE: False, LIFE: True, RESALE: True, POWER: False, STAFF: False}
_USUAL_WIDTH = 0.4  # of the likely value: stands in for the range of an input that has none


def label_of(key: str) -> str:
    return f"the speed of {key.removeprefix(SPEEDS)}" if key.startswith(SPEEDS) else about(key).phrase


def range_of(situation: Situation, key: str) -> Range:
    """As the scenario would state it."""
    if key in situation.uncertainty.ranges:
        return situation.uncertainty.ranges[key]
    if key == SERVER_PRICE:
        value = situation.servers[0].price
    else:
        gpu = key.removeprefix(SPEEDS)
        value = situation.speeds.get(gpu, 1) * situation.slow_ends.get(gpu, 1)
    return Range(value, value, value)


def _within_bounds(key: str, values: Floats) -> list[float]:
    lowest, highest = _BOUNDS.get(key, _OTHER_BOUNDS)
    bounded: list[float] = np.clip(values, lowest, highest).tolist()
    return bounded


def shifted_range(key: str, ends: Range, value: float) -> Range:
    shifted = np.add(ends, value - ends.likely)
    return Range(*_within_bounds(key, shifted))


def moved(situation: Situation, key: str, value: float) -> Situation:
    """With one input's whole range moved, so that its likely value is `value`."""
    ends = range_of(situation, key)
    if key == SERVER_PRICE:
        return replace(situation, servers=(replace(situation.servers[0], price=value),))
    situation = replace(situation, uncertainty=situation.uncertainty.with_range(key, shifted_range(key, ends, value)))
    if key.startswith(SPEEDS):
        return _with_speed(situation, key.removeprefix(SPEEDS), value / ends.likely)
    return situation


def with_faster_offers(situation: Situation, gpu: str, factor: float) -> Situation:
    """The rates and the servers of one GPU, at so many times their speed."""
    rates = [rate.repriced(speed_factor=factor) if rate.gpu == gpu else rate for rate in situation.rates]
    servers = []
    for server in situation.servers:
        servers.append(replace(server, speed=server.speed * factor) if server.gpu == gpu else server)
    return replace(situation, rates=tuple(rates), servers=tuple(servers))


def _with_speed(situation: Situation, gpu: str, factor: float) -> Situation:
    def held(holding: Holding) -> Holding:
        kept = holding.source
        if not isinstance(kept, Kept) or kept.gpu != gpu:
            return holding
        return replace(holding, source=replace(kept, speed=kept.speed * factor))

    return replace(with_faster_offers(situation, gpu, factor), held=tuple(map(held, situation.held)))


def far_ends(key: str, likely: float, buys: bool) -> list[float]:
    """The furthest plausible values, in the directions that can change the advice to buy, or not to."""
    if key in _BY_STEPS:
        ends = np.add(likely, _BY_STEPS[key])
    else:
        ends = np.multiply(likely, _BY_TIMES.get(key, _SPEED_TIMES))
    low, high = _within_bounds(key, ends)
    if key not in _MORE_FAVOURS_OWNING:
        return [low, high]
    if _MORE_FAVOURS_OWNING[key]:
        favours_renting, favours_owning = low, high
    else:
        favours_renting, favours_owning = high, low
    return [favours_renting] if buys else [favours_owning]


def movable_keys(situation: Situation) -> list[str]:
    trials = contest_in(situation).trials
    keys = [LEVEL, GROWTH, RENTS]
    if situation.can_buy:
        keys += [LIFE, RESALE, POWER, STAFF]
        if len(situation.servers) == 1 and not situation.site.terms.quotes:  # else the key names another server
            keys.append(SERVER_PRICE)
    sources = [item.source for item in trials[0].policy.menu.items]
    sources += [source for trial in trials for source in trial.work_by_source]
    sources += [*situation.contracts[:3], *situation.queue]
    offered = {source.gpu for source in sources}
    held = {holding.source.gpu for holding in situation.held}
    # An estimated speed that is both held and offered is counted in two ways, and no one value stands for both.
    counted_twice = offered & held & situation.slow_ends.keys()
    return keys + [SPEEDS + gpu for gpu in sorted((offered | held) - counted_twice - {situation.unit_gpu})]


def width_of(key: str, ends: Range) -> float:
    """Of an input's range, or a usual one if the input is certain. Never zero."""
    if ends.high != ends.low:
        return ends.high - ends.low
    if key in (GROWTH, RENTS):  # a yearly change is measured as a factor
        return _USUAL_WIDTH * (1 + ends.likely) or 1
    return _USUAL_WIDTH * ends.likely or 1
