"""What the team holds today, if it followed the advice."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

from gpucost._notes import Note
from gpucost._words import count, listed
from gpucost.capacity.holdings import Step
from gpucost.chapters.review.earlier import Earlier, holding_of
from gpucost.chapters.review.evidence import (
    check_no_seller_is_missing,
    must_be_billed,
    other_contracts,
    signed_by_the_bill,
)
from gpucost.chapters.review.records import Records
from gpucost.formulas._periods import months_between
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
    return _left(passed, held, _due(steps, passed))


def _left(passed: int, held: Iterable[HeldGpus], signed: Iterable[Step]) -> list[HeldGpus]:
    items = [item.after(passed) for item in (*held, *map(holding_of, signed))]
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
    if bill := scenario.loaded.logs.bill:
        check_no_seller_is_missing(scenario, bill, [*earlier.held, *map(holding_of, due)], own, passed)
        shown = signed_by_the_bill(scenario, bill, earlier, due, passed=passed, begun=max(passed, len(records.months)))
        if shown is not None:
            signed = shown
            assumption = _assumption(earlier, due, signed, passed)
        elif own is None:
            raise other_contracts(bill)

    new = _left(passed, (), signed)
    ours = plain(_left(passed, earlier.held, signed))
    lines = ours
    if earlier.held_by_the_team is not None:
        lines = plain(_left(passed, earlier.held_by_the_team, [*signed, *_due(earlier.steps_of_others, passed)]))
    if own is not None:
        notes = [_own_holdings_note(own, new)]
        return Aged(team=scenario, lines=lines, are_used=False, assumption="known", notes=notes)

    notes = []
    if skipped := listed(f"{step.gpus:,} {step.gpu} at {step.provider}" for step in due if step not in signed):
        notes.append(Note(f"The bill's last day lacks the plan's {skipped}, so we take that as never signed."))
    if any(item.kind == "owned" and not item.monthly_cost for item in new):  # older results do not state it
        notes.append(Note("When you paste the servers into holdings, replace their cost_per_month of 0."))
    if is_stale:
        age = count(passed, "month")
        notes.append(Note(f"Your holdings have not been updated in {age}, so we took that time off months_left."))
    if assumption == "followed" and not new:
        assumption = "known"
    today = scenario.replace({"holdings": ours})
    return Aged(team=today, lines=lines, are_used=True, assumption=assumption, notes=notes)


def _assumption(earlier: Earlier, due: list[Step], signed: list[Step], passed: int) -> Assumption:
    """For a bill that agrees with the `signed` steps."""
    if any(step not in signed for step in due) and not any(step.action == "commit" for step in signed):
        return "not signed"
    if any(item.months_left == passed for item in (*earlier.held, *map(holding_of, signed))):
        return "followed"  # a contract that is just ending may have been taken for another
    unproven = [step for step in signed if not must_be_billed(holding_of(step), passed)]
    return "followed" if _left(passed, (), unproven) else "known"


def _own_holdings_note(own: tuple[HeldGpus, ...], new: list[HeldGpus]) -> Note:
    have = {(item.kind, item.gpu) for item in own}
    if lacking := [f"{item.gpus:,} {item.gpu}" for item in new if (item.kind, item.gpu) not in have]:
        return Note(f"Today's advice uses the holdings you listed, which lack the {listed(lacking)} advised earlier.")
    return Note("Today's advice assumes that the holdings you listed include everything that you have signed.")
