from dataclasses import replace

import numpy as np
import pytest
from helpers import FLAT, run_notebook, write
from pytest import approx

from gpucost import calc
from gpucost.chapters import inference
from gpucost.errors import InputError

ROW = "A,H100,1,gpu-hour,2,,,\n"


def test_a_step_in_the_traffic_by_hand(team_of):
    # 10 requests/s for 12 h and 30 for 12 h, on nodes that serve 10 and cost 2 an hour. Fixed: 3 x 2 x 730 a month.
    # Reacting sees the step a minute late and waits 10 more, losing 20/s for 11 of 1,440 minutes that average 20/s.
    day = {"requests_per_s": np.repeat([10.0, 30.0], 720), "scored": np.ones(1440, dtype=bool)}
    settings = inference.try_settings(replace(inference.service_of(team_of(ROW)), **day))
    fixed, reactive = settings[:2]
    assert (fixed.cost_per_month, fixed.cost_per_million_requests) == approx((4380, 6 / (20 * 3600) * 1e6))
    assert (reactive.unserved_fraction, reactive.cost_per_month) == approx((11 / 1440, (721 + 3 * 719) / 1440 * 1460))
    assert inference.cheapest(settings, target=0) == fixed
    assert inference.cheapest(settings, target=0.01) == reactive


def test_a_log_sizes_the_pool_and_another_price_reaches_the_verdict(team_of, tmp_path):
    # 25 requests a second need three replicas of 10, each a GPU at 2 an hour, or at 5 after the edit.
    team = team_of(ROW, steady_pool(tmp_path))
    assert calc("inference", team)["best"]["cost_per_month"] == approx(3 * 2 * 730)
    page, result = run_notebook("inference", team, ("price = service.price_per_node_hour", "price = 5"))
    assert result["best"]["cost_per_month"] == approx(3 * 5 * 730)
    assert "too short" in result["notes"][0]
    assert "4,380" not in page


def test_made_up_inputs_are_cautions(team_of):
    traffic, throughput = calc("inference", team_of(ROW)).cautions
    assert "inference.file" in traffic
    assert "inference.requests_per_s_per_replica" in throughput
    assert calc("inference", team_of(ROW, {"inference.requests_per_s_per_replica": 8})).cautions == [traffic]


def test_a_pool_that_was_described_is_never_priced_on_another_gpu(team_of):
    with pytest.raises(InputError, match=r"^inference\.gpu: .*L40S"):
        calc("inference", team_of(ROW, {"inference.gpu": "L40S"}))
    assert calc("inference", team_of("A,T4,1,gpu-hour,0.3,,,\n"))["provider"] == "A"


def test_a_seller_with_too_few_gpus_for_the_peak_is_passed_over(team_of):
    rows = "provider,gpu,gpus,per,on_demand,max_gpus\nFew,H100,1,gpu-hour,1,4\n"
    assert not calc("inference", team_of(rows))["meets_target"]
    assert calc("inference", team_of(rows + "Many,H100,1,gpu-hour,2,\n"))["provider"] == "Many"


def test_the_teams_limits_on_the_pool_are_obeyed(team_of):
    best = calc("inference", team_of(ROW, {"inference.min_nodes": 500}))["best"]
    assert (best["policy"], best["cost_per_month"]) == ("fixed", approx(500 * 2 * 730))
    capped = calc("inference", team_of(ROW, {"inference.max_nodes": 2}))
    assert (capped["meets_target"], capped["best"]["most_nodes"]) == (False, 2)
    with pytest.raises(InputError, match=r"inference\.min_nodes"):
        calc("inference", team_of(ROW, {"inference.min_nodes": 3, "inference.max_nodes": 2}))


def steady_pool(tmp_path):
    """25 requests a second, for which three replicas are enough."""
    rows = "".join(f"2026-03-02 10:{minute:02}:00,25\n" for minute in range(60))
    log = write(tmp_path / "requests.csv", "time,requests_per_second\n" + rows)
    return {"inference.file": log, "inference.requests_per_s_per_replica": 10}


@pytest.mark.parametrize(
    ("changes", "gpus"),
    [
        ({"job.model": "Llama 3.1 8B"}, 1),
        ({"job.model": "Llama 3.1 70B"}, 2),  # 141 GB, on GPUs of 80
        ({"job.model": "Llama 3.1 70B", "inference.gpus_per_replica": 1}, 1),
    ],
)
def test_a_replica_has_room_for_the_model(team_of, tmp_path, changes, gpus):
    team = team_of("A,H100,2,gpu-hour,2,,,InfiniBand\nA,H100,1,gpu-hour,2,,,\n", steady_pool(tmp_path), changes)
    result = calc("inference", team)
    assert result["best"]["cost_per_month"] == approx(3 * gpus * 2 * 730)
    assert ("inference.gpus_per_replica" in result.answer) == ("inference.gpus_per_replica" not in changes)


def test_the_memo_gives_a_replica_as_many_gpus_as_the_chapter(team_of, tmp_path):
    changes = {"job.model": "Llama 3.1 70B", "demand.include_inference": True, "money.horizon_months": 12}
    memo = calc("decision", team_of("A,H100,2,gpu-hour,2,,,InfiniBand\n", FLAT, steady_pool(tmp_path), changes))
    assert memo["present_cost"]["mean"] == approx(6 * 2 * 8760)
    assert "inference.gpus_per_replica" in memo.answer


def test_a_quoted_contract_is_set_against_scaling(team_of, tmp_path):
    # Three GPUs cost 4,380 a month on demand, and 3 x 1.50 x 730 = 3,285 reserved.
    row = "A,H100,1,gpu-hour,2,,1.5,\n"
    assert "$3,28" in calc("inference", team_of(row, steady_pool(tmp_path))).answer
    barred = team_of(row, steady_pool(tmp_path), {"requirements.longest_term_months": 6})
    assert "$3,28" not in calc("inference", barred).answer
    capped = team_of(row, steady_pool(tmp_path), {"requirements.signing_budget": 39_000})
    assert "$3,28" not in calc("inference", capped).answer


def test_only_the_nodes_that_run_for_long_enough_are_reserved(team_of):
    # One node runs all day and two more for half of it. At 1.50 against 2, a node must run for 75% of the time.
    # So reserve one: 730 x (1.50 + 2 x 2 / 2) = 2,555 a month, against 2,920 on demand and 3,285 for all three.
    team = team_of("A,H100,1,gpu-hour,2,,1.5,\n")
    day = {"requests_per_s": np.repeat([10.0, 30.0], 720), "scored": np.ones(1440, dtype=bool)}
    service = replace(inference.service_of(team), **day)
    policies = inference.shortlist(inference.try_settings(service), 0.01)
    result = inference.verdict(team, service=service, policies=policies, best=policies[1], target=0.01)
    assert "reserve 1 node on" in result.answer
    assert "$2,55" in result.answer


def test_the_memo_says_when_it_leaves_out_traffic_that_was_given(team_of, tmp_path):
    changes = {"demand.baseline_gpus": 8, "money.horizon_months": 12, **steady_pool(tmp_path)}
    row = "A,H100,8,gpu-hour,2,,,InfiniBand\n"
    assert "demand.include_inference" in calc("decision", team_of(row, FLAT, changes)).answer
    declined = team_of(row, FLAT, changes, {"demand.include_inference": False})
    assert "demand.include_inference" not in calc("decision", declined).answer


@pytest.mark.parametrize(
    ("one_year", "horizon", "advice"),
    [(1.5, 36, "1-year term"), (1.9, 36, "3-year term"), (1.9, 12, "1-year term"), (1.5, 6, "ask what")],
)
def test_the_shortest_contract_that_saves_much_within_the_horizon(team_of, tmp_path, one_year, horizon, advice):
    rows = f"provider,gpu,gpus,per,on_demand,committed_1y,committed_3y\nA,H100,1,gpu-hour,2,{one_year},1.2\n"
    team = team_of(rows, steady_pool(tmp_path), {"money.horizon_months": horizon})
    assert advice in calc("inference", team).answer
