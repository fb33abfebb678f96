"""Each key of the workshop against the chapter that its round links to."""

import html
import re

import pytest
from helpers import FLAT, OWNED, PLAIN, notebook
from pytest import approx

import gpucost
from gpucost import capacity
from gpucost._files import DATA
from gpucost._words import count, duration, money, percent
from gpucost.chapters import prepared, workshop
from gpucost.chapters.decision import advise
from gpucost.chapters.spot import best_way, policies, worked_offer
from gpucost.chapters.workshop import ROUNDS, demand_today
from gpucost.report import workshop as view
from gpucost.report.slides import slides

EUROS = {"currency": "EUR", "exchange_rates.USD": 0.9}
SHEETS = {
    "another GPU in euros": ("A,B200,8,gpu-hour,4.4,,3.5,\n", EUROS),
    "spot only": ("A,H200,8,gpu-hour,,2,,\n", {}),
}
DEMAND = {"demand": dict(baseline_gpus=32, peak_gpus=112, peak_fraction=0.1)}

pytestmark = pytest.mark.usefixtures("without_flips")


def rounds_of(team):
    return {round_.name: round_ for round_ in workshop.rounds(team)}


def plain(markup):
    return " ".join(html.unescape(re.sub("<[^>]+>", "", markup)).split())


def key_of(round_):
    (right,) = [choice.text for choice in round_.choices if choice.misconception is None]
    assert right == round_.answer
    return right


def chapters_answers(team):
    """From the results that the chapters publish."""
    fabrics = {row["fabric"]: row["hours"] for row in gpucost.calc("fabric", team)["fabrics"]}
    spot = gpucost.calc("spot", team)
    offer = worked_offer(team, best_way(team))
    spot_bill = spot["expected"]["billed_hours"] * offer.gpus_paid * offer.price_per_gpu_hour
    answers = {
        "useful_hour": money(gpucost.calc("utilization", team)["effective_price"], team.currency),
        "fabric": duration(fabrics["TCP"]),
        "interval": "every " + duration(gpucost.calc("checkpoints", team)["spot"]["best_minutes"] / 60),
        "spot_bill": money(spot_bill, team.currency),
    }
    plans = policies(team, best_way(team), offer)
    answers["spot_date"] = duration(plans["spot"].hours.p90)

    commitments = gpucost.calc("commitments", team)
    if commitments["terms"]:
        answers["commitment"] = count(commitments["committed_gpus"], "GPU")

    owning = gpucost.calc("on_prem", team)
    signed = [step for step in commitments["options"][0]["steps"] if step["signed_month"] == 0]
    rents = signed or [commitments["on_demand"]]
    needed = max(
        row["allocated_fraction"]
        for row in owning["break_evens"]
        for rent in rents
        if row["mode"] != "spot" and all(row[field] == rent[field] for field in ("provider", "gpu", "term_months"))
    )
    answers["owning"] = "It never is" if needed > 1 - team.owned.maintenance_fraction else percent(needed)
    return answers


@pytest.mark.parametrize("case", SHEETS)
def test_keys_are_the_chapters_answers(case, team_of):
    team = team_of(*SHEETS[case], FLAT, {"money.horizon_months": 12, "spot.trials": 200})
    rounds = rounds_of(team)
    assert {name: key_of(round_) for name, round_ in rounds.items()} == chapters_answers(team)
    deck = slides(advise(team, capacity.contest(capacity.situation_of(team))))
    shown = re.findall(r'"gpucost-answer"><p>[A-D]: (.*?)</p>', deck)
    assert [plain(answer) for answer in shown] == list(chapters_answers(team).values())
    for round_ in rounds.values():
        assert len({choice.text for choice in round_.choices}) == len(round_.choices) > 1

    if not any(offer.spot_per_gpu_hour for offer in team.loaded.offers):
        assert "Suppose" in rounds["interval"].facts[0]
        assert "Suppose" in rounds["spot_bill"].facts[0]
        assert "spot" not in repr(rounds.get("commitment"))


def test_a_break_even_that_maintenance_puts_out_of_reach(team_of):
    """A rent of 4 breaks even at 45%, so one of 1.9 needs about 99%."""
    owned = OWNED | {"servers": 4, "maintenance_fraction": 0.03}
    team = team_of("A,H100,8,gpu-hour,1.88,,,\n", FLAT, PLAIN, DEMAND, {"owned": owned})
    cluster = capacity.owned_cluster(capacity.situation_of(team))
    assert 0.97 < capacity.break_evens(cluster)[0].allocated_fraction < 1
    assert key_of(rounds_of(team)["owning"]) == "It never is"


def test_a_faster_gpu_is_shown_at_its_quoted_price(team_of):
    team = team_of("A,B200,8,gpu-hour,6,,4,\n", FLAT, DEMAND, {"demand.gpu": "H100", "demand.speeds": {"B200": 2}})
    round_ = rounds_of(team)["commitment"]
    assert re.findall(r"\$[\d.]+\d", " ".join(round_.facts)) == ["$6.00", "$3.00", "$4.00", "$2.00"]
    assert key_of(round_) == "16 GPUs"  # for a baseline of 32 H100


def test_a_forecast_moves_the_demand_that_is_drawn(team_of):
    team = team_of("A,H100,8,gpu-hour,4,,3,\n", FLAT, DEMAND, {"demand.forecast": {0: 80}})  # twice the mean
    assert re.findall(r"\b\d+", rounds_of(team)["commitment"].facts[0]) == ["80", "224"]
    assert demand_today(team).peak == approx(224)


def test_rounds_without_an_answer_are_skipped_and_the_rest_keep_their_numbers(team_of):
    team = team_of("A,H100,8,gpu-hour,4,1,,\n", FLAT, {"spot.mean_up_hours": 0.001})
    assert list(rounds_of(team)) == ["useful_hour", "fabric", "interval", "owning"]
    assert re.findall(r"^(\d)\. ", view.worksheet(team).text, flags=re.M) == ["1", "2", "3", "7"]
    deck = slides(advise(team, capacity.contest(capacity.situation_of(team))))
    assert "".join(re.findall(r"<h2>(\d)\.", deck)) == "1122337788"


def test_the_page_and_the_slides_have_one_order():
    page = "\n".join("".join(cell["source"]) for cell in notebook("workshop")["cells"])
    on_page = re.findall(r'### (\d)\. .*?question\("(\w+)"\)', page, flags=re.S)
    assert on_page == [(str(place), name) for place, name in enumerate(ROUNDS[:-1], 1)]


def test_names_stay_text_on_the_slides(team_of):
    team = team_of("<img src=x>,H100,8,gpu-hour,4,1,3,\n", FLAT, PLAIN, DEMAND, {"team": "<img src=y> $slides"})
    deck = slides(advise(team, capacity.contest(capacity.situation_of(team))))
    assert "<img" not in deck
    assert "<img src=x>" in plain(deck)
    assert "<img src=y> $slides" in plain(deck)


@pytest.mark.parametrize(
    ("rent", "changes", "buys", "words"),
    [
        (12, {}, True, "agrees"),
        (1, {}, False, "agrees"),
        (12, {"requirements.no_purchase": True}, False, "differs.*ruled out"),
        (3, {"money.rental_change_per_year": -0.5}, False, "differs.*rental prices"),
    ],
)
def test_the_last_round_says_why_the_memo_agrees_or_differs(team_of, rent, changes, buys, words):
    team = team_of(f"A,H100,8,gpu-hour,{rent},,,\n", FLAT, PLAIN, DEMAND, {"owned": OWNED}, changes)
    round_ = workshop.memo_round(advise(team, capacity.contest(capacity.situation_of(team))))
    assert round_.answer.startswith("Buy") == buys
    assert re.search(words, " ".join(round_.working))


def test_the_curves_answer_is_no_mistake_where_the_chapter_cannot_tell_it_from_the_best():
    """Eight GPUs have work 85% of the time, and their contract costs 75% of on-demand."""
    team = prepared(gpucost.load(DATA / "examples/workloads/scenario.yml"), "workshop")
    assert gpucost.calc("commitments", team)["too_close_to_call"]
    right = [choice.text for choice in rounds_of(team)["commitment"].choices if choice.misconception is None]
    assert right == ["0 GPUs", "8 GPUs"]


def test_the_brief_says_whose_demand_it_gives_where_there_are_several_workloads():
    team = prepared(gpucost.load(DATA / "examples/workloads/scenario.yml"), "workshop")
    (sentence,) = [sentence for sentence in workshop.brief(team) if "6.8" in sentence]  # 8 GPUs, 85% of the time
    assert "fine-tuning" in sentence


def test_forgetting_the_gpus_that_are_held_is_a_mistake_of_its_own(team_of):
    held = dict(kind="committed", provider="A", gpu="H100", gpus=16, months_left=36, price_per_gpu_hour=3)
    round_ = rounds_of(team_of("A,H100,8,gpu-hour,4,,3,\n", FLAT, DEMAND, {"holdings": [held]}))["commitment"]
    assert key_of(round_) == "16 GPUs"  # a baseline of 32, less 16
    assert "already has" in next(choice.misconception for choice in round_.choices if choice.text == "32 GPUs")


def test_a_job_that_ends_before_its_best_interval_says_so(team_of):
    round_ = rounds_of(team_of("A,H100,8,gpu-hour,4,1,,\n", FLAT, PLAIN, {"job.tokens": 3.6e7}))["interval"]
    assert key_of(round_) == "only at the end"
    assert "15 min" in round_.facts[0]  # 3.6e7 tokens at 8 × 5,000 a second
    assert "sooner" in round_.working[-1]


def test_the_brief_has_the_deadline(team_of):
    assert "1,008 h" in " ".join(workshop.brief(team_of("A,H100,8,gpu-hour,4,1,,\n", {"job.deadline_hours": 1008})))
