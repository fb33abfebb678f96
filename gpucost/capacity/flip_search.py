"""What would change the advice. Every value here is confirmed by deciding afresh on both sides of it."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

import numpy as np

from gpucost._search import crossing
from gpucost._words import count
from gpucost.capacity.futures import GROWTH
from gpucost.capacity.holdings import Source
from gpucost.capacity.menu import without_dust
from gpucost.capacity.owning import Server
from gpucost.capacity.rivals import contest_in
from gpucost.capacity.search import best_policy
from gpucost.capacity.sensitivity import far_ends, movable_keys, moved, range_of, shifted_range, width_of
from gpucost.capacity.situation import Situation, once
from gpucost.scenario.types import Range

# Of a flip's distance from the likely value: where it is confirmed, and the gap in which it is first caught.
JUST_BEFORE = 0.95
JUST_AFTER = 1.05
_TOLERANCE = 0.08
_TOLERANCE_IF_CERTAIN = 0.005
_SMALLEST_GAP = 1e-4  # of the input's range
_MOST_SHIFTS = 4


@dataclass(frozen=True)
class Advice:
    """What today's signatures mainly are."""

    action: str  # buy, commit, or nothing
    provider: str | None = None
    gpu: str | None = None
    term_months: int | None = None

    @property
    def buys(self) -> bool:
        return self.action == "buy"

    @property
    def phrase(self) -> str:
        """As an instruction, for the middle of a sentence."""
        if self.buys:
            return f"buy {self.gpu} servers"
        if self.action == "commit":
            return f"reserve {self.gpu} at {self.provider} for {count(self.term_months or 0, 'month')}"
        return "sign nothing today"

    @property
    def as_a_change(self) -> str:
        """The present plan may already have some of the same contract, beside something larger."""
        if self.action != "commit":
            return self.phrase
        return f"make {self.gpu} at {self.provider} for {count(self.term_months or 0, 'month')} your main order today"


@dataclass(frozen=True)
class Flip:
    key: str
    likely: float
    value: float
    winner: Advice  # just past the value
    range: Range  # the input's whole range there, as a scenario would state it
    distance: float  # from the likely value, in widths of the input's own range
    is_beyond_a_trend: bool = False  # of growth, which is added to a forecast
    unit_gpu: str = ""  # against which a speed is measured


@dataclass(frozen=True)
class _Gap:
    """Values of one input between which the advice may change. It holds at `near`, the nearer to the likely one."""

    key: str
    near: float
    far: float


Adviser = Callable[[Situation, str, float], Advice]  # with one input moved to a value


def advice_of(source: Source | None) -> Advice:
    if source is None:
        return Advice("nothing")
    if isinstance(source, Server):
        return Advice("buy", gpu=source.gpu)
    return Advice("commit", source.provider, source.gpu, source.term_months)


@once
def flips(situation: Situation, most: int | None = None) -> tuple[Flip, ...]:
    """For each input, the nearest plausible value at which today's signatures rest mainly on something else.

    The nearest comes first. Each takes many searches, so ask for the `most` that you will show.
    """
    found = islice(_nearest_first(situation, movable_keys(situation)), most)
    return tuple(sorted(found, key=lambda flip: flip.distance))


def nearest_flip(situation: Situation, key: str) -> Flip | None:
    """Of one input, if a plausible value of it changes the advice."""
    return next(_nearest_first(situation, [key]), None)


def near_changes(situation: Situation) -> list[tuple[str, float]]:
    """The inputs that change the advice when they move by the width of their range, each with that value."""
    ours = decided_advice(situation)
    advise = _quickest_adviser(situation)
    changes = []
    for key in movable_keys(situation):
        for gap in _first_gaps(situation, key):
            if gap.near == range_of(situation, key).likely and advise(situation, key, gap.far) != ours:
                changes.append((key, gap.far))
    return changes


def advice_at(situation: Situation, key: str, value: float) -> Advice:
    """With one input moved. The whole decision is made only where a single search finds a change."""
    ours = decided_advice(situation)
    if _searched_at(situation, key, value) == ours:
        return ours
    return _decided_at(situation, key, value)


@once
def _quickest_adviser(situation: Situation) -> Adviser:
    """One search at each value nearly always agrees with the whole decision, unless a rival beats it even now."""
    search_agrees = advice_of(best_policy(situation).main_source) == decided_advice(situation)
    return _searched_at if search_agrees else advice_at


def _nearest_first(situation: Situation, keys: Iterable[str]) -> Iterator[Flip]:
    """The whole decision has the last word."""
    for key, value in _changes(situation, keys, _quickest_adviser(situation)):
        flip = _confirmed(situation, key, value)
        if flip is None:
            for _, decided_value in _changes(situation, [key], _decided_at):
                flip = _confirmed(situation, key, decided_value)
        if flip:
            yield flip


def _first_gaps(situation: Situation, key: str) -> list[_Gap]:
    """In each direction: as far as the width of the input's range, and from there to its furthest plausible value."""
    ends = range_of(situation, key)
    width = width_of(key, ends)
    gaps = []
    for end in far_ends(key, ends.likely, decided_advice(situation).buys):
        a_width_away = float(np.clip(end, ends.likely - width, ends.likely + width))
        gaps += [_Gap(key, ends.likely, a_width_away), _Gap(key, a_width_away, end)]
    return [gap for gap in gaps if gap.near != gap.far]


def _changes(situation: Situation, keys: Iterable[str], advise: Adviser) -> Iterator[tuple[str, float]]:
    """Each input's nearest change, the nearest first. Only the nearest gap is halved, so the far ones cost little."""
    ours = decided_advice(situation)
    tolerance = _TOLERANCE_IF_CERTAIN if len(situation.uncertainty.typical) == 1 else _TOLERANCE

    def holds(key: str, value: float) -> bool:
        return advise(situation, key, value) == ours

    gaps = [gap for key in keys for gap in _first_gaps(situation, key)]
    while gaps:
        gap = min(gaps, key=lambda gap: _distance(situation, gap.key, gap.near))
        gaps.remove(gap)
        if holds(gap.key, gap.far):
            continue
        to_near = _distance(situation, gap.key, gap.near)
        to_far = _distance(situation, gap.key, gap.far)
        if to_far - to_near <= max(tolerance * to_near, _SMALLEST_GAP):
            gaps = [other for other in gaps if other.key != gap.key]
            yield gap.key, (gap.near + gap.far) / 2
        elif half := crossing(partial(holds, gap.key), gap.near, gap.far, steps=1):
            gaps.append(replace(gap, near=half[0], far=half[1]))


def _confirmed(situation: Situation, key: str, value: float) -> Flip | None:
    """By the whole decision on both sides. Where that changes a little sooner or later, the value is shifted to it."""
    ours = decided_advice(situation)
    ends = range_of(situation, key)
    change = value - ends.likely
    for _ in range(_MOST_SHIFTS):
        just_after = _decided_at(situation, key, without_dust(ends.likely + JUST_AFTER * change))
        if just_after == ours:
            change *= JUST_AFTER / JUST_BEFORE
        elif _decided_at(situation, key, without_dust(ends.likely + JUST_BEFORE * change)) != ours:
            change *= JUST_BEFORE / JUST_AFTER
        else:
            there = shifted_range(key, ends, ends.likely + change)
            distance = _distance(situation, key, there.likely)
            has_a_trend = key == GROWTH and bool(np.ptp(situation.uncertainty.forecast))
            return Flip(key, ends.likely, there.likely, just_after, there, distance, has_a_trend, situation.unit_gpu)
    return None


def _distance(situation: Situation, key: str, value: float) -> float:
    """From the likely value, in widths of the input's own range."""
    ends = range_of(situation, key)
    return abs(value - ends.likely) / width_of(key, ends)


@once
def _searched_at(situation: Situation, key: str, value: float) -> Advice:
    return advice_of(best_policy(moved(situation, key, value)).main_source)


@once
def _decided_at(situation: Situation, key: str, value: float) -> Advice:
    return decided_advice(moved(situation, key, value))


def decided_advice(situation: Situation) -> Advice:
    """As the chapters decide: that of the search's plan, or of a rival that turns out to cost less."""
    return advice_of(contest_in(situation).trials[0].policy.main_source)
