"""The book's one figure style, and figures as pictures with a description. matplotlib is imported only to draw."""

from __future__ import annotations

import html
import io
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from gpucost.explorers.drawing import COLOURS, tick_text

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
                _plain_ticks(axis)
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


def drawn(alt: str, draw: Callable[[Axes], None], *, height: float) -> Chart:
    """Call `draw` with the axes of a new figure in the book's style."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    with rc_context(STYLE):
        figure = Figure(figsize=(6.4, height))
        draw(figure.subplots())
        return chart(figure, alt)


def _plain_ticks(axis: Axis) -> None:
    """Ticks as 250k and 1.5M, on a linear or a logarithmic axis."""
    from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

    low, top = np.abs(axis.get_view_interval())
    if axis.get_scale() == "log":
        axis.set_major_locator(LogLocator(subs=(1, 2, 5) if top / low < 300 else (1,)))
        axis.set_minor_formatter(NullFormatter())
    axis.set_major_formatter(FuncFormatter(lambda value, _: tick_text(value, top)))
