"""What the readers of jobs, availability and requests share: a small table, and values that hold for a time."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import numpy as np

from gpucost.errors import InputError
from gpucost.formulas._checks import Floats
from gpucost.readers.cells import Row, decimal_mark, is_missing
from gpucost.readers.demand.columns import role
from gpucost.readers.report import Report
from gpucost.readers.table import HeaderScore, Table, heading_key, read_tables
from gpucost.readers.text import clean
from gpucost.readers.times import DAY, HOUR, Times, Where, each, read_times

MAX_BYTES = 100_000_000
MAX_ROWS = 1_100_000
CUT_OFF = "The last line seems to be cut off, and is left out."
UNENDED = "The last line has no line end, and was read. Check that it was not cut off."
_LISTED = 100
_MANY_ROWS = 300_000
_ARRIVAL = re.compile(
    r"(request|requested|arrival|arrived|received|created|event|check|checked|probe)(time|timestamp|at)(s|ms|utc)?"
    r"|arrival"
)


class Notes(Report):
    """A report that lists only the first lines skipped."""

    unlisted = 0
    file = ""  # the one being read, if there are several

    def skip(self, line: int, reason: str) -> None:
        if len(self.skipped) < _LISTED:
            super().skip(line, f"{self.file}: {reason}" if self.file else reason)
        else:
            self.unlisted += 1

    def drop(self, line: int, reason: str, sentence: str) -> None:
        """Skip a line whose loss bears on the result."""
        self.warn(sentence, 0 if self.unlisted else line, self.file)
        self.skip(line, reason)

    def fields(self) -> dict[str, Any]:
        """The fields that every result has."""
        more = [f"{self.unlisted:,} more lines were skipped than are listed."] * bool(self.unlisted)
        return dict(skipped=tuple(self.skipped), warnings=(*self.warnings(), *more), understood=tuple(self.understood))


@dataclass(frozen=True, eq=False)
class Series:
    """Values in order of time. What lies between the end of one and the start of the next is unknown."""

    starts: Floats  # in seconds, as the next two are
    lengths: Floats
    step: float
    values: Floats


@contextmanager
def progress(path: Path, stages: int) -> Iterator[Callable[[], object]]:
    """A bar for work that follows the reading. Call what it gives after each stage. Quick work shows nothing."""
    from tqdm import tqdm

    form = "{desc}: step {n} of {total} |{bar}| {elapsed}"
    with tqdm(total=stages, desc=clean(path.name), delay=2, leave=False, miniters=1, bar_format=form) as bar:
        yield bar.update


def by_line(rows: Iterable[Row], name: str) -> Iterable[Row]:
    """Rows by line, with a bar on stderr if there are many."""
    if len(rows := sorted(rows, key=lambda row: row.line)) < _MANY_ROWS:
        return rows
    from tqdm import tqdm

    return cast(Iterable[Row], tqdm(rows, desc=name, unit=" rows", unit_scale=True, leave=False))


def words(heading: str) -> list[str]:
    """
    >>> words("RequestsPerSecond"), words("req/s")
    (['requests', 'per', 'second'], ['req', 'per', 's'])
    """
    return re.findall(r"[^\W_]+|%", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading[:200]).replace("/", " per ").lower())


def time_columns(headings: Sequence[str]) -> list[int]:
    """The column of times, or those of the date and the time of day."""
    keys = [heading_key(heading) for heading in headings]
    found = [at for at, heading in enumerate(headings) if role(heading) == "time" or _ARRIVAL.fullmatch(keys[at])]
    dates, clocks = (
        [at for at in found if re.fullmatch(form, keys[at])] for form in ("date|day|datum", "time(utc)?|hour")
    )
    if len(found) == 2 and dates and clocks:
        return [dates[0], clocks[0]]
    return sorted(found, key=lambda at: not re.search("stamp|date|arriv|^time$", keys[at]))[:1]


def times_of(columns: Sequence[Sequence[str]], heading: str, where: Where) -> Times:
    """The times in the cells of `time_columns`. A heading such as time_s gives a counter its unit."""
    unit = {"s": "seconds", "ms": "milliseconds", "h": "hours"}.get("".join(words(heading)[-1:]), heading)
    has_clock = len(columns) == 1 or any(re.search(r":(?!00)|[1-9]0?:", cell) for cell in columns[0][:200])
    return read_times(columns[0], where, heading=unit, clocks=None if has_clock else columns[1])


def check_span(seconds: Floats, where: Where, years: int) -> None:
    """Refuse times that lie too far apart, naming the one furthest from the rest."""
    if not np.nanmax(seconds) - np.nanmin(seconds) <= years * 366 * DAY or np.nanmax(np.abs(seconds)) > 1e11:
        wild = int(np.nanargmax(np.abs(seconds - np.nanmedian(seconds))))
        raise InputError(f"{where(wild)}: this time is over {years} years from others, which is the limit. Check it.")


def read_table(path: Path, score: HeaderScore, columns: Sequence[str] | None, example: str, notes: Notes) -> Table:
    """A file's one table, with every row as wide as the header. `example` is a header that would do."""
    name = clean(path.name)
    found = read_tables(path, score=score, max_bytes=MAX_BYTES, max_rows=MAX_ROWS, columns=columns)
    tables = [table for table in found.tables if table.rows]
    if not tables or not score(tables[0].header.cells):
        raise InputError(f"{name} needs rows under a header such as {example}. Add one, or give --columns.")
    for warning in found.warnings:
        notes.warn(warning)
    first, rows = tables[0], []
    for table in tables:
        if list(map(heading_key, table.header.cells)) != list(map(heading_key, first.header.cells)):
            raise InputError(f"{table.where(table.header.line)}: a second table has other columns. Keep only one.")
        for skip in table.skipped:
            notes.skip(skip.line, skip.reason)
        lone = [note for note in table.notes if note.line > table.header.line]
        for row in by_line(table.rows + lone, name):
            if not re.search(r"\d", "".join(row.cells)) or re.match(r"(?i)#|(total|sum|average|mean)\b", row.cells[0]):
                notes.skip(row.line, "not a row of data")
            elif misfit := table.misfit(row):
                raise InputError(f"{table.where(row.line)}: {misfit}.")
            else:
                rows.append(row)
    if is_cut_off(first, rows, notes):
        notes.drop(rows.pop().line, "cut off", CUT_OFF)
    first.rows = rows
    return first


def is_cut_off(table: Table, rows: Sequence[Row], report: Report) -> bool:
    """Whether the last row has no line end, and holds less than the one before. A milder doubt is a warning."""
    if len(rows) < 2 or table.line_ends is None or table.line_ends >= rows[-1].line:
        return False
    before, last, others = rows[-2].cells, rows[-1].cells, {row.cells[-1] for row in rows[:-1]}
    if len(last) < len(before):
        return True
    if not re.match("[1-9]", last[-1]):
        return last[-1] not in {*others, "0"} and any(other.startswith(last[-1]) for other in others)

    def digits(cell: str) -> int:
        return len(re.split(r"[^\d:/T -]| (?!\d)", cell)[0])

    if digits(before[-1]) <= digits(last[-1]) < max(map(digits, others)):
        report.warn(UNENDED)
    return digits(last[-1]) < digits(before[-1])


def column(table: Table, position: int) -> list[str]:
    return [row.cells[position] if position < len(row.cells) else "" for row in table.rows]


def read_series(
    table: Table, position: int, value: Callable[[str, str], float], notes: Notes, *, years: int, gap_steps: float
) -> Series:
    """A column over time. `value` reads a cell, given the decimal mark. A step over `gap_steps` usual ones is a gap."""
    at = time_columns(table.header.cells)
    timed = [not any(map(is_missing, cells)) for cells in zip(*(column(table, each) for each in at), strict=True)]
    for row in (row for row, has_time in zip(table.rows, timed, strict=True) if not has_time):
        notes.drop(row.line, "no time", "Rows without a time are left out.")
    table.rows = [row for row, has_time in zip(table.rows, timed, strict=True) if has_time]

    def where(index: int) -> str:
        return table.where(table.rows[index].line)

    cells = column(table, position)
    mark = decimal_mark(set(cells), separator=table.separator)
    values = np.array(each(lambda cell: np.nan if is_missing(cell) else value(cell, mark), cells, where))
    if np.isnan(values).all():
        raise InputError(f"{table.name} has no row with both a time and a value. Check its columns.")
    times = times_of([column(table, each) for each in at], table.header.cells[at[0]], where)
    check_span(times.seconds, where, years)
    notes.say(times.understood)
    for warning in times.warnings:
        notes.warn(warning)
    order = np.lexsort((np.isnan(values), times.seconds))
    repeats = np.flatnonzero(np.diff(times.seconds[order]) == 0) + 1
    for first, second in zip(order[repeats - 1].tolist(), order[repeats].tolist(), strict=True):
        if table.rows[first].cells != table.rows[second].cells and not np.isnan(values[second]):
            raise InputError(
                f"{where(second)} has the same time as line {table.rows[first].line}, but other values. "
                "Keep one series, with its times in UTC."
            )
        notes.skip(table.rows[second].line, f"a duplicate of line {table.rows[first].line}")
    order = np.delete(order, repeats)
    starts, values = times.seconds[order], values[order]
    if len(order) < 2:
        raise InputError(f"{table.name} needs at least two times, to tell how long a row lasts.")
    steps = np.diff(starts)
    usual = float(np.quantile(steps, 0.5, method="lower"))
    lengths, even = np.append(steps, usual), np.isclose(steps, usual, rtol=0.15).mean() > 0.5
    if gap_steps > 2 and not even and np.diff(values).all():
        notes.say("Each row is a change, and holds until the next. The last one ends the history.")
        lengths[-1], usual = 0, float(steps.min())
    else:
        for gap in np.flatnonzero(steps > usual * (gap_steps if even else 10)).tolist():
            lengths[gap], missing = usual, f"{(steps[gap] - usual) / HOUR:,.3g} h before it"
            notes.warn("A gap between rows is unknown, and is left out.", table.rows[order[gap + 1]].line, missing)
    known = ~np.isnan(values)
    for index in order[~known].tolist():
        notes.drop(table.rows[index].line, "no value", "Rows without a value are left out, with the time they cover.")
    if not lengths[known].sum():
        raise InputError(f"{table.name} has no value that holds for any time. Fill in the blank rows.")
    return Series(starts[known], lengths[known], usual, values[known])
