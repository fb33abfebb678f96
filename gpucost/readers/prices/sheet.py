"""A price sheet, as people keep one, read into offers."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from gpucost._text import clean, shown
from gpucost._words import term_length
from gpucost.errors import InputError
from gpucost.readers.prices import checks, skypilot
from gpucost.readers.prices.cells import AmbiguousNumberError, CellError, Row, date_order, decimal_mark
from gpucost.readers.prices.columns import Layout, header_score, hints_at_price, layout_of, names_gpu, names_price
from gpucost.readers.prices.context import Context, NoPriceYetError, NotOnOfferError, Reading
from gpucost.readers.prices.grid import TOP_ROWS, Grid, read_grids
from gpucost.readers.prices.notes import provider_from_path, provider_in, read_notes
from gpucost.readers.prices.rows import read_offer
from gpucost.readers.prices.tables import Table, divide
from gpucost.readers.prices.units import BINDING_PERIODS, WHOLE_TERM, Wording, first_stated, wording
from gpucost.readers.report import Report
from gpucost.records.conventions import UNSTATED, Conventions
from gpucost.records.gpus import canonical_name, is_gpu
from gpucost.records.offers import UNUSED_COLUMNS, Offer, PriceSheet


def read_prices(
    path: Path,
    columns: Sequence[str] | None = None,
    conventions: Conventions = UNSTATED,
    own_gpus: Collection[str] = (),
) -> PriceSheet:
    """The offers in a CSV, TSV, Markdown or xlsx file. `columns` names the columns of a file that has no header."""
    name = clean(path.name)
    if columns and not header_score(columns):
        raise InputError(f"{name}: the columns given need one for the GPU and one for a price, like gpu,on_demand.")
    given = Row(0, tuple(map(clean, columns))) if columns else None
    grids = read_grids(path)
    report = Report()
    read: list[tuple[Offer, Reading]] = []
    left_out: list[Reading] = []
    for number, grid in enumerate(grids, 1):
        tables, notes = divide(grid, given)
        if tables and not grid.hidden:
            report.part = f'sheet "{grid.title}"' if grid.title else ""
            offers, others = _read_grid(path, grid, tables, notes, conventions, report)
            read += offers
            left_out += others
        elif grid.rows:  # its title stays private
            report.warn(f"Worksheet {number} {'is hidden' if grid.hidden else 'has no header'}, and was not read.")
    report.part = ""
    current = checks.latest(checks.with_cards_told_apart(read), left_out, report)
    if not current:
        lines = {reading.row.line for reading in left_out if reading.layout.prices}
        reasons = [f"Line {skip.line}: {skip.reason}." for skip in report.skipped if skip.line in lines][:3]
        raise InputError(f"{name} has no usable offer. {' '.join(reasons) or _why_no_table(grids)}")
    checks.check_sheet(current, report, own_gpus)
    return PriceSheet(tuple(current), **report.fields())


def _read_grid(
    path: Path, grid: Grid, tables: list[Table], notes: list[Row], conventions: Conventions, report: Report
) -> tuple[list[tuple[Offer, Reading]], list[Reading]]:
    """The offers of a text file or of one worksheet, which share a decimal mark and a currency; and its other rows."""
    name = clean(path.name)
    place = f'{name}, sheet "{grid.title}", line' if grid.title else f"{name}, line"
    is_catalogue = any(map(skypilot.is_catalogue, tables))
    rows: list[tuple[Row, Layout]] = []
    for table in tables:
        plain = skypilot.rewritten(table, grid.separator, report) if skypilot.is_catalogue(table) else table
        try:
            layout = layout_of(plain.header, plain.rows)
        except CellError as error:
            raise InputError(f"{place} {table.header.line}: {error}.") from None
        rows += [(row, layout) for row in plain.rows]
    amounts = [row.at(column.index) for row, layout in rows for column in layout.prices]
    dates = [row.at(layout.fields["as_of"]) for row, layout in rows if "as_of" in layout.fields]
    is_named = grid.title and wording(provider_in(grid.title)).unknown
    context = Context(
        notes=read_notes(grid.title, notes, tables),
        provider=provider_in(grid.title) if is_named else provider_from_path(path),
        mark=decimal_mark(amounts, grid.separator, conventions.decimal_mark),
        date_order=date_order(dates) or conventions.date_order,
        stated=_stated(conventions),
        report=report,
    )
    for layout in {layout.headings: layout for _, layout in rows}.values():
        _describe(layout, context)
    for note in notes:
        _skip_note(note, report)
    read, left_out = [], []
    for row, layout in sorted(rows, key=lambda each: each[0].line):
        reading = Reading(row, layout, context)
        try:
            offer = replace(read_offer(reading), file=name)
            read.append((checks.checked(offer, reading, is_catalogue=is_catalogue), reading))
        except AmbiguousNumberError as error:
            raise InputError(f"{place} {row.line}: {error}.") from None
        except CellError as error:
            _skip_row(reading, error)
            left_out.append(reading)
    checks.doubt_blank_terms(read)
    return checks.with_currency(read, set(context.notes.unit.currencies), place), left_out


def _stated(conventions: Conventions) -> Wording:
    unit = wording(conventions.price_unit or "")
    if conventions.price_unit and (unit.unknown or unit.currencies or not (unit.scope or unit.period)):
        choices = "gpu-hour, instance-hour or instance-month"
        raise InputError(f"reading.price_unit is {shown(conventions.price_unit)}. Write {choices}.")
    term = wording(re.sub(r"^\d+$", r"\g<0> months", conventions.term or ""))
    if conventions.term and (term.unknown or not (term.term_months or term.mode in ("on-demand", "spot"))):
        raise InputError(f"reading.term is {shown(conventions.term)}. Write on-demand, spot or a term such as 1 year.")
    return first_stated(unit, term)


def _skip_note(note: Row, report: Report) -> None:
    is_quote = any(map(is_gpu, re.split(r"[\s,;|]+", note.text))) and bool(re.search(r"\d[.,;]\d|[$€£]", note.text))
    if is_quote and len(re.findall("[,;|]", note.text)) > 1 and not note.text.startswith(("#", "//")):
        reason = f"the row {shown(note.text)} is all in one cell or above the header; write it like the others"
        report.skip(note.line, reason, may_be_a_quote=True, is_mendable=True)
    else:
        report.skip(note.line, f"a title or note: {shown(note.text)}", may_be_a_quote=is_quote)


def _skip_row(reading: Reading, error: CellError) -> None:
    """A row is to be mended if it has a number, or a spreadsheet's error, where a price may stand."""
    row, layout, report = reading.row, reading.layout, reading.context.report
    if isinstance(error, NotOnOfferError):
        report.skip(row.line, str(error), may_be_a_quote=isinstance(error, NoPriceYetError))
        return
    columns = [column.index for column in layout.prices]
    columns += [index for index in layout.unused if hints_at_price(layout.headings[index])]
    cells = row.cells if row.fault else map(row.at, columns)
    has_price = any(re.search(r"\d|^#", cell) for cell in cells)
    gpu = canonical_name(reading.cell("gpu"))
    is_named = is_gpu(gpu) or not (row.fault or re.search(r"\d", gpu))
    report.skip(row.line, str(error), may_be_a_quote=True, is_mendable=has_price, gpu=gpu if is_named else "")


def _describe(layout: Layout, context: Context) -> None:
    say = context.report.say
    labels = {"term": "min_term_months", "quantity": "gpus", "memory": "GPU memory", "mode": "the kind of price"}
    taken = [(layout.headings[index], labels.get(field, field)) for field, index in layout.fields.items()]
    say(f"Columns read: {', '.join(field if name == field else f'{shown(name)} as {field}' for name, field in taken)}.")
    for column in layout.prices:
        says = first_stated(column.says, context.stated, context.notes.unit)
        kind = "committed" if says.period in (*BINDING_PERIODS, WHOLE_TERM) else says.mode or "on-demand"
        if says.term_months:
            kind = f"committed ({term_length(says.term_months)} or more)"
        unit = f"{says.scope or 'instance'}-{says.period or 'hour'}".replace("gpu", "GPU")
        say(f"Where a row does not say, {shown(column.heading)} holds {kind} prices per {unit}.")
    if unused := [shown(layout.headings[index]) for index in layout.unused if layout.headings[index]]:
        say(f"{UNUSED_COLUMNS}: {', '.join(unused[:20])}.")
    if "discount" in layout.fields:
        say("A discount was taken off every price of its row.")
    if "provider" not in layout.fields:
        say("There is no provider column, so a heading, the instance type or the file's name gives the provider.")
    if context.mark == ",":
        say("Numbers have a decimal comma.")


def _why_no_table(grids: list[Grid]) -> str:
    rows = [row for grid in grids if not grid.hidden for row in grid.rows[:TOP_ROWS]]
    if any(header_score(row.cells) for row in rows):
        return "Add a row with a GPU and a price."
    for has, lacks, mend in ((names_gpu, "a price", "on_demand"), (names_price, "the GPU", "gpu")):
        for row in rows:
            if len(row.cells) > 1 and has(row.cells):
                return f"On line {row.line}, no column for {lacks} was found in {shown(row.text)}. Name it {mend}."
    cause = f"It has no header in its first {TOP_ROWS} rows" if rows else "It is empty"
    return f"{cause}. It needs a line that names the columns for the GPU and the price, such as gpu,gpus,on_demand."
