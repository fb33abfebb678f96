"""What is signed later. Each review sees only its own future's past, and adds nodes while they pay.

Its forecast is the likely path of demand, scaled to the demand of the day. A node pays if the rent that it saves covers
its whole term, and also covers what signing now adds to signing at the next review. No month's saving counts for more
than a shorter contract would charge.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpucost.capacity.futures import STAFF, Futures
from gpucost.capacity.holdings import Holding, Source
from gpucost.capacity.menu import Item, Menu, start_of
from gpucost.capacity.owning import Server
from gpucost.capacity.payments import capacity_of, in_service, servers_price
from gpucost.capacity.situation import Situation
from gpucost.formulas._checks import Floats

SERVED_ON_SITE = 0.95  # where nothing may be rented, the share of the work that must find a GPU at once

Rows = NDArray[np.intp]


class Course:
    """One plan's course in each of many futures: what has been signed so far, and what it gives."""

    def __init__(self, situation: Situation, menu: Menu, futures: Futures) -> None:
        self.situation = situation
        self.menu = menu
        self.futures = futures
        self.holdings: list[Holding] = []
        self.capacity = np.zeros(futures.surprise.shape)
        self._servers = np.zeros(futures.surprise.shape)
        self._spent = np.zeros(len(futures))
        self._nodes: dict[Source, Any] = {}  # in service, of each source that has a most
        self._overflow = overflow_curve(situation)
        for holding in situation.held:
            self.capacity += capacity_of(situation, holding, futures)

    def sign(self, source: Source, month: int, nodes: Floats) -> None:
        """A number of nodes for each future."""
        if not nodes.any():
            return
        situation, futures = self.situation, self.futures
        start = start_of(situation, source, month)
        column = nodes[:, None]
        fittings = 0
        if isinstance(source, Server):
            fittings = sum(situation.site.fittings(source, column, self._servers_in(start)[:, None]).values())
        holding = Holding(source, column * source.node_gpus, month, start, fittings)
        self.holdings.append(holding)
        self.capacity += capacity_of(situation, holding, futures)
        if isinstance(source, Server):
            self._servers += column * in_service(situation, holding, futures)
            self._spent += (servers_price(holding, futures) + fittings)[:, 0]
        if source.max_gpus < np.inf:
            self._nodes[source] = self._nodes.get(source, 0) + column * in_service(situation, holding, futures)

    def review_all(self, first_month: Any, may_buy: Any) -> None:
        """Hold each review after today. Both arguments may have a value for each future."""
        for review, month in enumerate(self.menu.reviews[1:], 1):
            for item in self.menu.items:
                allowed = np.greater_equal(month, first_month)
                if isinstance(item.source, Server):
                    allowed = allowed & may_buy
                elif month <= item.source.start_month:  # such a quote is signed today, or after it has begun
                    continue
                if allowed.any():
                    self.sign(item.source, month, self.wanted(item, review) * allowed)

    def wanted(self, item: Item, review: int) -> Floats:
        """The nodes that pay, in each future."""
        nodes = np.zeros(len(self.futures))
        if not item.months[review]:
            return nodes
        window = _Window(self, item, review)
        if item.cost[review] < window.rents.sum() * item.fallback[review] * window.node_capacity.max():
            nodes = window.paying_nodes()
        is_server = isinstance(item.source, Server)
        if nodes.any() and (is_server or item.least_nodes > 1 or item.most_nodes < np.inf):
            nodes = self._within_limits(item, review, nodes)
            rows = np.flatnonzero(nodes)
            cost = nodes[rows] * item.cost[review]
            if is_server:
                cost = cost + self._cost_of_a_first_server(window.months)[rows]
            nodes[rows] *= window.savings(rows, np.zeros(rows.size), nodes[rows]).sum(axis=1) > cost
        if is_server and not self.situation.limits.may_rent:
            nodes = self._within_limits(item, review, np.maximum(nodes, window.nodes_to_serve()))
        return nodes

    def overflow_cost(self, capacity: Floats, scale: Floats) -> Floats:
        """In units rented on demand."""
        cost: Floats = scale * np.interp(capacity / scale, *self._overflow)
        return cost

    def capacity_worth(self, share_of_rent: Any) -> Any:
        """The capacity, at a scale of 1, beyond which a further unit saves less than this share of its rent."""
        levels, costs = self._overflow
        saved = -np.diff(costs) / np.maximum(np.diff(levels), 1e-12)
        return levels[np.searchsorted(-np.minimum.accumulate(saved), -share_of_rent)]

    def _servers_in(self, month: int) -> Floats:
        return self._servers[:, min(month, self.situation.horizon - 1)]

    def _cost_of_a_first_server(self, months: slice) -> Floats:
        """Its storage, and its people in the months that have no other server."""
        site = self.situation.site
        monthly = site.people(1) * self.situation.uncertainty.ranges[STAFF].likely / 12
        alone = self._servers[:, months] == 0
        discounts = self.situation.discounts[1:][months]
        cost: Floats = monthly * (alone @ discounts) + site.storage_price * alone[:, 0] * discounts[0]
        return cost

    def _within_limits(self, item: Item, review: int, nodes: Floats) -> Floats:
        source, start = item.source, item.starts[review]
        in_use = self._nodes[source][:, start] if source in self._nodes else 0
        nodes = np.minimum(np.where(nodes > 0, np.maximum(nodes, item.least_nodes), 0), item.most_nodes - in_use)
        budget = self.situation.limits.purchase_budget
        if isinstance(source, Server) and budget < np.inf:
            fittings = self.situation.site.fittings(source, nodes, self._servers_in(start))
            price = source.price * self.futures.rents[:, self.menu.reviews[review]]
            each = price + (fittings["network"] + fittings["cooling"]) / np.maximum(nodes, 1)
            nodes = np.minimum(nodes, np.floor((budget - self._spent - fittings["nvme"]) / each + 1e-9))
        return np.where(nodes >= item.least_nodes, nodes, 0)


class _Window:
    """The months in which a source signed at one review would work, as they are forecast then."""

    def __init__(self, course: Course, item: Item, review: int) -> None:
        menu, futures = course.menu, course.futures
        self.course = course
        self.item = item
        self.review = review
        start = item.starts[review]
        self.months = slice(start, start + item.months[review])
        next_start = item.starts[review + 1] if review + 1 < len(menu.reviews) else course.situation.horizon
        self.first_months = min(max(next_start - start, 1), item.months[review])  # that waiting would not cover
        self.rents = menu.rents[self.months]
        self.path = np.maximum(course.situation.uncertainty.likely_scale[self.months], 1e-9)
        self.surprise = futures.surprise[:, menu.reviews[review], None]
        self.capacity = course.capacity[:, self.months]
        speed_factor = futures.speed_factors.get(item.source.gpu, np.ones((len(futures), 1)))
        self.node_capacity = item.node_capacity * speed_factor

    def savings(self, rows: Rows, after: Floats, nodes: Floats | float) -> Floats:
        """In each month, what some nodes save when they come on top of `after` others."""
        scale = self.surprise[rows] * self.path
        node = self.node_capacity[rows]
        before = self.capacity[rows] + after[:, None] * node
        added = np.reshape(nodes, (-1, 1)) * node
        saved = self.course.overflow_cost(before, scale) - self.course.overflow_cost(before + added, scale)
        savings: Floats = np.minimum(saved, self.item.fallback[self.review] * added) * self.rents
        return savings

    def paying_nodes(self) -> Floats:
        """Each further node saves less than the one before, so the last that pays is found by halving."""
        cost = self.item.cost[self.review]
        hurry = max(self.item.cost_of_not_waiting[self.review], 1e-6 * cost)
        share = hurry / (self.node_capacity * self.rents[: self.first_months].sum())
        most = self._nodes_to_reach(self.course.capacity_worth(share * (1 - 1e-9)))
        least = np.zeros(most.size)
        while (rows := np.flatnonzero(least < most)).size:
            trial = np.ceil((least[rows] + most[rows]) / 2)
            savings = self.savings(rows, trial - 1, 1)
            pays = savings.sum(axis=1) > cost * (1 + 1e-9)
            pays &= savings[:, : self.first_months].sum(axis=1) > hurry * (1 - 1e-9)
            least[rows[pays]] = trial[pays]
            most[rows[~pays]] = trial[~pays] - 1
        return least

    def nodes_to_serve(self) -> Floats:
        return self._nodes_to_reach(self.course.situation.demand.capacity_serving(SERVED_ON_SITE))

    def _nodes_to_reach(self, level: Any) -> Floats:
        """A level of capacity at a scale of 1, in each of the first months."""
        first = slice(0, self.first_months)
        lacking = level * self.surprise * self.path[first] - self.capacity[:, first]
        nodes: Floats = np.maximum(np.ceil(lacking.max(axis=1) / self.node_capacity[:, 0] - 1e-9), 0)
        return nodes


def overflow_curve(situation: Situation) -> tuple[Floats, Floats]:
    """The corners of the overflow's cost against capacity, in units rented on demand and at a scale of 1."""
    demand = situation.demand
    levels = np.unique(np.append(0, demand.levels))
    if not (situation.spot and situation.spot_fraction):
        return levels, demand.above(levels)
    firm = 1 - situation.spot_fraction
    levels = np.unique(np.append(levels, firm * levels).round(9))
    spot_share = situation.spot.effective_per_gpu_hour / situation.on_demand.effective_per_gpu_hour
    return levels, spot_share * demand.above(levels) + (1 - spot_share) * demand.above(levels, firm)


def unfold(
    situation: Situation, menu: Menu, futures: Futures, nodes: Sequence[Any], first_month: Any, may_buy: Any
) -> list[Holding]:
    """Today's `nodes` of each item on the menu, and all that the reviews then add."""
    course = Course(situation, menu, futures)
    for item, count in zip(menu.items, nodes, strict=True):
        course.sign(item.source, 0, count + np.zeros(len(futures)))
    course.review_all(first_month, may_buy)
    return course.holdings
