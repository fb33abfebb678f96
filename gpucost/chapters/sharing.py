"""What a team's workloads share. Each is answered in turn, and takes its part of what the others have left."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gpucost.capacity.demand import forecast_scale, profile
from gpucost.capacity.ledger import ledger
from gpucost.capacity.payments import gpus_taken
from gpucost.capacity.plans import Trial
from gpucost.formulas import HOURS_PER_MONTH
from gpucost.records.offers import Row, provider_key
from gpucost.scenario import Scenario
from gpucost.scenario.model import plain
from gpucost.scenario.records import CreditBalance, HeldGpus
from gpucost.scenario.workloads import Workload
from gpucost.training.rates import demand_unit, held_speed
from gpucost.training.sizing import SizedPlan


def shared_holdings(
    holdings: Sequence[HeldGpus], fleets: dict[str, Scenario], has_projects: bool
) -> tuple[dict[str, list[HeldGpus]], list[HeldGpus]]:
    """Each fleet's held GPUs, and those that none gets. Every fleet's mean is covered before any fleet's peak."""
    shares: dict[str, list[HeldGpus]] = {name: [] for name in fleets}
    left = []
    for item in holdings:
        speeds = {name: speed for name, team in fleets.items() if (speed := held_speed(team, item.gpu))}
        takers = sorted(speeds, key=lambda name: demand_unit(fleets[name]).gpu != item.gpu)
        # A monthly spend is on top of what is held, so it does not say how many held GPUs its work needs.
        in_need = [name for name in takers if not fleets[name].demand.spend_per_month]
        given: Counter[str] = Counter()
        for level in ("mean", "peak"):
            for name in in_need:
                team = fleets[name]
                wanted = getattr(profile(team), level) * forecast_scale(team).max()
                beside = [held for held in (*shares[name], *(team.holdings or ())) if held.overlaps(item)]
                wanted -= sum(held.gpus * (held_speed(team, held.gpu) or 0) for held in beside)
                lacking = math.ceil(wanted / speeds[name] - 1e-9) - given[name]
                given[name] += min(max(lacking, 0), item.gpus - given.total())
        if takers and not has_projects:
            given[takers[0]] += item.gpus - given.total()
        for name in +given:
            shares[name].append(item.part(given[name]))
        if given.total() < item.gpus:
            left.append(item.part(item.gpus - given.total()))
    return shares, left


@dataclass
class Stock:
    """What is still left of all that can be used only once."""

    team: Scenario
    credits: list[CreditBalance]  # those with money left, the first to expire first
    budgets: dict[str, float]  # by key
    taken: Counter[Row] = field(default_factory=Counter)  # GPUs that fleets have of each quote with a limit
    runs: list[tuple[float, SizedPlan]] = field(default_factory=list)  # each with the month in which it ends

    @classmethod
    def of(cls, team: Scenario) -> "Stock":
        keys = ("requirements.purchase_budget", "requirements.signing_budget")
        budgets = {key: team.value(key) for key in keys if team.value(key) is not None}
        return cls(team, sorted(team.credits or (), key=lambda credit: credit.months_left), budgets)

    def scenario_for(self, workload: Workload, holdings: Sequence[HeldGpus], month: int = 0) -> Scenario:
        """As it stands in a month. Runs that have ended by then have given back their GPUs."""
        running = [sized for end, sized in self.runs if end > month]
        taken = self.taken.copy()
        for sized in running:
            taken[sized.size.supply.offer.row] += math.ceil(sized.size.rented_gpus)
        if any(sized.size.held_gpus for sized in running):
            holdings = ()
        changes: dict[str, Any] = dict(self.budgets)
        if month:  # a later run signs nothing today
            changes["requirements.signing_budget"] = None
        if self.team.holdings is not None or workload.team.holdings:
            own = [item.after(month) for item in (*(workload.team.holdings or ()), *holdings)]
            changes["holdings"] = plain([item for item in own if item.months_left])
        if self.team.credits:
            self.credits = [credit for credit in self.credits if credit.amount and credit.months_left > month]
            changes["credits"] = [plain(each) | {"months_left": each.months_left - month} for each in self.credits]
        return workload.given(changes, taken=tuple(taken.items()), month=month)

    def take_for_fleet(self, trial: Trial) -> None:
        """Of a credit, the most that it spends in any typical future. Of the rest, what it takes in the likely one."""
        situation = trial.situation
        likely, typical = situation.uncertainty.likely, situation.uncertainty.typical
        book = ledger(situation, trial.policy.holdings(situation, typical), typical)
        for place, spent in enumerate(book.credits_spent):
            self._spend_credit(place, float(spent.max()))
        self._spend("requirements.purchase_budget", trial.purchases)
        self._spend("requirements.signing_budget", trial.signed_for)

        at_peak = situation.demand.peak * situation.uncertainty.likely_scale
        overflow = np.maximum(at_peak - trial.ledger.work["capacity"][0], 0)
        most: dict[Row, float] = {}
        for rate in situation.quotes:
            if math.isfinite(rate.max_gpus):
                gpus = gpus_taken(situation, rate, trial.holdings, likely)[0]
                if rate in trial.rented_from:
                    gpus = gpus + np.ceil(overflow / rate.speed / rate.node_gpus - 1e-9) * rate.node_gpus
                most[rate.offer.row] = max(most.get(rate.offer.row, 0), min(float(gpus.max()), rate.max_gpus))
        self.taken.update(most)

    def take_for_run(self, sized: SizedPlan, month: int) -> None:
        plan = sized.plan
        self.runs.append((month + plan.hours.p90 / HOURS_PER_MONTH, sized))
        if plan.bill.term_months and not month:
            self._spend("requirements.signing_budget", plan.bill.compute_cost)
        spent = plan.credit.p90
        for place, credit in enumerate(self.credits):
            if provider_key(credit.provider) == provider_key(plan.provider):
                self._spend_credit(place, spent)
                spent = max(spent - credit.amount, 0)

    def _spend_credit(self, place: int, amount: float) -> None:
        credit = self.credits[place]
        self.credits[place] = credit.model_copy(update={"amount": round(max(credit.amount - amount, 0), 6)})

    def _spend(self, key: str, amount: float) -> None:
        if key in self.budgets:
            self.budgets[key] = round(max(self.budgets[key] - amount, 0), 6)
