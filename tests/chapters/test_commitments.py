"""How much to commit to."""

import numpy as np
import numpy_financial as npf
import pytest
from helpers import FLAT, PLAIN, run_notebook, write
from pytest import approx

from gpucost import calc
from gpucost.capacity import monthly_costs, nearest_flip, renting_situation
from gpucost.capacity.generated import generated
from gpucost.chapters import commitments
from gpucost.errors import InputError
from gpucost.explorers import commitments as calculator
from gpucost.formulas.capacity import best_commitment

ROW = "A,H100,8,gpu-hour,3,,2.2,\n"
STEADY = {"demand.baseline_gpus": 40}
BURSTY = {"demand": dict(baseline_gpus=16, peak_gpus=136, peak_fraction="20%")}
SMALL = {"money.futures": 100, "money.horizon_months": 12}


@pytest.fixture
def answer(team_of):
    return lambda *layers: calc("commitments", team_of(*layers))


@pytest.mark.parametrize(("demand", "gpus", "hourly"), [(STEADY, 40, 40 * 2.2), (BURSTY, 16, 16 * 2.2 + 0.2 * 120 * 3)])
def test_two_teams_by_hand(answer, demand, gpus, hourly):
    result = answer(ROW, FLAT, demand)
    assert (result["committed_gpus"], result["cost_per_year"]) == approx((gpus, 8760 * hourly))
    assert result["terms"][0]["break_even_allocated_fraction"] == approx(2.2 / 3)
    cost = result["options"][0]["present_cost"]
    assert (cost["p10"], cost["p90"]) == approx((3 * 8760 * hourly,) * 2)

    assert not result.opening.is_textbook
    cheapest = calculator.cheapest(result.opening.values)
    assert (cheapest.gpus, cheapest.cost_per_hour) == approx((gpus, hourly))


def test_the_chapter_agrees_with_the_formula(answer):
    result = answer("A,H100,8,gpu-hour,3,1,2.2,\n", FLAT, SMALL, {"demand.spot_fraction": 0.3})
    spot = result["spot"]["effective_per_gpu_hour"]
    prices = dict(committed_per_gpu_hour=2.2, on_demand_per_gpu_hour=3, spot_per_gpu_hour=spot)
    best = best_commitment(demand_gpus=generated().gpus, gpus_per_node=8, spot_fraction=0.3, **prices)
    assert (result["committed_gpus"], result["cost_per_year"]) == approx((best.gpus, 8760 * best.cost_per_hour))
    assert spot > 1.1


def test_a_gpu_twice_as_fast_is_needed_half_as_often(answer):
    speeds = {"job.tokens_per_s_per_gpu": {"H100": 5000, "B200": 10_000}}
    result = answer(ROW + "B,B200,4,gpu-hour,,,4,\n", FLAT, SMALL, PLAIN, {"job.gpus": 4}, speeds, STEADY)
    assert (result["options"][0]["gpu"], result["committed_gpus"]) == ("B200", 20)
    assert result["cost_per_year"] == approx(20 * 4 * 8760)
    assert calculator.cheapest(result.opening.values).gpus == 20


def test_prepayment_and_a_term_past_the_horizon(answer):
    rows = (
        "provider,gpu,gpus,per,on_demand,min_term_months,prepaid\nA,H100,8,gpu-hour,9,,\nB,H100,8,gpu-hour,2,12,100%\n"
    )
    (term,) = answer(rows, FLAT, SMALL, STEADY, {"money.discount_rate": 0.1})["terms"]
    assert term["effective_per_gpu_hour"] == approx(-npf.pmt(1.1 ** (1 / 12) - 1, 12, 12 * 2))
    (term,) = answer(rows, FLAT, STEADY, {"money.horizon_months": 6})["terms"]
    assert term["effective_per_gpu_hour"] == approx(4)


def test_a_monthly_price_is_never_overflow(answer):
    result = answer("provider,gpu,gpus,per,on_demand\nA,H100,8,instance-month,11680\n", SMALL, BURSTY)
    assert (result["on_demand"]["mode"], result["spot"]) == ("committed", None)
    assert result.opening.is_textbook


def test_a_short_history_sizes_no_year_and_a_queue_is_counted_only_if_asked(answer, tmp_path):
    days = "".join(f"2026-03-{day:02},{min(8 * day, 32)},{8 * (day > 5)}\n" for day in range(1, 11))
    history = {"demand.file": write(tmp_path / "d.csv", "date,gpus,queued\n" + days)}
    hidden = answer(ROW, SMALL, history)
    assert any("ceiling" in note and "32" in note for note in hidden["notes"])
    assert hidden["committed_gpus"] == 0
    counted = answer(ROW, SMALL, history, {"demand.count_queued": True})
    assert counted["mean_gpus"] == approx(hidden["mean_gpus"] + 8 * 2 / 3)  # the later five days weigh double


HELD = {"holdings": [dict(kind="committed", provider="B", gpu="H100", gpus=16, months_left=12, price_per_gpu_hour=1)]}
STEP = dict(action="commit", provider="A", gpu="H100", gpus=16, term_months=12)


def test_monthly_costs_by_hand(team_of):
    team = team_of(ROW, FLAT, STEADY, HELD, {"money.discount_rate": 0.1})
    costs = monthly_costs(team, [STEP])
    first_year, later = 730 * (16 * 1 + 16 * 2.2 + 8 * 3), 730 * 40 * 3
    assert list(costs.index) == list(range(37))
    assert list(costs.loc[12, ["held", "committed", "on_demand"]]) == approx([730 * 16, 730 * 16 * 2.2, 730 * 8 * 3])
    assert costs["present_cost"].sum() == approx(npf.npv(1.1 ** (1 / 12) - 1, [0] + 12 * [first_year] + 24 * [later]))


def test_monthly_costs_needs_no_server_unless_a_step_buys(team_of):
    unknown = {"job.gpu": "Zephyr", "job.tokens_per_s_per_gpu": 4000, "owned.gpu": "Zephyr"}
    team = team_of("A,Zephyr,4,gpu-hour,3,,2,\n", FLAT, STEADY, unknown)
    costs = monthly_costs(team, [STEP | {"gpu": "Zephyr"}])
    assert costs["present_cost"].sum() == approx(8760 * (16 * 2 + 24 * 3 + 2 * 40 * 3))


@pytest.mark.parametrize("change", [{"gpus": -8}, {"month": 36}, {"term_months": 7}, {"gpuz": 8}])
def test_monthly_costs_refuses_a_bad_step(team_of, change):
    with pytest.raises(InputError, match="steps"):
        monthly_costs(team_of(ROW, FLAT, STEADY), [STEP | change])


def test_the_ladder_fills_steady_demand_around_what_is_held(answer):
    result = answer(ROW, FLAT, STEADY, HELD)
    capacity = result.tables["capacity_by_month"]
    assert list(capacity.sum(axis="columns")) == approx([40] * 36)
    held = capacity.xs("already", level="signed", axis="columns")
    assert list(held.sum(axis="columns")) == approx([16] * 12 + [0] * 24)
    assert result.tables["demand_by_month"].to_numpy() == approx(40)
    assert result["cost_per_year"] == approx(8760 * (16 + 24 * 2.2 + 2 * 40 * 2.2) / 3)
    assert "24 H100" in result.answer
    assert result.opening.is_textbook  # the calculator knows of nothing held


def test_a_commitment_gets_no_credit_for_spot(answer):
    result = answer("A,H100,8,gpu-hour,3,1,2.2,\n", FLAT, SMALL, STEADY, {"demand.spot_fraction": 0.2})
    spot = result["spot"]["effective_per_gpu_hour"]
    assert result["cost_per_year"] == approx(8760 * (32 * 2.2 + 8 * spot))
    assert result["uncommitted_cost_per_year"] == approx(8760 * (32 * 3 + 8 * spot))
    assert result["on_demand_cost_per_year"] == approx(8760 * 40 * 3)


@pytest.mark.parametrize(("price", "close"), [(2.2, False), (2.99, True)])
def test_a_close_call_is_never_a_sure_win(answer, price, close):
    result = answer(f"A,H100,8,gpu-hour,3,,{price},\n", FLAT, SMALL, STEADY)
    assert result["too_close_to_call"] == close
    assert result["options"][0]["win_share"] == (0.5 if close else 1)


def test_the_winning_price_is_the_break_even(team_of):
    # The first node has work 60% of the time, so it pays below 0.6 x 3.
    part_time = {"demand": dict(baseline_gpus=0, peak_gpus=8, peak_fraction=0.6)}
    situation = renting_situation(team_of(ROW, FLAT, SMALL, part_time))
    assert 1.79 < commitments.winning_price(situation, situation.contracts[0]) <= 1.8


def test_a_flip_is_true(team_of):
    team = team_of("A,H100,8,gpu-hour,3,,2.8,\n", FLAT, SMALL, STEADY)
    flip = nearest_flip(renting_situation(team), "money.rental_change_per_year")
    for share, gpus in [(0.98, 40), (1.02, 0)]:
        assert calc("commitments", team.replace({flip.key: share * flip.value}))["committed_gpus"] == gpus


def test_the_calculator_commits_to_nothing_when_falling_rents_undercut_the_contract(answer):
    # Rents that fall 30% a year average 3 x 0.3 / 12 / (1 - 0.7 ** (1 / 12)) = 2.56 over the term, under its 2.80.
    result = answer("A,H100,8,gpu-hour,3,,2.8,\n", FLAT, SMALL, STEADY, {"money.rental_change_per_year": -0.3})
    values = result.opening.values
    assert (result["committed_gpus"], result.opening.is_textbook) == (0, False)
    assert "Commit to nothing" in result.answer
    assert (values["contract"], values["term"]) == approx((2.8 * 8 * 730, 12))
    cheapest = calculator.cheapest(values)
    assert (cheapest.gpus, cheapest.cost_per_hour / 40) == approx((0, 2.56), abs=0.005)
    assert calculator.cheapest(values | {"rent_change": 0}).gpus == 40


def test_signing_one_quote_and_nothing_later(team_of):
    situation = renting_situation(team_of(ROW, FLAT, SMALL, STEADY))
    (quote,) = situation.contracts
    assert commitments.cost_of_signing(situation, quote, 16) == approx(8760 * (16 * 2.2 + 24 * 3))


def test_the_futures_start_where_the_history_ends(team_of, tmp_path):
    # The last five days weigh half, less the sliver that twelve half-lives leave: 32 + 96 / 2.
    rows = "".join(f"{day},{32 if day < 55 else 128}\n" for day in range(60))
    team = team_of(ROW, {"demand.file": str(write(tmp_path / "demand.csv", f"day,gpus\n{rows}"))})
    gpus, _ = commitments.futures(renting_situation(team))
    assert np.median(gpus[:, 0]) == approx(80, rel=0.02)
    assert commitments.past_demand(team, renting_situation(team))[0] == approx(128)


def test_the_futures_obey_what_the_team_states(team_of):
    team = team_of(ROW, FLAT, {"demand.forecast": {0: 80, 12: 160}, "money.rental_change_per_year": -0.2})
    gpus, rents = commitments.futures(renting_situation(team))
    assert (gpus[:, 12], rents[:, 12]) == (approx(160), approx(0.8))


def test_a_discount_in_the_notebook_reaches_the_verdict(team_of):
    # At 80% off, 0.44 against 3 pays from 15% use, and the peak lasts 20% of the time.
    team = team_of(ROW, FLAT, SMALL, BURSTY)
    page, result = run_notebook("commitments", team, ("discount = 0.0", "discount = 0.8"))
    assert (result["committed_gpus"], result["cost_per_year"]) == approx((136, 8760 * 136 * 0.44))
    assert "<strong>136 H100" in page


def test_without_a_contract_the_notebook_works_a_made_up_quote_and_advises_none(team_of):
    team = team_of("A,H100,8,gpu-hour,3,,,\n", FLAT, SMALL, STEADY)
    page, result = run_notebook("commitments", team)
    assert "2.10" in page  # 30% off
    assert (result["committed_gpus"], result["terms"]) == (0, [])
    assert result.to_dict() == calc("commitments", team).to_dict()


def test_advice_to_wait_is_compared_with_never_signing(answer):
    # Nothing is needed for a year, and then 40 GPUs for two: at 2.20 on a contract, or else at 3 by the hour.
    later = {"demand.baseline_gpus": 40, "demand.forecast": {0: 0, 11: 0, 12: 40}}
    text = answer(ROW, FLAT, later).answer
    assert "Commit to nothing today" in text
    assert "$1.54 million" in text
    assert "never signing costs $2.10 million" in text


@pytest.mark.parametrize(("most_gpus", "price_to_beat"), [(40, 2.5), (32, 3)])
def test_the_break_even_is_against_the_dearest_offer_that_the_peak_needs(answer, most_gpus, price_to_beat):
    rows = "provider,gpu,gpus,per,on_demand,committed_1y,max_gpus\nA,H100,8,gpu-hour,3,2.2,\n"
    result = answer(f"{rows}B,H100,8,gpu-hour,2.5,,{most_gpus}\n", FLAT, STEADY, SMALL)
    assert result["on_demand"]["price_per_gpu_hour"] == price_to_beat
    assert result["terms"][0]["break_even_allocated_fraction"] == approx(2.2 / price_to_beat)


def test_advice_that_counts_on_a_credit_names_its_seller(answer):
    """The dearer seller's credit pays for the year. Renting from the cheaper one would cost 40 x 2.5 x 8,760."""
    credit = {"credits": [{"provider": "Dear", "amount": 2e6, "months_left": 12}]}
    result = answer("Dear,H100,8,gpu-hour,3,,,\nCheap,H100,8,gpu-hour,2.5,,,\n", FLAT, STEADY, SMALL, credit)
    assert result["cost_per_year"] == 0
    assert result.answer.index("Dear") < result.answer.index("Cheap")


@pytest.mark.parametrize("chapter", ["commitments", "decision"])
def test_a_cost_that_rests_on_a_larger_later_contract_says_so(team_of, chapter):
    # 200,000 pays for a year of one node at 2.20, and the other four must wait for the first review.
    assert "GPUs later" in calc(chapter, team_of(ROW, FLAT, STEADY, {"requirements.signing_budget": 200_000})).answer
    assert "GPUs later" not in calc(chapter, team_of(ROW, FLAT, STEADY)).answer


def test_a_renewals_prepayment_belongs_to_the_year_that_it_pays_for(team_of):
    rows = "provider,gpu,gpus,per,on_demand,committed_1y,prepaid\nA,H100,8,gpu-hour,3,2,25%\n"
    plan = calc("decision", team_of(rows, FLAT, STEADY))["capacity"]
    assert plan["cash_by_year"] == approx([40 * 2 * 8760] * 3)


def test_a_forecast_that_starts_from_a_short_history_sizes_no_year(answer, tmp_path):
    days = "".join(f"2026-03-{day:02},256\n" for day in range(1, 4))
    history = {"demand.file": write(tmp_path / "d.csv", "date,gpus\n" + days)}
    assert answer(ROW, SMALL, history, {"demand.forecast": {24: 32}})["committed_gpus"] == 0
    assert answer(ROW, SMALL, history, {"demand.forecast": {0: 32}})["committed_gpus"] > 0
