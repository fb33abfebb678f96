import json
import os
import shutil
import subprocess
import time

import nbformat
import pytest
from helpers import BIN
from playwright.sync_api import expect

from gpucost._files import ROOT

pytestmark = pytest.mark.xdist_group("lab")

SLIDERS = """
from gpucost.explorers import Answer, Curves, Explorer, Field, Series
from gpucost.report.sliders import ExplorerView

def total(*, currency, capital, rent, gpus):
    return Answer(f"{capital:.0f}, {rent:.2f}, {gpus:g}", Curves("x", "y", (Series("", [0, 1], [0, 1]),)))

fields = (
    Field("capital", "Staff, site, support and financing of the servers", "money a year", 0, 5e6, 10_000),
    Field("rent", "On-demand price", "money per GPU-hour", 0.2, 15, 0.01),
    Field("gpus", "Cluster", "GPUs", 1, 512, 1),
)
ExplorerView(Explorer(fields, total), {"capital": 1.2e6, "rent": 2.5, "gpus": 16384}, "USD")
"""


@pytest.fixture(scope="module")
def lab(browser, tmp_path_factory):
    folder = tmp_path_factory.mktemp("lab")
    shutil.copytree(ROOT / "notebooks", folder / "notebooks")
    sliders = nbformat.read(ROOT / "notebooks/utilization.ipynb", 4)
    sliders.cells = [nbformat.v4.new_code_cell(SLIDERS)]
    nbformat.write(sliders, folder / "notebooks/sliders.ipynb")
    homes = {f"JUPYTER_{name}_DIR": str(folder / name) for name in ("CONFIG", "DATA", "RUNTIME")}
    options = ["--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0", "--LabApp.expose_app_in_browser=True"]
    options += ["--LabApp.news_url=None", "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    options += ["--LabApp.extension_manager=readonly"]
    with subprocess.Popen([BIN / "jupyter-lab", *options], cwd=folder, env={**os.environ, **homes}) as server:
        try:
            while not list(folder.glob("RUNTIME/jpserver-*.html")):
                assert server.poll() is None
                time.sleep(0.2)
            yield json.loads(next(folder.glob("RUNTIME/jpserver-*.json")).read_text())
        finally:
            server.terminate()


def run_notebook(lab, page, name, width):
    page.set_viewport_size({"width": width, "height": 12000})
    page.goto(f"{lab['url']}lab/tree/notebooks/{name}.ipynb?reset&token={lab['token']}")
    ready = "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status === 'idle'"
    page.wait_for_function(ready, timeout=120_000)
    page.evaluate("void jupyterapp.commands.execute('notebook:run-all-cells')")


def test_a_slider_changes_the_answer(lab, page):
    run_notebook(lab, page, "utilization", 1300)
    sentence = page.locator(".gpucost-sentence")
    before = sentence.inner_text(timeout=60_000)
    page.locator(".noUi-handle").first.press("PageUp")
    expect(sentence).not_to_have_text(before, timeout=60_000)
    assert page.locator(".gpucost mjx-container, .gpucost-sentence mjx-container").count() == 0


def test_sliders_show_money_counts_and_whole_labels(lab, page):
    run_notebook(lab, page, "sliders", 1300)
    page.evaluate("jupyterapp.shell.collapseLeft()")
    sentence = page.locator(".gpucost-sentence")
    expect(sentence).to_have_text("1200000, 2.50, 16384", timeout=60_000)
    rows = page.locator(".gpucost-slider")
    readouts = rows.locator("input")
    assert [readout.input_value() for readout in readouts.all()] == ["$1,200,000", "$2.50", "16,384"]
    expect(rows.first).to_contain_text("Staff, site, support and financing of the servers (USD a year)")
    for width in (1300, 420):
        page.set_viewport_size({"width": width, "height": 12000})
        page.wait_for_function("jupyterapp.shell.currentWidget.node.getBoundingClientRect().right <= innerWidth")
        for row in rows.all():
            for part in [row, *row.locator(".widget-html, .widget-html div, .widget-hbox, input").all()]:
                assert part.evaluate("part => part.scrollWidth <= part.clientWidth + 1")
                assert part.evaluate("part => part.scrollHeight <= part.clientHeight + 1")
                assert part.evaluate("part => part.getBoundingClientRect().right") <= width

    page.locator(".noUi-handle").first.press("ArrowRight")
    expect(readouts.first).to_have_value("$1,210,000", timeout=30_000)
    for typed in ("2.5M", "300.000"):
        readouts.first.fill(typed)
        readouts.first.press("Enter")
        expect(readouts.first).to_have_value("$2,500,000", timeout=30_000)
        expect(sentence).to_have_text("2500000, 2.50, 16384", timeout=30_000)
