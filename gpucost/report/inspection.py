"""What `gpucost inspect` prints about a file."""

import json
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from gpucost._words import count, duration, number, percent
from gpucost.errors import InputError
from gpucost.readers.detect import kind_of
from gpucost.readers.histories import Reading
from gpucost.readers.offers import PriceSheet
from gpucost.report.html import Html, bullets, prose
from gpucost.report.inputs import offer_table, reading_report
from gpucost.training.activity import IDLE, METRICS

Columns = Sequence[str] | None


@dataclass(frozen=True)
class _Found:
    what: str
    section: str  # of the scenario, whose `file` takes it
    reading: Reading | PriceSheet
    data: dict[str, Any]
    figures: Html


def describe(path: Path, columns: Columns, nodes: int | None) -> tuple[dict[str, Any], str]:
    """The file's contents as JSON data, and as text."""
    kind = kind_of(path, columns).replace("sacct", "gpu_demand")
    if nodes and kind != "spot_availability":
        raise InputError(f"--nodes is for a history of spot availability, and {path.name} is not one. Leave it out.")
    readers = {"prices": _prices, "gpu_activity": _activity, "gpu_demand": _demand, "requests": _requests}
    if kind in readers:
        found = readers[kind](path, columns)
    else:
        found = _all_reduce(path) if kind == "all_reduce" else _availability(path, columns, nodes)
    name = path.name if re.fullmatch(r"\w[\w.-]*\.[a-zA-Z]+", path.name) else json.dumps(path.name)
    lines = [f"{found.section}:", f"  file: {name}"] if found.section else [f"prices: {name}"]
    lines += [f"  columns: {json.dumps(columns)}"] * bool(columns and found.section not in ("", "network"))
    lines += [f"  nodes: {nodes}"] * bool(nodes)
    page = prose(f"{path.name} is {found.what}.") + found.figures + reading_report(found.reading)
    data = {
        "kind": kind,
        **found.data,
        "understood": found.reading.understood,
        "warnings": found.reading.warnings,
        "skipped": [asdict(skipped) for skipped in found.reading.skipped],
    }
    return data, page.text + "\n\nTo use it, add to a scenario in the same folder:\n  " + "\n  ".join(lines)


def _picked(reading: Reading, names: str) -> dict[str, Any]:
    return {name: getattr(reading, name) for name in names.split()}


def _prices(path: Path, columns: Columns) -> _Found:
    from gpucost.readers.prices.sheet import read_prices

    sheet = read_prices(path, columns)
    offers = [asdict(offer) | {"as_of": offer.as_of and offer.as_of.isoformat()} for offer in sheet.offers]
    what = f"a price sheet with {count(len(offers), 'offer')}. Prices are per GPU-hour"
    return _Found(what, "", sheet, {"offers": offers}, offer_table(sheet.offers))


def _activity(path: Path, columns: Columns) -> _Found:
    from gpucost.readers.activity import read_activity

    log = read_activity([path], columns)
    each = [float(value) if np.isfinite(value) else None for value in log.per_gpu]
    data = _picked(log, f"gpus {' '.join(METRICS)} known_hours")
    data.update(per_gpu=each, idle=log.idle)
    lines = [f"Mean {label}: {percent(data[name])}" for name, label in METRICS.items() if data[name] is not None]
    if 1 < log.gpus <= 32:
        lines.append("Each GPU: " + ", ".join("unknown" if value is None else percent(value) for value in each))
    if log.busy_fraction is not None:
        lines += [f"{label}: {percent(log.idle[name])} of the time" for name, label in IDLE.items()]
    span = f" over {duration(log.known_hours)}" if log.known_hours else ""
    return _Found(f"a log of {count(log.gpus, 'GPU')}{span}", "activity", log, data, bullets(lines))


def _demand(path: Path, columns: Columns) -> _Found:
    from gpucost.readers.demand.history import read_history

    history = read_history([path], columns=columns)
    used, hours = float(history.gpus @ history.hours), float(history.hours.sum())
    data: dict[str, Any] = {"gpu_hours": used, "peak_gpus": float(history.gpus.max()), "known_hours": hours}
    data["queued_gpu_hours"] = None if history.queued is None else float(history.queued @ history.hours)
    lines = [
        f"In use: {number(used, 5)} GPU-hours, a mean of {number(used / hours)} and a peak of {data['peak_gpus']:g}"
    ]
    if history.queued is not None:
        lines.append(f"Queued: {number(data['queued_gpu_hours'], 5)} GPU-hours")
    for by, split in (("type", history.gpu_hours_by_type), ("outcome", history.gpu_hours_by_outcome)):
        data[f"gpu_hours_by_{by}"] = split
        lines += [f"By {by}: " + ", ".join(f"{name} {number(h, 4)}" for name, h in split.items())] * bool(split)
    return _Found(f"a history of demand over {duration(hours)}", "demand", history, data, bullets(lines))


def _all_reduce(path: Path) -> _Found:
    from gpucost.readers.nccl import read_all_reduce

    test = read_all_reduce(path)
    what = f"an all-reduce test of {count(test.gpus, 'GPU')} on {count(test.nodes, 'node')}"
    figure = bullets([f"Peak bus bandwidth, out of place: {number(test.peak_bus_gbytes_per_s, 4)} GB/s"])
    return _Found(what, "network", test, _picked(test, "gpus nodes peak_bus_gbytes_per_s"), figure)


def _availability(path: Path, columns: Columns, nodes: int | None) -> _Found:
    from gpucost.readers.availability import read_availability

    history = read_availability(path, nodes, columns)
    data = _picked(history, "available_fraction mean_up_hours up_cv mean_wait_hours wait_cv interruptions known_hours")
    lines = [f"Interruptions: {history.interruptions:,}"]
    for name, label, words in (
        ("available_fraction", "Available", percent),
        ("mean_up_hours", "Mean time between interruptions", duration),
        ("up_cv", "Its burstiness (CV)", number),
        ("mean_wait_hours", "Mean wait", duration),
    ):
        lines.append(f"{label}: {'unknown' if data[name] is None else words(data[name])}")
    what = f"a history of spot availability over {duration(history.known_hours)}"
    return _Found(what, "spot", history, data, bullets(lines))


def _requests(path: Path, columns: Columns) -> _Found:
    from gpucost.readers.requests import read_requests

    log = read_requests(path, columns)
    lines, known = [f"Mean: {number(log.mean_per_s)} a second"], log.per_s[np.isfinite(log.per_s)]
    if known.size:
        lines.append(f"Busiest minute: {number(known.max())} a second, in {duration(known.size / 60)} of whole minutes")
    what = f"a log of {count(round(log.requests), 'request')}"
    return _Found(what, "inference", log, _picked(log, "requests mean_per_s"), bullets(lines))
