"""Buy or rent?"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from gpucost._notes import Note, StandIn
from gpucost._words import count
from gpucost.capacity.budget import BreakEven, OwnedCluster, Wait, owned_cluster, waiting, yearly_budget
from gpucost.capacity.flips import Flip, flips, label_of
from gpucost.capacity.futures import POWER, RENTS
from gpucost.capacity.ledger import WAITING, Ledger, ledger
from gpucost.capacity.notes import plan_notes, sources_used
from gpucost.capacity.payments import purchase_schedules
from gpucost.capacity.plans import CapacityPlan, Trial, described, is_close
from gpucost.capacity.rivals import contest, is_allowed
from gpucost.capacity.situation import Situation
from gpucost.chapters._json import endless, private
from gpucost.chapters._sheet import sheet_notes
from gpucost.formulas import HOURS_PER_YEAR
from gpucost.formulas._checks import Floats, ceil
from gpucost.formulas.finance import present_cost
from gpucost.scenario import Scenario, remembered

if TYPE_CHECKING:
    import pandas as pd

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
    on_demand: BreakEven = private()  # against the offer that takes the overflow


@remembered
def study(scenario: Scenario) -> OnPrem:
    found = contest(scenario)
    trials = found.trials
    best = trials[0]
    buy = best is found.owning
    rival = found.renting if buy else found.owning
    too_close = is_allowed(rival, best.situation) and is_close(best, rival)
    if too_close and not any(math.isclose(trial.mean, rival.mean) for trial in trials):
        # It resembles another plan, but without it the odds would show a clear win beside a close call.
        trials = (best, *sorted((*trials[1:], rival), key=lambda trial: trial.mean))
    options = tuple(described(trial, trials) for trial in trials)
    other = described(rival, trials, allowed=is_allowed(rival, best.situation))
    owning = options[0] if buy else other
    renting = other if buy else described(found.renting, trials, allowed=is_allowed(found.renting, best.situation))

    cluster = owned_cluster(scenario)
    useful_hours = cluster.servers * cluster.server.node_gpus * HOURS_PER_YEAR * cluster.useful_fraction
    yearly = sum(cluster.budget_per_year.values())
    return OnPrem(
        buy=buy,
        too_close_to_call=too_close,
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
        notes=_notes(scenario, options[0], cluster),
        owning=owning,
        renting=renting,
        on_demand=_against_overflow(cluster, best.situation),
    )


def _notes(scenario: Scenario, best: CapacityPlan, cluster: OwnedCluster) -> tuple[Note, ...]:
    server = cluster.server
    notes = [*plan_notes(scenario, best.trial), *sheet_notes(scenario)]
    if server.is_list_price and server not in sources_used(best.trial):
        notes.append(StandIn(f"The {server.gpu} server is at a dated list price. A quote may be lower."))
    if abs(server.speed - 1) > 0.05:
        unit = best.trial.situation.unit_gpu
        notes.append(Note(f"An owned {server.gpu} counts as {server.speed:.2f} {unit}, by its speed."))
    if 0 < best.owned_gpus * max(server.speed, 1) < scenario.job.gpus and scenario.given("job.gpus"):
        needs = count(scenario.job.gpus, "GPU")
        notes.append(Note(f"The job in hand needs {needs}, more than you would buy, so it would run elsewhere."))
    return tuple(notes)


def _against_overflow(cluster: OwnedCluster, situation: Situation) -> BreakEven:
    overflow = situation.on_demand
    name = (overflow.provider, overflow.gpu, overflow.mode)
    return next(even for even in cluster.break_evens if (even.provider, even.gpu, even.mode) == name)


def _ledger_at(trial: Trial, rental_change: float | None = None, loan_fraction: float | None = None) -> Ledger:
    """The likely future with another trend in rents, and another share of the purchase borrowed."""
    situation = trial.situation
    if loan_fraction is not None:
        terms = situation.site.terms.model_copy(update={"loan_fraction": loan_fraction})
        situation = replace(situation, site=replace(situation.site, terms=terms))
    futures = situation.uncertainty.likely
    if rental_change is not None:
        futures = situation.uncertainty.at({RENTS: rental_change})
    return ledger(situation, trial.policy.holdings(situation, futures), futures)


def _paid_so_far(book: Ledger) -> Floats:
    """Before any resale."""
    paid = [amounts[0] for name, amounts in book.payments.items() if name not in ("resale", WAITING)]
    return np.cumsum(np.sum(paid, axis=0))


def _borrowed_fraction(owning: Trial) -> float:
    """The scenario's loan, or else one for the whole price."""
    return owning.situation.site.terms.loan_fraction or 1


def _trend(owning: Trial, renting: Trial, change: float) -> Trend:
    rented = _ledger_at(renting, change)
    outright = _ledger_at(owning, change, loan_fraction=0)
    financed = _ledger_at(owning, change, loan_fraction=_borrowed_fraction(owning))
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


def tables(scenario: Scenario) -> dict[str, pd.DataFrame]:
    """The cluster's inputs, and what the page draws from the plans."""
    import pandas as pd

    from gpucost.capacity.tables import capacity_tables

    result = study(scenario)
    cluster = owned_cluster(scenario)
    owning = result.owning.trial
    ranges = owning.situation.uncertainty.ranges

    cash = {
        "outright": _ledger_at(owning, loan_fraction=0),
        "financed": _ledger_at(owning, loan_fraction=_borrowed_fraction(owning)),
        "renting": result.renting.trial.ledger,
    }
    swings = [
        {"input": label_of(swing.key), "low": ranges[swing.key].low, "high": ranges[swing.key].high} | vars(swing)
        for swing in result.swings
    ]
    saved = result.renting.likely_present_cost - result.owning.likely_present_cost
    h100_rents = [
        {"provider": offer.provider, "rent_per_server_hour": offer.gpus * offer.on_demand_per_gpu_hour}
        for offer in scenario.loaded.list_offers
        if offer.gpu == "H100 SXM" and offer.gpus == 8 and offer.on_demand_per_gpu_hour
    ]
    rents = [
        {"offer": even.rate.name, "rent": even.rate.effective_per_gpu_hour * cluster.server.speed}
        for even in result.break_evens
    ]
    reversals = [
        {
            "input": label_of(flip.key),
            "key": flip.key,
            "likely": flip.likely,
            "value": flip.value,
            "then": flip.winner.phrase,
        }
        for flip in result.flips
    ]
    return {
        "cluster": pd.DataFrame([cluster_inputs(scenario)]),
        "rents": pd.DataFrame(rents),
        "cash": pd.DataFrame({name: book.cash[0] for name, book in cash.items()}).rename_axis("month"),
        "sizes": pd.DataFrame(_sizes(owning, cluster, result.options[0].trial.situation)).set_index("servers"),
        "servers": pd.DataFrame(_servers_for_the_same_work(owning.situation, cluster)),
        "tornado": pd.DataFrame(swings, columns=["input", "low", "high", "key", "at_low", "at_high"]).assign(
            at_likely=saved
        ),
        "reversals": pd.DataFrame(reversals, columns=["input", "key", "likely", "value", "then"]),
        "h100_list_rents": pd.DataFrame(h100_rents),
        **capacity_tables(result.options[0]),
    }


def cluster_inputs(scenario: Scenario) -> dict[str, float]:
    """What the yearly budget needs beyond the scenario's own keys, from quotes, lists and the site."""
    result = study(scenario)
    cluster = owned_cluster(scenario)
    situation = result.owning.trial.situation
    site = situation.site
    terms = site.terms

    life = int(situation.uncertainty.likely.life_months.item())
    paying = purchase_schedules(life, terms.loan_fraction, terms.loan_rate, terms.loan_months)[0]
    paid_per_unit = present_cost(monthly_costs=paying, discount_rate_per_year=situation.discount_rate)
    return {
        "gpus": cluster.servers * cluster.server.node_gpus,
        "server_price": cluster.server.price,
        "server_kw": cluster.server.max_kw,
        "life_months": life,
        "network": cluster.purchase["network"],
        "nvme": cluster.purchase["nvme"],
        "cooling_plant": cluster.purchase["cooling"],
        "loan_cost": (float(paid_per_unit) - 1) * sum(cluster.purchase.values()),  # its present cost over paying cash
        "power_per_kwh": 0 if site.is_all_in else situation.uncertainty.ranges[POWER].likely,
        "pue": site.pue,
        "space_per_kw_month": site.space_per_kw_month,
        "rent": result.on_demand.rate.effective_per_gpu_hour * cluster.server.speed,  # for one owned GPU's work
    }


def _sizes(owning: Trial, cluster: OwnedCluster, required: Situation) -> list[dict[str, float]]:
    """The plan that buys, with other numbers of its server today. Its contracts stay, and its reviews follow."""
    policy = owning.policy
    place = [item.source for item in policy.menu.items].index(cluster.server)
    counts = {max(round(cluster.servers * share), 1) for share in (0.5, 1, 1.5, 2)} | {0, cluster.servers + 1}
    rows = []
    for servers in sorted(counts):
        nodes = list(policy.choice.nodes)
        nodes[place] = servers
        trial = Trial(owning.situation, replace(policy, choice=replace(policy.choice, nodes=tuple(nodes))))
        rows.append({"servers": servers, "mean_cost": trial.mean, "allowed": is_allowed(trial, required)})
    return rows


def _servers_for_the_same_work(situation: Situation, cluster: OwnedCluster) -> list[dict[str, object]]:
    """Enough of each server to stand in for the cluster, though not for capacity that no peak would use."""
    capacity = cluster.servers * cluster.server.node_gpus * cluster.server.speed
    work = capacity * cluster.allocated_fraction
    peak = situation.demand.peak * situation.uncertainty.likely_scale.max()
    needed = min(capacity, peak / (1 - situation.site.terms.maintenance_fraction))
    rows: list[dict[str, object]] = []
    for server in situation.servers:
        each = server.node_gpus * server.speed
        servers = cluster.servers if server == cluster.server else max(int(ceil(np.asarray(needed / each))), 1)
        budget = yearly_budget(situation, server, servers, work / (servers * each))
        rows.append(
            {
                "gpu": server.gpu,
                "gpus_per_server": server.node_gpus,
                "server_price": server.price,
                "speed": server.speed,
                "servers": servers,
                "cost_per_year": sum(budget.values()),
            }
        )
    return rows
