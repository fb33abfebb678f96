"""What should the team do? The steps end in one `Decision`, which `report.memo_of` puts on a page.

`advise` is the search and all that follows from it. What would change the advice takes many more searches, so it is
worked out apart, and `completed` adds it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from gpucost._notes import BetterPlan, Note
from gpucost._words import money
from gpucost.capacity.bargaining import Target, targets
from gpucost.capacity.deciding import deciding_defaults
from gpucost.capacity.flip_search import Flip, flips, near_changes
from gpucost.capacity.inputs import own_plans, situation_of
from gpucost.capacity.notes import plan_notes
from gpucost.capacity.outlook import outlook_of
from gpucost.capacity.plans import LEVEL_WITHIN, CapacityPlan, Trial, described, is_close
from gpucost.capacity.rivals import Contest, all_on_demand, contest, is_allowed, is_open, nothing_new, own_trial
from gpucost.capacity.worth_asking import GpuTrial, ServerToQuote, gpu_trial, questions, server_to_quote
from gpucost.chapters.decision.guesses import Guess, guesses
from gpucost.chapters.decision.job import Check, Job, checks, job_in_hand, only_runs_otherwise, rental_of
from gpucost.chapters.decision.quotes import Quote, of_a_fleet, of_a_project
from gpucost.chapters.project import INPUTS as PROJECT_INPUTS
from gpucost.chapters.project import Budget, budget_of
from gpucost.chapters.project.notes import project_notes
from gpucost.chapters.project.sizing import Project, limit_costs, search
from gpucost.chapters.result import Inputs
from gpucost.errors import InputError
from gpucost.scenario import Scenario
from gpucost.training.job import is_project
from gpucost.training.plans import Odds
from gpucost.training.requirements import BARRED, without_each_limit

_OF_DEMAND = (
    "file",
    "baseline_gpus",
    "peak_gpus",
    "peak_fraction",
    "forecast",
    "spend_per_month",
    "growth_per_year",
    "speeds",
)
_OF_MONEY = ("rental_change_per_year", "horizon_months", "after_horizon", "discount_rate", "minimise")
_FLEET_INPUTS = Inputs(
    [
        *("holdings", "credits", "plans"),
        *(f"demand.{key}" for key in _OF_DEMAND),
        *(f"money.{key}" for key in _OF_MONEY),
        *("owned.quotes", "owned.server_price"),
    ],
    ["requirements", "demand", "money", "job", "owned"],
)
MOST_FLIPS = 3  # as many as the memo shows: each takes many searches
MOST_TARGETS = 2
EXAMPLE_FLEET = Note("You gave a job and no demand, so the fleet is only an example, based on made-up demand.")


@dataclass(frozen=True, kw_only=True)
class RequirementCost:
    """Against the best plan with this one requirement lifted."""

    key: str
    capacity_cost: float
    job_cost: float
    instead: CapacityPlan


@dataclass(frozen=True, kw_only=True)
class Decision:
    team: Scenario
    found: Contest
    capacity: CapacityPlan  # the recommended plan
    runner_up: CapacityPlan  # if the requirements leave one plan, the best that they rule out
    too_close_to_call: bool
    all_on_demand: CapacityPlan
    nothing_new: CapacityPlan  # what is held, and the rest by the hour as the best plan would rent it
    own_plans: tuple[CapacityPlan, ...]
    plans: tuple[CapacityPlan, ...]  # every different one, the best first, and then the team's own
    job: Job | None
    checks: tuple[Check, ...]
    defaults: tuple[Guess, ...]
    notes: tuple[Note, ...]
    project: Project | None  # for a team that asked about one job. The notes are then its, and the fleet an example
    budget: Budget | None  # of that project, if it has a plan

    # The rest is added by `completed`.
    is_complete: bool = False
    flips: Sequence[Flip] = ()
    targets: Sequence[Target] = ()
    requirements: Sequence[RequirementCost] = ()
    gpu_trial: GpuTrial | None = None
    server_to_quote: ServerToQuote | None = None

    @property
    def question(self) -> str:
        return "project" if self.project else "fleet"

    @property
    def demand_gpu(self) -> str:
        """In which demand and capacity are counted."""
        return self.capacity.trial.situation.unit_gpu

    @cached_property
    def quotes(self) -> list[Quote]:
        """What became of each that the team gave."""
        if self.project:
            return of_a_project(self.project, self.project.nearest)
        names_two_plans = self.is_a_toss_up and not self.team.loaded.inputs.part.name
        return of_a_fleet(self.team, self.capacity.trial, self.runner_up.trial if names_two_plans else None)

    @cached_property
    def limit_costs(self) -> dict[str, float]:
        """Of a project, by the key of each limit."""
        return limit_costs(self.project) if self.project else {}

    @property
    def is_a_toss_up(self) -> bool:
        """Plans that are too close to call, but sign the same today, leave nothing to choose yet."""
        return self.too_close_to_call and self.runner_up.signed_today != self.capacity.signed_today

    @property
    def is_beaten(self) -> bool:
        """Whether a plan of the team's own is better than `capacity`."""
        return any(isinstance(note, BetterPlan) for note in self.notes)


def inputs(team: Scenario) -> Inputs:
    return PROJECT_INPUTS if is_project(team) else _FLEET_INPUTS


def decide(team: Scenario) -> Decision:
    """All the steps, in order."""
    return with_what_would_change_it(advise(team, contest(situation_of(team))))


def with_what_would_change_it(advice: Decision) -> Decision:
    """The slow steps, for as many flips and targets as the memo shows. That on one job shows none."""
    situation = situation_of(advice.team)
    return completed(
        advice,
        flips=() if advice.project else flips(situation, most=MOST_FLIPS),
        targets=() if advice.project else targets(situation, most=MOST_TARGETS),
        requirements=requirement_costs(advice.team),
    )


def advise(team: Scenario, found: Contest) -> Decision:
    """The best plan that the search found, beside its rivals, the team's own plans and the job in hand."""
    best = found.trials[0]
    situation = best.situation

    def plan_of(trial: Trial) -> CapacityPlan:
        return described(trial, found.trials, allowed=trial is best or is_open(trial, situation))

    close = [trial for trial in found.trials[1:] if is_close(best, trial)]
    rivals = [*close[:1], *found.trials[1:]]  # a close one is the runner-up
    if not rivals:
        rivals = [found.renting if found.owning is best else found.owning]
    plans = [plan_of(trial) for trial in dict.fromkeys([best, *rivals])]
    unchanged = plan_of(all_on_demand(situation))
    is_new = all(abs(plan.present_cost.mean - unchanged.present_cost.mean) > 1e-6 for plan in plans)
    own = []
    for name, holdings in own_plans(team).items():
        trial = own_trial(situation, holdings)
        own.append(described(trial, found.trials, allowed=is_allowed(trial, situation), name=name))
    shown = list(plans)
    if is_new and situation.hourly:
        shown.append(unchanged)

    job = job_in_hand(team, plans[0])
    notes = [*_better_plan_notes(team, plans[0], own), *plan_notes(team, best), *_job_notes(job)]
    sized, budget = None, None
    if is_project(team):
        sized = search(team)
        if sized.nearest:
            budget = budget_of(sized.team, sized.nearest, allowances=dict(team.allowances))
        notes = [*project_notes(sized, budget.ask if budget else 0), EXAMPLE_FLEET]
    return Decision(
        team=team,
        found=found,
        capacity=plans[0],
        runner_up=plans[1],
        too_close_to_call=bool(close),
        all_on_demand=unchanged,
        nothing_new=plan_of(nothing_new(situation)),
        own_plans=tuple(own),
        plans=(*shown, *own),
        job=job,
        checks=checks(team, best, job),
        defaults=guesses(team, found, job),
        notes=_different(notes),
        project=sized,
        budget=budget,
    )


def _better_plan_notes(team: Scenario, best: CapacityPlan, own: Sequence[CapacityPlan]) -> list[Note]:
    """A plan of the team's own may have a price or a start that the sheet lacks, and so beat the search."""
    rival = min((plan for plan in own if plan.allowed), key=lambda plan: plan.trial.score, default=best)
    saving = best.trial.score - rival.trial.score
    if saving <= LEVEL_WITHIN * best.trial.score or best.trial.situation.demand.says_too_little:
        return []
    when = "In a bad case" if best.trial.situation.minimises_p90 else "On average"
    text = (
        f"Take your own plan “{rival.name}”, which commits you to {money(rival.signed_for, team.currency)}. {when} it "
        f"costs {money(rival.trial.score, team.currency)}, or {money(saving, team.currency)} less than the best plan "
        "that we found. If your sheet lacks its price, add that, so that we can size it."
    )
    return [BetterPlan(text)]


def _job_notes(job: Job | None) -> list[Note]:
    """A doubt about the book's example job cannot change what the team should sign."""
    if job is None or job.rental is None:
        return []
    notes = []
    for note in job.rental.notes:
        if note.is_caution and job.is_given:
            notes.append(note)
        elif job.rental.best.bill.mode == "spot":  # most of them are about spot
            notes.append(Note(note.text))
    return notes


def _different(notes: Sequence[Note]) -> tuple[Note, ...]:
    by_text: dict[str, Note] = {}
    for note in notes:
        by_text.setdefault(note.text, note)
    return tuple(by_text.values())


def requirement_costs(team: Scenario) -> list[RequirementCost]:
    """What each of the team's requirements costs, by lifting it and searching again."""
    best = contest(situation_of(team)).trials[0]
    costs = []
    for key, free in without_each_limit(team).items():
        try:
            instead = contest(situation_of(free)).trials[0]
        except InputError:  # a team that may not rent needs no quotes that could carry its work
            continue
        job_cost = 0.0
        may_rent = not team.requirements.data_stays_on_site
        if may_rent and key in BARRED.values() and not only_runs_otherwise(team):
            job_cost = max(rental_of(team).best.cost.mean - rental_of(free).best.cost.mean, 0)
        extra = max(best.mean - instead.mean, 0)
        plan = described(instead, [instead])
        costs.append(RequirementCost(key=key, capacity_cost=extra, job_cost=job_cost, instead=plan))
    return costs


def completed(
    advice: Decision, *, flips: Sequence[Flip], targets: Sequence[Target], requirements: Sequence[RequirementCost]
) -> Decision:
    """The advice, with what would change it and what is worth asking a seller or measuring."""
    team, best = advice.team, advice.capacity.trial
    trial = gpu_trial(best.situation)
    if advice.project:  # the fleet is only an example
        return replace(advice, is_complete=True, requirements=requirements, gpu_trial=trial)
    near = [flip.key for flip in flips if flip.distance <= 1]
    near += [key for key, _ in near_changes(best.situation)]
    return replace(
        advice,
        is_complete=True,
        flips=flips,
        targets=targets,
        requirements=requirements,
        gpu_trial=trial.refined_by(flips) if trial else None,
        server_to_quote=server_to_quote(best.situation),
        defaults=guesses(team, advice.found, advice.job, near),
        notes=_different([*advice.notes, *deciding_defaults(best.situation), *questions(team, best)]),
    )


def figures(decision: Decision) -> dict[str, Any]:
    """The chapter's JSON."""
    worst = decision.checks[0]
    cost: Odds | None = decision.capacity.present_cost
    if decision.project:
        cost = decision.project.nearest.plan.cost if decision.project.nearest else None
    return {
        "question": decision.question,
        "demand_gpu": decision.demand_gpu,
        "present_cost": cost,
        "workloads": [],
        "quotes": decision.quotes,
        "capacity": decision.capacity,
        "runner_up": decision.runner_up,
        "all_on_demand": decision.all_on_demand,
        "own_plans": decision.own_plans,
        "outlook": outlook_of(decision.capacity.trial),  # for a later review
        "too_close_to_call": decision.too_close_to_call,
        "gpu_trial": decision.gpu_trial,
        "server_to_quote": decision.server_to_quote,
        "flips": decision.flips,
        "targets": decision.targets,
        "binding": worst.constraint if worst.binds else None,
        "checks": decision.checks,
        "requirements": [
            {"key": cost.key, "capacity_cost": cost.capacity_cost, "job_cost": cost.job_cost}
            for cost in decision.requirements
        ],
        "defaults": decision.defaults,
    }
