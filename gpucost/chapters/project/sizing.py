"""The search for one job's offer, count of GPUs and way to pay."""

import math
from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import partial

from gpucost._words import count
from gpucost.capacity.futures import RENTS
from gpucost.capacity.spare import job_deadline, spare_credits, spare_gpus
from gpucost.errors import InputError
from gpucost.formulas import HOURS_PER_MONTH
from gpucost.scenario import Scenario, remembered
from gpucost.training.bills import Bill, check_tariffs, is_only_an_example, refuse_the_job
from gpucost.training.credits import credits_after
from gpucost.training.defaults import with_default
from gpucost.training.job import job_is_given, refuse_unknown, upload_hours, workload_of
from gpucost.training.layout import fewest_gpus
from gpucost.training.machines import STANDARD_GPUS, measured_on
from gpucost.training.pace import pace, whole_run_on
from gpucost.training.plans import deadline_hours
from gpucost.training.rates import pace_on, standard_machine
from gpucost.training.requirements import BARRED, LIFTED, unmet_error, without_each_limit
from gpucost.training.run import best_interval, work_factors_at
from gpucost.training.saves import saving_of
from gpucost.training.sizes import Supply, ceilings, counts, resized, scenario_of, supplies
from gpucost.training.sizing import HARDLY_EVER, SizedPlan, cheapest, earliest, plans_on, score
from gpucost.training.tryouts import Tryout, surest_gpus, tryout, wins_across_its_range
from gpucost.training.whole_run import constants

_SEED = 1  # sizes differ by less than the luck of a simulation, so every project is sized on the same draws
_WAITING_MUST_SAVE = 0.01  # of the cost
_NEARLY_AS_SOON = 0.99
_NEARLY = 0.85  # of the largest size that is allowed


@dataclass(frozen=True, kw_only=True)
class Project:
    team: Scenario  # with the seed of the search
    supplies: list[Supply]
    deadline_hours: float
    best: SizedPlan | None  # None if no plan is within the accepted risk
    nearest: SizedPlan | None  # `best`, or else the nearest to the budget that is on time, or else the earliest
    earliest_hours: float  # infinite if nothing that may be used can run the job
    limit: str | None  # why there is no `best`, as `_limit` names it
    trial: Tryout | None  # of another GPU, which may be cheaper


@remembered
def search(scenario: Scenario) -> Project:
    """The cheapest plan that meets the deadline and the budget within the accepted risk, or else the nearest."""
    scenario = scenario if scenario.seed == _SEED else scenario.replace({"seed": _SEED})
    scenario = _as_long_as_measured(scenario)
    check_tariffs(scenario)
    deadline = job_deadline(scenario, scenario.loaded.offers)
    if scenario.job.deadline_hours is None:
        deadline += math.ceil(upload_hours(scenario))
    found = _supplies(scenario, deadline)
    soonest = earliest(scenario, found)
    if soonest is None:
        _refuse(scenario, found)
    if soonest and scenario.job.deadline_hours is None and soonest.plan.sure_hours > deadline:
        deadline = float(f"{2 * soonest.plan.sure_hours:.2g}")  # an assumed deadline must not rule out every plan
        found = _supplies(scenario, deadline)

    scale = _scale_gpus(scenario)
    at_one_factor = [replace(supply, whole_run_gpus=scale) for supply in found]
    best, on_time, trial = _best(scenario, at_one_factor)
    if on_time:
        found = at_one_factor
    elif soonest and soonest.plan.sure_hours <= deadline:  # a smaller run, which is on time only at its own factor
        best, on_time, trial = _best(scenario, found)
    nearest = on_time or soonest
    promised = [sized.plan.sure_hours for sized in (soonest, nearest) if sized]
    return Project(
        team=scenario,
        supplies=found,
        deadline_hours=deadline,
        best=best,
        nearest=nearest,
        earliest_hours=min(promised, default=math.inf),
        limit=None if best else _limit(scenario, on_time, soonest),
        trial=trial,
    )


def _as_long_as_measured(scenario: Scenario) -> Scenario:
    """Each size saves at its best interval. So did the timed run, or we would save it hours that it may never lose."""
    job = scenario.job
    if job.hours is None or scenario.given("checkpoint.interval_minutes"):
        return scenario
    timed = pace(scenario, measured_on(scenario, job.gpu))
    if isinstance(timed, str):
        return scenario
    whole_length = timed.stretched(job.hours / timed.work_hours)  # the work that we infer can be no longer
    best_hours = best_interval(whole_length, saving_of(scenario, timed.nodes))
    return with_default(scenario, "checkpoint.interval_minutes", 60 * best_hours)


def limit_costs(project: Project) -> dict[str, float]:
    """What each of the team's limits adds to the run's average cost, by its key."""
    costs = {}
    for key, free in without_each_limit(project.team).items():
        bears_on_a_run = key in (*BARRED.values(), "money.minimise")
        if bears_on_a_run and project.best and (instead := search(free).best):
            costs[key] = max(project.best.plan.cost.mean - instead.plan.cost.mean, 0)
    return costs


def _supplies(scenario: Scenario, deadline: float) -> list[Supply]:
    """Each from the first month in which it can be had."""
    offers = scenario.loaded.offers
    starts = {0, *(offer.start_month for offer in offers), *(item.start for item in scenario.holdings or ())}
    first: dict[Hashable, Supply] = {}
    for month in sorted(starts):
        spares = spare_gpus(scenario, deadline, month)
        for supply in supplies(scenario, offers, deadline, spares, spare_credits(scenario), month):
            first.setdefault((supply.offer, supply.price, supply.held_gpus, supply.hours_left), supply)
    return [_after_a_wait(scenario, supply) for supply in first.values()]


def _after_a_wait(scenario: Scenario, supply: Supply) -> Supply:
    """For an earlier run to end, or for the data, while the credits age. Those count from `start_month`."""
    waiting = replace(supply, busy_hours=scenario.loaded.inputs.part.wait_hours)
    hours = waiting.wait_hours - supply.start_month * HOURS_PER_MONTH
    return replace(waiting, credits=credits_after(supply.credits, hours))


def _best(scenario: Scenario, found: list[Supply]) -> tuple[SizedPlan | None, SizedPlan | None, Tryout | None]:
    """The best plan, the one on time that comes nearest to the budget, and any that is worth a trial."""
    best, trial = _now_or_later(scenario, found, any_budget=False)
    on_time = best
    if best is None and scenario.job.budget:
        on_time, _ = _now_or_later(scenario.replace({"money.minimise": "p90"}), found, any_budget=True)
    return best, on_time, trial


def _now_or_later(scenario: Scenario, found: list[Supply], any_budget: bool) -> tuple[SizedPlan | None, Tryout | None]:
    """A run waits for GPUs that start later only if that saves real rent."""
    at_once = [supply for supply in found if not supply.start_month]
    now, trial = _lead(scenario, at_once, any_budget)
    if at_once == found:
        return now, trial
    later, later_trial = _lead(scenario, found, any_budget)
    if now is None or later is None:
        return now or later, later_trial
    day = scenario.job.value_of_a_day
    rise = 1.0
    if not later.plan.bill.term_months:  # a price by the hour is not fixed today
        rise = (1 + max(scenario.value(RENTS).likely, 0)) ** (later.size.supply.start_month / 12)
    saves_enough = rise * score(later.plan, day) < (1 - _WAITING_MUST_SAVE) * score(now.plan, day)
    if saves_enough and (now.size.rented_gpus or day):
        return later, later_trial
    return now, trial


def _lead(scenario: Scenario, found: list[Supply], any_budget: bool) -> tuple[SizedPlan | None, Tryout | None]:
    """The best plan, and any worth a trial. Another GPU leads only if it is cheaper at the slow end of its range."""
    if not found:
        return None, None
    surest = surest_gpus(scenario.job, (supply.offer.gpu for supply in found))
    leader = cheapest(scenario, [supply for supply in found if supply.offer.gpu in surest], any_budget)
    others = [supply for supply in found if supply.offer.gpu not in surest]
    if leader is None:
        return _lead(scenario, others, any_budget)

    to_beat = score(leader.plan, scenario.job.value_of_a_day)
    trial = None
    while rival := cheapest(scenario, others, any_budget, to_beat):
        if score(rival.plan, scenario.job.value_of_a_day) >= to_beat:
            break
        at_size = scenario_of(scenario, rival.size)
        wins = partial(_scores_under, at_size, rival, to_beat)
        if wins_across_its_range(at_size, rival.plan.bill, leader.plan.bill, wins):
            return rival, None
        trial = trial or tryout(at_size, rival.plan.bill, rival.plan.cost.mean, leader.plan.bill, wins)
        others = [supply for supply in others if supply.offer.gpu != rival.plan.gpu]
    return leader, trial


def _scores_under(at_size: Scenario, rival: SizedPlan, to_beat: float, bill: Bill) -> bool:
    if bill.run.hopeless:
        return False
    plans = plans_on(at_size, bill, rival.size.supply)
    return any(score(plan, at_size.job.value_of_a_day) < to_beat for plan in plans if plan.policy == rival.plan.policy)


def _refuse(scenario: Scenario, found: list[Supply]) -> None:
    """For a job that nothing can run at any size. The book's own job, and a team that may not rent, go on."""
    if is_only_an_example(scenario) or scenario.requirements.data_stays_on_site:
        return
    barring = []
    for reason, key in BARRED.items():
        lifted = scenario.replace({key: LIFTED[key]})
        if earliest(lifted, supplies(lifted, scenario.loaded.offers, deadline_hours(scenario, scenario.loaded.offers))):
            barring.append(reason)
    if barring:
        raise unmet_error(scenario.requirements, barring)
    refuse_unknown(scenario, (supply.offer.gpu for supply in found))
    unlimited = scenario.replace({"job.max_gpus": None})
    if scenario.job.max_gpus and earliest(unlimited, found):
        raise InputError(f"job.max_gpus: this job needs more than {count(scenario.job.max_gpus, 'GPU')}. Raise it.")
    if job_is_given(scenario):
        refuse_the_job(scenario)


def _limit(scenario: Scenario, on_time: SizedPlan | None, soonest: SizedPlan | None) -> str:
    if on_time:
        return "budget"
    if soonest is None:
        return "requirements" if scenario.requirements.data_stays_on_site else "offers"
    supply = soonest.size.supply
    if supply.upload_hours > supply.job_deadline_hours / 2:
        return "upload"
    if scenario.requirements.signing_budget is not None:
        uncapped = search(scenario.replace({"requirements.signing_budget": None}))
        if uncapped.earliest_hours < _NEARLY_AS_SOON * soonest.plan.sure_hours:
            return "signing_budget"
    if soonest.size.gpus < _NEARLY * counts(scenario, supply)[-1]:
        return "scaling"
    most = ceilings(scenario, supply)
    return min(most, key=lambda name: most[name])


def _scale_gpus(scenario: Scenario) -> int:
    """The count of `job.gpu` that holds the job and is safely on time, or the team's own count if that is larger.

    Large published runs have a larger whole-run factor, but renting fewer GPUs would not mend a team's software. So
    no size gets a lower factor than this count's, which follows from the job and its deadline, and from no price.
    """
    job = scenario.job
    depends_on_size = whole_run_on(scenario, job.gpu, job.gpus).basis == "published"
    if not depends_on_size or job.deadline_hours is None or job.gpu not in scenario.loaded.gpus:
        return job.gpus
    least = fewest_gpus(workload_of(scenario), scenario.loaded.gpus.get(job.gpu)) or job.gpus
    if scenario.given("job.gpus"):
        least = max(least, job.gpus)

    small = int(constants()["small_gpus"])
    large = int(constants()["large_gpus"])
    for gpus in range(max(least, small), large, STANDARD_GPUS):
        if _slow_hours(scenario, gpus) <= job.deadline_hours:
            return gpus
    return large


def _slow_hours(scenario: Scenario, gpus: int) -> float:
    """The work on standard nodes, at that size's own factor. It is taken to divide evenly among the GPUs."""
    gpu = scenario.job.gpu
    fewest = fewest_gpus(workload_of(scenario), scenario.loaded.gpus.get(gpu), at_least=scenario.job.gpus)
    fitting = resized(scenario, fewest or scenario.job.gpus)
    speed = pace_on(fitting, standard_machine(fitting, gpu))
    if isinstance(speed, str):
        return math.inf
    speed = replace(speed, whole_run=whole_run_on(scenario, gpu, gpus))
    slowness = float(work_factors_at(speed, 1 - HARDLY_EVER))
    return slowness * speed.work_hours * fitting.job.gpus / gpus
