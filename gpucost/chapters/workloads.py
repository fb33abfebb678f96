"""A team with several workloads: each is answered as a fleet or as a project, and their costs are added up."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from gpucost._notes import NextStep, Note, Scope, caution
from gpucost._words import listed, money, term_text
from gpucost.capacity.holdings import Step
from gpucost.capacity.inputs import held_cost, renting_situation, situation_of
from gpucost.capacity.outlook import outlook_of
from gpucost.capacity.rivals import contest
from gpucost.capacity.situation import Situation
from gpucost.chapters.decision import Decision, advise
from gpucost.chapters.decision.quotes import Quote, of_a_project
from gpucost.chapters.inference import billed_gpus
from gpucost.chapters.project import plan_sentences
from gpucost.chapters.project.notes import project_notes
from gpucost.chapters.project.sizing import Project, search
from gpucost.chapters.sharing import Stock, shared_holdings
from gpucost.errors import InputError
from gpucost.formulas import HOURS_PER_MONTH
from gpucost.formulas._checks import Floats
from gpucost.scenario import Scenario, remembered
from gpucost.scenario.fields import SIZES_OF_DEMAND
from gpucost.scenario.model import plain
from gpucost.scenario.records import HeldGpus
from gpucost.scenario.workloads import Workload, has_workloads, naming, workloads_of
from gpucost.training.defaults import with_enough_gpus
from gpucost.training.plans import Odds
from gpucost.training.requirements import without_each_limit
from gpucost.training.sizing import SizedPlan


@dataclass(frozen=True)
class Run:
    """One run of a project."""

    month: int
    project: Project
    chosen: SizedPlan

    @property
    def step(self) -> Step:
        plan, size = self.chosen.plan, self.chosen.size
        return Step(
            month=self.month,
            action="commit" if plan.bill.term_months else "rent",
            provider=plan.provider,
            gpu=plan.gpu,
            gpus=math.ceil(size.rented_gpus),
            term_months=math.ceil(plan.bill.term_months or plan.hours.p50 / HOURS_PER_MONTH),
            signed_month=self.month,
            start_month=self.month,
            price=size.supply.price.per_gpu_hour,
        )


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
        return [quote for run in first_runs.values() for quote in of_a_project(run.project)]


@dataclass(frozen=True)
class Whole:
    team: Scenario
    answers: Sequence[Answer]
    unshared: Sequence[HeldGpus]  # the held GPUs that no fleet gets, which are paid for all the same
    unshared_cost: float
    requirement_costs: Mapping[str, float] = field(default_factory=dict)  # of each of the team's limits, by its key

    @property
    def present_cost(self) -> Odds:
        """Each future has the same rents for every workload."""
        costs = sum((answer.costs for answer in self.answers), np.array([self.unshared_cost]))
        return replace(Odds.of(costs), mean=self.unshared_cost + sum(answer.mean for answer in self.answers))

    @property
    def notes(self) -> list[Note]:
        """One that does not hold for every workload names those for which it does."""
        names: dict[Note, list[str]] = {}
        for answer in self.answers:
            for note in dict.fromkeys(answer.notes):
                if not isinstance(note, Scope):
                    names.setdefault(note, []).append(answer.name)
        notes = []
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
        """Each once for every workload that uses it, or else once for the first that could."""
        by_name: dict[tuple[str, float], list[Quote]] = {}
        for answer in self.answers:
            for quote in answer.quotes:
                named = replace(quote, outcome=f"For {answer.name}: {quote.outcome[0].lower()}{quote.outcome[1:]}")
                by_name.setdefault((quote.name, quote.price), []).append(named)
        quotes = []
        for alike in by_name.values():
            quotes += [quote for quote in alike if quote.is_used] or [min(alike, key=lambda quote: quote.cost is None)]
        return quotes


@remembered
def _prepared(team: Scenario) -> tuple[list[Workload], dict[str, list[HeldGpus]], list[HeldGpus]]:
    """The workloads, each fleet's share of what is held, and the rest of that."""
    workloads = []
    fleets = {}
    for written in workloads_of(team):
        with naming(written.name):
            workload = _with_its_pool(written)
            if not workload.start_months:
                fleets[workload.name] = with_enough_gpus(workload.team)
        workloads.append(workload)
    unknown = [name for name, fleet in fleets.items() if not fleet.demand.file and fleet.holdings is None]
    if team.review.results and team.workloads and team.holdings is None and unknown:
        raise InputError(f"review.results: list what you signed under holdings, or give {unknown[0]} a demand.file.")
    return workloads, *shared_holdings(team.holdings or (), fleets, len(fleets) < len(workloads))


def _with_its_pool(workload: Workload) -> Workload:
    """The demand of a pool is the GPUs that the chapter on inference would be billed for, minute by minute."""
    team = workload.team
    if not team.demand.include_inference:
        return workload
    if any(map(team.given, SIZES_OF_DEMAND)):
        raise InputError("It has both demand and an inference pool. Make them two workloads.")
    return replace(workload, team=workload.given({}, pool_gpus=tuple(billed_gpus(team))))


def _turns(team: Scenario, stock: Stock) -> Iterator[tuple[Workload, int, Scenario]]:
    """Each fleet and then each run, with its month and its scenario, which has what is left in the stock by then."""
    workloads, shares, unshared = _prepared(team)
    turns = [(workload, 0, shares[workload.name]) for workload in workloads if not workload.start_months]
    runs = [(workload, month, unshared) for workload in workloads for month in workload.start_months]
    for workload, month, holdings in turns + sorted(runs, key=lambda run: run[1]):
        with naming(workload.name):
            scenario = with_enough_gpus(stock.scenario_for(workload, holdings, month))
        yield workload, month, scenario


def _take_turn(stock: Stock, workload: Workload, month: int, scenario: Scenario) -> None:
    if workload.start_months:
        stock.take_for_run(_run(month, scenario).chosen, month)
    else:
        stock.take_for_fleet(contest(situation_of(as_held_today(scenario))).trials[0])


def in_focus(team: Scenario, chapter: str) -> Scenario:
    """The one workload that a chapter is about: that under the key `workload`, or else the first that suits it."""
    workloads = _prepared(team)[0]
    names = [workload.name for workload in workloads]
    suited = {
        "project": [each.name for each in workloads if each.start_months],
        "inference": [each.name for each in workloads if each.team.demand.include_inference],
    }
    name = team.workload or (suited.get(chapter) or names)[0]
    stock = Stock.of(team)
    for workload, month, scenario in _turns(team, stock) if name in names else ():
        if workload.name != name or chapter == "decision":  # the memo is on them all, so its refusals need a name
            with naming(workload.name):
                _take_turn(stock, workload, month, scenario)
        if workload.name == name:
            return scenario
    raise InputError(f"workload: there is none named {name}. The workloads are {listed(names, most=20)}.")


def as_held_today(team: Scenario) -> Scenario:
    """A team that names an earlier run to review, and lists no holdings, holds what that review finds."""
    if team.review.results is None:
        return team
    from gpucost.chapters.review import with_what_was_signed  # it needs pandas, which a memo otherwise does not

    return with_what_was_signed(team)


def whole(team: Scenario, known: Decision | None = None) -> Whole | None:
    """Every workload's answer, or None for a team without any. `known` is one fleet's, if that is made already."""
    if not has_workloads(team):
        return None
    found = _answered(team, known)
    costs = {}
    for key, free in without_each_limit(team).items():
        with suppress(InputError):  # a team that may not rent needs no quotes that could carry its work
            costs[key] = max(found.present_cost.mean - _answered(free).present_cost.mean, 0)
    return replace(found, requirement_costs=costs)


def _answered(team: Scenario, known: Decision | None = None) -> Whole:
    stock = Stock.of(team)
    answers = []
    runs: dict[str, list[Run]] = {}
    for workload, month, scenario in _turns(team, stock):
        with naming(workload.name):
            if workload.start_months:
                run = _run(month, scenario)
                runs.setdefault(workload.name, []).append(run)
                stock.take_for_run(run.chosen, month)
            else:
                advice = _advice_on(scenario, known)
                answers.append(_of_a_fleet(workload.name, advice))
                stock.take_for_fleet(advice.capacity.trial)

    market = _market_of(team)
    answers += [_of_a_project(name, its_runs, market) for name, its_runs in runs.items()]
    workloads, _, unshared = _prepared(team)
    unshared = [*unshared, *(item for each in workloads if each.start_months for item in each.team.holdings or ())]
    return Whole(team, answers, unshared, sum(held_cost(market, item) for item in unshared))


def _advice_on(fleet: Scenario, known: Decision | None) -> Decision:
    if known and known.team.loaded.inputs.part.name == fleet.loaded.inputs.part.name:
        return known
    fleet = as_held_today(fleet)
    return advise(fleet, contest(situation_of(fleet)))


def _market_of(team: Scenario) -> Situation:
    """A situation with the futures of rents and the discounting, which are the same for every workload."""
    workloads = _prepared(team)[0]
    return renting_situation(with_enough_gpus(workloads[0].team))


def _of_a_fleet(name: str, advice: Decision) -> Answer:
    plan = advice.capacity
    return Answer(
        name=name,
        advice=advice,
        steps=plan.steps,
        costs=plan.trial.costs,
        mean=plan.present_cost.mean,
        signed_for=plan.signed_for,
        notes=advice.notes,
    )


def _of_a_project(name: str, runs: list[Run], market: Situation) -> Answer:
    """A run is rented at the rents of its first month, and paid for at the end of that month."""
    futures = market.uncertainty
    costs = np.zeros(futures.count)
    mean = 0.0
    notes = []
    for run in runs:
        plan = run.chosen.plan
        discount = market.discounts[run.month + 1]
        # A slow or a fast run is as slow or as fast every time, so each future keeps its rank among the trials.
        ranks = np.random.default_rng(futures.seed + 1).permutation(futures.count) * plan.trials // futures.count
        before_credit = np.sort(plan.trial_costs)[ranks] + plan.credit.mean
        costs += discount * np.maximum(before_credit * futures.drawn.rents[:, run.month] - plan.credit.mean, 0)
        rents = float(futures.typical.rents[:, run.month].mean())
        mean += discount * max((plan.cost.mean + plan.credit.mean) * rents - plan.credit.mean, 0)
        notes += project_notes(run.project, 0)
        if run.project.best is None:
            notes.append(caution(" ".join(plan_sentences(run.project))))
    notes += _one_contract_notes(runs)
    today = [run.chosen.plan.bill for run in runs if not run.month]
    signed_for = sum(bill.compute_cost for bill in today if bill.term_months)
    steps = [run.step for run in runs]
    return Answer(name=name, runs=runs, steps=steps, costs=costs, mean=mean, signed_for=signed_for, notes=notes)


def _one_contract_notes(runs: list[Run]) -> list[Note]:
    """Each run is rented by itself. Where they follow closely, one contract for them all may cost less."""
    first = runs[0]
    team = first.project.team
    ends = [run.month + run.chosen.plan.hours.p90 / HOURS_PER_MONTH for run in runs]
    at_once = max(sum(other.month <= run.month < end for other, end in zip(runs, ends, strict=True)) for run in runs)
    gpus = at_once * max(run.chosen.size.rented_gpus for run in runs)
    rent = sum(run.chosen.plan.bill.compute_cost for run in runs)
    budget = team.requirements.signing_budget
    savings = {}
    for supply in first.project.supplies:
        offer, term = supply.offer, supply.price.term_months
        is_new = supply != first.chosen.size.supply and offer.gpu == first.chosen.plan.gpu
        if term and is_new and gpus <= (offer.max_gpus or math.inf):
            owed = max(gpus, offer.min_gpus or 0) * term * HOURS_PER_MONTH * supply.price.per_gpu_hour
            terms = math.ceil((max(ends) - first.month) / term)
            if budget is None or owed <= budget:
                savings[offer.provider, term] = rent - terms * owed
    if len(runs) == 1 or max(savings.values(), default=0) <= 0:
        return []
    provider, term = max(savings, key=lambda contract: savings[contract])
    saving = money(savings[provider, term], team.currency)
    text = (
        f"Each run is rented separately here. One {term_text(term)} with {provider} for them all could save {saving} "
        "at today's prices: give these runs as demand to have that checked."
    )
    return [NextStep(text)]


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


def _run(month: int, team: Scenario) -> Run:
    project = search(team)
    if project.nearest is None and team.requirements.data_stays_on_site:
        raise InputError(
            "Nothing may be rented, and no servers that you own are free for this run. "
            "List them under holdings, or give the run's GPUs as demand, so that buying is considered."
        )
    if project.nearest is None:
        raise InputError("None of your allowed quotes can run it. Add one that can.")
    return Run(month, project, project.nearest)
