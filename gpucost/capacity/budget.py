"""The yearly budget of an owned cluster, and the use at which it matches each way to rent."""

from dataclasses import dataclass, field

import numpy as np

from gpucost.capacity.futures import likely
from gpucost.capacity.owning import capital, life_months, purchase, running, server
from gpucost.capacity.supply import Rate, supply
from gpucost.formulas import HOURS_PER_YEAR
from gpucost.formulas.finance import loan_payment, present_cost
from gpucost.formulas.ownership import break_even_allocated_fraction, break_even_hours
from gpucost.scenario import Scenario
from gpucost.training.run import run_at

# Lenovo Press LP2368, in USD: one server of 8 H100, its running cost an hour, and what it was compared with.
LENOVO_PRICE, LENOVO_RUNNING = 250_141.80, 6.37
LENOVO_RENTS = {"on-demand": 98.32, "1 year": 62.92, "3 years": 43.16, "5 years": 39.32}


@dataclass(frozen=True, kw_only=True)
class BreakEven:
    provider: str
    gpu: str
    mode: str
    term_months: int | None
    allocated_fraction: float
    before_interruptions: float | None
    rate: Rate = field(repr=False, compare=False)


def budget(scenario: Scenario, servers: int, allocated: float) -> dict[str, float]:
    """A year in the likely future, at flat prices. Capital is spread evenly, and financing is the cost of waiting."""
    future, rate = likely(scenario), scenario.money.discount_rate
    life, bought = int(life_months(future).item()), capital(scenario, servers, future["owned.server_price"].item())
    resale = bought["servers"] * future["owned.resale_fraction"].item()
    lines = {name: 12 * float(price - resale * (name == "servers")) / life for name, price in bought.items()}
    payments = purchase(scenario, float(sum(bought.values())), life, scenario.owned.loan_fraction)
    flows = payments - resale * (np.arange(life + 1) == life)
    owed = float(present_cost(monthly_costs=flows, discount_rate_per_year=rate))
    financing = 12 * owed * float(loan_payment(principal=1, rate_per_year=rate, months=life)) - sum(lines.values())
    for name, monthly in running(scenario, servers, allocated, future).items():
        lines[name] = lines.get(name, 0) + 12 * np.asarray(monthly).item()
    return lines | {"financing": financing}


def useful_share(scenario: Scenario) -> float:
    """Of the hours with a job, those spent computing."""
    run = run_at(scenario, server(scenario).pace)
    return run.computing / run.hours


def break_evens(scenario: Scenario, servers: int) -> tuple[BreakEven, ...]:
    """Power rises with use, so it is taken off the rent instead of being added to the fixed cost."""
    gpus = servers * server(scenario).gpus
    idle, full = (sum(budget(scenario, servers, allocated).values()) for allocated in (0, 1))

    def against(price: float) -> float:
        saved = max(price * server(scenario).speed - (full - idle) / gpus / HOURS_PER_YEAR, 0)
        return float(break_even_allocated_fraction(annual_cost=max(idle, 0), price_per_gpu_hour=saved, gpus=gpus))

    return tuple(
        BreakEven(
            provider=rate.provider,
            gpu=rate.gpu,
            mode=rate.mode,
            term_months=rate.term_months,
            allocated_fraction=against(rate.effective_per_gpu_hour),
            before_interruptions=against(rate.price_per_gpu_hour / rate.speed) if rate.mode == "spot" else None,
            rate=rate,
        )
        for rate in supply(scenario).rates
    )


def staff_overtaken_at(scenario: Scenario, allocated: float) -> int | None:
    """The fewest servers at which staff is not the largest line."""
    for servers in range(1, 257):
        lines = budget(scenario, servers, allocated)
        if max(lines, key=lines.__getitem__) != "staff":
            return servers
    return None


def lenovo_steps(scenario: Scenario, servers: int) -> list[tuple[str, float]]:
    """Break-even hours as published, and as each omission is added from a cluster of the team's size."""
    usd, future = 1 / scenario.from_usd(1), likely(scenario)
    bought, lines = capital(scenario, servers, 0), budget(scenario, servers, 1)
    cheapest = min(
        (o.on_demand_per_gpu_hour or np.inf) for o in scenario.loaded.list_offers if (o.gpu, o.gpus) == ("H100 SXM", 8)
    )
    case = {"server_price": LENOVO_PRICE, "running_per_server_hour": LENOVO_RUNNING}
    case["rent_per_server_hour"] = LENOVO_RENTS["on-demand"]
    interest = LENOVO_PRICE / 2 * scenario.money.discount_rate / HOURS_PER_YEAR  # on the mean balance
    changes = [
        ("As published", "server_price", 0),
        ("Against the lowest list price", "rent_per_server_hour", 8 * cheapest * usd - LENOVO_RENTS["on-demand"]),
        ("With staff", "running_per_server_hour", usd * lines["staff"] / servers / HOURS_PER_YEAR),
        ("With the network", "server_price", usd * bought["network"] / servers),
        ("With storage", "server_price", usd * bought["nvme"] / servers),
        ("With interest", "running_per_server_hour", interest),
        ("Less resale", "server_price", -LENOVO_PRICE * future["owned.resale_fraction"].item()),
    ]
    steps = []
    for label, key, change in changes:
        case[key] += change
        steps.append((label, float(break_even_hours(**case))))
    return steps
