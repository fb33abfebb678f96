"""Were we right, and must we act? An earlier decision against the bill or the history since."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from gpucost._html import strong
from gpucost._notes import Condition, Note
from gpucost._words import count, listed, money, percent, term_text
from gpucost.capacity.gpu_mix import in_demand_units
from gpucost.capacity.inputs import situation_of
from gpucost.capacity.notes import plan_notes
from gpucost.capacity.plans import CapacityPlan, Trial, described, is_close
from gpucost.capacity.rivals import contest
from gpucost.capacity.words import holding_text, step_text
from gpucost.chapters.result import Inputs, Result, plan_tables
from gpucost.chapters.review.accounts import by_month, costs_by_size, judged, split_gap
from gpucost.chapters.review.earlier import Earlier, earlier_of
from gpucost.chapters.review.example import example
from gpucost.chapters.review.held import Aged, aged
from gpucost.chapters.review.records import Records, records_of
from gpucost.chapters.review.without_records import as_advised
from gpucost.errors import InputError
from gpucost.scenario import Scenario, remembered
from gpucost.scenario.model import plain
from gpucost.training.defaults import with_default, with_enough_gpus

__all__ = ["INPUTS", "aged", "by_month", "calc", "costs_by_size", "judged", "split_gap", "under_review", "verdict"]

INPUTS = Inputs(
    ["review.results", "review.since", "demand.file", "holdings", "money.horizon_months"],
    ["demand", "money", "requirements"],
)
_SLIGHT = 0.005  # of the planned cost
_OPENINGS = {
    "known": "Today",
    "followed": "Today, if you followed the earlier plan",
    "not signed": "Today, if you signed none of the contracts advised then (as the bill suggests)",
}
_CAUSES = {"volume": "the change in hours used", "price": "the prices paid", "idle_commitment": "idle reserved GPUs"}


def calc(team: Scenario) -> Result:
    team, earlier, records = under_review(team)
    months = by_month(earlier.outlook, records)
    held = aged(team, earlier, records)
    return verdict(
        held.team,
        earlier=earlier,
        records=records,
        months=months,
        gap=split_gap(months),
        sizes=costs_by_size(earlier.outlook, records),
        held=held,
        trials=contest(situation_of(held.team)).trials,
    )


def under_review(team: Scenario) -> tuple[Scenario, Earlier, Records]:
    """The team, its earlier decision and the records since. If it names no decision, all three are made up."""
    if team.review.results is None:
        return example(team.currency, team.from_usd(1))
    history = team.loaded.logs.demand
    if history is None:
        where = ", under this workload" if team.loaded.inputs.part.name else ""
        raise InputError(f"review.results needs demand.file too{where}. Give the bill or the usage history since then.")
    team = with_enough_gpus(team)
    history, notes = in_demand_units(team, history)
    earlier = earlier_of(team)
    records = records_of(team, history, earlier)
    return team, earlier, replace(records, notes=[*records.notes, *notes])


@remembered
def with_what_was_signed(team: Scenario) -> Scenario:
    """For the other chapters: a team holds what its review finds, so that nothing is signed twice."""
    if team.loaded.logs.demand is None:
        return as_advised(team)
    team, earlier, records = under_review(team)
    held = aged(team, earlier, records)
    return with_default(team, "holdings", plain(held.team.holdings)) if held.are_used else team


def verdict(
    team: Scenario,
    *,
    earlier: Earlier,
    records: Records,
    months: pd.DataFrame,
    gap: dict[str, float] | None,
    sizes: "pd.Series[float]",
    held: Aged,
    trials: Sequence[Trial],
) -> Result:
    """`team` is today's, with what it holds, and `trials` are its best plans."""
    best, *rivals = trials
    plan = described(best, [best])
    assumption = held.assumption
    if team.holdings != held.team.holdings:  # they were stated in place of those that the review found
        assumption = "known"

    is_example = team.review.results is None
    basis = "history" if records.bill is None else "bill"
    figures: dict[str, Any] = {
        "basis": "generated" if is_example else basis,
        "since": earlier.since,
        "until": records.until,
        "last_day": records.last_day,
        "missing_fraction": records.missing_fraction,
        "demand_gpu": earlier.demand_gpu,
        "signed": earlier.signed,
        "months": judged(months),
        "planned_cost": float(months["planned_cost"].sum()),
        "actual_cost": float(months["cost"].sum()),
        "gap": gap,
        "hindsight": _hindsight(earlier, sizes),
        "holdings": held.lines,
        "sign_now": plan.signed_today,
        "assumption": assumption,
        "too_close_to_call": any(is_close(best, rival) for rival in rivals if rival.policy.today != best.policy.today),
    }
    notes = [*earlier.notes, *records.notes]
    if not is_example:
        notes += held.notes
        notes += [note for note in plan_notes(team, best) if note.is_caution or isinstance(note, Condition)]
    if figures["hindsight"]:
        notes.append(_hindsight_note(figures["hindsight"], team.currency))
    sentences = [
        f"{_cost_text(figures, team)}; {_range_text(figures['months'])}.",
        _gap_text(figures, team.currency),
        *_now_text(figures, team, plan),
    ]
    return Result(
        team=team,
        figures=figures,
        sentences=sentences,
        notes=notes,
        inputs=INPUTS,
        more_tables=lambda: plan_tables(plan),
    )


def _hindsight(earlier: Earlier, sizes: "pd.Series[float]") -> dict[str, Any] | None:
    """The best size of the plan's contract. `regret` is what the advised size cost beyond it."""
    contract = earlier.outlook.contract
    if contract is None or sizes.empty:
        return None
    regret = float(sizes[contract.gpus] - sizes.min())
    best_gpus = float(sizes.index[int(sizes.argmin())]) if regret > 1e-6 else contract.gpus
    return {"contract": contract, "best_gpus": best_gpus, "best_cost": sizes.min(), "regret": regret}


def _cost_text(figures: dict[str, Any], team: Scenario) -> str:
    currency, workload = team.currency, team.loaded.inputs.part.name
    gpus = f"the GPUs rented for {workload}" if workload else "rented GPUs"
    period = f"From {figures['since']} to {figures['last_day']}"
    if figures["missing_fraction"]:
        period += f" (your records cover {percent(1 - figures['missing_fraction'])} of that time)"
    verb = "cost an estimated" if figures["basis"] == "history" else "cost"
    actual = strong(money(figures["actual_cost"], currency))
    return f"{period}, {gpus} {verb} {actual} against a planned {money(figures['planned_cost'], currency)}"


def _range_text(months: list[dict[str, Any]]) -> str:
    verdicts = [month["cost"]["verdict"] for month in months if month["cost"]["verdict"]]
    if not verdicts:
        if any(month["cost"]["p10"] is not None for month in months):
            return "it is too early to compare that with the forecast range"
        return "the plan gave no forecast range"
    sides = [side for side in ("above", "below") if side in verdicts]
    spells = listed(f"{side} the forecast range in {count(verdicts.count(side), 'month')}" for side in sides)
    if spells:
        return f"the cost was {spells}"
    return f"the cost was inside the forecast range in the {count(len(verdicts), 'month')} with enough records"


def _gap_text(figures: dict[str, Any], currency: str) -> str:
    effects = [
        f"{_CAUSES[name]} {'added' if amount > 0 else 'saved'} {money(abs(amount), currency)}"
        for name, amount in (figures["gap"] or {}).items()
        if abs(amount) > _SLIGHT * figures["planned_cost"] + 1e-6
    ]
    return f"Compared with the plan, {listed(effects)}." if effects else ""


def _hindsight_note(found: dict[str, Any], currency: str) -> Note:
    contract = found["contract"]
    term = f"a {term_text(contract.term_months)} at {contract.provider}"
    best = f"In hindsight, the best size for {term} was {found['best_gpus']:,g} {contract.gpu}"
    if found["best_gpus"] == contract.gpus:
        return Note(f"{best}, as advised.")
    saving = money(found["regret"], currency)
    return Note(f"{best}, not {contract.gpus:,g}. At the plan's prices, that would have saved {saving} so far.")


def _now_text(figures: dict[str, Any], team: Scenario, plan: CapacityPlan) -> list[str]:
    """Today's advice, and what would settle each thing that it had to assume."""
    is_example = figures["basis"] == "generated"
    opening = "Today" if is_example else _OPENINGS[figures["assumption"]]
    action = listed(map(step_text, plan.signed_today)) or "sign nothing new"
    kept = f", and keep {listed(map(holding_text, plan.kept))}" if plan.kept else ""
    close = "; another plan is too close to call" if figures["too_close_to_call"] else ""
    sentences = [f"{opening}: {strong(action)}{kept}{close}."]
    if not is_example and figures["assumption"] != "known":
        sentences.append("If that is not so, list your contracts and servers under holdings, and review again.")
    if figures["basis"] == "bill" and any(item.kind == "owned" for item in team.holdings or ()):
        sentences.append(
            "A cloud bill does not show the work of your own servers, so we may be advising too few GPUs. To check, "
            "give a usage history of all your GPUs as demand.file."
        )
    return sentences
