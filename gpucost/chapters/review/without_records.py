"""What a team holds after an earlier plan, where no bill or history can show it. Nothing may be signed twice."""

import json
from datetime import date

from gpucost.chapters.review.earlier import (
    ONLY_AN_EXAMPLE,
    earlier_of,
    holdings_of,
    refusing_damage,
    signatures_of,
    since_of,
)
from gpucost.chapters.review.held import left_after, months_between
from gpucost.errors import InputError
from gpucost.scenario import Scenario
from gpucost.scenario.model import demand_is_given, plain
from gpucost.scenario.records import HeldGpus
from gpucost.scenario.stored import open_results
from gpucost.training.defaults import with_default


def as_advised(fleet: Scenario) -> Scenario:
    """A fleet that lists no holdings has signed all that was due by today."""
    if fleet.holdings is not None or not demand_is_given(fleet):
        return fleet
    earlier = earlier_of(fleet)
    if ONLY_AN_EXAMPLE in earlier.notes:
        return fleet
    passed = months_between(earlier.since, date.today())
    left = left_after(passed, earlier.held, earlier.steps)
    if left and fleet.demand.spend_per_month:  # which may still include the work that they now do
        raise _list_them(left, "and give only what you still pay by the hour as demand.spend_per_month")
    return with_default(fleet, "holdings", plain(left))


def check_holdings_are_current(team: Scenario, *, may_infer: bool) -> None:
    """Of a team with workloads. A fleet's review can infer its own contracts, but not a run's or the whole team's."""
    assert team.review.results
    stored = open_results(team.review.results)
    entries = stored.decision.get("workloads") or []
    passed = months_between(since_of(team, stored), date.today())
    with refusing_damage():
        held = holdings_of(stored.value("holdings"))
        steps = signatures_of(entries)
        unseen = signatures_of(entry for entry in entries if not (may_infer and "outlook" in entry))
    is_stale = bool(held) and team.holdings == held and passed > 0
    is_missing = team.holdings is None and left_after(passed, held, unseen)
    if is_stale or is_missing:
        raise _list_them(left_after(passed, held, steps), "so that nothing is signed twice")


def _list_them(left: list[HeldGpus], clause: str) -> InputError:
    lines = json.dumps(plain(left), ensure_ascii=False)
    return InputError(
        f"holdings: list what the whole team has today, {clause}. If you followed the plan in review.results, that "
        f"is holdings: {lines}"
    )
