"""Ways to feed rented GPUs with data that is kept on site."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gpucost.formulas import HOURS_PER_MONTH
from gpucost.formulas.transfer import transfer_days
from gpucost.scenario import Scenario
from gpucost.training.tariffs import tariff_of

STRATEGIES = {
    "mirror": "mirror the whole dataset",
    "cache": "cache the most-read data and fetch the rest",
    "stream": "stream everything",
}
LINKS = {"internet": "the internet", "dedicated": "a dedicated link"}
DAYS_PER_MONTH = HOURS_PER_MONTH / 24


@dataclass(frozen=True, eq=False, kw_only=True)
class Route:
    """One strategy over one link."""

    strategy: str
    link: str
    fixed_costs: dict[str, float]  # a month, however little is rented
    traffic_costs: dict[str, float]  # a month, if all of today's demand is rented
    link_load: float  # the days that a day's data then takes to arrive
    first_copy_days: float
    first_copy_cost: float

    def extra_hours(self, rented_share: Any) -> Any:
        """For each hour of work. If a day's data takes over a day to arrive, the GPUs are held that much longer."""
        return np.maximum(self.link_load * rented_share - 1, 0)

    def monthly_cost(self, rented_share: Any, rent_of_all: Any) -> Any:
        """`rent_of_all` is a month's rent for all of today's demand."""
        traffic = sum(self.traffic_costs.values()) * rented_share
        waiting = self.extra_hours(rented_share) * rented_share * rent_of_all
        return np.where(rented_share > 1e-9, sum(self.fixed_costs.values()) + traffic + waiting, 0)

    def opening_cost(self, rented_share: Any, rent_of_all: Any) -> Any:
        """The first copy, and the work that the rented GPUs cannot do until it has arrived."""
        return self.first_copy_cost + self.delay_cost(rented_share * rent_of_all)

    def delay_cost(self, monthly_rent: Any) -> Any:
        """Work that waits for the first copy is charged at its rent, as all waiting is."""
        return self.first_copy_days / DAYS_PER_MONTH * monthly_rent


def route_text(strategy: str, link: str) -> str:
    """As an instruction, for the middle of a sentence."""
    return f"{STRATEGIES[strategy]} over {LINKS[link]}"


def route(scenario: Scenario, provider: str, strategy: str, link: str, read_tb_per_day: float | None = None) -> Route:
    given = scenario.locality
    tariff = tariff_of(scenario, provider)
    whole_gb = 1000 * given.dataset_tb
    hot_gb = whole_gb * given.hot_fraction
    read_gb = 1000 * (given.read_tb_per_day if read_tb_per_day is None else read_tb_per_day)  # these three are daily
    missed_gb = read_gb * (1 - given.hit_fraction)
    new_gb = 1000 * given.new_tb_per_day

    # Streaming keeps nothing at the provider.
    copied_gb = 0.0
    inbound_gb = read_gb
    storage = 0.0
    requests = 0.0
    writing_per_gb = 0.0
    if strategy == "cache":
        copied_gb = hot_gb
        inbound_gb = new_gb + missed_gb
        storage = hot_gb * tariff.disk_per_gb_month
    if strategy == "mirror":
        copied_gb = whole_gb
        inbound_gb = new_gb
        storage = whole_gb * tariff.object_per_gb_month + hot_gb * tariff.disk_per_gb_month
        writing_per_gb = given.writes_per_1000 / given.object_mb
        reading_per_gb = given.reads_per_1000 / given.object_mb
        requests = DAYS_PER_MONTH * ((missed_gb + new_gb) * reading_per_gb + new_gb * writing_per_gb)

    returned_gb = 1000 * given.returned_tb_per_day * DAYS_PER_MONTH
    if link == "dedicated":
        gbps = given.dedicated_gbps
        link_cost = given.dedicated_per_month
        outbound = returned_gb * given.dedicated_egress_per_gb
    else:
        gbps = given.internet_gbps
        link_cost = 0.0
        outbound = tariff.egress_cost(returned_gb)
    days_a_gb = float(transfer_days(gb=1, link_gbps=gbps, usable_fraction=given.usable_fraction))
    part = scenario.loaded.inputs.part
    return Route(
        strategy=strategy,
        link=link,
        fixed_costs={"storage": part.link_share * storage, "link": part.link_share * link_cost},
        traffic_costs={
            "requests": part.traffic_share * requests,
            "inbound": part.traffic_share * inbound_gb * DAYS_PER_MONTH * given.inbound_per_gb,
            "outbound": part.traffic_share * outbound,
        },
        link_load=inbound_gb * days_a_gb,
        first_copy_days=copied_gb * days_a_gb,
        first_copy_cost=part.link_share * copied_gb * (given.inbound_per_gb + writing_per_gb),
    )


def routes(scenario: Scenario, provider: str) -> tuple[Route, ...]:
    return tuple(route(scenario, provider, strategy, link) for strategy in STRATEGIES for link in LINKS)
