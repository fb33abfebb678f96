"""A project waits for GPUs that start later, where its deadline allows that and it saves rent."""

import pytest
from helpers import FLAT, PLAIN, TARIFFS
from pytest import approx

from gpucost import calc
from gpucost.chapters import project
from gpucost.errors import InputError

# 11 hours on 8 GPUs, with nothing to pay but the rent. A month's wait is 730 hours.
SMALL = PLAIN | {"tariffs": {"all": dict.fromkeys(TARIFFS, 0)}, "job.max_gpus": 8, "job.deadline_hours": 745}
HEADER = "provider,gpu,gpus,per,price,start_month,max_gpus,fabric\n"
NOW = "North,H100,8,gpu-hour,3,,,InfiniBand NDR\n"


def later(price, month=1):
    return f"South,H100,8,gpu-hour,{price},{month},,InfiniBand NDR\n"


def held(gpus=8, **more):
    item = {"kind": "committed", "provider": "South", "gpu": "H100", "gpus": gpus, "months_left": 2}
    return item | {"cost_per_month": 0} | more


@pytest.fixture
def best(team_of):
    return lambda rows, *more: calc("project", team_of(HEADER + rows, SMALL, *more))["best"]


@pytest.mark.parametrize(("deadline", "month", "cost"), [(735, 0, 88 * 3), (745, 1, 88 * 2)])
def test_a_cheaper_quote_is_waited_for_if_the_deadline_allows(best, deadline, month, cost):
    plan = best(NOW + later(2), {"job.deadline_hours": deadline})
    assert (plan["start_month"], plan["cost"]["mean"], plan["hours"]["p50"]) == approx((month, cost, 730 * month + 11))


@pytest.mark.parametrize(("deadline", "cost"), [(735, 88 * 3), (745, 0)])
def test_the_budget_is_that_of_held_gpus_if_the_run_can_wait_for_them(team_of, deadline, cost):
    changes = {"holdings": [held(start_month=1)], "job.deadline_hours": deadline}
    result = calc("decision", team_of(HEADER + NOW, SMALL, changes))
    assert result["present_cost"]["mean"] == approx(cost)
    assert ("wait 1 month" in result.answer) == (cost == 0)


def test_the_steps_of_a_ramp_are_one_cluster(best):
    job = {"job.gpus": 16, "job.max_gpus": 16, "job.deadline_hours": 738, "network.fabric": "InfiniBand NDR"}
    plan = best(NOW, job, {"job.tokens": 1.44e9, "holdings": [held(start_month=1), held(start_month=1)]})
    assert (plan["held_gpus"], plan["cost"]["mean"]) == (16, 0)


def test_no_run_waits_for_a_trifle(best):
    assert best(NOW + later(2.99))["start_month"] == 0


def test_no_run_waits_for_a_price_that_will_have_risen(best):
    """A rise of 5% a month makes 2.90 into 3.05."""
    assert best(NOW + later(2.9))["start_month"] == 1
    assert best(NOW + later(2.9), {"money.rental_change_per_year": 1.05**12 - 1})["start_month"] == 0


def test_no_run_waits_when_held_gpus_are_free_today(best):
    holdings = [held(), held(gpu="H200", provider="East", start_month=1)]
    assert best(NOW, {"holdings": holdings, "tariffs": None})["start_month"] == 0


@pytest.mark.parametrize(("value_of_a_day", "month"), [(2, 1), (4, 0)])
def test_the_wait_is_charged_at_the_value_of_a_day(best, value_of_a_day, month):
    """It saves 88 and takes 30.4 days, which is 2.89 a day."""
    assert best(NOW + later(2), {"job.value_of_a_day": value_of_a_day})["start_month"] == month


@pytest.mark.parametrize(("months_left", "cost"), [(1, 88 * 2), (2, 88 * 2 - 100)])
def test_a_credit_must_outlast_the_wait(best, months_left, cost):
    credits = {"credits": [{"provider": "South", "amount": 100, "months_left": months_left}]}
    assert best(NOW + later(2), credits)["cost"]["mean"] == approx(cost)


def test_the_timeline_adds_up_with_its_wait(team_of):
    found = project.search(team_of(HEADER + NOW + later(2), SMALL))
    delays = project.delays(found.team, found.best)
    assert delays["Waiting to start"] == 730
    assert sum(delays.values()) == approx(730 + 1)  # beside ten hours of steps


def test_the_earliest_promise_includes_the_wait(team_of):
    result = calc("project", team_of(HEADER + later(2, month=2), SMALL))
    assert result["best"] is None
    assert result["earliest_hours"] == approx(2 * 730 + 11)


def test_the_memo_needs_no_quote_that_starts_today(team_of):
    team = team_of(HEADER + later(2), SMALL, {"requirements.no_interruptions": True})
    assert calc("decision", team)["present_cost"]["mean"] == approx(88 * 2)
    with pytest.raises(InputError, match="starts today"):
        calc("job_cost", team)


def test_the_memo_sizes_down_a_job_that_was_measured_on_more_gpus_than_are_offered(team_of):
    team = team_of(HEADER + "North,H100,8,gpu-hour,3,,8,InfiniBand NDR\n", SMALL, {"job.gpus": 16, "job.max_gpus": 16})
    assert calc("decision", team)["present_cost"]["mean"] == approx(88 * 3, rel=0.1)


def test_a_fleet_whose_only_quote_starts_later_is_told_to_sign_it(team_of):
    """The first two months wait, and are counted at the quote's price."""
    sheet = "provider,gpu,gpus,per,price,min_term_months,start_month,fabric\nA,H100,8,gpu-hour,2,12,2,InfiniBand NDR\n"
    result = calc("decision", team_of(sheet, FLAT, {"demand.baseline_gpus": 32, "money.horizon_months": 14}))
    assert result["capacity"]["committed_gpus"] == 32
    assert result["present_cost"]["mean"] == approx(32 * 14 * 730 * 2)
    assert "No new GPUs can arrive before" in result.answer
    with_falling_rents = team_of(sheet, {"demand.baseline_gpus": 32})
    assert calc("decision", with_falling_rents)["capacity"]["committed_gpus"] >= 32
