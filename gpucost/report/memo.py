"""The one-page memo."""

import itertools
import math
from collections.abc import Iterable

from gpucost._notes import StandIn
from gpucost._words import count, duration, listed, money, number, percent
from gpucost.capacity.holdings import Step
from gpucost.capacity.plans import LEVEL_WITHIN, CapacityPlan, win_shares
from gpucost.capacity.targets import Target
from gpucost.chapters import spot
from gpucost.chapters.decision import Decision, study
from gpucost.chapters.decision.constraints import signed_places
from gpucost.report.html import NOTHING, Html, box, bullets, heading, prose, strong, table
from gpucost.report.inputs import price_age
from gpucost.report.options import (
    flip_text,
    month_text,
    option_text,
    overflow_text,
    plan_label,
    rate_text,
    sentence_case,
    step_text,
)
from gpucost.report.plans import plan_text
from gpucost.scenario import Scenario
from gpucost.training.bills import market
from gpucost.training.plans import Plan
from gpucost.training.requirements import requirement_text
from gpucost.training.run import best_firm_interval, close_enough

CONSTRAINTS = {
    "fabric": "the fabric",
    "checkpoint_storage": "checkpoint storage",
    "data_location": "the data's location",
    "deadline": "the deadline",
}
_YEARS = 4  # rows of cash; later years share the last
_LINES = 3  # of flips, and of quotes
_DATES = 4
_OWN_PLANS = 2
_LONG = 2900  # characters, beyond which the memo is printed smaller


def memo(scenario: Scenario) -> Html:
    result = study(scenario)
    currency = scenario.currency
    levers = box("column", heading("What would flip it") + _flips(result, currency))
    levers += box("column", heading("What a losing GPU-hour must fall to") + _quotes(result, currency))
    page = (
        box("warning", _warning(result))
        + box("answer", _advice(scenario, result) + _own_plans(result, currency))
        + heading("What follows, if demand is as expected")
        + _outlook(result.capacity)
        + heading("What it costs")
        + _costs(scenario, result)
        + box("columns", levers)
        + heading("What binds")
        + _limits(scenario, result)
        + _job(scenario, result)
        + heading("Before you sign")
        + _next(scenario, result)
    )
    is_long = len(" ".join(page.text.split())) > _LONG
    return box("memo gpucost-long" if is_long else "memo", page)


def _warning(result: Decision) -> Html:
    names = listed((guess.label for guess in result.defaults), most=4)
    defaults = ""
    if any(guess.basic for guess in result.defaults):
        defaults = f"{strong('This memo rests on defaults')} for {names}. Do not spend on it yet."
    elif result.defaults:
        defaults = f"{strong('This memo rests partly on defaults')}, for {names}."
    return prose(defaults, *(note.text for note in result.notes if note.is_caution and not isinstance(note, StandIn)))


def _advice(scenario: Scenario, result: Decision) -> Html:
    best = result.capacity
    situation = best.trial.situation
    if best.signed_today:
        prices = listed(_price_text(step, scenario.currency) for step in best.signed_today)
        sentences = [f"For {scenario.team}, today: {strong(option_text(best))}.", f"That is {prices}."]
    else:
        sentences = [f"For {scenario.team}: {strong('sign nothing today')}."]
    if kept := [step_text(step).removeprefix("keep ") for step in best.steps if step.action == "keep"]:
        sentences.append(f"Keep {listed(kept)}.")
    if not situation.limits.may_rent:
        sentences.append("Rent nothing.")
    else:
        sentences.append(f"Take {'the rest' if kept or best.signed_today else 'it all'} {overflow_text(situation)}.")
    if "credits" in best.trial.ledger.payments:
        saved = -best.trial.ledger.payments["credits"].sum()
        sellers = listed(dict.fromkeys(credit.provider for credit in situation.credits))
        if saved >= 1:
            sentences.append(
                f"First rent from {sellers} while your credit lasts; it saves {money(saved, scenario.currency)}."
            )
    return prose(*sentences, _margin(result, scenario.currency))


def _price_text(step: Step, currency: str) -> str:
    if step.action == "commit":
        return f"{money(step.price, currency)} a GPU-hour at {step.provider}"
    arrival = f", in service in {month_text(step.start_month)}" if step.start_month else ""
    return f"{money(step.price, currency)} a server{arrival}"


def _margin(result: Decision, currency: str) -> str:
    best, second = result.capacity, result.runner_up
    if not second.allowed:
        return "It is the only plan that your requirements leave."
    saving = money(second.present_cost.mean - best.present_cost.mean, currency)
    if not result.too_close_to_call:
        return f"On average that is {saving} cheaper than the runner-up."
    ahead = percent(win_shares([best.trial, second.trial])[0])
    return (
        f"It is {strong('too close to call')}: it beats the runner-up by {saving} on average, and wins only {ahead} "
        "of the futures against it. Let flexibility or certainty of supply decide."
    )


def _own_plans(result: Decision, currency: str) -> Html:
    sentences = []
    for plan in result.own_plans:
        extra = plan.present_cost.mean - result.capacity.present_cost.mean
        side = "more" if extra >= 0 else "less"
        sentence = f"Your plan “{plan.name}” costs {strong(f'{money(abs(extra), currency)} {side}')} on average"
        if plan.idle_fraction >= 0.2:
            sentence += f", and leaves {percent(plan.idle_fraction)} of the GPUs idle at first"
        if not plan.allowed:
            sentence += "; it breaks one of your requirements"
        sentences.append(sentence + ".")
    return prose(*sentences)


def _outlook(plan: CapacityPlan) -> Html:
    """What ends and what is signed, by month; then the next review."""
    situation = plan.trial.situation
    events = [(step.signed_month, step_text(step)) for step in plan.later_steps]
    for step in plan.steps:
        if step.action == "keep" and step.term_months < situation.horizon:
            events.insert(0, (step.term_months, f"{step_text(step).removeprefix('keep ')} end"))
    lines = [
        f"{strong(month_text(month))}: {'; '.join(text for _, text in group)}."
        for month, group in itertools.groupby(sorted(events, key=lambda event: event[0]), key=lambda event: event[0])
    ]
    more = f"{count(len(lines) - _DATES, 'later date')} follow under this memo." if len(lines) > _DATES + 1 else ""

    idle = ""
    if plan.idle_gpus >= 0.05:
        idle = (
            f"On day one, {percent(plan.idle_fraction)} of what you hold sits idle on average: "
            f"{number(plan.idle_gpus, 2)} {situation.unit_gpu}."
        )
    elif any(step.start_month == 0 for step in plan.steps):
        idle = "On day one, nothing that you hold sits idle."
    review = ""
    if plan.review_month:
        review = f"Look again in {strong(month_text(plan.review_month))}."
    if plan.review_month and plan.add_at_gpus:
        expected = situation.demand.mean * situation.uncertainty.likely_scale[plan.review_month]
        review += (
            f" Add more then if demand averages over {strong(f'{number(plan.add_at_gpus)} {situation.unit_gpu}')}; "
            f"{number(expected)} is expected."
        )
    later = "Only today's signatures are advice." if plan.later_steps else "Nothing more needs signing."
    return bullets(lines[:_DATES] if more else lines) + prose(more, later, idle, review)


def _costs(scenario: Scenario, result: Decision) -> Html:
    columns = [("Recommended:\n", result.capacity), ("Runner-up:\n", result.runner_up)]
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


def _flips(result: Decision, currency: str) -> Html:
    if not result.flips:
        return prose("No one input, within plausible values.")
    return bullets(flip_text(flip, currency) for flip in result.flips[:_LINES])


def target_price(target: Target, currency: str) -> str:
    """Rounded down, so that it does win."""
    price = target.wins_below_per_gpu_hour
    return money(math.floor(100 * price - 1e-6) / 100 if price >= 0.1 else price, currency)


def _quotes(result: Decision, currency: str) -> Html:
    if not result.capacity.trial.situation.limits.may_rent:
        return prose("No rental can win at any price.")
    if not result.targets:
        return prose("No other quote is within reach of winning.")
    return bullets(
        f"{rate_text(target.rate)}: {strong(target_price(target, currency))}, from "
        f"{money(target.price_per_gpu_hour, currency)}"
        for target in result.targets[:_LINES]
    )


def _limits(scenario: Scenario, result: Decision) -> Html:
    sentences = [
        f"{strong(sentence_case(CONSTRAINTS[check.constraint]))}: {check.finding}."
        for check in result.checks
        if check.binds
    ]
    if not sentences:
        sentences.append(
            strong("Nothing but price and your requirements." if result.requirements else "Nothing but price.")
        )
    for requirement in result.requirements:
        costs = []
        if requirement.capacity_cost >= 0.5:
            costs.append(f"{money(requirement.capacity_cost, scenario.currency)} in present cost")
        if requirement.job_cost >= 0.005:
            costs.append(f"{money(requirement.job_cost, scenario.currency)} on the job in hand")
        sentence = (
            f"Requiring that {requirement_text(scenario, requirement.key)} costs {strong(listed(costs) or 'nothing')}"
        )
        if costs and option_text(requirement.instead) != option_text(result.capacity):
            sentence += f"; without it you would {option_text(requirement.instead)}"
        sentences.append(sentence + ".")
    return prose(*sentences)


def _job(scenario: Scenario, result: Decision) -> Html:
    job, plan = result.job, result.job.plan
    name = f"{scenario.loaded.shape.name} on {count(scenario.job.gpus, 'GPU')}"
    places = signed_places(scenario, result.capacity.trial)
    room = next((place for place in places if place.gpus >= scenario.job.gpus), None)
    there = f"The job in hand, {name}, takes {duration(room.run.hours)} on the new GPUs." if room else ""
    if plan is None:
        if room:
            return prose(there, f"Checkpoint it every {duration(job.interval_minutes / 60)}.")
        return prose(f"The job in hand, {name}, {strong('does not fit')} on those servers.") if places else NOTHING

    only_terms = ""
    if all(bill.mode == "committed" for bill in market(scenario).bills):
        only_terms = "No quote would run it without a term."
    if plan.policy == "committed" and room:
        return prose(there, f"Checkpoint it every {duration(best_firm_interval(scenario, room.pace))}.", only_terms)
    lead = "To rent it by itself today" if room else f"To rent the job in hand, {name}"
    return prose(there, *_renting_the_job(scenario, plan, lead), only_terms)


def _renting_the_job(scenario: Scenario, plan: Plan, lead: str) -> list[str]:
    expected = f"Expect {duration(plan.hours.mean)} and {money(plan.cost.mean, scenario.currency)}"
    best_hours = best_firm_interval(scenario, plan.bill.pace)
    if plan.policy == "spot":
        expected += f", with a {percent(plan.late_chance)} chance of being late"
    if plan.bill.mode != "spot" and not close_enough(60 * best_hours / plan.interval_minutes):
        expected += f", or less with a checkpoint every {duration(best_hours)}"
    sentences = [
        f"{lead}: {strong(plan_text(plan))}, with a checkpoint every {duration(plan.interval_minutes / 60)}.",
        expected + ".",
    ]
    if plan.milestones:
        sentences.append("The switch is to on-demand, if it falls behind: check that those machines can be had.")
    if plan.policy == "committed":
        sentences.append("That is the whole term.")
    if not spot.study(scenario).acceptable:
        missed = "deadline" if plan.late_chance > scenario.spot.accepted_risk else "budget"
        sentences.append(strong(f"No offer meets its {missed}."))
    return sentences


def _next(scenario: Scenario, result: Decision) -> Html:
    steps = [guess.next_step for guess in result.defaults[:3]]
    first = f"Measure or get next: {'; '.join(steps)}." if steps else "Every input near enough to flip it is your own."
    return prose(first, price_age(scenario), "Tax and the supply of capacity are not modelled.")
