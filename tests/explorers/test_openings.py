"""A calculator opens on its chapter's own answer, or says that it is a textbook case."""

from functools import cache

import pytest

from gpucost import calc, load, report
from gpucost._files import ROOT, chapters
from gpucost._words import duration, money

NAMES = [name for name in chapters() if (ROOT / f"gpucost/explorers/{name}.py").exists()]
EXAMPLES = sorted(path.parent.name for path in ROOT.glob("data/examples/*/scenario.yml"))

pytestmark = pytest.mark.usefixtures("without_flips")


@cache
def team(example):
    return load(example and ROOT / f"data/examples/{example}/scenario.yml")


def utilization(result, scenario):
    yield f"{money(result['effective_price'], scenario.currency)} on A"
    if result["rival"]:
        yield f"{money(result['rival']['effective_price'], scenario.currency)} on B"


def checkpoints(result, scenario):
    yield f"The best interval is {duration(result['spot']['best_minutes'] / 60)}"


def commitments(result, scenario):
    yield f"Commit to {result['committed_gpus']} GPUs" if result["committed_gpus"] else "Commit to nothing"


def on_prem(result, scenario):
    yield "Buy." if result["buy"] else "Do not buy."


FIGURES = {figures.__name__: figures for figures in (utilization, checkpoints, commitments, on_prem)}


def opens_on_its_chapter(name, scenario):
    """Check the opening, and say which kind it is."""
    view = report.explorer(calc(name, scenario))
    form = view.static()
    assert "<svg" in form.markup
    labels = [form.markup, view.widget().children[0].value]
    if view.is_textbook:
        assert all("not for your team" in label for label in labels)
        assert all(value == float(f"{value:.2g}") for value in view.start().values())
        return False
    assert all("own figures" in label for label in labels)
    for figure in FIGURES[name](calc(name, scenario), scenario):
        assert figure in form.text
    return True


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("example", [None, *EXAMPLES])
def test_the_opening_is_the_chapters_or_is_labelled(example, name):
    is_beyond_it = name == "commitments" and example in ("europe", "renewal", "workloads")
    is_beyond_it |= name == "checkpoints" and example in ("europe", "lab")  # they rule out spot
    assert opens_on_its_chapter(name, team(example)) == (name in FIGURES and not is_beyond_it)


@pytest.mark.parametrize(
    ("name", "changes", "is_own"),
    [
        ("on_prem", {"owned.loan_fraction": 0.8}, False),
        ("on_prem", {"owned.maintenance_fraction": 0.3}, True),
        ("checkpoints", {"job.tokens": 1e6}, False),  # the job is shorter than the best interval
    ],
)
def test_what_a_calculator_cannot_reproduce_is_not_called_the_chapters(name, changes, is_own):
    assert opens_on_its_chapter(name, team("startup").replace(changes)) == is_own
