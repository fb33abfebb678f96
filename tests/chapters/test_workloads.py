"""Several workloads, and the finance chief's limits. An hour of one GPU all year is 8,760 hours."""

import json

import openpyxl
import pytest
from helpers import FLAT, run_notebook, write
from pytest import approx

from gpucost import calc, compare, load
from gpucost._files import DATA
from gpucost.capacity import contest, situation_of
from gpucost.chapters import decision, prepared, workloads
from gpucost.errors import InputError
from gpucost.publish.build import inputs_json
from gpucost.report.workbook import write_workbook

HEADER = "provider,gpu,gpus,per,on_demand,committed_1y,max_gpus,fabric\n"
NORTH = "North,H100,8,gpu-hour,4,3,,InfiniBand NDR\n"
POOL = "Pool,L40S,4,gpu-hour,1.5,1,,\n"
YEAR = {**FLAT, "money.horizon_months": 12, "money.futures": 100, "demand.spot_fraction": 0}
TUNING = {"demand": {"baseline_gpus": 8}, "job": {"gpus": 8, "allowed_gpus": ["H100"]}}
SERVING = {"demand": {"gpu": "L40S", "baseline_gpus": 16}}
FREE_JOB = {
    "checkpoint.save_seconds": 0,
    "usage.startup_minutes": 0,
    "checkpoint.failures_per_1000_node_days": 0,
    "tariffs.all.disk_per_gb_month": 0,
}
RUN = {"job": {"gpus": 64, "max_gpus": 64, "hours": 100, "deadline_hours": 105, "allowed_gpus": ["H100"]}}


def decided(team_of, rows, named, more=None):
    return calc("decision", team_of(HEADER + rows, YEAR, {"workloads": named}, more or {}))


def signed(result):
    return {
        each["name"]: [(step["action"], step["gpus"]) for step in each["steps"] if not step["signed_month"]]
        for each in result["workloads"]
    }


def total(result):
    return result["present_cost"]["mean"]


def test_serving_stays_on_its_own_gpu_whatever_the_team_trains(team_of):
    training = {"job": {"model": "Llama 3.1 70B", "gpus": 64}}
    tuning = {"demand": {"baseline_gpus": 64}}
    result = decided(team_of, NORTH + POOL, {"tuning": tuning, "serving": SERVING}, training)
    assert [each["present_cost"]["mean"] for each in result["workloads"]] == approx([64 * 3 * 8760, 16 * 8760])
    assert total(result) == approx((64 * 3 + 16) * 8760)


def test_one_workload_costs_what_the_same_team_does_without_any(team_of):
    team = team_of(HEADER + NORTH, {"demand.baseline_gpus": 24, "money.futures": 100, "money.horizon_months": 12})
    alone = calc("decision", team.replace({"workloads": {"all": {}}}))
    assert alone["present_cost"] == approx(calc("decision", team)["present_cost"])


def test_a_run_is_rented_at_the_rents_of_its_month_and_discounted(team_of):
    money = {"money.rental_change_per_year": -0.19, "money.discount_rate": 0.1}
    result = decided(team_of, NORTH, {"run": RUN | {"start_months": [0, 6]}}, FREE_JOB | money)
    once = 64 * 100 * 4
    assert total(result) == approx(once / 1.1 ** (1 / 12) + 0.9 * once / 1.1 ** (7 / 12), rel=0.01)


@pytest.mark.parametrize(("amount", "saved"), [(100_000, 100_000), (250_000, 250_000), (900_000, 3 * 210_240 + 25_600)])
def test_a_credit_is_spent_once(team_of, amount, saved):
    named = {"a": TUNING, "b": TUNING, "c": TUNING, "run": RUN}
    credit = {"credits": [{"provider": "North", "amount": amount, "months_left": 12}]}
    result = decided(team_of, NORTH, named, credit | FREE_JOB)
    assert total(result) == approx(3 * 210_240 + 25_600 - saved, abs=300)


def test_the_memo_sends_a_workload_to_the_seller_whose_credit_pays_for_it(team_of):
    rows = "North,H100,8,gpu-hour,4,,,InfiniBand NDR\nSouth,H100,8,gpu-hour,5,,,InfiniBand NDR\n"
    credits = [{"provider": seller, "amount": 87_600, "months_left": 12} for seller in ("South", "Pool")]
    result = decided(team_of, rows + POOL, {"a": TUNING}, {"credits": credits})
    assert total(result) == approx(8 * 4 * 8760 - 70_080)  # each dollar of credit saves 4 / 5 of one
    assert "credit at South first; it saves $70,100" in result.answer


def test_a_sellers_quantity_is_taken_once(team_of):
    scarce = "Scarce,H100,8,gpu-hour,,2,8,InfiniBand NDR\n"
    assert total(decided(team_of, NORTH + scarce, {"a": TUNING, "b": TUNING})) == approx(8 * (2 + 3) * 8760)


@pytest.mark.parametrize(("months", "prices"), [([0, 0], 2 + 4), ([0, 3], 2 + 2)])
def test_a_run_gives_its_quantity_back_when_it_ends(team_of, months, prices):
    scarce = "Scarce,H100,8,gpu-hour,2,,64,InfiniBand NDR\n"
    result = decided(team_of, NORTH + scarce, {"run": RUN | {"start_months": months}}, FREE_JOB)
    assert total(result) == approx(6400 * prices, rel=0.01)


@pytest.mark.parametrize(("held", "cost"), [(8, 8 * 2 + 8 * 3), (16, 16 * 2), (24, 24 * 2)])
def test_a_held_gpu_works_once_and_is_paid_for_once(team_of, held, cost):
    holdings = [{"kind": "committed", "gpu": "H100", "gpus": held, "months_left": 12, "price_per_gpu_hour": 2}]
    assert total(decided(team_of, NORTH, {"a": TUNING, "b": TUNING}, {"holdings": holdings})) == approx(cost * 8760)


def test_held_gpus_that_no_workload_can_use_are_still_paid_for(team_of):
    holdings = [{"kind": "owned", "gpu": "T4", "gpus": 4, "months_left": 30, "cost_per_month": 100}]
    assert total(decided(team_of, NORTH, {"a": TUNING}, {"holdings": holdings})) == approx(210_240 + 1200)


def test_a_signing_budget_is_spent_once(team_of):
    result = decided(team_of, NORTH, {"a": TUNING, "b": TUNING}, {"requirements.signing_budget": 300_000})
    assert signed(result) == {"a": [("commit", 8)], "b": []}
    assert "$70,100" in result.answer  # 8 GPUs at 4 and not at 3


def test_the_pool_costs_what_its_chapter_says(team_of):
    pool = {"inference.gpu": "L40S", "demand.include_inference": True, "demand.baseline_gpus": 8}
    team = team_of(HEADER + NORTH + "Pool,L40S,4,gpu-hour,1.5,,,\n", YEAR, pool)
    training, serving = calc("decision", team)["workloads"]
    assert training["present_cost"]["mean"] == approx(210_240)
    assert serving["present_cost"]["mean"] == approx(12 * calc("inference", team)["best"]["cost_per_month"])


def test_the_pool_is_neither_forecast_nor_run_on_spot(team_of, tmp_path):
    """25 requests a second need three replicas of 10, each on two GPUs."""
    rows = "".join(f"2026-03-02 10:{minute:02}:00,25\n" for minute in range(60))
    log = write(tmp_path / "requests.csv", "time,requests_per_second\n" + rows)
    pool = {"inference.file": log, "inference.gpus_per_replica": 2, "demand.include_inference": True}
    training = {"demand.baseline_gpus": 16, "demand.forecast": {0: 16, 6: 32}, "demand.spot_fraction": 1}
    team = team_of("provider,gpu,gpus,per,on_demand,spot\nA,H100,2,gpu-hour,3,1\n", YEAR, pool, training)
    assert calc("decision", team)["workloads"][1]["present_cost"]["mean"] == approx(6 * 3 * 8760)


def test_the_other_chapters_are_about_one_workload(team_of):
    team = team_of(HEADER + NORTH + POOL, YEAR, {"workloads": {"run": RUN, "tuning": TUNING, "serving": SERVING}})
    assert calc("commitments", team)["committed_gpus"] == 8
    assert calc("commitments", team.replace({"workload": "serving"}))["committed_gpus"] == 16
    assert calc("project", team)["best"]["gpus"] == 64
    assert run_notebook("decision", team)[1].to_dict() == calc("decision", team).to_dict()


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"workloads.a.money.discount_rate": 0}, "share money.discount_rate"),
        ({"workloads.a.demand.baseline_gpu": 8}, "Did you mean demand.baseline_gpus"),
        ({"workloads.a.demand.baseline_gpus": -8}, "demand.baseline_gpus"),
        ({"workloads.a.start_months": [1]}, "both demand and start_months"),
        ({"workloads.b": RUN | {"start_months": [12]}}, "past the horizon"),
        ({"workloads.b": RUN | {"start_months": "soon"}}, "whole months"),
        ({"workloads.b.job.gpus": 8}, "states no work"),
        ({"workloads": ["a"]}, "a name for each"),
        ({"workload": "b"}, "none named b"),
        ({"workloads": None, "workload": "a"}, "has no workloads"),
        ({"workloads.b": RUN | {"start_months": [1] * 121}}, "120 runs"),
        ({"workloads.a.demand.include_inference": True}, "two workloads"),
        ({"workloads.inference": TUNING, "demand.include_inference": True}, "Rename"),
        ({"plans.mine": [{"action": "buy", "gpu": "H100", "gpus": 8}]}, "under the workload"),
        ({"workloads.b.demand.spend_per_month": 900, "workloads.b.job.provider": "Nobody"}, "Nobody"),
        ({"money.risk_aversion": 1}, r"keys under money are .*minimise"),
    ],
)
def test_refusals(team_of, changes, cause):
    with pytest.raises(InputError, match=cause):
        calc("decision", team_of(HEADER + NORTH, YEAR, {"workloads": {"a": TUNING}}).replace(changes))


def stored(team, folder, **more):
    results = inputs_json(team) | {"decision": calc("decision", team).to_dict()} | more
    return write(folder / "results.json", json.dumps(results))


def test_compare_is_of_the_whole_team(team_of, tmp_path):
    team = team_of(HEADER + NORTH + POOL, YEAR, {"workloads": {"Llama 3.1": TUNING, "serving": SERVING}})
    found = compare(stored(team, tmp_path), team.replace({"workloads.serving.demand.baseline_gpus": 20})).to_dict()
    assert (found["before"]["committed_gpus"], found["after"]["committed_gpus"]) == (24, 28)
    assert [(change["key"], change["effect"]) for change in found["changes"]] == [("workloads", approx(4 * 8760))]


def test_a_comparison_in_words_names_only_the_inputs_of_workloads_that_differ(team_of):
    named = {"tuning": TUNING | {"requirements": {"no_purchase": True}}, "run": RUN | {"start_months": [2, 8]}}
    team = team_of(HEADER + NORTH, YEAR, {"workloads": named})
    text = str(compare(team, team.replace({"workloads.run.start_months": [2]})))
    assert "workloads.run.start_months: [2, 8] → [2]" in text
    assert "baseline_gpus" not in text
    assert "later" not in text


def test_a_review_is_of_one_workload_and_nothing_is_signed_twice(team_of, tmp_path):
    team = team_of(HEADER + NORTH + POOL, YEAR, {"workloads": {"tuning": TUNING, "serving": SERVING}})
    results = stored(team, tmp_path, built_on="2026-01-01")
    days = "".join(f"2026-{month:02}-{day:02},16\n" for month in (1, 2, 3) for day in range(1, 29))
    serving = {"workloads.serving.demand.file": write(tmp_path / "serving.csv", "date,gpus\n" + days)}
    later = team.replace({"workloads.serving.demand.baseline_gpus": None, **serving, "review.results": results})
    later = later.replace({"workloads.tuning.holdings": [], "workload": "serving"})
    assert [(item["gpu"], item["gpus"], item["months_left"]) for item in calc("review", later)["holdings"]] == [
        ("L40S", 16, 9),
        ("H100 SXM", 8, 9),
    ]
    assert signed(calc("decision", later))["serving"] == [("keep", 16)]


def test_the_workbook_adds_up_the_workloads(team_of, tmp_path):
    named = {"tuning": TUNING, "serving": SERVING, "run": RUN | {"start_months": [2, 8]}}
    team = team_of(HEADER + NORTH + POOL, YEAR, FREE_JOB, {"workloads": named})
    write_workbook(decision.decide(prepared(team)), tmp_path / "plans.xlsx", workloads.whole(team))
    book = openpyxl.load_workbook(tmp_path / "plans.xlsx", data_only=True)
    rows = {row[0]: row[1:3] for row in book["Team"].iter_rows(values_only=True)}
    assert rows["The whole team"] == approx([(8 * 3 + 16) * 8760 + 2 * 25_600] * 2, rel=0.002)
    assert {"discount_rate_1", "discount_rate_2"} <= set(book.defined_names)


def test_the_example_by_hand():
    result = calc("decision", load(DATA / "examples/workloads/scenario.yml", overrides=FLAT))
    tuning, serving, runs = (each["present_cost"]["mean"] for each in result["workloads"])
    assert tuning == approx(8 * 2.10 * 8760 - 50_000)
    assert serving == approx((12 * 0.95 + 12 * 0.35 * 1.40) * 8760)
    assert runs == approx(2 * 600e9 / 1000 / 3600 * 3.20, rel=0.05)  # and checkpoints, failures and storage


def test_a_monthly_spend_buys_gpus_at_the_present_providers_price(team_of):
    rows = HEADER + "North,H100,8,gpu-hour,4,,,InfiniBand NDR\nSouth,H100,8,gpu-hour,2,,,InfiniBand NDR\n"
    team = team_of(rows, YEAR, {"demand.spend_per_month": 73_000})
    assert total(calc("decision", team)) == approx(12 * 73_000, rel=0.005)
    assert total(calc("decision", team.replace({"job.provider": "North"}))) == approx(6 * 73_000, rel=0.005)


@pytest.mark.parametrize("demand", [{"spend_per_month": 50_000}, {"include_inference": True}, {"forecast": {0: 24}}])
def test_every_kind_of_demand_has_a_workbook(team_of, tmp_path, demand):
    team = team_of(HEADER + NORTH, YEAR, {"workloads": {"work": {"demand": demand}}})
    fleet = prepared(team)
    advice = decision.advise(fleet, contest(situation_of(fleet)))
    write_workbook(advice, tmp_path / "book.xlsx", workloads.whole(team, advice))
    sheet = openpyxl.load_workbook(tmp_path / "book.xlsx", data_only=True)["Team"]
    (row,) = [row for row in sheet.iter_rows(values_only=True) if row[0] == "The whole team"]
    assert row[1] == approx(advice.capacity.likely_present_cost)


def test_a_spend_too_small_for_a_machine_rents_one_now_and_then(team_of):
    result = calc("decision", team_of(HEADER + NORTH, YEAR, {"demand.spend_per_month": 500}))
    assert total(result) == approx(12 * 500)
    assert result["capacity"]["kind"] == "on_demand"


def test_a_spend_by_the_hour_is_on_top_of_what_is_held(team_of):
    held = {"kind": "committed", "gpu": "H100", "gpus": 16, "months_left": 12, "price_per_gpu_hour": 2}
    changes = {"demand.spend_per_month": 50_000, "holdings": [held]}
    team = team_of(HEADER + "North,H100,8,gpu-hour,4,,,InfiniBand NDR\n", YEAR, changes)
    assert total(calc("decision", team)) == approx(12 * 50_000 + 16 * 2 * 8760)


def test_a_spend_takes_no_held_gpus_from_a_workload_that_needs_them(team_of):
    held = {"kind": "committed", "gpu": "H100", "gpus": 8, "months_left": 12, "price_per_gpu_hour": 2}
    named = {"spend": {"demand": {"spend_per_month": 50_000}}, "tuning": TUNING}
    result = decided(team_of, "North,H100,8,gpu-hour,4,,,InfiniBand NDR\n", named, {"holdings": [held]})
    assert total(result) == approx(12 * 50_000 + 8 * 2 * 8760, rel=0.002)


def test_runs_say_how_many_start_together_and_how_many_gpus_are_paid_for(team_of):
    run = {"job": {"gpus": 1, "max_gpus": 1, "hours": 100, "deadline_hours": 105}, "start_months": [2, 2]}
    result = decided(team_of, NORTH, {"run": run}, FREE_JOB)
    assert total(result) == approx(2 * 8 * 100 * 4, rel=0.01)
    assert "(2 runs)" in result.answer
    assert "you pay for 8" in result.answer


def test_a_quote_that_only_a_second_run_uses_is_shown_as_used(team_of):
    rows = "Few,H100,8,gpu-hour,2,,64,InfiniBand NDR\n" + NORTH
    result = decided(team_of, rows, {"run": RUN | {"start_months": [1, 1]}})
    assert [quote["price"] for quote in result["quotes"] if quote["is_used"]] == [2, 4]


def test_the_offer_that_takes_the_overflow_is_not_called_needless(team_of):
    result = calc("decision", team_of(HEADER + NORTH, YEAR, TUNING))
    hourly, contract = result["quotes"]
    assert (contract["is_used"], hourly["outcome"].startswith("Rent it")) == (True, True)


@pytest.mark.parametrize("owned", [{"server_price": 50_000}, {"quotes": [{"gpu": "H100", "server_price": 50_000}]}])
def test_a_quote_for_a_server_goes_only_to_the_workloads_that_can_use_it(team_of, owned):
    owned = owned | {"delivery_months": 0, "people": 0, "gpus_per_server": 8}
    result = decided(team_of, NORTH + POOL, {"tuning": TUNING, "serving": SERVING}, {"owned": owned})
    assert signed(result) == {"tuning": [("buy", 8)], "serving": [("commit", 16)]}


@pytest.mark.parametrize("list_prices", [False, True])
def test_a_pool_is_planned_on_a_gpu_that_has_no_listed_server(team_of, list_prices):
    changes = {"workloads.serving.demand": {"gpu": "L4", "baseline_gpus": 8}, "include_list_prices": list_prices}
    team = team_of(HEADER + NORTH + "Pool,L4,1,gpu-hour,0.2,,,\n", YEAR, changes)
    result = calc("decision", team)
    assert (total(result), result["server_to_quote"]) == (approx(8 * 0.2 * 8760), None)
    on_prem = calc("on_prem", team)
    assert not on_prem["buy"]
    assert "owned.server_price" in on_prem.answer


def test_a_size_of_server_that_is_not_listed_for_a_workload_does_not_stop_it(team_of):
    """The listed L40S server has four GPUs."""
    named = {"tuning": TUNING, "serving": SERVING}
    result = decided(team_of, NORTH + POOL, named, {"owned.gpus_per_server": 8})
    assert total(result) == approx((8 * 3 + 16 * 1) * 8760)


def test_a_server_that_one_job_may_not_use_does_not_stop_it(team_of):
    server = {"owned.quotes": [{"gpu": "B200", "server_price": 400_000}]}
    result = calc("decision", team_of(HEADER + NORTH, YEAR, RUN, server))
    assert [quote["price"] for quote in result["quotes"] if quote["is_used"]] == [4]
    assert 400_000 in [quote["price"] for quote in result["quotes"]]


def test_a_misspelt_start_is_recognised(team_of):
    with pytest.raises(InputError, match="Did you mean start_months"):
        decided(team_of, NORTH, {"run": RUN | {"start_month": 2}})


def test_a_run_that_may_not_rent_says_so(team_of):
    with pytest.raises(InputError, match="Nothing may be rented"):
        decided(team_of, NORTH, {"run": RUN}, {"requirements.data_stays_on_site": True})


@pytest.mark.parametrize("is_first", [True, False])
@pytest.mark.parametrize(
    ("rows", "faulty", "cause"),
    [
        ("", SERVING, "no quote for L40S"),
        ("Pool,L40S,4,gpu-hour,1.5,,4,\n", SERVING, "served_fraction"),
        ("", {"job": {"model": "Llama 3.1 70B", "tokens": 1e9, "max_gpus": 1}}, "job.max_gpus"),
    ],
)
def test_a_refusal_names_its_workload(team_of, rows, faulty, cause, is_first):
    named = {"faulty": faulty, "tuning": TUNING} if is_first else {"tuning": TUNING, "faulty": faulty}
    with pytest.raises(InputError, match=f"“faulty”: .*{cause}"):
        decided(team_of, NORTH + rows, named)


def test_a_servers_price_needs_its_gpu_where_no_fleet_uses_the_scenarios(team_of):
    with pytest.raises(InputError, match=r"owned\.gpu"):
        decided(team_of, NORTH + POOL, {"serving": SERVING}, {"owned.server_price": 60_000})


@pytest.mark.parametrize("work", [{"workloads": {"serving": SERVING}}, {"workloads": {"run": RUN}}, RUN])
def test_a_server_that_no_work_can_use_is_listed_with_the_reason(team_of, work):
    server = {"owned.quotes": [{"gpu": "H100", "server_price": 400_000}]}
    quotes = calc("decision", team_of(HEADER + NORTH + POOL, YEAR, work, server))["quotes"]
    assert [(quote["cost"], quote["is_used"]) for quote in quotes if quote["price"] == 400_000] == [(None, False)]


def test_the_memo_says_what_each_of_the_teams_requirements_costs(team_of):
    result = decided(team_of, NORTH + POOL, {"a": TUNING, "b": SERVING}, {"requirements.longest_term_months": 6})
    assert "$140,000" in result.answer  # (8 x 1 + 16 x 0.5) x 8,760


@pytest.mark.parametrize("hours", [2, 100, 700])
def test_a_timed_run_is_planned_at_the_hours_that_it_took(team_of, hours):
    job = {"gpus": 16, "max_gpus": 16, "hours": hours, "deadline_hours": 1.2 * hours}
    best = calc("project", team_of(HEADER + NORTH, {"job": job}))["best"]
    assert (best["gpus"], best["hours"]["mean"]) == (16, approx(hours, rel=0.002))


@pytest.mark.parametrize(("kind", "owed_months"), [("committed", 12), ("owned", 6)])
def test_a_holding_that_starts_later(team_of, kind, owed_months):
    ramp = {"kind": kind, "gpu": "H100", "gpus": 8, "start_month": 6, "months_left": 18, "price_per_gpu_hour": 2}
    changes = {"demand.baseline_gpus": 8, "holdings": [ramp], "owned.maintenance_fraction": 0}
    team = team_of(HEADER + "North,H100,8,gpu-hour,4,,,InfiniBand NDR\n", YEAR, changes)
    assert total(calc("decision", team)) == approx(8 * 730 * (6 * 4 + owed_months * 2))


def test_the_bad_case_chooses_a_plan_that_is_dearer_on_average(team_of):
    # Demand is 32 to 96 GPUs. A contract at 3.2 pays for the hours that are busy in eight futures of ten. In the
    # bad case demand is high, so a larger contract does better there.
    changes = {"demand.baseline_gpus": 64, "demand.level": [0.5, 1, 1.5], "money.futures": 500}
    team = team_of(HEADER + "North,H100,8,gpu-hour,4,3.2,,InfiniBand NDR\n", YEAR, changes)
    usual = calc("decision", team)["capacity"]
    result = calc("decision", team.replace({"money.minimise": "p90"}))
    careful = result["capacity"]
    assert (usual["committed_gpus"], careful["committed_gpus"]) == (56, 80)  # the triangle's P20 is 52, and its P90 82
    extra = careful["present_cost"]["mean"] - usual["present_cost"]["mean"]
    assert result["requirements"][0]["capacity_cost"] == approx(extra)


@pytest.mark.parametrize(("budget", "gpus"), [(0, 0), (500_000, 16), (5e6, 32)])
def test_a_signing_budget_caps_contracts_and_servers_alike(team_of, budget, gpus):
    changes = {"demand.baseline_gpus": 32, "requirements.signing_budget": budget, "owned.server_price": 900_000}
    plan = calc("decision", team_of(HEADER + NORTH, YEAR, changes))["capacity"]
    assert (plan["committed_gpus"], plan["owned_gpus"], plan["signed_for"]) == (gpus, 0, approx(gpus * 3 * 8760))


A_WEEK = "provider,gpu,gpus,per,price,term\nB,H100,8,gpu-hour,1,1 week\n"  # 64 GPUs owe 64 x 168 = 10,752
A_WEEK_OR_HOURLY = A_WEEK + "A,H100,8,gpu-hour,4,\n"


@pytest.mark.parametrize("chapter", ["project", "job_cost", "spot"])
@pytest.mark.parametrize(("budget", "provider"), [(10_752, "B"), (10_751, "A")])
def test_a_job_signs_no_more_than_the_budget(team_of, chapter, budget, provider):
    team = team_of(A_WEEK_OR_HOURLY, RUN, {"requirements.signing_budget": budget})
    assert calc(chapter, team)["best"]["provider"] == provider


def test_a_projects_memo_keeps_the_quote_that_the_budget_rules_out_and_says_what_that_costs(team_of):
    result = calc("decision", team_of(A_WEEK_OR_HOURLY, RUN, FREE_JOB, {"requirements.signing_budget": 5000}))
    contract, hourly = result["quotes"]
    assert (contract["is_used"], "signing budget" in contract["outcome"], hourly["is_used"]) == (False, True, True)
    assert "$14,800" in str(result)  # 64 x 100 x 4 = 25,600, less 10,752


def test_a_budget_that_rules_out_the_only_quote_is_named(team_of):
    with pytest.raises(InputError, match=r"requirements\.signing_budget"):
        calc("project", team_of(A_WEEK, RUN, {"requirements.signing_budget": 5000}))


def test_a_later_run_is_not_held_to_todays_signing_budget(team_of):
    changes = {"workloads": {"run": RUN | {"start_months": [0, 6]}}, "requirements.signing_budget": 5000}
    (run,) = calc("decision", team_of(A_WEEK_OR_HOURLY, YEAR, changes))["workloads"]
    assert [step["provider"] for step in run["steps"]] == ["A", "B"]


def test_every_quote_and_server_has_a_cost_or_a_reason(team_of):
    rows = NORTH + "Dear,H100,8,gpu-hour,5,,,InfiniBand NDR\nOdd,Z9000,8,gpu-hour,1,,,\nSmall,H100,1,gpu-hour,1,,,\n"
    changes = {"demand.baseline_gpus": 32, "job.gpus": 32, "owned.server_price": 900_000}
    quotes = calc("decision", team_of(HEADER + rows, YEAR, changes))["quotes"]
    assert [quote["is_used"] for quote in quotes] == [False, True, False, False, False, False]
    assert [quote["cost"] for quote in quotes[:5]] == [4, 3, 5, None, None]
    assert quotes[5]["cost"] > 900_000 * 0.85 / 3 / 8 / 8760  # its depreciation alone
    assert len({quote["outcome"] for quote in quotes[1:]}) == 5


@pytest.mark.parametrize(("months", "deadline", "rented_runs"), [([0, 0], 150, 1), ([0, 0], 220, 0), ([0, 3], 150, 0)])
def test_held_gpus_serve_one_run_at_a_time(team_of, months, deadline, rented_runs):
    holdings = [{"kind": "owned", "gpu": "H100", "gpus": 64, "months_left": 12, "cost_per_month": 0}]
    job = RUN["job"] | {"deadline_hours": deadline}
    more = FREE_JOB | {"holdings": holdings, "network.fabric": "InfiniBand NDR"}
    (run,) = decided(team_of, NORTH, {"run": {"job": job, "start_months": months}}, more)["workloads"]
    assert run["present_cost"]["mean"] == approx(rented_runs * 64 * 100 * 4, rel=0.03, abs=300)


def test_a_contract_and_its_renewal_both_go_to_the_workload_that_needs_them(team_of):
    first = {"kind": "committed", "gpu": "H100", "gpus": 16, "months_left": 6, "price_per_gpu_hour": 2}
    holdings = [first, first | {"start_month": 6, "months_left": 12}]
    assert total(decided(team_of, NORTH, {"a": TUNING, "b": TUNING}, {"holdings": holdings})) == approx(16 * 2 * 8760)


def test_a_run_that_cannot_be_on_time_is_a_caution(team_of):
    late = {"job": RUN["job"] | {"deadline_hours": 50}}
    (caution,) = decided(team_of, NORTH, {"tuning": TUNING, "run": late}, FREE_JOB).cautions
    assert all(words in caution for words in ("run", "50 h", "job.max_gpus"))


def test_the_workbook_counts_held_gpus_that_no_workload_needs(team_of, tmp_path):
    holdings = [{"kind": "owned", "gpu": "T4", "gpus": 4, "months_left": 30, "cost_per_month": 100}]
    team = team_of(HEADER + NORTH, YEAR, {"workloads": {"tuning": TUNING}, "holdings": holdings})
    write_workbook(decision.decide(prepared(team)), tmp_path / "plans.xlsx", workloads.whole(team))
    sheet = openpyxl.load_workbook(tmp_path / "plans.xlsx", data_only=True)["Team"]
    rows = {row[0]: row[1] for row in sheet.iter_rows(values_only=True)}
    assert rows["The whole team"] == approx(210_240 + 1200)


def test_demand_that_moves_into_a_workload_is_no_change_of_its_own(team_of):
    before = team_of(HEADER + NORTH + POOL, YEAR, TUNING)
    after = team_of(HEADER + NORTH + POOL, YEAR, {"job": TUNING["job"], "workloads": {"a": TUNING, "b": SERVING}})
    assert [change["effect"] for change in compare(before, after).to_dict()["changes"]] == [approx(16 * 8760)]


def test_a_fleet_that_describes_no_job_hears_what_a_slow_network_would_save(team_of):
    slow = "Pod,H100,8,gpu-hour,3,2,,Ethernet\n"
    result = decided(team_of, NORTH + slow, {"serving": {"demand": {"baseline_gpus": 32}}, "tuning": TUNING})
    assert any("at Pod save $280,000" in note for note in result["notes"])  # 32 x (3 - 2) x 8,760


@pytest.mark.parametrize(("hours", "may_pay"), [(4000, True), (400, False)])
def test_runs_of_two_names_hear_when_one_contract_may_pay(team_of, hours, may_pay):
    job = RUN["job"] | {"hours": hours, "deadline_hours": 1.05 * hours}
    named = {"first": {"job": job}, "second": {"job": job, "start_months": [6]}}
    notes = decided(team_of, NORTH, named, FREE_JOB)["notes"]
    assert any("one contract for them all" in note for note in notes) == may_pay


def test_fleets_reach_a_minimum_together_under_a_signing_budget(team_of):
    """The budget allows one contract of 64 GPUs, which the two fleets can keep busy all year."""
    sheet = "provider,gpu,gpus,per,price,min_term_months,min_gpus,fabric\n"
    sheet += "Lark,H100,8,gpu-hour,3.2,,,InfiniBand\nCrux,H100,8,gpu-hour,2,12,64,InfiniBand\n"
    tuning = {"demand": {"baseline_gpus": 40, "peak_gpus": 56, "peak_fraction": 0.3}}
    serving = {"demand": {"baseline_gpus": 48, "peak_gpus": 64, "peak_fraction": 0.35}}
    limits = {"requirements.signing_budget": 1_200_000, "money.horizon_months": 12}
    result = calc("decision", team_of(sheet, limits, {"workloads": {"tuning": tuning, "serving": serving}}))
    contracts = [gpus for steps in signed(result).values() for action, gpus in steps if action == "commit"]
    assert (len(contracts), sum(contracts)) == (2, 64)


@pytest.mark.parametrize("more", [{}, {"start_months": [1]}])
def test_daily_runs_are_not_priced_as_one(team_of, more):
    daily = {"job": {"gpus": 8, "hours": 6, "runs_per_year": 365}} | more
    with pytest.raises(InputError, match="runs_per_year does not repeat"):
        decided(team_of, NORTH, {"tuning": daily})


def test_runs_a_year_that_agree_with_their_months_are_accepted(team_of):
    twice = {"job": RUN["job"] | {"runs_per_year": 2}, "start_months": [2, 8]}
    assert total(decided(team_of, NORTH, {"run": twice}, FREE_JOB)) == approx(2 * 64 * 100 * 4, rel=0.01)


def test_a_quote_that_a_fleet_signs_also_says_why_it_lost_for_the_run(team_of):
    result = decided(team_of, NORTH, {"tuning": TUNING, "run": RUN}, FREE_JOB)
    costs = [quote["cost"] for quote in result["quotes"] if quote["price"] == 3]
    assert costs == approx([3, 64 * 8760 * 3], rel=0.01)
