"""What is signed later. Each review sees only its own future's past, and adds nodes while they pay.

Its forecast is the likely path of demand, scaled by how far demand has lately been from it. A node pays if the
rent that it would save clears its hurdle in every month of its term.

Months go down the rows here, and futures across the columns. The ledger has them the other way, but a review takes a
few months of many futures, which is much quicker in this order.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpucost.capacity.futures import STAFF, TYPICAL, Futures
from gpucost.capacity.holdings import Holding, Kept, Source, stock_of
from gpucost.capacity.hurdles import Hurdle, hurdles
from gpucost.capacity.menu import Item, Menu, start_of
from gpucost.capacity.overflow import is_unlimited, overflow_of
from gpucost.capacity.owning import Server
from gpucost.capacity.payments import held_capacity, length_months, queue_quantities, work_per_gpu
from gpucost.capacity.situation import Situation
from gpucost.formulas._checks import Floats

Columns = NDArray[np.intp]

_FEW_LEVELS = 3  # zero, a baseline and a peak


class Rule:
    """How the reviews of one menu decide in some futures: all that does not depend on what has been signed."""

    def __init__(self, situation: Situation, menu: Menu, futures: Futures) -> None:
        self.situation = situation
        self.menu = menu
        self.futures = futures
        self._quantities = queue_quantities(situation, [], situation.uncertainty.likely)
        self._has_limits = any(quantity is not None for quantity in self._quantities)
        self.levels, self._costs = _overflow_curve(situation)
        slopes = -np.diff(self._costs) / np.maximum(np.diff(self.levels), 1e-12)
        # By a further unit at each level. It must never rise, even by rounding, because it is searched.
        self._saved = np.append(np.minimum.accumulate(slopes), 0)
        self._drops = list(zip(self.levels[1:], -np.diff(self._saved), strict=True))  # in that saving, at each level
        self.rents_so_far = np.tri(situation.horizon) * menu.rents  # a row for each month: the rents up to it
        self._hurdles = hurdles(situation, menu)
        self.held = held_capacity(situation, futures).T
        self._forecasts: dict[int, Floats] = {}
        self._windows: dict[tuple[Item, int], _Window] = {}

    def forecast(self, review: int) -> Floats:
        """Demand in each month as a multiple of the history's, as it is expected at a review."""
        if review not in self._forecasts:
            if len(self.futures) > TYPICAL:  # only a search comes back to a review, and many futures fill the memory
                self._forecasts.clear()
                self._windows.clear()
            surprise = self.futures.expected_surprise(self.menu.reviews[review])
            self._forecasts[review] = np.maximum(surprise * self.situation.uncertainty.likely_scale, 1e-9).T.copy()
        return self._forecasts[review]

    def window(self, item: Item, review: int) -> "_Window | None":
        """None where the item cannot pay, whatever the demand."""
        hurdle = self._hurdles[item][review]
        if hurdle and (item, review) not in self._windows:
            self._windows[item, review] = _Window(self, item, review, hurdle)
        return self._windows.get((item, review))

    def node_capacity(self, item: Item) -> Floats:
        """In each future."""
        factors = self.futures.speed_factors.get(item.source.gpu, np.ones((len(self.futures), 1)))
        return item.node_capacity * factors.ravel()

    def overflow_cost(self, capacity: Floats, scale: Floats, months: slice | int) -> Floats:
        """In units of the dearest rent."""
        situation = self.situation
        if not self._has_limits:  # one curve then serves for every scale
            cost: Floats = scale * np.interp(capacity / scale, self.levels, self._costs)
            return cost
        quantities = [None if quantity is None else quantity.T[months] for quantity in self._quantities]
        overflow = overflow_of(situation.demand, situation.spot_fraction, situation.queue, quantities, capacity, scale)
        cost = overflow.waiting
        for rate, rented in zip(situation.queue, overflow.rented, strict=True):
            cost = cost + rented * (rate.effective_per_gpu_hour / situation.on_demand.effective_per_gpu_hour)
        return cost

    def saved_by(self, added: Floats, capacity: Floats, scale: Floats, months: slice) -> Any:
        """What more capacity takes off the overflow's cost. With few levels, it is quicker to add up that at each."""
        after = capacity + added
        if self._has_limits or self.levels.size > _FEW_LEVELS:
            return self.overflow_cost(capacity, scale, months) - self.overflow_cost(after, scale, months)
        saved = np.zeros(capacity.shape)
        for level, drop in self._drops:
            demand = level * scale
            saved += drop * (np.minimum(demand, after) - np.minimum(demand, capacity))
        return saved

    def capacity_worth(self, share_of_rent: Any) -> Any:
        """The capacity, at a scale of 1, beyond which a further unit saves less than this share of its rent."""
        return self.levels[np.searchsorted(-self._saved, -share_of_rent)]

    def part_needed(self, share_of_rent: Floats) -> Any:
        """A node that saves this share of its rent has at least this part of itself within the capacity worth it."""
        beyond = self._saved[np.searchsorted(-self._saved, -share_of_rent)]
        return ((share_of_rent - beyond) / np.maximum(1 - beyond, 1e-9) - 1e-6).clip(0, 0.999)


class Course:
    """The course of some plans, with a column for each in each future: what is signed so far, and what it gives."""

    def __init__(self, rule: Rule, plans: int = 1) -> None:
        self.rule = rule
        self.situation = situation = rule.situation
        self.menu = rule.menu
        self._future = np.tile(np.arange(len(rule.futures)), plans)  # of each column
        self.futures = rule.futures.take(self._future)
        self._may_buy = np.ones(len(self.futures), dtype=bool)  # at later reviews
        self.holdings: list[Holding] = []
        self.added_at_reviews = np.zeros((len(self.menu.items), len(self.futures)))  # nodes, with a row for each item
        self.capacity = rule.held.take(self._future, axis=1)
        self._servers = np.zeros(self.capacity.shape)
        self._taken: dict[object, Floats] = defaultdict(lambda: np.zeros(self.capacity.shape))  # GPUs, of each stock
        self._on_demand: Floats | None = None
        self.spent = np.zeros(len(self.futures))
        self._limited = {stock_of(item.source) for item in self.menu.items if item.source.max_gpus < np.inf}
        for holding in situation.written or ():
            self._add(holding, np.full(len(self.futures), float(holding.gpus)))

    def sign(self, source: Source, month: int, nodes: Floats) -> None:
        """A number of nodes for each column."""
        if not nodes.any():
            return
        start = start_of(self.situation, source, month)
        fittings = 0
        if isinstance(source, Server):
            beside = self._servers_in(start)[:, None]
            fittings = sum(self.situation.site.fittings(source, nodes[:, None], beside).values())
        gpus = nodes * source.node_gpus
        self._add(Holding(source, gpus[:, None], month, start, fittings), gpus)

    def _add(self, holding: Holding, gpus: Floats) -> None:
        situation, futures, source = self.situation, self.futures, holding.source
        assert not isinstance(source, Kept)
        self.holdings.append(holding)
        length = length_months(source, futures)
        if isinstance(source, Server):
            months = slice(holding.start_month, None)
            ages = np.arange(situation.horizon - holding.start_month)
            working = gpus * (ages[:, None] < length.T)
            self._servers[months] += working / source.node_gpus
            price = gpus / source.node_gpus * source.price * futures.rents[:, holding.signed_month]
            self.spent += price + np.ravel(holding.fittings)
        else:
            working = gpus
            months = slice(holding.start_month, holding.start_month + length)
        self.capacity[months] += working * np.ravel(work_per_gpu(situation, source, futures))
        if self._on_demand is not None and any(stock_of(source) == rate.offer for rate in situation.queue):
            self._on_demand = None
        if self._limited and stock_of(source) in self._limited:
            self._taken[stock_of(source)][months] += working

    def review_all(self, first_month: NDArray[np.intp], is_open: Sequence[NDArray[np.bool_]]) -> None:
        """Hold each review from a month on, with the items that are open to it. Both may differ by column."""
        items = list(zip(self.menu.items, is_open, strict=True))
        self._may_buy = np.zeros(len(self.futures), dtype=bool)
        for item, allowed in items:
            self._may_buy |= allowed & item.is_server
        for review, month in enumerate(self.menu.reviews[1:], 1):
            is_due = month >= first_month
            for place, (item, allowed) in enumerate(items):
                if self._can_be_signed(item.source, month):
                    nodes = self.wanted(item, review, is_due & allowed)
                    self.added_at_reviews[place] += nodes
                    self.sign(item.source, month, nodes)

    def _can_be_signed(self, source: Source, month: int) -> bool:
        """A later start is signed today, or from its first month on. A team with no fallback cannot wait for that."""
        if isinstance(source, Server):
            return True
        return month >= source.start_month if self.situation.queue else month > source.start_month

    def wanted(self, item: Item, review: int, allowed: NDArray[np.bool_]) -> Floats:
        """The nodes that pay, in each column in which they are allowed."""
        nodes = np.zeros(len(self.futures))
        room = self._room_for(item, review, allowed)
        window = self.rule.window(item, review) if room.any() else None
        if window:
            capacity = self.capacity[window.hurdle.months]
            nodes = window.paying_nodes(self._future, capacity, self._could_add_servers(review), room)
            if (item.is_server or not item.is_plentiful) and nodes.any():
                self._keep_orders_that_pay(window, nodes)
        if self.situation.can_wait and item.starts[review] < self.situation.horizon:
            nodes = np.maximum(nodes, np.where(allowed, self._nodes_to_serve(item, review), 0))
            columns = nodes.nonzero()[0]
            nodes[columns] = self._within_limits(item, review, columns, nodes[columns])
        return nodes

    def nodes_to_reach(self, item: Item, months: slice, capacity: Any) -> Floats:
        return _nodes_for(capacity - self.capacity[months], self.rule.node_capacity(item)[self._future])

    def _nodes_to_serve(self, item: Item, review: int) -> Floats:
        """Those without which too much work would wait, before what the next review signs could take it."""
        situation = self.situation
        start = item.starts[review]
        next_start = (*item.starts, situation.horizon)[review + 1]
        months = slice(start, max(next_start, start + 1))
        forecast = self.rule.forecast(review)[months, self._future]
        needed = situation.demand.capacity_serving(situation.limits.served_fraction) * forecast
        return self.nodes_to_reach(item, months, needed - self._on_demand_capacity()[months])

    def _on_demand_capacity(self) -> Floats:
        """Of a queue that can run out. It is kept until a contract takes GPUs from one of the queue's rows."""
        if self._on_demand is None:
            self._on_demand = np.zeros(self.capacity.shape)
            quantities = queue_quantities(self.situation, self.holdings, self.futures)
            for rate, quantity in zip(self.situation.queue, quantities, strict=True):
                if rate.mode == "on_demand":
                    self._on_demand += quantity.T
        return self._on_demand

    def _room_for(self, item: Item, review: int, allowed: NDArray[np.bool_]) -> Floats:
        """A quick bound on the nodes that each column could sign, by the seller's quantity and by the budget."""
        source = item.source
        room = np.where(allowed, np.inf, 0)
        if source.max_gpus < np.inf:
            taken = self._taken[stock_of(source)][min(item.starts[review], self.situation.horizon - 1)]
            room = np.minimum(room, np.floor((source.max_gpus - taken) / source.node_gpus))
        budget = self.situation.limits.purchase_budget
        if isinstance(source, Server) and budget < np.inf:
            price = source.price * self.futures.rents[:, self.menu.reviews[review]]
            room = np.minimum(room, np.floor((budget * (1 + 1e-9) - self.spent) / price))
        room[room < item.least_nodes] = 0
        return room

    def _could_add_servers(self, review: int) -> Columns:
        """1 without a budget in the way, or the people and storage that a first server needs. Otherwise 0."""
        if self.situation.limits.purchase_budget < np.inf:
            return np.zeros(len(self.futures), dtype=np.intp)
        arrival = self.menu.reviews[review] + self.situation.site.terms.delivery_months
        could = self._may_buy & (self._servers_in(arrival) > 0)
        return could.astype(np.intp)

    def _keep_orders_that_pay(self, window: "_Window", nodes: Floats) -> None:
        """Nodes that pay may not do so once an order is raised to its least size, or bears a first server's costs."""
        item, review, months = window.item, window.review, window.hurdle.months
        paying = nodes.copy()
        columns = nodes.nonzero()[0]
        nodes[columns] = self._within_limits(item, review, columns, nodes[columns])
        is_in_doubt = nodes > paying
        if item.is_server:
            is_in_doubt |= (nodes > 0) & ~self._servers[months].all(axis=0)
        columns = is_in_doubt.nonzero()[0]
        if not columns.size:
            return
        ordered = nodes[columns]
        wanted = np.minimum(paying[columns], ordered)
        extra = ordered - wanted
        futures, capacity = self._future[columns], self.capacity[months].take(columns, axis=1)
        saved = window.savings(futures, capacity, 0, wanted)[1]
        if extra.any():
            saved += window.savings(futures, capacity, wanted, extra)[1]
        cost = ordered * item.cost[review]
        if isinstance(item.source, Server):
            cost += self._cost_of_a_first_server(item.source, columns, ordered, months)
        nodes[columns] = np.where(saved > cost, ordered, 0)

    def _servers_in(self, month: int) -> Floats:
        servers: Floats = self._servers[min(month, self.situation.horizon - 1)]
        return servers

    def _cost_of_a_first_server(self, server: Server, columns: Columns, nodes: Floats, months: slice) -> Any:
        """Its storage, and its people in the months that have no other server."""
        alone = self._servers[months].take(columns, axis=1) == 0
        site = self.situation.site
        monthly = site.people(1, nodes * server.max_kw) * self.situation.uncertainty.ranges[STAFF].likely / 12
        discounts = self.situation.discounts[1:][months]
        people = monthly * (discounts @ alone)
        storage = np.where(alone[0], site.storage_price * discounts[0], 0)
        return people + storage

    def _within_limits(self, item: Item, review: int, columns: Columns, nodes: Floats) -> Floats:
        """For columns that want some."""
        source, start = item.source, item.starts[review]
        nodes = np.maximum(nodes, item.least_nodes)
        if source.max_gpus < np.inf:
            taken = self._taken[stock_of(source)][start : max(item.ends[review], start + 1), columns]
            nodes = np.minimum(nodes, np.floor((source.max_gpus - taken.max(axis=0)) / source.node_gpus))
        budget = self.situation.limits.purchase_budget
        if isinstance(source, Server) and budget < np.inf:
            fittings = self.situation.site.fittings(source, nodes, self._servers_in(start)[columns])
            price = source.price * self.futures.rents[columns, self.menu.reviews[review]]
            each = price + (fittings["network"] + fittings["cooling"]) / np.maximum(nodes, 1)
            left = budget - self.spent[columns] - fittings["nvme"]
            nodes = np.minimum(nodes, np.floor(left / each + 1e-9))
        return np.where(nodes >= item.least_nodes, nodes, 0)


class _Window:
    """The months in which a source signed at one review would work, as they are forecast then in each future.

    Its methods take some columns of a course: the future of each, and the capacity that it has in those months.
    """

    def __init__(self, rule: Rule, item: Item, review: int, hurdle: Hurdle) -> None:
        self.rule = rule
        self.item = item
        self.review = review
        self.hurdle = hurdle
        self.rents = rule.menu.rents[hurdle.months]
        self.scale = rule.forecast(review)[hurdle.months]
        self.node_capacity = rule.node_capacity(item)
        self._rents_so_far = rule.rents_so_far[hurdle.months, hurdle.months]
        self._to_clear = hurdle.by_month.T - 1e-9 * item.cost[review]
        first = slice(hurdle.first_months)
        first_rents = self.node_capacity * self.rents[first].sum()
        # For each first month, hurdle and future: capacity beyond this would not clear the hurdle of those months.
        first_hurdle = hurdle.by_month[:, hurdle.first_months - 1, None]
        needed_share = np.maximum(first_hurdle / first_rents, 1e-6) * (1 - 1e-9)
        level, part = rule.capacity_worth(needed_share), rule.part_needed(needed_share)
        useful = level * self.scale[first, None] - part * self.node_capacity
        self._useful = useful.reshape(hurdle.first_months, -1)  # the futures of one hurdle, then those of the other

    def savings(self, futures: Columns, capacity: Floats, after: Any, nodes: Any) -> tuple[Floats, Floats]:
        """By some nodes on top of `after` others: each month's in units on demand, and the present value of all."""
        scale = self.scale.take(futures, axis=1)
        node = self.node_capacity[futures]
        added = node * nodes
        saved = self.rule.saved_by(added, capacity + after * node, scale, self.hurdle.months)
        return saved, self.rents @ np.minimum(saved, self.hurdle.most_saved * added)

    def paying_nodes(self, futures: Columns, capacity: Floats, hurdle_rows: Columns, room: Floats) -> Floats:
        """Each further node saves less than the one before, so the last that pays is found by halving.

        Usually not even one pays, so that is tried first.
        """
        places = hurdle_rows * len(self.node_capacity) + futures
        lacking = self._useful.take(places, axis=1) - capacity[: self.hurdle.first_months]
        most = np.minimum(room, _nodes_for(lacking, self.node_capacity[futures]))
        least = np.zeros(most.size)
        columns = most.nonzero()[0]
        middle = np.ones(columns.size)
        while columns.size:
            pays = self._last_node_pays(futures[columns], capacity.take(columns, axis=1), middle, hurdle_rows[columns])
            least[columns] = np.where(pays, middle, least[columns])
            most[columns] = np.where(pays, most[columns], middle - 1)
            columns = (least < most).nonzero()[0]
            middle = np.ceil((least[columns] + most[columns]) / 2)
        return least

    def _last_node_pays(
        self, futures: Columns, capacity: Floats, nodes: Floats, hurdle_rows: Columns
    ) -> NDArray[np.bool_]:
        """It must save its cost over the whole term, and clear the hurdle of each month on the way."""
        cost = self.item.cost[self.review]
        saved, saved_in_all = self.savings(futures, capacity, nodes - 1, 1)
        clears = self._rents_so_far @ saved >= self._to_clear.take(hurdle_rows, axis=1)
        pays: NDArray[np.bool_] = (saved_in_all > cost * (1 + 1e-9)) & clears.all(axis=0)
        return pays


def _nodes_for(lacking: Floats, node_capacity: Floats) -> Floats:
    """Those that make up what each column lacks in its worst month."""
    nodes: Floats = np.maximum(np.ceil(lacking.max(axis=0) / node_capacity - 1e-9), 0)
    return nodes


def _overflow_curve(situation: Situation) -> tuple[Floats, Floats]:
    """The corners of the overflow's cost against capacity, in units of the dearest rent and at a scale of 1.

    Offers with a limit are left out, so it is the most that the overflow can cost.
    """
    demand = situation.demand
    levels = np.unique(np.append(0, demand.levels))
    spot = next((rate for rate in situation.queue if rate.mode == "spot" and is_unlimited(rate)), None)
    if spot is None:
        return levels, demand.above(levels)
    firm = 1 - situation.spot_fraction
    levels = np.unique(np.append(levels, firm * levels).round(9))
    spot_share = spot.effective_per_gpu_hour / situation.on_demand.effective_per_gpu_hour
    return levels, spot_share * demand.above(levels) + (1 - spot_share) * demand.above(levels, firm)
