"""From a validated scenario to a folder with the book, its notebooks and its results."""

import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace
from datetime import date
from pathlib import Path
from typing import Any

from gpucost import __version__
from gpucost.capacity.inputs import situation_of
from gpucost.capacity.rivals import contest
from gpucost.chapters import prepared
from gpucost.chapters.decision import Decision, advise
from gpucost.chapters.decision.guesses import Guess
from gpucost.chapters.workloads import whole
from gpucost.publish import output, runtime
from gpucost.publish.kernels import BuildError, execute
from gpucost.publish.parameters import parameters_of
from gpucost.publish.staging import WORKBOOK, stage
from gpucost.report.slides import slides
from gpucost.report.workbook import write_workbook
from gpucost.scenario import Scenario
from gpucost.scenario.fields import FORMAT
from gpucost.scenario.model import plain_input
from gpucost.scenario.schema import keys
from gpucost.scenario.stored import offers_json
from gpucost.training.defaults import with_enough_gpus

_JUPYTER_BOOK = [sys.executable, "-P", "-c", "from jupyter_book.cli.main import main; main()"]


def build(scenario: Scenario, chapters: list[str], out: Path) -> None:
    scenario = with_enough_gpus(scenario)
    with output.replacing(out) as work:
        (work / "notebooks").mkdir()
        notebooks = execute(chapters, parameters_of(scenario, out), work / "notebooks")
        results = inputs_json(scenario) | {name: _result_of(notebook) for name, notebook in notebooks.items()}
        (work / "results.json").write_text(json.dumps(results, indent=1, allow_nan=False) + "\n", encoding="utf-8")

        source = stage(scenario, notebooks, work)
        print("Building the pages", file=sys.stderr)
        with ThreadPoolExecutor(1) as pool:
            pages = pool.submit(_build_pages, source)
            if "decision" in chapters or "workshop" in chapters:
                advice = _advice(scenario, results)
            if "decision" in chapters:
                write_workbook(advice, work / WORKBOOK, whole(scenario, advice))
            pages.result().rename(work / "html")
        if "decision" in chapters:
            shutil.copyfile(work / WORKBOOK, work / "html" / WORKBOOK)
        if "workshop" in chapters:
            (work / "html" / "slides.html").write_text(slides(advice), encoding="utf-8")
            if reason := runtime.install_reveal(work / "html" / "_static" / "reveal"):
                print(f"Note: {reason}", file=sys.stderr)


def _advice(team: Scenario, results: dict[str, Any]) -> Decision:
    """The advice alone. Which defaults decide it is slow to work out, so they come from its notebook, if that ran."""
    fleet = prepared(team, "decision")
    advice = advise(fleet, contest(situation_of(fleet)))
    if "decision" not in results:
        return advice
    return replace(advice, defaults=tuple(Guess(**guess) for guess in results["decision"]["defaults"]))


def inputs_json(scenario: Scenario) -> dict[str, Any]:
    """All of `results.json` but the chapters."""
    return {
        "format": FORMAT,
        "version": __version__,
        "built_on": date.today().isoformat(),
        "seed": scenario.seed,
        "currency": scenario.currency,
        "inputs": {key: {"value": plain_input(scenario, key), "origin": scenario.origin(key)} for key in keys()},
        "files": [asdict(file) for file in scenario.loaded.files],
        "offers": offers_json(scenario),
    }


def _result_of(notebook: Any) -> Any:
    (cell,) = [cell for cell in notebook.cells if "result" in cell.metadata.get("tags", ())]
    return cell.outputs[0].data["application/json"]


def _build_pages(source: Path) -> Path:
    command = [*_JUPYTER_BOOK, "build", str(source), "-W", "--keep-going", "-q"]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if done.returncode:
        raise BuildError(f"Jupyter Book failed:\n{done.stderr[-3000:]}")
    sys.stderr.writelines(line for line in done.stderr.splitlines(keepends=True) if line.startswith("Note: "))
    return source / "_build" / "html"
