"""The assumptions behind a chapter, and the prices as they were read."""

from collections.abc import Iterable
from datetime import date
from typing import Any

from gpucost._words import count, large, listed, money, number
from gpucost.readers.histories import Reading
from gpucost.readers.offers import Offer, PriceSheet
from gpucost.report.html import NOTHING, Html, bullets, code, folded, prose, strong, table
from gpucost.scenario import Scenario
from gpucost.scenario.fields import ALTERNATIVES
from gpucost.scenario.logs import FILES, NAMED_AFTER_HOSTS
from gpucost.scenario.model import plain
from gpucost.scenario.schema import keys

_MOST_ROWS = 500
_STALE_DAYS = 90


def value_text(value: Any, unit: str, currency: str) -> str:
    if not value and isinstance(value, list):
        return "none"
    if isinstance(value, dict):
        return "; ".join(f"{name}: {value_text(inner, unit, currency)}" for name, inner in value.items())
    if isinstance(value, list) and not isinstance(value[0], str):  # low, likely and high
        low, high = (
            value_text(end, unit.partition(" ")[0] * unit.startswith(("%", "money")), currency) for end in value[::2]
        )
        return value_text(value[1], unit, currency) + f" ({low} to {high})" * (low != high)
    if isinstance(value, list):
        return ", ".join(value_text(inner, unit, currency) for inner in value)
    if isinstance(value, bool | str):
        return value if isinstance(value, str) else "yes" if value else "no"
    if unit.startswith("%"):
        return f"{number(100 * value, 4)}{unit}"
    if unit.startswith("money"):
        return money(value, currency, exact=value >= 1).removesuffix(".00") + unit.removeprefix("money")
    return f"{large(value) if value >= 1e9 else number(value, 9)} {unit}".strip()


def assumptions(scenario: Scenario, main: Iterable[str], more: Iterable[str] = ()) -> Html:
    """The inputs that decide the answer, then the rest folded away. In `more`, a section's name stands for its keys."""
    first = list(main)
    rest = [key for name in more for key in keys() if f"{key}.".startswith(f"{name}.") and key not in first]
    first = [key for key in first if scenario.value(key) is not None]
    replaced = {number for file, number in ALTERNATIVES if file in FILES and scenario.value(file)}
    first, rest = ([key for key in names if key not in replaced or scenario.given(key)] for names in (first, rest))

    def rows(names: list[str]) -> Html:
        return table(("Input", "Value", "Origin", "Key"), [_row(scenario, name) for name in names])

    given = sum(map(scenario.given, rest))
    summary = count(len(rest), "further input") + (f", {given} of them yours" if given else "")
    return rows(first) + (folded(summary, rows(rest)) if rest else NOTHING) + prose(price_age(scenario))


def _row(scenario: Scenario, name: str) -> tuple[str, ...]:
    key, value = keys()[name], plain(scenario.value(name))
    value = float(f"{value:.3g}") if scenario.origin(name) == "measured" else value
    text = f"not given: {key.unset}" if value is None else value_text(value, key.unit, scenario.currency)
    if value and name in NAMED_AFTER_HOSTS:
        text = count(len(value) if isinstance(value, list) else 1, "file")
    origin = "measured" if name in FILES else scenario.origin(name)
    return key.label, text, strong(origin) if scenario.given(name) else "default", code(name)


def price_age(scenario: Scenario, today: date | None = None) -> str:
    offers, today = scenario.loaded.offers, today or date.today()
    source = f"Prices come from {scenario.prices.name}" if scenario.prices else "Prices are the book's list prices"
    source += " and the book's list" if scenario.prices and scenario.include_list_prices else ""
    dates = sorted(offer.as_of for offer in offers if offer.as_of)
    if not dates:
        return f"{source}, which gives no dates, so their age is unknown."
    span = str(dates[0]) if dates[0] == dates[-1] else f"{dates[0]} to {dates[-1]}"
    undated = f" ({count(len(offers) - len(dates), 'offer')} undated)" if len(dates) < len(offers) else ""
    days = (today - dates[0]).days
    age = f"the oldest was {count(days, 'day')} old" if days >= 0 else "all were dated in the future"
    if not days:
        return f"{source}, dated {span}{undated}, the day this page was built."
    advice = " GPU prices move within months: get fresh quotes before you spend." if days > _STALE_DAYS else ""
    return f"{source}, dated {span}{undated}; {age} when this page was built on {today}.{advice}"


def offer_table(offers: Iterable[Offer]) -> Html:
    def price(value: float | None, offer: Offer) -> str:
        return "–" if value is None else money(value, offer.currency)

    def row(o: Offer) -> tuple[str, ...]:
        terms = ", ".join(f"{price(c.per_gpu_hour, o)} for {count(c.term_months, 'month')}" for c in o.commitments)
        prices = price(o.on_demand_per_gpu_hour, o), price(o.spot_per_gpu_hour, o)
        return o.provider, f"{o.gpus:g} × {o.gpu}", *prices, terms, o.instance, o.region, str(o.as_of or "")

    header = ("Provider", "GPUs", "On-demand", "Spot", "Committed", "Instance", "Region", "Date")
    return table(header, map(row, offers))


def reading_report(sheet: PriceSheet | Reading) -> Html:
    by_reason: dict[str, list[str]] = {}
    for skipped in sheet.skipped:
        by_reason.setdefault(skipped.reason, []).append(str(skipped.line))
    skips = [f"Skipped line{'s' * (len(at) > 1)} {listed(at, 12)}: {reason}" for reason, at in by_reason.items()]
    return bullets([*sheet.understood, *(f"Warning: {warning}" for warning in sheet.warnings), *skips])


def sheet_notes(scenario: Scenario, where: str = "at the end of this page") -> list[str]:
    sheet = scenario.loaded.sheet
    if not sheet or not (sheet.skipped or sheet.warnings):
        return []
    faults = listed(
        count(len(found), noun)
        for found, noun in ((sheet.warnings, "warning"), (sheet.skipped, "skipped row"))
        if found
    )
    return [f"Reading your sheet gave {faults}, listed {where}.", *sheet.warnings[:3]]


def prices_as_read(scenario: Scenario) -> Html:
    """The scenario's offers, and how its sheet was understood."""
    offers, sheet = scenario.loaded.offers, scenario.loaded.sheet
    cut = f"These are the first {_MOST_ROWS}; gpucost inspect lists them all." if len(offers) > _MOST_ROWS else ""
    listing = folded(f"{count(len(offers), 'offer')}, per GPU-hour", prose(cut) + offer_table(offers[:_MOST_ROWS]))
    return (folded("How your sheet was understood", reading_report(sheet)) if sheet else NOTHING) + listing


def mode_text(mode: str, term_months: float | None = None) -> str:
    if mode != "committed" or term_months is None:
        return mode.replace("_", "-")
    return f"{term_months / 12:g}-year term" if term_months % 12 == 0 else f"{term_months:g}-month term"
