from functools import partial

import pytest
from helpers import gpucost, make_team


@pytest.fixture
def team_of(tmp_path):
    return partial(make_team, tmp_path)


@pytest.fixture
def without_flips(monkeypatch):
    """For tests that never look at what would change the advice, which takes most of a decision's time."""
    for name in ("on_prem.flips", "decision.flips", "decision.targets", "decision.near_changes"):
        monkeypatch.setattr(f"gpucost.chapters.{name}", lambda situation, most=None: ())
    monkeypatch.setattr("gpucost.chapters.decision.deciding_defaults", lambda situation: ())


@pytest.fixture(scope="session")
def default_book(tmp_path_factory):
    out = tmp_path_factory.mktemp("default") / "out"
    done = gpucost("build", "--out", out)
    assert done.returncode == 0, done.stderr
    return out
