"""What was read from a file, as `gpucost inspect` and `gpucost.read` show it."""

from __future__ import annotations

import copy
import json
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from pydantic_core import to_jsonable_python

from gpucost._html import Html, bullets, folded, listing, prose
from gpucost._text import shown
from gpucost._words import count, duration, number, percent
from gpucost.errors import InputError
from gpucost.readers.detect import kind_of
from gpucost.readers.prices.sheet import read_prices
from gpucost.readers.text import WORKBOOK, starts_with
from gpucost.records.conventions import Conventions
from gpucost.records.fabrics import named_fabric
from gpucost.records.histories import HUNG, IDLE, METRICS, Activity, AllReduce, Availability, Demand, Requests
from gpucost.records.offers import Offer, PriceSheet
from gpucost.records.reading import Reading
from gpucost.report.bill import bill_figures, bill_summary
from gpucost.report.readings import offer_table, reading_report, to_mend
from gpucost.scenario import load
from gpucost.scenario.layers import Overrides, from_overrides
from gpucost.scenario.logs import read_log

if TYPE_CHECKING:
    import pandas as pd

Columns = Sequence[str] | None

_MOST_GPUS_LISTED = 32
_MOST_OFFERS_UNFOLDED = 25
_READING_KEYS = (
    "activity.interval_seconds", "demand.time_column", "demand.gpus_column", "demand.queued_column", "demand.timezone",
    "reading.date_order", "reading.decimal_mark", "reading.price_unit", "reading.term",
)  # fmt: skip


class _Contents(NamedTuple):
    """What one kind of file holds."""

    what: str  # completes "FILE is ..."
    figures: dict[str, Any]  # as JSON data
    summary: Html
    records: list[dict[str, Any]] | dict[str, Any]  # the table, by row or by column


class Inspection:
    """A price sheet or a log as it was read. It prints as `gpucost inspect` does, and `kind` says what it is."""

    def __init__(self, kind: str, name: str, reading: Reading, scenario_lines: list[str]) -> None:
        _, describe = _KINDS[kind]
        what, self._figures, summary, self._records = describe(reading)
        usage = listing("To use it, add to a scenario in the same folder:", scenario_lines)
        self.kind = kind
        self._reading = reading
        self._page = prose(f"{name} is {what}.") + summary + reading_report(reading) + usage

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each price of a sheet, or for each span of time in a log."""
        import pandas as pd

        return pd.DataFrame(self._records)

    def to_dict(self) -> dict[str, Any]:
        """What `gpucost inspect --json` prints."""
        return {
            "kind": self.kind,
            **copy.deepcopy(self._figures),
            "understood": list(self._reading.understood),
            "warnings": [*self._reading.warnings, *to_mend(self._reading)],
            "skipped": [asdict(skipped) for skipped in self._reading.skipped],
        }

    def __repr__(self) -> str:
        return self._page.text

    def _repr_html_(self) -> str:
        return self._page._repr_html_()


def read(
    path: str | Path, *, columns: Sequence[str] | None = None, nodes: int | None = None, overrides: Overrides = None
) -> Inspection:
    """Read a price sheet or a log, as `gpucost inspect` does.

    `columns` names the fields of a file without a header, and `nodes` the spot machines needed at once.
    `overrides` are the scenario keys that say how a file is written, such as `reading.date_order`.
    """
    return inspect_files([Path(path).expanduser()], columns, nodes, overrides)


def inspect_files(paths: Sequence[Path], columns: Columns, nodes: int | None, overrides: Overrides) -> Inspection:
    """Tell the first file's kind by its content, and read it. Only a bill or a history of demand may be several."""
    path, *more = paths
    if isinstance(columns, str):
        columns = [name.strip() for name in columns.split(",")]
    if nodes is not None and nodes < 1:
        raise InputError(f"nodes must be 1 or more, not {nodes}.")
    stated = _stated(overrides)
    names_demand = any(key.endswith("_column") for key in stated)
    kind = "gpu_demand" if names_demand else kind_of(path, columns).replace("sacct", "gpu_demand")
    section, _ = _KINDS[kind]
    if nodes and section != "spot":
        raise InputError(f"--nodes is for a history of spot availability, and {path.name} is not one. Leave it out.")
    if more and section != "demand":
        raise InputError(f"Only bills and histories of demand are read together, and {path.name} is not one.")

    conventions = Conventions(**_under("reading", stated))
    reading: Reading
    if section is None:
        reading = _read_sheet(path, columns, conventions)
    else:
        options = _under(section, stated) | {"columns": columns} | ({"nodes": nodes} if nodes else {})
        reading = read_log(f"{section}.file", paths, conventions, **options)
    name = f"{path.name}, with {count(len(more), 'more file')}," if more else path.name
    lines = _scenario_lines(paths, section, columns, nodes)
    lines += [f"{key}: {json.dumps(value)}" for key, value in stated.items()]
    return Inspection(kind, name, reading, lines)


def _stated(overrides: Overrides) -> dict[str, Any]:
    """The values of the overrides by key, checked as those of a scenario are."""
    values = {}
    for setting in from_overrides(overrides):
        if setting.key not in _READING_KEYS:
            raise InputError(f"{setting.name} does not apply to inspect. You can set {', '.join(_READING_KEYS)}.")
        values[setting.key] = setting.value
    if not values:
        return {}
    scenario = load(overrides=values)
    return {key: scenario.value(key) for key in values}


def _under(section: str, values: dict[str, Any]) -> dict[str, Any]:
    return {key.removeprefix(f"{section}."): value for key, value in values.items() if key.startswith(section)}


def _scenario_lines(paths: Sequence[Path], section: str | None, columns: Columns, nodes: int | None) -> list[str]:
    """The YAML with which a scenario names the files."""
    name = paths[0].name
    if len(paths) > 1:
        folder = os.path.commonpath([path.absolute().parent for path in paths])
        name = json.dumps([path.absolute().relative_to(folder).as_posix() for path in paths])
    elif not re.fullmatch(r"\w[\w.-]*\.[a-zA-Z]+", name):
        name = json.dumps(name)
    if section is None:
        return [f"prices: {name}"]
    lines = [f"{section}:", f"  file: {name}"]
    if columns and section != "network":
        lines.append(f"  columns: {json.dumps(columns)}")
    if nodes:
        lines.append(f"  nodes: {nodes}")
    return lines


def _read_sheet(path: Path, columns: Columns, conventions: Conventions) -> PriceSheet:
    try:
        return read_prices(path, columns, conventions)
    except InputError as error:
        if not starts_with(path, WORKBOOK):
            raise
        raise InputError(
            f"Only a price sheet is read from a workbook: save a log as CSV. If it is a price sheet: {error}"
        ) from None


def _prices(sheet: PriceSheet) -> _Contents:
    offers = offer_table(sheet.offers)
    if len(sheet.offers) > _MOST_OFFERS_UNFOLDED:
        offers = folded("The offers", offers)
    wordings = dict.fromkeys(offer.fabric for offer in sheet.offers if offer.fabric)
    networks = dict.fromkeys(map(_network_text, wordings))
    return _Contents(
        what=f"a price sheet with {count(len(sheet.offers), 'offer')}. Prices are per GPU-hour",
        figures={"offers": to_jsonable_python(sheet.offers)},
        summary=offers + bullets(networks) if networks else offers,
        records=[row for offer in sheet.offers for row in _price_rows(offer)],
    )


def _network_text(wording: str) -> str:
    """For machines of eight GPUs, so that each wording gets one line."""
    fabric = named_fabric(wording, 8)
    return f"The network {shown(wording)} counts as {fabric.name if fabric else 'not stated'}."


def _price_rows(offer: Offer) -> list[dict[str, Any]]:
    """A row for each way to pay for an offer."""
    details = to_jsonable_python(offer, exclude={"on_demand_per_gpu_hour", "spot_per_gpu_hour", "commitments"})
    prices = [("on_demand", np.nan, offer.on_demand_per_gpu_hour), ("spot", np.nan, offer.spot_per_gpu_hour)]
    prices += [("committed", term.term_months, term.per_gpu_hour) for term in offer.commitments]
    return [
        {"provider": offer.provider, "gpu": offer.gpu, "mode": mode, "term_months": months, "price_per_gpu_hour": price}
        | details
        for mode, months, price in prices
        if price is not None
    ]


def _activity(log: Activity) -> _Contents:
    means = {name: getattr(log, name) for name in METRICS}
    per_gpu = [float(mean) if np.isfinite(mean) else None for mean in log.per_gpu]

    lines = [f"Mean {METRICS[name]}: {percent(mean)}" for name, mean in means.items() if mean is not None]
    if 1 < log.gpus <= _MOST_GPUS_LISTED:
        lines.append("Each GPU: " + ", ".join("unknown" if mean is None else percent(mean) for mean in per_gpu))
    if log.busy_fraction is not None:
        lines += [f"{label}: {percent(log.idle[name])} of the time" for name, label in IDLE.items()]
    if log.hung_fraction:
        lines.append(f"{HUNG}: {percent(log.hung_fraction)} of the time")
    span = f" over {duration(log.known_hours)}" if log.known_hours else ""

    gpus, bins = np.indices(log.levels.shape)
    bin_hours = log.bin_seconds / 3600 if log.bin_seconds else np.nan
    return _Contents(
        what=f"a log of {count(log.gpus, 'GPU')}{span}",
        figures={"gpus": log.gpus, **means, "known_hours": log.known_hours, "per_gpu": per_gpu, "idle": log.idle},
        summary=bullets(lines),
        records={"gpu": gpus.ravel(), "start_hours": bins.ravel() * bin_hours, log.metric: log.levels.ravel()},
    )


def _demand(history: Demand) -> _Contents:
    used = float(history.gpus @ history.hours)
    hours = float(history.hours.sum())
    peak = float(history.gpus.max())
    queued = None if history.queued is None else float(history.queued @ history.hours)

    lines = [f"In use: {number(used, 5)} GPU-hours, a mean of {number(used / hours)} and a peak of {peak:g}"]
    if queued is not None:
        lines.append(f"Queued: {number(queued, 5)} GPU-hours")
    for label, split in (("By type", history.gpu_hours_by_type), ("By outcome", history.gpu_hours_by_outcome)):
        if split:
            lines.append(f"{label}: " + ", ".join(f"{name} {number(part, 4)}" for name, part in split.items()))
    contents = _Contents(
        what=f"a history of demand over {duration(hours)}",
        figures={
            "gpu_hours": used,
            "peak_gpus": peak,
            "known_hours": hours,
            "queued_gpu_hours": queued,
            "gpu_hours_by_type": history.gpu_hours_by_type,
            "gpu_hours_by_outcome": history.gpu_hours_by_outcome,
        },
        summary=bullets(lines),
        records={
            "start_hours": history.start_hours,
            "hours": history.hours,
            "gpus": history.gpus,
            "queued_gpus": np.nan if history.queued is None else history.queued,
        },
    )
    if bill := history.bill:
        return contents._replace(
            what=f"a cloud bill from {bill.days[0]} to {bill.days[-1]}",
            figures=contents.figures | bill_figures(bill),
            summary=contents.summary + bill_summary(bill),
        )
    return contents


def _all_reduce(test: AllReduce) -> _Contents:
    figures = {"gpus": test.gpus, "nodes": test.nodes, "peak_bus_gbytes_per_s": test.peak_bus_gbytes_per_s}
    return _Contents(
        what=f"an all-reduce test of {count(test.gpus, 'GPU')} on {count(test.nodes, 'node')}",
        figures=figures,
        summary=bullets([f"Peak bus bandwidth, out of place: {number(test.peak_bus_gbytes_per_s, 4)} GB/s"]),
        records=[figures],
    )


def _availability(history: Availability) -> _Contents:
    lines = [f"Preemptions: {history.interruptions:,}"]
    for label, value, as_text in (
        ("Available", history.available_fraction, percent),
        ("Mean time between preemptions", history.mean_up_hours, duration),
        ("Variation of that time (standard deviation / mean)", history.up_cv, number),
        ("Mean wait", history.mean_wait_hours, duration),
    ):
        lines.append(f"{label}: {'unknown' if value is None else as_text(value)}")
    return _Contents(
        what=f"a history of spot availability over {duration(history.known_hours)}",
        figures={
            "available_fraction": history.available_fraction,
            "mean_up_hours": history.mean_up_hours,
            "up_cv": history.up_cv,
            "mean_wait_hours": history.mean_wait_hours,
            "wait_cv": history.wait_cv,
            "interruptions": history.interruptions,
            "known_hours": history.known_hours,
        },
        summary=bullets(lines),
        records={"start_hours": np.arange(history.available.size) * history.tick_hours, "available": history.available},
    )


def _requests(log: Requests) -> _Contents:
    known = log.per_s[np.isfinite(log.per_s)]
    lines = [f"Mean: {number(log.mean_per_s)} a second"]
    if known.size:
        lines.append(f"Busiest minute: {number(known.max())} a second, in {duration(known.size / 60)} of whole minutes")
    return _Contents(
        what=f"a log of {count(round(log.requests), 'request')}",
        figures={"requests": log.requests, "mean_per_s": log.mean_per_s},
        summary=bullets(lines),
        records={"start_hours": np.arange(log.per_s.size) / 60, "requests_per_s": log.per_s},
    )


# Each kind of file: the section of a scenario whose `file` takes it, and what describes it.
_KINDS: dict[str, tuple[str | None, Callable[[Any], _Contents]]] = {
    "prices": (None, _prices),
    "gpu_activity": ("activity", _activity),
    "gpu_demand": ("demand", _demand),
    "bill": ("demand", _demand),
    "all_reduce": ("network", _all_reduce),
    "spot_availability": ("spot", _availability),
    "requests": ("inference", _requests),
}
