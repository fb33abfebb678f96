"""Read the files that a scenario names, each of them once."""

import hashlib
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from gpucost._files import DATA
from gpucost._notes import Note, Scope
from gpucost.errors import InputError
from gpucost.readers.prices.sheet import read_prices
from gpucost.records.conventions import UNSTATED, Conventions
from gpucost.records.gpus import Gpu
from gpucost.records.offers import Offer, PriceSheet
from gpucost.records.shapes import Shape
from gpucost.scenario.fields import Settings
from gpucost.scenario.gpus import gpus_of
from gpucost.scenario.history import level_range
from gpucost.scenario.layers import Inputs, Part, Setting, paths_in
from gpucost.scenario.logs import Logs, measured_values, read_logs
from gpucost.scenario.merge import UNSET, merge, validate, with_measurements
from gpucost.scenario.schema import about
from gpucost.scenario.shape import shape_notes, shape_of
from gpucost.scenario.sheets import check_rates, check_sheets, credit_notes, in_currency, price_notes

STORED_SHEET = "stored sheet"  # with a path, the key of a reading that stands in for its file

Readings = Mapping[Hashable, Any]  # what each function gave, by the function and its arguments


@dataclass(frozen=True)
class FileRecord:
    """A file that was read, without its folder."""

    key: str
    name: str
    sha256: str


@dataclass(frozen=True, eq=False)
class Loaded:
    """What was learnt from files while loading. Offers are in the scenario's currency."""

    origins: Mapping[str, str]
    files: tuple[FileRecord, ...]
    sheets: Mapping[str, PriceSheet]  # the team's own, by name, as they were read
    shape: Shape
    gpus: Mapping[str, Gpu]  # the specifications: the book's, and those under the key `gpus`
    logs: Logs
    offers: tuple[Offer, ...]
    list_offers: tuple[Offer, ...]
    used_up: tuple[Offer, ...]  # by other workloads, and so not among `offers`
    notes: tuple[Note, ...]
    inputs: Inputs
    readings: Readings  # so that `replace` need not open the files again


def read_all(inputs: Inputs, known: Readings | None) -> tuple[Settings, Loaded]:
    """The checked values and what their files hold. `known` has the readings of the scenario that this one varies."""
    readings = dict(known or {})

    def once(read: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        call = (read, *arguments, *options.items())
        if call not in readings:
            readings[call] = read(*arguments, **options)
        return readings[call]

    chosen, settings = merge(inputs)
    check_rates(settings, {name: setting.where for name, setting in chosen.items()})

    conventions = Conventions(**dict(settings.reading))
    sheets: dict[str, PriceSheet] = {}
    own: tuple[Offer, ...] = ()
    for path in settings.prices or ():
        name = f"{path.parent.name}/{path.name}" if path.name in sheets else path.name
        stored = readings.get((STORED_SHEET, path))
        sheets[name] = stored or once(read_prices, path, None, conventions, frozenset(settings.gpus or ()))
        own += once(in_currency, sheets[name], name, settings.currency, settings.exchange_rates)
    list_sheet = _list_prices(frozenset(settings.gpus or ()))
    listed = once(in_currency, list_sheet, "the list prices", settings.currency, settings.exchange_rates)
    gpus = gpus_of(settings)
    check_sheets(settings, sheets, gpus)
    offers = own + listed if settings.include_list_prices or not own else own

    used_up: tuple[Offer, ...] = ()
    if inputs.part.name:
        offers, used_up = _left_for(inputs.part, offers)

    credits = chosen.get("credits", UNSET)
    is_what_if = known is not None or chosen.get("prices", UNSET).layer > credits.layer
    of_credits = credit_notes(settings, offers + used_up, credits.where, is_what_if=is_what_if)

    logs = read_logs(settings, conventions, once)
    measured = with_measurements(chosen, measured_values(logs))
    learns_level = logs.demand and chosen["demand.level"].origin == "default"
    if learns_level and (level := once(level_range, logs.demand, settings.demand.count_queued)):
        measured["demand.level"] = Setting("demand.level", (), level, "measured", "the demand history")
    if measured != chosen:
        settings = validate(measured)

    shape = once(shape_of, settings.job.model, settings.job.config, settings.shape)
    return settings, Loaded(
        origins={setting.key: setting.origin for setting in measured.values() if setting.origin != "default"},
        files=tuple(once(file_record, key, path) for key, path in _files(inputs, chosen)),
        sheets=sheets,
        logs=logs,
        shape=shape,
        gpus=gpus,
        offers=offers,
        list_offers=listed,
        used_up=used_up,
        notes=(*shape_notes(settings, shape), *price_notes(settings, sheets), *of_credits, *_scope(inputs.part)),
        inputs=inputs,
        readings=readings,
    )


@cache
def _list_prices(own_gpus: frozenset[str]) -> PriceSheet:
    return read_prices(DATA / "prices.csv", None, UNSTATED, own_gpus)


def _left_for(part: Part, offers: tuple[Offer, ...]) -> tuple[tuple[Offer, ...], tuple[Offer, ...]]:
    """As they stand in a workload's first month, without the GPUs that other workloads have, and those used up."""
    taken, minimums = dict(part.taken), dict(part.minimums)
    left = []
    used_up = []
    for offer in offers:
        if offer.row in minimums:
            offer = replace(offer, min_gpus=minimums[offer.row] or None)
        most = offer.max_gpus and offer.max_gpus - taken.get(offer.row, 0)
        if most is None or most >= max(offer.gpus, offer.min_gpus or 0) or offer.row not in taken:
            wait = offer.start_month - part.month
            left.append(replace(offer, max_gpus=most, start_month=max(wait, 0), is_signed_today=wait >= 0))
        else:
            used_up.append(offer)
    if not left:
        raise InputError("Other workloads or runs use up every quote's max_gpus. Add a quote.")
    return tuple(left), tuple(used_up)


def _scope(part: Part) -> list[Note]:
    text = f"This is about the workload “{part.name}” alone. To see another, add --set workload=NAME."
    return [Scope(text)] if part.name else []


def _files(inputs: Inputs, chosen: dict[str, Setting]) -> Iterator[tuple[str, Path]]:
    if inputs.file:
        yield "scenario", inputs.file
    named = [setting for setting in chosen.values() if setting.value]
    yield from ((setting.key, setting.value) for setting in named if about(setting.key).holds == "file")
    for setting in named:
        if about(setting.key).holds == "files":
            yield from ((setting.key, path) for path in setting.value)
        elif setting.key == "workloads":
            yield from ((setting.key, path) for path in sorted(paths_in(setting.value)))


def file_record(key: str, path: Path) -> FileRecord:
    try:
        with path.open("rb") as file:
            return FileRecord(key, path.name, hashlib.file_digest(file, "sha256").hexdigest())
    except OSError as error:
        raise InputError(f"{key}: cannot read {path} ({error.strerror}).") from None
