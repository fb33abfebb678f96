"""The team's demand for GPUs, as a distribution over time."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import takewhile
from typing import Any

import numpy as np

from gpucost._files import data_rows
from gpucost._notes import Condition, Note, StandIn
from gpucost._search import threshold
from gpucost._words import count, money, number
from gpucost.capacity.demand_notes import history_notes, says_too_little
from gpucost.capacity.generated import generated
from gpucost.capacity.gpu_mix import in_demand_units
from gpucost.capacity.pool import pool_notes
from gpucost.capacity.readings import Readings, readings_of, telling_hours
from gpucost.errors import InputError
from gpucost.formulas import HOURS_PER_MONTH
from gpucost.formulas._checks import Floats
from gpucost.formulas._periods import totals_between
from gpucost.records.histories import Demand
from gpucost.records.offers import provider_key
from gpucost.scenario import Scenario, remembered
from gpucost.scenario.history import wanted
from gpucost.training.job import job_is_described
from gpucost.training.rates import Rate, demand_unit, held_speed, rate_table

_MOST_LEVELS = 400
_LEAST_SHAPE_HOURS = 6 * 7 * 24
_QUIETER = 0.9  # of the history's mean
_CHART_POINTS = 1500
_MOST_GPUS = 1_000_000

_GENERATED = "The demand is a generated example, not yours. Give demand.file, or demand.baseline_gpus and a peak."
_NO_SHAPE = (
    "You gave only each month's mean, so we assume that demand swings within a month as on a typical "
    "cluster. If yours is steadier, a larger commitment pays: give demand.file, or demand.baseline_gpus and a peak."
)


@dataclass(frozen=True, eq=False)
class Profile:
    basis: str  # file, numbers, forecast, spend, pool or generated
    series: Demand | None  # in the GPU in which demand is counted
    levels: Floats  # in GPUs, rising
    shares: Floats  # of the time at each level
    peak: float
    notes: tuple[Note, ...]
    readings: Readings | None = None  # of a history that sets the level of demand, and not only its shape
    counts_queue: bool = False  # whether the GPUs that jobs of the series waited for count as demand
    says_too_little: bool = False  # whether it rests on a few days of history, or on weekly or monthly totals

    @cached_property
    def mean(self) -> float:
        return float(self.levels @ self.shares)

    @cached_property
    def _beyond(self) -> tuple[Floats, Floats]:
        """Capacities from zero to the highest level, and the mean demand beyond each."""
        knots = np.append(0, self.levels)
        return knots, np.maximum(self.levels - knots[:, None], 0) @ self.shares

    def above(self, capacity: Any, scale: Any = 1.0) -> Floats:
        """Mean demand beyond a capacity, when demand is `scale` times the profile's."""
        knots, beyond = self._beyond
        unscaled_capacity = capacity / np.maximum(scale, 1e-12)
        excess: Floats = scale * np.interp(unscaled_capacity, knots, beyond)
        return excess

    def capacity_serving(self, share: float) -> float:
        """The least capacity that starts this share of the work at once."""
        knots, beyond = self._beyond
        return float(np.interp((1 - share) * self.mean, beyond[::-1], knots[::-1]))

    def duration_curve(self) -> tuple[Floats, Floats]:
        """The corners of demand sorted from its highest: per cent of the time, and GPUs."""
        ends = np.append(0, 100 * np.cumsum(self.shares[::-1]))
        return np.repeat(ends, 2)[1:-1], np.repeat(self.levels[::-1], 2)


def over_time(scenario: Scenario, series: Demand) -> tuple[Floats, Floats]:
    """Days, and the mean demand in each of many equal steps. NaN where nothing is known."""
    starts, hours = series.start_hours, series.hours
    edges = np.linspace(starts[0], starts[-1] + hours[-1], _CHART_POINTS)
    work = totals_between(edges, starts, hours, wanted(series, scenario.demand.count_queued) * hours)
    known_hours = totals_between(edges, starts, hours, hours)
    mean_gpus = np.where(known_hours > 1e-9, work / np.maximum(known_hours, 1e-9), np.nan)
    return edges[1:] / 24, mean_gpus


@remembered
def profile(scenario: Scenario) -> Profile:
    """The shape of today's demand. With no history and no baseline, a forecast gets a typical cluster's."""
    given = scenario.demand
    if given.baseline_gpus is not None:
        at_peak = given.peak_fraction or 0
        gpus = np.array([given.baseline_gpus, given.peak_gpus or 0])
        return _profile_of("numbers", gpus, np.array([1 - at_peak, at_peak]))
    if scenario.loaded.logs.demand:
        series, conversion_notes = in_demand_units(scenario, scenario.loaded.logs.demand)
        found = history_profile(series, scenario.money.horizon_months, count_queued=given.count_queued)
        return replace(
            found,
            notes=(*history_notes(scenario, series), *conversion_notes),
            readings=None if given.forecast else found.readings,
            says_too_little=says_too_little(scenario, series),
        )
    if given.forecast:
        return _typical("forecast", next(gpus for gpus in given.forecast.values() if gpus))
    if given.spend_per_month:
        return _from_spending(scenario, given.spend_per_month)
    if pool := scenario.loaded.inputs.part.pool_gpus:
        return replace(_profile_of("pool", np.array(pool), np.ones(len(pool))), notes=tuple(pool_notes(scenario)))
    series = generated()
    return replace(_profile_of("generated", series.gpus, series.hours), series=series, notes=(StandIn(_GENERATED),))


def _typical(basis: str, mean_gpus: float) -> Profile:
    gpus = mean_gpus * np.array([float(row["times_the_mean"]) for row in data_rows("demand_shape.csv")])
    return replace(_profile_of(basis, gpus, np.ones(gpus.size)), notes=(Note(_NO_SHAPE),))


def _from_spending(scenario: Scenario, spend: float) -> Profile:
    """The work that a month's spend buys by the hour, at the present provider or else at the cheapest quote."""
    rates = rate_table(scenario, scenario.job.gpus) or rate_table(scenario, 1)
    hourly = [rate for rate in rates if rate.mode == "on_demand"]
    unit = demand_unit(scenario).gpu
    is_described = job_is_described(scenario)
    if not is_described and all(rate.gpu != unit for rate in rates):  # small machines of that GPU then compete
        cheapest = min((rate.effective_per_gpu_hour for rate in hourly), default=math.inf)
        small = [rate for rate in rate_table(scenario, 1) if rate.gpu == unit and rate.mode == "on_demand"]
        hourly = [rate for rate in small if rate.effective_per_gpu_hour < cheapest] + hourly
    present = scenario.job.provider
    theirs = [rate for rate in hourly if not present or provider_key(rate.provider) == provider_key(present)]
    if not theirs:
        whose = f"of {present} " if present else ""
        raise InputError(
            f"demand.spend_per_month needs an on-demand price {whose}in your sheet, for machines that can run "
            "your work, to tell what it buys."
        )
    first = min(theirs, key=lambda rate: (rate.start_month, rate.gpu != unit, rate.min_gpus > rate.node_gpus))
    queue = [first, *(rate for rate in hourly if rate != first and not rate.start_month)]
    running = [item for item in scenario.holdings or () if item.months_left and not item.start]
    held = sum(item.gpus * (held_speed(scenario, item.gpu) or 1) for item in running)
    found = _renting(spend / HOURS_PER_MONTH, queue, held)

    gpus = f"{number(found.above(held).item() / first.speed)} {first.gpu}"
    price = money(first.price_per_gpu_hour, scenario.currency)
    text = f"We assume that your monthly spend rents {gpus} on average, at {price} an hour from {first.provider}"
    if len(queue) > 1 and found.peak - held > first.max_gpus * first.speed:
        text += f" (up to {count(first.max_gpus, 'GPU')}) and then from {queue[1].provider}"
    text += ", on top of the GPUs that you hold." if held else "."
    return replace(found, notes=(Condition(text), *found.notes))


def _renting(spend_an_hour: float, queue: list[Rate], held: float) -> Profile:
    """The demand that costs so much to rent. A spend too small for a machine rents one at times."""
    shape = _typical("spend", 1)
    first = queue[0]
    rented = spend_an_hour / first.effective_per_gpu_hour
    machine = max(first.node_gpus, first.min_gpus) * first.speed
    if not held and rented * shape.peak < machine:
        return _profile_of("spend", np.array([0, machine]), np.array([machine - rented, rented]))
    if not held and math.isinf(first.max_gpus):
        return _typical("spend", rented)

    limited = list(takewhile(lambda rate: math.isfinite(rate.max_gpus), queue[:-1]))
    last = queue[len(limited)]

    def costs_less(mean: float) -> bool:
        """Each offer takes work up to its quantity, and the last takes all that is left."""
        cost, capacity = 0.0, held
        for rate in limited:
            more = capacity + rate.whole_max_gpus * rate.speed
            cost += (shape.above(capacity, mean) - shape.above(more, mean)).item() * rate.effective_per_gpu_hour
            capacity = more
        return cost + shape.above(capacity, mean).item() * last.effective_per_gpu_hour < spend_an_hour

    most = 2 * (held + spend_an_hour / min(rate.effective_per_gpu_hour for rate in queue))
    return _typical("spend", threshold(costs_less, 1e-9 * most, most, steps=48) or rented)


def history_profile(series: Demand, months: int, *, count_queued: bool = False) -> Profile:
    """The shape of as much history as the plan is long, and of at least six weeks, scaled to today's level.

    Where the last quarter was quieter, half of the shape is that quarter's. Otherwise an earlier burst, scaled down to
    today's level, would put nearly all hours below anything on record.
    """
    gpus = wanted(series, count_queued)
    most_hours = max(months * HOURS_PER_MONTH, _LEAST_SHAPE_HOURS)
    readings = readings_of(series, gpus)
    hours = telling_hours(series, gpus, most_hours, readings.weeks_to_settle_its_shape)
    if not gpus @ hours:  # the work has stopped, so its shape is that of earlier days
        hours = series.hours
    shape = _profile_of("file", gpus, hours)
    lately = telling_hours(series, gpus, min(most_hours, 3 * HOURS_PER_MONTH))
    mean_lately = np.average(gpus, weights=lately)
    if 0 < mean_lately < _QUIETER * shape.mean:
        both = np.append(gpus, gpus * shape.mean / mean_lately)
        shape = _profile_of("file", both, np.append(hours / hours.sum(), lately / lately.sum()))
    scale = readings.today / shape.mean
    return replace(
        shape,
        series=series,
        counts_queue=count_queued,
        levels=scale * shape.levels,
        peak=scale * shape.peak,
        readings=readings,
    )


def _profile_of(basis: str, gpus: Floats, hours: Floats) -> Profile:
    peak = float(gpus[hours > 0].max())
    if not peak:
        raise InputError("demand is zero throughout, so there is nothing to size. Check the file or the numbers.")
    if peak > _MOST_GPUS:
        raise InputError(f"demand peaks at {peak:,.0f} GPUs, and the limit is {_MOST_GPUS:,}. Check its units.")
    levels, shares = _distribution(gpus, hours)
    return Profile(basis, None, levels, shares, peak, ())


def _distribution(gpus: Floats, hours: Floats) -> tuple[Floats, Floats]:
    """Levels and their shares of the time. Where they are many, neighbours merge into their mean."""
    levels, places = np.unique(gpus[hours > 0], return_inverse=True)
    shares: Floats = np.bincount(places, hours[hours > 0]) / hours.sum()
    if levels.size <= _MOST_LEVELS:
        return levels, shares
    # Grouping by both height and time keeps rare peaks apart, and busy levels too.
    time_below = np.cumsum(shares) - shares
    position = levels / levels[-1] + time_below  # from 0 to 2
    bins = (position * (_MOST_LEVELS - 1) / 2).astype(int)
    _, groups = np.unique(bins, return_inverse=True)
    merged = np.bincount(groups, shares).astype(float)
    return np.bincount(groups, levels * shares) / merged, merged


def forecast_scale(scenario: Scenario) -> Floats:
    """Mean demand in each month, over the profile's: straight between the months given, and flat after the last."""
    months = np.arange(scenario.money.horizon_months)
    forecast = scenario.demand.forecast
    if not forecast:
        return np.ones(months.size)
    if 0 not in forecast and profile(scenario).basis != "forecast":  # a history or a baseline says where it starts
        forecast = {0: profile(scenario).mean, **forecast}
    gpus = np.interp(months, list(forecast), list(forecast.values()))
    if not gpus.any():
        raise InputError("demand.forecast is zero throughout the horizon, so there is nothing to size.")
    scale: Floats = gpus / profile(scenario).mean
    return scale
