"""The one ledger: what any list of holdings costs, month by month, in each future. The workbook mirrors it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gpucost.capacity.feeds import Route
from gpucost.capacity.futures import POWER, STAFF, Futures
from gpucost.capacity.holdings import Holding, Kept, is_owned
from gpucost.capacity.overflow import Overflow, overflow_of
from gpucost.capacity.owning import Server
from gpucost.capacity.payments import (
    Payments,
    at_month_end,
    capacity_of,
    merged,
    payments_of,
    queue_quantities,
    while_working,
    work_per_gpu,
)
from gpucost.capacity.situation import Situation
from gpucost.formulas import HOURS_PER_MONTH
from gpucost.formulas._checks import Floats
from gpucost.training.rates import Rate
from gpucost.training.tariffs import provider_key

# Work that finds no GPU. It is charged the dearest rent, but is no payment.
WAITING = "waiting"
_DUST = 1e-5  # what floats leave of a cost that credits pay in full, which must not decide between plans


@dataclass(frozen=True, eq=False)
class Ledger:
    work: dict[str, Floats]  # the workings for each month, in the unit of demand where they are GPUs
    rented: list[Floats]  # the work of each offer in the queue
    payments: Payments
    present_cost: Floats
    credits_spent: list[Floats]  # of each of the situation's credits, in each future

    @property
    def cash(self) -> Floats:
        cash: Floats = np.sum([amounts * (name != WAITING) for name, amounts in self.payments.items()], axis=0)
        return cash


def ledger(situation: Situation, signed: Sequence[Holding], futures: Futures) -> Ledger:
    """Of what the team holds, with what is `signed`. The rest is rented by the hour."""
    orders = merged(signed, futures)
    holdings = [*situation.held, *orders]
    payments: Payments = {}
    by_provider: dict[str, Any] = defaultdict(float)
    capacity: dict[type, Any] = {kind: np.zeros(futures.surprise.shape) for kind in (Kept, Server, Rate)}
    purchases = []
    for holding in holdings:
        source = holding.source
        gpus = while_working(situation, holding, futures, holding.gpus)
        capacity[type(source)] += gpus * work_per_gpu(situation, source, futures)
        if isinstance(source, Server):
            purchases.append((source, gpus / source.node_gpus))
        for name, amounts in payments_of(situation, holding, futures).items():
            payments[name] = payments[name] + amounts if name in payments else amounts
            if situation.credits and not isinstance(source, Server) and source.provider:
                by_provider[provider_key(source.provider)] += _open_to_credit(situation, holding, futures, amounts)

    scale = situation.uncertainty.likely_scale * futures.surprise
    work: dict[str, Floats] = {"scale": scale, "rents": futures.rents[:, :-1]}
    work["capacity"] = capacity[Kept] + capacity[Server] + capacity[Rate]
    if purchases:  # they take the steadiest demand, after what is already held
        beyond_kept = situation.demand.above(capacity[Kept], scale)
        served = beyond_kept - situation.demand.above(capacity[Kept] + capacity[Server], scale)
        uptime = 1 - situation.site.terms.maintenance_fraction
        work["busy"] = np.maximum(served, 0) * uptime / np.maximum(capacity[Server], 1e-9)
        payments |= _running(situation, purchases, work["busy"], futures)

    overflow = _overflow(situation, orders, futures, work["capacity"], scale)
    work["overflow"] = overflow.whole
    work[WAITING] = overflow.waiting
    hourly_bills = []
    for rate, rented in zip(situation.queue, overflow.rented, strict=True):
        bill = at_month_end(rented * rent(rate, futures))
        hourly_bills.append(bill)
        payments[rate.mode] = payments.get(rate.mode, 0) + bill
    if situation.can_wait:
        payments[WAITING] = at_month_end(overflow.waiting * rent(situation.on_demand, futures))

    if situation.routes:
        on_site = [holding for holding in holdings if is_owned(holding.source)]
        there = sum(capacity_of(situation, holding, futures) for holding in on_site)
        work["rented"] = situation.demand.above(there, scale) / situation.demand.mean
        _, feeding = cheapest_feeding(situation, work["rented"], futures)
        payments["data"] = at_month_end(feeding)
        if not situation.limits.may_rent:  # or the requirement would spare that cost
            payments[WAITING] += payments.pop("data")
    spent: list[Floats] = []
    if situation.credits:
        saved, spent = _credits_spent(situation, hourly_bills, by_provider, len(futures))
        payments["credits"] = -saved
    present_cost = np.sum([amounts @ situation.discounts for amounts in payments.values()], axis=0)
    present_cost[np.abs(present_cost) < _DUST] = 0
    return Ledger(work, overflow.rented, payments, present_cost, spent)


def _overflow(
    situation: Situation, orders: list[Holding], futures: Futures, capacity: Floats, scale: Floats
) -> Overflow:
    """The queue is shorter for the part of a month in which the team's runs have some of its GPUs."""

    def overflow(during_runs: bool) -> Overflow:
        quantities = queue_quantities(situation, orders, futures, during_runs)
        return overflow_of(situation.demand, situation.spot_fraction, situation.queue, quantities, capacity, scale)

    usual = overflow(during_runs=False)
    if not situation.taken_by_runs:
        return usual
    during = overflow(during_runs=True)
    shares = situation.run_shares
    rented = [work + shares * (then - work) for work, then in zip(usual.rented, during.rented, strict=True)]
    return Overflow(usual.whole, rented, usual.waiting + shares * (during.waiting - usual.waiting))


def cash_by_year(situation: Situation, signed: Sequence[Holding], future: Futures, book: Ledger) -> list[float]:
    """A year's last bills fall on the day that the next begins. What is paid then on signing belongs to the next."""
    cash = book.cash[0]
    years = np.maximum(np.arange(situation.horizon + 1) - 1, 0) // 12  # of each payment, counted from 0
    on_signing = np.zeros(cash.size)
    for holding in signed:
        for amounts in payments_of(situation, holding, future).values():
            on_signing[holding.signed_month] += amounts[0, holding.signed_month]
    by_year: list[float] = np.bincount(years, cash).tolist()
    for year in range(1, len(by_year)):
        moved = float(np.clip(cash[12 * year], 0, on_signing[12 * year]))  # a credit may have paid it
        by_year[year - 1] -= moved
        by_year[year] += moved
    return by_year


def unserved_fractions(situation: Situation, book: Ledger) -> Floats:
    """The share of the work that finds no GPU at once, in each future."""
    months = slice(situation.first_served_month, None)
    all_work = situation.demand.mean * book.work["scale"][:, months].sum(axis=1)
    shares: Floats = book.work[WAITING][:, months].sum(axis=1) / np.maximum(all_work, 1e-9)
    return shares


def shortfalls(situation: Situation, book: Ledger) -> Floats:
    """The GPU-months that wait beyond what the team allows, in each future. No month makes up for another.

    Where nothing may be rented, the first servers must also hold the team's job when they arrive.
    """
    first = situation.first_served_month
    allowed = (1 - situation.limits.served_fraction) * situation.demand.mean * book.work["scale"]
    beyond = np.maximum(book.work[WAITING] - allowed, 0)
    if not situation.limits.may_rent:
        job = situation.limits.job_gpus * (1 - situation.site.terms.maintenance_fraction)
        beyond[:, first] += np.maximum(job - book.work["capacity"][:, first], 0)
    totals: Floats = beyond[:, first:].sum(axis=1).round(6)
    return totals


def rent(rate: Rate, futures: Futures) -> Floats:
    """For a month of one unit of demand, in each month."""
    speed_factor = futures.speed_factors.get(rate.gpu, 1)
    rents: Floats = HOURS_PER_MONTH * rate.effective_per_gpu_hour / speed_factor * futures.rents[:, :-1]
    return rents


def _running(situation: Situation, purchases: list[tuple[Server, Floats]], busy: Floats, futures: Futures) -> Payments:
    """Each kind of server comes with the number that work in each month."""
    servers = np.zeros(busy.shape)
    rated_kw = np.zeros(busy.shape)
    for server, working in purchases:
        servers += working * server.size
        rated_kw += working * server.max_kw
    site = situation.site
    site_costs = site.monthly_costs(rated_kw, busy, futures.values[POWER])
    return {
        "staff": at_month_end(site.people(servers, rated_kw) * futures.values[STAFF] / 12),
        "site": at_month_end(sum(site_costs.values(), np.zeros(busy.shape))),
    }


def cheapest_feeding(situation: Situation, rented_share: Floats, futures: Futures) -> tuple[list[Route], Floats]:
    """The best route of each future, and the monthly cost of reaching the data with it.

    A month streams if that is cheaper. The route's copy is made once, in the first month that uses it.
    """
    rent_of_all = situation.demand.mean * rent(situation.on_demand, futures)
    monthly = [route.monthly_cost(rented_share, rent_of_all) for route in situation.routes]
    streams = [costs for route, costs in zip(situation.routes, monthly, strict=True) if route.strategy == "stream"]
    streaming = np.minimum.reduce(streams)
    totals = []
    for route, costs in zip(situation.routes, monthly, strict=True):
        used = costs < streaming
        is_first_use = used & (np.cumsum(used, axis=1) == 1)
        opening = np.where(is_first_use, route.opening_cost(rented_share, rent_of_all), 0)
        totals.append(np.minimum(costs, streaming) + opening)
    stacked = np.array(totals)
    # A route that no month uses costs just what streaming does, so its own cost breaks the tie.
    best = np.argmin((stacked + 1e-9 * np.array(monthly)) @ situation.discounts[1:], axis=0)
    return [situation.routes[index] for index in best], stacked[best, np.arange(len(best))]


def _open_to_credit(situation: Situation, holding: Holding, futures: Futures, amounts: Floats) -> Floats:
    """A contract's payments, without the later months that are only counted at the horizon and fall due after it."""
    if all(credit.months_left < situation.horizon for credit in situation.credits):
        return amounts
    (inside,) = payments_of(replace(situation, continues=True), holding, futures).values()
    return np.concatenate([amounts[:, :-1], inside[:, -1:]], axis=1)


def _credits_spent(
    situation: Situation, hourly_bills: list[Floats], by_provider: dict[str, Any], rows: int
) -> tuple[Floats, list[Floats]]:
    """The cash that credits save, and how much of each goes. One pays its provider's contracts, and then overflow.

    What they pay is taken off the bills that are given.
    """
    saved = np.zeros((rows, situation.horizon + 1))
    unpaid: dict[Rate | str, Floats] = dict(zip(situation.queue, hourly_bills, strict=True))
    unpaid.update(by_provider)
    totals = [np.zeros(rows)] * len(situation.credits)
    in_order = sorted(
        (credit.months_left, credit.provider, credit.amount, at) for at, credit in enumerate(situation.credits)
    )
    for *_, place in in_order:
        credit = situation.credits[place]
        if not credit.months_left:
            continue
        worth: dict[Rate | str, float] = {provider_key(credit.provider): 1.0}  # what a unit of credit saves
        for usual, theirs in situation.credit_uses(credit):
            worth[usual] = usual.effective_per_gpu_hour / theirs.effective_per_gpu_hour
        valid = np.s_[:, : credit.months_left + 1]
        # The credit that each kind of payment could take, and then as much of their sum as the credit lasts for.
        wanted = {name: unpaid[name][valid] / worth[name] for name in worth if name in unpaid}
        all_wanted = sum(wanted.values(), np.zeros(saved[valid].shape))
        spent_so_far = np.minimum(np.cumsum(all_wanted, axis=1), credit.amount)
        totals[place] = spent_so_far[:, -1]
        left = np.diff(spent_so_far, axis=1, prepend=0)
        for name, amounts in wanted.items():
            spent = np.minimum(left, amounts)
            left = left - spent
            unpaid[name][valid] -= spent * worth[name]
            saved[valid] += spent * worth[name]
    return saved, totals
