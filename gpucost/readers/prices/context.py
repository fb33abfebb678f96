"""A row of a price sheet with all the words that stand around it."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import TypeVar

from gpucost._text import shown
from gpucost.readers.prices.cells import CellError, Row, is_missing
from gpucost.readers.prices.columns import FLAGS, REMARKS, VARIANT, Layout, field_of, is_harmless
from gpucost.readers.prices.notes import Notes
from gpucost.readers.prices.remarks import MARK, Remark, bears_on_price, read_remark, split_name
from gpucost.readers.prices.units import Wording
from gpucost.readers.report import Report
from gpucost.records.fabrics import family_of
from gpucost.records.gpus import is_gpu

T = TypeVar("T")
Reader = Callable[[str, str, str], T]
LIMITING = Remark(is_understood=False, may_limit=True)
_NAMES = ("instance", "gpu", "region", "fabric")
_CHANGES_THE_VALUE = re.compile(r"(?i)\d[.,]\d|^[-–\d/]|^(per|to|or|cents?|ct|nodes?)\b")  # more numbers, or a unit


class NotOnOfferError(CellError):
    """A row is no quote that could be taken, so nothing is lost by leaving it out."""


class NoPriceYetError(NotOnOfferError):
    """A row is no quote today, but its seller may yet give one."""


@dataclass(frozen=True)
class Context:
    """What holds for every row of a sheet."""

    notes: Notes
    provider: str  # for a sheet that names none
    mark: str  # the decimal mark
    date_order: str | None
    stated: Wording  # reading.price_unit and reading.term
    report: Report


@dataclass(frozen=True)
class Aside:
    """Text that stands with a row, and is no part of a known field."""

    phrase: str  # how it is shown if it goes unread
    remark: Remark
    heading: str = ""  # this and the cell are given for a column that was not used
    cell: str = ""


@dataclass
class Reading:
    """One row while it is read."""

    row: Row
    layout: Layout
    context: Context
    asides: list[Aside] = field(default_factory=list)
    unread: list[str] = field(default_factory=list)  # these three are as in `Offer`
    may_be_worse: list[str] = field(default_factory=list)
    may_be_better: list[str] = field(default_factory=list)
    dated: datetime | None = None
    form: str = ""  # sxm, pcie or nvl, if the row says which

    def text(self, index: int) -> str:
        """A cell without the marks of its footnotes."""
        return MARK.sub("", self.row.at(index)).strip()

    def cell(self, name: str) -> str:
        """The cell for a field, or else what a heading above the row gives."""
        cell = self.text(self.layout.fields[name]) if name in self.layout.fields else ""
        return cell or self.context.notes.section(self.row).get(name, "")

    def value(self, name: str, reader: Reader[T]) -> T | None:
        """A field's value, or None if it is blank."""
        return self.value_at(self.layout.fields[name], reader) if name in self.layout.fields else None

    def value_at(self, index: int, reader: Reader[T]) -> T | None:
        """A cell's value. Words after the longest start of it that can be read are a remark."""
        cell = self.text(index)
        heading = self.layout.headings[index]
        if is_missing(cell):
            return None
        ends = [word.end() for word in re.finditer(r"\(.*?\)|[^\s(]*[^\s(,;]", cell[:200])]
        errors = []
        for end in (len(cell), *reversed(ends)):
            start, rest = cell[:end], cell[end:].strip(",; ")
            remark = read_remark(rest)
            if _CHANGES_THE_VALUE.search(rest) and not remark.is_understood:
                continue
            if rest and re.search(r"(?i)(\bper|[-–/])$", start):
                continue
            try:
                value = reader(start, heading, self.context.mark)
            except CellError as error:
                errors.append(type(error)(f"{heading} {error}"))
                continue
            if rest:
                phrase = f"the words {shown(rest)} in {shown(heading)}"
                self.asides.append(Aside(phrase, LIMITING if remark.is_gone else remark))
            return value
        raise errors[0]

    def warn(self, sentence: str) -> None:
        """Record a warning about this row."""
        self.context.report.warn(sentence, self.row.line)

    def warn_of_worse(self, sentence: str) -> None:
        """Warn that the offer may be dearer or more limited than it was read. The sentence says what to change."""
        self.warn(sentence)
        self.may_be_worse.append(sentence)

    def warn_of_better(self, sentence: str, detail: str = "") -> None:
        """Warn that the offer may be cheaper than it was read. The sentence says what to change."""
        self.warn(sentence)
        self.may_be_better.append(f"{sentence} The row has {detail}." if detail else sentence)


def asides(reading: Reading) -> list[Aside]:
    """A row's footnotes, the words in its names, the heading above it, and its cells in columns that were not used."""
    row, layout = reading.row, reading.layout
    found = []
    texts = {"the comment": row.comment, "the line": reading.cell("terms")}
    texts["the words in the seller's name,"] = split_name(reading.cell("provider"))[1]
    named_columns = {index for index, heading in enumerate(layout.headings) if field_of(heading) in _NAMES}
    named_columns.discard(layout.fields.get("mode", -1))
    for index, cell in enumerate(row.cells):
        heading = "".join(layout.headings[index : index + 1])
        for mark in MARK.findall(heading) + MARK.findall(cell) if cell and not is_harmless(heading) else ():
            if footnote := reading.context.notes.footnotes.get(mark.strip()):
                found.append(Aside(f"the footnote {shown(footnote)}", read_remark(MARK.sub("", footnote, count=1))))
            elif index not in layout.unused:
                found.append(Aside(f"the mark {shown(mark)}, which no footnote explains", LIMITING))
        if index in named_columns:
            name, words = split_name(reading.text(index))
            if bears_on_price(words) and (field_of(heading) != "gpu" or is_gpu(name)):
                texts[f"the words in {shown(heading)},"] = words
        elif (index in layout.unused or index >= len(layout.headings)) and not is_missing(cell):
            found += _unused_cell(heading, reading.text(index))
    return found + [Aside(f"{place} {shown(text)}", read_remark(text)) for place, text in texts.items() if text]


def _unused_cell(heading: str, cell: str) -> list[Aside]:
    is_no_discount = field_of(heading) == "discount" and not cell.strip("0.,% ")
    if is_harmless(heading) or VARIANT.fullmatch(cell) or is_no_discount:
        return []
    if REMARKS.search(heading):
        return [Aside(f"the remark {shown(cell)}", read_remark(cell))]
    flag = FLAGS.get(cell.lower())
    remark = read_remark(cell if flag is None else heading if flag else f"not {heading}")
    if flag is None and not (remark.is_understood and (remark.is_gone or remark.says.mode or remark.says.scope)):
        remark = read_remark(re.sub(r"[()]", " ", f"{heading}: {cell}"))  # "2 weeks" is no term under "Lead time"
    elif flag is False and not family_of(heading):
        remark = replace(remark, may_limit=False, deals=())
    return [Aside(f"{shown(f'{heading}: {cell}')} in a column that was not used", remark, heading, cell)]
