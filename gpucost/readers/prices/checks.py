"""The offers of a sheet held against the market and against each other."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace
from datetime import datetime

from gpucost._text import heading_key, shown
from gpucost.errors import InputError
from gpucost.readers.prices.cells import CellError
from gpucost.readers.prices.context import Reading
from gpucost.readers.prices.units import one_currency
from gpucost.readers.report import Report
from gpucost.records.gpus import canonical_name, specifications
from gpucost.records.offers import Offer

Read = list[tuple[Offer, Reading]]

_ANOTHER_UNIT = 1.9  # times the on-demand price: no seller asks so much more for a commitment


def checked(offer: Offer, reading: Reading, *, is_catalogue: bool) -> Offer:
    """The offer, marked if it is suspect. Prices that do not fit the market or each other are doubts of its row."""
    if is_catalogue:  # whose prices are always for a machine
        offer = replace(offer, is_divided_by_default=False)
    on_demand, spot = offer.on_demand_per_gpu_hour, offer.spot_per_gpu_hour
    committed = [commitment.per_gpu_hour for commitment in offer.commitments]
    is_suspect = is_catalogue and offer.line in reading.context.report.suspect_lines
    for price in offer.implausible_prices:
        sentence = (
            "A price per GPU-hour is implausible. Check the number of GPUs, the currency, and whether the price is per "
            "instance, per GPU or per month."
        )
        detail = f"{price:.4g} {offer.currency} for {offer.gpu}"
        reading.warn(sentence)
        is_low = price < offer.plausible_range[0]
        if is_catalogue:
            is_suspect |= is_low
        elif not offer.is_written_per_gpu_hour:
            doubts = reading.may_be_worse if is_low else reading.may_be_better
            cure = "Correct per or gpus, or confirm it by writing that price with per = gpu-hour."
            doubts.append(f"{sentence} It was read as {detail}. {cure}")
    if on_demand and spot and spot >= on_demand:
        reading.warn("The spot price is not below the on-demand price.")
    if on_demand and any(price > on_demand * 1.02 for price in committed):
        warn = reading.warn_of_better if max(committed) > on_demand * _ANOTHER_UNIT else reading.warn
        warn("A committed price is above the on-demand price. Check its unit, and state it in the heading.")
    savings = [1 - price / on_demand for price in (spot, *committed) if price and on_demand]
    if offer.discount and any(abs(saving - offer.discount) < 0.005 for saving in savings):
        reading.warn_of_worse(
            "A discount may be counted twice: it equals the gap between the row's two prices. Write the prices that "
            "you would pay, and clear the discount."
        )
    return replace(offer, is_suspect=is_suspect)


def doubt_blank_terms(read: Read) -> None:
    """People leave out a seller and its term where they are those of the row above."""
    stated_above: list[str] = []
    for _, reading in read:
        if reading.cell("provider"):
            stated_above = [name for name in ("term", "mode") if reading.cell(name)]
        elif not all(map(reading.cell, stated_above)):
            reading.warn_of_worse("The provider and the term are blank. If they are those above, repeat them.")


def with_currency(read: Read, noted: set[str], place: str) -> Read:
    """Give the offers whose row names no currency that of the sheet's notes and other rows."""
    named = {offer.currency for offer, _ in read if offer.currency} | noted
    filled = []
    for offer, reading in read:
        if not offer.currency:
            try:
                currency = one_currency(named, set())
            except CellError:
                raise InputError(
                    f"{place} {offer.line}: the price has no currency, and the sheet mentions "
                    f"{' and '.join(sorted(named))}. Give each row its three-letter code in a currency column."
                ) from None
            offer = replace(offer, currency=currency or "USD", currency_stated=bool(currency))
            if currency:
                reading.warn(f"A row names no currency, and was taken to be in {currency} like the rest of its sheet.")
            if currency not in ("", "USD") and not noted:
                reading.may_be_worse.append("It names no currency. Give its three-letter code in a currency column.")
        filled.append((offer, reading))
    return filled


def with_cards_told_apart(read: Read) -> Read:
    """A bare name beside the same seller's SXM is another card. It is taken for the PCIe one, which is the slowest."""
    modules = {(heading_key(offer.provider), offer.gpu) for offer, reading in read if reading.form == "sxm"}
    told = []
    for offer, reading in read:
        if not reading.form and (heading_key(offer.provider), offer.gpu) in modules:
            card = canonical_name(f"{offer.gpu.removesuffix(' SXM')} PCIe")
            if card in specifications():
                reading.warn(f"A GPU was read as {card}, as its seller lists the SXM separately. If not, write SXM.")
                offer = replace(offer, gpu=card)
        told.append((offer, reading))
    return told


def latest(read: Read, left_out: list[Reading], report: Report) -> list[Offer]:
    """The offers with their doubts, without repeats, and without those whose prices later rows give anew."""
    dates = defaultdict(set)  # by what a price buys; a date that cannot be read stays text
    for offer, reading in read:
        for kind in _kinds(offer) if reading.cell("as_of") else ():
            dates[kind].add(reading.dated or reading.cell("as_of"))
    ended = {_seller_and_gpu(reading): reading for reading in left_out if reading.dated}
    current: dict[Offer, Offer] = {}
    for offer, reading in read:
        others = [dates[kind] - {reading.dated or reading.cell("as_of")} for kind in _kinds(offer)]
        are_old = [any(_is_later(other, reading.dated) for other in each) for each in others]
        if all(are_old):
            report.skip(offer.line, "superseded by a later price")
            continue
        if any(are_old):
            reading.may_be_worse.append("A later row updates only some of its prices. Put today's prices in one row.")
        if any(isinstance(other, str) for each in others for other in each) or (any(others) and not reading.dated):
            reading.may_be_worse.append("It may be an old price. Write each date like 2026-03-31.")
        other = ended.get(_seller_and_gpu(reading))
        if other and _is_later(other.dated, reading.dated):
            reading.may_be_worse.append(f"Line {other.row.line} may withdraw this offer. Delete the outdated row.")
        offer = replace(
            offer,
            may_be_worse=tuple(dict.fromkeys(reading.may_be_worse)),
            may_be_better=tuple(dict.fromkeys(reading.may_be_better)),
        )
        first = current.setdefault(replace(offer, line=0), offer)
        if first is not offer:
            report.skip(offer.line, f"the same offer as on line {first.line}")
    return list(current.values())


def _seller_and_gpu(reading: Reading) -> tuple[str, str]:
    return heading_key(reading.cell("provider")), canonical_name(reading.cell("gpu") or reading.cell("instance"))


def _is_later(one: object, other: datetime | None) -> bool:
    return isinstance(one, datetime) and other is not None and one > other


def _kinds(offer: Offer) -> list[tuple[object, ...]]:
    """For each of an offer's prices: what it buys, and its mode or term."""
    names = tuple(map(heading_key, (offer.provider, offer.instance, offer.region, offer.fabric)))
    terms = (offer.prepaid_fraction, offer.min_gpus, offer.max_gpus, offer.start_month)
    prices: dict[object, float | None] = {"on-demand": offer.on_demand_per_gpu_hour, "spot": offer.spot_per_gpu_hour}
    prices |= {commitment.term_months: commitment.per_gpu_hour for commitment in offer.commitments}
    return [(names, offer.gpu, offer.gpus, terms, mode) for mode, price in prices.items() if price]


def check_sheet(offers: list[Offer], report: Report, own_gpus: Collection[str]) -> None:
    """Say which GPUs are unknown, and which currencies were found."""
    known = {*specifications(), *own_gpus}
    if unknown := list(dict.fromkeys(offer.gpu for offer in offers if offer.gpu not in known)):
        others = f" and {len(unknown) - 8:,} more" if len(unknown) > 8 else ""
        names = ", ".join(map(shown, unknown[:8]))
        advice = "Their offers are ranked once the scenario gives their speed, or describes them under 'gpus:'."
        report.warn(f"There are no specifications for {names}{others}. {advice}")
    if stated := sorted({offer.currency for offer in offers if offer.currency_stated}):
        report.say(f"Prices are in {' and '.join(stated)}.")
    if not all(offer.currency_stated for offer in offers):
        report.say("Some prices name no currency." if stated else "The sheet names no currency.")
