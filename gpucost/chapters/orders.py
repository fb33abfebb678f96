"""The order in which workloads take what they share: the usual one, with any change that saves money."""

import math
from dataclasses import replace
from typing import Any

from gpucost.capacity.rivals import buys_today
from gpucost.chapters.minimums import contracts_with_minimums, joint_contracts
from gpucost.chapters.overheads import possible_buyers
from gpucost.chapters.sharing import Stock
from gpucost.chapters.turns import (
    FleetTurn,
    Order,
    RunTurn,
    all_workloads,
    cost_outside_the_fleets,
    fleets_of,
    kept,
    market_of,
    run_months,
    turns,
)
from gpucost.errors import InputError
from gpucost.scenario import Scenario

_WORTH_CHANGING = 0.995  # another order must cost less than this share of the one before


def is_anything_scarce(team: Scenario) -> bool:
    """Whether there is a credit, a budget or a seller's quantity that one workload could take from another."""
    stock = Stock.of(team)
    return bool(stock.credits or stock.budgets or any(offer.max_gpus for offer in team.loaded.offers))


@kept
def best_order(team: Scenario) -> Order:
    """Each change to the usual order is tried once and kept if it pays, so the time grows only as the workloads do."""
    best = Order()
    for change in _changes_that_may_matter(team):
        other = replace(best, **change)
        missed, cost = _outcome(team, best)
        if _outcome(team, other) < (missed, _WORTH_CHANGING * cost):
            best = other
    return best


def _changes_that_may_matter(team: Scenario) -> list[dict[str, Any]]:
    """Each as the fields of `Order` that it sets."""
    fleets = sum(not workload.start_months for workload in all_workloads(team))
    projects = len(all_workloads(team)) - fleets
    is_scarce = is_anything_scarce(team)
    changes: list[dict[str, Any]] = []
    if fleets and projects and team.holdings:
        changes.append({"peaks_are_rented": True})
        changes += [{"blocks_for_runs": places} for places in _possible_blocks(team)]
    if fleets and projects and is_scarce:
        changes.append({"runs_first": True})
    if fleets > 1 and contracts_with_minimums(team):
        changes.append({"minimums_are_shared": True})
        changes.append({"minimums_are_shared": True, "fleets_reversed": True})  # another pays for the GPUs left over
    if fleets > 1 and (is_scarce or team.holdings):
        changes.append({"fleets_reversed": True})
    if team.credits and any(len(workload.start_months) > 1 for workload in all_workloads(team)):
        changes.append({"credits_come_last": True})
    if len(possible_buyers(fleets_of(team, Order()))) > 1:
        changes.append({"buy_together": True})
    if projects > 1 and (is_scarce or team.holdings):
        changes.append({"projects_reversed": True})
    return changes


def _possible_blocks(team: Scenario) -> list[tuple[int, ...]]:
    """The places of holdings that start in the month of a run: those that end soonest, and then ever more of them."""
    months = run_months(team)
    lengths = {}
    for place, item in enumerate(team.holdings or ()):
        if item.start in months:
            lengths[place] = item.months_left - item.start
    blocks = []
    for longest in sorted(set(lengths.values())):
        blocks.append(tuple(place for place, length in lengths.items() if length <= longest))
    return blocks


@kept
def _outcome(team: Scenario, order: Order) -> tuple[float, float]:
    """The runs that miss their deadline or budget, and the whole cost. Both are infinite if the order does not work."""
    try:
        taken = list(turns(team, order))
        market = market_of(all_workloads(team)[0])
    except InputError:
        return math.inf, math.inf
    joint = joint_contracts(team, [turn.trial for turn in taken if isinstance(turn, FleetTurn)])
    if any(contract.gpus < contract.least_gpus for contract in joint):
        return math.inf, math.inf
    sharing = [turn for turn in taken if isinstance(turn, FleetTurn) and turn.workload.part.site_share < 1]
    if not all(buys_today(turn.trial.policy) for turn in sharing):  # some of the people would go unpaid
        return math.inf, math.inf
    missed = 0
    cost = cost_outside_the_fleets(team, order, market)
    for turn in taken:
        if isinstance(turn, RunTurn):
            missed += not turn.run.meets_its_limits
            cost += turn.run.mean_cost(market)
        else:
            cost += turn.trial.score
    return missed, cost
