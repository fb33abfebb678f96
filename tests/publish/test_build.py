import hashlib
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
import urllib.request
import zipfile

import nbformat
import psutil
import pytest
from helpers import BIN, HEADER, gpucost, write
from ruamel.yaml import YAML

from gpucost import calc
from gpucost._files import ROOT, chapters
from gpucost.errors import InputError
from gpucost.publish import kernels, output, runtime
from gpucost.publish.build import build
from gpucost.scenario import load


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def old_book(tmp_path):
    out = tmp_path / "out"
    with output.replacing(out) as work:
        write(work / "results.json", "old")
    return out


@pytest.mark.xdist_group("book")
def test_the_whole_book_builds_and_each_page_opens_with_its_verdict(default_book):
    assert set(chapters()) <= set(json.loads((default_book / "results.json").read_text()))
    for name in chapters():
        page = (default_book / f"html/notebooks/{name}.html").read_text()
        assert re.search(r"gpucost-(answer|memo)", page).start() < page.index('id="the-inputs"'), name


@pytest.mark.xdist_group("book")
def test_the_package_that_a_browser_gets_lacks_the_workshops_answers(default_book):
    if reason := runtime.fetch():
        pytest.skip(reason)
    (archive,) = default_book.glob("html/_static/runtime/**/gpucost-*.zip")
    names = zipfile.ZipFile(archive).namelist()
    assert "gpucost/chapters/on_prem.py" in names
    assert [name for name in names if re.search("workshop|slides|exercises/", name)] == []


def test_a_teams_book_is_complete_even_without_the_browsers_python(tmp_path, monkeypatch):
    monkeypatch.setenv(runtime.CACHE, str(tmp_path / "empty cache"))
    monkeypatch.setenv(runtime.OFFLINE, "1")
    assert gpucost("init", tmp_path / "team").returncode == 0
    scenario, out = tmp_path / "team/scenario.yml", tmp_path / "out"
    sheet = write(tmp_path / "quotes.csv", HEADER + "Quill,H100,8,gpu-hour,3,,,\n")
    before = contents(tmp_path / "team")
    inputs = (scenario, "--prices", sheet, "--set", "job.gpus=16")
    done = gpucost("build", *inputs, "--only", "job_cost", "--out", out)
    assert (done.returncode, "calculators are off" in done.stderr) == (0, True)
    assert not (out / "html/_static/runtime").exists()

    results = json.loads((out / "results.json").read_text())
    assert results["job_cost"] == json.loads(gpucost("calc", "job_cost", *inputs, "--json").stdout)
    assert results["inputs"]["job.gpus"] == {"value": 16, "origin": "override"}
    assert results["files"][1]["sha256"] == hashlib.sha256(sheet.read_bytes()).hexdigest()
    assert "Quill" in (out / "html/notebooks/job_cost.html").read_text()
    assert [path.name for path in (out / "notebooks").iterdir()] == ["job_cost.ipynb"]
    assert not (out / "html/notebooks/utilization.html").exists()
    assert not [name for name, data in contents(out).items() if str(tmp_path).encode() in data or bytes(ROOT) in data]
    assert gpucost("init", tmp_path / "team").returncode == 2
    assert contents(tmp_path / "team") == before


def test_a_folder_of_someone_elses_is_refused(tmp_path):
    write(tmp_path / "thesis.txt", "mine")
    done = gpucost("build", "--out", tmp_path)
    assert (done.returncode, [path.name for path in tmp_path.iterdir()]) == (2, ["thesis.txt"])


def test_a_rebuild_keeps_other_files_and_excludes_a_second_build(old_book):
    write(old_book / "notes.txt", "mine")
    with output.replacing(old_book) as work:
        write(work / "results.json", "new")
        with pytest.raises(InputError, match="Another build"), output.replacing(old_book):
            pass
    assert [(old_book / name).read_text() for name in ("notes.txt", "results.json")] == ["mine", "new"]


def test_a_failing_notebook_leaves_the_last_book(old_book, tmp_path, monkeypatch):
    (tmp_path / "notebooks").mkdir()
    broken = nbformat.read(ROOT / "notebooks/job_cost.ipynb", 4)
    broken.cells.insert(2, nbformat.v4.new_code_cell("1 / 0"))
    nbformat.write(broken, tmp_path / "notebooks/job_cost.ipynb")
    monkeypatch.setattr(kernels, "ROOT", tmp_path)
    before, children = contents(old_book), psutil.Process().children()
    with pytest.raises(kernels.BuildError, match="ZeroDivisionError"):
        build(load(), ["job_cost"], old_book)
    assert contents(old_book) == before
    assert psutil.Process().children() == children


def test_an_input_that_only_a_chapter_refuses_is_one_plain_message(old_book):
    inputs = ("--set", "job.provider=Nobody")
    load(overrides=inputs[1])
    before = contents(old_book)
    done = gpucost("build", *inputs, "--only", "utilization", "--out", old_book)
    refusal = gpucost("calc", "utilization", *inputs).stderr
    assert "Nobody" in refusal
    assert done.returncode == 2
    assert done.stderr.endswith(refusal)
    assert "Traceback" not in done.stderr
    assert contents(old_book) == before


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_build_leaves_the_last_book_and_no_kernel(old_book, stop):
    before = contents(old_book)
    process = psutil.Popen(
        [BIN / "gpucost", "build", "--out", old_book],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a shell's background jobs ignore it
    )
    while not process.children() and process.poll() is None:
        time.sleep(0.05)
    time.sleep(0.5)
    children = process.children(recursive=True)
    process.send_signal(stop)
    assert "Traceback" not in process.communicate(timeout=60)[1]
    assert process.returncode == 1
    assert not psutil.wait_procs(children, timeout=10)[1]
    assert contents(old_book) == before


def test_serve(tmp_path):
    assert gpucost("serve", tmp_path).returncode == 2
    (tmp_path / "html").mkdir()
    write(tmp_path / "html/index.html", "the book")
    with subprocess.Popen([BIN / "gpucost", "serve", tmp_path, "--port", "0"], stdout=subprocess.PIPE) as server:
        try:
            address = server.stdout.readline().split()[4].decode()
            assert address.startswith("http://127.0.0.1:")
            assert urllib.request.urlopen(address).read() == b"the book"
        finally:
            server.terminate()


def test_the_wheel_builds_a_book_in_any_folder(tmp_path):
    subprocess.run([sys.executable, "-m", "build", "-n", "-o", tmp_path, ROOT], check=True, capture_output=True)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "site")
    run = dict(cwd=tmp_path, env={**os.environ, "PYTHONPATH": str(tmp_path / "site")}, check=True, capture_output=True)
    where = subprocess.run([sys.executable, "-c", "from gpucost._files import ROOT; print(ROOT)"], **run)
    assert b"_sources" in where.stdout
    subprocess.run([sys.executable, "-m", "gpucost", "build", "--only", "utilization"], **run)
    assert (tmp_path / "gpucost-out/html/notebooks/utilization.html").is_file()


def test_plain_papermill(tmp_path):
    command = [BIN / "papermill", ROOT / "notebooks/job_cost.ipynb", "out.ipynb", "-p", "gpus", "48"]
    done = subprocess.run([*command, "-p", "overrides", "job.tokens=7e9"], cwd=tmp_path, capture_output=True, text=True)
    assert "unknown parameter" not in done.stderr
    result = nbformat.read(tmp_path / "out.ipynb", 4).cells[-1].outputs[0].data["application/json"]
    assert result == calc("job_cost", load(overrides={"job.gpus": 48, "job.tokens": 7e9})).to_dict()


def test_plain_jupyter_book(tmp_path):
    for name in ("book", "notebooks", "_config.yml", "_toc.yml"):
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, tmp_path / name)
    config = YAML(typ="safe").load(ROOT / "_config.yml")
    config["execute"]["exclude_patterns"] = [f"{name}.ipynb" for name in chapters() if name != "job_cost"]
    YAML(typ="safe").dump(config, tmp_path / "_config.yml")
    done = subprocess.run([BIN / "jupyter-book", "build", ".", "-W"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "gpucost-answer" in (tmp_path / "_build/html/notebooks/job_cost.html").read_text()
