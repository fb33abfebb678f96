"""Every example of the manual's page on Python, in order."""

import os
import re
import subprocess

import matplotlib
from helpers import BIN

from gpucost import report
from gpucost._files import ROOT

PAGE = (ROOT / "book/python.md").read_text(encoding="utf-8")


def test_the_examples_run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(BIN), prepend=os.pathsep)
    matplotlib.use("agg")
    scope = {}
    with matplotlib.rc_context():
        for language, source in re.findall(r"^```(\w*)\n(.*?)^```$", PAGE, re.MULTILINE | re.DOTALL):
            if language == "bash":
                subprocess.run(["bash", "-ec", source], check=True)
            else:
                exec(source, scope)

    assert "Did you mean job.gpu" in capsys.readouterr().out
    assert scope["cost"] == scope["cheapest"].min()
    swept = scope["runs"][scope["runs"]["job.epochs"] == 1]
    assert list(scope["gathered"]["best.total_cost"]) == list(swept["best.total_cost"])


def test_every_public_name_of_report_is_described():
    assert [name for name in report.__all__ if not re.search(rf"`{name}\b", PAGE)] == []
