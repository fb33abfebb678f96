"""Whether a dearer, faster offer pays, when a data loader may hold it back."""

import numpy as np

from gpucost._words import money, times
from gpucost.explorers import Answer, Curves, Explorer, Field, Series, cheaper
from gpucost.formulas.billing import break_even_speedup


def compare(*, currency: str, hours: float, price_a: float, price_b: float, speedup: float, loader: float) -> Answer:
    needed = float(break_even_speedup(price_per_hour=price_b, rival_price_per_hour=price_a))
    cost_a = hours * price_a
    cost_b = hours * price_b / min(speedup, loader)
    sentence = (
        f"The job costs {money(cost_a, currency)} on A and {money(cost_b, currency)} on B: {cheaper(cost_a, cost_b)}. "
        f"B wins if it runs at more than {times(needed)} the speed of A."
    )
    if loader < speedup:
        sentence += f" The data loader limits B to {times(loader)}."

    speeds = np.linspace(0.5 * min(1, speedup, needed), 1.5 * max(1, speedup, needed), 121)
    curves = Curves(
        "Speed of B's GPUs, as a multiple of A's",
        f"Cost of the job ({currency})",
        (
            Series("Offer A", speeds, np.full_like(speeds, cost_a)),
            Series("Offer B", speeds, hours * price_b / np.minimum(speeds, loader)),
            Series("B at your speed", [speedup], [cost_b], points=True),
        ),
    )
    return Answer(sentence, curves)


EXPLORER = Explorer(
    (
        Field("hours", "Run time on A", "hours", 1, 1000, 1, example=100),
        Field("price_a", "Offer A, price of all nodes", "money per hour", 1, 1000, 1, example=100),
        Field("price_b", "Offer B, price of all nodes", "money per hour", 1, 1000, 1, example=150),
        Field("speedup", "Speed of B's GPUs", "× A", 0.2, 5, 0.01, example=2),
        Field("loader", "Top speed of the data loader", "× A", 1, 10, 0.1, example=3),
    ),
    compare,
)
