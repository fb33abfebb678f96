"""The examples of the manual's pages on Python and on holdings."""

import os
import re
import subprocess

import matplotlib
import pytest
from helpers import BIN, write

from gpucost import load, report
from gpucost._files import ROOT
from gpucost.capacity.inputs import own_plans, situation_of
from gpucost.scenario.records import Record

PAGE = (ROOT / "book/python.md").read_text(encoding="utf-8")
HOLDINGS = (ROOT / "book/holdings.md").read_text(encoding="utf-8")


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


def holdings_examples(language):
    return re.findall(rf"^```{language}\n(.*?)^```$", HOLDINGS, re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("example", holdings_examples("yaml"), ids=lambda example: example.partition(":")[0])
def test_each_example_on_holdings_can_be_planned_for(tmp_path, example):
    (sheet,) = holdings_examples("text")
    team = load(write(tmp_path / "scenario.yml", example), prices=write(tmp_path / "prices.csv", sheet))
    situation = situation_of(team)
    assert sorted(rate.start_month for rate in situation.contracts) == [0, 6]
    assert len(situation.held) == example.count("kind:")
    assert sum(map(len, own_plans(team).values())) == example.count("{action:")


def test_every_key_of_a_record_is_on_that_page():
    keys = {key for record in Record.__subclasses__() for key in record.model_fields}
    assert {key for key in keys if not re.search(rf"\b{key}\b", HOLDINGS)} == set()
