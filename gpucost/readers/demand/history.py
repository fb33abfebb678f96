"""A history of GPU demand, from tables of time and GPUs, from records of jobs or from cloud bills."""

import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from gpucost._text import clean
from gpucost.errors import InputError
from gpucost.readers.bills.files import is_bill
from gpucost.readers.bills.focus import read_bills
from gpucost.readers.demand.table import QUEUED, Period, read_period
from gpucost.readers.log_cells import DAY, HOUR, calendar_time
from gpucost.readers.log_series import known_rows, row_seconds
from gpucost.readers.report import Report
from gpucost.readers.slurm.job_records import holds_jobs
from gpucost.readers.slurm.sacct import read_sacct
from gpucost.readers.text import head
from gpucost.records.conventions import UNSTATED, Conventions
from gpucost.records.histories import UNTYPED, Demand


def read_history(
    paths: Sequence[Path],
    *,
    columns: Sequence[str] | None = None,
    time_column: str | None = None,
    gpus_column: str | None = None,
    queued_column: str | None = None,
    timezone: str | None = None,
    conventions: Conventions = UNSTATED,
) -> Demand:
    """The demand in cloud bills, in records of jobs, or in tables of time and GPUs for successive periods."""
    kinds = {}
    for path in paths:
        top = head(path)
        if is_bill(path, top):
            kinds["a bill"] = path
        elif not time_column and holds_jobs(top, columns):
            kinds["a list of jobs"] = path
        else:
            kinds["neither a bill nor a list of jobs"] = path
    if len(kinds) > 1:
        mixed = ", but ".join(f"{clean(path.name)} is {kind}" for kind, path in kinds.items())
        raise InputError(f"{mixed}. Give files of one kind.")
    if "a bill" in kinds:
        return read_bills(paths, conventions)
    if "a list of jobs" in kinds:
        return read_sacct(paths, columns, timezone=timezone, conventions=conventions)

    report = Report()
    chosen = {"time": time_column, "gpus": gpus_column, "queued": queued_column}
    periods = [read_period(path, columns, chosen, timezone, conventions, report) for path in paths]
    return _joined(sorted(periods, key=lambda period: period.rows.index[0]), report)


def _joined(periods: Sequence[Period], report: Report) -> Demand:
    """Successive periods as one. Where two share a row at their boundary, the later one counts."""
    name, rows, holds_time = periods[0]
    for later in periods[1:]:
        is_overlap = rows.index >= later.rows.index[0]
        if is_overlap.sum() > 1 or later.holds_time != holds_time:
            raise InputError(
                f"{later.name} overlaps another file in time, or has another unit. Give successive periods."
            )
        rows = pd.concat([rows[~is_overlap], later.rows])
    lengths = row_seconds(rows.index.to_numpy(), name, report, gap_steps=1.5 if holds_time else 4)
    queued = rows.pop(QUEUED) if QUEUED in rows else None
    if holds_time:
        rows = _without_an_unfinished_period(rows.div(lengths, axis="index"), lengths[-1], name, report)
    gpus = rows.sum(axis="columns", min_count=1).to_numpy()
    is_known = known_rows(gpus, name, report)
    if queued is not None and queued.isna().any():
        report.warn("Where the queue is not given, only the GPUs in use count.")
    starts = rows.index.to_numpy()[is_known]
    by_type = {str(model): part.fillna(0).to_numpy()[is_known] for model, part in rows.items()}
    return Demand(
        start_hours=(starts - starts[0]) / HOUR,
        hours=lengths[is_known] / HOUR,
        gpus=gpus[is_known],
        queued=None if queued is None else queued.fillna(0).to_numpy()[is_known],
        gpus_by_type={} if list(by_type) == [UNTYPED] else by_type,
        start=calendar_time(starts[0]),
        total_days=float(np.median(lengths)) / DAY if holds_time else 0,
        **report.fields(),
    )


def _without_an_unfinished_period(rows: pd.DataFrame, last_seconds: float, name: str, report: Report) -> pd.DataFrame:
    """The GPU-hours of a few days, spread over a whole week or month, would look like a fall in today's demand."""
    last_start = rows.index[-1]
    if last_start <= time.time() < last_start + last_seconds:
        report.say("The last period has not ended, so it counts as having no value.")
        return rows.drop(last_start).reindex(rows.index)
    gpus = rows.sum(axis="columns", min_count=1)
    if last_seconds >= 7 * DAY and len(gpus) > 3 and gpus.iloc[-1] < gpus.iloc[-4:-1].min() / 2:
        raise InputError(
            f"{name}: the last period has under half the GPU time of those before it. If it had not ended, remove it. "
            "If it is whole, add a row for the next period, with no value."
        )
    return rows
