"""The one-page memo."""

from collections.abc import Iterable

import numpy as np

from gpucost._notes import Note, as_note
from gpucost._words import count, duration, listed, money, number, percent
from gpucost.capacity.cash import Fleet, mostly_owned, uses_spot
from gpucost.capacity.demand import profile
from gpucost.capacity.fleet import CLEAR_WIN
from gpucost.capacity.futures import UNCERTAIN
from gpucost.capacity.negotiation import Target
from gpucost.capacity.owning import server
from gpucost.capacity.supply import spare_gpu_notes
from gpucost.chapters import spot
from gpucost.chapters.decision import Outlook, study
from gpucost.chapters.decision.constraints import signed_places
from gpucost.chapters.job_cost import low_price_notes
from gpucost.chapters.on_prem import horizon_notes
from gpucost.chapters.on_prem import study as on_prem
from gpucost.report.html import Html, box, bullets, heading, prose, strong, table
from gpucost.report.inputs import mode_text, price_age, sheet_notes
from gpucost.report.options import option_text, overflow_text, rate_text, sentence_case, uncertain_text
from gpucost.report.plans import plan_text
from gpucost.scenario import Scenario
from gpucost.training.bills import market
from gpucost.training.machines import mismatch_notes
from gpucost.training.requirements import requirement_text
from gpucost.training.run import best_firm_interval, close_enough

CONSTRAINTS = {
    "fabric": "the fabric",
    "checkpoint_storage": "checkpoint storage",
    "data_location": "the data's location",
    "deadline": "the deadline",
}
_YEARS = 4  # rows of cash; later years share the last
_QUOTES = 3
_LONG = 2900  # characters, beyond which the memo is printed smaller


def memo(scenario: Scenario) -> Html:
    levers = box("column", heading("What would flip it") + _flips(scenario))
    levers += box("column", heading("What a losing GPU-hour must fall to") + _quotes(scenario))
    page = (
        box("warning", _warning(scenario))
        + box("answer", _advice(scenario) + _job(scenario))
        + heading("What it costs")
        + _costs(scenario)
        + box("columns", levers)
        + heading("What binds")
        + _limits(scenario)
        + heading("Before you sign")
        + _next(scenario)
    )
    long = len(" ".join(page.text.split())) > _LONG
    return box("memo" + " gpucost-long" * long, page)


def _warning(scenario: Scenario) -> Html:
    guesses = study(scenario).defaults
    names = listed((guess.label for guess in guesses), most=4)
    doubts: list[Note | str] = [note for note in profile(scenario).notes if "too short" in as_note(note).text]
    doubts += sheet_notes(scenario, "by gpucost inspect")[:1]
    doubts += spare_gpu_notes(scenario) * (study(scenario).capacity.kind == "on_demand")
    doubts += horizon_notes(scenario, study(scenario).capacity.fleet) * (not scenario.requirements.no_purchase)
    doubts += mismatch_notes(scenario)
    if study(scenario).capacity.fleet.rents:
        doubts += low_price_notes(scenario)
    texts = [as_note(doubt).text for doubt in doubts]
    if any(guess.basic for guess in guesses):
        return prose(f"{strong('This memo rests on defaults')} for {names}. Do not spend on it yet.", *texts)
    return prose(f"{strong('This memo rests partly on defaults')}, for {names}." * bool(guesses), *texts)


def _advice(scenario: Scenario) -> Html:
    result, unit = study(scenario), scenario.currency
    best, second = result.capacity, result.runner_up
    rest = f" Take the rest {overflow_text(scenario)}." if best.fleet.rents else " Rent nothing."
    if best.kind == "on_demand":
        rest = f" Buy nothing and commit to nothing: take it all {overflow_text(scenario)}."
    terms = []
    if best.owned_gpus:
        speed = server(scenario).speed
        faster = f", whose GPUs each count as {number(speed, 2)} of those that you use" * (abs(speed - 1) > 0.1)
        ready = f", in service in {count(scenario.owned.delivery_months, 'month')}" * bool(
            scenario.owned.delivery_months
        )
        terms.append(
            f"{count(best.fleet.servers, 'server')} at {money(server(scenario).price, unit)} each{ready}{faster}"
        )
    if (rate := best.fleet.rate) and best.committed_gpus:
        terms.append(f"a contract at {money(rate.price_per_gpu_hour, unit)} a GPU-hour")
    elif rate:
        rest += f" If demand outgrows the servers, add a {mode_text('committed', rate.term_months)} at {rate.provider}."
    saving, ahead = second.present_cost.mean - best.present_cost.mean, np.mean(best.costs < second.costs)
    why = f"On average that is {money(saving, unit)} cheaper than the runner-up."
    if result.too_close_to_call:
        often = f", and is ahead of it in only {percent(ahead)} of the simulated futures" * bool(ahead < CLEAR_WIN)
        why = (
            f"It is {strong('too close to call')}: it beats the runner-up by "
            f"{percent(saving / second.present_cost.mean)} "
            f"on average{often}. Let flexibility or certainty of supply decide."
        )
    elif not second.allowed:
        why = "It is the only plan that your requirements leave."
    that = f" That is {', and '.join(terms)}." * bool(terms)
    return prose(f"For {scenario.team}: {strong(option_text(scenario, best))}.{that}{rest}", why)


def _job(scenario: Scenario) -> Html:
    result, unit = study(scenario), scenario.currency
    job, plan = result.job, result.job.plan
    name, every = (
        f"{scenario.loaded.shape.name} on {count(scenario.job.gpus, 'GPU')}",
        duration(job.interval_minutes / 60),
    )
    held = next(
        (place for place in signed_places(scenario, result.capacity.fleet) if place.gpus >= scenario.job.gpus), None
    )
    there = f"The job in hand, {name}, takes {duration(held.run.hours)} on those GPUs" if held else ""
    if plan is None:
        misfit = f"The job in hand, {name}, {strong('does not fit')} on those servers."
        return prose(f"{there}. Checkpoint it every {every}." if held else misfit)
    only_terms = " No quote would run it without a term." * all(
        one.mode == "committed" for one in market(scenario).bills
    )
    if plan.policy == "committed" and held:
        best = duration(best_firm_interval(scenario, held.pace))
        return prose(f"{there}. Checkpoint it every {best}.{only_terms}")
    if plan.bill.mode != "spot":
        best_minutes = 60 * best_firm_interval(scenario, plan.bill.pace)
        better = f", or less with a checkpoint every {duration(best_minutes / 60)}"
        better *= not close_enough(best_minutes / job.interval_minutes)
    else:
        better = f", with a {percent(plan.late_chance)} chance of being late" * (plan.policy == "spot")
    switch = " The switch is to on-demand, if it falls behind: check that those machines can be had." * bool(
        plan.milestones
    )
    whole = f" That is the whole term.{only_terms}" * (plan.policy == "committed")
    missed = "deadline" if plan.late_chance > scenario.spot.accepted_risk else "budget"
    failing = "" if spot.study(scenario).acceptable else " " + strong(f"No offer meets its {missed}.")
    lead = f"{there}. To rent it by itself today" if held else f"For the job in hand, {name}"
    return prose(
        f"{lead}: {strong(plan_text(plan))}, with a checkpoint every {every}. Expect {duration(plan.hours.mean)} and "
        f"{money(plan.cost.mean, unit)}{better}.{switch}{whole}{failing}"
    )


def plan_label(scenario: Scenario, plan: Outlook) -> str:
    """Short enough to head a column."""
    parts = [f"own {plan.owned_gpus:,}"] if plan.owned_gpus else []
    if plan.committed_gpus:
        parts.append(f"commit {plan.committed_gpus:,} at {plan.provider}, {mode_text('committed', plan.term_months)}")
    label = " and ".join(parts) or ("on-demand and spot" if uses_spot(scenario, plan.fleet) else "all on-demand")
    return label + " (ruled out)" * (not plan.allowed)


def _costs(scenario: Scenario) -> Html:
    result, unit = study(scenario), scenario.currency
    plans = {"Recommended:\n": result.capacity, "Runner-up:\n": result.runner_up}
    if all(not np.allclose(plan.costs, result.all_on_demand.costs, rtol=1e-12) for plan in plans.values()):
        plans[""] = result.all_on_demand
    years, months = len(result.capacity.cash_by_year), count(scenario.money.horizon_months, "month")
    shown = list(plans.values())

    def amounts(values: Iterable[float]) -> list[str]:
        return [money(value, unit) for value in values]

    rows = {
        "Present cost, on average": [*map(strong, amounts(p.present_cost.mean for p in shown))],
        "Good future (P10)": amounts(p.present_cost.p10 for p in shown),
        "Middling future (P50)": amounts(p.present_cost.p50 for p in shown),
        "Bad future (P90)": amounts(p.present_cost.p90 for p in shown),
        "Regret in a bad future": [money(p.p90_regret, unit) if p.allowed else "–" for p in shown],
        "Futures that it wins": [percent(p.win_share) if p.allowed else "–" for p in shown],
    }
    if any(p.signed_for for p in shown):
        rows["Owed on signing"] = amounts(p.signed_for for p in shown)
    if any(p.paid_today for p in shown):
        rows["Of which paid today"] = amounts(p.paid_today for p in shown)
    for year in range(min(years, _YEARS)):
        last = years if year == _YEARS - 1 else year + 1
        end = min(12 * last, scenario.money.horizon_months)
        name = f"year {year + 1}" if end == 12 * (year + 1) else f"months {12 * year + 1} to {end}"
        rows[f"Likely cash, {name}"] = amounts(sum(p.cash_by_year[year:last]) for p in shown)
    others = 1 - sum(p.win_share for p in shown if p.allowed)
    renewed = any(p.term_months and p.term_months < scenario.money.horizon_months for p in shown)
    header = ["", *(sentence_case(role + plan_label(scenario, plan)) for role, plan in plans.items())]
    note = prose(
        f"Present cost is {months} of payments, discounted to today. Of {scenario.money.futures:,} simulated futures, a "
        "tenth cost less than P10, half less than P50, and a tenth more than P90. Regret is the cost above the plan "
        "that turned out best.",
        f"Plans not shown win {percent(others)}." * (others >= 0.005),
        "A term is renewed at the demand and the rents of its day." * renewed,
        "An owner's last year is net of resale." * any(plan.owned_gpus for plan in plans.values()),
        "Work that waits for a GPU counts at the rent in the present cost, not in the cash."
        * (not result.capacity.fleet.rents),
    )
    return table(header, [[name, *cells] for name, cells in rows.items()]) + box("small", note)


def _kind(scenario: Scenario, fleet: Fleet) -> str:
    if mostly_owned(scenario, fleet):
        return "buy"
    rate = fleet.rate
    return f"take a {mode_text('committed', rate.term_months)} at {rate.provider}" if rate else "rent as you go"


def _flips(scenario: Scenario) -> Html:
    result = study(scenario)
    if not result.runner_up.allowed:
        return prose("Only lifting a requirement.")
    lines = [
        f"{sentence_case(UNCERTAIN[flip.key].label)} {'below' if flip.value < flip.likely else 'above'} "
        f"{strong(uncertain_text(scenario, flip.key, flip.value))}, not {uncertain_text(scenario, flip.key, flip.likely)}: "
        f"{_kind(scenario, flip.winner)}".replace(" a year:", ":")
        for flip in result.flips
    ]
    return bullets(lines) if lines else prose("No one input, over a very wide range.")


def target_price(scenario: Scenario, target: Target) -> str:
    price = target.wins_below_per_gpu_hour
    if price is None:
        return "no price"
    return money(
        np.floor(100 * price - 1e-6) / 100 if price >= 0.1 else price, scenario.currency
    )  # down, so that it does win


def _quotes(scenario: Scenario) -> Html:
    result, unit = study(scenario), scenario.currency
    lines = [
        f"{rate_text(one.rate)}: {strong(target_price(scenario, one))}, from {money(one.price_per_gpu_hour, unit)}"
        if one.wins_below_per_gpu_hour
        else f"{rate_text(one.rate)}: no price would win"
        for one in result.targets[:_QUOTES]
    ]
    for flip in on_prem(scenario).flips:
        if flip.key == "owned.server_price" and flip.winner.servers and not result.capacity.owned_gpus:
            lines.append(
                f"A whole server of {server(scenario).gpu}: {strong(money(flip.value, unit))}, from "
                f"{money(flip.likely, unit)}"
            )
    none = "No other quote is left to compare." if result.capacity.fleet.rents else "No rental can win at any price."
    return bullets(lines) if lines else prose(none)


def _limits(scenario: Scenario) -> Html:
    result, unit = study(scenario), scenario.currency
    binding = [check for check in result.checks if check.binds]
    free = listed(CONSTRAINTS[check.constraint] for check in result.checks if not check.binds)
    sentences = [f"{strong(sentence_case(CONSTRAINTS[c.constraint]))}: {c.finding}." for c in binding]
    sentences = sentences or [strong("Nothing but price" + " and your requirements" * bool(result.requirements) + ".")]
    sentences.append(f"Checked and not binding: {free}." * bool(free))
    for one in result.requirements:
        costs = [f"{money(one.capacity_cost, unit)} in present cost"] * (one.capacity_cost >= 0.5)
        costs += [f"{money(one.job_cost, unit)} on the job in hand"] * (one.job_cost >= 0.005)
        same = option_text(scenario, one.instead) == option_text(scenario, result.capacity)
        instead = f"; without it you would {option_text(scenario, one.instead)}" * (not same and bool(costs))
        sentences.append(
            f"Requiring that {requirement_text(scenario, one.key)} costs {strong(listed(costs) or 'nothing')}{instead}."
        )
    return prose(*sentences)


def _next(scenario: Scenario) -> Html:
    steps = [guess.next_step for guess in study(scenario).defaults[:3]]
    first = f"Measure or get next: {'; '.join(steps)}." if steps else "Every input near enough to flip it is your own."
    return prose(first, price_age(scenario), "Tax and the supply of capacity are not modelled.")
