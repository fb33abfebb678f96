"""Whether a link can feed the GPUs through a cache."""

import numpy as np
from numpy.typing import ArrayLike

from gpucost._words import money, number, percent
from gpucost.explorers import Answer, Curves, Explorer, Field, Series
from gpucost.formulas._checks import Floats
from gpucost.formulas.transfer import transfer_days


def cache(*, currency: str, read: float, hits: float, link: float, rent: float) -> Answer:
    def days_to_fetch(hit_rate: ArrayLike) -> Floats:
        """The time that a day's misses take to arrive."""
        return transfer_days(gb=1000 * read * (1 - np.asarray(hit_rate)), link_gbps=link, usable_fraction=1)

    days = float(days_to_fetch(hits))
    waiting = max(days - 1, 0)
    outcome = "The GPUs never wait"
    if waiting:
        outcome = f"The work takes {percent(waiting)} longer, which adds {money(waiting * rent, currency)} a month"

    hit_rates = np.linspace(0, 1, 101)
    curves = Curves(
        "Reads served by the cache (%)",
        f"Cost of waiting a month ({currency})",
        (
            Series("Any hit rate", 100 * hit_rates, rent * np.maximum(days_to_fetch(hit_rates) - 1, 0)),
            Series("Your hit rate", [100 * hits], [rent * waiting], points=True),
        ),
    )
    return Answer(f"A day's cache misses take {number(24 * days, 2)} h to arrive. {outcome}.", curves)


EXPLORER = Explorer(
    (
        Field("read", "Read by the GPUs", "TB a day", 0, 200, 1, example=50),
        Field("hits", "Reads served by the cache", "%", 0, 100, 1, example=0.7),
        Field("link", "Usable speed of the link", "Gbit/s", 0.1, 40, 0.1, example=1),
        Field("rent", "Cost of the rented GPUs", "money a month", 1000, 1_000_000, 1000, example=100_000),
    ),
    cache,
)
