import pytest
from helpers import PLAIN, run_notebook
from pytest import approx

from gpucost import calc, report

ROW = "A,H100,8,gpu-hour,4,2,,\n"
# Nothing fails, so one save at the end is best. That spares 9 saves of 3 min in a 10 h run: 0.45 h at 32 an hour.
# A hundred runs a year, on machines allocated half the time, make it 2,880.
YEAR = {**PLAIN, "job.runs_per_year": 100, "usage.allocated_fraction": 0.5}


def test_checkpoints_by_hand(team_of):
    # 8.03e9 x 12 bytes is 96.4 GB. Four nodes at 0.5 GB/s write it in 48.2 s, and 5 s are fixed.
    # 32 GPUs fail every 1,000/6.5/4 days, or 923 h. Young gives 5.22 h, less two thirds of a save: 313 min.
    result = calc("checkpoints", team_of(ROW))
    assert (result["gb"], result["save_seconds"], result["firm"]["best_minutes"]) == approx(
        (96.4, 53.2, 313), rel=0.002
    )
    pauses = {(way["path"], way["method"]): way["pause_seconds"] for way in result["ways"]}
    assert pauses["object_store", "gathered"] == approx(5 + 96.4 / 0.5, rel=0.002)
    assert pauses["network_filesystem", "sharded"] == approx(5 + 96.4 / 1, rel=0.002)
    assert result["keeping_cost_per_month"] == approx(5 * 96.4 * 0.023, rel=0.002)


def test_the_worth_of_the_best_interval_by_hand(team_of):
    result = calc("checkpoints", team_of(ROW, YEAR))
    assert result["saving_per_year"] == approx(2880)
    assert "$2,880" in result.answer


def test_a_slower_save_in_the_notebook_reaches_the_verdict(team_of):
    page, result = run_notebook("checkpoints", team_of(ROW, YEAR), ("slower = 1.0", "slower = 2"))
    assert (result["save_seconds"], result["saving_per_year"]) == approx((360, 5760))
    assert page.count("5,760") == 2  # in the working and in the verdict


@pytest.mark.parametrize(("minutes", "fault"), [(60, "too short"), (300, "close enough"), (2000, "too long")])
def test_todays_interval_is_judged_against_the_best(team_of, minutes, fault):
    assert fault in calc("checkpoints", team_of(ROW, {"checkpoint.interval_minutes": minutes})).answer


@pytest.mark.parametrize(("spot_price", "an_hour"), [("1.5", 12), ("", 8)])
def test_spot_is_priced_at_its_own_price_or_else_at_the_assumed_discount(team_of, spot_price, an_hour):
    team = team_of(f"A,H100,8,gpu-hour,4,{spot_price},,\n", {"job.gpus": 8, "spot.assumed_discount": 0.75})
    assert report.explorer(calc("checkpoints", team)).values["price"] == approx(an_hour)


def test_by_default_a_year_holds_only_the_runs_that_fit(team_of):
    # 416 h of work, as many saves of 3 min and the start-up are 437.3 h. Ten such runs fill half a year.
    # One save at the end spares 415 saves, or 20.75 h at 32 an hour, which are paid for twice over.
    long_job = {**PLAIN, "job.tokens": 416 * 144e6, "usage.allocated_fraction": 0.5}
    assert calc("checkpoints", team_of(ROW, long_job))["saving_per_year"] == approx(10 * 20.75 * 32 * 2)
    stated = team_of(ROW, long_job, {"job.runs_per_year": 50})
    assert calc("checkpoints", stated)["saving_per_year"] == approx(50 * 20.75 * 32 * 2)


@pytest.mark.parametrize("chapter", ["utilization", "checkpoints", "precision", "spot"])
def test_each_notebook_with_yearly_amounts_counts_the_runs_that_fit(team_of, chapter):
    long_job = team_of(ROW, PLAIN, {"job.tokens": 416 * 144e6, "usage.allocated_fraction": 0.5})
    ten_runs = calc(chapter, long_job.replace({"job.runs_per_year": 10}))
    _, result = run_notebook(chapter, long_job)
    assert result.figures == ten_runs.figures


def test_a_job_that_saves_on_notice_is_given_one_interval(team_of):
    result = calc("checkpoints", team_of(ROW, {"spot.save_on_notice": True, "spot.notice_seconds": 120}))
    assert "5.21 h" in result.answer  # the 313 minutes of the case by hand
    assert report.duration(result["spot"]["best_minutes"] / 60) not in result.answer


@pytest.mark.parametrize("minutes", [None, 30])
def test_an_interval_that_the_team_did_not_give_is_called_an_assumption(team_of, minutes):
    team = team_of(ROW, {"checkpoint.interval_minutes": minutes} if minutes else {})
    assert ("we assume" in calc("checkpoints", team).answer) == (minutes is None)


def test_a_faster_way_counts_idle_hours_as_the_years_costs_do(team_of):
    def worth(allocated):
        team = team_of(ROW, {"job.runs_per_year": 10, "usage.allocated_fraction": allocated})
        return max(way["worth_per_month"] for way in calc("checkpoints", team)["ways"])

    assert worth(0.5) == approx(2 * worth(1)) != 0


@pytest.mark.parametrize("changes", [{"requirements.no_interruptions": True}, {"spot.save_on_notice": True}])
def test_the_calculator_does_not_open_on_an_interval_that_the_verdict_passes_over(team_of, changes):
    team = team_of(ROW, {"spot.mean_up_hours": 1.25, "spot.notice_seconds": 120})
    assert report.explorer(calc("checkpoints", team)).values["up"] == approx(1.25, rel=0.01)
    assert report.explorer(calc("checkpoints", team.replace(changes))).values["up"] != approx(1.25, rel=0.01)
