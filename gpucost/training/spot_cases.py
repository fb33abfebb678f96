"""Side questions about spot, each asked of the offer that the chapter works through."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpucost.formulas.spot import expected_run
from gpucost.formulas.spot_simulation import replay
from gpucost.scenario import Scenario
from gpucost.training.bills import Bill
from gpucost.training.job import startup_hours
from gpucost.training.plans import deadline_hours, draws
from gpucost.training.run import replay_case, spot_case


def stresses(scenario: Scenario, one: Bill) -> dict[str, tuple[float, float]]:
    """Mean billed and wall hours when one thing is different."""
    start = startup_hours(scenario)

    def hours(changes: dict[str, Any], **other: float) -> tuple[float, float]:
        run = expected_run(**spot_case(scenario.replace(changes), one.pace, one.provider) | other)
        return start + float(run.billed_hours), start + float(run.wall_hours)

    plain = {"spot.save_on_notice": False}
    found = {
        "As assumed": hours({}),
        "No checkpoints at all": hours(plain, interval_hours=math.inf, save_hours=0),
        "A last save on notice, were there time": hours({"spot.save_on_notice": True, "spot.notice_seconds": 1e9}),
    }
    if one.instances > 1:
        found["Each node is lost on its own"] = hours({"spot.independent_fraction": 1})
    return found


def replayed(scenario: Scenario, one: Bill, available: Any, tick_hours: float) -> tuple[float, float]:
    """Billed and wall hours from the start of a series."""
    case = replay_case(scenario, one.pace, one.provider)
    run = replay(**case, available=available, tick_hours=tick_hours, start_ticks=[0])
    return startup_hours(scenario) + float(run.billed_hours[0]), startup_hours(scenario) + float(run.wall_hours[0])


def series_stresses(scenario: Scenario, one: Bill) -> dict[str, tuple[float, float]]:
    """Two made-up series of availability, by the hour."""
    work = one.run.work
    hours = np.arange(int(min(3 * work, 1e6)) + 2400)
    gone = (hours >= math.ceil(work / 2)) & (hours < math.ceil(work / 2) + 6 * 168)
    return {
        "Only a 24-hour cap, and an hour's wait": replayed(scenario, one, hours % 25 < 24, 1),
        "Only one outage, of six weeks": replayed(scenario, one, ~gone, 1),
    }


def price_caps(scenario: Scenario, one: Bill, caps: tuple[float, ...]) -> list[tuple[float, float, float]]:
    """For each cap: the share of hours available, the mean price paid and the wall hours, on a generated price.

    Prices and caps are shares of on-demand. The price wanders around a half, with a memory of about two days.
    """
    shocks = np.random.default_rng(scenario.seed).normal(size=8760)
    wander = np.convolve(shocks, 0.98 ** np.arange(400))[: shocks.size]
    price = np.minimum(0.5 * np.exp(0.3 * wander / wander.std()), 1)
    case = replay_case(scenario, one.pace, one.provider)
    rows = []
    for cap in caps:
        runs = replay(**case, available=price <= cap, tick_hours=1, start_ticks=np.arange(0, 4380, 20))
        slow = startup_hours(scenario) + float(np.quantile(runs.wall_hours, 0.9, method="inverted_cdf"))
        rows.append((float(np.mean(price <= cap)), float(price[price <= cap].mean()), slow))
    return rows


def late_with_second_zone(scenario: Scenario, one: Bill) -> tuple[float, float]:
    """The chance of being late with one zone, and with a second that is independent of it.

    A wait then happens only if the other zone is down too, and lasts until the first of the two returns.
    """
    case = spot_case(scenario, one.pace, one.provider)
    down = case["mean_wait_hours"] / (case["mean_up_hours"] + case["mean_wait_hours"])
    limit = deadline_hours(scenario) - startup_hours(scenario)
    alone, insured = (
        float(np.mean(draws(scenario, case | {"mean_wait_hours": case["mean_wait_hours"] * factor}).wall_hours > limit))
        for factor in (1, down / 2)
    )
    return alone, insured


@dataclass(frozen=True)
class Payback:
    saving_fraction: float  # of the on-demand spend, after interruptions
    people_fraction: float  # of the same, lost as researchers' time
    monthly_spend: float
    break_even_monthly_spend: float
    months: float


def payback(scenario: Scenario, one: Bill, spot_cost: float, firm_cost: float) -> Payback:
    spot = scenario.spot
    interruptions = float(expected_run(**spot_case(scenario, one.pace, one.provider)).interruptions)
    saving = 1 - spot_cost / firm_cost
    people = interruptions * spot.researcher_minutes / 60 * spot.researcher_per_hour / firm_cost
    spend, net = firm_cost * scenario.job.runs_per_year / 12, saving - people
    needed = spot.engineering_cost / spot.payback_months + spot.upkeep_per_month
    gain = net * spend - spot.upkeep_per_month
    months = spot.engineering_cost / gain if gain > 0 else math.inf
    return Payback(saving, people, spend, needed / net if net > 0 else math.inf, months)
