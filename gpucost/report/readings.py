"""A file as it was read: its offers, and what was understood or skipped."""

from collections.abc import Iterable

from gpucost._html import Html, bullets, table
from gpucost._text import lines_text
from gpucost._words import count, money, number, term_length
from gpucost.records.offers import UNUSED_COLUMNS, Offer, PriceSheet
from gpucost.records.reading import Reading


def offer_table(offers: Iterable[Offer]) -> Html:
    header = ("Provider", "GPUs", "On-demand", "Spot", "Committed", "Instance", "Region", "Date")
    offers = list(offers)
    if not any(map(commercial_terms, offers)):
        return table(header, map(_offer_row, offers))
    return table((*header, "Terms"), [(*_offer_row(offer), commercial_terms(offer)) for offer in offers])


def commercial_terms(offer: Offer) -> str:
    terms = []
    if offer.discount:
        terms.append(f"after {number(100 * offer.discount, 4)}% off")
    if offer.prepaid_fraction:
        terms.append(f"{number(100 * offer.prepaid_fraction, 4)}% prepaid")
    if offer.min_gpus:
        terms.append(f"at least {count(offer.min_gpus, 'GPU')}")
    if offer.max_gpus:
        terms.append(f"at most {count(offer.max_gpus, 'GPU')}")
    if offer.start_month:
        terms.append(f"starts in {count(offer.start_month, 'month')}")
    return "; ".join(terms)


def _offer_row(offer: Offer) -> tuple[str, ...]:
    def price(value: float | None) -> str:
        return "–" if value is None else money(value, offer.currency)

    terms = [f"{price(term.per_gpu_hour)} for {term_length(term.term_months)}" for term in offer.commitments]
    return (
        offer.provider,
        f"{offer.gpus:g} × {offer.gpu}",
        price(offer.on_demand_per_gpu_hour),
        price(offer.spot_per_gpu_hour),
        ", ".join(terms),
        offer.instance,
        offer.region,
        str(offer.as_of or ""),
    )


def reading_report(sheet: Reading) -> Html:
    """What was understood of a file, its warnings, and the lines that were skipped. It quotes any cell."""
    items = list(sheet.understood)
    items += [f"Warning: {warning}" for warning in sheet.warnings]
    items += _by_text("Skipped", [(row.line, row.reason) for row in sheet.skipped])
    if isinstance(sheet, PriceSheet):
        items += _by_text("Not read on", [(offer.line, text) for offer in sheet.offers for text in offer.unread])
    return bullets(items + to_mend(sheet))


def to_mend(sheet: Reading) -> list[str]:
    """What a scenario, or an answer, would refuse in a file."""
    if not isinstance(sheet, PriceSheet):
        return [f"A scenario refuses this file until it is corrected: {text}" for text in sheet.refusals]
    better = [(offer.line, text) for offer in sheet.offers for text in offer.may_be_better]
    better += [(row.line, "The row holds a price, and was skipped.") for row in sheet.skipped if row.is_mendable]
    worse = [(offer.line, text) for offer in sheet.offers for text in offer.may_be_worse]
    before_sheet = _by_text("A scenario refuses this sheet until you correct", better)
    return before_sheet + _by_text("No answer can use the quote until you correct", worse)


def forwarded_report(sheet: PriceSheet) -> Html:
    """The same for a page that others see. It points to the lines, and quotes nothing that was not used."""
    items = [sentence for sentence in sheet.understood if UNUSED_COLUMNS not in sentence]
    items += [f"Warning: {note}" for note in sheet.warnings]
    if sheet.skipped:
        items.append(f"Skipped: {lines_text(row.line for row in sheet.skipped)}. gpucost inspect tells why.")
    if unread := [offer.line for offer in sheet.offers if offer.unread]:
        items.append(f"Some text on {lines_text(unread)} was not used. gpucost inspect shows it.")
    return bullets(items)


def _by_text(start: str, entries: Iterable[tuple[int, str]]) -> list[str]:
    """Each text once, with all its lines."""
    lines_by_text: dict[str, list[int]] = {}
    for line, text in entries:
        lines_by_text.setdefault(text, []).append(line)
    return [f"{start} {lines_text(lines)}: {text}" for text, lines in lines_by_text.items()]
