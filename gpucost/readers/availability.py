"""How long spot machines stay up, and how long they take to come back."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gpucost._text import clean
from gpucost._words import count
from gpucost.errors import InputError
from gpucost.formulas._checks import Floats
from gpucost.readers.log_cells import HOUR, refuse_any, to_numbers
from gpucost.readers.log_series import has_words, in_order, known_rows, row_seconds, time_columns, with_times
from gpucost.readers.logs import is_json, name_unused, read_table
from gpucost.readers.report import Report
from gpucost.readers.text import head, open_text
from gpucost.records.conventions import UNSTATED, Conventions
from gpucost.records.histories import Availability

_MAX_TICKS = 5_000_000
_STATES = {"true|yes|up|available": "1", "false|no|down|unavailable": "0"}
# An unused column may count machines, tell when none were wanted, or mix zones, models or ways of paying.
_TELLING_NAMES = r"\b(count|instances|nodes|machines|vms|requested|target|desired|wanted|errors?|lifecycle|market)\b"
_TELLING_VALUES = r"spot|preemptible|on.?demand|reserved|[a-z]+-[a-z]+-?\d-?[a-z]?|[abhlv]\d{2,3}s?\b.*|\w+\.\d*x?large"


def spot_columns(headings: Sequence[str]) -> list[str]:
    """The heading of the machines that are available, if a row has one of those and a time."""
    found = [each for each in headings if has_words(each, "available|availability|up", "is|spot|nodes|machines")]
    return found if len(found) == 1 and time_columns(headings) else []


def read_availability(
    path: Path, nodes: int | None = None, columns: Sequence[str] | None = None, conventions: Conventions = UNSTATED
) -> Availability:
    """Up-times and waits from a trace. `nodes` machines must be up at once."""
    name = clean(path.name)
    report = Report()
    if is_json(head(path)):
        return _spells(*_json_trace(path, name), nodes, name, report)
    table = read_table(path, spot_columns, columns, example="time,available")
    times, found = time_columns(list(table.columns)), spot_columns(list(table.columns))
    name_unused(table, times + found, report, names=_TELLING_NAMES, values=_TELLING_VALUES)
    table, starts = in_order(*with_times(table, times, name, report, conventions), name, report)
    cells = table[found[0]]
    for states, number in _STATES.items():
        cells = cells.mask(cells.str.strip().str.fullmatch(states, case=False), number)
    machines = to_numbers(cells, name, conventions)
    is_bad = pd.Series((machines < 0) | (machines % 1 > 0))
    refuse_any(is_bad, cells, name, "is not an availability. Write true or false, or the number of machines.")
    if len(starts) > 2 and np.diff(machines).all() and np.ptp(np.diff(starts)):
        raise InputError(f"{name} lists only changes, so gaps cannot be detected. Give a row every few minutes.")
    return _spells(starts, machines, nodes, name, report)


def _json_trace(path: Path, name: str) -> tuple[Floats, Floats]:
    """The start and the machines of each tick of SkyPilot's trace."""
    malformed = InputError(f"{name} needs valid JSON with metadata.gap_seconds, and a list of machine counts in data.")
    with open_text(path) as text:
        try:
            trace = json.load(text)
            step = float(trace["metadata"]["gap_seconds"])
            machines = np.array(trace["data"], float)
        except (ValueError, LookupError, TypeError, OverflowError, RecursionError):
            raise malformed from None
    if machines.ndim != 1 or (machines < 0).any() or (np.floor(machines) < machines).any() or not 0.001 <= step < 1e9:
        raise malformed
    return np.arange(len(machines), dtype=np.float64) * step, machines


def _spells(starts: Floats, machines: Floats, nodes: int | None, name: str, report: Report) -> Availability:
    lengths = row_seconds(starts, name, report, gap_steps=4)
    is_known = known_rows(machines, name, report)
    starts, lengths, machines = starts[is_known], lengths[is_known], machines[is_known]
    most = machines.max()
    if nodes and 0 < most < nodes:
        raise InputError(f"{name} never shows {nodes} machines. Lower spot.nodes, or omit it if 1 means all are up.")
    if nodes is None and most > 1:
        report.refuse(f"The file counts up to {most:g} machines. Set spot.nodes (--nodes) to how many your job needs.")
    report.say(f"The job is up with at least {nodes or 1} available.")
    return _summary(starts, lengths, machines >= (nodes or 1), report)


def _summary(starts: Floats, lengths: Floats, up: NDArray[np.bool_], report: Report) -> Availability:
    """Times are in seconds. A spell that touches either end of the trace, or a gap, has no known length."""
    joined = np.diff(starts) < lengths[:-1] + 1e-4  # whether each row runs on into the next
    first = np.flatnonzero(np.append(True, ~joined | (up[1:] != up[:-1])))  # the first row of each spell
    hours = np.add.reduceat(lengths, first) / HOUR
    began = np.append(False, joined)[first]
    ended = np.append(began[1:], False)

    def mean_and_cv(is_up: bool, kind: str) -> tuple[float | None, float | None]:
        these = up[first] == is_up
        if not (these & ended).any():
            return None, None
        overall = float(hours[these].sum() / (these & ended).sum())
        whole = hours[these & began & ended]
        if not len(whole) or overall > 1.5 * whole.mean():
            doubt = f"The log cuts short its longest {kind}, so the mean {kind} is a rough estimate."
            report.warn(f"{doubt} Record for longer.")
            return overall, None
        return float(whole.mean()), float(whole.std(ddof=1) / whole.mean()) if len(whole) > 1 else None

    mean_up, up_cv = mean_and_cv(True, "up-time")
    mean_wait, wait_cv = mean_and_cv(False, "wait")
    interruptions = int((up[first] & ended).sum())
    if interruptions < 10:
        report.warn(f"The file has {count(interruptions, 'preemption')}, too few to go by. Record for longer.")

    stretch = np.cumsum(np.append(0, ~joined))
    longest = stretch == np.bincount(stretch, lengths).argmax()  # only an unbroken stretch can be replayed
    seconds = lengths[longest].sum()
    tick = max(np.quantile(lengths[longest], 0.5, method="lower"), seconds / _MAX_TICKS)
    middles = starts[longest][0] + (np.arange(round(seconds / tick)) + 0.5) * tick
    return Availability(
        available_fraction=float(lengths[up].sum() / lengths.sum()),
        mean_up_hours=mean_up,
        up_cv=up_cv,
        mean_wait_hours=mean_wait,
        wait_cv=wait_cv,
        interruptions=interruptions,
        known_hours=float(lengths.sum() / HOUR),
        available=up[np.searchsorted(starts, middles, "right") - 1],
        tick_hours=float(tick / HOUR),
        **report.fields(),
    )
