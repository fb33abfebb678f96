"""A GPU that the team never named is a trial, unless it wins across the range of its estimated speed."""

from pytest import approx

from gpucost import load
from gpucost.capacity.flips import flips
from gpucost.capacity.gpu_trial import gpu_trial
from gpucost.capacity.rivals import contest
from gpucost.training.rates import demand_unit


def signed_gpus(team):
    return {source.gpu for source in contest(team).trials[0].policy.today}


def test_the_default_team_is_sent_to_try_and_the_speed_it_is_given_is_true():
    team = load()
    trial = gpu_trial(team)
    assert trial.gpu not in signed_gpus(team)
    assert trial.gpu in signed_gpus(team.replace({f"demand.speeds.{trial.gpu}": 1.03 * trial.wins_above_speed}))
    assert trial.gpu not in signed_gpus(team.replace({f"demand.speeds.{trial.gpu}": 0.93 * trial.wins_above_speed}))
    tokens_per_s = demand_unit(team).pace.tokens_per_s_per_gpu
    assert trial.wins_above_tokens_per_s_per_gpu / tokens_per_s == approx(trial.wins_above_speed)


def test_a_gpu_that_the_team_names_is_bought_on_its_estimate_and_its_speed_is_a_flip():
    team = load(overrides={"job.allowed_gpus": ["H100 SXM", "B200"]})
    assert signed_gpus(team) == {"B200"}
    assert gpu_trial(team) is None
    assert "demand.speeds.B200" in [flip.key for flip in flips(team)]


def test_no_trial_is_offered_to_a_team_that_may_not_buy():
    assert gpu_trial(load(overrides={"requirements.no_purchase": True})) is None
