"""One row of a price sheet as an offer."""

import re
from dataclasses import replace

from gpucost._text import from_pasted, shown
from gpucost.readers.prices import terms
from gpucost.readers.prices.cells import STRUCK, CellError, check_calculated, is_missing, moment, quantity
from gpucost.readers.prices.columns import PRIVATE, VARIANT, WHOLE_NUMBER, hints_at_price, is_amount
from gpucost.readers.prices.context import Aside, NoPriceYetError, NotOnOfferError, Reading, asides
from gpucost.readers.prices.quotes import Quote, per_gpu_hour, read_quotes
from gpucost.readers.prices.remarks import bears_on_price, read_remark, split_name
from gpucost.readers.prices.units import one_currency, wording
from gpucost.records.gpus import form_in, identify, is_gpu, listed_instance, specifications, split_count
from gpucost.records.offers import Commitment, Offer

_PRICE_ELSEWHERE = re.compile(rf"(?i)\b(?:ask|contact|call|on req\w*|tb[acd]|poa)\b|{STRUCK}")
_AGREED_PRICE = re.compile(r"(?i)\b(?:negotiated|agreed)\b\D{0,15}(\d+[.,]\d\d?)(?![\d.,%])")
_TOTAL = re.compile(r"(?i)(?:grand |sub-? ?)?(?:totals?|sum|summe|gesamt|average|avg|mean|median)(?::| ?\(.*)?")
_COUNT_IN_INSTANCE = re.compile(r"(?i)(?<![a-z\d.])([1-9]\d?) ?[x×][-_ ]*(?:nvidia )?(?:g?[abhlv]|mi|rtx.?)\d")
_NODE = re.compile(r"(?i)node|server|machine")
_LARGEST_NODE = 8  # GPUs, in all but a few machines
_WHOLE_ORDER = (
    "Few machines have so many GPUs, so a count was read as the smallest order, in nodes of eight. If no more are on "
    "offer, give max_gpus too."
)
_STATE_IT = (
    "Put what that means in the columns min_term_months, min_gpus, max_gpus, start_month, prepaid, fabric or spot, or "
    f"in the price. Then delete the text, or move it to a column headed {PRIVATE}."
)


def read_offer(reading: Reading) -> Offer:
    """The row's offer; its currency is empty if the row names none. Raises CellError with the reason to skip it."""
    context = reading.context
    provider, instance, region = (_text(reading, name) for name in ("provider", "instance", "region"))
    _read_date(reading)
    reading.asides = asides(reading)
    _check_on_offer(reading)
    quotes = read_quotes(reading)
    if not quotes:
        if other := next((aside for aside in reading.asides if _may_be_another_price(aside, [])), None):
            raise CellError(f"its only price is under {shown(other.heading)}; move it to a column of prices")
        is_open = any(map(_PRICE_ELSEWHERE.search, reading.row.cells))
        raise (NoPriceYetError if is_open else NotOnOfferError)("no price (the cell is zero, blank or struck out)")
    gpu, count = _gpus(reading, instance)
    gpus = count or 1.0
    _check_count(reading, quotes, count)
    _check_size_of_node(reading, quotes, gpus, instance)
    has_discount = re.search(r"\d", reading.cell("discount"))  # "ask" takes nothing off
    discount = (reading.value("discount", terms.share) or 0) if has_discount else 0
    prices = per_gpu_hour(reading, [replace(quote, amount=quote.amount * (1 - discount)) for quote in quotes], gpus)
    named = {each for quote in quotes for each in quote.says.currencies}
    named |= reading.value("currency", terms.currencies) or set()
    prepaid = reading.value("prepaid", terms.share)
    start_month = reading.value("start_month", terms.months_from_now) or 0
    whole_order = 0.0
    if _is_a_whole_order(reading, gpu, gpus, instance):
        reading.warn(_WHOLE_ORDER)
        whole_order, gpus = gpus, _LARGEST_NODE
    min_gpus, max_gpus = _limits(reading, gpus, whole_order)
    if not provider and "provider" in reading.layout.fields:
        reading.warn(f"The provider is blank, and was named {shown(context.provider)} after the file.")
    elif not provider and not reading.cell("gpu") and (machine := listed_instance(instance)):
        provider = machine.provider
    _sort_unread(reading, quotes)
    return Offer(
        provider=provider or context.provider,
        instance=instance,
        region=region,
        gpu=gpu,
        gpus=gpus,
        currency=one_currency(named, set(context.notes.unit.currencies)),
        on_demand_per_gpu_hour=prices.get(("on-demand", 0)),
        spot_per_gpu_hour=prices.get(("spot", 0)),
        commitments=tuple(Commitment(float(term), price) for (_, term), price in sorted(prices.items()) if term),
        prepaid_fraction=prepaid,
        fabric=reading.cell("fabric"),
        as_of=reading.dated.date() if reading.dated else None,
        line=reading.row.line,
        gpus_stated=bool(count),
        discount=discount,
        min_gpus=min_gpus,
        max_gpus=max_gpus,
        start_month=start_month,
        is_written_per_gpu_hour=all((quote.says.scope, quote.says.period) == ("gpu", "hour") for quote in quotes),
        is_divided_by_default=gpus > 1 and all(_is_bare_hourly(quote) for quote in quotes),
        unread=tuple(dict.fromkeys(reading.unread)),
    )


def _is_bare_hourly(quote: Quote) -> bool:
    return not quote.says.scope and quote.says.period in ("", "hour")


def _text(reading: Reading, name: str) -> str:
    check_calculated(reading.cell(name))
    return from_pasted(reading.cell(name))


def _read_date(reading: Reading) -> None:
    if not is_missing(cell := reading.cell("as_of")):
        try:
            reading.dated = moment(cell, reading.context.date_order)
        except CellError:
            reading.warn("A date is unclear, and was left out. Write it like 2026-03-31, or set reading.date_order.")


def _check_on_offer(reading: Reading) -> None:
    row, layout = reading.row, reading.layout
    names = (reading.cell("provider"), reading.cell("gpu"), next(filter(None, row.cells)))
    if any(map(_TOTAL.fullmatch, names)):
        raise NotOnOfferError("a total, not an offer")
    if any(name.startswith(STRUCK) for name in names):
        raise NotOnOfferError("struck out")
    if row.fault or not layout.prices:
        raise CellError(row.fault or "its table has no column for a price")
    for column in layout.prices:
        pair = f"{row.at(column.index)},{row.at(column.index + 1)}"
        spills = len(row.cells) > len(layout.headings) or not any(layout.headings[column.index + 1 : column.index + 2])
        if spills and re.fullmatch(r"[^\d,]{0,4}\d{1,3},\d{2,3}(\.\d+)?[^\d,]*", pair):
            raise CellError(f"{shown(pair)} may be one price split by its comma; put it in quotes")
    for aside in reading.asides:
        if aside.remark.is_gone and (len(layout.prices) == 1 or not aside.phrase.startswith("the footnote")):
            error = NotOnOfferError if aside.remark.is_understood else NoPriceYetError
            raise error(f"no longer on offer, by {aside.phrase.removesuffix(' in a column that was not used')}")


def _gpus(reading: Reading, instance: str) -> tuple[str, float | None]:
    """The GPU, and how many an instance has. What the row leaves open comes from the name of its instance."""
    machine = listed_instance(instance)
    cell = _text(reading, "gpu")
    may_be_host_alone = machine and machine.provider == "GCP" and "gpu" in reading.layout.fields  # as GCP prices it
    if is_missing(cell) and machine and not may_be_host_alone:
        cell = machine.gpu
    if is_missing(cell) or re.fullmatch(r"\d{1,2}([.,]\d+)?|(?i:cpu.*)", cell):
        is_cpu_only = cell.lower().startswith(("cpu", "none")) or reading.cell("gpus") == "0"
        raise (NotOnOfferError if is_cpu_only else CellError)("no GPU is named; write it in a column named gpu")
    name, words = split_name(cell)
    in_name, name = split_count(name if is_gpu(name) and bears_on_price(words) else cell)
    count = reading.value("gpus", terms.gpu_count)
    if count and in_name and count != in_name:
        raise CellError(f"{shown(cell)} disagrees with the count, {count:g}; make them agree")
    if not count:
        count = in_name or _count_by_instance(instance) or reading.value("quantity", terms.gpu_count)
    if not is_missing(reading.cell("variant")):
        name = f"{name} {reading.cell('variant')}"
    hints = " ".join(filter(VARIANT.fullmatch, reading.row.cells))
    hints = f"{name} {hints}" if hints and not machine else ""
    gpu, assumed = identify(name, count or 1, f"{instance} {hints}".strip(), _memory_gb(reading, count or 1))
    reading.form = form_in(f"{name} {instance} {hints}") or ("listed" if machine else "")
    if assumed:
        reading.context.report.say(f"{shown(name)} does not name its variant, and was assumed to be {gpu}.")
    return gpu, count


def _is_for_a_node(reading: Reading, quote: Quote) -> bool:
    return bool(_NODE.search(f"{reading.text(quote.column.index)} {quote.column.heading} {reading.cell('per')}"))


def _check_count(reading: Reading, quotes: list[Quote], count: float | None) -> None:
    """A price may be for more GPUs than the row counts, and a column of quantities may count whole nodes."""
    is_per_node = any(_is_for_a_node(reading, quote) for quote in quotes)
    if not count and any(quote.says.scope != "gpu" for quote in quotes):
        warn = reading.warn_of_better if is_per_node or "gpus" in reading.layout.fields else reading.warn
        warn("A price was taken for one GPU. If it is, write gpu-hour under per. If not, give the count in gpus.")
    ordered = reading.cell("quantity")
    if WHOLE_NUMBER.fullmatch(ordered) and float(ordered) > 1 and (is_per_node or float(ordered) != count):
        warn = reading.warn_of_worse if all(quote.says.scope == "gpu" for quote in quotes) else reading.warn_of_better
        warn(
            "A quantity may count nodes. Replace its column with gpus, for the GPUs in one node, and min_gpus, for "
            "those of the order, and give the price of one node or one GPU."
        )


def _counts_one_node(reading: Reading) -> bool:
    """Whether the heading of the count of GPUs says so."""
    layout = reading.layout
    return "gpus" in layout.fields and bool(_NODE.search(layout.headings[layout.fields["gpus"]]))


def _check_size_of_node(reading: Reading, quotes: list[Quote], gpus: float, instance: str) -> None:
    """Beside a price or a minimum for each node, a count of more GPUs than a node holds may be the whole order's."""
    if gpus <= _LARGEST_NODE or listed_instance(instance) or _counts_one_node(reading):
        return
    mend = "Write one node's GPUs in a column headed GPUs per node, and the size of the order in min_gpus."
    for quote in quotes:
        if _is_for_a_node(reading, quote):
            reading.warn_of_worse(f"The price is for one node, but few nodes have over {_LARGEST_NODE} GPUs. {mend}")
    if any(aside.remark.minimum and aside.remark.minimum[1] != "gpu" for aside in reading.asides):
        reading.warn_of_better(f"The minimum is in nodes, but few nodes have over {_LARGEST_NODE} GPUs. {mend}")


def _is_a_whole_order(reading: Reading, gpu: str, gpus: float, instance: str) -> bool:
    """As one machine, it would seem to need no network. Only racks have so many GPUs, and a few instances have 16."""
    known = specifications().get(gpu)
    if known is None or known.full_node_gpus != _LARGEST_NODE:
        return False
    if gpus == 2 * _LARGEST_NODE:
        return not instance and not _counts_one_node(reading)
    return gpus > 2 * _LARGEST_NODE


def _count_by_instance(instance: str) -> float | None:
    if machine := listed_instance(instance):
        return machine.gpus
    match = _COUNT_IN_INSTANCE.search(instance)
    return float(match[1]) if match else None


def _memory_gb(reading: Reading, gpus: float) -> tuple[float, ...]:
    """What the memory column may mean for one GPU. It only tells variants apart, so an odd cell is passed over."""
    try:
        size, unit = quantity(reading.cell("memory"), ".")
    except CellError:
        return ()
    heading = reading.layout.headings[reading.layout.fields["memory"]].lower()
    if not size or unit.lower() not in ("", "g", "gb", "gib", "mb", "mib"):
        return ()
    gb = size / 1024 if re.search(r"\bmi?b\b", f"{unit.lower()} {heading}") else size
    if "total" in heading:
        return (gb / gpus,)
    return (gb,) if "per" in heading or gpus == 1 else (gb, gb / gpus)


def _limits(reading: Reading, gpus: float, whole_order: float) -> tuple[float | None, float | None]:
    least = reading.value("min_gpus", terms.gpu_limit) or 0
    most = reading.value("max_gpus", terms.gpu_limit)
    for count, unit in (aside.remark.minimum for aside in reading.asides if aside.remark.minimum):
        least = max(least, count if unit == "gpu" else count * gpus)
    least = least or whole_order
    if most == 0:
        raise NoPriceYetError("max_gpus is 0, so none can be had; leave it blank for no limit")
    if most and least > most:
        raise CellError(f"the smallest order, {least:g} GPUs, is more than max_gpus, {most:g}; correct one of them")
    below_one = "quantity is below one instance. It counts GPUs, not instances: write the number of GPUs."
    if 1 < least < gpus:
        reading.warn_of_worse(f"The minimum {below_one}")
    if most and most < gpus:
        reading.warn_of_better(f"The maximum {below_one}")
    return least or None, most


def _sort_unread(reading: Reading, quotes: list[Quote]) -> None:
    """Text has been read only if all of it was understood, and holds for every price of the row."""
    layout = reading.layout
    states_terms = len(layout.prices) > 1 or bool(layout.fields.keys() & {"term", "mode"})
    notes = []
    for text in reading.context.notes.others:  # these are never applied, since they may be about any row
        remark = read_remark(text)
        may_limit = remark.may_limit or remark.is_gone or bool(remark.minimum)
        remark = replace(remark, is_understood=False, may_limit=may_limit, is_gone=False)
        if states_terms:
            remark = replace(remark, says=wording(""), deals=())
        notes.append(Aside(f"the note {shown(text)}", remark))
    for aside in reading.asides + notes:
        remark = aside.remark
        claims = [remark.says, *map(wording, remark.deals)]
        is_obeyed = all(quote.says.agrees_with(claim) and not claim.unknown for quote in quotes for claim in claims)
        if remark.is_understood and is_obeyed and not remark.is_gone:
            continue
        if _may_be_another_price(aside, quotes):
            reading.warn_of_better(
                f"Prices were taken from {shown(quotes[0].column.heading)}, but another column may hold a price or a "
                f"discount. Put what you would pay in the first, and delete the other or head it {PRIVATE}.",
                f"{shown(aside.cell)} under {shown(aside.heading)}",
            )
            continue
        reading.unread.append(aside.phrase)
        if remark.may_limit or remark.is_gone or not is_obeyed:
            reading.may_be_worse.append(f"It may be limited by {aside.phrase}. {_STATE_IT}")
        agreed = _AGREED_PRICE.search(aside.phrase)
        if agreed and float(agreed[1].replace(",", ".")) not in [quote.amount for quote in quotes]:
            reading.may_be_better.append(f"There is an agreed price in {aside.phrase}. Move it to a price column.")
    if reading.row.hidden:
        reading.unread.append("a hidden row")
        reading.may_be_worse.append("The row is hidden. Unhide it if the quote is valid, or else delete it.")


def _may_be_another_price(aside: Aside, quotes: list[Quote]) -> bool:
    """Whether a column that was not used seems to hold a price: by its heading, or by being a little below one."""
    digits = re.search(r"\d+(?:[.,]\d+)?", aside.cell)
    if not digits or not (amount := float(digits[0].replace(",", "."))):
        return False
    is_like_money = is_amount(aside.cell) and len(aside.cell) > 1 and not aside.remark.may_limit
    is_near = is_like_money and any(quote.amount / 2 < amount < quote.amount for quote in quotes)
    return is_near or hints_at_price(aside.heading)
