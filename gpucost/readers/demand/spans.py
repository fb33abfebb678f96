"""Spans of time with a number of GPUs each, such as jobs, added up into the GPUs in use over time."""

import numpy as np
import pandas as pd

from gpucost.formulas._checks import Floats
from gpucost.readers.log_cells import DAY, HOUR, calendar_time
from gpucost.readers.report import Report
from gpucost.records.histories import UNTYPED, Demand

MOST_TYPES = 20  # the rest count as UNTYPED


def add_up(held: pd.DataFrame, *, known: Floats, waiting: pd.DataFrame | None = None) -> Demand:
    """The demand that spans make. Their columns are start and end in seconds, gpus, and for `held` also type.

    `known` has a row of start and end for each period that was recorded, in order and apart. Time outside them is
    unknown, and time inside them without a span has no demand.

    >>> held = pd.DataFrame({"start": [0, 3600], "end": 7200, "gpus": [8, 2], "type": ["H100", "A100"]})
    >>> demand = add_up(held, known=np.array([[0, 7200]]))
    >>> demand.gpus, demand.gpu_hours_by_type
    (array([ 8., 10.]), {'H100': 16.0, 'A100': 2.0})
    """
    held = _lasting(held)
    times = [known, held[["start", "end"]].to_numpy()]
    if waiting is not None:
        waiting = _lasting(waiting)
        times.append(waiting[["start", "end"]].to_numpy())
    edges = np.unique(np.concatenate(times))
    is_known = np.searchsorted(known.ravel(), edges[:-1], "right") % 2 == 1

    def level(spans: pd.DataFrame) -> Floats:
        rises = np.bincount(np.searchsorted(edges, spans["start"]), spans["gpus"], len(edges))
        falls = np.bincount(np.searchsorted(edges, spans["end"]), spans["gpus"], len(edges))
        gpus = np.abs(np.cumsum(rises - falls).round(6))  # fractions leave rounding errors around zero
        return np.asarray(gpus[:-1][is_known], float)

    gpu_seconds = held["gpus"] * (held["end"] - held["start"])
    largest = gpu_seconds.groupby(held["type"]).sum().nlargest(MOST_TYPES).index
    types = held["type"].where(held["type"].isin(largest), UNTYPED)
    names = gpu_seconds.groupby(types).sum().sort_values(ascending=False).index
    return Demand(
        start_hours=(edges[:-1][is_known] - known[0, 0]) / HOUR,
        hours=np.diff(edges)[is_known] / HOUR,
        gpus=level(held),
        queued=None if waiting is None else level(waiting),
        gpus_by_type={str(name): level(held[types == name]) for name in names},
        start=calendar_time(known[0, 0]),
    )


def known_periods(covered: list[list[float]], report: Report) -> Floats:
    """The periods that records cover, from the start and end of each. Those under a day apart are joined."""
    covered = sorted(covered)
    periods = covered[:1]
    for start, end in covered[1:]:
        if start - periods[-1][1] >= DAY:
            periods.append([start, end])
        else:
            periods[-1][1] = max(periods[-1][1], end)
    known = np.array(periods)
    if len(known) > 1:
        days = (known[1:, 0] - known[:-1, 1]).sum() / DAY
        report.warn(f"There are no records for {days:,.1f} days. That time is unknown, and left out.")
    return known


def _lasting(spans: pd.DataFrame) -> pd.DataFrame:
    return spans[(spans["end"] > spans["start"]) & (spans["gpus"] > 0)]
