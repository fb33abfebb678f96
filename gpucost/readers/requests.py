"""Requests over time, from a timestamp for each or from a table of rates or counts."""

import re
from collections.abc import Sequence
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd

from gpucost._text import clean, shown
from gpucost.errors import InputError
from gpucost.formulas._checks import Floats
from gpucost.readers import log_series
from gpucost.readers.log_cells import DAY, refuse_any, to_numbers
from gpucost.readers.log_series import SECONDS, time_columns, with_times
from gpucost.readers.logs import name_unused, read_chunks, words
from gpucost.readers.report import Report
from gpucost.readers.text import head
from gpucost.records.conventions import UNSTATED, Conventions
from gpucost.records.histories import Requests

MAX_BYTES = 2_000_000_000
BARE_TIMES = re.compile(r"\s*\d[-\d./:+ TZ]{7,}\n")
OF_ONE_REQUEST = re.compile(r"(?i)(request|trace).?id|(context|prompt|input|request).?(tokens|len)(?!.*(per|total))")
_AMOUNT = re.compile(r"[rq]p(?P<short>[smh])|(num |total )?(requests|reqs?|queries|request count)( per (?P<unit>\w+))?")
# An unused column may make a row stand for several requests, or mark some as not served by the model.
_TELLING_NAMES = r"\b(weight|sampl\w+|batch size|retries|cached|requests|queries|[rq]ps|rate)\b|^(n|count|value)$"
_TELLING_VALUES = r"[1-5]0\d|4[12]\d|/\S*|get|post|put|head|options|delete|ok|success|error|failed|rejected"


def amount_columns(headings: Sequence[str]) -> dict[str, str]:
    """The headings of rates or counts, each with its unit of time if it has one."""
    found = {heading: _AMOUNT.fullmatch(" ".join(words(heading))) for heading in headings}
    return {heading: match["short"] or match["unit"] or "" for heading, match in found.items() if match}


def read_requests(path: Path, columns: Sequence[str] | None = None, conventions: Conventions = UNSTATED) -> Requests:
    """The requests in a file. `columns` names the columns of one that has several and no header."""
    name = clean(path.name)
    report = Report()
    if not columns and BARE_TIMES.match(head(path)):
        columns = ["time"]
    chunks = read_chunks(path, time_columns, columns, MAX_BYTES, example="timestamp, or time,requests_per_s")
    first = next(chunks)
    headings = list(first.columns)
    times = time_columns(headings)
    amounts = amount_columns(headings)
    values = r"/\S*" if amounts else _TELLING_VALUES
    name_unused(first, [*times, *list(amounts)[:1]], report, names=_TELLING_NAMES, values=values)
    if amounts:
        table, starts = with_times(pd.concat([first, *chunks]), times, name, report, conventions)
        return _from_rates(*log_series.in_order(table, starts, name, report), name, conventions, report)

    seconds = np.concatenate(
        [with_times(chunk, times, name, report, conventions)[1] for chunk in chain([first], chunks)]
    )
    steps = np.diff(np.unique(seconds))
    is_steady = len(steps) > 1 and np.isclose(steps, np.median(steps), rtol=0.1).mean() > 0.8
    is_busy = len(steps) < len(seconds) - 1 and steps.min(initial=5) < 5  # to the second, a busy log is steady too
    is_a_load_test = any(map(OF_ONE_REQUEST.search, headings)) and steps.min(initial=60) < 60
    if is_steady and not is_busy and not is_a_load_test:
        raise InputError(
            f"{name}: the rows are evenly spaced, so they are not single requests. If a column holds the requests up "
            "to the next row, rename it requests. If it holds a rate, rename it requests_per_s or requests_per_minute."
        )
    return _from_times(seconds, name, report)


def _from_times(seconds: Floats, name: str, report: Report) -> Requests:
    log_series.check_span(seconds, name)
    report.say("Each row is one request.")
    counts = np.bincount((seconds // 60 - seconds.min() // 60).astype(int)).astype(float)
    busy = np.flatnonzero(counts)
    for index in np.flatnonzero(np.diff(busy) > 60):  # the silences of over an hour
        start, end = busy[index] + 1, busy[index + 1]
        is_abrupt = min(np.nansum(counts[max(start - 10, 0) : start]), counts[end : end + 10].sum()) >= 10
        if is_abrupt or end - start > 3 * DAY / 60:
            counts[start:end] = np.nan
            report.warn("Sudden gaps count as missing data. If the service was idle, give requests_per_s of 0.")
        else:
            report.caution("Silences of over an hour count as no demand. Check that the log is complete.")
    whole_minutes = counts[1:-1] if seconds.min() % 60 else counts[:-1]
    mean = float(len(seconds) / (np.ptp(seconds) - 60 * np.isnan(counts).sum()))
    return Requests(requests=len(seconds), mean_per_s=mean, per_s=whole_minutes / 60, **report.fields())


def _from_rates(table: pd.DataFrame, starts: Floats, name: str, conventions: Conventions, report: Report) -> Requests:
    heading, unit = next(iter(amount_columns(list(table.columns)).items()))
    per = (SECONDS | {"m": 60}).get(unit)
    if unit and not per:
        raise InputError(f"{name}: {shown(heading)} has no known unit. Give requests_per_s or requests_per_minute.")
    lengths = log_series.row_seconds(starts, name, report, gap_steps=1.5)
    counts = to_numbers(table[heading], name, conventions)
    refuse_any(pd.Series((counts < 0) | (counts > 1e15)), table[heading], name, "is not a number of requests.")
    if per:
        counts = counts * lengths / per
        report.say(f"Column {shown(heading)} holds the requests in {per:,} s.")
    else:
        log_series.refuse_running_total(counts, name)
        if (counts % 1 > 0).mean() > 0.5:
            raise InputError(f"{name}: {shown(heading)} holds fractions. Name its unit, as in requests_per_s.")
        report.say(f"Column {shown(heading)} holds the requests in the time up to the next row.")
    if np.median(lengths) > 90:
        report.caution(f"Rows are {np.median(lengths) / 60:,.4g} minutes apart, so shorter bursts are hidden.")
    is_known = log_series.known_rows(counts, name, report)
    starts, lengths, counts = starts[is_known], lengths[is_known], counts[is_known]
    knots = np.column_stack([starts, starts + lengths]).ravel() - starts[0]
    minutes = np.arange((knots[-1] + 1e-3) // 60 + 1) * 60

    def by_minute(amounts: Floats) -> Floats:
        """Spread each row's amount over its time, by reading the running total at each whole minute."""
        totals = np.repeat(np.append(0, np.cumsum(amounts)), 2)[1:-1]
        return np.asarray(np.diff(np.interp(minutes, knots, totals)), float)

    known = by_minute(lengths)
    per_s = by_minute(counts) / np.where(known > 30, known, np.nan)
    requests = float(counts.sum())
    return Requests(requests=requests, mean_per_s=float(requests / lengths.sum()), per_s=per_s, **report.fields())
