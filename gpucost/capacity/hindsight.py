"""The model on trial: cut the team's history, plan on the part before, and pay on the part after."""

import math
from dataclasses import dataclass, replace

import numpy as np

from gpucost.capacity.demand import history_profile
from gpucost.capacity.futures import GROWTH, LEVEL, LIFE, RENTS, Uncertainty
from gpucost.capacity.rivals import best_trial
from gpucost.capacity.situation import Limits, Situation
from gpucost.formulas import HOURS_PER_MONTH
from gpucost.formulas.capacity import best_commitment
from gpucost.records.histories import Demand
from gpucost.scenario.history import level_range, wanted
from gpucost.scenario.schema import about
from gpucost.scenario.types import Range
from gpucost.training.plans import Odds
from gpucost.training.rates import Rate

_HOURS_TO_LEARN = 28 * 24
_MOST_CUTS = 3
_MOST_MONTHS = 3  # as far as the ranges were checked on real clusters
_KNOWN_SHARE = 0.8  # of the hours on each side of a cut: with more gaps than that, it is not tried


@dataclass(frozen=True, kw_only=True)
class Backtest:
    """One cut. GPUs are the quote's own, and a bill is for all of the months that follow, not discounted."""

    day: float  # of the history
    months: int
    gpus: int  # advised
    p10: float
    p90: float
    bill: float
    is_inside: bool
    best_gpus: int  # in hindsight
    best_bill: float


def backtests(situation: Situation, quote: Rate) -> tuple[Backtest, ...]:
    """On stretches that do not overlap, the last of which ends with the history. Empty if that is too short."""
    series = situation.demand.series
    if series is None or situation.demand.basis != "file":
        return ()
    series = replace(series, gpus=wanted(series, situation.demand.counts_queue))
    end = float(series.start_hours[-1] + series.hours[-1])
    spare_months = int((end - _HOURS_TO_LEARN) // HOURS_PER_MONTH)
    if spare_months < 1:
        return ()
    cuts = min(spare_months, _MOST_CUTS)
    months = min(spare_months // cuts, _MOST_MONTHS)
    length = months * HOURS_PER_MONTH

    found = []
    for cut in end - length * np.arange(cuts, 0, -1):
        last_month = _between(series, cut - _HOURS_TO_LEARN, cut)
        after = _between(series, cut, cut + length)
        known_before = last_month.hours.sum() / _HOURS_TO_LEARN
        known_after = after.hours.sum() / length
        is_known = min(known_before, known_after) >= _KNOWN_SHARE
        if is_known and last_month.gpus.any():
            then = _situation_then(situation, _between(series, 0, cut), quote, months)
            found.append(_paid(then, after, day=float(cut) / 24))
    return tuple(found)


def _between(series: Demand, first_hour: float, last_hour: float) -> Demand:
    starts = np.maximum(series.start_hours, first_hour)
    hours = np.minimum(series.start_hours + series.hours, last_hour) - starts
    inside = hours > 1e-9
    return Demand(starts[inside], hours[inside], series.gpus[inside])


def _situation_then(today: Situation, before: Demand, quote: Rate, months: int) -> Situation:
    """Two prices that never move, and nothing held. What the team states of demand is about today, so it is unused."""
    level = level_range(before, count_queued=False) or about(LEVEL).default
    ranges = {
        LEVEL: Range(*level),
        GROWTH: Range(*about(GROWTH).default),
        RENTS: Range(0, 0, 0),
        LIFE: today.uncertainty.ranges[LIFE],
    }
    contract = replace(_unlimited(quote), term_months=months, prepaid_fraction=0)
    shape = history_profile(before, months)
    count = today.uncertainty.count
    uncertainty = Uncertainty(ranges, np.ones(months), count, today.uncertainty.seed, frozenset(), shape.readings)
    hourly = replace(_unlimited(today.usual_on_demand), mode="on_demand", term_months=None)
    return replace(
        today,
        demand=shape,
        spot_fraction=0,
        uncertainty=uncertainty,
        horizon=months,
        discount_rate=0,
        continues=False,
        rates=(hourly, contract),
        held=(),
        credits=(),
        routes=(),
        limits=Limits(may_buy=False),
    )


def _unlimited(rate: Rate) -> Rate:
    return replace(rate, min_gpus=0, max_gpus=math.inf, start_month=0, is_list_price=False)


def _paid(then: Situation, after: Demand, day: float) -> Backtest:
    """Hours that the history lacks are taken to be like the rest of their stretch."""
    (contract,) = then.contracts
    trial = best_trial(then)
    gpus = trial.policy.today.get(contract, 0) * contract.node_gpus
    odds = Odds.of(trial.costs)

    hours = then.horizon * HOURS_PER_MONTH
    on_demand = then.on_demand.effective_per_gpu_hour
    overflow = float(np.average(np.maximum(after.gpus - gpus * contract.speed, 0), weights=after.hours))
    bill = hours * (gpus * contract.price_per_gpu_hour + overflow * on_demand)
    best = best_commitment(
        demand_gpus=after.gpus,
        hours=after.hours,
        committed_per_gpu_hour=contract.effective_per_gpu_hour,
        on_demand_per_gpu_hour=on_demand,
        gpus_per_node=contract.node_gpus * contract.speed,
    )
    return Backtest(
        day=day,
        months=then.horizon,
        gpus=round(gpus),
        p10=odds.p10,
        p90=odds.p90,
        bill=bill,
        is_inside=odds.p10 * (1 - 1e-9) <= bill <= odds.p90 * (1 + 1e-9),  # a bill with no overflow may be P10 itself
        best_gpus=round(best.gpus / contract.speed),
        best_bill=hours * best.cost_per_hour,
    )
