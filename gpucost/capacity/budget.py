"""The yearly budget of an owned cluster, and the use at which it matches each way to rent."""

from dataclasses import dataclass, field, replace

from gpucost.capacity.futures import POWER, RESALE, STAFF
from gpucost.capacity.owning import Server
from gpucost.capacity.payments import held_capacity, purchase_schedules, work_per_gpu
from gpucost.capacity.plans import Trial
from gpucost.capacity.rivals import contest
from gpucost.capacity.search import Choice, Policy
from gpucost.capacity.situation import Situation, once
from gpucost.formulas import HOURS_PER_YEAR, ownership
from gpucost.formulas.finance import present_cost
from gpucost.scenario import Scenario
from gpucost.training.rates import Rate, demand_unit, pace_on
from gpucost.training.run import run_at
from gpucost.training.saves import saving_of

WAIT_MONTHS = 6


@dataclass(frozen=True, kw_only=True)
class BreakEven:
    provider: str
    gpu: str
    mode: str
    term_months: int | None
    rent_per_gpu_hour: float  # for the work of one owned GPU
    allocated_fraction: float
    rate: Rate = field(repr=False, compare=False)


@dataclass(frozen=True)
class Cluster:
    """Some new servers of one kind, in the likely future and at flat prices."""

    situation: Situation = field(repr=False)
    server: Server
    servers: int
    allocated_fraction: float  # the share of their hours with a job

    @property
    def gpus(self) -> int:
        return self.servers * self.server.node_gpus

    @property
    def uptime(self) -> float:
        return 1 - self.situation.site.terms.maintenance_fraction

    @property
    def life_months(self) -> int:
        return int(self.situation.uncertainty.likely.life_months.item())

    @property
    def mean_kw(self) -> float:
        return float(self.situation.site.draw_kw(self.servers * self.server.max_kw, self.allocated_fraction))


@dataclass(frozen=True)
class Wait:
    """Signing nothing for six months and learning what demand is, against acting now."""

    extra_cost: float


def purchase_of(cluster: Cluster) -> dict[str, float]:
    fittings = cluster.situation.site.fittings(cluster.server, cluster.servers)
    return {"servers": cluster.servers * cluster.server.price} | {name: float(each) for name, each in fittings.items()}


def yearly_budget(cluster: Cluster) -> dict[str, float]:
    """`formulas.ownership.yearly_budget` at the team's site, with the likely value of each uncertain input."""
    situation = cluster.situation
    site, terms = situation.site, situation.site.terms
    likely = {key: ends.likely for key, ends in situation.uncertainty.ranges.items()}
    rated_kw = cluster.servers * cluster.server.max_kw
    bought = purchase_of(cluster)
    paying = purchase_schedules(cluster.life_months, terms.loan_fraction, terms.loan_rate, terms.loan_months)[0]
    paid_per_unit = float(present_cost(monthly_costs=paying, discount_rate_per_year=situation.discount_rate))
    return ownership.yearly_budget(
        servers_price=bought["servers"],
        fittings={name: price for name, price in bought.items() if name != "servers"},
        resale_fraction=likely[RESALE],
        life_months=cluster.life_months,
        discount_rate_per_year=situation.discount_rate,
        support_fraction=terms.support_fraction,
        staff_per_year=float(site.people(cluster.servers * cluster.server.size, rated_kw)) * likely[STAFF],
        mean_kw=cluster.mean_kw,
        power_per_kwh=0 if site.is_all_in else likely[POWER],
        pue=site.pue,
        space_per_month=rated_kw * site.space_per_kw_month,
        loan_cost=(paid_per_unit - 1) * sum(bought.values()),
    )


@once
def owned_cluster(situation: Situation) -> Cluster:
    """The servers of the best plan that buys today, even if it loses or is ruled out."""
    owning = contest(situation).owning
    bought = {source: nodes for source, nodes in owning.policy.today.items() if isinstance(source, Server)}
    server = max(bought, key=lambda server: bought[server] * server.price)
    return Cluster(owning.situation, server, bought[server], _allocated_fraction(owning, server, bought[server]))


def useful_fraction(scenario: Scenario, cluster: Cluster) -> float:
    """Of the servers' hours, those in which the team's job would be computing."""
    pace = pace_on(scenario, cluster.server.machine)
    if isinstance(pace, str):  # the reason why the job has no pace there
        pace = demand_unit(scenario).pace
    run = run_at(pace, saving_of(scenario, pace.nodes))
    return cluster.allocated_fraction * run.computing / run.hours


def _allocated_fraction(owning: Trial, server: Server, servers: int) -> float:
    """Over their months inside the horizon, after what is already held."""
    situation = owning.situation
    likely = situation.uncertainty.likely
    arrival = min(situation.site.terms.delivery_months, situation.horizon - 1)
    months = slice(arrival, arrival + int(likely.life_months.item()))
    scale = situation.uncertainty.likely_scale[None, :]
    held = held_capacity(situation, likely)
    gpus = servers * server.node_gpus
    capacity = gpus * work_per_gpu(situation, server, likely)
    served = situation.demand.above(held, scale) - situation.demand.above(held + capacity, scale)
    return float(served[0, months].mean()) / (gpus * server.speed)


def break_evens(cluster: Cluster) -> tuple[BreakEven, ...]:
    """For the best rate of each name. Power rises with use, so it is taken off the rent, not added to the cost."""
    situation, speed = cluster.situation, cluster.server.speed
    idle = sum(yearly_budget(replace(cluster, allocated_fraction=0)).values())
    busy = sum(yearly_budget(replace(cluster, allocated_fraction=1)).values())
    power_per_hour = (busy - idle) / cluster.gpus / HOURS_PER_YEAR

    def against(rent: float) -> float:
        saved = max(rent - power_per_hour, 0)
        return float(
            ownership.break_even_allocated_fraction(
                annual_cost=max(idle, 0), price_per_gpu_hour=saved, gpus=cluster.gpus
            )
        )

    rates: dict[object, Rate] = {}
    for rate in situation.quotes:
        if rate.mode != "spot" or situation.limits.may_interrupt:
            rates.setdefault((rate.provider, rate.gpu, rate.mode, rate.term_months), rate)
    return tuple(
        BreakEven(
            provider=rate.provider,
            gpu=rate.gpu,
            mode=rate.mode,
            term_months=rate.term_months,
            rent_per_gpu_hour=rate.effective_per_gpu_hour * speed,
            allocated_fraction=against(rate.effective_per_gpu_hour * speed),
            rate=rate,
        )
        for rate in rates.values()
    )


@once
def waiting(situation: Situation) -> Wait | None:
    """None if the team cannot wait."""
    trials = contest(situation).trials
    best = trials[0]
    if situation.horizon <= WAIT_MONTHS or not situation.limits.may_rent:
        return None
    choice = best.policy.choice
    no_nodes = (0,) * len(choice.nodes)
    later = Choice(no_nodes, first_month=max(choice.first_month, WAIT_MONTHS))
    ways = [later, later._replace(barred=choice.barred)]
    trials_of_waiting = [Trial(situation, Policy(best.policy.menu, way)) for way in ways]
    waited = min(trials_of_waiting, key=lambda trial: trial.mean)
    if waited.shortfall > best.shortfall:
        return None
    return Wait(waited.mean - best.mean)
