"""GPUs in use and queued over time, from Slurm's records of jobs."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from gpucost._text import clean
from gpucost._words import listed
from gpucost.errors import InputError
from gpucost.readers.demand.spans import add_up, known_periods
from gpucost.readers.log_cells import DAY, HOUR, refuse_any, to_numbers, to_seconds
from gpucost.readers.report import Report
from gpucost.readers.slurm.job_records import RECORD_AGAIN, read_jobs
from gpucost.records.conventions import UNSTATED, Conventions
from gpucost.records.histories import UNTYPED, Demand

_TIMES = ["submit", "start", "end"]
_STATES = "completed cancelled failed timeout out_of_memory node_fail preempted requeued running suspended pending"
_OUTCOMES = {state[:4]: state.replace("_", " ") for state in _STATES.split()} | {"": "not stated"}


def read_sacct(
    paths: Sequence[Path],
    columns: Sequence[str] | None = None,
    *,
    timezone: str | None = None,
    conventions: Conventions = UNSTATED,
) -> Demand:
    """The demand in one cluster's files. `columns` names the fields of files that have no header."""
    report = Report()
    files, periods = [], []
    for path in paths:
        name = clean(path.name)
        cells = _without_steps(read_jobs(path, columns, report), name, is_alone=len(paths) == 1)
        jobs = _times(cells, name, timezone, conventions, report)
        cells = cells.loc[jobs.index]
        jobs = jobs.join(_gpus(cells, jobs["start"].notna(), name, conventions, report))
        problem = "starts a job that has stopped but has no end. Give each such job its end, or remove their rows."
        refuse_any(jobs["lacks_its_end"] & (jobs["gpus"] > 0), cells["start"], name, problem)
        files.append(jobs)
        periods.append(_period(jobs, name, report))
    known = known_periods(periods, report)
    jobs = pd.concat(files, ignore_index=True)
    jobs["id"] = jobs["id"].factorize()[0]
    ran = _once(jobs)
    if ran.empty:
        names = listed(clean(path.name) for path in paths)
        raise InputError(f"{names} has no job that ran on a GPU. Slurm needs gres/gpu in AccountingStorageTRES.")
    held = ran.explode("types")
    held[["type", "gpus"]] = pd.DataFrame(held["types"].tolist(), held.index)
    waited_until = jobs["start"].fillna(jobs["end"]).fillna(known.max())
    waiting = _once(jobs.assign(start=jobs["submit"], end=waited_until, gpus=jobs["asked"]))
    demand = add_up(held, known=known, waiting=waiting if jobs["submit"].notna().any() else None)
    if any(re.search(r"\dg\.\d+gb", name) for name in demand.gpus_by_type):
        report.caution("Some jobs ran on MIG slices. Each slice counts as a whole GPU, which overstates demand.")
    report.say(f"{ran['id'].nunique():,} jobs held GPUs. Each counts once, however many steps or rows it has.")
    gpu_hours = ran["gpus"] * (ran["end"] - ran["start"]) / HOUR
    by_outcome = gpu_hours.groupby(ran["outcome"]).sum().sort_values(ascending=False)
    return replace(demand, gpu_hours_by_outcome=dict(zip(by_outcome.index, by_outcome, strict=True)), **report.fields())


def _without_steps(cells: pd.DataFrame, name: str, *, is_alone: bool) -> pd.DataFrame:
    """The rows of jobs, with every field. Steps repeat their job's GPUs."""
    if "id" not in cells and ("held" in cells or not is_alone):
        raise InputError(f"{name} has no JobID, so steps and repeated jobs would count twice. {RECORD_AGAIN}")
    absent = dict.fromkeys(["cluster", "state", "submit", "end"], "") | {"id": cells.index.astype(str)}
    cells = cells.assign(**{field: text for field, text in absent.items() if field not in cells})
    ids = cells["id"]
    refuse_any(ids == "", cells["start"], name, "starts a job that has no id. Give it one, or remove the row.")
    if "held" in cells:
        is_whole = ids.str.fullmatch(r"\d+_\[.*|\d+([_+]\d+)?([.,].*)?")
        refuse_any(~is_whole, ids, name, f"is cut short, or is not a JobID. {RECORD_AGAIN}")
        job = ids.str.replace(r"^([\d_+]+)[.,].*", r"\1", regex=True)
        is_listed = (job == ids).groupby(job).transform("any")
        refuse_any(~is_listed, ids, name, f"is a step whose job is not in the file. {RECORD_AGAIN}")
        cells = cells[job == ids]
    if cells.empty:
        raise InputError(f"{name} has no job. Run sacct with -a for all users, and -S and -E for the period.")
    return cells


def _times(cells: pd.DataFrame, name: str, zone: str | None, reading: Conventions, report: Report) -> pd.DataFrame:
    """Each job's id, outcome, and times in seconds. A job that never started has no start."""
    jobs = pd.DataFrame({"id": cells["cluster"] + " " + cells["id"]})
    jobs["outcome"] = cells["state"].str[:4].str.lower().map(_OUTCOMES).fillna("other")
    for time in _TIMES:
        is_unset = cells[time].str.contains("^0$|^1970-01-01|^1969-12-31")
        jobs[time] = to_seconds(cells[time].mask(is_unset, ""), name, zone, reading)
    elapsed = pd.Series(np.nan, cells.index)
    if "seconds" in cells:  # which are whole, so a mark before three digits groups them
        elapsed[:] = to_numbers(cells["seconds"].str.replace(r"[.,](\d{3})\b", r"\1", regex=True), name, reading)
    elif "elapsed" in cells:
        parts = cells["elapsed"].str.extract(r"^(?:([0-9]+)-)?([0-9]+):([0-9]{2}):([0-9]{2})$").astype(float)
        elapsed = parts.fillna({0: 0}) @ [DAY, HOUR, 60, 1]

    jobs.loc[jobs["outcome"] == "pending", ["start", "end"]] = np.nan  # any that they have are the scheduler's forecast
    # With -T, a job that was still queued at -E keeps its later Start, and gets that time as its End.
    is_queued = (jobs["start"] > jobs["end"]) & (jobs["end"] == jobs["end"].max()) & (elapsed.fillna(0) == 0)
    jobs.loc[is_queued & ("held" in cells), "start"] = np.nan
    end = (jobs["start"] + elapsed).fillna(jobs["end"])  # which no suspension or change of the clocks lengthens
    if ((end - jobs["end"]).abs() == HOUR).any() and not zone:
        report.warn("The clocks seem to have changed, which can overstate the peak then. Set demand.timezone.")
    is_odd = (end < jobs["start"]) | (end > jobs["end"] + HOUR + 60)
    if is_odd.sum() > jobs["start"].count() / 100:
        refuse_any(is_odd, cells["start"], name, "starts a job whose end and elapsed time disagree. Check the columns.")
    if is_odd.any():
        report.warn(f"{name}: {is_odd.sum():,} jobs are left out, since their times disagree.", jobs.index[is_odd][0])
    jobs = jobs.assign(end=end)[~is_odd]
    is_running = jobs["start"].notna() & jobs["end"].isna()
    jobs["lacks_its_end"] = is_running & jobs["outcome"].isin(["completed", "cancelled", "failed", "timeout"])
    jobs.loc[is_running, "end"] = jobs[_TIMES].max().max()
    if is_running.any():
        report.warn("Jobs that have no end were taken to run until the last time in the file.")
    return jobs


def _gpus(cells: pd.DataFrame, ran: pd.Series, name: str, conventions: Conventions, report: Report) -> pd.DataFrame:
    """The GPUs that each job held, in all and by type, and those that it asked for."""
    if "held" not in cells:
        gpus = pd.Series(to_numbers(cells["gpus"], name, conventions), cells.index)
        refuse_any(ran & ~gpus.between(0, 1e6), cells["gpus"], name, "is not a number of GPUs. Correct it.")
        names = cells["type"].map(clean).str.lower().replace("", UNTYPED) if "type" in cells else [UNTYPED] * len(cells)
        return pd.DataFrame({"gpus": gpus, "asked": gpus, "types": [(pair,) for pair in zip(names, gpus, strict=True)]})
    held = cells["held"]
    is_whole = held.str.fullmatch(r"([^=,]+=[\w.]+(,|$))*") & ~held.str.contains(r"gres/gpu(?::[^=]*)?=\d*[^\d,]")
    refuse_any(~is_whole, held, name, f"is cut short, or is not a list like cpu=8,gres/gpu=1. {RECORD_AGAIN}")
    if (ran & (held == "")).any() or held.str.contains("gres/shard|gres/mps").any():
        report.caution("Jobs with no AllocTRES, or with only shares of a GPU (gres/shard, gres/mps), are left out.")
    if "asked" not in cells and (~ran & (held == "") & (cells["submit"] != "")).any():
        report.warn("Jobs that never started are missing from the queue, since the file has no ReqTRES.")
    asked = held.mask(held == "", cells.get("asked", ""))
    types = {cell: gpus_by_type(cell) for cell in asked.unique()} | {"": ()}
    totals = {cell: float(sum(count for _, count in pairs)) for cell, pairs in types.items()}
    return pd.DataFrame({"gpus": held.map(totals), "asked": asked.map(totals), "types": held.map(types)})


def gpus_by_type(resources: str) -> tuple[tuple[str, int], ...]:
    """The untyped entry is the total, not an addition to the typed ones.

    >>> gpus_by_type("cpu=8,gres/gpu:a100=4,gres/gpu=4,gres/gpumem=80G")
    (('a100', 4),)
    """
    entries = re.findall(r"gres/gpu(?::([^=,]+))?=(\d{1,6})(?=,|$)", resources.lower())
    counts = {clean(kind): int(count) for kind, count in entries}
    total = counts.pop("", 0)
    counts[UNTYPED] = total - sum(counts.values())
    return tuple((kind, count) for kind, count in counts.items() if count > 0)


def _period(jobs: pd.DataFrame, name: str, report: Report) -> list[float]:
    """The time that a file covers, with a caution if jobs seem to be missing from it."""
    started = jobs.dropna(subset="start").sort_values("start")
    first, last = started["start"].min(), started["end"].max()
    if not 0 < last - first < 20 * 365 * DAY:
        raise InputError(f"{name} has no job that ran, or spans over 20 years. Check its dates, and sacct's -S and -E.")
    if len(started) > 1 and started["end"].min() - first > max((last - first) / 10, DAY / 2):
        report.caution(
            "This looks like a snapshot: no job ends in the first part of the file. Jobs that finished then seem to "
            "be missing, so demand is understated. Run sacct with -S, -E and -T."
        )
    days = (started["start"] - started["end"].cummax().shift()).max() / DAY
    if days > 7:
        report.caution(f"No job ran for {days:,.0f} days. That counts as no demand, unless you split the file there.")
    return [first, last]


def _once(spans: pd.DataFrame) -> pd.DataFrame:
    """The spans with GPUs, without the time that an earlier record of the same job has."""
    spans = spans[(spans["end"] > spans["start"]) & (spans["gpus"] > 0)].sort_values("start")
    reached = spans.groupby("id")["end"].cummax().groupby(spans["id"]).shift()
    spans = spans.assign(start=np.fmax(spans["start"], reached))
    return spans[spans["end"] > spans["start"]]
