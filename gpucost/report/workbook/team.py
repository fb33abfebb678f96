"""The Team sheet: the cost of each workload, and of them all."""

from gpucost._words import count
from gpucost.capacity.futures import RENTS
from gpucost.capacity.words import month_text
from gpucost.chapters.workloads import Whole
from gpucost.report.workbook.formula import Formula, added, max_
from gpucost.report.workbook.sheets import Worksheet


def write_team(sheet: Worksheet, whole: Whole, fleet_costs: dict[str, Formula]) -> None:
    team = whole.team
    sheet.widths(46, 18, 18, 12, 18, 18)
    sheet.line(f"All workloads of {team.team}, in {team.currency}", "title")
    sheet.line("Each ongoing workload has its own numbered sheets. Workloads do not share idle GPUs.", "note")
    sheet.line("Discount rate, for the runs")
    rate = sheet.number(1, team.money.discount_rate, "percent", is_input=True)
    sheet.line("Trend in rental prices, for the runs")
    trend = sheet.number(1, team.value(RENTS).likely, "percent", is_input=True)
    sheet.line()
    period = f"Present cost over {count(team.money.horizon_months, 'month')}"
    sheet.header(
        [period, "Base case", "Average (fixed)", "Month", "A run today", "Paid by credit"], numbers=range(1, 6)
    )
    likely = []
    for number, answer in enumerate(whole.answers, 1):
        sheet.line(f"{number}. {answer.name}")
        sheet.number(2, answer.mean, "money")
        if answer.advice:
            likely.append(sheet.number(1, fleet_costs[answer.name], "money"))
        for run in answer.runs:
            plan = run.chosen.plan
            more = f", and {count(len(run.carried), 'later run')}" if run.carried else ""
            sheet.line(f"    {run.step.gpus:,} {plan.gpu} at {plan.provider}, in {month_text(run.month)}{more}")
            month = sheet.number(3, run.month, "months", is_input=True)
            cost = sheet.number(4, run.cost_before_credit, "money", is_input=True)
            credit = sheet.number(5, plan.credit.mean, "money", is_input=True)
            cash = max_(cost * (1 + trend) ** (month / 12) - credit, 0)
            likely.append(sheet.number(1, cash / (1 + rate) ** ((month + 1) / 12), "money"))
    if whole.unshared:
        sheet.line("GPUs that you have but do not need")
        likely.append(sheet.number(1, whole.unshared_cost, "money", is_input=True))
        sheet.number(2, whole.unshared_cost, "money")
    sheet.line("The whole team", "bold")
    sheet.number(1, added(likely), "total")
    sheet.number(2, whole.present_cost.mean, "total")
    for label, amount in (("P10", whole.present_cost.p10), ("P90", whole.present_cost.p90)):
        sheet.line(f"    {label} over all simulations (fixed)")
        sheet.number(2, amount, "money")
