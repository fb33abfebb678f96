"""The cost of finished work on spot, against the time between preemptions."""

import numpy as np
from numpy.typing import ArrayLike

from gpucost._words import duration, money
from gpucost.explorers import Answer, Curves, Explorer, Field, Series
from gpucost.formulas._checks import Floats
from gpucost.formulas.spot import ExpectedRun, best_interval_hours, expected_run


def compare(
    *,
    currency: str,
    work: float,
    gpus: float,
    on_demand_price: float,
    spot_price: float,
    up: float,
    wait: float,
    save: float,
    restart: float,
) -> Answer:
    def run_at(mean_up_hours: ArrayLike) -> ExpectedRun:
        best = best_interval_hours(save_hours=save / 3600, mean_up_hours=mean_up_hours)
        return expected_run(
            work_hours=work,
            interval_hours=np.maximum(best, 1 / 3600),
            save_hours=save / 3600,
            restart_hours=restart / 60,
            mean_up_hours=mean_up_hours,
            mean_wait_hours=wait,
        )

    def cost_of(run: ExpectedRun) -> Floats:
        cost: Floats = np.minimum(run.billed_hours, 1e200) * gpus * spot_price  # finite, so that it can be drawn
        return cost

    run = run_at(up)
    spot = float(cost_of(run))
    on_demand = work * gpus * on_demand_price
    if run.billed_hours < 1000 * work:
        winner = "spot" if spot < on_demand else "on-demand"
        sentence = (
            f"Spot averages {money(spot, currency)} and {duration(run.wall_hours)}, against "
            f"{money(on_demand, currency)} and {duration(work)} on demand: {winner} is cheaper."
        )
    else:
        sentence = "On spot, this job would be preempted too often ever to finish."

    up_hours = np.geomspace(min(0.2, up), max(100, up), 80)
    curves = Curves(
        "Mean hours between preemptions",
        f"Cost of the job ({currency})",
        (
            Series("Spot", up_hours, cost_of(run_at(up_hours)), "spot"),
            Series("On-demand", up_hours, np.full_like(up_hours, on_demand), "on_demand"),
            Series("These inputs", [up], [spot], points=True),
        ),
        log_x=True,
        y_top=2 * on_demand,
    )
    return Answer(sentence, curves)


EXPLORER = Explorer(
    (
        Field("work", "Time if never stopped", "hours", 1, 1000, 1, example=100),
        Field("gpus", "Size of the job", "GPUs", 1, 512, 1, example=32),
        Field("on_demand_price", "On-demand price", "money per GPU-hour", 0.2, 15, 0.01, example=4),
        Field("spot_price", "Spot price", "money per GPU-hour", 0.2, 15, 0.01, example=2),
        Field("up", "Mean time between preemptions", "hours", 0.2, 50, 0.1, example=4),
        Field("wait", "Mean wait for new machines", "hours", 0, 12, 0.1, example=1),
        Field("save", "Pause for a checkpoint", "seconds", 1, 900, 1, example=60),
        Field("restart", "Time to restart", "minutes", 0, 60, 1, example=10),
    ),
    compare,
)
