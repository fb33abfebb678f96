"""All that a plan for capacity depends on. It is cheap to vary with `dataclasses.replace`."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

import numpy as np

from gpucost.capacity.demand import Profile
from gpucost.capacity.feeds import Route
from gpucost.capacity.futures import Uncertainty
from gpucost.capacity.holdings import Holding
from gpucost.capacity.overflow import is_unlimited, queue_of, with_idle_gpus
from gpucost.capacity.owning import Server, Site
from gpucost.formulas._checks import Floats
from gpucost.records.offers import TakenByRuns
from gpucost.training.rates import Rate, cheapest_first
from gpucost.training.tariffs import provider_key

P = ParamSpec("P")
T = TypeVar("T")


@dataclass(frozen=True)
class Credit:
    provider: str
    amount: float
    months_left: int


@dataclass(frozen=True, kw_only=True)
class Limits:
    """The team's requirements. They filter or bound the plans, and never change the market."""

    may_buy: bool = True
    may_rent: bool = True
    may_interrupt: bool = True
    longest_term_months: float = math.inf
    purchase_budget: float = math.inf
    signing_budget: float = math.inf  # for all that is signed today
    served_fraction: float = 0  # of each month's likely work, that must find a GPU at once
    job_gpus: int = 0  # of a job that the team stated, which servers must hold where nothing may be rented
    cluster_gpus: int = 0  # of a job that is nearly all of the demand, which today's main order must hold


@dataclass(frozen=True, eq=False, kw_only=True)
class Situation:
    unit_gpu: str  # in which demand is counted
    unit_tokens_per_s: float  # of the job on one such GPU
    speeds: Mapping[str, float]  # of each GPU in a standard machine, in that unit, as stated or estimated
    slow_ends: Mapping[str, float]  # of each GPU whose speed is only estimated: the share of it that offers count on
    demand: Profile
    demand_is_given: bool  # False: it is the book's example
    given: frozenset[str]  # the keys of demand, rents and owning that the team gave; the others are defaults
    spot_fraction: float
    uncertainty: Uncertainty
    horizon: int
    discount_rate: float
    minimises_p90: bool = False  # and not the mean
    continues: bool  # whether GPUs are still needed after the horizon
    rates: tuple[Rate, ...]
    servers: tuple[Server, ...]
    servers_on_offer: bool = True  # False: the team named none, so the listed ones only show what buying would mean
    site: Site
    held: tuple[Holding, ...]
    credits: tuple[Credit, ...]
    routes: tuple[Route, ...]  # to data on site; none if the data is not there
    limits: Limits
    taken_by_runs: tuple[TakenByRuns, ...] = ()  # of the offers by the hour
    written: tuple[Holding, ...] | None = None  # a plan of the team's own, in place of a choice for today
    _answers: dict[object, Any] = field(default_factory=dict, init=False, repr=False)  # empty again after `replace`

    @cached_property
    def discounts(self) -> Floats:
        """For a payment today, and at the end of each month."""
        factors: Floats = (1 + self.discount_rate) ** (-np.arange(self.horizon + 1) / 12)
        return factors

    def with_rents(self, factor: float) -> "Situation":
        """The same situation with every rental quote multiplied by a factor."""
        if factor == 1:
            return self
        return replace(self, rates=tuple(rate.repriced(price_factor=factor) for rate in self.rates))

    def per_year(self, present_cost: float) -> float:
        """The steady yearly cost, paid monthly, that has this present cost."""
        return 12 * present_cost / float(self.discounts[1:].sum())

    @property
    def can_buy(self) -> bool:
        return self.servers_on_offer and self.limits.may_buy

    @cached_property
    def quotes(self) -> tuple[Rate, ...]:
        """Cheapest first, with the idle part of a machine in each price by the hour."""
        usual_scale = float(self.uncertainty.likely_scale.mean())
        quotes = []
        for rate in self.rates:
            if rate.term_months or self.limits.job_gpus >= max(rate.node_gpus, rate.min_gpus):
                quotes.append(rate)
            else:
                quotes.append(with_idle_gpus(rate, self.demand, usual_scale, self.uncertainty.highest_scale))
        return cheapest_first(quotes)

    @cached_property
    def contracts(self) -> tuple[Rate, ...]:
        """Those that may be signed."""
        longest = self.limits.longest_term_months if self.limits.may_rent else 0
        return tuple(rate for rate in self.quotes if rate.term_months and rate.term_months <= longest)

    @cached_property
    def hourly(self) -> tuple[Rate, ...]:
        """Those that overflow may go to. It comes a job at a time, so one with a larger minimum is a last resort."""
        hourly = [rate for rate in self.quotes if not rate.term_months and rate.max_gpus >= rate.node_gpus]
        small_enough = [rate for rate in hourly if rate.min_gpus <= max(rate.node_gpus, self.limits.job_gpus)]
        if any(rate.mode == "on_demand" and not rate.start_month for rate in small_enough):
            return tuple(small_enough)
        return tuple(hourly)

    @cached_property
    def queue(self) -> tuple[Rate, ...]:
        """The offers that take the overflow, in order. Empty if nothing may be rented, or none is quoted."""
        if not self.limits.may_rent:
            return ()
        return queue_of(self.hourly, self.spot_fraction if self.limits.may_interrupt else 0)

    @cached_property
    def can_wait(self) -> bool:
        """Whether the queue can run out."""
        return not any(rate.mode == "on_demand" and is_unlimited(rate) for rate in self.queue)

    @cached_property
    def on_demand(self) -> Rate:
        """The dearest rent that overflow can meet, which is also what work that waits is charged.

        It is the offer that ends the queue. If the queue can run out, it is the dearest quote of any kind. For a team
        that may not rent, and so has no queue, it is the offer that would end one.
        """
        for rate in self.hourly:
            if rate.mode == "on_demand" and is_unlimited(rate):
                return rate
        return self.quotes[-1]

    @cached_property
    def usual_on_demand(self) -> Rate:
        """The price to beat: that of the last offer which today's peak needs, when the cheapest are filled first."""
        needed = self.demand.peak * float(self.uncertainty.likely_scale[0])
        for rate in self.hourly:
            if rate.mode == "on_demand" and not rate.start_month:
                needed -= rate.max_gpus * rate.speed
                if needed <= 0:
                    return rate
        return self.on_demand

    @cached_property
    def spot(self) -> Rate | None:
        """The cheapest offer for the work that can be interrupted, if one is allowed and beats on-demand."""
        if not (self.limits.may_interrupt and self.limits.may_rent):
            return None
        return next((rate for rate in queue_of(self.hourly, 1) if rate.mode == "spot"), None)

    @cached_property
    def first_served_month(self) -> int:
        """No plan is blamed for the work that waits before any server, or else any quote, could start."""
        starts = [rate.start_month for rate in self.contracts]
        if self.can_buy:
            starts.append(self.site.terms.delivery_months)
        else:
            starts += [rate.start_month for rate in self.queue]
        return min(min(starts, default=0), self.horizon - 1)

    @cached_property
    def run_shares(self) -> Floats:
        """Of each month: for how much of it the team's runs have GPUs that the overflow could have had."""
        shares = np.zeros(self.horizon)
        for taken in self.taken_by_runs:
            shares[taken.month] = max(shares[taken.month], taken.share_of_month)
        return shares

    def gpus_of_runs(self, rate: Rate) -> Floats:
        """Those that they then have of one offer, in each month."""
        gpus = np.zeros(self.horizon)
        for taken in self.taken_by_runs:
            if taken.row == rate.offer.row:
                gpus[taken.month] = taken.gpus
        return gpus

    def has_credit(self, rate: Rate) -> bool:
        return any(provider_key(credit.provider) == provider_key(rate.provider) for credit in self.credits)

    def credit_uses(self, credit: Credit) -> list[tuple[Rate, Rate]]:
        """Each offer of the queue whose work a credit can pay for, and the rate at its provider that would do it.

        Work moves only to an offer without a limit. The use that saves most for each unit of credit comes first.
        """
        provider = provider_key(credit.provider)
        theirs = [rate for rate in self.hourly if provider_key(rate.provider) == provider and is_unlimited(rate)]
        uses = []
        for usual in self.queue:
            able = [rate for rate in theirs if rate.mode in ("on_demand", usual.mode)]
            if provider_key(usual.provider) == provider:
                uses.append((usual, usual))
            elif able:
                uses.append((usual, able[0]))
        return sorted(uses, key=lambda use: use[1].effective_per_gpu_hour / use[0].effective_per_gpu_hour)


def once(function: Callable[Concatenate[Situation, P], T]) -> Callable[Concatenate[Situation, P], T]:
    """Keep a function's answers with the situation, so that nothing is searched twice."""

    @wraps(function)
    def cached(situation: Situation, /, *args: P.args, **kwargs: P.kwargs) -> T:
        key = (function, args, tuple(kwargs.items()))
        if key not in situation._answers:
            situation._answers[key] = function(situation, *args, **kwargs)
        answer: T = situation._answers[key]
        return answer

    return cached
