import numpy as np
import pytest
from pytest import approx
from scipy.optimize import linprog

from gpucost.errors import InputError
from gpucost.formulas.autoscaling import forecast, run_pool
from gpucost.formulas.capacity import best_commitment


@pytest.mark.parametrize("seed", range(12))
def test_the_mix_is_a_linear_programs(seed):
    rng, n = np.random.default_rng(seed), 30
    demand, hours = rng.gamma(2, 30, n), rng.uniform(1, 5, n)
    committed, spot, tolerant = rng.uniform(0.5, 3.2), rng.uniform(0.5, 4), rng.uniform()
    # The variables are nodes of 8, then on-demand and spot GPUs in each period.
    program = dict(
        c=np.concatenate([[8 * committed], 3 * hours / hours.sum(), spot * hours / hours.sum()]),
        A_ub=-np.hstack([np.full((n, 1), 8), np.eye(n), np.eye(n)]),
        b_ub=-demand,
        bounds=[(0, None)] * (n + 1) + [(0, tolerant * gpus) for gpus in demand],
    )
    prices = dict(committed_per_gpu_hour=committed, on_demand_per_gpu_hour=3, spot_per_gpu_hour=spot)
    best = best_commitment(demand_gpus=demand, hours=hours, gpus_per_node=8, spot_fraction=tolerant, **prices)
    assert best.cost_per_hour == approx(
        linprog(**program, integrality=[1] + [0] * 2 * n, options={"mip_rel_gap": 0}).fun
    )
    assert abs(best.gpus / 8 - linprog(**program).x[0]) < 1


@pytest.mark.parametrize("demand", [[], [1, -1], [np.nan]])
def test_bad_demand(demand):
    with pytest.raises(InputError, match="demand_gpus"):
        best_commitment(demand_gpus=demand, committed_per_gpu_hour=1, on_demand_per_gpu_hour=2, gpus_per_node=8)


@pytest.mark.parametrize("lead", [0, 10, 1440])
@pytest.mark.parametrize("minute", [1, 500, 2000])
def test_a_forecast_sees_only_the_past(lead, minute):
    rates = np.random.default_rng(0).uniform(0, 9, 3000)
    changed = np.where(np.arange(3000) >= minute, 99, rates)
    before, after = (forecast(requests_per_s=r, lead_minutes=lead)[: minute + 1] for r in (rates, changed))
    assert before == approx(after)


def test_the_pool_matches_a_node_by_node_simulation():
    rates = np.append(0, np.random.default_rng(1).integers(0, 9, 400) * (np.arange(400) % 40 < 12))
    nodes, billed, ready = [], [], []  # each node is [when it was ordered, when it was last wanted]
    for now, rate in enumerate(rates):
        want = min(rate, 6)
        nodes += [[now, now] for _ in range(want - len(nodes))]
        for node in nodes[:want]:
            node[1] = now
        nodes = [node for node in nodes if now - node[1] <= 7]
        billed.append(len(nodes))
        ready.append(sum(now - node[0] >= 5 for node in nodes))
    timing = dict(cold_start_minutes=5, idle_minutes=7, max_nodes=6)
    pool = run_pool(requests_per_s=rates, wanted_per_s=rates, requests_per_s_per_node=1, **timing)
    assert (pool.billed_nodes.tolist(), pool.ready_nodes.tolist()) == (billed, ready)


def test_a_new_node_is_billed_for_the_sellers_minimum():
    rates = [1, 2, 1, 1, 1, 2, 2, 2, 2, 1]
    timing = dict(cold_start_minutes=0, idle_minutes=0, minimum_minutes=3)
    pool = run_pool(requests_per_s=rates, wanted_per_s=rates, requests_per_s_per_node=1, **timing)
    assert pool.billed_nodes.tolist() == [1, 2, 2, 2, 1, 2, 2, 2, 2, 1]
