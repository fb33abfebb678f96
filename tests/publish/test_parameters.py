"""A built notebook computes from its own first cell, wherever it is opened."""

import json
import shutil
import subprocess

import nbformat
import pytest
from helpers import BIN, HEADER, gpucost, write

from gpucost import calc, load
from gpucost._files import ROOT
from gpucost.errors import InputError
from gpucost.publish.build import inputs_json
from gpucost.publish.parameters import fill_in, parameters_of
from gpucost.report import open_scenario

pytestmark = pytest.mark.xdist_group("built project")

CHAPTER = "utilization"
BUILT = f"out/notebooks/{CHAPTER}.ipynb"
DOWNLOAD = f"out/html/_sources/notebooks/{CHAPTER}.ipynb"


def lay_out_team(folder):
    (folder / "team").mkdir()
    write(folder / "team/prices.csv", HEADER + "North,H100,8,gpu-hour,3,,,\n")
    write(folder / "team/scenario.yml", "team: speech\nprices: prices.csv\njob: {hours: 20}\n")
    write(folder / "other.csv", HEADER + "South,H100,8,gpu-hour,5,,,\n")
    for name in ("may", "june"):
        write(folder / f"team/{name}.log", "utilization.gpu [%]\n50 %\n100 %\n")
    return folder


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """A team's folder with its book, built among modules that must never be imported."""
    folder = lay_out_team(tmp_path_factory.mktemp("project"))
    decoys = [write(folder / f"{name}.py", "raise SystemExit") for name in ("pandas", "random", "gpucost", "sphinx")]
    inputs = (folder / "team/scenario.yml", "--set", "job.runs_per_year=7")
    done = gpucost("build", *inputs, "--only", CHAPTER, "--out", "out", cwd=folder)
    assert done.returncode == 0, done.stderr
    for decoy in decoys:
        decoy.unlink()
    return folder


def cells_tagged(notebook, tag):
    return [cell for cell in notebook.cells if tag in cell.metadata.get("tags", ())]


def parameters_in(notebook):
    (cell,) = cells_tagged(notebook, "parameters")
    values = {}
    exec(cell.source, {}, values)
    return {name: value for name, value in values.items() if value is not None}


def papermill(notebook, ran, *words, cwd):
    return subprocess.run([BIN / "papermill", notebook, ran, *words], cwd=cwd, capture_output=True, text=True)


@pytest.mark.parametrize("name", [BUILT, DOWNLOAD])
def test_one_cell_names_the_teams_files_by_relative_path(project, name):
    notebook = nbformat.read(project / name, 4)
    assert parameters_in(notebook) == {"scenario": "team/scenario.yml", "overrides": {"job.runs_per_year": 7}}
    assert not cells_tagged(notebook, "injected-parameters")


def test_no_output_holds_a_local_path(project):
    local = [project.name.encode() + b"/", bytes(project), bytes(ROOT), bytes(BIN.parent)]
    files = [path for path in (project / "out").rglob("*") if path.is_file()]
    assert [path for path in files if any(text in path.read_bytes() for text in local)] == []


def test_the_book_holds_the_teams_result(project):
    team = load(project / "team/scenario.yml", overrides={"job.runs_per_year": 7})
    assert json.loads((project / "out/results.json").read_text())[CHAPTER] == calc(CHAPTER, team).to_dict()


def test_opened_in_the_book_it_keeps_the_team_and_obeys_an_edit_and_papermill(project, tmp_path):
    notebook = nbformat.read(project / DOWNLOAD, 4)
    (cell,) = cells_tagged(notebook, "parameters")
    cell.source = cell.source.replace("prices = None", "prices = 'other.csv'")
    nbformat.write(notebook, tmp_path / "mine.ipynb")
    words = ("-p", "runs_per_year", "14")
    done = papermill(tmp_path / "mine.ipynb", tmp_path / "ran.ipynb", *words, cwd=project / "out/notebooks")
    assert done.returncode == 0, done.stderr[-2000:]

    (cell,) = cells_tagged(nbformat.read(tmp_path / "ran.ipynb", 4), "result")
    result = cell.outputs[0].data["application/json"]
    team = load(project / "team/scenario.yml", project / "other.csv", {"job.runs_per_year": 14})
    assert result["price_per_gpu_hour"] == 5
    assert result == calc(CHAPTER, team).to_dict()


def test_away_from_its_files_it_says_where_it_looked(project, tmp_path):
    shutil.copy(project / DOWNLOAD, tmp_path / "mine.ipynb")
    assert papermill("mine.ipynb", "ran.ipynb", cwd=tmp_path).returncode
    outputs = [output for cell in nbformat.read(tmp_path / "ran.ipynb", 4).cells for output in cell.get("outputs", ())]
    (error,) = [output for output in outputs if output.output_type == "error"]
    (message,) = error.traceback
    assert message.startswith("InputError: team/scenario.yml")
    assert str(tmp_path) in message


def test_a_path_from_the_top_of_the_checkout_works_in_its_notebooks_folder(tmp_path, monkeypatch):
    (lay_out_team(tmp_path) / "notebooks").mkdir()
    monkeypatch.chdir(tmp_path / "notebooks")
    team = open_scenario("team/scenario.yml", "other.csv", {"activity.file": "team/*.log"})
    assert (team.team, team.loaded.offers[0].provider, len(team.activity.file)) == ("speech", "South", 2)
    with pytest.raises(InputError, match=r"absent\.csv"):
        open_scenario("team/scenario.yml", "absent.csv", None)


def reopened(team, out, monkeypatch):
    """The scenario as a notebook in `out` gets it from the cell that a build writes."""
    notebook = nbformat.read(ROOT / f"notebooks/{CHAPTER}.ipynb", 4)
    fill_in(notebook, parameters_of(team, out).values)
    values = parameters_in(notebook)
    (out / "notebooks").mkdir(parents=True)
    monkeypatch.chdir(out / "notebooks")
    return open_scenario(values.get("scenario"), values.get("prices"), values.get("overrides"))


@pytest.mark.parametrize(
    "settings",
    [
        ["demand.level=[0.5, 1, 2]", "demand.growth_per_year={low: 0, likely: 10%, high: 0.5}"],
        ["exchange_rates={EUR: 1.1, GBP: 1.3}", "tariffs.Latitude.sh.egress_per_gb=0"],
        ["job.tokens_per_s_per_gpu={H100 SXM: 8500}", "job.tokens=7e9", "requirements.no_purchase=yes"],
        ["job.tokens_per_s_per_gpu=8500", "activity.markers={data loaded: [1, 2.5]}"],
        ["activity.file=[team/may.log, team/june.log]"],
        ["activity.file=team/*.log", "prices=other.csv"],
        ["holdings=[{kind: owned, gpu: A100 80GB, gpus: 32, months_left: 12, cost_per_month: 6e3}]"],
        ["plans={small: [{action: buy, gpu: H100, gpus: 8}]}", "demand.forecast={0: 80, 12: 160}"],
        ["job.hours=null"],
        ["prices=null"],
        ["exchange_rates.EUR=1.1", "exchange_rates=null", "exchange_rates.EUR=1.2"],
        ["""team=O'Neil's "lab" # = None \\1 {x} ü"""],
        ["team=2026-10-01"],
    ],
    ids=lambda settings: settings[0][:30],
)
def test_every_kind_of_value_survives_into_the_cell(tmp_path, monkeypatch, settings):
    monkeypatch.chdir(lay_out_team(tmp_path))
    team = load("team/scenario.yml", overrides=settings)
    assert inputs_json(reopened(team, tmp_path / "out", monkeypatch)) == inputs_json(team)


def test_a_book_built_in_another_teams_folder_does_not_take_that_team(tmp_path, monkeypatch):
    (lay_out_team(tmp_path) / "vision").mkdir()
    write(tmp_path / "vision/scenario.yml", "team: vision\n")
    monkeypatch.chdir(tmp_path / "vision")
    assert reopened(load("../team/scenario.yml"), tmp_path / "vision/out", monkeypatch).team == "speech"


def test_a_notebook_finds_a_pattern_with_folders_above_it(tmp_path, monkeypatch):
    for month in (10, 11):
        (tmp_path / f"data/{month}").mkdir(parents=True)
        write(tmp_path / f"data/{month}/use.csv", f"date,gpus\n2026-{month}-01,8\n2026-{month}-02,8\n")
    (tmp_path / "notebooks").mkdir()
    monkeypatch.chdir(tmp_path / "notebooks")
    team = open_scenario(None, None, {"demand.file": "data/*/*.csv"})
    assert team.loaded.logs.demand.hours.sum() == 4 * 24
