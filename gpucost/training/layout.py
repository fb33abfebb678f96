"""Choose how the job is split across its GPUs."""

import itertools
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from gpucost.errors import InputError
from gpucost.formulas._step import RECOMPUTE, SHARDING, SOFTWARE, Cluster, Model, Plan, Step, memory_bytes, step_time
from gpucost.readers.gpus import Gpu, specifications
from gpucost.scenario import Scenario, remembered
from gpucost.training.job import batch_samples, seq_len
from gpucost.training.machines import ONE_NODE, Machine
from gpucost.training.step_model import USABLE_MEMORY, constants, gpu_fields, usable_precision

_QLORA_BYTES = (4 + 8 / 64 + 32 / (64 * 256)) / 8  # 4-bit weights and two levels of scales (arXiv:2305.14314)
_COUNTS = (1, 2, 4, 8, 16, 24, 32, 48, 64, 96, 128, 192, 256, 384, 512, 768, 1024, 2048, 4096, 8192, 16384)


@dataclass(frozen=True)
class Layout:
    precision: str
    sharding: str
    recompute: str
    micro_batch: int
    tensor_parallel: int
    pipeline_parallel: int
    memory_gb: dict[str, float]
    fits: bool


def model_of(scenario: Scenario) -> Model:
    shape, training = scenario.loaded.shape, scenario.training
    adapters = 0 if training.method == "full" else shape.lora_params(training.lora_rank)
    frozen: float = _value_bytes(scenario)
    if training.method == "qlora":  # the embeddings are not quantised
        frozen = _QLORA_BYTES + (2 - _QLORA_BYTES) * shape.vocab * shape.hidden * (2 - shape.tied) / shape.params
    return Model(
        params=shape.params + adapters,
        matmul_params=shape.matmul_params + adapters * shape.active_params / shape.params,
        trained_params=adapters or shape.params,
        layers=shape.layers,
        hidden=shape.hidden,
        active_ffn=shape.ffn * shape.active_experts,
        vocab=shape.vocab,
        gated=shape.gated,
        causal=shape.causal,
        frozen_bytes=frozen,
    )


def _value_bytes(scenario: Scenario) -> int:
    return 4 if scenario.training.precision in ("fp32", "tf32") else 2


def _cluster(scenario: Scenario, machine: Machine) -> Cluster:
    return Cluster(
        gpus=scenario.job.gpus,
        gpus_per_node=machine.gpus_per_node,
        between_gbytes_per_s=machine.fabric.bus_gbytes_per_s,
        **gpu_fields(specifications()[machine.gpu], scenario.training.precision),
    )


def _candidates(scenario: Scenario, machine: Machine, split_model: bool) -> Plan:
    """Every layout that the team's settings leave open, as arrays."""
    training, gpus, batch = scenario.training, scenario.job.gpus, batch_samples(scenario)
    tensor = [n for n in (1, 2, 4, 8) if n == 1 or (split_model and n <= machine.gpus_per_node)]
    stages = [n for n in (1, 2, 4, 8, 16, 32) if n == 1 or (split_model and n <= scenario.loaded.shape.layers)]
    sharding = [SHARDING.index(training.sharding.replace("fsdp", "zero3"))] if training.sharding else range(5)
    recompute = [RECOMPUTE.index(name) for name in ([training.recompute] if training.recompute else ["none", "full"])]
    rows: list[tuple[int, ...]] = []
    for tp, pp in itertools.product(
        [training.tensor_parallel] if training.tensor_parallel else tensor,
        [training.pipeline_parallel] if training.pipeline_parallel else stages,
    ):
        if gpus % (tp * pp) == 0:
            each = -(-batch * tp * pp // gpus)
            micro = [training.micro_batch] if training.micro_batch else sorted({-(-each // 2**i) for i in range(21)})
            rows += itertools.product([tp], [pp], sharding, recompute, micro)
    if not rows:
        raise InputError("training.tensor_parallel × training.pipeline_parallel must divide job.gpus.")
    tp, pp, shard, again, micro = np.array(rows).T
    return Plan(
        seq_len=seq_len(scenario),
        batch_samples=batch,
        micro_batch=micro,
        sharding=shard,
        recompute=again,
        software=SOFTWARE.index(training.software),
        tp=tp,
        pp=pp,
        virtual_stages=np.where(np.greater(pp, 1), training.virtual_stages, 1),
        value_bytes=_value_bytes(scenario),
    )


@remembered
def choose(scenario: Scenario, machine: Machine) -> tuple[Layout, Step]:
    """The fastest layout that fits, or else the leanest. The model itself is split only if it has to be."""
    gpu, model, cluster = specifications()[machine.gpu], model_of(scenario), _cluster(scenario, machine)
    for split_model in (batch_samples(scenario) < scenario.job.gpus, True):
        plan = _candidates(scenario, machine, split_model)
        memory = memory_bytes(model, plan, cluster)
        needed: Any = sum(memory.values()) / 1e9
        fits = needed <= USABLE_MEMORY * gpu.memory_gb
        if fits.any():
            break
    step = step_time(model, plan, cluster, constants())
    if scenario.training.method == "qlora":
        step = replace(step, computing=step.computing * scenario.training.qlora_slowdown)
    simpler_wins_a_tie = 1 + 0.002 * plan.sharding
    best = int(np.argmin(np.where(fits, step.total() * simpler_wins_a_tie, np.inf) if fits.any() else needed))
    layout = Layout(
        precision=usable_precision(gpu, scenario.training.precision),
        sharding=SHARDING[plan.sharding[best]],
        recompute=RECOMPUTE[plan.recompute[best]],
        micro_batch=int(plan.micro_batch[best]),
        tensor_parallel=int(plan.tp[best]),
        pipeline_parallel=int(plan.pp[best]),
        memory_gb={role: float(size[best]) / 1e9 for role, size in memory.items()},
        fits=bool(fits[best]),
    )
    return layout, Step(*(getattr(step, field.name)[best] for field in fields(step)))


@remembered
def fewest_gpus(scenario: Scenario, gpu_name: str) -> int | None:
    """The smallest usual number of GPUs, in nodes of up to eight, on which the job fits."""
    gpu: Gpu | None = specifications().get(gpu_name)
    split = (scenario.training.tensor_parallel or 1) * (scenario.training.pipeline_parallel or 1)
    model = model_of(scenario)
    least_bytes = 16 * model.trained_params + model.frozen_bytes * (model.params - model.trained_params)
    for gpus in _COUNTS if gpu else ():
        if gpu and gpus % split == 0 and gpus * gpu.memory_gb * 1e9 > least_bytes:
            layout, _ = choose(scenario.replace({"job.gpus": gpus}), Machine(gpu_name, min(gpus, 8), ONE_NODE))
            if layout.fits:
                return gpus
    return None
