"""What each kind of log holds once it has been read. None of it names a user or a host."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpucost.formulas._checks import Floats
from gpucost.records.reading import Reading

BUSY, SM, TENSOR, ENGINE, POWER = "busy_fraction", "sm_active_fraction", "tensor_active_fraction", "engine", "power"
USUAL_MONTHS_LEFT = 12  # of a commitment whose term a bill does not show
UNTYPED = "type not stated"
IDLE = {
    "never_used": "GPUs never used",
    "before_first_work": "Before the first work",
    "long_gaps": "Long gaps",
    "regular_dips": "Dips while working",
}
HUNG = "Busy but hung"
METRICS = {BUSY: "busy time", SM: "SM activity", TENSOR: "tensor activity"}


class PricePaid(NamedTuple):
    """The mean effective price of one kind of machine, without unused commitments."""

    provider: str
    instance: str
    gpu: str
    node_gpus: float | None  # None where GPUs are billed apart from their machines
    way: str  # on_demand, spot or committed
    gpu_hours: float
    per_gpu_hour: float


class RunningCommitment(NamedTuple):
    """A commitment that was still being paid for when a bill ended."""

    provider: str
    gpu: str
    gpus: int
    per_gpu_hour: float
    months_left: int | None  # None if the bill does not tell
    prepaid_fraction: float  # as far as the bill shows it

    @property
    def unpaid_per_gpu_hour(self) -> float:
        return self.per_gpu_hour * (1 - self.prepaid_fraction)


@dataclass(frozen=True, eq=False, kw_only=True)
class Spending:
    """What a cloud bill charged for GPUs. Each array has a value for each of `days`.

    The keys are a type of GPU and a way of paying: on_demand, spot or committed. The whole effective cost is that
    of all the keys plus the unused commitments. The billed cost is the same money as cash: never add the two.
    """

    currency: str
    days: NDArray[np.datetime64]  # in UTC, every one from the first to the last
    gpu_hours: dict[tuple[str, str], Floats]
    effective_cost: dict[tuple[str, str], Floats]  # of those hours, with fees spread over their terms
    unused_commitment_cost: Floats
    billed_cost: Floats
    prices: tuple[PricePaid, ...] = ()  # over the whole bill, the most used first
    commitments: tuple[RunningCommitment, ...] = ()


@dataclass(frozen=True, eq=False)
class Demand(Reading):
    """GPUs wanted over time, in order. A gap between one span's end and the next one's start is unknown."""

    start_hours: Floats  # of each span, counted from the first
    hours: Floats  # its length
    gpus: Floats  # in use
    queued: Floats | None = None  # GPUs asked for by jobs that are waiting
    gpus_by_type: dict[str, Floats] = field(default_factory=dict)  # they add up to `gpus`; named as in the file
    gpu_hours_by_outcome: dict[str, float] = field(default_factory=dict)  # from a scheduler's records
    start: datetime | None = None  # of hour 0, in UTC or on the file's own clock; None if the file has no dates
    bill: Spending | None = None  # if the history is a cloud bill
    total_days: float = 0  # the usual length of a row, in a table of GPU time

    @property
    def gpu_hours_by_type(self) -> dict[str, float]:
        return {name: float(gpus @ self.hours) for name, gpus in self.gpus_by_type.items()}


@dataclass(frozen=True, eq=False, kw_only=True)
class Activity(Reading):
    """How busy some GPUs were. Fractions run from 0 to 1, and are means of the valid samples."""

    gpus: int
    mean_gpus: float  # that report at one time, which are fewer if nodes came and went
    busy_fraction: float | None
    sm_active_fraction: float | None
    tensor_active_fraction: float | None
    metric: str  # which of those three the fields below describe: the first that the log has
    per_gpu: Floats
    idle: dict[str, float]  # never_used, before_first_work, long_gaps and regular_dips, which add up to 1 - the metric
    hung_fraction: float = 0  # the part of busy_fraction in which other metrics show that no work was done
    levels: Floats  # a row for each GPU and a column for each bin of time; NaN where nothing is known
    bin_seconds: float | None  # None if the log has no times, and the bins only count samples
    known_hours: float | None  # the time that the log covers, without its gaps


@dataclass(frozen=True, kw_only=True)
class AllReduce(Reading):
    gpus: int
    nodes: int
    peak_bus_gbytes_per_s: float  # out-of-place


@dataclass(frozen=True, eq=False, kw_only=True)
class Availability(Reading):
    """When spot machines could be had. A figure that the file cannot give is None."""

    available_fraction: float
    mean_up_hours: float | None
    up_cv: float | None
    mean_wait_hours: float | None
    wait_cv: float | None
    interruptions: int
    known_hours: float
    available: NDArray[np.bool_]  # an unbroken series to replay
    tick_hours: float


@dataclass(frozen=True, eq=False, kw_only=True)
class Requests(Reading):
    requests: float
    mean_per_s: float
    per_s: Floats  # the mean rate in each whole minute; NaN where nothing is known
