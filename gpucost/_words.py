"""Numbers as words, the same on every page. Standard library only: explorers use it too."""

import math
from collections.abc import Callable, Iterable
from typing import SupportsFloat

SIGNS = {"USD": "$", "EUR": "€", "GBP": "£"}
DAYS_FROM_HOURS = 2000  # a time this long is written in days
_DUST = 1e-9  # anything smaller is what arithmetic left of a zero


def number(value: SupportsFloat, digits: int = 3) -> str:
    """A number to a few significant digits.

    >>> number(12345.6), number(0.012345), number(2.0)
    ('12,300', '0.0123', '2')
    """
    x = float(value)
    if not math.isfinite(x):
        return "without limit"
    if abs(x) < _DUST:
        return "0"
    places = digits - 1 - math.floor(math.log10(abs(x)))
    text = f"{round(x, places):,.{max(places, 0)}f}".replace("-", "−")
    return text.rstrip("0").rstrip(".") if "." in text else text


def _digits_apart(value: float, beside: SupportsFloat | None, show: Callable[[float], str]) -> int | None:
    """The digits that tell a figure from the one that it is judged against, where `show` would make them the same."""
    if beside is None:
        return None
    rounded = float(beside) * (1 + _DUST)  # a whole number may be shown in full, and this one is not
    if show(value) not in (show(float(beside)), show(rounded)):
        return None
    return next((digits for digits in (3, 4, 5) if number(value, digits) != number(beside, digits)), None)


def large(value: SupportsFloat) -> str:
    """A count, with millions and above in words.

    >>> large(5e10), large(1234)
    ('50 billion', '1,230')
    """
    x = float(value)
    for size, name in ((1e12, "trillion"), (1e9, "billion"), (1e6, "million")):
        if size * 0.9995 <= abs(x) < math.inf:
            return f"{number(x / size)} {name}"
    return number(x)


def money(value: SupportsFloat, currency: str, *, exact: bool = False, beside: SupportsFloat | None = None) -> str:
    """An amount: to the cent below 100 or if `exact`, and else to three digits, which is all an estimate deserves.

    >>> money(3.5, "USD"), money(12345, "EUR"), money(-1003.68, "CHF", exact=True)
    ('$3.50', '€12,300', '−CHF 1,003.68')
    >>> money(1.4e6, "USD"), money(2e7, "USD")
    ('$1.40 million', '$20.0 million')

    Here and below, `beside` is a figure that this one is judged against. Rounding will not move it onto that.

    >>> money(2.996, "USD", beside=3), money(10_020, "USD", beside=10_000), money(3, "USD", beside=2.996)
    ('$2.996', '$10,020', '$3.00')
    """
    x = float(value)
    if not math.isfinite(x):
        return "without limit"
    amount = f"{abs(x):,.2f}" if exact else _rounded_amount(abs(x))
    if digits := _digits_apart(x, beside, lambda other: money(other, currency)):
        amount = _finer_amount(abs(x), digits)
    minus = "−" if x < -_DUST else ""
    return minus + SIGNS.get(currency, currency + " ") + amount


def _finer_amount(size: float, digits: int) -> str:
    """Never with fewer places than the cents."""
    if size >= 100:
        return number(size, digits)
    return max(f"{size:.2f}", number(size, digits), key=len)


def _rounded_amount(size: float) -> str:
    if size <= _DUST:
        return "0"
    if size < 0.1 and float(number(size, 2)) != round(size, 2):  # cents would hide a digit
        return number(size, 2)
    if size < 99.995:
        return f"{size:,.2f}"
    amount = large(size)
    digits, _, word = amount.partition(" ")
    if word and len(digits) < 4:  # 1.4 million would look rougher than its neighbours
        places = 3 - len(digits.partition(".")[0])
        return f"{float(digits):.{places}f} {word}"
    return amount


def percent(value: SupportsFloat, places: int | None = None, *, beside: SupportsFloat | None = None) -> str:
    """A fraction as a percentage that never rounds to a false 0% or 100%.

    >>> percent(0.456), percent(0.0123), percent(0.9996), percent(0)
    ('46%', '1.2%', 'over 99.9%', '0%')
    >>> percent(0.00115, beside=0.001), percent(0.104, beside=0.1), percent(0.456, beside=0.1)
    ('0.115%', '10.4%', '46%')
    """
    x = 100 * float(value)
    if not math.isfinite(x):
        return "without limit"
    if digits := _digits_apart(float(value), beside, percent):
        return f"{number(x, digits)}%"
    if 1e-7 < x < 0.05:
        return "under 0.1%"
    if 99.95 <= x < 100 - 1e-7:
        return "over 99.9%"
    if places is None:
        near_an_end = abs(x) < 9.95 or 99.5 <= x < 100
        text = f"{x:,.1f}".removesuffix(".0") if near_an_end else f"{x:,.0f}"
    else:
        text = f"{x:,.{places}f}"
    return text.replace("-", "−") + "%"


def chance(share: SupportsFloat, trials: int = 1000, *, beside: SupportsFloat | None = None) -> str:
    """A share of simulated runs. Having seen none, or all, does not make it certain.

    >>> chance(0.25), chance(0), chance(0, trials=200), chance(1)
    ('25%', 'under 0.1%', 'under 0.5%', 'over 99.9%')
    """
    least = max(1 / trials, 0.001)
    if float(share) < least:
        return f"under {percent(least)}"
    if float(share) > 1 - least:
        return f"over {percent(1 - least, places=1)}"
    return percent(share, beside=beside)


def count(value: SupportsFloat, noun: str) -> str:
    """A number and its noun.

    >>> count(1, "GPU"), count(1024, "GPU"), count(2.54, "day")
    ('1 GPU', '1,024 GPUs', '2.54 days')
    """
    x = float(value)
    text = f"{x:,.0f}" if x.is_integer() else number(x)
    return f"1 {noun}" if text == "1" else f"{text} {noun}s"


def duration(hours: SupportsFloat, *, beside: SupportsFloat | None = None) -> str:
    """A length of time in the unit that suits it.

    >>> duration(0.01), duration(0.5), duration(50.2), duration(1344), duration(4800)
    ('36 s', '30 min', '50.2 h', '1,344 h', '200 days')
    >>> duration(168.2, beside=168), duration(1006.7, beside=1008)
    ('168.2 h', '1,007 h')
    >>> duration(720, beside=2400)
    '30 days'
    """
    x = float(hours)
    if not math.isfinite(x):
        return "never"
    if digits := _digits_apart(x, beside, duration):
        return f"{number(x, digits)} h"
    if abs(x) < 0.025:
        return f"{number(x * 3600, 2)} s"
    if abs(x) < 1.6:
        return f"{number(x * 60, 2)} min"
    if beside is not None and 48 <= x < DAYS_FROM_HOURS <= float(beside) < 3 * 8760:
        return f"{number(x / 24)} days"
    if abs(x) < DAYS_FROM_HOURS and x.is_integer():  # as someone stated it
        return f"{number(x, 4)} h"
    if abs(x) < DAYS_FROM_HOURS:
        return f"{number(x)} h"
    if x < 3 * 8760:
        return f"{number(x / 24)} days"
    return f"{large(x / 8760)} years"


def times(value: SupportsFloat, *, beside: SupportsFloat | None = None) -> str:
    """A ratio.

    >>> times(1.284), times(27.3)
    ('1.28×', '27×')
    """
    x = float(value)
    if not math.isfinite(x):
        return "without limit"
    if digits := _digits_apart(x, beside, times):
        return f"{number(x, digits)}×"
    if x < 3.995 and round(x, 2) not in (2, 3):
        return f"{x:.2f}×"
    return f"{number(x, 2)}×"


def span(low: str, high: str) -> str:
    """A range, from its ends in words.

    >>> span("2 h", "3 h"), span("15 min", "15 min")
    ('2 h to 3 h', 'about 15 min')
    """
    return f"about {low}" if low == high else f"{low} to {high}"


def _in_whole_units(months: float) -> tuple[float, str]:
    """A term in the longest unit of which it is a whole number, or else in months."""
    for unit, hours in (("month", 730), ("week", 168), ("day", 24), ("hour", 1)):
        units = round(months * 730 / hours, 6)
        if units % 1 == 0 and (unit != "hour" or months < 1):
            return units, unit
    return months, "month"


def term_length(months: float) -> str:
    """The length of a contract.

    >>> term_length(12), term_length(336 / 730), term_length(36 / 730)
    ('12 months', '2 weeks', '36 hours')
    """
    return count(*_in_whole_units(months))


def term_text(months: float) -> str:
    """A contract, by its length.

    >>> term_text(36), term_text(6), term_text(1.5), term_text(168 / 730), term_text(240 / 730)
    ('3-year term', '6-month term', '1.5-month term', '1-week term', '10-day term')
    """
    if months % 12 == 0:
        return f"{months / 12:g}-year term"
    units, unit = _in_whole_units(months)
    return f"{units:g}-{unit} term"


def listed(items: Iterable[str], most: int = 6) -> str:
    """Names in a sentence.

    >>> listed("abc"), listed("abc", most=2)
    ('a, b and c', 'a, b and 1 more')
    """
    names = list(items)
    if len(names) > most:
        names = [*names[:most], f"{len(names) - most} more"]
    if len(names) < 2:
        return "".join(names)
    return f"{', '.join(names[:-1])} and {names[-1]}"


def mode_text(mode: str, term_months: float | None = None) -> str:
    """A way to pay: on-demand, spot, or a term."""
    if mode != "committed" or term_months is None:
        return mode.replace("_", "-")
    return term_text(term_months)
