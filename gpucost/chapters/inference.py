"""How should an inference pool scale?"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gpucost._html import strong
from gpucost._notes import Note, StandIn, caution
from gpucost._words import count, money, percent, term_text
from gpucost.capacity.pool import DAY, pool_notes, scored_minutes, traffic
from gpucost.chapters.result import Inputs, Result
from gpucost.errors import InputError
from gpucost.explorers import inference as calculator
from gpucost.formulas import HOURS_PER_MONTH
from gpucost.formulas._checks import Floats
from gpucost.formulas.autoscaling import Pool, forecast, run_pool
from gpucost.records.offers import Commitment, Offer
from gpucost.scenario import Scenario
from gpucost.scenario.workloads import replica_gpus
from gpucost.training.bills import offer_name, quoted_price_notes, unread_notes
from gpucost.training.machines import STANDARD_GPUS
from gpucost.training.requirements import renting_notes, ruled_out
from gpucost.training.tariffs import tariff_of

_OF_LOAD = ("file", "peak_requests_per_s", "requests_per_s_per_replica")
_OF_SCALING = ("cold_start_minutes", "idle_minutes", "unserved_fraction")
INPUTS = Inputs([f"inference.{key}" for key in (*_OF_LOAD, *_OF_SCALING)], ["inference"], shows_job=False)
_BUFFERS = (0, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5, 0.75, 1, 1.5, 2)
_LEADS = (0.5, 1, 1.5, 2, 3, 4, 6)  # in cold starts
_SAVES_MUCH = 0.9  # of the cost on demand


@dataclass(frozen=True, eq=False)
class Service:
    """The traffic, and the nodes that can serve it."""

    requests_per_s: Floats  # by the minute
    scored: NDArray[np.bool_]  # the minutes that count
    offer: Offer
    price_per_node_hour: float
    requests_per_s_per_node: float
    cold_start_minutes: int
    idle_minutes: int
    minimum_minutes: float  # for which the seller charges a node that starts
    min_nodes: int  # these two are what both the team and the seller allow
    max_nodes: float
    notes: tuple[Note, ...] = ()


@dataclass(frozen=True)
class PoolSetting:
    policy: str  # fixed, reactive or predictive
    lead_minutes: int
    buffer_fraction: float
    cost_per_month: float
    cost_per_million_requests: float
    unserved_fraction: float
    most_nodes: int

    @property
    def phrase(self) -> str:
        """The setting, for the middle of a sentence."""
        if self.policy == "fixed":
            return f"a fixed pool of {count(self.most_nodes, 'node')}"
        spare = percent(self.buffer_fraction) if self.buffer_fraction else "no"
        if self.policy == "reactive":
            return f"reactive scaling with {spare} spare capacity"
        return f"predictive scaling with a {self.lead_minutes}-minute lead time and {spare} spare capacity"


class _Reservation(NamedTuple):
    cost_per_month: float
    term_months: float
    nodes: int


def calc(team: Scenario) -> Result:
    service = service_of(team)
    target = team.inference.unserved_fraction
    policies = shortlist(try_settings(service), target)
    return verdict(team, service=service, policies=policies, best=cheapest(policies, target), target=target)


def service_of(team: Scenario) -> Service:
    """On the cheapest node of the GPU that serves. Only a pool that the team has not described may use another."""
    given = team.inference
    if given.max_nodes and given.min_nodes > given.max_nodes:
        raise InputError("inference.min_nodes is more than inference.max_nodes. Correct one of them.")
    gpu = given.gpu or team.job.gpu
    quoted = _services(team, team.loaded.offers)
    for service in quoted:
        if service.offer.gpu == gpu:
            return service

    lack = f"no on-demand {gpu} quote is available today with the {count(replica_gpus(team), 'GPU')} a replica needs"
    is_described = team.given("inference.gpu") or team.given("inference.requests_per_s_per_replica")
    others = quoted or _services(team, team.loaded.list_offers)
    if not others or (is_described and not team.requirements.data_stays_on_site):
        raise InputError(f"inference.gpu: {lack}. Add a quote, or change inference.gpu or inference.gpus_per_replica.")
    example = min(others, key=lambda service: service.offer.gpu != gpu)
    price = "" if quoted else ", at its list price"
    note = StandIn(f"This example uses {offer_name(example.offer)}{price}, because {lack}. Set inference.gpu.")
    return replace(example, notes=(note,))


def billed_gpus(team: Scenario) -> list[float]:
    """The GPUs that the cheapest setting of the pool pays for, in each minute that counts."""
    service, target = service_of(team), team.inference.unserved_fraction
    best = cheapest(shortlist(try_settings(service), target), target)
    gpus: list[float] = (service.offer.gpus * _billed_nodes(service, best)).tolist()
    return gpus


def _billed_nodes(service: Service, setting: PoolSetting) -> Floats:
    """In each minute that counts."""
    pool = simulate(service, setting.policy, lead_minutes=setting.lead_minutes, buffer=[setting.buffer_fraction])
    return pool.billed_nodes[0, service.scored]


def _services(team: Scenario, offers: Sequence[Offer]) -> list[Service]:
    """On each offer that can hold a replica by the hour from today. Those with enough for the peak come first."""
    given = team.inference
    rates, scored = traffic(team), scored_minutes(team)
    needed = replica_gpus(team)
    services = []
    for offer in offers:
        if not offer.gpus_stated and needed > 1:
            offer = replace(offer, gpus=STANDARD_GPUS)
        if not offer.on_demand_per_gpu_hour or offer.start_month > 0 or offer.gpus < needed:
            continue
        on_sale = offer.max_gpus // offer.gpus if offer.max_gpus else math.inf
        tariff = tariff_of(team, offer.provider)
        service = Service(
            requests_per_s=rates,
            scored=scored,
            offer=offer,
            price_per_node_hour=offer.on_demand_per_gpu_hour * offer.gpus,
            requests_per_s_per_node=offer.gpus // needed * given.requests_per_s_per_replica,
            cold_start_minutes=given.cold_start_minutes,
            idle_minutes=given.idle_minutes,
            minimum_minutes=max(tariff.minimum_minutes, tariff.step_seconds / 60),
            min_nodes=max(given.min_nodes, math.ceil((offer.min_gpus or 0) / offer.gpus)),
            max_nodes=min(given.max_nodes or math.inf, on_sale),
        )
        if service.max_nodes >= max(service.min_nodes, 1):
            services.append(service)
    return sorted(services, key=_drawbacks)


def _drawbacks(service: Service) -> tuple[bool, float]:
    """Whether the seller is short at the peak, and the cost then, with half a node that scaling leaves unused."""
    offer = service.offer
    nodes = float(service.requests_per_s.max()) / service.requests_per_s_per_node
    is_short = offer.max_gpus is not None and offer.max_gpus < math.ceil(nodes) * offer.gpus
    return is_short, service.price_per_node_hour * max(nodes + 0.5, service.min_nodes)


def simulate(service: Service, policy: str, *, lead_minutes: int, buffer: ArrayLike) -> Pool:
    """The pool minute by minute. Several buffers give a row each."""
    rates = service.requests_per_s
    if policy == "fixed":
        expected = np.full(rates.size, rates.max())
    else:
        expected = forecast(requests_per_s=rates, lead_minutes=lead_minutes)
    return run_pool(
        requests_per_s=rates,
        wanted_per_s=np.multiply.outer(1 + np.asarray(buffer), expected),
        requests_per_s_per_node=service.requests_per_s_per_node,
        cold_start_minutes=service.cold_start_minutes,
        idle_minutes=service.idle_minutes,
        minimum_minutes=service.minimum_minutes,
        min_nodes=service.min_nodes,
        max_nodes=service.max_nodes,
    )


def score(service: Service, policy: str, *, lead_minutes: int, buffers: Sequence[float]) -> list[PoolSetting]:
    """What a policy costs and loses, with each of some buffers."""
    pool = simulate(service, policy, lead_minutes=lead_minutes, buffer=buffers)
    asked_per_s = float(service.requests_per_s[service.scored].mean())
    settings = []
    for row, buffer in enumerate(buffers):
        nodes = pool.billed_nodes[row, service.scored]
        lost_per_s = float(pool.unserved_per_s[row, service.scored].mean())
        cost_per_hour = service.price_per_node_hour * float(nodes.mean())
        millions_per_hour = (asked_per_s - lost_per_s) * 3600 / 1e6
        setting = PoolSetting(
            policy=policy,
            lead_minutes=lead_minutes,
            buffer_fraction=buffer,
            cost_per_month=cost_per_hour * HOURS_PER_MONTH,
            cost_per_million_requests=cost_per_hour / millions_per_hour if millions_per_hour > 0 else math.inf,
            unserved_fraction=lost_per_s / asked_per_s,
            most_nodes=int(nodes.max()),
        )
        settings.append(setting)
    return settings


def try_settings(service: Service) -> list[PoolSetting]:
    """The pool fixed at the peak, then reactive and predictive scaling over a range of buffers and lead times."""
    settings = score(service, "fixed", lead_minutes=0, buffers=[0.0])
    settings += score(service, "reactive", lead_minutes=0, buffers=_BUFFERS)
    unit = max(service.cold_start_minutes, 5)
    for lead_minutes in sorted({min(round(factor * unit), DAY) for factor in _LEADS}):
        settings += score(service, "predictive", lead_minutes=lead_minutes, buffers=_BUFFERS)
    return settings


def _shortfall(setting: PoolSetting, target: float) -> float:
    return round(max(setting.unserved_fraction - target, 0), 9)


def cheapest(settings: Sequence[PoolSetting], target: float) -> PoolSetting:
    """The cheapest that loses at most this share of the requests, or else the nearest."""
    return min(settings, key=lambda setting: (_shortfall(setting, target), setting.cost_per_month))


def shortlist(settings: Sequence[PoolSetting], target: float) -> list[PoolSetting]:
    """The fixed pool, reactive scaling with no buffer, and the best reactive and predictive settings."""
    reactive = [setting for setting in settings if setting.policy == "reactive"]
    predictive = [setting for setting in settings if setting.policy == "predictive"]
    return list(dict.fromkeys([settings[0], reactive[0], cheapest(reactive, target), cheapest(predictive, target)]))


def verdict(
    team: Scenario, *, service: Service, policies: Sequence[PoolSetting], best: PoolSetting, target: float
) -> Result:
    fixed, following = policies[:2]
    meets_target = _shortfall(best, target) == 0
    allowed = percent(target, beside=following.unserved_fraction)
    if meets_target:
        advice = f"To lose at most {allowed} of requests, {strong('use ' + best.phrase)}"
        if best != following:
            advice += f"; plain autoscaling would lose {percent(following.unserved_fraction, beside=target)}"
    else:
        advice = (
            f"{strong('No setting meets your target')} of losing at most {allowed} of requests, because the pool is "
            f"limited to {count(best.most_nodes, 'node')}; the closest is {best.phrase}, which loses "
            f"{percent(best.unserved_fraction, beside=target)}"
        )
    nodes = f"{offer_name(service.offer)} nodes, with {count(replica_gpus(team), 'GPU')} for each copy of the model"
    cost = f"On {nodes}, that costs {money(best.cost_per_month, team.currency)} a month"
    if best.cost_per_month < fixed.cost_per_month:
        cost += f", against {money(fixed.cost_per_month, team.currency)} for a fixed pool sized for the peak"

    notes = [*team.loaded.notes, *pool_notes(team), *service.notes, *unread_notes(service.offer)]
    notes += renting_notes(team.requirements) + quoted_price_notes(team)
    if not team.given("inference.requests_per_s_per_replica"):
        text = "We guessed how fast your model serves. Measure it, and set inference.requests_per_s_per_replica."
        notes.append(caution(text))
    return Result(
        team=team,
        figures={
            "provider": service.offer.provider,
            "gpu": service.offer.gpu,
            "price_per_node_hour": service.price_per_node_hour,
            "requests_per_s_per_node": service.requests_per_s_per_node,
            "best": best,
            "meets_target": meets_target,
            "policies": policies,
        },
        sentences=[f"{advice}.", f"{cost}.", _reserving_text(team, service, best, fixed)],
        notes=notes,
        inputs=INPUTS,
        opening=calculator.EXPLORER.textbook,
    )


def _reserved_costs(service: Service, billed_nodes: Floats, fixed: PoolSetting, term: Commitment) -> dict[int, float]:
    """A month's cost by the nodes that are reserved. The pool scales on demand above those, unless it is all fixed."""
    sizes, minutes = np.unique(billed_nodes, return_counts=True)
    costs = {}
    for nodes in {min(int(size), fixed.most_nodes) for size in sizes if size} | {fixed.most_nodes}:
        beyond = np.average(np.maximum(sizes - nodes, 0), weights=minutes)
        on_demand = 0 if nodes == fixed.most_nodes else float(beyond)
        an_hour = nodes * service.offer.gpus * term.per_gpu_hour + on_demand * service.price_per_node_hour
        costs[nodes] = an_hour * HOURS_PER_MONTH
    return costs


def _open_contracts(team: Scenario, ours: Offer) -> list[tuple[Offer, Commitment]]:
    """For the same nodes from today, within the horizon and the requirements."""
    contracts = []
    for offer in team.loaded.offers:
        if offer_name(offer) == offer_name(ours) and not offer.start_month:
            for term in offer.commitments:
                is_allowed = not ruled_out(team.requirements, "committed", term.term_months)
                if is_allowed and term.term_months <= team.money.horizon_months:
                    contracts.append((offer, term))
    return contracts


def _reservation(team: Scenario, service: Service, best: PoolSetting, fixed: PoolSetting) -> _Reservation | None:
    """The best on the shortest contract that saves much, or else the cheapest that saves anything."""
    contracts = _open_contracts(team, service.offer)
    if not contracts:
        return None
    billed_nodes = _billed_nodes(service, best)
    budget = team.requirements.signing_budget
    found = []
    for offer, term in contracts:
        for nodes, cost in _reserved_costs(service, billed_nodes, fixed, term).items():
            gpus = nodes * offer.gpus
            owed = gpus * term.per_gpu_hour * HOURS_PER_MONTH * term.term_months
            is_open = (offer.min_gpus or 0) <= gpus <= (offer.max_gpus or gpus) and (budget is None or owed <= budget)
            if is_open and cost < best.cost_per_month:
                found.append(_Reservation(cost, term.term_months, nodes))
    saving_much = [each for each in found if each.cost_per_month < _SAVES_MUCH * best.cost_per_month]
    if saving_much:
        return min(saving_much, key=lambda each: (each.term_months, each))
    return min(found, default=None)


def _reserving_text(team: Scenario, service: Service, best: PoolSetting, fixed: PoolSetting) -> str:
    if found := _reservation(team, service, best, fixed):
        in_all = " in all" if team.holdings else ""
        reserve = strong(f"reserve {count(found.nodes, 'node')}{in_all} on the {term_text(found.term_months)}")
        rest = "as a fixed pool" if found.nodes == fixed.most_nodes else "and scale the rest on demand"
        cost = money(found.cost_per_month, team.currency, beside=best.cost_per_month)
        return f"If this traffic and today's prices will last, {reserve} {rest}, for only {cost} a month."
    if best.cost_per_month >= fixed.cost_per_month:
        return "That is the on-demand price, so ask what the same nodes cost if you reserve them."
    return (
        "Scaling only works if a node is available whenever you order one, and the fixed pool is cheaper if you "
        f"can reserve it at a discount of more than {percent(1 - best.cost_per_month / fixed.cost_per_month)}."
    )
