"""A bill shows the work at its own sellers alone, and a team may have contracts at others."""

from collections.abc import Sequence

from gpucost.records.histories import Spending
from gpucost.records.offers import provider_key
from gpucost.scenario import Scenario
from gpucost.scenario.records import HeldGpus


def sellers_can_be_matched(scenario: Scenario, bill: Spending, contracts: Sequence[HeldGpus]) -> bool:
    """They cannot if the bill has a contract at an unknown seller, who may be a known one under another name."""
    known = {provider_key(offer.provider) for offer in scenario.loaded.offers}
    known |= {provider_key(item.provider) for item in contracts if item.provider}
    return all(provider_key(each.provider) in known for each in bill.commitments)


def off_the_bill(scenario: Scenario, holdings: Sequence[HeldGpus], before_month: int = 1) -> list[HeldGpus]:
    """The contracts that have started, at sellers of whom the bill has no row."""
    bill = scenario.loaded.logs.bill
    contracts = [item for item in holdings if item.kind == "committed" and item.start < before_month]
    if bill is None or not sellers_can_be_matched(scenario, bill, contracts):
        return []
    billed = {provider_key(paid.provider) for paid in bill.prices}
    return [
        item for item in contracts if item.months_left and item.provider and provider_key(item.provider) not in billed
    ]
