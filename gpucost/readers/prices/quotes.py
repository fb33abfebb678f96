"""The price cells of one row, as prices per GPU-hour."""

import re
from dataclasses import dataclass, replace

from gpucost._text import shown
from gpucost.readers.prices import terms
from gpucost.readers.prices.cells import STRUCK, CellError, is_missing
from gpucost.readers.prices.columns import FLAGS, WHOLE_NUMBER, PriceColumn
from gpucost.readers.prices.context import LIMITING, Aside, NotOnOfferError, Reading
from gpucost.readers.prices.remarks import read_remark
from gpucost.readers.prices.units import BINDING_PERIODS, HOURS, WHOLE_TERM, Wording, first_stated, months_in, wording

_NO_PRICE = re.compile(
    rf"(?i){STRUCK}.*|[$€£]? ?[-–—] ?[$€£]?|no|false|x|tb[acd]|poa|unavailable|sold out|waitlist"
    r"|(?:not |contact|call|ask|on req)\D*"
)
_AGREEMENT = 0.02  # how far a per-GPU column may be from the instance price, beyond rounding to a cent


@dataclass(frozen=True)
class Quote:
    """One price as written, with all that the words around it state."""

    column: PriceColumn
    amount: float
    says: Wording


def read_quotes(reading: Reading) -> list[Quote]:
    """The row's prices. The nearest words count: the cell, its heading, its row, a remark, then lines further off."""
    columns = reading.layout.prices
    amounts = {}
    for column in columns:
        read = None if _NO_PRICE.fullmatch(reading.text(column.index)) else reading.value_at(column.index, terms.price)
        if read and read[0]:
            amounts[column] = read
            if column.remark:
                reading.asides.append(Aside(f"the heading {shown(column.remark)}", read_remark(column.remark)))
    if not amounts:
        return []
    per = reading.value("per", terms.unit) or Wording()
    term = reading.value("term", terms.term)
    if term and term.term_months and WHOLE_NUMBER.fullmatch(reading.cell("term")) and reading.layout.terms_may_be_years:
        reading.warn_of_worse("A term may be in months or in years. Write its unit, as in 3 months or 3 years.")
    kind = _kind(reading)
    is_one_deal = len({column.deal for column in amounts}) == 1  # a remark does not say which of several it means
    remarks = [aside.remark.says for aside in reading.asides if is_one_deal]
    is_for_reserving = _is_of_a_reserved_price(reading, term)
    quotes = []
    for column, (amount, own) in amounts.items():
        its_term = None if is_for_reserving and column.says.mode in ("on-demand", "spot") else term
        for other in (own, column.says) if len(columns) == 1 else (own,):
            if any(a and b and a != b for a, b in ((per.scope, other.scope), (per.period, other.period))):
                price, unit = shown(reading.text(column.index)), shown(reading.cell("per"))
                raise CellError(f"{column.heading} {price} is in another unit than {unit}; make them agree")
        # The row's own kind of price overrules the general heading on_demand.
        heading = replace(column.says, mode=column.says.mode.replace("on-demand", ""))
        says = first_stated(own, heading, per, kind, its_term or Wording(), *remarks, column.says)
        if its_term:
            says = replace(says, term_months=max(says.term_months, its_term.term_months))
        elif says.period == "hour" and kind.period in BINDING_PERIODS:
            reading.warn_of_worse(f"An hourly price is billed by the {kind.period}. Add min_term_months, even if 0.")
        quotes.append(Quote(column, amount, _with_defaults(reading, says, has_term=bool(its_term))))
    return quotes


def _is_of_a_reserved_price(reading: Reading, term: Wording | None) -> bool:
    """Whether a row's term is that of its reserved price, so that the hourly prices beside it stay hourly."""
    filled = [column for column in reading.layout.prices if not is_missing(reading.text(column.index))]
    reserved_terms = {column.says.term_months for column in filled if column.deal[0] == "committed"}
    return term is not None and bool(reserved_terms & {0, term.term_months})


def _kind(reading: Reading) -> Wording:
    """What a column for the kind of price says. A kind that is not known may have any terms."""
    cell = reading.cell("mode")
    if FLAGS.get(reading.cell("is_spot").lower()) or reading.cell("is_spot") == "1":
        return Wording(mode="spot")
    if cell.lower() == "serverless":
        raise NotOnOfferError("serverless: it is billed by the request, and no machine is held")
    if not wording(cell).unknown or is_missing(cell):
        return wording("" if is_missing(cell) else cell)
    remark = read_remark(cell)
    is_known = remark.is_understood or remark.says.mode or remark.says.term_months
    reading.asides.append(Aside(f"the kind of price {shown(cell)}", remark if is_known else LIMITING))
    return Wording()


def _with_defaults(reading: Reading, says: Wording, *, has_term: bool) -> Wording:
    """Fill what a price leaves open from the scenario, from the price beside it, or from a title or note."""
    stated, noted = reading.context.stated, reading.context.notes.unit
    if has_term or says.mode in ("spot", "on-demand"):
        stated = Wording(scope=stated.scope, period=stated.period)
    says = first_stated(says, stated)
    if noted.unknown and not (says.scope and says.period):
        raise CellError("the titles and notes name several units; give the row's own in a column named per")
    filled = first_stated(says, replace(noted, currencies=frozenset()))
    if (filled.scope, filled.period or "hour", filled.scale) != (says.scope, says.period or "hour", says.scale):
        reading.unread.append("its unit was taken from a title or note; state reading.price_unit")
    hourly = {column.says.scope for column in reading.layout.prices if column.deal[0] == "on-demand"}
    if hourly == {"gpu"} and not filled.scope and filled.period in ("", "hour"):
        reading.warn("A price has no unit. It was taken to be per GPU, like the on-demand price beside it.")
        return replace(filled, scope="gpu")
    return filled


def per_gpu_hour(reading: Reading, quotes: list[Quote], gpus: float) -> dict[tuple[str, float], float]:
    """The prices in one unit, by their mode and term."""
    chosen: dict[tuple[str, float], float] = {}
    for quote in sorted(quotes, key=lambda quote: (quote.says.scope == "gpu", quote.says.period not in ("", "hour"))):
        heading, says = quote.column.heading, quote.says
        period = says.period or "hour"
        term = max(says.term_months, months_in(1, period) if period in BINDING_PERIODS else 0)
        if not term and (says.mode == "committed" or period == WHOLE_TERM):
            cause = "is a commitment without a term; add a min_term_months column or name it like committed_1y"
            if len(quotes) == 1:
                raise CellError(f"{heading} {cause}")
            reading.warn_of_better(f"A price was left out: {shown(heading)} {cause}.")
            continue
        hours = term * HOURS["month"] if period == WHOLE_TERM else HOURS[period]
        price = quote.amount * (says.scale or 1) / hours / (1 if says.scope == "gpu" else gpus)
        if period == WHOLE_TERM and not says.scope and gpus > 1:
            reading.warn_of_worse("A price per block may be per GPU. Write instance-block or gpu-block under per.")
        if says.mode == "spot" and term:
            reading.warn_of_worse("A spot price has a term. Put the hourly spot price in its own row, with no term.")
        if not term and hours > 1:
            reading.warn(f"A price per {period} was spread over its hours, as if billed by the hour.")
        kind = ("committed" if term else says.mode or "on-demand", term)
        first = chosen.setdefault(kind, price)
        if abs(first - price) > 0.005 + _AGREEMENT * first:
            chosen[kind] = max(first, price)
            if term:
                reading.warn_of_better("Two columns give different prices for one term. Give each price its own row.")
            else:
                reading.warn("Two columns give different prices for the same thing. The higher was used.")
    if not any(chosen.values()):
        raise CellError("none of its prices can be used; check its discount, and give each commitment its term")
    return chosen
