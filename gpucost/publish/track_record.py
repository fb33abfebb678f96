"""Markdown for the page that sets the book's stated odds beside what happened, generated from the records in data/."""

import base64
import html

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gpucost._files import DATA
from gpucost._html import table
from gpucost._words import count, percent, times
from gpucost.explorers.drawing import COLOURS
from gpucost.publish.reference import raw_html
from gpucost.report.charts import Chart, chart, phone_source

_STATED_SHARE = 0.8  # between P10 and P90
_WIDTH_INCHES = 5.4  # narrower than a chapter's charts, to keep the labels legible on a phone
_LEAST_SHARE = 0.1  # of a chart's rows that a group takes, so that its label has room
_ROWS_BETWEEN_GROUPS = 2
_LARGE_RUN_GPUS = 64
_FAR_POINTS = 20  # a stated chance that is off by more percentage points is marked as a miss


def _bills(*, over_years: bool = False) -> pd.DataFrame:
    bills = pd.read_csv(DATA / "record_demand.csv")
    return bills[(bills.months >= 12) == over_years]


def _runs() -> pd.DataFrame:
    runs = pd.read_csv(DATA / "published_runs.csv", usecols=["run_id", "gpu", "source", "power_limited"])
    errors = pd.read_csv(DATA / "step_model_errors.csv").drop(columns="source")
    return runs.merge(errors, on="run_id")


def _whole_runs() -> pd.DataFrame:
    runs = pd.read_csv(DATA / "whole_runs.csv", usecols=["name", "gpus", "kind"])
    scored = pd.read_csv(DATA / "record_whole_runs.csv").drop(columns="kind")
    runs = runs.merge(scored, on="name")
    return runs.assign(inside=runs.real.between(runs.p10, runs.p90))


def _jobs() -> pd.DataFrame:
    return pd.read_csv(DATA / "record_deadlines.csv")


def _row(claim: str, stated: float, observed: pd.Series) -> list[str]:
    return [claim, percent(stated), percent(observed.mean()), str(len(observed))]


def summary() -> str:
    runs = _runs()
    jobs = _jobs()
    traced = jobs.dropna(subset="stated_known")
    rows = [
        _row("Demand: the bill of up to three months is inside its range", _STATED_SHARE, _bills().outcome == "inside"),
        _row("… over one or two years (not GPU data)", _STATED_SHARE, _bills(over_years=True).outcome == "inside"),
        _row("Speed: a run is inside its range", _STATED_SHARE, runs.estimated_inside == "yes"),
        _row("… after one measurement", _STATED_SHARE, runs.calibrated_inside.dropna() == "yes"),
        _row("Whole runs: the hours are inside their range", _STATED_SHARE, _whole_runs().inside),
        _row("Deadlines: a job on spot GPUs is late", jobs.stated_unknown.mean(), jobs.observed),
        _row("… given that zone’s history", traced.stated_known.mean(), traced.observed),
    ]
    markup = table(("How often", "Stated", "Observed", "Cases"), rows)._repr_html_()
    return (
        f"{raw_html(markup)}\n\nThe deadline rows look better than they are, because errors in both directions "
        f"cancel. For a single job, the stated chance was off by {_points_off(jobs, 'stated_unknown')} percentage "
        f"points on average, or by {_points_off(traced, 'stated_known')} given the zone's history."
    )


def _points_off(jobs: pd.DataFrame, column: str) -> str:
    return f"{100 * (jobs[column] - jobs.observed).abs().mean():.0f}"


def demand() -> str:
    return _bills_text(_bills(), ticks=[0.5, 0.75, 1, 1.5, 2])


def years() -> str:
    return _bills_text(_bills(over_years=True), ticks=[0.3, 1, 3, 10])


def _bills_text(bills: pd.DataFrame, ticks: list[float]) -> str:
    bills = bills.sort_values("months")
    cases = pd.DataFrame(
        {
            "group": [count(months, "month") for months in bills.months],
            "low": bills.p10,
            "high": bills.p90,
            "real": bills.bill,
            "inside": bills.outcome == "inside",
        }
    )
    outcomes = bills.outcome.value_counts()
    misses = f"above the range in {outcomes.get('above', 0)}, and below it in {outcomes.get('below', 0)}"
    figure = _ranges(cases, "Real bill ÷ the median estimate", ticks)
    picture = _image(chart(figure, f"The stated range and the real bill of {len(bills)} cases. The bill is {misses}."))
    inside_by_history = cases.inside.groupby(bills.series).mean()
    cheaper = (bills.regret < bills.rule_regret).sum()
    dearer = (bills.regret > bills.rule_regret).sum()
    return (
        f"Of {len(bills)} cases on {bills.series.nunique()} histories, the bill was {misses}. The worst bill was "
        f"{bills.bill.max():.1f} times the median estimate. The median width of the range was "
        f"{percent((bills.p90 - bills.p10).median())} of that estimate. Giving each history equal weight, "
        f"{percent(inside_by_history.mean())} of bills were inside the range.\n\n{picture}\n\n"
        f"On average, the book's advice cost {percent(bills.regret.mean(), 1)} more than the best choice in hindsight. "
        f"A simple rule, reserving what was best for the last 30 days, cost {percent(bills.rule_regret.mean(), 1)} "
        f"more. The book beat that rule in {count(cheaper, 'case')} and lost in {dearer}."
    )


def speed() -> str:
    runs = _runs().sort_values("gpu")
    cases = pd.DataFrame(
        {
            "group": runs.gpu.where(runs.power_limited == "no", runs.gpu + ",\npower-limited"),
            "low": 1 / runs.estimated_p90,
            "high": runs.estimated_p90,
            "real": runs.estimated,
            "inside": runs.estimated_inside == "yes",
        }
    )
    outside = cases.real[~cases.inside]
    misses = f"{(outside < 1).sum()} were slower than the range and {(outside > 1).sum()} faster"
    figure = _ranges(cases, "Published speed ÷ the estimate", ticks=[0.25, 0.5, 0.75, 1, 1.5])
    picture = _image(chart(figure, f"The stated range and the published speed of {len(runs)} runs: {misses}."))
    has_one_source = runs.groupby("gpu").source.transform("nunique") == 1
    little_known = cases.inside[has_one_source]
    errors = (runs[["estimated", "calibrated"]] - 1).abs().median()
    return (
        f"Of {len(runs)} runs from {runs.source.nunique()} sources, {misses}. The slowest ran at "
        f"{percent(cases.real.min())} of its estimate. On GPUs that only one source has measured, the range held "
        f"{little_known.sum()} of {count(len(little_known), 'run')}. The median error in step time was "
        f"{percent(errors.estimated)}, or {percent(errors.calibrated)} after one measurement.\n\n{picture}"
    )


def whole_runs() -> str:
    runs = _whole_runs().sort_values("gpus")
    group = np.where(runs.gpus < _LARGE_RUN_GPUS, f"Under {_LARGE_RUN_GPUS}\nGPUs", f"{_LARGE_RUN_GPUS} GPUs\nor more")
    cases = pd.DataFrame({"group": group, "low": runs.p10, "high": runs.p90, "real": runs.real, "inside": runs.inside})
    longer = runs[runs.real > runs.p90].sort_values("real", ascending=False)
    shorter = runs[runs.real < runs.p10].sort_values("real")
    misses = f"{len(longer)} took longer than the range and {len(shorter)} took less"
    figure = _ranges(cases, "Real hours ÷ the median estimate", ticks=[0.5, 1, 1.5, 2, 3])
    picture = _image(chart(figure, f"The stated range and the real hours of {len(runs)} whole runs: {misses}."))
    rows = [
        [run["name"], f"{run.gpus:,}", times(run.real), f"{times(run.p10)} to {times(run.p90)}", run.kind]
        for _, run in pd.concat([longer, shorter]).iterrows()
    ]
    missed = table(("Missed run", "GPUs", "Real ÷ estimate", "Stated range", "Evidence"), rows)._repr_html_()
    held_without = runs.step_real.between(runs.step_p10, runs.step_p90).sum()
    return (
        f"Of {len(runs)} runs, {misses}. The median run took {times(runs.real.median())} the estimate. Without "
        f"the factor, the range would have held only {held_without} of the runs, and the median run would have taken "
        f"{times(runs.step_real.median())} the estimate.\n\n{picture}\n\n{raw_html(missed)}"
    )


def deadlines() -> str:
    jobs = _jobs()
    figure = Figure(figsize=(_WIDTH_INCHES, 3.3))
    panels = figure.subplots(1, 2, sharey=True)
    _chances(panels[0], jobs.stated_unknown, jobs.observed, "Zone unknown")
    _chances(panels[1], jobs.stated_known, jobs.observed, "Given its history")
    panels[0].set_ylabel("Late in the replay (%)")
    figure.supxlabel("Stated chance of being late (%)", fontsize="medium")
    description = "The stated chance of being late against the observed one, without and with the zone's history."
    return (
        f"Each mark is one job in one zone: {len(jobs)} in all, in {jobs.zone.nunique()} zones. Those above the line "
        f"were late more often than the book said.\n\n{_image(chart(figure, description))}"
    )


def _ranges(cases: pd.DataFrame, label: str, ticks: list[float]) -> Figure:
    """A bar for each case's stated range and a mark for what happened, in labelled groups from the top down."""
    figure = Figure(figsize=(_WIDTH_INCHES, 4.6))
    axes = figure.subplots()
    top = 0
    middles = {}
    for name, group in cases.groupby("group", sort=False):
        height = max(len(group), round(_LEAST_SHARE * len(cases)))
        rows = top + (height - len(group)) / 2 + np.arange(len(group)) + 0.5
        _group(axes, group.sort_values("real").assign(row=rows))
        middles[str(name)] = top + height / 2
        top += height + _ROWS_BETWEEN_GROUPS
    axes.set(xscale="log", xlabel=label, ylim=(top, -_ROWS_BETWEEN_GROUPS))
    axes.set_xticks(ticks, [f"{tick:g}×" for tick in ticks])
    axes.minorticks_off()
    axes.set_yticks(list(middles.values()), list(middles))
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="x")
    return figure


def _group(axes: Axes, cases: pd.DataFrame) -> None:
    hits = cases[cases.inside]
    misses = cases[~cases.inside]
    axes.barh(cases.row, cases.high - cases.low, left=cases.low, color=COLOURS["sand"], alpha=0.6, label="Stated range")
    axes.plot(hits.real, hits.row, "o", markersize=3, color=COLOURS["ink"], label="Inside")
    axes.plot(misses.real, misses.row, "x", markeredgewidth=2, color=COLOURS["loss"], label="Missed")
    axes.use_sticky_edges = False


def _chances(axes: Axes, stated: pd.Series, observed: pd.Series, title: str) -> None:
    axes.plot([0, 100], [0, 100], color=COLOURS["grey"], linewidth=1)
    points = 100 * pd.DataFrame({"stated": stated, "observed": observed}).dropna()
    is_far = (points.stated - points.observed).abs() > _FAR_POINTS
    near = points[~is_far]
    far = points[is_far]
    axes.plot(near.stated, near.observed, "o", markersize=3, color=COLOURS["ink"], label=f"Within {_FAR_POINTS} points")
    axes.plot(far.stated, far.observed, "x", markersize=4, color=COLOURS["loss"], label="Further off")
    axes.set(title=title, xticks=[0, 50, 100], yticks=[0, 50, 100])


def _image(picture: Chart) -> str:
    address = "data:image/svg+xml;base64," + base64.b64encode(picture.svg.encode()).decode()
    image = f'<img class="gpucost-chart" src="{address}" alt="{html.escape(picture.alt)}">'
    return raw_html(f"<picture>{phone_source(picture.svg)}{image}</picture>")
