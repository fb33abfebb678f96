"""Ways to make a team and to run the product, shared by the tests."""

import ast
import contextlib
import io
import json
import subprocess
import sys
from pathlib import Path
from unittest import mock

import matplotlib

from gpucost._files import ROOT
from gpucost.scenario import load

BIN = Path(sys.executable).parent
PUBLIC_PACKAGES = [
    "gpucost",
    "gpucost.errors",
    "gpucost.training",
    "gpucost.capacity",
    "gpucost.chapters",
    "gpucost.report",
]
HEADER = "provider,gpu,gpus,per,on_demand,spot,committed_1y,fabric\n"

# Round numbers for working by hand: 8 GPUs at a measured 5,000 tokens/s step through 1.44e9 tokens in 10 hours.
PLAIN = {
    "job.gpus": 8,
    "job.tokens": 1.44e9,
    "job.tokens_per_s_per_gpu": 5000,
    "usage.startup_minutes": 30,
    "usage.logging_seconds_per_hour": 0,
    "checkpoint.interval_minutes": 60,
    "checkpoint.save_seconds": 180,
    "checkpoint.gb": 100,
    "checkpoint.failures_per_1000_node_days": 0,
}


def write(path, text):
    path.write_text(text, encoding="utf-8")
    return path


def make_team(folder, rows=None, *changes):
    """A scenario from price rows under HEADER (or the list prices), and mappings of overrides."""
    sheet = rows and write(folder / "quotes.csv", rows if rows.startswith("provider,") else HEADER + rows)
    return load(prices=sheet, overrides={key: value for change in changes for key, value in change.items()})


def gpucost(*words, cwd=None):
    return subprocess.run([BIN / "gpucost", *map(str, words)], capture_output=True, text=True, cwd=cwd, check=False)


def notebook(chapter):
    return json.loads((ROOT / "notebooks" / f"{chapter}.ipynb").read_text(encoding="utf-8"))


def code_cells(chapter):
    return ["".join(cell["source"]) for cell in notebook(chapter)["cells"] if cell["cell_type"] == "code"]


def page_of(chapter, team):
    return run_notebook(chapter, team)[0]


def run_notebook(chapter, team, edit=("", "")):
    """Run a chapter's cells here, with one text in them replaced. Return all that they show, and their result."""
    assert edit[0] in "".join(code_cells(chapter))
    scope, shown, printed = {}, [], io.StringIO()
    matplotlib.use("agg")

    def show(value):
        if hasattr(value, "_repr_html_"):
            shown.append(value._repr_html_())
        elif hasattr(value, "_repr_mimebundle_"):
            shown.append(str(value._repr_mimebundle_()))
        elif value is not None and not hasattr(value, "_repr_json_"):
            shown.append(repr(value))

    with (
        mock.patch("gpucost.report.notebook.assemble", return_value=team),
        mock.patch("IPython.display.display", show),
        contextlib.redirect_stdout(printed),
        matplotlib.rc_context(),
    ):
        for source in code_cells(chapter):
            statements = ast.parse(source.replace(*edit)).body
            last = statements.pop().value if isinstance(statements[-1], ast.Expr) else ast.Constant(None)
            exec(compile(ast.Module(statements, []), chapter, "exec"), scope)
            show(eval(compile(ast.fix_missing_locations(ast.Expression(last)), chapter, "eval"), scope))
    return "\n".join([*shown, printed.getvalue()]), scope["result"]


# No growth, no trend in prices, no spread and no discounting.
FLAT = {"demand.level": 1, "demand.growth_per_year": 0, "money.rental_change_per_year": 0, "money.discount_rate": 0}

# A server whose yearly budget is easy to add up.
OWNED = dict(
    server_price=240_000, life_months=36, resale_fraction=0.25, delivery_months=0, support_fraction=0.1,
    maintenance_fraction=0, network_per_server=15_000, nvme_tb=30, nvme_per_tb=500, server_kw=10, load_draw_fraction=1,
    idle_draw_fraction=0.2, power_per_kwh=0.1, site="air", air_pue=1.5, air_cooling_per_kw=1500, staff_per_year=120_000,
    people=1,
)  # fmt: skip


def note_texts(study):
    return [note.text for note in study.notes]


TARIFFS = ("disk_per_gb_month", "disk_per_iops_month", "object_per_gb_month", "egress_per_gb", "between_regions_per_gb")
