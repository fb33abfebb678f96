"""The whole-run factor: what it stretches, what replaces it, and the comparisons that it must leave alone."""

import math

import pytest
from helpers import PLAIN
from pytest import approx

import gpucost
from gpucost._files import ROOT
from gpucost.errors import InputError
from gpucost.training.bills import current_bill
from gpucost.training.rates import gpu_speed, slow_end

FAST = "InfiniBand NDR"
H100 = f"A,H100 SXM,8,gpu-hour,3,,,{FAST}\n"
NO_LOSSES = {
    "usage.startup_minutes": 0,
    "usage.logging_seconds_per_hour": 0,
    "checkpoint.failures_per_1000_node_days": 0,
    "checkpoint.save_seconds": 0,
}
BENCHMARK = {"job.whole_run_factor": 1}
LARGE = {"job.model": "Llama 3.1 70B", "job.tokens": 300e9, "job.deadline_hours": 1344}
Z90 = 1.28155


def best(chapter, team):
    return gpucost.calc(chapter, team)["best"]


@pytest.mark.parametrize(("gpus", "factor"), [(8, 1), (16, 1), (32, math.sqrt(1.58)), (64, 1.58), (512, 1.58)])
def test_an_estimate_is_stretched_by_the_size_of_the_run(team_of, gpus, factor):
    job = {"job.gpus": gpus, **NO_LOSSES}
    at_benchmark_speed = best("job_cost", team_of(H100, job, BENCHMARK))["hours"]
    assert best("job_cost", team_of(H100, job))["hours"] == approx(factor * at_benchmark_speed)


@pytest.mark.parametrize(
    ("job", "spread"),
    [
        ({"job.gpus": 8}, 0.2),
        ({"job.gpus": 64}, 0.41),
        ({"job.gpus": 64, "shape.experts": 8, "shape.active_experts": 2, "shape.params": 8e9}, math.hypot(0.41, 0.39)),
    ],
)
def test_the_range_is_that_of_the_published_runs_with_the_step_models_error_counted_once(team_of, job, spread):
    hours = best("spot", team_of(H100, NO_LOSSES, job))["hours"]
    assert hours["p90"] / hours["p50"] == approx(math.exp(Z90 * spread), rel=0.01)
    assert hours["p50"] / hours["p10"] == approx(math.exp(Z90 * spread), rel=0.01)


@pytest.mark.parametrize("gpus", [16, 32, 64])
def test_the_guide_gives_the_models_figures(team_of, gpus):
    work = gpucost.calc("job_cost", team_of(H100, {"job.gpus": gpus}))["whole_run"]
    guide = (ROOT / "book/guide.md").read_text(encoding="utf-8")
    assert f"| {work['factor']:.3g} | {work['low']:.2f} to {work['high']:.2f} |" in guide


def test_a_stated_factor_stretches_the_work_and_its_saves_but_not_the_start(team_of):
    # 10 measured hours become 15, with 15 saves of 3 minutes and half an hour's start.
    assert best("job_cost", team_of(H100, PLAIN, {"job.whole_run_factor": 1.5}))["hours"] == approx(15 + 0.75 + 0.5)


def test_a_stated_range_is_p10_the_median_and_p90(team_of):
    hours = best("spot", team_of(H100, PLAIN, NO_LOSSES, {"job.whole_run_factor": [1, 1.3, 2]}))["hours"]
    assert [hours["p10"], hours["p50"], hours["p90"]] == approx([10, 13, 20], rel=0.01)


@pytest.mark.parametrize("factor", [0, -1, [2, 1, 3], [1, 2], "slow"])
def test_a_bad_factor_is_refused(team_of, factor):
    with pytest.raises(InputError, match=r"job\.whole_run_factor"):
        team_of(H100, {"job.whole_run_factor": factor})


@pytest.mark.parametrize("rates", [{"H100 SXM": 5000}, {"A100 80GB": 2500}], ids=["measured", "calibrated"])
def test_a_measured_speed_takes_its_place(team_of, rates):
    job = {"job.gpus": 64, "job.tokens_per_s_per_gpu": rates}
    assert best("job_cost", team_of(H100, job))["hours"] == best("job_cost", team_of(H100, job, BENCHMARK))["hours"]


def test_a_measured_length_holds_even_a_stated_factor(team_of):
    result = gpucost.calc("job_cost", team_of(H100, {"job.gpus": 64, "job.hours": 50, "job.whole_run_factor": 2}))
    assert result["best"]["hours"] == approx(50, rel=1e-3)
    assert any("job.whole_run_factor" in text for text in result["notes"])


@pytest.mark.parametrize(("factor", "added_hours"), [(1.5, 5), (0.8, 0)])
def test_the_ledger_counts_it_once_and_has_no_negative_line(team_of, factor, added_hours):
    team = team_of(H100, PLAIN, NO_LOSSES, {"job.whole_run_factor": factor})
    bill, _ = current_bill(team, team.loaded.offers)
    assert bill.run.whole_run == approx(added_hours)
    assert bill.run.hours == approx(10 * factor)


def test_the_fleets_conversions_do_not_move(team_of):
    plain = team_of(H100, BENCHMARK)
    slow = team_of(H100, {"job.whole_run_factor": [1, 2, 5]})
    assert gpu_speed(slow, "B200") == gpu_speed(plain, "B200")
    assert slow_end(slow, "B200") == slow_end(plain, "B200")


@pytest.mark.parametrize("chapter", ["job_cost", "spot"])
@pytest.mark.parametrize(("price", "winner"), [(3, "B200"), (5, "H100 SXM")])
def test_it_cancels_when_another_gpu_must_win_at_its_slow_end(team_of, chapter, price, winner):
    rows = f"{H100}B,B200,8,gpu-hour,{price},,,{FAST}\n"
    for factor in (1, None, [1, 2, 5]):
        job = {"job.gpus": 64, "job.whole_run_factor": factor, "job.deadline_hours": 5000}
        assert best(chapter, team_of(rows, job))["gpu"] == winner


SMALL_OR_LARGE = f"""provider,gpu,gpus,per,on_demand,min_gpus,max_gpus,fabric
Small,H100 SXM,8,gpu-hour,3.3,16,16,{FAST}
Large,H100 SXM,8,gpu-hour,3,64,64,{FAST}
"""


def test_a_project_is_not_drawn_to_a_small_cluster_by_its_smaller_factor(team_of):
    # 16 GPUs would be on time too, at a tenth more for each hour. At their own factor they would look far cheaper.
    plan = best("project", team_of(SMALL_OR_LARGE, {"job.gpus": 64, "job.deadline_hours": 1000}))
    assert (plan["provider"], plan["gpus"], plan["whole_run"]["factor"]) == ("Large", 64, approx(1.58))


def test_a_large_cluster_never_gets_the_factor_of_a_small_one(team_of):
    team = team_of(SMALL_OR_LARGE, {"job.deadline_hours": 1000})
    small = best("project", team)
    assert (small["provider"], small["gpus"], small["whole_run"]["factor"]) == ("Small", 16, 1)
    large = best("project", team_of(SMALL_OR_LARGE.replace("3.3", "9"), {"job.deadline_hours": 1000}))
    assert (large["provider"], large["gpus"], large["whole_run"]["factor"]) == ("Large", 64, approx(1.58))


def test_a_small_cluster_is_found_where_it_is_on_time_only_at_its_own_factor(team_of):
    job = {"job.gpus": 64, "job.max_gpus": 16}
    earliest = gpucost.calc("project", team_of(SMALL_OR_LARGE, job, {"job.deadline_hours": 1}))["earliest_hours"]
    assert best("project", team_of(SMALL_OR_LARGE, job, {"job.deadline_hours": 1.01 * earliest}))["gpus"] == 16


@pytest.mark.parametrize(
    "job", [LARGE, {"job.deadline_hours": 100, "job.max_gpus": 128}, {"job.deadline_hours": 1000, "job.max_gpus": 128}]
)
def test_a_project_on_demand_has_the_factor_of_the_size_that_it_needs(team_of, job):
    plan = best("project", team_of(H100, job))
    there = gpucost.calc("job_cost", team_of(H100, job, {"job.gpus": plan["gpus"]}))
    assert plan["whole_run"]["factor"] == approx(there["whole_run"]["factor"])


def test_measuring_the_likely_speed_takes_off_the_ask_what_was_promised(team_of):
    team = team_of(H100, LARGE)
    before = gpucost.calc("project", team)
    trial = before["speed_trial"]
    gpus = before["best"]["gpus"]
    measured = {"job.gpus": gpus, "job.max_gpus": gpus, "job.tokens_per_s_per_gpu": trial["tokens_per_s_per_gpu"]}
    after = gpucost.calc("project", team_of(H100, LARGE, measured))
    assert after["budget"]["ask"] == approx(before["budget"]["ask"] - trial["saving"], rel=0.03)


@pytest.mark.parametrize("chapter", ["job_cost", "spot", "fabric", "precision", "checkpoints", "utilization"])
def test_every_chapter_on_the_job_applies_the_same_factor(team_of, chapter):
    team = team_of(H100, {"job.gpus": 64, "spot.trials": 100})
    assert gpucost.calc(chapter, team)["whole_run"]["factor"] == approx(1.58)
