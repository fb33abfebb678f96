"""One job is priced on what the team can really get: networks, credits, held GPUs and speeds."""

import random

import pytest
from helpers import PLAIN, TARIFFS, page_of
from pytest import approx

from gpucost import calc
from gpucost.errors import InputError
from gpucost.training.credits import Credit, credit_spent

CHAPTERS = ["job_cost", "spot", "project"]
# 11 hours on 8 GPUs, with nothing to pay but the rent: 264 at North and 352 at South.
SMALL = PLAIN | {"tariffs": {"all": dict.fromkeys(TARIFFS, 0)}, "job.max_gpus": 8, "job.deadline_hours": 12}
TWO = "North,H100,8,gpu-hour,3,,,InfiniBand NDR\nSouth,H100,8,gpu-hour,4,,,InfiniBand NDR\n"
LARGE = {"job.model": "Llama 3.1 70B", "job.gpus": 64, "job.max_gpus": 64, "job.tokens": 1e10, "job.batch_samples": 64}
HELD = {"kind": "committed", "provider": "South", "gpu": "H100", "gpus": 8, "months_left": 1, "cost_per_month": 0}


def cash(result):
    best = result["best"]
    return best["total_cost"] if "total_cost" in best else best["cost"]["mean"]


def credit(amount, months_left=1):
    return {"credits": [{"provider": "South", "amount": amount, "months_left": months_left}]}


def test_credits_pay_only_what_is_due_before_they_expire():
    """Of 1,000 over 100 h, the first pays the 200 that is due by hour 20, and the second its whole 300."""
    credits = [Credit("A", 300, hours_left=80), Credit("A", 900, hours_left=20)]
    assert credit_spent(credits, rent=1000, hours=100) == approx(500)


@pytest.mark.parametrize("chapter", CHAPTERS)
@pytest.mark.parametrize(
    ("changes", "provider", "cost"),
    [
        (credit(200), "South", 152),
        (credit(9000), "South", 0),
        (credit(50), "North", 264),
        (credit(200, months_left=0), "North", 264),
        # A month of one GPU's other work at 4 takes 2,920 first.
        (credit(3120) | {"demand.baseline_gpus": 1, "demand.level": 1}, "South", 152),
        (credit(700) | {"holdings": [HELD | {"cost_per_month": 500}], "job.spare_gpus": 0}, "South", 152),
        ({"holdings": [HELD]}, "South", 0),
        ({"holdings": [HELD], "demand.baseline_gpus": 8}, "North", 264),
    ],
)
def test_credits_and_held_gpus_by_hand(team_of, chapter, changes, provider, cost):
    result = calc(chapter, team_of(TWO, SMALL, changes))
    assert (result["best"]["provider"], cash(result)) == (provider, approx(cost, abs=0.5))
    assert result.cautions == []


@pytest.mark.parametrize("chapter", CHAPTERS)
def test_an_assumed_deadline_does_not_rule_out_slow_gpus_that_are_held(team_of, chapter):
    owned = {"kind": "owned", "gpu": "H100", "gpus": 64, "months_left": 12, "cost_per_month": 0}
    assert cash(calc(chapter, team_of(TWO, LARGE, {"holdings": [owned], "tariffs": SMALL["tariffs"]}))) == 0


@pytest.mark.parametrize(("amount", "ask"), [(200, 152 + 79.2), (400, (105.6 - 48) * 3 / 4), (9000, 0)])
def test_a_credit_is_spent_once_in_a_budget(team_of, amount, ask):
    """The run's rent is 352, and its allowances 105.6. What the credit leaves of those runs at North, for 3 in 4."""
    assert calc("project", team_of(TWO, SMALL, credit(amount)))["budget"]["ask"] == approx(ask, abs=0.5)


@pytest.mark.parametrize("chapter", CHAPTERS)
@pytest.mark.parametrize("changes", [credit(9000), {"holdings": [HELD]}, {"holdings": [HELD], "job.gpus": 16}])
def test_the_pages_work_with_no_rent_to_pay(team_of, chapter, changes):
    page = page_of(chapter, team_of(TWO, SMALL, {"job.max_gpus": 16, "spot.trials": 200}, changes))
    assert ("credit with South" if "credits" in changes else "that you hold") in page


@pytest.mark.parametrize("chapter", CHAPTERS)
def test_an_unstated_network_is_a_step_to_take_or_a_condition(team_of, chapter):
    blank = "South,H100,8,gpu-hour,2,,,\n"
    beside = calc(chapter, team_of("North,H100,8,gpu-hour,3,,,InfiniBand NDR\n" + blank, LARGE))
    alone = calc(chapter, team_of(blank, LARGE))
    assert beside["best"]["provider"] == "North"
    assert "Ask South for its network: if it is InfiniBand, you save" in beside.answer
    assert cash(alone) == approx(2 / 3 * cash(beside), rel=0.02)
    assert "InfiniBand" in alone.answer.split("\n\n")[0]
    assert beside.cautions == alone.cautions == []


@pytest.mark.parametrize("chapter", CHAPTERS)
@pytest.mark.parametrize("named", [{}, {"job.allowed_gpus": ["H100 SXM", "B200"]}, {"job.gpu": "B200"}])
@pytest.mark.parametrize(("price", "gpu"), [(5.8, "H100 SXM"), (3, "B200")])
def test_an_estimate_must_win_at_its_slow_end(team_of, chapter, named, price, gpu):
    rows = f"North,H100,8,gpu-hour,3,,,\nSouth,B200,8,gpu-hour,{price},,,\n"
    measured = {"job.tokens_per_s_per_gpu": {"H100 SXM": 9000}}
    result = calc(chapter, team_of(rows, SMALL, measured, named))
    assert result["best"]["gpu"] == gpu
    assert (result["trial"] is None) == (gpu == "B200")


@pytest.mark.parametrize("chapter", CHAPTERS)
@pytest.mark.parametrize(("price", "gpu"), [(2.9, "H200"), (3.1, "H100 SXM")])
def test_an_h200_is_at_worst_an_h100(team_of, chapter, price, gpu):
    """It is the same chip with more and faster memory, so it wins at any lower price, and needs a trial at a higher."""
    rows = f"North,H100,8,gpu-hour,3,,,\nSouth,H200,8,gpu-hour,{price},,,\n"
    result = calc(chapter, team_of(rows, SMALL, {"job.tokens_per_s_per_gpu": {"H100 SXM": 9000}}))
    assert result["best"]["gpu"] == gpu
    assert (result["trial"] is None) == (gpu == "H200")


@pytest.mark.parametrize("chapter", CHAPTERS)
def test_an_h200_on_a_slow_network_is_not_taken_for_an_h100_on_a_fast_one(team_of, chapter):
    rows = "North,H100,8,gpu-hour,3,,,InfiniBand NDR\nSouth,H200,8,gpu-hour,2.9,,,Ethernet 25G\n"
    assert calc(chapter, team_of(rows, LARGE))["best"]["gpu"] == "H100 SXM"


def test_a_chip_with_only_a_measured_speed_is_sized_to_the_deadline(team_of):
    """At 750 tokens a second, 300 billion take 111,111 chip-hours, which is 83 chips for 1,344 h."""
    job = {"job.model": "Llama 3.1 70B", "job.tokens": 300e9, "job.deadline_hours": 1344, "job.max_gpus": 128}
    team = team_of("G,TPU v6e,8,gpu-hour,1.5,,,\n", job, {"job.tokens_per_s_per_gpu": {"TPU v6e": 750}})
    best = calc("project", team)["best"]
    assert best["gpus"] >= 83
    assert best["tokens_per_s_per_gpu"] <= 750


def random_quotes(rng):
    return [[name, round(rng.uniform(2, 4), 2), round(rng.uniform(1, 2), 2), rng.choice(["EFA", ""])] for name in "ABC"]


def sheet(quotes):
    return "".join(f"{name},H100,8,gpu-hour,{price},{spot},,{fabric}\n" for name, price, spot, fabric in quotes)


def random_job(rng):
    job = {"job.tokens": rng.choice([5e9, 2e10]), "job.deadline_hours": rng.choice([40, 100]), "job.max_gpus": 64}
    return job | {"spot.trials": 200, "credits": [{"provider": "B", "amount": rng.choice([0, 300]), "months_left": 3}]}


@pytest.mark.parametrize("chapter", CHAPTERS)
@pytest.mark.parametrize("seed", range(4))
def test_a_cheaper_quote_never_raises_the_cost_and_a_requirement_never_lowers_it(team_of, chapter, seed):
    rng = random.Random(seed)
    quotes = random_quotes(rng)
    job = random_job(rng)
    before = cash(calc(chapter, team_of(sheet(quotes), job)))
    assert cash(calc(chapter, team_of(sheet(quotes), job, {"requirements.no_interruptions": True}))) >= before
    cheaper = rng.choice(quotes)
    cheaper[1:3] = [round(0.9 * price, 3) for price in cheaper[1:3]]
    assert cash(calc(chapter, team_of(sheet(quotes), job))) <= before


def test_the_seed_does_not_size_a_project(team_of):
    rng = random.Random(0)
    team = team_of(sheet(random_quotes(rng)), random_job(rng))
    assert len({calc("project", team.replace({"seed": seed}))["best"]["gpus"] for seed in (1, 2, 3)}) == 1


def test_one_very_dear_rival_does_not_make_an_ordinary_price_suspect(team_of):
    rows = "A,H100,8,gpu-hour,2.69,,,\nB,H100,8,gpu-hour,2.95,,,\nC,H100,8,gpu-hour,11,,,\n"
    assert "far less" not in calc("job_cost", team_of(rows, PLAIN)).answer


def test_a_refusal_names_the_part_of_the_loader_that_is_too_slow(team_of):
    # The workers give 1,200 images a second, but 7,200 images of 0.4 MB need 2.9 GB/s of the storage.
    job = dict(model="ViT-B/16", gpus=8, samples=5e6, samples_per_s_per_gpu=900, batch_samples=1024)
    data = dict(dataset_gb=2000, workers_per_gpu=8, samples_per_s_per_worker=150)
    with pytest.raises(InputError, match=r"faster than data\.read_gbytes_per_s"):
        calc("job_cost", team_of("A,H100,8,gpu-hour,4,,,\n", {"job": job, "data": data}))
