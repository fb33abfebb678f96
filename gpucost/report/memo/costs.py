"""What the memo's plans cost: a picture, how sure it is, and what it counts."""

import math

from gpucost._html import Html, prose, strong
from gpucost._words import count, money, percent
from gpucost.capacity.ledger import WAITING
from gpucost.capacity.notes import level_notes
from gpucost.capacity.plans import CapacityPlan, win_shares
from gpucost.capacity.words import by_the_hour, plan_label
from gpucost.chapters.decision import Decision
from gpucost.report.memo.bars import Bar, bars

_OWN_PLANS = 2
_MUCH_IDLE = 0.2
_NOTHING_NEW = "Signing nothing new"
_WITHOUT_BUYING = "Without buying"


def _compared(result: Decision) -> list[tuple[str, CapacityPlan]]:
    """The plans that the memo shows, each with its role."""
    roles = ["Best that we found" if result.is_beaten else "Recommended", "Next best"]
    if result.is_a_toss_up:
        roles = ["Plan A", "Plan B"]
    shown = [(roles[0], result.capacity)]
    if result.runner_up.allowed:
        shown.append((roles[1], result.runner_up))
    if result.capacity.owned_gpus and all(plan.trial.purchases for _, plan in shown):
        # What buying itself saves is measured against this one.
        shown += [(_WITHOUT_BUYING, plan) for plan in result.plans if plan.trial is result.found.renting]
    own_plans = sorted(result.own_plans, key=lambda plan: plan.present_cost.mean)
    shown += [("Your plan", plan) for plan in own_plans[:_OWN_PLANS]]
    unchanged = result.nothing_new
    is_shown = any(math.isclose(plan.present_cost.mean, unchanged.present_cost.mean) for _, plan in shown)
    if unchanged.trial.serves_enough and not is_shown:
        shown.append((_NOTHING_NEW, unchanged))
    return shown


def _label(role: str, plan: CapacityPlan, result: Decision) -> str:
    never_buys = plan.trial is result.found.renting and result.capacity.trial.purchases
    if never_buys and role != _WITHOUT_BUYING:
        return f"{plan_label(plan)}; never buy"
    if role != _NOTHING_NEW:
        return plan_label(plan) + _difference(plan, result)
    label = f"rent {by_the_hour(plan)}"
    if "spot" in plan.trial.ledger.payments:
        label += ", partly on spot"
    return label if plan.allowed else f"{label} (ruled out)"


def _difference(plan: CapacityPlan, result: Decision) -> str:
    """What tells a plan from another that would read the same."""
    if plan.name:
        return ""
    signs_nothing = not plan.signed_today and not plan.later_steps
    if signs_nothing and not math.isclose(plan.present_cost.mean, result.nothing_new.present_cost.mean):
        return ", unless demand or prices change"
    purchases = [step for step in plan.signed_today if step.action == "buy"]
    if purchases and plan_label(result.capacity) == plan_label(result.runner_up):
        return f", at {money(purchases[0].price, result.team.currency)} a server"
    return ""


def costs(result: Decision) -> Html:
    rows = []
    for role, plan in _compared(result):
        cost = plan.present_cost
        label = f"{role}: {_label(role, plan, result)}"
        amount = money(cost.mean, result.team.currency)
        rows.append(Bar(label=label, amount=amount, value=cost.mean, low=cost.p10, high=cost.p90))
    caption = (
        f"Each bar is the average cost of {count(result.team.money.horizon_months, 'month')}, in today's money. "
        "The line on it spans 80% of our simulations."
    )
    if WAITING in result.capacity.trial.ledger.payments:
        caption += " Work that waits for a GPU is counted at your highest hourly price, though you never pay that."
    own_plans = [_own_plan(plan, result.capacity, result.team.currency) for plan in result.own_plans]
    return bars(rows, caption) + prose(_cash(result), *own_plans)


def _cash(result: Decision) -> str:
    best = result.capacity
    currency = result.team.currency
    months = min(result.team.money.horizon_months, 12)
    period = "month" if months == 1 else f"{months} months"
    under = " under plan A" if result.is_a_toss_up else ""
    cash = strong(money(best.cash_by_year[0], currency))
    text = f"If all goes as expected, you pay {cash} in the next {period}{under}."
    if not best.signed_for:
        return text
    text += f" Signing commits you to {strong(money(best.signed_for, currency))}"
    if best.owned_gpus and result.team.owned.loan_fraction and result.team.owned.loan_rate:
        text += " before interest on the loan"
    credit = -best.trial.ledger.payments["credits"][0, 0] if result.team.credits else 0
    due = best.paid_today + credit
    from_credit = f" ({money(credit, currency)} from your credit)" if credit else ""
    if math.isclose(due, best.signed_for):
        return f"{text}, all due today{from_credit}."
    if due:
        return f"{text}, of which {money(due, currency)} is due today{from_credit}."
    return f"{text}, paid by the month."


def _own_plan(plan: CapacityPlan, best: CapacityPlan, currency: str) -> str:
    extra = plan.present_cost.mean - best.present_cost.mean
    side = "more" if extra >= 0 else "less"
    sentence = f"Your plan “{plan.name}” costs {strong(f'{money(abs(extra), currency)} {side}')} on average"
    if abs(extra) < 0.5:
        sentence = f"Your plan “{plan.name}” costs {strong('the same')}"
    if plan.idle_fraction >= _MUCH_IDLE:
        sentence += f", and leaves {percent(plan.idle_fraction)} of the GPUs idle at first"
    if not plan.trial.serves_enough:
        sentence += f"; {percent(plan.unserved_fraction)} of the work would wait for a GPU"
    elif not plan.allowed:
        sentence += "; it breaks one of your requirements"
    return f"{sentence}."


def how_sure(result: Decision) -> Html:
    best = result.capacity
    low = money(best.present_cost.p10, result.team.currency)
    high = money(best.present_cost.p90, result.team.currency)
    spread = f"Demand and prices can move. In 80% of our simulations, the cost is {strong(f'{low} to {high}')}."
    if low == high:
        spread = f"The cost has no range to speak of: it is {low} in at least 80% of our simulations."
    spread = " ".join([*(note.text for note in level_notes(best.trial.situation)), spread])
    if not result.runner_up.allowed:
        return prose(spread, "We found no other kind of plan that meets your requirements.")
    if result.team.money.minimise == "p90":
        return prose(spread, "As you asked, we chose the plan by its cost in a bad case (1 chance in 10).")
    if result.runner_up.signed_today == best.signed_today:
        return prose(spread, "The next best plan does the same today, and differs only later.")
    in_ten = round(10 * win_shares([best.trial, result.runner_up.trial])[0])
    often = "nearly every simulation" if in_ten == 10 else f"about {count(in_ten, 'simulation')} in 10"
    if result.is_a_toss_up:
        return prose(spread, f"Plan A is the cheaper of the two in {strong(often)}.")
    return prose(spread, f"This plan costs less than the next best in {strong(often)}.")


def what_is_counted(result: Decision) -> list[str]:
    """The small print of the bars."""
    team = result.team
    steps = [step for _, plan in _compared(result) for step in plan.steps]
    ends = [step.start_month + step.term_months for step in steps if step.action == "commit"]
    buys = any(step.action == "buy" for step in steps)
    period = count(team.money.horizon_months, "month")
    lines = []
    if buys:
        lines.append("A purchase includes its network, storage and cooling.")
    if team.holdings:
        lines.append("Every plan includes what you still owe on your current contracts and servers.")
    if team.money.after_horizon == "continues":
        lines.append(f"Contracts and servers that outlast the {period} are charged only for their use until then.")
    else:
        if buys:
            lines.append("We subtract what the servers would sell for at the end.")
        if max(ends, default=0) > team.money.horizon_months:
            lines.append(f"A contract that outlasts the {period} is charged in full.")
    if team.plans:
        lines.append("We assume that your own plans are later renewed or extended in the same way as ours.")
    return lines
