"""Private. Two runs side by side: which inputs differ, and what each change did to the cost."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date

from gpucost._notes import Note, caution
from gpucost._words import money
from gpucost.comparison.mixtures import differing, idle_sections, mixture
from gpucost.comparison.sides import Side, gpus_from_spending, mean_cost
from gpucost.comparison.split import split
from gpucost.errors import InputError
from gpucost.scenario import Scenario, about
from gpucost.scenario.model import demand_is_given

MODEL = "model"
_DUST = 1e-9  # of a cost: what another machine's arithmetic may change
_PERIOD = ("money.horizon_months", "money.after_horizon")  # they say which months a fleet's cost covers
_AS_BUILT = "We could not recalculate the stored cost, so part of the difference may come from updates to gpucost."
_AS_REVIEWED = "The second run assumes the holdings that its review or its bill shows. If yours differ, list them."
_NOTHING_SIGNED = (
    "The second run lists no holdings, so its advice is right only if you signed nothing after the first. List your "
    "contracts and servers under holdings, or write holdings: [], and compare again before you act."
)


@dataclass(frozen=True)
class Change:
    key: str  # a section or an input, several joined by " + ", or MODEL
    inputs: tuple[str, ...]
    effect: float | None = None


@dataclass(frozen=True, kw_only=True)
class Difference:
    before: Side
    after: Side
    changes: list[Change]
    total: float | None  # None if the two costs do not measure the same thing
    period_effect: float  # the part of it that comes only from counting other months
    conditions: list[str]  # what the total cannot be read without
    notes: list[Note]


def difference(before: Side, after: Side) -> Difference:
    are_fleets = before.question == after.question == "fleet"
    is_later_fleet = are_fleets and _day(before) != _day(after)
    period = tuple(key for key in _PERIOD if are_fleets and _period(before, key) != _period(after, key))
    changes = _by_section([key for key in differing(before, after) if key not in period])
    if period:
        changes.insert(0, Change(" + ".join(period), period))

    total = None
    conditions = []
    notes: list[Note] = []
    if mismatch := _mismatch(before, after, period):
        conditions.append(f"{mismatch}.")
    else:
        assert before.costs and after.costs
        total = after.costs["mean"] - before.costs["mean"]
        if before.obstacle or after.obstacle:
            conditions.append(_AS_BUILT)
        else:
            changes, notes = _explained(before, after, changes, period, total)

    # The run before advised signing, and a run of another day does not say what came of it.
    is_silent = after.value("holdings") is None and (is_later_fleet or after.value("review.results"))
    if are_fleets and _signs(before) and is_silent:
        conditions.append(_NOTHING_SIGNED)
    if after.infers_holdings:
        conditions.append(_AS_REVIEWED)
    has_signed = are_fleets and after.value("holdings") and (is_later_fleet or after.value("review.results"))
    if has_signed and total is not None and before.plan and (paid := before.plan.get("paid_today")):
        conditions.append(
            f"The second cost leaves out what you have already paid, such as the {money(paid, before.currency)} "
            "that was due on signing the first plan. That is no saving."
        )
    notes += _notes_of_the_runs(before, after)
    if total is not None and is_later_fleet:
        notes.append(Note("Each cost starts on the day of its own run, and leaves out what you had already paid."))
    return Difference(
        before=before,
        after=after,
        changes=changes,
        total=total,
        period_effect=(changes[0].effect or 0) if period else 0,
        conditions=conditions,
        notes=list(dict.fromkeys(notes)),
    )


def _explained(
    before: Side, after: Side, changes: Sequence[Change], period: tuple[str, ...], total: float
) -> tuple[list[Change], list[Note]]:
    """With each change's effect. The period goes first, so that every other change is priced over the same months."""
    assert before.scenario and after.scenario
    question = after.question
    old_cost = mean_cost(before.scenario, question)
    new_cost = mean_cost(after.scenario, question)
    start = before.scenario
    parts, notes = [], []
    if period:
        start = mixture(before.scenario, after.scenario, period)
        parts.append(replace(changes[0], effect=mean_cost(start, question) - old_cost))
        notes.append(Note("The two costs cover different months, so a lower total is not in itself a saving."))

    idle = idle_sections(before, after)
    active = {change.key: change.inputs for change in changes if change.inputs != period and change.key not in idle}
    priced = _priced(active, start, after.scenario, question)
    if len(priced) > 1:
        notes.append(Note("A change's effect depends on which changes come before it, so we average over orders."))

    parts += sorted(priced, key=lambda change: -abs(change.effect or 0))
    parts += [replace(change, effect=0.0) for change in changes if change.key in idle]
    model_effect = total - (new_cost - old_cost)
    if abs(model_effect) > _DUST * new_cost:
        parts.append(Change(MODEL, (), model_effect))
    return parts, notes


def _period(side: Side, key: str) -> object:
    """The first release had no `money.after_horizon`, which is then taken to be today's default."""
    if key in side.inputs:
        return side.value(key)
    return about(key).default


def _by_section(inputs: Sequence[str]) -> list[Change]:
    sections: dict[str, list[str]] = {}
    for key in inputs:
        sections.setdefault(key.partition(".")[0], []).append(key)
    return [Change(section, tuple(names)) for section, names in sections.items()]


def _mismatch(before: Side, after: Side, period: tuple[str, ...]) -> str:
    if before.question != after.question:
        return "One run plans a single project, and the other plans ongoing capacity"
    if before.currency != after.currency:
        return f"The first run is in {before.currency} and the second in {after.currency}"
    for name, side in (("first", before), ("second", after)):
        if side.costs is None:
            return f"The {name} run has no plan with a cost"
    if period and (before.obstacle or after.obstacle):
        return "They cover different months, and we cannot recalculate the stored run to match"
    if before.scenario and after.scenario and _spend_means_other_work(before.scenario, after.scenario):
        return (
            "At the new prices, the same monthly spend stands for another number of GPUs. To compare the same work, "
            "give your demand in GPUs, as with demand.forecast"
        )
    return ""


def _spend_means_other_work(before: Scenario, after: Scenario) -> bool:
    gpus = gpus_from_spending(before)
    if not gpus or not gpus_from_spending(after):
        return False
    try:
        return not math.isclose(gpus, gpus_from_spending(mixture(before, after, ["prices"])), rel_tol=0.005)
    except InputError:  # the new sheet has no price of the earlier provider
        return True


def _priced(inputs: Mapping[str, tuple[str, ...]], before: Scenario, after: Scenario, question: str) -> list[Change]:
    def inputs_of(sections: Collection[str]) -> tuple[str, ...]:
        return tuple(key for section in inputs if section in sections for key in inputs[section])

    def cost_with(made: frozenset[str]) -> float:
        if not made:
            return mean_cost(before, question)
        if len(made) == len(inputs):
            return mean_cost(after, question)
        between = mixture(before, after, inputs_of(made))
        if _states_its_work(before) and _states_its_work(after) and not _states_its_work(between):
            raise InputError("The example demand would stand in for the team's.")
        return mean_cost(between, question)

    effects = split(list(inputs), cost_with)
    return [Change(" + ".join(sorted(group)), inputs_of(group), effect) for group, effect in effects.items()]


def _states_its_work(scenario: Scenario) -> bool:
    return demand_is_given(scenario) or bool(scenario.workloads)


def _notes_of_the_runs(before: Side, after: Side) -> list[Note]:
    notes = []
    for name, side, other in (("first", before, after), ("second", after, before)):
        if side.obstacle:
            notes.append(Note(f"The {name} run cannot be recomputed, so no change is priced: {side.obstacle}."))
        for text in side.cautions:
            if text in other.cautions:
                notes.append(caution(text))
            elif name == "first" and side.is_stored:  # its advice is past, and no input can change it now
                notes.append(Note(f"The first run warned: {text}"))
            else:
                notes.append(caution(f"In the {name} run: {text}"))
    return notes


def _signs(side: Side) -> bool:
    return bool(side.plan and (side.plan["committed_gpus"] or side.plan["owned_gpus"]))


def _day(side: Side) -> date | None:
    return side.built_on if side.is_stored else date.today()
