"""What would change the advice. Every value here is found by deciding afresh on both sides of it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from gpucost._words import count
from gpucost.capacity.futures import GROWTH, LEVEL, LIFE, POWER, RENTS, RESALE, SPEEDS, STAFF
from gpucost.capacity.holdings import Holding, Kept, Source
from gpucost.capacity.inputs import situation_of
from gpucost.capacity.owning import Server
from gpucost.capacity.plans import Trial
from gpucost.capacity.rivals import contest
from gpucost.capacity.search import best_policy
from gpucost.capacity.situation import Situation
from gpucost.capacity.untried import cautious_policy, slow_speed
from gpucost.scenario import Scenario, remembered
from gpucost.scenario.types import Range
from gpucost.training.rates import Rate, demand_unit, gpu_speed

SERVER_PRICE = "owned.server_price"
LABELS = {
    LEVEL: "demand today",
    GROWTH: "growth in demand",
    RENTS: "the trend in rents",
    SERVER_PRICE: "a server's price",
    LIFE: "the servers' life",
    RESALE: "resale value",
    POWER: "the price of power",
    STAFF: "the cost of a person",
}
# How far an input's likely value may plausibly move: by so much, or else by so many times.
_BY_STEPS = {GROWTH: (-0.5, 0.75), RENTS: (-0.35, 0.4), RESALE: (-1, 0.4)}
_BY_TIMES = {LEVEL: (0.4, 2.5), SERVER_PRICE: (0.4, 3), LIFE: (0.5, 2), POWER: (0.33, 3), STAFF: (0.33, 3)}
_SPEED_TIMES = (0.5, 1.6)
_BOUNDS = {GROWTH: (-0.95, 10), RENTS: (-0.95, 10), RESALE: (0, 1), LIFE: (1, 240), POWER: (0, 1e12), STAFF: (0, 1e12)}
_MORE_FAVOURS_OWNING = {SERVER_PRICE: False, LIFE: True, RESALE: True, POWER: False, STAFF: False}
_MOST_HALVINGS = 12


@dataclass(frozen=True)
class Advice:
    """What today's signatures mainly are."""

    action: str  # buy, commit, or nothing
    provider: str | None = None
    gpu: str | None = None
    term_months: int | None = None

    @property
    def phrase(self) -> str:
        """As an instruction, for the middle of a sentence."""
        if self.action == "buy":
            return f"buy {self.gpu} servers"
        if self.action == "commit":
            return f"take {self.gpu} at {self.provider} for {count(self.term_months or 0, 'month')}"
        return "sign nothing today"


@dataclass(frozen=True)
class Flip:
    key: str
    likely: float
    value: float
    winner: Advice  # just past the value
    range: Range  # the input's whole range there, as a scenario would state it
    distance: float  # from the likely value, in widths of the input's own range


def label_of(key: str) -> str:
    return f"the speed of {key.removeprefix(SPEEDS)}" if key.startswith(SPEEDS) else LABELS[key]


def advice_of(source: Source | None) -> Advice:
    if source is None:
        return Advice("nothing")
    if isinstance(source, Server):
        return Advice("buy", gpu=source.gpu)
    return Advice("commit", source.provider, source.gpu, source.term_months)


def range_of(scenario: Scenario, situation: Situation, key: str) -> Range:
    """As the scenario would state it."""
    if key in situation.uncertainty.ranges:
        return situation.uncertainty.ranges[key]
    if key == SERVER_PRICE:
        return Range(*[situation.servers[0].price] * 3)
    return Range(*[gpu_speed(scenario, key.removeprefix(SPEEDS)) or 1] * 3)


def _shifted(key: str, ends: Range, value: float) -> Range:
    return Range(*np.clip(np.add(ends, value - ends.likely), *_BOUNDS.get(key, (0.01, np.inf))).tolist())


def moved(situation: Situation, key: str, ends: Range, value: float) -> Situation:
    """With one input's whole range moved, so that its likely value is `value`."""
    if key == SERVER_PRICE:
        return replace(situation, servers=(replace(situation.servers[0], price=value),))
    situation = replace(situation, uncertainty=situation.uncertainty.with_range(key, _shifted(key, ends, value)))
    return (
        _with_speed(situation, key.removeprefix(SPEEDS), value / ends.likely) if key.startswith(SPEEDS) else situation
    )


def _with_speed(situation: Situation, gpu: str, factor: float) -> Situation:
    def rates(table: tuple[Rate, ...]) -> tuple[Rate, ...]:
        return tuple(rate.repriced(speed_factor=factor) if rate.gpu == gpu else rate for rate in table)

    def held(holding: Holding) -> Holding:
        kept = holding.source
        if not isinstance(kept, Kept) or kept.gpu != gpu:
            return holding
        return replace(holding, source=replace(kept, speed=kept.speed * factor))

    return replace(
        situation,
        rates=rates(situation.rates),
        list_rates=rates(situation.list_rates),
        named_gpus=situation.named_gpus | {gpu},
        untried_gpus=situation.untried_gpus - {gpu},
        servers=tuple(replace(s, speed=s.speed * factor) if s.gpu == gpu else s for s in situation.servers),
        held=tuple(map(held, situation.held)),
    )


def _far_ends(key: str, likely: float, advice: Advice) -> list[float]:
    """The furthest plausible values, in the directions that can change this advice."""
    if key in _BY_STEPS:
        ends = np.add(likely, _BY_STEPS[key])
    else:
        ends = np.multiply(likely, _BY_TIMES.get(key, _SPEED_TIMES))
    low, high = np.clip(ends, *_BOUNDS.get(key, (0.01, np.inf))).tolist()
    if key in _MORE_FAVOURS_OWNING:
        return [low if _MORE_FAVOURS_OWNING[key] == (advice.action == "buy") else high]
    return [low, high]


def _keys(scenario: Scenario, trials: tuple[Trial, ...]) -> list[str]:
    situation = trials[0].situation
    keys = [LEVEL, GROWTH, RENTS]
    if situation.limits.may_buy:
        keys += [LIFE, RESALE, POWER, STAFF]
        if len(situation.servers) == 1 and not scenario.owned.quotes:  # else that key would not name the same server
            keys.append(SERVER_PRICE)
    sources = [item.source for item in trials[0].policy.menu.items]
    sources += [source for trial in trials for source in trial.work_by_source]
    sources += [*situation.contracts[:3], situation.on_demand]
    gpus = {source.gpu for source in sources} | {holding.source.gpu for holding in situation.held}
    return keys + [SPEEDS + gpu for gpu in sorted(gpus - {situation.unit_gpu} - situation.untried_gpus)]


def crossing(holds: Callable[[float], bool], start: float, end: float, tolerance: float) -> tuple[float, float] | None:
    """A value at which `holds` is still true, and one just beyond at which it is not, on the way from `start`.

    They differ by at most `tolerance` of the distance from the start. None if it holds at the end.
    """
    if end == start or holds(end):
        return None
    near, far = start, end
    for _ in range(_MOST_HALVINGS):
        if abs(far - near) <= tolerance * abs(near - start):
            break
        middle = (near + far) / 2
        near, far = (middle, far) if holds(middle) else (near, middle)
    return near, far


@remembered
def flips(scenario: Scenario) -> tuple[Flip, ...]:
    """For each input, the nearest plausible value at which today's signatures rest mainly on something else."""
    trials = contest(scenario).trials
    ours = advice_of(trials[0].policy.main_source)
    found = [nearest_flip(scenario, situation_of(scenario), key, ours) for key in _keys(scenario, trials)]
    return tuple(sorted(filter(None, found), key=lambda flip: flip.distance))


@dataclass(frozen=True, kw_only=True)
class GpuTrial:
    """Servers that would win at their estimated speed, but not at every plausible one."""

    gpu: str
    estimated_speed: float  # in the unit of demand, as the next is
    wins_above_speed: float
    wins_above_tokens_per_s_per_gpu: float
    saving: float  # in present cost, if it is as fast as estimated


@remembered
def gpu_trial(scenario: Scenario) -> GpuTrial | None:
    best = contest(scenario).trials[0]
    situation = best.situation
    if not (situation.untried_gpus and situation.limits.may_buy):
        return None
    hopeful = best_policy(replace(situation, untried_gpus=frozenset())).main_source
    if hopeful is None or hopeful.gpu not in situation.untried_gpus:
        return None
    key = SPEEDS + hopeful.gpu
    likely = situation.uncertainty.ranges[key].likely

    def measured_at(speed: float) -> Situation:
        return moved(situation, key, Range(likely, likely, likely), speed)

    def wins_at(speed: float) -> bool:
        return advice_of(best_policy(measured_at(speed)).main_source) == advice_of(hopeful)

    bracket = crossing(wins_at, likely, 0.9 * slow_speed(situation, hopeful.gpu), 0.1) if wins_at(likely) else None
    if bracket is None:
        return None
    return GpuTrial(
        gpu=hopeful.gpu,
        estimated_speed=likely,
        wins_above_speed=bracket[0],
        wins_above_tokens_per_s_per_gpu=bracket[0] * demand_unit(scenario).pace.tokens_per_s_per_gpu,
        saving=best.mean - Trial(measured_at(likely), best_policy(measured_at(likely))).mean,
    )


def nearest_flip(scenario: Scenario, situation: Situation, key: str, ours: Advice) -> Flip | None:
    ends = range_of(scenario, situation, key)
    likely = ends.likely

    @cache
    def advice_at(value: float) -> Advice:
        return advice_of(cautious_policy(moved(situation, key, ends, value)).main_source)

    tolerance = 0.005 if len(situation.uncertainty.typical) == 1 else 0.04
    reach = np.inf
    bracket = None
    for end in _far_ends(key, likely, ours):
        nearer = float(np.clip(end, likely - reach, likely + reach))
        if found := crossing(lambda value: advice_at(value) == ours, likely, nearer, tolerance):
            bracket = found
            reach = abs(found[0] - likely)
    if bracket is None or not reach:
        return None

    # Among plans that are nearly level the advice can waver. Such a value is no flip.
    value = sum(bracket) / 2
    winner = advice_at(bracket[1])
    if advice_at(likely + 0.95 * (value - likely)) != ours or advice_at(likely + 1.05 * (value - likely)) != winner:
        return None
    usual_width = 0.4 * (1 + likely if key in (GROWTH, RENTS) else likely) or 1
    return Flip(
        key,
        likely,
        value,
        winner,
        _shifted(key, ends, value),
        abs(value - likely) / (ends.high - ends.low or usual_width),
    )
