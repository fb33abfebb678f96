"""The memo on a fleet, as whoever signs reads it."""

import re

import pytest
from helpers import FLAT

from gpucost import calc
from gpucost._html import prose
from gpucost.capacity.flip_search import Advice, Flip
from gpucost.capacity.futures import GROWTH, RENTS
from gpucost.capacity.words import flip_text, month_text
from gpucost.chapters import decision

STEADY = FLAT | {
    "demand.baseline_gpus": 32,
    "money.horizon_months": 12,
    "money.futures": 100,
    "requirements.no_purchase": True,
}
ONE_JOB = {"job.model": "Llama 3.1 8B", "job.tokens": 1e9, "job.gpus": 8, "job.max_gpus": 8, "money.futures": 100}
WORKLOADS = {
    "workloads": {"tuning": {"demand": {"baseline_gpus": 16}}, "research": {"demand": {"baseline_gpus": 8}}},
    "money.horizon_months": 12,
    "money.futures": 100,
}


def sheet_of(result):
    """What is printed: the memo without the detail below it."""
    return result._repr_html_().partition("gpucost-detail")[0]


def amounts(result):
    return re.findall(r"\$[\d,.]*\d(?: million)?", result.answer)


def test_the_saving_is_against_doing_nothing_new(team_of):
    """32 GPUs for 8,760 h: 840,960 at 3 on a term, and 1,121,280 at 4 by the hour."""
    result = calc("decision", team_of("A,H100,8,gpu-hour,4,,3,InfiniBand NDR\n", STEADY))
    assert amounts(result)[:3] == ["$3.00", "$841,000", "$280,000"]
    assert re.findall(r'<rect [^>]*width="([\d.]+)%"', sheet_of(result)) == ["74.3", "99.0"]  # three to four


def test_a_contract_gets_no_credit_for_the_saving_of_spot(team_of):
    team = team_of("A,H100,8,gpu-hour,4,1,3,InfiniBand NDR\n", STEADY, {"spot.mean_up_hours": 1000})
    result = decision.decide(team)
    assert result.nothing_new.present_cost.mean < 0.9 * result.all_on_demand.present_cost.mean


def test_a_close_call_leads_and_says_how_to_choose(team_of):
    result = calc("decision", team_of("A,H100,8,gpu-hour,4,,3.99,InfiniBand NDR\n", STEADY))
    assert result["too_close_to_call"]
    assert re.findall(r"Plan [AB]", result.answer)[:2] == ["Plan A", "Plan B"]
    assert amounts(result)[:4] == ["$2,800", "$3.99", "$0", "$1.12 million"]  # the margin, the price, what each owes


def test_the_printed_memo_has_no_jargon_and_no_word_of_options_that_the_team_lacks(team_of):
    sheet = sheet_of(calc("decision", team_of("A,H100,8,gpu-hour,4,,3,InfiniBand NDR\n", STEADY))).lower()
    for word in ("p10", "p90", "regret", "binds", "overflow", "with a switch", "present cost", "spot", "resale"):
        assert word not in sheet


@pytest.mark.parametrize(
    ("key", "likely", "value", "words"),
    [
        (RENTS, -0.07, -0.005, "rental prices fall by less than 0.5% a year (we assume a fall of 7%)"),
        (RENTS, -0.07, -0.2, "rental prices fall by more than 20% a year (we assume a fall of 7%)"),
        (RENTS, -0.07, 0.1, "rental prices rise by more than 10% a year (we assume a fall of 7%)"),
        (GROWTH, 0.3, 0.1, "demand grows by less than 10% a year (we assume a rise of 30%)"),
        (GROWTH, 0, -0.1, "demand shrinks by more than 10% a year (we assume no change)"),
        ("demand.speeds.B200", 2.288, 2.291, "the speed of B200 is even slightly over the 2.29× that we assume"),
    ],
)
def test_an_input_that_would_change_the_answer_is_put_in_words(key, likely, value, words):
    flip = Flip(key, likely, value, winner=Advice("nothing"), range=(likely, likely), distance=1)
    assert prose(flip_text(flip, "USD")).text == f"If {words}, sign nothing today"


def test_doing_nothing_new_is_one_figure_even_where_renting_is_ruled_out(team_of):
    on_site = {"requirements.no_purchase": False, "requirements.data_stays_on_site": True, "spot.mean_up_hours": 1000}
    team = team_of("A,H100,8,gpu-hour,4,1,3,InfiniBand NDR\n", STEADY, on_site)
    (amount,) = re.findall(r"Signing nothing new: .*: (.*)", calc("decision", team).answer)
    assert f"{amount} for signing nothing new" in calc("commitments", team).answer


def test_a_plan_of_your_own_is_renewed_like_the_advice(team_of):
    step = {"action": "commit", "provider": "A", "gpu": "H100", "gpus": 32, "term_months": 12}
    two_years = {"money.horizon_months": 24, "plans": {"same": [step]}}
    result = calc("decision", team_of("A,H100,8,gpu-hour,4,,3,InfiniBand NDR\n", STEADY, two_years))
    assert result["own_plans"][0]["present_cost"]["mean"] == pytest.approx(2 * 32 * 8760 * 3)
    assert "“same”" in result.answer


def test_the_gpu_to_rent_is_named_if_it_is_not_the_usual_one(team_of):
    """A B200 at 6 does the work of two H100s at 4, so the H100 at the same seller would cost a third more."""
    rows = "A,H100,8,gpu-hour,4,,,InfiniBand NDR\nA,B200,8,gpu-hour,6,,,InfiniBand NDR\n"
    answer = calc("decision", team_of(rows, STEADY, {"demand.speeds": {"B200": 2}})).answer
    assert "A (B200)" in answer
    assert "$841,000" in answer  # 16 GPUs at 6 for 8,760 h


def test_a_cut_in_spot_wins_only_the_work_that_can_restart(team_of):
    answer = calc("decision", team_of("A,H100,8,gpu-hour,4,3.9,,InfiniBand NDR\n", STEADY)).answer
    assert re.search(r"\$3.90 .* restart", answer)


@pytest.mark.parametrize("work", [STEADY, ONE_JOB, WORKLOADS], ids=["fleet", "project", "workloads"])
@pytest.mark.parametrize("spot_price", ["1", ""])
def test_every_memo_says_what_spot_needs_and_links_to_the_questions_for_a_seller(team_of, work, spot_price):
    team = team_of(f"A,H100,8,gpu-hour,4,{spot_price},,InfiniBand NDR\n", work, {"spot.mean_up_hours": 1000})
    result = calc("decision", team)
    assert ("restart" in sheet_of(result)) == bool(spot_price)
    assert 'href="../book/before-you-sign.html"' in sheet_of(result)
    assert "book/before-you-sign.md" in result.answer


def test_the_saving_names_the_seller_that_it_is_measured_against(team_of):
    rows = "Present,H100,8,gpu-hour,7,,,InfiniBand\nOther,H100,8,gpu-hour,3,,2,InfiniBand\n"
    team = team_of(rows, {"demand.baseline_gpus": 16, "job.provider": "Present", "money.horizon_months": 12})
    assert "renting by the hour from Other" in calc("decision", team).answer


def test_a_trial_is_not_called_worthless_before_a_contract(team_of):
    rows = "provider,gpu,gpus,per,price,min_term_months,fabric\nA,H100,8,gpu-hour,2.5,1,InfiniBand\n"
    team = team_of(rows, {"job": dict(model="Llama 3.1 70B", tokens=200e9, deadline_hours=1440, max_gpus=256)})
    estimated = calc("project", team)
    speed = estimated["speed_trial"]["tokens_per_s_per_gpu"]
    measured = calc("project", team.replace({"job.tokens_per_s_per_gpu": speed}))
    assert measured["budget"]["ask"] < 0.8 * estimated["budget"]["ask"]
    assert "Time the job before you sign" in calc("decision", team).answer


def test_a_review_comes_before_a_contract_ends_even_if_the_plan_renews_it_then(team_of):
    held = dict(kind="committed", provider="A", gpu="H100", gpus=32, months_left=2, price_per_gpu_hour=3)
    result = calc("decision", team_of("A,H100,8,gpu-hour,4,,2,\n", STEADY, {"holdings": [held]}))
    assert result["capacity"]["review_month"] == 2
    assert f"before {month_text(2)}" in result.answer


def test_a_step_that_is_repeated_every_month_is_one_line(team_of):
    rows = "provider,gpu,gpus,per,price,min_term_months\nA,H100,8,gpu-hour,4,\nA,H100,8,gpu-hour,3,1\n"
    page = calc("decision", team_of(rows, STEADY))._repr_html_()
    assert f"10 times from {month_text(2)} to {month_text(11)}" in page
    assert month_text(6) not in page
