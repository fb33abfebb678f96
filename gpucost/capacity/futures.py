"""The uncertain inputs, and seeded futures drawn from them."""

import math
import zlib
from dataclasses import dataclass

import numpy as np

from gpucost.capacity.owning import power_price, server
from gpucost.errors import InputError
from gpucost.formulas._checks import Floats
from gpucost.scenario import Scenario, remembered
from gpucost.scenario.types import Range

Future = dict[str, Floats]  # for each uncertain key, a column with a row for each future
_TYPICAL, _SHIFT, _STRIDES = 47, 20, (1, 15, 36, 12, 38, 14, 34, 23)  # chosen to leave the inputs nearly uncorrelated


@dataclass(frozen=True)
class Uncertain:
    label: str
    least: float
    most: float = math.inf
    change: bool = False  # a yearly change, which may be negative

    def search(self, likely: float) -> tuple[float, float]:
        """How far to look for a value that changes the answer."""
        return (
            (min(-0.7, likely), max(1.0, likely))
            if self.change
            else (max(likely / 20, self.least), min(5 * likely or 1, self.most))
        )


UNCERTAIN = {
    "demand.level": Uncertain("demand today", 0.01),
    "demand.growth_per_year": Uncertain("growth in demand", -0.99, change=True),
    "money.rental_change_per_year": Uncertain("the trend in rents", -0.99, change=True),
    "owned.server_price": Uncertain("a server's price", 0),
    "owned.life_months": Uncertain("the servers' life", 1),
    "owned.resale_fraction": Uncertain("resale value", 0, 1),
    "owned.power_per_kwh": Uncertain("the price of power", 0),
    "owned.staff_per_year": Uncertain("the cost of a person", 0),
}


def spread(scenario: Scenario, key: str) -> Range:
    if key == "owned.server_price":
        return Range(*[server(scenario).price] * 3)
    given: Range = power_price(scenario) if key == "owned.power_per_kwh" else scenario.value(key)
    return given


def _keys(scenario: Scenario) -> list[str]:
    """A team whose server cannot be priced can still compare ways to rent."""
    try:
        server(scenario)
        power_price(scenario)
    except InputError:
        return [key for key in UNCERTAIN if not key.startswith("owned.")]
    return list(UNCERTAIN)


@remembered
def _likely(scenario: Scenario) -> dict[str, float]:
    return {key: spread(scenario, key).likely for key in _keys(scenario)}


def likely(scenario: Scenario, changes: dict[str, float] | None = None) -> Future:
    return {key: np.full((1, 1), float(value)) for key, value in (_likely(scenario) | (changes or {})).items()}


@remembered
def drawn(scenario: Scenario) -> Future:
    """Independent triangular draws. Each input has its own stream, so changing one leaves the others' draws alone."""
    future = {}
    for key in _keys(scenario):
        ends, shape = spread(scenario, key), (scenario.money.futures, 1)
        rng = np.random.default_rng([scenario.seed, zlib.crc32(key.encode())])
        future[key] = rng.triangular(*ends, shape) if ends.low < ends.high else np.full(shape, ends.likely)
    return future


@remembered
def typical(scenario: Scenario) -> Future:
    """A few futures that cover the ranges evenly, for searches: a lattice over each input's slices of equal chance."""
    if all(spread(scenario, key).low == spread(scenario, key).high for key in _keys(scenario)):
        return likely(scenario)
    future = {}
    for key, stride in zip(_keys(scenario), _STRIDES, strict=False):
        low, mode, high = spread(scenario, key)
        edges = np.linspace(0, 1, 64 * _TYPICAL + 1)
        chance, width = (edges[1:] + edges[:-1]) / 2, high - low
        rising = low + np.sqrt(chance * width * (mode - low))
        values = np.where(chance * width < mode - low, rising, high - np.sqrt((1 - chance) * width * (high - mode)))
        slices = values.reshape(_TYPICAL, -1).mean(axis=1)
        future[key] = slices[(np.arange(_TYPICAL) * stride + _SHIFT * (stride > 1)) % _TYPICAL, None]
    return future


def shifted(future: Future, key: str, by: float) -> Future:
    """With one input's whole range moved."""
    return future | {key: np.clip(future[key] + by, UNCERTAIN[key].least, UNCERTAIN[key].most)}
