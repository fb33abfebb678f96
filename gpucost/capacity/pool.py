"""The traffic of an inference pool, and what its size rests on."""

import numpy as np
from numpy.typing import NDArray

from gpucost._notes import Condition, Note, caution
from gpucost.formulas._checks import Floats
from gpucost.scenario import Scenario, remembered
from gpucost.scenario.workloads import gpus_for_the_weights, replica_gpus
from gpucost.training.logs import log_notes, too_short

DAY = 1440  # minutes
_MOST_DAYS = 29


@remembered
def traffic(scenario: Scenario) -> Floats:
    """Requests a second, by the minute. Gaps in a log are bridged to keep the pool running, and are not scored."""
    recorded = _recorded(scenario)
    if recorded is None:
        return _generated(scenario.inference.peak_requests_per_s, scenario.seed)
    known = np.flatnonzero(np.isfinite(recorded))
    bridged: Floats = np.interp(np.arange(recorded.size), known, recorded[known])
    return bridged


def _recorded(scenario: Scenario) -> Floats | None:
    """The last four weeks of the team's requests, and the day before them. NaN is unknown."""
    log = scenario.loaded.logs.requests
    if log is None:
        return None
    last_request = np.flatnonzero(log.per_s > 0)[-1]
    return log.per_s[: last_request + 1][-_MOST_DAYS * DAY :]


def _generated(peak_requests_per_s: float, seed: int) -> Floats:
    """A week and the day before it: a morning ramp, a quiet weekend, and noise."""
    minute = np.arange(8 * DAY)
    hour = minute % DAY / 60
    office = 1 / (1 + np.exp(-(hour - 8) * 3)) / (1 + np.exp((hour - 20) * 0.8))
    weekday = np.where(minute // DAY >= 6, 0.55, 1)
    shocks = np.random.default_rng(seed).normal(size=minute.size)
    noise = np.convolve(shocks, 0.9 ** np.arange(60))[: minute.size]
    rates: Floats = peak_requests_per_s * (0.15 + 0.85 * office * weekday) * np.exp(0.025 * noise)
    return rates


def scored_minutes(scenario: Scenario) -> NDArray[np.bool_]:
    """The minutes that count. The first day only teaches the forecast, if there is another after it."""
    recorded = _recorded(scenario)
    scored: NDArray[np.bool_] = np.isfinite(traffic(scenario) if recorded is None else recorded)
    if scored.size >= 2 * DAY:
        scored[:DAY] = False
    return scored


def pool_notes(scenario: Scenario) -> list[Note]:
    return [*_traffic_notes(scenario), *_replica_notes(scenario)]


def _traffic_notes(scenario: Scenario) -> list[Note]:
    log = scenario.loaded.logs.requests
    recorded = _recorded(scenario)
    if log is None or recorded is None:
        return [caution("The traffic is a generated example, not yours. Give inference.file.")]
    notes = []
    known_hours = np.isfinite(recorded).sum() / 60
    if known_hours < 48:
        advice = "A forecast needs yesterday, and a month's cost needs a whole week."
        notes.append(too_short("The request log", known_hours, "show a daily cycle", advice))
    notes += log_notes(log, "the request log")
    if log.per_s.size > _MOST_DAYS * DAY:
        notes.append(Note(f"Only the last {_MOST_DAYS} days of the request log are used."))
    return notes


def _replica_notes(scenario: Scenario) -> list[Note]:
    gpus = replica_gpus(scenario)
    if scenario.given("inference.gpus_per_replica"):
        return []
    if gpus == 1:
        text = "We assume that the model you serve fits on one GPU. If not, set inference.gpus_per_replica."
        return [Condition(text) if gpus_for_the_weights(scenario) > 1 else Note(text)]
    text = f"We assume that you serve your job's model, and give each copy {gpus} GPUs for its memory."
    return [Condition(f"{text} If a copy has more or fewer, set inference.gpus_per_replica.")]
