"""Markdown for the reference pages, generated from the scenario's fields, the formulas and the data."""

import inspect
import pkgutil
from collections.abc import Iterable, Iterator, Sequence
from importlib import import_module
from types import ModuleType
from typing import Any

import gpucost.formulas
from gpucost._files import DATA, data_rows
from gpucost._words import large
from gpucost.readers import fabrics, shapes
from gpucost.readers.gpus import specifications
from gpucost.report.inputs import value_text
from gpucost.scenario.fields import Settings
from gpucost.scenario.schema import Key, defaults, keys_of, sections
from gpucost.scenario.types import Section


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows]).replace("$", r"\$")


def _key_row(key: Key) -> tuple[str, ...]:
    default = defaults().get(key.name)
    unit = "" if default or not key.unit else f" ({key.unit})"
    choices = f": {', '.join(f'`{choice}`' for choice in key.choices)}" if key.choices else ""
    value = value_text(default.value, key.unit, "USD") if default else f"*{key.unset}*"
    return f"`{key.name.rpartition('.')[2]}`", key.label + unit + choices, value


def scenario_keys() -> str:
    groups: list[tuple[str, type[Section], str]] = [("Top level", Settings, "")]
    groups += [(f"`{name}`", model, f"{name}.") for name, model in sections().items()]
    groups += [(f"`{key.name}`", key.entry, "") for key in keys_of(Settings) if key.entry]
    return "\n\n".join(
        f"## {title}\n\n{inspect.getdoc(model)}\n\n"
        + _table(("Key", "Meaning", "Default"), map(_key_row, keys_of(model, prefix)))
        for title, model, prefix in groups
    )


def public_formulas() -> Iterator[tuple[ModuleType, list[Any]]]:
    for found in pkgutil.iter_modules(gpucost.formulas.__path__):
        if not found.name.startswith("_"):
            module = import_module(f"gpucost.formulas.{found.name}")
            own = [item for name, item in vars(module).items() if inspect.isfunction(item) and name[0] != "_"]
            yield module, [item for item in own if item.__module__ == module.__name__]


def formulas() -> str:
    parts = []
    for module, functions in public_formulas():
        parts += [f"## `{module.__name__.rpartition('.')[2]}`", inspect.getdoc(module) or ""]
        for function in functions:
            arguments = inspect.signature(function).parameters.values()
            call = ", ".join(str(argument.replace(annotation=argument.empty)) for argument in arguments)
            text, prompt, example = (inspect.getdoc(function) or "").partition(">>>")
            parts += [f"### `{function.__name__}`", f"Arguments: `{call}`", text]
            parts += [f"```pycon\n{prompt}{example}\n```"] if example else []
    return "\n\n".join(parts)


def sources() -> str:
    """For each table in `data/`, its sources with the kinds and dates of their rows."""
    parts = []
    for path in sorted(DATA.glob("*.csv")):
        groups: dict[tuple[str, str, str], list[str]] = {}
        for row in data_rows(path.name):
            source = "Chosen for the fictional example team" if row["kind"] == "illustrative" else row["source"]
            if row["kind"] != "fixed":
                groups.setdefault((source, row["kind"], row["as_of"]), []).append(next(iter(row.values())))
        rows = [
            (*about, ", ".join(dict.fromkeys(n)) if len(set(n)) < 5 else f"{len(n)} rows")
            for about, n in groups.items()
        ]
        parts += [f"### `data/{path.name}`", _table(("Source", "Kind", "Date", "For"), rows)]
    return "\n\n".join(parts)


def presets() -> str:
    models = [(name, large(s.params), str(s.layers), str(s.hidden)) for name, s in shapes.presets().items()]
    links = [(name, f"{gbps:,g}", f"{bus:g}") for name, (gbps, bus) in fabrics.presets().items()]
    tables = _table(("Model", "Parameters", "Layers", "Hidden size"), models)
    return tables + "\n\n" + _table(("Link", "Nominal Gbit/s for 8 GPUs", "Bus GB/s"), links)


def step_constants() -> str:
    return _table(("Constant", "Value"), [(row["meaning"], row["value"]) for row in data_rows("step_model.csv")])


def gpus() -> str:
    rows = [
        (g.name, *("–" if x is None else f"{x:,g}" for x in (g.memory_gb, g.half_tflops, g.fp8_tflops, g.watts)))
        for g in specifications().values()
    ]
    return _table(("GPU", "GB", "16-bit TFLOP/s", "FP8 TFLOP/s", "Watts"), rows)
