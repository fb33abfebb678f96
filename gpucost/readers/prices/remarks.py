"""Free text that stands with a price: a remark, a footnote, or words in a cell."""

import re
from dataclasses import dataclass
from datetime import date
from functools import lru_cache

from gpucost.readers.prices.cells import is_missing
from gpucost.readers.prices.units import Wording, wording
from gpucost.records.fabrics import NO_FAST_NETWORK

# Footnote marks. The star in 8*H100 is none.
MARK = re.compile(r"^\\?\*+|\\?\*+(?![*\s]*[A-Za-z]*\d)|[†‡§¹²³⁴⁵⁶⁷⁸⁹]+|\[\^?\w\]|(?:^|(?<=\d) ?)\([a-z\d]\)")
_CLAUSE_END = re.compile(r"[;()\[\]!]|[.,](?!\d)(?<!min\.)|(?:^| )[-–—] ")
_GONE = re.compile(
    r"(?:(?:currently|now|quote|offer|price|is|has) )*(?:sold[- ]out|expired|withdrawn|superseded|cancell?ed"
    r"|discontinued|out of stock|unavailable|(?:not|no longer) (?:available|offered|valid|in stock))\b"
)
_HARMLESS = re.compile(
    r"(?:available|in stock)(?: now)?|active|current|valid|ok|self[- ]serve?(?:ice)?|no spot|secure|community"
    r"|standard|regular"
    r"|no (?:min(?:imum)?|commit(?:ment)?|contract|term)(?: term| required)?|(?:non-?|not |un)(?:interrupt|preempt)ible"
    r"|(?:billed |metered |charged )(?:hourly|per (?:second|minute|hour))|(?:\w+ed )?by the (?:second|minute|hour)"
    r"|(?:per[- ](?:second|minute|hour)|hourly) billing|linux(?:/unix)?"
)
_LEAST = r"(?:min(?:imum)?\.?|at least)(?: order)?(?: of)?"
_MINIMUM = re.compile(rf"{_LEAST} (\d+) ?(gpu|node|instance|server)s?|(\d+)[- ](gpu|node|instance|server)s? {_LEAST}")
_FILLER = re.compile(
    r"\b(?:require[sd]?|needs?|with|only|is|are|all|on(?![- ]?demand)|capacity|tier|and|lock-?in|agreement|deal|based"
    r"|offers|quotes|(?<!per )(?<!/)(?:instance|vm)s?)\b|:"
)
_DEAL = re.compile(
    r"\b(?:spot|pre-?empt\w+|interrupt\w+|evict\w+|low[- ]priority|reserv\w+|commit\w*|contracts?|lock[- ]?in|monthly"
    r"|annual\w*|(?:\d+|one|two|three|five|six|twelve|multi)[- ]?(?:months?|mos?|mths?|years?|yrs?|[ym]|weeks?|wks?))\b"
)
_TERMS = re.compile(
    rf"{_DEAL.pattern}|\b(?:min(?:imum)?|discount|prepa\w+|upfront|sold[- ]out|expired?|unavailable|promo\w*)\b"
    r"|(?:\bper |/)(?:gpu|month|mo|week|block)\b|\b\d+[- ]?days? (?:block|term|min)",
    re.IGNORECASE,
)
_WHEN = (
    r"(?:early |mid[- ]?|late |(?:the )?end of )?(?:\d|[qh][1-4]\b|next\b|spring|summer|autumn|fall|winter"
    r"|(?:jan|feb|mar|apr|may|june?|july?|aug|sept?|oct|nov|dec)(?:r?uary|ch|il|ust|ember|ober)?\b)"
)
_CONDITIONS = (
    # How many
    r"min(?:imum)?|max(?:imum)?|at (?:least|most)|up to|limit\w*|cap(?:ped)?|capacity|quota|stock|moq",
    r"\d+\+? ?(?:x ?)?(?:gpus|cards|nodes?|servers?|instances?|left)",
    r"(?:nodes|servers|volume|^size|(?:cluster|order) size|total gpus): (?:[2-9]|\d\d+)(?![\d.]* ?[gt]i?b)",
    # When
    r"(?:un)?avail\w*|wait ?list\w*|waiting list|lead time|eta|pre-?order|back-?order\w*|coming|sold|withdrawn",
    r"go[- ]?live|hand-?over",
    rf"start(?:s|ing)?|deliver\w*|ready|ramp\w*|until|till|expir\w+|(?:from|after|before|ends?|as of):? {_WHEN}\w*",
    rf"^(?:in |by )?(?=[a-z]){_WHEN}[\d ]*$|first (?:\d|month|year|week)\w*",
    # For whom, and at what further cost
    r"only|requir\w+|must|subject to|provided|unless|if|academic|eligib\w+|new customers?|promo\w*|intro\w*ory|trial",
    r"prepa\w+|up-?front|in advance|deposit|fees?|surcharge|extra|excl\w*|not includ\w+|discount\w*|\d+ ?% off",
    r"best[- ]effort|reclaim\w*|not guaranteed|shared|indicative|per (?:gpu|node|instance|server|month|week)",
    NO_FAST_NETWORK.pattern,
)
_CONDITION = re.compile(rf"\b(?:{'|'.join(_CONDITIONS)})\b")
# Text that is the team's own, or says where a quote came from.
OUR_OWN = re.compile(r"(?i)walk[- ]?away|\b(?:target|budget|ceiling|goal|batna|our (?:max|limit))")
_SOURCE = re.compile(r"\b(?:quot\w+|prices|e-?mail\w*|call|notes) (?:from|as of)\b|\S+@\S+|https?://\S+")
_LAST_DAY = re.compile(r"(?:valid (?:until|till|to)|expir\w+(?: date| on)?):? (\d{4}-\d\d-\d\d)")


@dataclass
class Remark:
    """What a text says. Only clauses that were understood to their last word count."""

    says: Wording = Wording()  # noqa: RUF009  (it is frozen)
    minimum: tuple[int, str] | None = None  # so many of "gpu", or of a word for a whole instance
    is_gone: bool = False  # sold out, expired or withdrawn
    is_understood: bool = True  # every clause was
    may_limit: bool = False  # a clause that was not understood speaks of a quantity, a date or a condition
    deals: tuple[str, ...] = ()  # words in such clauses for a kind of deal, as "spot" and "3 years" are


@lru_cache(maxsize=4096)
def read_remark(text: str) -> Remark:
    """Read free text clause by clause.

    >>> remark = read_remark("interruptible, 30 s notice")
    >>> remark.says.mode, remark.is_understood
    ('spot', False)
    """
    remark = Remark()
    terms = []
    text = _SOURCE.sub("source", text[:2000].lower()).replace("_", " ")
    if (last_day := _LAST_DAY.search(text)) and last_day[1] >= date.today().isoformat():
        text = text.replace(last_day[0], "valid")
    for clause in map(str.strip, _CLAUSE_END.split(text)):
        if is_missing(clause) or _HARMLESS.fullmatch(clause):
            continue
        plain = " ".join(_FILLER.sub(" ", clause).split())
        if gone := _GONE.match(clause):
            remark.is_gone = True
            remark.is_understood &= gone[0] == clause
        elif least := _MINIMUM.fullmatch(plain):
            remark.minimum = (int(least[1] or least[3]), least[2] or least[4])
        elif not wording(plain).unknown and wording(plain).period in ("", "hour", "month"):
            terms.append(plain)
        else:
            remark.is_understood = False
            if not OUR_OWN.search(clause):
                remark.may_limit |= bool(_CONDITION.search(clause))
                remark.deals += tuple(_DEAL.findall(clause))
    remark.says = wording(" ".join(terms))
    # "Spot, sold out" ends one price of a row at most, and "spot; reserved" says two things.
    if remark.says.unknown or (remark.is_gone and remark.says.mode):
        return Remark(minimum=remark.minimum, is_understood=False, may_limit=True)
    return remark


def bears_on_price(text: str) -> bool:
    """Whether free text speaks of spot prices, a term, a minimum or a unit of price."""
    return bool(_TERMS.search(text.replace("_", " ")))


@lru_cache(maxsize=4096)
def split_name(name: str) -> tuple[str, str]:
    """A name, and the words in it that may be terms: all from the first bracket, dash or such word on.

    >>> split_name("Tern (promo)"), split_name("Wren spot"), split_name("Heron Cloud")
    (('Tern', '(promo)'), ('Wren', 'spot'), ('Heron Cloud', ''))
    """
    found = [_TERMS.search(name.replace("_", " ")), re.search(r"[(\[]|(?<= [-–—] )", name)]
    start = min((match.start() for match in found if match), default=len(name))
    return name[:start].strip(" -–—_,:"), name[start:]
