"""The review of an earlier decision."""

import json
import re
from datetime import datetime, timedelta

import pytest
import yaml
from helpers import FLAT, HEADER, OWNED, page_of, run_notebook, write
from pytest import approx

import gpucost
from gpucost.errors import InputError
from gpucost.publish.build import inputs_json

pytestmark = pytest.mark.usefixtures("without_flips")

SINCE = datetime(2026, 4, 1)  # April has 720 hours
RENTING = {**FLAT, "requirements.no_purchase": True, "money.horizon_months": 12, "demand.spot_fraction": 0}
AT_AWS = "AWS,H100,8,gpu-hour,4,,2,\n"
CONTRACT = {"kind": "committed", "gpu": "H100", "gpus": 16, "months_left": 12, "price_per_gpu_hour": 2}
COLUMNS = (
    "ProviderName,BillingCurrency,ChargePeriodStart,ChargePeriodEnd,ChargeCategory,PricingCategory,ChargeDescription,"
    "ConsumedQuantity,ConsumedUnit,BilledCost,EffectiveCost,CommitmentDiscountId,CommitmentDiscountStatus"
)


def decide(folder, changes=None, rows="A,H100,8,gpu-hour,4,,2,\n"):
    """Steady demand for 16 GPUs, at 4 on demand or 2 for a year: sign for all 16."""
    sheet = write(folder / "quotes.csv", HEADER + rows)
    then = gpucost.load(prices=sheet, overrides=RENTING | {"demand.baseline_gpus": 16} | (changes or {}))
    results = inputs_json(then) | {"decision": gpucost.calc("decision", then).to_dict()}
    write(folder / "results.json", json.dumps(results))
    return results


def today(folder, records, changes=None):
    review = {"demand.file": records, "review": {"results": folder / "results.json", "since": SINCE.date()}}
    return gpucost.load(prices=folder / "quotes.csv", overrides=RENTING | review | (changes or {}))


def at(hour):
    return f"{SINCE + timedelta(hours=hour):%Y-%m-%dT%H:%M:%SZ}"


def history(folder, gpus_by_hour):
    rows = [f"{at(hour)},{gpus}\n" for hour, gpus in gpus_by_hour.items()]
    return write(folder / "history.csv", "time,gpus\n" + "".join(rows))


def bill(folder, nodes_by_hour, committed_nodes=2):
    """Nodes of 8 GPUs, at 16 an hour under a prepaid commitment and 40 on demand."""
    lines = [COLUMNS]
    if committed_nodes:
        lines.append(f"AWS,USD,{at(0)},{at(1)},Purchase,Standard,Savings plan,null,null,280320,0,plan,null")
    for hour, nodes in nodes_by_hour.items():
        usage = f"AWS,USD,{at(hour)},{at(hour + 1)},Usage"
        used = min(nodes, committed_nodes)
        if used:
            lines.append(f"{usage},Committed,p5.48xlarge Instance Hour,{used},Hours,0,{16 * used},plan,Used")
        if unused := committed_nodes - used:
            lines.append(f"{usage},Committed,Unused savings plan,null,null,0,{16 * unused},plan,Unused")
        if more := nodes - used:
            lines.append(f"{usage},Standard,p5.48xlarge Instance Hour,{more},Hours,{40 * more},{40 * more},null,null")
    return write(folder / "bill.csv", "\n".join(lines) + "\n")


def test_a_month_worked_by_hand(tmp_path):
    """24 GPUs for 120 hours and then 8 for 600, after a day that came before the decision.

    Planned: 16 x 2 x 720 = 23,040. Paid: that, and 8 x 120 hours at 5 = 4,800. Idle: 8 x 600 x 2 = 9,600.
    Volume: 960 more hours at 4, less 4,800 at 2 = -5,760. Price: 960 hours at 1 more.
    With 8 GPUs signed: 8 x 2 x 720 + 16 x 120 x 4 = 19,200, against 23,040 + 3,840.
    """
    decide(tmp_path)
    nodes = {hour: 3 if hour < 120 else 1 for hour in range(-24, 720)}
    result = gpucost.calc("review", today(tmp_path, bill(tmp_path, nodes)))

    (month,) = result["months"]
    assert (month["gpu_hours"]["planned"], month["gpu_hours"]["actual"]) == approx((11_520, 7_680))
    assert (result["planned_cost"], result["actual_cost"]) == approx((23_040, 27_840))
    assert result["gap"] == approx({"volume": -5_760, "price": 960, "idle_commitment": 9_600})
    assert [result["hindsight"][key] for key in ("best_gpus", "best_cost", "regret")] == approx([8, 19_200, 7_680])
    assert month["cost"]["verdict"] is None  # demand was stated as certain
    assert [(item["gpus"], item["months_left"], item["price_per_gpu_hour"]) for item in result["holdings"]] == [
        (16, 11, 2)
    ]
    assert result["sign_now"] == []


def test_a_gap_is_missing_and_a_part_month_is_pro_rata(tmp_path):
    decide(tmp_path)
    june = 720 + 744
    team = today(tmp_path, history(tmp_path, dict.fromkeys([*range(720), *range(june, june + 240)], 16)))
    result = gpucost.calc("review", team)
    assert [month["cost"]["actual"] for month in result["months"]] == approx([32 * 720, None, 32 * 240])
    assert result["planned_cost"] == approx(32 * 960)
    assert result["missing_fraction"] == approx(1 - 960 / 1704)
    assert not re.search(r"\b(nan|NaN|None)\b", page_of("review", team))


def test_days_that_a_bill_lacks_under_a_commitment_are_no_saving(tmp_path):
    decide(tmp_path)
    result = gpucost.calc("review", today(tmp_path, bill(tmp_path, dict.fromkeys([*range(240), *range(480, 720)], 2))))
    assert (result["planned_cost"], result["actual_cost"]) == approx((32 * 480, 32 * 480))
    assert result["gap"] == approx({"volume": 0, "price": 0, "idle_commitment": 0}, abs=1e-6)


@pytest.mark.parametrize(("gpus", "verdict"), [(8, "below"), (16, "inside"), (40, "above")])
def test_the_range_is_the_one_that_was_stated(tmp_path, gpus, verdict):
    """A triangle from 8 to 24 has a tenth of its chance within 8 x sqrt(0.2) = 3.58 of each end."""
    decide(tmp_path, {"demand.level": [0.5, 1, 1.5]})
    result = gpucost.calc("review", today(tmp_path, history(tmp_path, dict.fromkeys(range(720), gpus))))
    used = result["months"][0]["gpu_hours"]
    assert (used["p10"] / 720, used["p90"] / 720) == approx((11.58, 20.42), abs=0.02)
    assert used["verdict"] == verdict
    assert sum(result["gap"].values()) == approx(result["actual_cost"] - result["planned_cost"])
    # Under a contract, less work costs no less.
    assert result["months"][0]["cost"]["verdict"] == ("above" if verdict == "above" else "inside")


def test_what_was_signed_is_held_once(tmp_path):
    decide(tmp_path)
    doubled = history(tmp_path, dict.fromkeys(range(720), 32))
    assumed = gpucost.calc("review", today(tmp_path, doubled))
    pasted = gpucost.calc("review", today(tmp_path, doubled, {"holdings": assumed["holdings"]}))
    assert [step["gpus"] for step in assumed["sign_now"]] == [16]
    assert pasted["sign_now"] == assumed["sign_now"]
    assert (assumed["assumption"], pasted["assumption"]) == ("followed", "known")
    assert assumed.cautions == pasted.cautions
    memo = gpucost.calc("decision", today(tmp_path, doubled))
    assert memo["capacity"]["committed_gpus"] == 16
    assert any("review" in note for note in memo["notes"])


def test_a_bill_that_shows_the_contract_leaves_no_doubt(tmp_path):
    decide(tmp_path)
    result = gpucost.calc("review", today(tmp_path, bill(tmp_path, dict.fromkeys(range(720), 2))))
    assert (result["sign_now"], result["assumption"]) == ([], "known")


def test_a_renewal_that_was_due_is_not_advised_a_second_time(tmp_path):
    """The plan was to sign for 16 when the old contract ended, after a month. Two months have passed."""
    old = {"kind": "committed", "gpu": "H100", "gpus": 16, "months_left": 1, "price_per_gpu_hour": 2}
    decide(tmp_path, {"holdings": [old], "money.horizon_months": 13})
    result = gpucost.calc("review", today(tmp_path, history(tmp_path, dict.fromkeys(range(720 + 744), 16))))
    assert [(item["gpus"], item["months_left"]) for item in result["holdings"]] == [(16, 11)]
    assert (result["sign_now"], result["assumption"]) == ([], "followed")


def test_holdings_that_were_never_brought_up_to_date_are_aged(tmp_path):
    """8 were held and 8 more advised. Taking the old line at its word would sign for those 8 again."""
    old = {"holdings": [{"kind": "committed", "gpu": "H100", "gpus": 8, "months_left": 12, "price_per_gpu_hour": 2}]}
    decide(tmp_path, old)
    result = gpucost.calc("review", today(tmp_path, history(tmp_path, dict.fromkeys(range(720), 16)), old))
    assert [(item["gpus"], item["months_left"]) for item in result["holdings"]] == [(8, 11), (8, 11)]
    assert (result["sign_now"], result["assumption"]) == ([], "followed")


def test_nothing_is_signed_on_top_of_commitments_that_only_the_bill_knows(tmp_path):
    decide(tmp_path)
    team = today(tmp_path, bill(tmp_path, dict.fromkeys(range(720), 4), committed_nodes=4))
    for chapter in ("review", "commitments"):
        with pytest.raises(InputError, match="holdings"):
            gpucost.calc(chapter, team)
    held = {"kind": "committed", "gpu": "H100", "gpus": 32, "months_left": 11, "price_per_gpu_hour": 2}
    assert gpucost.calc("review", team.replace({"holdings": [held]}))["sign_now"] == []


def test_the_answer_names_only_the_days_that_the_plan_covers(tmp_path):
    decide(tmp_path, {"money.horizon_months": 1})
    result = gpucost.calc("review", today(tmp_path, history(tmp_path, dict.fromkeys(range(1000), 16))))
    assert (result["since"], result["last_day"]) == ("2026-04-01", "2026-04-30")


def test_a_history_without_dates_needs_its_first_day(tmp_path):
    decide(tmp_path)
    undated = write(tmp_path / "hours.csv", "hour,gpus\n" + "".join(f"{hour},16\n" for hour in range(720)))
    team = today(tmp_path, undated)
    assert gpucost.calc("review", team)["actual_cost"] == approx(32 * 720)
    with pytest.raises(InputError, match="has no dates"):
        gpucost.calc("review", team.replace({"review.since": None}))


def test_records_without_the_inference_pool_are_not_held_against_a_plan_with_it(tmp_path):
    serving = {"demand.include_inference": True}
    results = decide(tmp_path)
    results["inputs"]["demand.include_inference"]["value"] = True
    write(tmp_path / "results.json", json.dumps(results))
    with pytest.raises(InputError, match="include_inference: false"):
        gpucost.calc("review", today(tmp_path, history(tmp_path, dict.fromkeys(range(720), 16)), serving))


def test_servers_that_were_advised_are_held_and_take_the_work(tmp_path):
    buying = {"requirements.no_purchase": False, "requirements.data_stays_on_site": True, "owned": OWNED}
    bought = decide(tmp_path, buying | {"job.gpus": 8})["decision"]["capacity"]["owned_gpus"]
    team = today(tmp_path, history(tmp_path, dict.fromkeys(range(720), 16)), buying | {"job.gpus": 8})
    result = gpucost.calc("review", team)
    assert [(item["kind"], item["gpus"], item["months_left"]) for item in result["holdings"]] == [("owned", bought, 35)]
    assert (result["actual_cost"], result["hindsight"], result["sign_now"]) == (0, None, [])
    assert not re.search(r"\b(nan|NaN|None)\b", page_of("review", team))


def test_advice_from_a_bill_says_that_it_lacks_the_work_of_the_servers(tmp_path):
    decide(tmp_path)
    servers = {"holdings": [{"kind": "owned", "gpu": "H100", "gpus": 16, "months_left": 24, "cost_per_month": 0}]}
    rented = bill(tmp_path, dict.fromkeys(range(720), 2), committed_nodes=0)
    result = gpucost.calc("review", today(tmp_path, rented, servers))
    assert result["sign_now"] == []
    assert "demand.file" in result.answer


@pytest.mark.parametrize("hours", [336, 720])
def test_a_bill_without_the_contract_shows_that_it_was_not_signed(tmp_path, hours):
    decide(tmp_path, rows=AT_AWS)
    result = gpucost.calc("review", today(tmp_path, bill(tmp_path, dict.fromkeys(range(hours), 2), committed_nodes=0)))
    assert result["holdings"] == []
    assert result["assumption"] == "not signed"
    assert result["gap"]["price"] == approx(16 * hours * (5 - 2))
    assert [step["gpus"] for step in result["sign_now"]] == [16]


@pytest.mark.parametrize("holdings", [None, [CONTRACT | {"provider": "A", "months_left": 11}]])
def test_a_bill_that_lacks_a_contracts_seller_is_refused(tmp_path, holdings):
    """It would show the contract's 23,040 as saved, and its GPUs as free for the billed work."""
    decide(tmp_path)
    team = today(tmp_path, bill(tmp_path, dict.fromkeys(range(720), 2), committed_nodes=0), {"holdings": holdings})
    with pytest.raises(InputError, match="none from A"):
        gpucost.calc("review", team)
    assert [step["gpus"] for step in gpucost.calc("review", team.replace({"holdings": []}))["sign_now"]] == [16]


def test_a_later_step_that_the_bill_lacks_was_not_signed(tmp_path):
    """16 were advised at once, and 16 more for when an old contract ended, after a month. Only the first are billed."""
    old = {"holdings": [CONTRACT | {"months_left": 1}], "demand.baseline_gpus": 32}
    steps = decide(tmp_path, old, AT_AWS)["decision"]["capacity"]["steps"]
    assert [(step["signed_month"], step["gpus"]) for step in steps if step["action"] == "commit"][:2] == [
        (0, 16),
        (1, 16),
    ]
    result = gpucost.calc("review", today(tmp_path, bill(tmp_path, dict.fromkeys(range(720 + 744), 4))))
    assert [(item["gpus"], item["months_left"]) for item in result["holdings"]] == [(16, 10)]
    assert ([step["gpus"] for step in result["sign_now"]], result["assumption"]) == ([16], "known")


def test_a_renewal_that_has_just_started_is_not_advised_again(tmp_path):
    """The old contract ended with April, and the bill shows 16 under contract ten days into May."""
    decide(tmp_path, {"holdings": [CONTRACT | {"months_left": 1}], "money.horizon_months": 13}, AT_AWS)
    before, after = (
        gpucost.calc("review", today(tmp_path, bill(tmp_path, dict.fromkeys(range(hours), 2)))) for hours in (720, 960)
    )
    assert ([step["gpus"] for step in before["sign_now"]], after["sign_now"]) == ([16], [])


def test_a_contract_whose_rows_end_a_day_early_is_not_taken_as_never_signed(tmp_path):
    decide(tmp_path, rows=AT_AWS)
    shorter = bill(tmp_path, dict.fromkeys(range(696), 2)).read_text()
    last_day = bill(tmp_path, dict.fromkeys(range(696, 720), 1), committed_nodes=0).read_text()
    both = write(tmp_path / "both.csv", shorter + last_day.removeprefix(COLUMNS + "\n"))
    with pytest.raises(InputError, match="export ends"):
        gpucost.calc("review", today(tmp_path, both))


def test_a_contract_that_was_signed_after_the_bill_needs_no_rows_in_it(tmp_path):
    decide(tmp_path)
    on_demand = bill(tmp_path, dict.fromkeys(range(720), 2), committed_nodes=0)
    result = gpucost.calc("review", today(tmp_path, on_demand, {"holdings": [CONTRACT | {"provider": "A"}]}))
    assert (result["actual_cost"], result["sign_now"]) == (approx(16 * 720 * 5), [])


def test_servers_that_have_just_fallen_due_are_not_advised_again(tmp_path):
    """The plan was to buy 16 when a contract ended, after April. No bill can show whether the team did."""
    cheap = {"owned": OWNED | {"server_price": 50_000}, "holdings": [CONTRACT | {"months_left": 1}]}
    may_buy = {"requirements.no_purchase": False, "money.horizon_months": 36, **cheap}
    steps = decide(tmp_path, may_buy, AT_AWS)["decision"]["capacity"]["steps"]
    assert [(step["signed_month"], step["gpus"]) for step in steps if step["action"] == "buy"] == [(1, 16)]
    result = gpucost.calc("review", today(tmp_path, bill(tmp_path, dict.fromkeys(range(960), 2)), may_buy))
    assert (result["sign_now"], result["assumption"]) == ([], "followed")


def test_other_contracts_at_about_the_planned_cost_are_not_taken_for_the_plans(tmp_path):
    """The plan had 16 at 3 a GPU-hour. The bill has 24 at 2, which is the same money."""
    decide(tmp_path, rows="AWS,H100,8,gpu-hour,4,,3,\n")
    team = today(tmp_path, bill(tmp_path, dict.fromkeys(range(720), 3), committed_nodes=3))
    with pytest.raises(InputError, match="24 H100 SXM at AWS"):
        gpucost.calc("decision", team)


def test_servers_that_were_advised_still_cost_money_to_run(tmp_path):
    """Two servers of 50,000, with support at 12% a year, and nothing else to pay."""
    owned = OWNED | {"server_price": 50_000, "support_fraction": 0.12, "people": 0, "power_per_kwh": 0}
    may_buy = {"requirements.no_purchase": False, "money.horizon_months": 36, "owned": owned}
    decide(tmp_path, may_buy)
    team = today(tmp_path, history(tmp_path, dict.fromkeys(range(720), 16)), may_buy)
    assert [item["cost_per_month"] for item in gpucost.calc("review", team)["holdings"]] == [1000]
    assert gpucost.calc("decision", team)["capacity"]["cash_by_year"][0] == approx(12_000)


@pytest.mark.parametrize("has_its_files", [True, False])
def test_results_without_an_outlook(tmp_path, has_its_files):
    results = decide(tmp_path)
    del results["decision"]["outlook"], results["offers"]
    if not has_its_files:
        results["files"][0]["sha256"] = "that of a sheet which is gone"
    write(tmp_path / "results.json", json.dumps(results))
    team = today(tmp_path, history(tmp_path, dict.fromkeys(range(720), 24)))
    result = gpucost.calc("review", team)
    assert (result["planned_cost"], result["actual_cost"]) == approx((32 * 720, 64 * 720))
    assert (result["gap"] is not None) == has_its_files
    assert (result["months"][0]["gpu_hours"]["planned"] is not None) == has_its_files
    assert not re.search(r"\b(nan|NaN|None)\b", page_of("review", team) + json.dumps(result.to_dict()))


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"review.since": "2027-01-01"}, "ends before 2027-01-01"),
        ({"review.since": "last spring"}, "needs a date"),
        ({"review.results": "nowhere.json"}, "review.results: cannot read"),
        ({"demand.file": None}, "needs demand.file"),
        ({"currency": "EUR", "exchange_rates.USD": 0.9}, "is in USD"),
    ],
)
def test_refusals(tmp_path, changes, words):
    decide(tmp_path)
    team = today(tmp_path, history(tmp_path, dict.fromkeys(range(48), 16)))
    with pytest.raises(InputError, match=words):
        gpucost.calc("review", team.replace(changes))


def test_the_generated_quarter_is_labelled_and_has_a_contract():
    result = gpucost.calc("review", gpucost.load())
    assert (result["basis"], len(result.cautions)) == ("generated", 1)
    assert len(result["months"]) == 3
    assert [item["months_left"] for item in result["holdings"]] == [9]
    assert sum(result["gap"].values()) == approx(result["actual_cost"] - result["planned_cost"])


def test_a_bill_is_above_the_range_where_the_contract_was_to_cover_all_demand(tmp_path):
    """Demand of 14.4 to 16 costs 16 x 2 x 720 = 23,040 throughout. At 40 GPUs, 24 more at 4 add 69,120."""
    decide(tmp_path, {"demand.level": [0.9, 1, 1]})
    result = gpucost.calc("review", today(tmp_path, history(tmp_path, dict.fromkeys(range(720), 40))))
    cost = result["months"][0]["cost"]
    assert (cost["p10"], cost["p90"], cost["actual"]) == approx((23_040, 23_040, 92_160))
    assert cost["verdict"] == "above"


def test_a_part_month_that_is_not_judged_is_not_called_inside_the_range(tmp_path):
    """April is on plan. Then 14 days, under half of May, see 64 GPUs where at most 24 were expected."""
    decide(tmp_path, {"demand.level": [0.5, 1, 1.5]})
    used = {hour: 16 if hour < 720 else 64 for hour in range(720 + 14 * 24)}
    result = gpucost.calc("review", today(tmp_path, history(tmp_path, used)))
    assert [month["cost"]["verdict"] for month in result["months"]] == ["inside", None]


def test_hindsight_is_at_the_plans_prices_and_not_the_bills(tmp_path):
    """A third node, 45% busy, costs 16 an hour if signed, 14.40 at the plan's 32 and 18 at the bill's 40."""
    decide(tmp_path)
    nodes = {hour: 3 if hour % 20 < 9 else 2 for hour in range(720)}
    assert gpucost.calc("review", today(tmp_path, bill(tmp_path, nodes)))["hindsight"]["best_gpus"] == 16


def test_other_holdings_in_the_notebook_reach_the_verdict(tmp_path):
    """Demand has doubled to 32. With the 16 that were advised, 16 more are needed, and with none, all 32."""
    decide(tmp_path)
    team = today(tmp_path, history(tmp_path, dict.fromkeys(range(720), 32)))
    assert run_notebook("review", team)[1].to_dict() == gpucost.calc("review", team).to_dict()
    _, result = run_notebook("review", team, ("# today = today", "today = today"))
    assert ([step["gpus"] for step in result["sign_now"]], result["assumption"]) == ([32], "known")


def test_records_that_are_now_counted_in_another_gpu_are_converted_to_the_plans(tmp_path):
    """48 A100 at half the speed are 24 H100: the 16 that were signed at 2, and 8 more at 4."""
    decide(tmp_path)
    recounted = {"demand.gpu": "A100 80GB", "demand.speeds": {"H100": 2}}
    result = gpucost.calc("review", today(tmp_path, history(tmp_path, dict.fromkeys(range(720), 48)), recounted))
    assert result["actual_cost"] == approx((16 * 2 + 8 * 4) * 720)


def test_a_purchase_in_results_without_an_outlook_is_held_or_else_refused(tmp_path):
    may_buy = {"requirements.no_purchase": False, "money.horizon_months": 36, "owned": OWNED | {"server_price": 50_000}}
    results = decide(tmp_path, may_buy)
    del results["decision"]["outlook"]
    write(tmp_path / "results.json", json.dumps(results))
    team = today(tmp_path, history(tmp_path, dict.fromkeys(range(720), 16)), may_buy)
    result = gpucost.calc("review", team)
    assert [(item["kind"], item["gpus"], item["months_left"]) for item in result["holdings"]] == [("owned", 16, 35)]
    assert (result["planned_cost"], result["actual_cost"]) == (0, 0)

    del results["offers"]
    results["files"][0]["sha256"] = "that of a sheet which is gone"
    write(tmp_path / "results.json", json.dumps(results))
    with pytest.raises(InputError, match="unchanged"):
        gpucost.calc("review", team)


@pytest.mark.parametrize(("lost", "words"), [("built_on", "review.since"), ("outlook", "damaged")])
def test_results_that_lack_what_a_review_needs_are_refused(tmp_path, lost, words):
    results = decide(tmp_path)
    if lost == "outlook":
        results["decision"]["outlook"] = {}
    else:
        del results[lost]
    write(tmp_path / "results.json", json.dumps(results))
    with pytest.raises(InputError, match=words):
        gpucost.calc("review", today(tmp_path, history(tmp_path, {0: 16, 24: 16}), {"review.since": None}))


def test_a_contract_that_was_signed_late_is_not_advised_again(tmp_path):
    """It runs for the last two days of the bill, and so has cost a fifteenth of what was planned."""
    decide(tmp_path)
    early = bill(tmp_path, dict.fromkeys(range(672), 2), committed_nodes=0).rename(tmp_path / "early.csv")
    late = bill(tmp_path, dict.fromkeys(range(672, 720), 2)).read_text().splitlines()
    both = write(tmp_path / "both.csv", early.read_text() + "\n".join(late[2:]))
    assert gpucost.calc("review", today(tmp_path, both))["sign_now"] == []


@pytest.fixture
def billed(tmp_path, monkeypatch):
    """A team with a bill that ends today, in which 16 of its 24 GPUs are reserved."""
    monkeypatch.setitem(globals(), "SINCE", datetime.fromordinal(datetime.today().toordinal() - 30))
    sheet = write(tmp_path / "quotes.csv", HEADER + "A,H100,8,gpu-hour,4,,2,\n")
    path = bill(tmp_path, dict.fromkeys(range(720), 3))

    def team(changes=None, edit=str):
        edited = write(tmp_path / "edited.csv", edit(path.read_text()))
        return gpucost.load(prices=sheet, overrides=RENTING | {"demand.file": edited} | (changes or {}))

    return team


@pytest.mark.parametrize(("holdings", "to_sign"), [(None, 8), ([], 24)])
def test_a_first_memo_counts_the_contracts_that_the_bill_shows(billed, holdings, to_sign):
    result = gpucost.calc("decision", billed({"holdings": holdings}))
    assert result["capacity"]["committed_gpus"] == to_sign
    assert result["present_cost"]["mean"] == approx(24 * 8760 * 2)


@pytest.mark.parametrize(("seller", "is_missing"), [("Amazon", False), ("A", True)])
def test_a_first_memo_says_when_its_bill_lacks_a_contracts_seller(billed, seller, is_missing):
    holdings = [CONTRACT | {"provider": "AWS"}, CONTRACT | {"provider": seller}]
    assert ("no rows from" in gpucost.calc("decision", billed({"holdings": holdings})).answer) == is_missing


def test_a_billed_contract_that_was_prepaid_is_not_paid_again(billed):
    team = billed(edit=lambda text: text.replace(f"{at(1)},Purchase", f"{at(8760)},Purchase"))
    (kept,) = [step for step in gpucost.calc("decision", team)["capacity"]["steps"] if step["action"] == "keep"]
    assert (kept["gpus"], kept["term_months"], kept["price"]) == (16, 11, 0)


@pytest.mark.parametrize(("hours_early", "held"), [(12, []), (1, [16])])
def test_a_billed_contract_that_ended_on_the_last_day_is_not_held(billed, hours_early, held):
    def ending_early(text):
        ends = [f"{at(720 - hour)},Usage,Committed" for hour in range(hours_early)]
        return "\n".join(line for line in text.splitlines() if not any(end in line for end in ends))

    assert [each.gpus for each in billed(edit=ending_early).loaded.logs.demand.bill.commitments] == held


def test_a_build_from_a_bill_does_not_differ_from_its_own_scenario(billed, tmp_path):
    team = billed()
    results = inputs_json(team) | {"decision": gpucost.calc("decision", team).to_dict()}
    assert gpucost.compare(write(tmp_path / "results.json", json.dumps(results)), team).to_dict()["changes"] == []


@pytest.mark.parametrize("forecast", [None, {12: 96}])
def test_servers_are_not_given_the_work_that_a_bill_shows(billed, forecast):
    owned = {"kind": "owned", "gpu": "H100", "gpus": 24, "months_left": 24, "cost_per_month": 0}
    with pytest.raises(InputError, match="own servers"):
        gpucost.calc("decision", billed({"holdings": [owned], "demand.forecast": forecast}))


def test_a_workload_with_a_bill_gets_no_share_of_the_servers(billed, tmp_path):
    """The bill's 24 GPUs are all rented today, so the servers are busy with other work."""
    owned = {"kind": "owned", "gpu": "H100", "gpus": 32, "months_left": 24, "cost_per_month": 0}
    workloads = {"cloud": {"demand.file": tmp_path / "bill.csv"}, "site": {"demand.baseline_gpus": 8}}
    team = {"demand.file": None, "holdings": [owned], "workloads": workloads}
    with pytest.raises(InputError, match="running contract"):
        gpucost.calc("decision", billed(team))

    workloads["cloud"]["holdings"] = []
    cloud, site = gpucost.calc("decision", billed(team))["workloads"]
    assert [(step["action"], step["gpus"]) for step in cloud["steps"]] == [("commit", 24)]
    assert [(step["action"], step["gpus"]) for step in site["steps"]] == [("keep", 32)]


@pytest.mark.parametrize("unpaid", [0, 0.5, 2])
def test_a_prepayment_from_before_the_plan_is_no_overspend(tmp_path, unpaid):
    """The bill spreads the whole price of 2 over its hours, and the plan had only what was left to pay."""
    held = {"kind": "committed", "gpu": "H100", "gpus": 16, "months_left": 12, "price_per_gpu_hour": unpaid}
    decide(tmp_path, {"holdings": [held]})
    result = gpucost.calc("review", today(tmp_path, bill(tmp_path, dict.fromkeys(range(720), 2))))
    assert (result["planned_cost"], result["actual_cost"]) == approx((16 * 720 * unpaid, 16 * 720 * unpaid))
    assert result["gap"] == approx({"volume": 0, "price": 0, "idle_commitment": 0})


def test_inspect_suggests_the_price_that_is_left_to_pay(billed, tmp_path):
    billed(edit=lambda text: text.replace(f"{at(1)},Purchase", f"{at(8760)},Purchase"))
    (held,) = yaml.safe_load(gpucost.read(tmp_path / "edited.csv").to_dict()["suggested_holdings"])["holdings"]
    assert (held["gpus"], held["price_per_gpu_hour"]) == (16, 0)


def test_a_new_contract_of_the_same_size_is_no_prepayment(tmp_path):
    """The team held 16 for nothing, and signed the advised 16 at 2, which alone are on the bill."""
    held = {"kind": "committed", "gpu": "H100", "gpus": 16, "months_left": 12, "price_per_gpu_hour": 0}
    decide(tmp_path, {"holdings": [held], "demand.baseline_gpus": 32})
    result = gpucost.calc("review", today(tmp_path, bill(tmp_path, dict.fromkeys(range(720), 2))))
    assert (result["actual_cost"], result["sign_now"]) == (approx(16 * 720 * 2), [])
