"""The Team sheet: the cost of each workload, and of them all."""

from gpucost._words import count
from gpucost.capacity.futures import RENTS
from gpucost.capacity.words import month_text
from gpucost.chapters.runs import Payment
from gpucost.chapters.workloads import Whole
from gpucost.report.workbook.formula import Formula, added, max_
from gpucost.report.workbook.sheets import Worksheet


def write_team(sheet: Worksheet, whole: Whole, fleet_costs: dict[str, Formula]) -> None:
    team = whole.team
    sheet.widths(56, 18, 18, 16, 16, 18, 18)
    sheet.line(f"All workloads of {team.team}, in {team.currency}", "title")
    sheet.line("Each ongoing workload has its own numbered sheets. Workloads do not share idle GPUs.", "note")
    sheet.line("Discount rate, for the runs")
    rate = sheet.number(1, team.money.discount_rate, "percent", is_input=True)
    sheet.line("Trend in rental prices, for the runs")
    trend = sheet.number(1, team.value(RENTS).likely, "percent", is_input=True)
    sheet.line()
    period = f"Present cost over {count(team.money.horizon_months, 'month')}"
    headings = [period, "Base case", "Average (fixed)", "Priced in month", "Paid in month", "At today's prices"]
    sheet.header([*headings, "Paid by credit"], numbers=range(1, 7))
    likely = []
    for number, answer in enumerate(whole.answers, 1):
        sheet.line(f"{number}. {answer.name}")
        sheet.number(2, answer.mean, "money")
        if answer.advice:
            likely.append(sheet.number(1, fleet_costs[answer.name], "money"))
        for run in answer.runs:
            plan, gpus = run.chosen.plan, run.chosen.size.gpus
            more = f", and {count(len(run.carried), 'later run')}" if run.carried else ""
            sheet.line(f"    {gpus:,} {plan.gpu} at {plan.provider}, in {month_text(run.start)}{more}")
            for payment in run.payments(team.money.horizon_months):
                if payment.cost:
                    sheet.line(f"        {payment.purpose}")
                    likely.append(_write_payment(sheet, payment, rate, trend))
    if whole.unshared:
        sheet.line("GPUs that you have, outside the ongoing workloads")
        likely.append(sheet.number(1, whole.unshared_cost, "money", is_input=True))
        sheet.number(2, whole.unshared_cost, "money")
    sheet.line("The whole team", "bold")
    sheet.number(1, added(likely), "total")
    sheet.number(2, whole.present_cost.mean, "total")
    for label, amount in (("P10", whole.present_cost.p10), ("P90", whole.present_cost.p90)):
        sheet.line(f"    {label} over all simulations (fixed)")
        sheet.number(2, amount, "money")


def _write_payment(sheet: Worksheet, payment: Payment, rate: Formula, trend: Formula) -> Formula:
    priced_month = sheet.number(3, payment.priced_month, "months", is_input=True)
    paid_month = sheet.number(4, payment.paid_month, "months", is_input=True)
    cost = sheet.number(5, payment.cost, "money", is_input=True)
    credit = sheet.number(6, payment.credit, "money", is_input=True)
    cash = max_(cost * (1 + trend) ** (priced_month / 12) - credit, 0)
    return sheet.number(1, cash / (1 + rate) ** (paid_month / 12), "money")
