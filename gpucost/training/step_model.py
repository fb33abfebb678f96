"""The step model's constants, its view of a GPU, its known errors, and its calibration to a measurement."""

from functools import cache
from typing import Any

import numpy as np

from gpucost._files import data_rows
from gpucost.formulas._step import Constants, Step
from gpucost.readers.fabrics import presets
from gpucost.readers.gpus import Gpu, canonical_name

USABLE_MEMORY = 0.95  # of the nominal gigabytes; the rest goes to the runtime and to fragmentation
_SHARED_BLAME = 0.1  # how far a miss in computing is also taken to be one in the network, and the reverse


@cache
def constants() -> Constants:
    return Constants(**{row["name"]: float(row["value"]) for row in data_rows("step_model.csv")})


@cache
def _matmul_shares() -> dict[str, float]:
    return {row["gpu"]: float(row["share_of_peak"]) for row in data_rows("matmul_shares.csv")}


def usable_precision(gpu: Gpu, precision: str) -> str:
    """The precision asked for, or the nearest that the GPU has."""
    if precision == "tf32" and not gpu.tf32_tflops:
        return "fp32"
    if precision == "fp8" and not gpu.fp8_tflops:
        precision = "bf16"
    return "fp16" if precision == "bf16" and not gpu.has_bf16 else precision


def peak_flops(gpu: Gpu, precision: str) -> float:
    peaks = {"fp32": gpu.fp32_tflops, "tf32": gpu.tf32_tflops, "fp8": gpu.fp8_tflops}
    return 1e12 * (peaks.get(usable_precision(gpu, precision)) or gpu.half_tflops)


def gpu_fields(gpu: Gpu, precision: str) -> dict[str, Any]:
    """The fields of a Cluster that the GPU decides."""
    precision = usable_precision(gpu, precision)
    share = _matmul_shares().get(gpu.name.split()[0], _matmul_shares()["other"])
    nominal_gbps, bus = presets()["NVLink"]
    nvlink = gpu.nvlink_gbytes_per_s
    return {
        "matmul_flops": share * peak_flops(gpu, "bf16" if precision == "fp8" else precision),
        "fp8": precision == "fp8",
        "memory_bytes_per_s": gpu.memory_gbytes_per_s * 1e9,
        "inside_gbytes_per_s": bus * 8 * nvlink / nominal_gbps if nvlink else presets()["PCIe"][1],
    }


def usual_fabric(gpu: Gpu | None, gpus_per_node: int) -> str:
    """What to assume when a fabric is not given: clusters are built from full NVLink nodes, and the rest have TCP."""
    if gpu is None or gpus_per_node < 8 or not gpu.nvlink_gbytes_per_s or not gpu.has_bf16:
        return "TCP"
    return "InfiniBand NDR" if gpu.fp8_tflops else "InfiniBand HDR"


def calibration(predicted: Step, measured_seconds: Any) -> tuple[float, float]:
    """Factors on computing and on network waits that reproduce the measured steps.

    The miss is shared in proportion to the time that each takes. A run that hardly waits says little of the network.
    """
    waiting = float(np.mean(predicted.network / predicted.total()))
    weights = np.array([1 - waiting + _SHARED_BLAME * waiting, waiting + _SHARED_BLAME * (1 - waiting)])
    low, high = -60.0, 60.0
    for _ in range(55):
        middle = (low + high) / 2
        slow = np.mean(np.log(predicted.total(*np.exp(middle * weights)) / measured_seconds)) > 0
        low, high = (low, middle) if slow else (middle, high)
    compute, network = np.exp(low * weights)
    return float(compute), float(network)


@cache
def known_errors() -> dict[str, np.ndarray[Any, Any]]:
    """Predicted over published step time for each run, with the run's source left out of the fit."""
    rows = data_rows("step_model_errors.csv")
    return {
        column: np.array([float(row[column]) for row in rows if row[column]]) for column in ("estimated", "calibrated")
    }


@cache
def validated_gpus() -> set[str]:
    return {canonical_name(row["gpu"]) for row in data_rows("published_runs.csv")}


def likely_range(basis: str) -> tuple[float, float]:
    """Factors on a predicted time between which eight in ten published runs fell."""
    if basis == "measured":
        return 1.0, 1.0
    low, high = np.quantile(1 / known_errors()[basis], [0.1, 0.9])
    return min(float(low), 1.0), max(float(high), 1.0)
