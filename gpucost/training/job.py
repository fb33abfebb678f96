"""The size of the job, and what the team has measured of it."""

import math

from gpucost.scenario import Scenario


def seq_len(scenario: Scenario) -> int:
    return scenario.job.seq_len or scenario.loaded.shape.image_tokens or 4096


def batch_samples(scenario: Scenario) -> int:
    per_gpu = min(32_768, 2**22 / scenario.job.gpus) / seq_len(scenario)
    return scenario.job.batch_samples or scenario.job.gpus * max(1, 2 ** math.floor(math.log2(per_gpu)))


def epoch_samples(scenario: Scenario) -> float:
    return scenario.job.samples or (scenario.job.tokens or 0) / seq_len(scenario)


def dataset_gb(scenario: Scenario) -> float:
    return (
        4 * epoch_samples(scenario) * seq_len(scenario) / 1e9
        if scenario.data.dataset_gb is None
        else scenario.data.dataset_gb
    )


def total_tokens(scenario: Scenario) -> float:
    return epoch_samples(scenario) * seq_len(scenario) * scenario.job.epochs


def step_tokens(scenario: Scenario) -> float:
    return batch_samples(scenario) * seq_len(scenario)


def steps(scenario: Scenario) -> float:
    return total_tokens(scenario) / step_tokens(scenario)


def load_seconds(scenario: Scenario, nodes: int) -> float:
    """Time to read and decode one global batch: the slower of the storage and the workers."""
    data, batch = scenario.data, batch_samples(scenario)
    speed = data.local_gbytes_per_s if data.stage_locally else data.read_gbytes_per_s
    read = batch * dataset_gb(scenario) / epoch_samples(scenario) / (speed * nodes)
    workers = max(data.workers_per_gpu, 1) * scenario.job.gpus
    return max(read, batch / (workers * data.samples_per_s_per_worker) if data.samples_per_s_per_worker else 0)


def startup_hours(scenario: Scenario) -> float:
    staging_s = dataset_gb(scenario) / scenario.data.read_gbytes_per_s if scenario.data.stage_locally else 0
    return scenario.usage.startup_minutes / 60 + staging_s / 3600


def stated_rates(scenario: Scenario) -> dict[str, float]:
    """Tokens a second per GPU, by GPU, as the team gave them."""
    by_sample = {gpu: rate * seq_len(scenario) for gpu, rate in (scenario.job.samples_per_s_per_gpu or {}).items()}
    return by_sample | (scenario.job.tokens_per_s_per_gpu or {})
