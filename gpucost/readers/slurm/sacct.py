"""GPUs in use and queued over time, from Slurm's records of jobs."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, compress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from gpucost.errors import InputError
from gpucost.formulas._checks import Floats
from gpucost.readers.cells import CellError, is_missing, number
from gpucost.readers.histories import Demand
from gpucost.readers.series import Notes, check_span, progress
from gpucost.readers.slurm.job_records import FORMAT, read_records
from gpucost.readers.text import clean, shown
from gpucost.readers.times import DAY, HOUR, Where, each, read_times

MAX_YEARS = 20
MAX_GPUS = 1_000_000
UNTYPED = "type not stated"
_NO_TIME = {"", *"Unknown None unknown none UNKNOWN NONE N/A NA NaT nan null NULL - 0".split()}  # noqa: SIM905
_ELAPSED = re.compile(r"(?:(\d{1,5})-)?(?:(\d{1,6}):)?(\d\d?):(\d\d(?:\.\d+)?)")
_TRES = re.compile(r"(?:^|,) ?gres/gpu(?::([^=,]+))?=([^,;]*)", re.IGNORECASE)
_GRES = re.compile(r"(?:^|,)(?:gpu|7696487)(?::([^,(]+))?:(\d+)")  # old versions print a number for "gpu"
_SHOWS_GPUS = re.compile(r"gres/gpu=\d+,|gres/gpu:[^,]*,[a-fh-z]|^billing=.*,(mem|node)")  # though cut short with +
_STATES = "completed cancelled failed timeout out_of_memory node_fail preempted requeued running suspended pending"
Types = tuple[tuple[str, float], ...]


@dataclass(frozen=True, eq=False)
class _Jobs:
    """One file's jobs. Times are seconds, and NaN if there is none."""

    ids: list[str]
    types: list[Types]
    states: list[str]
    numbers: Floats  # rows of submit, start, end, GPUs held and GPUs asked for
    covered: tuple[float, float]


def read_sacct(paths: Sequence[Path], columns: Sequence[str] | None = None, *, timezone: str | None = None) -> Demand:
    """The demand in one cluster's files. `columns` names the fields of files that have no header."""
    notes, files = Notes(), []
    with progress(paths[0], 3 * len(paths) + 1) as done:
        for path in paths:
            notes.file = clean(path.name) if len(paths) > 1 else ""
            files.append(_read(path, columns, timezone, notes, done))
            done()
        return _demand([jobs for jobs in files if jobs], ", ".join(clean(path.name) for path in paths), notes)


def _demand(files: Sequence[_Jobs], names: str, notes: Notes) -> Demand:
    if not files:
        raise InputError(
            f"{names} has no job that started. Run sacct with -a for all users, and -S and -E for the period."
        )
    submit, start, end, gpus, asked = np.hstack([jobs.numbers for jobs in files])
    if not np.nansum(gpus * (end - start)):
        raise InputError(
            f"{names} has no job that ran on a GPU. If there were some, the site does not record them: ask for "
            "gres/gpu in AccountingStorageTRES."
        )
    covered = np.array(sorted(jobs.covered for jobs in files))
    check_span(covered.ravel(), lambda _: names, MAX_YEARS)
    first, last = covered.min(), covered.max()
    codes: dict[str, int] = {}
    ids = np.array([codes.setdefault(job, len(codes)) for jobs in files for job in jobs.ids])
    started = ~np.isnan(start)
    waited = np.fmin(np.where(started, start, end), last)
    queue = _once(ids, np.where(asked > 0, submit.clip(first), np.nan), waited, first)
    ran = _once(ids, start, end, first)
    if (ran[1] - ran[0] < end - start).any():
        notes.say("A job that is listed twice for the same time counts once.")

    gaps = np.column_stack([np.maximum.accumulate(covered[:-1, 1]), covered[1:, 0]]) - first
    gaps = gaps[gaps[:, 1] - gaps[:, 0] > DAY]
    edges = np.sort(np.concatenate([[0, last - first], gaps.ravel(), *ran[:, gpus > 0], *queue]))
    edges = edges[np.append(True, np.diff(edges) > 0)]
    known = np.searchsorted(gaps.ravel(), edges[:-1], "right") % 2 == 0
    hours, in_use, queued = (
        each[known] for each in (np.diff(edges) / HOUR, _level(edges, ran, gpus), _level(edges, queue, asked))
    )
    if len(gaps):
        notes.warn(
            f"The files leave {np.diff(gaps).sum() / DAY:,.1f} days between them. That time is unknown, and left out."
        )
    if queued @ hours > in_use @ hours:
        notes.warn(
            "More GPU-hours were queued than used. Jobs that are held, that depend on others or that belong to a large "
            "array wait without lacking a GPU. The queue is demand only if you set demand.count_queued."
        )
    by_type, by_outcome = defaultdict[str, float](float), defaultdict[str, float](float)
    kinds: dict[tuple[Types, str], int] = {}
    kind = [kinds.setdefault(key, len(kinds)) for jobs in files for key in zip(jobs.types, jobs.states, strict=True)]
    for (types, state), job_hours in zip(kinds, np.bincount(kind, (ran[1] - ran[0]) / HOUR).tolist(), strict=True):
        for name, count in types if job_hours else ():
            by_type[name] += count * job_hours
            by_outcome[state] += count * job_hours
    if any(re.search(r"\dg\.\d+gb", name) for name in by_type):
        notes.warn("Some jobs ran on MIG slices. Each slice counts as a whole GPU, which overstates demand.")
    if len(by_type.keys() - {UNTYPED}) > 1:
        notes.warn("GPUs of different types are added up as if they were alike. Choose one partition with sacct -r.")
    notes.say(
        f"{np.count_nonzero(np.bincount(ids[started & (gpus > 0)])):,} jobs held GPUs, over {hours.sum():,.1f} hours."
    )
    return Demand(
        start_hours=edges[:-1][known] / HOUR,
        hours=hours,
        gpus=in_use,
        queued=None if np.isnan(submit).all() else queued,
        gpu_hours_by_type=dict(sorted(by_type.items(), key=lambda item: -item[1])),
        gpu_hours_by_outcome=dict(sorted(by_outcome.items(), key=lambda item: -item[1])),
        **notes.fields(),
    )


def _once(ids: NDArray[np.int_], start: Floats, end: Floats, zero: float) -> Floats:
    """Rows of starts and ends from `zero`, without the time that an earlier record of the same job already has."""
    spans = np.where(end > start, np.array([start, end]) - zero, 0)
    # Each job gets its own stretch of one long line. Of two records that start together, the longer one counts.
    order = np.lexsort((-spans[1], spans[0], ids))
    shift = ids[order] * (spans.max() + 1)
    reached = np.append(0, np.maximum.accumulate(spans[1, order] + shift)[:-1]) - shift
    spans[0, order] = np.clip(reached, spans[0, order], spans[1, order])
    return spans


def _level(edges: Floats, spans: Floats, gpus: Floats) -> Floats:
    """The GPUs between each edge and the next."""
    up, down = (np.bincount(np.searchsorted(edges, times), gpus, len(edges)) for times in spans)
    return np.cumsum(up - down)[:-1].round(6) + 0.0


def _read(
    path: Path, columns: Sequence[str] | None, zone: str | None, notes: Notes, done: Callable[[], object]
) -> _Jobs | None:
    name, several = clean(path.name), bool(notes.file)
    headings, cells, lines = read_records(path, columns, notes)
    done()
    blank = [""] * len(lines)

    def where(index: int) -> str:
        return f"{name}, line {lines[index % len(lines)]}"

    submit, start, end = _times([cells.get(field, blank) for field in ("submit", "start", "end")], where, zone, notes)
    done()
    states = each(_outcome, cells.get("state", blank), where)
    pending = np.array([state == "pending" for state in states], bool)
    start[pending] = end[pending] = np.nan  # any times that they have are the scheduler's forecast
    if np.isnan(start).all():
        if several:
            notes.warn(f"{name} has no job that started, so its period is unknown.")
        return None
    if "gres" in cells and not any("gres/gpu" in cell for cell in set(cells["gpus"])):
        cells["gpus"], headings["gpus"] = cells["gres"], "allocgres"
    types = each(partial(_gpus, headings["gpus"]), cells["gpus"], where)
    totals = {kind: sum(count for _, count in kind) for kind in set(types)}
    gpus = np.array([totals[kind] for kind in types], float)
    requests = ["" if cell.endswith("+") else cell for cell in cells.get("asked", blank)]
    requested = each(lambda cell: sum(count for _, count in _gpus("reqtres", cell)), requests, where)
    asked = np.where(gpus > 0, gpus, requested)

    elapsed = np.array(each(partial(_elapsed, headings.get("elapsed", "")), cells.get("elapsed", blank), where))
    finished, latest = end.copy(), np.nanmax([submit, start, end])
    end = np.where(np.isnan(start + elapsed), end, start + elapsed)
    odd = np.flatnonzero((end < start) | (end > finished + HOUR + 60)).tolist()
    if len(odd) > (~np.isnan(start)).sum() / 100:
        fault = "the elapsed time is more than End minus Start"
        fault = "the job ends before it starts" if end[odd[0]] < start[odd[0]] else fault
        raise InputError(f"{where(odd[0])}: {fault}. Correct it, or check the order of the columns.")
    for index in odd:
        notes.drop(lines[index], "its times disagree", "Jobs whose start, end and elapsed time disagree are left out.")
    submit[odd] = start[odd] = end[odd] = finished[odd] = np.nan
    check_span(np.concatenate([start, end]), where, MAX_YEARS)
    endless = ~np.isnan(start) & np.isnan(end)
    end[endless] = np.fmax(latest, np.nanmax(np.fmax(start, end)))
    unsized = np.array([is_missing(cell) for cell in cells["gpus"]])
    ids = cells.get("id") or [f"line {line}" for line in lines]
    if "id" not in cells and several:
        raise InputError(f"{name} has no JobID, so a job in two files would count twice. Run sacct with {FORMAT}.")
    if "res" in headings["gpus"] and not any(re.search(r"\d", job) for job in ids):
        raise InputError(f"{where(0)}: the JobID holds no number. Check the order of the columns.")
    if cut := [index for index, job in enumerate(ids) if job.endswith("+") and "[" not in job]:
        raise InputError(f"{where(cut[0])}: the JobID is cut short with +, so steps look like jobs. Run sacct with -P.")
    doubts = {
        "Without JobID, steps look like jobs. The figures hold only if sacct was run with -X.": "id" not in cells
        and "res" in headings["gpus"],
        "The file has ReqTRES but no AllocTRES. Jobs may have held more GPUs than they asked for.": headings["gpus"]
        == "reqtres",
        "Jobs that have no end were taken to run until the last time in the file.": (endless & (gpus > 0)).any(),
        "Some jobs that ran have no record of their GPUs, and are left out.": headings["gpus"] != "allocgres"
        and (unsized & (end > start)).any(),
        "Jobs that never started are missing from the queue, since the file has no ReqTRES.": "asked" not in cells
        and (unsized & np.isnan(start) & ~np.isnan(submit)).any(),
        "An array that has not started counts as one job in the queue.": any(
            "[" in job for job in compress(ids, asked)
        ),
        "Shares of a GPU (gres/shard, gres/mps) are not counted.": any(
            re.search("gres/(shard|mps)", cell) for cell in set(cells["gpus"])
        ),
        "The clocks seem to have changed, which can overstate the peak then. Set demand.timezone.": (
            np.abs(end - finished) == HOUR
        ).any(),
    }
    for sentence in filter(doubts.get, doubts):
        notes.warn(sentence)
    if "cluster" in cells:
        ids = [f"{cluster} {job}" for cluster, job in zip(cells["cluster"], ids, strict=True)]
    covered = _covered(start, end, finished if "end" in cells else end, notes)
    return _Jobs(
        [job or f"{name} {line}" for job, line in zip(ids, lines, strict=True)],
        types,
        states,
        np.array([submit, start, end, gpus, asked]),
        covered,
    )


def _covered(start: Floats, end: Floats, finished: Floats, notes: Notes) -> tuple[float, float]:
    """The time that a file covers, with a warning for a part of it that may be incomplete."""
    order = np.argsort(start)[: (~np.isnan(start)).sum()]
    first, last = float(start[order[0]]), float(end[order].max())
    lead = np.fmin.reduce(np.append(finished, last)) - first
    if len(order) > 1 and lead > max((last - first) / 10, DAY / 2):
        notes.warn(
            f"This looks like a snapshot: no job ends in the first {lead / HOUR:,.0f} of its "
            f"{(last - first) / HOUR:,.0f} hours. Jobs that finished in that time seem to be missing, so demand is "
            "understated. Run sacct with -S, -E and -T."
        )
    if (idle := (start[order][1:] - np.maximum.accumulate(end[order])[:-1]).max(initial=0)) > 7 * DAY:
        notes.warn(
            f"No job ran for {idle / DAY:,.0f} days, which counts as no demand. If records are missing, split the "
            "file there."
        )
    return first, last


def _times(columns: list[list[str]], where: Where, zone: str | None, notes: Notes) -> Floats:
    """A row of whole seconds for each column. They are read together, so that all have one order of day and month."""
    cells = list(chain(*columns))
    given = bytes(cell not in _NO_TIME for cell in cells)
    seconds, places = np.full(len(cells), np.nan), np.flatnonzero(np.frombuffer(given, bool))
    if len(places):
        times = read_times(
            list(compress(cells, given)),
            lambda index: where(places[index]),
            timezone=zone,
            timezone_key="demand.timezone",
        )
        unset = (np.abs(times.seconds) < DAY) & (times.seconds.max() > 1e9)  # zero, printed as a date in 1970
        seconds[places] = np.where(unset, np.nan, times.seconds.round())
        check_span(seconds, where, MAX_YEARS)
        notes.say(times.understood)
        for warning in times.warnings:
            notes.warn(warning)
    return seconds.reshape(3, -1)


def _elapsed(heading: str, cell: str) -> float:
    if heading == "elapsedraw" and (raw := re.fullmatch(r"(\d{1,10}|\d{1,3}(?:[.,'\s]\d{3}){1,2})([.,]00?)?", cell)):
        return float(re.sub(r"\D", "", raw[1]))
    if heading == "elapsedraw" and re.fullmatch(r"\d([.,]\d{1,12})?[eE]\+?0?\d", cell):
        return round(float(cell.replace(",", ".")))
    if (match := _ELAPSED.fullmatch(cell)) and match[2]:
        days, hours, minutes, seconds = (float(part or 0) for part in match.groups())
        return round(days * DAY + hours * HOUR + minutes * 60 + seconds)
    return np.nan  # End tells instead, as when a spreadsheet has made this a time of day


def _gpus(heading: str, cell: str) -> Types:
    """A job's GPUs by type. The untyped entry is the total, not an addition to the typed ones.

    >>> _gpus("alloctres", "cpu=8,gres/gpu:a100=4,gres/gpu=4,gres/gpumem=80G")
    (('a100', 4),)
    """
    if is_missing(cell):
        return ()
    if "res" not in heading:
        if not 0 <= (count := number(cell, ".") or 0) <= MAX_GPUS:
            raise CellError(f"{shown(cell)} is not a number of GPUs; correct it")
        return ((UNTYPED, count),) if count else ()
    if len(cell) > 2000:
        raise CellError("this is far too long for a list of resources; check the order of the columns")
    if cell.endswith("+") and not _SHOWS_GPUS.search(cell):
        raise CellError("the list of resources is cut short with +, which can hide the GPUs; run sacct with -P")
    if heading != "allocgres" and "=" not in cell:
        raise CellError("this is no list of resources such as cpu=8,gres/gpu=1; check the order of the columns")
    entries = (_GRES if heading == "allocgres" else _TRES).findall(
        cell.rpartition(",")[0] if cell.endswith("+") else cell
    )
    if not all(re.fullmatch(r"\d{1,6}", count.strip()) for _, count in entries):
        raise CellError("the number of GPUs cannot be read; write it like gres/gpu=4")
    typed = [(clean(kind).lower(), int(count)) for kind, count in entries if kind]
    in_types = sum(count for _, count in typed)
    total = next((int(count) for kind, count in entries if not kind), in_types)
    split = [*typed, (UNTYPED, total - in_types)] if total >= in_types else [(UNTYPED, total)]
    return tuple(entry for entry in split if entry[1])


def _outcome(state: str) -> str:
    word = re.split(r"[ +.]", state.lower().replace("canceled", "cancelled"))[0]
    found = next((known for known in _STATES.split() if len(word) > 3 and known.startswith(word)), "other")
    return found.replace("_", " ") if state else "not stated"
