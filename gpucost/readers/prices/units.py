"""What the words around a price say: its currency, what it buys, for how long, and on which terms."""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache

from gpucost.readers.prices.cells import CellError

HOURS = {"second": 1 / 3600, "minute": 1 / 60, "hour": 1, "day": 24, "week": 168, "month": 730, "year": 8760}
BINDING_PERIODS = ("week", "month", "year")  # a price for one of these is owed whole
WHOLE_TERM = "term"  # the period of a price that pays for a whole block

_CODES = (
    "USD EUR GBP CHF JPY CNY CAD AUD NZD SGD HKD TWD INR KRW SEK NOK DKK ISK PLN CZK HUF RON BGN UAH RUB TRY ILS AED "
    "SAR QAR ZAR BRL MXN ARS CLP COP IDR MYR THB VND PHP NGN KES EGP PKR"
)
_SIGNS = {
    "us$": "USD", "ca$": "CAD", "au$": "AUD", "nz$": "NZD", "hk$": "HKD", "nt$": "TWD", "mx$": "MXN", "c$": "CAD",
    "a$": "AUD", "s$": "SGD", "r$": "BRL", "cn¥": "CNY", "jp¥": "JPY", "$": "$", "€": "EUR", "£": "GBP", "¥": "¥",
    "₹": "INR", "₩": "KRW", "₪": "ILS", "₽": "RUB", "₺": "TRY",
}  # fmt: skip
# Signs that several currencies share.
_SHARED = {
    "$": ("USD", "CAD", "AUD", "NZD", "SGD", "HKD", "TWD", "MXN", "ARS", "CLP", "COP"),
    "¥": ("JPY", "CNY"),
    "kr": ("SEK", "NOK", "DKK", "ISK"),
}
_SYNONYMS = {
    "currency": {
        **{code: code.lower() for code in _CODES.split()},
        "EUR": "eur euro euros", "CNY": "cny rmb yuan", "JPY": "jpy yen", "PLN": "pln zł", "INR": "inr rs rupees",
        "$": "dollar dollars", "kr": "kr",
    },
    "scope": {
        "gpu": "gpu gpus card accelerator chip",
        "instance": "instance node server machine vm host system instanz",
    },
    "period": {
        "second": "s sec second", "minute": "minute", "hour": "h hr hrs hour hours hourly stunde std heure hora",
        "day": "day daily", "week": "wk week weekly", "month": "mo mon mth month months monthly pcm monat mois mes",
        "year": "yr year yearly annual annually annum jahr", WHOLE_TERM: "wholeterm",
    },
    "mode": {
        "on-demand": "ondemand od payg",
        "spot": "spot preemptible preemptable interruptible interruptable evictable",
        "committed": "committed commit commitment reserved reservation contract ri cud block",
    },
    "price": {"price": "price prices pricing cost costs rate rates quote quoted preis kosten prix precio prezzo tarif"},
    "scale": {"1000": "k thousand thousands"},
    "filler": {
        "": "per a an each in for the pro par por list effective linux term minimum min us net unit retail consumption",
    },
}  # fmt: skip
_MEANINGS = {
    word: (kind, value) for kind, values in _SYNONYMS.items() for value, text in values.items() for word in text.split()
}
_COUNTS = {"one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6, "twelve": 12}
_PHRASES = {
    r"on[- ]?demand|pay[- ]as[- ]you[- ]go": " ondemand ",
    r"\b\d+ ?(?:to|[-–]) ?(?=\d+[- ]?(?:day|week|wk|mo|year|yr))": " ",  # of a range of terms, the longest counts
    r"pre-emptible|low[- ]priority|(?:can|may) be (?:pre-?empted|interrupted|reclaimed)(?: at any time)?": " spot ",
    r"\bk(?=usd|eur|gbp|chf)|['’]000s?\b|\b000s\b": " k ",
    r"\bnet \d+ days\b|\bblock storage\b": " other ",
    r"savings? plan|committed use|reserved instances?|capacity blocks?": " committed ",
    **{rf"\b{word}[- ](?=day|week|month|year)": f" {count} " for word, count in _COUNTS.items()},
    r"(?:/ ?|\bper |(?<=gpu)-|(?<=instance)-|(?<=node)-)(?:block|term)\b": " wholeterm ",
    r"\bper +(?=\d+[- ]?(?:day|week|wk|month|year))": " wholeterm ",
    r"(?:/|\bper) ?min\b": " minute ",
    r"\b(?:annual|yearly)(?= (?:commit|contract|term|reserv))": " 1 year ",
    r"\bmonthly(?= (?:commit|contract|term|reserv))(?=.*(?:hour|hr))": " 1 month ",
    r"\bweekly(?= (?:commit|contract|term|reserv|block))(?=.*(?:hour|hr))": " 1 week ",
    r"\bno upfront\b|\b(?:excl?|excluding|before|plus)\.? (?:vat|tax)\b": " ",
    r"\b(per)?(gpu|instance|node)(hour|hr|h|month)\b": r" \2 \3 ",
}
_TERM = re.compile(
    r"(?<![\d.,])(\d{3}(?=[- ]?[dw])|\d{1,2}(?:\.\d+)?)[- ]?"
    r"(years?|yrs?|y|months?|mos?|mths?|m|weeks?|wks?|w|days?|(?<![a-z]\d)d)"  # the instance p4d is not four days
    r"(?![a-z])(?: year\b)?"
)
_PERIOD_BY_INITIAL = {"y": "year", "m": "month", "w": "week", "d": "day", "h": "hour"}
_SIGN = re.compile("|".join(("(?<![a-z])" if len(sign) > 1 else "") + re.escape(sign) for sign in _SIGNS))


@dataclass(frozen=True)
class Wording:
    """What a heading, a `per` cell or the text around a price states. Whatever it does not state is empty."""

    currencies: frozenset[str] = frozenset()  # codes, or a sign that several currencies share
    scope: str = ""  # gpu or instance
    period: str = ""  # a key of HOURS, or WHOLE_TERM
    mode: str = ""  # on-demand, spot or committed
    term_months: float = 0
    scale: int = 0  # 1000 for prices in thousands
    names_a_price: bool = False
    unknown: tuple[str, ...] = ()  # words that were not understood, or that contradict each other

    def agrees_with(self, other: "Wording") -> bool:
        """Whether this states all that `other` does. A term is a commitment, and no mode at all is on-demand."""
        mode = "committed" if self.term_months else self.mode or "on-demand"
        return (
            other.mode in ("", mode)
            and other.term_months in (0, self.term_months)
            and other.scope in ("", self.scope or "instance")
            and other.period in ("", self.period or "hour")
        )


def period_in(heading: str) -> str:
    """The unit of time that the heading of a column of terms names, if any."""
    named = re.search(r"month|monat|year|week|day|hour|\b(?:mo|mth|yr|wk|hr)s?\b", heading.lower())
    return _PERIOD_BY_INITIAL[named[0][0]] if named else ""


def first_stated(*sources: Wording) -> Wording:
    """Each matter as the first source to speak of it has it, and every currency that is named."""
    return Wording(
        currencies=frozenset(currency for source in sources for currency in source.currencies),
        scope=next((source.scope for source in sources if source.scope), ""),
        period=next((source.period for source in sources if source.period), ""),
        mode=next((source.mode for source in sources if source.mode), ""),
        term_months=next((source.term_months for source in sources if source.term_months), 0),
        scale=next((source.scale for source in sources if source.scale), 0),
    )


def months_in(count: float, period: str) -> float:
    """The months in so many of a period.

    >>> months_in(3, "year"), months_in(7, "day") == months_in(1, "week") == 168 / 730
    (36.0, True)
    """
    return count * HOURS[period] / HOURS["month"]


@lru_cache(maxsize=4096)
def wording(text: str) -> Wording:
    """Read the words around a price.

    >>> read = wording("Reserved 1-year (€/GPU/hr)")
    >>> read.mode, read.term_months, read.scope, read.period, set(read.currencies)
    ('committed', 12.0, 'gpu', 'hour', {'EUR'})
    """
    text = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=GPU)(?=[A-Z][a-z])|_", " ", unicodedata.normalize("NFKC", text)).lower()
    found: dict[str, set[str]] = {kind: set() for kind in _SYNONYMS}
    found["currency"] = {_SIGNS[sign] for sign in _SIGN.findall(text)}
    text = _SIGN.sub(" ", text)
    for phrase, word in _PHRASES.items():
        text = re.sub(phrase, word, text)
    terms = {months_in(float(count), _PERIOD_BY_INITIAL[unit[0]]) for count, unit in _TERM.findall(text)}
    unknown = ["several terms"] if len(terms) > 1 else []
    for word in re.findall(r"[^\W\d]+|\d+|[^\w\s/()\[\].,:*†-]", _TERM.sub(" ", text)):
        if word in _MEANINGS:
            kind, value = _MEANINGS[word]
            found[kind].add(value)
        else:
            unknown.append(word)
    unknown += [" and ".join(sorted(found[kind])) for kind in ("scope", "period", "mode") if len(found[kind]) > 1]
    return Wording(
        currencies=frozenset(found["currency"]),
        scope=min(found["scope"], default=""),
        period=min(found["period"], default=""),
        mode=min(found["mode"], default=""),
        term_months=max(terms, default=0),
        scale=max(map(int, found["scale"]), default=0),
        names_a_price=bool(found["price"]),
        unknown=tuple(unknown),
    )


def currencies_in(text: str) -> set[str]:
    """The currencies that a sentence names. Codes count only in capitals, since "try" and "cop" are also words."""
    words = re.findall(rf"\b(?:{_CODES.replace(' ', '|')}|(?i:euros?|eur|usd|gbp|chf))\b", text)
    return {_MEANINGS[word.lower()][1] for word in words} | {_SIGNS[sign] for sign in _SIGN.findall(text.lower())}


def one_currency(named: set[str], context: set[str]) -> str:
    """The code that all of `named` agree on, or nothing if it is empty. `context` may settle a shared sign.

    >>> one_currency({"$"}, set()), one_currency({"$", "CAD"}, set()), one_currency({"¥"}, {"JPY"})
    ('USD', 'CAD', 'JPY')
    """
    if not named:
        return ""
    possible = set.intersection(*(set(_SHARED.get(each, (each,))) for each in named))
    if not possible:
        raise CellError(f"the row is in both {' and '.join(sorted(named))}; give it one currency")
    possible = possible & context or possible
    if len(possible) > 1 and "USD" not in possible:
        raise CellError(f"{min(named)} could be {' or '.join(sorted(possible))}; add a currency column with the code")
    return "USD" if "USD" in possible else possible.pop()
