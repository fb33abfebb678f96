"""What faster matrix products do for a whole step."""

import numpy as np

from gpucost._words import money, times
from gpucost.explorers import Answer, Curves, Explorer, Field, Series
from gpucost.formulas._checks import Floats


def _speedup(matmul: Floats | float, faster: float) -> Floats | float:
    """Amdahl's law."""
    return 1 / (1 - matmul + matmul / faster)


def gain(*, currency: str, matmul: float, faster: float, cost: float) -> Answer:
    speedup = float(_speedup(matmul, faster))
    sentence = (
        f"The whole step is {times(speedup)} as fast, so the run's steps cost {money(cost / speedup, currency)} "
        f"instead of {money(cost, currency)}."
    )

    shares = np.linspace(0, 1, 51)
    curves = Curves(
        "Matrix multiplication's share of a step (%)",
        "Speed-up of the whole step",
        (
            Series("Any job", 100 * shares, _speedup(shares, faster)),
            Series("These inputs", [100 * matmul], [speedup], points=True),
        ),
    )
    return Answer(sentence, curves)


EXPLORER = Explorer(
    (
        Field("matmul", "Matrix multiplication's share of a step", "%", 0, 100, 1, example=0.6),
        Field("faster", "Speed-up of matrix multiplication", "×", 1, 4, 0.01, example=2),
        Field("cost", "Cost of a run's steps in 16 bits", "money", 100, 100_000, 100, example=10_000),
    ),
    gain,
)
