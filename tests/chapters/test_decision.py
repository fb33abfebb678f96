"""The steps of the decision. Its memo is tested in tests/report."""

import pytest
from helpers import FLAT, OWNED, PLAIN, run_notebook
from pytest import approx

from gpucost import calc, capacity, load, report
from gpucost._files import DATA
from gpucost.capacity.words import month_text
from gpucost.chapters import decision, spot
from gpucost.errors import InputError

QUICK = {"money.futures": 100, "money.horizon_months": 12}
CASE = {**FLAT, **PLAIN, "owned": OWNED, "demand.baseline_gpus": 32}
ROWS = "A,H100,8,gpu-hour,4,,3,\nB,H100,8,gpu-hour,5,,,\n"
HOURS = 32 * 8760  # a year of the demand


def advice(team):
    return decision.advise(team, capacity.contest(capacity.situation_of(team)))


def memo(team):
    return report.memo_of(advice(team))


def test_a_memo_by_hand(team_of):
    # Four servers cost 1,095,000 today and 238,560 a year, and 240,000 comes back: 1,570,680 in three years.
    result = decision.decide(team_of(ROWS, CASE))
    best, second = result.capacity, result.runner_up
    assert (best.owned_gpus, best.committed_gpus, best.win_share) == (32, 0, 1)
    assert best.cash_by_year == approx([1_333_560, 238_560, -1440])
    assert (second.committed_gpus, second.provider, second.term_months) == (32, "A", 12)
    # The runner-up buys when its year is over. After two thirds of their life, the servers fetch 0.25 ** (2 / 3).
    assert second.present_cost.p50 == approx(3 * HOURS + 1_095_000 + 2 * 238_560 - 960_000 * 0.25 ** (2 / 3))
    assert result.found.renting.mean == approx(9 * HOURS)
    assert (best.signed_for, best.paid_today, second.signed_for, second.paid_today) == approx(
        (1_095_000, 1_095_000, 3 * HOURS, 0)
    )
    assert result.all_on_demand.cash_by_year == approx([4 * HOURS] * 3)
    # A's term wins once three years of it cost less than owning. No overflow is left for B to take.
    assert [(t.provider, t.wins_below_per_gpu_hour) for t in result.targets] == [
        ("A", approx(1_570_680 / 3 / HOURS, rel=0.0005)),
    ]
    # Half an hour to start, ten of work and ten saves of three minutes, on one node at 32 an hour.
    job = result.job.rental.best
    assert (job.provider, job.policy, job.hours.mean) == ("A", "on_demand", approx(11))
    assert (report.memo_of(result)["binding"], result.too_close_to_call) == (None, False)


def test_requirements_are_priced_by_hand(team_of):
    result = decision.decide(team_of(ROWS, CASE, {"requirements": dict(no_purchase=True, longest_term_months=6)}))
    assert (result.capacity.kind, result.runner_up.allowed) == ("on_demand", False)
    costs = {cost.key.partition(".")[2]: cost.capacity_cost for cost in result.requirements}
    assert costs == approx({"no_purchase": 12 * HOURS - 1_570_680, "longest_term_months": 3 * HOURS})


def test_data_that_stays_is_never_rented_for(team_of):
    team = team_of("A,H100,8,gpu-hour,1,0.2,,\n", CASE, {"requirements.data_stays_on_site": True})
    result = decision.decide(team)
    assert (result.capacity.owned_gpus, result.job.rental, result.targets) == (32, None, ())
    assert report.memo_of(result)["binding"] == "data_location"
    free = advice(team_of("A,H100,8,gpu-hour,1,0.2,,\n", CASE)).capacity
    assert result.requirements[0].capacity_cost == approx(1_570_680 - free.present_cost.mean)


@pytest.mark.parametrize("named", [None, {"all": {}}])
def test_data_that_stays_needs_no_quote_that_could_carry_the_work(team_of, named):
    only_spot = "A,H100,8,gpu-hour,,0.2,,\n"
    result = calc("decision", team_of(only_spot, CASE, {"requirements.data_stays_on_site": True, "workloads": named}))
    assert (result["present_cost"]["mean"], result["requirements"]) == (approx(1_570_680), [])


def test_work_that_waits_is_a_cost_but_no_payment(team_of):
    late = {"requirements.data_stays_on_site": True, "owned.delivery_months": 3}
    best = advice(team_of(ROWS, CASE, late)).capacity
    assert best.present_cost.mean - sum(best.cash_by_year) == approx(4 * HOURS / 4)


def test_no_interruptions_removes_spot_everywhere(team_of):
    row = "A,H100,8,gpu-hour,4,0.5,,\n"
    free, bound = team_of(row, QUICK), team_of(row, QUICK, {"requirements.no_interruptions": True})
    with_spot, without = (advice(team).job.rental.best for team in (free, bound))
    assert (with_spot.bill.mode, without.bill.mode) == ("spot", "on_demand")
    assert decision.requirement_costs(bound)[0].job_cost == approx(without.cost.mean - with_spot.cost.mean)


def test_requirements_that_leave_nothing_are_refused(team_of):
    with pytest.raises(InputError, match="no option is left"):
        team_of(ROWS, {"requirements": dict(no_purchase=True, data_stays_on_site=True)})


@pytest.mark.parametrize(
    ("rows", "changes", "binding"),
    [
        ("A,H100,8,gpu-hour,3,,,TCP\n", {}, "fabric"),
        ("A,H100,8,gpu-hour,2.5,,,TCP\nB,H100,8,gpu-hour,3,,,InfiniBand NDR\n", {}, "fabric"),
        (ROWS, {"checkpoint.save_seconds": 600}, "checkpoint_storage"),
        (ROWS, {"job.deadline_hours": 2}, "deadline"),
        (
            ROWS,
            {"locality": dict(data_on_site=True, dataset_tb=3000), "requirements.no_purchase": True},
            "data_location",
        ),
    ],
)
def test_the_binding_constraint(team_of, rows, changes, binding):
    assert memo(team_of(rows, QUICK, changes))["binding"] == binding


def test_the_memo_names_its_defaults_first(team_of):
    example = memo(team_of(None, QUICK))
    assert [guess["key"] for guess in example["defaults"]][:2] == ["demand.file", "prices"]
    assert "defaults" in example.answer.splitlines()[0]
    assert "defaults" not in memo(team_of("A,H100,8,gpu-hour,12,,,\n", CASE)).answer


@pytest.mark.parametrize(("name", "kind"), [("startup", "on_demand"), ("lab", "committed"), ("europe", "owned")])
def test_the_examples_differ(name, kind):
    team = load(DATA / "examples" / name / "scenario.yml")
    assert [(sheet.warnings, sheet.skipped) for sheet in team.loaded.sheets.values()] == [((), ())]
    assert advice(team).capacity.kind == kind


QUOTES = "provider,gpu,gpus,per,on_demand,committed_1y,committed_3y,fabric\n"


def test_a_near_twin_is_the_runner_up(team_of):
    rows = f"{QUOTES}A,H100,8,gpu-hour,3.2,,,\nB,H100,8,gpu-hour,,2.1,,\nC,H100,8,gpu-hour,,2.11,,\n"
    result = advice(team_of(rows, {"requirements.no_purchase": True}))
    assert (result.capacity.provider, result.runner_up.provider, result.too_close_to_call) == ("B", "C", True)


def test_what_is_signed_is_checked_too(team_of):
    rows = f"{QUOTES}A,H100,8,gpu-hour,3.2,,,InfiniBand NDR\nL,A100 80GB,8,gpu-hour,,0.5,,\n"
    result = advice(team_of(rows, {"job.deadline_hours": 60, "job.tokens_per_s_per_gpu": 9000}))
    assert (result.capacity.provider, result.job.rental.best.provider) == ("L", "A")
    assert report.memo_of(result)["binding"] == "deadline"
    assert {"job.tokens_per_s_per_gpu", "fabric"} <= {guess.key for guess in result.defaults}


def test_the_memo_says_what_the_horizon_decides(team_of):
    # Servers sold after six months lose 333,000 and cost 119,280 to run, which is more than 420,480 on a term.
    rows = "provider,gpu,gpus,per,on_demand,min_term_months\nA,H100,8,gpu-hour,8,\nB,H100,8,gpu-hour,3,6\n"
    short = advice(team_of(rows, CASE, {"money.horizon_months": 6}))
    assert short.capacity.committed_gpus == 32
    assert [note for note in short.notes if "money.after_horizon" in note.text]


def test_a_short_term_bridges_the_wait_for_servers(team_of):
    # Six months of 32 GPUs at 3, then thirty months of servers whose price falls to a quarter in thirty-six.
    rows = "provider,gpu,gpus,per,on_demand,min_term_months\nA,H100,8,gpu-hour,8,\nB,H100,8,gpu-hour,3,1\n"
    team = team_of(rows, CASE, {"owned.delivery_months": 6})
    best = advice(team).capacity
    assert (best.owned_gpus, best.committed_gpus, best.present_cost.mean) == approx(
        (32, 32, 1.5 * HOURS + 1_095_000 + 2.5 * 238_560 - 960_000 * 0.25 ** (30 / 36))
    )
    assert month_text(6) in memo(team).answer


def test_servers_that_never_arrive_are_not_bought(team_of):
    changes = {"money": dict(horizon_months=3, rental_change_per_year=[0, 0.2, 0.4]), "owned.delivery_months": 6}
    assert advice(team_of(ROWS, changes)).capacity.owned_gpus == 0


def test_a_small_team_commits_to_the_smaller_instance(team_of):
    rows, job = "A,H100,8,gpu-hour,4,,2,\nA,H100,1,gpu-hour,4.1,,2.05,\n", {"job.gpus": 1, "training.method": "lora"}
    best = advice(team_of(rows, FLAT, job, {"demand.baseline_gpus": 3, "job.tokens": 1e8})).capacity
    assert (best.committed_gpus, best.cash_by_year[0]) == approx((3, 3 * 2.05 * 8760))


@pytest.mark.parametrize("baseline", [0.01, 32])
def test_a_term_is_the_only_way_only_without_hourly_quotes(team_of, baseline):
    # A thousand hours of work: two months at 1 an hour cost less than the hours alone at 8.
    rows = "provider,gpu,gpus,per,on_demand,min_term_months\nB,H100,8,gpu-hour,1,2\n"
    changes = {"job.tokens": 1.44e11, "demand.baseline_gpus": baseline}
    alone, beside = (team_of(rows + more, CASE, changes) for more in ("", "A,H100,8,gpu-hour,8,\n"))
    assert advice(alone).job.rental.best.policy == advice(beside).job.rental.best.policy == "committed"
    assert "without a contract" in memo(alone).answer
    assert "without a contract" not in memo(beside).answer


@pytest.mark.parametrize(("price", "doubted"), [(1, True), (3, False)])
def test_the_memo_doubts_a_price_far_below_the_rest(team_of, price, doubted):
    team = team_of(f"{ROWS}C,H100,8,gpu-hour,{price},,,\n", CASE)
    assert any(text.startswith("C ") for text in memo(team).cautions) == doubted


HELD = dict(kind="committed", provider="B", gpu="H100 SXM", gpus=32, months_left=7, price_per_gpu_hour=2)


def test_a_renewal_by_hand(team_of):
    # Seven months of the old contract at 2, and then a year of A's at 3.
    changes = {"holdings": [HELD], "requirements.no_purchase": True, "money.horizon_months": 19}
    result = advice(team_of(ROWS, CASE, changes))
    steps = [(step.month, step.action, step.provider, step.gpus) for step in result.capacity.steps]
    assert steps == [(0, "keep", "B", 32), (7, "commit", "A", 32)]
    assert result.capacity.likely_present_cost == approx(2 * HOURS * 7 / 12 + 3 * HOURS)
    assert result.job.held == result.capacity.steps[0]
    assert month_text(7) in report.memo_of(result).answer


def test_the_end_of_a_holding_is_a_date_to_look_again(team_of):
    # The credit pays for all the rent from month 7 to month 12, so nothing is signed until it expires.
    credit = dict(provider="A", amount=4 * HOURS * 5 / 12, months_left=12)
    changes = {"holdings": [HELD], "credits": [credit], "requirements.no_purchase": True, "money.horizon_months": 24}
    best = advice(team_of(ROWS, CASE, changes)).capacity
    assert (best.review_month, [step.month for step in best.later_steps]) == (7, [12])


def test_a_budget_that_bites_later_says_so(team_of):
    # Four servers cost 1,095,000, so the budget leaves nothing for the second year's demand.
    changes = {"demand.forecast": {0: 32, 11: 32, 12: 64}, "requirements.purchase_budget": 1_100_000}
    team = team_of(ROWS, CASE, changes)
    result = decision.completed(advice(team), flips=(), targets=(), requirements=decision.requirement_costs(team))
    instead = result.requirements[0].instead
    assert instead.signed_today == result.capacity.signed_today
    assert [(step.action, step.gpus) for step in instead.later_steps] == [("buy", 32)]
    assert "later buy 32" in report.memo_of(result).answer


def test_demand_without_a_job_has_no_job_in_hand(team_of):
    # The example job would be bound by its fabric and its saves, and would lose by giving up spot.
    rows = "A,H100,8,gpu-hour,3,0.5,,TCP\n"
    changes = {"checkpoint.save_seconds": 600, "requirements.no_interruptions": True}
    example, own = (memo(team_of(rows, QUICK, changes, demand)) for demand in ({}, {"demand.baseline_gpus": 32}))
    assert "job" in example.answer
    assert example["binding"] is not None

    assert "job" not in own.answer.lower()
    assert own["binding"] is None
    assert not [guess for guess in own["defaults"] if guess["key"].startswith("job.")]
    assert own.to_dict().keys() == example.to_dict().keys()


def test_only_a_stated_deadline_binds(team_of):
    # Spot is a tenth of the price, and its waits make the job several times as long.
    rows = "A,H100,8,gpu-hour,4,,,\nB,H100,8,gpu-hour,,0.4,,\n"
    team = team_of(rows, CASE, {"spot.mean_up_hours": 3, "spot.mean_wait_hours": 12})
    stated = team.replace({"job.deadline_hours": spot.best_way(team).deadline_hours})
    assert (memo(team)["binding"], memo(stated)["binding"]) == (None, "deadline")


def test_the_advice_alone_is_the_same_advice_and_claims_nothing_of_what_would_change_it(team_of):
    team = team_of(ROWS + "C,H100,8,gpu-hour,,,3.2,\n", CASE, QUICK, {"requirements.no_purchase": True})
    first, whole = memo(team), calc("decision", team)
    assert first["capacity"] == whole["capacity"]
    assert first["targets"] == [] != whole["targets"]
    assert "not been worked out" in first.answer
    assert "not been worked out" not in whole.answer


def test_an_edit_in_the_notebook_reaches_the_memo(team_of):
    """A year of 32 GPUs at 2.50 is 700,800, which is 140,160 less than at A's 3."""
    team = team_of(ROWS, CASE, QUICK, {"requirements.no_purchase": True})
    _, result = run_notebook("decision", team, ("offered_price = None", "offered_price = 2.5"))
    (plan,) = result["own_plans"]
    assert plan["present_cost"]["mean"] == approx(2.5 * HOURS)
    assert "$140,000 less" in result.answer


def test_the_share_that_a_refusal_proposes_is_then_accepted(team_of):
    # From month 14, the one server that the budget buys does 8 of the 16 GPUs' work.
    held = {"kind": "owned", "gpu": "H100", "gpus": 16, "months_left": 14, "cost_per_month": 0}
    limits = {"requirements": {"data_stays_on_site": True, "purchase_budget": 400_000}}
    team = team_of(ROWS, CASE, limits, {"demand.baseline_gpus": 16, "holdings": [held]})
    with pytest.raises(InputError, match=r"served_fraction: 0\.5'"):
        advice(team)
    assert advice(team.replace({"requirements.served_fraction": 0.5})).capacity.unserved_fraction <= 0.5


@pytest.mark.parametrize(("monthly", "saving"), [(30_000, "$79,700"), (20_000, None)])
def test_servers_that_cost_more_to_run_than_to_replace_are_pointed_out(team_of, monthly, saving):
    # Renting the 8 GPUs costs 8 x 4 x 730 = 23,360 a month, which is 79,680 a year less than 30,000.
    held = {"kind": "owned", "gpu": "H100", "gpus": 8, "months_left": 12, "cost_per_month": monthly}
    case = {"demand.baseline_gpus": 8, "holdings": [held], "owned.maintenance_fraction": 0}
    answer = calc("decision", team_of("A,H100,8,gpu-hour,4,,,\n", FLAT, PLAIN, QUICK, case)).answer
    assert ("retiring" in answer) == bool(saving)
    assert (saving or "") in answer


def test_a_team_with_one_job_gets_no_levers_for_a_made_up_fleet(team_of):
    result = calc("decision", team_of("A,H100,8,gpu-hour,8,,8.5,InfiniBand NDR\n", {"job.tokens": 1e10}))
    assert result["question"] == "project"
    assert (result["flips"], result["targets"], result["server_to_quote"]) == ([], [], None)
