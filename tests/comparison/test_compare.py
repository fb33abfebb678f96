"""Two runs side by side. Demand is flat and all on demand, so a cost is months × 730 × GPUs × price."""

import json

import pytest
from helpers import FLAT, PLAIN, gpucost, write
from pytest import approx

from gpucost import calc, compare, load
from gpucost.errors import InputError
from gpucost.publish.build import inputs_json

RENTING = FLAT | {"requirements.no_purchase": True, "money.horizon_months": 12, "money.futures": 100}
YEAR = 8760


def team(folder, price=4, gpus=32, changes=None, currency="USD"):
    sheet = write(
        folder / "quotes.csv", f"provider,gpu,gpus,on_demand_per_gpu_hour,currency\nA,H100,8,{price},{currency}\n"
    )
    demand = {"demand.baseline_gpus": gpus} if gpus else {}
    return load(prices=sheet, overrides=RENTING | demand | (changes or {}))


def stored(folder, scenario, chapters=("decision",)):
    data = inputs_json(scenario) | {name: calc(name, scenario).to_dict() for name in chapters}
    (folder / "out").mkdir()
    return write(folder / "out/results.json", json.dumps(data))


def history(folder, gpus):
    rows = "".join(f"2026-01-{day:02} {hour:02}:00,{gpus}\n" for day in range(1, 29) for hour in range(24))
    return {"demand.file": write(folder / "node17.csv", "time,gpus\n" + rows)}


def effects(comparison):
    return {change["key"]: change["effect"] for change in comparison.to_dict()["changes"]}


def test_each_change_is_priced_midway_through_the_other(tmp_path):
    comparison = compare(team(tmp_path), team(tmp_path, 3, 64, {"team": "<b>us</b>"}))
    assert effects(comparison) == approx({"prices": -1 * 48 * YEAR, "demand": 32 * 3.5 * YEAR, "team": 0})
    assert comparison.to_dict()["difference"] == approx(64 * YEAR)
    assert "rises by $561,000 (50%)" in str(comparison)
    assert "A 8 × H100 SXM, on-demand: $4.00 → $3.00" in str(comparison)
    assert "<b>us" not in comparison._repr_html_()


def test_a_build_is_recomputed_after_its_sheet_was_edited(tmp_path):
    results = stored(tmp_path, team(tmp_path))
    assert effects(compare(results.parent, team(tmp_path))) == {}
    assert effects(compare(results.parent, team(tmp_path, 3, 64))) == approx(
        {"prices": -48 * YEAR, "demand": 112 * YEAR}
    )


def test_a_changed_model_is_its_own_part_on_either_side(tmp_path):
    results = stored(tmp_path, team(tmp_path))
    data = json.loads(results.read_text())
    data["decision"]["capacity"]["present_cost"]["mean"] -= 1000
    write(results, json.dumps(data))
    assert effects(compare(results, team(tmp_path, 3))) == approx({"prices": -32 * YEAR, "model": 1000})
    assert effects(compare(team(tmp_path, 3), results)) == approx({"prices": 32 * YEAR, "model": -1000})


def test_a_history_is_compared_by_content_and_never_named(tmp_path):
    before = team(tmp_path, 4, None, history(tmp_path, 32))
    results = stored(tmp_path, before)
    after = team(tmp_path, 3, None, history(tmp_path, 64))
    assert effects(compare(before, after)) == approx({"prices": -48 * YEAR, "demand": 112 * YEAR})

    overwritten = compare(results, after)
    assert effects(overwritten) == {"prices": None, "demand": None}
    assert overwritten.to_dict()["difference"] == approx(64 * YEAR)
    assert "(50%)" in str(overwritten)
    assert "cannot be recomputed" in " ".join(overwritten.to_dict()["notes"])
    shown = str(overwritten) + json.dumps(overwritten.to_dict())
    assert "node17" not in shown
    assert str(tmp_path) not in shown
    assert compare(results, after.replace({"money.horizon_months": 24})).to_dict()["difference"] is None


def test_a_history_can_replace_a_baseline(tmp_path):
    comparison = compare(team(tmp_path), team(tmp_path, 3, None, history(tmp_path, 64)))
    assert effects(comparison) == approx({"prices": -48 * YEAR, "demand": 112 * YEAR})


def test_a_sheet_goes_with_the_exchange_rate_that_it_needs(tmp_path):
    comparison = compare(team(tmp_path), team(tmp_path, 2, 64, {"exchange_rates.EUR": 1.5}, "EUR"))
    assert effects(comparison) == approx({"exchange_rates + prices": -48 * YEAR, "demand": 112 * YEAR})


def test_two_currencies_give_no_difference(tmp_path):
    in_euros = {"currency": "EUR", "exchange_rates.USD": 0.9}
    comparison = compare(team(tmp_path), team(tmp_path, changes=in_euros))
    data = comparison.to_dict()
    assert all(currency in data["notes"][0] for currency in ("USD", "EUR"))
    assert data["difference"] is None
    assert [change["effect"] for change in data["changes"]] == [None, None]


def test_a_longer_horizon_is_not_a_loss(tmp_path):
    comparison = compare(team(tmp_path), team(tmp_path, 3, changes={"money.horizon_months": 24}))
    assert effects(comparison) == approx({"money.horizon_months": 128 * YEAR, "prices": -64 * YEAR})
    assert all(figure in str(comparison) for figure in ("24 months", "falls by $561,000 (25%)"))
    assert "different months" in comparison.to_dict()["notes"][0]


@pytest.mark.parametrize("chapters", [("decision",), ("decision", "project")])
def test_two_projects_are_compared_as_projects(tmp_path, chapters):
    """Half an hour to start, ten of steps and ten saves of three minutes: 11 hours on 8 GPUs."""
    job = PLAIN | {"job.max_gpus": 8}
    results = stored(tmp_path, team(tmp_path, 4, None, job), chapters)
    after = team(tmp_path, 3, None, job)
    assert effects(compare(results, after)) == approx({"prices": -88}, rel=0.02)
    assert "8 H100 SXM at A" in str(compare(results, after))
    assert compare(results, team(tmp_path)).to_dict()["difference"] is None

    hopeless = compare(results, after.replace({"job.deadline_hours": 1}))
    assert hopeless.to_dict()["after"] is None
    assert "no plan for the project" in str(hopeless)


def test_the_command(tmp_path):
    results = stored(tmp_path, team(tmp_path))
    assert json.loads(gpucost("compare", results, results, "--json").stdout)["difference"] == 0
    refused = gpucost("compare", tmp_path, results)
    assert (refused.returncode, "cannot read the results" in refused.stderr) == (2, True)
    with pytest.raises(InputError, match="needs a scenario"):
        compare({}, results)


def test_a_later_run_that_forgets_what_was_signed_says_so_in_its_answer(tmp_path):
    sheet = write(tmp_path / "terms.csv", "provider,gpu,gpus,per,on_demand,committed_1y\nA,H100,8,gpu-hour,4,2\n")
    now = load(prices=sheet, overrides=RENTING | {"demand.baseline_gpus": 32})
    results = stored(tmp_path, now)

    def forgets(after):
        return "only if you signed nothing" in str(compare(results, after))

    assert not forgets(now), "a draft of the same day"
    reviewing = now.replace({"review.results": results})
    assert compare(results, reviewing).to_dict()["after"]["committed_gpus"] == 0, "it holds what was advised"
    assert "assumes the holdings" in str(compare(results, reviewing))
    write(results, json.dumps(json.loads(results.read_text()) | {"built_on": "2020-01-01"}))
    assert forgets(now)
    assert not forgets(now.replace({"holdings": []}))


@pytest.mark.parametrize("is_before", [True, False])
def test_a_stored_caution_stands_only_while_its_advice_does(tmp_path, is_before):
    results = stored(tmp_path, team(tmp_path))
    data = json.loads(results.read_text())
    data["decision"]["cautions"] = ["Ask about the network."]
    write(results, json.dumps(data))
    sides = (results, team(tmp_path)) if is_before else (team(tmp_path), results)
    found = compare(*sides).to_dict()
    assert ("Ask about the network." in " ".join(found["cautions"])) != is_before
    assert "Ask about the network." in " ".join(found["notes"])


def contract_team(folder, months, changes):
    sheet = write(folder / "quotes.csv", "provider,gpu,gpus,per,on_demand,committed_1y\nA,H100,8,gpu-hour,4,1\n")
    return load(prices=sheet, overrides=RENTING | {"demand.baseline_gpus": 8, "money.horizon_months": months} | changes)


def test_costs_that_differ_by_what_follows_the_horizon_are_not_just_called_the_same(tmp_path):
    # Over 6 months, a year's contract for 8 GPUs at 1 is owed whole if the need ends, and by half if it continues.
    before = contract_team(tmp_path, 6, {})
    comparison = compare(before, before.replace({"money.after_horizon": "continues"}))
    assert comparison.to_dict()["difference"] == approx(-8 * YEAR / 2)
    assert "continues" in str(comparison).splitlines()[0]


def test_the_cost_of_signing_later_is_not_given_as_that_of_signing_nothing(tmp_path):
    # A year held at 1 and renewed at 1 costs 16 GPU-years. Never signing would cost 8 + 8 x 4.
    held = {"kind": "committed", "gpu": "H100", "gpus": 8, "months_left": 12, "price_per_gpu_hour": 1}
    scenario = contract_team(tmp_path, 24, {"holdings": [held]})
    text = str(compare(scenario, scenario))
    assert "sign nothing new for now, and add capacity later. In all, the plan costs $140,000" in text
