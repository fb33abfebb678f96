"""The memo and the chapters agree wherever they state the same thing, and none of them words a figure wrongly."""

import html
import re

import numpy as np
import pytest
from helpers import FLAT, PLAIN, page_of
from pytest import approx
from teams import random_team

import gpucost
from gpucost._files import DATA, chapters
from gpucost._words import chance, duration, money, percent, times
from gpucost.capacity.inputs import situation_of
from gpucost.capacity.plans import Trial
from gpucost.capacity.search import as_written
from gpucost.training.job import job_is_given

pytestmark = pytest.mark.xdist_group("one voice")  # so that each team is answered once

EXAMPLES = ["europe", "lab", "renewal", "startup"]
SEEDS = range(4)
SHORT = {"money.horizon_months": 12, "money.futures": 200}  # the search over a long horizon is slow
VERDICTS = ["decision", "commitments", "on_prem", "job_cost", "spot", "checkpoints", "project"]
VERDICTS += ["utilization", "fabric", "precision", "inference", "data_locality"]

FAULTS = {
    "a plural after one": r"(?<![\d.,/])(?<!to )\b1 (GPU|node|server|instance|month|day|step|year|run)s\b",
    "a range with equal ends": r"(?<![\d.,−+])\b(\d[\d.,]*(?: min| h| s| days|%|×)) to \1(?![\w.])",
    "more than all of the time": r"(?<![\d.])(10[1-9]|1[1-9]\d|[2-9]\d\d)% (use|of the (time|hours))",
    "a negative worth": r"(worth|saves?|saving of|costs?|discount of) (up to |about )?−",
    "a figure against itself": r"([$€][\d.,]+(?: million)?)(?: a \w+)?, against \1(?![\d.,]*\d)",
    "no difference as a difference": r"costs (0%|under 0.1%) more|worth up to [$€]0 ",
}
GAP_IN_THE_SHEET = (
    r"(?i)no offer (that fits )?has a spot price|there is no spot offer|no spot offer beats|no offer in your sheet"
    r"|sheet has (no commitment|only spot)|you have no quote|no other can run|no offer of H100 SXM can"
)


def faults_in(text):
    text = re.sub(r"(?m)^\{'text/plain'.*", "", text)  # a calculator, which has tests of its own
    text = re.sub(r"<(svg|style|form)\b.*?</\1>", " ", text, flags=re.DOTALL)
    text = html.unescape(re.sub(r"</?strong>", "", text))
    return {fault: found[0] for fault, pattern in FAULTS.items() if (found := re.search(pattern, text))}


def seeded_team(folder, seed):
    """A random fleet, with a random job, a spot price, and for odd seeds an uncertain future."""
    rng = np.random.default_rng(seed)
    fleet = random_team(seed)
    spot = round(fleet.on_demand * rng.uniform(0.3, 0.9), 2)
    rows = [f"{row},{spot if row.startswith('Hourly') else ''}" for row in fleet.rows()]
    changes = {
        "job.gpus": int(rng.choice([8, 16, 64])),
        "job.tokens": float(10 ** rng.uniform(7, 10.5)),
        "demand.spot_fraction": float(rng.choice([0, 0.3])),
        "spot.mean_up_hours": float(rng.choice([2, 12, 100])),
        **SHORT,
    }
    if seed % 2:
        changes |= {"demand.growth_per_year": [-0.3, 0, 0.3], "money.rental_change_per_year": [-0.2, -0.1, 0]}
    fleet.scenario(folder)
    header = "provider,gpu,gpus,per,price,min_term_months,min_gpus,max_gpus,fabric,spot"
    (folder / "quotes.csv").write_text("\n".join([header, *rows]) + "\n")
    return gpucost.load(folder / "team.yml", overrides=changes)


@pytest.fixture(scope="module", params=[*EXAMPLES, *SEEDS])
def team(request, tmp_path_factory):
    if request.param in EXAMPLES:
        return gpucost.load(DATA / "examples" / request.param / "scenario.yml", overrides=SHORT)
    return seeded_team(tmp_path_factory.mktemp("team"), request.param)


@pytest.fixture(scope="module")
def results(team):
    return {chapter: gpucost.calc(chapter, team) for chapter in VERDICTS}


def signed_today(plan):
    return [step for step in plan["steps"] if step["signed_month"] == 0]


def test_the_memo_and_on_prem_give_one_plan_at_one_cost(team, results):
    decision, on_prem = results["decision"], results["on_prem"]
    plan = decision["capacity"]
    assert on_prem["options"][0]["steps"] == plan["steps"]
    assert on_prem["buy"] == (plan["owned_gpus"] > 0)
    assert decision["too_close_to_call"] or not on_prem["too_close_to_call"]
    assert on_prem["options"][0]["present_cost"] == plan["present_cost"]
    if decision["question"] == "fleet":
        assert money(plan["present_cost"]["mean"], team.currency) in decision.answer


def test_a_team_that_may_not_buy_gets_the_plan_of_commitments(team, results):
    if team.requirements.data_stays_on_site:
        pytest.skip("it may not rent")
    renting = results["commitments"]["options"][0]
    plan = results["decision"]["capacity"]
    assert plan["present_cost"]["mean"] <= 1.005 * renting["present_cost"]["mean"]
    if team.requirements.no_purchase:
        assert signed_today(plan) == signed_today(renting)
        assert money(plan["present_cost"]["mean"], team.currency) in results["commitments"].answer


def test_signing_nothing_new_has_one_cost(team, results):
    if team.requirements.data_stays_on_site:
        pytest.skip("it may not rent")
    situation = situation_of(team)
    cost = Trial(situation, as_written(situation)).mean
    months = np.arange(1, team.money.horizon_months + 1)
    years = ((1 + team.money.discount_rate) ** (-months / 12)).sum() / 12
    assert results["commitments"]["uncommitted_cost_per_year"] * years == approx(cost)

    saves = results["commitments"]["options"][0]["present_cost"]["mean"] < 0.99 * cost
    chapters = []
    if results["decision"]["question"] == "fleet":
        chapters.append("decision")
    if saves:
        chapters.append("commitments")
    for chapter in chapters:
        assert money(cost, team.currency) in results[chapter].answer, chapter


def test_the_job_has_one_price(team, results):
    """A mean over the error in the speed may differ, but then the bill is given beside it."""
    best = results["spot"]["best"]
    offers = results["job_cost"].tables["offers"]
    same = offers[(offers["provider"] == best["provider"]) & (offers["gpu"] == best["gpu"])]
    on_demand = same[same["mode"] == "on_demand"]["total_cost"].min()
    if best["policy"] == "on_demand" and results["spot"]["acceptable"]:
        assert money(on_demand, team.currency) in results["spot"].answer
    if results["spot"]["best"]["policy"] in ("spot", "spot_then_on_demand"):
        assert best["cost"]["mean"] < on_demand or not results["job_cost"]["best"]["meets_deadline"]


def test_the_memo_runs_the_job_as_its_chapter_does(team, results):
    decision = results["decision"]
    if decision["question"] == "project":
        assert money(results["project"]["budget"]["ask"], team.currency) in decision.answer
    elif job_is_given(team) and not team.requirements.data_stays_on_site:
        assert money(results["spot"]["best"]["cost"]["mean"], team.currency) in decision.answer


def test_no_verdict_words_a_figure_wrongly(results):
    faults = {chapter: faults_in(result.answer) for chapter, result in results.items()}
    assert not any(faults.values()), faults


ODD_TEAMS = {
    "one GPU for minutes": (
        "A,H100,1,gpu-hour,3,3.2,3.5,\n",
        {"job": dict(model="ViT-B/16", gpus=1, samples=1e4), "demand": dict(baseline_gpus=1)},
    ),
    "equal offers on a slow network": (
        "A,H100,8,gpu-hour,3,,2.999,TCP\nB,H100,8,gpu-hour,3,,,TCP\n",
        {"demand": dict(baseline_gpus=16, peak_gpus=24, peak_fraction=0.3), **FLAT},
    ),
}


@pytest.mark.parametrize("case", ODD_TEAMS)
@pytest.mark.parametrize("chapter", [*VERDICTS[1:7], "fabric"])
def test_no_page_words_a_figure_wrongly(team_of, case, chapter):
    assert not faults_in(page_of(chapter, team_of(*ODD_TEAMS[case], SHORT)))


def test_a_requirement_is_not_a_gap_in_the_sheet(team_of):
    rows = "A,H100,8,gpu-hour,3,1,2,\nB,H100,8,gpu-hour,,1,2,\n"
    demand = {"demand.baseline_gpus": 16}
    team = team_of(rows, FLAT, SHORT, demand, {"requirements": dict(no_interruptions=True, longest_term_months=6)})
    texts = {chapter: gpucost.calc(chapter, team).answer for chapter in VERDICTS[1:]}
    texts |= {f"{name} page": page_of(name, team) for name in ("commitments", "spot", "checkpoints", "inference")}
    gaps = {name: found[0] for name, text in texts.items() if (found := re.search(GAP_IN_THE_SHEET, text))}
    assert not gaps
    assert "6 months" in texts["commitments"]
    assert " on spot" not in texts["checkpoints"]


def test_spot_is_not_advised_for_a_saving_too_small_to_show(team_of):
    calm = {"spot.mean_up_hours": 20, "spot.mean_wait_hours": 2, "job.deadline_hours": 100}

    def advice(spot_price):
        return gpucost.calc("spot", team_of(f"A,H100,8,gpu-hour,4,{spot_price},,\n", PLAIN, calm))

    def saving(spot_price):
        costs = advice(spot_price).tables["plans"].groupby("policy")["cost.mean"].min()
        return 1 - costs["spot"] / costs["on_demand"]

    at_two, at_three = saving(2), saving(3)  # the saving is linear in the price
    slight, real = (round(3 + (at_three - share) / (at_two - at_three), 4) for share in (0.005, 0.03))
    assert advice(slight)["best"]["policy"] == "on_demand"
    assert "saves too little" in advice(slight).answer
    assert advice(real)["best"]["policy"] != "on_demand"


def test_spot_points_to_the_interval_of_checkpoints(team_of):
    team = team_of("A,H100,8,gpu-hour,3,,,InfiniBand NDR\n")
    best = duration(gpucost.calc("checkpoints", team)["firm"]["best_minutes"] / 60)
    assert f"every {best}" in gpucost.calc("spot", team).answer


def test_a_loss_just_over_the_target_does_not_look_like_it():
    result = gpucost.calc("inference", gpucost.load(DATA / "examples/europe/scenario.yml"))
    assert "at most 0.1% of" in result.answer
    assert "would lose 0.115%" in result.answer


def test_rounding_never_moves_a_figure_onto_its_limit():
    rng = np.random.default_rng(0)

    def dollars(amount, beside=None):
        return money(amount, "USD", beside=beside)

    limits = {percent: [0.001, 0.1, 0.63], chance: [0.05, 0.1], duration: [1, 168, 2400], times: [1.2, 5]}
    limits[dollars] = [0.05, 3, 99, 10_000, 2e6]
    for show, values in limits.items():
        for limit in values:
            for figure in limit * (1 + rng.choice([-1, 1], 50) * 10 ** rng.uniform(-3.9, -1, 50)):
                assert show(figure, beside=limit) != show(limit), (figure, limit)
            assert show(limit, beside=limit) == show(limit)


# Without a past decision, a review is of an example. The rules of thumb have their own prices.
@pytest.mark.parametrize("chapter", [name for name in chapters() if name not in ("review", "rules_of_thumb")])
def test_every_chapter_on_a_teams_prices_says_that_they_are_made_up(chapter):
    team = gpucost.load(DATA / "examples" / "europe" / "scenario.yml", overrides=SHORT)
    assert "are made up" in " ".join(gpucost.calc(chapter, team).cautions)


@pytest.mark.parametrize(
    "chapter", ["utilization", "job_cost", "fabric", "precision", "spot", "checkpoints", "commitments", "inference"]
)
def test_a_chapter_that_prices_renting_says_when_nothing_may_be_rented(team_of, chapter):
    team = team_of("A,H100,8,gpu-hour,4,,,\n", {"requirements.data_stays_on_site": True})
    assert "renting is priced here for comparison only" in " ".join(gpucost.calc(chapter, team)["notes"])


def test_no_way_to_move_data_is_advised_where_it_may_not_leave(team_of):
    team = team_of("A,H100,8,gpu-hour,4,,,\n", {"requirements.data_stays_on_site": True})
    result = gpucost.calc("data_locality", team)
    assert "for comparison only" in result.answer
    (in_bold,) = re.findall("<strong>(.*?)</strong>", result._repr_html_())
    assert in_bold.startswith("Bring the GPUs to the data")


@pytest.mark.parametrize("chapter", ["spot", "project"])
@pytest.mark.parametrize(("minutes", "is_firm"), [(0, False), (600, True)])
def test_spot_loses_when_people_lose_more_than_it_saves(team_of, chapter, minutes, is_firm):
    # Ten hours of a researcher at 250 cost 2,500 an interruption. The hours between two cost 8 × 4 × 12 = 384.
    inputs = {"job.gpus": 8, "job.max_gpus": 8, "spot.mean_up_hours": 12, "spot.researcher_minutes": minutes}
    result = gpucost.calc(chapter, team_of("A,H100,8,gpu-hour,4,1,,\n", inputs))
    assert (result["best"]["policy"] == "on_demand") == is_firm


def test_a_project_of_another_size_names_that_of_the_other_chapters(team_of):
    team = team_of("A,H100,8,gpu-hour,4,,,\n", {"job.gpus": 16, "job.max_gpus": 8})
    assert "16 GPUs" in gpucost.calc("project", team).answer
    assert "Other chapters" not in gpucost.calc("project", team.replace({"job.gpus": 8})).answer


def test_a_team_that_may_not_rent_is_told_what_waiting_counts_for():
    team = gpucost.load(DATA / "examples" / "europe" / "scenario.yml")
    assert "though you never pay that" in gpucost.calc("decision", team)._repr_html_()
    assert "It requires that the data may not leave the site." in gpucost.calc("workshop", team).answer
