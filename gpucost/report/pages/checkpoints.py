"""The page on checkpoints."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from gpucost._search import threshold
from gpucost._words import count, duration, money, number, percent
from gpucost.chapters.checkpoints import Interval, Way, overhead, study
from gpucost.explorers import Curves, Series
from gpucost.explorers.checkpoints import EXPLORER
from gpucost.formulas.spot import best_interval_hours, young_interval_hours
from gpucost.report import inputs
from gpucost.report.charts import Chart, drawn, plot
from gpucost.report.html import Html, prose, solution, strong, table, verdict
from gpucost.report.sliders import ExplorerView
from gpucost.scenario import Scenario
from gpucost.training.job import steps
from gpucost.training.run import close_enough
from gpucost.training.saves import RESUMABLE_BYTES, Saving, hours_between_failures, paths

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_METHODS = {
    "gathered": "Gathered on one node",
    "sharded": "Sharded",
    "two_tier": "Two-tier",
    "asynchronous": "Asynchronous",
}
_LIMITS = {"shared": "the server", "measured": "as measured"}


def _every(scenario: Scenario, interval: Interval) -> str:
    if interval.best_steps >= round(steps(scenario)):
        return "only at the end"
    return f"every {duration(interval.best_minutes / 60)} ({count(interval.best_steps, 'step')})"


def _added(fraction: float) -> str:
    return percent(fraction) if fraction < 1000 else "without limit"


def answer(scenario: Scenario) -> Html:
    result, today = study(scenario), scenario.checkpoint.interval_minutes
    ratio = today / result.firm.best_minutes
    if close_enough(ratio) or result.saving_per_year <= 0:
        advice = f"Today's {duration(today / 60)} is close enough."
    else:
        advice = (
            f"Today's {duration(today / 60)} is {strong('too often' if ratio < 1 else 'too seldom')} for such "
            "machines, "
            f"and costs about {money(result.saving_per_year, scenario.currency)} a year more."
        )
    return verdict(
        [
            f"On {result.bill.name}, a checkpoint of {number(result.gb)} GB stops training for "
            f"{duration(result.save_seconds / 3600)}, so "
            f"{strong('on spot, save ' + _every(scenario, result.spot))}.",
            "On machines that you keep, only hardware failures count, and the best is to save "
            f"{strong(_every(scenario, result.firm))}.",
            advice,
        ],
        result.notes,
    )


def assumptions(scenario: Scenario) -> Html:
    main = "interval_minutes path method save_seconds failures_per_1000_node_days"
    keys = ["job.model", "job.gpus", *(f"checkpoint.{key}" for key in main.split()), "spot.mean_up_hours"]
    return inputs.assumptions(scenario, keys, ["checkpoint", "usage.startup_minutes", "job.runs_per_year"])


def sizes(scenario: Scenario) -> Html:
    shape, rank = scenario.loaded.shape, scenario.training.lora_rank
    rows = [
        ("Weights alone, 16-bit", 2, shape.params),
        ("Resumable: master weights and Adam", RESUMABLE_BYTES, shape.params),
        ("Resumable, with the 16-bit copy", RESUMABLE_BYTES + 2, shape.params),
        (f"Resumable LoRA adapters, rank {rank}", RESUMABLE_BYTES, shape.lora_params(rank)),
    ]
    header = (shape.name, "Bytes a parameter", "Size")
    return table(header, [(name, str(size), f"{number(size * params / 1e9)} GB") for name, size, params in rows])


def curves(scenario: Scenario) -> Chart:
    result, today = study(scenario), scenario.checkpoint.interval_minutes

    def draw(*panels: Axes) -> None:
        for axes, case, colour in zip(panels, (result.spot, result.firm), ("spot", "on_demand"), strict=True):
            minutes = np.geomspace(
                min(2, case.best_minutes / 3, today), max(5 * case.best_minutes, 1.3 * today, 10), 120
            )
            marks = {"Best": (case.best_minutes, "ink"), "Every 5 minutes": (5, "loss"), "Today": (today, "sand")}

            def cost(at: object, up: float = case.mean_up_hours) -> np.ndarray:
                return 100 * np.minimum(overhead(result.saving, np.atleast_1d(np.asarray(at)) / 60, up), 1e4)

            series = [Series("On spot" if colour == "spot" else "On machines you keep", minutes, cost(minutes), colour)]
            series += [Series(name, [at], cost(at), shade, points=True) for name, (at, shade) in marks.items()]
            top = max(2 * cost(case.best_minutes)[0], min(1.25 * cost([5, today]).max(), 400), 0.1)
            plot(axes, Curves("Minutes of work between saves", "Added to the bill (%)", tuple(series), True, y_top=top))

    alt = "The share added to the bill against the interval between saves, on spot and on machines that you keep."
    return drawn(alt, draw, height=5.8, panels=2)


def rules(scenario: Scenario) -> Html:
    result = study(scenario)
    per_minute = steps(scenario) / result.bill.run.work / 60
    rows = []
    for place, case in (("On spot", result.spot), ("Kept", result.firm)):
        young = 60 * young_interval_hours(
            save_hours=max(result.saving.pause_hours, 1e-6), mean_up_hours=case.mean_up_hours
        )
        choices = {
            "exact": case.best_minutes,
            "Young": min(float(young), 60 * result.bill.run.work),
            "every 5 minutes": 5.0,
        }
        rows += [
            (
                f"{place}, {name}",
                duration(minutes / 60),
                f"{max(round(minutes * per_minute), 1):,}",
                _added(float(overhead(result.saving, minutes / 60, case.mean_up_hours))),
            )
            for name, minutes in choices.items()
        ]
    return table(("Rule", "Interval", "Steps", "Added to the bill"), rows)


def _ways_table(scenario: Scenario, title: str, ways: dict[str, Way]) -> Html:
    def row(label: str, way: Way) -> tuple[str, ...]:
        own = (way.path, way.method) == (scenario.checkpoint.path, scenario.checkpoint.method)
        worth = [way.worth_per_month, way.worth_per_month_on_spot]
        amounts = ["–" if own or value is None else money(value, scenario.currency) for value in worth]
        limit = _LIMITS.get(way.limit, way.limit)
        return strong(label) if own else label, duration(way.pause_seconds / 3600), limit, *amounts

    return table((title, "Pause", "Limited by", "Worth a month", "The same, on spot"), map(row, ways, ways.values()))


def by_path(scenario: Scenario) -> Html:
    ways = {paths()[way.path]["label"]: way for way in study(scenario).ways if way.method == scenario.checkpoint.method}
    assumed = f"This offer has no spot price, so the last column assumes {percent(scenario.spot.assumed_discount)} off."
    return _ways_table(scenario, "Path", ways) + prose(assumed * (not study(scenario).bill.offer.spot_per_gpu_hour))


def by_method(scenario: Scenario) -> Html:
    ways = {way.method: way for way in study(scenario).ways if way.path == scenario.checkpoint.path}
    return _ways_table(scenario, "Method", {label: ways[method] for method, label in _METHODS.items()})


def keeping(scenario: Scenario) -> Html:
    result, kept = study(scenario), scenario.checkpoint.kept
    every = math.ceil(result.bill.run.work * 60 / scenario.checkpoint.interval_minutes)
    return prose(
        f"Keeping {count(kept, 'checkpoint')} in object storage costs "
        f"{money(result.keeping_cost_per_month, scenario.currency)} a month.",
        f"Keeping all {every:,} that a run writes today would cost "
        f"{money(result.keeping_cost_per_month * every / kept, scenario.currency)} a month, for each run, until someone "
        "deletes them."
        if kept and every > kept
        else "",
    )


def by_cluster(scenario: Scenario) -> Html:
    saving = study(scenario).saving
    if not scenario.checkpoint.failures_per_1000_node_days:
        return prose("This scenario assumes that hardware never fails.")
    rows = []
    for gpus in sorted({8, 128, 1024, 16_384, scenario.job.gpus}):
        up = hours_between_failures(scenario, gpus)
        best = max(float(best_interval_hours(save_hours=saving.pause_hours, mean_up_hours=up)), 1 / 3600)
        label = strong(f"{gpus:,}") if gpus == scenario.job.gpus else f"{gpus:,}"
        rows.append((label, duration(up), duration(best), _added(float(overhead(saving, best, up)))))
    return table(("GPUs", "Between failures", "Best interval", "Added to the bill"), rows)


def reversal(scenario: Scenario) -> Html:
    saving, today = study(scenario).saving, scenario.checkpoint.interval_minutes / 60
    up = threshold(
        lambda m: bool(best_interval_hours(save_hours=saving.pause_hours, mean_up_hours=m) > today), 1e-3, 1e8
    )
    if up is None:
        return prose("Saves take no time here, so more of them are always better.")
    return prose(
        f"Today's interval would be exactly right with an interruption every {strong(duration(up))}. Count your own "
        "restarts, including those from bugs and hung jobs, which the hardware figure leaves out: if they come more "
        "often than that, save more often."
    )


def explorer(scenario: Scenario) -> ExplorerView:
    result = study(scenario)
    values = {"interval": scenario.checkpoint.interval_minutes, "save": max(result.save_seconds, 1)}
    values |= {"up": result.spot.mean_up_hours, "restart": result.restart_minutes}
    return ExplorerView(
        EXPLORER, values | {"price": result.bill.gpus_paid * result.bill.price_per_gpu_hour}, scenario.currency
    )


def solve_five_minutes() -> Html:
    saving = Saving(1 / 60, 0, 0, "")
    best = float(best_interval_hours(save_hours=1 / 60, mean_up_hours=4))
    return solution(
        f"The best interval is {duration(best)}, and adds {percent(overhead(saving, best, 4))} before restarts. Every "
        f"five minutes adds {percent(overhead(saving, 5 / 60, 4))}: the saves cost far more than the work they protect."
    )


def solve_notice() -> Html:
    return solution(
        f"It needs {400 / 120:.1f} GB/s, or {400 / 30:.1f} GB/s with 30 seconds of notice, all the way to storage that "
        "outlives the node. A fast write to local NVMe does not count."
    )
