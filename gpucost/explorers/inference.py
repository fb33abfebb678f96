"""A reactive pool meeting one morning's ramp."""

import numpy as np

from gpucost._words import money, percent
from gpucost.explorers import Answer, Curves, Explorer, Field, Series
from gpucost.formulas.autoscaling import forecast, run_pool


def ramp(*, currency: str, cold: float, lead: float, buffer: float, rise: float, price: float) -> Answer:
    minutes = np.arange(240)
    rates = 4 + 16 * np.clip((minutes - 60) / max(rise, 1), 0, 1)
    pool = run_pool(
        requests_per_s=rates,
        wanted_per_s=(1 + buffer) * forecast(requests_per_s=rates, lead_minutes=round(lead)),
        requests_per_s_per_node=1,
        cold_start_minutes=round(cold),
        idle_minutes=10,
    )
    cost = price * pool.billed_nodes.sum() / 60
    unserved = pool.unserved_per_s.sum() / rates.sum()
    return Answer(
        f"The pool costs {money(cost, currency)} for these four hours, and loses {percent(unserved)} of the requests.",
        Curves(
            "Minutes",
            "Nodes",
            (Series("Needed", minutes, rates), Series("Ready", minutes, pool.ready_nodes, "on_demand")),
        ),
    )


EXPLORER = Explorer(
    (
        Field("cold", "Cold start", "minutes", 0, 30, 1, most=720, example=10),
        Field("lead", "Lead time", "minutes", 0, 60, 1, most=1440, example=0),
        Field("buffer", "Spare capacity", "%", 0, 100, 1, example=0),
        Field("rise", "Time that traffic takes to rise", "minutes", 1, 170, 1, example=60),
        Field("price", "Price of a node", "money an hour", 0.5, 100, 0.5, example=3),
    ),
    ramp,
)
