"""Many months: demand, futures, holdings, the ledger and the search."""
