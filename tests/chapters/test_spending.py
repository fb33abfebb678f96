"""A monthly spend stands for the work that it buys today, so changing nothing costs just that spend."""

import pytest
from helpers import FLAT
from pytest import approx

from gpucost import calc
from gpucost.errors import InputError

HEADER = "provider,gpu,gpus,per,price,min_term_months,max_gpus,fabric\n"
YEAR = FLAT | {"money.horizon_months": 12, "money.futures": 100, "demand.spot_fraction": 0}
SPEND = {"demand.spend_per_month": 73_000}
AT_NORTH = {"job.provider": "North"}
FAST = "South,H100,8,gpu-hour,4,,,InfiniBand NDR\n"


@pytest.fixture
def decide(team_of):
    return lambda rows, *more: calc("decision", team_of(HEADER + rows, YEAR, *more))


@pytest.mark.parametrize("more", [{}, AT_NORTH])
@pytest.mark.parametrize("most", [8, 48, 400])
def test_a_spend_beyond_a_sellers_quantity_goes_to_the_next(decide, more, most):
    result = decide(f"North,H100,8,gpu-hour,2,,{most},InfiniBand NDR\n" + FAST, SPEND, more)
    assert result["present_cost"]["mean"] == approx(12 * 73_000, rel=0.001)


@pytest.mark.parametrize(
    "row",
    [
        "North,H100,8,gpu-hour,3,,,\n",  # no network is stated
        "North,A100 80GB,8,gpu-hour,1.5,,,InfiniBand NDR\n",  # another GPU than the book's usual one
        "North,H100,1,gpu-hour,3,,,\n",  # single GPUs
        "North,A100 80GB,8,gpu-hour,1.5,,,InfiniBand NDR\nNorth,L40S,4,gpu-hour,1,,,\n",  # and a row of no use
    ],
)
def test_a_doubt_about_the_present_machines_does_not_send_the_work_to_a_dearer_seller(decide, row):
    result = decide(row + FAST, SPEND, AT_NORTH)
    assert result["present_cost"]["mean"] == approx(12 * 73_000, rel=0.001)
    assert [quote["name"][:5] for quote in result["quotes"] if quote["is_used"]] == ["North"]


def test_demand_at_the_present_provider_needs_no_more_gpus_for_want_of_a_stated_network(decide):
    result = decide("North,H100,8,gpu-hour,3,,,\n" + FAST, {"demand.baseline_gpus": 64}, AT_NORTH)
    assert result["present_cost"]["mean"] == approx(64 * 3 * 8760)


@pytest.mark.parametrize("more", [{}, AT_NORTH])
def test_a_sellers_minimum_does_not_raise_the_spend(team_of, more):
    rows = HEADER.replace("max_gpus", "min_gpus") + "North,H100,8,gpu-hour,3,,16,InfiniBand NDR\n" + FAST
    assert calc("decision", team_of(rows, YEAR, SPEND, more))["present_cost"]["mean"] == approx(12 * 73_000)


def test_a_rivals_network_does_not_shrink_what_the_spend_buys(decide):
    # 73,000 a month at 2.00 is 50 GPUs. A contract at 2.60 would cost more, however fast its network.
    result = decide("North,H100,8,gpu-hour,2,,,\nSouth,H100,8,gpu-hour,2.6,12,,InfiniBand NDR\n", SPEND)
    assert result["capacity"]["committed_gpus"] == 0
    assert result["present_cost"]["mean"] == approx(12 * 73_000, rel=0.001)


HELD = {"holdings": [dict(kind="committed", provider="South", gpu="H100", gpus=32, months_left=12, cost_per_month=1)]}
TUNING = {"job": {"gpus": 8}, "demand": {"spend_per_month": 73_000}}
RUN = {"job": {"gpus": 32, "hours": 100, "deadline_hours": 300}}


def test_held_gpus_that_a_spend_or_a_run_may_be_using_must_be_placed(decide):
    with pytest.raises(InputError, match="under the workload"):
        decide(FAST, HELD, {"workloads": {"tuning": TUNING, "run": RUN | {"start_months": [7]}}})


def test_held_gpus_that_end_before_the_run_are_busy_beside_the_spend(decide):
    # From month 6, the work of the 32 held GPUs, which are busy most of the time, is rented too.
    held = {"holdings": [HELD["holdings"][0] | {"months_left": 6}]}
    result = decide(FAST, held, {"workloads": {"tuning": TUNING, "run": RUN | {"start_months": [7]}}})
    without_the_run = decide(FAST, held, SPEND, {"job.gpus": 8})["present_cost"]["mean"]
    assert result["workloads"][0]["present_cost"]["mean"] == approx(without_the_run)
    assert without_the_run > 12 * 73_000 + 6 * 730 * 24 * 4


def test_a_spend_does_not_turn_another_fleets_spare_gpus_into_work(decide):
    held = {"holdings": [HELD["holdings"][0] | {"months_left": 6}]}
    steady = {"job": {"gpus": 8}, "demand": {"baseline_gpus": 8}}
    result = decide(FAST, held, {"workloads": {"steady": steady, "tuning": TUNING}})
    assert result["workloads"][1]["present_cost"]["mean"] == approx(12 * 73_000, rel=0.001)
