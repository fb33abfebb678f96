"""A worksheet that is filled row by row. Text is always written as text, so no name can become a formula."""

from dataclasses import dataclass
from typing import Any

from xlsxwriter.utility import quote_sheetname, xl_rowcol_to_cell

_NUMBERS = {"": "General", "money": "#,##0", "price": "#,##0.00##", "ratio": "#,##0.000", "%": "0.0%"}


@dataclass(frozen=True)
class Formula:
    text: str
    value: float  # stored, for previews


@dataclass(frozen=True)
class Styled:
    content: float | Formula
    style: str = ""
    editable: bool = False


Cell = str | float | Formula | Styled


def styles(book: Any) -> dict[str, Any]:
    found = {name: {"num_format": code, "valign": "top"} for name, code in _NUMBERS.items()}
    found |= {
        f"{name} input": {**style, "font_color": "#0000FF", "bg_color": "#F2F7FC"} for name, style in found.items()
    }
    others: dict[str, dict[str, Any]] = {
        "total": {"num_format": _NUMBERS["money"], "bold": True},
        "title": {"bold": True, "font_size": 14},
        "note": {"italic": True, "font_color": "#555555"},
        "header": {"bold": True, "bottom": 1, "text_wrap": True, "valign": "bottom", "bg_color": "#E8E8E8"},
        "text": {"indent": 1, "align": "left"},
    }
    others["right header"] = others["header"] | {"align": "right"}
    return {name: book.add_format(style) for name, style in (found | others).items()}


class Sheet:
    def __init__(self, book: Any, name: str, formats: dict[str, Any]) -> None:
        self.book, self.page, self.formats, self.rows = book, book.add_worksheet(name), formats, 0
        self.page.set_landscape()
        self.page.fit_to_pages(1, 0)

    def add(self, *cells: Cell, style: str = "") -> int:
        """Write the next row, and return its index."""
        for column, cell in enumerate(cells):
            content, look = (
                (cell.content, cell.style + " input" * cell.editable) if isinstance(cell, Styled) else (cell, style)
            )
            if isinstance(content, str):
                look = "text" if column and "header" not in look else look
                self.page.write_string(self.rows, column, content, self.formats[look])
            elif isinstance(content, Formula):
                self.page.write_formula(self.rows, column, "=" + content.text, self.formats[look], float(content.value))
            else:
                self.page.write_number(self.rows, column, content, self.formats[look])
        self.rows += 1
        return self.rows - 1

    def title(self, text: str) -> None:
        self.add(text, style="title")

    def note(self, text: str) -> None:
        self.add(text, style="note")

    def header(self, *labels: str, height: float | None = None, numbers: bool = False) -> None:
        self.page.set_row(self.add(*labels, style="right header" if numbers else "header"), height)

    def widths(self, *widths: float) -> None:
        for column, width in enumerate(widths):
            self.page.set_column(column, column, width)

    def cell(self, row: int, column: int, *, fixed: bool = False) -> str:
        return str(xl_rowcol_to_cell(row, column, fixed, fixed))

    def address(self, row: int, column: int, last_row: int | None = None) -> str:
        """Of a cell or part of a column, from any sheet."""
        end = "" if last_row is None else ":" + self.cell(last_row, column, fixed=True)
        return f"{quote_sheetname(self.page.name)}!{self.cell(row, column, fixed=True)}{end}"

    def define(self, name: str, row: int, column: int, last_row: int | None = None) -> None:
        self.book.define_name(name, "=" + self.address(row, column, last_row))
