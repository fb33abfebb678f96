"""What a team holds after an earlier plan, where no bill or history can show it. Nothing may be signed twice."""

import json
import math
from datetime import date

from gpucost._words import count
from gpucost.capacity.holdings import Step
from gpucost.chapters.review.earlier import (
    ONLY_AN_EXAMPLE,
    earlier_of,
    held_by_the_team,
    holdings_of,
    listed_under,
    refusing_damage,
    signatures_of,
    since_of,
)
from gpucost.chapters.review.held import left_after
from gpucost.errors import InputError
from gpucost.formulas._periods import months_between
from gpucost.scenario import Scenario
from gpucost.scenario.model import demand_is_given, plain
from gpucost.scenario.records import HeldGpus
from gpucost.scenario.stored import StoredRun, open_results
from gpucost.scenario.workloads import Workload, workloads_of
from gpucost.training.defaults import with_default


def as_advised(fleet: Scenario) -> Scenario:
    """A fleet that lists no holdings, or still those of the earlier run, has signed all that was due by today."""
    assert fleet.review.results
    stored = open_results(fleet.review.results)
    name = fleet.loaded.inputs.part.name
    planned = [entry["name"] for entry in stored.decision.get("workloads") or () if "outlook" in entry]
    is_new = bool(name) and name not in (planned or ["training"])
    if not name and fleet.holdings is None:
        _check_contract_of_a_project(fleet, stored)
    if is_new or not demand_is_given(fleet) or (fleet.holdings is not None and not _is_stale(fleet, stored, name)):
        return fleet
    earlier = earlier_of(fleet)
    if ONLY_AN_EXAMPLE in earlier.notes:
        return fleet
    passed = months_between(earlier.since, date.today())
    left = left_after(passed, earlier.held, earlier.steps)
    if left and fleet.demand.spend_per_month:  # which may still include the work that they now do
        raise _list_them(left, "and give only what you still pay by the hour as demand.spend_per_month")
    return with_default(fleet, "holdings", plain(left))


def _check_contract_of_a_project(team: Scenario, stored: StoredRun) -> None:
    """The earlier advice on one job may have been a contract that still runs."""
    plan = (stored.project or {}).get("best")
    if stored.decision.get("question") != "project" or not plan or not plan["term_months"]:
        return
    start = plan.get("start_month", 0)
    contract = HeldGpus(
        kind="committed",
        provider=plan["provider"],
        gpu=plan["gpu"],
        gpus=plan["gpus"] - plan["held_gpus"],
        start_month=start,
        months_left=start + math.ceil(plan["term_months"]),
        price_per_gpu_hour=plan["price_per_gpu_hour"],
    )
    passed = months_between(since_of(team, stored), date.today())
    if left := left_after(passed, [*holdings_of(stored.value("holdings")), contract], ()):
        raise _list_them(left, "so that nothing is signed twice")


def _is_stale(team: Scenario, stored: StoredRun, workload: str = "") -> bool:
    """Whether it still lists the holdings of the earlier run, although months have passed."""
    with refusing_damage():
        listed = listed_under(stored, workload) if workload else holdings_of(stored.value("holdings"))
    return bool(listed) and team.holdings == listed and months_between(since_of(team, stored), date.today()) > 0


def check_credits_are_current(team: Scenario) -> None:
    """No record says how much of a credit is left, and the earlier balance would be spent twice."""
    assert team.review.results
    stored = open_results(team.review.results)
    is_unchanged = plain(team.credits) == stored.value("credits")
    if is_unchanged and (passed := months_between(since_of(team, stored), date.today())):
        raise InputError(
            f"credits are the same as {count(passed, 'month')} ago, in review.results. Give the amount and the "
            "months that are left today."
        )


def check_holdings_are_current(team: Scenario, *, may_infer: bool) -> None:
    """Of a team with workloads. A fleet can infer what it signed and kept under the same name, and nothing else."""
    assert team.review.results
    stored = open_results(team.review.results)
    entries = stored.decision.get("workloads") or []
    passed = months_between(since_of(team, stored), date.today())
    workloads = workloads_of(team)
    fleets = [each.name for each in workloads if may_infer and not each.start_months]
    others = [entry for entry in entries if entry["name"] not in fleets or "outlook" not in entry]
    is_stale = _is_stale(team, stored)
    if is_stale or team.holdings is None:
        with refusing_damage():
            held = held_by_the_team(stored)
            steps = signatures_of(entries) if entries else _steps_of_one_fleet(team)
            unseen = left_after(passed, (), signatures_of(others) if entries else steps)
        if stored.value("holdings") or others or not entries:
            unseen += left_after(passed, held, ())
        if is_stale or unseen:
            raise _list_them(left_after(passed, held, steps), "so that nothing is signed twice")
    for each in workloads:
        if team.holdings is not None and _is_stale(each.team, stored, each.name):
            raise InputError(f"workloads.{each.name}.holdings are out of date. Take {passed} off each months_left.")
        _check_start_months(each, stored, passed)


def _check_start_months(workload: Workload, stored: StoredRun, passed: int) -> None:
    """They count from today, so the old ones would plan a finished run again. Runs that recur may look the same."""
    months = list(workload.start_months)
    earlier = (stored.value("workloads") or {}).get(workload.name, {}).get("start_months")
    if not passed or months in ([], [0]) or months not in (earlier, [earlier]):
        return
    to_come = [month - passed for month in months if month >= passed]
    if not to_come or not set(to_come) <= set(months):
        raise InputError(
            f"workloads.{workload.name}.start_months are the same as {count(passed, 'month')} ago, but they count "
            f"from today. The runs still to come are {to_come}. If the runs have moved, give the workload a new name."
        )


def _steps_of_one_fleet(team: Scenario) -> tuple[Step, ...]:
    earlier = earlier_of(team)
    return () if ONLY_AN_EXAMPLE in earlier.notes else earlier.steps


def _list_them(left: list[HeldGpus], clause: str) -> InputError:
    lines = json.dumps(plain(left), ensure_ascii=False)
    return InputError(
        f"holdings: list what the whole team has today, {clause}. If you followed the plan in review.results, that "
        f"is holdings: {lines}"
    )
