"""How often should the job save, and where?"""

from dataclasses import dataclass

from gpucost.chapters._json import endless, private
from gpucost.formulas import HOURS_PER_MONTH
from gpucost.formulas.billing import storage_cost
from gpucost.scenario import Scenario, remembered
from gpucost.training.bills import Bill, current_bill
from gpucost.training.run import best_interval, saves_on_notice, spot_case, steps_between_saves, work_hours
from gpucost.training.saves import (
    Saving,
    checkpoint_gb,
    hours_between_failures,
    overhead,
    paths,
    saving_of,
    with_failures,
)
from gpucost.training.spot_history import history_notes
from gpucost.training.tariffs import tariff_of

METHODS = ("gathered", "sharded", "two_tier", "asynchronous")


@dataclass(frozen=True, kw_only=True)
class Interval:
    mean_up_hours: float = endless("the scenario has no hardware failures")
    best_minutes: float
    best_steps: int
    overhead_fraction: float = endless("the job would practically never finish")


@dataclass(frozen=True, kw_only=True)
class Way:
    """Another way to save, and what it saves a month with each at its own best interval."""

    path: str
    method: str
    pause_seconds: float
    limit: str
    worth_per_month: float
    worth_per_month_on_spot: float | None


@dataclass(frozen=True, kw_only=True)
class Checkpoints:
    gb: float
    save_seconds: float
    restart_minutes: float
    firm: Interval
    spot: Interval
    saving_per_year: float  # on firm machines, from moving to the best interval
    ways: tuple[Way, ...]
    keeping_cost_per_month: float
    notes: tuple[str, ...]
    bill: Bill = private()
    saving: Saving = private()


@remembered
def study(scenario: Scenario) -> Checkpoints:
    one, notes = current_bill(scenario)
    saving, work = saving_of(scenario, one.pace.nodes), work_hours(scenario, one.pace)
    spot_up = spot_case(scenario, one.pace, one.provider)["mean_up_hours"]
    hourly = one.gpus_paid * one.price_per_gpu_hour
    spot_hourly = one.gpus_paid * (
        one.offer.spot_per_gpu_hour or one.price_per_gpu_hour * (1 - scenario.spot.assumed_discount)
    )

    def interval(way: Saving, up: float) -> Interval:
        best = best_interval(scenario, one.pace, way, up)
        return Interval(
            mean_up_hours=up,
            best_minutes=60 * best,
            best_steps=steps_between_saves(scenario, one.pace, best),
            overhead_fraction=float(overhead(way, best, up)),
        )

    def other(path: str, method: str) -> Way:
        way = saving_of(scenario, one.pace.nodes, path, method)
        firm_gain, spot_gain = (
            (now.overhead_fraction - interval(way, now.mean_up_hours).overhead_fraction)
            * work
            * scenario.job.runs_per_year
            / 12
            for now in (firm, spot)
        )
        return Way(
            path=path,
            method=method,
            pause_seconds=3600 * way.pause_hours,
            limit=way.limit,
            worth_per_month=firm_gain * hourly,
            worth_per_month_on_spot=spot_gain * spot_hourly if abs(spot_gain) < 1e9 else None,
        )

    firm, spot = interval(saving, hours_between_failures(scenario)), interval(saving, spot_up)
    today, tuned = (
        with_failures(scenario, work, saving, hours).billed_hours for hours in (None, firm.best_minutes / 60)
    )
    settings = scenario.checkpoint
    ways = [(path, settings.method) for path in paths()] + [(settings.path, m) for m in METHODS if m != settings.method]
    price = tariff_of(scenario, one.provider).object_per_gb_month
    notes = (*notes, *history_notes(scenario, one))
    if saves_on_notice(scenario, saving, one.provider):
        notes = (
            *notes,
            "The spot interval here ignores the last save on notice. With it, the longer interval is enough.",
        )
    if settings.save_seconds is None and settings.write_gbytes_per_s is None:
        notes = (
            *notes,
            "The save time rests on illustrative storage speeds. Time one save, and set checkpoint.save_seconds.",
        )
    return Checkpoints(
        gb=checkpoint_gb(scenario),
        save_seconds=3600 * saving.pause_hours,
        restart_minutes=60 * saving.restart_hours,
        firm=firm,
        spot=spot,
        saving_per_year=float(today - tuned) * scenario.job.runs_per_year / scenario.usage.allocated_fraction * hourly,
        ways=tuple(other(*way) for way in ways),
        keeping_cost_per_month=float(
            storage_cost(gb=settings.kept * checkpoint_gb(scenario), price_per_gb_month=price, hours=HOURS_PER_MONTH)
        ),
        notes=notes,
        bill=one,
        saving=saving,
    )
