"""What a price sheet holds once it has been read."""

from dataclasses import dataclass, field
from datetime import date

from gpucost.records.reading import Reading

UNUSED_COLUMNS = "Columns not used, except as remarks"  # it comes before headings that only the team may see
_PROVIDER_ALIASES = {
    "amazon": "aws",
    "amazon web services": "aws",
    "google": "gcp",
    "google cloud": "gcp",
    "google cloud platform": "gcp",
    "microsoft": "azure",
    "microsoft azure": "azure",
}

# USD per GPU-hour, wide enough to leave alone any real price and narrow enough to catch a wrong unit.
_PLAUSIBLE_USD: dict[str, tuple[float, float]] = {
    "H100": (0.6, 24), "H200": (0.6, 26), "B200": (1, 30), "MI300X": (0.5, 20), "A100": (0.25, 12),
    "B300": (1, 40), "GB200": (1, 40), "GB300": (1, 50), "MI355X": (0.5, 30),
}  # fmt: skip
_PLAUSIBLE_USD_OTHERWISE = (0.02, 30.0)
_NEAR_USD = {"USD", "EUR", "GBP", "CHF", "CAD", "AUD", "NZD", "SGD"}

Row = tuple[str, int, str, str]  # what tells one quote from the others, whatever is left of its quantity


def plausible_usd(gpu: str) -> tuple[float, float]:
    return _PLAUSIBLE_USD.get(gpu.split(" ")[0], _PLAUSIBLE_USD_OTHERWISE)


def provider_key(name: str) -> str:
    """What two names of one provider have in common."""
    return _PROVIDER_ALIASES.get(name.casefold(), name.casefold())


@dataclass(frozen=True)
class TakenByRuns:
    """The GPUs of one quote that a team's runs rent, for some of one month."""

    row: Row
    gpus: float
    month: int
    share_of_month: float


@dataclass(frozen=True)
class Commitment:
    """A price that is owed for every hour of its term."""

    term_months: float
    per_gpu_hour: float


@dataclass(frozen=True)
class Offer:
    """One thing that can be rented. Text that the sheet does not give is empty, and a missing price is None."""

    provider: str
    instance: str
    region: str
    gpu: str  # its name in data/gpus.csv, or else as the sheet wrote it
    gpus: float
    currency: str
    on_demand_per_gpu_hour: float | None
    spot_per_gpu_hour: float | None
    commitments: tuple[Commitment, ...] = ()
    prepaid_fraction: float | None = None  # share of a commitment's whole term that is paid at its start
    fabric: str = ""
    as_of: date | None = None
    currency_stated: bool = True  # False: the sheet names none, and `currency` is only the usual USD
    line: int = 0
    gpus_stated: bool = True  # False: the sheet gives no count, and `gpus` is only assumed
    discount: float = 0  # the share that has already been taken off its prices
    min_gpus: float | None = None  # the least and the most that can be had
    max_gpus: float | None = None
    start_month: int = 0  # the first month, counted from now, in which it can be had
    is_signed_today: bool = True  # False: for a workload's run that comes after that month, and signs in its own
    file: str = ""  # the name of its sheet
    is_written_per_gpu_hour: bool = field(default=False, compare=False)  # so no unit can have been misread
    is_divided_by_default: bool = field(default=False, compare=False)  # nothing says that it is for a whole machine
    is_suspect: bool = False  # a catalogue lists it far too cheaply, and no answer uses it
    # These three may quote any cell, so they are for the terminal only.
    unread: tuple[str, ...] = ()  # what stands with it and was not understood, or was guessed, each as a phrase
    may_be_worse: tuple[str, ...] = ()  # why it may be dearer or more limited than it was read, and what to change
    may_be_better: tuple[str, ...] = ()  # why it may be cheaper or larger, and what to change

    @property
    def row(self) -> Row:
        return self.file, self.line, self.provider, self.gpu

    @property
    def made_up(self) -> bool:
        """Whether it is still one of the rows that `gpucost init` wrote."""
        return self.provider.startswith("Example ")

    @property
    def plausible_range(self) -> tuple[float, float]:
        low, high = plausible_usd(self.gpu)
        if self.is_divided_by_default:  # so low a price is more likely to have been for one GPU
            low *= 2
        if not self.gpus_stated and not self.is_written_per_gpu_hour:  # and so high a one, for a whole machine
            high *= 0.6
        if self.currency and self.currency not in _NEAR_USD:
            high = float("inf")  # it means nothing in JPY, whereas no currency is worth much over a dollar
        return low, high

    @property
    def implausible_prices(self) -> list[float]:
        """Those per GPU-hour that no seller asks."""
        low, high = self.plausible_range
        floors = [(self.on_demand_per_gpu_hour, low), (self.spot_per_gpu_hour, low / 4)]
        floors += [(commitment.per_gpu_hour, low) for commitment in self.commitments]
        return [price for price, floor in floors if price and not floor <= price <= high]


@dataclass(frozen=True, eq=False)
class PriceSheet(Reading):
    offers: tuple[Offer, ...]
