"""How fast the job steps on a kind of machine, and where each step's time goes."""

import math
from dataclasses import dataclass, field, replace
from typing import Self

from gpucost._notes import Note, caution
from gpucost._words import duration, number, percent, times
from gpucost.formulas._step import flops_per_token
from gpucost.formulas.utilization import data_wait_seconds
from gpucost.readers.gpus import specifications
from gpucost.scenario import Scenario, remembered
from gpucost.training.job import load_seconds, seq_len, stated_rates, step_tokens, total_tokens
from gpucost.training.layout import Layout, choose, model_of
from gpucost.training.machines import Machine, measured_on
from gpucost.training.saves import work_hours_within
from gpucost.training.step_model import calibration, peak_flops

TOLERATED = 0.10  # a wait binds once it makes the step this much longer


@dataclass(frozen=True)
class Pace:
    """One step. The first four times add up to it."""

    computing_s: float
    small_batch_s: float
    network_s: float
    data_s: float
    load_s: float  # to read and decode a batch, whether or not it is hidden
    nodes: int
    tokens_per_gpu: float
    peak_s: float | None  # the model's arithmetic at the GPU's peak
    between_gb: float  # sent by each node
    basis: str  # measured, calibrated or estimated
    layout: Layout | None = field(compare=False)

    @property
    def step_s(self) -> float:
        return self.computing_s + self.small_batch_s + self.network_s + self.data_s

    @property
    def tokens_per_s_per_gpu(self) -> float:
        return self.tokens_per_gpu / self.step_s

    @property
    def mfu(self) -> float | None:
        """None if it is unknown, or if a measurement shows that the model is not the one described."""
        return self.peak_s / self.step_s if self.peak_s and self.peak_s < self.step_s else None

    def scaled(self, factor: float) -> Self:
        """The pace if the GPUs take `factor` times as long. A loader that binds still binds."""
        working = self.step_s - self.data_s
        data_s = self.data_s if self.data_s == self.load_s else max(self.load_s - factor * working, 0)
        return replace(self, computing_s=self.computing_s + (factor - 1) * working, data_s=data_s)


@dataclass(frozen=True)
class _Scales:
    compute: float = 1
    network: float = 1
    load: float = 1


def _nodes(scenario: Scenario, machine: Machine) -> int:
    return math.ceil(scenario.job.gpus / machine.gpus_per_node)


@remembered
def measured_rates(scenario: Scenario) -> dict[str, float]:
    """The stated rates, with that of `job.gpu` taken from the run's length if the team gave it."""
    if scenario.job.hours is None:
        return stated_rates(scenario)
    work = work_hours_within(scenario, scenario.job.hours, _nodes(scenario, measured_on(scenario, scenario.job.gpu)))
    stepping = work / (1 + scenario.usage.logging_seconds_per_hour / 3600)
    return stated_rates(scenario) | {scenario.job.gpu: total_tokens(scenario) / scenario.job.gpus / stepping / 3600}


@remembered
def _scales(scenario: Scenario, gpu: str) -> _Scales:
    """Factors that make the model reproduce the measurement on this GPU, or else one on another."""
    known = [name for name in (gpu, scenario.job.gpu, *measured_rates(scenario)) if name in measured_rates(scenario)]
    known = [name for name in known if name in specifications()]
    if not known:
        return _Scales()
    where = measured_on(scenario, known[0])
    measured = step_tokens(scenario) / scenario.job.gpus / measured_rates(scenario)[known[0]]
    step, load = choose(scenario, where)[1], load_seconds(scenario, _nodes(scenario, where))
    prefetch = scenario.data.workers_per_gpu > 0
    if load > measured * (1.05 if prefetch else 0.95):  # the loader is plainly faster than it was said to be
        return _Scales(*calibration(step, measured), load=0)
    if not prefetch:
        return _Scales(*calibration(step, measured - load))
    if load > 0.95 * measured:  # the loader set the pace, so the measurement only bounds the GPU's
        compute, network = calibration(step, measured) if step.total() > measured else (1.0, 1.0)
        return _Scales(compute, network, load=measured / load)
    return _Scales(*calibration(step, measured))


def _modelled(scenario: Scenario, machine: Machine, scales: _Scales, basis: str) -> Pace:
    layout, step = choose(scenario, machine)
    load_s = scales.load * load_seconds(scenario, _nodes(scenario, machine))
    wait = data_wait_seconds(
        step_seconds=step.total(scales.compute, scales.network),
        load_seconds=load_s,
        prefetch=scenario.data.workers_per_gpu > 0,
    )
    tokens = step_tokens(scenario) / scenario.job.gpus
    flops = tokens * flops_per_token(model_of(scenario), seq_len(scenario))
    return Pace(
        computing_s=float(step.computing) * scales.compute,
        small_batch_s=float(step.small_batch) * scales.compute,
        network_s=float(step.network) * scales.network,
        data_s=float(wait),
        load_s=load_s,
        nodes=_nodes(scenario, machine),
        tokens_per_gpu=tokens,
        peak_s=float(flops / peak_flops(specifications()[machine.gpu], layout.precision)),
        between_gb=float(step.between_gb),
        basis=basis,
        layout=layout,
    )


def _basis(scenario: Scenario) -> str:
    return "calibrated" if measured_rates(scenario).keys() & specifications().keys() else "estimated"


@remembered
def pace(scenario: Scenario, machine: Machine) -> Pace | str:
    """The pace, or the reason why the job cannot be priced on this machine."""
    spec, rate = specifications().get(machine.gpu), measured_rates(scenario).get(machine.gpu)
    if machine.gpus_per_node < 1:
        return "only part of a GPU"
    if scenario.job.allowed_gpus and machine.gpu not in (*scenario.job.allowed_gpus, scenario.job.gpu):
        return "a GPU that is not in job.allowed_gpus"
    if spec is None:
        if not rate:
            return "no specifications or measured throughput"
        tokens = step_tokens(scenario) / scenario.job.gpus
        return Pace(tokens / rate, 0, 0, 0, 0, _nodes(scenario, machine), tokens, None, 0, "measured", None)
    stated = scenario.job.memory_gb_per_gpu
    if not (stated <= spec.memory_gb if stated else rate or choose(scenario, machine)[0].fits):
        return "too little memory"
    there = measured_on(scenario, machine.gpu)
    same = rate and (there.gpus_per_node, there.fabric.name) == (machine.gpus_per_node, machine.fabric.name)
    return _modelled(scenario, machine, _scales(scenario, machine.gpu), "measured" if same else _basis(scenario))


def what_if(scenario: Scenario, changed: Scenario, machine: Machine) -> Pace | None:
    """The pace of a changed job, calibrated by the team's real one. None if it is unknown or does not fit."""
    if machine.gpu not in specifications():
        return None
    ran_anyway = not choose(scenario, machine)[0].fits and isinstance(pace(scenario, machine), Pace)
    if not choose(changed, machine)[0].fits and not (ran_anyway and changed.loaded.shape == scenario.loaded.shape):
        return None
    return _modelled(changed, machine, _scales(scenario, machine.gpu), _basis(scenario))


def conflicts(scenario: Scenario) -> list[Note]:
    """Measurements that cannot all be right."""
    notes = _hours_against_rate(scenario)
    for gpu in measured_rates(scenario):
        notes += _rate_against_model(scenario, gpu)
        if _scales(scenario, gpu).load == 0:
            text = "The measured speed is more than the loader and storage, as described, could feed."
            notes.append(caution(f"{text} Their limit was ignored."))
    return list(dict.fromkeys(notes))


def _hours_against_rate(scenario: Scenario) -> list[Note]:
    job = scenario.job
    stated = stated_rates(scenario).get(job.gpu)
    if not stated or not job.hours:
        return []
    if 0.8 <= measured_rates(scenario)[job.gpu] / stated <= 1.15:
        return []
    stepping_hours = total_tokens(scenario) / job.gpus / stated / 3600
    text = (
        f"The hours and the throughput contradict each other: at {number(stated)} tokens/s per GPU the steps alone "
        f"take {duration(stepping_hours)}, but job.hours is {number(job.hours)}. The hours were used."
    )
    return [caution(text)]


def _rate_against_model(scenario: Scenario, gpu: str) -> list[Note]:
    model_name = scenario.loaded.shape.name
    measured = pace(scenario, measured_on(scenario, gpu))
    if isinstance(measured, str):
        return [caution(f"You measured the job on {gpu}, but job.memory_gb_per_gpu is more than that GPU has.")]
    if measured.peak_s is None:
        return [Note(f"The book has no specifications for {gpu}, so waits within its steps count as computing.")]
    if measured.peak_s > 0.8 * measured.step_s:
        text = (
            f"The speed measured on {gpu} would be {percent(measured.peak_s / measured.step_s)} of its peak for "
            f"{model_name}. Check the model, the tokens, and that the rate is for one GPU."
        )
        return [caution(text)]
    slowdown = _scales(scenario, gpu).compute
    if slowdown > 2:
        text = (
            f"On {gpu} your job computes {times(slowdown)} slower than is usual for {model_name}, and "
            "other GPUs were slowed to match. If the data loader or the network is the cause, describe it."
        )
        return [caution(text)]
    return []
