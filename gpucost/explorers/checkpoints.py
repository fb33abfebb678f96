"""What checkpointing too often, or too seldom, costs."""

import numpy as np
from numpy.typing import ArrayLike

from gpucost._words import duration, money, percent
from gpucost.explorers import Answer, Curves, Explorer, Field, Series
from gpucost.formulas._checks import Floats
from gpucost.formulas.spot import best_interval_hours, overhead_fraction


def tune(*, currency: str, interval: float, save: float, up: float, restart: float, price: float) -> Answer:
    def added(hours: ArrayLike) -> Floats:
        """The share that this interval adds to the bill."""
        shares = overhead_fraction(
            interval_hours=hours, save_hours=save / 3600, restart_hours=restart / 60, mean_up_hours=up
        )
        return np.minimum(shares, 1e6)  # finite, so that it can be drawn

    chosen_hours = interval / 60
    best_hours = float(best_interval_hours(save_hours=save / 3600, mean_up_hours=up))
    chosen = float(added(chosen_hours))
    best = float(added(best_hours))
    yours = f"A checkpoint every {duration(chosen_hours)} adds {percent(chosen)} to the bill"
    if chosen >= 1000:
        sentence = "With this interval the job would practically never finish."
    elif chosen - best < 5e-4:
        sentence = f"{yours}, which is about the least possible."
    else:
        sentence = (
            f"{yours}. The best interval is {duration(best_hours)}, which adds {percent(best)}: "
            f"{money(100 * (chosen - best) * price, currency)} less for every 100 hours of work."
        )

    intervals = np.geomspace(min(best_hours / 12, chosen_hours), max(best_hours * 12, chosen_hours), 80)
    curves = Curves(
        "Minutes of work between checkpoints",
        "Added to the bill (%)",
        (
            Series("Any interval", 60 * intervals, 100 * added(intervals)),
            Series("Yours", [interval], [100 * chosen], "sand", points=True),
            Series("Best", [60 * best_hours], [100 * best], points=True),
        ),
        log_x=True,
        y_top=100 * max(3 * best, min(1.2 * chosen, 20 * best)),
    )
    return Answer(sentence, curves)


EXPLORER = Explorer(
    (
        Field("interval", "Work between checkpoints", "minutes", 1, 480, 1, example=30),
        Field("save", "Pause for a checkpoint", "seconds", 1, 900, 1, example=60),
        Field("up", "Mean time between preemptions", "hours", 0.5, 200, 0.1, example=4),
        Field("restart", "Time to restart", "minutes", 0, 60, 1, example=10),
        Field("price", "Price of all the job's GPUs", "money an hour", 1, 1000, 1, example=100),
    ),
    tune,
)
