"""A policy with its figures: what it signs and when, what it costs, and how it fares against others."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from gpucost.capacity.holdings import Holding, Kept, Source, Step, is_owned
from gpucost.capacity.ledger import Ledger, cash_by_year, ledger, shortfalls, unserved_fractions
from gpucost.capacity.owning import Server
from gpucost.capacity.payments import (
    capacity_of,
    held_capacity,
    length_months,
    payments_of,
    rents_at_signing,
    servers_price,
)
from gpucost.capacity.search import Policy
from gpucost.capacity.situation import Situation
from gpucost.formulas import HOURS_PER_MONTH
from gpucost.formulas._checks import Floats
from gpucost.training.plans import Odds
from gpucost.training.rates import Rate

LEVEL_WITHIN = 0.01  # plans whose costs differ by less in a future share the win
CLEAR_WIN = 0.75  # the share of futures that the best must win against a rival
_TOKEN = 0.1  # of the demand still to be met: a source that serves less is not what a plan rests on


@dataclass(frozen=True, eq=False)
class Trial:
    """One policy in one situation. Each figure is computed when it is first asked for."""

    situation: Situation
    policy: Policy

    @cached_property
    def mean(self) -> float:
        """Over the typical futures, as in the search, so that the plan it finds is the cheapest that is shown."""
        return float(self.policy.costs(self.situation, self.situation.uncertainty.typical).mean())

    @cached_property
    def score(self) -> float:
        """What the team minimises."""
        return Odds.of(self.costs).p90 if self.situation.minimises_p90 else self.mean

    @cached_property
    def costs(self) -> Floats:
        return self.policy.costs(self.situation, self.situation.uncertainty.drawn)

    @cached_property
    def holdings(self) -> list[Holding]:
        """Those that are signed in the likely future."""
        return self.policy.holdings(self.situation, self.situation.uncertainty.likely)

    @cached_property
    def ledger(self) -> Ledger:
        return ledger(self.situation, self.holdings, self.situation.uncertainty.likely)

    @property
    def signed_for(self) -> float:
        """Today's purchases, and the whole of today's contracts."""
        return sum(_owed(self.situation, holding) for holding in self.holdings if holding.signed_month == 0)

    @property
    def purchases(self) -> float:
        """The price of all that it buys in the likely future."""
        return sum(_owed(self.situation, holding) for holding in self.holdings if isinstance(holding.source, Server))

    @property
    def unserved_fraction(self) -> float:
        """Of the likely work."""
        return round(float(unserved_fractions(self.situation, self.ledger)[0]), 9)

    @property
    def shortfall(self) -> float:
        """The GPU-months of the likely work that wait beyond what the team allows."""
        return float(shortfalls(self.situation, self.ledger)[0])

    @property
    def serves_enough(self) -> bool:
        return self.unserved_fraction <= 1 - self.situation.limits.served_fraction + 1e-6

    @cached_property
    def rented_from(self) -> dict[Rate, float]:
        """The offers that take overflow in the likely future, with the GPU-months of each."""
        work = zip(self.situation.queue, self.ledger.rented, strict=True)
        return {rate: float(rented.sum()) for rate, rented in work if rented.sum() > 1e-6}

    @cached_property
    def work_by_source(self) -> dict[Source, float]:
        """The capacity that each source gives in the likely future, as a share of the demand beyond what is held."""
        situation, likely = self.situation, self.situation.uncertainty.likely
        held = held_capacity(situation, likely)
        unmet_by_month = situation.demand.above(held, self.ledger.work["scale"])
        unmet = max(float(unmet_by_month.sum()), 1e-9)
        work: dict[Source, float] = defaultdict(float)
        for holding in self.holdings:
            if not isinstance(holding.source, Kept):
                work[holding.source] += float(capacity_of(situation, holding, likely).sum()) / unmet
        return work

    @property
    def backbone(self) -> Source | None:
        """The source that it mainly rests on over the horizon."""
        work = self.work_by_source
        source = max(work, key=lambda source: work[source], default=None)
        return source if source and work[source] >= _TOKEN else None

    @property
    def shape(self) -> tuple[Source | None, bool]:
        """Plans really differ if this does: the backbone, and whether a third of the new capacity is owned."""
        owned = sum(work for source, work in self.work_by_source.items() if isinstance(source, Server))
        return self.backbone, owned > max(sum(self.work_by_source.values()) / 3, _TOKEN)


@dataclass(frozen=True, kw_only=True)
class CapacityPlan:
    kind: str  # owned if it buys today, else committed if it signs a contract today, else on_demand
    owned_gpus: int  # newly signed today, as the next is
    committed_gpus: int
    provider: str | None  # of the largest such contract, as the next two are
    gpu: str | None
    term_months: int | None
    steps: tuple[Step, ...]  # in the likely future
    likely_present_cost: float
    present_cost: Odds
    win_share: float
    cash_by_year: list[float]  # in the likely future, not discounted; the first year includes today
    signed_for: float  # today's purchases, and the whole of today's contracts
    paid_today: float
    idle_gpus: float  # on average in the first month, in the unit of demand
    idle_fraction: float  # of what is held then
    unserved_fraction: float  # of the likely work, leaving out any months of waiting for servers
    review_month: int | None  # when to look again
    allowed: bool = True  # False: shown for comparison, though a requirement rules it out
    name: str | None = None  # of a plan of the team's own
    trial: Trial = field(repr=False, compare=False)

    @property
    def payments(self) -> dict[str, float]:
        """What it pays for each purpose in the likely future, discounted to today."""
        discounts = self.trial.situation.discounts
        paid = {purpose: float(amounts[0] @ discounts) for purpose, amounts in self.trial.ledger.payments.items()}
        return {purpose.replace("_", " ").capitalize(): amount for purpose, amount in paid.items() if abs(amount) > 0.5}

    @property
    def kept(self) -> list[Step]:
        return [step for step in self.steps if step.action == "keep"]

    @property
    def signed_today(self) -> list[Step]:
        return [step for step in self.steps if step.action != "keep" and step.signed_month == 0]

    @property
    def later_steps(self) -> list[Step]:
        return [step for step in self.steps if step.signed_month > 0]


def win_shares(trials: Sequence[Trial]) -> Floats:
    """Of the drawn futures. Plans that are level in one share it. What is owed whatever is chosen does not count."""
    situation = trials[0].situation
    likely = situation.uncertainty.likely
    held = [payments_of(situation, holding, likely)["held"][0] @ situation.discounts for holding in situation.held]
    costs = np.array([trial.costs for trial in trials]) - sum(held)
    least = costs.min(axis=0)
    level = costs <= least + LEVEL_WITHIN * np.abs(least) + 1e-6
    shares: Floats = (level / level.sum(axis=0)).mean(axis=1)
    return shares


def is_close(best: Trial, rival: Trial) -> bool:
    if best.situation.minimises_p90:
        return rival.score <= (1 + LEVEL_WITHIN) * best.score
    return bool(win_shares([best, rival])[0] < CLEAR_WIN)


def described(trial: Trial, among: Sequence[Trial], *, allowed: bool = True, name: str | None = None) -> CapacityPlan:
    """With its odds against some plans, which it joins if it is not one of them."""
    same = next((other for other in among if np.allclose(other.costs, trial.costs, rtol=1e-12)), None)
    if same:
        win_share = win_shares(among)[among.index(same)]
    else:
        win_share = win_shares([*among, trial])[-1]

    situation = trial.situation
    steps = sorted((_step(trial, holding) for holding in (*situation.held, *trial.holdings)), key=_in_order)
    today = [step for step in steps if step.signed_month == 0]
    owned_gpus = sum(step.gpus for step in today if step.action == "buy")
    contracts = [step for step in today if step.action == "commit"]
    largest = max(contracts, key=lambda step: (step.gpus, step.term_months), default=None)
    if owned_gpus:
        kind = "owned"
    elif contracts:
        kind = "committed"
    else:
        kind = "on_demand"

    first_month = {name: float(amounts[0, 0]) for name, amounts in trial.ledger.work.items()}
    capacity = first_month["capacity"]
    in_use = first_month["scale"] * situation.demand.mean - first_month["overflow"]
    idle = max(capacity - in_use, 0)
    return CapacityPlan(
        kind=kind,
        owned_gpus=owned_gpus,
        committed_gpus=sum(step.gpus for step in contracts),
        provider=largest.provider if largest else None,
        gpu=largest.gpu if largest else None,
        term_months=largest.term_months if largest else None,
        steps=tuple(steps),
        likely_present_cost=float(trial.ledger.present_cost[0]),
        present_cost=replace(Odds.of(trial.costs), mean=trial.mean),
        win_share=float(win_share),
        cash_by_year=cash_by_year(situation, trial.holdings, situation.uncertainty.likely, trial.ledger),
        signed_for=trial.signed_for,
        paid_today=float(trial.ledger.cash[0, 0]),
        idle_gpus=idle,
        idle_fraction=idle / capacity if capacity else 0,
        unserved_fraction=trial.unserved_fraction,
        review_month=_next_review(trial),
        allowed=allowed,
        name=name,
        trial=trial,
    )


def _single(value: object) -> float:
    return float(np.ravel(np.asarray(value))[0])


def _running_cost(trial: Trial, purchase: Holding) -> float:
    """Its share, by GPUs, of what all the plan's servers cost in the month in which it arrives."""
    month = min(purchase.start_month, trial.situation.horizon - 1)
    cost = sum(trial.ledger.payments[purpose][0, month + 1] for purpose in ("support", "staff", "site"))
    purchases = [holding for holding in trial.holdings if isinstance(holding.source, Server)]
    gpus = sum(_single(holding.gpus) for holding in purchases if holding.start_month <= purchase.start_month)
    return float(cost * _single(purchase.gpus) / gpus)


def _step(trial: Trial, holding: Holding) -> Step:
    source, likely = holding.source, trial.situation.uncertainty.likely
    rents = _single(rents_at_signing(holding, likely))
    if isinstance(source, Kept):
        action = "keep"
        provider = source.provider
        price = source.cost_per_gpu_month / HOURS_PER_MONTH
    elif isinstance(source, Rate):
        action = "commit"
        provider = source.provider
        price = source.price_per_gpu_hour * rents
    else:
        action = "buy"
        provider = None
        price = source.price * rents
    return Step(
        month=holding.signed_month if action == "buy" else holding.start_month,
        action=action,
        provider=provider,
        gpu=source.gpu,
        gpus=int(np.ceil(_single(holding.gpus))),
        term_months=int(_single(length_months(source, likely))),
        signed_month=holding.signed_month,
        start_month=holding.start_month,
        price=price,
        prepaid_fraction=source.prepaid_fraction if isinstance(source, Rate) else 0,
        is_owned=is_owned(source),
        cost_per_month=_running_cost(trial, holding) if isinstance(source, Server) else 0,
    )


def _in_order(step: Step) -> tuple[int, int, int]:
    return step.month, ["keep", "buy", "commit"].index(step.action), -step.term_months


def _owed(situation: Situation, holding: Holding) -> float:
    source = holding.source
    if isinstance(source, Rate):
        return source.owed_for(_single(holding.gpus))
    return _single(servers_price(holding, situation.uncertainty.likely) + holding.fittings)


def _next_review(trial: Trial) -> int | None:
    """The first month in which it may sign more, or in which something that is held ends."""
    situation, policy = trial.situation, trial.policy
    first = max(policy.choice.first_month, 1)
    due = [month for month in policy.menu.reviews if month >= first]
    due += [holding.signed_month for holding in policy.fixed or () if holding.signed_month]
    ends = [
        holding.start_month + holding.source.months for holding in situation.held if isinstance(holding.source, Kept)
    ]
    return min((month for month in (*due, *ends) if month < situation.horizon), default=None)
