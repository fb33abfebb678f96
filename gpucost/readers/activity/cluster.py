"""The readings of all files as one cluster, in which each GPU counts once."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from gpucost._text import clean
from gpucost.errors import InputError
from gpucost.readers.activity.columns import NAMED, UNNAMED, metric_of
from gpucost.readers.activity.hangs import hung_fraction
from gpucost.readers.activity.table import DATE_LINE, RECORD, Piece, open_layout, read_pieces
from gpucost.readers.logs import is_json, read_series
from gpucost.readers.report import Report
from gpucost.readers.text import head
from gpucost.records.activity import Track, describe
from gpucost.records.conventions import UNSTATED, Conventions
from gpucost.records.histories import BUSY, ENGINE, METRICS, Activity

_MOST_IN_A_MACHINE = 16
_MOST_SECONDS = 5 * 8760 * 3600


def read_activity(
    paths: Sequence[Path],
    columns: Sequence[str] | None = None,
    interval_seconds: float | None = None,
    conventions: Conventions = UNSTATED,
) -> Activity:
    """One cluster's activity. `columns` serves files without a header, and `interval_seconds` those without times."""
    name = clean(paths[0].name) if len(paths) == 1 else "activity.file"
    report = Report()
    is_timed = True
    pieces = []
    periods = []  # of the files that do not name their GPUs, each of which is a machine
    for number, path in enumerate(dict.fromkeys(paths), 1):
        report.part = f"file {number}" if len(paths) > 1 else ""
        found, has_times = _read_file(path, columns, interval_seconds, conventions, report)
        is_timed &= has_times or bool(interval_seconds)
        pieces += [(gpu if gpu.endswith(NAMED) else f"{gpu} in {number}", rows) for gpu, rows in found]
        if unnamed := [rows.index for gpu, rows in found if not gpu.endswith(NAMED)]:
            periods.append((min(times.min() for times in unnamed), max(times.max() for times in unnamed)))
    if len(periods) > 1:
        if max(start for start, _ in periods) > min(end for _, end in periods):
            raise InputError(f"{name} has logs of different periods and no uuid. Make one file per machine.")
        report.warn("The logs have no uuid, so each file counts as a machine. Check that none is a copy of another.")
    if not is_timed:
        report.warn("The log has no times, so its length and its gaps are unknown. Set activity.interval_seconds.")
    ends = [end for _, rows in pieces for end in (rows.index.min(), rows.index.max())]
    if ends and not max(ends) - min(ends) < _MOST_SECONDS:
        raise InputError(f"{name} spans more than 5 years, or only a part of it has dates. Check the times.")
    gpus = {gpu: _in_order(rows, name, report) for gpu, rows in _joined(pieces)}
    return _activity(gpus, is_timed, name, report)


def _read_file(
    path: Path, columns: Sequence[str] | None, interval: float | None, rules: Conventions, report: Report
) -> tuple[list[Piece], bool]:
    """Each GPU's readings, and whether the file has times."""
    name = clean(path.name)
    top = head(path)
    if is_json(top):
        return list(_joined(_of_prometheus(path, name, report))), True
    layout = open_layout(top, columns, name)
    used = [clean(layout.headings[column.position]) for column in layout.readings if not column.gpu]
    report.say(f"The readings are from {', '.join(used) or 'a column for each GPU'}.")
    is_dated = not layout.times and len(re.findall(f"(?m)^{DATE_LINE}$", top)) > 1
    has_times = is_dated or bool(layout.times)
    found = []
    for gpu, rows in _joined(read_pieces(path, layout, is_dated, rules, report)):
        places = _places(rows, bool(layout.times), name, report) if gpu.endswith(UNNAMED) else None
        for place, own in [("", rows)] if places is None else rows.groupby(places):
            if not has_times:
                own.index = pd.Index(np.arange(len(own)) * float(interval or 1))
            is_in_order = own.index.is_monotonic_increasing or own.index.is_monotonic_decreasing
            if not (is_in_order or gpu.endswith(NAMED) or own.index.unique().is_monotonic_increasing):
                mend = "Give a file for each machine, in order, without any hour that a change of the clocks repeated."
                raise InputError(f"{name} goes back in time, and has no uuid. {mend}")
            found.append((f"{gpu}{place}", own))
    return found, has_times


def _of_prometheus(path: Path, name: str, report: Report) -> Iterator[Piece]:
    for labels, values in read_series(path, report):
        if "__name__" not in labels or not labels.keys() & {"UUID", "gpu"}:
            raise InputError(f"{name} has a series with no metric name or GPU label. Query without functions like avg.")
        gpu = labels.get("UUID") or [labels.get(key) for key in ("Hostname", "hostname", "node", "instance", "gpu")]
        mig = f"GPU-I{labels['GPU_I_ID']} " if labels.get("GPU_I_ID") else ""
        if metric := metric_of(str(labels["__name__"])):
            yield f"{mig}{gpu}{NAMED}", (values / metric[1]).to_frame(metric[0])


def _joined(pieces: Iterable[Piece]) -> Iterator[Piece]:
    found = defaultdict(list)
    for gpu, rows in pieces:
        if rows.index.notna().any() and "GPU-CI" not in gpu:  # which is a part of a MIG slice
            found[gpu].append(rows[rows.index.notna()])
    for gpu in sorted(found, key=lambda gpu: (len(gpu), gpu)):
        yield gpu, pd.concat(found.pop(gpu))


def _places(rows: pd.DataFrame, is_stamped: bool, name: str, report: Report) -> np.ndarray | None:
    """Where no column names the GPU, the rows of one sample share a header, or follow each other at once."""
    steps = np.abs(np.diff(rows.index, prepend=-np.inf))
    apart = np.clip(np.quantile(steps[1:], 0.97) / 3, 0.005, 0.9) if is_stamped and len(rows) > 1 else 0
    places = rows.groupby(np.cumsum(steps > apart)).cumcount().to_numpy()
    is_unclear = not (rows.index % 60).any() if is_stamped else places.max() == len(rows) - 1
    if places.max() < _MOST_IN_A_MACHINE and not (places.any() and is_unclear):
        return places
    if is_stamped:
        raise InputError(f"{name} does not show which GPU each row belongs to. {RECORD}")
    report.caution("The log names no GPUs, so it counts as one GPU. If it covers more, add an index column.")
    return None


def _in_order(rows: pd.DataFrame, name: str, report: Report) -> pd.DataFrame:
    """One GPU's valid readings, once for each time. Copies are usual, as when it passes from one pod to the next."""
    if not (rows.index.is_monotonic_increasing and rows.index.is_unique):
        by_time = rows.groupby(level=0)
        if (by_time.max() > by_time.min()).mean().max() > 0.05:
            raise InputError(f"{name} gives one GPU different readings at one time. Log the uuid and the seconds too.")
        rows = by_time.first()
    looks_like_a_ratio = BUSY in rows and rows[BUSY].max() <= 0.01 and rows[BUSY].between(0, 0.01, "neither").any()
    if looks_like_a_ratio or ((rows > 2) & (rows <= 100)).mean().max() > 0.1:
        raise InputError(f"{name} is in the wrong unit. Give utilization in percent, and DCGM activity from 0 to 1.")
    rows = rows.where((rows >= 0) & (rows <= 1)).dropna(axis="columns", how="all")
    if ENGINE in rows and BUSY not in rows:
        rows = rows.rename(columns={ENGINE: BUSY})
    if rows.filter(list(METRICS)).isna().any(axis=None):
        report.warn("Some readings are missing or out of range. They count as unknown, not as idle.")
    return rows


def _activity(gpus: dict[str, pd.DataFrame], is_timed: bool, name: str, report: Report) -> Activity:
    if any(BUSY in rows and "GPU-I" not in gpu and not gpu.endswith(NAMED) for gpu, rows in gpus.items()):
        gpus = {gpu: rows for gpu, rows in gpus.items() if "GPU-I" not in gpu}  # dcgmi lists MIG slices beside the GPU
    if any("GPU-I" in gpu for gpu in gpus):
        report.caution("Each MIG slice counts as one GPU here, though it is only a part of one.")
    metrics = [metric for metric in METRICS if any(metric in rows for rows in gpus.values())]
    tracks = {metric: [_track(rows[metric]) for rows in gpus.values() if metric in rows] for metric in metrics}
    if not tracks and report.skipped:
        raise InputError(f"{name} has no line that matches its header or --columns. Name every field, in order.")
    if not tracks:
        mig = "With MIG, nvidia-smi reports none: record with dcgmi dmon -e 1001,1002,1004."
        raise InputError(f"{name} has no reading of activity, which is not the same as idle. {mig}")
    if unknown := len(gpus) - len(tracks[metrics[0]]):
        report.caution(f"{unknown:,} of {len(gpus):,} GPUs have no readings, as with MIG. Their idle time is unknown.")
    activity = describe(tracks, is_timed, report.warn)
    hung = hung_fraction([rows for rows in gpus.values() if BUSY in rows], is_timed)
    return replace(activity, hung_fraction=hung, **report.fields())


def _track(values: pd.Series) -> Track:
    valid = values.dropna()
    step = round(float(np.median(np.diff(valid.index))), 4) if len(valid) > 1 else 0
    return Track(valid.index.to_numpy(float), valid.to_numpy(float), step)
