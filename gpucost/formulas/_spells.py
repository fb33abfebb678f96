"""Where a job's waits and up-times come from: random draws, or a recorded series."""

import math
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from gpucost.formulas._checks import Floats

Indices = NDArray[np.intp]


class Spells(Protocol):
    def next(self, trials: Indices, number: int) -> tuple[Floats, Floats]:
        """For each trial, the wait before its spell of this number, and how long the spell lasts."""


@dataclass(frozen=True)
class Weibull:
    mean: float
    shape: float

    @classmethod
    def with_cv(cls, mean: float, cv: float) -> "Weibull":
        """The shape falls as the CV rises. It is found by bisection, since the formulas may need only numpy."""
        if cv == 1:
            return cls(mean, 1)
        low = 0.05
        high = 1e6
        for _ in range(60):
            shape = math.sqrt(low * high)
            too_bursty = math.lgamma(1 + 2 / shape) - 2 * math.lgamma(1 + 1 / shape) > math.log1p(cv**2)
            if too_bursty:
                low = shape
            else:
                high = shape
        return cls(mean, shape)

    @property
    def scale(self) -> float:
        return self.mean / math.gamma(1 + 1 / self.shape)

    def draw(self, rng: np.random.Generator, size: int) -> Floats:
        hours = rng.standard_exponential(size)
        if self.shape != 1:
            hours **= 1 / self.shape
        hours *= self.scale
        return hours

    def draw_remainder(self, rng: np.random.Generator, size: int) -> Floats:
        """What is left of the spell in which an arbitrary moment falls."""
        return self.scale * rng.standard_gamma(1 / self.shape, size) ** (1 / self.shape)


@dataclass(frozen=True)
class Drawn:
    up: Weibull
    wait: Weibull
    rng: np.random.Generator
    any_time: bool

    def next(self, trials: Indices, number: int) -> tuple[Floats, Floats]:
        rng = self.rng
        size = trials.size
        if number:
            return self.wait.draw(rng, size), self.up.draw(rng, size)
        if not self.any_time:
            return np.zeros(size), self.up.draw(rng, size)
        down = rng.random(size) < self.wait.mean / (self.up.mean + self.wait.mean)
        up = np.where(down, self.up.draw(rng, size), self.up.draw_remainder(rng, size))
        return np.where(down, self.wait.draw_remainder(rng, size), 0), up


class Recorded:
    """After the series ends, the wait is infinite."""

    def __init__(self, available: NDArray[np.bool_], tick_hours: float, start_ticks: Floats) -> None:
        edges = np.flatnonzero(np.diff(available, prepend=False, append=False)) * tick_hours
        self.count = edges.size // 2
        self._starts = start_ticks * tick_hours
        self._begins = np.append(edges[::2], np.inf)
        self._ends = np.append(edges[1::2], 0)
        self._first = np.searchsorted(edges[1::2], self._starts, side="right")

    def next(self, trials: Indices, number: int) -> tuple[Floats, Floats]:
        spell = np.minimum(self._first[trials] + number, self.count)
        now = self._ends[spell - 1] if number else self._starts[trials]
        begin = np.maximum(self._begins[spell], now)
        return begin - now, np.maximum(self._ends[spell] - begin, 0)
