"""What does a smaller number format save?"""

import math
from dataclasses import dataclass, replace

import numpy as np

from gpucost._files import data_rows
from gpucost.chapters._json import private
from gpucost.chapters.fabric import modelled_bill
from gpucost.formulas.network import compression_break_even_gbytes_per_s, exponent_entropy_bits
from gpucost.readers.gpus import specifications
from gpucost.scenario import Scenario, remembered
from gpucost.training.bills import Bill, rebill
from gpucost.training.layout import fewest_gpus
from gpucost.training.pace import what_if
from gpucost.training.step_model import usable_precision

FORMATS = ("fp32", "tf32", "fp16", "bf16", "fp8")
STORED_BYTES = {"fp32": 4, "tf32": 4, "fp16": 2, "bf16": 2, "fp8": 1}
CODEC_GBYTES_PER_S = (250, 600)  # DietGPU on an A100, from its README


@dataclass(frozen=True)
class InFormat:
    precision: str
    supported: bool
    hours: float | None  # None if it is not supported or does not fit
    total_cost: float | None
    gpus_for_weights: int
    gpus_for_training: int | None


@dataclass(frozen=True)
class Precision:
    gpu: str
    formats: tuple[InFormat, ...]
    fp8_speedup: float | None  # over 16 bits
    fp8_speedup_by_gpu: dict[str, float]
    compressed_fraction: float
    compression_break_even_gbytes_per_s: tuple[float, ...]  # per GPU, for a slow and a fast codec
    compression_best_speedup: float
    notes: tuple[str, ...]
    bill: Bill = private()


def role_bytes(precision: str) -> dict[str, int]:
    """Bytes for each trained parameter under Adam. FP8 keeps its state in 16 and 32 bits, as BF16 does."""
    working = max(STORED_BYTES[precision], 2)
    return {"weights": working, "master_weights": 4 * (working < 4), "gradients": working, "optimizer": 8}


def published_fp8_speedups() -> list[float]:
    """FP8 over BF16 in each pair of published runs that differ in nothing else."""
    rates = {row["run_id"]: float(row["tokens_per_s_per_gpu"]) for row in data_rows("published_runs.csv")}
    return [rate / rates[run.replace("fp8", "bf16")] for run, rate in rates.items() if run.endswith("fp8")]


@remembered
def study(scenario: Scenario) -> Precision:
    scenario, one, notes = modelled_bill(scenario)
    with_nvlink = [gpu for gpu, spec in specifications().items() if spec.nvlink_gbytes_per_s]
    gains = {gpu: _fp8_gain(scenario, one, gpu) for gpu in [*with_nvlink, one.gpu] if specifications()[gpu].fp8_tflops}
    entropy = exponent_entropy_bits(values=np.random.default_rng(scenario.seed).normal(size=1_000_000))
    kept = (8 + entropy) / 16
    limits = compression_break_even_gbytes_per_s(
        kept_fraction=kept, compress_gbytes_per_s=CODEC_GBYTES_PER_S, decompress_gbytes_per_s=CODEC_GBYTES_PER_S
    )
    return Precision(
        gpu=one.gpu,
        formats=tuple(_in_format(scenario, one, precision) for precision in FORMATS),
        fp8_speedup=gains.get(one.gpu),
        fp8_speedup_by_gpu={gpu: gain for gpu, gain in gains.items() if gain},
        compressed_fraction=kept,
        compression_break_even_gbytes_per_s=tuple(limits.tolist()),
        compression_best_speedup=1 / (1 - one.pace.network_s / one.pace.step_s * (1 - kept)),
        notes=notes,
        bill=one,
    )


def _in_format(scenario: Scenario, one: Bill, precision: str) -> InFormat:
    gpu, changed = specifications()[one.gpu], scenario.replace({"training.precision": precision})
    supported = usable_precision(gpu, precision) == precision
    speed = what_if(scenario, changed, one.machine) if supported else None
    there = speed and rebill(scenario, one, speed)
    return InFormat(
        precision=precision,
        supported=supported,
        hours=there.hours if there else None,
        total_cost=there.total_cost if there else None,
        gpus_for_weights=math.ceil(scenario.loaded.shape.params * STORED_BYTES[precision] / 1e9 / gpu.memory_gb),
        gpus_for_training=fewest_gpus(changed, one.gpu) if supported else None,
    )


def _fp8_gain(scenario: Scenario, one: Bill, gpu: str) -> float | None:
    machine = replace(one.machine, gpu=gpu)
    half, eighth = (what_if(scenario, scenario.replace({"training.precision": p}), machine) for p in ("bf16", "fp8"))
    return half.step_s / eighth.step_s if half and eighth else None
