"""Measurements of a job that contradict one another, or the model."""

from gpucost._notes import Note
from gpucost._words import duration, number, percent, times
from gpucost.errors import InputError
from gpucost.scenario import Scenario
from gpucost.training.job import (
    is_project,
    is_unknown,
    model_is_given,
    request_for_speed,
    tokens_are_given,
    workload_of,
)
from gpucost.training.machines import (
    check_network_test,
    measured_on,
)
from gpucost.training.pace import (
    TOO_LITTLE_MEMORY,
    UNUSUAL_FACTOR,
    length_of_a_sample_is_a_guess,
    measured_rates,
    pace,
    rate_is_the_teams,
    rate_rests_on_a_guess,
    scales_of,
    stated_rates,
)

_FEWEST_TOKENS = 10_000
_MOST_OF_PEAK = 0.8
_LOADER_KEYS = ("data.samples_per_s_per_worker", "data.read_gbytes_per_s", "data.local_gbytes_per_s")


def conflicts(scenario: Scenario) -> list[Note]:
    """Refuse measurements that cannot all be right. The notes say where one overrode a default, or is missing."""
    check_network_test(scenario)
    is_one_job = is_project(scenario) and not scenario.loaded.inputs.part.name
    if scenario.job.spare_gpus and not scenario.holdings and is_one_job:
        raise InputError("job.spare_gpus counts GPUs that you hold. List those under holdings, or remove that line.")
    if scenario.given("job.tokens") and scenario.job.tokens and scenario.job.tokens < _FEWEST_TOKENS:
        raise InputError("job.tokens counts single tokens, and not billions. Write 100e9 for 100 billion.")
    _check_the_length_of_a_sample(scenario)
    _check_hours_against_rate(scenario)
    notes = []
    if scenario.job.hours and scenario.job.whole_run_factor:
        notes.append(Note("job.whole_run_factor was not used, since job.hours is the length of a whole run already."))
    if is_unknown(scenario, scenario.job.gpu):
        notes.append(Note(f"{scenario.job.gpu} is left out. {request_for_speed([scenario.job.gpu])}"))
    for gpu in measured_rates(scenario):
        notes += _rate_against_model(scenario, gpu)
        notes += _rate_against_loader(scenario, gpu)
    return list(dict.fromkeys(notes))


def _check_the_length_of_a_sample(scenario: Scenario) -> None:
    """Unless samples were timed, the cost is in proportion to it."""
    job = scenario.job
    if job.samples and length_of_a_sample_is_a_guess(scenario) and not (job.samples_per_s_per_gpu or job.hours):
        raise InputError(
            "job.samples needs job.seq_len, the mean number of tokens in a sample, as in 'seq_len: 512'. Or give the "
            "measured job.samples_per_s_per_gpu."
        )


def _check_hours_against_rate(scenario: Scenario) -> None:
    job = scenario.job
    stated = stated_rates(job, workload_of(scenario).seq_len).get(job.gpu)
    if not (stated and job.hours and tokens_are_given(scenario)):
        return
    if 0.8 <= measured_rates(scenario)[job.gpu] / stated <= 1.15:
        return
    stepping_hours = workload_of(scenario).tokens / job.gpus / stated / 3600
    raise InputError(
        f"job.hours and the throughput contradict each other: at {number(stated)} tokens/s per GPU training alone "
        f"takes {duration(stepping_hours)} on {job.gpus:,} GPUs, but job.hours is {number(job.hours)}. Remove one."
    )


def _rate_against_loader(scenario: Scenario, gpu: str) -> list[Note]:
    if scales_of(scenario, gpu).load != 0:
        return []
    if any(map(scenario.given, _LOADER_KEYS)) and rate_is_the_teams(scenario, gpu):
        data = scenario.data
        key = "data.local_gbytes_per_s" if data.stage_locally else "data.read_gbytes_per_s"
        samples_per_s = measured_rates(scenario)[gpu] / workload_of(scenario).seq_len
        if 0 < max(data.workers_per_gpu, 1) * (data.samples_per_s_per_worker or 0) < samples_per_s:
            key = "data.samples_per_s_per_worker"
        limit = f"{key} allows, at {number(scenario.value(key))}"
        raise InputError(f"Your measured speed needs data faster than {limit}. Correct one of them.")
    return [Note("Your measured speed shows that your storage is faster than our default, so we ignore that limit.")]


def _rate_against_model(scenario: Scenario, gpu: str) -> list[Note]:
    model_name = scenario.loaded.shape.name
    measured = pace(scenario, measured_on(scenario, gpu))
    if measured == TOO_LITTLE_MEMORY:
        raise InputError(f"job.memory_gb_per_gpu is more than {gpu} has, yet you measured the job on it. Correct one.")
    if isinstance(measured, str):
        return []
    if measured.peak_s is None:
        return [Note(f"We have no specifications for {gpu}, so we count the whole of each step as computing.")]
    if measured.peak_s > _MOST_OF_PEAK * measured.step_s:
        share = percent(measured.peak_s / measured.step_s)
        text = f"For {model_name}, your measured speed would be {share} of {gpu}'s peak FLOPS, which is implausible."
        if model_is_given(scenario) and not rate_rests_on_a_guess(scenario, gpu):
            raise InputError(
                f"{text} Check job.model, job.seq_len, job.tokens and precision, and that the rate is for one GPU."
            )
        return [Note(f"{text} We use it anyway. To compare other GPUs, give your job.model and job.seq_len.")]
    if scales_of(scenario, gpu).compute > UNUSUAL_FACTOR and rate_is_the_teams(scenario, gpu):
        text = (
            f"On {gpu} your job computes {times(scales_of(scenario, gpu).compute)} slower than is usual for "
            f"{model_name}, so a faster GPU may not help, and we advise one only if it is cheaper at the same speed. "
            "If the data loader or the network is the cause, describe it under data or network."
        )
        return [Note(text)]
    return []
