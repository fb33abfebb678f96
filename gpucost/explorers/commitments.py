"""The cost of each size of one contract, for demand with a baseline and a peak."""

import numpy as np

from gpucost._words import count, money, percent
from gpucost.explorers import Answer, Curves, Explorer, Field, FieldError, Series
from gpucost.formulas import HOURS_PER_MONTH, HOURS_PER_YEAR
from gpucost.formulas.capacity import Commitment, best_commitment
from gpucost.formulas.finance import mean_price_level


def _prices(given: dict[str, float]) -> tuple[float, float]:
    """Of a GPU-hour: under the contract, and on demand as a mean over its term."""
    rents = mean_price_level(
        change_per_year=given["rent_change"], months=round(given["term"]), discount_rate_per_year=given["discount_rate"]
    )
    return given["contract"] / given["node"] / HOURS_PER_MONTH, given["on_demand"] * rents


def cheapest(given: dict[str, float]) -> Commitment:
    committed, on_demand = _prices(given)
    return best_commitment(
        demand_gpus=[given["base"], given["peak"]],
        hours=[1 - given["at_peak"], given["at_peak"]],
        committed_per_gpu_hour=committed,
        on_demand_per_gpu_hour=on_demand,
        gpus_per_node=given["node"],
    )


def size(*, currency: str, **given: float) -> Answer:
    if given["peak"] < given["base"]:
        raise FieldError(EXPLORER.fields[1], "“Peak demand” must be at least the usual demand.")
    committed, on_demand = _prices(given)
    best = cheapest(given)
    yearly = HOURS_PER_YEAR * best.costs_per_hour
    advice = f"Commit to nothing, and pay {money(yearly[0], currency)} a year on demand."
    if best.gpus:
        advice = (
            f"Commit to {count(best.gpus, 'GPU')}, for {money(yearly.min(), currency)} a year against "
            f"{money(yearly[0], currency)} on demand."
        )
    pays = f"pays off if it is busy {percent(committed / on_demand)} of the time"
    if committed >= on_demand:
        pays = "never pays off"
    drawn = np.linspace(0, yearly.size - 1, 200).astype(int)
    return Answer(
        f"{advice} The contract costs {money(committed, currency)} a GPU-hour and on-demand averages "
        f"{money(on_demand, currency)} over its term, so a reserved GPU {pays}.",
        Curves(
            "GPUs committed",
            f"Cost a year ({currency})",
            (
                Series("Reserved plus on-demand", best.sizes_gpus[drawn], yearly[drawn], "committed"),
                Series("Cheapest", [best.gpus], [yearly.min()], points=True),
            ),
        ),
    )


EXPLORER = Explorer(
    (
        Field("base", "Usual demand", "GPUs", 0, 256, 1, most=1e6, example=40),
        Field("peak", "Peak demand", "GPUs", 0, 512, 1, most=1e6, example=120),
        Field("at_peak", "Time at the peak", "%", 0, 100, 1, example=0.25),
        Field("node", "Size of a node", "GPUs", 1, 8, 1, most=1e4, example=8),
        Field("contract", "Contract for one node", "money a month", 100, 80_000, 100, example=12_000),
        Field("term", "Length of the contract", "months", 1, 60, 1, most=240, example=12),
        Field("on_demand", "On-demand price today", "money per GPU-hour", 0.2, 15, 0.01, example=3),
        Field("rent_change", "Yearly change in rental prices", "%", -50, 50, 1, example=-0.1),
        Field("discount_rate", "Discount rate", "%", 0, 25, 0.5, example=0.1),
    ),
    size,
)
