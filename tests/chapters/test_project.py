"""The chapter on sizing a project."""

import pytest
from helpers import PLAIN, TARIFFS, make_team, run_notebook, write
from pytest import approx

import gpucost
from gpucost.chapters import prepared
from gpucost.chapters import project as chapter
from gpucost.errors import InputError
from gpucost.explorers.project import EXPLORER
from gpucost.training.bills import market
from gpucost.training.plans import plans_of
from gpucost.training.sizes import supplies
from gpucost.training.sizing import plans_at, sizes_of

LARGE = {"job.model": "Llama 3.1 70B", "job.tokens": 300e9, "job.seq_len": 8192, "job.deadline_hours": 1344}
SMALL = {"job.tokens": 5e9, "job.deadline_hours": 12, "job.max_gpus": 128, "spot.trials": 400}
SMALL["job.whole_run_factor"] = [1, 1.2, 1.5]  # one for all sizes, so that each can be checked by itself
BENCHMARK = {"job.whole_run_factor": 1}
ONE_OFFER = "A,H100 SXM,8,gpu-hour,3,,,InfiniBand NDR\n"
MANY_OFFERS = (
    "provider,gpu,gpus,per,on_demand,spot,committed_1y,fabric,min_gpus,max_gpus\n"
    "A,H100 SXM,8,gpu-hour,3,1.2,2,InfiniBand NDR,,\n"
    "B,H100 SXM,8,gpu-hour,2.4,,,InfiniBand NDR,,24\n"
    "C,H100 SXM,4,gpu-hour,2,,,TCP,,\n"
    "D,A100 80GB,8,gpu-hour,1.3,0.6,,InfiniBand HDR,,\n"
    "E,H100 SXM,8,gpu-hour,2.6,,,InfiniBand NDR,64,\n"
)
FIRM = {"requirements.no_interruptions": True, "checkpoint.interval_minutes": 45}
FREE_STORAGE = {"tariffs": {"all": dict.fromkeys(TARIFFS, 0)}}
BOTH_GPUS = {"job.allowed_gpus": ["H100 SXM", "A100 80GB"]}


def held(gpus, **more):
    return {"kind": "committed", "gpu": "H100 SXM", "gpus": gpus, "months_left": 6, "price_per_gpu_hour": 2} | more


def project(folder, rows, *changes):
    return gpucost.calc("project", make_team(folder, rows, *changes))


def test_a_project_worked_by_hand(tmp_path):
    """10 h of steps, 10 saves of 3 min and half an hour to start: 11 h on 8 GPUs at 3 is 264."""
    got = project(tmp_path, ONE_OFFER, PLAIN, FREE_STORAGE, {"job.deadline_hours": 12, "job.max_gpus": 8})
    assert (got["best"]["gpus"], got["best"]["mode"], got["best"]["late_chance"]) == (8, "on_demand", 0)
    assert got["earliest_hours"] == approx(11)
    expected = dict(p10=264, p50=264, p90=264, contingency=0, trials=26.4, failed_runs=39.6, evaluation=13.2, ask=343.2)
    assert got["budget"] == approx(expected | {"credit_for_allowances": 0}, rel=0.002)
    assert got["speed_trial"] is None


def every_firm_plan(team):
    """Each whole number of nodes of each offer, priced as a team that typed that count would see it."""
    for gpus in range(4, team.job.max_gpus + 1, 4):
        sized = team.replace({"job.gpus": gpus})
        for bill in market(sized, sized.loaded.offers).bills:
            if bill.mode != "spot" and gpus % bill.offer.gpus == 0:
                yield from ((gpus, plan) for plan in plans_of(sized, bill, sized.job.deadline_hours))


def by_the_rule(plans, value_of_a_day=0):
    """Each price puts forward its smallest safe plan within 0.5% of its least. The cheapest wins; spot must save 1%."""

    def score(each):
        return each[1].score(value_of_a_day) * (1.01 if each[1].bill.mode == "spot" else 1)

    def drawbacks(each):
        _, plan = each
        return max(plan.late_chance, 0.05), 0 if plan.policy == "held" else plan.bill.gpus_paid, plan.hours.p50

    by_price = {}
    for gpus, plan in plans:
        if plan.risk <= 0.1:
            price = (plan.provider, plan.bill.mode, plan.bill.held_gpus > 0)
            by_price.setdefault(price, []).append((gpus, plan))
    picks = []
    slack = 1 if value_of_a_day else 1.005
    for sized in by_price.values():
        as_cheap = [each for each in sized if score(each) <= slack * min(map(score, sized))]
        picks.append(min(as_cheap, key=drawbacks))
    gpus, plan = min(picks, key=score)
    return plan.provider, gpus, plan.policy, approx(plan.cost.mean)


def recommended(team):
    best = gpucost.calc("project", team)["best"]
    return best["provider"], best["gpus"], best["policy"], best["cost"]["mean"]


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"job.deadline_hours": 4},
        {"job.value_of_a_day": 2000},
        {"job.batch_samples": 768},
        {"job.model": "Llama 3.1 70B", "job.deadline_hours": 100, "training.method": "lora"},
    ],
)
def test_the_recommendation_is_that_of_trying_every_count(tmp_path, changes):
    team = make_team(tmp_path, MANY_OFFERS, SMALL, BOTH_GPUS, FIRM, changes)
    assert recommended(team) == by_the_rule(every_firm_plan(prepared(team)), team.job.value_of_a_day)


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"job.deadline_hours": 30, "spot.mean_up_hours": 20, "spot.mean_wait_hours": 0.2},
        {"job.deadline_hours": 30, "job.budget": 720},
        {"spot.save_on_notice": True, "checkpoint.save_seconds": 5, "holdings": [held(8)]},
    ],
)
def test_no_size_that_was_passed_over_would_have_won(tmp_path, changes):
    team = make_team(tmp_path, MANY_OFFERS, SMALL, BOTH_GPUS, changes)
    sizes = sizes_of(team, chapter.search(team).supplies)
    everything = [(size.gpus, sized.plan) for size in sizes for sized in plans_at(team, size)]
    assert recommended(team) == by_the_rule(everything)


def test_the_earliest_date_can_be_met_and_a_much_earlier_one_cannot(tmp_path):
    limited = LARGE | {"job.max_gpus": 32}
    got = project(tmp_path, ONE_OFFER, limited)
    assert (got["best"], got["limit"], got["nearest"]["gpus"]) == (None, "max_gpus", 32)
    assert "job.max_gpus" in got.answer
    assert project(tmp_path, ONE_OFFER, limited, {"job.deadline_hours": got["earliest_hours"]})["best"]["gpus"] == 32
    assert project(tmp_path, ONE_OFFER, limited, {"job.deadline_hours": 0.95 * got["earliest_hours"]})["best"] is None


@pytest.mark.parametrize(
    ("rows", "changes", "limit"),
    [
        ("provider,gpu,gpus,per,on_demand,max_gpus\nA,H100 SXM,8,gpu-hour,3,40\n", {}, "quantity"),
        (ONE_OFFER, {"job.deadline_hours": 20}, "batch"),
        (ONE_OFFER, {"job.budget": 1000}, "budget"),
        (ONE_OFFER, {"requirements.data_stays_on_site": True}, "requirements"),
    ],
)
def test_what_limits_the_project_is_named(tmp_path, rows, changes, limit):
    got = project(tmp_path, rows, LARGE, changes)
    assert (got["best"], got["limit"]) == (None, limit)


def test_a_limit_on_which_the_model_does_not_fit_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"^job\.max_gpus"):
        project(tmp_path, ONE_OFFER, LARGE, {"job.max_gpus": 4})


def test_an_assumed_deadline_rules_out_nothing(tmp_path):
    assert project(tmp_path, ONE_OFFER, {"job.max_gpus": 8})["best"]["gpus"] == 8


def test_a_small_job_keeps_a_hundred_steps(tmp_path):
    """A billion tokens in 100 steps is 10 million a step: 2,048 GPUs with one sample of 4,096 each, but not 4,096."""
    team = make_team(tmp_path, ONE_OFFER, {"job.tokens": 1e9})
    assert max(size.gpus for size in sizes_of(team, supplies(team, team.loaded.offers, 1))) == 2048


def test_held_gpus_are_not_paid_for_twice(tmp_path):
    got = project(tmp_path, ONE_OFFER, LARGE, {"holdings": [held(64, provider="A")]})
    best = got["best"]
    assert best["held_gpus"] == 64
    assert best["cost"]["p50"] == approx((best["gpus"] - 64) * 3 * best["hours"]["p50"], rel=0.02)


@pytest.mark.parametrize(
    ("changes", "held_gpus"),
    [
        ({"holdings": [held(64), held(64, months_left=9)], "job.max_gpus": 88, **BENCHMARK}, 88),
        ({"holdings": [held(128)], "demand.baseline_gpus": 80, "demand.peak_gpus": 80, "demand.peak_fraction": 0}, 48),
        ({"holdings": [held(128)], "job.spare_gpus": 16}, 16),
        ({"holdings": [held(64, provider="Elsewhere")]}, 0),
        ({"holdings": [held(64, kind="owned")]}, 0),
    ],
)
def test_only_gpus_that_are_spare_and_can_join_are_used(tmp_path, changes, held_gpus):
    assert project(tmp_path, ONE_OFFER, LARGE, changes)["best"]["held_gpus"] == held_gpus


@pytest.mark.parametrize(("training", "spare"), [({}, 40), ({"demand.baseline_gpus": 16}, 24)])
def test_the_gpus_of_an_inference_pool_are_not_spare(tmp_path, training, spare):
    """25 requests a second need three replicas of 10, each on 8 GPUs. That is 24 of the 64 that are held."""
    rows = "".join(f"2026-03-02 10:{minute:02}:00,25\n" for minute in range(60))
    log = write(tmp_path / "requests.csv", "time,requests_per_second\n" + rows)
    pool = {"inference.file": log, "inference.gpus_per_replica": 8, "demand.include_inference": True}
    got = project(tmp_path, ONE_OFFER, LARGE, pool, training, {"holdings": [held(64)]})
    assert got["best"]["held_gpus"] == spare


def test_a_run_ends_before_its_holding_does(tmp_path):
    best = project(tmp_path, ONE_OFFER, LARGE, {"holdings": [held(64, months_left=1)]})["best"]
    assert best["held_gpus"] == 64
    assert best["hours"]["p90"] <= 730


def test_a_trial_costs_its_hour_and_leaves_only_failures(tmp_path):
    got = project(tmp_path, ONE_OFFER, LARGE, {"checkpoint.failures_per_1000_node_days": 0})
    assert got["speed_trial"]["cost"] == approx(1.25 * 3 * got["best"]["gpus"])
    assert got["speed_trial"]["saving"] == approx(got["budget"]["contingency"])


def test_spot_asks_for_the_fewest_gpus_that_will_do(tmp_path):
    team = make_team(tmp_path, ONE_OFFER, {"job.deadline_hours": 46})
    gpus = gpucost.calc("spot", team)["gpus_for_deadline"]
    assert not gpucost.calc("spot", team.replace({"job.gpus": gpus - 8}))["acceptable"]
    assert gpucost.calc("spot", team.replace({"job.gpus": gpus}))["acceptable"]


def test_a_term_is_sized_so_that_the_run_ends_within_it(tmp_path):
    rows = "provider,gpu,gpus,per,term,committed\nA,H100 SXM,8,gpu-hour,1 month,2\n"
    got = project(tmp_path, rows, LARGE, {"job.deadline_hours": 1000})
    assert got["budget"]["p90"] == approx(got["best"]["gpus"] * 730 * 2, rel=0.01)


def test_spare_gpus_that_end_the_run_sooner_for_nothing_are_used(tmp_path):
    got = project(tmp_path, ONE_OFFER, LARGE, BENCHMARK, FREE_STORAGE, {"holdings": [held(256)]})
    assert (got["best"]["gpus"], got["best"]["cost"]["mean"]) == (256, 0)
    assert "88 GPUs" in got.answer


def test_more_gpus_than_are_needed_are_rented_only_if_time_is_worth_something(tmp_path):
    best = project(tmp_path, ONE_OFFER, LARGE)["best"]
    assert best["late_chance"] <= 0.05
    assert best["hours"]["p50"] > 1344 / 2.2  # one large run in twenty takes twice its likely time
    assert project(tmp_path, ONE_OFFER, LARGE, {"job.value_of_a_day": 2000})["best"]["gpus"] >= 2 * best["gpus"]


@pytest.mark.parametrize(("spot_price", "mode"), [(2.985, "on_demand"), (2.9, "spot")])
def test_spot_must_save_one_per_cent_as_in_its_own_chapter(tmp_path, spot_price, mode):
    """Spot that is all but never taken back saves what its price does: 0.5%, or 3.3%."""
    calm = {"spot.mean_up_hours": 1e6, "job.deadline_hours": 100, "job.max_gpus": 8, "checkpoint.save_seconds": 1}
    team = make_team(tmp_path, f"A,H100 SXM,8,gpu-hour,3,{spot_price},,InfiniBand NDR\n", PLAIN, calm)
    assert gpucost.calc("project", team)["best"]["mode"] == mode
    assert gpucost.calc("spot", team)["best"]["policy"].startswith(mode)


def test_holdings_are_pooled_by_the_deadline_that_stands(tmp_path):
    """On 32 GPUs the job takes four months, so the assumed deadline is 5,900 h. On 8 it needs a longer one.

    The holding that ends in month 9 outlasts the first deadline, but not the run.
    """
    holdings = [held(8, months_left=9), held(8, months_left=60)]
    job = {"job.model": "Llama 3.1 8B", "job.tokens": 3.4e12, "job.max_gpus": 8, "holdings": holdings}
    assert project(tmp_path, ONE_OFFER, job)["best"]["mode"] == "held"


def test_an_allowance_may_be_a_percentage_and_pass_the_whole(tmp_path):
    budget = project(tmp_path, ONE_OFFER, {"allowances.trials": "150%"})["budget"]
    assert budget["trials"] == approx(1.5 * budget["p50"])


def test_the_working_by_hand(team_of):
    """1.44e9 tokens at 5,000 a second are 80 GPU-hours. Ten saves of three minutes take half an hour."""
    found = chapter.search(team_of(ONE_OFFER, PLAIN, {"job.deadline_hours": 16, "job.max_gpus": 8}))
    assert chapter.work(found.team, found.best)["gpu_hours"] == approx(80)
    assert list(chapter.delays(found.team, found.best).values()) == approx([0.5, 0.5, 0, 0], abs=1e-6)
    (bill,) = [bill for bill in chapter.bills_by_size(found, "H100 SXM") if bill["gpus"] == 8]
    assert bill["hours"] == approx(11)


@pytest.mark.parametrize("row", [ONE_OFFER, "A,H100,8,gpu-hour,3,1,,InfiniBand NDR\n"], ids=["on demand", "spot"])
def test_the_working_arrives_at_the_time_that_is_promised(team_of, row):
    found = chapter.search(team_of(row, {"job.deadline_hours": 200, "job.max_gpus": 32}))
    best = found.best
    stepping = chapter.work(found.team, best)["gpu_hours"] / best.size.gpus
    assert stepping + sum(chapter.delays(found.team, best).values()) == approx(best.plan.hours.p90, rel=0.005)
    assert chapter.other_counts(found.team, best)[best.size.gpus] == best.plan


def test_the_next_seller_is_a_tenth_dearer(team_of):
    rows = ONE_OFFER + "B,H100 SXM,8,gpu-hour,3.3,,,InfiniBand NDR\n"
    found = chapter.search(team_of(rows, PLAIN, FREE_STORAGE, {"job.deadline_hours": 12, "job.max_gpus": 8}))
    rival = chapter.best_elsewhere(found, found.best).plan
    assert (rival.provider, rival.cost.mean) == ("B", approx(11 * 8 * 3.3, rel=0.002))


def test_an_edit_in_the_notebook_reaches_the_verdict(team_of):
    """The run costs 264. Doing it twice, with 10% for trials and 5% for evaluation, makes 567.60."""
    team = team_of(ONE_OFFER, PLAIN, FREE_STORAGE, {"job.deadline_hours": 12, "job.max_gpus": 8})
    edit = ('# try allowances["failed_runs"] = 1.0,', 'allowances["failed_runs"] = 1.0 #')
    _, result = run_notebook("project", team, edit)
    assert result["budget"]["ask"] == approx(567.6, rel=0.002)
    assert "$568" in result.answer


def test_the_example_that_stands_in_for_no_plan_stays_out_of_the_verdict(team_of):
    _, result = run_notebook("project", team_of(ONE_OFFER, {"requirements.data_stays_on_site": True}))
    assert (result["nearest"], result["budget"], result["speed_trial"]) == (None, None, None)
    assert "$" not in result.answer


def test_the_calculator_by_hand():
    # 6 × 6e9 × 4e11 ÷ 4e14 is 3.6e7 s, or 10,000 GPU-hours. With the overrun, 240 h takes 52.1 GPUs, or 7 nodes.
    values = dict(parameters=6, tokens=400, days=10, price=2, peak=1000, mfu=40, overrun=25)
    sentence = EXPLORER.answer(values, "EUR").sentence
    for figure in ("10,000", "56 GPUs", "7.44", "€20,000", "€25,000"):
        assert figure in sentence


TERMS = "provider,gpu,gpus,per,price,term,fabric\n"
BY_THE_HOUR = "A,H100,8,gpu-hour,3.2,on-demand,InfiniBand NDR\n"
MONTHLY = "B,H100,8,gpu-hour,2,1 month,InfiniBand NDR\n"
EIGHT = {**PLAIN, **FREE_STORAGE, "job.max_gpus": 8}


def test_a_weekly_block_is_not_charged_for_a_doubt_that_on_demand_shares(tmp_path):
    """A run of about four weeks wastes half a week on average, which a discount of 31% more than repays."""
    got = project(tmp_path, TERMS + BY_THE_HOUR + "B,H100,8,gpu-hour,2.2,1 week,InfiniBand NDR\n", LARGE)
    assert got["best"]["provider"] == "B"


def test_over_the_budget_the_plan_that_needs_least_is_shown(tmp_path):
    """A run of 200 to 900 h averages less by the hour, but may cost over 15,000. A month costs 11,680."""
    job = {"job.tokens": 4.32e10, "job.whole_run_factor": [0.7, 1, 2.3], "job.deadline_hours": 1000}
    got = project(tmp_path, TERMS + BY_THE_HOUR + MONTHLY, EIGHT, job, {"job.budget": 11_000})
    assert (got["best"], got["limit"]) == (None, "budget")
    assert got["budget"]["p90"] == approx(8 * 730 * 2)


def test_a_contract_that_must_be_renewed_says_so(tmp_path):
    got = project(tmp_path, TERMS + MONTHLY, EIGHT, {"job.tokens": 1.44e11, "job.deadline_hours": 1400})
    assert got["budget"]["p50"] == approx(2 * 8 * 730 * 2)
    assert "2 contracts" in got.answer


def test_the_stated_network_is_that_of_held_gpus_of_any_kind(tmp_path):
    owned = {"kind": "owned", "gpu": "A100 80GB", "gpus": 64, "months_left": 12, "cost_per_month": 0}
    job = {"job.tokens": 500e9, "job.gpus": 32, "job.tokens_per_s_per_gpu": 8000, "job.deadline_hours": 1200}
    got = project(tmp_path, ONE_OFFER, job, {"holdings": [owned], "network.fabric": "InfiniBand HDR"})
    assert got["best"]["mode"] == "held"


@pytest.mark.parametrize("more", [{}, {"demand": {"gpu": "B200", "baseline_gpus": 16}}])
def test_the_default_gpu_can_be_ruled_out(tmp_path, more):
    rows = "A,H100,8,gpu-hour,1,,0.5,InfiniBand NDR\nB,B200,8,gpu-hour,9,,5,InfiniBand NDR\n"
    team = make_team(tmp_path, rows, SMALL, {"job.allowed_gpus": ["B200"]}, more)
    assert gpucost.calc("project", team)["best"]["gpu"] == "B200"
    assert {step["gpu"] for step in gpucost.calc("commitments", team)["options"][0]["steps"]} == {"B200"}


def test_a_guess_about_storage_that_sets_the_speed_is_named(tmp_path):
    job = {"job.model": "ViT-B/16", "job.samples": 14e6, "job.deadline_hours": 12, "data.dataset_gb": 1300}
    assert "data.read_gbytes_per_s" in project(tmp_path, ONE_OFFER, job).answer
    assert "data.read_gbytes_per_s" not in project(tmp_path, ONE_OFFER, job, {"data.stage_locally": True}).answer
