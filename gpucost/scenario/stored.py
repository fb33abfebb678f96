"""An earlier run, from its `results.json`: what it was given, what it decided, and its scenario where that survives."""

import glob
import json
from collections.abc import Hashable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, FiniteFloat, ValidationError
from pydantic_core import to_jsonable_python

from gpucost.errors import InputError
from gpucost.records.offers import Offer, PriceSheet
from gpucost.scenario.fields import FORMAT
from gpucost.scenario.layers import Inputs, from_overrides
from gpucost.scenario.loaded import STORED_SHEET, FileRecord, Readings, file_record
from gpucost.scenario.logs import NAMED_AFTER_HOSTS
from gpucost.scenario.model import Scenario, assemble
from gpucost.scenario.schema import about, keys

STATED = ("team file", "override")
_FOLDERS_UP = 3
_FOLDERS_DOWN = 3  # as in team/data/2026-10/bill.csv
_WORDING = {"unread", "may_be_worse", "may_be_better"}  # of an offer; they quote cells that no answer uses


@dataclass(frozen=True)
class StoredInput:
    value: Any  # as JSON data, in which a file is only its name
    origin: str


class StoredRun(BaseModel):
    """What is read of a `results.json`. The first release wrote no `built_on`, `offers` or `project`."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    path: Path
    version: str
    currency: str
    built_on: date | None = None
    inputs: dict[str, StoredInput]
    files: tuple[FileRecord, ...]
    offers: tuple[tuple[Offer, ...], ...] | None = None  # of each sheet under `prices`, in the sheet's currency
    decision: dict[str, Any]
    project: dict[str, Any] | None = None

    def value(self, key: str) -> Any:
        """An input, or None if that release did not have it."""
        return self.inputs[key].value if key in self.inputs else None


class _Cost(BaseModel):
    mean: FiniteFloat
    p10: FiniteFloat
    p90: FiniteFloat


class _StoredStep(BaseModel):
    action: str
    provider: str | None
    gpu: str
    gpus: int
    month: int
    signed_month: int
    term_months: float


class _PlanOfAnyRelease(BaseModel):
    """The least that a stored recommendation holds."""

    owned_gpus: int
    committed_gpus: int
    provider: str | None
    gpu: str | None
    term_months: float | None
    present_cost: _Cost
    steps: tuple[_StoredStep, ...] = ()


def open_results(path: str | Path) -> StoredRun:
    """Read a `results.json`, or the one in a build's folder."""
    path = Path(path).expanduser()
    if path.is_dir():
        path /= "results.json"
    try:
        data = json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path}: cannot read the results ({error.strerror}).") from None
    except (ValueError, RecursionError):
        raise InputError(f"{path} is not JSON. Name the results.json that gpucost build wrote.") from None
    if not isinstance(data, dict) or not isinstance(data.get("format"), int) or "inputs" not in data:
        raise InputError(f"{path} holds no inputs. Name the results.json that gpucost build wrote.")
    if data["format"] > FORMAT:
        raise InputError(f"{path}: format {data['format']} is newer than this gpucost reads ({FORMAT}). Upgrade it.")
    if "decision" not in data:
        raise InputError(f"{path} holds no decision. Build that scenario again, with --only decision.")
    try:
        stored = StoredRun.model_validate(data | {"path": path.absolute()})
        _PlanOfAnyRelease.model_validate(stored.decision.get("capacity", {}))
    except ValidationError as errors:
        place = ".".join(map(str, errors.errors()[0]["loc"])) or "the plan"
        raise InputError(f"{path}: {place} is missing or damaged. Use the file as gpucost build wrote it.") from None
    return stored


def offers_json(scenario: Scenario) -> list[list[dict[str, Any]]]:
    """The team's sheets as they were read, so that a run can be recomputed after they are edited."""
    sheets = scenario.loaded.sheets.values()
    left_out = {*_WORDING, "is_signed_today"}
    return [[to_jsonable_python(offer, exclude=left_out) for offer in sheet.offers] for sheet in sheets]


def recomputable(stored: StoredRun) -> Scenario | None:
    """The run's scenario, with today's defaults, or None if `rebuilt` cannot make it."""
    try:
        return rebuilt(stored)
    except InputError:
        return None


def rebuilt(stored: StoredRun) -> Scenario:
    """The run's scenario. It needs each file unchanged, except a sheet whose offers were stored."""
    stated = {key: each for key, each in stored.inputs.items() if each.origin in STATED and bears_on_decision(key)}
    known: dict[Hashable, Any] = {}
    for key, each in stated.items():
        records = [record for record in stored.files if record.key == key]
        if not records:
            continue
        if key == "workloads":
            raise InputError("its workloads read files of their own, which are not stored")
        if key == "prices" and stored.offers and len(stored.offers) == len(records):
            paths = [Path(record.sha256, record.name) for record in records]  # they name no file
            for path, record, offers in zip(paths, records, stored.offers, strict=True):
                known[STORED_SHEET, path] = PriceSheet(offers)
                known[file_record, key, path] = record
        else:
            paths = [_found(record, stored.path) for record in records]
        holds_one = key in keys() and about(key).holds == "file"
        stated[key] = replace(each, value=paths[0] if holds_one else paths)
    return from_stated(stated, known)


def bears_on_decision(key: str) -> bool:
    """A review looks back on another run, and changes nothing of this one."""
    return not key.startswith("review.") and key != "workload"


def from_stated(stated: Mapping[str, StoredInput], known: Readings) -> Scenario:
    """A scenario from checked values, with paths for its files. `known` is what has been read of those."""
    files = []
    others = []  # in a later layer, since a number that survived beside a file overrode what the file measures
    for key, each in stated.items():
        for setting in from_overrides({key: _as_written(key, each.value)}):
            setting = replace(setting, origin=each.origin, where="the inputs")
            if about(key).holds in ("file", "files"):
                files.append(setting)
            else:
                others.append(setting)
    return assemble(Inputs(None, (tuple(files), tuple(others))), known)


def _as_written(key: str, value: Any) -> Any:
    """A share above one is accepted only as a percentage."""
    if key not in keys() or not about(key).unit.startswith("%"):
        return value
    if isinstance(value, list):
        return [_as_written(key, end) for end in value]
    if isinstance(value, int | float) and value > 1:
        return f"{100 * value:.12f}%"
    return value


def _found(record: FileRecord, results: Path) -> Path:
    for path in _namesakes(Path(record.name).name, results):
        with suppress(InputError):
            if file_record(record.key, path).sha256 == record.sha256:
                return path
    name = "a file" if record.key in NAMED_AFTER_HOSTS else record.name
    raise InputError(f"{name} under {record.key} has changed, or is not beside the results or in a folder above")


def _namesakes(name: str, results: Path) -> Iterator[Path]:
    """Beside the results and above them, and in folders below those: a team's folder is often beside its book."""
    for up, folder in enumerate(results.resolve().parents[: _FOLDERS_UP + 1]):
        deepest = _FOLDERS_DOWN if up < 2 else 1
        for down in range(deepest + 1):
            pattern = "*/" * down + glob.escape(name)
            paths = glob.iglob(pattern, root_dir=folder)  # noqa: PTH207 (it passes over folders that are closed to us)
            yield from (folder / path for path in paths if (folder / path).is_file())
