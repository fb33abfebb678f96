"""What an hour of useful work costs."""

import numpy as np
from numpy.typing import ArrayLike

from gpucost.formulas._checks import Floats, fraction, non_negative, positive


def effective_price(*, price_per_gpu_hour: ArrayLike, useful_fraction: ArrayLike) -> Floats:
    """Price of one GPU-hour of useful work: price / useful fraction.

    `useful_fraction` is computing hours over paid hours, in (0, 1].

    >>> float(effective_price(price_per_gpu_hour=2.0, useful_fraction=0.5))
    4.0
    """
    return non_negative(price_per_gpu_hour, "price_per_gpu_hour") / fraction(useful_fraction, "useful_fraction")


def break_even_useful_fraction(
    *, price_per_gpu_hour: ArrayLike, rival_price_per_gpu_hour: ArrayLike, rival_useful_fraction: ArrayLike
) -> Floats:
    """Useful fraction at which an offer draws level with a rival on the same GPU: its fraction x the price ratio.

    A result above 1 means that the offer cannot draw level.

    >>> float(break_even_useful_fraction(price_per_gpu_hour=2, rival_price_per_gpu_hour=4, rival_useful_fraction=0.9))
    0.45
    """
    price = non_negative(price_per_gpu_hour, "price_per_gpu_hour")
    rival_price = positive(rival_price_per_gpu_hour, "rival_price_per_gpu_hour")
    return fraction(rival_useful_fraction, "rival_useful_fraction") * (price / rival_price)


def data_wait_seconds(*, step_seconds: ArrayLike, load_seconds: ArrayLike, prefetch: ArrayLike) -> Floats:
    """Seconds of each step that the GPU waits for its batch.

    With `prefetch` the next batch loads during the step, so only max(load - step, 0) shows. Without, all of it does.

    >>> data_wait_seconds(step_seconds=2, load_seconds=3, prefetch=[True, False]).tolist()
    [1.0, 3.0]
    """
    hidden = np.where(prefetch, non_negative(step_seconds, "step_seconds"), 0)
    return np.maximum(non_negative(load_seconds, "load_seconds") - hidden, 0)
