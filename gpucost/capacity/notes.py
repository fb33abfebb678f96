"""What a plan for capacity rests on."""

import math
from collections.abc import Iterator
from dataclasses import replace

from gpucost._notes import Condition, NextStep, Note, StandIn
from gpucost._words import count, listed, number, percent, term_length, term_text, times
from gpucost.capacity.billed_sellers import off_the_bill
from gpucost.capacity.feeds import route_text
from gpucost.capacity.flip_search import advice_of, decided_advice
from gpucost.capacity.futures import GROWTH
from gpucost.capacity.holdings import Kept, Source
from gpucost.capacity.ledger import cheapest_feeding
from gpucost.capacity.owning import Server
from gpucost.capacity.plans import Trial
from gpucost.capacity.search import best_policy
from gpucost.capacity.situation import Situation
from gpucost.formulas._checks import ceil
from gpucost.records.offers import Offer, provider_key
from gpucost.scenario import Scenario
from gpucost.training.bills import low_price_notes, unread_notes
from gpucost.training.conflicts import conflicts
from gpucost.training.machines import machine_of
from gpucost.training.pace import TOLERATED
from gpucost.training.rates import (
    FAST_NETWORK,
    JOBS_FIT_ONE_MACHINE,
    ORDINARY_NETWORK,
    Rate,
    demand_unit,
    gpu_speed,
    planned_months,
    share_on_tcp,
    short_blocks,
    slow_end,
)

_WASTEFUL = 1.25  # the cost of whole machines, over that of the GPUs in use
_CHECKED_MONTHS = 3
_SAME_LEVEL = 0.05
_A_LULL = 0.5  # of the usual level
_A_RISE = 1.3  # times the last year's mean
_TREND_WORTH_SAYING = 0.01  # of the mean demand, in a month
_HELD_AS_ADVISED = Condition(
    "We assume that you took each step of the plan under review (plan A, if there were two) as it fell due, unless "
    "your bill shows otherwise. If not, list what you signed under holdings."
)
_RUNNING_IS_LEFT_OUT = Condition(
    "The cost leaves out running your servers. To count that, list them under holdings, with their cost_per_month."
)
_HELD_AS_BILLED = Condition(
    "We count the contracts on the last day of your bill, for a year where it shows no end. To correct them, list "
    "them under holdings."
)


def _holding_notes(scenario: Scenario) -> Iterator[Note]:
    holdings = scenario.holdings or ()
    if holdings and not scenario.given("holdings"):
        yield _HELD_AS_ADVISED if scenario.review.results else _HELD_AS_BILLED
        if any(item.kind == "owned" and not item.monthly_cost for item in holdings):  # older results do not state it
            yield _RUNNING_IS_LEFT_OUT
    if sellers := dict.fromkeys(str(item.provider) for item in off_the_bill(scenario, holdings)):
        yield Condition(
            f"Your bill has no rows from {listed(sellers)}, so we take your GPUs there to be free for the billed work. "
            "If they are busy already, you need more: add that bill, or give a usage history of all your GPUs."
        )


def plan_notes(scenario: Scenario, trial: Trial) -> list[Note]:
    return [
        *_holding_notes(scenario),
        *trial.situation.demand.notes,
        *level_notes(trial.situation),
        *_lull_notes(trial.situation),
        *scenario.loaded.notes,
        *(note for offer in offers_used(trial) for note in unread_notes(offer)),
        *demand_unit(scenario).notes,
        *_short_block_notes(scenario),
        *_rounded_term_notes(trial),
        *_quantity_notes(scenario, trial),
        *conflicts(scenario),
        *_overflow_notes(trial),
        *_price_notes(scenario, trial),
        *_speed_notes(scenario, trial),
        *_machine_notes(scenario, trial),
        *_data_notes(trial),
        *_credit_notes(trial),
        *_horizon_notes(trial),
        *_evidence_notes(trial),
        *_server_notes(trial),
        *_inference_notes(scenario),
    ]


def _inference_notes(scenario: Scenario) -> Iterator[Note]:
    has_traffic = scenario.given("inference.file") or scenario.given("inference.peak_requests_per_s")
    if has_traffic and not scenario.given("demand.include_inference") and not scenario.loaded.inputs.part.name:
        yield Condition(
            "Your inference traffic is not added to this demand. To add it, set demand.include_inference: true."
        )


def sources_used(trial: Trial) -> list[Kept | Source]:
    """In the likely future, with the offers that take its overflow."""
    holdings = (*trial.situation.held, *trial.holdings)
    return list(dict.fromkeys([*(holding.source for holding in holdings), *trial.rented_from]))


def _rates_used(trial: Trial) -> list[Rate]:
    return [source for source in sources_used(trial) if isinstance(source, Rate)]


def offers_used(trial: Trial) -> list[Offer]:
    return list(dict.fromkeys(rate.offer for rate in _rates_used(trial)))


def level_notes(situation: Situation) -> list[Note]:
    """The level of demand that a plan rests on, where a history sets it."""
    readings = situation.demand.readings
    if readings is None:
        return []
    text = f"We plan for a demand of {count(readings.lasting, 'GPU')}, your usual level in recent weeks."
    if not situation.uncertainty.demand_wanders:
        text = f"We start from a demand of {count(readings.today, 'GPU')}, your level in the last few days."
    elif not math.isclose(readings.today, readings.lasting, rel_tol=_SAME_LEVEL):
        text = (
            f"We expect demand to move from {count(readings.today, 'GPU')} today to {number(readings.lasting)}, "
            "your usual level in recent weeks."
        )
    if situation.uncertainty.demand_wanders and min(readings.today, readings.lasting) > _A_RISE * readings.last_year:
        text += f" Half of our simulations rest on your longer average of {number(readings.last_year)} instead."
        text += " If the rise is here to stay, state it in demand.forecast."
    else:
        text += f" Your whole history averages {number(readings.whole)}."
    trend = readings.trend_per_month
    if GROWTH not in situation.uncertainty.stated and abs(trend) > _TREND_WORTH_SAYING * readings.whole:
        change = f"{'rise' if trend > 0 else 'fall'} of {count(round(abs(trend), 1), 'GPU')} a month"
        text += f" Half of our simulations continue the history's {change}."
    return [Note(text)]


def _lull_notes(situation: Situation) -> Iterator[Note]:
    readings = situation.demand.readings
    if readings and readings.today < _A_LULL * readings.lasting:
        yield NextStep(
            "Your history ends far below its usual level. If that is a holiday or an unfinished period, cut it off. "
            "You could then reserve more."
        )


def _short_block_notes(scenario: Scenario) -> Iterator[Note]:
    names = [f"{offer.provider}'s {term_text(term.term_months)}" for offer, term in short_blocks(scenario)]
    if names:
        blocks = listed(dict.fromkeys(names), most=3)
        yield Note(
            f"We plan in whole months, so terms of under four weeks are left out: {blocks}. The chapter on sizing "
            "a project prices them for a single run."
        )


def _rounded_term_notes(trial: Trial) -> Iterator[Note]:
    for rate in _rates_used(trial):
        for term in rate.offer.commitments:
            months = planned_months(term.term_months)
            if months and months == rate.term_months and not math.isclose(months, term.term_months):
                yield Condition(
                    f"We plan in whole months, so we count {rate.provider}'s {term_length(term.term_months)} as "
                    f"{count(months, 'month')} at the same hourly price. Ask for that term."
                )


def _quantity_notes(scenario: Scenario, trial: Trial) -> Iterator[Note]:
    """A sheet that was not updated after signing offers the same GPUs again."""
    for rate, nodes in trial.policy.today.items():
        if not isinstance(rate, Rate):
            continue
        theirs = [
            item for item in scenario.holdings or () if provider_key(item.provider or "") == provider_key(rate.provider)
        ]
        held_there = sum(item.gpus for item in theirs if item.gpu == rate.gpu and item.months_left > rate.start_month)
        if held_there and held_there + nodes * rate.node_gpus > rate.max_gpus:
            yield Condition(
                f"This needs {rate.provider}'s limit of {count(rate.max_gpus, 'GPU')} to be on top of the "
                f"{held_there:,} that you hold there. If it is not, take those off max_gpus."
            )


def _overflow_notes(trial: Trial) -> Iterator[Note]:
    situation = trial.situation
    if situation.limits.may_rent and not situation.queue:
        yield Note("This work can get no on-demand GPUs, so it waits whenever your reserved GPUs are full.")
    if situation.can_wait:
        yield Note(
            f"Over the whole plan, {percent(situation.limits.served_fraction)} of the expected work must get a GPU at "
            f"once, and we aim for that in each month (requirements.served_fraction). The cost counts work that "
            f"waits at the price of {situation.on_demand.name}, although nobody bills you for it."
        )
    for rate in situation.quotes:
        is_cheaper = rate.effective_per_gpu_hour < situation.on_demand.effective_per_gpu_hour
        is_on_offer = rate.mode == "on_demand" and rate.max_gpus >= rate.node_gpus
        if is_on_offer and is_cheaper and rate not in situation.hourly:
            yield Note(f"{rate.name} is cheaper on demand, but its minimum order is too large for your peaks.")

    demand = situation.demand
    for rate in trial.rented_from:
        node = rate.node_gpus * rate.speed / rate.fabric_share  # a slow network makes a job longer, and no larger
        paid_over_used = float(ceil(demand.levels / node) @ demand.shares) * node / demand.mean
        jobs_fill_it = situation.limits.job_gpus >= rate.node_gpus
        if rate.mode != "on_demand" or rate.node_gpus == 1 or jobs_fill_it or paid_over_used <= _WASTEFUL:
            continue
        machines = f"{rate.provider} rents {rate.node_gpus:g} GPUs at a time"
        if rate in situation.rates:
            yield NextStep(
                f"{machines}, and we assume that your jobs share those machines. If the spare GPUs sit idle, "
                f"renting there costs {times(paid_over_used)} as much, so get a quote for smaller machines."
            )
        else:
            yield Note(f"{machines}, which is more than you use, and you pay for all of them.")


def _price_notes(scenario: Scenario, trial: Trial) -> Iterator[Note]:
    quotes = trial.situation.quotes
    if scenario.prices and not scenario.include_list_prices and all(rate.is_list_price for rate in quotes):
        yield StandIn("No quote of yours fits this work, so we use the book's list prices for renting.")
    for rate in _rates_used(trial):
        if rate.mode != "spot" and not rate.is_list_price:
            alike = [other for other in quotes if (other.gpu, other.mode) == (rate.gpu, rate.mode)]
            others = [other.price_per_gpu_hour for other in alike if other.provider != rate.provider]
            yield from low_price_notes(rate.provider, rate.gpu, rate.price_per_gpu_hour, others)


def _speed_notes(scenario: Scenario, trial: Trial) -> Iterator[Note]:
    offered = {source.gpu for source in sources_used(trial) if not isinstance(source, Kept)}
    counted = []
    for gpu in sorted(offered):
        estimate = gpu_speed(scenario, gpu)
        if estimate and slow_end(scenario, gpu) < 1:
            counted.append(f"one {gpu} as {estimate * slow_end(scenario, gpu):.2f} (our best guess is {estimate:.2f})")
    if counted:
        yield Note(
            f"Where you have not measured a GPU's speed, we take a low estimate. Compared with one "
            f"{trial.situation.unit_gpu}, we count {listed(counted)}."
        )


def _machine_notes(scenario: Scenario, trial: Trial) -> Iterator[Note]:
    used = _rates_used(trial)
    on_trust = [rate for rate in used if rate.assumes == FAST_NETWORK]
    if on_trust:
        slowdown = max(1 / share_on_tcp(scenario, rate.offer) for rate in on_trust)
        yield Condition(
            f"This holds only if a fast network, such as InfiniBand, joins the machines at "
            f"{listed(dict.fromkeys(rate.provider for rate in on_trust))}. No quote says so. On an ordinary network "
            f"the work would take {times(slowdown)} as long."
        )
    if any(rate.assumes == JOBS_FIT_ONE_MACHINE for rate in used):
        yield Condition("This holds only if each of your jobs fits on one machine. If not, state job.gpus.")
    for rate in used:
        if rate.fabric_share < 1 - TOLERATED:
            network = "No network is stated for" if rate.assumes == ORDINARY_NETWORK else "A slow network joins"
            yield Note(
                f"{network} {rate.provider}'s {rate.gpu} machines, so each GPU counts for only "
                f"{percent(rate.fabric_share)} of its usual work."
            )

    on_offer = {rate.offer for rate in trial.situation.rates}
    left_out = [offer for offer in scenario.loaded.offers if offer not in on_offer]
    sellers = dict.fromkeys(offer.provider for offer in left_out if not machine_of(scenario, offer).is_cluster)
    if sellers:
        yield Note(
            f"We leave out the small machines at {listed(sellers, most=4)}. They have under eight GPUs and no "
            "stated network, so they cannot form a cluster."
        )


def _credit_notes(trial: Trial) -> Iterator[Note]:
    situation = trial.situation
    if situation.credits and not trial.ledger.payments["credits"].any():
        yield Note("This plan spends no credit, because nothing that it pays for is worth renting before it expires.")


def _evidence_notes(trial: Trial) -> Iterator[Note]:
    uncertainty = trial.situation.uncertainty
    if uncertainty.demand_wanders and trial.situation.horizon > _CHECKED_MONTHS:
        yield Note(
            "Our forecast of demand was tested three months ahead on GPU clusters, and two years ahead on other "
            "computing. Further ahead, it is untested."
        )


def _data_notes(trial: Trial) -> Iterator[Note]:
    """The way of reaching data on site that the cost counts on."""
    situation = trial.situation
    if not situation.routes or not situation.limits.may_rent or not trial.ledger.payments["data"].any():
        return
    (route,), _ = cheapest_feeding(situation, trial.ledger.work["rented"], situation.uncertainty.likely)
    text = f"To get your data to rented GPUs, {route_text(route.strategy, route.link)}. The cost includes that."
    yield NextStep(text) if route.link == "dedicated" else Note(text)


def _horizon_notes(trial: Trial) -> Iterator[Note]:
    """By default no GPUs are needed after the horizon, which is the safe value: nothing is signed for those months."""
    situation = trial.situation
    changed = replace(situation, continues=not situation.continues)
    ours = advice_of(trial.policy.main_source)
    if advice_of(best_policy(changed).main_source) == ours:  # one search is far quicker than the whole decision
        return
    if decided_advice(changed) == ours:
        return
    months = count(situation.horizon, "month")
    need = f"the GPUs beyond {months}" if situation.continues else f"no GPUs after {months}"
    yield NextStep(
        f"The advice depends on your needing {need} (money.after_horizon). Set money.horizon_months to the time "
        "for which you are sure to need them."
    )


def _server_notes(trial: Trial) -> Iterator[Note]:
    if any(isinstance(source, Server) and source.is_list_price for source in sources_used(trial)):
        yield StandIn(
            "The server's price is an old list price, and the other costs of owning are our guesses. Get quotes."
        )
