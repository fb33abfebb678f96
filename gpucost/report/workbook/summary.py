"""The Summary sheet: the plans side by side."""

import math
from collections.abc import Iterable, Sequence

from gpucost._words import count
from gpucost.capacity.words import option_text, plan_label
from gpucost.chapters.decision import EXAMPLE_FLEET, Decision
from gpucost.report.workbook.formula import Formula, Operand
from gpucost.report.workbook.plan import PAYMENT_LABELS, PlanTotals
from gpucost.report.workbook.sheets import Worksheet
from gpucost.scenario import Scenario

_LABEL_WIDTH = 34  # in characters, as the next is
_PLAN_WIDTH = 24
_LINE_HEIGHT = 15  # in points


def write_summary(sheet: Worksheet, scenario: Scenario, result: Decision, totals: Sequence[PlanTotals]) -> None:
    plans = result.plans
    sheet.widths(_LABEL_WIDTH, *[_PLAN_WIDTH] * len(plans))
    sheet.line(f"GPU capacity for {scenario.loaded.inputs.part.name or scenario.team}, in {scenario.currency}", "title")
    for text in _introduction(result):
        _write_paragraph(sheet, text, len(plans))
    sheet.line()
    labels = [f"Plan {number}: {plan_label(plan)}" for number, plan in enumerate(plans, 1)]
    height = _height(max(labels, key=len), _PLAN_WIDTH - 5)
    sheet.header(["", *labels], numbers=range(1, len(plans) + 1), height=height)

    sheet.heading(f"Present cost over {count(scenario.money.horizon_months, 'month')}, in the base case")
    for name, label in PAYMENT_LABELS.items():
        if any(name in total.parts for total in totals):
            _write_row(sheet, label, [total.parts.get(name, 0) for total in totals])
    present = _write_row(sheet, "Present cost, base case", [total.present_cost for total in totals], "total")
    _write_row(sheet, "More than Plan 1", [cost - present[0] for cost in present])

    sheet.heading("Cash in the base case, not discounted")
    for year, amounts in enumerate(zip(*(total.cash_by_year for total in totals), strict=True), 1):
        _write_row(sheet, f"Cash, year {year}", amounts)
        if year == 1:
            _write_row(sheet, "    of which today", [total.paid_today for total in totals])

    sheet.heading("Over all simulations. These values are fixed, so rebuild the book to change them")
    _write_row(sheet, "Present cost, average", [plan.present_cost.mean for plan in plans])
    _write_row(sheet, "10th percentile (P10)", [plan.present_cost.p10 for plan in plans])
    _write_row(sheet, "Median (P50)", [plan.present_cost.p50 for plan in plans])
    _write_row(sheet, "90th percentile (P90)", [plan.present_cost.p90 for plan in plans])
    sheet.line("Simulations in which it is cheapest")
    for column, plan in enumerate(plans, 1):
        if plan.allowed:
            sheet.number(column, plan.win_share, "percent")


def _introduction(result: Decision) -> list[str]:
    goal = "90th-percentile" if result.team.money.minimise == "p90" else "average"
    who = "Unless you can get your own plan, we" if result.is_beaten else "We"
    advice = f"{who} recommend Plan 1 for its {goal} cost in our simulations: {option_text(result.capacity)}."
    if result.too_close_to_call:
        advice += " It is too close to call against Plan 2."
    texts = [advice]
    if result.question == "project":
        texts.insert(0, f"Caution: {EXAMPLE_FLEET.text} Do not spend on it.")
    else:
        texts += [f"Caution: {note.text}" for note in result.notes if note.is_caution]
    if result.defaults:
        texts.append(
            f"This uses defaults, not your own numbers, for: {'; '.join(guess.label for guess in result.defaults[:6])}."
        )
    texts.append(
        "The base case below puts every input at its most likely value. Change a blue cell on another sheet, and the "
        "costs update. What a plan signs, today or later, changes only if you edit that plan's sheet."
    )
    return texts


def _height(text: str, width: int) -> float:
    """Of a row in which the text wraps. Spreadsheets do not fit merged cells by themselves."""
    return _LINE_HEIGHT * math.ceil(len(text) / width) + 3


def _write_paragraph(sheet: Worksheet, text: str, last_column: int) -> None:
    sheet.line()
    sheet.page.merge_range(sheet.row, 0, sheet.row, last_column, "", sheet.formats["paragraph"])
    sheet.text(0, text, "paragraph")
    sheet.page.set_row(sheet.row, _height(text, _LABEL_WIDTH + _PLAN_WIDTH * last_column))


def _write_row(sheet: Worksheet, label: str, amounts: Iterable[Operand], style: str = "money") -> list[Formula]:
    sheet.line(label, "bold" if style == "total" else "label")
    return [sheet.number(column, amount, style) for column, amount in enumerate(amounts, 1)]
