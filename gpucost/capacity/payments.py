"""What one holding gives, and what it costs by itself.

Futures go down the rows. Capacity has a column for each month. Payments have one more: column 0 is today, and
column m the end of month m.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from gpucost.capacity.futures import RESALE, Futures
from gpucost.capacity.holdings import Holding, Kept, Source, is_owned, stock_of
from gpucost.capacity.overflow import is_unlimited, share_of_row
from gpucost.capacity.owning import Server
from gpucost.capacity.situation import Situation
from gpucost.formulas import HOURS_PER_MONTH
from gpucost.formulas._checks import Floats
from gpucost.formulas.finance import loan_balance, loan_payment
from gpucost.formulas.ownership import resale_fraction_at_age
from gpucost.training.rates import Rate

_MORE_THAN_ANY_DEMAND = 1e9  # GPUs

Payments = dict[str, Floats]  # by what they are for


def at_month_end(amounts: Floats) -> Floats:
    payments = np.zeros((*amounts.shape[:-1], amounts.shape[-1] + 1))
    payments[..., 1:] = amounts
    return payments


def length_months(source: Kept | Source, futures: Futures) -> Any:
    if isinstance(source, Server):
        return futures.life_months
    return source.months if isinstance(source, Kept) else source.term_months


def merged(holdings: Sequence[Holding], futures: Futures) -> list[Holding]:
    """One for each source, with a column for each of its orders. That is much quicker to price."""
    by_source = defaultdict(list)
    for holding in holdings:
        by_source[id(holding.source)].append(holding)
    together = []
    for orders in by_source.values():
        gpus, fittings = np.zeros((2, len(futures), len(orders)))
        for place, order in enumerate(orders):
            gpus[:, place, None] = order.gpus
            fittings[:, place, None] = order.fittings
        signed_months = np.array([order.signed_month for order in orders])
        start_months = np.array([order.start_month for order in orders])
        together.append(Holding(orders[0].source, gpus, signed_months, start_months, fittings))
    return together


def while_working(situation: Situation, holding: Holding, futures: Futures, amounts: Any) -> Any:
    """For each month, the sum of some amounts of each order, such as its GPUs, over the orders that work then."""
    age = np.arange(situation.horizon) - np.reshape(holding.start_month, (-1, 1))
    amounts = np.atleast_2d(amounts)
    if not isinstance(holding.source, Server):
        return amounts @ ((age >= 0) & (age < length_months(holding.source, futures)))
    retired = _at_the_end(situation, holding, futures, amounts)
    return amounts @ (age >= 0) - np.cumsum(retired[:, :-1], axis=1)


def _end_months(situation: Situation, purchase: Holding, futures: Futures) -> Any:
    """Of each order's life, or of the horizon."""
    return np.minimum(purchase.start_month + futures.life_months, situation.horizon).astype(int)


def _at_the_end(situation: Situation, purchase: Holding, futures: Futures, amounts: Floats) -> Floats:
    """Each order's amount, put in the column of the month in which it ends."""
    shape = (len(futures), situation.horizon + 1)
    row_starts = np.arange(len(futures))[:, None] * shape[1]
    cells, amounts = np.broadcast_arrays(row_starts + _end_months(situation, purchase, futures), amounts)
    sums = np.bincount(cells.ravel(), weights=amounts.ravel(), minlength=math.prod(shape))
    return np.asarray(sums, dtype=float).reshape(shape)


def work_per_gpu(situation: Situation, source: Kept | Source, futures: Futures) -> Any:
    """In the unit of demand. Owned GPUs lose some hours to maintenance."""
    work = source.speed * futures.speed_factors.get(source.gpu, 1)
    if is_owned(source):
        return work * (1 - situation.site.terms.maintenance_fraction)
    return work


def capacity_of(situation: Situation, holding: Holding, futures: Futures) -> Any:
    return while_working(situation, holding, futures, holding.gpus) * work_per_gpu(situation, holding.source, futures)


def held_capacity(situation: Situation, futures: Futures) -> Floats:
    """What the team's present holdings give together."""
    capacity = np.zeros(futures.surprise.shape)
    for holding in situation.held:
        capacity += capacity_of(situation, holding, futures)
    return capacity


def gpus_taken(situation: Situation, source: Source, holdings: Sequence[Holding], futures: Futures) -> Floats:
    """The GPUs of a source's quantity that some holdings have, in each month."""
    taken = np.zeros(futures.surprise.shape)
    for holding in holdings:
        if not isinstance(holding.source, Kept) and stock_of(holding.source) == stock_of(source):
            taken += while_working(situation, holding, futures, holding.gpus)
    return taken


def queue_quantities(
    situation: Situation, holdings: Sequence[Holding], futures: Futures, during_runs: bool | None = None
) -> list[Any]:
    """The most work that each offer of the queue can take in each month, or None where it has no limit.

    It is that while the team's runs last, or while they do not, or by default the mean of the two.
    """
    run_shares = situation.run_shares if during_runs is None else during_runs
    quantities: list[Any] = []
    for rate in situation.queue:
        if is_unlimited(rate):
            quantities.append(None)
            continue
        gpus = np.full(futures.surprise.shape, _MORE_THAN_ANY_DEMAND)
        if math.isfinite(rate.max_gpus):
            taken = gpus_taken(situation, rate, holdings, futures) + run_shares * situation.gpus_of_runs(rate)
            free = np.maximum(rate.whole_max_gpus - taken, 0)
            gpus = free * share_of_row(rate, situation.queue, situation.spot_fraction)
        has_started = np.arange(situation.horizon) >= rate.start_month
        quantities.append(gpus * has_started * work_per_gpu(situation, rate, futures))
    return quantities


def rents_at_signing(holding: Holding, futures: Futures) -> Floats:
    """Over today's, with a row for each future and a column for each order."""
    return futures.rents[:, np.ravel(holding.signed_month)]


def servers_price(holding: Holding, futures: Futures) -> Floats:
    """Of a purchase's servers alone. Later prices move with rents, as contracts' do."""
    server = holding.source
    assert isinstance(server, Server)
    price: Floats = holding.gpus / server.node_gpus * server.price * rents_at_signing(holding, futures)
    return price


def payments_of(situation: Situation, holding: Holding, futures: Futures) -> Payments:
    """Without staff and power, which servers share."""
    source = holding.source
    if isinstance(source, Server):
        return _purchase(situation, holding, futures)
    if isinstance(source, Rate):
        monthly = holding.gpus * source.price_per_gpu_hour * HOURS_PER_MONTH * rents_at_signing(holding, futures)
        return {"committed": monthly @ _schedule(situation, holding, source.term_months or 0, source.prepaid_fraction)}
    # Owned GPUs can be switched off at the horizon, and a contract cannot.
    months = source.months
    if source.is_owned:
        months = min(months, max(situation.horizon - int(np.ravel(holding.start_month)[0]), 0))
    monthly = np.full((len(futures), 1), source.cost_per_gpu_month) * holding.gpus
    return {"held": monthly @ _schedule(situation, holding, months, 0)}


def _schedule(situation: Situation, holding: Holding, term: int, prepaid: float) -> Floats:
    """Months' worth that each order pays in each column. What is owed beyond the horizon is paid there."""
    column = np.arange(situation.horizon + 1)
    start = np.reshape(holding.start_month, (-1, 1))
    inside = np.clip(situation.horizon - start, 0, term)
    owed = inside if situation.continues else term
    monthly = np.where((column > start) & (column <= start + term), 1, 0)
    at_horizon = np.where(column == situation.horizon, owed - inside, 0)
    at_signing = np.where(column == np.reshape(holding.signed_month, (-1, 1)), prepaid * owed, 0)
    schedule: Floats = (1 - prepaid) * (monthly + at_horizon) + at_signing
    return schedule


def _purchase(situation: Situation, holding: Holding, futures: Futures) -> Payments:
    terms = situation.site.terms
    price = servers_price(holding, futures)
    capital = price + holding.fittings
    paying = purchase_schedules(situation.horizon, terms.loan_fraction, terms.loan_rate, terms.loan_months)
    support = while_working(situation, holding, futures, price * terms.support_fraction / 12)
    return {
        "purchase": capital @ paying[np.ravel(holding.signed_month)],
        "support": at_month_end(support),
        "resale": _at_the_end(situation, holding, futures, -_value_at_end(situation, holding, futures)),
    }


@cache
def purchase_schedules(horizon: int, borrowed: float, rate: float, months: int) -> Floats:
    """For each month of ordering, the share of the price paid in each column. A loan is paid off at the horizon."""
    ordered = np.arange(horizon)[:, None]
    age = np.arange(horizon + 1) - ordered
    payment = loan_payment(principal=borrowed, rate_per_year=rate, months=months)
    balance = loan_balance(principal=borrowed, rate_per_year=rate, months=months, paid_months=horizon - ordered)
    down_payment = np.where(age == 0, 1 - borrowed, 0)
    instalments = np.where((age > 0) & (age <= months), payment, 0)
    schedules: Floats = down_payment + instalments
    schedules[:, -1:] += balance
    return schedules


def _value_at_end(situation: Situation, holding: Holding, futures: Futures) -> Any:
    """What comes back when the servers' life or the horizon ends. Their fittings fetch nothing."""
    life = futures.life_months
    end = _end_months(situation, holding, futures)
    age = np.maximum(end - holding.start_month, 0)
    price = servers_price(holding, futures)
    change_in_rents = np.take_along_axis(futures.rents, end, axis=1) / rents_at_signing(holding, futures)

    def fetched(at_age: Floats) -> Any:
        share = resale_fraction_at_age(age_months=at_age, life_months=life, final_fraction=futures.values[RESALE])
        return price * np.minimum(share * change_in_rents, 1)

    if not situation.continues:
        return fetched(age)
    # Servers that go on working are charged evenly over their life, so the horizon bears only its own months.
    discount = (1 + situation.discount_rate) ** (-1 / 12)  # for one month
    share_borne = age / life if discount == 1 else (1 - discount**age) / (1 - discount**life)
    present_paid = (price + holding.fittings) * discount**holding.signed_month
    present_resale = fetched(life) * discount ** (holding.start_month + life)
    present_borne = share_borne * (present_paid - present_resale)
    return (present_paid - present_borne) / discount**end
