"""The size of the job, and what the team has measured of it."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from gpucost._notes import Condition, Note
from gpucost._words import duration, listed, number
from gpucost.errors import InputError
from gpucost.formulas import HOURS_PER_MONTH
from gpucost.formulas.transfer import transfer_days
from gpucost.records.shapes import Shape
from gpucost.scenario import Scenario, remembered
from gpucost.scenario.fields import Job, Training
from gpucost.scenario.model import demand_is_given
from gpucost.scenario.schema import about

MOST_BATCH_TOKENS = 2**24  # the largest batch of Llama 3 405B (arXiv:2407.21783)
_USUAL_SEQ_LEN = 4096
_USUAL_STEP_TOKENS = 2**22
_MOST_STEP_TOKENS_PER_GPU = 32_768
_TOKEN_BYTES = 4
# ImageNet-1k's JPEGs: 144.02 GiB for 1,331,167 images (tensorflow.org/datasets/catalog/imagenet2012, read 2026-12-25).
_IMAGE_BYTES = 116_000

# A GPU, a count or a speed names no job: each may only describe the cluster in which demand is counted.
_SIZE = ("job.tokens", "job.samples", "job.hours")
_MODEL = ("job.model", "job.config", "shape.params", "shape.layers")
_LIMITS = ("job.deadline_hours", "job.budget")


@dataclass(frozen=True, kw_only=True)
class Workload:
    """What is trained, on how much data, and on how many GPUs."""

    shape: Shape
    training: Training
    gpus: int
    seq_len: int
    stated_batch: int | None
    epoch_samples: float
    epochs: float
    dataset_gb: float

    @property
    def batch_samples(self) -> int:
        """The stated global batch, or a usual one for so many GPUs: a power of two on each."""
        if self.stated_batch:
            return self.stated_batch
        tokens_per_gpu = min(_MOST_STEP_TOKENS_PER_GPU, _USUAL_STEP_TOKENS / self.gpus)
        doublings = math.floor(math.log2(tokens_per_gpu / self.seq_len))
        samples_per_gpu: int = 2 ** max(doublings, 0)
        return self.gpus * samples_per_gpu

    @property
    def tokens(self) -> float:
        return self.epoch_samples * self.seq_len * self.epochs

    @property
    def step_tokens_per_gpu(self) -> float:
        return self.batch_samples * self.seq_len / self.gpus

    @property
    def steps(self) -> float:
        return self.tokens / (self.batch_samples * self.seq_len)


@remembered
def workload_of(scenario: Scenario) -> Workload:
    job = scenario.job
    shape = scenario.loaded.shape
    seq_len = job.seq_len or shape.image_tokens or min(shape.most_tokens or _USUAL_SEQ_LEN, _USUAL_SEQ_LEN)
    samples = job.samples or (job.tokens or 0) / seq_len
    dataset_gb = scenario.data.dataset_gb
    if dataset_gb is None:
        sample_bytes = _IMAGE_BYTES if shape.image_tokens else _TOKEN_BYTES * seq_len
        stored = samples
        if job.hours and not tokens_are_given(scenario):  # a long run may go over the same data many times
            stored = about("job.tokens").default / seq_len
        dataset_gb = sample_bytes * stored / 1e9
    return Workload(
        shape=shape,
        training=scenario.training,
        gpus=job.gpus,
        seq_len=seq_len,
        stated_batch=job.batch_samples,
        epoch_samples=samples,
        epochs=job.epochs,
        dataset_gb=dataset_gb,
    )


def tokens_are_given(scenario: Scenario) -> bool:
    return scenario.given("job.tokens") or scenario.given("job.samples")


def size_is_given(scenario: Scenario) -> bool:
    return any(map(scenario.given, _SIZE))


def model_is_given(scenario: Scenario) -> bool:
    return any(map(scenario.given, _MODEL))


def job_is_given(scenario: Scenario) -> bool:
    return any(map(scenario.given, (*_SIZE, *_MODEL, *_LIMITS)))


def job_is_described(scenario: Scenario) -> bool:
    """Even if only by its number of GPUs."""
    return job_is_given(scenario) or scenario.given("job.gpus")


def model_slices(training: Training) -> int:
    return (training.tensor_parallel or 1) * (training.pipeline_parallel or 1)


def assumed_dataset_text(workload: Workload) -> str:
    size = f"{number(workload.dataset_gb)} GB"
    if workload.shape.image_tokens:
        return f"{size}, at ImageNet's {number(_IMAGE_BYTES / 1000)} kB an image"
    return f"{size}, at {_TOKEN_BYTES} bytes a token"


def dataset_notes(scenario: Scenario, *, may_bind: bool = False) -> list[Note]:
    """Images come in all sizes, unlike tokens, so a guess at theirs is said."""
    if scenario.data.dataset_gb is not None or not scenario.loaded.shape.image_tokens:
        return []
    text = f"We assume that the dataset is {assumed_dataset_text(workload_of(scenario))}."
    if may_bind:
        text += " At about that size, slow storage may keep the GPUs waiting."
    return [Note(f"{text} Set data.dataset_gb.", is_caution=may_bind)]


def _copying_hours(scenario: Scenario) -> float:
    """To copy the job's dataset to a seller over the internet, if it is kept on site."""
    data = scenario.locality
    if not data.data_on_site or scenario.requirements.data_stays_on_site:
        return 0
    gb = workload_of(scenario).dataset_gb
    return 24 * float(transfer_days(gb=gb, link_gbps=data.internet_gbps, usable_fraction=data.usable_fraction))


def upload_hours(scenario: Scenario) -> float:
    """What is left of a copy that starts today, when the run is due."""
    return max(_copying_hours(scenario) - scenario.loaded.inputs.part.month * HOURS_PER_MONTH, 0)


def upload_notes(scenario: Scenario, *, is_counted: bool) -> list[Note]:
    hours = _copying_hours(scenario)
    if not hours:
        return []
    copying = f"Copying the job's {number(workload_of(scenario).dataset_gb)} GB from your site takes {duration(hours)}"
    if is_counted:
        return [Condition(f"{copying}, so the run cannot start sooner. Any charge for the copy is left out.")]
    return [Note(f"{copying}, which these figures leave out.")]


def is_allowed_gpu(job: Job, gpu: str) -> bool:
    return not job.allowed_gpus or gpu in (*job.allowed_gpus, job.gpu)


def measured_gpus(job: Job) -> set[str]:
    """Those on which the team has timed the job."""
    timed = {*(job.samples_per_s_per_gpu or ()), *(job.tokens_per_s_per_gpu or ())}
    if job.hours is not None:
        timed.add(job.gpu)
    return timed


def is_unknown(scenario: Scenario, gpu: str) -> bool:
    """Whether a GPU has neither specifications nor a measured speed."""
    return gpu not in scenario.loaded.gpus and gpu not in measured_gpus(scenario.job)


def description_advice(gpu: str) -> str:
    return f"name the most similar GPU and what differs, as in 'gpus: {{{gpu}: {{like: H100 SXM}}}}'"


def request_for_speed(gpus: list[str]) -> str:
    return (
        f"We have no specifications for {listed(gpus)}. Give the job's measured speed, as in "
        f"'job.tokens_per_s_per_gpu: {{{gpus[0]}: SPEED}}', or {description_advice(gpus[0])}."
    )


def refuse_unknown(scenario: Scenario, gpus: Iterable[str]) -> None:
    """For when nothing could be priced. If one of these GPUs might have served, no other answer will do."""
    unknown = [gpu for gpu in dict.fromkeys(gpus) if is_allowed_gpu(scenario.job, gpu) and is_unknown(scenario, gpu)]
    if unknown:
        raise InputError(request_for_speed(unknown))


def is_project(team: Scenario) -> bool:
    """Whether the question is one job alone, so that any fleet is only an example."""
    return job_is_given(team) and not demand_is_given(team)
