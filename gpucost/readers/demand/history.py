"""A history of GPU demand, read into spans of time."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from gpucost.errors import InputError
from gpucost.formulas._checks import Floats
from gpucost.readers.cells import CellError, Row, decimal_mark, is_missing, quantity
from gpucost.readers.demand.columns import Columns, find_columns, matching, no_column, role
from gpucost.readers.histories import Demand
from gpucost.readers.report import Report
from gpucost.readers.series import CUT_OFF, by_line, is_cut_off
from gpucost.readers.slurm.job_records import holds_jobs
from gpucost.readers.slurm.sacct import read_sacct
from gpucost.readers.streams import head
from gpucost.readers.table import Table, heading_key, read_tables
from gpucost.readers.text import clean, shown
from gpucost.readers.times import DAY, HOUR, Times, each, is_time, read_times

MAX_BYTES = 100_000_000
MAX_ROWS = 1_100_000
MAX_YEARS = 20
MAX_STEP_DAYS = 93
MAX_GPUS = 10_000_000
_GAP_STEPS_EVEN, _GAP_STEPS_UNEVEN = 4, 10
_TOTAL = re.compile(r"(?:grand |sub-? ?)?(?:totals?|sum|summe|gesamt|average|avg|mean|median|max|min|peak)\b", re.I)
_SET_ZONE = "If the clocks changed then, set demand.timezone, like Europe/Berlin."


@dataclass
class _Rows:
    """The rows of data from every table, and messages about them by index."""

    tables: list[Table]
    rows: list[Row]
    report: Report

    def column(self, position: int) -> list[str]:
        return [row.cells[position] if position < len(row.cells) else "" for row in self.rows]

    def where(self, index: int) -> str:
        return self.tables[index].where(self.rows[index].line)

    def line(self, index: int) -> str:
        return self.where(index).removeprefix(f"{self.tables[index].name}, ")

    def skip(self, index: int, reason: str) -> None:
        self.report.sheet = self.tables[index].sheet
        self.report.skip(self.rows[index].line, reason)

    def warn(self, index: int, sentence: str, detail: str = "") -> None:
        self.report.sheet = self.tables[index].sheet
        self.report.warn(sentence, self.rows[index].line, detail)


def read_history(
    paths: Sequence[Path],
    *,
    columns: Sequence[str] | None = None,
    time_column: str | None = None,
    gpus_column: str | None = None,
    queued_column: str | None = None,
    timezone: str | None = None,
) -> Demand:
    """The demand in records of jobs, or in tables of time and GPUs for successive periods."""
    if not paths:
        raise InputError("demand.file is an empty list. Name a file.")
    jobs = [not time_column and holds_jobs(head(path), columns) for path in paths]
    if all(jobs):
        return read_sacct(paths, columns, timezone=timezone)
    if any(jobs):
        one, other = (clean(paths[jobs.index(kind)].name) for kind in (True, False))
        raise InputError(f"{one} lists jobs, but {other} does not. Give files of one kind.")
    parts = [_read(path, time_column, gpus_column, queued_column, timezone, columns) for path in paths]
    return parts[0][2] if len(parts) == 1 else _joined(sorted(parts, key=lambda part: part[0]))


def _joined(parts: Sequence[tuple[float, str, Demand]]) -> Demand:
    """Successive periods as one. Where two share a little time, as at a boundary, the later one counts."""
    zero, notes, spans = parts[0][0], [], []
    for (start, name, part), (until, later, _) in zip(parts, [*parts[1:], (np.inf, "", parts[0][2])], strict=True):
        starts, room = part.start_hours + (start - zero) / HOUR, (until - start) / HOUR - part.start_hours
        if (room <= 0).sum() > 1:
            raise InputError(f"{name} and {later} overlap in time. Give successive periods, or add clusters up first.")
        if later and room[-1] > 2 * part.hours[-1]:
            notes.append(f"Demand between {name} and {later} is unknown, and is left out.")
        notes += [f"{name}: {warning}" for warning in part.warnings]
        queued = np.zeros(len(starts)) if part.queued is None else part.queued
        spans.append(np.array([starts, np.minimum(part.hours, room), part.gpus, queued])[:, room > 0])
    queues = [part.queued is not None for _, _, part in parts]
    if any(queues) and not all(queues):
        notes.append("Only some of the files have a queue. For the others, only the GPUs in use count.")
    starts, hours, gpus, queued = np.hstack(spans)
    return Demand(
        starts,
        hours,
        gpus,
        queued if any(queues) else None,
        skipped=tuple(
            replace(skip, reason=f"{name}: {skip.reason}") for _, name, part in parts for skip in part.skipped
        ),
        warnings=tuple(notes),
        understood=tuple(dict.fromkeys(sentence for _, _, part in parts for sentence in part.understood)),
    )


def _read(
    path: Path,
    time_column: str | None,
    gpus_column: str | None,
    queued_column: str | None,
    timezone: str | None,
    columns: Sequence[str] | None,
) -> tuple[float, str, Demand]:
    """A table's first time in seconds, its file's name, and its demand."""
    name, report = clean(path.name), Report()
    tables = _tables(path, time_column, gpus_column, columns, report)
    found, headings = find_columns(tables[0], time_column, gpus_column, queued_column), tables[0].header.cells
    data = _data(tables, found, report)
    if is_cut_off(tables[0], data.rows, report):
        data.skip(-1, "cut off")
        data.warn(-1, CUT_OFF)
        del data.rows[-1], data.tables[-1]
    if len(data.rows) < 2:
        raise InputError(f"{name} needs at least two rows with a time and GPUs, to tell how long a row lasts.")
    _describe(data, found, headings)
    times = read_times(
        data.column(found.time),
        data.where,
        heading=headings[found.time],
        clocks=None if found.clock is None else data.column(found.clock),
        timezone=timezone,
        timezone_key="demand.timezone",
    )
    report.say(times.understood)
    gpus = _counts(data, found.gpus)
    queued = np.zeros(len(gpus)) if found.queued is None else _counts(data, found.queued)
    for index in np.flatnonzero(np.isnan(gpus)).tolist():
        data.skip(index, "no number of GPUs")
        data.warn(index, "Rows without a number of GPUs are left out, with the time that they cover.")
    for index in np.flatnonzero(np.isnan(queued) & ~np.isnan(gpus)).tolist():
        data.warn(index, "Where the queue is blank, only the GPUs in use count.")
    queued = np.nan_to_num(queued)
    if np.isnan(gpus).all():
        raise InputError(f"{name}: {shown(headings[found.gpus])} holds no numbers. Check demand.gpus_column.")
    order = _in_order(data, times, gpus, queued, found.groups)
    known = ~np.isnan(gpus[order])
    hours, order = _lengths(data, times, order)[known] / HOUR, order[known]
    report.say(f"{len(order):,} rows cover {hours.sum():,.1f} hours. Each holds until the next.")
    demand = Demand(
        start_hours=(times.seconds[order] - times.seconds[order[0]]) / HOUR,
        hours=hours,
        gpus=gpus[order],
        queued=None if found.queued is None else queued[order],
        skipped=tuple(sorted(report.skipped, key=lambda skip: skip.line)),
        warnings=times.warnings + report.warnings(),
        understood=tuple(report.understood),
    )
    return float(times.seconds[order[0]]), name, demand


def _tables(
    path: Path, time: str | None, gpus: str | None, columns: Sequence[str] | None, report: Report
) -> list[Table]:
    def score(cells: Sequence[str]) -> int:
        if len(cells) < 2 or cells[0][:1].isdigit():
            return 0
        times = matching(cells, "time", time)
        return int(bool(times) and bool(set(matching(cells, "gpus", gpus)) - set(times)))

    name = clean(path.name)
    found = read_tables(path, score=score, max_bytes=MAX_BYTES, max_rows=MAX_ROWS, columns=columns)
    if not found.top_rows:
        raise InputError(f"{name} is empty. It needs a header such as time,gpus and a row for each time.")
    if not found.tables:
        top = max(found.top_rows, key=lambda row: (sum(bool(role(cell)) for cell in row.cells), len(row.cells)))
        lacking = ("gpus", gpus) if matching(top.cells, "time", time) else ("time", time)
        raise no_column(f"{name}, line {top.line}", top.cells, *lacking)
    for warning in found.warnings:
        report.warn(warning)
    if not (tables := [table for table in found.tables if table.rows]):
        raise InputError(f"{name} has a header, but no row with both a time and GPUs. Add at least two.")
    for table in tables[1:]:
        if list(map(heading_key, table.header.cells)) != list(map(heading_key, tables[0].header.cells)):
            raise InputError(f"{table.where(table.header.line)}: a second table has other columns. Keep only one.")
    return tables


def _data(tables: list[Table], found: Columns, report: Report) -> _Rows:
    data = _Rows([], [], report)
    clock = found.time if found.clock is None else found.clock
    last = max(found.time, clock)
    for table in tables:
        report.sheet = table.sheet
        for skip in table.skipped:
            report.skip(skip.line, skip.reason)
        rows = list(table.rows)
        for note in table.notes:  # a time with nothing beside it ends the row before
            if note.line > table.header.line and is_time("".join(note.cells[found.time : found.time + 1])):
                rows.append(note)
            elif note.line > table.header.line:
                report.skip(note.line, "not a time with a number of GPUs")
                if "".join(note.cells)[0].isdigit():
                    report.warn("Rows without a time are left out.", note.line)
        for row in by_line(rows, table.name):
            if not row.cells[0][:1].isdigit() and _is_total(row, found.time):
                report.skip(row.line, "a total, not a time")
            elif len(row.cells) <= last or is_missing(row.cells[found.time]) or is_missing(row.cells[clock]):
                report.skip(row.line, "no time")
                report.warn("Rows without a time are left out.", row.line)
            elif row.cells[0][:1].isalpha() and not re.search(r"\d", "".join(row.cells)):
                report.skip(row.line, "not a time with a number of GPUs")
            elif misfit := table.misfit(row):
                raise InputError(f"{table.where(row.line)}: {misfit}.")
            else:
                data.tables.append(table)
                data.rows.append(row)
    return data


def _is_total(row: Row, time: int) -> bool:
    return bool(_TOTAL.match(next(filter(None, row.cells)))) and not is_time("".join(row.cells[time : time + 1]))


def _describe(data: _Rows, found: Columns, headings: Sequence[str]) -> None:
    meanings = {found.time: "time", found.clock: "time of day", found.gpus: "GPUs in use", found.queued: "GPUs queued"}
    for position, meaning in meanings.items():
        if position is not None:
            data.report.say(f"Column {shown(headings[position])} holds the {meaning}.")
    if re.search("usage|util|%", headings[found.gpus].lower()):
        data.report.warn(f"{shown(headings[found.gpus])} was read as a number of GPUs. Check that it is not a share.")
    if role(headings[found.gpus]) == "value":
        data.report.warn(f"{shown(headings[found.gpus])} was read as a number of GPUs. If it is not, rename it.")
    for position, heading in enumerate(headings):
        if found.queued is None and position not in meanings and re.search("queue|pending|wait", heading.lower()):
            data.report.warn(f"{shown(heading)} was not read. If it holds GPUs, name it in demand.queued_column.")
        if position in found.groups and len(set(data.column(position)) - {""}) > 1:
            data.report.warn(f"{shown(heading)} varies, but each row was read as the whole demand. Rows are not added.")


def _counts(data: _Rows, position: int) -> Floats:
    """A column of GPUs, with NaN for a blank."""

    def count(cell: str) -> float:
        if not (read := quantity(cell, mark)):
            return np.nan
        if read.unit.lower() not in ("", "gpu", "gpus"):
            raise CellError(f"{shown(cell)} is not a number of GPUs; write the number alone")
        if read.value < 0:
            raise CellError(f"the demand {shown(cell)} is negative; correct it, or leave the cell blank if unknown")
        if read.value > MAX_GPUS:
            raise CellError(f"{shown(cell)} is over the limit of {MAX_GPUS:,} GPUs; check the column")
        return read.value

    cells = data.column(position)
    mark = decimal_mark(set(cells), separator=data.tables[0].separator)
    return np.array(each(count, cells, data.where))


def _in_order(data: _Rows, times: Times, gpus: Floats, queued: Floats, groups: Sequence[int]) -> NDArray[np.intp]:
    """The indices of the rows by time, without duplicates."""
    order = np.lexsort((np.isnan(gpus), times.seconds))
    if (np.diff(times.seconds) < 0).any():
        data.report.say("The rows were sorted by time.")
    repeats = np.flatnonzero(np.diff(times.seconds[order]) == 0) + 1
    labels = [data.column(position) for position in groups]
    for first, second in zip(order[repeats - 1].tolist(), order[repeats].tolist(), strict=True):
        if np.isnan(gpus[second]):
            continue
        same_series = data.tables[first].sheet == data.tables[second].sheet
        same_series &= all(label[first] == label[second] for label in labels)
        if gpus[first] != gpus[second] or queued[first] != queued[second] or not same_series:
            mend = _SET_ZONE if times.near_clock_change(second) else "Keep one, or add them up if they are parts."
            raise InputError(f"{data.where(second)} has the same time as {data.line(first)}, but other values. {mend}")
        data.skip(second, f"a duplicate of {data.line(first)}")
        if times.near_clock_change(second):
            data.warn(second, f"A time that came twice was counted once. {_SET_ZONE}")
    order = np.delete(order, repeats)
    if len(order) < 2:
        raise InputError(f"{data.where(order[0])}: every row has this time. At least two times are needed.")
    if np.ptp(times.seconds) > MAX_YEARS * 366 * DAY:
        raise InputError(
            f"{data.where(order[-1])} is over {MAX_YEARS} years after {data.line(order[0])}, which is the limit. "
            "Check both times."
        )
    return order


def _lengths(data: _Rows, times: Times, order: NDArray[np.intp]) -> Floats:
    """How many seconds each row holds. The last row, and one before a gap, hold for the usual step."""
    steps = np.diff(times.seconds[order])
    usual = float(np.quantile(steps, 0.5, method="lower"))
    if usual > MAX_STEP_DAYS * DAY:
        raise InputError(
            f"{data.where(order[1])}: rows are {usual / DAY:,.0f} days apart, and the limit is {MAX_STEP_DAYS}. "
            "Check that the dates are written like 2026-03-31."
        )
    even = np.isclose(steps, usual, rtol=0.15).mean() > 0.5
    steady = np.zeros(len(steps), dtype=bool)  # among three or more equal steps, as where old data is coarser
    runs = np.flatnonzero(
        np.isclose(steps[:-2], steps[1:-1], rtol=0.01) & np.isclose(steps[2:], steps[1:-1], rtol=0.01)
    )
    steady[runs] = steady[runs + 1] = steady[runs + 2] = True
    lengths = np.append(steps, steps[-1] if steady[-1] else usual)
    for at in np.flatnonzero((steps > 1.5 * usual) & ~steady).tolist():
        after, own_step = order[at + 1], steps[at - 1] if at and steady[at - 1] else usual
        if abs(steps[at] - own_step - HOUR) < 1 and times.near_clock_change(after):
            lengths[at] = own_step
            data.warn(after, f"The hour before a row is missing, and is left out. {_SET_ZONE}")
        elif steps[at] > own_step * (_GAP_STEPS_EVEN if even else _GAP_STEPS_UNEVEN):
            lengths[at] = own_step
            missing = f"{(steps[at] - own_step) / HOUR:,.6g} h before it"
            data.warn(after, "Demand in a gap between rows is unknown, and is left out.", missing)
        elif even:
            data.warn(order[at], "Some rows hold for longer than the usual step, until the next row.")
    return lengths
