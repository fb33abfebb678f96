"""The held GPUs and the credits that the team's other work leaves free, and one job's bills with them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from gpucost._notes import Condition, Note, caution
from gpucost._words import money, percent
from gpucost.capacity.demand import profile
from gpucost.formulas import HOURS_PER_MONTH
from gpucost.formulas._checks import Floats
from gpucost.records.offers import Offer
from gpucost.scenario import Scenario, remembered
from gpucost.scenario.model import demand_is_given
from gpucost.training.bills import HELD, Bill, market, prices_of, with_credits
from gpucost.training.credits import Credit, credits_at
from gpucost.training.machines import with_offers
from gpucost.training.plans import deadline_hours
from gpucost.training.rates import gpu_speed, held_speed
from gpucost.training.sizes import Spare, held_bills
from gpucost.training.tariffs import provider_key

BUSY_SHARE = 0.9  # of the time: the other work keeps the GPUs that cover its demand for this long


def spare_gpus(scenario: Scenario, run_hours: float, month: int = 0) -> list[Spare]:
    """Other work takes the holdings that end first. Holdings that are alike and outlast the run are one."""
    running = [item for item in scenario.holdings or () if item.start <= month < item.months_left]
    holdings = sorted(running, key=lambda item: item.months_left)
    stated = scenario.job.spare_gpus
    if stated is None:
        needed = _other_work(scenario) if holdings else 0
    else:
        needed = sum(item.gpus for item in holdings) - stated

    pools: dict[tuple[str, str | None, str, float], Spare] = {}
    for item in holdings:
        speed = 1.0
        if stated is None and needed > 0:
            speed = held_speed(scenario, item.gpu) or 1
        taken = min(item.gpus, max(needed, 0) / speed)
        needed -= taken * speed
        hours_left = item.months_left * HOURS_PER_MONTH
        key = (item.gpu, item.provider, item.kind, min(hours_left, run_hours))
        pool = pools.get(key) or Spare(item.gpu, 0, item.provider, item.kind == "owned", hours_left)
        pools[key] = replace(pool, gpus=pool.gpus + int(item.gpus - taken + 1e-9))
    return [pool for pool in pools.values() if pool.gpus]


def _other_demand(scenario: Scenario) -> tuple[Floats, Floats]:
    """Its levels, rising, in the GPUs in which demand is counted, and their shares of the time."""
    if not demand_is_given(scenario):
        return np.zeros(1), np.ones(1)
    demand = profile(scenario)
    return demand.levels * scenario.demand.level.likely, demand.shares


def _other_work(scenario: Scenario) -> float:
    levels, shares = _other_demand(scenario)
    return float(levels[np.searchsorted(np.cumsum(shares), BUSY_SHARE - 1e-9)])


def _other_bill(scenario: Scenario, provider: str, month: int) -> float:
    """What a provider's credit could pay in one month without this job: its contracts, and rent for the other work."""
    running = [item for item in scenario.holdings or () if item.start <= month < item.months_left]
    owed = 0.0
    for item in running:
        if item.kind == "committed" and provider_key(item.provider or "") == provider_key(provider):
            owed += item.monthly_cost
    if not demand_is_given(scenario):
        return owed
    levels, shares = _other_demand(scenario)
    held = sum(item.gpus * (held_speed(scenario, item.gpu) or 1) for item in running)
    rented = float(np.maximum(levels - held, 0) @ shares)
    return owed + rented * HOURS_PER_MONTH * _price_of_a_unit(scenario, provider)


@remembered
def _price_of_a_unit(scenario: Scenario, provider: str) -> float:
    """An hour of demand at this provider: on demand, or else on any terms. Zero if it cannot do the work."""
    found = []
    for offer in scenario.loaded.offers:
        if provider_key(offer.provider) == provider_key(provider) and (speed := gpu_speed(scenario, offer.gpu)):
            found += [(price.mode != "on_demand", price.per_gpu_hour / speed) for price in prices_of(offer)]
    _, price = min(found, default=(True, 0.0))
    return price


@remembered
def spare_credits(scenario: Scenario) -> tuple[Credit, ...]:
    """A credit is spent once, so the job gets what the contracts and the other work would leave by its expiry."""
    spare = []
    paid: dict[str, float] = {}  # of the other bills, by the credits that expire sooner
    for credit in sorted(scenario.credits or (), key=lambda credit: credit.months_left):
        key = provider_key(credit.provider)
        due = sum(_other_bill(scenario, credit.provider, month) for month in range(credit.months_left))
        taken = min(credit.amount, due - paid.get(key, 0))
        paid[key] = paid.get(key, 0) + taken
        if credit.months_left and taken < credit.amount:
            spare.append(Credit(credit.provider, credit.amount - taken, credit.months_left * HOURS_PER_MONTH))
    return tuple(spare)


def job_bills(scenario: Scenario, offers: Sequence[Offer]) -> tuple[Bill, ...]:
    """The job's bills on every offer and on what the team holds, after its credits, the best first."""
    return _job_bills(with_offers(scenario, offers))


@remembered
def _job_bills(scenario: Scenario) -> tuple[Bill, ...]:
    offers = scenario.loaded.offers
    credits = spare_credits(scenario)
    bills = [with_credits(bill, credits) for bill in market(scenario, offers).bills]
    if scenario.holdings:
        # Holdings that are alike are one cluster, for as long as the first of them lasts.
        spares = spare_gpus(scenario, min(bill.hours for bill in bills))
        bills += held_bills(scenario, offers, spares, credits)
    return tuple(sorted(bills, key=lambda bill: bill.score))


def job_deadline(scenario: Scenario, offers: Sequence[Offer]) -> float:
    """In hours. One that is only assumed must not rule out held GPUs, which cost nothing more."""
    deadline = deadline_hours(scenario, offers)
    if scenario.job.deadline_hours or not scenario.holdings:
        return deadline
    hours = min((bill.hours for bill in job_bills(scenario, offers) if bill.mode == HELD), default=0)
    return max(deadline, float(f"{2 * hours:.2g}"))


def credit_notes(scenario: Scenario, spent: Mapping[str, float]) -> list[Note]:
    """What became of the team's credits, in a plan that spends so much of them at each provider."""
    currency = scenario.currency
    notes: list[Note] = []
    used = set()
    for provider, amount in spent.items():
        if amount:
            used.add(provider_key(provider))
            text = f"Your credit with {provider} pays {money(amount, currency)} of rent, which the cost leaves out."
            notes.append(Condition(text))
    balances = [Credit(item.provider, item.amount, 0) for item in scenario.credits or () if item.months_left]
    for name in dict.fromkeys(credit.provider for credit in balances):
        whole = sum(credit.amount for credit in credits_at(balances, name))
        spare = sum(credit.amount for credit in credits_at(spare_credits(scenario), name))
        if not math.isclose(spare, whole):
            taken = money(whole - spare, currency)
            notes.append(Note(f"Your other work and contracts would spend {taken} of the credit with {name} anyway."))
        if spare and provider_key(name) not in used:
            notes.append(Note(f"This plan spends none of your credit with {name}, so use that for trials."))
    return notes


def holding_notes(scenario: Scenario, bill: Bill) -> list[Note]:
    if not bill.held_gpus:
        if scenario.holdings:
            text = "This plan uses none of your GPUs: they are busy, ruled out, too slow or not there in time."
            return [Note(f"{text} To try the job on a few of them, set job.gpus and job.spare_gpus.")]
        return []
    notes = [Note("The cost leaves out the GPUs that you already have, since you pay for them anyway.")]
    if bill.mode != HELD:
        notes.append(caution("The rented GPUs must join yours in one cluster. Ask whether they can."))
    if scenario.job.spare_gpus is not None:
        return notes
    if demand_is_given(scenario):
        text = f"We use one of your GPUs only if other work leaves it free {percent(BUSY_SHARE)} of the time."
        return [*notes, Note(text)]
    text = f"The job takes {bill.held_gpus:,} of your GPUs. If other work needs any of them, set job.spare_gpus."
    return [*notes, Condition(text)]
