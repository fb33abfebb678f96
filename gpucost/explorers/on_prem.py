"""The cost of an owned GPU-hour against use."""

import numpy as np

from gpucost._words import money, percent
from gpucost.explorers import Answer, Curves, Explorer, Field, Series
from gpucost.formulas import HOURS_PER_YEAR
from gpucost.formulas.ownership import break_even_allocated_fraction


def own(
    *, currency: str, gpus: float, capital: float, years: float, running: float, rent: float, used: float
) -> Answer:
    annual = capital / years + running
    price = annual / (gpus * HOURS_PER_YEAR * used)
    even = break_even_allocated_fraction(annual_cost=annual, price_per_gpu_hour=rent, gpus=gpus)
    limit = f"It breaks even at {percent(even)} use." if even <= 1 else "It never pays, even at full use."
    sentence = (
        f"Owning costs {money(annual, currency)} a year, or {money(price, currency)} for each GPU-hour with a job: "
        f"{'less' if price < rent else 'more'} than renting. {limit}"
    )

    shares = np.linspace(0.1, 1, 91)
    curves = Curves(
        "Share of hours with a job (%)",
        f"{currency} per GPU-hour with a job",
        (
            Series("Owned", 100 * shares, annual / (gpus * HOURS_PER_YEAR * shares), "owned"),
            Series("On-demand", [10, 100], [rent, rent], "on_demand"),
            Series("These inputs", [100 * used], [price], points=True),
        ),
        y_top=2 * max(rent, price),
    )
    return Answer(sentence, curves)


EXPLORER = Explorer(
    (
        Field("capital", "Purchase, less resale", "money", 0, 5_000_000, 10_000),
        Field("years", "Life", "years", 1, 7, 0.25),
        Field("running", "Staff, site, support and financing", "money a year", 0, 2_000_000, 5000),
        Field("gpus", "Cluster", "GPUs", 1, 512, 1),
        Field("rent", "On-demand price", "money per GPU-hour", 0.2, 15, 0.01),
        Field("used", "Hours with a job", "%", 5, 100, 1),
    ),
    own,
)
