"""A build's inputs as notebook parameters, with no path of the machine that built them."""

import json
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gpucost.scenario import Scenario


@dataclass(frozen=True)
class Parameters:
    folder: Path  # at which their paths start
    values: dict[str, Any]


def parameters_of(scenario: Scenario, out: Path) -> Parameters:
    inputs = scenario.loaded.inputs
    overrides = {
        setting.name: setting.value for layer in inputs.layers for setting in layer if setting.origin == "override"
    }
    values = {"scenario": inputs.file, "prices": overrides.pop("prices", None), "overrides": overrides or None}

    paths: list[Path] = []
    json.dumps(values, default=lambda value: paths.append(value) if isinstance(value, Path) else None)
    folder = _start([_absolute(path) for path in paths], _absolute(out))

    def text(value: object) -> str:
        return _absolute(value).relative_to(folder).as_posix() if isinstance(value, Path) else str(value)

    return Parameters(folder, json.loads(json.dumps(values, default=text)))


def _absolute(path: Path) -> Path:
    return Path(os.path.abspath(path))  # noqa: PTH100 (resolving a link would move the paths inside a scenario)


def _start(paths: list[Path], out: Path) -> Path:
    """A folder that holds all the files. A notebook looks upwards, so one above the book is best."""
    for folder in (out.parent, Path.cwd()):
        if all(path.is_relative_to(folder) for path in paths):
            return folder
    return Path(os.path.commonpath([path.parent for path in paths]))


def fill_in(notebook: Any, values: dict[str, Any]) -> None:
    """Write values into the notebook's own parameters cell, so that it stays the one place to edit."""
    (cell,) = [cell for cell in notebook.cells if "parameters" in cell.metadata.get("tags", ())]

    def line(match: re.Match[str]) -> str:
        return f"{match[1]} = {values.get(match[1])!r}"

    cell.source = re.sub(r"^(\w+) = None", line, cell.source, flags=re.MULTILINE)
