"""Fleets that are each too small for a seller's minimum can sign one contract together."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gpucost.capacity.plans import Trial
from gpucost.records.offers import Offer, Row
from gpucost.scenario import Scenario
from gpucost.scenario.workloads import Workload
from gpucost.training.defaults import with_enough_gpus
from gpucost.training.rates import Rate, held_speed


def contracts_with_minimums(team: Scenario) -> list[Offer]:
    """Those that fleets could reach together. A row with a price by the hour has its minimum for that too."""
    contracts = [offer for offer in team.loaded.offers if not offer.on_demand_per_gpu_hour]
    return [offer for offer in contracts if not offer.spot_per_gpu_hour and (offer.min_gpus or 0) > offer.gpus]


def minimums_for_a_fleet(
    team: Scenario, signed: Counter[Row], later_fleets: Sequence[Workload]
) -> tuple[tuple[Row, float], ...]:
    """The last fleet that could use a contract must sign what those before it have left of its minimum."""
    minimums = []
    for offer in contracts_with_minimums(team):
        is_last = not any(held_speed(with_enough_gpus(fleet.team), offer.gpu) for fleet in later_fleets)
        lacking = max((offer.min_gpus or 0) - signed[offer.row], 0)
        minimums.append((offer.row, lacking if is_last else 0))
    return tuple(minimums)


@dataclass(frozen=True)
class JointContract:
    """What the fleets sign on one quote in one month, where one of them takes less than the seller's minimum."""

    rate: Rate
    signed_month: int
    gpus: float
    least_gpus: float


def joint_contracts(team: Scenario, trials: Sequence[Trial]) -> list[JointContract]:
    """In the likely future."""
    minimums = {offer.row: offer.min_gpus or 0 for offer in contracts_with_minimums(team)}
    shares = defaultdict(list)
    for trial in trials:
        for holding in trial.holdings:
            rate, gpus = holding.source, float(np.sum(holding.gpus))
            if isinstance(rate, Rate) and gpus and rate.offer.row in minimums:
                shares[rate.offer.row, rate.term_months, int(holding.signed_month)].append((rate, gpus))
    joint = []
    for (row, _, month), parts in shares.items():
        sizes = [gpus for _, gpus in parts]
        if min(sizes) < minimums[row]:
            joint.append(JointContract(parts[0][0], month, sum(sizes), minimums[row]))
    return joint
