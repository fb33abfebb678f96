"""What do we rent for this job, how many, and what do we ask for?"""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

from gpucost._html import strong
from gpucost._notes import Note
from gpucost._words import count, duration, money
from gpucost.chapters.project.notes import project_notes
from gpucost.chapters.project.sizing import Project, search
from gpucost.chapters.result import Inputs, Result
from gpucost.explorers import project as calculator
from gpucost.formulas._step_time import flops_per_token
from gpucost.scenario import Scenario, load
from gpucost.training.bills import HELD, rebill
from gpucost.training.job import workload_of
from gpucost.training.layout import transformer_of
from gpucost.training.plans import Plan
from gpucost.training.run import work_of
from gpucost.training.saves import startup_hours
from gpucost.training.sizes import bill_of, scenario_of
from gpucost.training.sizing import SizedPlan, cheapest, plans_at, plans_on, sizes_of
from gpucost.training.tariffs import tariff_of
from gpucost.training.terms import hours_paid
from gpucost.training.whole_run import MEASURED
from gpucost.training.words import late_text, trial_text, way_text

_OF_WORK = ("model", "config", "tokens", "samples", "epochs", "seq_len", "deadline_hours", "hours")
_OF_SPEED = ("tokens_per_s_per_gpu", "samples_per_s_per_gpu", "whole_run_factor", "batch_samples", "gpu")
INPUTS = Inputs(
    [
        *(f"job.{key}" for key in (*_OF_WORK, *_OF_SPEED, "max_gpus", "budget", "spare_gpus")),
        *("spot.accepted_risk", "holdings", "credits"),
        *("allowances.trials", "allowances.failed_runs", "allowances.evaluation"),
    ],
    ["job", "training", "network", "checkpoint", "spot", "requirements"],
)
_TRIAL_HOURS = 1
_LIMITS = {
    "upload": "To finish sooner, get the dataset to the seller faster.",
    "signing_budget": "To finish sooner, raise requirements.signing_budget.",
    "max_gpus": "To finish sooner, raise job.max_gpus.",
    "quantity": "To finish sooner, you need more GPUs than are on offer.",
    "batch": "More GPUs would need a larger global batch than this job can use.",
    "scaling": "More GPUs would not finish sooner: they would wait for each other, or fail too often.",
    "offers": "None of your quotes can run the book's example job. Describe yours with job.model and job.tokens.",
}


@dataclass(frozen=True, kw_only=True)
class SpeedTrial:
    """An hour of the job at its full size."""

    cost: float | None  # None where the machines can be had only for a whole term
    tokens_per_s_per_gpu: float  # that it would likely show
    contingency: float  # that would then be left
    saving: float  # off the contingency, and so off the ask


@dataclass(frozen=True, kw_only=True)
class Budget:
    p10: float
    p50: float  # the likely cost
    p90: float
    contingency: float  # from P50 to P90
    trials: float
    failed_runs: float
    evaluation: float
    credit_for_allowances: float  # what the run leaves of its provider's credit, as far as they can use it
    ask: float
    speed_trial: SpeedTrial | None  # None if the speed is measured already


def calc(team: Scenario) -> Result:
    found = search(team)
    budget = budget_of(found.team, found.nearest, allowances=dict(team.allowances)) if found.nearest else None
    return verdict(team, found=found, budget=budget)


def or_an_example(found: Project) -> Project:
    """A project to work through: this one, or if it has no plan at all, the example team's in the same currency."""
    if found.nearest:
        return found
    return search(load(overrides={"currency": found.team.currency, "exchange_rates.USD": found.team.from_usd(1)}))


def work(team: Scenario, chosen: SizedPlan) -> dict[str, float | None]:
    """From the job's arithmetic to the hours of the chosen GPUs. A measured GPU may have no known MFU."""
    workload, pace = workload_of(team), chosen.plan.bill.pace
    at_that_speed = workload.tokens / pace.tokens_per_s_per_gpu / 3600
    return {
        "tokens": workload.tokens,
        "flops_per_token": float(flops_per_token(transformer_of(team.loaded.shape, team.training), workload.seq_len)),
        "mfu": pace.mfu,
        "tokens_per_s_per_gpu": pace.tokens_per_s_per_gpu,
        "benchmark_gpu_hours": at_that_speed,
        "whole_run_factor": work_of(pace).factor,
        "gpu_hours": at_that_speed * work_of(pace).factor,
    }


def delays(team: Scenario, chosen: SizedPlan) -> dict[str, float]:
    """The hours that lie between the likely training steps and the time that can be promised."""
    run = chosen.plan.bill.run
    at_a_known_speed = _after_a_trial(team, chosen).sure_hours
    wait = chosen.size.supply.wait_hours
    undisturbed = min(run.hours - run.redone, at_a_known_speed - wait)  # a lucky run makes fewer saves than the mean
    stepping = run.data_waits + run.network_waits + run.small_batch + run.computing
    without_saves = run.cold_start + stepping * max(chosen.plan.bill.pace.whole_run.likely, 1)
    hours = {"Waiting to start": wait} if wait else {}
    return hours | {
        "Start-up": run.cold_start,
        "Checkpoints and logging": undisturbed - without_saves,
        "Failures, preemptions and waits": at_a_known_speed - wait - undisturbed,
        "Margin in case the job is slower": chosen.plan.sure_hours - at_a_known_speed,
    }


def other_counts(team: Scenario, chosen: SizedPlan) -> dict[int, Plan]:
    """The chosen offer and way to pay, at the chosen count of GPUs and at the two on either side of it."""
    sizes = sizes_of(team, [chosen.size.supply])
    place = sizes.index(chosen.size)
    near = [sized for size in sizes[max(place - 2, 0) : place + 3] for sized in plans_at(team, size)]
    return {sized.size.gpus: sized.plan for sized in near if sized.plan.policy == chosen.plan.policy}


def bills_by_size(found: Project, gpu: str) -> list[dict[str, Any]]:
    """The expected hours and cost of every offer of one GPU, at each doubling of the count."""
    rows = []
    for size in sizes_of(found.team, [supply for supply in found.supplies if supply.offer.gpu == gpu]):
        if size.gpus.bit_count() == 1 and (bill := bill_of(found.team, size)):
            hours = size.supply.wait_hours + bill.hours
            rows.append({"mode": bill.mode, "gpus": size.gpus, "hours": hours, "cost": bill.total_cost})
    return rows


def best_elsewhere(found: Project, chosen: SizedPlan) -> SizedPlan | None:
    """The plan to advise if the same GPU had to come from another seller."""
    alike = [supply for supply in found.supplies if supply.offer.gpu == chosen.plan.gpu]
    return cheapest(found.team, [supply for supply in alike if supply.offer.provider != chosen.plan.provider])


def budget_of(team: Scenario, chosen: SizedPlan, *, allowances: Mapping[str, float]) -> Budget:
    """The allowances for trials, failed runs and evaluation are shares of the likely cost, before any credit."""
    plan, cost = chosen.plan, chosen.plan.cost
    run_cost = cost.p50 + plan.credit.p50
    allowed = run_cost * sum(allowances.values())
    lasting = sum(credit.amount for credit in plan.bill.credits if credit.hours_left > chosen.run_hours.p90)
    credit = min(max(lasting - plan.credit.p90, 0), allowed)
    if plan.credit.p50 and credit < allowed and (in_cash := search(team.replace({"credits": []})).best):
        # The trials and reruns that the credit does not pay need not run at its seller's price.
        run_cost -= (1 - credit / allowed) * max(run_cost - in_cash.plan.cost.p50, 0)
    amounts = {name: share * run_cost for name, share in allowances.items()}
    return Budget(
        p10=cost.p10,
        p50=cost.p50,
        p90=cost.p90,
        contingency=_contingency(plan),
        credit_for_allowances=credit,
        ask=cost.p90 + sum(amounts.values()) - credit,
        speed_trial=_speed_trial(team, chosen),
        **amounts,
    )


def _contingency(plan: Plan) -> float:
    if plan.cost.p90 == plan.cost.p50:  # both may be infinite
        return 0
    return plan.cost.p90 - plan.cost.p50


def _after_a_trial(team: Scenario, sized: SizedPlan) -> Plan:
    """The same plan, if a trial showed just the likely speed, which then takes a published factor's place."""
    bill = sized.plan.bill
    at_size = scenario_of(team, sized.size)
    pace = replace(bill.pace, basis="measured")
    if pace.whole_run.basis == "published":
        pace = replace(pace.stretched(pace.whole_run.likely), whole_run=MEASURED)
    measured = rebill(at_size, bill, pace)
    plans = plans_on(at_size, measured, sized.size.supply)
    return next(plan for plan in plans if plan.policy == sized.plan.policy)


def _speed_trial(team: Scenario, sized: SizedPlan) -> SpeedTrial | None:
    if sized.plan.bill.pace.basis == "measured":
        return None
    before = _contingency(sized.plan)
    tried = _after_a_trial(team, sized)
    after = min(_contingency(tried), before)
    return SpeedTrial(
        cost=_trial_cost(team, sized),
        tokens_per_s_per_gpu=tried.bill.pace.tokens_per_s_per_gpu,
        contingency=after,
        saving=before - after,
    )


def _trial_cost(team: Scenario, sized: SizedPlan) -> float | None:
    supply = sized.size.supply
    if not sized.size.rented_gpus:
        return 0
    per_gpu_hour = supply.offer.on_demand_per_gpu_hour or supply.offer.spot_per_gpu_hour
    if per_gpu_hour is None:
        return None
    hours = hours_paid(_TRIAL_HOURS + startup_hours(team), None, tariff_of(team, supply.offer.provider))
    return float(hours) * sized.size.rented_gpus * per_gpu_hour


def verdict(team: Scenario, *, found: Project, budget: Budget | None) -> Result:
    """A project with no plan has no budget, so that of an example is ignored."""
    budget = budget if found.nearest else None
    sentences = plan_sentences(found)
    if budget:
        likely, ask = money(budget.p50, team.currency), strong(money(budget.ask, team.currency))
        sentences.append(f"It should cost about {likely}; with overruns, trials, reruns and evaluation, ask for {ask}.")
    notes = project_notes(found, budget.ask if budget else 0)
    if found.best and found.trial:
        notes.insert(0, Note(trial_text(team, found.trial, found.best.plan.bill)))
    amounts = asdict(budget) if budget else {}
    speed_trial = amounts.pop("speed_trial", None)
    return Result(
        team=team,
        figures={
            "deadline_hours": found.deadline_hours,
            "best": _figures(team, found.best) if found.best else None,
            "nearest": _figures(team, found.nearest) if found.nearest else None,
            "earliest_hours": found.earliest_hours,
            "limit": found.limit,
            "budget": amounts or None,
            "speed_trial": speed_trial,
            "trial": found.trial,
        },
        sentences=sentences,
        notes=notes,
        inputs=INPUTS,
        opening=calculator.EXPLORER.textbook,
    )


def _figures(team: Scenario, chosen: SizedPlan) -> dict[str, Any]:
    plan, size = chosen.plan, chosen.size
    return {
        "provider": plan.provider,
        "instance": plan.instance,
        "gpu": plan.gpu,
        "gpus": size.gpus,
        "held_gpus": size.held_gpus,  # among them
        "mode": plan.bill.mode,  # on_demand, committed, spot, or held if nothing is rented
        "policy": plan.policy,  # the mode, or spot_then_on_demand
        "term_months": plan.bill.term_months,
        "start_month": size.supply.start_month,  # the wait until then is part of `hours`
        "price_per_gpu_hour": size.supply.price.per_gpu_hour,
        "batch_samples": replace(workload_of(team), gpus=size.gpus).batch_samples,
        "tokens_per_s_per_gpu": plan.bill.pace.tokens_per_s_per_gpu,  # before the whole-run factor
        "whole_run": work_of(plan.bill.pace),
        "interval_minutes": plan.interval_minutes,
        "cost": plan.cost,  # in cash
        "credit_used": plan.credit.p50,
        "hours": plan.hours,
        "late_chance": plan.late_chance,
        "over_budget_chance": plan.over_budget_chance,
    }


def plan_sentences(found: Project) -> list[str]:
    """What to do and when it ends, or else why no plan will do."""
    team, nearest = found.team, found.nearest
    deadline = duration(found.deadline_hours)
    if team.job.deadline_hours is None:
        deadline = f"an assumed deadline of {deadline}"
    if found.limit == "requirements" and team.requirements.data_stays_on_site:
        return [
            strong("Your data must stay on site, so you cannot rent, and none of your own GPUs are free."),
            'The chapter "Should you buy the GPUs?" prices servers of your own.',
        ]
    if nearest is None:
        return [strong(_LIMITS[found.limit or "offers"])]
    what = choice_text(nearest)
    proviso = ""
    if nearest.plan.bill.mode == "spot":
        proviso = "; spot needs automatic checkpoints and restarts"
    elif nearest.plan.bill.term_months and nearest.size.supply.start_month:
        proviso = "; sign that contract now"
    if found.best:
        takes = duration(nearest.run_hours.p50, beside=found.deadline_hours)
        if nearest.size.supply.wait_hours:
            takes += " once it starts"
        late = late_text(nearest.plan, team.spot.accepted_risk)
        return [
            f"To train {team.loaded.shape.name} within {deadline}, {strong(what)}{proviso}.",
            f"Expect it to take {takes}, and the chance of being late is {late}.",
        ]
    if found.limit == "budget":
        budget = money(team.job.budget or 0, team.currency)
        return [
            strong(f"No plan can be relied on to finish within {deadline} and {budget}."),
            f"To be on time with the smallest budget, {what}{proviso}.",
        ]
    earliest = duration(found.earliest_hours, beside=found.deadline_hours)
    return [
        strong(f"No plan can be relied on to finish within {deadline}."),
        f"The earliest that you can promise is {strong(earliest)}, if you {what}{proviso}.",
        _LIMITS[found.limit or "offers"],
    ]


def choice_text(chosen: SizedPlan) -> str:
    months = chosen.size.supply.start_month
    if not months:
        return source_text(chosen)
    return f"wait {count(months, 'month')} and then {source_text(chosen)}"


def source_text(chosen: SizedPlan) -> str:
    """Such as: rent 96 H100 SXM GPUs from Lambda, on demand."""
    plan, size = chosen.plan, chosen.size
    held = f"use {size.held_gpus:,} of the {plan.gpu} GPUs that you hold"
    if plan.bill.mode == HELD:
        return held
    if size.held_gpus:
        return f"{held} and rent {size.gpus - size.held_gpus:,} more from {plan.provider}, {way_text(plan)}"
    return f"rent {count(size.gpus, f'{plan.gpu} GPU')} from {plan.provider}, {way_text(plan)}"
