"""What a bill shows of the contracts in an earlier plan."""

from collections import Counter
from collections.abc import Sequence

from gpucost._words import listed
from gpucost.capacity.billed_sellers import off_the_bill, sellers_can_be_matched
from gpucost.capacity.holdings import Step
from gpucost.chapters.review.earlier import Earlier, holding_of
from gpucost.errors import InputError
from gpucost.records.histories import PricePaid, RunningCommitment, Spending
from gpucost.records.offers import provider_key
from gpucost.scenario import Scenario
from gpucost.scenario.records import HeldGpus


def check_no_seller_is_missing(
    scenario: Scenario, bill: Spending, planned: list[HeldGpus], own: Sequence[HeldGpus] | None, passed: int
) -> None:
    """Their hours and their cost would count as saved, and their GPUs as free for the billed work."""
    for contract in off_the_bill(scenario, planned, before_month=max(passed, 1)):
        if own is not None and not any(_is_what_is_left_of(contract, item) for item in own):
            continue
        sellers = listed(dict.fromkeys(paid.provider for paid in bill.prices))
        cure = "If you did not sign it, list what you have under holdings, or write holdings: []."
        if own is not None:
            cure = "If it is the same seller, spell its name under holdings as the bill does."
        raise InputError(
            f"demand.file has rows from {sellers}, but none from {contract.provider}, where the plan under review has "
            f"a contract. Add that seller's bill, or give a usage history of all your GPUs. {cure}"
        )


def _is_what_is_left_of(planned: HeldGpus, item: HeldGpus) -> bool:
    """It is at the same seller, and some of its term has passed."""
    is_its_seller = provider_key(item.provider or "") == provider_key(planned.provider or "")
    return is_its_seller and not item.start and item.months_left < planned.months_left - planned.start


def must_be_billed(item: HeldGpus, passed: int) -> bool:
    """Whether it is a contract that runs on the bill's last day, even if its dates are a little out."""
    return item.kind == "committed" and item.start < max(passed, 1) and passed < item.months_left


def signed_by_the_bill(
    scenario: Scenario, bill: Spending, earlier: Earlier, due: list[Step], *, passed: int, begun: int
) -> list[Step] | None:
    """The contracts that the bill's last day shows, and the steps due that it cannot show. None if it is unclear.

    `passed` is the number of months to the nearest one, and `begun` also counts one that has only just begun.
    """
    steps = [step for step in earlier.steps if step.signed_month < begun]
    contracts = [item for item in (*earlier.held, *map(holding_of, steps)) if item.kind == "committed"]
    by_seller = sellers_can_be_matched(scenario, bill, contracts) and all(item.provider for item in contracts)

    def name(contract: HeldGpus | RunningCommitment | PricePaid) -> tuple[str, str]:
        return provider_key(contract.provider or "") if by_seller else "", contract.gpu

    unexplained: Counter[tuple[str, str]] = Counter()
    for commitment in bill.commitments:
        unexplained[name(commitment)] += commitment.gpus
    ended_early = {name(paid) for paid in bill.prices if paid.way == "committed"} - set(unexplained)
    for item in earlier.held:
        if must_be_billed(item, passed):
            unexplained[name(item)] -= item.gpus
    if any(gpus < 0 for gpus in unexplained.values()):
        return None

    signed = []
    for step in steps:
        item = holding_of(step)
        may_be_billed = item.kind == "committed" and item.start < begun and passed < item.months_left
        if may_be_billed and item.gpus <= unexplained[name(item)]:
            signed.append(step)
            unexplained[name(item)] -= item.gpus
        elif step.action == "buy" or (step in due and not must_be_billed(item, passed)):
            signed.append(step)
        elif step in due and name(item) in ended_early:  # that seller's export may only be shorter
            return None

    just_ending = [item for item in contracts if item.months_left == passed]
    just_starting = [item for item in earlier.held if passed and item.start == passed]
    for item in just_ending + just_starting:
        unexplained[name(item)] -= item.gpus
    return None if any(gpus > 0 for gpus in unexplained.values()) else signed


def other_contracts(bill: Spending) -> InputError:
    totals: Counter[str] = Counter()
    for commitment in bill.commitments:
        totals[f"{commitment.gpu} at {commitment.provider}"] += commitment.gpus
    contracts = listed(f"{gpus:,} {name}" for name, gpus in totals.items()) or "nothing"
    return InputError(
        f"The bill's last day shows {contracts} under contract, which is not what the plan under review has. Check "
        "that every seller's export ends on that day. Or list your contracts under holdings, or write holdings: []."
    )
