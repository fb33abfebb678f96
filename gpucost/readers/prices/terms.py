"""The cells that hold a row's commercial terms: its discount, its least and most GPUs, and its start."""

import re

from gpucost.readers.cells import CellError, Stored, quantity
from gpucost.readers.text import shown

_LATEST_START_MONTH = 120


def says_percent(heading: str) -> bool:
    """Whether a heading says that its numbers are per cent."""
    return bool(re.search(r"%|percent|pct", heading, re.IGNORECASE))


def discount_share(cell: str, heading: str, mark: str) -> float:
    """The share to take off a price. A number below 1 without a per cent sign is that share already."""
    read = quantity(cell, "," if "," in cell else ".")  # no discount has a thousands separator
    if not read:
        return 0
    is_percent = read.unit == "%" or (read.value >= 1 and says_percent(heading))
    if not is_percent and not read.unit and read.value >= 1:
        raise CellError(f"{shown(cell)} could be per cent or an amount; write it like 12%, or put % in the heading")
    share = read.value / 100 if is_percent else read.value
    if read.unit not in ("", "%") or not 0 <= share < 1:
        raise CellError(f"{shown(cell)} is not a share of the price, from 0 to under 100%; write it like 12% or 0.12")
    return share


def gpu_limit(cell: str, heading: str, mark: str) -> float | None:
    """The least or the most GPUs that can be had, or None if there is no such limit."""
    if re.fullmatch(r"any|unlimited|no (?:limit|min|minimum|max|maximum)", cell, re.IGNORECASE):
        return None
    if not mark and not isinstance(cell, Stored):
        cell = re.sub(r"(?<=\d)[.,](?=\d{3}\b)", "", cell)  # a count is whole, so 1,024 is over a thousand
    read = quantity(cell, mark)
    if not read:
        return None
    if read.value < 0 or read.value % 1 or read.unit.lower() not in ("", "gpu", "gpus"):
        raise CellError(f"{shown(cell)} is not a whole number of GPUs; write one such as 64, or leave it blank")
    return read.value


def months_from_now(cell: str, heading: str, mark: str) -> int:
    """The month in which an offer starts, 0 being today."""
    if cell.lower() in ("now", "today", "immediately"):
        return 0
    refusal = CellError(
        f"{shown(cell)} is not a number of months from now; write 0 for today or 3 for three months on, never a date"
    )
    try:
        read = quantity(cell, mark)
    except CellError:
        raise refusal from None
    if not read:
        return 0
    if read.value not in range(_LATEST_START_MONTH + 1) or read.unit.lower() not in ("", "mo", "month", "months"):
        raise refusal
    return int(read.value)
