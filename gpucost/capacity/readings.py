"""The ways to read a history of demand. Nobody knows which is right, so each future follows one of them."""

from dataclasses import dataclass

import numpy as np

from gpucost.formulas import HOURS_PER_MONTH, HOURS_PER_YEAR
from gpucost.formulas._checks import Floats
from gpucost.formulas.demand import lasting_level, recent_mean, trend_per_month, weekly_means, weeks_at_this_level
from gpucost.records.histories import Demand

_LASTING_AGE_MONTHS = 1  # the middle of nine weeks
_TREND_WEEKS = (12, 52)  # the fewest that show a trend, and the most that it is taken from
_TREND_REACH = 2  # times the history's length: a trend is carried on for no longer
_MOVED_BY = 1.5  # the factor between two levels of demand
_A_SEASON_WEEKS = 9  # demand that was at today's level for so long before has only come back to it
_SETTLED_WEEKS = 24  # after so long at a new level, the history before it says nothing of today
_SHAPE_SETTLED_WEEKS = 13
_LEAST = 0.01  # of the history's mean: work that has stopped is not certain to stay at zero


@dataclass(frozen=True, kw_only=True)
class Readings:
    """In GPUs."""

    today: float  # over the last few days
    lasting: float  # the median of the last nine weeks
    last_year: float  # the mean of a year, or of all of a shorter history
    whole: float  # the mean of all of it
    trend_per_month: float
    history_months: float

    @property
    def weeks_to_settle_its_shape(self) -> int:
        """A move to a new level that has lasted a quarter is not one of a month's swings, unless it has just ended."""
        is_still_there = self.lasting / _MOVED_BY <= self.today <= self.lasting * _MOVED_BY
        return _SHAPE_SETTLED_WEEKS if is_still_there else _SETTLED_WEEKS

    def paths(self, months: int, *, with_trend: bool) -> Floats:
        """Demand in each month over today's, with a row for each of four equally likely readings.

        All start from today. The first row, the likely one, goes halfway to the level that has lasted in each month.
        The second takes today for one of the year's usual swings, and is back at the last year's mean after a month.
        The other two are the same, carried on along the trend from the middle of their own weeks.
        """
        month = np.arange(months)
        levels = np.maximum([[self.lasting], [self.last_year]], _LEAST * self.whole)
        ages = np.array([[_LASTING_AGE_MONTHS], [min(self.history_months, 12) / 2]])
        months_of_trend = ages + np.minimum(month + 0.5, _TREND_REACH * self.history_months)
        change = months_of_trend * (self.trend_per_month if with_trend else 0)
        trending = levels + change
        if self.trend_per_month < 0:  # a fall takes the same share each month, so that it slows before zero
            trending = levels * np.exp(change / levels)
        aims = np.vstack([np.repeat(levels, months, axis=1), np.maximum(trending, _LEAST * self.whole)])
        weight_of_today = np.tile([0.5**month, month == 0], (2, 1))
        paths: Floats = weight_of_today + (1 - weight_of_today) * aims / self.today
        return paths


def telling_hours(series: Demand, gpus: Floats, most_hours: float, settled_weeks: int = _SETTLED_WEEKS) -> Floats:
    """The last hours of each span, without any from before demand moved to a new level and stayed there."""
    weeks = weekly_means(start_hours=series.start_hours, hours=series.hours, gpus=gpus)
    telling = _telling_weeks(weeks, settled_weeks)
    if telling.size < weeks.size:
        most_hours = min(most_hours, 7 * 24 * telling.size)
    ends = series.start_hours + series.hours
    inside: Floats = np.clip(ends - (ends[-1] - most_hours), 0, series.hours)
    return inside


def _telling_weeks(weeks: Floats, settled_weeks: int) -> Floats:
    if not np.isfinite(weeks).any():
        return weeks
    settled = weeks_at_this_level(weekly_gpus=weeks, factor=_MOVED_BY)
    now, before = lasting_level(weekly_gpus=weeks), weeks[: weeks.size - settled]
    alike_weeks = np.sum((before > now / _MOVED_BY) & (before < now * _MOVED_BY))
    return weeks[-settled:] if settled >= settled_weeks and alike_weeks < _A_SEASON_WEEKS else weeks


def _trend(weeks: Floats) -> float:
    """A rise counts only as far as the last weeks bear it out, so one step up is no trend. A fall is the safe doubt."""
    fewest, most = _TREND_WEEKS
    if np.isfinite(weeks).sum() < fewest:
        return 0
    lately = trend_per_month(weekly_gpus=weeks[-fewest:])
    return min(trend_per_month(weekly_gpus=weeks[-most:]), max(lately, 0))


def readings_of(series: Demand, gpus: Floats) -> Readings:
    """`gpus` is what counts as demand in each span of the history."""
    whole = float(np.average(gpus, weights=series.hours))
    today = recent_mean(start_hours=series.start_hours, hours=series.hours, gpus=gpus)
    weeks = weekly_means(start_hours=series.start_hours, hours=series.hours, gpus=gpus)
    return Readings(
        today=max(today, _LEAST * whole),
        lasting=lasting_level(weekly_gpus=weeks) if np.isfinite(weeks).any() else whole,
        last_year=float(np.average(gpus, weights=telling_hours(series, gpus, HOURS_PER_YEAR))),
        whole=whole,
        trend_per_month=_trend(_telling_weeks(weeks, _SETTLED_WEEKS)),
        history_months=float(series.hours.sum()) / HOURS_PER_MONTH,
    )
