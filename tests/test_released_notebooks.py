"""The imports and calls of the notebooks that version 0.1 wrote."""

import pytest
from helpers import HEADER, write

import gpucost
from gpucost import report

OPENING = """
from gpucost.views import {chapter} as view
from gpucost.views.notebook import open_scenario

team = open_scenario(None, prices, None, {{"job.gpus": 16, "job.hours": None}})
answer = view.answer(team)
"""
TOPIC = """
from gpucost.studies.{chapter} import study

result = study(team)
assumptions = view.assumptions(team)
explorer = view.explorer(team)
moved = view.reversal(team)
"""
# What each topic's visible cells read. Every `figure` is a positive number.
READS = {
    "checkpoints": "figure = result.save_seconds * result.spot.mean_up_hours",
    "commitments": "view.solve_monthly(); figure = team.job.gpus",
    "data_locality": "figure = team.locality.dataset_tb * team.locality.internet_gbps * team.locality.usable_fraction",
    "fabric": "view.validation(); figure = team.loaded.shape.params",
    "inference": "view.solve_ramp(); figure = team.job.gpus",
    "job_cost": """
from gpucost.views.inputs import prices_as_read

assert "Alder" in repr(prices_as_read(team))
figure = result.best.offer.gpus * result.best.price_per_gpu_hour
assert figure == 8 * 3
""",
    "on_prem": "figure = sum(result.budget_per_year.values()) / result.owning.owned_gpus",
    "precision": "figure = team.loaded.shape.params + team.seed",
    "spot": """
from gpucost.formulas.spot import expected_run
from gpucost.studies.bills import home
from gpucost.studies.run import spot_case
from gpucost.views import spot_cases as cases

cases.stresses(team)
names = ["work_hours", "interval_hours", "save_hours", "restart_hours", "mean_up_hours", "mean_wait_hours"]
for offer in (result.subject or home(team)[0], home(team)[0]):
    case = spot_case(team, offer.pace, offer.provider)
    figure = expected_run(**{name: case[name] for name in names}).interruptions
""",
    "utilization": """
from gpucost.views import activity

activity.log_chart(team)
assert result.price_per_gpu_hour == 3
figure = result.useful_fraction
""",
}


@pytest.fixture(scope="module")
def prices(tmp_path_factory):
    return write(tmp_path_factory.mktemp("released") / "p.csv", HEADER + "Alder,H100,8,gpu-hour,3,,2,\n")


def run(chapter, prices, cells):
    scope = {"prices": str(prices)}
    exec(OPENING.format(chapter=chapter) + cells, scope)
    today = gpucost.calc(chapter, gpucost.load(prices=prices, overrides={"job.gpus": 16}))
    assert scope["answer"]._repr_html_() == today._repr_html_()
    return scope, today


@pytest.mark.parametrize("chapter", READS)
def test_a_topic_has_todays_answer_and_points_to_the_new_working(chapter, prices):
    scope, today = run(chapter, prices, TOPIC.format(chapter=chapter) + READS[chapter])
    assert scope["assumptions"] == report.assumptions(today)
    assert "data-calculator" in scope["explorer"].static().markup
    assert f"{chapter}.ipynb" in repr(scope["moved"])
    assert scope["figure"] > 0


def test_the_decision(prices):
    scope, today = run("decision", prices, "notes = view.notes(team); assumptions = view.assumptions(team)")
    assert scope["assumptions"] == report.assumptions(today)
    assert all(note in repr(scope["notes"]) for note in today["notes"])


def test_the_rules(prices):
    scope, today = run("rules_of_thumb", prices, "rules = view.rules(team, 'inference', 'data_locality')")
    for rule in today["rules"]:
        assert (rule["claim"] in repr(scope["rules"])) == (rule["chapter"] in ("inference", "data_locality"))


def test_the_workshop_asks_without_telling(prices):
    scope, today = run("workshop", prices, "question = view.predict(team, 'useful_hour')")
    (asked,) = [asked for asked in today["rounds"] if asked["name"] == "useful_hour"]
    assert asked["question"] in repr(scope["question"])
    assert asked["why"] not in repr(scope["question"])
