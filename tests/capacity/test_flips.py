"""Each flip and target price is true: stated in the scenario, it changes the advice, and a little less does not."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import FLAT
from pytest import approx
from teams import random_team

from gpucost import load
from gpucost._files import DATA
from gpucost.capacity.bargaining import targets
from gpucost.capacity.flip_search import advice_of, flips
from gpucost.capacity.inputs import situation_of
from gpucost.capacity.plans import described, is_close
from gpucost.capacity.rivals import contest

UNCERTAIN = {"demand.level": [0.8, 1, 1.2], "money.rental_change_per_year": [-0.2, 0, 0.15], "money.futures": 100}


def advice(scenario):
    return advice_of(contest(situation_of(scenario)).trials[0].policy.main_source)


def check_flips(scenario, most=None):
    found = flips(situation_of(scenario), most)
    for flip in found:
        for share, expected in ((0.95, advice(scenario)), (1.05, flip.winner)):
            low, likely, high = np.add(flip.range, (share - 1) * (flip.value - flip.likely)).tolist()
            if flip.key == "owned.resale_fraction":
                low = max(low, 0)
            value = [low, likely, high] if low < high else likely
            assert advice(scenario.replace({flip.key: value})) == expected, (flip, share)
    return found


def test_the_nearest_flips_of_the_default_team():
    assert len(check_flips(load(), most=2)) == 2


def test_a_flip_is_not_lost_where_a_rival_plan_wins_a_little_longer():
    renewal = load(DATA / "examples/renewal/scenario.yml")
    assert advice(renewal.replace({"demand.level": [0.8, 0.9, 1.0]})) != advice(renewal)  # half its range lower
    (nearest,) = check_flips(renewal, most=1)
    assert nearest.key == "demand.level"
    assert 0.9 < nearest.value < 1


def test_the_few_that_are_asked_for_lead_the_whole_list():
    lab = load(DATA / "examples/lab/scenario.yml")
    first, *others = check_flips(lab)
    assert others
    situation = situation_of(lab)
    assert flips(situation, most=1) == (first,)
    assert targets(situation, most=1) == targets(situation)[:1]


def test_a_changed_situation_is_obeyed(team_of):
    changes = {"demand.baseline_gpus": 64, "money.horizon_months": 12, "requirements.no_purchase": True}
    situation = situation_of(team_of("A,H100,8,gpu-hour,4,,2,ib\n", FLAT, changes))
    assert contest(situation).trials[0].mean == approx(64 * 8760 * 2)
    rates = tuple(rate.repriced(price_factor=3) if rate.term_months else rate for rate in situation.rates)
    dearer = replace(situation, rates=rates)
    assert contest(dearer).trials[0].mean == approx(64 * 8760 * 4)
    assert targets(dearer)[0].wins_below_per_gpu_hour == approx(4, rel=0.005)
    assert contest(situation) is contest(situation)


def test_the_flips_and_targets_of_a_random_team(tmp_path):
    team = random_team(3)
    scenario = team.scenario(tmp_path, UNCERTAIN)
    check_flips(scenario)
    trials = contest(situation_of(scenario)).trials
    for target in targets(trials[0].situation):
        for share, wins in ((0.99, True), (1.01, False)):
            price = share * target.wins_below_per_gpu_hour
            quotes = [replace(q, price=price) if q.provider == target.provider else q for q in team.quotes]
            changed = contest(situation_of(replace(team, quotes=quotes).scenario(tmp_path, UNCERTAIN))).trials
            assert (described(changed[0], changed).provider == target.provider) == wins, (target, share)


@pytest.mark.parametrize("seed", range(4))
def test_rivals_really_differ_and_a_close_call_is_never_a_sure_win(tmp_path, seed):
    trials = contest(situation_of(random_team(seed).scenario(tmp_path, UNCERTAIN if seed % 2 else {}))).trials
    assert len({(trial.policy.main_source, trial.shape) for trial in trials}) == len(trials)
    if any(is_close(trials[0], rival) for rival in trials[1:]):
        assert described(trials[0], trials).win_share < 0.75


def test_a_token_beside_thousands_is_no_rival(team_of):
    rows = "provider,gpu,gpus,per,on_demand,committed_1y,committed_3y\nA,H100,8,gpu-hour,4,2.6,1.6\n"
    best, second, *_ = contest(
        situation_of(team_of(rows, {"demand.baseline_gpus": 8000, "owned.server_price": 300_000}))
    ).trials
    assert best.backbone.term_months == 36
    assert best.backbone not in second.policy.today
