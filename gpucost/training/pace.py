"""How fast the job steps on a kind of machine, and where each step's time goes."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Self

from numpy.typing import ArrayLike

from gpucost.formulas._checks import Floats
from gpucost.formulas._step import StepTime
from gpucost.formulas._step_time import flops_per_token
from gpucost.formulas.utilization import data_wait_seconds
from gpucost.scenario import Scenario, remembered
from gpucost.scenario.fields import Data, Job
from gpucost.scenario.model import demand_is_given
from gpucost.training.job import (
    Workload,
    is_allowed_gpu,
    is_unknown,
    measured_gpus,
    tokens_are_given,
    workload_of,
)
from gpucost.training.layout import Layout, transformer_of
from gpucost.training.machines import (
    Machine,
    has_enough_memory,
    layout_fits,
    layout_on,
    measured_on,
)
from gpucost.training.saves import saving_of, work_hours_within
from gpucost.training.step_model import calibration, peak_flops
from gpucost.training.whole_run import WholeRun, whole_run

TOO_LITTLE_MEMORY = "too little memory"
NO_CLUSTER = "small nodes with no stated network between them"
_PROXY_GPU = "H100 SXM"  # whose losses to a network and to size stand for those of a chip without specifications
UNUSUAL_FACTOR = 2
Match = Callable[[StepTime, float], tuple[float, float]]  # gives the factors on computing and on network waits
TOLERATED = 0.10  # a wait binds once it makes the step this much longer


@dataclass(frozen=True, kw_only=True)
class Pace:
    """The job's steps on one kind of machine, at benchmark speed unless they were measured."""

    gpu: str
    steps: float
    logging_share: float  # pauses for logging and evaluation, for each hour of steps
    computing_s: float  # this and the next three add up to one step
    small_batch_s: float = 0
    network_s: float = 0
    data_s: float = 0
    load_s: float = 0  # to read and decode a batch, whether or not it is hidden
    nodes: int
    tokens_per_gpu: float
    peak_s: float | None = None  # the model's arithmetic at the GPU's peak
    basis: str  # measured, calibrated or estimated
    whole_run: WholeRun  # which stretches the run, and is no part of the step
    layout: Layout | None = field(default=None, compare=False)

    @property
    def working_s(self) -> float:
        """A step, if the data were always ready."""
        return self.computing_s + self.small_batch_s + self.network_s

    @property
    def step_s(self) -> float:
        return self.working_s + self.data_s

    @property
    def benchmark_hours(self) -> float:
        """Of all the steps, with their logging."""
        return self.steps * self.step_s / 3600 * (1 + self.logging_share)

    @property
    def work_hours(self) -> float:
        """The likely work. Start-up, saves and hardware failures come on top."""
        return self.benchmark_hours * self.whole_run.likely

    @property
    def tokens_per_s_per_gpu(self) -> float:
        return self.tokens_per_gpu / self.step_s

    @property
    def stages(self) -> int:
        return self.layout.pipeline_parallel if self.layout else 1

    @property
    def mfu(self) -> float | None:
        """None if it is unknown, or if a measurement shows that the model is not the one described."""
        if not self.peak_s or self.peak_s >= self.step_s:
            return None
        return self.peak_s / self.step_s

    def steps_in(self, work_hours: float) -> int:
        return max(round(work_hours / self.work_hours * self.steps), 1)

    def data_s_beside(self, working_s: ArrayLike) -> Floats:
        """The wait for data if the GPUs took so long. A loader keeps its speed, whatever theirs."""
        return data_wait_seconds(step_seconds=working_s, load_seconds=self.load_s, prefetch=self.data_s != self.load_s)

    def scaled(self, factor: float) -> Self:
        """The pace if the GPUs take `factor` times as long."""
        data_s = float(self.data_s_beside(factor * self.working_s))
        return replace(self, computing_s=self.computing_s + (factor - 1) * self.working_s, data_s=data_s)

    def stretched(self, factor: float) -> Self:
        """The pace if every part of a step takes `factor` times as long."""
        parts = ("computing_s", "small_batch_s", "network_s", "data_s", "load_s")
        return replace(self, **{part: factor * getattr(self, part) for part in parts})


@dataclass(frozen=True)
class _Scales:
    """Factors on the modelled times."""

    compute: float = 1
    network: float = 1
    load: float = 1


def read_seconds(workload: Workload, data: Data, nodes: int) -> float:
    """Time for the storage to deliver one global batch."""
    node_gbytes_per_s = data.local_gbytes_per_s if data.stage_locally else data.read_gbytes_per_s
    batch_gb = workload.batch_samples * workload.dataset_gb / workload.epoch_samples
    return batch_gb / (node_gbytes_per_s * nodes)


def _load_seconds(workload: Workload, data: Data, nodes: int) -> float:
    """Time to read and decode one global batch: the slower of the storage and the workers."""
    reading_s = read_seconds(workload, data, nodes)
    if not data.samples_per_s_per_worker:
        return reading_s
    workers = max(data.workers_per_gpu, 1) * workload.gpus
    return max(reading_s, workload.batch_samples / (workers * data.samples_per_s_per_worker))


def stated_rates(job: Job, seq_len: int) -> dict[str, float]:
    """Tokens a second per GPU, by GPU, as the team gave them."""
    by_sample = {gpu: rate * seq_len for gpu, rate in (job.samples_per_s_per_gpu or {}).items()}
    return by_sample | (job.tokens_per_s_per_gpu or {})


@remembered
def measured_rates(scenario: Scenario) -> dict[str, float]:
    """The stated rates, with that of `job.gpu` taken from the run's length if the team gave it."""
    job = scenario.job
    rates = stated_rates(job, workload_of(scenario).seq_len)
    if job.hours is not None:
        rates[job.gpu] = workload_of(scenario).tokens / _timed_gpu_seconds(scenario, job.hours)
    return rates


def _timed_gpu_seconds(scenario: Scenario, hours: float) -> float:
    """Of the steps alone, in a whole run of this length."""
    job = scenario.job
    nodes = measured_on(scenario, job.gpu).nodes_for(job.gpus)
    work_hours = work_hours_within(hours, saving_of(scenario, nodes))
    return job.gpus * 3600 * work_hours / (1 + scenario.usage.logging_seconds_per_hour / 3600)


def usual_tokens(scenario: Scenario) -> float | None:
    """Those of a run of `job.hours`, at the team's stated rate or else at the model's. None without either."""
    job = scenario.job
    rate = stated_rates(job, workload_of(scenario).seq_len).get(job.gpu)
    if rate is None and job.gpu in scenario.loaded.gpus:
        untimed = scenario.replace({"job.hours": None})
        rate = _modelled(untimed, untimed, measured_on(scenario, job.gpu), "estimated").tokens_per_s_per_gpu
    if rate is None or job.hours is None:
        return None
    return float(f"{rate * _timed_gpu_seconds(scenario, job.hours):.3g}")


def _modelled_basis(scenario: Scenario) -> str:
    """A measurement on any GPU with specifications corrects the model for all."""
    return "calibrated" if measured_gpus(scenario.job) & scenario.loaded.gpus.keys() else "estimated"


def whole_run_on(scenario: Scenario, gpu: str, gpus: int) -> WholeRun:
    """A measurement that calibrates this GPU's speed carries the team's software over to it."""
    is_estimated = gpu not in measured_gpus(scenario.job) and _modelled_basis(scenario) == "estimated"
    return whole_run(scenario.job, gpus, has_experts=scenario.loaded.shape.experts > 1, is_estimated=is_estimated)


@remembered
def scales_of(scenario: Scenario, gpu: str) -> _Scales:
    """Factors that make the model reproduce the measurement on this GPU, or else on the job's, or else on another."""
    rates = measured_rates(scenario)
    specified = [name for name in (gpu, scenario.job.gpu, *rates) if name in rates and name in scenario.loaded.gpus]
    if not specified:
        return _Scales()
    machine = measured_on(scenario, specified[0])
    workload = workload_of(scenario)
    _, step = layout_on(scenario, machine)
    measured_s = workload.step_tokens_per_gpu / rates[machine.gpu]
    is_another_job = rate_rests_on_a_guess(scenario, machine.gpu) or measured_s < step.computing / UNUSUAL_FACTOR
    return _scales_to_match(
        step,
        match=_in_proportion if is_another_job else _calibrated,
        measured_s=measured_s,
        load_s=_load_seconds(workload, scenario.data, machine.nodes_for(workload.gpus)),
        prefetch=scenario.data.workers_per_gpu > 0,
    )


def _calibrated(step: StepTime, measured_s: float) -> tuple[float, float]:
    """A job that beats the model on a slow network has mended its traffic, which says nothing of its computing."""
    computing_s, waiting_s = float(step.total(1, 0)), float(step.network)
    if waiting_s > computing_s and computing_s < measured_s < step.total():
        return 1, (measured_s - computing_s) / waiting_s
    return calibration(step, measured_s)


def _in_proportion(step: StepTime, measured_s: float) -> tuple[float, float]:
    """For a measurement of other work than the model's. It cannot say whether computing or the network differs."""
    factor = measured_s / float(step.total())
    return factor, factor


def _scales_to_match(step: StepTime, *, match: Match, measured_s: float, load_s: float, prefetch: bool) -> _Scales:
    longest_credible_load_s = measured_s * (1.05 if prefetch else 0.95)
    if load_s > longest_credible_load_s:  # the loader is plainly faster than it was said to be
        return _Scales(*match(step, measured_s), load=0)
    if not prefetch:
        return _Scales(*match(step, measured_s - load_s))
    if load_s <= 0.95 * measured_s:
        return _Scales(*match(step, measured_s))
    # The loader set the pace, so the measurement only bounds the GPU's.
    if step.total() > measured_s:
        return _Scales(*match(step, measured_s), load=measured_s / load_s)
    return _Scales(load=measured_s / load_s)


def _modelled(real: Scenario, scenario: Scenario, machine: Machine, basis: str) -> Pace:
    """The job of `scenario`, with the calibration and the whole-run factor of the team's `real` one."""
    scales = scales_of(real, machine.gpu)
    layout, step = layout_on(scenario, machine)
    workload = workload_of(scenario)
    nodes = machine.nodes_for(workload.gpus)
    load_s = scales.load * _load_seconds(workload, scenario.data, nodes)
    wait = data_wait_seconds(
        step_seconds=step.total(scales.compute, scales.network),
        load_seconds=load_s,
        prefetch=scenario.data.workers_per_gpu > 0,
    )
    model = transformer_of(workload.shape, workload.training)
    flops = workload.step_tokens_per_gpu * flops_per_token(model, workload.seq_len)
    return Pace(
        gpu=machine.gpu,
        steps=workload.steps,
        logging_share=scenario.usage.logging_seconds_per_hour / 3600,
        computing_s=float(step.computing) * scales.compute,
        small_batch_s=float(step.small_batch) * scales.compute,
        network_s=float(step.network) * scales.network,
        data_s=float(wait),
        load_s=load_s,
        nodes=nodes,
        tokens_per_gpu=workload.step_tokens_per_gpu,
        peak_s=float(flops / peak_flops(scenario.loaded.gpus[machine.gpu], layout.precision)),
        basis=basis,
        whole_run=whole_run_on(real, machine.gpu, real.job.gpus),
        layout=layout,
    )


def _proxy_seconds_a_token(scenario: Scenario, machine: Machine) -> float:
    _, step = layout_on(scenario, replace(machine, gpu=_PROXY_GPU))
    return float(step.total()) / workload_of(scenario).step_tokens_per_gpu


def _from_measurement(scenario: Scenario, changed: Scenario, machine: Machine) -> Pace:
    """Without a chip's specifications the step cannot be taken apart, so all of it counts as computing.

    On another count or network it loses what a known GPU would, and never gains.
    """
    measured = measured_on(scenario, machine.gpu)
    slowdown = max(_proxy_seconds_a_token(changed, machine) / _proxy_seconds_a_token(scenario, measured), 1)
    is_as_measured = changed.job.gpus == scenario.job.gpus and _was_measured_on(scenario, machine)
    workload = workload_of(changed)
    return Pace(
        gpu=machine.gpu,
        steps=workload.steps,
        logging_share=changed.usage.logging_seconds_per_hour / 3600,
        computing_s=slowdown * workload.step_tokens_per_gpu / measured_rates(scenario)[machine.gpu],
        nodes=machine.nodes_for(workload.gpus),
        tokens_per_gpu=workload.step_tokens_per_gpu,
        basis="measured" if is_as_measured else "calibrated",
        whole_run=whole_run_on(scenario, machine.gpu, scenario.job.gpus),
    )


def _was_measured_on(scenario: Scenario, machine: Machine) -> bool:
    if machine.gpu not in measured_rates(scenario):
        return False
    measured = measured_on(scenario, machine.gpu)
    return measured.gpus_per_node == machine.gpus_per_node and measured.fabric.name == machine.fabric.name


def _lacks_the_stated_format(scenario: Scenario, gpu: str) -> bool:
    """A team with one job, that does not use this GPU already, would have to move that job to FP16."""
    if demand_is_given(scenario):
        return False
    needs_bf16 = scenario.given("training.precision") and scenario.training.precision in ("bf16", "fp8")
    theirs = {scenario.job.gpu, *measured_gpus(scenario.job), *(scenario.job.allowed_gpus or ())}
    theirs |= {item.gpu for item in scenario.holdings or ()}
    return needs_bf16 and not scenario.loaded.gpus[gpu].has_bf16 and gpu not in theirs


@remembered
def pace(scenario: Scenario, machine: Machine) -> Pace | str:
    """The pace, or the reason why the job cannot be priced on this machine."""
    if machine.gpus_per_node < 1:
        return "only part of a GPU"
    if not is_allowed_gpu(scenario.job, machine.gpu):
        return "a GPU that is not in job.allowed_gpus"
    if not machine.is_cluster:
        return NO_CLUSTER
    if is_unknown(scenario, machine.gpu):
        return "no specifications or measured throughput"
    if machine.gpu not in scenario.loaded.gpus:
        return _from_measurement(scenario, scenario, machine)
    if _lacks_the_stated_format(scenario, machine.gpu):
        return "no BF16"
    if not has_enough_memory(scenario, machine):
        return TOO_LITTLE_MEMORY
    basis = "measured" if _was_measured_on(scenario, machine) else _modelled_basis(scenario)
    return _modelled(scenario, scenario, machine, basis)


def what_if(scenario: Scenario, changed: Scenario, machine: Machine) -> Pace | None:
    """The pace of a changed job, calibrated by the team's real one. None if it is unknown or does not fit."""
    if not machine.is_cluster or is_unknown(scenario, machine.gpu):
        return None
    if machine.gpu not in scenario.loaded.gpus:
        return _from_measurement(scenario, changed, machine)
    if not layout_fits(changed, machine):
        # If the real job runs where the model says that it cannot, the model is no judge of the changed one.
        runs_anyway = not layout_fits(scenario, machine) and isinstance(pace(scenario, machine), Pace)
        if not runs_anyway or changed.loaded.shape != scenario.loaded.shape:
            return None
    return _modelled(scenario, changed, machine, _modelled_basis(scenario))


def resized_pace(scenario: Scenario, changed: Scenario, machine: Machine) -> Pace | None:
    """The pace of the same job on another number of GPUs. None if it is unknown, or may not fit."""
    if changed.job.gpus < scenario.job.gpus and machine.is_cluster:
        is_specified = machine.gpu in scenario.loaded.gpus
        # Where a chip's memory is unknown, a count that the team gave is the least that is known to hold the job.
        if not is_specified and scenario.given("job.gpus"):
            return None
        if not layout_fits(changed, machine if is_specified else replace(machine, gpu=_PROXY_GPU)):
            return None
        return _without_a_gain_from_pipelines(what_if(scenario, changed, machine), pace(scenario, machine))
    return what_if(scenario, changed, machine)


def _without_a_gain_from_pipelines(smaller: Pace | None, own: Pace | str) -> Pace | None:
    """Fewer GPUs may hold the job only in a deeper pipeline, whose gain on a slow network no published run checks."""
    if smaller is None or isinstance(own, str) or smaller.stages <= own.stages:
        return smaller
    return smaller.scaled(max(smaller.tokens_per_s_per_gpu / own.tokens_per_s_per_gpu, 1))


def is_unlike_the_model(scenario: Scenario, gpu: str) -> bool:
    """Whether the measurement behind this GPU's speed is so far off that the model cannot say what another gains."""
    return not 1 / UNUSUAL_FACTOR <= scales_of(scenario, gpu).compute <= UNUSUAL_FACTOR


def rate_is_the_teams(scenario: Scenario, gpu: str) -> bool:
    """A rate that is worked out from hours and assumed tokens says nothing of the real job's."""
    return gpu != scenario.job.gpu or scenario.job.hours is None or tokens_are_given(scenario)


def length_of_a_sample_is_a_guess(scenario: Scenario) -> bool:
    return not (scenario.job.seq_len or scenario.loaded.shape.image_tokens)


def rate_rests_on_a_guess(scenario: Scenario, gpu: str) -> bool:
    """Whether the tokens in the measured time are only assumed."""
    job = scenario.job
    is_timed = gpu == job.gpu and job.hours is not None
    counts_samples = bool(job.samples) if is_timed else gpu in (job.samples_per_s_per_gpu or ())
    return not rate_is_the_teams(scenario, gpu) or (counts_samples and length_of_a_sample_is_a_guess(scenario))
