"""A plan is a list of holdings: so many GPUs from one source, signed in one month."""

from dataclasses import dataclass, field
from typing import Any

from gpucost.capacity.owning import Server
from gpucost.training.rates import Rate


@dataclass(frozen=True, kw_only=True)
class Kept:
    """A contract or servers that the team already has."""

    is_owned: bool
    provider: str | None
    gpu: str
    speed: float
    months: int  # from its start, or from today if it has started
    cost_per_gpu_month: float


Source = Rate | Server  # what can still be signed for


def is_owned(source: Kept | Source) -> bool:
    return isinstance(source, Server) or (isinstance(source, Kept) and source.is_owned)


def stock_of(source: Source) -> object:
    """What a limit on quantity applies to. All the prices on one row of a sheet share one."""
    return source.offer if isinstance(source, Rate) else source


@dataclass(frozen=True, eq=False)
class Holding:
    """One order, or several from one source.

    `gpus` and `fittings` may have a row for each future and a column for each order, and the months an entry for each.
    """

    source: Kept | Source
    gpus: Any
    signed_month: Any = 0  # its price is that of this month
    start_month: Any = 0  # the first in which it works
    fittings: Any = 0  # of a purchase: the price of its network, storage and cooling plant


@dataclass(frozen=True, kw_only=True)
class Step:
    """A holding in one future, as it is reported."""

    month: int  # in which a contract starts, or servers are ordered
    action: str  # keep, commit or buy; or rent, for a run by the hour
    provider: str | None
    gpu: str
    gpus: int
    term_months: int  # or the months left, or the servers' life
    signed_month: int  # earlier than `month` for a contract with a later start
    start_month: int  # later than `month` for servers that take time to arrive
    price: float  # of a GPU-hour, or of a server
    prepaid_fraction: float = 0  # of a contract
    is_owned: bool = False
    cost_per_month: float = field(default=0, compare=False)  # of running servers that are bought
