"""Choose how the job is split across its GPUs."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from gpucost.errors import InputError
from gpucost.formulas._step import (
    RECOMPUTE,
    SHARDING,
    SOFTWARE,
    Cluster,
    Recipe,
    StepConstants,
    StepTime,
    Transformer,
    Values,
)
from gpucost.formulas._step_memory import memory_bytes
from gpucost.formulas._step_time import step_time
from gpucost.records.fabrics import Fabric, preset
from gpucost.records.gpus import Gpu
from gpucost.records.shapes import Shape
from gpucost.scenario.fields import Training
from gpucost.training.job import Workload, model_slices
from gpucost.training.step_model import (
    SHARDING_ALIASES,
    STANDARD_GPUS,
    constants,
    gpu_fields,
    usable_precision,
    value_bytes,
)

ONE_NODE = Fabric("one node", math.inf)
_QLORA_BYTES = (4 + 8 / 64 + 32 / (64 * 256)) / 8  # 4-bit weights and two levels of scales (arXiv:2305.14314)
USUAL_GPUS = (1, 2, 4, 8, 16, 24, 32, 48, 64, 96, 128, 192, 256, 384, 512, 768, 1024, 2048, 4096, 8192, 16384)
_USABLE_MEMORY = 0.95  # of the nominal gigabytes; the rest goes to the runtime and to fragmentation
_TENSOR_SIZES = (1, 2, 4, 8)
_PIPELINE_SIZES = (1, 2, 4, 8, 16, 32)
_EXPERT_SIZES = (1, 2, 4, 8, 16, 32, 64)
_MOST_HALVINGS = 20  # of a replica's share of the batch, to make a micro-batch
_TIE = 0.002  # each further kind of sharding must be this much faster than a simpler one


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
    expert_parallel: int = 1
    idle_gpus: int = 0  # left over, where a mixture fits only in groups that do not divide the job's GPUs


class _Split(NamedTuple):
    """One way to cut the model, and the GPUs that it can use."""

    tensor: int
    stages: int
    experts: int
    gpus: int


def fewest_gpus(workload: Workload, gpu: Gpu | None, at_least: int = 1) -> int | None:
    """The smallest usual number of GPUs, in nodes of up to eight, on which the job fits. None for an unknown GPU."""
    if gpu is None:
        return None
    for gpus in USUAL_GPUS:
        if gpus >= at_least and gpus % model_slices(workload.training) == 0:
            layout, _ = choose(replace(workload, gpus=gpus), gpu, min(gpus, STANDARD_GPUS), ONE_NODE)
            if layout.fits:
                return gpus
    return None


def transformer_of(shape: Shape, training: Training) -> Transformer:
    adapters = 0 if training.method == "full" else shape.lora_params(training.lora_rank)
    frozen_bytes: float = value_bytes(training.precision)
    if training.method == "qlora":  # the embeddings stay in 16 bits
        embedding_params = shape.vocab * shape.hidden * (1 if shape.tied else 2)
        frozen_bytes = _QLORA_BYTES + (2 - _QLORA_BYTES) * embedding_params / shape.params
    return Transformer(
        params=shape.params + adapters,
        matmul_params=shape.matmul_params + adapters * shape.active_params / shape.params,
        trained_params=adapters or shape.params,
        layers=shape.layers,
        hidden=shape.hidden,
        active_ffn=shape.ffn * shape.active_experts,
        vocab=shape.vocab,
        gated=shape.gated,
        causal=shape.causal,
        frozen_bytes=frozen_bytes,
        routed_share=shape.routed_share,
        routes=shape.routes,
    )


@lru_cache(maxsize=4096)
def choose(
    workload: Workload, gpu: Gpu, gpus_per_node: int, fabric: Fabric, fitted: StepConstants | None = None
) -> tuple[Layout, StepTime]:
    """The fastest layout that fits, or else the leanest. A dense model is split only if it has to be.

    A slow network gets no deeper a pipeline than a fast one, since a team need not rebuild its job to suit a seller.
    `fitted` takes the place of the book's constants, for the script that fits them.
    """
    cluster = Cluster(
        gpus=workload.gpus,
        gpus_per_node=gpus_per_node,
        between_gbytes_per_s=fabric.bus_gbytes_per_s,
        **gpu_fields(gpu, workload.training.precision),
    )
    fast = preset("InfiniBand HDR")
    for splits in _splits_in_turn(workload, gpus_per_node):
        if fabric.bus_gbytes_per_s < fast.bus_gbytes_per_s and any(split.stages > 1 for split in splits):
            usual, _ = choose(workload, gpu, gpus_per_node, fast, fitted)
            splits = [split for split in splits if split.stages <= usual.pipeline_parallel] or splits
        layout, step = _best_of(splits, workload, gpu, cluster, fitted or constants())
        if layout.fits:
            break
    return layout, step


def _best_of(
    splits: list[_Split], workload: Workload, gpu: Gpu, cluster: Cluster, fitted: StepConstants
) -> tuple[Layout, StepTime]:
    training = workload.training
    recipes, used_gpus = _candidates(splits, workload)
    cluster = replace(cluster, gpus=used_gpus)
    model = transformer_of(workload.shape, training)
    memory = memory_bytes(model, recipes, cluster)
    needed_gb = np.sum(list(memory.values()), axis=0) / 1e9
    fits = needed_gb <= _USABLE_MEMORY * gpu.memory_gb
    steps = step_time(model, recipes, cluster, fitted)
    if training.method == "qlora":
        steps = replace(steps, computing=steps.computing * training.qlora_slowdown)
    if fits.any():
        handicapped_s = steps.total() * (1 + _TIE * recipes.sharding)
        best = int(np.argmin(np.where(fits, handicapped_s, np.inf)))
    else:
        best = int(np.argmin(needed_gb))
    layout = Layout(
        precision=usable_precision(gpu, training.precision),
        sharding=SHARDING[recipes.sharding[best]],
        recompute=RECOMPUTE[recipes.recompute[best]],
        micro_batch=int(recipes.micro_batch[best]),
        tensor_parallel=int(recipes.tensor_parallel[best]),
        pipeline_parallel=int(recipes.pipeline_parallel[best]),
        memory_gb={role: float(sizes[best]) / 1e9 for role, sizes in memory.items()},
        fits=bool(fits[best]),
        expert_parallel=int(recipes.expert_parallel[best]),
        idle_gpus=workload.gpus - int(used_gpus[best]),
    )
    return layout, steps.at(best)


def _splits_in_turn(workload: Workload, gpus_per_node: int) -> Iterator[list[_Split]]:
    """Lists of ways to cut the model. A later list is tried only if nothing in an earlier one fits."""
    is_mixture = workload.shape.routes > 0
    if not is_mixture and workload.batch_samples >= workload.gpus:
        yield _on_every_gpu(_splits(workload, most_tensor=1, most_stages=1), workload)
    splits = _splits(workload, most_tensor=gpus_per_node, most_stages=workload.shape.layers)
    yield _on_every_gpu(splits, workload)
    if is_mixture:  # with GPUs left idle, so that what fits on some GPUs fits on any more
        yield splits


def _on_every_gpu(splits: list[_Split], workload: Workload) -> list[_Split]:
    whole = [split for split in splits if split.gpus == workload.gpus]
    if not whole:
        raise InputError(
            f"job.gpus is {workload.gpus}, but must be a multiple of training.tensor_parallel × "
            "training.pipeline_parallel. Change one of the three."
        )
    return whole


def _splits(workload: Workload, *, most_tensor: int, most_stages: int) -> list[_Split]:
    tensor_sizes = _sizes(workload.training.tensor_parallel, _TENSOR_SIZES, most_tensor)
    pipeline_sizes = _sizes(workload.training.pipeline_parallel, _PIPELINE_SIZES, most_stages)
    routed_experts = workload.shape.routed_experts or 1
    expert_sizes = [size for size in _EXPERT_SIZES if routed_experts % size == 0]
    splits = []
    for tensor, stages, experts in itertools.product(tensor_sizes, pipeline_sizes, expert_sizes):
        group = stages * math.lcm(tensor, experts)
        if group <= workload.gpus:
            splits.append(_Split(tensor, stages, experts, gpus=workload.gpus // group * group))
    return splits


def _candidates(splits: list[_Split], workload: Workload) -> tuple[Recipe, Values]:
    """Every layout that the team's settings leave open, as arrays, and the GPUs that each uses."""
    training = workload.training
    sharding_names = [training.sharding] if training.sharding else SHARDING
    shardings = [SHARDING.index(SHARDING_ALIASES.get(name, name)) for name in sharding_names]
    recompute_names = [training.recompute] if training.recompute else ["none", "full"]
    recomputes = [RECOMPUTE.index(name) for name in recompute_names]

    blocks = []
    for split in splits:
        replicas = split.gpus // (split.tensor * split.stages)
        micro_batches = _micro_batch_sizes(training.micro_batch, workload.batch_samples / replicas)
        blocks.append(_combinations(tuple(shardings), tuple(recomputes), micro_batches))
    sharding, recompute, micro_batch = np.concatenate(blocks).T
    split_of_row = np.repeat(splits, [len(block) for block in blocks], axis=0)
    tensor_parallel, pipeline_parallel, expert_parallel, used_gpus = split_of_row.T
    recipes = Recipe(
        seq_len=workload.seq_len,
        batch_samples=workload.batch_samples,
        micro_batch=micro_batch,
        sharding=sharding,
        recompute=recompute,
        software=SOFTWARE.index(training.software),
        tensor_parallel=tensor_parallel,
        pipeline_parallel=pipeline_parallel,
        expert_parallel=expert_parallel,
        virtual_stages=np.where(pipeline_parallel > 1, training.virtual_stages, 1),
        value_bytes=value_bytes(training.precision),
    )
    return recipes, used_gpus


def _sizes(stated: int | None, usual: tuple[int, ...], most: int) -> list[int]:
    if stated:
        return [stated]
    return [size for size in usual if size == 1 or size <= most]


@lru_cache(maxsize=1024)
def _micro_batch_sizes(stated: int | None, samples_per_replica: float) -> tuple[int, ...]:
    if stated:
        return (stated,)
    return tuple(sorted({math.ceil(samples_per_replica / 2**halvings) for halvings in range(_MOST_HALVINGS + 1)}))


@lru_cache(maxsize=1024)
def _combinations(*choices: tuple[int, ...]) -> Values:
    """A row for each way to take one of every choice. Callers share the array, and must not change it."""
    return np.array(list(itertools.product(*choices)))
