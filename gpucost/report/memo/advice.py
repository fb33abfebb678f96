"""The memo's answer: what to sign today, or how to choose where two plans are level."""

import numpy as np

from gpucost._html import Html, bullets, prose, strong
from gpucost._notes import BetterPlan, Condition
from gpucost._words import count, listed, money, number, percent
from gpucost.capacity.holdings import Step
from gpucost.capacity.owning import Server
from gpucost.capacity.plans import CapacityPlan
from gpucost.capacity.words import (
    by_the_hour,
    holding_text,
    month_text,
    more_later_text,
    option_text,
    overflow_text,
    step_text,
    waiting_text,
)
from gpucost.chapters.decision import Decision
from gpucost.report.memo.shared import SPOT_NEEDS, credit_text, uses_spot


def advice(result: Decision) -> Html:
    best = result.capacity
    currency = result.team.currency
    today = strong("sign nothing today")
    if best.signed_today:
        today = listed(_priced(step, best, currency) for step in best.signed_today)
    rest = [_overflow(result), waiting_text(best), credit_text(best, currency)]
    if best.kept:
        rest.insert(0, f"Keep {listed(map(holding_text, best.kept))}.")
    conditions = [note.text for note in result.notes if isinstance(note, Condition)]
    cost = [_against_nothing_new(result), _what_it_pays_for(best), more_later_text(best), *conditions]
    better = [strong(note.text) for note in result.notes if isinstance(note, BetterPlan)]
    opening = f"For {result.team.team}"
    if better:
        opening = "The rest of this memo assumes that you cannot get that plan. In that case"
    if not result.is_a_toss_up:
        return prose(*better) + prose(f"{opening}: {today}.", *rest) + prose(*cost)

    margin = money(abs(result.runner_up.present_cost.mean - best.present_cost.mean), currency)
    lead = f"{opening}, it is {strong('too close to call')} between two plans, {margin} apart on average."
    plans = bullets([f"Plan A: {today}.", f"Plan B: {strong(option_text(result.runner_up))}."])
    choosing = prose(_how_to_choose(best, result.runner_up, currency))
    return prose(*better) + prose(lead) + plans + choosing + prose(*rest, *cost)


def _how_to_choose(first: CapacityPlan, second: CapacityPlan, currency: str) -> str:
    plans = {"A": first, "B": second}
    freer, bound = sorted(plans, key=lambda name: plans[name].signed_for)
    safer, riskier = sorted(plans, key=lambda name: plans[name].present_cost.p90)
    owed = f"{money(plans[freer].signed_for, currency)} instead of {money(plans[bound].signed_for, currency)}"
    text = f"To stay flexible, take plan {strong(freer)}: it commits you to {owed}."
    spared = plans[bound].signed_for - plans[freer].signed_for
    if not spared:
        text = "Both commit you to the same sum."
    elif plans[freer].present_cost.mean - plans[bound].present_cost.mean > spared:
        text = f"Take plan {strong(bound)}: plan {freer} commits you to {owed}, but costs more than that spares you."
    saving = plans[riskier].present_cost.p90 - plans[safer].present_cost.p90
    if saving < 0.5:
        return text
    return f"{text} In a bad case (1 chance in 10), plan {strong(safer)} costs {money(saving, currency)} less."


def _against_nothing_new(result: Decision) -> str:
    best = result.capacity.present_cost.mean
    name = "Plan A" if result.is_a_toss_up else "This"
    cost = strong(money(best, result.team.currency))
    text = f"{name} costs about {cost} over {count(result.team.money.horizon_months, 'month')}"
    if result.team.money.discount_rate:
        text += " in today's money"
    saving = result.nothing_new.present_cost.mean - best
    amount = money(abs(saving), result.team.currency)
    if not result.nothing_new.trial.situation.queue:
        return f"{text}."
    if not result.nothing_new.trial.serves_enough:
        waits = percent(result.nothing_new.unserved_fraction)
        return f"{text}. If you signed nothing new, {waits} of the work would wait for a GPU."
    if not result.nothing_new.allowed:
        side = "less" if saving > 0 else "more"
        return f"{text}, {amount} {side} than renting by the hour, which your requirements rule out."
    if saving < max(0.001 * best, 0.5):  # too little to be called a saving
        return f"{text}."
    if not result.capacity.signed_today:
        later = "later" if result.capacity.later_steps else "later if demand or prices change"
        return f"{text}. That assumes you sign {later}, which costs {strong(f'{amount} less')} than never signing."
    renting = f"renting {by_the_hour(result.nothing_new)}"
    return f"{text}, which is {strong(f'{amount} less')} than signing nothing new and {renting}."


def _what_it_pays_for(plan: CapacityPlan) -> str:
    situation = plan.trial.situation
    scale = situation.uncertainty.likely_scale
    mean = number(situation.demand.mean * np.mean(scale * situation.uncertainty.typical.surprise))
    today = number(situation.demand.mean * scale[0])
    when = " around the clock"
    if situation.demand.levels.size > 1:
        peak = situation.demand.peak * scale[0]
        if situation.demand.readings and situation.demand.series:  # its shape may be that of quieter months
            peak = min(peak, max(situation.demand.series.gpus.max(), situation.demand.mean * scale[0]))
        when = f" on average, and we allow for peaks of {number(peak)}"
    text = f"Today's demand is {today} {situation.unit_gpu} GPUs{when}"
    if today == mean:
        return f"{text}."
    return f"{text}. Demand may change, and over the whole period our simulations average {mean}."


def _priced(step: Step, plan: CapacityPlan, currency: str) -> str:
    price = money(step.price, currency)
    if step.action == "commit":
        arrivals = [each.start_month for each in plan.signed_today if each.action == "buy"]
        is_a_stopgap = step.start_month + step.term_months in arrivals
        return f"{strong(step_text(step))} ({price} a GPU-hour{', until the servers arrive' if is_a_stopgap else ''})"
    servers = [source for source in plan.trial.policy.today if isinstance(source, Server) and source.gpu == step.gpu]
    node_gpus = min(servers, key=lambda server: abs(server.price - step.price)).node_gpus
    terms = f"{count(step.gpus / node_gpus, 'server')} of {node_gpus}, at {price} a server"
    if step.start_month:
        terms += f", in service in {month_text(step.start_month)}"
    return f"{strong(step_text(step))} ({terms})"


def _overflow(result: Decision) -> str:
    plan = result.capacity
    situation = plan.trial.situation
    if not situation.limits.may_rent:
        return "Rent nothing."
    if not situation.queue:
        if any(offer.on_demand_per_gpu_hour for offer in result.team.loaded.offers):
            return "None of your hourly quotes can take this work, for the reasons in the table of quotes below."
        return "You gave no hourly price, so nothing is rented by the hour."
    text = f"Rent {'the rest' if plan.kept or plan.signed_today else 'what you need'} {overflow_text(plan)}."
    return f"{text} {SPOT_NEEDS}" if uses_spot(plan) else text
