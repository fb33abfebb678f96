"""The ledger, against sums worked by hand. Each plan is written into a scenario, so no search takes part."""

import numpy as np
import numpy_financial as npf
import pytest
from helpers import FLAT, OWNED
from pytest import approx

from gpucost.capacity.inputs import own_plans, situation_of
from gpucost.capacity.ledger import cheapest_feeding, ledger
from gpucost.errors import InputError

MONTH = 730  # hours
ROWS = "A,H100,8,gpu-hour,3,,2,\n"
STEADY = {**FLAT, "demand.baseline_gpus": 16, "demand.spot_fraction": 0, "money.horizon_months": 12}
RENT = 16 * 3 * MONTH  # for a month of all that demand
DISCOUNTED = {"money.discount_rate": 0.1}
MONTHLY_RATE = 1.1 ** (1 / 12) - 1
CONTINUES = {"money.after_horizon": "continues"}

# One server costs 240,000, and its network, storage and cooling plant 15,000 each.
SERVERS = {"owned": OWNED, "demand.baseline_gpus": 8}
CAPITAL = 285_000


def commit(gpus=16, **terms):
    return {"action": "commit", "provider": "A", "gpu": "H100", "gpus": gpus, "term_months": 12, **terms}


def buy(gpus=8, **terms):
    return {"action": "buy", "gpu": "H100", "gpus": gpus, **terms}


def plan(*steps):
    return {"plans": {"mine": list(steps)}}


def holding(kind, gpus, months_left, **terms):
    return {"holdings": [{"kind": kind, "gpu": "H100", "gpus": gpus, "months_left": months_left, **terms}]}


def credits(*balances):
    return {"credits": [dict(zip(("provider", "amount", "months_left"), row, strict=True)) for row in balances]}


def likely_ledger(team):
    situation = situation_of(team)
    return ledger(situation, own_plans(team).get("mine", ()), situation.uncertainty.likely)


@pytest.fixture
def priced(team_of):
    """The likely future's ledger for a team with a steady 16 GPUs, and these changes."""

    def price(*changes, rows=ROWS):
        return likely_ledger(team_of(rows, STEADY, *changes))

    return price


def cost(book):
    return book.present_cost.item()


def paid(book, name):
    return book.payments[name][0]


def test_rent_is_paid_at_each_months_end_and_follows_its_trend(priced):
    assert cost(priced(DISCOUNTED)) == approx(npf.pv(MONTHLY_RATE, 12, -RENT))
    falling = priced({"money.rental_change_per_year": -0.2, "money.horizon_months": 25})
    assert paid(falling, "on_demand")[[0, 1, 13, 25]] == approx([0, RENT, 0.8 * RENT, 0.64 * RENT])


def test_a_held_contract_serves_until_it_ends(priced):
    book = priced(holding("committed", 8, 7, price_per_gpu_hour=2.5))
    assert book.work["overflow"][0] == approx([8] * 7 + [16] * 5)
    assert cost(book) == approx(MONTH * (7 * (8 * 2.5 + 8 * 3) + 5 * 16 * 3))


def test_a_held_contract_is_owed_whether_or_not_it_is_used(priced):
    assert cost(priced(holding("committed", 64, 12, cost_per_month=90_000))) == approx(12 * 90_000)


def test_a_holding_with_no_months_left_changes_nothing(priced):
    assert cost(priced(holding("committed", 64, 0, price_per_gpu_hour=9))) == approx(12 * RENT)


@pytest.mark.parametrize(
    ("kind", "after", "months"),
    [("committed", "ends", 20), ("committed", "continues", 12), ("owned", "ends", 12), ("owned", "continues", 12)],
)
def test_of_what_is_held_only_a_contract_is_owed_past_the_horizon(priced, kind, after, months):
    book = priced(holding(kind, 32, 20, cost_per_month=1000), {"money.after_horizon": after})
    assert cost(book) == approx(1000 * months)


def test_held_servers_lose_hours_to_maintenance_and_bring_no_further_costs(priced):
    book = priced(holding("owned", 16, 12, cost_per_month=6000), {"owned.maintenance_fraction": 0.25})
    assert cost(book) == approx(12 * (6000 + 4 * 3 * MONTH))


def test_a_contract_covers_the_base_and_the_peak_overflows(priced):
    book = priced(plan(commit(24)), {"demand.peak_gpus": 64, "demand.peak_fraction": 0.25})
    assert cost(book) == approx(12 * MONTH * (24 * 2 + 0.25 * 40 * 3))


def test_a_prepayment_is_paid_today_and_the_rest_in_arrears(priced):
    book = priced(plan(commit(prepaid=0.25)), DISCOUNTED)
    monthly = 16 * 2 * MONTH
    assert paid(book, "committed") == approx([3 * monthly] + [0.75 * monthly] * 12)
    assert cost(book) == approx(3 * monthly + npf.pv(MONTHLY_RATE, 12, -0.75 * monthly))


def test_a_step_takes_its_discount_and_prepayment_from_the_quote(priced):
    rows = "provider,gpu,gpus,per,price,min_term_months,prepaid,discount\n"
    rows += "A,H100,8,gpu-hour,3,,,\nA,H100,8,gpu-hour,2.5,12,100%,20%\n"
    assert priced(plan(commit()), rows=rows).cash[0] == approx([12 * 16 * 2 * MONTH] + [0] * 12)


@pytest.mark.parametrize("prepaid", [0, 0.5, 1])
@pytest.mark.parametrize(("after", "months_owed"), [("ends", 12), ("continues", 4)])
def test_a_term_past_the_horizon(priced, after, months_owed, prepaid):
    book = priced(plan(commit(month=8, prepaid=prepaid)), {"money.after_horizon": after})
    assert cost(book) == approx(8 * RENT + months_owed * 16 * 2 * MONTH)


def test_a_ramp_keeps_its_written_prices_while_rents_fall(priced):
    ramp = plan(commit(8), commit(8, month=6, term_months=6, provider="Unquoted", price_per_gpu_hour=1))
    book = priced(ramp, {"money.rental_change_per_year": -0.5})
    assert paid(book, "committed") == approx([0] + [16 * MONTH] * 6 + [24 * MONTH] * 6)
    assert book.work["overflow"][0] == approx([8] * 6 + [0] * 6)


@pytest.mark.parametrize(
    ("job", "network_price"),
    [({"job.gpus": 16}, 6480), ({"job.gpus": 8}, 0), ({"job.gpus": 8, "owned.network": "infiniband"}, 6480)],
)
def test_servers_need_a_fast_network_only_for_a_job_that_spans_them(priced, job, network_price):
    book = priced({"owned": {"server_price": 240_000, "nvme_tb": 0}}, job, plan(buy(16)))
    assert paid(book, "purchase")[0] == approx(2 * (240_000 + network_price))


def test_a_servers_whole_life(priced):
    book = priced(SERVERS, plan(buy()), {"money.horizon_months": 36})
    assert {name: amounts.sum() for name, amounts in book.payments.items()} == approx(
        {
            "purchase": CAPITAL,
            "support": 3 * 24_000,
            "staff": 3 * 0.75 * 120_000,  # renting needs the other quarter of that person too
            "site": 3 * 8760 * 10 * 1.5 * 0.1,
            "resale": -60_000,
            "on_demand": 0,
        }
    )


def test_new_servers_draw_power_only_for_the_work_that_held_gpus_leave(priced):
    book = priced(SERVERS, plan(buy()), holding("committed", 4, 6, cost_per_month=0))
    half_busy_kw = 10 * (0.2 + 0.8 / 2)
    assert paid(book, "site")[[1, 12]] == approx(np.array([half_busy_kw, 10]) * MONTH * 1.5 * 0.1)


def test_servers_are_paid_for_when_ordered_and_work_when_delivered(priced):
    book = priced(SERVERS, plan(buy(month=2)), {"owned.delivery_months": 3})
    assert paid(book, "purchase") == approx([0, 0, CAPITAL] + [0] * 10)
    assert paid(book, "support") == approx([0] * 6 + [2000] * 7)
    assert book.work["overflow"][0] == approx([8] * 5 + [0] * 7)


@pytest.mark.parametrize(("horizon", "month", "share"), [(18, 18, 0.5), (36, 36, 0.25), (48, 36, 0.25)])
def test_resale_goes_by_age(priced, horizon, month, share):
    resale = paid(priced(SERVERS, plan(buy()), {"money.horizon_months": horizon}), "resale")
    assert resale[month] == approx(-240_000 * share)
    assert np.count_nonzero(resale) == 1


def test_later_prices_of_servers_move_with_rents(priced):
    book = priced(SERVERS, plan(buy(month=12)), {"money.horizon_months": 48, "money.rental_change_per_year": -0.1})
    assert paid(book, "purchase")[12] == approx(0.9 * 240_000 + 45_000)
    assert paid(book, "resale")[48] == approx(-0.25 * 0.9**4 * 240_000)


@pytest.mark.parametrize("horizon", [12, 36])
def test_servers_that_go_on_working_are_charged_an_annuity(priced, horizon):
    book = priced(SERVERS, plan(buy()), DISCOUNTED, CONTINUES, {"money.horizon_months": horizon})
    annuity = npf.pmt(MONTHLY_RATE, 36, CAPITAL, -60_000)
    capital_flows = paid(book, "purchase") + paid(book, "resale")
    assert npf.npv(MONTHLY_RATE, capital_flows) == approx(npf.pv(MONTHLY_RATE, horizon, annuity))


def test_without_discounting_that_annuity_is_straight_line(priced):
    book = priced(SERVERS, plan(buy()), CONTINUES)
    assert (paid(book, "purchase") + paid(book, "resale")).sum() == approx((CAPITAL - 60_000) / 3)


def test_a_loan_is_paid_off_at_the_horizon(priced):
    loan = {"owned.loan_fraction": 0.8, "owned.loan_rate": 0.1, "owned.loan_months": 36}
    purchase = paid(priced(SERVERS, plan(buy()), loan), "purchase")
    instalment = -npf.pmt(MONTHLY_RATE, 36, 0.8 * CAPITAL)
    balance = npf.fv(MONTHLY_RATE, 12, instalment, -0.8 * CAPITAL)
    assert purchase == approx([0.2 * CAPITAL] + [instalment] * 11 + [instalment + balance])


@pytest.mark.parametrize(("month", "storage"), [(12, 0), (35, 0), (36, 15_000)])
def test_an_addition_shares_the_storage_and_a_replacement_buys_its_own(priced, month, storage):
    book = priced(SERVERS, plan(buy(), buy(month=month)), {"money.horizon_months": 48})
    assert paid(book, "purchase")[month] == approx(270_000 + storage)


@pytest.mark.parametrize(
    ("balances", "saved"),
    [
        ([("A", 50_000, 12)], 50_000),
        ([("a", 1e6, 3)], 3 * RENT),  # the rest expires
        ([("A", 1e6, 0)], 0),
        ([("A", 1e6, 60)], 12 * RENT),
        ([("Elsewhere", 50_000, 12)], 0),
        ([("A", 40_000, 12), ("A", 1e6, 2)], 2 * RENT + 40_000),  # the one that expires first is spent first
        ([("A", 1e6, 2), ("A", 1e6, 2)], 2 * RENT),
        ([("Dear", 50_000, 12)], 25_000),  # it buys half as many hours there
        ([("Dear", 1e6, 3)], 3 * RENT),
    ],
)
def test_credits(priced, balances, saved):
    book = priced(credits(*balances), rows=ROWS + "Dear,H100,8,gpu-hour,6,,,\n")
    assert cost(book) == approx(12 * RENT - saved)


def test_a_credit_is_spent_as_the_bills_come(priced):
    assert priced(credits(("A", 1.5 * RENT, 12))).cash[0] == approx([0, 0, RENT / 2] + [RENT] * 10)


@pytest.mark.parametrize(("provider", "saved"), [("B", 3 * 16 * 2 * MONTH), ("A", 0)])
def test_a_credit_pays_its_own_providers_contract_only(priced, provider, saved):
    rows = ROWS + "B,H100,8,gpu-hour,,,2,\n"
    balance = credits((provider, 1e6, 3))
    signed = priced(plan(commit(provider="B")), balance, rows=rows)
    held = priced(holding("committed", 16, 12, provider="B", price_per_gpu_hour=2), balance, rows=rows)
    assert [cost(signed), cost(held)] == approx([12 * 16 * 2 * MONTH - saved] * 2)


def test_a_credit_that_expires_does_not_pay_for_later_months_that_are_settled_at_the_horizon(priced):
    contract = holding("committed", 16, 24, provider="A", cost_per_month=1000)
    assert cost(priced(contract, credits(("A", 1e6, 12)))) == approx(12 * 1000)


def test_a_credit_replaces_on_demand_work_before_spot(team_of):
    rows = ROWS + "S,H100,8,gpu-hour,,1,,\n"
    half_on_spot = {"demand.spot_fraction": 0.5, "money.horizon_months": 1}
    team = team_of(rows, STEADY, half_on_spot, credits(("A", 0.75 * RENT, 12)))
    # At A's price the credit buys the 8 firm GPUs and 4 of the 8 others.
    spot_price = situation_of(team).spot.effective_per_gpu_hour
    assert 1 < spot_price < 3
    assert cost(likely_ledger(team)) == approx(4 * MONTH * spot_price)


def test_a_forecast_runs_straight_from_todays_demand_and_is_flat_after_its_last_month(priced):
    book = priced({"demand.forecast": {"6": 40, "2": 20}, "money.horizon_months": 9})
    assert book.work["overflow"][0] == approx([16, 18, 20, 25, 30, 35, 40, 40, 40])


def test_level_and_growth_multiply_a_forecast(priced):
    changes = {"demand.level": 1.5, "demand.growth_per_year": 0.2, "money.horizon_months": 25}
    book = priced({"demand.forecast": {0: 80, 12: 160}}, changes)
    assert book.work["overflow"][0, [0, 12, 24]] == approx([120, 240 * 1.2, 240 * 1.44])


def test_a_forecast_keeps_the_shape_of_demand(priced):
    # Half the time at 16 and half at 48 is a mean of 32. At a mean of 64 the peak is 96.
    shape = {"demand.peak_gpus": 48, "demand.peak_fraction": 0.5, "demand.forecast": {0: 64}}
    assert priced(shape, plan(commit(56))).work["overflow"][0] == approx([0.5 * 40] * 12)


def test_inputs_given_as_one_value_are_certain(team_of):
    drawn = situation_of(team_of(ROWS, STEADY)).uncertainty.drawn
    assert np.all(drawn.surprise == 1)
    assert np.all(drawn.rents == 1)


def test_stated_speeds_convert_holdings_and_contracts(priced):
    speeds = {"demand.speeds": {"A100 80GB": 0.5, "B200": 2}}
    held = holding("committed", 8, 12, gpu="A100 80GB", price_per_gpu_hour=1)
    book = priced(speeds, held, plan(commit(4, gpu="B200")), rows=ROWS + "A,B200,8,gpu-hour,,,5,\n")
    assert cost(book) == approx(12 * MONTH * (8 * 1 + 4 * 5 + (16 - 4 - 8) * 3))


def test_a_range_of_speeds_moves_what_is_signed_and_what_is_rented(team_of):
    rows = "A,B200,8,gpu-hour,6,,4,\n"
    team = team_of(rows, STEADY, {"demand.speeds": {"B200": [1, 1.6, 2]}}, plan(commit(8, gpu="B200")))
    situation = situation_of(team)
    futures = situation.uncertainty.at({"demand.speeds.B200": [1, 1.6, 2]})
    rented_gpus = np.array([8, 2, 0])
    costs = ledger(situation, own_plans(team)["mine"], futures).present_cost
    assert costs == approx(12 * MONTH * (8 * 4 + rented_gpus * 6))


# The link carries 10.8 TB a day. All of the demand reads 108, of which a cache of 108 TB would hold every byte.
DATA_ON_SITE = {
    "locality": dict(
        data_on_site=True,
        dataset_tb=1080,
        hot_fraction=0.1,
        hit_fraction=1,
        read_tb_per_day=108,
        new_tb_per_day=0,
        returned_tb_per_day=0,
        internet_gbps=1,
        usable_fraction=1,
        dedicated_per_month=1e9,
    ),
    "tariffs": {"all": {"disk_per_gb_month": 0.05}},
}
CACHE = 108_000 * 0.05  # a month


def test_a_trickle_of_overflow_streams(team_of):
    servers = holding("owned", 15, 12, cost_per_month=0)
    team = team_of(ROWS, STEADY, DATA_ON_SITE, servers, {"owned.maintenance_fraction": 0})
    assert cost(likely_ledger(team)) == approx(12 * 3 * MONTH)


@pytest.mark.parametrize("signed", [{}, plan(commit())])
def test_a_first_copy_idles_rented_gpus_however_they_are_paid_for(team_of, signed):
    team = team_of(ROWS, STEADY, DATA_ON_SITE, signed)
    book = likely_ledger(team)
    ten_days_of_work = 10 * 24 * 16 * 3
    assert paid(book, "data") == approx([0, CACHE + ten_days_of_work] + [CACHE] * 11)
    situation = situation_of(team)
    (route,), _ = cheapest_feeding(situation, book.work["rented"], situation.uncertainty.likely)
    assert (route.strategy, route.link) == ("cache", "internet")


def test_the_copy_waits_until_the_servers_retire(priced):
    book = priced(DATA_ON_SITE, holding("owned", 32, 10, cost_per_month=0))
    assert paid(book, "data") == approx([0] * 11 + [CACHE + 10 * 24 * 16 * 3, CACHE])


LIMITED = "provider,gpu,gpus,per,price,min_term_months,max_gpus,start_month\n"
LIMITED += "A,H100,8,gpu-hour,3,,,\nA,H100,8,gpu-hour,2,12,32,3\n"


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        (holding("committed", 8, 7), "price_per_gpu_hour.*cost_per_month"),
        (holding("owned", 8, 7, cost_per_month=1, price_per_gpu_hour=1), "price_per_gpu_hour.*cost_per_month"),
        (holding("leased", 8, 7, cost_per_month=1), "kind.*committed"),
        (holding("owned", -8, 7, cost_per_month=1), "holdings.*gpus"),
        (holding("owned", 8, -1, cost_per_month=1), "holdings.*months_left"),
        (holding("owned", 8, 7, cost_per_mnth=1), "holdings.*1.*cost_per_mnth"),
        (holding("owned", 8, 7, cost_per_month=1, gpu="Z9000"), "Z9000"),
        (
            {**holding("owned", 8, 7, cost_per_month=1, gpu="A100 80GB"), "job.allowed_gpus": ["H100"]},
            "holdings: job.allowed_gpus.*A100 80GB",
        ),
        (credits(("A", -5, 3)), "credits.*amount"),
        ({"demand.forecast": {0: 0, 12: 0}}, "demand.forecast"),
        ({"demand.forecast": {0: 0, 12: 0, 24: 80}}, "demand.forecast.*horizon"),
        (plan(commit(month=12)), "plans.mine.*12.*money.horizon_months"),
        (plan(commit(term_months=24)), "plans.mine.*H100 SXM.*24 months"),
        (plan(commit(provider="B")), "plans.mine.*H100 SXM.* B "),
        (plan(commit(64, month=3)), "64 GPUs.*month 3"),
        (plan(commit()), "16 GPUs.*month 0"),
        (plan({"action": "commit", "gpu": "H100", "gpus": 8}), "provider.*term_months"),
        (plan(buy(term_months=12)), "purchase"),
        (plan(buy(12)), "12 GPUs.*8 H100"),
        ({**plan(buy(gpu="B200")), "owned.server_price": 240_000}, "B200.*H100 SXM.*owned.quotes"),
    ],
)
def test_bad_holdings_and_plans_are_refused_with_the_cause(priced, changes, words):
    with pytest.raises(InputError, match=words):
        priced(changes, rows=LIMITED)
