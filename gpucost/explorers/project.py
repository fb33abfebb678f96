"""A textbook project: six operations for each parameter and token, on GPUs that scale perfectly."""

import numpy as np

from gpucost._words import count, large, money
from gpucost.explorers import Answer, Curves, Explorer, Field, Series
from gpucost.formulas.billing import whole_instances

_FLOPS_PER_PARAMETER_AND_TOKEN = 6
_NODE_GPUS = 8


def size(
    *,
    currency: str,
    parameters: float,
    tokens: float,
    days: float,
    price: float,
    peak: float,
    mfu: float,
    overrun: float,
) -> Answer:
    flops = _FLOPS_PER_PARAMETER_AND_TOKEN * (parameters * 1e9) * (tokens * 1e9)
    gpu_hours = flops / (peak * 1e12 * mfu) / 3600
    slow_gpu_hours = gpu_hours * (1 + overrun)
    least = gpu_hours / (24 * days)
    nodes = float(whole_instances(gpus=least * (1 + overrun), gpus_per_instance=_NODE_GPUS))
    gpus = _NODE_GPUS * max(nodes, 1)
    likely_days = gpu_hours / gpus / 24
    sentence = (
        f"The work is {large(gpu_hours)} GPU-hours. To be on time even if the run is slow, rent {count(gpus, 'GPU')}, "
        f"in nodes of {_NODE_GPUS}. They should take {count(likely_days, 'day')} and cost "
        f"{money(gpu_hours * price, currency)}, or {money(slow_gpu_hours * price, currency)} if the run is slow."
    )

    counts = np.linspace(0.5 * gpus, 2 * gpus, 61)
    curves = Curves(
        "GPUs",
        "Days to finish",
        (
            Series("Likely", counts, gpu_hours / counts / 24),
            Series("A slow run", counts, slow_gpu_hours / counts / 24),
            Series("Deadline", counts, np.full_like(counts, days), colour="grey", line="--"),
            Series("What to rent", [gpus], [likely_days], points=True),
        ),
    )
    return Answer(sentence, curves)


EXPLORER = Explorer(
    (
        Field("parameters", "Parameters", "billions", 0.1, 500, 0.1, most=1e5, example=70),
        Field("tokens", "Tokens", "billions", 1, 5000, 1, most=1e6, example=300),
        Field("days", "Deadline", "days", 1, 180, 1, example=56),
        Field("price", "Price", "money per GPU-hour", 0.2, 15, 0.01, example=3),
        Field("peak", "The GPU's peak speed", "TFLOP/s", 100, 2500, 1, example=1000),
        Field("mfu", "MFU, or share of the peak", "%", 5, 70, 1, example=0.4),
        Field("overrun", "Extra time to allow for", "%", 0, 100, 1, example=0.25),
    ),
    size,
)
