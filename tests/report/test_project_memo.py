"""The memo answers the question that was asked."""

import openpyxl
import pytest
from helpers import PLAIN, page_of

from gpucost import calc
from gpucost.chapters.decision import decide, is_project
from gpucost.report.workbook import write_workbook

ROW = "A,H100,8,gpu-hour,4,,,\n"
JOB = {**PLAIN, "job.model": "Llama 3.1 8B", "job.deadline_hours": 24, "job.max_gpus": 8}
JOB |= {"money.horizon_months": 3, "money.futures": 100}  # of the example fleet
FREE_STORAGE = {"storage": dict(disk_gb=0, keep_days=0, egress_gb=0), "tariffs.all.object_per_gb_month": 0}
HELD = dict(kind="committed", gpu="H100", gpus=8, months_left=7, price_per_gpu_hour=2)


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({}, False),
        ({"job.gpus": 16, "job.tokens_per_s_per_gpu": 9000}, False),
        ({"job.model": "Llama 3.1 70B"}, True),
        ({"job.deadline_hours": 100}, True),
        ({"job.hours": 10, "holdings": [HELD], "owned.server_price": 250_000}, True),
        ({"job.hours": 10, "demand.baseline_gpus": 8}, False),
        ({"job.hours": 10, "demand.forecast": {0: 8}}, False),
    ],
)
def test_a_project_is_a_job_without_demand(team_of, given, expected):
    assert is_project(team_of(ROW, given)) == expected


def test_a_project_memo_by_hand(team_of):
    # Eleven hours of 8 GPUs at 4 cost 352, and the allowances add a half.
    allowances = {"allowances": dict(trials=0.2, failed_runs=0.25)}
    result = calc("decision", team_of(ROW, JOB, FREE_STORAGE, allowances))
    for figure in ("8 H100 SXM", "$352", "20%", "25%", "5%", "$528"):
        assert figure in result.answer
    assert "present cost" not in result.answer.lower()
    assert "defaults" not in result.answer


def test_a_project_that_cannot_be_on_time(team_of):
    text = calc("decision", team_of(ROW, JOB, {"job.deadline_hours": 5})).answer
    assert "11 h" in text
    assert "job.max_gpus" in text
    assert "Ask for" not in text


def test_a_project_on_the_books_model_and_size_says_so_first(team_of):
    text = calc("decision", team_of(ROW, {"job.deadline_hours": 200, "money.horizon_months": 3})).answer
    for words in ("defaults", "Llama 3.1 8B", "50 billion"):
        assert words in text.splitlines()[0]


@pytest.mark.parametrize("timing", [{"job.hours": 10}, {"job.tokens_per_s_per_gpu": 3000}])
@pytest.mark.parametrize(("stated", "is_doubted"), [({}, True), ({"job.gpu": "A100 80GB"}, False)])
def test_a_timing_on_a_gpu_that_nobody_named_or_quoted_is_a_default(team_of, timing, stated, is_doubted):
    job = {"job": {"model": "Llama 3.1 8B", "tokens": 1e9, "gpus": 8}, "money.horizon_months": 3}
    text = calc("decision", team_of("A,A100 80GB,8,gpu-hour,2,,,\n", job, timing, stated)).answer
    assert ("H100 SXM" in text.splitlines()[0]) == is_doubted


@pytest.mark.parametrize(("deadline", "is_assumed"), [(None, True), (24, False)])
def test_the_answer_says_when_its_deadline_is_ours(team_of, deadline, is_assumed):
    text = calc("decision", team_of(ROW, JOB, {"job.deadline_hours": deadline})).answer
    assert ("assumed" in text.splitlines()[0]) == is_assumed


def test_held_gpus_that_the_job_may_not_use_do_not_stop_its_memo(team_of):
    changes = {"job.allowed_gpus": ["H100"], "holdings": [HELD | {"gpu": "A100 80GB"}]}
    assert "$352" in calc("decision", team_of(ROW, JOB, FREE_STORAGE, changes)).answer


def test_a_project_has_its_own_cautions_and_every_key(team_of):
    held = {"kind": "committed", "gpu": "H100", "gpus": 8, "months_left": 6, "cost_per_month": 0}
    team = team_of(ROW, {"job.tokens": 1e10, "job.gpus": 32, "holdings": [held]})  # which rented GPUs must join
    project = calc("decision", team)
    fleet = calc("decision", team.replace({"demand.baseline_gpus": 8}))
    assert (project["question"], fleet["question"]) == ("project", "fleet")
    assert project.to_dict().keys() == fleet.to_dict().keys()
    assert project.cautions == calc("project", team).cautions != []
    assert all(caution in project.answer for caution in project.cautions)


def test_the_fleet_under_a_project_is_called_an_example(team_of, tmp_path):
    team = team_of(ROW, JOB)
    page = page_of("decision", team)
    assert page.index("made-up demand") < page.index("Average of all")
    assert "made-up demand" not in page_of("decision", team.replace({"demand.baseline_gpus": 8}))

    write_workbook(decide(team), tmp_path / "decision.xlsx")
    assert "only an example" in openpyxl.load_workbook(tmp_path / "decision.xlsx").active["A2"].value


@pytest.mark.parametrize(("budget", "is_cautioned"), [(300, False), (400, True), (500, False)])
def test_an_ask_above_a_budget_that_the_run_fits_is_cautioned(team_of, budget, is_cautioned):
    # The run costs 352, and the allowances of 30% make it 458.
    result = calc("decision", team_of(ROW, JOB, FREE_STORAGE, {"job.budget": budget}))
    assert any(f"${budget}" in note and note in result.answer for note in result["notes"]) == is_cautioned


def test_what_a_plan_needs_is_not_promised_to_satisfy_a_cautious_team(team_of):
    text = calc("decision", team_of(ROW, JOB, FREE_STORAGE, {"job.budget": 300, "spot.accepted_risk": 0.01})).answer
    assert "$458" in text
    assert "Ask for" not in text


def test_the_price_names_the_gpus_that_are_paid_for_but_not_used(team_of):
    text = calc("decision", team_of(ROW, JOB, {"job.gpus": 4, "job.max_gpus": 4, "job.deadline_hours": 48})).answer
    assert "rent 4 H100 SXM GPUs" in text
    assert "You pay for 8 GPUs" in text
    assert "You pay for" not in calc("decision", team_of(ROW, JOB)).answer


def test_a_plan_that_may_leave_spot_names_both_prices(team_of):
    text = calc("decision", team_of("A,H100,8,gpu-hour,4,1.5,,\n", JOB)).answer
    assert any("$1.50" in line and "$4.00" in line for line in text.splitlines() if line.startswith("-"))


def test_held_gpus_that_are_not_allowed_are_not_just_called_busy(team_of):
    held = {"holdings": [HELD | {"gpu": "H200"}], "job.allowed_gpus": ["H100"]}
    assert "ruled out" in calc("project", team_of(ROW, JOB, held)).answer
