"""What the team holds today, if it followed the advice."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from gpucost._notes import Note
from gpucost._words import count, listed
from gpucost.capacity.billed_sellers import bill_of, off_the_bill, sellers_can_be_matched
from gpucost.capacity.holdings import Step
from gpucost.chapters.review.earlier import Earlier, holding_of
from gpucost.chapters.review.records import Records
from gpucost.errors import InputError
from gpucost.formulas._periods import months_between
from gpucost.records.histories import RunningCommitment
from gpucost.records.offers import provider_key
from gpucost.scenario import Scenario
from gpucost.scenario.model import plain
from gpucost.scenario.records import HeldGpus

# What today's advice rests on: what the team or its bill says, or else that the earlier advice was or was not followed.
Assumption = Literal["known", "followed", "not signed"]


@dataclass(frozen=True, kw_only=True)
class Aged:
    team: Scenario  # with the holdings from which today's advice starts
    lines: list[dict[str, Any]]  # for the whole team's `holdings`, as they follow from the earlier decision
    are_used: bool  # for today's advice, which the scenario's own holdings otherwise decide
    assumption: Assumption
    notes: list[Note]


def _due(steps: Iterable[Step], passed: int) -> list[Step]:
    return [step for step in steps if step.signed_month < max(passed, 1)]


def left_after(passed: int, held: Iterable[HeldGpus], steps: Iterable[Step]) -> list[HeldGpus]:
    """Of what was held, and of the steps that were due by then."""
    signed = [holding_of(step) for step in _due(steps, passed)]
    items = [item.after(passed) for item in (*held, *signed)]
    return [item for item in items if item.months_left > 0]


def aged(scenario: Scenario, earlier: Earlier, records: Records) -> Aged:
    """Without evidence, all that was due counts as signed: a contract can be added later, but never taken back."""
    passed = months_between(earlier.since, records.until)
    own = scenario.holdings
    is_stale = bool(own) and own in (earlier.held, earlier.listed) and passed > 0
    if is_stale:
        own = None

    due = _due(earlier.steps, passed)
    signed = due
    assumption: Assumption = "followed"
    if bill := bill_of(scenario):
        _check_no_seller_is_missing(scenario, [*earlier.held, *map(holding_of, due)], own, passed)
        shown = _signed_by_the_bill(scenario, bill.commitments, earlier.held, due, passed)
        if shown is not None:
            signed = shown
            assumption = _assumption(due, signed, passed)
        elif own is None:
            raise _other_contracts(bill.commitments)

    new = left_after(passed, (), signed)
    ours = plain(left_after(passed, earlier.held, signed))
    lines = ours
    if earlier.held_by_the_team is not None:
        lines = plain(left_after(passed, earlier.held_by_the_team, [*signed, *earlier.steps_of_others]))
    if own is not None:
        return Aged(
            team=scenario, lines=lines, are_used=False, assumption="known", notes=[_own_holdings_note(own, new)]
        )

    notes = []
    if any(item.kind == "owned" and not item.monthly_cost for item in new):  # older results do not state it
        notes.append(Note("When you paste the servers into holdings, replace their cost_per_month of 0."))
    if is_stale:
        age = count(passed, "month")
        notes.append(Note(f"Your holdings have not been updated in {age}, so we took that time off months_left."))
    if assumption == "followed" and not new:
        assumption = "known"
    return Aged(
        team=scenario.replace({"holdings": ours}), lines=lines, are_used=True, assumption=assumption, notes=notes
    )


def _check_no_seller_is_missing(
    scenario: Scenario, planned: list[HeldGpus], own: Sequence[HeldGpus] | None, passed: int
) -> None:
    """Their hours and their cost would count as saved, and their GPUs as free for the billed work."""
    missing = off_the_bill(scenario, planned, before_month=max(passed, 1))
    if own is not None:
        sellers = {provider_key(item.provider or "") for item in own}
        missing = [item for item in missing if provider_key(item.provider or "") in sellers]
    if missing:
        raise InputError(
            f"demand.file has no rows from {missing[0].provider}, where the plan under review has a contract. If you "
            "signed it, add that seller's bill, or give a usage history of all your GPUs. If not, list what you have "
            "under holdings, or write holdings: []."
        )


def _is_running(item: HeldGpus, passed: int) -> bool:
    """Whether it is a contract that the bill's last day must show."""
    return item.kind == "committed" and item.start < passed < item.months_left


def _signed_by_the_bill(
    scenario: Scenario, billed: Sequence[RunningCommitment], held: Sequence[HeldGpus], due: list[Step], passed: int
) -> list[Step] | None:
    """The steps but for the contracts that the bill's last day lacks. None if it shows others than the plan's."""
    contracts = [item for item in (*held, *map(holding_of, due)) if item.kind == "committed"]
    by_seller = sellers_can_be_matched(scenario, contracts) and all(item.provider for item in contracts)

    def name(contract: HeldGpus | RunningCommitment) -> tuple[str, str]:
        return provider_key(contract.provider or "") if by_seller else "", contract.gpu

    unexplained: Counter[tuple[str, str]] = Counter()
    for commitment in billed:
        unexplained[name(commitment)] += commitment.gpus
    for item in held:
        if _is_running(item, passed):
            unexplained[name(item)] -= item.gpus

    signed = []
    for step in due:
        item = holding_of(step)
        if not _is_running(item, passed):
            signed.append(step)
        elif item.gpus <= unexplained[name(item)]:
            signed.append(step)
            unexplained[name(item)] -= item.gpus

    if -unexplained:
        return None
    for item in contracts:
        if passed in (item.start, item.months_left):  # so it may be on the last day, or not
            unexplained[name(item)] -= item.gpus
    return None if +unexplained else signed


def _assumption(due: list[Step], signed: list[Step], passed: int) -> Assumption:
    if len(signed) < len(due) and not any(step.action == "commit" for step in signed):
        return "not signed"
    unseen = [step for step in signed if not _is_running(holding_of(step), passed)]
    return "followed" if left_after(passed, (), unseen) else "known"


def _other_contracts(billed: Sequence[RunningCommitment]) -> InputError:
    contracts = listed(f"{each.gpus:,} {each.gpu} at {each.provider}" for each in billed) or "nothing"
    return InputError(
        f"The bill ends with {contracts} under contract, which is not what the plan under review has. List your "
        "contracts under holdings, or write holdings: [] if they have all ended. gpucost inspect prints the bill's."
    )


def _own_holdings_note(own: tuple[HeldGpus, ...], new: list[HeldGpus]) -> Note:
    have = {(item.kind, item.gpu) for item in own}
    if lacking := [f"{item.gpus:,} {item.gpu}" for item in new if (item.kind, item.gpu) not in have]:
        return Note(f"Today's advice uses the holdings you listed, which lack the {listed(lacking)} advised earlier.")
    return Note("Today's advice assumes that the holdings you listed include everything that you have signed.")
