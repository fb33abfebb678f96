"""Private. The chapters' step model, applied to a table of published runs."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from gpucost.errors import InputError
from gpucost.formulas._checks import Floats
from gpucost.formulas._step import (
    RECOMPUTE,
    SHARDING,
    SOFTWARE,
    Cluster,
    Constants,
    Model,
    Plan,
    Step,
    memory_bytes,
    step_time,
)
from gpucost.readers import fabrics
from gpucost.readers.gpus import canonical_name, specifications
from gpucost.training.step_model import calibration, constants, gpu_fields, usual_fabric

_ALIASES = {"none": "ddp", "fsdp": "zero3"}


def predict_runs(runs: pd.DataFrame, measured: pd.DataFrame | None = None, k: Constants | None = None) -> Floats:
    """Tokens a second per GPU for each row. `measured` holds runs on the same cluster, to calibrate on."""
    scales = (1.0, 1.0)
    if measured is not None and len(measured):
        step, tokens = _predict(measured, k)
        scales = calibration(step, tokens / measured["tokens_per_s_per_gpu"].to_numpy(float))
    step, tokens = _predict(runs, k)
    return tokens / step.total(*scales)


def _predict(runs: pd.DataFrame, k: Constants | None) -> tuple[Step, Floats]:
    model, plan, cluster = configurations(runs)
    return step_time(model, plan, cluster, k or constants()), plan.batch_samples * plan.seq_len / cluster.gpus


def configurations(runs: pd.DataFrame) -> tuple[Model, Plan, Cluster]:
    """The model's inputs for each row. Where a source is silent, the usual choice stands in."""

    def number(column: str, usual: Any = np.nan) -> Any:
        values = runs[column].to_numpy(float, na_value=np.nan)
        return np.where(np.isnan(values), usual, values)

    def each(columns: list[str], function: Any) -> Any:
        """`function` of the text in some columns, called once for each different combination."""
        codes, words = zip(*(pd.factorize(runs[column]) for column in columns), strict=True)
        texts = [["", *map(str, known)] for known in words]  # a blank has the code -1
        sizes = [len(known) for known in texts]
        rows, different = pd.factorize(np.ravel_multi_index([code + 1 for code in codes], sizes))
        combinations = zip(*np.unravel_index(different, sizes), strict=True)
        return np.array([function(*map(list.__getitem__, texts, places)) for places in combinations])[rows]

    def choice(column: str, names: tuple[str, ...], usual: str) -> Any:
        def index(word: str) -> int:
            word = (word if word in names else _ALIASES.get(word, word)) or usual
            if word not in names:
                raise InputError(f"{column} must be one of {', '.join(names)}, not {word!r}")
            return names.index(word)

        return each([column], index)

    model = _models(number)
    gpus, tp, pp, cp = number("gpus"), number("tp", 1), number("pp", 1), number("cp", 1)
    *of_gpu, memory_gb, value_bytes, usual_bus, per_gbps = each(["gpu", "precision", "fabric"], _hardware).T
    bus = number("bus_gbytes_per_s", number("node_gbps", usual_bus / per_gbps) * per_gbps)
    matmul_flops, fp8, memory_speed, inside = of_gpu
    cluster = Cluster(gpus, np.minimum(number("gpus_per_node", 8), gpus), matmul_flops, fp8, memory_speed, inside, bus)
    replicas, seq_len = np.maximum(gpus // (tp * pp * cp), 1), number("seq_len")
    batch = number("global_batch_seqs", replicas * number("micro_batch", 1))
    plan = Plan(
        seq_len=seq_len,
        batch_samples=batch,
        micro_batch=number("micro_batch", np.clip(np.ceil(8192 / seq_len), 1, np.ceil(batch / replicas))),
        sharding=choice("sharding", SHARDING, "hsdp"),
        recompute=choice("activation_checkpointing", RECOMPUTE, "none"),
        software=choice("software", SOFTWARE, "eager"),
        tp=tp,
        pp=pp,
        cp=cp,
        virtual_stages=number("virtual_stages", 1),
        value_bytes=value_bytes,
    )
    # Where a source does not say, it used what it took to fit.
    state = sum(size for role, size in memory_bytes(model, plan, cluster).items() if role != "activations")
    shard = runs["sharding"].isna().to_numpy() & (state > memory_gb * 1e9)
    plan = replace(plan, sharding=np.where(shard, SHARDING.index("zero3"), plan.sharding))
    full = sum(memory_bytes(model, plan, cluster).values()) > memory_gb * 1e9
    full = full & runs["activation_checkpointing"].isna().to_numpy()
    plan = replace(plan, recompute=np.where(full, RECOMPUTE.index("full"), plan.recompute))
    return model, plan, cluster


def _hardware(name: str, precision: str, fabric: str) -> list[float]:
    gpu = specifications().get(canonical_name(name))
    if gpu is None:
        raise InputError(f"gpu: there are no specifications for {name!r}")
    precision = "fp8" if "fp8" in precision.lower() else precision.lower() or "bf16"
    family = fabrics.family_of(fabric) or usual_fabric(gpu, 8)
    usual_bus = fabrics.presets()[family if family == "TCP" else usual_fabric(gpu, 8)][1]
    value_bytes = 4 if precision.endswith("32") else 2
    return [*gpu_fields(gpu, precision).values(), gpu.memory_gb, value_bytes, usual_bus, fabrics.at_rate(family, 1)]


def _models(number: Any) -> Model:
    """The table does not say whether a block is gated or the embeddings are tied, so the count has to tell."""
    params, layers, hidden = number("params"), number("layers"), number("hidden")
    active, vocab, ffn = number("active_params", params), number("vocab", 0), number("ffn", 4 * hidden)
    heads = number("heads", 1)
    attention = 2 * hidden**2 * (1 + number("kv_heads", heads) / heads)
    embedding = vocab * hidden
    rest = active - layers * attention
    matrices = np.maximum(np.round((rest - 1.5 * embedding) / (layers * hidden * ffn)), 2)
    tied = rest - matrices * layers * hidden * ffn < 1.5 * embedding
    gated = (matrices > 2) | (active < params)
    return Model(
        params=params,
        matmul_params=active - np.where(tied, 0, embedding),
        trained_params=params,
        layers=layers,
        hidden=hidden,
        active_ffn=ffn * matrices / (2 + gated),
        vocab=vocab,
        gated=gated,
    )
