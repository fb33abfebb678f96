"""How often should the job checkpoint, and where?"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from gpucost._html import strong
from gpucost._notes import Note, caution
from gpucost._words import count, duration, money, number
from gpucost.chapters.result import Inputs, Result
from gpucost.explorers import Opening
from gpucost.explorers import checkpoints as calculator
from gpucost.formulas import HOURS_PER_MONTH
from gpucost.formulas.billing import storage_cost
from gpucost.formulas.spot import best_interval_hours, overhead_fraction
from gpucost.scenario import Scenario
from gpucost.training.bills import Bill, current_bill, quoted_price_notes
from gpucost.training.plans import deadline_hours
from gpucost.training.run import best_interval, close_enough, saves_on_notice, spot_case, work_of
from gpucost.training.saves import RESUMABLE_BYTES, Saving, paths, saving_of, with_failures
from gpucost.training.spot_history import history_notes
from gpucost.training.zones import zone_is_known

_OF_SAVES = ("interval_minutes", "path", "method", "save_seconds", "failures_per_1000_node_days")
INPUTS = Inputs(
    ["job.model", "job.gpus", *(f"checkpoint.{key}" for key in _OF_SAVES), "spot.mean_up_hours", "job.runs_per_year"],
    ["checkpoint", "usage.startup_minutes", "usage.allocated_fraction"],
)
METHODS = {
    "gathered": "Gathered on one node",
    "sharded": "Sharded",
    "two_tier": "Two-tier",
    "asynchronous": "Asynchronous",
}
_MEANINGLESS_HOURS = 1e9  # a difference this large is between runs that would never finish


@dataclass(frozen=True, kw_only=True)
class Interval:
    mean_up_hours: float
    best_minutes: float
    best_steps: int
    overhead_fraction: float  # what saves, redone work and restarts then add to a long job


@dataclass(frozen=True, kw_only=True)
class Way:
    """Another way to save, and what it saves a month with each at its own best interval."""

    path: str
    path_label: str
    method: str
    pause_seconds: float
    limit: str
    worth_per_month: float
    worth_per_month_on_spot: float | None


def calc(team: Scenario) -> Result:
    offer = present_offer(team)
    saving = offer.saving
    firm = interval(offer, saving, saving.hours_between_failures)
    on_spot = interval(offer, saving, spot_up_hours(team, offer))
    return verdict(
        team,
        offer=offer,
        saving=saving,
        firm=firm,
        on_spot=on_spot,
        year=yearly_costs(team, offer, saving, firm),
        ways=ways(team, offer, saving, firm, on_spot),
    )


def present_offer(team: Scenario) -> Bill:
    """The job where the team runs it now. Its `saving` is how it saves today."""
    offer, _ = current_bill(team, team.loaded.offers)
    return offer


def sizes_gb(team: Scenario) -> dict[str, float]:
    """What each kind of checkpoint of the team's model weighs."""
    shape = team.loaded.shape
    rank = team.training.lora_rank
    return {
        "Weights alone, 16-bit": shape.params * 2 / 1e9,
        "To resume: 32-bit weights and optimizer": shape.params * RESUMABLE_BYTES / 1e9,
        f"To resume LoRA, at rank {rank}": shape.lora_params(rank) * RESUMABLE_BYTES / 1e9,
    }


def spot_up_hours(team: Scenario, offer: Bill) -> float:
    """The mean time between interruptions on spot, hardware failures included."""
    return float(spot_case(team, offer.pace, offer.provider)["mean_up_hours"])


def interval(offer: Bill, saving: Saving, mean_up_hours: float) -> Interval:
    """The best interval for a job that is interrupted so often."""
    best = best_interval(offer.pace, saving, mean_up_hours)
    overhead = overhead_fraction(
        interval_hours=best,
        save_hours=saving.pause_hours,
        restart_hours=saving.restart_hours,
        mean_up_hours=mean_up_hours,
    )
    return Interval(
        mean_up_hours=mean_up_hours,
        best_minutes=60 * best,
        best_steps=offer.pace.steps_in(best),
        overhead_fraction=float(overhead),
    )


def yearly_costs(team: Scenario, offer: Bill, saving: Saving, firm: Interval) -> dict[str, dict[str, float]]:
    """A year of runs on machines that you keep, with their idle hours, at today's interval and at the best."""
    paid_runs = team.job.runs_per_year / team.usage.allocated_fraction
    year = {}
    for name, hours in {"today": saving.interval_hours, "best": firm.best_minutes / 60}.items():
        run_hours = float(with_failures(offer.pace.work_hours, saving, hours).billed_hours)
        cost = run_hours * paid_runs * _cost_per_hour(offer)
        year[name] = {"interval_hours": hours, "run_hours": run_hours, "cost": cost}
    return year


def _cost_per_hour(offer: Bill) -> float:
    return offer.gpus_paid * offer.price_per_gpu_hour


def _spot_cost_per_hour(team: Scenario, offer: Bill) -> float:
    price = offer.offer.spot_per_gpu_hour or offer.price_per_gpu_hour * (1 - team.spot.assumed_discount)
    return offer.gpus_paid * price


def ways(team: Scenario, offer: Bill, saving: Saving, firm: Interval, on_spot: Interval) -> list[Way]:
    """Every path with today's method, and then every other method on today's path. Kept machines also idle."""
    today = team.checkpoint
    choices: list[tuple[str, str]] = [(path, today.method) for path in paths()]
    choices += [(today.path, method) for method in METHODS if method != today.method]
    work_a_month = offer.pace.work_hours * team.job.runs_per_year / 12

    def hours_saved_a_month(before: Interval, other: Saving) -> float:
        after = interval(offer, other, before.mean_up_hours)
        return (before.overhead_fraction - after.overhead_fraction) * work_a_month

    found = []
    for path, method in choices:
        is_todays = (path, method) == (today.path, today.method)
        other = saving if is_todays else saving_of(team, offer.pace.nodes, path, method)
        spot_hours = hours_saved_a_month(on_spot, other)
        spot_worth = spot_hours * _spot_cost_per_hour(team, offer) if abs(spot_hours) < _MEANINGLESS_HOURS else None
        way = Way(
            path=path,
            path_label=paths()[path]["label"],
            method=method,
            pause_seconds=3600 * other.pause_hours,
            limit=other.limit,
            worth_per_month=hours_saved_a_month(firm, other) * _cost_per_hour(offer) / team.usage.allocated_fraction,
            worth_per_month_on_spot=spot_worth,
        )
        found.append(way)
    return found


def verdict(
    team: Scenario,
    *,
    offer: Bill,
    saving: Saving,
    firm: Interval,
    on_spot: Interval,
    year: dict[str, dict[str, float]],
    ways: Sequence[Way],
) -> Result:
    advice = (
        f"{strong(_how_often(offer, firm))} without spot, assuming that nothing but hardware failures stops the job"
    )
    if _spot_needs_its_own_interval(team, offer, saving):
        advice = f"{strong(_how_often(offer, on_spot))} on spot, and {advice}"
    elif _may_use_spot(team):
        advice = (
            f"{strong(_how_often(offer, firm))}, even on spot, since the job also saves when warned of a preemption"
        )
    saving_per_year = year["today"]["cost"] - year["best"]["cost"]
    keeping_cost = storage_cost(
        gb=team.checkpoint.kept * saving.gb, price_per_gb_month=offer.tariff.object_per_gb_month, hours=HOURS_PER_MONTH
    )
    return Result(
        team=team,
        figures={
            "gb": saving.gb,
            "save_seconds": 3600 * saving.pause_hours,
            "background_seconds": 3600 * saving.background_hours,
            "restart_minutes": 60 * saving.restart_hours,
            "whole_run": work_of(offer.pace),
            "work_hours": offer.pace.work_hours,
            "firm": firm,
            "spot": on_spot,
            "saving_per_year": saving_per_year,
            "ways": ways,
            "keeping_cost_per_month": float(keeping_cost),
        },
        sentences=[
            f"On {offer.name}, a checkpoint of {number(saving.gb)} GB pauses training for "
            f"{duration(saving.pause_hours)}.",
            f"Checkpoint {advice}.",
            _todays_text(team, offer, saving, firm, saving_per_year),
        ],
        notes=_notes(team, offer, saving),
        inputs=INPUTS,
        opening=_opening(team, offer, saving, on_spot),
    )


def _may_use_spot(team: Scenario) -> bool:
    return not (team.requirements.no_interruptions or team.requirements.data_stays_on_site)


def _spot_needs_its_own_interval(team: Scenario, offer: Bill, saving: Saving) -> bool:
    return _may_use_spot(team) and not saves_on_notice(team.spot, saving, offer.provider)


def _how_often(offer: Bill, best: Interval) -> str:
    if offer.run.saves_only_at_end(best.best_minutes / 60):
        return "only at the end"
    return f"every {duration(best.best_minutes / 60)} ({count(best.best_steps, 'step')})"


def _todays_text(team: Scenario, offer: Bill, saving: Saving, firm: Interval, saving_per_year: float) -> str:
    today = f"Without spot, your present interval of {duration(saving.interval_hours)}"
    if not team.given("checkpoint.interval_minutes"):
        today = f"If you now checkpoint every {duration(saving.interval_hours)} without spot, as we assume, that"
    ratio = 60 * saving.interval_hours / firm.best_minutes
    if close_enough(ratio) or saving_per_year <= 0:
        return f"{today} is close enough."
    loss = f"wastes about {money(saving_per_year, team.currency)} a year"
    if offer.mode == "committed":
        loss += " of GPU time that your contract pays for anyway"
    return f"{today} is {strong('too short' if ratio < 1 else 'too long')}, and {loss}."


def _notes(team: Scenario, offer: Bill, saving: Saving) -> list[Note]:
    _, of_the_offer = current_bill(team, team.loaded.offers)
    of_the_history = history_notes(team, offer, deadline_hours(team, team.loaded.offers))
    notes = [*of_the_offer, *of_the_history, *quoted_price_notes(team)]
    if _spot_needs_its_own_interval(team, offer, saving) and not zone_is_known(team):
        notes.append(Note("The interval on spot suits a typical zone. Measure yours, and set spot.mean_up_hours."))
    if team.checkpoint.save_seconds is None and team.checkpoint.write_gbytes_per_s is None:
        text = "A checkpoint's pause is a guess from illustrative speeds. Time one, and set checkpoint.save_seconds."
        notes.append(caution(text))
    return notes


def _opening(team: Scenario, offer: Bill, saving: Saving, on_spot: Interval) -> Opening:
    """The job on spot. The calculator knows no write in the background, and no bound on the interval."""
    unbounded_hours = best_interval_hours(save_hours=saving.pause_hours, mean_up_hours=on_spot.mean_up_hours)
    is_simple = not saving.background_hours and math.isclose(on_spot.best_minutes, 60 * unbounded_hours)
    if not (is_simple and _spot_needs_its_own_interval(team, offer, saving)):
        return calculator.EXPLORER.textbook
    values = {
        "interval": 60 * saving.interval_hours,
        "save": 3600 * saving.pause_hours,
        "up": on_spot.mean_up_hours,
        "restart": 60 * saving.restart_hours,
        "price": _spot_cost_per_hour(team, offer),
    }
    return Opening(calculator.EXPLORER, values)
