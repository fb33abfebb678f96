"""Find the value of an input at which an answer changes."""

import math
from collections.abc import Callable


def threshold(holds: Callable[[float], bool], low: float, high: float, steps: int = 24) -> float | None:
    """Where `holds` changes between two positive values, by bisection on a log scale. None if it does not."""
    at_low = holds(low)
    if holds(high) == at_low:
        return None
    for _ in range(steps):
        middle = math.sqrt(low * high)
        if holds(middle) == at_low:
            low = middle
        else:
            high = middle
    return math.sqrt(low * high)
