"""Many months: demand, futures, holdings, the ledger and the search."""

from typing import TYPE_CHECKING

from gpucost._lazy import lazily

if TYPE_CHECKING:
    from gpucost.capacity.tables import monthly_costs

__all__ = ["monthly_costs"]

__getattr__, __dir__ = lazily(__name__, {"capacity.tables": ["monthly_costs"]})
