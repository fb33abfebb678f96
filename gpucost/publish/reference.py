"""Markdown for the reference pages, generated from the formulas and the data."""

import inspect
import os
import pkgutil
import shlex
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from importlib import import_module
from types import ModuleType
from typing import Any

import gpucost.formulas
from gpucost._files import DATA, data_rows
from gpucost._words import large
from gpucost.records import fabrics, shapes
from gpucost.records.gpus import specifications

SOURCE_URL = "GPUCOST_SOURCE_URL"  # an environment variable
_MOST_NAMED_ROWS = 4  # a source with more is given a count


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    rule = ["---" for _ in header]
    lines = [f"| {' | '.join(row)} |" for row in [header, rule, *rows]]
    return "\n".join(lines).replace("$", r"\$")


def raw_html(markup: str) -> str:
    return "```{raw} html\n" + markup.replace("\n", "&#10;") + "\n```"


def install() -> str:
    """The commands that install the package. A published book knows where its source is."""
    address = os.environ.get(SOURCE_URL, "").strip().removesuffix("/")
    where = "In a copy of gpucost's source, which whoever built this book can give you, run:"
    commands = ["python3 -m venv .venv", "source .venv/bin/activate  # on Windows: .venv\\Scripts\\activate"]
    commands += ["pip install -r requirements.txt", "pip install --no-deps -e ."]
    if address:
        where = f"The source is at <{address}>. Run:"
        commands = [f"git clone {shlex.quote(address)} gpucost", "cd gpucost", *commands]
    return "\n".join([f"You need Python 3.11 to 3.14. {where}", "", "```bash", *commands, "```"])


def public_formulas() -> Iterator[tuple[ModuleType, list[Any]]]:
    """Each public module of `formulas`, with the public functions that it defines."""
    for found in pkgutil.iter_modules(gpucost.formulas.__path__):
        if found.name.startswith("_"):
            continue
        module = import_module(f"gpucost.formulas.{found.name}")
        public = [item for name, item in vars(module).items() if not name.startswith("_")]
        yield module, [item for item in public if inspect.isfunction(item) and item.__module__ == module.__name__]


def _formula(function: Any) -> str:
    arguments = inspect.signature(function).parameters.values()
    call = ", ".join(str(argument.replace(annotation=argument.empty)) for argument in arguments)
    text, prompt, example = (inspect.getdoc(function) or "").partition(">>>")
    parts = [f"### `{function.__name__}`", f"Arguments: `{call}`", text]
    if example:
        parts.append(f"```pycon\n{prompt}{example}\n```")
    return "\n\n".join(parts)


def formulas() -> str:
    parts = []
    for module, functions in public_formulas():
        parts.append(f"## `{module.__name__.removeprefix('gpucost.formulas.')}`")
        parts.append(inspect.getdoc(module) or "")
        parts.extend(_formula(function) for function in functions)
    return "\n\n".join(parts)


def _source_rows(file_name: str) -> Iterator[tuple[str, str, str, str]]:
    """A table's rows grouped by source, kind and date. A row's name is its first cell."""
    groups: dict[tuple[str, str, str], list[str]] = defaultdict(list)
    for row in data_rows(file_name):
        if row["kind"] == "fixed":
            continue
        source = "Chosen for the fictional example team" if row["kind"] == "illustrative" else row["source"]
        name = next(iter(row.values()))
        groups[source, row["kind"], row["as_of"]].append(name)
    for (source, kind, date), names in groups.items():
        different = dict.fromkeys(names)
        used_for = ", ".join(different) if len(different) <= _MOST_NAMED_ROWS else f"{len(names)} rows"
        yield source, kind, date, used_for


def sources() -> str:
    """For each table in `data/`, its sources with the kinds and dates of their rows."""
    parts = []
    for path in sorted(DATA.glob("*.csv")):
        parts.append(f"### `data/{path.name}`")
        parts.append(markdown_table(("Source", "Kind", "Date", "For"), _source_rows(path.name)))
    return "\n\n".join(parts)


def presets() -> str:
    models = [
        (name, large(shape.params), str(shape.layers), str(shape.hidden)) for name, shape in shapes.presets().items()
    ]
    links = [(name, f"{gbps:,g}", f"{bus:g}") for name, (gbps, bus) in fabrics.presets().items()]
    model_table = markdown_table(("Model", "Parameters", "Layers", "Hidden size"), models)
    link_table = markdown_table(("Link", "Nominal Gbit/s for 8 GPUs", "Bus GB/s"), links)
    return f"{model_table}\n\n{link_table}"


def step_constants() -> str:
    return markdown_table(
        ("Constant", "Value"), [(row["meaning"], row["value"]) for row in data_rows("step_model.csv")]
    )


def gpus() -> str:
    rows = []
    for gpu in specifications().values():
        figures = (gpu.memory_gb, gpu.half_tflops, gpu.fp8_tflops, gpu.watts)
        cells = ["–" if figure is None else f"{figure:,g}" for figure in figures]
        rows.append([gpu.name, *cells])
    return markdown_table(("GPU", "GB", "16-bit TFLOP/s", "FP8 TFLOP/s", "Watts"), rows)
