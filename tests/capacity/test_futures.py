"""Where demand starts, how far it and the rents may go, and what a review may know of that."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

import gpucost
from gpucost.capacity.demand import profile
from gpucost.capacity.futures import triangle_with
from gpucost.capacity.inputs import renting_situation
from gpucost.capacity.rivals import renting_plans
from gpucost.errors import InputError

ROWS = "A,H100,8,gpu-hour,4,,2.6,ib\n"


@pytest.fixture
def team_with_history(tmp_path, team_of):
    def make(daily_gpus, *changes):
        hourly = np.repeat(daily_gpus, 24)
        times = pd.date_range("2026-01-05", periods=hourly.size, freq="h")
        pd.DataFrame({"time": times, "gpus": hourly}).to_csv(tmp_path / "demand.csv", index=False)
        return team_of(ROWS, {"demand.file": str(tmp_path / "demand.csv")}, *changes)

    return make


def likely_gpus(team):
    situation = renting_situation(team)
    return situation.demand.mean * situation.uncertainty.likely_scale


def signed_today(team):
    return sum(8 * nodes for nodes in renting_plans(renting_situation(team))[0].policy.today.values())


def test_demand_starts_from_the_end_of_its_history(team_with_history):
    # The last five days are one half-life, so they count as much as all the days before: (100 + 200) / 2.
    team = team_with_history([100] * 100 + [200] * 5)
    assert profile(team).mean == approx(150, rel=1e-4)
    # The likely future closes half of the gap to the lasting level of 100 in each month.
    assert likely_gpus(team)[:4] == approx([150, 125, 112.5, 106.25], rel=1e-4)
    stated = team.replace({"demand.level": 1, "demand.growth_per_year": 0})
    assert likely_gpus(stated) == approx(150, rel=1e-4)


def test_half_the_futures_carry_a_trend_on_for_twice_the_history(team_with_history):
    """Seven GPUs more each week, for 20 weeks. The last nine weeks' median is 205, and the mean of all 166.5."""
    team = team_with_history(np.repeat(100 + 7 * np.arange(20), 7))
    readings = profile(team).readings
    at_the_end = readings.today * readings.paths(36, with_trend=True)[:, -1]
    # The line is at 236.5 today, and goes on for 40 weeks.
    assert at_the_end == approx([205, 166.5, 236.5 + 7 * 40, 236.5 + 7 * 40], rel=0.003)


def test_a_stated_growth_replaces_the_trend(team_with_history):
    team = team_with_history(np.repeat(100 + 7 * np.arange(20), 7), {"demand.growth_per_year": 0})
    situation = renting_situation(team)
    last_month = likely_gpus(team)[-1] * situation.uncertainty.drawn.surprise[:, -1]
    assert 166.5 < np.median(last_month) < 205


@pytest.mark.parametrize(
    ("days", "most"),
    [([32] * 170 + [256] * 10, 40), ([96] * 120 + [0] * 60, 0), ([128] * 2, 0)],
    ids=["a burst", "a stop", "two days"],
)
def test_a_year_is_signed_only_for_demand_that_has_lasted(team_with_history, days, most):
    assert signed_today(team_with_history(days)) <= most


def test_a_holiday_does_not_halve_the_budget(team_with_history):
    steady = renting_plans(renting_situation(team_with_history([128] * 180)))[0].mean
    assert renting_plans(renting_situation(team_with_history([128] * 170 + [32] * 10)))[0].mean > 0.85 * steady


def test_the_memo_names_the_level_and_asks_first_for_a_forecast(team_with_history):
    team = team_with_history([32] * 170 + [256] * 10, {"requirements.no_purchase": True, "money.horizon_months": 12})
    result = gpucost.calc("decision", team)
    assert any("32" in note and "44.4" in note and note in result.answer for note in result["notes"])
    assert result["defaults"][0]["key"] == "demand.forecast"


def test_the_level_is_as_unsure_as_the_weeks_were_uneven(team_with_history):
    # Weeks of 90 and 110 change by 20. Half of that is the spread, and a triangle reaches root 6 spreads each way.
    team = team_with_history(np.repeat([90, 110] * 6, 7))
    reach = 6**0.5 * 10 / profile(team).mean
    assert team.demand.level == approx((1 - reach, 1, 1 + reach), abs=1e-3)
    assert team.replace({"demand.level": 1.2}).demand.level == (1.2, 1.2, 1.2)


def test_what_the_team_states_is_obeyed(team_of):
    stated = {"demand.level": 1, "demand.growth_per_year": 0.2, "money.rental_change_per_year": -0.1}
    futures = renting_situation(team_of(ROWS, stated)).uncertainty.drawn
    assert futures.surprise == approx(1)
    assert futures.rents[:, 24] == approx(0.81)


def test_the_range_of_demand_grows_with_the_horizon_along_paths_that_turn(team_of):
    surprise = renting_situation(team_of(ROWS, {"demand.level": 1})).uncertainty.drawn.surprise
    spreads = np.log(surprise).std(axis=0)
    assert spreads[0] < spreads[2] < spreads[11] < spreads[35]
    # The spreads that data/wandering.csv states, with that of the default growth: 0.102 a year.
    assert spreads[[12, 24]] == approx(np.hypot([0.44, 0.49], [0.102, 0.204]), rel=0.05)
    falls_then_rises = (surprise[:, 12] < surprise[:, 0]) & (surprise[:, 24] > surprise[:, 12])
    assert falls_then_rises.mean() > 0.2


def test_a_review_knows_nothing_of_the_months_to_come(team_of):
    trial = renting_plans(renting_situation(team_of(ROWS, {"demand.baseline_gpus": 200})))[0]
    futures = trial.situation.uncertainty.typical
    boom = np.where(np.arange(36) >= 12, 3.0, 1.0)
    booming = replace(futures, surprise=futures.surprise * boom, passing=futures.passing + np.log(boom))

    def signed_by(month, futures):
        holdings = trial.policy.holdings(trial.situation, futures)
        return sum(np.sum(holding.gpus) for holding in holdings if holding.signed_month <= month)

    assert signed_by(12, booming) == approx(signed_by(12, futures))
    assert signed_by(24, booming) > 1.1 * signed_by(24, futures)


def test_a_triangle_from_its_tenths():
    low, likely, high = triangle_with(1.6, 2.3, 3.3)
    triangle = stats.triang((likely - low) / (high - low), low, high - low)
    assert triangle.ppf([0.1, 0.9]) == approx([1.6, 3.3])


@pytest.mark.parametrize("changes", [{"demand.baseline_gpus": 1_000_001}, {"demand.spend_per_month": 1e12}])
def test_demand_for_over_a_million_gpus_is_refused(team_of, changes):
    with pytest.raises(InputError, match="1,000,000"):
        profile(team_of(ROWS, changes))


def test_a_forecast_with_no_month_0_starts_from_the_baseline(team_of):
    situation = renting_situation(team_of(None, {"demand.baseline_gpus": 16, "demand.forecast": {12: 128}}))
    gpus = situation.demand.mean * situation.uncertainty.likely_scale
    assert gpus[[0, 6, 12, 24]] == approx([16, 72, 128, 128])
