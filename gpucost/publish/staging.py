"""Lay out the book's sources, with the executed notebooks, in a folder of their own."""

import re
import shutil
from pathlib import Path
from typing import Any

import nbformat
from ruamel.yaml import YAML

from gpucost._files import ROOT, chapters
from gpucost._html import link
from gpucost.chapters import prepared
from gpucost.publish import solutions
from gpucost.publish.extension import computed
from gpucost.publish.reference import raw_html
from gpucost.scenario import Scenario
from gpucost.scenario.workloads import has_workloads
from gpucost.training.job import is_project

WORKBOOK = "decision.xlsx"
_COMPUTED = re.compile(r"^```\{computed\} (.*)\n```$", re.MULTILINE)
_WIDGET = "application/vnd.jupyter.widget-view+json"


def stage(scenario: Scenario, notebooks: dict[str, Any], work: Path) -> Path:
    source = work / "source"
    shutil.copytree(ROOT / "book", source / "book", ignore=shutil.ignore_patterns(".*"), copy_function=shutil.copyfile)
    absent = [name for name in chapters() if name not in notebooks]
    for page in (source / "book").rglob("*.md"):
        text = _unlinked(page.read_text(encoding="utf-8"), absent)
        if "workshop" in notebooks:  # without it, the pages that have such parts are left out
            text = _COMPUTED.sub(lambda match: raw_html(computed(prepared(scenario), match[1])), text)
        page.write_text(text, encoding="utf-8")

    (source / "notebooks").mkdir()
    for name, notebook in notebooks.items():
        _drop_records(notebook)
        solutions.silence(notebook)
        nbformat.write(solutions.without_them(notebook), work / "notebooks" / f"{name}.ipynb")
        for cell in notebook.cells:
            if cell.cell_type == "markdown":
                cell.source = _unlinked(cell.source, absent)
        if name == "decision" and (has_workloads(scenario) or not is_project(scenario)):
            _link_workbook(notebook)
        nbformat.write(notebook, source / "notebooks" / f"{name}.ipynb")

    yaml = YAML(typ="safe")
    config, toc = (yaml.load(ROOT / name) for name in ("_config.yml", "_toc.yml"))
    config["execute"] = {"execute_notebooks": "off"}
    for part in toc["parts"]:
        part["chapters"] = [page for page in part["chapters"] if page["file"].removeprefix("notebooks/") not in absent]
    toc["parts"] = [part for part in toc["parts"] if part["chapters"]]
    yaml.dump(config, source / "_config.yml")
    yaml.dump(toc, source / "_toc.yml")
    return source


def _drop_records(notebook: Any) -> None:
    """Drop papermill's local paths and timings, and the sliders, which need a kernel."""
    for record in ("papermill", "widgets"):
        notebook.metadata.pop(record, None)
    for cell in notebook.cells:
        for record in ("papermill", "execution"):
            cell.metadata.pop(record, None)
        for output in cell.get("outputs", ()):
            output.get("data", {}).pop(_WIDGET, None)


def _link_workbook(notebook: Any) -> None:
    """Only a build has the workbook beside its pages."""
    (cell,) = [cell for cell in notebook.cells if "verdict" in cell.metadata.get("tags", ())]
    memo = cell.outputs[0].data
    memo["text/html"] += link(f"The workbook for finance: {WORKBOOK}", f"../{WORKBOOK}")._repr_html_()


def _unlinked(text: str, absent: list[str]) -> str:
    """Keep the words of a link to a chapter that is not in this book, or to a page under it: NAME-quiz.md."""
    link = r"\[([^\]]+)\]\((?:[./]*notebooks/)?(\w+)(?:\.ipynb|-\w+\.md)[^)]*\)"
    return re.sub(link, lambda match: match[1] if match[2] in absent else match[0], text)
