"""The team's demand for GPUs, as a distribution over time."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from gpucost._words import count, number, percent
from gpucost.errors import InputError
from gpucost.formulas._checks import Floats
from gpucost.readers.histories import Demand
from gpucost.scenario import Scenario, remembered
from gpucost.training.logs import log_notes, too_short

_MOST_LEVELS = 400
_SHORT_HOURS = 60 * 24


@dataclass(frozen=True, eq=False)
class Profile:
    basis: str  # file, numbers or generated
    series: Demand | None
    levels: Floats  # in GPUs, rising
    shares: Floats  # of the time at each level
    peak: float
    notes: tuple[str, ...]

    @property
    def mean(self) -> float:
        return float(self.levels @ self.shares)

    @cached_property
    def _beyond(self) -> tuple[Floats, Floats]:
        knots = np.append(0, self.levels)
        return knots, np.maximum(self.levels - knots[:, None], 0) @ self.shares

    def above(self, capacity: Any, scale: Any = 1.0) -> Floats:
        """Mean demand beyond a capacity, when demand is `scale` times the profile's."""
        excess: Floats = scale * np.interp(capacity / np.maximum(scale, 1e-12), *self._beyond)
        return excess

    def duration_curve(self) -> tuple[Floats, Floats]:
        """The corners of demand sorted from its highest: per cent of the time, and GPUs."""
        ends = np.append(0, 100 * np.cumsum(self.shares[::-1]))
        return np.repeat(ends, 2)[1:-1], np.repeat(self.levels[::-1], 2)


def generated() -> Demand:
    """Thirteen weeks of a made-up team, by the hour: a steady base, office hours, and campaigns of a few days."""
    rng, hour = np.random.default_rng(7), np.arange(13 * 168)
    office = (hour % 24 >= 9) & (hour % 24 < 19) & (hour // 24 % 7 < 5)
    gpus = 24 + np.repeat(rng.integers(-4, 11, hour.size // 24), 24) + office * rng.poisson(12, hour.size)
    for start in rng.integers(0, hour.size, 13):
        gpus[start : start + rng.integers(24, 72)] += 32
    return Demand(hour.astype(float), np.ones(hour.size), gpus.astype(float))


def wanted(scenario: Scenario, series: Demand) -> Floats:
    return series.gpus + series.queued if series.queued is not None and scenario.demand.count_queued else series.gpus


def over_time(scenario: Scenario, series: Demand) -> tuple[Floats, Floats]:
    """Days, and the mean demand in each of many equal steps. NaN where nothing is known."""
    times = np.column_stack([series.start_hours, series.start_hours + series.hours]).ravel()
    edges = np.linspace(times[0], times[-1], 1500)

    def within(amounts: Floats) -> Floats:
        so_far: Floats = np.interp(edges, times, np.column_stack([0 * amounts, amounts]).cumsum())
        return np.diff(so_far)

    work, known = within(wanted(scenario, series) * series.hours), within(series.hours)
    return edges[1:] / 24, np.where(known > 1e-9, work / np.maximum(known, 1e-9), np.nan)


@remembered
def profile(scenario: Scenario) -> Profile:
    given, series = scenario.demand, scenario.loaded.logs.demand
    notes: list[str] = []
    if given.baseline_gpus is not None:
        at_peak = given.peak_fraction or 0
        basis, gpus, hours = (
            "numbers",
            np.array([given.baseline_gpus, given.peak_gpus or 0]),
            np.array([1 - at_peak, at_peak]),
        )
    else:
        basis, series = "file" if series else "generated", series or generated()
        gpus, hours = wanted(scenario, series), series.hours
        notes = _history_notes(scenario, series) if basis == "file" else [_GENERATED]
    levels, places = np.unique(gpus[hours > 0], return_inverse=True)
    shares, peak = np.bincount(places, hours[hours > 0]) / hours.sum(), float(levels[-1])
    if not peak:
        raise InputError("demand is zero throughout, so there is nothing to size. Check the file or the numbers.")
    if levels.size > _MOST_LEVELS:  # merge neighbours into their mean, which keeps the total
        ranks = np.cumsum(shares) - shares
        _, groups = np.unique(((levels / peak + ranks) * (_MOST_LEVELS - 1) / 2).astype(int), return_inverse=True)
        work, shares = np.bincount(groups, levels * shares), np.bincount(groups, shares)
        levels = work / shares
    return Profile(basis, series, levels, shares, peak, tuple(notes))


_GENERATED = "The demand is a generated example, not yours. Give demand.file, or demand.baseline_gpus and a peak."


def _history_notes(scenario: Scenario, series: Demand) -> list[str]:
    notes, known = log_notes(series, "the demand history"), float(series.hours.sum())
    if known < _SHORT_HOURS:
        question = f"stand for {count(scenario.money.horizon_months, 'month')}"
        notes.insert(0, too_short("The demand history", known, question, "Get several months before you sign."))
    if len(types := [name for name, hours in series.gpu_hours_by_type.items() if hours]) > 1:
        notes.append(
            f"The history mixes {len(types)} types of GPU, and each is counted as one "
            f"{scenario.demand.gpu or scenario.job.gpu}. If most are slower, that overstates demand: scale it with "
            "demand.level, or export one partition."
        )
    full = series.hours[series.gpus >= 0.96 * series.gpus.max()].sum() / known
    queued = series.queued is not None and scenario.demand.count_queued
    if full > 0.1 and not queued:
        notes.append(
            f"Use sits at a ceiling of about {number(series.gpus.max())} GPUs for {percent(full)} of the time. A full "
            "cluster hides demand, so the true peaks may be higher. Add the queue if you can."
        )
    if queued and series.queued is not None and series.queued.any():
        ceiling = f"Use sits at a ceiling of about {number(series.gpus.max())} GPUs for {percent(full)} of the time. "
        notes.append(
            f"{ceiling * bool(full > 0.1)}Queued GPUs are counted, and add "
            f"{number(series.queued @ series.hours / known, 2)} on "
            "average. That overstates demand, since a job is counted while it waits and again when it runs."
        )
    return notes
