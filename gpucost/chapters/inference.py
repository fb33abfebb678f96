"""How should an inference pool scale?"""

import math
from dataclasses import dataclass

import numpy as np

from gpucost.chapters._json import private
from gpucost.errors import InputError
from gpucost.formulas import HOURS_PER_MONTH
from gpucost.formulas._checks import Floats
from gpucost.formulas.autoscaling import Pool, forecast, run_pool
from gpucost.readers.offers import Offer
from gpucost.scenario import Scenario, remembered
from gpucost.training.bills import offer_name
from gpucost.training.logs import log_notes, too_short

DAY = 1440
_MOST_DAYS = 29
BUFFERS = (0, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5, 0.75, 1, 1.5, 2)


@dataclass(frozen=True)
class Setting:
    policy: str  # fixed, reactive or predictive
    lead_minutes: int
    buffer_fraction: float
    cost_per_month: float
    cost_per_million_requests: float
    unserved_fraction: float
    most_nodes: int


@dataclass(frozen=True, kw_only=True)
class InferenceStudy:
    provider: str
    gpu: str
    price_per_node_hour: float
    requests_per_s_per_node: float
    best: Setting
    meets_target: bool
    policies: tuple[Setting, ...]  # fixed, reactive with no buffer, and the best reactive and predictive
    notes: tuple[str, ...]
    offer: Offer = private()
    settings: tuple[Setting, ...] = private()


def _recorded(scenario: Scenario) -> Floats | None:
    """The last four weeks of the team's requests, and the day before them. NaN is unknown."""
    log = scenario.loaded.logs.requests
    return None if log is None else log.per_s[: np.flatnonzero(log.per_s > 0)[-1] + 1][-_MOST_DAYS * DAY :]


@remembered
def traffic(scenario: Scenario) -> Floats:
    """Requests a second, by the minute. Gaps in a log are bridged to keep the pool running, and are not scored."""
    recorded = _recorded(scenario)
    if recorded is None:
        return _generated(scenario)
    known = np.flatnonzero(np.isfinite(recorded))
    bridged: Floats = np.interp(np.arange(recorded.size), known, recorded[known])
    return bridged


def _traffic_notes(scenario: Scenario) -> list[str]:
    log, recorded = scenario.loaded.logs.requests, _recorded(scenario)
    if log is None or recorded is None:
        return ["The traffic is a generated example, not yours. Give inference.file."]
    notes, hours = log_notes(log, "the request log"), np.isfinite(recorded).sum() / 60
    if hours < 48:
        advice = "A forecast needs yesterday, and a month's cost needs a whole week."
        notes.insert(0, too_short("The request log", hours, "show a daily cycle", advice))
    if log.per_s.size > _MOST_DAYS * DAY:
        notes.append(f"Only the last {_MOST_DAYS} days of the request log are used.")
    return notes


def _generated(scenario: Scenario) -> Floats:
    """A week and the day before it: a morning ramp, a quiet weekend, and noise."""
    minute = np.arange(8 * DAY)
    hour = minute % DAY / 60
    office = 1 / (1 + np.exp(-(hour - 8) * 3)) / (1 + np.exp((hour - 20) * 0.8))
    weekday = np.where(minute // DAY >= 6, 0.55, 1)
    noise = np.convolve(np.random.default_rng(scenario.seed).normal(size=minute.size), 0.9 ** np.arange(60))[
        : minute.size
    ]
    rates: Floats = scenario.inference.peak_requests_per_s * (0.15 + 0.85 * office * weekday) * np.exp(0.025 * noise)
    return rates


def scored_from(rates: Floats) -> int:
    """The first day only teaches the forecast, if there is another after it."""
    return DAY if rates.size >= 2 * DAY else 0


def _offer(scenario: Scenario) -> tuple[Offer, list[str]]:
    gpu, size = scenario.inference.gpu or scenario.job.gpu, scenario.inference.gpus_per_replica
    peak_replicas = traffic(scenario).max() / scenario.inference.requests_per_s_per_replica

    def price(offer: Offer) -> float:
        """For the peak, and half a node that scaling leaves unused."""
        return (offer.on_demand_per_gpu_hour or 0) * offer.gpus * (float(peak_replicas) / (offer.gpus // size) + 0.5)

    for offers, same in (
        (scenario.loaded.offers, True),
        (scenario.loaded.list_offers, True),
        (scenario.loaded.offers, False),
        (scenario.loaded.list_offers, False),
    ):
        if fitting := [o for o in offers if o.on_demand_per_gpu_hour and o.gpus >= size and (o.gpu == gpu or not same)]:
            best = min(fitting, key=price)
            lacks = f"Your sheet has no on-demand {gpu} that holds a replica, so {offer_name(best)} was used"
            how = " at its list price." if same else ", at the same speed. Set inference.gpu, and its own speed."
            return best, [] if same and offers is scenario.loaded.offers else [lacks + how]
    raise InputError(f"inference.gpus_per_replica: no on-demand instance has {size} GPUs. Add one to the price sheet.")


def pool(scenario: Scenario, capacity: float, wanted: Floats) -> Pool:
    given = scenario.inference
    if given.max_nodes and given.min_nodes > given.max_nodes:
        raise InputError("inference.min_nodes is more than inference.max_nodes. Correct one of them.")
    return run_pool(
        requests_per_s=traffic(scenario),
        wanted_per_s=wanted,
        requests_per_s_per_node=capacity,
        cold_start_minutes=given.cold_start_minutes,
        idle_minutes=given.idle_minutes,
        min_nodes=given.min_nodes,
        max_nodes=given.max_nodes or math.inf,
    )


def wanted_for(scenario: Scenario, policy: str, lead: int, buffers: tuple[float, ...]) -> Floats:
    rates = traffic(scenario)
    aim = np.full(rates.size, rates.max()) if policy == "fixed" else forecast(requests_per_s=rates, lead_minutes=lead)
    return np.outer(1 + np.array(buffers), aim)


@remembered
def study(scenario: Scenario) -> InferenceStudy:
    given, rates, (offer, notes) = scenario.inference, traffic(scenario), _offer(scenario)
    capacity = offer.gpus // given.gpus_per_replica * given.requests_per_s_per_replica
    price, recorded = (offer.on_demand_per_gpu_hour or 0) * offer.gpus, _recorded(scenario)
    scored = (np.arange(rates.size) >= scored_from(rates)) & np.isfinite(rates if recorded is None else recorded)
    leads = sorted(
        {min(max(round(factor * max(given.cold_start_minutes, 5)), 1), DAY) for factor in (0.5, 1, 1.5, 2, 3, 4, 6)}
    )
    settings = []
    for policy, lead, buffers in [
        ("fixed", 0, (0.0,)),
        ("reactive", 0, BUFFERS),
        *(("predictive", n, BUFFERS) for n in leads),
    ]:
        run = pool(scenario, capacity, wanted_for(scenario, policy, lead, buffers))
        for buffer, nodes, lost in zip(
            buffers, run.billed_nodes[:, scored], run.unserved_per_s[:, scored], strict=True
        ):
            hourly, served = price * float(nodes.mean()), float(rates[scored].mean() - lost.mean())
            per_million = hourly / (served * 3600) * 1e6 if served > 0 else math.inf
            unserved = float(lost.sum() / max(rates[scored].sum(), 1e-12))
            settings.append(
                Setting(policy, lead, buffer, hourly * HOURS_PER_MONTH, per_million, unserved, int(nodes.max()))
            )

    def rank(setting: Setting) -> tuple[float, float]:
        return round(max(setting.unserved_fraction - given.unserved_fraction, 0), 9), setting.cost_per_month

    tuned = [min((s for s in settings if s.policy == policy), key=rank) for policy in ("reactive", "predictive")]
    best = min(settings, key=rank)
    notes = _traffic_notes(scenario) + notes
    if not scenario.given("inference.requests_per_s_per_replica"):
        notes += ["A replica's throughput is a placeholder. Measure it, and set inference.requests_per_s_per_replica."]
    return InferenceStudy(
        provider=offer.provider,
        gpu=offer.gpu,
        price_per_node_hour=price,
        requests_per_s_per_node=capacity,
        best=best,
        meets_target=not rank(best)[0],
        policies=tuple(dict.fromkeys([*settings[:2], *tuned])),
        notes=tuple(notes),
        offer=offer,
        settings=tuple(settings),
    )
