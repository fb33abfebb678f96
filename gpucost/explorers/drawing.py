"""The book's colours, and curves as SVG for places that have no matplotlib. Ink follows the page's text colour."""

import html
import itertools
import math
import textwrap
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from gpucost._words import number
from gpucost.explorers import Curves, Series
from gpucost.formulas._checks import Floats

# The purchasing options have four of Okabe and Ito's colours, which readers with any common colour blindness can tell
# apart. Everything else keeps clear of those hues.
COLOURS = {
    "on_demand": "#0072B2",
    "spot": "#E69F00",
    "committed": "#009E73",
    "owned": "#CC79A7",
    "ink": "#2B2B2B",
    "loss": "#C0392B",
    "sand": "#B8AC8E",
    "grey": "#8C8C8C",
}
_FREE = ("ink", "loss", "sand", "grey")
_DASHES = {"-": "none", "--": "7 4", ":": "2 4"}
_SUFFIXES = {"T": 1e12, "B": 1e9, "M": 1e6, "k": 1e3}

# In pixels.
_LEFT = 58
_RIGHT = 18
_TICKS = 26
_PLOT_HEIGHT = 200
_LINE = 20
_CHARACTER = 6.8
_PHONE_WIDTH = 320
_WIDE = 440  # and wider: too wide to shrink to a phone


def colours(curves: Curves) -> list[str]:
    """The name of each series' colour."""
    free = itertools.cycle(_FREE)
    names = []
    for series in curves.series:
        if series.colour:
            names.append(series.colour)
        elif series.points:
            names.append("ink")
        else:
            names.append(next(free))
    return names


def tick_text(value: float, top: float) -> str:
    """As 250k and 1.5M, on an axis that reaches `top`.

    >>> tick_text(250_000, 1e6), tick_text(2000, 8000)
    ('250k', '2,000')
    """
    if max(abs(value), top) >= 1e4:
        for suffix, size in _SUFFIXES.items():
            if abs(value) >= size:
                return number(value / size, 4) + suffix
    return number(value, 4)


@dataclass(frozen=True)
class _Axis:
    low: float
    high: float
    log: bool
    start: float  # in pixels
    end: float

    def pixels(self, values: Floats) -> Floats:
        scale = np.log if self.log else np.asarray
        span = scale(self.high) - scale(self.low)
        along = (scale(values) - scale(self.low)) / (span or 1)
        placed: Floats = self.start + (self.end - self.start) * np.clip(along, -9, 9)
        return placed

    def ticks(self, most: int) -> list[tuple[float, str]]:
        """The place and the text of each tick, with at most `most` gaps between them."""
        values = self._log_ticks(most) if self.log else self._linear_ticks(most)
        values = values[(values >= self.low) & (values <= self.high * (1 + 1e-9))]
        stride = max(math.ceil(values.size / (most + 1)), 1)
        values = values[::stride]
        return [(at, tick_text(value, self.high)) for at, value in zip(self.pixels(values), values, strict=True)]

    def _log_ticks(self, most: int) -> Floats:
        powers = 10.0 ** np.arange(math.floor(math.log10(self.low)), math.ceil(math.log10(self.high)) + 1)
        decades = math.log10(self.high / self.low)
        multiples = [1, 2, 5] if 3 * decades < most else [1]
        return np.outer(powers, multiples).ravel()

    def _linear_ticks(self, most: int) -> Floats:
        least_step = ((self.high - self.low) or 1) / most
        power = 10.0 ** math.floor(math.log10(least_step))
        step = min(multiple * power for multiple in (1, 2, 5, 10) if multiple * power >= least_step)
        values: Floats = step * (math.floor(self.low / step) + np.arange(most + 2.0))
        return values


def _text(x: float, y: float, words: str, anchor: str = "middle") -> str:
    safe = html.escape(words).replace("$", "&#36;")
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" fill="currentColor">{safe}</text>'


def _marks(series: Series, colour: str, xs: Floats, ys: Floats) -> str:
    paint = "currentColor" if colour == "ink" else COLOURS[colour]
    pairs = [(x, y) for x, y in zip(xs, ys, strict=True) if math.isfinite(x + y)]
    if series.points:
        return "".join(f'<circle cx="{x:.1f}" cy="{y:.1f}" r="5" fill="{paint}"/>' for x, y in pairs)
    points = " ".join(f"{x:.1f},{y:.1f}" for x, y in pairs)
    stroke = f'stroke="{paint}" stroke-width="2.5" stroke-dasharray="{_DASHES[series.line]}"'
    return f'<polyline points="{points}" fill="none" {stroke}/>'


def _legend(curves: Curves, width: int) -> tuple[str, float]:
    """The markup, and where it ends."""
    parts = []
    x = 4.0
    y = 10.0
    for series, colour in zip(curves.series, colours(curves), strict=True):
        if not series.label:
            continue
        room = 46 + 7.8 * len(series.label)
        if x > 4 and x + room > width:
            x = 4
            y += _LINE
        xs = np.array([x + 10] if series.points else [x, x + 18])
        parts.append(_marks(series, colour, xs, np.full(xs.size, y)))
        parts.append(_text(x + 23, y + 4, series.label, "start"))
        x += room
    return "".join(parts), y


def _finite(arrays: Iterable[ArrayLike]) -> Floats:
    values = np.concatenate([np.asarray(array, dtype=float) for array in arrays])
    finite: Floats = values[np.isfinite(values)]
    return finite


def _frame(across: _Axis, up: _Axis, width: int) -> str:
    """The grid, the axes and their ticks."""
    x_ticks = across.ticks(max(width // 70, 4))
    y_ticks = up.ticks(5)
    grid = "".join(f"M{at:.1f} {up.end}V{up.start}" for at, _ in x_ticks)
    grid += "".join(f"M{across.start} {at:.1f}H{across.end}" for at, _ in y_ticks)
    parts = [
        f'<path d="{grid}" stroke="currentColor" opacity="0.14"/>',
        f'<path d="M{across.start} {up.end}V{up.start}H{across.end}" fill="none" stroke="currentColor" opacity="0.6"/>',
    ]
    parts += [_text(at, up.start + 18, words) for at, words in x_ticks]
    parts += [_text(across.start - 7, at + 4, words, "end") for at, words in y_ticks]
    return "".join(parts)


def _plot(curves: Curves, across: _Axis, up: _Axis) -> str:
    """The series, in an inner picture that clips whatever leaves the axes."""
    marks = ""
    for series, colour in zip(curves.series, colours(curves), strict=True):
        xs = across.pixels(np.asarray(series.x, dtype=float))
        ys = up.pixels(np.asarray(series.y, dtype=float))
        marks += _marks(series, colour, xs, ys)
    margin = 6  # for a point on the edge
    x = across.start - margin
    y = up.end - margin
    width = across.end - across.start + 2 * margin
    height = _PLOT_HEIGHT + 2 * margin
    return f'<svg x="{x}" y="{y}" width="{width}" height="{height}" viewBox="{x} {y} {width} {height}">{marks}</svg>'


def svg(curves: Curves, width: int = 600) -> str:
    """A wide picture comes with a hidden narrow one, which the book's style sheet shows on a phone instead."""
    if width < _WIDE:
        return _picture(curves, width)
    narrow = _picture(curves, _PHONE_WIDTH)
    return f'<div class="gpucost-widths">{_picture(curves, width)}<span hidden="">{narrow}</span></div>'


def _picture(curves: Curves, width: int) -> str:
    legend, bottom_of_legend = _legend(curves, width)
    y_label = textwrap.wrap(curves.y_label, int(width / _CHARACTER))
    x_label = textwrap.wrap(curves.x_label, int(width / _CHARACTER))
    top = bottom_of_legend + _LINE * (len(y_label) + 1)
    floor = top + _PLOT_HEIGHT
    height = floor + _TICKS + _LINE * len(x_label)
    xs = _finite(series.x for series in curves.series)
    ys = _finite(series.y for series in curves.series)
    highest = curves.y_top or 1.08 * ys.max(initial=0)
    across = _Axis(low=xs.min(), high=xs.max(), log=curves.log_x, start=_LEFT, end=width - _RIGHT)
    up = _Axis(low=0, high=highest or 1, log=False, start=floor, end=top)
    alt = html.escape(f"A chart of “{curves.y_label}” against “{curves.x_label}”.")
    parts = [
        f'<svg viewBox="0 0 {width} {height:.0f}" role="img" aria-label="{alt}" font-size="13" ',
        f'style="width:100%;max-width:{width}px">',
        legend,
        *(_text(4, bottom_of_legend + 6 + _LINE * row, words, "start") for row, words in enumerate(y_label, 1)),
        _frame(across, up, width),
        *(_text(width / 2, floor + 19 + _LINE * row, words) for row, words in enumerate(x_label, 1)),
        _plot(curves, across, up),
        "</svg>",
    ]
    return "".join(parts)
