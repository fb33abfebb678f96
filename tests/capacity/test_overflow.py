"""The queue of offers by the hour, and the work that waits at its end."""

import numpy as np
import pytest
from helpers import FLAT, make_team
from pytest import approx

import gpucost
from gpucost.capacity import monthly_costs
from gpucost.errors import InputError

SHEET = "provider,gpu,gpus,per,on_demand,spot,committed_1y,min_gpus,max_gpus,start_month,fabric\n"
YEAR = FLAT | {"money.horizon_months": 12, "demand.spot_fraction": 0, "requirements.no_purchase": True}


def quote(name, on_demand="", spot="", year="", least="", most="", start="", gpus=8):
    return f"{name},H100,{gpus},gpu-hour,{on_demand},{spot},{year},{least},{most},{start},InfiniBand NDR\n"


def demand(base, peak=None, share=0):
    return {"demand.baseline_gpus": base, "demand.peak_gpus": peak or base, "demand.peak_fraction": share}


def plan_for(folder, rows, *changes):
    return gpucost.calc("decision", make_team(folder, SHEET + "".join(rows), YEAR, *changes))["capacity"]


def test_each_offer_is_used_up_to_its_whole_machines(tmp_path):
    rows = [quote("A", 2, most=20), quote("B", 3, most=24), quote("C", 5), quote("D", 9)]
    plan = plan_for(tmp_path, rows, demand(32, 64, 0.25))
    usual, peak = 16 * 2 + 16 * 3, 16 * 2 + 24 * 3 + 24 * 5
    assert plan["present_cost"]["mean"] == approx(8760 * (0.75 * usual + 0.25 * peak))
    assert plan["unserved_fraction"] == 0


def test_an_offer_that_starts_later_is_used_from_then_on(tmp_path):
    plan = plan_for(tmp_path, [quote("A", 2, start=9), quote("B", 4)], demand(16))
    assert plan["present_cost"]["mean"] == approx(730 * 16 * (9 * 4 + 3 * 2))


def test_the_prices_of_one_row_share_its_quantity(tmp_path):
    plan = plan_for(tmp_path, [quote("A", 3, year=2, most=32), quote("B", 5)], demand(64))
    assert plan["committed_gpus"] == 32
    assert plan["present_cost"]["mean"] == approx(8760 * (32 * 2 + 32 * 5))


@pytest.mark.parametrize("seed", range(4))
def test_limited_spot_against_serving_each_level_by_hand(tmp_path, seed):
    rng = np.random.default_rng(seed)
    base, extra, spot_gpus, firm_gpus = (8 * rng.integers(1, 9, 4)).tolist()
    tolerant = float(rng.choice([0.2, 0.5, 1]))
    rows = [quote("S", spot=1, most=spot_gpus), quote("A", 3, most=firm_gpus), quote("B", 4)]
    changes = {"demand.spot_fraction": tolerant, "spot.mean_up_hours": 1e6}
    team = make_team(tmp_path, SHEET + "".join(rows), YEAR, demand(base, base + extra, 0.3), changes)

    on_demand = 0
    for level, share in ((base, 0.7), (base + extra, 0.3)):
        firm = level - min(tolerant * level, spot_gpus)
        on_demand += share * (3 * min(firm, firm_gpus) + 4 * max(firm - firm_gpus, 0))
    assert monthly_costs(team)["on_demand"].sum() == approx(8760 * on_demand, abs=1e-6)


def test_a_plan_signs_for_what_cannot_be_rented(tmp_path):
    """Of a mean of 140.8 GPUs, 7.04 may wait. That is 17.6 at the peak, so 256 - 32 - 17.6 need a contract."""
    plan = plan_for(tmp_path, [quote("A", 3, most=32), quote("A", year=2.3)], demand(64, 256, 0.4))
    assert plan["committed_gpus"] == 208
    assert plan["unserved_fraction"] == approx(0.4 * 16 / 140.8)
    assert plan["cash_by_year"] == approx([8760 * (208 * 2.3 + 0.4 * 32 * 3)])
    assert plan["present_cost"]["mean"] == approx(8760 * (208 * 2.3 + 0.4 * 48 * 3))


def test_a_team_with_no_hourly_price_renews_in_time(tmp_path):
    team = make_team(tmp_path, SHEET + quote("A", year=9), YEAR, demand(64), {"money.horizon_months": 30})
    result = gpucost.calc("decision", team)
    assert [(step["month"], step["gpus"]) for step in result["capacity"]["steps"]] == [(0, 64), (12, 64), (24, 64)]
    assert result["capacity"]["unserved_fraction"] == 0


def test_too_few_gpus_are_refused_with_the_line_that_accepts_the_waiting(tmp_path):
    rows = [quote("A", 3, most=32)]
    with pytest.raises(InputError, match=r"requirements\.served_fraction: 0\.5'"):
        plan_for(tmp_path, rows, demand(64))
    assert plan_for(tmp_path, rows, demand(64), {"requirements.served_fraction": 0.5})["unserved_fraction"] == 0.5


def test_a_contract_that_starts_late_does_not_excuse_the_months_before_it(tmp_path):
    with pytest.raises(InputError, match=r"58% .*served_fraction: 0\.5'"):  # half for ten months, and all for two
        plan_for(tmp_path, [quote("A", 3, most=32), quote("B", year=2, start=10)], demand(64))


@pytest.mark.parametrize(("gpus", "least", "paid"), [(1, "", 8), (6, "", 8), (12, "", 12), (12, 32, 32)])
def test_a_small_team_pays_for_a_whole_machine_or_the_sellers_minimum(tmp_path, gpus, least, paid):
    plan = plan_for(tmp_path, [quote("A", 2, least=least)], demand(gpus))
    assert plan["present_cost"]["mean"] == approx(8760 * 2 * paid)


def test_a_credit_pays_only_for_what_its_provider_can_supply(tmp_path):
    credits = {"credits": [{"provider": "A", "amount": 1e7, "months_left": 12}]}
    plan = plan_for(tmp_path, [quote("A", 2, most=16), quote("B", 4)], demand(64), credits)
    assert plan["present_cost"]["mean"] == approx(8760 * 48 * 4)


@pytest.mark.parametrize(
    ("changes", "key"),
    [
        ({"requirements.purchase_budget": 0}, "requirements.purchase_budget"),
        ({"requirements.signing_budget": 0, "owned.delivery_months": 0}, "requirements.signing_budget"),
        ({"owned.servers": 1}, "owned"),
        ({"owned.delivery_months": 12, "requirements.signing_budget": 0}, "money.horizon_months"),
    ],
)
def test_a_team_that_may_not_rent_is_told_which_limit_makes_its_work_wait(team_of, changes, key):
    on_site = {"requirements.data_stays_on_site": True, "money.horizon_months": 12, "money.futures": 100}
    team = team_of("A,H100,8,gpu-hour,4,,,\n", on_site, {"demand.baseline_gpus": 64, "owned.gpu": "H100"}, changes)
    with pytest.raises(InputError, match=key):
        gpucost.calc("decision", team)
