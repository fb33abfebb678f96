"""One run of a workload that is a project: how it is rented, and what it costs in today's money."""

import math
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from gpucost.capacity.holdings import Step
from gpucost.capacity.situation import Situation
from gpucost.capacity.spare import spare_credits
from gpucost.chapters.project.sizing import Project, search
from gpucost.errors import InputError
from gpucost.formulas import HOURS_PER_MONTH
from gpucost.formulas._checks import Floats
from gpucost.scenario import Scenario
from gpucost.training.credits import credit_spent, credits_after, credits_at
from gpucost.training.sizing import SizedPlan, plans_at


@dataclass(frozen=True)
class Payment:
    purpose: str
    priced_month: int  # it moves with the rents until then
    paid_month: int  # 0 is today, and 1 the end of this month
    cost: float  # at today's prices
    credit: float = 0  # the most that a credit pays of it

    def cash(self, rents: Floats) -> Floats:
        """In each future, given a row of monthly rents for each."""
        cash: Floats = np.maximum(self.cost * rents[:, self.priced_month] - self.credit, 0)
        return cash


@dataclass(frozen=True)
class Term:
    """A stretch of a contract that one signature buys. Its months may be fractions."""

    signed_month: int
    start: float
    months: float


@dataclass(frozen=True, eq=False)
class Run:
    month: int
    project: Project
    chosen: SizedPlan
    carried: tuple[int, ...] = ()  # the months of the workload's later runs that use the same contract
    renewals: int = 0  # of that contract, for their sake
    delay: float = 0  # the months that the last run that it carries waits for the one before to end

    @property
    def start(self) -> int:
        """The month in which it gets its GPUs."""
        return self.month + int(self.chosen.size.supply.wait_hours // HOURS_PER_MONTH)

    @property
    def end(self) -> float:
        """The month by which it and the runs that it carries have ended, nine times in ten."""
        if self.carried:
            last_start = self.carried[-1] + self.delay
        else:
            last_start = self.month + self.chosen.size.supply.wait_hours / HOURS_PER_MONTH
        return last_start + self.chosen.run_hours.p90 / HOURS_PER_MONTH

    @cached_property
    def terms(self) -> list[Term]:
        """Of its contract, if it has one. The first lasts as long as the run itself needs."""
        bill = self.chosen.plan.bill
        if not bill.term_months:
            return []
        signed_month = 0 if bill.offer.is_signed_today else self.month
        terms = [Term(signed_month, self.start, bill.billed_hours / HOURS_PER_MONTH)]
        for _ in range(self.renewals):
            start = terms[-1].start + terms[-1].months
            terms.append(Term(math.floor(start), start, bill.term_months))
        return terms

    @property
    def contract_end(self) -> float:
        return self.start + sum(term.months for term in self.terms)

    @property
    def signed_for(self) -> float:
        """What is owed for it from today."""
        is_signed_today = bool(self.terms) and self.terms[0].signed_month == 0
        return self.chosen.plan.bill.cost_at_its_price if is_signed_today else 0

    @property
    def meets_its_limits(self) -> bool:
        """A budget is for one run, so each is charged its share of a contract."""
        if self.project.limit != "budget" or not self.carried:
            return self.project.best is not None
        share = self.cost_of_contract() / (1 + len(self.carried))
        return share + self._other_costs <= (self.project.team.job.budget or 0)

    @property
    def steps(self) -> list[Step]:
        plan, size = self.chosen.plan, self.chosen.size
        by_the_hour = Term(self.month, self.start, self.chosen.run_hours.p50 / HOURS_PER_MONTH)
        return [
            Step(
                month=math.floor(term.start),
                action="commit" if self.terms else "rent",
                provider=plan.provider,
                gpu=plan.gpu,
                gpus=math.ceil(size.rented_gpus),
                term_months=math.ceil(plan.bill.term_months or term.months),
                signed_month=term.signed_month,
                start_month=math.floor(term.start),
                price=size.supply.price.per_gpu_hour,
                prepaid_fraction=(plan.bill.offer.prepaid_fraction or 0) if self.terms else 0,
            )
            for term in self.terms or [by_the_hour]
        ]

    @property
    def _other_costs(self) -> float:
        """The storage and traffic of one run."""
        bill = self.chosen.plan.bill
        return bill.cost_before_credit - bill.compute_cost

    def cost_of_contract(self) -> float:
        bill = self.chosen.plan.bill
        return bill.cost_at_its_price * (self.contract_end - self.start) / self.terms[0].months

    def payments(self, horizon: int) -> list[Payment]:
        """The first is that which depends on how long the run takes. What falls due after the horizon is paid there."""
        plan = self.chosen.plan
        mean_cost = plan.cost.mean + plan.credit.mean
        if not self.terms:
            payments = [Payment("The run", self.start, self.start + 1, mean_cost, plan.credit.mean)]
        elif self.carried:
            months = (self.start, *self.carried)
            payments = [Payment("Storage and traffic", month, month + 1, self._other_costs) for month in months]
        else:
            rest = mean_cost - plan.bill.cost_at_its_price
            payments = [Payment("Storage, traffic and any time beyond the term", self.start, self.start + 1, rest)]
        return [
            replace(each, priced_month=min(each.priced_month, horizon - 1), paid_month=min(each.paid_month, horizon))
            for each in [*payments, *self._contract_payments()]
        ]

    def _contract_payments(self) -> list[Payment]:
        """Any prepayment is due on signing, and the rest monthly. A credit pays the earliest."""
        if not self.terms:
            return []
        bill = self.chosen.plan.bill
        prepaid = bill.offer.prepaid_fraction or 0
        monthly = bill.cost_at_its_price / self.terms[0].months
        due = []
        for term in self.terms:
            if prepaid:
                due.append(Payment("Prepayment", term.signed_month, term.signed_month, prepaid * monthly * term.months))
            end = term.start + term.months
            for month in range(math.floor(term.start), math.ceil(end)):
                share_of_month = min(end, month + 1) - max(term.start, month)
                cost = (1 - prepaid) * monthly * share_of_month
                due.append(Payment("A month of the contract", term.signed_month, month + 1, cost))

        hours = (self.contract_end - self.start) * HOURS_PER_MONTH
        credit = float(credit_spent(bill.credits, rent=self.cost_of_contract(), hours=hours))
        payments = []
        for payment in due:
            payments.append(replace(payment, credit=min(credit, payment.cost)))
            credit = max(credit - payment.cost, 0)
        return payments

    def credit_spent(self, market: Situation) -> float:
        """On average. Where rents have fallen, it is less than at today's prices."""
        rents = market.uncertainty.typical.rents.mean(axis=0)
        return sum(min(each.credit, each.cost * rents[each.priced_month]) for each in self.payments(market.horizon))

    def mean_cost(self, market: Situation) -> float:
        rents = market.uncertainty.typical.rents.mean(axis=0, keepdims=True)
        payments = self.payments(market.horizon)
        return float(sum(market.discounts[each.paid_month] * each.cash(rents)[0] for each in payments))

    def costs(self, market: Situation) -> Floats:
        """In each drawn future. A slow run is slow every time, so each future keeps its rank among the trials."""
        futures, plan = market.uncertainty, self.chosen.plan
        rents = futures.drawn.rents
        payments = self.payments(market.horizon)
        costs = np.zeros(futures.count)
        for payment in payments:
            costs += market.discounts[payment.paid_month] * payment.cash(rents)
        if not self.carried:
            ranks = np.random.default_rng(futures.seed + 1).permutation(futures.count) * plan.trials // futures.count
            luck = np.sort(plan.trial_costs)[ranks] - plan.cost.mean
            costs += market.discounts[payments[0].paid_month] * luck * rents[:, payments[0].priced_month]
        return np.maximum(costs, 0)


@lru_cache(maxsize=256)
def _searched(team: Scenario) -> Project:
    """Kept for longer than `search` keeps it, since several months and several orders ask for the same one."""
    return search(team)


@lru_cache(maxsize=1024)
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


def with_credits_of(team: Scenario, run: Run) -> Run:
    """A run that was chosen without regard to credits, once this team's have paid what they can of it."""
    size = run.chosen.size
    credits = credits_after(credits_at(spare_credits(team), run.chosen.plan.provider), size.supply.wait_hours)
    plans = plans_at(run.project.team, replace(size, supply=replace(size.supply, credits=credits)))
    chosen = next(sized for sized in plans if sized.plan.policy == run.chosen.plan.policy)
    return replace(run, chosen=chosen)
