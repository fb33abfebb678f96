"""Where demand is certain, every month's signatures can be solved for at once, as a mixed-integer program.

The program only proposes. It leaves out credits, data and the finer costs of a site, and the ledger judges its answer.
"""

from collections import defaultdict

import numpy as np

from gpucost.capacity.futures import STAFF
from gpucost.capacity.holdings import Source, stock_of
from gpucost.capacity.menu import Item, item_of, most_nodes_today
from gpucost.capacity.owning import Server
from gpucost.capacity.payments import capacity_of, held_capacity
from gpucost.capacity.program import Program
from gpucost.capacity.reviews import Rule
from gpucost.formulas._checks import Floats
from gpucost.training.rates import Rate

_SEGMENTS = 8  # into which the curve of the overflow's cost is cut, at most


def best_schedule(rule: Rule, least_today: list[int]) -> list[tuple[int, Source, int]]:
    """The month, source and nodes of each signature, in order. Empty if the solver finds none."""
    situation = rule.situation
    months = tuple(range(situation.horizon))
    items = [item_of(situation, item.source, months) for item in rule.menu.items]
    peak = situation.demand.peak * situation.uncertainty.likely_scale.max()

    program = Program()
    nodes: dict[tuple[int, Item], int] = {}
    working: dict[int, dict[int, Item]] = defaultdict(dict)  # by month: the unknowns that give capacity then
    for item, least in zip(items, least_today, strict=True):
        enough = max(np.ceil(peak / item.node_capacity), item.least_nodes, least)
        for month in months:
            waits_for_its_start = isinstance(item.source, Rate) and 0 < month < item.source.start_month
            never_works = item.starts[month] == item.ends[month]
            if month > 0 and (waits_for_its_start or never_works):
                continue
            most = max(most_nodes_today(situation, item), least) if month == 0 else item.most_nodes
            unknown = program.unknown(item.cost[month], min(enough, most))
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


def _add_months(program: Program, rule: Rule, working: dict[int, dict[int, Item]], peak: float) -> None:
    """Each month's overflow, its limits on quantity, and the first people of a cluster."""
    situation = rule.situation
    likely = situation.uncertainty.likely
    held = held_capacity(situation, likely)[0]
    for holding in situation.written or ():
        held = held + np.ravel(capacity_of(situation, holding, likely))

    for month, scale in enumerate(situation.uncertainty.likely_scale):
        # What is signed and what is rented must cover the peak beyond what is held. At least is at most, negated.
        supplied = {unknown: -item.node_capacity for unknown, item in working[month].items()}
        corners = _corners(rule, scale)
        sizes = set(supplied.values())
        if len(sizes) == 1:  # with corners at whole nodes, the solver has little to round
            corners = _at_whole_nodes(corners, held[month], -sizes.pop())
        costs = rule.overflow_cost(corners, np.array([max(scale, 1e-9)]), month)
        for width, saved in zip(np.diff(corners), -np.diff(costs), strict=True):
            rented = program.unknown(saved / width * rule.menu.rents[month], width, is_whole=False)
            supplied[rented] = -1
        program.at_most(supplied, held[month] - corners[-1])

        limited = {stock_of(item.source): item.source.max_gpus for item in working[month].values()}
        for stock, most_gpus in limited.items():
            if most_gpus < np.inf:
                sharing = {unknown: item for unknown, item in working[month].items() if stock_of(item.source) == stock}
                program.at_most({unknown: item.source.node_gpus for unknown, item in sharing.items()}, most_gpus)

        servers = {unknown: item.node_capacity for unknown, item in working[month].items() if item.is_server}
        if servers:  # they can work only in a month that is staffed
            monthly = _first_people(rule, peak) * situation.uncertainty.ranges[STAFF].likely / 12
            is_staffed = program.unknown(monthly * situation.discounts[month + 1], 1)
            most = peak + max(item.least_nodes * item.node_capacity for item in working[month].values())
            program.at_most({**servers, is_staffed: -most}, 0)


def _corners(rule: Rule, scale: float) -> Floats:
    """Capacities at which the cost of the overflow bends: the levels of demand, less what limited offers can take."""
    levels = rule.levels * scale
    corners = levels
    taken = 0.0
    for rate in rule.situation.queue:
        if rate.max_gpus < np.inf:
            taken += rate.whole_max_gpus * rate.speed
            corners = np.append(corners, np.maximum(levels - taken, 0))
    corners = np.unique(corners.round(9))
    if corners.size > _SEGMENTS + 1:
        corners = np.unique(np.quantile(corners, np.linspace(0, 1, _SEGMENTS + 1), method="nearest"))
    return corners


def _at_whole_nodes(corners: Floats, held: float, node_capacity: float) -> Floats:
    """The capacities on each side of the corners that whole nodes can give."""
    nodes = np.maximum(corners - held, 0) / node_capacity
    capacities: Floats = held + node_capacity * np.unique([np.floor(nodes + 1e-9), np.ceil(nodes - 1e-9)])
    return capacities


def _first_people(rule: Rule, peak: float) -> float:
    """For enough of the leading server to meet the peak."""
    item = rule.menu.items[0]
    assert isinstance(item.source, Server)
    servers = min(np.ceil(peak / item.node_capacity), item.most_nodes)
    return float(rule.situation.site.people(1, servers * item.source.max_kw))


def _price(rule: Rule, source: Source, month: int) -> float:
    """What a node takes from the budget for purchases."""
    if not isinstance(source, Server):
        return 0
    situation = rule.situation
    fittings = sum(situation.site.fittings(source, 1, beside=1).values())
    return float(source.price * situation.uncertainty.likely.rents[0, month] + fittings)
