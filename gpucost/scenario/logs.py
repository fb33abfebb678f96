"""Read the logs that a scenario names, and turn them into inputs. A reader is imported only if it is needed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from gpucost._text import clean
from gpucost._words import listed
from gpucost.errors import InputError
from gpucost.records.conventions import Conventions
from gpucost.records.histories import Activity, AllReduce, Availability, Demand, Requests, Spending
from gpucost.records.reading import Reading
from gpucost.scenario.fields import Settings

FILES = ("activity.file", "demand.file", "network.file", "spot.file", "inference.file")
NAMED_AFTER_HOSTS = ("activity.file", "demand.file", "network.file")  # or users, often, so the book leaves them out
_OPTIONS = ("columns", "interval_seconds", "nodes", "time_column", "gpus_column", "queued_column", "timezone")


@dataclass(frozen=True)
class Logs:
    """The team's own measurements, where it named a file. They are in the order of FILES."""

    activity: Activity | None
    demand: Demand | None
    all_reduce: AllReduce | None
    availability: Availability | None
    requests: Requests | None

    @property
    def bill(self) -> Spending | None:
        """If the history of demand is a cloud bill."""
        return self.demand.bill if self.demand else None


def read_logs(settings: Settings, conventions: Conventions, once: Callable[..., Any]) -> Logs:
    """`once` calls a function only if it has not yet done so with those arguments."""
    readings = []
    for key in FILES:
        section = getattr(settings, key.removesuffix(".file"))
        options = {name: value for name, value in section if name in _OPTIONS}
        readings.append(section.file and once(_for_a_scenario, key, section.file, conventions, **options))
    return Logs(*readings)


def read_log(key: str, paths: Sequence[Path], conventions: Conventions, **options: Any) -> Reading:
    """What is named under one of FILES. `options` are the keys of its section that say how to read it."""
    if key == "activity.file":
        from gpucost.readers.activity.cluster import read_activity

        return read_activity(paths, conventions=conventions, **options)
    if key == "demand.file":
        from gpucost.readers.demand.history import read_history

        return read_history(paths, conventions=conventions, **options)
    if key == "spot.file":
        from gpucost.readers.availability import read_availability

        return read_availability(paths[0], conventions=conventions, **options)
    if key == "inference.file":
        from gpucost.readers.requests import read_requests

        return read_requests(paths[0], conventions=conventions, **options)
    from gpucost.readers.nccl import read_all_reduce

    return read_all_reduce(paths[0])


def _for_a_scenario(key: str, files: Any, conventions: Conventions, **options: Any) -> Reading:
    """Refuse a log that no answer can rest on, and keep the names of hosts out of what is said of it."""
    paths = files if isinstance(files, tuple) else (files,)
    reading = read_log(key, paths, conventions, **options)
    names = listed([path.name for path in paths], most=3)
    if isinstance(reading, Availability) and reading.available_fraction == 0:
        raise InputError(f"{names}: the machines were never available. Check spot.nodes, or remove spot.file.")
    if isinstance(reading, Requests) and (reading.per_s > 0).sum() < 2:
        raise InputError(f"{names} has requests in under two whole minutes. Record a day or more.")
    if reading.refusals:
        raise InputError(f"{names}: {reading.refusals[0]}")
    return _unnamed(reading, paths) if key in NAMED_AFTER_HOSTS else reading


def _unnamed(reading: Reading, paths: tuple[Path, ...]) -> Reading:
    def scrub(text: str) -> str:
        for place, path in sorted(enumerate(paths, 1), key=lambda pair: -len(pair[1].name)):
            text = text.replace(clean(path.name), f"file {place}")
        return text

    return replace(
        reading,
        warnings=tuple(map(scrub, reading.warnings)),
        cautions=tuple(map(scrub, reading.cautions)),
        understood=tuple(map(scrub, reading.understood)),
    )


def measured_values(logs: Logs) -> dict[str, float]:
    """The inputs that the logs give. A test within one node says nothing of the network between nodes."""
    values = {}
    if logs.all_reduce and logs.all_reduce.nodes > 1:
        values["network.bus_gbytes_per_s"] = logs.all_reduce.peak_bus_gbytes_per_s
    if history := logs.availability:
        # With no interruption seen, the whole history stands in for the time to the first.
        up = history.mean_up_hours or history.known_hours * history.available_fraction
        values["spot.mean_up_hours"] = up
        for name in ("mean_wait_hours", "up_cv", "wait_cv"):
            if (value := getattr(history, name)) is not None:
                values[f"spot.{name}"] = min(value, 20) if name.endswith("cv") else value
    return values
