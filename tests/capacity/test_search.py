"""The search against an exact optimum, and what must hold of it for any team."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import FLAT
from pytest import approx
from teams import Quote, exact_optimum, random_team

from gpucost.capacity.inputs import situation_of
from gpucost.capacity.plans import described
from gpucost.capacity.rivals import best_trial, contest
from gpucost.capacity.search import Choice, Policy
from gpucost.chapters.decision import advise

UNCERTAIN = {
    "demand.level": [0.8, 1, 1.2],
    "demand.growth_per_year": [-0.2, 0, 0.3],
    "money.rental_change_per_year": [-0.25, 0, 0.15],
    "money.futures": 100,
}


def advice(scenario, rate=1.0):
    trials = contest(situation_of(scenario)).trials
    steps = [(step.month, step.action, step.provider, step.gpus) for step in described(trials[0], trials).steps]
    return steps, approx(trials[0].mean / rate, rel=1e-9)


@pytest.mark.parametrize("seed", [0, 1, 2, 4, 5, 6, 13, 16, 20, 29, 30, 35])  # the last six need the whole schedule
def test_a_certain_plan_is_near_the_exact_optimum(tmp_path, seed):
    team = random_team(seed)
    gap = best_trial(situation_of(team.scenario(tmp_path))).mean / exact_optimum(team) - 1
    assert -1e-6 <= gap <= 0.015


def test_the_reviews_alone_come_near_it_on_average(tmp_path):
    """A trace of doubt about demand rules out a fixed schedule, as real teams' doubt does."""
    teams = [random_team(seed) for seed in range(30, 36)]
    doubt = {"demand.level": [0.999, 1, 1.001]}
    trials = [best_trial(situation_of(team.scenario(tmp_path, doubt))) for team in teams]
    assert all(trial.policy.fixed is None for trial in trials)
    assert np.mean([trial.mean / exact_optimum(team) - 1 for trial, team in zip(trials, teams, strict=True)]) < 0.01


@pytest.mark.parametrize(("seed", "changes"), [(1, {}), (20, {}), (0, UNCERTAIN), (2, UNCERTAIN)])
def test_what_changes_nothing(tmp_path, seed, changes):
    team = random_team(seed)
    usual = advice(team.scenario(tmp_path, changes))
    cheapest = min(team.quotes, key=lambda quote: quote.price)
    losers = [
        Quote("Dear by the month", 1.1 * team.on_demand, 1),
        Quote("Dear for years", 2 * team.on_demand, 36),
        *([] if cheapest.most else [replace(cheapest, provider="Twin", price=cheapest.price + 0.3)]),
    ]
    rows = team.rows()
    sheets = {
        "reversed": rows[::-1],
        "doubled": rows + rows,
        "losers": [*replace(team, quotes=losers + team.quotes).rows(), "Slow,H100,8,gpu-hour,50,,,,Ethernet 10G"],
    }
    for name, sheet in sheets.items():
        assert advice(team.scenario(tmp_path, changes, rows=sheet)) == usual, name
    euros = {**changes, "currency": "EUR", "exchange_rates.USD": 0.875}
    assert advice(team.scenario(tmp_path, euros, rate=0.875), rate=0.875) == usual


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_a_requirement_never_lowers_the_cost(tmp_path, seed):
    team = replace(random_team(seed), server_price=200_000)
    free = team.scenario(tmp_path, UNCERTAIN)
    least = contest(situation_of(free)).trials[0].mean
    limits = dict(no_purchase=True, longest_term_months=6, purchase_budget=1e6, data_stays_on_site=True)
    for key, value in limits.items():
        assert contest(situation_of(free.replace({f"requirements.{key}": value}))).trials[0].mean >= least * 0.999, key


@pytest.mark.parametrize("seed", range(2))
def test_futures_that_agree_up_to_a_month_decide_alike_up_to_it(tmp_path, seed):
    situation = situation_of(random_team(seed).scenario(tmp_path, UNCERTAIN))
    policy = best_trial(situation).policy
    futures = situation.uncertainty.drawn
    month = situation.horizon // 2
    later = np.arange(situation.horizon + 1) > month
    other = replace(
        futures, surprise=futures.surprise * np.where(later[:-1], 1.7, 1), rents=futures.rents / (1 + later)
    )

    def signed(futures, until):
        holdings = policy.holdings(situation, futures)
        return [(h.source, h.signed_month, h.gpus.tolist()) for h in holdings if h.signed_month <= until]

    assert signed(futures, month) == signed(other, month)


@pytest.mark.parametrize("growth", [[-0.7, 0.1, 0.2], [-0.1, 0, 1]])
@pytest.mark.parametrize("price", [1.9, 2.4])
def test_no_other_sizes_are_cheaper_on_average(team_of, growth, price):
    demand = dict(baseline_gpus=64, peak_gpus=72, peak_fraction=0.1, growth_per_year=growth)
    rows = f"provider,gpu,gpus,per,on_demand,committed_3y\nA,H100,8,gpu-hour,3.6,{price}\n"
    situation = situation_of(team_of(rows, {"demand": demand, "owned.server_price": 250_000}))
    best = best_trial(situation)
    menu, typical = best.policy.menu, situation.uncertainty.typical
    grid = np.stack(np.meshgrid(*[range(12)] * len(menu.items)), axis=-1).reshape(-1, len(menu.items))
    costs = [Policy(menu, Choice(tuple(nodes))).costs(situation, typical).mean() for nodes in grid.tolist()]
    assert best.mean <= min(costs) * 1.002


def test_a_retired_server_is_replaced_in_time(tmp_path):
    team = replace(random_team(0), horizon=48, life=24, delivery=3, server_price=100_000, quotes=[], held=[])
    team = replace(team, baseline=64, peak=64, forecast={0: 64})
    situation = situation_of(team.scenario(tmp_path))
    trial = best_trial(situation)
    holdings = Policy(trial.policy.menu, trial.policy.choice).holdings(situation, situation.uncertainty.likely)
    assert [(h.signed_month, h.start_month, h.gpus.item()) for h in holdings] == [(0, 3, 64), (24, 27, 64)]


def test_certain_demand_that_starts_from_nothing_is_planned(team_of):
    rows = "provider,gpu,gpus,per,price,term\nA,H100,8,gpu-hour,4,\nA,H100,8,gpu-hour,2,3 months\n"
    changes = {"demand.baseline_gpus": 8, "demand.forecast": {0: 0, 2: 0, 3: 8}, "money.horizon_months": 6}
    situation = situation_of(team_of(rows, FLAT, changes))
    assert contest(situation).trials[0].mean == approx(8 * 3 * 730 * 2)


@pytest.mark.parametrize("gpus", [16, 40, 200])
def test_nothing_is_signed_where_a_credit_pays_for_every_plan(team_of, gpus):
    """All plans then cost zero, give or take the rounding of floats, and the tie goes to signing least."""
    credit = {"provider": "A", "amount": 3e7, "months_left": 12}
    changes = {"demand.baseline_gpus": gpus, "credits": [credit], "money.horizon_months": 12, "money.futures": 100}
    best = contest(situation_of(team_of("A,H100,8,gpu-hour,3.69,1.66,2.65,\n", changes))).trials[0]
    assert (best.signed_for, best.mean) == (0, approx(0, abs=1e-6))


def test_the_runner_up_costs_what_its_signatures_do_as_a_plan_of_the_teams_own(team_of):
    """Whoever signs with South today may still sign with North later."""
    sheet = (
        "provider,gpu,gpus,per,price,min_term_months,prepaid,fabric\n"
        "North,H100,8,gpu-hour,3.5,,,InfiniBand NDR\nNorth,H100,8,gpu-hour,2.5,12,100%,InfiniBand NDR\n"
        "South,H100,8,gpu-hour,3.2,,,InfiniBand NDR\nSouth,H100,8,gpu-hour,2.1,36,20%,InfiniBand NDR\n"
    )
    demand = {"baseline_gpus": 64, "peak_gpus": 96, "peak_fraction": 0.25}
    team = team_of(sheet, {"demand": demand, "credits": [{"provider": "North", "amount": 2e6, "months_left": 9}]})
    rival = advise(team, contest(situation_of(team))).runner_up
    step = {"action": "commit", "provider": "South", "gpu": "H100", "gpus": rival.committed_gpus, "term_months": 36}
    team = team.replace({"plans": {"the same": [step]}})
    (own,) = advise(team, contest(situation_of(team))).own_plans
    assert rival.present_cost.mean == approx(own.present_cost.mean, rel=0.002)
