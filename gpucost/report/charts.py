"""The book's one figure style, and figures as pictures with a description. matplotlib is imported only to draw."""

from __future__ import annotations

import html
import io
import textwrap
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from gpucost.explorers import Curves
from gpucost.explorers.drawing import COLOURS, colours, tick_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis
    from matplotlib.figure import Figure

_LEGEND_CHARACTERS = 68  # that fit across a figure

STYLE: Any = {
    "figure.figsize": (6.4, 3.7),
    "figure.constrained_layout.use": True,
    "axes.prop_cycle": f"cycler(color={[COLOURS[name] for name in ('ink', 'loss', 'sand', 'grey')]})",
    "font.size": 10.5,
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "gpucost",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#666666",
    "axes.axisbelow": True,
    "axes.titlesize": 10.5,
    "grid.color": "#E6E6E6",
    "legend.frameon": False,
    "legend.fontsize": 10,
    "lines.linewidth": 2,
}


@dataclass(frozen=True, repr=False)
class Chart:
    svg: str
    alt: str

    def __repr__(self) -> str:
        return self.alt

    def _repr_mimebundle_(self, **_: object) -> tuple[dict[str, str], dict[str, Any]]:
        return {"image/svg+xml": self.svg}, {"image/svg+xml": {"alt": self.alt}}


def chart(figure: Figure, description: str) -> Chart:
    """Finish a matplotlib figure and show it. `description` is for readers who cannot see it.

    Ticks are written as 250k and 1.5M, and whatever has a label goes into one legend at the top.
    """
    from matplotlib import pyplot, rc_context
    from matplotlib.ticker import LogFormatterSciNotation, ScalarFormatter

    handles = {}
    for axes in figure.axes:
        for axis in (axes.xaxis, axes.yaxis):
            if isinstance(axis.get_major_formatter(), ScalarFormatter | LogFormatterSciNotation):
                plain_ticks(axis)
        if legend := axes.get_legend():
            legend.remove()
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True):
            handles[label] = handle

    picture = io.StringIO()
    with rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser sets the text, in a font that has it
        figure.set_layout_engine("constrained")
        if handles:
            fitting = _LEGEND_CHARACTERS // (max(map(len, handles)) + 7)
            columns = max(1, min(len(handles), fitting))
            figure.legend(list(handles.values()), list(handles), loc="outside upper center", ncols=columns)
        figure.savefig(picture, format="svg", metadata={"Date": None, "Creator": None})
    pyplot.close(figure)

    svg = picture.getvalue()
    opening, rest = svg[svg.index("<svg") :].split(">", 1)
    return Chart(f"{opening}><desc>{html.escape(description)}</desc>{rest}", description)


def drawn(alt: str, draw: Callable[..., object], *, height: float = 3.7, panels: int = 1) -> Chart:
    """Call `draw` with the axes of each panel, top to bottom."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    with rc_context(STYLE):
        figure = Figure(figsize=(6.4, height))
        draw(*figure.subplots(panels, squeeze=False).flat)
        return chart(figure, alt)


def plain_ticks(axis: Axis) -> None:
    """Ticks as 250k and 1.5M, on a linear or a logarithmic axis."""
    from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

    low, top = np.abs(axis.get_view_interval())
    if axis.get_scale() == "log":
        axis.set_major_locator(LogLocator(subs=(1, 2, 5) if top / low < 300 else (1,)))
        axis.set_minor_formatter(NullFormatter())
    axis.set_major_formatter(FuncFormatter(lambda value, _: tick_text(value, top)))


def plot(axes: Axes, curves: Curves) -> None:
    for series, colour in zip(curves.series, colours(curves), strict=True):
        style: dict[str, Any] = {"linestyle": series.line}
        if series.points:
            style = {"linestyle": "", "marker": "o", "markersize": 8, "markeredgecolor": "white", "zorder": 5}
        y = np.asarray(series.y, dtype=float)
        axes.plot(series.x, np.where(np.isfinite(y), y, np.nan), color=COLOURS[colour], label=series.label, **style)
    axes.set(xlabel=curves.x_label, ylabel=curves.y_label)
    axes.set(xscale="log" if curves.log_x else "linear")
    axes.set_ylim(min(0.0, axes.dataLim.y0 * 1.05), curves.y_top or max(axes.dataLim.y1, 1e-9) * 1.08)
    axes.grid(True)
    plain_ticks(axes.xaxis)
    plain_ticks(axes.yaxis)


def label_points(axes: Axes, points: Sequence[tuple[float, float, str]]) -> None:
    """Label points once the axes have their limits. Points that nearly touch share one label."""
    groups: list[tuple[Any, tuple[float, float], list[str]]] = []
    for x, y, label in points:
        at = (axes.transScale + axes.transLimits).transform((x, y))
        near = next((group for group in groups if (np.abs(group[0] - at) < 0.05).all()), None)
        if near:
            near[2].append(label)
        else:
            groups.append((at, (x, y), [label]))
    for at, place, labels in groups:
        offset, side = ((-9, 0), "right") if at[0] > 0.75 else ((9, 0), "left")
        axes.annotate(", ".join(labels), place, xytext=offset, textcoords="offset points", ha=side, va="center")


def line_chart(alt: str, curves: Curves, *, height: float = 3.9) -> Chart:
    return drawn(alt, lambda axes: plot(axes, curves), height=height)


@dataclass(frozen=True)
class Bar:
    label: str
    size: float
    text: str
    colour: str = "ink"
    start: float = 0
    legend: str = ""


def bar_chart(alt: str, bars: Sequence[Bar], x_label: str) -> Chart:
    """Labelled horizontal bars, from the top down. With `start` they make a waterfall."""

    def draw(axes: Axes) -> None:
        ends = [end for bar in bars for end in (0, bar.start, bar.start + bar.size)]
        for row, bar in enumerate(bars):
            axes.barh(row, bar.size, left=bar.start, height=0.66, color=COLOURS[bar.colour], label=bar.legend)
            end = max(bar.start, bar.start + bar.size)
            axes.annotate(bar.text, (end, row), xytext=(4, 0), textcoords="offset points", va="center", fontsize=10)
        room = 0.03 + 0.03 * max(len(bar.text) for bar in bars)
        axes.set_yticks(range(len(bars)), [wrapped(bar.label) for bar in bars])
        axes.set(xlabel=x_label, xlim=(min(ends), max(ends) + room * (np.ptp(ends) or 1)), ylim=(len(bars) - 0.4, -0.6))
        axes.tick_params(axis="y", length=0)
        axes.locator_params(axis="x", nbins=5)
        plain_ticks(axes.xaxis)

    row_height = 0.42 if any("\n" in wrapped(bar.label) for bar in bars) else 0.31
    return drawn(alt, draw, height=0.85 + row_height * len(bars) + 0.35 * any(bar.legend for bar in bars))


def wrapped(label: str) -> str:
    return textwrap.fill(label, 28, max_lines=2, placeholder="…")
