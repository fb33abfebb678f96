"""The sources worth considering, the months in which a plan is reviewed, and what a node costs at each review.

All of it is as expected today. A later surprise in rents moves every price alike, so it changes no comparison here.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gpucost.capacity.futures import POWER, STAFF
from gpucost.capacity.holdings import Holding, Source
from gpucost.capacity.ledger import rent
from gpucost.capacity.owning import Server
from gpucost.capacity.payments import (
    held_capacity,
    length_months,
    payments_of,
    queue_quantities,
    while_working,
    work_per_gpu,
)
from gpucost.capacity.situation import Situation
from gpucost.formulas._checks import Floats
from gpucost.training.rates import Rate

QUARTER = 3
_MOST_PER_TERM = 3  # of the quotes that can be had in any number
_MOST_PER_TERM_IN_ALL = 12
_MOST_SERVERS = 2


@dataclass(frozen=True, eq=False, kw_only=True)
class Item:
    """One source. Its lists have an entry for each review, and its costs are present costs of one node."""

    source: Source
    node_capacity: float
    starts: list[int]  # the first month in which it would work
    ends: list[int]  # the first in which it would not, or the horizon
    cost: Floats
    useful_nodes: float  # the most that would have work before the next review, if signed today

    @cached_property
    def is_server(self) -> bool:
        return isinstance(self.source, Server)

    @cached_property
    def is_plentiful(self) -> bool:
        return self.least_nodes == 1 and math.isinf(self.most_nodes)

    @cached_property
    def least_nodes(self) -> int:
        return max(math.ceil(self.source.min_gpus / self.source.node_gpus), 1)

    @cached_property
    def most_nodes(self) -> float:
        return float(np.floor(self.source.max_gpus / self.source.node_gpus))


@dataclass(frozen=True, eq=False)
class Menu:
    items: tuple[Item, ...]  # in the order in which a review considers them: servers, then the longest term first
    reviews: tuple[int, ...]  # today is the first
    rents: Floats  # the present cost of each month of one unit on demand


def without_dust(cost: float) -> float:
    """To ten figures, so that floating-point dust never breaks a tie."""
    return float(f"{cost:.10g}")


def menu_of(situation: Situation, sources: Sequence[Source], keep: Collection[Source] = ()) -> Menu:
    """Without the sources that can never be chosen, except those to `keep`."""
    rents = rent(situation.on_demand, situation.uncertainty.likely)[0] * situation.discounts[1:]
    contracts = unbeaten(situation, [source for source in sources if isinstance(source, Rate)])
    contracts += [source for source in keep if isinstance(source, Rate) and source not in contracts]
    servers = leading_servers(situation, [source for source in sources if isinstance(source, Server)])
    servers += [source for source in keep if isinstance(source, Server) and source not in servers]
    reviews = review_months(situation, contracts, bool(servers))

    contracts.sort(key=lambda rate: -(rate.term_months or 0))
    in_order: list[Source] = [*servers, *contracts]
    items = [item_of(situation, source, reviews) for source in in_order]
    worthwhile = [item for item in items if item.source in keep or _may_pay(situation, item, items, rents)]
    return Menu(tuple(worthwhile), reviews, rents)


def review_months(situation: Situation, contracts: Sequence[Rate], has_servers: bool) -> tuple[int, ...]:
    """Each quarter, each month if a useful term is short, and whenever a holding ends or must be replaced."""
    likely = situation.uncertainty.likely
    hourly = situation.on_demand.effective_per_gpu_hour
    useful = [rate for rate in contracts if rate.effective_per_gpu_hour < hourly or situation.can_wait]
    lengths = {rate.term_months or 0 for rate in useful}
    has_short_term = any(length < QUARTER for length in lengths)
    interval = 1 if has_short_term else QUARTER
    months = set(range(0, situation.horizon, interval))
    ends = set()
    for holding in (*situation.held, *(situation.written or ())):
        ends.add(holding.start_month + int(np.ravel(length_months(holding.source, likely))[0]))
    months |= ends
    months |= {rate.start_month for rate in useful}
    months |= {rate.start_month + (rate.term_months or 0) for rate in useful if rate.start_month}
    months |= {credit.months_left for credit in situation.credits}
    if has_servers:
        delivery = situation.site.terms.delivery_months
        life = int(likely.life_months.item())
        months |= {end - delivery for end in ends}
        months |= set(range(life, situation.horizon, life))
    for month in range(situation.horizon):  # whatever a review may sign ends at another
        if month in months:
            months |= {month + length for length in lengths}
    return tuple(sorted(month for month in months if 0 <= month < situation.horizon))


def unbeaten(situation: Situation, contracts: list[Rate]) -> list[Rate]:
    """Without those that a cheaper one matches in every other way."""
    usual_demand = situation.demand.mean * situation.uncertainty.likely_scale.mean()

    def price(rate: Rate) -> float:
        """With roughly the interest that its prepayment forgoes."""
        years_early = (rate.term_months or 0) / 24  # half the term, on average
        return rate.effective_per_gpu_hour * (1 + rate.prepaid_fraction * situation.discount_rate * years_early)

    def beats(cheaper: Rate, rate: Rate) -> bool:
        # Smaller nodes fit demand better, which is worth at most half a large one.
        larger_by = max(cheaper.node_gpus * cheaper.speed - rate.node_gpus * rate.speed, 0)
        is_cheaper = price(cheaper) * (1 + larger_by / 2 / usual_demand) <= price(rate) * (1 + 1e-9)
        allows_as_few = cheaper.min_gpus <= max(rate.min_gpus, cheaper.node_gpus)
        has_no_cap = math.isinf(cheaper.max_gpus)
        loses_no_credit = cheaper.provider == rate.provider or not situation.has_credit(rate)
        return is_cheaper and allows_as_few and has_no_cap and loses_no_credit

    kept: dict[tuple[int | None, int], list[Rate]] = {}
    for rate in sorted(contracts, key=lambda rate: without_dust(price(rate))):
        if rate.start_month >= situation.horizon or rate.max_gpus < max(rate.min_gpus, rate.node_gpus):
            continue
        rivals = kept.setdefault((rate.term_months, rate.start_month), [])
        open_ended = [rival for rival in rivals if math.isinf(rival.max_gpus) and rival.min_gpus <= rival.node_gpus]
        is_special = situation.has_credit(rate) or rate.max_gpus < math.inf or rate.min_gpus > rate.node_gpus
        if any(beats(rival, rate) for rival in rivals):
            continue
        if len(open_ended) >= _MOST_PER_TERM and not is_special:
            continue
        if len(rivals) < _MOST_PER_TERM_IN_ALL or not open_ended:
            rivals.append(rate)
    return [rate for rivals in kept.values() for rate in rivals]


def leading_servers(situation: Situation, servers: list[Server]) -> list[Server]:
    """The cheapest for their work, and of the dearer ones those that are smaller or cost less to buy."""
    peak = situation.demand.peak * situation.uncertainty.likely_scale.max()

    def cost_of_work(server: Server) -> float:
        cost = float(_node_costs(situation, server, [0])[0])
        return cost / min(_node_capacity(situation, server), peak)

    budget = situation.limits.purchase_budget
    costs = {server: cost_of_work(server) for server in servers if server.price <= budget}
    kept: list[Server] = []
    for server in sorted(costs, key=lambda server: costs[server]):
        if not kept:
            kept.append(server)
            continue
        # A smaller one can fit the demand or a budget better, which is worth at most half a large one.
        best = kept[0]
        dearer_by_at_most = math.inf if budget < math.inf else 1 + best.node_gpus * best.speed / 2 / peak
        is_near_the_best = costs[server] < dearer_by_at_most * costs[best]
        if len(kept) < _MOST_SERVERS and server.price < kept[-1].price and is_near_the_best:
            kept.append(server)
    return kept


def is_premature(situation: Situation, source: Source) -> bool:
    """A short or coarse history sizes no purchase and no long term, as long as the work can be rented meanwhile."""
    is_long = isinstance(source, Server) or (source.term_months or 0) > QUARTER
    return is_long and situation.demand.says_too_little and not situation.can_wait


def most_nodes_today(situation: Situation, item: Item) -> float:
    """A plan of the team's own is all that is signed today."""
    if situation.written is not None or is_premature(situation, item.source):
        return 0
    return item.most_nodes


def _useful_nodes(situation: Situation, source: Source, next_review: int) -> float:
    """Of a contract beside held GPUs. Further nodes would be nearly idle, and can be signed at the next review.

    The search might otherwise sign them early, only so that their renewals end with the horizon.
    """
    uncertainty, demand = situation.uncertainty, situation.demand
    if not situation.held or isinstance(source, Server) or source.start_month or situation.has_credit(source):
        return math.inf
    rise = uncertainty.likely.rents[0, next_review] - 1
    is_worth_fixing = situation.minimises_p90 or rise * (source.term_months or 0) > next_review / 2
    if is_worth_fixing or uncertainty.demand_is_certain:
        return math.inf

    break_even = source.effective_per_gpu_hour / situation.on_demand.effective_per_gpu_hour
    busy_shares = np.cumsum(demand.shares[::-1])[::-1]  # of the time at each level or above
    wanted = demand.levels[busy_shares > break_even / 2].max(initial=0) * uncertainty.likely_scale
    if situation.can_wait:
        to_serve = demand.capacity_serving(situation.limits.served_fraction) * uncertainty.likely_scale
        for rate, quantity in zip(situation.queue, queue_quantities(situation, [], uncertainty.likely), strict=True):
            if rate.mode == "on_demand" and rate.offer != source.offer:  # a row's prices share its quantity
                to_serve = to_serve - quantity[0]
        wanted = np.maximum(wanted, to_serve)
    lacking = wanted - held_capacity(situation, uncertainty.likely)[0]
    nodes = math.ceil(lacking[:next_review].max() / _node_capacity(situation, source) - 1e-9)
    return max(nodes, math.ceil(source.min_gpus / source.node_gpus)) if nodes > 0 else 0


def start_of(situation: Situation, source: Source, month: int) -> int:
    if isinstance(source, Server):
        return month + situation.site.terms.delivery_months
    return max(month, source.start_month)


def _node_capacity(situation: Situation, source: Source) -> float:
    work = work_per_gpu(situation, source, situation.uncertainty.likely)
    return source.node_gpus * float(np.ravel(work)[0])


def _node_costs(situation: Situation, source: Source, months: Sequence[int]) -> Floats:
    """Of one more node in full use, for each month of signing. A cluster's first people are not in it."""
    futures = situation.uncertainty.likely.take(np.zeros(len(months), dtype=np.intp))
    nodes = np.eye(len(months))  # each future signs in one of the months
    starts = np.array([start_of(situation, source, month) for month in months])
    fittings = sum(situation.site.fittings(source, 1, beside=1).values()) if isinstance(source, Server) else 0
    node = Holding(source, nodes * source.node_gpus, np.array(months), starts, nodes * fittings)
    costs: Floats = sum(payments_of(situation, node, futures).values(), np.zeros(1)) @ situation.discounts
    if isinstance(source, Server):
        site = situation.site
        housing = sum(site.monthly_costs(source.max_kw, 1, futures.values[POWER]).values())
        people = source.size * site.size_fraction(source.max_kw) / site.terms.servers_per_person
        staff = people * futures.values[STAFF] / 12
        feeding_spared = source.node_gpus * source.speed * _feeding_per_unit(situation)
        monthly = housing + staff - feeding_spared
        costs = costs + (monthly * while_working(situation, node, futures, nodes)) @ situation.discounts[1:]
    return costs


def _feeding_per_unit(situation: Situation) -> float:
    """What reaching the data adds to a rented month. Servers on site are spared it."""
    rent_of_all = situation.demand.mean * rent(situation.on_demand, situation.uncertainty.likely)[0, 0]
    costs = [float(route.monthly_cost(1.0, rent_of_all)) for route in situation.routes]
    return min(costs, default=0) / situation.demand.mean


def item_of(situation: Situation, source: Source, reviews: tuple[int, ...]) -> Item:
    likely = situation.uncertainty.likely
    starts = np.minimum([start_of(situation, source, month) for month in reviews], situation.horizon)
    length = int(np.ravel(length_months(source, likely))[0])
    ends = np.minimum(starts + length, situation.horizon)
    return Item(
        source=source,
        node_capacity=_node_capacity(situation, source),
        starts=starts.tolist(),
        ends=ends.tolist(),
        cost=_node_costs(situation, source, reviews),
        useful_nodes=_useful_nodes(situation, source, reviews[1]) if len(reviews) > 1 else math.inf,
    )


def shorter_than(item: Item, items: Sequence[Item]) -> list[Item]:
    """The contracts that can be had in any number and end sooner. Against a server, every such contract counts."""
    term = math.inf
    if isinstance(item.source, Rate):
        term = item.source.term_months or 0
    return [
        other
        for other in items
        if isinstance(other.source, Rate) and other.is_plentiful and (other.source.term_months or 0) < term
    ]


def cover_costs(items: Iterable[Item], rents: Floats) -> Floats:
    """`[a, b]` is the least that one unit in full use costs from month a up to month b, with these or on demand."""
    blocks = defaultdict(list)
    for item in items:
        for start, end, cost in zip(item.starts, item.ends, item.cost, strict=True):
            blocks[start].append((end, cost / item.node_capacity))
    cover = np.zeros((rents.size + 1, rents.size + 1))
    for month in reversed(range(rents.size)):
        cheapest = rents[month] + cover[month + 1]
        for end, cost in blocks[month]:
            cheapest = np.minimum(cheapest, cost + cover[end])
        cover[month, month + 1 :] = cheapest[month + 1 :]
    return cover


def _may_pay(situation: Situation, item: Item, items: Sequence[Item], rents: Floats) -> bool:
    """Whether a node in full use ever beats the shorter ways, allowing for rents and speeds above the likely ones."""
    source = item.source
    if situation.can_wait or (isinstance(source, Rate) and situation.has_credit(source)):
        return True
    typical, likely = situation.uncertainty.typical, situation.uncertainty.likely
    allowance = max(typical.rents.mean() / likely.rents.mean(), 1)
    allowance *= max(float(np.mean(typical.speed_factors.get(source.gpu, 1))), 1)
    otherwise = cover_costs(shorter_than(item, items), rents)[item.starts, item.ends] * item.node_capacity
    return bool(np.any(item.cost < allowance * otherwise * (1 - 1e-9)))
