"""What owned servers cost to buy, to run and to finance."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gpucost._files import data_rows
from gpucost.capacity.supply import supply
from gpucost.errors import InputError
from gpucost.formulas import HOURS_PER_MONTH
from gpucost.formulas._checks import Floats
from gpucost.formulas.finance import loan_balance, loan_payment
from gpucost.readers.fabrics import named_fabric
from gpucost.readers.gpus import specifications
from gpucost.scenario import Scenario, remembered
from gpucost.scenario.types import Range
from gpucost.training.job import dataset_gb
from gpucost.training.machines import Machine, machine
from gpucost.training.pace import Pace, pace
from gpucost.training.saves import checkpoint_gb
from gpucost.training.step_model import usual_fabric

_SERVER_OVER_GPU_WATTS = 10_200 / (8 * 700)  # as for the H100 server


@dataclass(frozen=True)
class Server:
    gpu: str
    gpus: int
    price: float
    max_kw: float
    speed: float  # of one GPU, in those that demand is counted in
    capacity: float  # of the server in the same unit, after maintenance
    pace: Pace
    machine: Machine


@remembered
def server(scenario: Scenario) -> Server:
    """The team's own choice, or else the GPU that it uses, or else the first listed server that can run the job."""
    owned, rent, reason = scenario.owned, supply(scenario), ""
    listed = {row["gpu"]: row for row in data_rows("servers.csv")}
    for gpu in [owned.gpu or rent.gpu] if owned.gpu or owned.server_price else [rent.gpu, *listed]:
        row, spec = listed.get(gpu, {}), specifications().get(gpu)
        size = owned.gpus_per_server or int(row.get("gpus", 8))
        fabric = "RoCEv2" if owned.network == "ethernet" else usual_fabric(spec, 8).replace("TCP", "InfiniBand HDR")
        node = machine(scenario, gpu, size, named_fabric(fabric, size))
        speed = pace(scenario, node)
        if not owned.server_price and size != int(row.get("gpus", 0)):
            reason = f"There is no list price for a server of {size} {gpu}. Set owned.server_price."
        elif not (owned.server_kw or spec):
            reason = f"The draw of a server of {gpu} is not known. Set owned.server_kw."
        elif isinstance(speed, str):
            reason = (
                f"owned.gpu: the job cannot be priced on {gpu} ({speed}). Name another GPU, with owned.server_price."
            )
        else:
            listed_kw = float(row.get("max_kw") or 0) * size / 8
            kw = owned.server_kw or listed_kw or _SERVER_OVER_GPU_WATTS * size * (spec.watts if spec else 0) / 1000
            ratio = rent.pace.step_s / speed.step_s
            price = owned.server_price or scenario.from_usd(float(row["price"]))
            return Server(gpu, size, price, kw, ratio, size * ratio * (1 - owned.maintenance_fraction), speed, node)
    raise InputError(reason)


def power_price(scenario: Scenario) -> Range:
    if scenario.owned.power_per_kwh:
        return scenario.owned.power_per_kwh
    row = next(row for row in data_rows("power_prices.csv") if row["region"] == scenario.owned.region)
    rate = {**(scenario.exchange_rates or {}), scenario.currency: 1}.get(row["currency"])
    if rate is None:
        raise InputError(
            f"owned.region: its power price is in {row['currency']}. Give that rate, or owned.power_per_kwh."
        )
    price = rate * float(row["per_kwh"])
    return Range(0.8 * price, price, 1.4 * price)


def capital(scenario: Scenario, servers: Any, server_price: Any) -> dict[str, Any]:
    owned, sizes = scenario.owned, data_rows("infiniband.csv")
    each = owned.network_per_server
    if each is None:
        counts, prices = ([float(row[column]) for row in sizes] for column in ("servers", "price_per_server"))
        each = scenario.from_usd(1) * np.interp(servers, counts, prices, left=0)
        each = each * (owned.ethernet_fraction if owned.network == "ethernet" else 1)
    tb = (
        2 * (dataset_gb(scenario) + scenario.checkpoint.kept * checkpoint_gb(scenario)) / 1000
        if owned.nvme_tb is None
        else owned.nvme_tb
    )
    plant = {"air": owned.air_cooling_per_kw, "liquid": owned.liquid_cooling_per_kw, "colocation": 0}[owned.site]
    return {
        "servers": servers * server_price,
        "network": servers * each,
        "nvme": np.greater(servers, 0) * tb * owned.nvme_per_tb,
        "cooling": servers * server(scenario).max_kw * plant,
    }


def people(scenario: Scenario, servers: Any) -> Any:
    """Those needed beyond the ones that renting needs too. Half a person is added at each step."""
    owned = scenario.owned
    needed = owned.people + 0.5 * np.floor((servers - 1) / (owned.servers_per_person / 2))
    return np.greater(servers, 0) * np.maximum(needed - owned.people_when_renting, 0)


def pue(scenario: Scenario) -> float:
    return scenario.owned.liquid_pue if scenario.owned.site == "liquid" else scenario.owned.air_pue


def running(scenario: Scenario, servers: Any, busy: Any, future: dict[str, Floats]) -> dict[str, Any]:
    """Costs a month, when `busy` is the share of all hours that have a job."""
    owned, kw = scenario.owned, servers * server(scenario).max_kw
    draw = kw * (owned.idle_draw_fraction + (owned.load_draw_fraction - owned.idle_draw_fraction) * busy)
    power = draw * HOURS_PER_MONTH * future["owned.power_per_kwh"]
    site = {"power": power, "cooling": power * (pue(scenario) - 1)}
    if owned.site == "colocation":
        all_in = owned.all_in_colocation_per_kw_month
        site = (
            {"colocation": kw * all_in} if all_in is not None else site | {"colocation": kw * owned.space_per_kw_month}
        )
    return {
        "staff": people(scenario, servers) * future["owned.staff_per_year"] / 12,
        **site,
        "support": servers * future["owned.server_price"] * owned.support_fraction / 12,
    }


def purchase(scenario: Scenario, price: Any, horizon: int, loan_fraction: float) -> Floats:
    """Payments for what is ordered today. A loan that outlasts the horizon is paid off there."""
    owned, month = scenario.owned, np.arange(horizon + 1)
    loan = {"principal": price * loan_fraction, "rate_per_year": owned.loan_rate, "months": owned.loan_months}
    payments: Floats = (
        price * (1 - loan_fraction) * (month == 0)
        + loan_payment(**loan) * ((month > 0) & (month <= owned.loan_months))
        + loan_balance(**loan, paid_months=horizon) * (month == horizon)
    )
    return payments


def sale(scenario: Scenario, bought: dict[str, Any], future: dict[str, Floats]) -> Floats:
    """What comes back, as a negative cost, when the life or the horizon ends.

    Value falls in a straight line: to the resale share for servers, which then moves with rents but never passes
    their price, and to nothing for the rest.
    """
    horizon, delivery, life = scenario.money.horizon_months, scenario.owned.delivery_months, life_months(future)
    end = np.minimum(delivery + life, horizon)
    used = np.maximum(end - delivery, 0) / life
    rents = (1 + future["money.rental_change_per_year"]) ** (end / 12)
    value = bought["servers"] * np.minimum((1 - (1 - future["owned.resale_fraction"]) * used) * rents, 1)
    value = value + (sum(bought.values()) - bought["servers"]) * (1 - used)
    proceeds: Floats = -value * (np.arange(horizon + 1) == end)
    return proceeds


def life_months(future: dict[str, Floats]) -> Floats:
    return np.floor(future["owned.life_months"] + 0.5)
