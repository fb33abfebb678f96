"""The memo's table of costs, and its small print."""

import math
from collections.abc import Iterable

from gpucost._words import count, money, percent
from gpucost.capacity.plans import LEVEL_WITHIN, CapacityPlan
from gpucost.chapters.decision import Decision
from gpucost.report.html import Html, box, prose, strong, table
from gpucost.report.options import plan_label, sentence_case
from gpucost.scenario import Scenario

_YEARS = 4  # rows of cash; later years share the last
_OWN_PLANS = 2


def costs(scenario: Scenario, result: Decision) -> Html:
    columns = [("Recommended:\n", result.capacity)]
    columns.append(("Runner-up:\n" if result.runner_up.allowed else "For comparison:\n", result.runner_up))
    columns += [("Your plan:\n", plan) for plan in result.own_plans[:_OWN_PLANS]]
    if not any(math.isclose(plan.present_cost.mean, result.all_on_demand.present_cost.mean) for _, plan in columns):
        columns.append(("", result.all_on_demand))
    plans = [plan for _, plan in columns]
    horizon = scenario.money.horizon_months

    def amounts(values: Iterable[float]) -> list[str]:
        return [money(value, scenario.currency) for value in values]

    rows = {
        "Present cost, on average": [strong(text) for text in amounts(plan.present_cost.mean for plan in plans)],
        "Good future (P10)": amounts(plan.present_cost.p10 for plan in plans),
        "Middling future (P50)": amounts(plan.present_cost.p50 for plan in plans),
        "Bad future (P90)": amounts(plan.present_cost.p90 for plan in plans),
        "Regret in a bad future": [money(p.p90_regret, scenario.currency) if p.allowed else "–" for p in plans],
        "Futures that it wins": [percent(plan.win_share) if plan.allowed else "–" for plan in plans],
    }
    if any(plan.signed_for for plan in plans):
        rows["Owed on signing"] = amounts(plan.signed_for for plan in plans)
    if any(plan.paid_today for plan in plans):
        rows["Paid today"] = amounts(plan.paid_today for plan in plans)
    years = len(result.capacity.cash_by_year)
    for year in range(min(years, _YEARS)):
        last = years if year == _YEARS - 1 else year + 1
        end = min(12 * last, horizon)
        name = f"year {year + 1}" if end == 12 * (year + 1) else f"months {12 * year + 1} to {end}"
        rows[f"Likely cash, {name}"] = amounts(sum(plan.cash_by_year[year:last]) for plan in plans)

    header = ["", *(role + sentence_case(plan_label(plan)) for role, plan in columns)]
    return table(header, [[name, *cells] for name, cells in rows.items()]) + box("small", _small_print(scenario, plans))


def _small_print(scenario: Scenario, plans: list[CapacityPlan]) -> Html:
    sentences = [
        f"Present cost is {count(scenario.money.horizon_months, 'month')} of payments, discounted to today. A tenth "
        "of the simulated futures cost less than P10, half less than P50, and a tenth more than P90. Regret is the "
        f"cost above the plan that turned out best. Plans within {percent(LEVEL_WITHIN)} share a win."
    ]
    if sum(plan.win_share for plan in plans if plan.allowed) < 0.99:
        sentences.append("Plans that are not shown win the other futures.")
    if any(step.action == "buy" for plan in plans for step in plan.signed_today):
        sentences.append("A purchase includes its network, storage and cooling.")
    if scenario.holdings:
        sentences.append("Every plan includes what you still owe on your holdings.")
    if scenario.money.after_horizon == "continues":
        sentences.append("Contracts and servers are charged only for their months inside the horizon.")
    else:
        if any(step.action == "buy" for plan in plans for step in plan.steps):
            sentences.append("An owner's last year is net of selling the servers.")
        ends = [step.start_month + step.term_months for p in plans for step in p.steps if step.action == "commit"]
        if max(ends, default=0) > scenario.money.horizon_months:
            sentences.append("The last year includes all that contracts owe beyond it.")
    if scenario.requirements.data_stays_on_site:
        sentences.append("Work that waits for a GPU counts at the rent in the present cost, not in the cash.")
    return prose(*sentences)
