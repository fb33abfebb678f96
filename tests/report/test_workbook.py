"""Change the workbook's inputs, recalculate it in LibreOffice, and compare it with the package."""

import shutil
import subprocess
from dataclasses import replace

import openpyxl
import pytest
from pytest import approx

from gpucost.capacity.cash import cash_by_year, cost
from gpucost.capacity.futures import likely
from gpucost.chapters.decision import study
from gpucost.report.workbook import write_workbook

ROWS = "provider,gpu,gpus,per,on_demand,spot,committed_1y,committed_3y,prepaid\n{}"
QUOTES = ROWS.format("A,H100,8,gpu-hour,{},1.2,,2.6,\nB,H200,8,gpu-hour,,,2.8,,30%\n")
TEAMS = {
    "a loan past the horizon": {"owned": dict(loan_fraction=0.6, loan_months=60), "locality.data_on_site": True},
    "a term past the horizon": {"money.horizon_months": 30, "owned.site": "liquid", "demand.growth_per_year": 0.2},
    "a bridge, and retirement": {"money.horizon_months": 60, "owned.delivery_months": 12, "owned.server_price": 9e4},
    "on site": {"requirements.data_stays_on_site": True, "owned.all_in_colocation_per_kw_month": 300},
}
EDITS = {
    "discount_rate": ("money.discount_rate", 0.13),
    "rent_trend": ("money.rental_change_per_year", -0.17),
    "demand_growth": ("demand.growth_per_year", 0.31),
    "spot_share": ("demand.spot_fraction", 0.45),
    "server_price": ("owned.server_price", 199_000),
    "life_months": ("owned.life_months", 22),
    "resale_share": ("owned.resale_fraction", 0.3),
    "delivery_months": ("owned.delivery_months", 5),
    "loan_share": ("owned.loan_fraction", 0.35),
    "person_cost": ("owned.staff_per_year", 88_000),
}


def recalculated(book, folder):
    """openpyxl saves no values, so LibreOffice must compute every one."""
    office = shutil.which("soffice") or pytest.skip("LibreOffice is not installed (Debian: libreoffice-calc)")
    book.save(folder / "edited.xlsx")
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    command = [
        office,
        profile,
        "--headless",
        "--convert-to",
        "xlsx",
        "--outdir",
        folder / "new",
        folder / "edited.xlsx",
    ]
    subprocess.run(command, check=True, capture_output=True, timeout=300)
    return openpyxl.load_workbook(folder / "new" / "edited.xlsx", data_only=True)


@pytest.mark.parametrize("case", TEAMS)
def test_stored_values_are_what_the_formulas_give(team_of, tmp_path, case):
    write_workbook(team_of(QUOTES.format(4), TEAMS[case]), path := tmp_path / "d.xlsx")
    fresh, stored = recalculated(openpyxl.load_workbook(path), tmp_path), openpyxl.load_workbook(path, data_only=True)
    for sheet in stored:
        for cell in (cell for row in sheet.iter_rows() for cell in row if isinstance(cell.value, int | float)):
            assert fresh[sheet.title][cell.coordinate].value == approx(cell.value, abs=1e-4), cell


@pytest.mark.parametrize("case", TEAMS)
def test_changed_assumptions_match_the_package_to_the_cent(team_of, tmp_path, case):
    team = team_of(QUOTES.format(4), TEAMS[case])
    write_workbook(team, tmp_path / "d.xlsx")
    book = openpyxl.load_workbook(tmp_path / "d.xlsx")
    for name, (_, value) in EDITS.items():
        ((sheet, cell),) = book.defined_names[name].destinations
        book[sheet][cell.replace("$", "")] = value
    changed = team_of(QUOTES.format(4.75), TEAMS[case], dict(EDITS.values()))
    (offer,) = [row for row in book["Offers"].iter_rows() if row[5].value == "on-demand"]
    offer[7].value = 4.75
    rows = {row[0]: row[1:] for row in recalculated(book, tmp_path)["Summary"].iter_rows(values_only=True)}
    for place, plan in enumerate(study(team).plans):
        fleet = replace(plan.fleet, planned_level=None)
        expected = cost(changed, fleet, likely(changed))[0]
        assert abs(expected - plan.likely_present_cost) > 1000
        assert rows["Present cost, likely future"][place] == approx(expected, abs=0.005)
        assert rows["Cash, year 2"][place] == approx(cash_by_year(changed, fleet, likely(changed))[1], abs=0.005)


def test_names_stay_text(team_of, tmp_path):
    name = "=HYPERLINK(1)"
    write_workbook(team_of(ROWS.format(f"{name},H100,8,gpu-hour,4,,2,,\n"), {"team": "{=1+1}"}), tmp_path / "d.xlsx")
    cells = [cell for sheet in openpyxl.load_workbook(tmp_path / "d.xlsx") for row in sheet.iter_rows() for cell in row]
    named = [cell for cell in cells if "HYPERLINK" in str(cell.value).upper() or "1+1" in str(cell.value)]
    assert {cell.data_type for cell in named} == {"s"}
    assert name in [cell.value for cell in named]
