"""What workloads share goes where it saves most, and a contract that a run signs is paid for once."""

import random

import pytest
from pytest import approx
from workload_helpers import ONLY_RENT, RUN_BY_THE_HOUR, YEAR_OF_64, runs, steady, total

from gpucost import calc

pytestmark = pytest.mark.usefixtures("without_flips")

HEADER = "provider,gpu,gpus,per,price,min_term_months,max_gpus,fabric\n"
HOURLY = "North,H100,8,gpu-hour,3,,,InfiniBand NDR\n"
YEARLY = "South,H100,8,gpu-hour,2,12,,InfiniBand NDR\n"


def held(gpus, months_left=12, **more):
    item = {"kind": "committed", "gpu": "H100", "gpus": gpus, "months_left": months_left, "price_per_gpu_hour": 2}
    return {"holdings": [item | more]}


@pytest.fixture
def decide(team_of):
    return lambda rows, named, *more: calc("decision", team_of(HEADER + rows, ONLY_RENT, {"workloads": named}, *more))


@pytest.mark.parametrize(
    ("months", "cost"),
    [
        (range(12), YEAR_OF_64),
        (range(9), YEAR_OF_64),
        (range(8), 8 * RUN_BY_THE_HOUR),
        ([0, *range(12)], YEAR_OF_64 + RUN_BY_THE_HOUR),  # two at once do not fit one contract
        ([*range(12), *range(12)], 2 * YEAR_OF_64),
    ],
)
def test_runs_share_a_contract_where_that_is_cheaper(decide, months, cost):
    """A year's contract costs as much as 8.3 runs by the hour."""
    assert total(decide(HOURLY + YEARLY, {"run": runs(*months)})) == approx(cost, rel=0.001)


@pytest.mark.parametrize(("months", "terms"), [([0, 1, 2], 1), ([0, 2, 3], 2), ([0, 1, 2, 3, 4, 5], 2)])
def test_a_contract_that_a_run_must_sign_is_paid_for_once(decide, months, terms):
    result = decide("South,H100,8,gpu-hour,2,3,,InfiniBand NDR\n", {"run": runs(*months)})
    assert total(result) == approx(terms * 64 * 3 * 730 * 2)
    assert [step["action"] for step in result["workloads"][0]["steps"]] == ["commit"] * terms


@pytest.mark.parametrize("limit", [{"signing_budget": YEAR_OF_64 - 1}, {"longest_term_months": 6}])
def test_a_contract_for_several_runs_obeys_the_requirements(decide, limit):
    result = decide(HOURLY + YEARLY, {"run": runs(*range(12))}, {"requirements": limit})
    assert result["workloads"][0]["steps"][0]["action"] == "rent"


def test_runs_that_a_credit_pays_for_sign_no_needless_contract(decide):
    credit = {"credits": [{"provider": "South", "amount": 5e6, "months_left": 12}]}
    result = decide(HOURLY.replace("North", "South") + YEARLY, {"run": runs(0, 6)}, credit)
    assert [step["action"] for step in result["workloads"][0]["steps"]] == ["rent", "rent"]


def test_a_contract_keeps_the_sellers_quantity_for_its_whole_term(decide):
    rows = "South,H100,8,gpu-hour,0.1,12,64,InfiniBand NDR\n" + HOURLY
    result = decide(rows, {"first": runs(0), "second": runs(6)})
    assert total(result) == approx(64 * 8760 * 0.1 + RUN_BY_THE_HOUR, rel=0.001)


def test_a_fleets_overflow_does_not_push_a_run_onto_a_years_contract(decide):
    """North has just the run's 64 GPUs. Without them, 2% of the fleet's work waits, and is charged at North's price."""
    fleet = steady(32, peak_gpus=40, peak_fraction=0.08)
    result = decide("North,H100,8,gpu-hour,3,,64,InfiniBand NDR\n" + YEARLY, {"fleet": fleet, "run": runs(3)})
    assert total(result) == approx((32 * 2 + 8 * 0.08 * 3) * 8760 + RUN_BY_THE_HOUR, rel=0.001)


def test_a_credit_goes_to_the_runs_that_would_spend_it_anyway(decide):
    credit = {"credits": [{"provider": "North", "amount": 2 * RUN_BY_THE_HOUR, "months_left": 12}]}
    result = decide(HOURLY + YEARLY, {"fleet": steady(32), "run": runs(3, 9)}, credit)
    assert total(result) == approx(32 * 2 * 8760, rel=0.001)


def test_a_credit_that_expires_before_the_runs_is_left_for_a_fleet(decide):
    rows = "North,H100,8,gpu-hour,3,,64,InfiniBand NDR\n" + YEARLY
    credit = {"credits": [{"provider": "South", "amount": 50_000, "months_left": 2}]}
    result = decide(rows, {"fleet": steady(32, peak_gpus=40, peak_fraction=0.08), "run": runs(3)}, credit)
    assert total(result) == approx((32 * 2 + 8 * 0.08 * 3) * 8760 + RUN_BY_THE_HOUR - 50_000, rel=0.001)


def test_a_block_that_was_reserved_for_a_run_is_left_whole(decide):
    block = held(64, months_left=5, start_month=4, provider="South")
    result = decide(HOURLY + YEARLY, {"fleet": steady(8), "run": runs(4)}, block)
    assert total(result) == approx(8 * 2 * 8760 + 64 * 2 * 730)


@pytest.mark.parametrize("seed", range(3))
def test_held_gpus_go_where_they_are_busiest_in_any_order(decide, seed):
    named = [("bursts", steady(0, peak_gpus=64, peak_fraction=0.5)), ("steady", steady(32))]
    named.append(("rare", steady(0, peak_gpus=32, peak_fraction=0.2)))
    random.Random(seed).shuffle(named)
    assert total(decide(HOURLY + YEARLY, dict(named), held(32))) == approx((32 * 2 + (32 + 6.4) * 3) * 8760)


def test_held_gpus_cover_a_workloads_growth(decide):
    """In the last month, 32 GPUs that double each year have become 60."""
    named = {"flat": steady(16), "growing": steady(32, growth_per_year=1)}
    assert total(decide(HOURLY + YEARLY, named, held(80))) == approx(80 * 2 * 8760)


@pytest.mark.parametrize("step", [1, -1])
def test_a_signing_budget_goes_to_the_larger_discount(decide, step):
    rows = HOURLY + YEARLY + "West,L40S,4,gpu-hour,1,,,\nWest,L40S,4,gpu-hour,0.95,12,,\n"
    named = [("serving", steady(64, gpu="L40S")), ("training", steady(32))][::step]
    result = decide(rows, dict(named), {"requirements.signing_budget": 32 * 2 * 8760})
    assert total(result) == approx((32 * 2 + 64 * 1) * 8760)
    assert [each["name"] for each in result["workloads"]] == [name for name, _ in named]


def test_another_chapter_gives_a_workload_the_same_share_as_the_memo(team_of):
    credit = {"credits": [{"provider": "North", "amount": 2 * RUN_BY_THE_HOUR, "months_left": 12}]}
    team = team_of(HEADER + HOURLY + YEARLY, ONLY_RENT, {"workloads": {"fleet": steady(32), "run": runs(3, 9)}}, credit)
    assert calc("commitments", team)["committed_gpus"] == 32


@pytest.mark.parametrize("more", [{"deadline_hours": 1000}, {"deadline_hours": None}, {"budget": 150_000}])
def test_neither_a_loose_deadline_nor_one_runs_budget_stops_the_shared_contract(decide, more):
    assert total(decide(HOURLY + YEARLY, {"run": runs(*range(12), **more)})) == approx(YEAR_OF_64, rel=0.001)


def test_no_contract_is_signed_for_runs_that_held_gpus_will_carry(decide):
    result = decide(HOURLY + YEARLY, {"run": runs(*range(12))}, held(64, start_month=2, provider="South"))
    assert total(result) == approx(2 * RUN_BY_THE_HOUR + 64 * 2 * 10 * 730, rel=0.001)


def test_a_fleets_rare_peak_leaves_held_gpus_to_the_runs(decide):
    named = {"fleet": steady(0, peak_gpus=64, peak_fraction=0.03), "run": runs(*range(1, 12))}
    result = decide(HOURLY, named, held(64, provider="North"))
    assert total(result) == approx(YEAR_OF_64 + 64 * 0.03 * 8760 * 3)


@pytest.mark.parametrize(("gpus", "rented_runs"), [(64, 2), (128, 1), (192, 0)])
@pytest.mark.parametrize("named", [{"a": runs(1, 1, 1)}, {"a": runs(1), "b": runs(1, 1)}])
def test_runs_at_one_time_each_take_only_their_own_held_gpus(decide, named, gpus, rented_runs):
    result = decide(HOURLY, named, held(gpus, provider="North"))
    assert total(result) == approx(gpus * 2 * 8760 + rented_runs * RUN_BY_THE_HOUR, rel=0.001)


def test_a_workloads_own_gpus_do_not_run_two_things_at_once(decide):
    result = decide(HOURLY, {"run": runs(1, 1) | held(64, provider="North")})
    assert total(result) == approx(YEAR_OF_64 + RUN_BY_THE_HOUR, rel=0.001)


@pytest.mark.parametrize("amount", [500_000, YEAR_OF_64 + 100_000])
def test_a_credit_pays_a_held_contract_that_only_runs_use_and_is_spent_once(decide, amount):
    credit = {"credits": [{"provider": "North", "amount": amount, "months_left": 12}]}
    result = decide(HOURLY, {"run": runs(9, 9)}, held(64, provider="North"), credit)
    assert total(result) == approx(YEAR_OF_64 + RUN_BY_THE_HOUR - amount, rel=0.002)


@pytest.mark.parametrize("step", [1, -1])
def test_a_scarce_contract_goes_to_the_project_that_fills_it(decide, step):
    named = [("some", runs(*range(9))), ("all", runs(*range(12)))][::step]
    result = decide(HOURLY + "South,H100,8,gpu-hour,2,12,64,InfiniBand NDR\n", dict(named))
    assert total(result) == approx(YEAR_OF_64 + 9 * RUN_BY_THE_HOUR, rel=0.001)


def test_a_run_that_takes_all_of_the_only_quote_is_answered(decide):
    result = decide("North,H100,8,gpu-hour,3,,64,InfiniBand NDR\n", {"run": runs(0, 2)})
    assert total(result) == approx(2 * RUN_BY_THE_HOUR, rel=0.001)


def test_spare_held_gpus_give_each_fleet_the_same_margin(decide):
    result = decide(HOURLY, {"small": steady(16), "large": steady(48)}, held(128))
    assert [each["steps"][0]["gpus"] for each in result["workloads"]] == [32, 96]


def test_a_run_waits_for_held_gpus_and_no_other_run_gets_them_meanwhile(decide):
    named = {"patient": runs(0, deadline_hours=1500), "urgent": runs(1)}
    result = decide(HOURLY, named, held(64, months_left=2, start_month=1, provider="North"))
    assert total(result) == approx(64 * 2 * 730 + RUN_BY_THE_HOUR, rel=0.001)


def test_a_contract_that_starts_later_carries_runs_from_its_own_start(team_of):
    """The first run waits for a term of three months, which so covers months 1 to 3."""
    rows = HEADER.replace("max_gpus", "start_month") + HOURLY + "South,H100,8,gpu-hour,2,3,1,InfiniBand NDR\n"
    named = {"run": runs(0, 2, 3, deadline_hours=1450)}
    result = calc("decision", team_of(rows, ONLY_RENT, {"workloads": named}))
    assert total(result) == approx(64 * 2 * 3 * 730, rel=0.001)
    (step,) = result["workloads"][0]["steps"]
    assert (step["signed_month"], step["start_month"]) == (0, 1)


@pytest.mark.parametrize("changes", [{"job.whole_run_factor": [1, 1.2, 2]}, {"money.rental_change_per_year": -0.5}])
def test_runs_that_cost_more_than_a_credit_spend_all_of_it(decide, changes):
    named = {"run": runs(*range(1, 12), hours=300)}
    credit = {"credits": [{"provider": "North", "amount": 300_000, "months_left": 12}]}
    saving = total(decide(HOURLY, named, changes)) - total(decide(HOURLY, named, changes, credit))
    assert saving == approx(300_000, rel=0.01)


def test_the_memo_gives_the_credit_of_all_a_workloads_runs(decide):
    credit = {"credits": [{"provider": "North", "amount": 200_000, "months_left": 12}]}
    memo = str(decide(HOURLY, {"run": runs(0, 1, 2)}, credit))
    assert memo.count("of rent") == 1
    assert "$200,000 of rent" in memo


def test_the_memo_asks_for_the_network_of_held_gpus_that_would_carry_the_runs(decide):
    """They would save eleven runs of 134,400, and the fleet would rent its rare peak for 50,458."""
    run = runs(*range(1, 12), model="Llama 3.1 70B")
    named = {"fleet": steady(0, peak_gpus=64, peak_fraction=0.03), "run": run}
    memo = str(decide(HOURLY, named, held(64, provider="South")))
    assert memo.count("network.fabric for your own GPUs") == 1
    assert "you save $1.43 million" in memo
