"""What an estimated speed, an unknown zone and a GPU that the team did not name do to a job's odds."""

import json
import math
import runpy

import numpy as np
import pytest
from helpers import PLAIN
from pytest import approx

from gpucost import calc, report
from gpucost._files import ROOT
from gpucost.formulas.spot_simulation import simulate
from gpucost.training.bills import market
from gpucost.training.plans import plans_of
from gpucost.training.zones import gang_exponent, traced_zones, zones_of

SCRIPT = runpy.run_path(str(ROOT / "scripts/spot_traces.py"))

ROW = "A,H100,8,gpu-hour,4,1,,\n"
ONE_NODE = {"job.gpus": 8, "job.tokens": 5e9}


def late_chances(team, deadline_hours):
    plans = [plan for bill in market(team, team.loaded.offers).bills for plan in plans_of(team, bill, deadline_hours)]
    return {plan.policy: plan.late_chance for plan in plans}


def likely_hours(team):
    return next(bill.hours for bill in market(team, team.loaded.offers).bills if bill.mode == "on_demand")


def test_a_deadline_at_the_likely_time_is_missed_half_the_time(team_of):
    team = team_of(ROW, ONE_NODE)
    assert late_chances(team, likely_hours(team))["on_demand"] == approx(0.5, abs=0.03)


def test_a_switch_cannot_save_a_job_that_is_too_slow(team_of):
    team = team_of(ROW, ONE_NODE)
    late = late_chances(team, 1.15 * likely_hours(team))
    assert 0.1 < late["on_demand"] < 0.4
    assert late["spot_then_on_demand"] == approx(late["on_demand"], abs=0.05)


def test_one_failure_makes_a_measured_job_late_if_it_has_no_slack(team_of):
    # 10 h of work and a node that fails every 24 h: 1 - e^(-10/24) of runs meet a failure, which costs over an hour.
    failing = {"failures_per_1000_node_days": 1000, "save_seconds": 0, "restart_minutes": 60}
    changes = {f"checkpoint.{key}": value for key, value in failing.items()}
    assert late_chances(team_of(ROW, PLAIN, changes), 11)["on_demand"] == approx(1 - math.exp(-10 / 24), abs=0.02)


def test_each_trial_may_have_its_own_work_and_zone():
    # Two trials are never interrupted. The third gets no machines, moves at hour 5, and then runs at their pace.
    job = dict(work_hours=[2, 4, 3], interval_hours=1, save_hours=0, restart_hours=0, trials=3, start="any_time")
    zones = dict(mean_up_hours=[1e9, 1e9, 1e-3], mean_wait_hours=[0, 0, 1e9])
    runs = simulate(**job, **zones, move_after_hours=5, rng=np.random.default_rng(0))
    assert runs.wall_hours == approx([2, 4, 8])
    assert runs.billed_hours == approx([2, 4, 3])


def test_a_gang_is_scaled_from_the_nearest_size_traced():
    # Four times the GPUs halve the up-time, so 64 GPUs have a quarter of the up-time of 4.
    zone = dict(trace="t", gpu="H100", zone="z", up_cv=1, wait_cv=1)
    rows = [zone | dict(gpus=1, mean_up_hours=8, mean_wait_hours=1)]
    rows += [zone | dict(gpus=4, mean_up_hours=4, mean_wait_hours=3)]
    (scaled,) = traced_zones("H100", 64, rows)
    assert (gang_exponent(rows), scaled.mean_up_hours, scaled.mean_wait_hours) == approx((0.5, 1, 3))


def test_the_zone_is_drawn_unless_the_team_describes_it(team_of):
    assert [len(zones_of(team_of(ROW), gpu, 4)) for gpu in ("B200", "A100 80GB")] == [13, 23]
    (own,) = zones_of(team_of(ROW, {"spot.mean_up_hours": 6}), "B200", 4)
    assert own.mean_up_hours == 6
    assert {zone.mean_wait_hours for zone in zones_of(team_of(ROW, {"spot.mean_wait_hours": 2}), "B200", 4)} == {2}


def test_the_assumptions_show_no_default_that_went_unused(team_of):
    team = team_of(ROW, ONE_NODE)
    assert f"{team.spot.mean_up_hours:g} h<" not in str(report.assumptions(calc("spot", team)))


def two_gpus(team_of, b200_price, *changes):
    return team_of(f"A,H100,8,gpu-hour,4,,,\nB,B200,8,gpu-hour,{b200_price},,,\n", ONE_NODE, *changes)


@pytest.mark.parametrize("chapter", ["job_cost", "spot"])
def test_another_gpu_leads_only_if_it_wins_across_its_range(team_of, chapter):
    assert calc(chapter, two_gpus(team_of, 8))["best"]["gpu"] == "H100 SXM"
    assert calc(chapter, two_gpus(team_of, 8, {"job.allowed_gpus": ["H100", "B200"]}))["best"]["gpu"] == "H100 SXM"
    assert calc(chapter, two_gpus(team_of, 3))["best"]["gpu"] == "B200"


@pytest.mark.parametrize("chapter", ["job_cost", "spot"])
@pytest.mark.parametrize(("margin", "winner"), [(1.03, "B200"), (0.97, "H100 SXM")])
def test_a_trial_wins_above_the_speed_that_was_stated_for_it(team_of, chapter, margin, winner):
    trial = calc(chapter, two_gpus(team_of, 8))["trial"]
    needed = trial["wins_above_tokens_per_s_per_gpu"]
    speeds = {"H100 SXM": trial["leader_tokens_per_s_per_gpu"], "B200": margin * needed}
    assert calc(chapter, two_gpus(team_of, 8, {"job.tokens_per_s_per_gpu": speeds}))["best"]["gpu"] == winner


def write_trace(folder, zone, hourly):
    trace = {"metadata": {"gap_seconds": 3600}, "data": hourly}
    (folder / f"1-node_aws-01-02-2023_{zone}_v100_1.json").write_text(json.dumps(trace))


def test_a_zones_statistics_by_hand(tmp_path):
    write_trace(tmp_path, "a", [1, 1, 1, 0] * 10)
    (row,) = map(SCRIPT["zone_row"], SCRIPT["read_traces"](tmp_path))
    assert (row["available_fraction"], row["mean_up_hours"], row["up_cv"]) == (0.75, 3, 0)


def test_the_record_leaves_the_zone_out_of_its_own_defaults(tmp_path):
    # One zone always has machines, and the other has them for an hour in 20. Each is all that predicts the other.
    write_trace(tmp_path, "calm", [1] * 2000)
    write_trace(tmp_path, "bad", ([1] + [0] * 19) * 100)
    record = SCRIPT["deadline_record"](tmp_path).groupby("zone")[["observed", "stated_known", "stated_unknown"]].mean()
    assert record.loc["calm"].tolist() == approx([0, 0, 1], abs=0.01)
    assert record.loc["bad"].tolist() == approx([1, 1, 0], abs=0.01)
