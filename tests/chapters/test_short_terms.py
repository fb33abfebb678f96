"""Terms of days and weeks: billed as written for a job, and never taken for a month in a plan."""

import pytest
from helpers import FLAT, PLAIN, make_team
from pytest import approx

import gpucost
from gpucost.training.rates import planned_months
from gpucost.training.tariffs import tariff_of
from gpucost.training.terms import hours_paid

HEADER = "provider,gpu,gpus,per,price,term,fabric\n"
HOURLY = "Hourly,H100,8,gpu-hour,4,,\n"
STEADY = {**FLAT, "demand.baseline_gpus": 64, "money.horizon_months": 12, "requirements.no_purchase": True}


def block(term, price=2):
    return f"Block,H100,8,gpu-hour,{price},{term},\n"


@pytest.mark.parametrize(("term", "hours", "words"), [("1 week", 168, "1-week term"), ("10 days", 240, "10-day term")])
def test_a_job_of_eleven_hours_pays_for_one_block(tmp_path, term, hours, words):
    result = gpucost.calc("job_cost", make_team(tmp_path, HEADER + block(term), PLAIN))
    assert result["best"]["billed_hours"] == hours
    assert result["best"]["compute_cost"] == 8 * hours * 2
    assert words in result.answer


def test_a_run_that_fills_its_term_buys_no_second_one():
    tariff = tariff_of(gpucost.load(), "AWS")
    for days in range(1, 200):
        hours = 24 * days
        assert hours_paid([hours, hours + 0.01], hours / 730, tariff).tolist() == [hours, 2 * hours]


def test_several_blocks_in_a_row_are_a_caution(tmp_path):
    team = make_team(tmp_path, HEADER + block("1 day"), PLAIN, {"job.epochs": 5})  # 53 hours
    result = gpucost.calc("job_cost", team)
    assert result["best"]["billed_hours"] == 72
    assert any("3 contracts" in text for text in result["cautions"])


@pytest.mark.parametrize(("longest", "provider"), [(0, "Hourly"), (1, "Block")])
def test_a_block_is_a_commitment_to_the_requirements(tmp_path, longest, provider):
    rows = HEADER + HOURLY + block("1 day", price=1)
    team = make_team(tmp_path, rows, PLAIN, {"requirements.longest_term_months": longest})
    assert gpucost.calc("job_cost", team)["best"]["provider"] == provider


@pytest.mark.parametrize(("days", "months"), [(7, None), (27, None), (28, 1), (42, 2), (90, 3), (365, 12)])
def test_the_months_in_which_a_plan_holds_a_term(days, months):
    assert planned_months(24 * days / 730) == months


def test_a_cheap_week_is_no_contract_for_a_plan(tmp_path):
    result = gpucost.calc("decision", make_team(tmp_path, HEADER + HOURLY + block("1 week"), STEADY))
    assert result["capacity"]["committed_gpus"] == 0
    assert any("Block's 1-week term" in text for text in result["notes"])


def test_a_dear_week_is_only_noted(tmp_path):
    result = gpucost.calc("commitments", make_team(tmp_path, HEADER + HOURLY + block("1 week", price=5), STEADY))
    assert any("1-week term" in text for text in result["notes"])
    assert not any("1-week term" in text for text in result["cautions"])


def test_six_weeks_are_planned_as_two_months(tmp_path):
    team = make_team(tmp_path, HEADER + HOURLY + block("6 weeks"), STEADY)
    result = gpucost.calc("decision", team)
    assert result["capacity"]["term_months"] == 2
    assert "Block's 6 weeks as 2 months" in result.answer


def test_inspect_shows_the_term_as_written(tmp_path):
    make_team(tmp_path, HEADER + block("14 days"))
    sheet = gpucost.read(tmp_path / "quotes.csv")
    assert "$2.00 for 2 weeks" in repr(sheet)
    assert sheet.to_dict()["offers"][0]["commitments"][0]["term_months"] == approx(336 / 730)
