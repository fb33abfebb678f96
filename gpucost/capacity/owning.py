"""The servers that the team might buy, and what their site charges to house and run them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from gpucost._files import data_rows
from gpucost.errors import InputError
from gpucost.formulas import HOURS_PER_MONTH
from gpucost.formulas._checks import Floats
from gpucost.formulas.ownership import added_people, power_kw
from gpucost.scenario import Scenario
from gpucost.scenario.fields import Owned
from gpucost.scenario.records import ServerQuote
from gpucost.scenario.types import Range
from gpucost.training.job import is_project
from gpucost.training.machines import ONE_NODE, Machine
from gpucost.training.rates import demand_unit, gpu_speed, machine_share, required_speed, slow_end, standard_machine
from gpucost.training.saves import stored_gb

_SERVER_OVER_GPU_WATTS = 10_200 / (8 * 700)  # as for the H100 server
# The default staff is that of a cluster of about four H100 servers. A smaller one gets a share. Illustrative.
_FULLY_STAFFED_KW = 40
_LARGEST_SERVER_GPUS = 16  # anything larger is a rack, which is bought to be joined to others
_POWER_TIMES = (0.8, 1, 1.4)  # the range around a region's price
RUNNING_COSTS = {
    "owned.people": "the people who run the servers",
    "owned.space_per_kw_month": "the price of colocation",
    "owned.support_fraction": "support",
}


@dataclass(frozen=True, kw_only=True)
class Server:
    gpu: str
    node_gpus: int
    price: float
    max_kw: float
    speed: float  # of one GPU, in the unit of demand
    is_list_price: bool
    is_example: bool = False  # not of a GPU or a size that the team asked for, since no such server is listed
    min_gpus: float = 0
    max_gpus: float = math.inf
    machine: Machine = field(repr=False, compare=False)

    @property
    def size(self) -> float:
        """For its network and its people, a rack counts as so many servers of eight GPUs."""
        return max(self.node_gpus / 8, 1)


@dataclass(frozen=True)
class Site:
    """All that owning costs but the servers themselves."""

    terms: Owned
    storage_price: float  # of the shared NVMe
    network_sizes: tuple[float, ...]  # of a cluster, in servers
    network_prices: tuple[float, ...]  # for each server, at those sizes
    network_is_stated: bool = False
    fully_staffed_kw: float = 0  # servers of a lower rated draw need only that share of the people
    share: float = 1  # that this fleet has of a cluster which several buy together

    def network_per_server(self, server: Server, cluster_servers: Any) -> Any:
        if self.terms.network_per_server is not None:
            return self.terms.network_per_server
        fits_one_server = server.machine.fabric is ONE_NODE and server.node_gpus <= _LARGEST_SERVER_GPUS
        if fits_one_server and not self.network_is_stated:
            return 0
        return server.size * np.interp(cluster_servers * server.size, self.network_sizes, self.network_prices, left=0)

    @property
    def plant_per_kw(self) -> float:
        if self.terms.site == "colocation":
            return 0
        return self.terms.air_cooling_per_kw if self.terms.site == "air" else self.terms.liquid_cooling_per_kw

    @property
    def pue(self) -> float:
        return self.terms.liquid_pue if self.terms.site == "liquid" else self.terms.air_pue

    @property
    def is_all_in(self) -> bool:
        """Whether the price of space includes power and cooling."""
        return self.terms.site == "colocation" and self.terms.all_in_colocation_per_kw_month is not None

    @property
    def space_per_kw_month(self) -> float:
        if self.terms.site != "colocation":
            return 0
        all_in = self.terms.all_in_colocation_per_kw_month
        return self.terms.space_per_kw_month if all_in is None else all_in

    def fittings(self, server: Server, servers: Any, beside: Any = 0) -> dict[str, Any]:
        """What must be bought with some servers, when `beside` others are already there."""
        starts_a_cluster = np.greater(servers, 0) & np.equal(beside, 0)
        return {
            "network": servers * self.network_per_server(server, servers + beside),
            "nvme": np.where(starts_a_cluster, self.storage_price, 0),
            "cooling": servers * server.max_kw * self.plant_per_kw,
        }

    def capital(self, server: Server, servers: float, beside: int = 0) -> float:
        """The price of some servers today, with their fittings."""
        return float(servers * server.price + sum(self.fittings(server, servers, beside).values()))

    def people(self, servers: Any, rated_kw: Any) -> Floats:
        return self.share * added_people(
            servers=servers / self.share,
            first_people=self.terms.people,
            servers_per_person=self.terms.servers_per_person,
            people_when_renting=self.terms.people_when_renting,
            size_fraction=self.size_fraction(rated_kw / self.share),
        )

    def size_fraction(self, rated_kw: Any) -> Any:
        return np.minimum(rated_kw / self.fully_staffed_kw, 1) if self.fully_staffed_kw else 1

    def draw_kw(self, rated_kw: Any, allocated_fraction: Any) -> Floats:
        return power_kw(
            rated_kw=rated_kw,
            allocated_fraction=allocated_fraction,
            idle_draw_fraction=self.terms.idle_draw_fraction,
            load_draw_fraction=self.terms.load_draw_fraction,
        )

    def monthly_costs(self, rated_kw: Any, allocated_fraction: Any, power_per_kwh: Any) -> dict[str, Any]:
        """Power, cooling and space."""
        costs = {}
        if not self.is_all_in:
            costs["power"] = self.draw_kw(rated_kw, allocated_fraction) * HOURS_PER_MONTH * power_per_kwh
            costs["cooling"] = costs["power"] * (self.pue - 1)
        if self.terms.site == "colocation":
            costs["colocation"] = rated_kw * self.space_per_kw_month
        return costs


def site_of(scenario: Scenario) -> Site:
    owned, part = scenario.owned, scenario.loaded.inputs.part
    tb = owned.nvme_tb
    if tb is None:
        tb = 2 * stored_gb(scenario) / 1000
    share = owned.ethernet_fraction if owned.network == "ethernet" else 1
    rows = data_rows("infiniband.csv")
    return Site(
        terms=owned,
        storage_price=tb * owned.nvme_per_tb * (part.site_share if owned.nvme_tb else 1),
        network_sizes=tuple(float(row["servers"]) for row in rows),
        network_prices=tuple(share * scenario.from_usd(float(row["price_per_server"])) for row in rows),
        network_is_stated=scenario.given("owned.network"),
        fully_staffed_kw=0 if scenario.given("owned.people") else _FULLY_STAFFED_KW,
        share=part.site_share,
    )


def check_colocation(scenario: Scenario) -> None:
    """A site that a workload or an override gives may pass over the price in the team's file."""
    if scenario.requirements.no_purchase or _may_have_other_work(scenario):
        return
    for key in ("owned.space_per_kw_month", "owned.all_in_colocation_per_kw_month"):
        is_written_together = scenario.origin(key) == scenario.origin("owned.site") == "team file"
        if is_written_together and scenario.value(key) and scenario.owned.site != "colocation":
            raise InputError(
                f"{key} is a price for colocation, but owned.site: {scenario.owned.site} is a room of your own. "
                "Write owned.site: colocation, however it is cooled, or remove that price."
            )


def power_price(scenario: Scenario) -> Range:
    if scenario.owned.power_per_kwh:
        return scenario.owned.power_per_kwh
    row = next(row for row in data_rows("power_prices.csv") if row["region"] == scenario.owned.region)
    price = scenario.exchange_rate(row["currency"]) * float(row["per_kwh"])
    return Range(*(factor * price for factor in _POWER_TIMES))


def servers_are_on_offer(scenario: Scenario) -> bool:
    """The market is the team's sheet. Servers join it if the team names one, takes list prices, or may not rent."""
    takes_list_prices = scenario.include_list_prices or not scenario.prices
    return bool(_named_servers(scenario)) or takes_list_prices or scenario.requirements.data_stays_on_site


def servers_of(scenario: Scenario) -> tuple[Server, ...]:
    """The team's quotes, or else every listed server that can do the work."""
    check_colocation(scenario)
    servers = _named_servers(scenario) or _listed_servers(scenario)
    return tuple(sorted(set(servers), key=lambda server: (server.gpu, server.price, server.node_gpus, server.max_kw)))


def quoted_servers(scenario: Scenario) -> list[ServerQuote]:
    """Each server for which the team gave a price, with its number of GPUs filled in."""
    owned = scenario.owned
    quotes = list(owned.quotes or ())
    if owned.server_price:
        gpu = owned.gpu or demand_unit(scenario).gpu
        quotes.append(ServerQuote(gpu=gpu, server_price=owned.server_price, gpus_per_server=owned.gpus_per_server))
    usual_gpus = None if owned.server_price else owned.gpus_per_server  # beside a price, it is that server's
    sized = []
    for quote in quotes:
        gpus = quote.gpus_per_server or usual_gpus or int(listed_server(quote.gpu).get("gpus", 8))
        sized.append(quote.model_copy(update={"gpus_per_server": gpus}))
    return sized


def _may_have_other_work(scenario: Scenario) -> bool:
    """A workload, or one job alone, passes over servers that do not suit it. They may be meant for other work."""
    return is_project(scenario) or bool(scenario.loaded.inputs.part.name)


def _named_servers(scenario: Scenario) -> list[Server]:
    owned = scenario.owned

    def is_wanted(gpu: str) -> bool:
        return not _may_have_other_work(scenario) or bool(gpu_speed(scenario, gpu))

    quotes = quoted_servers(scenario)
    if not quotes and owned.gpu and is_wanted(owned.gpu):
        return [_server(scenario, owned.gpu, owned.gpus_per_server, None, owned.server_kw)]
    return [
        _server(scenario, quote.gpu, quote.gpus_per_server, quote.server_price, quote.server_kw or owned.server_kw)
        for quote in quotes
        if is_wanted(quote.gpu)
    ]


def listed_server(gpu: str) -> Mapping[str, str]:
    """The row of this GPU's listed server, which is empty if there is none."""
    return next((row for row in data_rows("servers.csv") if row["gpu"] == gpu), {})


def _listed_servers(scenario: Scenario) -> list[Server]:
    """Those that can do the work, of the size that the team asks for."""
    owned = scenario.owned
    rows = [row for row in data_rows("servers.csv") if gpu_speed(scenario, row["gpu"])]
    if not rows and scenario.job.allowed_gpus and not scenario.requirements.data_stays_on_site:
        of_any_gpu = _listed_servers(scenario.replace({"job.allowed_gpus": None}))
        return [replace(server, is_example=True) for server in of_any_gpu]
    if not rows:
        raise InputError("No listed server can run the job. Give a quote for one that can, under owned.quotes.")
    if owned.gpus_per_server and not (owned.gpu or owned.quotes):  # else it is the size of another workload's
        rows = [row for row in rows if int(row["gpus"]) == owned.gpus_per_server]
    if not rows and _may_have_other_work(scenario) and not scenario.requirements.data_stays_on_site:
        of_any_size = _listed_servers(scenario.replace({"owned.gpus_per_server": None}))
        return [replace(server, is_example=True) for server in of_any_size]
    if not rows:
        raise InputError(
            f"owned.gpus_per_server: no listed server of {owned.gpus_per_server} GPUs can run the job. "
            "Set owned.server_price."
        )
    stated_kw = {demand_unit(scenario).gpu: owned.server_kw}  # it says nothing of another GPU's server
    return [_server(scenario, row["gpu"], None, None, stated_kw.get(row["gpu"])) for row in rows]


def _server(scenario: Scenario, gpu: str, gpus: int | None, price: float | None, kw: float | None) -> Server:
    """What is not given comes from the listed server of that GPU."""
    owned = scenario.owned
    listed = listed_server(gpu)
    gpus = gpus or int(listed.get("gpus", 8))
    if not price and gpus != int(listed.get("gpus", 0)):
        raise InputError(f"There is no list price for a server of {gpus} {gpu}. Set owned.server_price.")
    speed = required_speed(scenario, gpu, "owned")

    listed_kw = float(listed.get("max_kw") or 0) * gpus / 8
    kw = kw or listed_kw
    if not kw:
        if gpu not in scenario.loaded.gpus:
            raise InputError(f"The power draw of a server of {gpu} is not known. Set owned.server_kw.")
        kw = _SERVER_OVER_GPU_WATTS * gpus * scenario.loaded.gpus[gpu].watts / 1000

    node = standard_machine(scenario, gpu, gpus, "RoCEv2" if owned.network == "ethernet" else "")
    return Server(
        gpu=gpu,
        node_gpus=gpus,
        price=price or scenario.from_usd(float(listed["price"])),
        max_kw=kw,
        speed=speed * slow_end(scenario, gpu) * machine_share(scenario, node),
        is_list_price=not price,
        min_gpus=gpus * owned.servers if owned.servers else 0,
        max_gpus=gpus * owned.servers if owned.servers else math.inf,
        machine=node,
    )
