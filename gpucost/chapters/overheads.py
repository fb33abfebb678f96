"""Costs that a team pays once, however many fleets it has. Each fleet bears a share, by its size."""

from collections.abc import Sequence
from dataclasses import replace

from gpucost.capacity.inputs import renting_situation
from gpucost.capacity.owning import servers_are_on_offer
from gpucost.scenario.workloads import Workload, naming
from gpucost.training.defaults import with_enough_gpus


def possible_buyers(fleets: Sequence[Workload]) -> list[Workload]:
    """The fleets that have servers on offer."""
    may_buy = [fleet for fleet in fleets if not fleet.team.requirements.no_purchase]
    buyers = []
    for fleet in may_buy:
        with naming(fleet.name):
            if servers_are_on_offer(with_enough_gpus(fleet.team)):
                buyers.append(fleet)
    return buyers


def with_their_shares(fleets: Sequence[Workload], *, buy_together: bool) -> list[Workload]:
    """Fleets that describe the same data on site reach it over one link. Those that buy together share a cluster."""
    site_shares = _shares(possible_buyers(fleets)) if buy_together else {}
    shared = []
    for fleet in fleets:
        data = fleet.team.locality
        data_shares = _shares([other for other in fleets if data.data_on_site and other.team.locality == data])
        part = replace(fleet.part, data_share=data_shares.get(fleet.name, 1), site_share=site_shares.get(fleet.name, 1))
        shared.append(fleet if part == fleet.part else replace(fleet, team=fleet.given({}, part)))
    return shared


def _shares(fleets: Sequence[Workload]) -> dict[str, float]:
    gpus = {}
    for fleet in fleets:
        with naming(fleet.name):
            situation = renting_situation(with_enough_gpus(fleet.team))
        gpus[fleet.name] = situation.demand.mean * float(situation.uncertainty.likely_scale.mean())
    return {name: size / sum(gpus.values()) for name, size in gpus.items()}
