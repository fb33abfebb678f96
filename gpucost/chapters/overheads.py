"""Costs that a team pays once, however many fleets it has. Each fleet bears a share, by its size."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

from gpucost.capacity.inputs import renting_situation
from gpucost.capacity.owning import servers_are_on_offer
from gpucost.scenario import Scenario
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


def with_their_shares(team: Scenario, fleets: Sequence[Workload], *, buy_together: bool) -> list[Workload]:
    """A fleet on the team's own servers may never use the link to the data, so where there are any it is not shared."""
    readers = [fleet for fleet in fleets if fleet.team.locality.data_on_site]
    holdings = [item for each in (team, *(fleet.team for fleet in fleets)) for item in each.holdings or ()]
    renters = [fleet for fleet in readers if not fleet.team.requirements.data_stays_on_site]
    if any(item.kind == "owned" for item in holdings):
        renters = []
    traffic = _shares(readers, _data_of)
    link = _shares(renters, _data_of)
    site = _shares(possible_buyers(fleets) if buy_together else [], _site_of)
    shared = []
    for fleet in fleets:
        name = fleet.name
        part = replace(fleet.part, traffic_share=traffic[name], link_share=link[name], site_share=site[name])
        shared.append(fleet if part == fleet.part else replace(fleet, team=fleet.given({}, part)))
    return shared


def _data_of(fleet: Scenario) -> object:
    return fleet.locality


def _site_of(fleet: Scenario) -> object:
    owned = fleet.owned
    return owned.site, owned.region, owned.people, owned.nvme_tb


def _shares(fleets: Sequence[Workload], what: Callable[[Scenario], object]) -> dict[str, float]:
    """Among the fleets that describe the same thing. Any other fleet bears the whole of its own."""
    gpus = {}
    for fleet in fleets:
        with naming(fleet.name):
            situation = renting_situation(with_enough_gpus(fleet.team))
        gpus[fleet.name] = situation.demand.mean * float(situation.uncertainty.likely_scale.mean())
    shares: dict[str, float] = defaultdict(lambda: 1)
    for fleet in fleets:
        alike = [other.name for other in fleets if what(other.team) == what(fleet.team)]
        shares[fleet.name] = gpus[fleet.name] / sum(gpus[name] for name in alike)
    return shares
