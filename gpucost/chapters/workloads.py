"""A team with several workloads: each is answered as a fleet or as a project, and their costs are added up."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from gpucost._notes import Condition, Note, Scope, caution
from gpucost._words import listed
from gpucost.capacity.holdings import Step
from gpucost.capacity.inputs import situation_of
from gpucost.capacity.outlook import outlook_of
from gpucost.capacity.rivals import contest
from gpucost.capacity.situation import Situation
from gpucost.capacity.worth_asking import questions
from gpucost.chapters.decision import Decision, advise
from gpucost.chapters.decision.quotes import Quote, of_a_project
from gpucost.chapters.minimums import joint_contracts
from gpucost.chapters.orders import best_order, is_anything_scarce
from gpucost.chapters.project import plan_sentences
from gpucost.chapters.project.notes import project_notes
from gpucost.chapters.repeats import shared_contract_steps
from gpucost.chapters.runs import Run
from gpucost.chapters.turns import (
    RunTurn,
    all_workloads,
    as_held_today,
    cost_outside_the_fleets,
    market_of,
    outside_the_fleets,
    turns,
)
from gpucost.errors import InputError
from gpucost.formulas._checks import Floats
from gpucost.scenario import Scenario
from gpucost.scenario.fields import SIZES_OF_DEMAND
from gpucost.scenario.model import plain
from gpucost.scenario.records import HeldGpus
from gpucost.scenario.workloads import has_workloads, naming
from gpucost.training.bills import OwnNetworkStep, asking_notes, renewal_text
from gpucost.training.plans import Odds
from gpucost.training.requirements import without_each_limit
from gpucost.training.sizes import may_be_counted_slow, scenario_of


@dataclass(frozen=True, kw_only=True)
class Answer:
    """For one workload: the advice on its fleet, or else its runs."""

    name: str
    advice: Decision | None = None
    runs: Sequence[Run] = ()
    steps: Sequence[Step]
    costs: Floats  # the present cost in each drawn future
    mean: float
    signed_for: float
    notes: Sequence[Note]

    @property
    def present_cost(self) -> Odds:
        return replace(Odds.of(self.costs), mean=self.mean)

    @property
    def quotes(self) -> list[Quote]:
        """Of the fleet, or of the first run on each quote that a run uses."""
        if self.advice:
            return self.advice.quotes
        first_runs: dict[object, Run] = {}
        for run in self.runs:
            supply = run.chosen.size.supply
            first_runs.setdefault((supply.offer.row, supply.price), run)
        return [quote for run in first_runs.values() for quote in of_a_project(run.project, run.chosen)]


@dataclass(frozen=True)
class Whole:
    team: Scenario
    answers: Sequence[Answer]
    unshared: Sequence[HeldGpus]  # the held GPUs that no fleet gets, which are paid for all the same
    unshared_cost: float
    order: Sequence[str]  # in which the workloads took what is scarce, if anything is
    requirement_costs: Mapping[str, float] = field(default_factory=dict)  # of each of the team's limits, by its key
    network_steps: Sequence[Note] = ()

    @property
    def present_cost(self) -> Odds:
        """Each future has the same rents for every workload."""
        costs = sum((answer.costs for answer in self.answers), np.array([self.unshared_cost]))
        return replace(Odds.of(costs), mean=self.unshared_cost + sum(answer.mean for answer in self.answers))

    @property
    def runs(self) -> list[Run]:
        return [run for answer in self.answers for run in answer.runs]

    @property
    def _joint_contract_notes(self) -> list[Note]:
        trials = [answer.advice.capacity.trial for answer in self.answers if answer.advice]
        return [
            Condition(
                f"Sign the workloads' {each.gpus:,g} {each.rate.gpu} at {each.rate.provider} as one contract, "
                f"since it rents no fewer than {each.least_gpus:,g}."
            )
            for each in joint_contracts(self.team, trials)
            if each.signed_month == 0
        ]

    @property
    def notes(self) -> list[Note]:
        """One that does not hold for every workload names those for which it does."""
        names: dict[Note, list[str]] = {}
        for answer in self.answers:
            for note in dict.fromkeys(answer.notes):
                if not isinstance(note, Scope | OwnNetworkStep):
                    names.setdefault(note, []).append(answer.name)
        notes = [
            *self._joint_contract_notes,
            *self.network_steps,
            *shared_contract_steps({answer.name: answer.runs for answer in self.answers}),
        ]
        if any(answer.advice and answer.advice.team.loaded.inputs.part.site_share < 1 for answer in self.answers):
            notes.append(Condition("Buy these servers as one cluster, since the costs assume that they share staff."))
        for note, whose in names.items():
            is_shared = len(whose) == len(self.answers)
            notes.append(note if is_shared else replace(note, text=f"For {listed(whose, most=3)}: {note.text}"))
        if self.team.workloads and any(map(self.team.given, SIZES_OF_DEMAND)):
            notes.append(Note("Your top-level demand is used only by workloads that do not describe their own work."))
        return notes

    @property
    def defaults(self) -> list[str]:
        """What to get, in place of the defaults that decide a fleet."""
        guesses = [guess for answer in self.answers if answer.advice for guess in answer.advice.defaults]
        return list(dict.fromkeys(guess.next_step for guess in guesses))

    @property
    def quotes(self) -> list[Quote]:
        """Each for every workload that uses it, or else for the one that it serves most cheaply, and for a run."""
        by_name: dict[tuple[str, float], list[Quote]] = {}
        priced_runs = set()
        for answer in self.answers:
            for quote in answer.quotes:
                named = replace(quote, outcome=f"For {answer.name}: {quote.outcome[0].lower()}{quote.outcome[1:]}")
                by_name.setdefault((quote.name, quote.price), []).append(named)
                if answer.runs and quote.cost is not None:
                    priced_runs.add(named)
        quotes = []
        for alike in by_name.values():
            cheapest = min(alike, key=lambda quote: math.inf if quote.cost is None else quote.cost)
            shown = [quote for quote in alike if quote.is_used] or [cheapest]
            if priced_runs.isdisjoint(shown):
                shown += [quote for quote in alike if quote in priced_runs][:1]
            quotes += shown
        return quotes


def in_focus(team: Scenario, chapter: str) -> Scenario:
    """The one workload that a chapter is about: that under the key `workload`, or else the first that suits it."""
    workloads = all_workloads(team)
    names = [workload.name for workload in workloads]
    suited = {
        "project": [each.name for each in workloads if each.start_months],
        "inference": [each.name for each in workloads if each.team.demand.include_inference],
    }
    name = team.workload or (suited.get(chapter) or names)[0]
    if name not in names:
        raise InputError(f"workload: there is none named {name}. The workloads are {listed(names, most=20)}.")
    if chapter != "review":  # which gives the lines that the refusal asks for
        _check_holdings(team, may_infer=True)
    in_order = turns(team, best_order(team))
    if chapter == "decision":  # the memo is on them all, so answer them here, where a refusal gets a name
        in_order = iter(list(in_order))
    return next(turn.team for turn in in_order if turn.workload.name == name)


def _check_holdings(team: Scenario, *, may_infer: bool) -> None:
    if team.review.results and team.workloads:
        from gpucost.chapters.review.without_records import check_holdings_are_current  # it needs pandas

        check_holdings_are_current(team, may_infer=may_infer)


def whole(team: Scenario, known: Decision | None = None, *, may_infer_holdings: bool = True) -> Whole | None:
    """Every workload's answer, or None for a team without any. `known` is one fleet's, if that is made already."""
    if not has_workloads(team):
        return None
    _check_holdings(team, may_infer=may_infer_holdings)
    found = _answered(team, known)
    costs = {}
    for key, free in without_each_limit(team).items():
        with suppress(InputError):  # a team that may not rent needs no quotes that could carry its work
            costs[key] = max(found.present_cost.mean - _answered(free).present_cost.mean, 0)
    return replace(found, requirement_costs=costs, network_steps=_network_steps(found))


def _network_steps(found: Whole) -> list[Note]:
    """Held GPUs whose network is not stated can count as too slow for the runs, which then rent others."""
    team = found.team
    holdings = [item for each in (team, *(run.project.team for run in found.runs)) for item in each.holdings or ()]
    if team.network.fabric or not holdings:
        return []
    renting = {scenario_of(run.project.team, run.chosen.size) for run in found.runs if run.chosen.size.rented_gpus}
    if not any(may_be_counted_slow(job, item) for job in renting for item in holdings):
        return []
    if_fast = _answered(team.replace({"network.fabric": "InfiniBand NDR"}))
    on_held = [run.chosen.plan.bill for run in if_fast.runs if not run.chosen.size.rented_gpus]
    if len(on_held) <= sum(not run.chosen.size.rented_gpus for run in found.runs):
        return []
    return asking_notes(on_held[0], if_fast.present_cost.mean, found.present_cost.mean, team.currency)


def _answered(team: Scenario, known: Decision | None = None) -> Whole:
    order = best_order(team)
    taken = list(turns(team, order))
    workloads = all_workloads(team)
    market = market_of(workloads[0])
    answers = []
    for workload in workloads:
        its_turns = [turn for turn in taken if turn.workload.name == workload.name]
        with naming(workload.name):
            if runs := [turn.run for turn in its_turns if isinstance(turn, RunTurn)]:
                answers.append(_of_a_project(workload.name, runs, market))
            else:
                answers.append(_of_a_fleet(workload.name, _advice_on(its_turns[0].team, known)))

    unshared = outside_the_fleets(team, order)
    unshared_cost = cost_outside_the_fleets(team, order, market)
    names = list(dict.fromkeys(turn.workload.name for turn in taken))
    return Whole(team, answers, unshared, unshared_cost, names if is_anything_scarce(team) else ())


def _advice_on(fleet: Scenario, known: Decision | None) -> Decision:
    if known and known.team.loaded.inputs.part.name == fleet.loaded.inputs.part.name:
        return known
    fleet = as_held_today(fleet)
    return advise(fleet, contest(situation_of(fleet)))


def _of_a_fleet(name: str, advice: Decision) -> Answer:
    plan = advice.capacity
    return Answer(
        name=name,
        advice=advice,
        steps=plan.steps,
        costs=plan.trial.costs,
        mean=plan.present_cost.mean,
        signed_for=plan.signed_for,
        notes=advice.notes if advice.is_complete else [*advice.notes, *questions(advice.team, plan.trial)],
    )


def _of_a_project(name: str, runs: list[Run], market: Situation) -> Answer:
    credit_spent: dict[str, float] = defaultdict(float)
    for run in runs:
        credit_spent[run.chosen.plan.provider] += run.credit_spent(market)
    notes = []
    for run in runs:
        notes += project_notes(replace(run.project, nearest=run.chosen), 0, credit_spent)
        if run.carried and run.chosen.plan.bill.overrun_hours:  # the contract is renewed instead
            notes.remove(Condition(renewal_text(run.chosen.plan.bill)))
        if not run.meets_its_limits:
            problem, *remedies = plan_sentences(run.project)  # the memo's table has the way to be on time
            notes.append(caution(problem if run.project.limit == "budget" else " ".join([problem, *remedies])))
    return Answer(
        name=name,
        runs=runs,
        steps=[step for run in runs for step in run.steps],
        costs=np.sum([run.costs(market) for run in runs], axis=0),
        mean=sum(run.mean_cost(market) for run in runs),
        signed_for=sum(run.signed_for for run in runs),
        notes=notes,
    )


def figures(found: Whole) -> dict[str, Any]:
    """What the decision's JSON has for the whole team. A fleet also has all that a later review needs."""
    entries = []
    for answer in found.answers:
        entry = {"name": answer.name, "steps": answer.steps, "present_cost": answer.present_cost}
        if advice := answer.advice:
            entry |= {"demand_gpu": advice.demand_gpu, "outlook": outlook_of(advice.capacity.trial)}
            entry["holdings"] = plain(advice.team.holdings)
        entries.append(entry)
    return {"present_cost": found.present_cost, "workloads": entries, "quotes": found.quotes}
