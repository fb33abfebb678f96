"""One step's computing and traffic, against the bandwidth between nodes."""

import numpy as np
from numpy.typing import ArrayLike

from gpucost._words import money, number, percent, times
from gpucost.explorers import Answer, Curves, Explorer, Field, Series
from gpucost.formulas._checks import Floats
from gpucost.formulas.network import network_wait_seconds


def step(
    *, currency: str, bus: float, gb: float, compute: float, window: float, exposed: float, price: float
) -> Answer:
    def wait_seconds(bandwidth: ArrayLike) -> Floats:
        return network_wait_seconds(
            traffic_seconds=gb / np.asarray(bandwidth), compute_seconds=compute * window, exposed_fraction=exposed
        )

    wait = float(wait_seconds(bus))
    slowdown = 1 + wait / compute
    sentence = (
        f"Each step waits {number(wait, 2)} s for the network, which is {percent(1 - 1 / slowdown)} of the step. "
        f"The job takes {times(slowdown)} as long as on an infinitely fast network. For such a network you could pay "
        f"up to {money(price * slowdown, currency)} a GPU-hour."
    )

    bandwidths = np.geomspace(min(1, bus), max(500, bus), 80)
    curves = Curves(
        "Bus bandwidth between nodes (GB/s)",
        "Speed, as a share of the best (%)",
        (
            Series("This step", bandwidths, 100 / (1 + wait_seconds(bandwidths) / compute)),
            Series("At this bandwidth", [bus], [100 / slowdown], points=True),
        ),
        log_x=True,
    )
    return Answer(sentence, curves)


EXPLORER = Explorer(
    (
        Field("bus", "Bus bandwidth between nodes", "GB/s", 1, 400, 1, example=50),
        Field("gb", "Traffic from a node", "GB a step", 0, 1000, 1, example=100),
        Field("compute", "Computing time", "s a step", 0.1, 30, 0.1, example=3),
        Field("window", "Computing that traffic can overlap", "%", 0, 100, 1, example=0.5),
        Field("exposed", "Overlapped traffic that still adds delay", "%", 0, 100, 1, example=0.1),
        Field("price", "Price on this network", "money per GPU-hour", 0.2, 15, 0.01, example=3),
    ),
    step,
)
