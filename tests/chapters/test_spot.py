import math

import pytest
from helpers import PLAIN, run_notebook
from pytest import approx

from gpucost import calc
from gpucost.chapters import spot

ROW = "A,H100,8,gpu-hour,4,2,,\n"
FREE = {"storage": dict(disk_gb=0, disk_iops=0, egress_gb=0, between_regions_gb_per_day=0), "data.dataset_gb": 0}
# Daly's case: a 5 min save, a 10 min restart and 6 h between interruptions, here on 1,000 h of work.
DALY = {
    **PLAIN,
    **FREE,
    "job.tokens": 1.44e11,
    "checkpoint.kept": 0,
    "checkpoint.save_seconds": 300,
    "checkpoint.restart_minutes": 10,
    "spot": dict(mean_up_hours=6, mean_wait_hours=3, up_cv=1, wait_cv=1, trials=400),
}
# With no losses, spot halves a run of 1,000 h at 32 an hour. At 3.75 runs a year it saves 5,000 a month.
CALM = {
    "checkpoint.save_seconds": 0,
    "usage.startup_minutes": 0,
    "spot.mean_up_hours": 1e6,
    "spot.researcher_minutes": 0,
    "job.runs_per_year": 3.75,
}


def test_spot_by_hand(team_of):
    # Daly gives an interval of 56.7 min, or 519 steps of 6.55 s. Each hour of work bills 1.2204.
    # That is 1,220.9 h with the start-up, at 16 an hour: 19,534. Waiting adds half again: 1,831 h.
    # On demand, 1,000 h and 1,000 saves are 1,083.8 h, so spot needs 1 - 1,083.8/1,220.9 = 11.2% off.
    result = calc("spot", team_of(ROW, DALY, {"job.deadline_hours": 3000}))
    expected, best = result["expected"], result["best"]
    assert (expected["billed_hours"], expected["wall_hours"]) == approx((1220.9, 1831), rel=0.001)
    assert expected["break_even_discount"] == approx(0.112, abs=0.001)
    assert (best["policy"].startswith("spot"), best["interval_steps"], best["late_chance"]) == (True, 519, 0)
    assert best["cost"]["mean"] == approx(19_534, rel=0.002)


@pytest.mark.parametrize(
    ("changes", "policy"),
    [
        ({"job.deadline_hours": 1700}, "spot_then_on_demand"),
        ({"job.deadline_hours": 1085}, "on_demand"),
        ({"job.deadline_hours": 3000, "job.value_of_a_day": 600}, "on_demand"),  # 31 days earlier for 15,150 more
    ],
)
def test_the_policy_follows_the_deadline_and_the_value_of_time(team_of, changes, policy):
    assert spot.best_way(team_of(ROW, DALY, changes)).best.policy == policy


@pytest.mark.parametrize(("spot_price", "mode"), [(3.8, "on_demand"), (3.2, "spot")])
def test_spot_gets_no_credit_for_a_better_interval_than_the_default(team_of, spot_price, mode):
    # On demand, 1,000 h with a 5 min save every 30 min are 1,167 h, and 1,000 h with one save at the end: 32,000.
    # Spot that is lost every 600 h saves every 10 h and bills 1,017 h: 30,900 at 3.80, and 26,000 at 3.20.
    # With 1,000 of people's time, only the lower price beats 32,000, though both beat 37,300.
    job = {key: value for key, value in DALY.items() if key != "checkpoint.interval_minutes"}
    zone = {"spot.mean_up_hours": 600, "spot.researcher_minutes": 60, "spot.researcher_per_hour": 600}
    team = team_of(f"A,H100,8,gpu-hour,4,{spot_price},,\n", job, zone, {"job.deadline_hours": 3000})
    result = calc("spot", team.replace({"job.runs_per_year": 12}))
    assert result["best"]["policy"].startswith(mode)
    assert result["tooling"]["a_month"]["saved"] == approx(32_019 - 1017.4 * 8 * spot_price, abs=60)


def test_a_deadline_changed_in_the_notebook_reaches_the_verdict(team_of):
    # Only on-demand fits 1,085 h: 1,083.8 h at 32 an hour.
    _, result = run_notebook("spot", team_of(ROW, DALY), ("spot.deadline(team)", "1085"))
    assert (result["deadline_hours"], result["best"]["policy"], result["tooling"]) == (1085, "on_demand", None)
    assert result["best"]["cost"]["mean"] == approx(1083.83 * 32, rel=1e-4)
    assert not any("deadline" in note for note in result["notes"])


def test_says_what_would_meet_an_impossible_deadline_or_budget(team_of):
    late = spot.best_way(team_of(ROW, DALY, {"job.deadline_hours": 700}))
    assert (late.acceptable, late.gpus_for_deadline) == (False, 16)
    assert not spot.best_way(team_of(ROW, DALY, {"job.budget": 19_000})).acceptable


def test_a_hopeless_job_gives_null_with_the_reason(team_of):
    _, result = run_notebook("spot", team_of(ROW, DALY, {"spot.mean_up_hours": 0.0001}))
    data = result.to_dict()
    assert (data["best"]["policy"], data["expected"]["billed_hours"]) == ("on_demand", None)
    assert any("billed_hours" in note for note in data["notes"])


def test_an_assumed_discount_is_never_recommended(team_of):
    result = calc("spot", team_of("A,H100,8,gpu-hour,4,,,\n", DALY))
    assert result["expected"]["illustrative"]
    assert {plan["policy"] for plan in result["plans"]} == {"on_demand"}


@pytest.mark.parametrize(
    ("seconds", "billed_hours"),
    [(120, 1220.9), (300, 0.5 + 1000.08 * 1.04255)],  # e^(15 min / 6 h), and no work lost
)
def test_a_last_save_counts_only_if_it_fits(team_of, seconds, billed_hours):
    team = team_of(ROW, DALY, {"spot.save_on_notice": True, "spot.notice_seconds": seconds})
    offer = spot.worked_offer(team, spot.best_way(team))
    assert spot.steady_run(team, offer)["billed_hours"] == approx(billed_hours, rel=0.001)


@pytest.mark.parametrize(
    ("changes", "months", "words"),
    [
        ({}, 20, "20 months"),  # 80,000 / (5,000 - 1,000 of upkeep)
        ({"spot.payback_months": 24}, 20, "20 months"),
        ({"spot.upkeep_per_month": 6000}, math.inf, "never"),
        ({"spot.upkeep_per_month": 6000, "spot.engineering_cost": 0}, math.inf, "only if"),
    ],
)
def test_advice_to_use_spot_says_when_the_tooling_is_repaid(team_of, changes, months, words):
    result = calc("spot", team_of(ROW, DALY, CALM, changes))
    assert result["tooling"]["payback_months"] == approx(months, rel=0.001)
    assert ("$80,000" in result.answer) == math.isfinite(months)
    assert words in result.answer


@pytest.mark.parametrize("chapter", ["spot", "project"])
@pytest.mark.parametrize(("prices", "uses_spot"), [("4,1", True), (",1", True), ("4,", False)])
def test_advice_to_use_spot_says_that_the_job_must_restart_by_itself(team_of, chapter, prices, uses_spot):
    team = team_of(f"A,H100,8,gpu-hour,{prices},,\n", DALY, CALM, {"job.deadline_hours": 3000, "job.max_gpus": 8})
    assert ("automatic" in calc(chapter, team).answer) == uses_spot


def test_the_cost_of_tooling_changed_in_the_notebook_reaches_the_verdict(team_of):
    _, result = run_notebook("spot", team_of(ROW, DALY, CALM), ("team.spot.engineering_cost", "200_000"))
    assert "50 months" in result.answer


def test_people_are_charged_only_until_the_switch_by_hand(team_of):
    # On spot alone, 1,220.4 h billed are 203 spells of 6 h. The switch leaves spot sooner, and its rent tells when.
    choice = spot.best_way(team_of(ROW, DALY, {"job.deadline_hours": 1300, "spot.researcher_minutes": 600}))
    plans = {plan.policy: plan for plan in choice.plans}
    assert plans["spot"].interruptions == approx(1220.4 / 6, rel=0.01)

    # S hours on spot, S/2 of waits and the rest on demand fill 1,300 h, so the rent is 16 S + 32 (1,300 - 1.5 S).
    switching = plans["spot_then_on_demand"]
    spot_hours = (32 * 1300 - switching.cost.mean) / (1.5 * 32 - 16)
    assert choice.best.policy == "on_demand"  # ten hours of a person for each interruption outweigh the saving
    assert switching.interruptions == approx(spot_hours / 6, rel=0.02)


def test_a_zone_that_is_not_known_is_in_the_odds_and_no_caution(team_of):
    team = team_of("A,H100,8,gpu-hour,4,1,,\n", {"spot.trials": 400})
    result = calc("spot", team)
    (note,) = [note for note in result["notes"] if "GCP H100s" in note]
    assert note not in result.cautions

    choice = spot.best_way(team)
    alone = next(plan for plan in choice.plans if plan.policy == "spot")
    calmest, *_, worst = spot.by_zone(team, alone, choice.deadline_hours)
    assert calmest["late_chance"] < alone.late_chance < worst["late_chance"]


@pytest.mark.parametrize("limit", [{"job.deadline_hours": 1}, {"job.budget": 1}])
def test_the_nearest_plan_is_not_a_needlessly_dear_one(team_of, limit):
    rows = "Dear,H100,8,gpu-hour,9,,,EFA\nCheap,H100,8,gpu-hour,4,,,RoCE\n"
    assert spot.best_way(team_of(rows, limit)).best.provider == "Cheap"


def test_the_nearest_plan_to_a_budget_is_one_that_can_keep_to_it(team_of):
    # On demand the run costs 352 every time. On spot it usually costs less, but a switch can make it dearer.
    zone = dict(mean_up_hours=2, mean_wait_hours=2, up_cv=1, wait_cv=1, accepted_risk=0.01)
    limits = {"spot": zone, "job.deadline_hours": 14, "job.budget": 340}
    choice = spot.best_way(team_of("A,H100,8,gpu-hour,4,3,,\n", PLAIN, FREE, limits))
    assert not choice.acceptable
    assert choice.firm.over_budget_chance == 1
    assert choice.best.cost.p90 > choice.firm.cost.p90
    assert choice.best.over_budget_chance < 1


def test_the_tooling_is_not_repaid_against_a_price_that_only_a_credit_makes_attractive(team_of):
    # Once the credit is gone, B on demand at 1.50 beats A's spot at 2.
    credit = {"credits": [{"provider": "A", "amount": 100_000, "months_left": 12}], "job.deadline_hours": 3000}
    result = calc("spot", team_of(ROW + "B,H100,8,gpu-hour,1.5,,,\n", DALY, CALM, credit))
    assert result["tooling"]["a_month"]["saved"] == approx(-3.75 / 12 * 1000 * 8 * 0.5, rel=0.01)


def test_a_deadline_that_is_edited_in_the_notebook_reaches_the_tooling(team_of):
    # B's A100 would beat spot, but needs more than the 1,200 h that the reader now allows.
    credit = {"credits": [{"provider": "A", "amount": 100_000, "months_left": 12}], "job.deadline_hours": 9000}
    team = team_of(ROW + "B,A100 80GB,8,gpu-hour,0.4,,,\n", DALY, CALM, credit)
    choice = spot.best_way(team, 1200)
    plans = spot.policies(team, choice, spot.worked_offer(team, choice))
    assert spot.payback(team, plans, choice, engineering_cost=0).a_month["saved"] == approx(5000, rel=0.01)
