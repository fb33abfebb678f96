"""Workloads whose costs are easy to work out by hand."""

from helpers import FLAT, TARIFFS

ONLY_RENT = FLAT | {
    "money.horizon_months": 12,
    "money.futures": 100,
    "demand.spot_fraction": 0,
    "checkpoint.save_seconds": 0,
    "checkpoint.failures_per_1000_node_days": 0,
    "usage.startup_minutes": 0,
    "tariffs": {"all": dict.fromkeys(TARIFFS, 0)},
}
RUN_BY_THE_HOUR = 64 * 700 * 3
YEAR_OF_64 = 64 * 8760 * 2


def runs(*months, **more):
    job = {"gpus": 64, "max_gpus": 64, "hours": 700, "deadline_hours": 720}
    return {"job": job | more, "start_months": list(months)}


def steady(gpus, **more):
    return {"demand": {"baseline_gpus": gpus, **more}}


def total(result):
    return result["present_cost"]["mean"]
