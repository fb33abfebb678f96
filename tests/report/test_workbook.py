"""Change the workbook's blue cells, recalculate it in LibreOffice, and compare it with the package's ledger."""

import shutil
import subprocess
from dataclasses import replace
from functools import cache

import numpy as np
import openpyxl
import pytest
from helpers import make_team
from pytest import approx

from gpucost.capacity import contest, situation_of
from gpucost.capacity.ledger import cash_by_year, ledger
from gpucost.capacity.owning import Server
from gpucost.chapters import prepared
from gpucost.chapters.decision import advise
from gpucost.chapters.workloads import whole
from gpucost.report.workbook import write_workbook
from gpucost.report.workbook.formula import Formula
from gpucost.report.workbook.plan import PAYMENT_LABELS

HEADER = "provider,gpu,gpus,per,on_demand,spot,committed_1y,committed_3y,prepaid,start_month\n"
ROWS = """\
A,H100,8,gpu-hour,{A},{spot},,2.6,,
B,H200,8,gpu-hour,,,{B},,30%,2
C,H100,8,gpu-hour,{C},,,,,
"""
PRICES = {"A": 4.0, "spot": 1.2, "B": 2.8, "C": 5.0}
NEW_PRICES = {"A": 4.4, "spot": 1.35, "B": 3.05, "C": 6.1}
SERVER = {"gpu": "H100 SXM", "gpus_per_server": 8, "server_price": 150_000, "server_kw": 10}
HELD = [
    {"kind": "committed", "provider": "A", "gpu": "H100", "gpus": 8, "months_left": 30, "price_per_gpu_hour": 2.4},
    {"kind": "owned", "gpu": "H200", "gpus": 8, "months_left": 7, "cost_per_month": 2000},
]
CREDITS = [
    {"provider": "C", "amount": 60_000, "months_left": 6},
    {"provider": "A", "amount": 90_000, "months_left": 9},
    {"provider": "A", "amount": 5_000_000, "months_left": 40},
]
EVERY_STEP = [
    {"action": "buy", "gpu": "H100 SXM", "gpus": 16},
    {"action": "commit", "provider": "B", "gpu": "H200", "gpus": 8, "term_months": 12, "month": 3},
    {"action": "buy", "gpu": "H100 SXM", "gpus": 8, "month": 5},
    {"action": "commit", "provider": "A", "gpu": "H100", "gpus": 8, "term_months": 36, "prepaid": 0.2},
    {"action": "commit", "provider": "D", "gpu": "H100", "gpus": 8, "term_months": 4, "price_per_gpu_hour": 3},
]
COMMON = {  # every input is certain, which keeps the search short
    "money.horizon_months": 18,
    "money.futures": 100,
    "money.rental_change_per_year": -0.1,
    "demand.level": 1,
    "demand.growth_per_year": 0.3,
    "demand.speeds": {"H200": 1.2},
    "owned.quotes": [SERVER],
    "owned.life_months": 48,
    "owned.resale_fraction": 0.15,
    "owned.power_per_kwh": 0.12,
    "owned.staff_per_year": 100_000,
    "owned.people": 1,
    "plans": {"every step": EVERY_STEP},
}
TEAMS = {
    "holdings, credits and a forecast": {
        "holdings": HELD,
        "credits": CREDITS,
        "demand.forecast": {0: 50, 9: 90},
        "money.after_horizon": "ends",
        "owned.site": "liquid",
    },
    "a loan, data on site and a need that continues": {
        "holdings": HELD,
        "owned.loan_fraction": 0.6,
        "owned.loan_months": 60,
        "owned.site": "colocation",
        "locality.data_on_site": True,
        "money.after_horizon": "continues",
    },
    "work that waits on site": {
        "requirements.data_stays_on_site": True,
        "locality.data_on_site": True,
        "credits": CREDITS,
        "owned.site": "colocation",
        "owned.all_in_colocation_per_kw_month": 300,
    },
    "retirement and rates of zero": {
        "owned.life_months": 9,
        "owned.resale_fraction": 0,
        "owned.site": "air",
        "owned.loan_fraction": 0.5,
        "owned.loan_rate": 0,
        "owned.loan_months": 6,
        "money.discount_rate": 0,
        "money.after_horizon": "continues",
    },
}
EDITS = {
    "money.discount_rate": 0.13,
    "money.rental_change_per_year": 0.17,
    "demand.level": 1.15,
    "demand.growth_per_year": -0.11,
    "demand.spot_fraction": 0.45,
    "demand.speeds.H200": 1.3,
    "owned.maintenance_fraction": 0.07,
    "owned.life_months": 13.4,
    "owned.delivery_months": 1,
    "owned.resale_fraction": 0.3,
    "owned.support_fraction": 0.09,
    "owned.loan_fraction": 0.35,
    "owned.loan_rate": 0.11,
    "owned.loan_months": 15,
    "owned.staff_per_year": 88_000,
    "owned.people": 2,
    "owned.servers_per_person": 3,
    "owned.people_when_renting": 0.4,
    "owned.power_per_kwh": 0.21,
    "owned.load_draw_fraction": 0.9,
    "owned.idle_draw_fraction": 0.3,
    "owned.air_pue": 1.7,
    "owned.liquid_pue": 1.3,
    "owned.air_cooling_per_kw": 900,
    "owned.liquid_cooling_per_kw": 1100,
    "owned.space_per_kw_month": 170,
    "owned.all_in_colocation_per_kw_month": 410,
}
CENT = 0.005


def advice_for(team):
    return advise(team, contest(situation_of(team)))


@pytest.fixture(scope="module")
def case_of(tmp_path_factory):
    @cache
    def build(name):
        """A team's settings, its scenario and its workbook."""
        folder = tmp_path_factory.mktemp("team")
        settings = COMMON | TEAMS[name]
        team = make_team(folder, HEADER + ROWS.format(**PRICES), settings)
        write_workbook(advice_for(team), folder / "decision.xlsx")
        return settings, team, folder / "decision.xlsx"

    return build


@pytest.fixture(params=TEAMS)
def case(request, case_of):
    return case_of(request.param)


@pytest.fixture(scope="module")
def recalculated(tmp_path_factory):
    office = shutil.which("soffice") or pytest.skip("LibreOffice is not installed (Debian: libreoffice-calc)")
    folder = tmp_path_factory.mktemp("office")
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"

    def recalculate(book):
        """openpyxl saves no values, so LibreOffice must compute every one."""
        book.save(folder / "edited.xlsx")
        command = [office, profile, "--headless", "--convert-to", "xlsx", "--outdir", "new", "edited.xlsx"]
        subprocess.run(command, cwd=folder, check=True, capture_output=True, timeout=300)
        return openpyxl.load_workbook(folder / "new" / "edited.xlsx", data_only=True)

    return recalculate


def is_blue(cell):
    return cell.font.color is not None and cell.font.color.rgb == "FF0000FF"


def put(cell, value):
    assert is_blue(cell), cell
    cell.value = value


def blocks(sheet):
    """Each block's heading, and its rows by their labels."""
    found = []
    for row in sheet.iter_rows():
        if row[0].font.bold and row[0].fill.patternType and row[0].value:
            found.append((row[0].value, {}))
        elif found and row[0].value:
            found[-1][1][row[0].value] = row
    return found


def holding_blocks(sheet):
    return [rows for heading, rows in blocks(sheet) if heading[0].isdigit()]


def signed_holdings(plan):
    return sorted(plan.trial.holdings, key=lambda holding: holding.signed_month)


def assert_matches_ledger(book, number, situation, holdings, futures=None):
    """Every payment of a plan's sheet, and its column of the summary."""
    expected = ledger(situation, holdings, futures or situation.uncertainty.likely)
    rows = dict(blocks(book[f"Plan {number}"]))["All payments"]
    for name, amounts in expected.payments.items():
        assert [cell.value for cell in rows[PAYMENT_LABELS[name]][3:]] == approx(amounts[0], abs=CENT), (number, name)
    summary = {row[0]: row[number] for row in book["Summary"].iter_rows(values_only=True)}
    assert summary["Present cost, base case"] == approx(expected.present_cost[0], abs=CENT)
    yearly = cash_by_year(situation, holdings, futures or situation.uncertainty.likely, expected)
    assert [summary["Cash, year 1"], summary["Cash, year 2"]] == approx(yearly[:2], abs=CENT)
    return summary["Present cost, base case"]


def test_stored_values_are_the_ledgers(case):
    _, team, path = case
    book = openpyxl.load_workbook(path, data_only=True)
    plans = advice_for(team).plans
    plan_sheets = [f"Plan {number}" for number in range(1, len(plans) + 1)]
    assert book.sheetnames == ["Summary", "Assumptions", "Offers", "Demand", *plan_sheets]
    assert "every step" in book[plan_sheets[-1]]["A1"].value
    for number, plan in enumerate(plans, 1):
        assert_matches_ledger(book, number, plan.trial.situation, plan.trial.holdings)


def test_stored_values_are_what_the_formulas_give(case, recalculated):
    _, _, path = case
    assert_unchanged_by_recalculating(path, recalculated)


def test_each_workload_keeps_its_own_demand_when_it_is_recalculated(team_of, tmp_path, recalculated):
    work = {
        "training": {"demand": {"baseline_gpus": 64, "peak_gpus": 96, "peak_fraction": 0.25}},
        "tuning": {"demand": {"baseline_gpus": 16}},
        "a run": {"job": {"tokens": 1e11, "deadline_hours": 700}, "start_months": [3]},
    }
    team = {"workloads": work, "money.horizon_months": 24, "locality.data_on_site": True, "owned.server_price": 90_000}
    team = team_of(HEADER + ROWS.format(**PRICES), team)
    assert whole(team).answers[0].advice.team.loaded.inputs.part.site_share < 1
    write_workbook(advice_for(prepared(team)), tmp_path / "decision.xlsx", whole(team))
    assert_unchanged_by_recalculating(tmp_path / "decision.xlsx", recalculated)


def assert_unchanged_by_recalculating(path, recalculated):
    fresh = recalculated(openpyxl.load_workbook(path))
    for sheet in openpyxl.load_workbook(path, data_only=True):
        for row in sheet.iter_rows():
            numbers = [cell for cell in row if isinstance(cell.value, int | float)]
            computed = [fresh[sheet.title][cell.coordinate].value for cell in numbers]
            assert computed == approx([cell.value for cell in numbers], abs=1e-4), row[0]


LIMITED = """\
provider,gpu,gpus,per,on_demand,spot,committed_1y,max_gpus,start_month,fabric
A,H100,8,gpu-hour,3,1,2.5,40,,InfiniBand NDR
B,H100,8,gpu-hour,3.5,,,16,4,InfiniBand NDR
C,H100,8,gpu-hour,,,4,,,InfiniBand NDR
"""
QUEUES = {
    "limited offers, and work that waits": (LIMITED, {"demand.baseline_gpus": 40, "demand.peak_gpus": 120}),
    "a late offer without a limit": (
        LIMITED + "D,H100,8,gpu-hour,3.8,,,,6,InfiniBand NDR\n",
        {"demand.baseline_gpus": 40, "demand.peak_gpus": 120},
    ),
    "no hourly price": (
        "provider,gpu,gpus,per,committed_1y\nA,H100,8,gpu-hour,3\n",
        {"demand.baseline_gpus": 40, "demand.peak_gpus": 48},
    ),
    "part of a machine": (
        "provider,gpu,gpus,per,on_demand\nA,H100,8,gpu-hour,3\n",
        {"demand.baseline_gpus": 2, "demand.peak_gpus": 3},
    ),
}


@pytest.mark.parametrize("name", QUEUES)
def test_the_queue_of_offers_is_the_ledgers(name, team_of, tmp_path, recalculated):
    rows, demand = QUEUES[name]
    settings = {key: COMMON[key] for key in COMMON if key not in ("plans", "owned.people")}
    team = team_of(rows, settings, demand, {"demand.peak_fraction": 0.2, "credits": CREDITS[1:2]})
    write_workbook(advice_for(team), tmp_path / "decision.xlsx")
    fresh = recalculated(openpyxl.load_workbook(tmp_path / "decision.xlsx"))
    for number, plan in enumerate(advice_for(team).plans, 1):
        assert_matches_ledger(fresh, number, plan.trial.situation, plan.trial.holdings)


def change_settings(book, settings):
    """Change every cell of the assumptions that has a key of its own. Returns the same changes to the scenario."""
    continues = settings.get("money.after_horizon") == "ends"
    changes = {"money.after_horizon": "continues" if continues else "ends"}
    for _, cell, _, _, name, key in book["Assumptions"].iter_rows(min_row=4):
        if key.value == "money.after_horizon":
            put(cell, int(continues))
        elif key.value == "demand.speeds.H200":
            put(cell, EDITS[key.value])
            changes["demand.speeds"] = {"H200": cell.value}
        elif name.value and key.value and is_blue(cell):
            put(cell, EDITS[key.value])
            changes[key.value] = cell.value
    return changes


def change_lists(book, settings):
    """The same, for the server, the holdings, the credits and the forecast."""
    changes = {"owned.quotes": [SERVER | {"server_price": 199_000, "server_kw": 11.5}]}
    for heading, rows in blocks(book["Assumptions"]):
        if heading.startswith("A server"):
            put(rows["Price today"][1], 199_000)
            put(rows["Rated draw"][1], 11.5)
        elif heading.startswith("Credit"):
            put(rows["Amount"][1], rows["Amount"][1].value * 2)
            put(rows["Time until it expires"][1], rows["Time until it expires"][1].value + 2)
        elif heading.startswith("Already"):
            put(rows["GPUs"][1], 16)
            put(rows["Time left"][1], 21)
            put(rows.get("Price", rows.get("Running cost"))[1], 3)
    if "credits" in settings:
        changes["credits"] = [c | {"amount": c["amount"] * 2, "months_left": c["months_left"] + 2} for c in CREDITS]
    if "holdings" in settings:
        longer = {"gpus": 16, "months_left": 21}
        changes["holdings"] = [HELD[0] | longer | {"price_per_gpu_hour": 3}, HELD[1] | longer | {"cost_per_month": 48}]
    if "demand.forecast" in settings:
        changes["demand.forecast"] = {0: 100, 17: 66}
        for month, cell in enumerate(dict(blocks(book["Demand"]))["Demand"]["Forecast, mean GPUs"][4:]):
            put(cell, 100 - 2 * month)
    return changes


def under_new_assumptions(holding, before, after):
    """The same signature, at the changed team's prices, speeds and time for delivery."""
    source = holding.source
    if isinstance(source, Server):
        (server,) = after.servers
        plant_per_server = server.max_kw * after.site.plant_per_kw - source.max_kw * before.site.plant_per_kw
        return replace(
            holding,
            source=server,
            start_month=holding.signed_month + EDITS["owned.delivery_months"],
            fittings=holding.fittings + holding.gpus / server.node_gpus * plant_per_server,
        )
    if source.provider == "B":
        speed = EDITS["demand.speeds.H200"]
        return replace(holding, source=replace(source, price_per_gpu_hour=NEW_PRICES["B"], speed=speed))
    return holding


def test_changed_assumptions_match_the_ledger_to_the_cent(case, recalculated, team_of):
    settings, team, path = case
    book = openpyxl.load_workbook(path)
    changes = change_settings(book, settings) | change_lists(book, settings)
    new_prices = {PRICES[name]: NEW_PRICES[name] for name in PRICES}
    for (cell,) in book["Offers"].iter_rows(min_col=8, max_col=8):
        if is_blue(cell):
            cell.value = new_prices.get(cell.value, cell.value)
    changed = situation_of(team_of(HEADER + ROWS.format(**NEW_PRICES), settings, changes))

    fresh = recalculated(book)
    for number, plan in enumerate(advice_for(team).plans, 1):
        before = plan.trial.situation
        after = replace(changed, limits=before.limits)
        holdings = [under_new_assumptions(holding, before, after) for holding in plan.trial.holdings]
        assert abs(assert_matches_ledger(fresh, number, after, holdings) - plan.likely_present_cost) > 1000


def change_purchase(rows, holding, site):
    server = replace(holding.source, price=123_000, speed=0.9)
    gpus = holding.gpus + 8
    signed = holding.signed_month // 2 + 1
    put(rows["GPUs"][1], np.asarray(gpus).item())
    put(rows["Price of a server, today"][1], server.price)
    put(rows["Speed, × H100 SXM"][1], server.speed)
    put(rows["Months until it is ordered"][1], signed)
    put(rows["Months from then until it starts"][1], 4)
    put(rows["Network, for each server"][1], 7000)
    put(rows["Shared storage"][1], 30_000)
    fittings = gpus / 8 * (7000 + server.max_kw * site.plant_per_kw) + 30_000
    return replace(holding, source=server, gpus=gpus, signed_month=signed, start_month=signed + 4, fittings=fittings)


def change_contract(rows, holding):
    rate = replace(holding.source, price_per_gpu_hour=3.3, speed=1.1, term_months=14, prepaid_fraction=0.45)
    gpus = holding.gpus + 8
    signed = holding.signed_month // 2 + 1
    start = holding.start_month + 3
    put(rows["GPUs"][1], np.asarray(gpus).item())
    put(rows["Price per GPU-hour, today"][1], rate.price_per_gpu_hour)
    put(rows["Speed, × H100 SXM"][1], rate.speed)
    put(rows["Months until it is signed"][1], signed)
    put(rows["Months until it starts"][1], start)
    put(rows["Term, months"][1], rate.term_months)
    put(rows["Share prepaid"][1], rate.prepaid_fraction)
    return replace(holding, source=rate, gpus=gpus, signed_month=signed, start_month=start)


def test_changed_holdings_match_the_ledger_to_the_cent(case, recalculated):
    _, team, path = case
    book = openpyxl.load_workbook(path)
    changed = []
    for number, plan in enumerate(advice_for(team).plans, 1):
        situation = plan.trial.situation
        rows_of = iter(holding_blocks(book[f"Plan {number}"]))
        held = []
        for holding in situation.held:
            put(next(rows_of)["GPUs"][1], number)
            held.append(replace(holding, gpus=number))
        signed = []
        for holding, rows in zip(signed_holdings(plan), rows_of, strict=True):
            if isinstance(holding.source, Server):
                signed.append(change_purchase(rows, holding, situation.site))
            else:
                signed.append(change_contract(rows, holding))
        changed.append((replace(situation, held=tuple(held)), signed))

    fresh = recalculated(book)
    for number, (situation, signed) in enumerate(changed, 1):
        assert_matches_ledger(fresh, number, situation, signed)


@pytest.mark.parametrize("case", ["a loan, data on site and a need that continues"], indirect=True)
def test_changed_paths_shape_and_routes_match_the_ledger_to_the_cent(case, recalculated):
    _, team, path = case
    book = openpyxl.load_workbook(path)
    before = situation_of(team)
    rows = {row[0].value: row for row in book["Demand"].iter_rows()}
    forecast = np.where(np.arange(before.horizon) < 9, 0.6, 1.5)
    for cell, multiple in zip(rows["Forecast, × the mean below"][4:], forecast, strict=True):
        put(cell, multiple)
    rents = np.where(np.arange(before.horizon + 1) < 4, 1, 0.7)
    for cell, multiple in zip(rows["Before the yearly trend, × today's"][3:], rents, strict=True):
        put(cell, multiple)
    demand = replace(before.demand, levels=before.demand.levels + 5, shares=before.demand.shares[::-1])
    shape = list(book["Demand"].iter_rows())[-demand.levels.size :]
    for row, level, share in zip(shape, demand.levels, demand.shares, strict=True):
        put(row[1], level)
        put(row[2], share)

    routes = []
    route_blocks = [rows for heading, rows in blocks(book["Assumptions"]) if heading.startswith("Moving")]
    for place, (route, route_rows) in enumerate(zip(before.routes, route_blocks, strict=True)):
        fixed, traffic, load, days, cost = 4000 - 600 * place, 900 * place**2, 0.5 + place / 4, 6 - place, 700
        for row, value in zip(route_rows.values(), (fixed, traffic, load, days, cost), strict=True):
            put(row[1], value)
        costs = {"fixed_costs": {"all": fixed}, "traffic_costs": {"all": traffic}}
        routes.append(replace(route, **costs, link_load=load, first_copy_days=days, first_copy_cost=cost))

    fresh = recalculated(book)
    uncertainty = replace(before.uncertainty, forecast=forecast)
    futures = replace(uncertainty.likely, rents=uncertainty.likely.rents * rents)
    for number, plan in enumerate(advice_for(team).plans, 1):
        after = replace(plan.trial.situation, demand=demand, routes=tuple(routes), uncertainty=uncertainty)
        assert_matches_ledger(fresh, number, after, plan.trial.holdings, futures)


@pytest.mark.parametrize("case", ["holdings, credits and a forecast"], indirect=True)
def test_holdings_of_no_gpus_cost_nothing(case, recalculated):
    _, team, path = case
    book = openpyxl.load_workbook(path)
    plans = advice_for(team).plans
    for rows in holding_blocks(book[f"Plan {len(plans)}"]):
        put(rows["GPUs"][1], 0)
    assert_matches_ledger(recalculated(book), len(plans), replace(plans[-1].trial.situation, held=()), [])


def test_a_formula_is_bracketed_as_it_was_worked():
    a = Formula("A1", 2)
    b = Formula("B1", 3)
    assert ((a - (b - 1)) / (a * b)).text == "(A1-(B1-1))/(A1*B1)"
    assert (-(a**b)).text == "-(A1^B1)"  # in a spreadsheet, -A1^B1 negates first
    assert ((-a) ** 2).text == "(-A1)^2"


def test_names_stay_text(team_of, tmp_path):
    name = "=HYPERLINK(1)"
    names = {
        "team": "{=1+1}",
        "plans": {"=1+1": []},
        "holdings": [HELD[0] | {"provider": name}],
        "credits": [CREDITS[0] | {"provider": name}],
    }
    write_workbook(advice_for(team_of(f"{HEADER}{name},H100,8,gpu-hour,4,,2,,,\n", COMMON, names)), tmp_path / "d.xlsx")
    cells = [cell for sheet in openpyxl.load_workbook(tmp_path / "d.xlsx") for row in sheet.iter_rows() for cell in row]
    named = [cell for cell in cells if "HYPERLINK" in str(cell.value).upper() or "=1+1" in str(cell.value)]
    assert {cell.data_type for cell in named} == {"s"}
    assert name in [cell.value for cell in named]
