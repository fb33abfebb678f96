"""What does a smaller number format save?"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from gpucost._files import DATA
from gpucost._html import strong
from gpucost._notes import Note
from gpucost._words import count, money, percent, times
from gpucost.chapters.result import Inputs, Result
from gpucost.explorers import precision as calculator
from gpucost.scenario import Scenario
from gpucost.training.bills import Bill, SpeedRangeNote, modelled_bill, rebill
from gpucost.training.job import workload_of
from gpucost.training.layout import fewest_gpus
from gpucost.training.pace import what_if
from gpucost.training.run import work_of
from gpucost.training.step_model import usable_precision

if TYPE_CHECKING:
    import pandas as pd

INPUTS = Inputs(
    ["job.model", "job.config", "job.gpu", "job.gpus", "training.method", "training.precision", "training.software"],
    ["job", "shape", "training"],
)
_STORED_BYTES = {"fp32": 4, "tf32": 4, "fp16": 2, "bf16": 2, "fp8": 1}
_SLIGHT = 0.005  # of a run's cost


@dataclass(frozen=True)
class InFormat:
    precision: str
    supported: bool
    step_seconds: float | None  # these three are None if the format is not supported or the job does not fit
    hours: float | None
    total_cost: float | None
    gpus_for_weights: int
    gpus_for_training: int | None


@dataclass(frozen=True)
class Gain:
    """Of FP8 over 16 bits."""

    speedup: float
    cost_before: float  # of a run
    cost_after: float
    saved_fraction: float
    saving_per_year: float  # if the idle hours between runs shrink in step


def calc(team: Scenario) -> Result:
    team, bill, notes = todays_bill(team)
    formats = in_each_format(team, bill, step_seconds(team, bill))
    return verdict(team, bill=bill, notes=notes, formats=formats, gain=fp8_gain(team, formats))


def todays_bill(team: Scenario) -> tuple[Scenario, Bill, Sequence[Note]]:
    """The job on the team's offer, with the scenario that priced it. A GPU without specifications gets a stand-in."""
    return modelled_bill(team, team.loaded.offers)


def step_seconds(team: Scenario, bill: Bill) -> dict[str, float]:
    """A step in each format that the GPU has and in which the job fits, with the layout that suits it."""
    seconds = {}
    for name in _STORED_BYTES:
        if usable_precision(team.loaded.gpus[bill.gpu], name) != name:
            continue
        speed = what_if(team, team.replace({"training.precision": name}), bill.machine)
        if speed:
            seconds[name] = speed.step_s
    return seconds


def in_each_format(team: Scenario, bill: Bill, seconds: Mapping[str, float]) -> list[InFormat]:
    """The run at those step times, on the same machines at the same price, and the GPUs that its memory needs."""
    gpu = team.loaded.gpus[bill.gpu]
    rows = []
    for name, stored_bytes in _STORED_BYTES.items():
        supported = usable_precision(gpu, name) == name
        there = None
        if name in seconds:
            there = rebill(team, bill, bill.pace.stretched(seconds[name] / bill.pace.step_s))
        job = workload_of(team.replace({"training.precision": name}))
        row = InFormat(
            precision=name,
            supported=supported,
            step_seconds=seconds.get(name),
            hours=there.hours if there else None,
            total_cost=there.total_cost if there else None,
            gpus_for_weights=math.ceil(team.loaded.shape.params * stored_bytes / 1e9 / gpu.memory_gb),
            gpus_for_training=fewest_gpus(job, gpu) if supported else None,
        )
        rows.append(row)
    return rows


def _sixteen_bits(formats: Sequence[InFormat]) -> InFormat:
    by_name = {row.precision: row for row in formats}
    return by_name["bf16"] if by_name["bf16"].supported else by_name["fp16"]


def _todays(team: Scenario, formats: Sequence[InFormat]) -> InFormat:
    return next(row for row in formats if row.precision == team.training.precision)


def fp8_gain(team: Scenario, formats: Sequence[InFormat]) -> Gain | None:
    """None if the job cannot run in FP8."""
    half = _sixteen_bits(formats)
    fp8 = next(row for row in formats if row.precision == "fp8")
    if not (half.step_seconds and fp8.step_seconds):
        return None
    assert half.total_cost is not None
    assert fp8.total_cost is not None
    saved = half.total_cost - fp8.total_cost
    return Gain(
        speedup=half.step_seconds / fp8.step_seconds,
        cost_before=half.total_cost,
        cost_after=fp8.total_cost,
        saved_fraction=saved / half.total_cost if half.total_cost else 0,
        saving_per_year=saved * team.job.runs_per_year / team.usage.allocated_fraction,
    )


def published_pairs() -> pd.DataFrame:
    """The published runs in FP8 that have a twin in BF16, each with its speed-up over the twin."""
    import pandas as pd

    runs = pd.read_csv(DATA / "published_runs.csv", index_col="run_id")
    speeds = runs["tokens_per_s_per_gpu"]
    pairs = runs.loc[runs.index.str.endswith("fp8"), ["model", "gpu", "gpus", "seq_len", "source"]]
    twins = pairs.index.str.replace("fp8", "bf16")
    pairs["speedup"] = speeds[pairs.index] / speeds.reindex(twins).to_numpy()
    return pairs.dropna(subset="speedup")


def verdict(
    team: Scenario, *, bill: Bill, notes: Sequence[Note], formats: Sequence[InFormat], gain: Gain | None
) -> Result:
    half = _sixteen_bits(formats)
    training = f"needs at least {count(half.gpus_for_training, 'GPU')}" if half.gpus_for_training else "does not fit"
    memory = f"FP8 saves no memory: training {team.loaded.shape.name} {training} with or without it"
    if (half.gpus_for_training or math.inf) > half.gpus_for_weights:
        memory += f", although its 16-bit weights alone fit on {half.gpus_for_weights:,}"
    sentences = _gain_text(gain, bill.gpu, half.precision.upper(), team.currency)
    todays_step = _todays(team, formats).step_seconds
    if todays_step and not math.isclose(todays_step, bill.pace.step_s):  # it was timed, and is no longer an estimate
        notes = [note for note in notes if not isinstance(note, SpeedRangeNote)]
    if first_step := _first_step_text(team, formats):
        sentences.insert(0, first_step)
        notes = [Note(f"{memory}."), *notes]
    else:
        sentences.append(f"{memory}.")
    return Result(
        team=team,
        figures={
            "gpu": bill.gpu,
            "gpu_memory_gb": team.loaded.gpus[bill.gpu].memory_gb,
            "params": team.loaded.shape.params,
            "whole_run": work_of(bill.pace),
            "formats": formats,
            "fp8_speedup": gain.speedup if gain else None,
            "fp8_saving_per_year": gain.saving_per_year if gain else None,
        },
        sentences=sentences,
        notes=notes,
        inputs=INPUTS,
        opening=calculator.EXPLORER.textbook,
    )


def _first_step_text(team: Scenario, formats: Sequence[InFormat]) -> str:
    """For a team that still trains in 32 bits."""
    half = _sixteen_bits(formats)
    today = _todays(team, formats)
    if _STORED_BYTES[today.precision] < 4 or not (today.total_cost and half.total_cost):
        return ""
    if half.total_cost > (1 - _SLIGHT) * today.total_cost:
        return ""
    move = strong(f"move from {today.precision.upper()} to {half.precision.upper()}")
    before, after = money(today.total_cost, team.currency), money(half.total_cost, team.currency)
    return f"First {move}, which cuts the cost of a run from about {before} to {after}."


def _gain_text(gain: Gain | None, gpu: str, half: str, currency: str) -> list[str]:
    if gain is None:
        return [f"{strong(f'{gpu} has no FP8 arithmetic')}, so {half} is its fastest format for training."]
    faster = strong(f"FP8 makes this job {times(gain.speedup)} as fast")
    if gain.saved_fraction < _SLIGHT:
        return [f"On {gpu}, {faster} as {half}, which does not lower your bill."]
    before, after = money(gain.cost_before, currency), money(gain.cost_after, currency)
    return [
        f"On {gpu}, {faster} as {half}, which cuts the cost of a run from about {before} to {after}.",
        f"That saving is gone if the model needs {percent(gain.speedup - 1)} more tokens to reach the same quality in "
        "FP8, so compare loss curves first.",
    ]
