"""A doubt never favours a plan: networks, speeds, servers and the defaults of owning."""

import numpy as np
import pytest
from helpers import FLAT, make_team, write
from pytest import approx

import gpucost
from gpucost._words import money
from gpucost.capacity import contest, deciding_defaults, described, monthly_costs, server_to_quote, situation_of
from gpucost.capacity.worth_asking import gpu_trial
from gpucost.errors import InputError

SHEET = "provider,gpu,gpus,per,price,min_term_months,max_gpus,fabric\n"
YEAR = FLAT | {"money.horizon_months": 12, "demand.spot_fraction": 0, "requirements.no_purchase": True}


def quote(name, price, months="", most="", gpus=8, fabric="InfiniBand NDR", gpu="H100"):
    return f"{name},{gpu},{gpus},gpu-hour,{price},{months},{most},{fabric}\n"


def flat(gpus):
    return {"demand.baseline_gpus": gpus, "demand.peak_gpus": gpus, "demand.peak_fraction": 0}


def team_of(folder, rows, *changes):
    return make_team(folder, SHEET + "".join(rows), *changes)


def decide(folder, rows, *changes):
    return gpucost.calc("decision", team_of(folder, rows, *changes))


def best_plan(team):
    trials = contest(situation_of(team)).trials
    return described(trials[0], trials)


def conditions(result):
    """The notes that the answer itself carries."""
    return [note for note in result["notes"] if note in result.answer]


def cost(result):
    return result["capacity"]["present_cost"]["mean"]


def test_an_unstated_network_is_a_question_with_its_worth(tmp_path):
    result = decide(tmp_path, [quote("North", 3.5), quote("South", 3, fabric="")], YEAR, flat(64))
    assert cost(result) == approx(64 * 3.5 * 8760)
    (question,) = [note for note in result["notes"] if money(64 * 0.5 * 8760, "USD") in note]
    assert "South" in question
    assert question in result.answer
    assert not result.cautions


def test_quotes_that_all_leave_the_network_out_compete_alike_on_a_condition(tmp_path):
    result = decide(tmp_path, [quote("North", 3.5, fabric=""), quote("South", 3, fabric="")], YEAR, flat(64))
    assert cost(result) == approx(64 * 3 * 8760)
    assert any("InfiniBand" in note for note in conditions(result))


def test_work_that_fits_one_machine_is_not_told_of_networks(tmp_path):
    result = decide(tmp_path, [quote("North", 3.5), quote("South", 3, fabric="")], YEAR, flat(8))
    assert cost(result) == approx(8 * 3 * 8760)
    assert "network" not in " ".join(result["notes"])


def test_small_machines_are_no_cluster(tmp_path):
    pods = quote("Pods", 2, gpus=1, fabric="")
    beside_a_cluster = decide(tmp_path, [quote("North", 3.5), pods], YEAR, flat(64))
    assert cost(beside_a_cluster) == approx(64 * 3.5 * 8760)
    assert money(64 * 1.5 * 8760, "USD") in beside_a_cluster.answer
    alone = decide(tmp_path, [pods], YEAR, flat(64))
    assert cost(alone) == approx(64 * 2 * 8760)
    assert any("machine" in note for note in conditions(alone))
    with pytest.raises(InputError, match="line 2"):
        decide(tmp_path, [pods], YEAR, flat(64), {"job.gpus": 32})


def test_a_full_machine_of_four_gb200_is_a_cluster(tmp_path):
    result = decide(tmp_path, [quote("Rack", 9, gpus=4, fabric="", gpu="GB200")], YEAR, flat(64), {"job.gpus": 32})
    assert any("InfiniBand" in note for note in conditions(result))


def test_a_requirement_that_rules_out_every_quote_is_named(tmp_path):
    with pytest.raises(InputError, match=r"requirements\.longest_term_months"):
        decide(tmp_path, [quote("North", 3, 12)], YEAR, flat(64), {"requirements.longest_term_months": 6})


def test_rents_are_among_the_flips(tmp_path):
    rows = [quote("A", 3.5), quote("A", 2.6, 12), quote("B", 2.3, 36)]
    result = decide(tmp_path, rows, flat(64), {"requirements.no_purchase": True, "money.futures": 100})
    (flip,) = [flip for flip in result["flips"] if flip["key"] == "money.rental_change_per_year"]
    assert {result["capacity"]["term_months"], flip["winner"]["term_months"]} == {12, 36}


def test_a_gpu_that_wins_only_at_its_estimated_speed_is_a_trial(tmp_path):
    rows = [quote("North", 3), quote("South", 5.7, gpu="B200")]
    guessed = decide(tmp_path, rows, YEAR, flat(64))
    trial = guessed["gpu_trial"]
    assert cost(guessed) == approx(64 * 3 * 8760)
    assert trial["gpu"] == "B200"
    assert trial["wins_above_speed"] == approx(5.7 / 3, rel=0.03)
    measured = decide(tmp_path, rows, YEAR, flat(64), {"demand.speeds": {"B200": trial["estimated_speed"]}})
    assert cost(guessed) - cost(measured) == approx(trial["saving"])


def test_a_server_is_bought_just_below_the_price_that_was_named_and_not_above(tmp_path):
    team = team_of(tmp_path, [quote("North", 8)], FLAT, flat(64), {"money.horizon_months": 12})
    price = server_to_quote(situation_of(team)).wins_below_price
    assert best_plan(team).owned_gpus == 0
    for share, buys in ((0.97, True), (1.05, False)):
        quoted = team.replace({"owned.server_price": share * price})
        assert (best_plan(quoted).owned_gpus > 0) == buys
        assert server_to_quote(situation_of(quoted)) is None


@pytest.mark.parametrize(("people", "staff"), [({}, 0.75 * 130_000 * 2 / 40), ({"owned.people": 1}, 0.75 * 130_000)])
def test_default_staff_follows_the_size_of_the_purchase(tmp_path, people, staff):
    box = {"owned.quotes": [{"gpu": "RTX 4090", "gpus_per_server": 4, "server_price": 14000, "server_kw": 2}]}
    job = {"job.gpu": "RTX 4090", "job.gpus": 1, "training.method": "lora"}
    team = team_of(tmp_path, [quote("Pod", 1.2, gpus=1, fabric="", gpu="RTX 4090")], FLAT, flat(4), box, job, people)
    costs = monthly_costs(team, [{"action": "buy", "gpu": "RTX 4090", "gpus": 4}])
    assert 12 * costs["staff"].max() == approx(staff)


def test_a_default_that_decides_is_named(tmp_path):
    """Four servers cost about 2.35 a GPU-hour with the default staff, and 2.00 without."""
    team = team_of(tmp_path, [quote("North", 2.3)], FLAT, flat(32), {"owned.server_price": 240_000})
    assert not best_plan(team).owned_gpus
    (condition,) = deciding_defaults(situation_of(team))
    assert "owned.people" in condition.text
    assert best_plan(team.replace({"owned.people": 0.25})).owned_gpus


@pytest.mark.parametrize("certainty", [{}, FLAT], ids=["uncertain", "certain"])
def test_the_advice_as_a_plan_of_your_own_costs_the_same(tmp_path, certainty):
    rows = [quote("A", 4), quote("A", 2.6, 12)]
    changes = [certainty, flat(64), {"demand.growth_per_year": 0.2, "requirements.no_purchase": True}]
    advice = decide(tmp_path, rows, *changes)
    gpus = advice["capacity"]["committed_gpus"]
    step = {"action": "commit", "provider": "A", "gpu": "H100 SXM", "gpus": gpus, "term_months": 12}
    (own,) = decide(tmp_path, rows, *changes, {"plans": {"same": [step]}})["own_plans"]
    assert own["present_cost"]["mean"] == approx(cost(advice), rel=0.003)


def test_a_forecast_alone_gets_a_typical_shape(tmp_path):
    """A third off pays where demand is there two thirds of the time: at 0.63 of a typical cluster's mean."""
    result = decide(tmp_path, [quote("A", 3), quote("A", 2, 12)], YEAR, {"demand.forecast": {0: 400}})
    assert result["capacity"]["committed_gpus"] == approx(0.63 * 400, abs=8)
    assert not result.cautions


def test_very_many_futures_are_refused(tmp_path):
    changes = {"money.futures": 100_000, "money.horizon_months": 120, "requirements.no_purchase": True}
    with pytest.raises(InputError, match=r"money\.futures.*30,000"):
        decide(tmp_path, [quote("A", 3)], flat(64), changes)


def random_team(rng):
    hourly = rng.uniform(2.5, 5)
    rows = [quote("A", round(hourly, 2)), quote("B", round(hourly * rng.uniform(0.6, 1), 2), most=32)]
    rows += [quote(f"T{months}", round(hourly * rng.uniform(0.5, 0.95), 2), months) for months in (6, 12, 36)]
    base = int(rng.integers(8, 200))
    changes = {"demand.baseline_gpus": base, "demand.peak_gpus": 2 * base, "demand.peak_fraction": rng.uniform(0, 0.5)}
    return rows, changes | {"owned.server_price": int(rng.integers(150, 350)) * 1000}


@pytest.mark.parametrize("seed", range(2))
def test_a_cheaper_quote_never_raises_the_cost_and_a_requirement_never_lowers_it(tmp_path, seed):
    def mean(rows, *changes):
        return contest(situation_of(team_of(tmp_path, rows, *changes))).trials[0].mean

    rng = np.random.default_rng(seed)
    rows, changes = random_team(rng)
    usual = mean(rows, changes)
    name, gpu, gpus, per, price, *rest = rows[rng.integers(len(rows))].split(",")
    cheaper = ",".join([f"{name}2", gpu, gpus, per, f"{0.97 * float(price):.2f}", *rest])
    assert mean([*rows, cheaper], changes) <= usual * 1.001
    for requirement in ({"requirements.longest_term_months": 12}, {"requirements.no_purchase": True}):
        assert mean(rows, changes, requirement) >= usual * 0.999


def test_the_example_job_forces_no_contract_on_a_team_with_small_machines(tmp_path):
    rows = quote("Small", 2.5, gpus=1, fabric="") + quote("Large", 2.3, months=12)
    result = decide(tmp_path, rows, YEAR, {"demand": {"baseline_gpus": 4, "peak_gpus": 32, "peak_fraction": 0.1}})
    assert cost(result) == approx(6.8 * 8760 * 2.5)
    assert "one machine" in result.answer


def test_a_fleet_of_one_gpu_jobs_is_not_refused_for_the_example_model(tmp_path):
    result = decide(tmp_path, quote("Small", 2.5, gpus=1, fabric=""), YEAR, flat(12), {"job.gpus": 1})
    assert cost(result) == approx(12 * 8760 * 2.5)


def weeks(folder, gpus_by_week):
    days = "".join(f"{day},{gpus_by_week[day // 7]}\n" for day in range(7 * len(gpus_by_week)))
    return {"demand.file": write(folder / "usage.csv", "day,gpus\n" + days)}


@pytest.mark.parametrize("before", [0, 16, 128])
def test_half_a_year_at_a_new_level_is_planned_as_if_it_had_always_been_so(tmp_path, before):
    result = decide(
        tmp_path, quote("A", 4) + quote("A", 2, months=12), YEAR, weeks(tmp_path, [before] * 26 + [64] * 26)
    )
    assert cost(result) == approx(64 * 8760 * 2)


@pytest.mark.parametrize(("gpus_by_week", "per_week"), [([32] * 13 + [64] * 13, 0), (range(32, 58), 1)])
def test_one_step_in_the_past_is_no_trend(tmp_path, gpus_by_week, per_week):
    readings = situation_of(team_of(tmp_path, quote("A", 4), weeks(tmp_path, gpus_by_week))).demand.readings
    assert readings.trend_per_month == approx(per_week * 730 / 168)


def test_a_history_that_ends_in_a_holiday_says_what_to_do(tmp_path):
    assert "holiday" in decide(tmp_path, quote("A", 4), YEAR, weeks(tmp_path, [64] * 24 + [0] * 2)).answer


def test_a_season_is_not_forgotten_and_invents_no_trough(tmp_path):
    """Demand was never under 32, and 512 for two months of each year."""
    two_years = weeks(tmp_path, ([512] * 9 + [32] * 43) * 2)
    demand = situation_of(team_of(tmp_path, quote("A", 4), two_years)).demand
    assert demand.readings.last_year == approx((512 * 9 + 32 * 43) / 52, rel=0.01)
    assert demand.shares[demand.levels > 31].sum() > 0.5


@pytest.mark.parametrize(
    ("small", "gpu", "large_price"), [(quote("Small", 3, gpus=1, fabric=""), "H100", 2), ("", "L4", 6)]
)
def test_a_team_on_two_cards_rents_two_cards(tmp_path, small, gpu, large_price):
    rows = small or quote("Small", 3, gpus=1, fabric="", gpu=gpu)
    rows += quote("Large", large_price) + quote("Large", large_price - 0.5, months=12)
    assert cost(decide(tmp_path, rows, YEAR, flat(2), {"demand.gpu": gpu})) == approx(2 * 8760 * 3)


def test_a_fast_gpu_is_not_rented_by_the_fraction(tmp_path):
    rows = quote("A", 0.6, gpus=1, fabric="", gpu="RTX 4090") + quote("A", 2.7, gpus=1, fabric="")
    given = {"demand.gpu": "RTX 4090", "demand.speeds": {"H100": 6}}
    assert cost(decide(tmp_path, rows, YEAR, flat(2), given)) == approx(2 * 8760 * 0.6)


def test_unknown_work_on_cards_gains_no_more_than_memory_allows(tmp_path):
    rows = quote("A", 1, gpu="A10G") + quote("A", 7)
    situation = situation_of(team_of(tmp_path, rows, flat(40), {"demand.gpu": "A10G"}))
    assert situation.speeds["H100 SXM"] * situation.slow_ends["H100 SXM"] == approx(3350 / 600)


def held(gpu):
    return {"holdings": [{"kind": "committed", "gpu": gpu, "gpus": 64, "months_left": 2, "price_per_gpu_hour": 3}]}


@pytest.mark.parametrize("hourly", ["", quote("A", 3)])
def test_a_renewal_is_not_signed_early_to_end_with_the_horizon(tmp_path, hourly):
    rows = hourly + quote("A", 2.1, months=12) + quote("A", 1.95, months=24)
    plan = best_plan(team_of(tmp_path, rows, flat(64), held("H100")))
    assert plan.committed_gpus == 0
    assert plan.later_steps[0].month == 2


def test_a_bare_count_beside_slower_held_gpus_needs_its_gpu(tmp_path):
    with pytest.raises(InputError, match=r"demand\.gpu: A100"):
        decide(tmp_path, quote("A", 3), flat(64), held("A100 80GB"))


def test_a_small_hourly_machine_does_not_excuse_a_slow_network(tmp_path):
    rows = (
        quote("Fast", 2.2, months=12) + quote("Slow", 2, months=12, fabric="TCP") + quote("Small", 9, gpus=1, fabric="")
    )
    assert best_plan(team_of(tmp_path, rows, YEAR, flat(256))).provider == "Fast"


def test_a_team_that_fears_the_bad_case_may_fix_its_price_early(tmp_path):
    fears = {"money.minimise": "p90", "demand.level": [0.9, 1, 2], "money.rental_change_per_year": [0, 0, 1]}
    assert best_plan(
        team_of(tmp_path, quote("A", 4) + quote("A", 2, months=36), flat(64), held("H100"), fears)
    ).committed_gpus


@pytest.mark.parametrize(("most", "to_sign"), [("", 8), (8, 16)])
def test_a_small_gap_beside_held_gpus_opens_no_large_order(tmp_path, most, to_sign):
    """Of 72 and 96 GPUs, 95% of the work needs 80.4. Of those, 64 are held, and 8 or more can be rented."""
    demand = {"demand": {"baseline_gpus": 72, "peak_gpus": 96, "peak_fraction": 0.25}, "money.horizon_months": 12}
    rows = quote("A", 3.5, most=most) + quote("A", 2.3, months=12)
    assert best_plan(team_of(tmp_path, rows, demand, held("H100"))).committed_gpus == to_sign


def test_a_small_slow_card_does_not_price_the_overflow_of_a_large_fleet(tmp_path):
    rows = quote("A", 2.4, months=12) + quote("Small", 0.8, gpus=1, fabric="", gpu="L4")
    assert best_plan(team_of(tmp_path, rows, flat(64), {"money.horizon_months": 24})).committed_gpus == 64


@pytest.mark.parametrize(
    ("cluster", "single", "job"), [(3.43, 2.69, {}), (1.8, 6.98, {}), (1.8, 2.69, {"job.model": "Llama 3.1 8B"})]
)
def test_a_monthly_spend_is_converted_at_the_quote_that_would_do_the_work(team_of, cluster, single, job):
    rows = SHEET + quote("Large", cluster, gpu="A100 80GB") + quote("Small", single, gpus=1, fabric="")
    team = team_of(rows, YEAR, job, {"demand.spend_per_month": 50_000})
    assert contest(situation_of(team)).trials[0].mean == approx(12 * 50_000)


def test_the_same_contract_from_a_dearer_seller_is_no_rival(team_of):
    rows = SHEET + quote("Cheap", 2.95) + quote("Cheap", 2.15, months=12) + quote("Dear", 2.4, months=12)
    team = team_of(rows, {"demand": dict(baseline_gpus=16, peak_gpus=32, peak_fraction=0.25)})
    signed = {
        rate.provider
        for trial in contest(situation_of(team)).trials
        for rate in trial.policy.today
        if rate in trial.situation.contracts
    }
    assert signed == {"Cheap"}


@pytest.mark.parametrize(
    "rows",
    [quote("A", 2.95) + quote("B", 2.3, months=12, gpu="H200"), quote("B", 2.3, months=12)],
    ids=["GPU", "alone"],
)
def test_a_dearer_contract_is_a_rival_if_its_gpu_differs_or_nothing_is_rented_by_the_hour(team_of, rows):
    team = team_of(SHEET + quote("A", 2.15, months=12) + rows, YEAR, flat(32), {"demand.speeds": {"H200": 1}})
    assert contest(situation_of(team)).trials[1].backbone.provider == "B"


def test_the_contract_that_is_renewed_later_needs_no_cut_to_win(team_of):
    held = {"kind": "committed", "gpu": "H100", "gpus": 64, "months_left": 4, "price_per_gpu_hour": 2.8}
    demand = dict(baseline_gpus=64, peak_gpus=96, peak_fraction=0.2)
    team = team_of(SHEET + quote("A", 2.95) + quote("A", 2.15, months=12), {"demand": demand, "holdings": [held]})
    result = gpucost.calc("decision", team)
    assert min(step["month"] for step in result["capacity"]["steps"] if step["action"] == "commit") == 4
    assert result["targets"] == []


@pytest.mark.parametrize(("gpus", "has_idle_gpus"), [(16, False), (9, True)])
def test_a_slower_network_does_not_make_whole_machines_seem_partly_idle(team_of, gpus, has_idle_gpus):
    team = team_of(SHEET + quote("A", 3, fabric="RoCE 4x200G"), YEAR, flat(gpus))
    assert any("smaller machines" in note for note in gpucost.calc("commitments", team)["notes"]) == has_idle_gpus


def test_a_rise_that_has_lasted_a_quarter_is_not_one_of_a_months_swings(tmp_path):
    """Demand has been 96 for every hour of 20 weeks, so 88 GPUs cannot be idle today."""
    history = weeks(tmp_path, [32] * 32 + [96] * 20)
    own = {"plans": {"mine": [dict(action="commit", provider="A", gpu="H100", gpus=88, term_months=12)]}}
    rows = quote("A", 4) + quote("A", 3, months=12)
    result = decide(tmp_path, rows, YEAR, history, own)
    assert result["own_plans"][0]["idle_gpus"] == approx(0, abs=0.01)
    assert f"{(32 * 32 + 96 * 20) / 52:.1f}" in result.answer  # to which half of the simulations return
    stated = {"demand.forecast": {0: 96}, "demand.level": 1, "demand.growth_per_year": 0}
    assert cost(decide(tmp_path, rows, YEAR, history, stated)) == approx(96 * 8760 * 3)


@pytest.mark.parametrize("gpus_by_week", [[32] * 43 + [256] * 9, [32] * 36 + [96] * 14 + [32] * 2])
def test_a_burst_that_is_short_or_over_does_not_set_the_shape_of_demand(tmp_path, gpus_by_week):
    demand = situation_of(team_of(tmp_path, quote("A", 4), weeks(tmp_path, gpus_by_week))).demand
    assert demand.shares[0] == approx(gpus_by_week.count(32) / 52, abs=0.01)


def test_a_gpu_that_only_fills_the_last_months_has_not_won_its_trial(tmp_path):
    """The long contract ends a year before the horizon. Over its own months it takes a speed of 3.8 / 2 to beat it."""
    rows = [quote("A", 2.95), quote("A", 2, 24), quote("A", 3.8, 12, gpu="B200")]
    three_years = YEAR | {"money.horizon_months": 36}
    trial = gpu_trial(situation_of(team_of(tmp_path, rows, three_years, flat(64))))
    assert trial.wins_above_speed == approx(3.8 / 2, rel=0.04)


def test_a_gpu_that_saves_on_the_overflow_alone_has_won_its_trial(tmp_path):
    """It beats on-demand at a speed of 5.4 / 3, long before it beats the contract at 5.4 / 2.35."""
    rows = [quote("A", 3), quote("A", 2.35, 12), quote("A", 5.4, gpu="B200")]
    demand = {"demand.baseline_gpus": 64, "demand.peak_gpus": 128, "demand.peak_fraction": 0.5}
    trial = gpu_trial(situation_of(team_of(tmp_path, rows, YEAR, demand)))
    assert trial.wins_above_speed == approx(5.4 / 3, rel=0.05)
