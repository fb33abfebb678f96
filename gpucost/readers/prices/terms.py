"""Readers of the cells beside a price. Each takes a cell that is not blank, its heading and the decimal mark."""

import re

from gpucost._text import heading_key, shown
from gpucost.readers.prices.cells import CellError, quantity
from gpucost.readers.prices.columns import FLAGS
from gpucost.readers.prices.units import WHOLE_TERM, Wording, months_in, period_in, wording

_NO_TERM = re.compile(r"(?i)no|no (?:minimum|commitment|term|contract)|hourly|1 ?(?:h|hr|hour)|\d+ minutes?")
_NAMED_TERMS = {"monthtomonth": 1, "quarterly": 3}
_MAX_MONTHS = 120


def price(cell: str, heading: str, mark: str) -> tuple[float, Wording]:
    """The amount, and what the words around it say."""
    amount, words = quantity(cell, mark)
    if wording(words).unknown:
        raise CellError(f"{shown(cell)} is not a plain price; write one like 2.49 or 2.49/GPU/hr")
    return amount, wording(words)


def unit(cell: str, heading: str, mark: str) -> Wording:
    """What a price buys. Azure writes "1 Hour"."""
    says = Wording(period=WHOLE_TERM) if cell.lower() in ("block", "term") else wording(re.sub(r"^1[ /]", "", cell))
    if says.unknown:
        raise CellError(f"{shown(cell)} is not understood; write instance-hour, gpu-hour or instance-month")
    return says


def term(cell: str, heading: str, mark: str) -> Wording:
    """The shortest term, or a kind of price such as spot. A bare number counts what the heading names, or months."""
    says = wording(cell.replace(",", ".").replace("+", ""))
    if _NO_TERM.fullmatch(cell):
        return Wording()
    if named := _NAMED_TERMS.get(heading_key(cell)):
        return Wording(term_months=named)
    if says == Wording(period=says.period) and says.period in ("day", "week", "month", "year"):  # such as "weekly"
        return Wording(term_months=months_in(1, says.period))
    if not says.unknown and (says.term_months or says.mode) and says.term_months <= _MAX_MONTHS:
        return Wording(mode=says.mode, term_months=says.term_months)
    count, words = quantity(cell, mark)
    unit = wording(words.removesuffix("e"))  # as in "Monate"
    period = unit.period
    if not words:
        period = period_in(heading) or "month"
    is_length = period in ("hour", "day", "week", "month", "year") and not unit.unknown
    if not is_length or months_in(count, period) > _MAX_MONTHS or (period == "month" and count % 1):
        raise CellError(f"{shown(cell)} is not a term of up to ten years; write one like 12, 2 weeks or 3 years")
    return Wording(term_months=months_in(count, period))


def gpu_count(cell: str, heading: str, mark: str) -> float:
    """The GPUs in an instance, which may be a part of one."""
    if part := re.fullmatch(r"1/([1-9]\d?)", cell):
        return 1 / int(part[1])
    count, words = quantity(cell, mark)
    if not 0 < count <= 1e6 or (count > 1 and count % 1) or not re.fullmatch(r"(?i)[x×]? ?(gpus?)?", words):
        raise CellError(f"{shown(cell)} is not a number of GPUs; write one such as 8")
    return count


def gpu_limit(cell: str, heading: str, mark: str) -> float | None:
    """The least or the most GPUs that can be had, or None if there is no such limit."""
    if re.fullmatch(r"(?i)any|unlimited|no (?:limit|min|minimum|max|maximum)", cell):
        return None
    count, words = quantity(re.sub(r"(?<=\d)[.,](?=(?!000)\d{3}\b)", "", cell), mark)  # 1,024 is over a thousand
    if count % 1 or words.lower() not in ("", "gpu", "gpus"):
        raise CellError(f"{shown(cell)} is not a whole number of GPUs; write one such as 64, or leave it blank")
    return count


def months_from_now(cell: str, heading: str, mark: str) -> int:
    """The month in which an offer starts, 0 being today."""
    if cell.lower() in ("now", "today", "immediately"):
        return 0
    match = re.fullmatch(r"(?i)(\d{1,3})(?:[.,]0+)? ?(?:mo|months?)?", cell)
    if not match or int(match[1]) > _MAX_MONTHS:
        raise CellError(f"{shown(cell)} is not a number of months from now; write 0 for today or 3, never a date")
    return int(match[1])


def share(cell: str, heading: str, mark: str) -> float:
    """A discount, or the part of a term that is prepaid. A number up to 1 is that share, unless it is per cent."""
    answers = FLAGS | {"all": True, "full": True, "allupfront": True, "noupfront": False}
    if heading_key(cell) in answers:
        return float(answers[heading_key(cell)])
    value, words = quantity(cell, "," if "," in cell else ".")  # no share has a thousands separator
    is_percent = words == "%" or bool(re.search(r"(?i)%|percent|pct", heading))
    if is_percent and not words and 0 < value < 1:
        raise CellError(f"{shown(cell)} could be a fraction or a percentage; write it with its % sign, like 12%")
    value = value / 100 if is_percent else value
    if words not in ("", "%") or value > 1:
        raise CellError(f"{shown(cell)} is not a share; write it like 12% or 0.12")
    return value


def currencies(cell: str, heading: str, mark: str) -> frozenset[str]:
    """What a currency cell names."""
    says = wording(cell)
    if says.currencies and not says.unknown:
        return says.currencies
    if re.fullmatch("[A-Za-z]{3}", cell):
        return frozenset([cell.upper()])
    raise CellError(f"{shown(cell)} is not a currency; write its three-letter code, like USD")
