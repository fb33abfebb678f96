"""Buy or rent?"""

import math
from dataclasses import dataclass, replace

import numpy as np

from gpucost._notes import Note
from gpucost._words import count
from gpucost.capacity.budget import BreakEven, Wait, owned_cluster, waiting
from gpucost.capacity.flips import Flip, flips
from gpucost.capacity.futures import RENTS
from gpucost.capacity.ledger import WAITING, Ledger, ledger
from gpucost.capacity.notes import plan_notes
from gpucost.capacity.plans import CapacityPlan, Trial, described, is_close
from gpucost.capacity.rivals import contest, is_allowed
from gpucost.chapters._json import endless, private
from gpucost.chapters._sheet import sheet_notes
from gpucost.formulas import HOURS_PER_YEAR
from gpucost.formulas._checks import Floats
from gpucost.scenario import Scenario, remembered

TRENDS = (-0.2, 0.0, 0.1)  # yearly changes in rents


@dataclass(frozen=True)
class Trend:
    """Present costs when rents change by this much a year."""

    rental_change_per_year: float
    renting: float
    outright: float
    financed: float
    payback_month: int | None  # bought outright and before any resale


@dataclass(frozen=True)
class Swing:
    """What buying saves over renting, with one input at each end of its range."""

    key: str
    at_low: float
    at_high: float


@dataclass(frozen=True, kw_only=True)
class OnPrem:
    buy: bool  # today
    too_close_to_call: bool
    gpu: str
    servers: int  # the best number to own, if any are owned; the figures below are for it
    budget_per_year: dict[str, float]
    allocated_fraction: float
    useful_fraction: float
    cost_per_useful_gpu_hour: float = endless("the servers would have no work")
    staff_overtaken_at_servers: int | None
    break_evens: tuple[BreakEven, ...]
    trends: tuple[Trend, ...]
    options: tuple[CapacityPlan, ...]
    swings: tuple[Swing, ...]
    flips: tuple[Flip, ...]
    wait: Wait | None
    notes: tuple[Note, ...]
    owning: CapacityPlan = private()
    renting: CapacityPlan = private()


@remembered
def study(scenario: Scenario) -> OnPrem:
    found = contest(scenario)
    trials = found.trials
    best = trials[0]
    options = tuple(described(trial, trials) for trial in trials)
    buy = options[0].owned_gpus > 0
    owning = options[0] if buy else described(found.owning, trials, allowed=is_allowed(found.owning, best.situation))
    renting = described(found.renting, trials, allowed=is_allowed(found.renting, best.situation))
    rival = renting if buy else owning

    cluster = owned_cluster(scenario)
    useful_hours = cluster.servers * cluster.server.node_gpus * HOURS_PER_YEAR * cluster.useful_fraction
    yearly = sum(cluster.budget_per_year.values())
    notes = [*plan_notes(scenario, best), *sheet_notes(scenario)]
    if abs(cluster.server.speed - 1) > 0.05:
        unit = best.situation.unit_gpu
        notes.append(Note(f"An owned {cluster.server.gpu} counts as {cluster.server.speed:.2f} {unit}, by its speed."))
    if buy and owning.owned_gpus < scenario.job.gpus and scenario.given("job.gpus"):
        needs = count(scenario.job.gpus, "GPU")
        notes.append(Note(f"The job in hand needs {needs}, more than you would buy, so it would run elsewhere."))
    return OnPrem(
        buy=buy,
        too_close_to_call=rival.allowed and is_close(best, rival.trial),
        gpu=cluster.server.gpu,
        servers=cluster.servers,
        budget_per_year=cluster.budget_per_year,
        allocated_fraction=cluster.allocated_fraction,
        useful_fraction=cluster.useful_fraction,
        cost_per_useful_gpu_hour=yearly / useful_hours if useful_hours > 1e-6 else math.inf,
        staff_overtaken_at_servers=cluster.staff_overtaken_at_servers,
        break_evens=cluster.break_evens,
        trends=tuple(_trend(owning.trial, renting.trial, change) for change in TRENDS),
        options=options,
        swings=_swings(owning.trial, renting.trial),
        flips=flips(scenario),
        wait=waiting(scenario),
        notes=tuple(notes),
        owning=owning,
        renting=renting,
    )


def _ledger_at(trial: Trial, rental_change: float, loan_fraction: float | None = None) -> Ledger:
    """The likely future with another trend in rents, and another share of the purchase borrowed."""
    situation = trial.situation
    if loan_fraction is not None:
        terms = situation.site.terms.model_copy(update={"loan_fraction": loan_fraction})
        situation = replace(situation, site=replace(situation.site, terms=terms))
    futures = situation.uncertainty.at({RENTS: rental_change})
    return ledger(situation, trial.policy.holdings(situation, futures), futures)


def _paid_so_far(book: Ledger) -> Floats:
    """Before any resale."""
    paid = [amounts[0] for name, amounts in book.payments.items() if name not in ("resale", WAITING)]
    return np.cumsum(np.sum(paid, axis=0))


def _trend(owning: Trial, renting: Trial, change: float) -> Trend:
    rented = _ledger_at(renting, change)
    outright = _ledger_at(owning, change, loan_fraction=0)
    financed = _ledger_at(owning, change, loan_fraction=owning.situation.site.terms.loan_fraction or 1)
    behind = np.flatnonzero(_paid_so_far(outright) > _paid_so_far(rented))
    payback = int(behind[-1]) + 1 if behind.size else 0
    return Trend(
        rental_change_per_year=change,
        renting=float(rented.present_cost[0]),
        outright=float(outright.present_cost[0]),
        financed=float(financed.present_cost[0]),
        payback_month=payback if payback <= owning.situation.horizon else None,
    )


def _swings(owning: Trial, renting: Trial) -> tuple[Swing, ...]:
    uncertainty = owning.situation.uncertainty
    swings = []
    for key, ends in uncertainty.ranges.items():
        futures = uncertainty.at({key: [ends.low, ends.high]})
        saved = renting.policy.costs(renting.situation, futures) - owning.policy.costs(owning.situation, futures)
        if abs(saved[1] - saved[0]) > 0.5:
            swings.append(Swing(key, float(saved[0]), float(saved[1])))
    return tuple(sorted(swings, key=lambda swing: -abs(swing.at_high - swing.at_low)))
