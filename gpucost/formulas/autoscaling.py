"""A pool of nodes that follows a request rate, minute by minute."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from gpucost.errors import InputError
from gpucost.formulas._checks import Floats, ceil, checked, non_negative, positive, positive_or_endless

_DAY = 1440
_SMOOTHING = 15  # minutes


@dataclass(frozen=True)
class Pool:
    billed_nodes: Floats
    ready_nodes: Floats
    unserved_per_s: Floats


def _series(value: ArrayLike, name: str) -> Floats:
    series = non_negative(value, name)
    if series.ndim != 1 or not series.size:
        raise InputError(f"{name} must be a series, with one value for each minute")
    return series


def _minutes(value: int, name: str) -> int:
    minutes = checked(value, name, lambda x: (x >= 0) & (x <= _DAY) & (x == np.floor(x)), "whole minutes, up to 1,440")
    return int(minutes)


def _earlier(series: Floats, minutes: int) -> Floats:
    """The series as it was some minutes before. Before its start it is taken to have been steady."""
    return series[..., np.maximum(np.arange(series.shape[-1]) - minutes, 0)]


def _over_last(series: Floats, minutes: int, extreme: Callable[[Floats, Floats], Floats]) -> Floats:
    """The extreme of each value and those of the minutes before it. Each pass doubles the minutes covered."""
    covered = 0
    while covered < minutes:
        reach = min(covered + 1, minutes - covered)
        series = extreme(series, _earlier(series, reach))
        covered += reach
    return series


def forecast(*, requests_per_s: ArrayLike, lead_minutes: int) -> Floats:
    """For each minute, the rate to prepare for `lead_minutes` ahead, from earlier minutes only.

    With no lead it is the last minute's rate. Otherwise the last quarter of an hour's mean is raised by as much as the
    rate rose over the same stretch a day before, or, on the first day, by its recent trend.
    """
    last = _earlier(_series(requests_per_s, "requests_per_s"), 1)
    lead = _minutes(lead_minutes, "lead_minutes")
    if not lead:
        return last
    padded = np.append(np.full(_SMOOTHING - 1, last[0]), last)
    level = np.convolve(padded, np.full(_SMOOTHING, 1 / _SMOOTHING), "valid")
    ahead = min(lead + _SMOOTHING // 2, _DAY)  # a trailing mean is half its window behind
    trend = (level - _earlier(level, 2 * _SMOOTHING)) * ahead / (2 * _SMOOTHING)
    yesterday = _earlier(level, _DAY - ahead) - _earlier(level, _DAY)
    rise = np.where(np.arange(level.size) < _DAY, trend, yesterday)
    expected: Floats = np.maximum(level + np.maximum(rise, 0), last)
    return expected


def run_pool(
    *,
    requests_per_s: ArrayLike,
    wanted_per_s: ArrayLike,
    requests_per_s_per_node: float,
    cold_start_minutes: int,
    idle_minutes: int,
    min_nodes: int = 0,
    max_nodes: float = np.inf,
    minimum_minutes: float = 0,
) -> Pool:
    """`billed_nodes`, `ready_nodes` and `unserved_per_s` for each minute, if the pool is sized for `wanted_per_s`.

    A node is billed from the minute it is wanted, and serves after its cold start. It is released once it has not been
    wanted for `idle_minutes`, or for its cold start if that is longer. Requests beyond capacity are lost, not queued.
    The pool does not shrink within `minimum_minutes` of growing, since the new node is paid for that long anyway.
    `wanted_per_s` may have a row for each policy.

    >>> rates = [1, 2, 2, 1, 1, 1]
    >>> timing = dict(requests_per_s_per_node=1, cold_start_minutes=1, idle_minutes=2)
    >>> pool = run_pool(requests_per_s=rates, wanted_per_s=rates, **timing)
    >>> pool.billed_nodes.tolist(), pool.unserved_per_s.tolist()
    ([1.0, 2.0, 2.0, 2.0, 2.0, 1.0], [0.0, 1.0, 0.0, 0.0, 0.0, 0.0])
    """
    rates = _series(requests_per_s, "requests_per_s")
    wanted = non_negative(wanted_per_s, "wanted_per_s")
    capacity = positive(requests_per_s_per_node, "requests_per_s_per_node")
    cold = _minutes(cold_start_minutes, "cold_start_minutes")
    idle = _minutes(idle_minutes, "idle_minutes")
    if wanted.shape[-1:] != rates.shape:
        raise InputError("wanted_per_s needs one value for each minute of requests_per_s")
    if non_negative(min_nodes, "min_nodes") > positive_or_endless(max_nodes, "max_nodes"):
        raise InputError("min_nodes is more than max_nodes")
    asked = np.clip(ceil(wanted / capacity), min_nodes, max_nodes)
    billed = _over_last(asked, max(idle, cold), np.maximum)
    sizes_on_growing = np.where(billed > _earlier(billed, 1), billed, 0)
    further_minutes = int(ceil(non_negative(minimum_minutes, "minimum_minutes"))) - 1
    billed = np.maximum(billed, _over_last(sizes_on_growing, further_minutes, np.maximum))
    ready = _over_last(billed, cold, np.minimum)
    return Pool(billed, ready, np.maximum(rates - ready * capacity, 0))
