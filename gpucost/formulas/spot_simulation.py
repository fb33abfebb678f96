"""The process of `spot`, run many times over. The job's and the market's figures are single numbers here."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from gpucost.errors import InputError
from gpucost.formulas._checks import Floats, ceil, checked, non_negative, positive, positive_or_endless, whole
from gpucost.formulas._spells import Drawn, Indices, Recorded, Spells, Weibull

_DUST = 1e-9  # hours: a save that ends just as the spell does still counts
_BATCH = 16_384  # trials stepped together, few enough to stay in the processor's cache


@dataclass(frozen=True)
class Runs:
    billed_hours: Floats
    wall_hours: Floats
    switched: "Switched | None" = None


@dataclass(frozen=True)
class Switched:
    spot_hours: Floats
    on_demand_hours: Floats
    wall_hours: Floats


@dataclass(frozen=True)
class _Work:
    total: float  # work and saves
    segment: float
    restart: float


def _single(check: Callable[[ArrayLike, str], Floats], value: ArrayLike, name: str) -> float:
    array = check(value, name)
    if array.ndim:
        raise InputError(f"{name} must be a single number")
    return float(array)


def _cv(value: ArrayLike, name: str) -> Floats:
    return checked(value, name, lambda x: (x >= 0) & (x <= 50), "from 0 to 50")


def _work(work_hours: float, interval_hours: float, save_hours: float, restart_hours: float) -> _Work:
    work = _single(positive, work_hours, "work_hours")
    save = _single(non_negative, save_hours, "save_hours")
    interval = min(_single(positive_or_endless, interval_hours, "interval_hours"), work)
    restart = _single(non_negative, restart_hours, "restart_hours")
    saves = float(ceil(np.asarray(work / interval)))
    return _Work(total=work + saves * save, segment=interval + save, restart=restart)


def simulate(
    *,
    work_hours: float,
    interval_hours: float,
    save_hours: float,
    restart_hours: float,
    mean_up_hours: float,
    mean_wait_hours: float,
    trials: int,
    rng: np.random.Generator,
    up_cv: float = 1,
    wait_cv: float = 1,
    start: Literal["running", "any_time"] = "running",
    switch_deadline_hours: float | None = None,
) -> Runs:
    """`billed_hours` and `wall_hours` of each trial, with Weibull up-times and waits of the given CVs.

    A CV (standard deviation over mean) of 1 is memoryless; real traces show 1.4 to 4.9. With `start="any_time"` a
    trial begins inside a spell, which may be an outage. A trial is given up, with infinite hours, after 5,000
    interruptions more than 100 times those of a run that lost no work.

    With `switch_deadline_hours`, `switched` has the `spot_hours`, `on_demand_hours` and `wall_hours` of the same trials
    if each moves to on-demand at the last moment from which its saved work can still be finished in time.
    """
    job = _work(work_hours, interval_hours, save_hours, restart_hours)
    up = Weibull.with_cv(_single(positive_or_endless, mean_up_hours, "mean_up_hours"), _single(_cv, up_cv, "up_cv"))
    wait = Weibull.with_cv(_single(non_negative, mean_wait_hours, "mean_wait_hours"), _single(_cv, wait_cv, "wait_cv"))
    if start not in ("running", "any_time"):
        raise InputError(f"start must be 'running' or 'any_time', not {start!r}")
    if not isinstance(rng, np.random.Generator):
        raise InputError("rng must be a numpy Generator, such as numpy.random.default_rng(0)")
    patience = 5000 + 100 * job.total / up.mean
    # The chance that a spell holds one segment is e^-hazard. If no trial is likely ever to see one, don't wait.
    log_hazard = up.shape * math.log(max(min(job.segment, job.total) / up.scale, 1e-300))
    hopeless = log_hazard > math.log(math.log(patience * 1e6))
    spells = Drawn(up, wait, rng, start == "any_time")
    return _run(job, spells, int(_single(whole, trials, "trials")), patience, switch_deadline_hours, hopeless)


def replay(
    *,
    work_hours: float,
    interval_hours: float,
    save_hours: float,
    restart_hours: float,
    available: ArrayLike,
    tick_hours: float,
    start_ticks: ArrayLike,
    switch_deadline_hours: float | None = None,
) -> Runs:
    """The same for a recorded series of availability, once from each start. `wall_hours` is infinite if it ends first.

    >>> job = dict(work_hours=2, interval_hours=1, save_hours=0, restart_hours=0.5)
    >>> replay(**job, available=[1, 0, 1, 1], tick_hours=1, start_ticks=[0, 3]).wall_hours.tolist()
    [3.5, inf]
    """
    series = checked(available, "available", lambda x: (x == 0) | (x == 1), "true or false")
    if series.ndim != 1:
        raise InputError("available must be a series, with one value for each tick")
    starts = checked(start_ticks, "start_ticks", lambda x: (x >= 0) & (x < series.size), "within the series").ravel()
    spells = Recorded(series > 0, _single(positive, tick_hours, "tick_hours"), starts)
    job = _work(work_hours, interval_hours, save_hours, restart_hours)
    return _run(job, spells, starts.size, spells.count + 1, switch_deadline_hours, hopeless=False)


def _run(job: _Work, spells: Spells, trials: int, patience: float, deadline: float | None, hopeless: bool) -> Runs:
    """Step every trial from one interruption to the next. A spell keeps as many whole segments as it can hold."""
    all_billed = np.full(trials, np.inf)
    all_wall = np.full(trials, np.inf)
    switch = None if deadline is None else _Switch(job, _single(positive, deadline, "switch_deadline_hours"), trials)
    for first in range(0, trials, _BATCH):
        live = np.arange(first, min(first + _BATCH, trials))
        left = np.full(live.size, job.total)
        billed = np.zeros(live.size)
        waited = np.zeros(live.size)
        number = 0
        while live.size and number < patience:
            if hopeless and number > 0 and (switch is None or switch.has_decided(live)):
                break
            wait, up = spells.next(live, number)
            restart = job.restart if number else 0
            waited += wait
            if switch:
                switch.consider(live, left, billed, billed + waited, restart, up)
            usable = up - (restart - _DUST)
            done = usable >= left
            if done.any():
                billed[done] += restart + left[done]
                all_billed[live[done]] = billed[done]
                all_wall[live[done]] = billed[done] + waited[done]
                unfinished = ~done
                live = live[unfinished]
                left = left[unfinished]
                billed = billed[unfinished]
                waited = waited[unfinished]
                up = up[unfinished]
                usable = usable[unfinished]
            billed += up
            # Round down to whole segments, in place: this loop is most of a simulation's time.
            usable *= 1 / job.segment
            np.floor(usable, out=usable)
            np.maximum(usable, 0, out=usable)
            usable *= job.segment
            left -= usable
            number += 1
        if switch:
            switch.consider(live, left, billed, np.full(live.size, np.inf), 0, np.zeros(live.size))
    return Runs(all_billed, all_wall, switch.outcome(all_billed, all_wall) if switch else None)


class _Switch:
    """Watches the trials, and records where each would have moved to on-demand."""

    def __init__(self, job: _Work, deadline: float, trials: int) -> None:
        self.job = job
        self.deadline = deadline
        has_slack = deadline >= job.total + job.restart
        self.undecided = np.full(trials, has_slack)
        self.spot = np.zeros(trials)
        self.on_demand = np.full(trials, 0 if has_slack else job.total, dtype=float)
        self.wall = np.full(trials, deadline if has_slack else job.total, dtype=float)

    def has_decided(self, live: Indices) -> bool:
        return not self.undecided[live].any()

    def consider(self, live: Indices, left: Floats, billed: Floats, begin: Floats, restart: float, up: Floats) -> None:
        """Each save moves the last safe moment on by a segment, so only a spell's first save can come too late."""
        last_safe = self.deadline - self.job.restart - left
        first_event = np.minimum(up, restart + np.minimum(self.job.segment, left))
        now = self.undecided[live] & (begin + first_event > last_safe + _DUST)
        self.spot[live[now]] = billed[now] + np.maximum(last_safe[now] - begin[now], 0)
        self.on_demand[live[now]] = self.job.restart + left[now]
        self.undecided[live[now]] = False

    def outcome(self, billed: Floats, wall: Floats) -> Switched:
        stayed = self.undecided
        return Switched(np.where(stayed, billed, self.spot), self.on_demand, np.where(stayed, wall, self.wall))
