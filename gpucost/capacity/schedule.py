"""Where demand is certain, every month's signatures can be solved for at once, as a mixed-integer program.

The program only proposes. It leaves out credits, data and the finer costs of a site, and the ledger judges its answer.
"""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from gpucost.capacity.futures import STAFF
from gpucost.capacity.holdings import Source
from gpucost.capacity.menu import Item, item_of
from gpucost.capacity.owning import Server
from gpucost.capacity.payments import held_capacity
from gpucost.capacity.reviews import Rule
from gpucost.formulas._checks import Floats
from gpucost.training.rates import Rate

_SEGMENTS = 8  # into which the curve of the overflow's cost is cut, at most
_GAP = 0.003  # of the optimum, within which the solver may stop
_MOST_BRANCHES = 200  # a limit on time would make the answer depend on the machine


@dataclass
class _Program:
    """Unknowns that are zero or more, each with a cost, and limits on weighted sums of them."""

    costs: list[float] = field(default_factory=list)
    most: list[float] = field(default_factory=list)
    is_whole: list[bool] = field(default_factory=list)
    sums: list[dict[int, float]] = field(default_factory=list)
    limits: list[float] = field(default_factory=list)

    def unknown(self, cost: float, most: float = np.inf, *, is_whole: bool = True) -> int:
        self.costs.append(cost)
        self.most.append(most)
        self.is_whole.append(is_whole)
        return len(self.costs) - 1

    def at_most(self, weights: dict[int, float], limit: float) -> None:
        self.sums.append(weights)
        self.limits.append(limit)

    def solve(self) -> Floats | None:
        from scipy.optimize import Bounds, LinearConstraint, milp

        matrix = np.zeros((len(self.sums), len(self.costs)))
        for row, weights in enumerate(self.sums):
            matrix[row, list(weights)] = list(weights.values())
        found = milp(
            np.round(np.divide(self.costs, max(self.costs)), 10),  # the same in any currency
            constraints=LinearConstraint(matrix, ub=self.limits),
            integrality=np.array(self.is_whole, dtype=int),
            bounds=Bounds(0, self.most),
            options={"mip_rel_gap": _GAP, "node_limit": _MOST_BRANCHES},
        )
        return found.x


def best_schedule(rule: Rule, least_today: list[int]) -> list[tuple[int, Source, int]]:
    """The month, source and nodes of each signature, in order. Empty if the solver finds none."""
    situation = rule.situation
    months = tuple(range(situation.horizon))
    items = [item_of(situation, item.source, months) for item in rule.menu.items]
    peak = situation.demand.peak * situation.uncertainty.likely_scale.max()

    program = _Program()
    nodes: dict[tuple[int, Item], int] = {}
    working: dict[int, dict[int, Item]] = defaultdict(dict)  # by month: the unknowns that give capacity then
    for item, least in zip(items, least_today, strict=True):
        enough = max(np.ceil(peak / item.node_capacity), item.least_nodes, least)
        for month in months:
            waits_for_its_start = isinstance(item.source, Rate) and 0 < month <= item.source.start_month
            never_works = item.starts[month] == item.ends[month]
            if month > 0 and (waits_for_its_start or never_works):
                continue
            unknown = program.unknown(item.cost[month], min(enough, item.most_nodes))
            nodes[month, item] = unknown
            for served in range(item.starts[month], item.ends[month]):
                working[served][unknown] = item
            if item.least_nodes > 1:  # either none, or from its least up to enough
                is_signed = program.unknown(0, 1)
                program.at_most({unknown: 1, is_signed: -enough}, 0)
                program.at_most({unknown: -1, is_signed: item.least_nodes}, 0)
        program.at_most({nodes[0, item]: -1}, -least)  # that is, at least so many today

    _add_months(program, rule, working, peak)
    if situation.limits.purchase_budget < np.inf:
        prices = {unknown: _price(rule, item.source, month) for (month, item), unknown in nodes.items()}
        program.at_most(prices, situation.limits.purchase_budget)

    solution = program.solve()
    if solution is None:
        return []
    signed = []
    for (month, item), unknown in nodes.items():
        count = round(solution[unknown])
        if count:
            signed.append((month, item.source, count))
    return sorted(signed, key=lambda signature: signature[0])


def _add_months(program: _Program, rule: Rule, working: dict[int, dict[int, Item]], peak: float) -> None:
    """Each month's overflow, its limits on quantity, and the first people of a cluster."""
    situation = rule.situation
    likely = situation.uncertainty.likely
    held = held_capacity(situation, likely)[0]
    corners = rule.levels
    if corners.size > _SEGMENTS + 1:
        corners = np.unique(np.quantile(corners, np.linspace(0, 1, _SEGMENTS + 1), method="nearest"))
    rent_per_unit = -np.diff(rule.overflow_cost(corners, np.ones(1))) / np.diff(corners)

    for month, scale in enumerate(situation.uncertainty.likely_scale):
        # What is signed and what is rented must cover the peak beyond what is held. At least is at most, negated.
        supplied = {unknown: -item.node_capacity for unknown, item in working[month].items()}
        for width, share in zip(np.diff(corners), rent_per_unit, strict=True):
            rented = program.unknown(share * rule.menu.rents[month], width * scale, is_whole=False)
            supplied[rented] = -1
        program.at_most(supplied, held[month] - corners[-1] * scale)

        for limited in dict.fromkeys(item for item in working[month].values() if item.most_nodes < np.inf):
            own = [unknown for unknown, item in working[month].items() if item is limited]
            program.at_most(dict.fromkeys(own, 1), limited.most_nodes)

        servers = {unknown: item.node_capacity for unknown, item in working[month].items() if item.is_server}
        if servers:  # they can work only in a month that is staffed
            monthly = float(situation.site.people(1)) * situation.uncertainty.ranges[STAFF].likely / 12
            is_staffed = program.unknown(monthly * situation.discounts[month + 1], 1)
            most = peak + max(item.least_nodes * item.node_capacity for item in working[month].values())
            program.at_most({**servers, is_staffed: -most}, 0)


def _price(rule: Rule, source: Source, month: int) -> float:
    """What a node takes from the budget for purchases."""
    if not isinstance(source, Server):
        return 0
    situation = rule.situation
    fittings = sum(situation.site.fittings(source, 1, beside=1).values())
    return float(source.price * situation.uncertainty.likely.rents[0, month] + fittings)
