"""The one search: what to sign today, judged by its mean cost over the typical futures with the reviews that follow."""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from gpucost.capacity.futures import Futures
from gpucost.capacity.holdings import Holding, Source
from gpucost.capacity.ledger import ledger
from gpucost.capacity.menu import Menu, menu_of
from gpucost.capacity.owning import Server
from gpucost.capacity.payments import capacity_of
from gpucost.capacity.reviews import SERVED_ON_SITE, Course, Rule
from gpucost.capacity.schedule import best_schedule
from gpucost.capacity.situation import Situation
from gpucost.formulas._checks import Floats

_NEAR = 1.02  # a start that costs at most this much of the best is improved too
_WORTH_FIXING = 0.998  # a fixed schedule must cost less than this much of the best plan with reviews
_FINEST = 0.015  # of demand: under uncertainty, no finer change of size is tried


@dataclass(frozen=True)
class Choice:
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
        choice = self.choice
        is_open = [place not in choice.barred for place in range(len(choice.nodes))]
        return Rule(situation, self.menu).unfold(futures, choice.nodes, choice.first_month, is_open)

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


def _main_source(menu: Menu, choice: Choice) -> Source | None:
    pairs = zip(menu.items, choice.nodes, strict=True)
    work = {
        item.source: nodes * item.node_capacity * max(item.ends[0] - item.starts[0], 1e-6)
        for item, nodes in pairs
        if nodes
    }
    return max(work, key=lambda source: work[source], default=None)


def as_written(situation: Situation, holdings: Sequence[Holding] = ()) -> Policy:
    """Nothing is added later: the rest is rented by the hour."""
    return Policy(menu_of(situation, []), Choice(()), tuple(holdings))


def allowed_sources(situation: Situation) -> list[Source]:
    servers = [server for server in situation.servers if server.gpu not in situation.untried_gpus]
    if not situation.limits.may_buy:
        servers = []
    return [*servers, *situation.contracts]


def best_policy(
    situation: Situation, sources: Sequence[Source] | None = None, at_least: tuple[Source, int] | None = None
) -> Policy:
    """Among `sources`, or all that are allowed. `at_least` asks for so many nodes of one of them today."""
    keep = at_least[0] if at_least else None
    menu = menu_of(situation, allowed_sources(situation) if sources is None else sources, keep)
    least = [at_least[1] if at_least and item.source == keep else 0 for item in menu.items]
    search = _Search(situation, menu, least)
    choice = search.best()
    if menu.items and situation.limits.may_rent and situation.uncertainty.demand_is_certain:
        scheduled = _scheduled(search.rule, least)
        if scheduled and scheduled.costs(situation, search.futures).mean() < _WORTH_FIXING * search.costs[choice]:
            return scheduled
    return Policy(menu, choice)


def _scheduled(rule: Rule, least: list[int]) -> Policy | None:
    schedule = best_schedule(rule, least)
    course = Course(rule, rule.situation.uncertainty.likely)
    for month, source, nodes in schedule:
        course.sign(source, month, np.array([float(nodes)]))
    if not schedule or course.spent.item() > rule.situation.limits.purchase_budget:
        return None
    today = {source: nodes for month, source, nodes in schedule if month == 0}
    choice = Choice(tuple(today.get(item.source, 0) for item in rule.menu.items))
    return Policy(rule.menu, choice, tuple(course.holdings))


class _Search:
    """Starts from what a review would sign today, and changes sizes by ever smaller steps while the cost falls."""

    def __init__(self, situation: Situation, menu: Menu, least: list[int]) -> None:
        self.situation = situation
        self.menu = menu
        self.rule = Rule(situation, menu)
        self.least = least
        self.futures = situation.uncertainty.typical
        self.costs: dict[Choice, float] = {}
        self._capitals: dict[tuple[Server, int, int], float] = {}
        self.needed_on_site = 0 if situation.limits.may_rent else self._needed_on_site()

    def best(self) -> Choice:
        if not self.menu.items:
            return Choice(())
        starts = self._priced(self._starts())
        leaders: dict[Source | None, Choice] = {}
        for start in starts:  # the best of each kind of plan, if it is near the best of all
            if self._rank(start) <= self._rank(starts[0], _NEAR):
                leaders.setdefault(_main_source(self.menu, start), start)

        demand = self.situation.demand.mean * float(self.situation.uncertainty.likely_scale[:12].mean())
        finest = min(item.node_capacity for item in self.menu.items)
        if len(self.futures) > 1:
            finest = max(finest, _FINEST * demand)
        steps = dict.fromkeys(list(leaders.values())[:2], max(demand / 8, finest))
        while steps:
            nearby = {choice: list(self._neighbours(choice, step)) for choice, step in steps.items()}
            self._priced(itertools.chain(*nearby.values()))
            following = {}
            for choice, step in steps.items():
                better = self._priced([choice, *nearby[choice]])[0]
                if better != choice:
                    following[better] = step
                elif step > finest:
                    following[choice] = max(step / 3, finest)
            steps = following
        return self._priced(self.costs)[0]

    def _priced(self, choices: Iterable[Choice]) -> list[Choice]:
        """The choices within the limits, best first. Those not yet priced go through the ledger together."""
        possible = list(dict.fromkeys(self._within_limits(choice) for choice in choices))
        if new := [choice for choice in possible if choice not in self.costs]:
            each = len(self.futures)
            futures = self.futures.take(np.tile(np.arange(each), len(new)))
            nodes = np.repeat([choice.nodes for choice in new], each, axis=0).T
            first_month = np.repeat([choice.first_month for choice in new], each)
            is_open = [np.repeat([place not in c.barred for c in new], each) for place in range(len(nodes))]
            holdings = self.rule.unfold(futures, list(nodes), first_month, is_open)
            means = ledger(self.situation, holdings, futures).present_cost.reshape(len(new), each).mean(axis=1)
            self.costs |= zip(new, means.tolist(), strict=True)
        return sorted(possible, key=self._rank)

    def _rank(self, choice: Choice, slack: float = 1) -> tuple[float, ...]:
        """Serving enough on site comes before cost. Of two that cost the same, the one that signs less is better."""
        signed = sum(nodes * item.node_capacity for item, nodes in zip(self.menu.items, choice.nodes, strict=True))
        lacking = round(max(self.needed_on_site - signed, 0), 6)
        return lacking, float(f"{self.costs[choice] * slack:.10g}"), signed, choice.first_month, len(choice.barred)

    def _needed_on_site(self) -> float:
        """From today's purchase: enough for nearly all the likely work when it arrives, and to hold the job."""
        situation = self.situation
        likely = situation.uncertainty.likely
        arrival = min(situation.site.terms.delivery_months, situation.horizon - 1)
        next_review = (*self.menu.reviews, situation.horizon)[1]
        months = slice(arrival, arrival + next_review)
        wanted = situation.demand.capacity_serving(SERVED_ON_SITE) * situation.uncertainty.likely_scale[months]
        job = situation.limits.job_gpus * (1 - situation.site.terms.maintenance_fraction)
        held = sum((capacity_of(situation, holding, likely) for holding in situation.held), 0 * likely.surprise)
        return float((np.maximum(wanted, job) - held[0, months]).max())

    def _starts(self) -> Iterator[Choice]:
        """Nothing; each source alone; and each ladder from one source down to the shortest term."""
        places = range(len(self.menu.items))
        contracts = [place for place in places if not isinstance(self.menu.items[place].source, Server)]
        ladders: list[list[int]] = [[], *([place] for place in places)]
        ladders += [[place, *(later for later in contracts if later > place)] for place in places]
        for ladder in dict.fromkeys(map(tuple, ladders)):
            nodes = self._as_a_review_would(ladder)
            others = frozenset(places) - set(ladder)
            for first_month in self._pauses():
                yield Choice(nodes, first_month)
            yield Choice(nodes, barred=others)
            yield Choice(tuple(count * 2 // 3 for count in nodes), barred=others)
        for place in places:  # a review rates a first server's people rather high, so one that only just pays is missed
            yield Choice(tuple(self._for_steady_demand(place) if other == place else 0 for other in places))

    def _for_steady_demand(self, place: int) -> int:
        item = self.menu.items[place]
        month = min(item.starts[0], self.situation.horizon - 1)
        course = Course(self.rule, self.situation.uncertainty.likely)
        steady = self.rule.capacity_worth(np.array([[0.9]])) * self.situation.uncertainty.likely_scale[month]
        return int(course.nodes_to_reach(item, slice(month, month + 1), steady).item())

    def _as_a_review_would(self, ladder: Sequence[int]) -> tuple[int, ...]:
        course = Course(self.rule, self.situation.uncertainty.likely)
        nodes = list(self.least)
        for item, count in zip(self.menu.items, nodes, strict=True):
            course.sign(item.source, 0, np.array([float(count)]))
        for place in ladder:
            item = self.menu.items[place]
            wanted = course.wanted(item, 0)
            course.sign(item.source, 0, wanted)
            nodes[place] += int(wanted.item())
        return tuple(nodes)

    def _pauses(self) -> list[int]:
        return sorted({0, *(credit.months_left for credit in self.situation.credits)})

    def _neighbours(self, choice: Choice, step: float) -> Iterator[Choice]:
        """More or less of one source, or some or all of one in exchange for another. `step` is in units of demand."""
        items = self.menu.items

        def changed(by_place: dict[int, int]) -> Choice:
            return replace(choice, nodes=tuple(n + by_place.get(place, 0) for place, n in enumerate(choice.nodes)))

        for place, item in enumerate(items):
            held = choice.nodes[place]
            nodes = max(round(step / item.node_capacity), 1)
            yield changed({place: max(nodes, item.least_nodes - held)})
            for removed in {min(nodes, held), held} - {0}:
                yield changed({place: -removed})
                for other, rival in enumerate(items):
                    if other != place:
                        exchanged = max(round(removed * item.node_capacity / rival.node_capacity), 1)
                        yield changed({place: -removed, other: max(exchanged, rival.least_nodes - choice.nodes[other])})
            yield replace(choice, barred=choice.barred ^ {place})
        for month in self.menu.reviews[2:] if self.situation.credits else ():
            if month <= self._pauses()[-1]:
                yield replace(choice, first_month=month)
        yield replace(choice, first_month=0)

    def _within_limits(self, choice: Choice) -> Choice:
        """Cut to the quantities on offer and to the budget."""
        budget = self.situation.limits.purchase_budget
        counts = []
        servers = 0
        for item, nodes, least in zip(self.menu.items, choice.nodes, self.least, strict=True):
            nodes = int(min(max(nodes, least), item.most_nodes))
            source = item.source
            if isinstance(source, Server) and budget < math.inf:
                nodes = int(min(nodes, budget / source.price))
                while nodes and self._capital(source, nodes, servers) > budget * (1 + 1e-12):
                    nodes -= 1
                if nodes >= item.least_nodes:
                    budget -= self._capital(source, nodes, servers)
                    servers += nodes
            counts.append(nodes if nodes >= item.least_nodes else 0)
        barred = choice.barred if self.situation.limits.may_rent else frozenset()
        return Choice(tuple(counts), choice.first_month, barred)

    def _capital(self, server: Server, count: int, beside: int) -> float:
        key = (server, count, beside)
        if key not in self._capitals:
            fittings = self.situation.site.fittings(server, count, beside)
            self._capitals[key] = float(count * server.price + sum(fittings.values()))
        return self._capitals[key]
