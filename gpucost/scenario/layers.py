"""Read the team's file and its overrides into flat settings, each of which knows where it was written."""

import difflib
import glob
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap
from ruamel.yaml.composer import MaxDepthExceededError
from ruamel.yaml.error import YAMLError

from gpucost.errors import InputError
from gpucost.readers.text import read_text
from gpucost.records.offers import Row, TakenByRuns
from gpucost.scenario.fields import FORMAT
from gpucost.scenario.schema import Key, about, keys, keys_of, sections

_LARGEST_BYTES = 200_000
_DEEPEST = 20
_NEAR = 0.7  # the likeness from which a key is suggested for a misspelt one
START_MONTHS = "start_months"  # the one key that only a workload has
_SHARED = (  # by all workloads
    "format", "team", "seed", "currency", "exchange_rates", "prices", "include_list_prices", "credits", "gpus",
    "tariffs", "workloads", "workload", "money", "reading", "review", "requirements.purchase_budget",
    "requirements.signing_budget",
)  # fmt: skip

Overrides = Mapping[str, Any] | Iterable[str] | str | None
Find = Callable[[Path], Path]  # from a path as it was written to the file that it means


@dataclass(frozen=True)
class Setting:
    key: str
    entry: tuple[str, ...]  # the place inside a map: ("EUR",) of exchange_rates
    value: Any
    origin: str = "default"
    where: str = "the defaults"
    layer: int = 0  # a later one wins; the defaults are 0

    @property
    def name(self) -> str:
        return ".".join((self.key, *self.entry))


@dataclass(frozen=True)
class Part:
    """What makes a scenario one of a team's workloads."""

    name: str = ""
    month: int = 0  # from which it counts its months
    wait_hours: float = 0  # of a run, until an earlier one has given back its GPUs
    taken: tuple[tuple[Row, float], ...] = ()  # the GPUs of each quote that other workloads have
    taken_by_runs: tuple[TakenByRuns, ...] = ()  # of the quotes by the hour, which a fleet has the rest of the time
    minimums: tuple[tuple[Row, float], ...] = ()  # in place of the sellers', where fleets sign together
    traffic_share: float = 1  # of the team's reading of its data on site
    link_share: float = 1  # of the link to that data, and of its copy in the cloud
    site_share: float = 1  # of the people and the storage that the team's new servers need
    pool_gpus: tuple[float, ...] = field(default=(), repr=False)  # of an inference pool, by the minute


@dataclass(frozen=True)
class Inputs:
    """All that a scenario was made from."""

    file: Path | None
    layers: tuple[tuple[Setting, ...], ...]
    part: Part = Part()

    def with_layer(self, settings: Iterable[Setting]) -> "Inputs":
        return Inputs(self.file, (*self.layers, tuple(settings)), self.part)


def gather(scenario: str | Path | None, overrides: Overrides, last: Mapping[str, Any], find: Find = Path) -> Inputs:
    """The layers over the defaults: the team's file, `overrides`, and those of `last` that are not None."""
    inputs = Inputs(None, ())
    if not isinstance(scenario, str | PathLike | None):
        raise InputError("scenario needs the path of a scenario file. Give other inputs as overrides={...}.")
    if scenario is not None:
        path = find(Path(scenario).expanduser())
        inputs = Inputs(path, (tuple(_from_file(path)),))
    stated = {key: value for key, value in last.items() if value is not None}
    return inputs.with_layer(from_overrides(overrides, find)).with_layer(from_overrides(stated, find))


def _from_file(path: Path) -> list[Setting]:
    tree = _parse(read_text(path, _LARGEST_BYTES), path.name)
    if tree is None:
        raise InputError(f"{path.name} is empty. Put your inputs in it, or name no scenario to see the example team's.")
    if not isinstance(tree, Mapping):
        raise InputError(
            f"{path.name}: a scenario is lines of 'key: value'. If this is a price sheet, pass it with --prices."
        )
    version = tree.get("format")
    if isinstance(version, int | float) and version > FORMAT:
        raise InputError(f"{path.name}: format {version} is newer than this gpucost reads ({FORMAT}). Upgrade gpucost.")
    settings = list(_flatten(tree, "", "team file", path.name, path.parent.joinpath))
    seen: dict[str, Setting] = {}
    for setting in settings:
        first = seen.setdefault(setting.name.casefold(), setting)
        if first is not setting:
            raise InputError(f"{setting.where}: duplicate key {setting.name} (also {first.where}). Keep one.")
    return settings


def from_overrides(overrides: Overrides, find: Find = Path) -> list[Setting]:
    """Overrides are a mapping, or `KEY=VALUE` once or in a list. Their paths start at the current folder."""
    if isinstance(overrides, str):
        overrides = _parse(overrides, "overrides") if overrides.lstrip().startswith("{") else [overrides]
    if isinstance(overrides, Mapping):
        return list(_flatten(_plain_copy(overrides), "", "override", "override", find))
    if not isinstance(overrides, Iterable | None):
        raise InputError(f"overrides must be KEY=VALUE, a list of those, or a mapping, not {overrides!r}")
    settings: list[Setting] = []
    for text in overrides or ():
        name, equals, value = (part.strip() for part in str(text).partition("="))
        if not equals or not value:
            raise InputError(f"--set {text}: write KEY=VALUE, for example job.gpus=64")
        parsed = value if _is_verbatim(name, value) else _parse(value, f"--set {name}")
        settings += _flatten({name: parsed}, "", "override", "--set", find)
    return settings


def _plain_copy(value: Any) -> Any:
    """A copy that the caller cannot change later, with Python's own values in place of numpy's."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {name: _plain_copy(inner) for name, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_plain_copy(inner) for inner in value]
    return value


def _is_verbatim(name: str, value: str) -> bool:
    """Text and paths are not read as YAML, in which a colon or a # would change them."""
    if name not in keys() or value == "null":
        return False
    holds = about(name).holds
    if holds == "files":
        return not value.startswith("[")
    return holds in ("text", "file")


def _parse(text: str, name: str) -> Any:
    yaml = YAML(typ="rt")
    yaml.max_depth = _DEEPEST
    try:
        with warnings.catch_warnings(action="ignore"):
            return yaml.load(text)
    except MaxDepthExceededError as error:
        raise InputError(
            f"{name}, line {error.problem_mark.line + 1}: lists or keys are nested more than {_DEEPEST} deep, "
            "which is the limit. Is this the right file?"
        ) from None
    except (YAMLError, ValueError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f"{name}, line {mark.line + 1}" if mark else name
        problem = str(getattr(error, "problem", None) or error).split(" with value")[0].splitlines()[0]
        mend = "Keep one." if "duplicate" in problem else "Indent with spaces, and quote text that holds ':' or '#'."
        raise InputError(f"{where}: {problem}. {mend}") from None


def _flatten(
    tree: Mapping[Any, Any], prefix: str, origin: str, source: str, find: Find, skip: str = ""
) -> Iterator[Setting]:
    lines = _line_numbers(tree) if origin == "team file" else {}
    for word, value in tree.items():
        name = f"{prefix}{word}"
        if skip and name == skip:
            continue
        where = f"{source}, line {lines[word]}" if word in lines else source
        if name.partition(".")[0] == "workloads" and (value is not None or "." in name):
            yield from _workloads(name, value, origin, source, where, find)
            continue
        is_section = name in sections()
        key, entry = (name, ()) if is_section else _locate(name, where)
        if is_section or len(entry) < _depth(about(key)):  # further keys are expected
            if isinstance(value, Mapping):
                yield from _flatten(value, name + ".", origin, source, find)
                continue
            if value is None and (is_section or entry):  # an empty heading; but null for a whole map clears it
                continue
            if value is not None and name == "gpus":
                raise InputError(f"{where}: the key gpus is for describing new GPU models. Did you mean job.gpus?")
            if value is not None and not name.endswith("_per_s_per_gpu"):  # a bare throughput is for job.gpu
                raise InputError(f"{where}: {name} is a section. Put its keys on indented lines under it.")
        if about(key).holds == "file" and value is not None:
            value = _path(value, find, f"{where}: {name}")
        elif about(key).holds == "files" and value is not None:
            value = _paths(value, find, f"{where}: {name}")
        yield Setting(key, entry, value, origin, where)


def _workloads(name: str, value: Any, origin: str, source: str, where: str, find: Find) -> Iterator[Setting]:
    """Each key of each workload, as an entry of `workloads`: the workload's name, the key, and any entry of that."""
    layers = value
    if "." in name:
        workload, _, key = name.removeprefix("workloads.").partition(".")
        layers = {workload: {key: value} if key else value}
    if not isinstance(layers, Mapping) or not all(isinstance(layer, Mapping | None) for layer in layers.values()):
        raise InputError(f"{where}: workloads needs a name for each workload, with its keys indented under that.")
    for workload, layer in layers.items():
        for word in layer or ():
            if word != START_MONTHS and _likeness(str(word), START_MONTHS) >= _NEAR:
                raise InputError(f"{where}: unknown key {word} under {workload}. Did you mean {START_MONTHS}?")
        if not layer or START_MONTHS in layer:
            yield Setting(
                "workloads", (str(workload), START_MONTHS), (layer or {}).get(START_MONTHS, []), origin, where
            )
        for setting in _flatten(layer or {}, "", origin, source, find, skip=START_MONTHS):
            if {setting.key, setting.key.partition(".")[0]} & set(_SHARED):
                raise InputError(f"{setting.where}: all workloads share {setting.key}. Move it out of {workload}.")
            yield replace(setting, key="workloads", entry=(str(workload), setting.key, *setting.entry))


def _line_numbers(tree: Mapping[Any, Any]) -> dict[Any, int]:
    """The line of each key, where ruamel.yaml recorded it."""
    if not isinstance(tree, CommentedMap):
        return {}
    return {word: position[0] + 1 for word, position in (tree.lc.data or {}).items()}


def _depth(key: Key) -> int:
    """How many names lie between a key and a value: one in exchange_rates.EUR, two in tariffs.AWS.free_iops."""
    if key.holds != "map":
        return 0
    return 2 if key.entry else 1


def _path(value: object, find: Find, place: str) -> Path:
    if not isinstance(value, str | Path) or "\0" in str(value):
        raise InputError(f"{place} needs the path of one file.")
    return find(Path(str(value).replace("\\", "/")).expanduser())


def _paths(value: object, find: Find, place: str) -> tuple[Path, ...]:
    """One path or a list of them. A * in the name of a file or a folder stands for any text."""
    written = value if isinstance(value, list | tuple) and value else [value]
    found: list[Path] = []
    for each in written:
        found += _matches(_path(each, find, place))
    return tuple(dict.fromkeys(found))


def _matches(path: Path) -> list[Path]:
    """A pattern that matches nothing is kept, so that it is reported as a missing file."""
    if "*" not in str(path) or path.exists():
        return [path]
    pattern = "*".join(map(glob.escape, str(path).split("*")))  # so that [ and ? stand for themselves
    return sorted(map(Path, glob.glob(pattern))) or [path]  # noqa: PTH207 (Path.glob takes no absolute pattern)


def _locate(name: str, where: str) -> tuple[str, tuple[str, ...]]:
    """The key that a dotted name belongs to, and the place inside it. Entry names may hold dots: Latitude.sh."""
    if name in keys():
        return name, ()
    for key in keys().values():
        if key.holds == "map" and name.startswith(key.name + "."):
            return key.name, _entry(key, name, where)
    raise InputError(f"{where}: unknown key {name}. {_hint(name)}")


def _entry(key: Key, name: str, where: str) -> tuple[str, ...]:
    rest = name.removeprefix(key.name + ".")
    entry, _, last = rest.rpartition(".")
    if entry and key.entry:
        known = [inner.name for inner in keys_of(key.entry)]
        if last in known:
            return entry, last
        if near := difflib.get_close_matches(last, known, n=1, cutoff=0.5):
            raise InputError(f"{where}: unknown key {name}. Did you mean {key.name}.{entry}.{near[0]}?")
    return (rest,)


def _hint(name: str) -> str:
    """The last word counts twice, so that a key written under the wrong section is found."""
    typed = name.lower()
    section, _, word = typed.rpartition(".")

    def score(known: str) -> float:
        return _likeness(typed, known) + _likeness(word, known.rpartition(".")[2])

    nearest = max([*keys(), *sections()], key=score)
    last = nearest.rpartition(".")[2]
    if _likeness(word, last) >= _NEAR or (len(word) > 3 and word in last):
        return f"Did you mean {nearest}?"
    if section in sections():
        return f"The keys under {section} are {', '.join(key.name for key in keys_of(sections()[section]))}."
    return "The manual lists every key."


def _likeness(first: str, second: str) -> float:
    return difflib.SequenceMatcher(None, first, second).ratio()


def paths_in(value: object) -> set[Path]:
    """The paths in a value, however deep in tuples and maps."""
    if isinstance(value, Mapping):
        value = tuple(value.values())
    if isinstance(value, tuple):
        return {path for inner in value for path in paths_in(inner)}
    return {value} if isinstance(value, Path) else set()
