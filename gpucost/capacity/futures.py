"""The uncertain inputs, and the futures drawn from them."""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gpucost.capacity.paths import departures, wandering
from gpucost.capacity.readings import Readings
from gpucost.formulas._checks import Floats
from gpucost.scenario.types import Range

LEVEL = "demand.level"
GROWTH = "demand.growth_per_year"
RENTS = "money.rental_change_per_year"
LIFE = "owned.life_months"
RESALE = "owned.resale_fraction"
POWER = "owned.power_per_kwh"
STAFF = "owned.staff_per_year"
SPEEDS = "demand.speeds."  # and the GPU's name

Order = NDArray[np.intp]  # a rank for each future

TYPICAL = 32  # futures over which plans are sized and ranked
_COLUMNS = (LEVEL, GROWTH, RENTS, LIFE, RESALE, POWER, STAFF)  # of the design behind those futures, after the paths'
_PATH_COLUMNS = 3  # for the largest shapes of each of the two paths
_SPEED_COLUMNS = 5
_POINTS_PER_SLICE = 64  # from which a slice's mean is taken
_SHUFFLES = 4000  # from which the design's orders are chosen


@dataclass(frozen=True, eq=False)
class Futures:
    """A row for each future. Demand and rents wander. Every other input is one number, learnt by the first review."""

    surprise: Floats  # demand in each month, over that of the likely future
    rents: Floats  # over today's, at the start of each month and at the horizon
    values: dict[str, Floats]  # a column for each uncertain key
    speed_factors: dict[str, Floats]  # a column for each GPU whose speed is uncertain: over its likely speed
    passing: Floats  # the logarithm of the part of each month's surprise that will fade

    def __len__(self) -> int:
        return len(self.surprise)

    def take(self, rows: NDArray[np.intp]) -> "Futures":
        return Futures(
            self.surprise[rows],
            self.rents[rows],
            {key: column[rows] for key, column in self.values.items()},
            {gpu: column[rows] for gpu, column in self.speed_factors.items()},
            self.passing[rows],
        )

    def expected_surprise(self, month: int) -> Floats:
        """In each month, as it is forecast at the start of one: what lasts, and what is left of the rest."""
        lasting = self.surprise[:, month, None] / np.exp(self.passing[:, month, None])
        if not month:
            return lasting
        ahead = np.maximum(np.arange(self.surprise.shape[1]) - month + 1, 0)
        still_passing = self.passing[:, month - 1, None] * wandering("demand").persistence ** ahead
        expected: Floats = lasting * np.exp(still_passing)
        return expected

    @cached_property
    def life_months(self) -> Floats:
        return np.floor(self.values[LIFE] + 0.5)


@dataclass(frozen=True, eq=False)
class Uncertainty:
    """What may happen over the horizon. Each input is triangular over its range, and independent of the others.

    Demand also wanders around its trend, unless the team stated both its level and its growth. So do rents, unless
    the team stated their trend as one value.
    """

    ranges: Mapping[str, Range]
    forecast: Floats  # mean demand in each month over the history's, before level and growth
    count: int  # of the futures that are drawn
    seed: int
    stated: frozenset[str]  # the keys that the team gave
    readings: Readings | None = None  # of the team's history

    @property
    def demand_wanders(self) -> bool:
        return LEVEL not in self.stated or GROWTH not in self.stated

    @property
    def rents_wander(self) -> bool:
        return self.ranges[RENTS].low < self.ranges[RENTS].high

    @cached_property
    def _paths(self) -> Floats:
        """Mean demand before level and growth, with a row for each reading of the history. The likely one is first."""
        if self.readings is None or not self.demand_wanders:
            return self.forecast[None, :]
        return self.readings.paths(len(self.forecast), with_trend=GROWTH not in self.stated)

    @cached_property
    def likely_scale(self) -> Floats:
        """Demand in each month of the likely future, as a multiple of the history's."""
        years = np.arange(len(self.forecast)) / 12
        scale: Floats = self._paths[0] * self.ranges[LEVEL].likely * (1 + self.ranges[GROWTH].likely) ** years
        return scale

    @cached_property
    def highest_scale(self) -> float:
        """Of any month, in the likely future or under another reading of the history."""
        return float((self.likely_scale * self._paths / np.maximum(self._paths[0], 1e-12)).max())

    @cached_property
    def likely(self) -> Futures:
        return self.at({})

    def at(self, changes: Mapping[str, ArrayLike]) -> Futures:
        """The likely future with some inputs changed. A list of values gives a future for each."""
        values = {key: changes.get(key, ends.likely) for key, ends in self.ranges.items()}
        arrays = [np.atleast_1d(np.asarray(value, dtype=float)) for value in values.values()]
        columns = np.broadcast_arrays(*arrays)
        return self._futures(dict(zip(values, columns, strict=True)))

    @cached_property
    def typical(self) -> Futures:
        """A few futures that cover the ranges evenly: each input is cut into slices of equal chance."""
        has_ranges = any(ends.low < ends.high for ends in self.ranges.values())
        if not (has_ranges or self.demand_wanders or self.rents_wander):
            return self.likely
        points = _POINTS_PER_SLICE * TYPICAL
        chances = (np.arange(points) + 0.5) / points
        values = {}
        for key, ends in self.ranges.items():
            slices = triangular(ends, chances).reshape(TYPICAL, -1).mean(axis=1)
            values[key] = slices[_design()[_column(key)]]
        orders = _design()[: 2 * _PATH_COLUMNS]
        futures = self._following_readings(self._futures(values), _design()[-1])
        return self._wandering(futures, orders[::2], orders[1::2], seed=0)

    @cached_property
    def drawn(self) -> Futures:
        """A Latin hypercube. Each input has its own stream, so that changing one leaves the others' draws alone."""
        if self.typical is self.likely:
            return self.likely
        values = {}
        for key, ends in self.ranges.items():
            order = np.random.default_rng([self.seed, zlib.crc32(key.encode())]).permutation(self.count)
            values[key] = triangular(ends, (order + 0.5) / self.count)
        rng = np.random.default_rng(self.seed)
        orders = [rng.permutation(self.count) for _ in range(3)]
        futures = self._following_readings(self._futures(values), orders[2])
        return self._wandering(futures, orders[:1], orders[1:2], self.seed)

    @property
    def demand_is_certain(self) -> bool:
        return bool(np.allclose(self.typical.surprise, 1))

    def with_range(self, key: str, ends: Range) -> Self:
        """As if the team had stated it."""
        return replace(self, ranges={**self.ranges, key: ends}, stated=self.stated | {key})

    def made_certain(self) -> Self:
        """As if the likely future were sure."""
        ranges = {key: Range(ends.likely, ends.likely, ends.likely) for key, ends in self.ranges.items()}
        return replace(self, ranges=ranges, forecast=self._paths[0], stated=frozenset(ranges))

    def _following_readings(self, futures: Futures, order: Order) -> Futures:
        """Each reading gets an equal share of the futures."""
        if len(self._paths) == 1:
            return futures
        paths = self._paths[order * len(self._paths) // len(order)]
        return replace(futures, surprise=futures.surprise * paths / self._paths[0])

    def _wandering(self, futures: Futures, of_demand: list[Order], of_rents: list[Order], seed: int) -> Futures:
        months = len(self.forecast)
        if self.demand_wanders:
            passing = departures(wandering("demand"), months, of_demand, np.random.default_rng([seed, 1]))
            futures = replace(futures, surprise=futures.surprise * np.exp(passing), passing=passing)
        if self.rents_wander:
            swings = departures(wandering("rents"), months + 1, of_rents, np.random.default_rng([seed, 2]))
            futures = replace(futures, rents=futures.rents * np.exp(swings))
        return futures

    def _futures(self, values: dict[str, Floats]) -> Futures:
        columns = {key: column[:, None] for key, column in values.items()}
        years = np.arange(len(self.forecast) + 1) / 12
        growth = (1 + columns[GROWTH]) / (1 + self.ranges[GROWTH].likely)
        surprise = columns[LEVEL] / self.ranges[LEVEL].likely * growth ** years[:-1]
        return Futures(
            surprise=surprise,
            passing=np.zeros(surprise.shape),
            rents=(1 + columns[RENTS]) ** years,
            values=columns,
            speed_factors={
                key.removeprefix(SPEEDS): column / self.ranges[key].likely
                for key, column in columns.items()
                if key.startswith(SPEEDS)
            },
        )


def triangular(ends: Range, chances: Floats) -> Floats:
    """The values below which these shares of a triangular distribution lie."""
    low, mode, high = ends
    width = high - low
    rising = low + np.sqrt(chances * width * (mode - low))
    falling = high - np.sqrt((1 - chances) * width * (high - mode))
    return np.where(chances * width < mode - low, rising, falling)


def triangle_with(p10: float, likely: float, p90: float) -> Range:
    """The triangular range that peaks at `likely`, with a tenth of its chance beyond each of the other two."""
    low, high = p10, p90
    for _ in range(40):  # each end is put right for the other in turn
        low = p10 - np.sqrt(0.1 * (high - low) * (likely - low))
        high = p90 + np.sqrt(0.1 * (high - low) * (high - likely))
    return Range(max(float(low), 0.1 * likely), likely, float(high))


def _column(key: str) -> int:
    if key in _COLUMNS:
        return 2 * _PATH_COLUMNS + _COLUMNS.index(key)
    return 2 * _PATH_COLUMNS + len(_COLUMNS) + zlib.crc32(key.encode()) % _SPEED_COLUMNS


@cache
def _design() -> list[NDArray[np.intp]]:
    """An order of the slices for each input: of many shuffles, the one least correlated with those before it."""
    shuffles = np.random.default_rng(0).permuted(np.tile(np.arange(TYPICAL), (_SHUFFLES, 1)), axis=1)
    scores = (shuffles - shuffles.mean()) / shuffles.std()
    spreads = scores**2 - 1
    likeness = np.zeros(len(shuffles))
    chosen = [0]
    while len(chosen) < 2 * _PATH_COLUMNS + len(_COLUMNS) + _SPEED_COLUMNS + 1:  # the last is for the readings
        last = chosen[-1]
        weight = 4 if len(chosen) <= 2 * _PATH_COLUMNS + 3 else 1  # demand and rents matter most
        in_direction = (scores @ scores[last]) ** 2
        in_size = (spreads @ spreads[last]) ** 2
        likeness += weight * (4 * in_direction + in_size)
        chosen.append(int(np.argmin(likeness)))
    return [shuffles[row] for row in chosen]
