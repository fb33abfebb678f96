"""The data is here and the GPUs are not: what does it cost to feed them?"""

from dataclasses import dataclass

from gpucost._words import number
from gpucost.capacity.demand import profile
from gpucost.capacity.feeds import STRATEGIES, Feed, cheapest, ranked_feeds
from gpucost.capacity.supply import supply
from gpucost.chapters._json import private
from gpucost.scenario import Scenario, remembered
from gpucost.training.tariffs import tariff_of


@dataclass(frozen=True, kw_only=True)
class DataLocality:
    best: Feed
    feeds: tuple[Feed, ...]  # cheapest first
    counted_in_renting: bool
    notes: tuple[str, ...]
    leaders: tuple[Feed, ...] = private()  # each strategy on its better link


@remembered
def study(scenario: Scenario) -> DataLocality:
    feeds = ranked_feeds(scenario)
    rent, counted = supply(scenario).on_demand, scenario.locality.data_on_site
    notes = [
        "This cost is added to renting in the chapters on capacity, in proportion to what is rented."
        if counted
        else "This is a what-if, not added to the cost of renting. Set locality.data_on_site if it describes you.",
        f"Waiting is priced for {number(profile(scenario).mean)} GPUs, the mean demand, on demand at {rent.provider}.",
    ]
    if tariff_of(scenario, rent.provider).borrowed:
        notes.append(f"Storage and traffic at {rent.provider} are priced at AWS's rates. Give yours under tariffs.")
    leaders = tuple(cheapest(scenario, strategy) for strategy in STRATEGIES)
    return DataLocality(
        best=feeds[0], feeds=tuple(feeds), counted_in_renting=counted, notes=tuple(notes), leaders=leaders
    )
