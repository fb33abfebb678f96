"""The table below the memo gives the true reason for each quote's fate."""

import pytest
from helpers import FLAT, OWNED
from pytest import approx

from gpucost import calc

pytestmark = pytest.mark.usefixtures("without_flips")

HEADER = "provider,gpu,gpus,per,fabric,price,min_term_months,prepaid,min_gpus,start_month\n"
YEAR = FLAT | {"money.horizon_months": 12, "money.futures": 100, "demand.spot_fraction": 0, "demand.baseline_gpus": 16}


def quote(provider, price, term="", prepaid="", least="", start=""):
    return f"{provider},H100,8,gpu-hour,InfiniBand NDR,{price},{term},{prepaid},{least},{start}\n"


@pytest.fixture
def decide(team_of):
    return lambda rows, *more: calc("decision", team_of(HEADER + quote("North", 3) + rows, YEAR, *more))


def of(result, provider):
    return next(each for each in result["quotes"] if each["name"].startswith(provider))


@pytest.mark.parametrize(
    ("row", "changes", "reason"),
    [
        (quote("South", 1.95, 12, prepaid="100%"), {"money.discount_rate": 0.2}, "in advance"),
        (quote("South", 1, 12, start=14), {}, "starts after"),
        (quote("South", 1.9, 12, least=64), {"requirements.signing_budget": 500_000}, "minimum"),
    ],
)
def test_why_a_cheaper_contract_lost(decide, row, changes, reason):
    assert reason in of(decide(quote("West", 2, 12) + row, changes), "South")["outcome"]


def test_a_dearer_seller_is_used_while_its_credit_lasts(decide):
    credits = {"credits": [{"provider": "South", "amount": 50_000, "months_left": 12}]}
    result = decide(quote("South", 5), credits)
    assert result["present_cost"]["mean"] == approx(16 * 8760 * 3 - 50_000 * 3 / 5)
    assert of(result, "South")["is_used"]


def test_a_credit_that_a_contract_uses_up_rents_nothing_by_the_hour(decide):
    credits = {"credits": [{"provider": "South", "amount": 50_000, "months_left": 12}]}
    bursts = {"demand.peak_gpus": 24, "demand.peak_fraction": 0.001}
    result = decide(quote("South", 5) + quote("South", 2, 12), credits, bursts)
    assert "credit" not in of(result, "North")["outcome"]


def test_each_of_two_level_plans_is_named_beside_its_quote(decide):
    rents = {"money.rental_change_per_year": [-0.3, 0, 0.3], "money.horizon_months": 6}
    result = decide(quote("South", 2.995, 6), rents)
    assert result["too_close_to_call"]
    assert "if you take plan" in of(result, "South")["outcome"]


def test_servers_are_compared_in_clusters_of_one_size(decide):
    """Under a budget the cheaper is bought in a smaller cluster, whose staff must not count against it alone."""
    quotes = [{"gpu": "H100", "gpus_per_server": 8, "server_price": price} for price in (90_000, 100_000)]
    owned = {key: value for key, value in OWNED.items() if key != "server_price"} | {"quotes": quotes}
    big = {"demand.baseline_gpus": 64, "money.horizon_months": 36, "owned": owned}

    def gap(*more):
        costs = {each["price"]: each["cost"] for each in decide("", big, *more)["quotes"]}
        return costs[100_000] - costs[90_000]

    # 10,000 more, of which 75% is lost in three years, and 10% a year for support.
    by_hand = 10_000 * (0.75 / 3 + 0.1) / (8 * 8760)
    assert (gap(), gap({"requirements.signing_budget": 500_000})) == approx((by_hand, by_hand), rel=0.01)


def test_a_renewal_can_be_signed_in_the_month_in_which_it_starts(decide):
    held = {"kind": "committed", "gpu": "H100", "gpus": 16, "months_left": 6, "price_per_gpu_hour": 2.4}
    changes = {"holdings": [held], "money.horizon_months": 18, "requirements.signing_budget": 1000}
    result = decide(quote("South", 2, 12, start=6), changes)
    assert result["present_cost"]["mean"] == approx(16 * 730 * (6 * 2.4 + 12 * 2))


def test_the_next_best_plan_may_be_a_short_contract(team_of):
    # The GPUs arrive in month 3. Until then, 16 cost 16 x 2,190 x 0.10 more on a 3-month term than on demand.
    held = dict(kind="committed", provider="North", gpu="H100", gpus=16, start_month=3, months_left=12)
    rows = HEADER + quote("North", 3) + quote("North", 3.1, 3) + quote("North", 2, 12)
    result = calc("decision", team_of(rows, YEAR, {"holdings": [held | {"price_per_gpu_hour": 2}]}))
    assert result["runner_up"]["term_months"] == 3
    extra = result["runner_up"]["present_cost"]["mean"] - result["present_cost"]["mean"]
    assert 0 < extra <= 16 * 2190 * 0.1 + 1


@pytest.mark.parametrize(("price", "is_cheaper"), [(1.5, True), (2, False)])
def test_a_proposal_that_beats_the_advice_is_named_above_it(decide, price, is_cheaper):
    step = dict(action="commit", provider="North", gpu="H100", gpus=16, term_months=12, price_per_gpu_hour=price)
    result = decide(quote("West", 2, 12), {"plans": {"the offer": [step]}})
    assert any("$70,100 less" in text for text in result["cautions"]) == is_cheaper  # 16 x 8,760 x 0.50
    assert any("commits you to $210,000" in text for text in result["cautions"]) == is_cheaper  # 16 x 8,760 x 1.50
    assert ("Recommended" in result.answer) != is_cheaper
