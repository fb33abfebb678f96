"""Workloads are answered in turn, each with what those before it have left."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from itertools import chain

from gpucost.capacity.inputs import held_cost, renting_situation, situation_of
from gpucost.capacity.owning import check_colocation
from gpucost.capacity.plans import Trial
from gpucost.capacity.rivals import contest
from gpucost.capacity.situation import Situation
from gpucost.chapters.held_shares import shared_holdings
from gpucost.chapters.inference import billed_gpus
from gpucost.chapters.minimums import minimums_for_a_fleet
from gpucost.chapters.overheads import with_their_shares
from gpucost.chapters.repeats import with_later_runs
from gpucost.chapters.runs import Run, run_alone, with_credits_of
from gpucost.chapters.sharing import Stock
from gpucost.errors import InputError
from gpucost.formulas import HOURS_PER_MONTH
from gpucost.scenario import Scenario
from gpucost.scenario.fields import SIZES_OF_DEMAND
from gpucost.scenario.records import HeldGpus
from gpucost.scenario.workloads import Workload, naming, workloads_of
from gpucost.training.defaults import with_billed_contracts, with_enough_gpus

# Sizing one run makes so many scenarios that `remembered` would forget the whole team's answers meanwhile.
kept = lru_cache(maxsize=32)
_WORTH_A_DELAY = 0.99  # a delayed run must cost less than this share


@dataclass(frozen=True)
class Order:
    """Usually the fleets go first, as they were written, and then the runs by date."""

    fleets_reversed: bool = False
    projects_reversed: bool = False  # among runs of the same month
    runs_first: bool = False
    peaks_are_rented: bool = False  # whether held GPUs that a fleet would seldom use are left to the runs
    blocks_for_runs: tuple[int, ...] = ()  # the places of the team's holdings that are kept from the fleets
    credits_come_last: bool = False  # whether runs are planned as if there were none, and then paid by them
    minimums_are_shared: bool = False  # whether fleets may reach a seller's minimum together
    buy_together: bool = False  # whether every fleet that could buy does, and they share one cluster's people


@dataclass(frozen=True)
class FleetTurn:
    """Its plan is worked out when it is first asked for, as a run's is."""

    workload: Workload
    team: Scenario  # with what is left of all that is shared

    @cached_property
    def trial(self) -> Trial:
        with naming(self.workload.name):
            return contest(situation_of(as_held_today(self.team))).trials[0]


@dataclass(frozen=True)
class RunTurn:
    """Its run is worked out before the stock changes, which is when the next turn is asked for."""

    workload: Workload
    month: int
    later_months: tuple[int, ...]  # of the same workload's runs
    stock: Stock
    holdings: Sequence[HeldGpus]  # that the runs share
    credits_come_last: bool
    delay: float = 0  # in months, until an earlier run has given back its GPUs

    @cached_property
    def team(self) -> Scenario:
        with naming(self.workload.name):
            return self.stock.for_run(self.workload, self.holdings, self.month, delay=self.delay)

    def _alone_in(self, month: int, with_credits: bool) -> Run:
        team = self.stock.for_run(self.workload, self.holdings, month, delay=self.delay, with_credits=with_credits)
        return run_alone(team, month)

    @cached_property
    def run(self) -> Run:
        team = self.team  # now, before the stock changes
        gross = partial(self._alone_in, with_credits=False)
        in_month = partial(self._alone_in, with_credits=not self.credits_come_last)
        with naming(self.workload.name):
            run = in_month(self.month)
            if not self.delay:
                run = with_later_runs(run, self.later_months, market_of(self.workload), gross, in_month)
            return with_credits_of(team, run) if self.credits_come_last else run


def _at_once_or_delayed(turn: RunTurn) -> RunTurn:
    """A run waits for an earlier one's GPUs if it is then still on time, signs nothing, and costs less."""
    market = market_of(turn.workload)

    def cost_of_a_run(run: Run) -> float:
        days = (run.chosen.plan.hours.mean + run.delay * HOURS_PER_MONTH) / 24
        return run.mean_cost(market) / (1 + len(run.carried)) + days * run.project.team.job.value_of_a_day

    delayed = []
    with naming(turn.workload.name):
        delays = turn.stock.delays(turn.workload, turn.month)
    for delay in delays:
        later = replace(turn, delay=delay)
        with suppress(InputError):  # its GPUs are still not free
            if later.run.meets_its_limits and not later.run.terms:
                delayed.append(later)
    if not delayed:
        return turn
    best = min(delayed, key=lambda later: cost_of_a_run(later.run))
    with suppress(InputError):  # nothing is left to start it on at once
        if turn.run.meets_its_limits and _WORTH_A_DELAY * cost_of_a_run(turn.run) <= cost_of_a_run(best.run):
            return turn
    return best


def as_held_today(team: Scenario) -> Scenario:
    """A team that lists no holdings holds what its review finds, or else what its bill shows."""
    if team.review.results is None:
        return with_billed_contracts(team)
    from gpucost.chapters.review import with_what_was_signed  # it needs pandas, which a memo otherwise does not

    return with_what_was_signed(team)


@kept
def market_of(workload: Workload) -> Situation:
    """A situation with the futures of rents and the discounting, which are the same for every workload."""
    return renting_situation(with_enough_gpus(workload.team))


@kept
def all_workloads(team: Scenario) -> list[Workload]:
    """The fleets as they were written, and then the projects."""
    check_colocation(team)
    workloads = []
    for written in workloads_of(team):
        with naming(written.name):
            workloads.append(_with_its_pool(written))
    return workloads


def _with_its_pool(workload: Workload) -> Workload:
    """The demand of a pool is the GPUs that the chapter on inference would be billed for, minute by minute."""
    team = workload.team
    if not team.demand.include_inference:
        return workload
    if any(map(team.given, SIZES_OF_DEMAND)):
        raise InputError("It has both demand and an inference pool. Make them two workloads.")
    part = replace(workload.part, pool_gpus=tuple(billed_gpus(team)))
    return replace(workload, team=workload.given({}, part))


@kept
def fleets_of(team: Scenario, order: Order) -> tuple[Workload, ...]:
    """One that may not rent comes first, since it cannot do without its part of a budget."""
    written = [each for each in all_workloads(team) if not each.start_months]
    fleets = with_their_shares(team, written, buy_together=order.buy_together)
    if order.fleets_reversed:
        fleets.reverse()
    return tuple(sorted(fleets, key=lambda fleet: not fleet.team.requirements.data_stays_on_site))


def _projects_of(team: Scenario) -> list[Workload]:
    return [each for each in all_workloads(team) if each.start_months]


def run_months(team: Scenario) -> set[int]:
    return {month for each in all_workloads(team) for month in each.start_months}


@kept
def _shares(team: Scenario, order: Order) -> tuple[dict[str, list[HeldGpus]], list[HeldGpus]]:
    """Each fleet's share of what the team holds, and the rest, which runs may use."""
    holdings = dict(enumerate(team.holdings or ()))
    blocks = [holdings.pop(place) for place in order.blocks_for_runs]
    others = list(holdings.values())
    fleets = {}
    for workload in fleets_of(team, order):
        with naming(workload.name):
            fleets[workload.name] = with_enough_gpus(workload.team)
            _check_contracts_are_listed(team, fleets[workload.name])
    shares, left = shared_holdings(others, fleets, _projects_of(team), covers_peaks=not order.peaks_are_rented)
    return shares, [*blocks, *left]


def _check_contracts_are_listed(team: Scenario, fleet: Scenario) -> None:
    """A team that lists only its servers would otherwise sign again for the contracts that a fleet's bill shows."""
    lists_only_servers = team.holdings and all(item.kind == "owned" for item in team.holdings)
    if lists_only_servers and fleet.holdings is None and with_billed_contracts(fleet).holdings:
        raise InputError(
            "Its bill shows a running contract, which the team's holdings lack. Add the lines that gpucost inspect "
            "prints for that bill, or write holdings: [] under this workload if the contract has ended."
        )


def outside_the_fleets(team: Scenario, order: Order) -> list[HeldGpus]:
    """The held GPUs that no fleet's cost includes."""
    _, left = _shares(team, order)
    return [*left, *(item for each in _projects_of(team) for item in each.team.holdings or ())]


def cost_outside_the_fleets(team: Scenario, order: Order, market: Situation) -> float:
    """The present cost of those GPUs, after any credit at their sellers."""
    holdings = outside_the_fleets(team, order)
    by_credit = Stock.of(team).pay_contracts(holdings) @ market.discounts[1:]
    return sum(held_cost(market, item) for item in holdings) - float(by_credit)


def turns(team: Scenario, order: Order) -> Iterator[FleetTurn | RunTurn]:
    """A turn is answered, and takes its part, only when the next is asked for."""
    stock = Stock.of(team)
    stock.pay_contracts(outside_the_fleets(team, order))
    fleets = _fleet_turns(team, order, stock)
    runs = _run_turns(team, order, stock)
    return chain(runs, fleets) if order.runs_first else chain(fleets, runs)


def _fleet_turns(team: Scenario, order: Order, stock: Stock) -> Iterator[FleetTurn]:
    shares, _ = _shares(team, order)
    waiting = list(fleets_of(team, order))
    while waiting:
        workload = waiting.pop(0)
        with naming(workload.name):
            minimums = minimums_for_a_fleet(team, stock.signed_by_fleets, waiting) if order.minimums_are_shared else ()
            turn = FleetTurn(workload, stock.for_fleet(workload, shares[workload.name], minimums))
        yield turn
        stock.take_for_fleet(turn.trial)


def _run_turns(team: Scenario, order: Order, stock: Stock) -> Iterator[RunTurn]:
    """By date. A run that an earlier one's contract carries needs no turn."""
    _, holdings = _shares(team, order)
    workloads = all_workloads(team)[::-1] if order.projects_reversed else all_workloads(team)
    projects = {each.name: each for each in workloads}
    waiting = [(month, name) for name, each in projects.items() for month in each.start_months]
    waiting.sort(key=lambda run: run[0])
    while waiting:
        month, name = waiting.pop(0)
        later_months = tuple(later for later, whose in waiting if whose == name)
        turn = RunTurn(projects[name], month, later_months, stock, holdings, order.credits_come_last)
        turn = _at_once_or_delayed(turn)
        yield turn
        stock.take_for_run(name, turn.run, market_of(projects[name]))
        for carried in turn.run.carried:
            waiting.remove((carried, name))
