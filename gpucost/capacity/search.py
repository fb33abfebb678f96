"""The one search: what to sign today, judged by its mean cost over the typical futures with the reviews that follow."""

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from gpucost.capacity.futures import Futures
from gpucost.capacity.holdings import Holding, Source, stock_of
from gpucost.capacity.ledger import ledger, shortfalls, unserved_fractions
from gpucost.capacity.menu import Menu, menu_of, most_nodes_today, without_dust
from gpucost.capacity.owning import Server
from gpucost.capacity.reviews import Course, Rule
from gpucost.capacity.schedule import best_schedule
from gpucost.capacity.situation import Situation, once
from gpucost.formulas._checks import Floats

_NEAR = 1.02  # a start that costs at most this much of the best is improved too
_WORTH_FIXING = 0.998  # a fixed schedule must cost less than this much of the best plan with reviews
_WORTH_IDLING = 1.05  # an order that is idle until the next review must save this factor
_FINEST = 0.015  # of demand: under uncertainty, no finer change of size is tried
_MOST_LEADERS = 2  # of the starts, that are improved
_FIRST_STEP = 1 / 8  # of demand
_STEP_SHRINKS_BY = 3
_STEADY = 0.9  # demand that is there for this share of the time is steady


class Choice(NamedTuple):
    """All that is settled today."""

    nodes: tuple[int, ...]  # of each item on the menu
    first_month: int = 0  # before which no review signs anything, so that credits can be spent
    barred: frozenset[int] = frozenset()  # the places on the menu that later reviews do better to leave alone


@dataclass(frozen=True, eq=False)
class Policy:
    """A choice for today, and what follows it: the reviews, or else holdings that are fixed in advance."""

    menu: Menu
    choice: Choice
    fixed: tuple[Holding, ...] | None = None

    def holdings(self, situation: Situation, futures: Futures) -> list[Holding]:
        if self.fixed is not None:
            return list(self.fixed)
        return _unfolded(Rule(situation, self.menu, futures), [self.choice]).holdings

    def costs(self, situation: Situation, futures: Futures) -> Floats:
        return ledger(situation, self.holdings(situation, futures), futures).present_cost

    @property
    def today(self) -> dict[Source, int]:
        """The nodes that are signed, by source."""
        pairs = zip(self.menu.items, self.choice.nodes, strict=True)
        return {item.source: nodes for item, nodes in pairs if nodes}

    @property
    def main_source(self) -> Source | None:
        """Of what is signed today, that which gives most work within the horizon."""
        return _main_source(self.menu, self.choice)


def _unfolded(rule: Rule, choices: Sequence[Choice]) -> Course:
    """Each choice in each future, with all that the reviews then add."""
    each = len(rule.futures)
    course = Course(rule, len(choices))
    is_open = []
    for place, item in enumerate(rule.menu.items):
        course.sign(item.source, 0, np.repeat([float(choice.nodes[place]) for choice in choices], each))
        is_open.append(np.repeat([place not in choice.barred for choice in choices], each))
    course.review_all(np.repeat([choice.first_month for choice in choices], each), is_open)
    return course


def _main_source(menu: Menu, choice: Choice) -> Source | None:
    work: dict[Source, float] = {}
    for item, nodes in zip(menu.items, choice.nodes, strict=True):
        if nodes:
            months = max(item.ends[0] - item.starts[0], 1e-6)
            work[item.source] = nodes * item.node_capacity * months
    return max(work, key=lambda source: work[source], default=None)


def as_written(situation: Situation, holdings: Sequence[Holding] = ()) -> Policy:
    """With no reviews: nothing is added later, and the rest overflows."""
    return Policy(menu_of(situation, []), Choice(()), tuple(holdings))


def allowed_sources(situation: Situation) -> list[Source]:
    servers = situation.servers if situation.can_buy else ()
    return [*servers, *situation.contracts]


@once
def best_policy(situation: Situation) -> Policy:
    return best_among(situation, allowed_sources(situation))


def best_among(situation: Situation, sources: Sequence[Source], at_least: Mapping[Source, int] | None = None) -> Policy:
    """`at_least` asks for so many nodes of some of the sources today."""
    at_least = at_least or {}
    menu = menu_of(situation, sources, keep=at_least)
    least = [int(min(at_least.get(item.source, 0), item.most_nodes)) for item in menu.items]
    search = _Search(situation, menu, least)
    choice = search.best()
    if menu.items and not situation.can_wait and situation.uncertainty.demand_is_certain:
        scheduled = _scheduled(search.likely, least)
        if scheduled:
            score = _scores(situation, scheduled.costs(situation, search.typical.futures)[None, :]).item()
            if score < _WORTH_FIXING * search.costs[choice]:
                return scheduled
    return Policy(menu, choice)


def _scores(situation: Situation, costs: Floats) -> Floats:
    """Of each row of costs in the typical futures. They are few, so the P90 is the mean of the quantiles around it."""
    if situation.minimises_p90:
        costs = np.quantile(costs, [0.85, 0.9, 0.95], axis=1).T
    scores: Floats = costs.mean(axis=1)
    return scores


def _owed(situation: Situation, source: Source, nodes: int, servers_beside: int = 0) -> float:
    """By signing for some nodes today."""
    if isinstance(source, Server):
        return situation.site.capital(source, nodes, servers_beside)
    return source.owed_for(nodes * source.node_gpus)


def _scheduled(rule: Rule, least: list[int]) -> Policy | None:
    schedule = best_schedule(rule, least)
    course = Course(rule)
    for month, source, nodes in schedule:
        course.sign(source, month, np.array([float(nodes)]))
    if not schedule or course.spent.item() > rule.situation.limits.purchase_budget:
        return None
    today = {source: nodes for month, source, nodes in schedule if month == 0}
    if sum(_owed(rule.situation, *signed) for signed in today.items()) > rule.situation.limits.signing_budget:
        return None
    choice = Choice(tuple(today.get(item.source, 0) for item in rule.menu.items))
    return Policy(rule.menu, choice, tuple(course.holdings))


class _Search:
    """Starts from what a review would sign today, and changes sizes by ever smaller steps while the cost falls."""

    def __init__(self, situation: Situation, menu: Menu, least: list[int]) -> None:
        self.situation = situation
        self.menu = menu
        self.likely = Rule(situation, menu, situation.uncertainty.likely)
        self.typical = Rule(situation, menu, situation.uncertainty.typical)
        self.least = least
        self.costs: dict[Choice, float] = {}
        self._waits: dict[Choice, tuple[float, float]] = {}  # the likely shortfall, and the share of work that waits
        self._added_later: dict[Choice, Floats] = {}  # the nodes of each item, summed over the typical futures
        self._capital = cache(situation.site.capital)
        self._most = [most_nodes_today(situation, item) for item in menu.items]

    def best(self) -> Choice:
        if not self.menu.items:
            return Choice(())
        starts = self._priced(self._possible(self._starts()))
        leaders: dict[Source | None, Choice] = {}
        for start in starts:  # the best of each kind of plan, if it is near the best of all
            if self._rank(start) <= self._rank(starts[0], _NEAR):
                leaders.setdefault(_main_source(self.menu, start), start)

        demand = self.situation.demand.mean * float(self.situation.uncertainty.likely_scale[:12].mean())
        finest = min(item.node_capacity for item in self.menu.items)
        if len(self.typical.futures) > 1:
            finest = max(finest, _FINEST * demand)
        first_step = max(_FIRST_STEP * demand, finest)
        best_leaders = list(leaders.values())[:_MOST_LEADERS]
        steps = dict.fromkeys(best_leaders, first_step)
        while steps:
            nearby = {choice: self._possible(self._neighbours(choice, step)) for choice, step in steps.items()}
            self._priced(itertools.chain(*nearby.values()))  # all at once, which is quicker
            following = {}
            for choice, step in steps.items():
                better = self._priced([choice, *nearby[choice]])[0]
                if better != choice:
                    following[better] = step
                elif step > finest:
                    following[choice] = max(step / _STEP_SHRINKS_BY, finest)
            steps = following
        return min(self.costs, key=lambda choice: self._rank(choice, _WORTH_IDLING if self._is_early(choice) else 1))

    def _possible(self, choices: Iterable[Choice]) -> list[Choice]:
        """Each also without the nodes that would be idle until the next review."""
        possible = []
        for choice in dict.fromkeys(map(self._with_room_for_the_job, choices)):
            possible.append(self._within_limits(choice))
            if self._is_early(choice):
                useful = [
                    min(nodes, item.useful_nodes) for item, nodes in zip(self.menu.items, choice.nodes, strict=True)
                ]
                possible.append(self._within_limits(choice._replace(nodes=tuple(map(int, useful)))))
        return possible

    def _with_room_for_the_job(self, choice: Choice) -> Choice:
        """A job cannot be split between sellers, so the main order grows until it can do the whole job's work."""
        gpus = self.situation.limits.cluster_gpus
        main = _main_source(self.menu, choice) if gpus else None
        if main is None:
            return choice
        place = [item.source for item in self.menu.items].index(main)
        nodes = list(choice.nodes)
        nodes[place] = max(nodes[place], math.ceil(gpus / max(main.speed, 1) / main.node_gpus - 1e-9))
        return choice._replace(nodes=tuple(nodes))

    def _is_early(self, choice: Choice) -> bool:
        return any(nodes > item.useful_nodes for item, nodes in zip(self.menu.items, choice.nodes, strict=True))

    def _priced(self, choices: Iterable[Choice]) -> list[Choice]:
        """Best first. Those not yet priced go through the ledger together."""
        possible = list(dict.fromkeys(choices))
        new = [choice for choice in possible if choice not in self.costs]
        if new:
            course = _unfolded(self.typical, new)
            costs = ledger(self.situation, course.holdings, course.futures).present_cost.reshape(len(new), -1)
            self.costs |= zip(new, _scores(self.situation, costs).tolist(), strict=True)
            added = course.added_at_reviews.reshape(len(self.menu.items), len(new), -1).sum(axis=2)
            self._added_later |= zip(new, added.T, strict=True)
        if new and self.situation.can_wait:
            course = _unfolded(self.likely, new)
            book = ledger(self.situation, course.holdings, course.futures)
            waits = zip(shortfalls(self.situation, book), unserved_fractions(self.situation, book), strict=True)
            self._waits |= zip(new, waits, strict=True)
        return sorted(possible, key=self._rank)

    def _rank(self, choice: Choice, slack: float = 1) -> tuple[float, ...]:
        """Serving enough comes before cost. Of two that cost the same, less waiting is better, then less signing."""
        signed = sum(nodes * item.node_capacity for item, nodes in zip(self.menu.items, choice.nodes, strict=True))
        shortfall, unserved = self._waits.get(choice, (0, 0))
        cost = without_dust(self.costs[choice] * slack)
        return shortfall, cost, round(unserved, 9), signed, choice.first_month, len(choice.barred)

    def _starts(self) -> Iterator[Choice]:
        """Nothing; each source alone; and each ladder from one source down to the shortest term."""
        places = range(len(self.menu.items))
        contracts = [place for place in places if not isinstance(self.menu.items[place].source, Server)]
        ladders: list[tuple[int, ...]] = [()]
        ladders += [(place,) for place in places]
        for place in places:
            shorter = [later for later in contracts if later > place]
            if shorter:
                ladders.append((place, *shorter))
        for ladder in ladders:
            nodes = self._as_a_review_would(ladder)
            others = frozenset(places) - set(ladder)
            for first_month in self._pauses():
                yield Choice(nodes, first_month)
            yield Choice(nodes, barred=others)
            two_thirds = tuple(count * 2 // 3 for count in nodes)
            yield Choice(two_thirds, barred=others)
        for place in places:  # a review rates a first server's people rather high, so one that only just pays is missed
            alone = [0] * len(places)
            alone[place] = self._for_steady_demand(place)
            yield Choice(tuple(alone))
            yield Choice(tuple(alone), barred=frozenset({place}))

    def _for_steady_demand(self, place: int) -> int:
        item = self.menu.items[place]
        month = min(item.starts[0], self.situation.horizon - 1)
        course = Course(self.likely)
        steady = self.likely.capacity_worth(_STEADY) * self.situation.uncertainty.likely_scale[month]
        return int(course.nodes_to_reach(item, slice(month, month + 1), steady).item())

    def _as_a_review_would(self, ladder: Sequence[int]) -> tuple[int, ...]:
        course = Course(self.likely)
        nodes = list(self.least)
        for item, count in zip(self.menu.items, nodes, strict=True):
            course.sign(item.source, 0, np.array([float(count)]))
        for place in ladder:
            item = self.menu.items[place]
            wanted = course.wanted(item, 0, np.array([True]))
            course.sign(item.source, 0, wanted)
            nodes[place] += int(wanted.item())
        return tuple(nodes)

    def _pauses(self) -> list[int]:
        return sorted({0, *(credit.months_left for credit in self.situation.credits)})

    def _neighbours(self, choice: Choice, step: float) -> Iterator[Choice]:
        """More or less of one source, or some or all of one in exchange for another. `step` is in units of demand."""
        items = self.menu.items

        def changed(by_place: dict[int, int]) -> Choice:
            nodes = list(choice.nodes)
            for place, change in by_place.items():
                nodes[place] += change
            return choice._replace(nodes=tuple(nodes))

        for place, item in enumerate(items):
            held = choice.nodes[place]
            nodes = max(round(step / item.node_capacity), 1)
            yield changed({place: max(nodes, item.least_nodes - held)})
            for removed in {min(nodes, held), held} - {0}:
                yield changed({place: -removed})
                for other, rival in enumerate(items):
                    if other != place:
                        exchanged = max(round(removed * item.node_capacity / rival.node_capacity), 1)
                        to_reach_its_least = rival.least_nodes - choice.nodes[other]
                        yield changed({place: -removed, other: max(exchanged, to_reach_its_least)})
            if place in choice.barred or item.is_server or self._added_later[choice][place]:
                yield choice._replace(barred=choice.barred ^ {place})  # bar it, or lift its bar
        if self.situation.credits:
            last_expiry = self._pauses()[-1]
            for month in self.menu.reviews[2:]:  # to pause until the first later review is not to pause
                if month <= last_expiry:
                    yield choice._replace(first_month=month)
        yield choice._replace(first_month=0)

    def _within_limits(self, choice: Choice) -> Choice:
        """Cut to the quantities on offer and to the budget."""
        budget = self.situation.limits.purchase_budget
        to_sign = self.situation.limits.signing_budget
        counts = []
        servers = 0
        free_gpus: dict[object, float] = {}
        for item, nodes, least, most in zip(self.menu.items, choice.nodes, self.least, self._most, strict=True):
            source = item.source
            nodes = max(int(min(nodes, most)), least)
            if to_sign < math.inf:
                while nodes and _owed(self.situation, source, nodes, servers) > to_sign * (1 + 1e-12):
                    nodes -= 1
            if source.max_gpus < math.inf:
                free = free_gpus.setdefault(stock_of(source), source.max_gpus)
                nodes = min(nodes, int(free // source.node_gpus))
                if nodes >= item.least_nodes:
                    free_gpus[stock_of(source)] -= nodes * source.node_gpus
            if isinstance(source, Server) and budget < math.inf:
                nodes = int(min(nodes, budget / source.price))
                while nodes and self._capital(source, nodes, servers) > budget * (1 + 1e-12):
                    nodes -= 1
                if nodes >= item.least_nodes:
                    budget -= self._capital(source, nodes, servers)
            nodes = nodes if nodes >= item.least_nodes else 0
            if to_sign < math.inf:
                to_sign -= _owed(self.situation, source, nodes, servers)
            servers += nodes if item.is_server else 0
            counts.append(nodes)
        return choice._replace(nodes=tuple(counts))
