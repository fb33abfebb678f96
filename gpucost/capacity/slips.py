"""Inputs that no team could mean, and that are usually typed in another unit. Each would decide the advice."""

from gpucost._words import count, money
from gpucost.capacity.owning import Server, listed_server
from gpucost.errors import InputError
from gpucost.records.offers import plausible_usd
from gpucost.scenario import Scenario

_MOST_LEVEL = 10
_MOST_OVER_PEAKS = 10  # a stated speed, over the ratio of two GPUs' peak FLOP/s
_LEAST_LIFE_MONTHS = 8
_MOST_USD_PER_KWH = 2
_LEAST_USD_OF_SALARY = 1000
_LEAST_USD_OF_A_GPU = 100
_LEAST_OF_LIST_PRICE = 0.15  # one GPU's price is an eighth of its server's
_KW_PER_GPU = (0.1, 20)
_MOST_OF_A_CONTRACT = 0.6  # of the highest price that is plausible without one


def check_demand(scenario: Scenario, unit_gpu: str) -> None:
    if scenario.demand.level.likely > _MOST_LEVEL:
        raise InputError("demand.level multiplies your demand, so 1.2 is 20% more. Give GPUs as demand.baseline_gpus.")
    gpus = scenario.loaded.gpus
    for gpu, speed in (scenario.demand.speeds or {}).items():
        if gpu in gpus and unit_gpu in gpus:
            by_peaks = gpus[gpu].half_tflops / gpus[unit_gpu].half_tflops
            if speed.likely > _MOST_OVER_PEAKS * max(by_peaks, 1):
                raise InputError(
                    f"demand.speeds: {gpu} cannot be {speed.likely:g} times as fast as {unit_gpu}. "
                    "Write 0.5 for half its speed, and 2 for twice."
                )


def check_money(scenario: Scenario) -> None:
    if scenario.money.discount_rate == 1:
        raise InputError("money.discount_rate is a fraction, so 1 would mean 100% a year. Write 1%.")
    if not scenario.given("holdings"):
        return
    for item in scenario.holdings or ():
        _, most_usd = plausible_usd(item.gpu)
        price = item.price_per_gpu_hour or 0
        if price > _MOST_OF_A_CONTRACT * scenario.from_usd(most_usd):
            raise InputError(
                f"holdings: a price_per_gpu_hour of {price:g} for {item.gpu} looks like a whole node's. "
                "Divide it by the GPUs in a node, or give the whole holding's cost_per_month instead."
            )


def check_owning(scenario: Scenario, servers: tuple[Server, ...]) -> None:
    owned = scenario.owned
    if owned.life_months.likely < _LEAST_LIFE_MONTHS:
        raise InputError("owned.life_months counts months, so write 60 for five years.")
    if owned.power_per_kwh and owned.power_per_kwh.likely > scenario.from_usd(_MOST_USD_PER_KWH):
        raise InputError(f"owned.power_per_kwh is in {scenario.currency} for a kWh, and not in cents or by the MWh.")
    if 0 < owned.staff_per_year.likely < scenario.from_usd(_LEAST_USD_OF_SALARY):
        raise InputError("owned.staff_per_year is one person's whole yearly cost, and not thousands or a headcount.")
    for server in servers:
        _check_server(scenario, server)


def _check_server(scenario: Scenario, server: Server) -> None:
    whole = f"a whole server of {count(server.node_gpus, 'GPU')}"
    least_usd: float = _LEAST_USD_OF_A_GPU
    if listed := listed_server(server.gpu):
        least_usd = _LEAST_OF_LIST_PRICE * float(listed["price"]) / int(listed["gpus"])
    if server.price / server.node_gpus < scenario.from_usd(least_usd):
        raise InputError(
            f"owned: a server_price of {money(server.price, scenario.currency)} is too low for {server.gpu}. "
            f"Give the price of {whole}, or set gpus_per_server."
        )
    least_kw, most_kw = _KW_PER_GPU
    stated_kw = [scenario.owned.server_kw, *(quote.server_kw for quote in scenario.owned.quotes or ())]
    if server.max_kw in stated_kw and not least_kw <= server.max_kw / server.node_gpus <= most_kw:
        raise InputError(f"owned: a server_kw of {server.max_kw:g} is implausible. Give the kilowatts of {whole}.")
