"""What each column of a table holds."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from gpucost._text import heading_key, shown
from gpucost.readers.prices.cells import CellError, Row, is_missing
from gpucost.readers.prices.remarks import MARK, OUR_OWN, bears_on_price
from gpucost.readers.prices.units import Wording, period_in, wording
from gpucost.records.fabrics import family_of
from gpucost.records.gpus import is_gpu

# Patterns for headings as `heading_key` gives them. Where a sheet has two for one field, the earlier one is taken.
_HEADINGS = {
    "provider": "(cloud)?provider(name)? cloud vendor(name)? supplier csp company seller platform anbieter "
    "fournisseur proveedor",
    "gpu": "(gpu|accelerator)(type?|modell?|name|slug) gpu accelerator (graphics)?card chip hardware",
    "gpus": "gpus (gpu|accelerator|card)s?(count|qty|quantity|num|#|anzahl) accelerators cards nodesize "
    "(n|num|no|number|#|anzahl)(of)?gpus? gpus?(per|in)?(instance|node|server|vm|unit|machine|host|pod|box)",
    "quantity": "count qty quantity anzahl",
    "instance": "instance(type|name)? armskuname machine(type)? vm(size|type)? sku shape flavou?r nodetype server "
    "offer plan product (sku|meter|product)?name instanz",
    "region": "region(name|code)? armregionname location datacent(er|re) (availability)?zone site standort",
    "per": "per units? (price|pricing|billing)unit (price|billed)per unitofmeasure uom (price)?basis "
    "(billing)?period einheit",
    "mode": "(pricing|billing)model (pricing|price|purchase|billing|rate|capacity|offer|term)type purchaseoption "
    "mode market lifecycle",
    "currency": "currency(code)? ccy curr? wahrung devise moneda",
    "term": "(min|minimum|reservation|reserved)?(term(months|years|weeks|days|length)?|months) min(weeks|days) "
    "(min|minimum)commit(ment)? (commitment|contract)(months|term|period|length|duration)? leasecontractlength "
    "block(length|weeks|days)? (mindest)?laufzeit",
    "prepaid": "prepaid(fraction|share)? prepay(ment)? (paid)?upfront(payment)?",
    "fabric": "(network)?fabric interconnect network(ing)?",
    "as_of": "asof(date)? (quote|price|effective|snapshot)?date dated quoted(on)? (last)?(updated|checked) "
    "validfrom datum datequoted timestamp snapshot retrieved",
    "memory": "(total)?(gpumemory|gpuram|gpumem|vram)(gi?b)? (memory|vram)pergpu",
    "variant": "(gpu)?(variant|formfactor) gpu(interface|form)",
    "discount": "discount(percent|percentage|pct)? rabatt",
    "min_gpus": "min(imum)?(commit(ment)?)?(gpus|gpucount|quantity|qty) gpusmin(imum)?",
    "max_gpus": "max(imum)?(gpus|gpucount|quantity|qty) gpusmax(imum)?",
    "start_month": "startmonth starts?inmonths",
}
# "Discount (spot)" and "Max GPUs (per node)" are something else, so brackets count in these.
_EXACT_FIELDS = ("discount", "min_gpus", "max_gpus", "start_month")
_VAGUE_GPU_HEADINGS = ("model", "type", "gpus", "accelerators", "product")
_VAGUE_TERM_HEADING = re.compile(r"(?i)(?:duration|length|years|commit)\W*(?:days|weeks|months|years|yrs)?\W*")
_VAGUE_NETWORK_HEADING = re.compile(
    r"(?P<whose>compute|cluster|backend|internode|gpu)?network(ing)?(?P<detail>bandwidth|speed|type)?"
)
_WITHIN_A_NODE = re.compile(r"(?i)nvlink|nvswitch|pci-?e|sxm")
_VAGUE_MODE_HEADING = re.compile(r"(?i)type|pricing|billing|tier|kind|option|plan|deal|duration|length|lease|rental")
REMARKS = re.compile(r"(?i)^$|note|remark|comment|detail|descr|condition|terms|bemerk")
PRIVATE = "private"  # the heading of a column that is never read
_HARMLESS = re.compile(
    r"^(?:#|no\.?|nr|row|os|country|city)$|cpu|flops|\b(?:v?ram|mem|memory|cores|disks?|storage|ssd|nvme|url|link"
    r"|website|sources?|contact|e-?mail|phone|arch|architecture|generation|id|ref|reference|bandwidth|nvlink|tdp"
    r"|watts|power|kind|providers|rating|score|rank)\b"
)
VARIANT = re.compile(r"(?i)(?:\d\d ?gb )?(?:sxm\d?|pci-?e|nvl|hgx)(?:[- ]\d\d ?gb)?")
WHOLE_NUMBER = re.compile(r"\d+(?:\.0+)?")  # pandas writes 12.0 in a column with blanks
_AMOUNT = re.compile(r"\W*(?:\d+[.,]\d.*|(?!20\d\d)\d+k?\W*)")
_DATE = re.compile(r"20\d\d-\d\d(?:-\d\d.*)?|\d\d?[/.]\d\d?[/.]20\d\d")
_OTHER_DATES = re.compile(
    r"(?i)until|till|\bto\b|expir|end|start|avail|valid|deliver|from|due|launch|release|eta|live|handover"
)
_MOST_YEARS = 5  # of any usual contract
_BY_CELLS = 100  # the rank of a column that is known by its cells, which is after any that is known by its heading
_BEFORE_NETWORK = 1.5  # a rank between those of "Interconnect" and "Network"
FLAGS = {"true": True, "yes": True, "y": True, "false": False, "no": False, "n": False}


@dataclass(frozen=True)
class PriceColumn:
    """A column of prices, and what its heading says about them."""

    index: int
    heading: str
    says: Wording
    remark: str  # what another row of headings adds, if that was not understood

    @property
    def deal(self) -> tuple[str, float]:
        """Its mode and term."""
        return "committed" if self.says.term_months else self.says.mode or "on-demand", self.says.term_months


@dataclass(frozen=True)
class Layout:
    """The columns of one table."""

    headings: tuple[str, ...]
    fields: dict[str, int]
    prices: tuple[PriceColumn, ...]
    unused: tuple[int, ...]
    terms_may_be_years: bool


@lru_cache(maxsize=4096)
def _match(heading: str) -> tuple[str, int]:
    """The field that a heading is known for, and the place of its pattern among those of that field."""
    heading = MARK.sub("", heading[:200])
    for key in (heading_key(heading), heading_key(re.sub(r"[(\[].*?[)\]]|^# ", "", heading))):
        for field, patterns in _HEADINGS.items():
            if field in _EXACT_FIELDS and (key != heading_key(heading) or wording(heading).currencies):
                continue
            for place, pattern in enumerate(patterns.split()):
                if re.fullmatch(pattern, key) and not (field == "gpus" and re.search(r"(?i)\((min|max)", heading)):
                    return field, place
    return "", 0


def field_of(heading: str) -> str:
    """The field that a heading is known for, if any."""
    return "" if is_price(heading) else _match(heading)[0]


@lru_cache(maxsize=4096)
def is_price(heading: str) -> bool:
    """Whether a heading is that of a column of prices."""
    says = wording(MARK.sub("", heading[:200]))
    if says.unknown:
        return False
    if field := _match(heading)[0]:
        return bool(says.currencies) or (field == "gpu" and "(" in heading and says.names_a_price)
    is_per_something = says.scope and re.match(r"(?i)per|/", heading)
    has_period = says.period and heading_key(heading) not in ("month", "year", "day", "week", "hours", "hrs", "s")
    return bool(
        says.names_a_price or says.mode or says.term_months or says.currencies or has_period or is_per_something
    )


def hints_at_price(heading: str) -> bool:
    """Whether a heading that is not understood may be that of another price, or of a discount."""
    says = wording(heading)
    speaks_of_price = says.names_a_price or says.mode or says.currencies or says.term_months or says.period == "month"
    is_cheaper = re.search(r"(?i)discount|rabatt|rebate|negotiat|agreed", heading)
    return bool(speaks_of_price or is_cheaper) and not is_harmless(heading)


@lru_cache(maxsize=4096)
def is_harmless(heading: str) -> bool:
    """Whether a column that is not used is the team's own, or describes the machine or the source."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", heading).lower()
    if words == PRIVATE or OUR_OWN.search(words):
        return True
    is_about_money = re.search(r"price|cost|fee|[$€£]", words)
    return bool(_HARMLESS.search(words) or field_of(heading) in ("region", "as_of")) and not is_about_money


def is_amount(cell: str) -> bool:
    """Whether a cell holds a number, as a heading does not."""
    return bool(_AMOUNT.fullmatch(cell))


def names_gpu(cells: Sequence[str]) -> bool:
    """Whether a row has a heading for the GPU."""
    return any(field_of(cell) == "gpu" or heading_key(cell) in _VAGUE_GPU_HEADINGS for cell in cells)


def names_price(cells: Sequence[str]) -> bool:
    """Whether a row has a heading for a price."""
    return not any(map(is_amount, cells)) and any(map(is_price, cells))


def header_score(cells: Sequence[str]) -> int:
    """How many headings a row has, or 0 if it lacks one for a price, or one for the GPU or the instance."""
    if not names_price(cells) or not (names_gpu(cells) or "instance" in map(field_of, cells)):
        return 0
    return sum(bool(field_of(cell)) or is_price(cell) for cell in cells)


def may_be_header(cells: Sequence[str]) -> bool:
    """For a sheet whose GPUs or prices show only in another row of headings, or in the cells."""
    if any(map(is_amount, cells)) or len(set(cells) - {""}) < 2:
        return False
    if any(is_gpu(cell) and wording(cell).names_a_price for cell in cells):  # such as "H100 price"
        return True
    return not cells[0] or names_gpu(cells) or any(field_of(cell) in ("provider", "gpus") for cell in cells)


def layout_of(header: Row, rows: Sequence[Row]) -> Layout:
    """Match the headings to fields, and other columns by their cells. Two columns for one thing raise CellError."""
    headings = header.cells
    values = [{row.at(index) for row in rows} - {""} for index in range(len(headings))]
    taken: dict[object, int] = {}  # by field, or by what a price is for

    def take(role: object, index: int) -> None:
        first = taken.setdefault(role, index)
        if any(row.at(first) != row.at(index) for row in rows):
            both = f"{shown(headings[first])} and {shown(headings[index])}"
            raise CellError(f"the columns {both} seem to hold the same thing, and they differ. Remove or rename one")

    roles = [_role(heading, cells, headings) for heading, cells in zip(headings, values, strict=True)]
    places: dict[str, float] = {}
    for (field, place), index in sorted((role, index) for index, role in enumerate(roles) if role[0]):
        if places.setdefault(field, place) == place and (place < _BY_CELLS or field not in taken):
            take(field, index)
    if any(is_price(heading) and re.search("(?i)net|effective|quoted|final", heading) for heading in headings):
        taken.pop("discount", None)  # such a price may have had it taken off already
    fields = {str(field): index for field, index in taken.items()}
    prices = []
    for index, heading in enumerate(headings):
        # Of two rows of headings, one may be enough to show a price.
        part = next(filter(is_price, (heading, *heading.split(" / "))), "")
        if part and index not in fields.values():
            column = PriceColumn(index, part, wording(MARK.sub("", part)), heading.replace(part, "").strip(" /"))
            take((column.deal, column.says.period or "hour", column.says.scope == "gpu"), index)
            prices.append(column)
    used = {*fields.values(), *(column.index for column in prices)}
    unused = tuple(sorted(set(range(len(headings))) - used))
    may_be_years = "term" in fields and _may_be_years(headings[fields["term"]], values[fields["term"]])
    return Layout(headings, fields, tuple(prices), unused, may_be_years)


def _may_be_years(heading: str, cells: set[str]) -> bool:
    """Terms of 1 and 3 are as likely years as months, unless the heading or a 12 beside them settles it."""
    counts_months = any(WHOLE_NUMBER.fullmatch(cell) and float(cell) > _MOST_YEARS for cell in cells)
    return not counts_months and not period_in(heading)


def _role(heading: str, cells: set[str], headings: Sequence[str]) -> tuple[str, float]:
    """A column's field, and its rank among other columns for that field."""
    field = field_of(heading)
    if heading.lower() == PRIVATE:
        return "", 0
    if heading.lower() == "commit" and all(re.fullmatch(r"[\da-f]{7,40}", cell) for cell in cells):
        return "source", 0  # git's, in a history of prices
    if cells and wording(heading).mode == "spot" and (cells == {"0", "1"} or set(map(str.lower, cells)) <= set(FLAGS)):
        if not any(wording(other).mode == "on-demand" for other in headings):
            return "is_spot", 0
        if cells != {"0", "1"}:
            return "has_spot", 0  # beside an on-demand price, it only says that spot is offered
    count = r"\d\d?(\.0)?" if field == "gpu" else r"[1248] ?[x×]|[x×] ?[1248]"
    if cells and field in ("gpu", "") and not is_harmless(heading) and all(re.fullmatch(count, cell) for cell in cells):
        return "gpus", _BY_CELLS
    if cells and field in ("", "gpus", "instance") and all(map(is_gpu, cells)) and "gpu" not in map(field_of, headings):
        return "gpu", _BY_CELLS
    stated = [cell for cell in cells if not is_missing(cell)]
    if stated and not field and _VAGUE_TERM_HEADING.fullmatch(heading) and all(map(WHOLE_NUMBER.fullmatch, stated)):
        return "term", _BY_CELLS
    if heading_key(heading) == "downpayment" and all("%" in cell or not cell.strip("0.") for cell in stated):
        return "prepaid", _BY_CELLS  # it is often an amount instead
    if field == "fabric" and not any(map(family_of, stated)) and all(map(_WITHIN_A_NODE.search, stated)):
        return "fabric", _BY_CELLS + 1  # a column for the network between nodes may follow
    if not field and (vague := _VAGUE_NETWORK_HEADING.fullmatch(heading_key(heading))) and any(map(family_of, cells)):
        is_between_nodes = vague["whose"] and not vague["detail"] and any(map(family_of, stated))
        return "fabric", _BEFORE_NETWORK if is_between_nodes else _BY_CELLS
    terms = [says for says in map(wording, cells) if not says.unknown] if field in ("", "instance") else []
    has_modes = any(says.mode for says in terms) and not (heading and REMARKS.search(heading))
    has_times = any(says.term_months or says.period for says in terms) or (
        not field and any(map(bears_on_price, cells))
    )
    if has_modes or (has_times and _VAGUE_MODE_HEADING.search(heading)):
        return "mode", _BY_CELLS
    if field:
        return _match(heading)
    if cells and all(map(_DATE.fullmatch, cells)) and not _OTHER_DATES.search(heading):
        return "as_of", _BY_CELLS
    return ("gpu", _BY_CELLS + 1) if any(map(is_gpu, cells)) and names_gpu([heading]) else ("", 0)
