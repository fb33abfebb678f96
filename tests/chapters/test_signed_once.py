"""A quarter after a plan, neither the memo nor a comparison advises signing its contracts again."""

import json
from datetime import date, timedelta

import pytest
import yaml
from helpers import write
from pytest import approx
from workload_helpers import ONLY_RENT, runs, steady, total

from gpucost import calc, compare
from gpucost.errors import InputError
from gpucost.publish.build import inputs_json

pytestmark = pytest.mark.usefixtures("without_flips")

HEADER = "provider,gpu,gpus,per,fabric,price,min_term_months,min_gpus\n"
HOURLY = "North,H100,8,gpu-hour,InfiniBand NDR,4,,\n"
SHEET = HEADER + HOURLY + "South,H100,8,gpu-hour,InfiniBand NDR,2,12,\n"
SINCE = date.today() - timedelta(days=91)


@pytest.fixture
def after_a_quarter(tmp_path):
    def reviewing(team):
        results = inputs_json(team) | {"decision": calc("decision", team).to_dict(), "built_on": SINCE.isoformat()}
        path = tmp_path / ("second.json" if team.review.results else "results.json")
        return team.replace({"review.results": write(path, json.dumps(results))})

    return reviewing


def history(tmp_path, gpus):
    days = "".join(f"{SINCE + timedelta(days=day)},{gpus}\n" for day in range(91))
    return write(tmp_path / "usage.csv", "date,gpus\n" + days)


def lines_asked_for(action):
    with pytest.raises(InputError, match="list what the whole team has") as refusal:
        action()
    return yaml.safe_load(str(refusal.value).partition("that is ")[2])


def test_a_fleet_without_records_holds_what_was_advised(team_of, after_a_quarter):
    later = after_a_quarter(team_of(SHEET, ONLY_RENT, steady(16), {"money.horizon_months": 12}))
    steps = calc("decision", later)["capacity"]["steps"]
    assert [(step["action"], step["term_months"]) for step in steps if step["month"] == 0] == [("keep", 9)]


def test_a_comparison_starts_from_the_same_holdings_as_the_memo(team_of, after_a_quarter, tmp_path):
    later = after_a_quarter(team_of(SHEET, ONLY_RENT, steady(16)))
    later = later.replace({"demand.baseline_gpus": None, "demand.file": history(tmp_path, 16)})
    found = compare(later.review.results, later).to_dict()
    assert found["after"]["committed_gpus"] == 0
    assert found["after"]["present_cost"]["mean"] == approx(16 * 730 * (9 * 2 + 3 * 4))
    assert "holdings" in [change["key"] for change in found["changes"]]


def test_a_runs_contract_must_be_listed_and_the_lines_given_will_do(team_of, after_a_quarter):
    later = after_a_quarter(team_of(SHEET, ONLY_RENT, {"workloads": {"run": runs(*range(12))}}))
    later = later.replace({"workloads.run.start_months": list(range(9))})
    lines = lines_asked_for(lambda: calc("decision", later))
    assert total(calc("decision", later.replace(lines))) == approx(64 * 730 * 9 * 2)


def test_a_teams_holdings_must_be_brought_up_to_date(team_of, after_a_quarter):
    held = {"kind": "committed", "provider": "North", "gpu": "H100", "gpus": 64, "months_left": 4, "cost_per_month": 9}
    later = after_a_quarter(team_of(SHEET, ONLY_RENT, {"workloads": {"run": runs(0, 1)}, "holdings": [held]}))
    (line,) = lines_asked_for(lambda: calc("decision", later))["holdings"]
    assert (line["gpus"], line["months_left"]) == (64, 1)


def test_a_monthly_spend_is_not_added_to_contracts_that_are_only_assumed(team_of, after_a_quarter):
    later = after_a_quarter(team_of(SHEET, ONLY_RENT, {"demand.spend_per_month": 100_000}))
    (line,) = lines_asked_for(lambda: calc("decision", later))["holdings"]
    assert line["months_left"] == 9


def test_hindsight_names_no_size_below_the_sellers_minimum(team_of, after_a_quarter, tmp_path):
    """For a demand of 24, an hour costs 64 with the least contract and 96 with none."""
    sheet = HEADER + HOURLY + "South,H100,8,gpu-hour,InfiniBand NDR,2,12,32\n"
    later = after_a_quarter(team_of(sheet, ONLY_RENT, steady(40)))
    later = later.replace({"demand.baseline_gpus": None, "demand.file": history(tmp_path, 24)})
    assert calc("review", later)["hindsight"]["best_gpus"] == 32


def test_a_cheaper_price_for_the_same_spend_is_not_called_a_rise(team_of):
    before = team_of(SHEET, ONLY_RENT, {"demand.spend_per_month": 100_000})
    more = before.replace({"demand.spend_per_month": 120_000})
    assert compare(before, more).to_dict()["difference"] > 0
    cheaper = team_of(SHEET.replace("NDR,4", "NDR,3"), ONLY_RENT, {"demand.spend_per_month": 100_000})
    assert compare(before, cheaper).to_dict()["difference"] is None


HELD = {"kind": "committed", "provider": "North", "gpu": "H100", "gpus": 8, "months_left": 12, "price_per_gpu_hour": 3}


def kept_and_signed(result):
    steps = [step for step in result["capacity"]["steps"] if step["signed_month"] == 0]
    return sorted((step["action"], step["gpus"], step["term_months"]) for step in steps)


def test_holdings_that_were_never_updated_are_aged_without_records_too(team_of, after_a_quarter):
    later = after_a_quarter(team_of(SHEET, ONLY_RENT, steady(24), {"holdings": [HELD]}))
    assert kept_and_signed(calc("decision", later)) == [("keep", 8, 9), ("keep", 16, 9)]


@pytest.mark.parametrize("has_history", [False, True])
@pytest.mark.parametrize(
    ("holdings", "expected"), [(None, [("keep", 24, 6)]), ([HELD], [("keep", 8, 6), ("keep", 16, 6)])]
)
def test_what_one_review_inferred_is_still_held_at_the_next(
    team_of, after_a_quarter, tmp_path, holdings, expected, has_history
):
    later = after_a_quarter(after_a_quarter(team_of(SHEET, ONLY_RENT, steady(24), {"holdings": holdings})))
    if has_history:
        later = later.replace({"demand.baseline_gpus": None, "demand.file": history(tmp_path, 24)})
    assert kept_and_signed(calc("decision", later)) == expected


def test_the_lines_of_a_second_quarter_have_every_fleets_contract(team_of, after_a_quarter):
    fleets = {"workloads": {"serving": steady(16), "tuning": steady(8)}}
    later = after_a_quarter(after_a_quarter(team_of(SHEET, ONLY_RENT, fleets)))
    assert total(calc("decision", later)) == approx(24 * 730 * (6 * 2 + 6 * 4))
    lines = lines_asked_for(lambda: compare(later.review.results, later))["holdings"]
    assert sorted((line["gpus"], line["months_left"]) for line in lines) == [(8, 6), (16, 6)]


def test_one_fleets_contract_is_not_given_to_each_of_two(team_of, after_a_quarter):
    later = after_a_quarter(team_of(SHEET, ONLY_RENT, steady(16)))
    later = later.replace({"demand.baseline_gpus": None, "workloads": {"serving": steady(16), "tuning": steady(8)}})
    lines = lines_asked_for(lambda: calc("decision", later))
    assert lines_asked_for(lambda: calc("commitments", later)) == lines
    assert total(calc("decision", later.replace(lines))) == approx(16 * 730 * (9 * 2 + 3 * 4) + 8 * 8760 * 2)


def test_a_team_that_signed_nothing_is_asked_for_nothing(team_of, after_a_quarter):
    later = after_a_quarter(team_of(HEADER + HOURLY, ONLY_RENT, {"workloads": {"serving": steady(16)}}))
    assert total(calc("decision", later)) == approx(16 * 8760 * 4)


def test_a_prepayment_is_not_paid_again(team_of, after_a_quarter):
    sheet = SHEET.replace("min_gpus", "prepaid").replace("2,12,", "2,12,25%")
    later = after_a_quarter(team_of(sheet, ONLY_RENT, steady(16)))
    assert total(calc("decision", later)) == approx(16 * 730 * (9 * 1.5 + 3 * 4))


def test_a_credit_is_not_spent_twice(team_of, after_a_quarter):
    credit = {"provider": "North", "amount": 50_000, "months_left": 6}
    later = after_a_quarter(team_of(SHEET, ONLY_RENT, steady(16), {"credits": [credit]}))
    with pytest.raises(InputError, match="credits are the same as 3 months ago"):
        calc("decision", later)
    assert calc("decision", later.replace({"credits": [credit | {"months_left": 3}]}))["present_cost"]["mean"] > 0


def test_hindsight_keeps_to_the_quantity_that_was_on_offer(team_of, after_a_quarter, tmp_path):
    sheet = SHEET.replace("min_gpus", "max_gpus").replace("2,12,", "2,12,16")
    later = after_a_quarter(team_of(sheet, ONLY_RENT, steady(16)))
    result = calc("review", later.replace({"demand.baseline_gpus": None, "demand.file": history(tmp_path, 64)}))
    assert result["hindsight"]["best_gpus"] == 16
    assert any("max_gpus" in note for note in result["notes"])


def test_a_comparison_does_not_call_a_prepayment_a_saving(team_of, after_a_quarter):
    sheet = SHEET.replace("min_gpus", "prepaid").replace("2,12,", "2,12,25%")
    team = team_of(sheet, ONLY_RENT, steady(16))
    later = after_a_quarter(team)
    servers = {"kind": "owned", "gpu": "H100", "gpus": 8, "months_left": 12, "cost_per_month": 0}
    assert any("$70,100" in note for note in compare(later.review.results, later).to_dict()["notes"])
    assert not any(
        "$70,100" in note for note in compare(team, team.replace({"holdings": [servers]})).to_dict()["notes"]
    )


def test_a_single_job_is_not_told_to_sign_its_contract_again(team_of, tmp_path):
    team = team_of(SHEET, ONLY_RENT, {"job": runs(hours=8000, deadline_hours=8700)["job"]})
    results = inputs_json(team) | {chapter: calc(chapter, team).to_dict() for chapter in ("decision", "project")}
    stored = write(tmp_path / "results.json", json.dumps(results | {"built_on": SINCE.isoformat()}))
    later = team.replace({"review.results": stored, "job.hours": 5900, "job.deadline_hours": 6500})
    lines = lines_asked_for(lambda: calc("project", later))
    assert [(item["provider"], item["gpus"], item["months_left"]) for item in lines["holdings"]] == [("South", 64, 9)]
    assert calc("project", later.replace(lines))["best"]["mode"] == "held"
    assert "GPUs that you hold" in str(compare(stored, later.replace(lines)))


def test_months_of_runs_that_were_not_brought_up_to_date_are_refused(team_of, after_a_quarter):
    later = after_a_quarter(team_of(HEADER + HOURLY, ONLY_RENT, {"workloads": {"big": runs(1, 7)}}))
    with pytest.raises(InputError, match=r"still to come are \[4\]"):
        calc("decision", later)
    assert total(calc("decision", later.replace({"workloads.big.start_months": [4]}))) == approx(64 * 700 * 4)


def test_a_run_in_every_quarter_keeps_its_months(team_of, after_a_quarter):
    later = after_a_quarter(team_of(HEADER + HOURLY, ONLY_RENT, {"workloads": {"big": runs(0, 3, 6)}}))
    assert total(calc("decision", later)) == approx(3 * 64 * 700 * 4)


def test_a_run_keeps_its_short_contract_and_the_fleet_its_long_one(team_of):
    contract = {"kind": "committed", "gpu": "H100", "provider": "South", "price_per_gpu_hour": 2}
    held = [contract | {"gpus": 16, "months_left": 12}, contract | {"gpus": 64, "months_left": 1}]
    a_year_only = HEADER + "South,H100,8,gpu-hour,InfiniBand NDR,2,12,\n"
    team = team_of(a_year_only, ONLY_RENT, {"holdings": held, "workloads": {"fleet": steady(48), "big": runs(0)}})
    assert total(calc("decision", team)) == approx(48 * 2 * 8760 + 64 * 2 * 730)
