"""What a team's workloads share. Each is answered in turn, and takes its part of what the others have left."""

import json
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

import numpy as np

from gpucost.capacity.ledger import ledger
from gpucost.capacity.payments import gpus_taken
from gpucost.capacity.plans import Trial
from gpucost.capacity.situation import Situation
from gpucost.chapters.runs import Run
from gpucost.formulas import HOURS_PER_MONTH
from gpucost.formulas._checks import Floats
from gpucost.records.offers import Row, TakenByRuns, provider_key
from gpucost.scenario import Scenario
from gpucost.scenario.layers import Part
from gpucost.scenario.model import plain
from gpucost.scenario.records import CreditBalance, HeldGpus
from gpucost.scenario.workloads import Workload
from gpucost.training.defaults import with_enough_gpus
from gpucost.training.job import upload_hours
from gpucost.training.plans import deadline_hours
from gpucost.training.rates import Rate

_A_MOMENT = 1e-9  # of a month


def _without(holdings: Sequence[HeldGpus], run: Run, gpus: int) -> tuple[list[HeldGpus], int]:
    """What is left when a run has so many GPUs of them, and how many of its GPUs were not among them."""
    plan = run.chosen.plan
    left = []
    for item in holdings:
        is_its_seller = item.provider is None or provider_key(item.provider) == provider_key(plan.provider)
        could_be_used = item.gpu == plan.gpu and is_its_seller and item.start <= run.start < item.months_left
        taken = min(gpus, item.gpus) if could_be_used else 0
        gpus -= taken
        if taken < item.gpus:
            left.append(item.part(item.gpus - taken))
    return left, gpus


@lru_cache(maxsize=256)
def _given(workload: Workload, changes_json: str, part: Part) -> Scenario:
    """A workload with the same share gets the same scenario, so its answer is not searched for again."""
    return with_enough_gpus(workload.given(json.loads(changes_json), part))


def _deadline_hours(workload: Workload) -> float:
    team = with_enough_gpus(workload.team)
    return deadline_hours(team, team.loaded.offers)


@dataclass
class Stock:
    """What is still left of all that can be used only once."""

    team: Scenario
    credits: list[CreditBalance]  # the first to expire first
    budgets: dict[str, float]  # by key
    taken_by_fleets: Counter[Row] = field(default_factory=Counter)  # GPUs, of each quote with a limit
    signed_by_fleets: Counter[Row] = field(default_factory=Counter)  # the GPUs of each one's first order
    runs: list[tuple[str, Run]] = field(default_factory=list)  # each with its workload's name

    @classmethod
    def of(cls, team: Scenario) -> "Stock":
        keys = ("requirements.purchase_budget", "requirements.signing_budget")
        budgets = {key: team.value(key) for key in keys if team.value(key) is not None}
        return cls(team, sorted(team.credits or (), key=lambda credit: credit.months_left), budgets)

    def for_fleet(
        self, workload: Workload, holdings: Sequence[HeldGpus], minimums: tuple[tuple[Row, float], ...]
    ) -> Scenario:
        """It leaves a quote by the hour to the runs while they last, and the most that they take of any other."""
        with_contracts = {offer.row for offer in self.team.loaded.offers if offer.commitments}
        most: Counter[Row] = Counter()
        by_month = []
        for month in range(self.team.money.horizon_months):
            for row, gpus in self._taken_by_runs(month).items():
                if row in with_contracts:
                    most[row] = max(most[row], gpus)
                else:
                    on_it = [run for _, run in self.runs if run.chosen.size.supply.offer.row == row]
                    end = max(run.end for run in on_it if run.month <= month)
                    by_month.append(TakenByRuns(row, gpus, month, min(end - month, 1)))
        part = replace(workload.part, taken_by_runs=tuple(by_month), minimums=minimums)
        return self._scenario(workload, part, [*(workload.team.holdings or ()), *holdings], most, 0, {})

    def for_run(
        self,
        workload: Workload,
        holdings: Sequence[HeldGpus],
        month: int,
        *,
        delay: float = 0,
        with_credits: bool = True,
    ) -> Scenario:
        """Runs that have ended, or that end within the `delay` in months, have given back their GPUs."""
        own, shared = list(workload.team.holdings or ()), list(holdings)
        for name, run in self.runs:
            in_use = run.chosen.size.held_gpus if run.end > month + delay else 0
            if name == workload.name:
                own, in_use = _without(own, run, in_use)
            shared, _ = _without(shared, run, in_use)
        free = [*own, *shared]
        if self.team.credits:  # `pay_contracts` has taken their bills from the credits
            free = [item.model_copy(update={"cost_per_month": 0, "price_per_gpu_hour": None}) for item in free]
        changes: dict[str, Any] = {} if with_credits or not self.team.credits else {"credits": []}
        part = replace(workload.part, wait_hours=delay * HOURS_PER_MONTH)
        return self._scenario(workload, part, free, self._taken_by_runs(month + delay), month, changes)

    def delays(self, workload: Workload, month: int) -> list[float]:
        """The months until the first, and the last, of the runs in a run's way have ended, within its deadline."""
        delays = []
        for _, run in self.runs:
            size = run.chosen.size
            is_in_the_way = size.held_gpus or (size.supply.offer.max_gpus and not run.terms)
            delay = run.end - month + _A_MOMENT
            if is_in_the_way and run.end > month and delay * HOURS_PER_MONTH < _deadline_hours(workload):
                delays.append(delay)
        return sorted({min(delays), max(delays)}) if delays else []

    def _taken_by_runs(self, month: float) -> Counter[Row]:
        """Of the quotes with a limit. A contract keeps its GPUs for its whole term."""
        taken: Counter[Row] = Counter()
        for _, run in self.runs:
            size = run.chosen.size
            if size.supply.offer.max_gpus and run.month <= month < max(run.end, run.contract_end):
                taken[size.supply.offer.row] += math.ceil(size.rented_gpus)
        return taken

    def _scenario(
        self,
        workload: Workload,
        part: Part,
        holdings: Sequence[HeldGpus],
        taken_by_runs: Counter[Row],
        month: int,
        more: dict[str, Any],
    ) -> Scenario:
        """As it stands in a month."""
        changes: dict[str, Any] = dict(self.budgets)
        if self.team.holdings is not None or workload.team.holdings:
            changes["holdings"] = plain([item.after(month) for item in holdings if item.months_left > month])
        if self.team.credits:
            credits = [self.credits[place] for place in self._open_credits(month)]
            changes["credits"] = [plain(each) | {"months_left": each.months_left - month} for each in credits]
        taken = self.taken_by_fleets + taken_by_runs
        # Once the last quote has started and the data has arrived, like runs get one and the same scenario.
        last_start = max(offer.start_month for offer in workload.team.loaded.offers)
        settled = max(last_start + 1, math.ceil(upload_hours(workload.team) / HOURS_PER_MONTH))
        part = replace(part, taken=tuple(taken.items()), month=min(month, settled))
        return _given(workload, json.dumps(changes | more), part)

    def _open_credits(self, month: int) -> list[int]:
        """The places of those that have money left, and have not expired."""
        return [place for place, credit in enumerate(self.credits) if credit.amount and credit.months_left > month]

    def take_for_fleet(self, trial: Trial) -> None:
        """Of a credit, the most that it spends in any typical future. Of the rest, what it takes in the likely one."""
        situation = trial.situation
        likely, typical = situation.uncertainty.likely, situation.uncertainty.typical
        book = ledger(situation, trial.policy.holdings(situation, typical), typical)
        for place, spent in zip(self._open_credits(0), book.credits_spent, strict=True):
            self._spend_credit(place, float(spent.max()))
        self._spend("requirements.purchase_budget", trial.purchases)
        self._spend("requirements.signing_budget", trial.signed_for)
        first_orders: dict[Row, int] = {}
        for holding in sorted(trial.holdings, key=lambda holding: int(holding.signed_month)):
            if isinstance(holding.source, Rate):
                first_orders.setdefault(holding.source.offer.row, math.ceil(np.sum(holding.gpus)))
        self.signed_by_fleets.update(first_orders)

        at_peak = situation.demand.peak * situation.uncertainty.likely_scale
        overflow = np.maximum(at_peak - trial.ledger.work["capacity"][0], 0)
        most: dict[Row, float] = {}
        for rate in situation.quotes:
            if math.isfinite(rate.max_gpus):
                gpus = gpus_taken(situation, rate, trial.holdings, likely)[0]
                if rate in trial.rented_from:
                    gpus = gpus + np.ceil(overflow / rate.speed / rate.node_gpus - 1e-9) * rate.node_gpus
                most[rate.offer.row] = max(most.get(rate.offer.row, 0), min(float(gpus.max()), rate.max_gpus))
        self.taken_by_fleets.update(most)

    def take_for_run(self, name: str, run: Run, market: Situation) -> None:
        self.runs.append((name, run))
        self._spend("requirements.signing_budget", run.signed_for)
        self._pay(run.chosen.plan.provider, run.credit_spent(market), run.start)

    def pay_contracts(self, holdings: Sequence[HeldGpus]) -> Floats:
        """Of held contracts that are in no fleet's ledger. It returns what the credits pay in each month."""
        paid = np.zeros(self.team.money.horizon_months)
        for month in range(paid.size):
            for item in holdings:
                if item.kind == "committed" and item.provider and item.start <= month < item.months_left:
                    paid[month] += self._pay(item.provider, item.monthly_cost, month)
        return paid

    def _pay(self, provider: str, bill: float, month: int) -> float:
        """As much of a bill as its seller's credits can."""
        unpaid = bill
        for place in self._open_credits(month):
            credit = self.credits[place]
            if provider_key(credit.provider) == provider_key(provider):
                self._spend_credit(place, unpaid)
                unpaid = max(unpaid - credit.amount, 0)
        return bill - unpaid

    def _spend_credit(self, place: int, amount: float) -> None:
        credit = self.credits[place]
        self.credits[place] = credit.model_copy(update={"amount": round(max(credit.amount - amount, 0), 6)})

    def _spend(self, key: str, amount: float) -> None:
        if key in self.budgets:
            self.budgets[key] = round(max(self.budgets[key] - amount, 0), 6)
