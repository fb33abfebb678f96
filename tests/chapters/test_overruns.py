"""A job that outlasts a contract is finished on demand at the same seller, where that costs less than another term."""

import numpy as np
import pytest
from helpers import FLAT, PLAIN, page_of
from pytest import approx

from gpucost import calc, load
from gpucost.training.tariffs import tariff_of
from gpucost.training.terms import hours_paid

HEADER = "provider,gpu,gpus,per,price,term,max_gpus,fabric\n"
WEEK = "A,H100,8,gpu-hour,2,1 week,,InfiniBand\n"
HOURLY = "A,H100,8,gpu-hour,4,,,InfiniBand\n"
FREE = {"storage": dict(disk_gb=0, disk_iops=0, egress_gb=0, between_regions_gb_per_day=0), "data.dataset_gb": 0}
LOSSLESS = PLAIN | FREE | {"usage.startup_minutes": 0, "checkpoint.save_seconds": 0, "checkpoint.kept": 0}


def job(hours):
    return LOSSLESS | {"job.tokens": 1.44e8 * hours, "job.max_gpus": 8, "job.deadline_hours": 2 * hours}


@pytest.mark.parametrize(
    ("hours", "cost_a_gpu"),
    [
        (160, 168 * 2),
        (200, 168 * 2 + 32 * 4),
        (250, 168 * 2 + 82 * 4),
        (260, 2 * 168 * 2),  # beyond 84 hours, a second week is cheaper
        (350, 2 * 168 * 2 + 14 * 4),
    ],
)
def test_the_bill_and_the_project_by_hand(team_of, hours, cost_a_gpu):
    team = team_of(HEADER + WEEK + HOURLY, job(hours))
    assert calc("job_cost", team)["best"]["compute_cost"] == approx(8 * cost_a_gpu, rel=0.001)
    assert calc("project", team)["best"]["cost"]["mean"] == approx(8 * cost_a_gpu, rel=0.005)


@pytest.mark.parametrize(
    "other",
    [
        "B,H100,8,gpu-hour,4,,,InfiniBand\n",
        "A,A100 80GB,8,gpu-hour,4,,,InfiniBand\n",
        "A,H100,8,gpu-hour,4,,,Ethernet\n",
    ],
)
def test_other_machines_cannot_finish_it(team_of, other):
    assert calc("job_cost", team_of(HEADER + WEEK + other, job(200)))["best"]["compute_cost"] == 8 * 2 * 168 * 2


@pytest.mark.parametrize(("most", "hours"), [(8, 0), (16, 32)])
def test_the_seller_must_have_as_many_on_demand(team_of, most, hours):
    rows = HEADER + WEEK + f"A,H100,8,gpu-hour,4,,{most},InfiniBand\n"
    team = team_of(rows, job(400), {"job.gpus": 16, "job.max_gpus": 16})
    assert calc("job_cost", team)["best"]["overrun_hours"] == approx(hours, abs=0.01)


def test_only_the_contract_counts_against_the_signing_budget(team_of):
    team = team_of(HEADER + WEEK + HOURLY, job(200), {"requirements.signing_budget": 8 * 168 * 2})
    assert calc("project", team)["best"]["mode"] == "committed"


def test_a_workload_signs_for_the_contract_and_pays_for_the_overrun(team_of):
    runs = {"workloads": {"run": {"start_months": [0]}}, "money.horizon_months": 12}
    result = calc("decision", team_of(HEADER + WEEK + HOURLY, FLAT, job(200), runs))
    assert result["present_cost"]["mean"] == approx(8 * (168 * 2 + 32 * 4), rel=0.005)
    assert "commits you to $2,690" in result.answer


def test_the_page_shows_both_parts_of_the_rent(team_of):
    page = page_of("job_cost", team_of(HEADER + WEEK + HOURLY, job(200)))
    assert "2,690" in page
    assert "32 h on demand" in page
    assert "3,710" in page


def test_no_other_number_of_terms_costs_less():
    random = np.random.default_rng(0)
    tariff = tariff_of(load(), "AWS")
    terms = 730 * np.arange(1, 20)
    for hours, factor in zip(random.uniform(1, 8000, 200), random.uniform(1, 5, 200), strict=True):
        best = terms[np.argmin(terms + factor * np.maximum(hours - terms, 0))]
        assert hours_paid(hours, 1, tariff, factor) == best


def test_runs_that_overlap_are_not_forced_onto_one_renewed_contract(team_of):
    # Each run signs for three months and pays 110 hours on demand. One contract would need three terms for both.
    rows = HEADER + "A,H100,8,gpu-hour,2.2,3 months,,InfiniBand\nA,H100,8,gpu-hour,2.7,,,InfiniBand\n"
    runs = {"workloads": {"run": {"start_months": [0, 2]}}, "money.horizon_months": 12}
    result = calc("decision", team_of(rows, FLAT, job(2300), runs))
    assert result["present_cost"]["mean"] == approx(2 * 8 * (2190 * 2.2 + 110 * 2.7), rel=0.005)


def test_a_contract_that_is_renewed_for_the_next_run_has_no_overrun(team_of):
    # The seller has only these eight, so the runs follow one another for 4,600 hours, on three terms.
    rows = "provider,gpu,gpus,per,on_demand,committed_3m,max_gpus\nA,H100,8,gpu-hour,4,2,8\n"
    runs = {"workloads": {"run": {"start_months": [0, 2]}}, "money.horizon_months": 12}
    result = calc("decision", team_of(rows, FLAT, job(2300), runs))
    assert result["present_cost"]["mean"] == approx(3 * 2190 * 8 * 2, rel=0.005)
    assert "after its contract" not in result.answer


def test_a_second_contract_needs_no_hourly_quote(team_of):
    """Rents rise by 5% a month, so signing again in month 2 costs less than renewing in month 3."""
    runs = {"workloads": {"run": {"start_months": [0, 2]}}, "money.horizon_months": 12}
    rising = {"money.rental_change_per_year": 1.05**12 - 1}
    result = calc(
        "decision", team_of(HEADER + "A,H100,8,gpu-hour,2,3 months,,InfiniBand\n", FLAT, job(1100), runs, rising)
    )
    assert result["present_cost"]["mean"] == approx(8 * 2190 * 2 * (1 + 1.05**2), rel=0.002)


@pytest.mark.parametrize(("cap", "limit"), [(3000, "signing_budget"), (6000, None)])
def test_a_signing_budget_that_makes_a_run_late_is_named(team_of, cap, limit):
    """160 hours on 8 GPUs must end in 120. A week costs 2,688 for 8, and 5,376 for the 16 that would do."""
    urgent = {"job.deadline_hours": 120, "job.max_gpus": 64, "requirements.signing_budget": cap}
    assert calc("project", team_of(HEADER + WEEK, job(160), urgent))["limit"] == limit
