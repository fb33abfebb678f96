"""Defaults, such as the example's GPU count and model, give way where they do not suit a team's own question."""

import math
from collections.abc import Iterator
from dataclasses import replace
from datetime import date

from gpucost.formulas import HOURS_PER_MONTH, HOURS_PER_YEAR
from gpucost.formulas._periods import months_between
from gpucost.formulas.spot import best_interval_hours
from gpucost.records.histories import USUAL_MONTHS_LEFT
from gpucost.records.offers import provider_key
from gpucost.scenario import Scenario, remembered
from gpucost.scenario.layers import Setting
from gpucost.scenario.model import assemble, demand_is_given
from gpucost.scenario.workloads import has_workloads
from gpucost.training.bills import can_run, current_bill
from gpucost.training.job import (
    is_allowed_gpu,
    is_project,
    job_is_described,
    job_is_given,
    measured_gpus,
    model_slices,
    tokens_are_given,
    workload_of,
)
from gpucost.training.layout import USUAL_GPUS, fewest_gpus
from gpucost.training.machines import machine_of, measured_on
from gpucost.training.pace import usual_tokens
from gpucost.training.rates import ORDINARY_NETWORK, held_speed, rate_table
from gpucost.training.saves import saving_of
from gpucost.training.sizes import Spare, held_bills

_DERIVED = "a default that follows from the other inputs"
_SMALLEST_MODEL = "MPT 125M"
_CHECKPOINTS_DOWNLOADED = 3  # at most. Illustrative.
# On as few GPUs as are held, for a job that states neither count nor deadline. Illustrative.
_BEARABLE_HOURS = HOURS_PER_MONTH
_BEARABLE_PAUSES = 0.05  # of the time between checkpoints. Illustrative.


@remembered
def with_enough_gpus(scenario: Scenario) -> Scenario:
    """With a default of `job.gpus` that suits the model and the offers, and other defaults that suit those GPUs."""
    if has_workloads(scenario):  # each of them is sized by itself
        return scenario
    scenario = _within_its_means(_with_gpus_on_offer(_as_stated(scenario)))
    scenario = _with_a_bearable_interval(scenario)
    scenario = _with_the_tokens_that_were_timed(scenario)
    return _with_a_download_that_fits(scenario)


def _as_stated(scenario: Scenario) -> Scenario:
    """Without the defaults that were derived before, from inputs that may have been replaced since."""
    inputs = scenario.loaded.inputs
    layers = tuple(layer for layer in inputs.layers if not any(setting.where == _DERIVED for setting in layer))
    return scenario if layers == inputs.layers else assemble(replace(inputs, layers=layers), scenario.loaded.readings)


def _derived(scenario: Scenario, key: str, value: object) -> Scenario:
    default = Setting(key, (), value, where=_DERIVED)
    return assemble(scenario.loaded.inputs.with_layer([default]), scenario.loaded.readings)


def _within_its_means(scenario: Scenario) -> Scenario:
    """The example's count must not pass the team's limit, nor rule out the GPUs that a team with one job holds."""
    scenario = _with_at_most(scenario, scenario.job.max_gpus)
    must_use_them = scenario.job.spare_gpus or scenario.requirements.data_stays_on_site
    for spare in _free_holdings(scenario):
        smaller = _with_at_most(scenario, spare.gpus)
        if smaller is scenario or must_use_them or held_bills(smaller, smaller.loaded.offers, [spare], ()):
            return smaller
    return scenario


def _with_at_most(scenario: Scenario, most: int | None) -> Scenario:
    job = scenario.job
    if not most or most >= job.gpus or not job_is_given(scenario):
        return scenario
    least = fewest_gpus(workload_of(scenario), scenario.loaded.gpus.get(job.gpu)) or 1
    for smaller in _with_fewer_gpus(scenario):
        if least <= smaller.job.gpus <= most and can_run(smaller, smaller.loaded.offers):
            return smaller
    return scenario


def _free_holdings(scenario: Scenario) -> list[Spare]:
    """Those that the one job fits, the largest first. Each is free for as long as the job may take on it."""
    job = scenario.job
    if not is_project(scenario) or scenario.loaded.inputs.part.name:
        return []
    spares = []
    for item in scenario.holdings or ():
        gpus = item.gpus if job.spare_gpus is None else min(item.gpus, job.spare_gpus)
        needed = fewest_gpus(workload_of(scenario), scenario.loaded.gpus.get(item.gpu)) or math.inf
        hours = min(job.deadline_hours or _BEARABLE_HOURS, item.months_left * HOURS_PER_MONTH)
        if item.months_left and not item.start and is_allowed_gpu(job, item.gpu) and gpus >= needed:
            spares.append(Spare(item.gpu, gpus, item.provider, item.kind == "owned", hours))
    return sorted(spares, key=lambda spare: -spare.gpus)


def _with_a_download_that_fits(scenario: Scenario) -> Scenario:
    """The example's download could cost a small fine-tune more than its GPUs do."""
    most_gb = _CHECKPOINTS_DOWNLOADED * saving_of(scenario, 1).gb
    if scenario.given("storage.egress_gb") or not job_is_given(scenario) or most_gb >= scenario.storage.egress_gb:
        return scenario
    return _derived(scenario, "storage.egress_gb", most_gb)


def _with_a_bearable_interval(scenario: Scenario) -> Scenario:
    """A team whose checkpoint takes many minutes does not write one every half hour."""
    job, settings = scenario.job, scenario.checkpoint
    if scenario.given("checkpoint.interval_minutes"):
        return scenario
    saving = saving_of(scenario, measured_on(scenario, job.gpu).nodes_for(job.gpus))
    best_hours = best_interval_hours(save_hours=saving.pause_hours, mean_up_hours=saving.hours_between_failures)
    half_hours = math.floor(2 * min(saving.pause_hours / _BEARABLE_PAUSES, float(best_hours)))
    if 30 * half_hours <= settings.interval_minutes:
        return scenario
    return _derived(scenario, "checkpoint.interval_minutes", 30 * half_hours)


def _with_the_tokens_that_were_timed(scenario: Scenario) -> Scenario:
    """Set against the example's tokens, a long run would seem to compute so slowly that no network could matter."""
    if scenario.job.hours is None or tokens_are_given(scenario):
        return scenario
    tokens = usual_tokens(scenario)
    if tokens is None:
        return scenario
    return _derived(scenario, "job.tokens", tokens / scenario.job.epochs)


def _with_gpus_on_offer(scenario: Scenario) -> Scenario:
    scenario = _like_the_machines_paid_for(_large_enough(_on_an_allowed_gpu(scenario)))
    offers = scenario.loaded.offers
    if job_is_given(scenario):
        candidates = _with_fewer_gpus(scenario)
    elif demand_is_given(scenario):
        offers += scenario.loaded.list_offers
        unit = scenario.demand.gpu or scenario.job.gpu
        offers = tuple(offer for offer in offers if offer.gpu == unit) or offers
        candidates = _smaller_examples(scenario)
    else:
        return scenario
    if can_run(scenario, offers):
        return scenario
    return next((candidate for candidate in candidates if can_run(candidate, offers)), scenario)


@remembered
def with_runs_that_fit(scenario: Scenario) -> Scenario:
    """With a default of `job.runs_per_year` that the job's GPUs could finish in the share of a year that they work."""
    if scenario.given("job.runs_per_year"):
        return scenario
    bill, _ = current_bill(scenario, scenario.loaded.offers)
    most_runs = HOURS_PER_YEAR * scenario.usage.allocated_fraction / bill.hours
    if most_runs >= scenario.job.runs_per_year:
        return scenario
    if most_runs > 1:
        most_runs = math.floor(most_runs)
    return with_default(scenario, "job.runs_per_year", most_runs)


@remembered
def with_billed_contracts(scenario: Scenario, on_day: date | None = None) -> Scenario:
    """A team that lists no holdings has the contracts that were running when its bill ended, so it signs none twice."""
    bill = scenario.loaded.logs.bill
    if scenario.holdings is not None or bill is None or not bill.commitments:
        return scenario
    rate = scenario.exchange_rate(bill.currency)
    passed = months_between(bill.days[-1].item(), on_day or date.today())
    holdings = []
    for each in bill.commitments:
        months_left = (each.months_left or USUAL_MONTHS_LEFT) - passed
        held = {"kind": "committed", "provider": each.provider, "gpu": each.gpu, "gpus": each.gpus}
        if months_left > 0 and held_speed(scenario, each.gpu):  # else none of the work that is planned can run there
            price = round(rate * each.unpaid_per_gpu_hour, 4)
            holdings.append(held | {"price_per_gpu_hour": price, "months_left": months_left})
    return with_default(scenario, "holdings", holdings)


def with_default(scenario: Scenario, key: str, value: object) -> Scenario:
    default = Setting(key, (), value)
    return assemble(scenario.loaded.inputs.with_layer([default]), scenario.loaded.readings)


def _like_the_machines_paid_for(scenario: Scenario) -> Scenario:
    """A monthly spend is on machines that do the work today. So it is counted in their GPU, and its jobs fit them."""
    demand, job = scenario.demand, scenario.job
    if not demand.spend_per_month:
        return scenario
    hourly = [offer for offer in scenario.loaded.offers if offer.on_demand_per_gpu_hour and offer.gpus >= 1]
    if job.provider:
        hourly = [offer for offer in hourly if provider_key(offer.provider) == provider_key(job.provider)]
    if not hourly:
        return scenario
    if job.gpu not in {offer.gpu for offer in hourly} and not demand.gpu and not demand.speeds:
        rates = rate_table(scenario, job.gpus) + rate_table(scenario, 1)
        gpus = [rate.gpu for rate in rates if rate.mode == "on_demand" and rate.offer in hourly]
        scenario = with_default(scenario, "demand.gpu", gpus[0] if gpus else hourly[0].gpu)
        hourly = [offer for offer in hourly if offer.gpu == scenario.demand.gpu]
    is_described = job_is_described(scenario)
    if job.provider and not is_described and not any(machine_of(scenario, offer).is_cluster for offer in hourly):
        scenario = with_default(scenario, "job.gpus", int(max(offer.gpus for offer in hourly)))
        scenario = with_default(scenario, "job.model", _SMALLEST_MODEL)
    return scenario if job.provider else _with_the_seller_that_is_paid(scenario)


def _with_the_seller_that_is_paid(scenario: Scenario) -> Scenario:
    """The cheapest seller stands for the present one, so a doubt about its network cannot shrink what a spend buys."""
    gpu = scenario.demand.gpu or scenario.job.gpu
    rates = rate_table(scenario, scenario.job.gpus)
    hourly = [rate for rate in rates if rate.mode == "on_demand" and rate.gpu == gpu and not rate.start_month]
    if hourly and hourly[0].assumes == ORDINARY_NETWORK:
        return with_default(scenario, "job.provider", hourly[0].provider)
    return scenario


def _on_an_allowed_gpu(scenario: Scenario) -> Scenario:
    """The job's own GPU is always allowed, so the default one gives way to a list that leaves it out."""
    job, demand = scenario.job, scenario.demand
    if not job.allowed_gpus or job.gpu in (*job.allowed_gpus, demand.gpu, *measured_gpus(job)):
        return scenario
    is_the_unit_of_demand = demand_is_given(scenario) and not demand.gpu
    if scenario.given("job.gpu") or demand.speeds or is_the_unit_of_demand:
        return scenario
    return with_default(scenario, "job.gpu", demand.gpu or job.allowed_gpus[0])


def _large_enough(scenario: Scenario) -> Scenario:
    """Raised until the model fits, unless the team says that it runs as it is."""
    job = scenario.job
    if scenario.given("job.gpus") or job.memory_gb_per_gpu or measured_gpus(job):
        return scenario
    gpus = fewest_gpus(workload_of(scenario), scenario.loaded.gpus.get(job.gpu), at_least=job.gpus)
    if gpus is None or gpus == job.gpus:
        return scenario
    return _derived(scenario, "job.gpus", gpus)


def _with_fewer_gpus(scenario: Scenario) -> Iterator[Scenario]:
    """The most come first. Measured hours hold only for the count on which they were measured."""
    if scenario.given("job.gpus") or scenario.job.hours:
        return
    for gpus in reversed(USUAL_GPUS):
        if gpus < scenario.job.gpus and gpus % model_slices(scenario.training) == 0:
            yield _derived(scenario, "job.gpus", gpus)


def _smaller_examples(scenario: Scenario) -> Iterator[Scenario]:
    smaller = with_default(scenario, "job.model", _SMALLEST_MODEL)
    yield smaller
    yield from _with_fewer_gpus(smaller)
