"""What would change the memo's answer, and what to check before acting on it."""

import math

from gpucost._html import Html, bullets, prose, strong
from gpucost._notes import NextStep
from gpucost._words import count, listed, money, number, term_text, times
from gpucost.capacity.bargaining import Target
from gpucost.capacity.plans import CapacityPlan
from gpucost.capacity.words import flip_text, later_text, server_price_text, step_text
from gpucost.chapters.decision import MOST_FLIPS, MOST_TARGETS, Decision, RequirementCost
from gpucost.report.memo.outlook import next_review
from gpucost.report.memo.shared import ASK_THE_SELLER, replace_defaults
from gpucost.training.requirements import requirement_text
from gpucost.training.step_model import validated_gpus

_WORTH_SAYING = 0.99  # of the cost
_OBSTACLES = {
    "fabric": "The network between nodes slows the work",
    "checkpoint_storage": "Checkpoints are slow",
    "data_location": "The data is far from the GPUs",
    "deadline": "The deadline narrows the choice",
}


def changes(result: Decision) -> Html:
    if not result.is_complete:
        return prose("This has not been worked out yet.")
    currency = result.team.currency
    lines = [f"{flip_text(flip, currency)}." for flip in result.flips[:MOST_FLIPS]]
    lines += [target_text(target, currency) for target in result.targets[:MOST_TARGETS]]
    if result.server_to_quote:
        lines.append(server_price_text(result.server_to_quote, currency))
    lines += [_requirement(result, requirement) for requirement in result.requirements]
    if result.flips:
        return bullets(lines)
    holds = "If demand, a price or a speed is off by a plausible amount, the same kind of plan still wins."
    others = "That leaves what you can negotiate or decide yourself:" if lines else ""
    return prose(holds, others) + bullets(lines)


def target_text(target: Target, currency: str) -> str:
    price = target.wins_below_per_gpu_hour
    if price >= 0.1:
        price = math.floor(100 * price - 1e-6) / 100  # rounded down, so that it does win
    cut = f"from {money(target.price_per_gpu_hour, currency)} to {strong(money(price, currency))} a GPU-hour"
    if target.term_months:
        term = term_text(target.term_months)
        return f"If {target.provider} cuts its {target.gpu} on a {term} {cut}, sign that today as your main contract."
    if target.mode == "spot":
        return f"If {target.provider} cuts its spot {target.gpu} {cut}, use it for jobs that restart automatically."
    return f"If {target.provider} cuts its on-demand {target.gpu} {cut}, move your on-demand work there."


def first_checks(result: Decision) -> Html:
    lines = []
    if result.defaults:
        lines.append(replace_defaults(guess.next_step for guess in result.defaults))
    lines += [note.text for note in result.notes if isinstance(note, NextStep)]
    lines.append(_trial(result))
    for check in result.checks:
        is_required = check.constraint == "data_location" and result.team.requirements.data_stays_on_site
        is_of_the_example = check.constraint == "deadline" and not (result.job and result.job.is_given)
        if check.binds and not is_required and not is_of_the_example:
            lines.append(f"{strong(_OBSTACLES[check.constraint])}: {check.finding}.")
    lines.append(next_review(result.capacity))
    return bullets(filter(None, lines)) + ASK_THE_SELLER


def _trial(result: Decision) -> str:
    trial = result.gpu_trial
    if trial is None:
        return ""
    work = "your usual work"
    needed = f"{times(trial.wins_above_speed)} the speed of {result.demand_gpu}"
    if result.job:
        work = "the job"
        step = 1 if trial.wins_above_tokens_per_s_per_gpu < 2000 else 100
        tokens_per_s = number(math.ceil(trial.wins_above_tokens_per_s_per_gpu / step) * step, 5)
        needed = f"{tokens_per_s} tokens a second per GPU, which is {needed}"
    action = strong(f"Time {work} on {trial.gpu}")
    saving = money(trial.saving, result.team.currency)
    doubt = "" if trial.gpu in validated_gpus() else ", though no published run confirms that speed"
    pays = "" if trial.wins_at_any_speed else f" That GPU is the better choice if it runs at over {needed}."
    return (
        f"{action}. Until then, we assume a low speed.{pays} "
        f"At our best estimate, {times(trial.estimated_speed)}, you would save {saving} more{doubt}."
    )


def _requirement(result: Decision, requirement: RequirementCost) -> str:
    costs = []
    instead = ""
    if requirement.capacity_cost >= 0.5:
        period = count(result.team.money.horizon_months, "month")
        costs.append(f"{money(requirement.capacity_cost, result.team.currency)} over {period}")
        instead = _instead(requirement.instead, result.capacity)
    if requirement.job_cost >= 0.005 and result.job:
        costs.append(f"{money(requirement.job_cost, result.team.currency)} on one run of the job")
    if requirement.key == "money.minimise":
        safer = money(
            max(requirement.instead.present_cost.p90 - result.capacity.present_cost.p90, 0), result.team.currency
        )
        gain = f", and saves {safer} in a bad case" if costs else ""
        return f"Planning for a bad case costs {strong(listed(costs) or 'nothing')} on average{gain}.{instead}"
    required = requirement_text(result.team.requirements, requirement.key, result.team.currency)
    is_cheaper = result.capacity.present_cost.mean < _WORTH_SAYING * requirement.instead.present_cost.mean
    if is_cheaper and result.capacity.trial.situation.can_wait:
        return f"Your requirement that {required} lowers the cost only because more work may then wait for a GPU."
    return f"Your requirement that {required} costs {strong(listed(costs) or 'nothing')}.{instead}"


def _instead(plan: CapacityPlan, best: CapacityPlan) -> str:
    """How the plan without a requirement differs. That may be today, later or both."""
    later = later_text(plan)
    if plan.signed_today != best.signed_today:
        today = listed(map(step_text, plan.signed_today)) or "sign nothing"
    elif later and later != later_text(best):
        today = "do the same"
    else:
        return ""
    if later:
        return f" Without it, you would {today} today, and later {later}."
    return f" Without it, you would {today} today."
