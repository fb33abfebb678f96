"""A contract that is too dear for one run may be the cheapest way once it carries the workload's later runs too."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from gpucost._notes import NextStep
from gpucost._words import listed
from gpucost.capacity.situation import Situation
from gpucost.chapters.runs import Run
from gpucost.formulas import HOURS_PER_MONTH
from gpucost.formulas._checks import Floats
from gpucost.training.credits import CREDIT_WEIGHT
from gpucost.training.plans import Odds
from gpucost.training.sizing import SizedPlan, cheapest, score

_DUST = 1e-6  # of money, or of a month
_MOST_INTERLEAVED = 12  # among more runs, those that a contract skips are not planned as a chain of their own

RunIn = Callable[[int], Run]  # that of a month, by itself


def with_later_runs(alone: Run, later_months: tuple[int, ...], market: Situation, gross: RunIn, net: RunIn) -> Run:
    """The way that saves most, together with the best ways for the runs that follow it.

    Those are planned `gross`, without credits, whose balance would be another after every way. So the winner is
    checked against runs that are `net` of them.
    """
    usual, *others = _ways(alone, later_months)
    if not others:
        return usual
    best, _ = _best_way(alone, tuple(map(gross, later_months)), market)
    if best is usual or _saving(best, [alone, *map(net, best.carried)], market) > _DUST:
        return best
    return usual


@lru_cache(maxsize=1024)
def _best_way(alone: Run, later: tuple[Run, ...], market: Situation) -> tuple[Run, float]:
    """With all that it and the later ways save over renting each run by itself. Of equals, the first is best."""
    in_month = {run.month: run for run in later}
    options = []
    for way in _ways(alone, tuple(run.month for run in later)):
        carried = [in_month[month] for month in way.carried]
        saving = _saving(way, [alone, *carried], market)
        following = list(later)
        for run in carried:
            following.remove(run)
        if len(later) > _MOST_INTERLEAVED:
            following = [run for run in following if run.month > max((way.month, *way.carried))]
        if following:
            saving += _best_way(following[0], tuple(following[1:]), market)[1]
        options.append((way, saving))
    return max(options, key=lambda option: round(option[1], 4))


def _saving(way: Run, one_by_one: Sequence[Run], market: Situation) -> float:
    instead = np.sum([_outcomes(run, market) for run in one_by_one], axis=0)
    return Odds.of(instead).p90 - Odds.of(_outcomes(way, market)).p90


@lru_cache(maxsize=1024)
def _outcomes(run: Run, market: Situation) -> Floats:
    """The cost in each future for a team that minimises the bad case, and else the mean alone. Time counts too."""
    costs = run.costs(market) if market.minimises_p90 else np.array([run.mean_cost(market)])
    hours = run.chosen.plan.hours.mean + len(run.carried) * (run.chosen.run_hours.mean + run.delay * HOURS_PER_MONTH)
    time_cost = run.project.team.job.value_of_a_day * hours / 24
    return costs + CREDIT_WEIGHT * run.credit_spent(market) + time_cost


@lru_cache(maxsize=1024)
def _ways(alone: Run, later_months: tuple[int, ...]) -> list[Run]:
    """The run's own plan first, and then each contract that would carry later runs."""
    size = alone.chosen.size
    has_gpus_for_another = 2 * size.rented_gpus <= (size.supply.offer.max_gpus or math.inf)
    needs_a_contract = bool(alone.terms) and not has_gpus_for_another
    ways = [next(_carrying(alone, later_months, needs_a_contract)) if needs_a_contract else alone]
    for sized in _contracts(alone, later_months):
        ways += [way for way in _carrying(replace(alone, chosen=sized), later_months, needs_a_contract) if way.carried]
    return ways


def _contracts(alone: Run, later_months: Sequence[int]) -> Iterator[SizedPlan]:
    """The cheapest of each kind, on a size that meets the deadline, and on one that ends before the next run starts."""
    project = alone.project
    if not later_months or project.limit not in (None, "budget"):
        return
    together = min(1 + later_months.count(alone.month), _MOST_INTERLEAVED)
    deadlines = {project.deadline_hours / chain for chain in range(1, together + 1)}  # they may follow one another
    if gap_hours := (later_months[0] - alone.month) * HOURS_PER_MONTH:
        deadlines.add(min(project.deadline_hours, gap_hours))
    kinds = defaultdict(list)
    for supply in project.supplies:
        if term := supply.price.term_months:
            for hours in deadlines:
                kind = (term, supply.offer.prepaid_fraction, supply.start_month, hours)
                kinds[kind].append(replace(supply, job_deadline_hours=hours))

    one_by_one = (1 + len(later_months)) * score(alone.chosen.plan, project.team.job.value_of_a_day)
    for supplies in kinds.values():
        # The budget is for one run. A contract wins only if its share is less than that of a plan within the budget.
        if sized := cheapest(project.team, supplies, any_budget=True, to_beat=2 * one_by_one):  # rents may double
            yield sized


def _carrying(run: Run, later_months: Sequence[int], needs_a_contract: bool) -> Iterator[Run]:
    """The contract with the later runs that it can carry, as it is and then renewed for a run that outlasts it.

    A run waits for the one before it if its deadline allows. Where a run `needs_a_contract` and may not get a second,
    one that starts within a term is never left to sign another.
    """
    supply = run.chosen.size.supply
    term = supply.price.term_months or 0
    sure_months = (run.chosen.plan.sure_hours - supply.wait_hours) / HOURS_PER_MONTH
    held_until = run.month + supply.hours_left / HOURS_PER_MONTH
    deadline_months = run.project.deadline_hours / HOURS_PER_MONTH
    for month in later_months:
        if month > run.contract_end - _DUST or month + sure_months > held_until:
            break
        delay = max(run.end - month, 0)
        end = month + delay + sure_months
        if delay and (end - month > deadline_months or end > held_until):
            continue
        renewals = max(math.ceil((end - run.contract_end - _DUST) / term), 0)
        if renewals and not needs_a_contract:
            yield run
        run = replace(run, carried=(*run.carried, month), renewals=run.renewals + renewals, delay=delay)
    yield run


def shared_contract_steps(runs: Mapping[str, Sequence[Run]]) -> list[NextStep]:
    """Runs of different workloads, which are given by name, share no contract even where one may cost less."""
    by_the_hour: dict[str, dict[Run, str]] = defaultdict(dict)
    for name, its_runs in runs.items():
        for run in its_runs:
            if run.chosen.size.rented_gpus and not run.terms:
                by_the_hour[run.chosen.plan.gpu][run] = name
    steps = []
    for gpu, whose in by_the_hour.items():
        names = dict.fromkeys(whose.values())
        if len(names) > 1 and _a_contract_may_pay(list(whose)):
            text = (
                f"The runs of {listed(names, most=3)} rent {gpu} by the hour, and one contract for them all may cost "
                "less. To price that, write them as one workload, with the largest job and all their start_months."
            )
            steps.append(NextStep(text))
    return steps


def _a_contract_may_pay(runs: Sequence[Run]) -> bool:
    """One that lasts from the first run to the last, and has just enough GPUs for the most urgent."""
    gpus = max(run.chosen.size.gpus * run.chosen.run_hours.p90 / run.project.deadline_hours for run in runs)
    months = max(run.end for run in runs) - min(run.month for run in runs)
    by_the_hour = sum(run.chosen.plan.cost.mean for run in runs)
    for supply in runs[0].project.supplies:
        term = supply.price.term_months
        if term and supply.offer.gpu == runs[0].chosen.plan.gpu:
            hours = math.ceil(months / term) * term * HOURS_PER_MONTH
            if gpus * hours * supply.price.per_gpu_hour < by_the_hour:
                return True
    return False
