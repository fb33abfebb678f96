"""What a checkpoint weighs, how long it takes to save and load, and how often hardware fails."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from gpucost._files import data_rows
from gpucost.errors import InputError
from gpucost.formulas._checks import Floats
from gpucost.formulas.spot import ExpectedRun, expected_run
from gpucost.scenario import Scenario, remembered
from gpucost.training.job import startup_hours

RESUMABLE_BYTES = 12  # FP32 master weights and Adam's two moments
DURABLE_TIER = "object_store"


@dataclass(frozen=True)
class Saving:
    pause_hours: float  # training stands still
    background_hours: float  # from the end of the pause until the checkpoint would outlive its node
    restart_hours: float  # with the background time, since a checkpoint still in flight is lost too
    limit: str  # the slowest part of the path


@cache
def paths() -> dict[str, dict[str, str]]:
    return {row["name"]: row for row in data_rows("storage_paths.csv")}


def checkpoint_gb(scenario: Scenario) -> float:
    if scenario.checkpoint.gb is not None:
        return scenario.checkpoint.gb
    shape, training = scenario.loaded.shape, scenario.training
    return (
        RESUMABLE_BYTES * (shape.params if training.method == "full" else shape.lora_params(training.lora_rank)) / 1e9
    )


def _write_seconds(scenario: Scenario, path: str, writers: int) -> tuple[float, str]:
    """A path runs at the speed of its slowest part."""
    parts = ("serialising", "bus", "network", "drives", "shared")
    speeds = {part: float(paths()[path][f"{part}_gbytes_per_s"] or "inf") * writers for part in parts}
    speeds["shared"] /= writers
    if path == scenario.checkpoint.path and scenario.checkpoint.write_gbytes_per_s:
        speeds = {"measured": scenario.checkpoint.write_gbytes_per_s * writers}
    limit = min(speeds, key=speeds.__getitem__)
    return checkpoint_gb(scenario) / speeds[limit], limit


@remembered
def saving_of(scenario: Scenario, nodes: int, path: str | None = None, method: str | None = None) -> Saving:
    """The team's own way of saving, or another. Local NVMe dies with its node, so it always has a second tier."""
    settings = scenario.checkpoint
    own = (path or settings.path, method or settings.method) == (settings.path, settings.method)
    path, method = path or settings.path, method or settings.method
    writers = 1 if method == "gathered" else nodes
    write, limit = _write_seconds(scenario, DURABLE_TIER if path == "local_nvme" else path, writers)
    pause, background = write, 0.0
    if method == "asynchronous":  # training waits only for the copy into the host's memory
        pause, background = checkpoint_gb(scenario) / nodes / float(paths()[path]["bus_gbytes_per_s"]), write
        limit = "bus"
    elif method == "two_tier" or path == "local_nvme":
        (pause, limit), background = _write_seconds(scenario, "local_nvme", writers), write
    pause += settings.fixed_seconds
    if own and settings.save_seconds is not None:
        pause, limit = settings.save_seconds, "measured"
        write = write if background else pause
    restart = (
        startup_hours(scenario) + write / 3600 if settings.restart_minutes is None else settings.restart_minutes / 60
    )
    return Saving(pause / 3600, background / 3600, restart + background / 3600, limit)


def hours_between_failures(scenario: Scenario, gpus: float | None = None) -> float:
    per_hour = scenario.checkpoint.failures_per_1000_node_days / 1000 / 24 * (gpus or scenario.job.gpus) / 8
    return 1 / per_hour if per_hour else math.inf


def with_failures(
    scenario: Scenario, work_hours: float, saving: Saving, interval_hours: float | None = None
) -> ExpectedRun:
    """Work on machines that are not taken back, with a spare ready when one fails."""
    return expected_run(
        work_hours=work_hours,
        interval_hours=max(interval_hours or scenario.checkpoint.interval_minutes / 60, saving.background_hours),
        save_hours=saving.pause_hours,
        restart_hours=saving.restart_hours,
        mean_up_hours=hours_between_failures(scenario),
        mean_wait_hours=0,
    )


def overhead(saving: Saving, interval_hours: ArrayLike, mean_up_hours: ArrayLike) -> Floats:
    """Hours billed beyond the work, for each hour of it, in a long job."""
    run = expected_run(
        work_hours=interval_hours,
        interval_hours=interval_hours,
        save_hours=saving.pause_hours,
        restart_hours=saving.restart_hours,
        mean_up_hours=mean_up_hours,
        mean_wait_hours=0,
    )
    extra: Floats = run.billed_hours / np.asarray(interval_hours) - 1
    return extra


def work_hours_within(scenario: Scenario, hours: float, nodes: int) -> float:
    """The work in a run whose whole length was measured."""
    low, high = 0.0, hours
    for _ in range(50):
        middle = (low + high) / 2
        taken = startup_hours(scenario) + with_failures(scenario, middle, saving_of(scenario, nodes)).billed_hours
        low, high = (low, middle) if taken > hours else (middle, high)
    if not low:
        raise InputError("job.hours is no more than the start-up and a save. Lower usage.startup_minutes, or raise it.")
    return low
