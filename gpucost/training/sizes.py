"""The clusters on which a job could run: an offer, any GPUs that the team holds, and a count."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from gpucost.formulas import HOURS_PER_MONTH
from gpucost.records.gpus import Gpu
from gpucost.records.offers import Offer
from gpucost.scenario import Scenario, remembered
from gpucost.scenario.fields import Job
from gpucost.scenario.records import HeldGpus
from gpucost.training.bills import (
    HELD,
    Bill,
    Price,
    bill,
    instances_paid,
    objection,
    owes_too_much,
    prices_of,
    with_credits,
)
from gpucost.training.credits import Credit, credits_after, credits_at
from gpucost.training.job import MOST_BATCH_TOKENS, Workload, is_allowed_gpu, model_slices, upload_hours, workload_of
from gpucost.training.machines import STANDARD_GPUS, if_asked, machine_of, with_offers
from gpucost.training.pace import Pace, pace, resized_pace, whole_run_on
from gpucost.training.requirements import ruled_out
from gpucost.training.run import best_interval, hours_at
from gpucost.training.saves import saving_of
from gpucost.training.tariffs import provider_key
from gpucost.training.whole_run import WholeRun
from gpucost.training.zones import gang_exponent

FEWEST_STEPS = 100
_MOST_GPUS = 16_384  # that model's cluster
_GPUS_FOR_EACH_SAMPLE = 8  # a sample can be split across one node
_STEPS_IN_A_DOUBLING = 8
_SPOT_STEPS_IN_A_DOUBLING = 2  # spot's odds are too rough to tell closer sizes apart


@dataclass(frozen=True)
class Spare:
    """GPUs that the team pays for anyway, and that the job may take."""

    gpu: str
    gpus: int
    provider: str | None
    is_owned: bool
    hours_left: float


@dataclass(frozen=True)
class Supply:
    """One price of one offer, with any held GPUs that would work beside the rented ones."""

    offer: Offer
    price: Price
    job_deadline_hours: float
    held_gpus: int = 0
    hours_left: float = math.inf  # of the holding
    credits: tuple[Credit, ...] = ()
    whole_run_gpus: int = 0  # a smaller size has the whole-run factor of this count, and not its own
    start_month: int = 0  # the run waits until then; `credits` count from then, and the other hours from today
    busy_hours: float = 0  # it also waits this long from today, for an earlier run to end
    upload_hours: float = 0  # and this long, for its data to arrive

    @property
    def wait_hours(self) -> float:
        return max(self.start_month * HOURS_PER_MONTH, self.busy_hours, self.upload_hours)

    @property
    def deadline_hours(self) -> float:
        """From the start of the run."""
        return min(self.job_deadline_hours, self.hours_left) - self.wait_hours


@dataclass(frozen=True)
class Size:
    supply: Supply
    gpus: int

    @property
    def held_gpus(self) -> int:
        return min(self.supply.held_gpus, self.gpus)

    @property
    def rented_gpus(self) -> float:
        """Those paid for: whole machines, and at least the seller's minimum."""
        offer = self.supply.offer
        if self.supply.price.mode == HELD:
            return 0
        return instances_paid(offer, self.gpus - self.held_gpus) * offer.gpus


def supplies(
    scenario: Scenario,
    offers: Sequence[Offer],
    deadline_hours: float,
    spares: Sequence[Spare] = (),
    credits: Sequence[Credit] = (),
    month: int = 0,
) -> list[Supply]:
    """Every way to get GPUs in a month that the team's requirements allow. The spares are those of that month."""
    credits = credits_after(credits, month * HOURS_PER_MONTH)
    upload = upload_hours(scenario)
    rented = []
    if not scenario.requirements.data_stays_on_site:
        for offer in offers:
            if offer.start_month <= month and offer.gpus >= 1:
                prices = [
                    price
                    for price in prices_of(offer)
                    if not ruled_out(scenario.requirements, price.mode, price.term_months)
                ]
                usable = credits_at(credits, offer.provider)
                rented += [
                    Supply(offer, price, deadline_hours, credits=usable, start_month=month, upload_hours=upload)
                    for price in prices
                ]
    found = list(rented)
    for spare in spares:
        if spare.is_owned or not scenario.requirements.data_stays_on_site:
            offer = _as_an_offer(scenario, spare, offers)
            free = Price(HELD, None, 0)
            held = Supply(offer, free, deadline_hours, spare.gpus, spare.hours_left, start_month=month)
            found.append(held if spare.is_owned else replace(held, upload_hours=upload))
        for supply in rented:
            whole_nodes = int(spare.gpus // supply.offer.gpus * supply.offer.gpus)
            if whole_nodes and _can_join(spare, supply):
                found.append(replace(supply, held_gpus=whole_nodes, hours_left=spare.hours_left))
    return [supply for supply in found if _may_use(scenario.job, scenario.loaded.gpus, supply.offer.gpu)]


def may_be_counted_slow(scenario: Scenario, item: HeldGpus) -> bool:
    """Whether the job is priced on an ordinary network on these GPUs, only because nothing states theirs."""
    spare = Spare(item.gpu, item.gpus, item.provider, item.kind == "owned", math.inf)
    offer = _as_an_offer(scenario, spare, scenario.loaded.offers)
    return if_asked(scenario, offer) is not None


def _as_an_offer(scenario: Scenario, spare: Spare, offers: Sequence[Offer]) -> Offer:
    """A holding names no machine, so it is taken to be nodes like the team's own, on its provider's network."""
    quotes = [offer for offer in offers if _may_be_its_seller(spare, offer)]
    fabrics = {offer.fabric for offer in quotes if offer.gpus >= STANDARD_GPUS}
    fabric = fabrics.pop() if len(fabrics) == 1 else ""
    if not fabric and not scenario.job.provider:  # which network.fabric would otherwise describe
        fabric = scenario.network.fabric or ""
    return Offer(
        provider=spare.provider or "Your own",
        instance="",
        region="",
        gpu=spare.gpu,
        gpus=min(scenario.network.gpus_per_node or STANDARD_GPUS, spare.gpus),
        currency=scenario.currency,
        on_demand_per_gpu_hour=None,
        spot_per_gpu_hour=None,
        fabric=fabric,
    )


def _may_be_its_seller(spare: Spare, offer: Offer) -> bool:
    if spare.is_owned or spare.gpu != offer.gpu:
        return False
    return spare.provider is None or provider_key(spare.provider) == provider_key(offer.provider)


def _can_join(spare: Spare, supply: Supply) -> bool:
    """One job needs one cluster, so only a contract can be topped up, and only with its own provider's like GPUs."""
    return supply.price.mode != "spot" and _may_be_its_seller(spare, supply.offer)


def _may_use(job: Job, specifications: Mapping[str, Gpu], gpu: str) -> bool:
    is_too_small = gpu in specifications and specifications[gpu].memory_gb < (job.memory_gb_per_gpu or 0)
    return is_allowed_gpu(job, gpu) and not is_too_small


def ceilings(scenario: Scenario, supply: Supply) -> dict[str, int]:
    """The most GPUs that each limit allows."""
    most = {}
    if scenario.job.max_gpus:
        most["max_gpus"] = scenario.job.max_gpus
    if supply.price.mode == HELD:
        most["quantity"] = supply.held_gpus
    elif supply.offer.max_gpus:
        most["quantity"] = int(supply.offer.max_gpus) + supply.held_gpus
    most["batch"] = max(_most_for_the_batch(workload_of(scenario)), scenario.job.gpus)
    return most


def _most_for_the_batch(workload: Workload) -> int:
    """A stated batch must give each GPU work. Any other grows with the count, and must stay a sensible one."""
    if stated := workload.stated_batch:
        return min(stated * max(model_slices(workload.training), _GPUS_FOR_EACH_SAMPLE), _MOST_GPUS)
    most_samples = min(MOST_BATCH_TOKENS, workload.tokens / FEWEST_STEPS) / workload.seq_len
    gpus = 1
    while 2 * gpus <= _MOST_GPUS and replace(workload, gpus=2 * gpus).batch_samples <= most_samples:
        gpus *= 2
    return gpus


def counts(scenario: Scenario, supply: Supply) -> list[int]:
    """Part of a node, then whole nodes in steps that widen as the cluster grows, up to the most that can be had."""
    node = int(supply.offer.gpus) if supply.offer.gpus_stated else STANDARD_GPUS
    most = min(ceilings(scenario, supply).values())
    steps = _SPOT_STEPS_IN_A_DOUBLING if supply.price.mode == "spot" else _STEPS_IN_A_DOUBLING
    found = {gpus for gpus in (1, 2, 4) if gpus < node}
    found |= {scenario.job.gpus, most // node * node or most}
    nodes = 1
    while nodes * node <= most:
        found.add(nodes * node)
        last_doubling = 2 ** math.floor(math.log2(nodes))
        nodes += max(last_doubling // steps, 1)
    least = 1 if supply.price.mode == HELD else supply.held_gpus + 1
    return sorted(gpus for gpus in found if least <= gpus <= most and gpus % model_slices(scenario.training) == 0)


@remembered
def resized(scenario: Scenario, gpus: int, interval_minutes: float | None = None) -> Scenario:
    changes: dict[str, float] = {"job.gpus": gpus}
    if interval_minutes:
        changes["checkpoint.interval_minutes"] = interval_minutes
    spot = scenario.spot
    growth = gpus / max(scenario.job.gpus, STANDARD_GPUS)
    is_for_the_whole_job = scenario.given("spot.mean_up_hours") and not (spot.file or spot.independent_fraction)
    if is_for_the_whole_job and growth > 1:  # a larger cluster is preempted more often, as in the traced zones
        changes["spot.mean_up_hours"] = spot.mean_up_hours / growth ** gang_exponent()
    return with_offers(scenario.replace(changes), scenario.loaded.offers)


@remembered
def pace_at(scenario: Scenario, offer: Offer, gpus: int) -> Pace | None:
    """The pace on so many GPUs, scaled from whatever the team measured. None if the job cannot run there."""
    if gpus == scenario.job.gpus:
        found = pace(scenario, machine_of(scenario, offer))
        return found if isinstance(found, Pace) else None
    changed = resized(scenario, gpus)
    return resized_pace(scenario, changed, machine_of(changed, offer))


def whole_run_of(scenario: Scenario, size: Size) -> WholeRun:
    return whole_run_on(scenario, size.supply.offer.gpu, max(size.supply.whole_run_gpus, size.gpus))


def _pace_of(scenario: Scenario, size: Size) -> Pace | None:
    speed = pace_at(scenario, size.supply.offer, size.gpus)
    return replace(speed, whole_run=whole_run_of(scenario, size)) if speed else None


def scenario_of(scenario: Scenario, size: Size) -> Scenario:
    """Unless the team says how often it saves, each size saves as suits it: one interval would favour some sizes."""
    at_size = resized(scenario, size.gpus)
    speed = _pace_of(scenario, size)
    if speed is None or scenario.given("checkpoint.interval_minutes"):
        return at_size
    return resized(scenario, size.gpus, 60 * best_interval(speed, saving_of(at_size, speed.nodes)))


def bill_of(scenario: Scenario, size: Size) -> Bill | None:
    """The bill, in which held GPUs cost nothing more. None if the job cannot run there, or would never end."""
    speed = _pace_of(scenario, size)
    return _bill_at(scenario_of(scenario, size), size, speed) if speed else None


def held_bills(
    scenario: Scenario, offers: Sequence[Offer], spares: Sequence[Spare], credits: Sequence[Credit]
) -> list[Bill]:
    """The job as it is, on held GPUs alone or with rented ones, where it ends before they do even if it is slow."""
    bills = []
    for supply in supplies(scenario, offers, math.inf, spares, credits):
        is_enough = supply.held_gpus >= scenario.job.gpus
        if not supply.held_gpus or is_enough != (supply.price.mode == HELD):
            continue
        speed = pace_at(scenario, supply.offer, scenario.job.gpus)
        if speed is None:
            continue
        found = _bill_at(scenario, Size(supply, scenario.job.gpus), speed)
        if found and hours_at(speed, found.saving, 0.9) <= supply.hours_left:
            bills.append(found)
    return bills


def _bill_at(scenario: Scenario, size: Size, speed: Pace) -> Bill | None:
    offer = size.supply.offer
    price = size.supply.price
    if size.rented_gpus > (offer.max_gpus or math.inf) or objection(scenario, offer, price, speed):
        return None
    if size.held_gpus and size.rented_gpus:
        in_all = size.held_gpus + size.rented_gpus
        offer = replace(offer, min_gpus=in_all)
        price = replace(price, per_gpu_hour=price.per_gpu_hour * size.rented_gpus / in_all)
    found = replace(bill(scenario, offer, price, speed), held_gpus=size.held_gpus)
    if owes_too_much(scenario.requirements, found):
        return None
    return with_credits(found, size.supply.credits)
