"""Rules that hold for every module and every chapter."""

import ast
import inspect
import re
import subprocess
import sys

import pytest
from helpers import code_cells, notebook

from gpucost._files import DATA, ROOT, chapters, data_rows
from gpucost.publish.reference import public_formulas

LAYERS = ["formulas", "explorers", "readers", "scenario", "studies", "views", "publish", "cli", "__main__"]


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def rank(part):
    return LAYERS.index(part) if part in LAYERS else -1


def test_imports_point_one_way_and_the_lowest_layers_need_only_numpy():
    for path in (ROOT / "gpucost").rglob("*.py"):
        own = path.relative_to(ROOT / "gpucost").with_suffix("").parts[0]
        for name in imports(path):
            top, _, rest = name.partition(".")
            if top == "gpucost":
                assert own == "_validation" or rank(rest.partition(".")[0]) <= rank(own), f"{path} imports {name}"
            elif rank(own) <= rank("explorers") and own != "_validation":
                assert top == "numpy" or top in sys.stdlib_module_names, f"{path} imports {name}"


def test_importing_the_package_loads_nothing_heavy():
    script = "import sys, gpucost; print([m for m in ('numpy', 'pandas', 'pydantic') if m in sys.modules])"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"


def test_formulas_take_keywords_only():
    for _, functions in public_formulas():
        for function in functions:
            assert {p.kind for p in inspect.signature(function).parameters.values()} == {inspect.Parameter.KEYWORD_ONLY}


@pytest.mark.parametrize("name", [path.name for path in DATA.glob("*.csv")])
def test_every_data_row_has_a_source_a_date_and_a_kind(name):
    assert all(row["source"] and row["as_of"] and row["kind"] for row in data_rows(name))


def test_the_toc_lists_every_notebook():
    assert sorted(chapters()) == sorted(path.stem for path in (ROOT / "notebooks").glob("*.ipynb"))


@pytest.mark.parametrize("chapter", chapters())
def test_notebook_is_clean(chapter):
    cells = notebook(chapter)["cells"]
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in cells)
    assert not re.search(r"^\s*(def|class) |lambda", "\n".join(code_cells(chapter)), re.M)
    (parameters,) = [cell for cell in cells if "parameters" in cell["metadata"].get("tags", [])]
    assert all(re.fullmatch(r"\w+ = None  # [^=]+\n?", line) for line in parameters["source"])
    assert [line.split()[0] for line in parameters["source"][:3]] == ["scenario", "prices", "overrides"]
