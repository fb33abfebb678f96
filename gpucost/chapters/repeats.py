"""A contract that is too dear for one run may be the cheapest way once it carries the workload's later runs too."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from gpucost.capacity.situation import Situation
from gpucost.chapters.runs import Run
from gpucost.formulas import HOURS_PER_MONTH
from gpucost.formulas._checks import Floats
from gpucost.training.credits import CREDIT_WEIGHT
from gpucost.training.plans import Odds
from gpucost.training.sizing import SizedPlan, cheapest, score

_DUST = 1e-6  # of money, or of a month


def with_later_runs(alone: Run, later_months: Sequence[int], market: Situation, alone_in: Callable[[int], Run]) -> Run:
    """The way that saves most for each run that it serves.

    `alone_in` gives the run of a month by itself. That is slow, so the ways are ranked as if each were like this one,
    and only the winner is checked. A later run may cost less than this one, as on GPUs that start later.
    """

    @cache
    def like_this_one(month: int) -> Floats:
        return _outcomes(replace(alone, month=month, may_sign_ahead=month == alone.month), market)

    def saving(way: Run, outcomes_in: Callable[[int], Floats]) -> float:
        one_by_one = np.sum([outcomes_in(month) for month in (way.month, *way.carried)], axis=0)
        return Odds.of(one_by_one).p90 - Odds.of(_outcomes(way, market)).p90

    def saving_for_each(way: Run) -> float:
        """A later run counts for less, by the discount rate and by any fall in rents."""
        weights = market.discounts[1:] * market.uncertainty.typical.rents[:, :-1].mean(axis=0)
        return round(saving(way, like_this_one) / float(weights[[way.month, *way.carried]].sum()), 6)

    usual = next(_carrying(alone, later_months, is_last_resort=True)) if alone.terms else alone
    ways = [usual]
    for sized in _contracts(alone, later_months):
        ways += _carrying(replace(alone, chosen=sized), later_months, is_last_resort=bool(alone.terms))
    best = max((way for way in ways if way is usual or way.carried), key=saving_for_each)
    if best is usual or saving(best, lambda month: _outcomes(alone_in(month), market)) > _DUST:
        return best
    return usual


def _outcomes(run: Run, market: Situation) -> Floats:
    """The cost in each future for a team that minimises the bad case, and else the mean alone. Time counts too."""
    costs = run.costs(market) if market.minimises_p90 else np.array([run.mean_cost(market)])
    hours = run.chosen.plan.hours.mean + len(run.carried) * run.chosen.run_hours.mean
    time_cost = run.project.team.job.value_of_a_day * hours / 24
    return costs + CREDIT_WEIGHT * run.credit_spent(market) + time_cost


def _contracts(alone: Run, later_months: Sequence[int]) -> Iterator[SizedPlan]:
    """The cheapest of each kind, on a size that meets the deadline, and on one that ends before the next run starts."""
    project = alone.project
    gaps = [month - alone.month for month in later_months if month > alone.month]
    if not gaps or project.limit not in (None, "budget"):
        return
    kinds = defaultdict(list)
    for supply in project.supplies:
        term, offer = supply.price.term_months, supply.offer
        if term:
            for hours in {project.deadline_hours, min(project.deadline_hours, gaps[0] * HOURS_PER_MONTH)}:
                kind = (term, offer.prepaid_fraction, supply.start_month, hours)
                kinds[kind].append(replace(supply, job_deadline_hours=hours))

    to_beat = 2 * (1 + len(gaps)) * score(alone.chosen.plan, project.team.job.value_of_a_day)  # rents may double
    for supplies in kinds.values():
        # The budget is for one run. A contract wins only if its share is less than that of a plan within the budget.
        if sized := cheapest(project.team, supplies, any_budget=True, to_beat=to_beat):
            yield sized


def _carrying(run: Run, later_months: Sequence[int], is_last_resort: bool) -> Iterator[Run]:
    """The contract with every later run that finds its GPUs free, first as it is and then with ever more renewals.

    Where a run by itself would need a contract too, one that starts within a term is never left to sign another.
    """
    supply = run.chosen.size.supply
    term = supply.price.term_months or 0
    sure_months = (run.chosen.plan.sure_hours - supply.wait_hours) / HOURS_PER_MONTH
    held_until = run.month + supply.hours_left / HOURS_PER_MONTH
    for month in later_months:
        if month < run.end or month + sure_months > held_until:
            continue
        renewals = max(math.ceil((month + sure_months - run.contract_end - _DUST) / term), 0)
        would_be_stranded = is_last_resort and month < run.contract_end - _DUST
        if renewals and not would_be_stranded:
            yield run
        run = replace(run, carried=(*run.carried, month), renewals=run.renewals + renewals)
    yield run
