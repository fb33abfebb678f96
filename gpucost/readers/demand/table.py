"""One table of time and GPUs, or one reply of Prometheus."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from gpucost._text import clean, heading_key, shown
from gpucost.errors import InputError
from gpucost.readers.demand.columns import (
    MODEL,
    gpu_columns,
    is_of_pods,
    model_of,
    queue_columns,
    says_in_use,
    unit_seconds,
)
from gpucost.readers.log_cells import DAY, refuse_any, to_numbers
from gpucost.readers.log_series import in_order, refuse_running_total, time_columns, with_times
from gpucost.readers.logs import is_json, name_unused, quoted, read_series, read_table, words
from gpucost.readers.report import Report
from gpucost.readers.text import head
from gpucost.records.conventions import Conventions
from gpucost.records.histories import UNTYPED

Chosen = Mapping[str, str | None]  # the headings that the team named for time, gpus and queued
QUEUED = "queued"
_LARGEST = 10_000_000_000
_MOST_CELLS = 5_000_000
_FEW_ROWS = 0.02  # of all: so many can be left out without hiding a change in demand
_FINDERS = {"time": time_columns, "gpus": gpu_columns, QUEUED: queue_columns}
_OF_JOBS = (
    r"(?i)(period.)?(end(?!point)|stop|finish|complet(ion|ed).?(at|time)|until"
    r"|duration|elapsed$|runtime|walltime|hours|hrs|minutes|days)"
)
_TYPE = r"(?i)(gpu|accelerator).?(type|model|name|product)"
_SHARE_IN_USE = r"(?i)^(?!.*(cpu|mem|disk)).*(util|idle|free|occup|alloc|%|pct|percent)"
_SELDOM = 0.5  # of the rows: demand changes in more of them than a cluster's size does
_MANY_GPUS = 500
_MACHINES = r"(?i)^(?!.*gpu).*(node|instance|server|\.\d*xlarge)"
_MULTIPLY = "Multiply a column of nodes or instances by the GPUs in each"
_GROUP = r"(?i)(cluster|team|pool|partition|project|namespace|user|node|host|region|job)[ _]?(name|id)?"
# An unused column may hold more GPUs or their unit, unless it is capacity, a queue or the like.
_TELLING_NAMES = (
    r"(?!.*(total|capacity|idle|free|avail|quota|limit|util|job|mem|type|model|name|cost|price|queue|pending|wait))"
    rf".*(gpu|\b({MODEL}|units?|mig|spot|demand|burst|overflow|extra|other)\b)"
)
_TELLING_VALUES = rf".*\b({MODEL})\b.*|actuals?|forecast|plan(ned)?|estimated?|projected"


class Period(NamedTuple):
    name: str  # of its file
    rows: pd.DataFrame  # by second, with a column for each model of GPU in use and perhaps one for the queue
    holds_time: bool  # whether those in use are GPU-seconds up to the next row, and not GPUs


def read_period(
    path: Path,
    columns: Sequence[str] | None,
    chosen: Chosen,
    timezone: str | None,
    conventions: Conventions,
    report: Report,
) -> Period:
    name = clean(path.name)
    if is_json(head(path)):
        table = _of_prometheus(path, name, report)
    else:
        table = read_table(path, lambda cells: _is_header(cells, chosen), columns, example="time,gpus")
    times, used, queued = (_columns(role, list(table.columns), chosen, name) for role in _FINDERS)
    table, starts = in_order(*with_times(table, times, name, report, conventions, timezone), name, report)
    if table.empty:
        raise InputError(f"{name} has no rows under its header. Add one for each time.")
    if any("min" in words(heading) and unit_seconds(heading) for heading in used):
        raise InputError(f'{name}: "min" can mean minutes or a minimum. Rename that column gpu_minutes, or gpus.')
    holds_time = any(map(unit_seconds, used))
    has_duration = any(re.match(_OF_JOBS, heading) for heading in table.columns.drop(times))
    if has_duration and not holds_time and not chosen["time"]:
        raise InputError(
            f"{name} has an end or a duration in each row. If rows are jobs, give the columns start, end and gpus "
            "alone. If each is the total of GPUs in use, name the column of their starts in demand.time_column."
        )
    counts = pd.DataFrame(index=starts)
    for heading in used + queued:
        values = to_numbers(table[heading], name, conventions, unit="gpus?")
        is_bad = pd.Series((values < 0) | (values > _LARGEST))
        refuse_any(is_bad, table[heading], name, f"is negative, or over the limit of {_LARGEST:,}. Correct it.")
        if holds_time and heading in used:
            refuse_running_total(values, name)
        counts[heading] = values * (unit_seconds(heading) or 1)
    if is_of_pods(used[0]):
        counts = counts.fillna(0).where(counts.notna().any(axis="columns"))  # a series without pods has no value
        _describe_pods(counts[used], report)
    else:
        meaning = "GPU time up to the next row" if holds_time else "number of GPUs in use"
        report.say(f"The {meaning} was read from {quoted(used)}.")
    _name_unused(table, used, times + queued, report)
    if not holds_time and not chosen["gpus"]:
        _refuse_other_meanings(table, counts[used], report)
    is_blank = counts[used].isna()
    is_partly_blank = is_blank.any(axis="columns") & ~is_blank.all(axis="columns")
    if is_partly_blank.mean() > _FEW_ROWS:
        report.refuse(
            f"{is_partly_blank.sum():,} rows are blank for one model of GPU and not for another. Write 0 where none "
            "of that model was in use, and clear the whole row where the count is unknown."
        )
    rows = counts[used].T.groupby(model_of).sum().T
    rows[is_blank.any(axis="columns")] = float("nan")
    if queued:
        rows[QUEUED] = counts[queued].sum(axis="columns", min_count=1)
    return Period(name, rows, holds_time)


def _of_prometheus(path: Path, name: str, report: Report) -> pd.DataFrame:
    """A reply as the table that Grafana would export: the time, and a column for each series."""
    mend = 'Save the whole reply to the query in "Demand history" in the manual.'
    series = {}
    for labels, values in read_series(path, report):
        metric = labels.pop("__name__", "")
        pairs = ",".join(f'{label}="{value}"' for label, value in labels.items())
        series[f"{metric}{{{pairs}}}"] = values
    if not series or not all(map(is_of_pods, series)):
        raise InputError(f"{name} does not hold the GPUs that pods request, and nothing else. {mend}")
    if len(series) * len(set().union(*(values.index for values in series.values()))) > _MOST_CELLS:
        raise InputError(f"{name} has over {_MOST_CELLS:,} series times samples, the limit. {mend}")
    table = pd.DataFrame(series).reset_index(names="time").astype(str).fillna("")
    table.attrs["separator"] = ","  # so the decimal mark is a point
    return table.set_axis(table.index + 1)


def _is_header(cells: Sequence[str], chosen: Chosen) -> bool:
    has_time = time_columns(cells) or heading_key(chosen["time"] or "time") in map(heading_key, cells)
    has_numbers = any(re.fullmatch(r"\d[-\d.,:/ TZ]*", cell) for cell in cells)
    return sum(map(bool, cells)) > 1 and not has_numbers and bool(has_time or gpu_columns(cells))


def _columns(role: str, headings: Sequence[str], chosen: Chosen, name: str) -> list[str]:
    """The headings that were chosen for a role, or else recognised. Several are added up only if they are parts."""
    key = f"demand.{role}_column"
    listed = quoted(headings)
    if choice := chosen[role]:
        found = [heading for heading in headings if heading_key(heading) == heading_key(choice)]
        if len(found) != 1:
            raise InputError(f"{name}: {key} is {shown(choice)}, but the columns are {listed}. Give one of those.")
        if role == "gpus" and re.search(_MACHINES, choice):
            raise InputError(f"{name}: {shown(choice)} counts machines. {_MULTIPLY}, and head it gpus or gpu_hours.")
        return found
    found = [heading for heading in _FINDERS[role](headings) if heading not in chosen.values()]
    if not found and role == "time":
        raise InputError(f"{name} has no column of times among {listed}. Name it in {key}.")
    if not found and role == "gpus":
        raise InputError(
            f"{name} has no column of GPUs in use among {listed}. If one counts them all, name it in {key}. If one "
            "holds the GPU-hours in each period, rename it gpu_hours. A percentage or a GPU's index cannot be used. "
            f"{_MULTIPLY}."
        )
    models = {model_of(heading) for heading in found} - {UNTYPED}
    metrics = {heading.partition("{")[0] if is_of_pods(heading) else heading for heading in found}
    are_parts = len(metrics) == 1 or (len(models) == len(found) and len(set(map(unit_seconds, found))) == 1)
    if found and role != "time" and not are_parts:
        raise InputError(f"{name}: {quoted(found)} all fit. Name the right column in {key}, or add them into one.")
    return found


def _describe_pods(series: pd.DataFrame, report: Report) -> None:
    """No heading is quoted, since labels name pods and hosts."""
    report.say(f"The GPUs that pods request were read as the GPUs in use, from {series.shape[1]:,} series.")
    if "kube_pod_" in series.columns[0] and "phase" not in series.columns[0]:
        report.caution("The query counts pods that wait or have ended too. Record only those in the phase Running.")
    if "gpu" not in series.columns[0] and (series.to_numpy() % 1 > 0).any():
        report.refuse("The series are unnamed and hold fractions. Query whole GPU counts, without averaging them.")


def _refuse_other_meanings(table: pd.DataFrame, gpus: pd.DataFrame, report: Report) -> None:
    """Under a plain heading, a column may hold the size of a cluster, its machines, or each day's GPU-hours."""
    total = gpus.sum(axis="columns")
    seldom_changes = (total.diff().abs() > 0).mean() < _SELDOM
    may_be_size = seldom_changes and not any(map(says_in_use, gpus.columns))
    may_be_machines = not any("gpu" in heading.lower() for heading in gpus.columns)
    for heading in table.columns.drop(gpus.columns):
        if may_be_size and re.search(_SHARE_IN_USE, heading):
            report.refuse(
                f"Beside {shown(heading)}, the GPUs may be the size of the cluster. Give the number that had a job, "
                "and head it gpus_in_use. If your column holds that already, name it in demand.gpus_column."
            )
        if may_be_machines and heading_key(heading) == "instancetype":
            report.refuse(f"Beside {shown(heading)}, the numbers may count machines. {_MULTIPLY}, and head it gpus.")
    are_bare_models = all(model_of(heading) == heading for heading in gpus.columns)
    is_daily = pd.Series(gpus.index).diff().median() >= DAY
    if are_bare_models and is_daily and total.mean() > _MANY_GPUS:
        first = gpus.columns[0]
        report.refuse(f'The numbers may be GPU-hours. Write each heading like "{first} gpus" or "{first} gpu_hours".')


def _name_unused(table: pd.DataFrame, used: list[str], others: list[str], report: Report) -> None:
    for heading in filter(None, table.columns):
        if re.fullmatch(_GROUP, heading) and table[heading].nunique() > 1:
            report.refuse(f"{shown(heading)} varies, but rows are not added up. Give the total at each time.")
        names_gpu = re.fullmatch(_TYPE, heading) or model_of(table[heading].iloc[0]) != UNTYPED
        if names_gpu and heading not in others + used:
            report.refuse(f"{shown(heading)} names a GPU. Give a column of GPUs for each model, like H100 gpus.")
    parts = f"(?!{' '.join(words(used[0]))} )" if len(words(used[0])) > 1 else ""  # running_gpus_small, of running_gpus
    name_unused(table, used + others, report, names=f"^{parts}{_TELLING_NAMES}", values=_TELLING_VALUES)
