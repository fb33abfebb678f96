"""The team's demand for GPUs, as a distribution over time."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from gpucost._notes import Note, StandIn, caution
from gpucost._words import count, number, percent
from gpucost.capacity.pool import pool_demand
from gpucost.errors import InputError
from gpucost.formulas._checks import Floats
from gpucost.formulas.demand import recent_mean, weekly_means
from gpucost.readers.histories import Demand
from gpucost.scenario import Scenario, remembered
from gpucost.scenario.history import wanted
from gpucost.training.logs import log_notes, too_short

_MOST_LEVELS = 400
_SHAPE_HOURS = 6 * 168
_STOPPED = 0.02  # of the history's mean: recent demand below this is taken for a gap in the records
_TREND = 1.3  # a steady change by this factor is pointed out
_SHORT_HOURS = 60 * 24


@dataclass(frozen=True, eq=False)
class Profile:
    basis: str  # file, numbers, forecast or generated
    series: Demand | None
    levels: Floats  # in GPUs, rising
    shares: Floats  # of the time at each level
    peak: float
    notes: tuple[Note, ...]
    training_share: float = 1  # of the mean; the rest is the inference pool

    @cached_property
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

    def capacity_serving(self, share: float) -> float:
        """The least capacity that starts this share of the work at once."""
        knots, beyond = self._beyond
        return float(np.interp((1 - share) * self.mean, beyond[::-1], knots[::-1]))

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
    gpus = np.roll(gpus, 4 * 168)  # so that it ends on usual days, and its recent mean is that of the whole
    return Demand(hour.astype(float), np.ones(hour.size), gpus.astype(float))


def over_time(scenario: Scenario, series: Demand) -> tuple[Floats, Floats]:
    """Days, and the mean demand in each of many equal steps. NaN where nothing is known."""
    times = np.column_stack([series.start_hours, series.start_hours + series.hours]).ravel()
    edges = np.linspace(times[0], times[-1], 1500)

    def within(amounts: Floats) -> Floats:
        so_far: Floats = np.interp(edges, times, np.column_stack([0 * amounts, amounts]).cumsum())
        return np.diff(so_far)

    work, known = within(wanted(series, scenario.demand.count_queued) * series.hours), within(series.hours)
    return edges[1:] / 24, np.where(known > 1e-9, work / np.maximum(known, 1e-9), np.nan)


@remembered
def profile(scenario: Scenario) -> Profile:
    """The shape of today's demand. With no history and no baseline, a forecast is taken to be steady in each month."""
    given = scenario.demand
    series = scenario.loaded.logs.demand
    notes: list[Note] = []
    if given.baseline_gpus is not None:
        basis, series = "numbers", None
        at_peak = given.peak_fraction or 0
        gpus = np.array([given.baseline_gpus, given.peak_gpus or 0])
        hours = np.array([1 - at_peak, at_peak])
    elif series:
        basis = "file"
        gpus, hours, notes = _as_it_is_now(scenario, series)
        notes += _history_notes(scenario, series)
    elif given.forecast:
        first = next(gpus for gpus in given.forecast.values() if gpus)
        basis, gpus, hours = "forecast", np.array([first]), np.ones(1)
        notes = [caution(_NO_SHAPE)]
    else:
        series = generated()
        basis, gpus, hours = "generated", series.gpus, series.hours
        notes = [StandIn(_GENERATED)]

    peak = float(gpus[hours > 0].max())
    if not peak:
        raise InputError("demand is zero throughout, so there is nothing to size. Check the file or the numbers.")
    training = Profile(basis, series, *_distribution(gpus, hours), peak, tuple(notes))
    return _with_pool(scenario, training) if given.include_inference else training


def history_profile(scenario: Scenario, series: Demand) -> Profile:
    """What `profile` would make of another history, on its own and without notes."""
    gpus, hours, _ = _as_it_is_now(scenario, series)
    return Profile("file", series, *_distribution(gpus, hours), float(gpus[hours > 0].max()), ())


def _as_it_is_now(scenario: Scenario, series: Demand) -> tuple[Floats, Floats, list[Note]]:
    """GPUs and their hours: the last six weeks, scaled so that their mean is that of the last few days."""
    gpus = wanted(series, scenario.demand.count_queued)
    ends = series.start_hours + series.hours
    recent_hours = np.clip(ends - (ends[-1] - _SHAPE_HOURS), 0, series.hours)
    shape_mean = float(np.average(gpus, weights=recent_hours))
    whole_mean = float(np.average(gpus, weights=series.hours))
    level = recent_mean(start_hours=series.start_hours, hours=series.hours, gpus=gpus)
    if min(level, shape_mean) <= _STOPPED * whole_mean:
        text = "The history ends with almost no demand, so all of it is used instead of its end. Has the work stopped?"
        return gpus, series.hours, [caution(text)]

    notes: list[Note] = []
    if abs(level / whole_mean - 1) > 0.05:
        start = f"Demand starts from {number(level)} GPUs, where the history ends"
        notes.append(Note(f"{start}; all of it averages {number(whole_mean)}."))
    if not (scenario.given("demand.growth_per_year") or scenario.demand.forecast):
        notes += _trend_notes(weekly_means(start_hours=series.start_hours, hours=series.hours, gpus=gpus))
    return gpus * (level / shape_mean), recent_hours, notes


def _trend_notes(weeks: Floats) -> list[Note]:
    """A trend is a large change that a straight line through the weekly means explains well."""
    known = np.flatnonzero(np.isfinite(weeks))
    if known.size < 6 or np.ptp(weeks[known]) < 1e-9 or abs(np.corrcoef(known, weeks[known])[0, 1]) < 0.7:
        return []
    first = float(weeks[known[:2]].mean())
    last = float(weeks[known[-2:]].mean())
    if first / _TREND < last < first * _TREND:
        return []
    return [
        caution(
            f"Demand {'rose' if last > first else 'fell'} from about {number(first, 2)} to {number(last, 2)} GPUs over "
            f"{count(weeks.size, 'week')}. Will that go on? The plan assumes not: if it will, set demand.forecast or "
            "demand.growth_per_year."
        )
    ]


def _distribution(gpus: Floats, hours: Floats) -> tuple[Floats, Floats]:
    """Levels and their shares of the time. Where they are many, neighbours merge into their mean."""
    levels, places = np.unique(gpus[hours > 0], return_inverse=True)
    shares: Floats = np.bincount(places, hours[hours > 0]) / hours.sum()
    if levels.size <= _MOST_LEVELS:
        return levels, shares
    ranks = np.cumsum(shares) - shares
    _, groups = np.unique(((levels / levels[-1] + ranks) * (_MOST_LEVELS - 1) / 2).astype(int), return_inverse=True)
    merged = np.bincount(groups, shares).astype(float)
    return np.bincount(groups, levels * shares) / merged, merged


def _with_pool(scenario: Scenario, training: Profile) -> Profile:
    """The pool's busy hours are taken to fall independently of training's."""
    pool, pool_notes = pool_demand(scenario)
    pool_levels, pool_shares = _distribution(pool, np.ones(pool.size))
    sums = np.add.outer(training.levels, pool_levels).ravel()
    levels, shares = _distribution(sums, np.outer(training.shares, pool_shares).ravel())
    added = Note(f"Demand includes the inference pool, which adds {number(pool.mean())} GPUs on average.")
    return replace(
        training,
        levels=levels,
        shares=shares,
        peak=training.peak + float(pool.max()),
        notes=(*training.notes, added, *pool_notes),
        training_share=training.mean / (training.mean + float(pool.mean())),
    )


def forecast_scale(scenario: Scenario) -> Floats:
    """Mean demand in each month, over the profile's: straight between the months given, and flat outside them."""
    months = np.arange(scenario.money.horizon_months)
    forecast = scenario.demand.forecast
    if not forecast:
        return np.ones(months.size)
    demand = profile(scenario)
    training = np.interp(months, list(forecast), list(forecast.values()))
    if not training.any():
        raise InputError("demand.forecast is zero throughout the horizon, so there is nothing to size.")
    scale: Floats = training / demand.mean + (1 - demand.training_share)
    return scale


_GENERATED = "The demand is a generated example, not yours. Give demand.file, or demand.baseline_gpus and a peak."
_NO_SHAPE = (
    "The forecast gives only each month's mean, so demand is taken to be steady within a month, which favours "
    "commitments. Give demand.file, or demand.baseline_gpus and a peak, for its shape."
)


def _history_notes(scenario: Scenario, series: Demand) -> list[Note]:
    notes = log_notes(series, "the demand history")
    known = float(series.hours.sum())
    if known < _SHORT_HOURS:
        question = f"stand for {count(scenario.money.horizon_months, 'month')}"
        notes.insert(0, too_short("The demand history", known, question, "Get several months before you sign."))
    types = [name for name, hours in series.gpu_hours_by_type.items() if hours]
    if len(types) > 1:
        notes.append(
            caution(
                f"The history mixes {len(types)} types of GPU, and each is counted as one "
                f"{scenario.demand.gpu or scenario.job.gpu}. If most are slower, that overstates demand: scale it "
                "with demand.level, or export one partition."
            )
        )
    full = series.hours[series.gpus >= 0.96 * series.gpus.max()].sum() / known
    if full > 0.1:
        notes.append(
            caution(
                f"Use sits at a ceiling of about {number(series.gpus.max())} GPUs for {percent(full)} of the time. A "
                "full cluster does all the work that it accepts but hides the peaks, and work that was never submitted."
            )
        )
    if series.queued is not None and series.queued.any():
        queue = f"{number(series.queued @ series.hours / known, 2)} GPUs on average"
        if scenario.demand.count_queued:
            text = f"Queued GPUs are counted, and add {queue}. That overstates demand: a job counts while it waits too."
            notes.append(caution(text))
        else:
            notes.append(Note(f"The queue, of {queue}, is left out: waiting is not work, and a job counts as it runs."))
    return notes
