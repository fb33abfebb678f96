"""All that a plan for capacity depends on. It is cheap to vary with `dataclasses.replace`."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gpucost.capacity.demand import Profile
from gpucost.capacity.feeds import Route
from gpucost.capacity.futures import Uncertainty
from gpucost.capacity.holdings import Holding
from gpucost.capacity.owning import Server, Site
from gpucost.formulas._checks import Floats
from gpucost.training.rates import Rate, cheapest_first
from gpucost.training.tariffs import provider_key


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
    job_gpus: int = 0  # that servers must hold, where nothing may be rented


@dataclass(frozen=True, eq=False, kw_only=True)
class Situation:
    unit_gpu: str  # in which demand is counted
    demand: Profile
    spot_fraction: float
    uncertainty: Uncertainty
    horizon: int
    discount_rate: float
    continues: bool  # whether GPUs are still needed after the horizon
    rates: tuple[Rate, ...]
    list_rates: tuple[Rate, ...]  # for the overflow, if `rates` has no on-demand price
    named_gpus: frozenset[str]  # whose list prices count as quotes
    servers: tuple[Server, ...]
    untried_gpus: frozenset[str] = frozenset()  # of listed servers that the team never named, whose speed is a guess
    site: Site
    held: tuple[Holding, ...]
    credits: tuple[Credit, ...]
    routes: tuple[Route, ...]  # to data on site; none if the data is not there
    limits: Limits

    @cached_property
    def discounts(self) -> Floats:
        """For a payment today, and at the end of each month."""
        factors: Floats = (1 + self.discount_rate) ** (-np.arange(self.horizon + 1) / 12)
        return factors

    def per_year(self, present_cost: float) -> float:
        """The steady yearly cost, paid monthly, that has this present cost."""
        return 12 * present_cost / float(self.discounts[1:].sum())

    @cached_property
    def quotes(self) -> tuple[Rate, ...]:
        """Cheapest first. A list price of a GPU that the team never named is no quote, and its speed is a guess."""
        return cheapest_first(rate for rate in self.rates if not rate.is_list_price or rate.gpu in self.named_gpus)

    @cached_property
    def contracts(self) -> tuple[Rate, ...]:
        """Those that may be signed."""
        longest = self.limits.longest_term_months if self.limits.may_rent else 0
        return tuple(rate for rate in self.quotes if rate.term_months and rate.term_months <= longest)

    @cached_property
    def on_demand(self) -> Rate:
        """The offer that takes the overflow."""
        same_gpu = [rate for rate in self.list_rates if rate.gpu == self.unit_gpu]
        for rates in (self.quotes, self.rates):
            hourly = [rate for rate in cheapest_first(rates) if rate.mode == "on_demand"]
            if hourly:
                return next((rate for rate in hourly if self.can_take_overflow(rate)), hourly[0])
        return next(rate for rate in (*same_gpu, *self.list_rates) if rate.mode == "on_demand")

    @cached_property
    def spot(self) -> Rate | None:
        """The offer that takes the overflow that can be interrupted, if one is allowed and beats on-demand."""
        if not (self.limits.may_interrupt and self.limits.may_rent):
            return None
        rate = next((rate for rate in self.quotes if rate.mode == "spot" and self.can_take_overflow(rate)), None)
        return rate if rate and rate.effective_per_gpu_hour < self.on_demand.effective_per_gpu_hour else None

    def can_take_overflow(self, rate: Rate) -> bool:
        """An offer by the hour must be there today, in any quantity up to the likely peak."""
        peak = self.demand.peak * self.uncertainty.likely_scale.max()
        return not rate.start_month and rate.min_gpus <= rate.node_gpus and rate.max_gpus * rate.speed >= peak

    def has_credit(self, rate: Rate) -> bool:
        return any(provider_key(credit.provider) == provider_key(rate.provider) for credit in self.credits)

    def credit_worth(self, credit: Credit) -> dict[str, float]:
        """What a unit of credit saves on each kind of overflow that is moved to its provider to spend it."""
        theirs = [
            rate
            for rate in (*self.quotes, self.on_demand)
            if provider_key(rate.provider) == provider_key(credit.provider) and self.can_take_overflow(rate)
        ]
        worth = {}
        for usual, modes in ((self.on_demand, ("on_demand",)), (self.spot, ("on_demand", "spot"))):
            prices = [rate.effective_per_gpu_hour for rate in theirs if rate.mode in modes]
            if usual and prices and self.limits.may_rent:
                worth[usual.mode] = usual.effective_per_gpu_hour / min(prices)
        return dict(sorted(worth.items(), key=lambda pair: -pair[1]))
