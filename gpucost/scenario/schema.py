"""A flat view of the scenario's fields, for the loader, the assumptions tables and the reference page."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin

from gpucost._files import data_rows
from gpucost.scenario.fields import Settings
from gpucost.scenario.types import Section

Holds = Literal["value", "text", "file", "files", "map"]


@dataclass(frozen=True)
class Key:
    name: str
    label: str
    unit: str
    unset: str | None
    holds: Holds
    entry: type[Section] | None  # what each entry of a map holds, if it is not a number
    choices: tuple[str, ...]


@dataclass(frozen=True)
class Default:
    value: Any
    kind: str
    as_of: str
    source: str


def _parts(annotation: Any) -> Iterator[Any]:
    """A type and all that is nested in it, without the validators of an Annotated."""
    yield annotation
    inner = get_args(annotation)
    if get_origin(annotation) is Annotated:
        inner = inner[:1]
    for part in inner:
        yield from _parts(part)


def _is_section(part: Any) -> bool:
    return isinstance(part, type) and get_origin(part) is None and issubclass(part, Section)


@cache
def sections() -> dict[str, type[Section]]:
    found: dict[str, Any] = {name: field.annotation for name, field in Settings.model_fields.items()}
    return {name: model for name, model in found.items() if _is_section(model)}


def _holds(parts: list[Any]) -> Holds:
    containers = [get_origin(part) for part in parts]
    if dict in containers:
        return "map"
    if Path in parts:
        return "files" if tuple in containers else "file"
    is_text = any(part is str or isinstance(part, str) for part in parts)  # free text, or a choice of words
    return "text" if is_text and tuple not in containers else "value"


def keys_of(model: type[Section], prefix: str = "") -> Iterator[Key]:
    """The keys of one section, without those of the sections inside it."""
    for name, field in model.model_fields.items():
        extra = field.json_schema_extra
        if not isinstance(extra, dict):
            continue
        parts = list(_parts(field.annotation))
        yield Key(
            name=prefix + name,
            label=field.description or name,
            unit=str(extra["unit"]),
            unset=None if extra["unset"] is None else str(extra["unset"]),
            holds=_holds(parts),
            entry=next(filter(_is_section, parts), None),
            choices=tuple(part for part in parts if isinstance(part, str)),
        )


@cache
def keys() -> dict[str, Key]:
    found = list(keys_of(Settings))
    for name, model in sections().items():
        found += keys_of(model, name + ".")
    return {key.name: key for key in found}


@cache
def defaults() -> dict[str, Default]:
    """The default team. Amounts of money are in USD."""
    found = {}
    for row in data_rows("scenario.csv"):
        is_text = keys()[row["key"]].holds == "text"
        value = row["value"] if is_text else json.loads(row["value"])
        found[row["key"]] = Default(value, row["kind"], row["as_of"], row["source"])
    return found
