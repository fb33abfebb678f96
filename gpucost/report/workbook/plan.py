"""One plan's sheet: a block for each holding, then what they share, then the total."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from gpucost.capacity.ledger import WAITING
from gpucost.capacity.plans import CapacityPlan
from gpucost.capacity.words import option_text, plan_label, sentence_case
from gpucost.report.workbook.assumptions import SharedInputs
from gpucost.report.workbook.credits import write_credits
from gpucost.report.workbook.demand import DemandCells
from gpucost.report.workbook.formula import Formula, added, if_, max_, min_, sum_, sumif
from gpucost.report.workbook.holdings import HoldingWriter
from gpucost.report.workbook.overflow import write_overflow
from gpucost.report.workbook.running import write_running
from gpucost.report.workbook.sheets import MonthlySheet, PaymentRow, span

PAYMENT_LABELS = {
    "held": "Existing contracts and servers",
    "committed": "Contracts, signed today or later",
    "purchase": "Purchases and loans",
    "support": "Support",
    "staff": "Staff",
    "site": "Power, cooling and space",
    "resale": "Resale, or value left",
    "on_demand": "On demand",
    "spot": "Spot",
    "data": "Moving and storing the data",
    "credits": "Credits",
    WAITING: "Work that waits for a GPU (not cash)",
}


@dataclass(frozen=True, kw_only=True)
class PlanTotals:
    """As the summary refers to them."""

    present_cost: Formula
    parts: dict[str, Formula]  # of the present cost, by the ledger's names
    paid_today: Formula
    cash_by_year: list[Formula]


def write_plan(
    sheet: MonthlySheet, plan: CapacityPlan, currency: str, inputs: SharedInputs, demand: DemandCells
) -> PlanTotals:
    situation = plan.trial.situation
    sheet.line(f"{sheet.page.name}: {plan_label(plan)}", "title")
    advice = sentence_case(option_text(plan))
    sheet.line(f"{advice}. In {currency}, in the base case. Payments fall today or at a month's end.", "note")
    sheet.line(
        "Blue cells are yours to change. One that comes from another sheet can be changed there for every plan, or "
        "typed over here for one contract or purchase. The total is at the bottom.",
        "note",
    )
    sheet.calendar("Value", "Present cost")
    sheet.discount_factor = sheet.monthly(
        "Discount factor", lambda m: (1 + inputs["discount_rate"]) ** (-sheet.month[m] / 12), "ratio", today=True
    )

    blocks = HoldingWriter(sheet, situation, inputs, demand).write_all(plan.trial.holdings)
    running = write_running(sheet, situation.site, inputs, demand, blocks)
    hourly_bills, other_bills = write_overflow(sheet, situation, inputs, demand, blocks)
    rows: dict[str, list[PaymentRow]] = defaultdict(list)
    for payments in (*(block.payments for block in blocks), running, other_bills):
        for name, row in payments.items():
            rows[name].append(row)
    for rate, row in hourly_bills.items():
        rows[rate.mode].append(row)
    if situation.credits:
        rows["credits"] = write_credits(sheet, situation, inputs, blocks, hourly_bills)
    if not situation.limits.may_rent:
        rows[WAITING] += rows.pop("data", [])
    return _write_totals(sheet, rows, [block.on_signing for block in blocks if block.on_signing])


def _write_sum(sheet: MonthlySheet, label: str, rows: Sequence[PaymentRow]) -> PaymentRow:
    return sheet.payments(label, lambda m: added(row[m] for row in rows), today=True)


def _write_totals(
    sheet: MonthlySheet, rows: dict[str, list[PaymentRow]], on_signing: Sequence[tuple[Formula, Formula]]
) -> PlanTotals:
    sheet.heading("All payments")
    parts = {name: _write_sum(sheet, label, rows[name]) for name, label in PAYMENT_LABELS.items() if name in rows}
    total = sheet.payments("Total", lambda m: sum_(span([row[m] for row in parts.values()])), today=True, style="total")
    sheet.monthly("Total × discount factor", lambda m: total[m] * sheet.discount_factor[m], "money", today=True)
    cash = total
    if WAITING in parts:
        cash = sheet.payments(
            "Cash: the total, less work that waits", lambda m: total[m] - parts[WAITING][m], today=True
        )
    return PlanTotals(
        present_cost=sheet.exported(total.present_cost),
        parts={name: sheet.exported(row.present_cost) for name, row in parts.items()},
        paid_today=sheet.exported(cash[0]),
        cash_by_year=[sheet.exported(cell) for cell in _write_years(sheet, cash, on_signing)],
    )


def _write_years(sheet: MonthlySheet, cash: PaymentRow, on_signing: Sequence[tuple[Formula, Formula]]) -> list[Formula]:
    """What is paid on signing, on the day that a year ends, belongs to the next year."""
    year = sheet.monthly("Year", lambda m: max(m - 1, 0) // 12 + 1, "plain", today=True)
    years = range(1, int(year.values[-1]) + 1)
    moved = {}
    for number in years[1:]:
        month = 12 * (number - 1)
        paid = added(if_(signed.equals(month), amount) for signed, amount in on_signing)
        label = f"Paid on signing as year {number} begins"
        moved[number] = sheet.value(label, min_(paid, max_(cash[month], 0)), "money")
    totals = []
    for number in years:
        total = sumif(year.whole, number, cash.whole) + moved.get(number, 0) - moved.get(number + 1, 0)
        totals.append(sheet.value(f"Cash, year {number}", total, "money"))
    return totals
