"""The memo's dates: what ends, what is likely to be signed, and when to look again."""

from collections import defaultdict
from itertools import groupby

from gpucost._html import Html, bullets, prose, strong
from gpucost._words import listed, number, percent
from gpucost.capacity.plans import CapacityPlan
from gpucost.capacity.words import holding_text, month_text, step_text

_MOST_MONTHS = 3  # that are named for one repeated step


def outlook(plan: CapacityPlan) -> Html:
    events = _endings(plan)
    for step in plan.later_steps:
        events[step.signed_month].append(step_text(step))
    lines = []
    for steps, group in groupby(sorted(events), key=lambda month: events[month]):
        months = [month_text(month) for month in group]
        when = listed(months)
        if len(months) > _MOST_MONTHS:
            when = f"{len(months)} times from {months[0]} to {months[-1]}"
        lines.append(f"{strong(when)}: {'; '.join(steps)}.")
    later = "You would not need to sign anything more."
    if plan.later_steps:
        later = "These later steps are a forecast, so do not sign them now. They assume that the quotes stay on offer."
    return bullets(lines) + prose(later, _idle(plan))


def _endings(plan: CapacityPlan) -> defaultdict[int, list[str]]:
    """What is held or signed today and ends inside the horizon, by month."""
    endings = defaultdict(list)
    for step in (*plan.kept, *plan.signed_today):
        end = step.start_month + step.term_months
        if end < plan.trial.situation.horizon:
            gpus = holding_text(step)
            endings[end].append(f"the contract for {gpus} ends" if step.provider else f"{gpus} are retired")
    return endings


def _idle(plan: CapacityPlan) -> str:
    if plan.idle_gpus < 0.05:
        return ""
    idle = f"{number(plan.idle_gpus, 2)} {plan.trial.situation.unit_gpu}"
    return f"At first, {percent(plan.idle_fraction)} of the capacity that you pay for is idle on average ({idle})."


def next_review(plan: CapacityPlan) -> str:
    """A plan that is spending credits may sign nothing for months, but the end of a holding cannot wait for it."""
    month = plan.review_month
    first_end = min(_endings(plan), default=None)
    if first_end and (month is None or first_end <= month):
        return f"Review this before {strong(month_text(first_end))}, when you lose some of your GPUs."
    return "" if month is None else f"Review this in {strong(month_text(month))}."
