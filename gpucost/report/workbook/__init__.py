"""The workbook for finance. Its formulas mirror `studies.cash`, and its stored values come from there."""

from pathlib import Path

import xlsxwriter

from gpucost.chapters.decision import study
from gpucost.report.memo import plan_label
from gpucost.report.options import option_text, sentence_case
from gpucost.report.workbook.inputs import write_assumptions, write_demand, write_offers
from gpucost.report.workbook.plan import Totals, write_plan
from gpucost.report.workbook.sheets import Formula, Sheet, styles
from gpucost.scenario import Scenario


def write_workbook(scenario: Scenario, path: Path) -> None:
    plans = study(scenario).plans
    with xlsxwriter.Workbook(path) as book:
        formats = styles(book)
        names = ["Summary", "Assumptions", "Offers", "Demand", *(f"Plan {n}" for n in range(1, len(plans) + 1))]
        summary, assumptions, offers, demand, *sheets = (Sheet(book, name, formats) for name in names)
        prices = write_offers(offers, scenario)
        write_assumptions(assumptions, scenario, prices)
        write_demand(demand, scenario)
        _summary(
            summary, scenario, [write_plan(s, scenario, plan, prices) for s, plan in zip(sheets, plans, strict=True)]
        )


def _summary(sheet: Sheet, scenario: Scenario, totals: list[Totals]) -> None:
    result = study(scenario)
    plans = result.plans
    close = " It is too close to call against Plan 2." * result.too_close_to_call
    sheet.title(f"GPU capacity for {scenario.team}, in {scenario.currency}")
    sheet.note(f"Recommended: {option_text(scenario, result.capacity)}.{close}")
    if result.defaults:
        sheet.note(f"Rests on defaults for: {', '.join(guess.label for guess in result.defaults[:6])}.")
    sheet.note("Change any blue cell, on any sheet, and the likely future below follows. Plans keep their sizes.")
    sheet.add()
    sheet.header(
        "",
        *(f"Plan {n}: {sentence_case(plan_label(scenario, p))}" for n, p in enumerate(plans, 1)),
        height=48,
        numbers=True,
    )
    present = sheet.add("Present cost, likely future", *(total.present for total in totals), style="total")
    first = sheet.cell(present, 1, fixed=True)
    gaps = [
        Formula(f"{sheet.cell(present, n)}-{first}", total.present.value - totals[0].present.value)
        for n, total in enumerate(totals, 1)
    ]
    sheet.add("More than Plan 1", *gaps, style="money")
    for year, amounts in enumerate(zip(*(total.years for total in totals), strict=True), 1):
        sheet.add(f"Cash, year {year}", *amounts, style="money")
    sheet.add()
    sheet.note(f"From {scenario.money.futures:,} simulated futures. These are values: rebuild the book to change them.")
    for label in ("mean", "p10", "p50", "p90"):
        name = f"Present cost, {label.replace('p', 'P')}"
        sheet.add(name, *(getattr(plan.present_cost, label) for plan in plans), style="money")
    sheet.add("Futures won", *(plan.win_share if plan.allowed else "" for plan in plans), style="%")
    sheet.widths(30, *[22] * len(plans))
