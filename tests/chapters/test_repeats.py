"""Repeated runs keep, renew and pay for a contract as a buyer would, and take a scarce quote only while they last."""

import random

import openpyxl
import pytest
from pytest import approx
from workload_helpers import ONLY_RENT, RUN_BY_THE_HOUR, YEAR_OF_64, runs, steady, total

from gpucost import calc
from gpucost.chapters import decision, prepared, workloads
from gpucost.report.workbook import write_workbook

pytestmark = pytest.mark.usefixtures("without_flips")

HEADER = "provider,gpu,gpus,per,fabric,price,min_term_months,max_gpus,min_gpus,prepaid,start_month\n"
MONTH_OF_64 = 64 * 730 * 2


def quote(provider, price, term="", most="", least="", prepaid="", start="", gpu="H100"):
    return f"{provider},{gpu},8,gpu-hour,InfiniBand NDR,{price},{term},{most},{least},{prepaid},{start}\n"


HOURLY = quote("North", 3)


@pytest.fixture
def team(team_of):
    return lambda rows, named, *more: team_of(HEADER + rows, ONLY_RENT, {"workloads": named}, *more)


@pytest.fixture
def decide(team):
    return lambda *given: calc("decision", team(*given))


@pytest.mark.parametrize("rows", [HOURLY + quote("South", 2, 3), quote("South", 2, 3, most=64)])
def test_a_run_goes_on_across_a_renewal(decide, rows):
    """Runs of 1.8 months, every other month, fill four terms of three."""
    result = decide(rows, {"run": runs(0, 2, 4, 6, 8, 10, hours=1300, deadline_hours=1400)})
    assert total(result) == approx(YEAR_OF_64)
    steps = result["workloads"][0]["steps"]
    assert [(step["signed_month"], step["term_months"]) for step in steps] == [(0, 3), (3, 3), (6, 3), (9, 3)]


def test_a_renewal_has_the_price_of_its_month(decide):
    named = {"run": runs(0, 2, 4, hours=1300, deadline_hours=1400)}
    result = decide(quote("South", 2, 3), named, {"money.rental_change_per_year": 0.9**4 - 1})
    assert total(result) == approx(3 * MONTH_OF_64 * (1 + 0.9), rel=0.001)


def test_each_run_is_charged_its_share_of_a_contract_against_its_budget(decide):
    """That is 93,440, against 134,400 by the hour."""
    result = decide(HOURLY + quote("South", 2, 12), {"run": runs(*range(12), budget=100_000)})
    assert total(result) == approx(YEAR_OF_64)
    assert not result.cautions
    assert decide(HOURLY + quote("South", 2, 12), {"run": runs(*range(12), budget=90_000)}).cautions


def test_a_contract_is_discounted_as_it_is_paid(decide):
    """At 1% a month, twelve payments are worth 11.255 today. So 2.05 monthly beats 2.00 in advance."""
    money = {"money.discount_rate": 1.01**12 - 1}
    prepaid = HOURLY + quote("South", 2, 12, prepaid="100%")
    assert total(decide(prepaid, {"run": runs(*range(12))}, money)) == approx(YEAR_OF_64)
    both = prepaid + quote("West", 2.05, 12)
    assert total(decide(both, {"run": runs(*range(12))}, money)) == approx(64 * 730 * 2.05 * 11.2551, rel=1e-4)


def test_the_contract_may_be_for_another_gpu_than_one_run_would_rent(decide):
    result = decide(HOURLY + quote("South", 2, 6, gpu="H200"), {"run": runs(*range(6), hours=530)})
    assert total(result) == approx(6 * MONTH_OF_64)


def test_a_team_that_fears_the_bad_case_fixes_its_price(decide):
    """At flat rents the contract costs 4% more than the runs by the hour, but rents may rise by a fifth on average."""
    rows = HOURLY + quote("South", 3, 12)
    rents = {"money.rental_change_per_year": [-0.4, 0, 0.4]}
    assert decide(rows, {"run": runs(*range(12))}, rents)["workloads"][0]["steps"][0]["action"] == "rent"
    careful = decide(rows, {"run": runs(*range(12))}, rents, {"money.minimise": "p90"})
    assert careful["present_cost"]["p90"] == approx(64 * 8760 * 3)


def test_a_quote_for_the_month_of_a_run_is_signed_today_at_its_price(decide):
    rows = quote("North", 4) + quote("South", 2, 1, start=3)
    falling = {"money.rental_change_per_year": -0.3}
    result = decide(rows, {"run": runs(3)}, falling)
    assert total(result) == approx(MONTH_OF_64)
    assert result["workloads"][0]["steps"][0]["signed_month"] == 0
    assert "commits you to $93,400" in result.answer
    capped = decide(rows, {"run": runs(3)}, falling, {"requirements.signing_budget": 90_000})
    assert total(capped) == approx(64 * 700 * 4 * 0.7 ** (3 / 12), rel=0.001)


SCARCE = quote("South", 2, most=64) + quote("North", 4, most=16)
FLEET_AND_RUN = {"fleet": steady(16), "run": runs(8)}
WITH_A_DEAR_SPELL = 16 * 8760 * 2 + 16 * 700 * (4 - 2) + 64 * 700 * 2


@pytest.mark.parametrize("hours", [48, 700, 1000])
def test_a_fleet_gives_up_a_scarce_quote_only_while_a_run_lasts(decide, hours):
    named = {"fleet": steady(16), "run": runs(2, 8, hours=hours, deadline_hours=1.03 * hours)}
    cost = 16 * 8760 * 2 + 2 * hours * (16 * (4 - 2) + 64 * 2)
    assert total(decide(SCARCE, named)) == approx(cost, rel=0.001)


@pytest.mark.parametrize(
    ("first", "second", "hourly", "cost_an_hour"),
    [(16, 16, 2.5, 64), (16, 8, 2.5, 24 * 2.5), (16, 8, 3.5, 64), (8, 16, 3.5, 64)],
)
def test_fleets_reach_a_sellers_minimum_together(decide, first, second, hourly, cost_an_hour):
    """The contract for 32 costs 64 an hour, even if they need only 24."""
    rows = quote("North", hourly) + quote("South", 2, 12, least=32)
    result = decide(rows, {"a": steady(first), "b": steady(second)})
    assert total(result) == approx(cost_an_hour * 8760)
    assert ("as one contract" in str(result)) == (cost_an_hour == 64)


def test_a_contract_starts_with_the_runs_that_fill_it(decide):
    """Signed today it would carry four runs and pay, but from month 3 it carries six."""
    result = decide(quote("North", 4) + quote("South", 2, 6), {"run": runs(0, *range(3, 9))})
    assert total(result) == approx(64 * 700 * 4 + 6 * MONTH_OF_64)


def test_a_credit_is_kept_for_the_runs_that_no_contract_carries(decide):
    credit = {"credits": [{"provider": "North", "amount": 2 * RUN_BY_THE_HOUR, "months_left": 12}]}
    result = decide(HOURLY + quote("South", 2, 6), {"run": runs(*range(6), 8, 11)}, credit)
    assert total(result) == approx(6 * MONTH_OF_64)


def test_a_long_contract_does_not_shut_out_a_cheaper_one_that_starts_later(decide):
    rows = HOURLY + quote("South", 2, 6) + quote("West", 1, 6, start=6) + quote("East", 1.9, 12)
    assert total(decide(rows, {"run": runs(*range(12))})) == approx(64 * 730 * 6 * (2 + 1))


@pytest.mark.parametrize("seed", range(4))
def test_a_further_quote_never_raises_the_cost_of_the_runs(decide, seed):
    rng = random.Random(seed)
    named = {"run": runs(*rng.sample(range(12), 8))}
    rows = HOURLY
    before = total(decide(rows, named))
    for seller in ("South", "West", "East"):
        rows += quote(seller, round(rng.uniform(1, 2.5), 2), rng.choice([2, 3, 6, 12]), start=rng.choice([0, 0, 1, 4]))
        after = total(decide(rows, named))
        assert after <= before * (1 + 1e-6)
        before = after


@pytest.mark.parametrize(
    ("rows", "named", "money", "cost"),
    [
        (SCARCE, FLEET_AND_RUN, {}, WITH_A_DEAR_SPELL),
        (
            HOURLY + quote("South", 2, 12, prepaid="50%"),
            {"run": runs(*range(12))},
            {"money.discount_rate": 1.01**12 - 1},
            MONTH_OF_64 * (6 + 11.2551 / 2),
        ),
    ],
)
def test_the_workbook_arrives_at_the_same_cost(team, tmp_path, rows, named, money, cost):
    scenario = team(rows, named, money)
    write_workbook(decision.decide(prepared(scenario)), tmp_path / "plans.xlsx", workloads.whole(scenario))
    sheet = openpyxl.load_workbook(tmp_path / "plans.xlsx", data_only=True)["Team"]
    (row,) = [row for row in sheet.iter_rows(values_only=True) if row[0] == "The whole team"]
    assert row[1:3] == approx((cost, cost), rel=0.001)


def test_runs_go_back_to_back_on_one_contract_if_their_deadline_allows(decide):
    """Each takes 10 hours more than a month, so the sixth waits for 50."""
    rows = HOURLY + quote("South", 2, 7)
    assert total(decide(rows, {"run": runs(*range(6), hours=740, deadline_hours=800)})) == approx(7 * MONTH_OF_64)
    hurried = decide(rows, {"run": runs(*range(6), hours=740, deadline_hours=745)})
    assert total(hurried) == approx(6 * 64 * 740 * 3, rel=0.001)


@pytest.mark.parametrize(("deadline", "rented_runs"), [(800, 0), (745, 2)])
def test_a_run_waits_for_held_gpus_that_the_one_before_it_has(decide, deadline, rented_runs):
    held = {"kind": "committed", "provider": "North", "gpu": "H100", "gpus": 64, "months_left": 12, "cost_per_month": 0}
    result = decide(HOURLY, {"run": runs(*range(4), hours=740, deadline_hours=deadline)}, {"holdings": [held]})
    assert total(result) == approx(rented_runs * 64 * 740 * 3, rel=0.001)


def test_runs_of_one_month_take_a_scarce_quote_in_turn(decide):
    result = decide(quote("North", 3, most=64), {"run": runs(0, 0, 0, hours=200, deadline_hours=620)})
    assert total(result) == approx(3 * 64 * 200 * 3, rel=0.001)


@pytest.mark.parametrize(("many", "contracts"), [(3, 1), (6, 2)])
def test_runs_of_one_month_follow_one_another_on_a_contract(decide, many, contracts):
    """Three runs of 600 hours fit within their deadline, and within a term of three months."""
    named = {"run": runs(*[0] * many, hours=600, deadline_hours=2000)}
    assert total(decide(quote("North", 4) + quote("South", 2, 3), named)) == approx(contracts * 3 * MONTH_OF_64)


def test_runs_that_overlap_get_a_contract_for_each_chain(decide):
    result = decide(quote("North", 4) + quote("South", 2, 6), {"run": runs(*range(6), hours=1230, deadline_hours=1300)})
    assert total(result) == approx(2 * 6 * MONTH_OF_64)


def test_fleets_renew_together_to_reach_a_minimum(decide):
    held = {"kind": "committed", "gpu": "H100", "gpus": 32, "months_left": 3, "price_per_gpu_hour": 2}
    changes = {"holdings": [held], "money.horizon_months": 15}
    result = decide(quote("North", 4) + quote("South", 2, 12, least=32), {"a": steady(16), "b": steady(16)}, changes)
    assert total(result) == approx(32 * 730 * 15 * 2)


def contract(months_left, **more):
    held = {"kind": "committed", "provider": "North", "gpu": "H100", "gpus": 64, "cost_per_month": 0}
    return {"holdings": [held | {"months_left": months_left} | more]}


def test_a_run_that_waits_cannot_outlast_the_held_gpus(decide):
    # They go after 2,190 h, and the second run would end after 2,600.
    result = decide(HOURLY, {"run": runs(0, 1, hours=1300, deadline_hours=2200)}, contract(3))
    assert total(result) == approx(64 * 1300 * 3, rel=0.001)


def test_the_wait_for_held_gpus_and_for_an_earlier_run_overlap(decide):
    # They come after 1,460 h. The runs end after 2,060, 2,660 and 3,260 h, and are due by 2,200, 2,930 and 3,660.
    result = decide(HOURLY, {"run": runs(0, 1, 2, hours=600, deadline_hours=2200)}, contract(12, start_month=2))
    assert total(result) == approx(0, abs=1)
    assert [step["start_month"] for step in result["workloads"][0]["steps"]] == [2, 2, 3]


def test_those_runs_fit_one_contract_that_starts_as_late(decide):
    result = decide(HOURLY + quote("South", 2, 3, start=2), {"run": runs(0, 1, 2, hours=600, deadline_hours=2200)})
    assert total(result) == approx(3 * MONTH_OF_64, rel=0.001)


def test_a_run_without_a_deadline_may_wait_as_well(decide):
    result = decide(HOURLY, {"run": runs(0, 1, 2, hours=900, deadline_hours=None)}, contract(12))
    assert total(result) == approx(0, abs=1)
