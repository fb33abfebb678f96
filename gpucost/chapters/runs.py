"""One run of a workload that is a project: how it is rented, and what it costs in today's money."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from gpucost.capacity.holdings import Step
from gpucost.capacity.situation import Situation
from gpucost.chapters.project.sizing import Project, search
from gpucost.errors import InputError
from gpucost.formulas import HOURS_PER_MONTH
from gpucost.scenario import Scenario
from gpucost.training.credits import CREDIT_WEIGHT
from gpucost.training.sizing import SizedPlan, cheapest, score


@dataclass(frozen=True)
class Run:
    month: int
    project: Project
    chosen: SizedPlan
    carried: tuple[int, ...] = ()  # the months of the workload's later runs that use the same contract

    @property
    def start(self) -> int:
        """The month in which it gets its GPUs."""
        return self.month + self.chosen.size.supply.start_month

    @property
    def end(self) -> float:
        """The month by which it and the runs that it carries have ended, nine times in ten."""
        return max((self.start, *self.carried)) + self.chosen.run_hours.p90 / HOURS_PER_MONTH

    @property
    def cost_of_carried(self) -> float:
        """They pay no more rent, but each has its own storage and traffic."""
        bill = self.chosen.plan.bill
        return len(self.carried) * (bill.cost_before_credit - bill.compute_cost)

    @property
    def cost_before_credit(self) -> float:
        """On average, at today's prices."""
        plan = self.chosen.plan
        return plan.cost.mean + plan.credit.mean + self.cost_of_carried

    @property
    def step(self) -> Step:
        plan, size = self.chosen.plan, self.chosen.size
        return Step(
            month=self.start,
            action="commit" if plan.bill.term_months else "rent",
            provider=plan.provider,
            gpu=plan.gpu,
            gpus=math.ceil(size.rented_gpus),
            term_months=math.ceil(plan.bill.term_months or self.chosen.run_hours.p50 / HOURS_PER_MONTH),
            signed_month=self.month,
            start_month=self.start,
            price=size.supply.price.per_gpu_hour,
        )

    def _cost_in_its_month(self, market: Situation) -> float:
        """It is rented at the rents of its first month."""
        return self.cost_before_credit * float(market.uncertainty.typical.rents[:, self.month].mean())

    def credit_spent(self, market: Situation) -> float:
        """On average. Where rents have fallen, it is less than at today's prices."""
        return min(self.chosen.plan.credit.mean, self._cost_in_its_month(market))

    def mean_cost(self, market: Situation) -> float:
        """It is paid for at the end of its first month."""
        cash = self._cost_in_its_month(market) - self.credit_spent(market)
        return float(market.discounts[self.month + 1]) * cash


@lru_cache(maxsize=256)
def _searched(team: Scenario) -> Project:
    """Kept for longer than `search` keeps it, since several months and several orders ask for the same one."""
    return search(team)


def run_alone(team: Scenario, month: int) -> Run:
    """As the chapter on projects would rent it."""
    project = _searched(team)
    if project.nearest is None and team.requirements.data_stays_on_site:
        raise InputError(
            "Nothing may be rented, and no servers that you own are free for this run. "
            "List them under holdings, or give the run's GPUs as demand, so that buying is considered."
        )
    if project.nearest is None:
        raise InputError("None of your allowed quotes can run it. Add one that can.")
    return Run(month, project, project.nearest)


def with_later_runs(alone: Run, later_months: Sequence[int], market: Situation, alone_in: Callable[[int], Run]) -> Run:
    """A contract that is too dear for one run may be the cheapest way once it carries the workload's later runs too.

    `alone_in` gives the run of a month by itself. A later one may cost less than this one, as on GPUs that start later.
    """
    usual = _carrying(alone, later_months)
    ways = [usual, *_on_contracts(alone, later_months)] if alone.project.best else [usual]
    best = min(ways, key=lambda run: _cost_for_each(run, market))
    if best is usual:
        return usual
    one_by_one = sum(alone_in(month).mean_cost(market) for month in (best.month, *best.carried))
    return best if best.mean_cost(market) < one_by_one else usual


def _on_contracts(alone: Run, later_months: Sequence[int]) -> Iterator[Run]:
    """For each length of term, on a size that meets the deadline, and on one that ends before the next run starts."""
    project = alone.project
    gaps = [month - alone.month for month in later_months if month > alone.month]
    if not gaps:
        return
    groups = defaultdict(list)
    for supply in project.supplies:
        term = supply.price.term_months
        if term and supply.start_month + term > gaps[0] and supply.offer.gpu == alone.chosen.plan.gpu:
            for hours in {project.deadline_hours, min(project.deadline_hours, gaps[0] * HOURS_PER_MONTH)}:
                groups[term, hours].append(replace(supply, job_deadline_hours=hours))

    to_beat = (1 + len(gaps)) * score(alone.chosen.plan, project.team.job.value_of_a_day)
    for supplies in groups.values():
        # The budget is for one run. A contract wins only if its share is less than that of a plan within the budget.
        if sized := cheapest(project.team, supplies, any_budget=True, to_beat=to_beat):
            run = _carrying(replace(alone, chosen=sized), later_months)
            if run.carried:
                yield run


def _carrying(run: Run, later_months: Sequence[int]) -> Run:
    """With each later run that finds the contract's GPUs free, and is safely over before they go."""
    plan, supply = run.chosen.plan, run.chosen.size.supply
    hours = min((plan.bill.term_months or 0) * HOURS_PER_MONTH, supply.hours_left - supply.wait_hours)
    sure_hours = plan.sure_hours - supply.wait_hours
    for month in later_months:
        if month >= run.end and (month - run.start) * HOURS_PER_MONTH + sure_hours <= hours:
            run = replace(run, carried=(*run.carried, month))
    return run


def _cost_for_each(run: Run, market: Situation) -> float:
    """With what its time is worth. A later run counts for less, by the discount rate and by any fall in rents."""
    plan = run.chosen.plan
    weights = market.discounts[1:] * market.uncertainty.typical.rents[:, :-1].mean(axis=0)
    runs = float(weights[[run.month, *run.carried]].sum())
    cost = run.mean_cost(market) + CREDIT_WEIGHT * plan.credit.mean
    return cost / runs + run.project.team.job.value_of_a_day * plan.hours.mean / 24
