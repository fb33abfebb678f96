import numpy_financial as npf
import pytest
from helpers import FLAT, OWNED, PLAIN
from pytest import approx

from gpucost.chapters import commitments, data_locality
from gpucost.chapters.on_prem import study
from gpucost.errors import InputError
from gpucost.formulas.finance import loan_balance, loan_payment, present_cost
from gpucost.formulas.ownership import break_even_hours

ROW = "A,H100,8,gpu-hour,4,,,\n"
CASE = {**FLAT, **PLAIN, "owned": OWNED, "demand.baseline_gpus": 32}
MONTHLY = 1.08 ** (1 / 12) - 1


def test_buying_by_hand(team_of):
    # Four servers. A year: servers 4 x 180,000 / 3; network 60,000 / 3; NVMe 15,000 / 3; power 40 kW x 8,760 x 0.10;
    # cooling half of that, and 60,000 / 3 of plant; support 96,000; staff 0.75 x 120,000. Rent is 32 x 8,760 x 4.
    result = study(team_of(ROW, CASE))
    lines = dict(servers=240_000, network=20_000, nvme=5000, power=35_040, cooling=37_520, support=96_000, staff=90_000)
    assert result.budget_per_year == approx({**lines, "financing": 0}, abs=1e-6)
    assert (result.buy, result.servers, result.staff_overtaken_at_servers) == (True, 4, 2)
    # The cash flows equal the yearly formula, and with no spread every future equals the single answer.
    odds = result.owning.present_cost
    assert (result.owning.likely_present_cost, odds.p10, odds.p90) == approx([3 * 523_560] * 3)
    assert (result.renting.present_cost.mean, result.owning.win_share) == approx((3 * 1_121_280, 1))
    # Use adds 42,048 of power, so (523,560 - 42,048) / (1,121,280 - 42,048) breaks even.
    assert result.break_evens[0].allocated_fraction == approx(0.44616, abs=1e-5)
    # 1,095,000 is paid at once, and 93,440 - 19,880 is saved each month.
    assert result.trends[1].payback_month == 15
    assert result.wait.extra_cost == approx((1_121_280 - 523_560) / 2)
    # A server costs 3 x (0.25 + 0.1) of its price over the three years, and four must absorb the whole saving.
    flip = next(flip for flip in result.flips if flip.key == "owned.server_price")
    assert flip.value == approx(240_000 + 3 * (1_121_280 - 523_560) / 4 / 1.05, rel=0.002)


@pytest.mark.parametrize("months", [12, 36, 60])
def test_a_loan_at_the_discount_rate_changes_nothing(team_of, months):
    loan = {"money.discount_rate": 0.08, "owned.loan_rate": 0.08, "owned.loan_months": months}
    result = study(team_of(ROW, CASE, loan))
    assert [trend.financed for trend in result.trends] == approx([trend.outright for trend in result.trends])
    flows = [1_095_000, *[19_880] * 35, 19_880 - 240_000]
    assert result.trends[1].outright == approx(npf.npv(MONTHLY, flows))
    assert sum(result.budget_per_year.values()) == approx(-12 * npf.pmt(MONTHLY, 36, npf.npv(MONTHLY, flows)))


def test_finance_matches_numpy_financial():
    loan = dict(principal=5e5, rate_per_year=0.08, months=48)
    assert loan_payment(**loan) == approx(-npf.pmt(MONTHLY, 48, 5e5))
    assert loan_balance(**loan, paid_months=20) == approx(-npf.fv(MONTHLY, 20, npf.pmt(MONTHLY, 48, 5e5), 5e5))
    assert present_cost(monthly_costs=[9, -4, 7], discount_rate_per_year=0.08) == approx(npf.npv(MONTHLY, [9, -4, 7]))


def test_lenovos_break_evens():
    case = dict(server_price=250_141.80, running_per_server_hour=6.37)
    assert break_even_hours(**case, rent_per_server_hour=[98.32, 43.16]) == approx([2720, 6800], abs=1)


def test_delivery_is_rented_and_resale_moves_with_rents(team_of):
    late = study(team_of(ROW, CASE, {"owned.delivery_months": 6}))
    assert late.owning.likely_present_cost == approx(0.5 * 1_121_280 + 2.5 * 523_560)
    falling, flat, _ = study(team_of(ROW, CASE)).trends
    assert falling.outright - flat.outright == approx(240_000 * (1 - 0.8**3))


def test_all_in_colocation_has_no_power_or_cooling_on_top(team_of):
    site = {"owned.site": "colocation", "owned.all_in_colocation_per_kw_month": 300}
    lines = study(team_of(ROW, CASE, site)).budget_per_year
    assert (lines["colocation"], lines["cooling"], lines.get("power")) == (40 * 300 * 12, 0, None)


def test_too_close_to_call(team_of):
    # 523,560 a year is 1.868 a GPU-hour.
    assert study(team_of("A,H100,8,gpu-hour,1.87,,,\n", CASE)).too_close_to_call


def test_a_server_without_a_price_is_refused_only_where_it_is_needed(team_of):
    team = team_of(ROW, {"owned.gpu": "MI300X"})
    assert commitments.study(team).committed_gpus == 0
    with pytest.raises(InputError, match=r"owned\.server_price"):
        study(team)


DATA = dict(dataset_tb=100, hot_fraction=0.1, hit_fraction=0.9, read_tb_per_day=21.6, new_tb_per_day=0)
DATA |= dict(returned_tb_per_day=0, internet_gbps=1, usable_fraction=1, data_on_site=True)


def test_data_locality_by_hand(team_of):
    # A gigabit carries 10.8 TB a day. Streaming needs twice that, so 32 GPUs are held twice as long.
    # The cache holds 10 TB at 0.08 a GB, and its 2.16 TB of misses fit the link.
    team = team_of(ROW, CASE, {"locality": DATA})
    feeds = {(feed.strategy, feed.link): feed for feed in data_locality.study(team).feeds}
    assert feeds["stream", "internet"].cost_per_month == approx(32 * 730 * 4)
    assert (feeds["mirror", "internet"].costs["storage"], feeds["mirror", "internet"].first_copy_days) == approx(
        (3100, 9.26), abs=0.01
    )
    assert data_locality.study(team).best.cost_per_month == approx(800)
    result = study(team)
    assert (result.renting.present_cost.mean, result.owning.present_cost.mean) == approx(
        (3 * 1_121_280 + 36 * 800, 3 * 523_560)
    )
