"""The hours that a run pays for: a provider's steps, or a contract's whole terms and then any hours on demand."""

from collections import defaultdict

import numpy as np
from numpy.typing import ArrayLike

from gpucost.formulas import HOURS_PER_MONTH
from gpucost.formulas._checks import Floats
from gpucost.formulas.billing import billed_hours
from gpucost.records.offers import Offer, provider_key
from gpucost.scenario import Scenario, remembered
from gpucost.training.tariffs import Tariff


def hours_paid(hours: ArrayLike, term_months: float | None, tariff: Tariff, overrun_factor: float = 0) -> Floats:
    """At the quoted price. With an `overrun_factor`, no further term is signed where on-demand hours cost less."""
    if not term_months:
        minimum_hours = tariff.minimum_minutes / 60
        return billed_hours(hours=hours, minimum_hours=minimum_hours, step_hours=tariff.step_seconds / 3600)
    term_hours = round(term_months * HOURS_PER_MONTH, 9)  # a week is 168 hours exactly
    in_whole_terms = billed_hours(hours=hours, minimum_hours=term_hours, step_hours=term_hours)
    if not overrun_factor:
        return in_whole_terms
    one_fewer = np.maximum(in_whole_terms - term_hours, term_hours)
    return np.where(overrun_factor * (hours - one_fewer) < term_hours, one_fewer, in_whole_terms)


def overrun_factor(scenario: Scenario, offer: Offer, term_months: float | None, gpus: float) -> float:
    """The seller's on-demand price over the contract's, for as many of the same machines. 0 if it quotes none.

    It is a ratio because a bill's price is a mean over the rented GPUs and any held ones, which cost nothing.
    """
    if not term_months:
        return 0
    prices = [offer.on_demand_per_gpu_hour]
    for other in _on_demand_offers(scenario).get(_machine(offer), []):
        has_as_many = (other.min_gpus or 0) <= gpus <= (other.max_gpus or gpus)
        if has_as_many and other.start_month <= offer.start_month:
            prices.append(other.on_demand_per_gpu_hour)
    contract_price = min(term.per_gpu_hour for term in offer.commitments if term.term_months == term_months)
    return min(filter(None, prices), default=0) / contract_price


def _machine(offer: Offer) -> tuple[object, ...]:
    return provider_key(offer.provider), offer.region, offer.gpu, offer.gpus, offer.fabric


@remembered
def _on_demand_offers(scenario: Scenario) -> dict[tuple[object, ...], list[Offer]]:
    """By their machine. Among workloads, a limited quantity may be another's by the time a contract ends."""
    is_a_workload = bool(scenario.loaded.inputs.part.name)
    found = defaultdict(list)
    for offer in scenario.loaded.offers:
        if offer.on_demand_per_gpu_hour and not offer.may_be_worse and not (offer.max_gpus and is_a_workload):
            found[_machine(offer)].append(offer)
    return found
