"""The job's whole bill on every offer, and the offer that the team is taken to run on."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from statistics import median_low
from typing import NoReturn

from gpucost._notes import Condition, NextStep, Note, StandIn, caution
from gpucost._words import count, duration, large, listed, money, span, times
from gpucost.errors import InputError
from gpucost.formulas import HOURS_PER_MONTH, HOURS_PER_YEAR
from gpucost.formulas.billing import storage_cost, whole_instances
from gpucost.records.fabrics import preset
from gpucost.records.offers import Offer
from gpucost.scenario import Scenario, remembered
from gpucost.scenario.fields import Requirements, Storage
from gpucost.scenario.model import demand_is_given
from gpucost.training.conflicts import conflicts
from gpucost.training.credits import CREDIT_WEIGHT, Credit, credit_spent, credits_at
from gpucost.training.job import (
    MOST_BATCH_TOKENS,
    dataset_notes,
    description_advice,
    job_is_described,
    job_is_given,
    measured_gpus,
    refuse_unknown,
    upload_notes,
    workload_of,
)
from gpucost.training.layout import fewest_gpus
from gpucost.training.machines import Machine, if_asked, is_fast, machine_of, own_fabric, was_timed_there, with_offers
from gpucost.training.pace import NO_CLUSTER, Pace, pace, read_seconds
from gpucost.training.requirements import BARRED, OWES_TOO_MUCH, renting_notes, ruled_out, unmet_error
from gpucost.training.run import Run, hours_at, run_at, spot_run
from gpucost.training.saves import Saving, saving_of, stored_gb
from gpucost.training.step_model import validated_gpus
from gpucost.training.tariffs import Tariff, provider_key, tariff_of
from gpucost.training.terms import hours_paid, overrun_factor

HELD = "held"  # the mode of a run on the team's own GPUs alone
_DUST_HOURS = 1e-6
_LONGEST_YEARS = 50  # a longer run comes from a mistyped number, and would take many minutes to simulate
_TOO_LONG = f"a run of over {_LONGEST_YEARS} years"
_SUSPECT_SHARE = 0.4  # a price below this share of the others' median may be a mistake
_FABRIC_MATTERS = 1.05  # an assumed fabric is worth a question if plain TCP would take this many times as long
_WORTH_ASKING = 0.01  # of the cost
_READING_LIMITS = 0.99  # of a step
_READING_MATTERS = 0.5  # of a step: with images twice as large, the GPUs would wait for the storage


@dataclass(frozen=True)
class Price:
    """One way to pay for an offer."""

    mode: str  # on_demand, spot or committed
    term_months: float | None
    per_gpu_hour: float


@dataclass(frozen=True)
class Bill:
    provider: str
    instance: str
    region: str
    gpu: str
    mode: str
    term_months: float | None
    price_per_gpu_hour: float
    instances: int  # paid for; a seller's minimum can make them more than pace.nodes
    fabric: str | None  # None on one node
    fabric_assumed: bool
    hours: float
    billed_hours: float  # at that price
    overrun_hours: float  # on demand, after a contract has ended
    overrun_factor: float  # their price over the contract's, or 0 if the run cannot go on by the hour
    compute_cost: float
    disk_cost: float
    object_storage_cost: float
    egress_cost: float
    between_regions_cost: float
    total_cost: float  # in cash, after any credit
    meets_deadline: bool  # in its mean hours; true if the team gave none
    offer: Offer = field(repr=False, compare=False)
    machine: Machine = field(repr=False, compare=False)
    pace: Pace = field(repr=False, compare=False)
    saving: Saving = field(repr=False, compare=False)
    run: Run = field(repr=False, compare=False)
    tariff: Tariff = field(repr=False, compare=False)
    fixed_cost: float = field(repr=False, compare=False)  # of storage and traffic, however short the run
    held_gpus: int = 0  # which cost nothing more; the price is then the mean over them and the rented ones
    credit_used: float = 0
    credits: tuple[Credit, ...] = field(default=(), repr=False, compare=False)

    @property
    def cost_before_credit(self) -> float:
        return self.total_cost + self.credit_used

    @property
    def cost_at_its_price(self) -> float:
        """The rent without any overrun. It is what a contract owes."""
        return self.billed_hours * self.gpus_paid * self.price_per_gpu_hour

    @property
    def storage_cost_per_hour(self) -> float:
        """What each hour of the run, billed or waiting, adds in disks, storage and traffic."""
        storage = self.disk_cost + self.object_storage_cost + self.egress_cost + self.between_regions_cost
        return (storage - self.fixed_cost) / self.hours

    @property
    def score(self) -> float:
        """The lower the better."""
        return self.total_cost + CREDIT_WEIGHT * self.credit_used

    @property
    def gpus_paid(self) -> float:
        return self.instances * self.offer.gpus

    @property
    def name(self) -> str:
        if self.mode == HELD:
            return f"the {self.gpu} that you hold"
        return offer_name(self.offer)


@dataclass(frozen=True)
class Market:
    bills: tuple[Bill, ...]  # cheapest first
    unfit: dict[str, list[Offer]]  # by reason
    notes: tuple[Note, ...]

    @property
    def barred(self) -> list[Offer]:
        """The team's offers that could run the job at some price, but for a requirement."""
        return [offer for reason in BARRED for offer in self.unfit.get(reason, [])]


class SpeedRangeNote(Note):
    """The range of hours that an unmeasured speed allows. A page that states the range itself can leave it out."""


class OwnNetworkStep(NextStep):
    """What the team would save by stating the network of the GPUs that it holds."""


def offer_name(offer: Offer) -> str:
    return f"{offer.provider} {offer.gpus:g} × {offer.gpu}"


def prices_of(offer: Offer) -> Iterator[Price]:
    if offer.on_demand_per_gpu_hour:
        yield Price("on_demand", None, offer.on_demand_per_gpu_hour)
    if offer.spot_per_gpu_hour:
        yield Price("spot", None, offer.spot_per_gpu_hour)
    for term in offer.commitments:
        yield Price("committed", term.term_months, term.per_gpu_hour)


def first_of_each(bills: Iterable[Bill], key: Callable[[Bill], Hashable]) -> list[Bill]:
    """The first bill for each value of `key`, in the order given."""
    first: dict[Hashable, Bill] = {}
    for bill in bills:
        first.setdefault(key(bill), bill)
    return list(first.values())


def _run_and_wait(scenario: Scenario, offer: Offer, mode: str, speed: Pace) -> tuple[Run, float]:
    """The run, and its hours of unbilled waiting for machines."""
    if mode == "spot":
        return spot_run(scenario, speed, offer.provider)
    return run_at(speed, saving_of(scenario, speed.nodes)), 0.0


def instances_paid(offer: Offer, job_gpus: int) -> int:
    """Enough for the job, and for the least that the seller rents."""
    gpus = max(job_gpus, offer.min_gpus or 0)
    return int(whole_instances(gpus=gpus, gpus_per_instance=offer.gpus))


def bill(scenario: Scenario, offer: Offer, price: Price, speed: Pace) -> Bill:
    machine = machine_of(scenario, offer)
    run, waiting_hours = _run_and_wait(scenario, offer, price.mode, speed)
    hours = run.hours + waiting_hours
    instances = instances_paid(offer, scenario.job.gpus)
    tariff = tariff_of(scenario, offer.provider)
    many_nodes = speed.nodes > 1
    factor = overrun_factor(scenario, offer, price.term_months, instances * offer.gpus)
    billed = float(hours_paid(run.hours, price.term_months, tariff, factor))
    overrun = max(run.hours - billed, 0) if factor else 0
    compute = (billed + factor * overrun) * instances * offer.gpus * price.per_gpu_hour
    extras = partial(_extras, scenario.storage, stored_gb(scenario), tariff, instances)
    disk, stored, egress, between = extras(hours)
    return Bill(
        provider=offer.provider,
        instance=offer.instance,
        region=offer.region,
        gpu=offer.gpu,
        mode=price.mode,
        term_months=price.term_months,
        price_per_gpu_hour=price.per_gpu_hour,
        instances=instances,
        fabric=machine.fabric.name if many_nodes else None,
        fabric_assumed=many_nodes and machine.fabric.assumed,
        hours=hours,
        billed_hours=billed,
        overrun_hours=overrun,
        overrun_factor=factor,
        compute_cost=compute,
        disk_cost=disk,
        object_storage_cost=stored,
        egress_cost=egress,
        between_regions_cost=between,
        total_cost=compute + disk + stored + egress + between,
        meets_deadline=hours <= (scenario.job.deadline_hours or math.inf) + _DUST_HOURS,
        offer=offer,
        machine=machine,
        pace=speed,
        saving=saving_of(scenario, speed.nodes),
        run=run,
        tariff=tariff,
        fixed_cost=sum(extras(0.0)),
    )


def with_credits(original: Bill, credits: Iterable[Credit]) -> Bill:
    """The bill once its provider's credits have paid what they can of the rent."""
    usable = credits_at(credits, original.provider)
    if not usable:
        return original
    paying_hours = max(original.billed_hours, original.hours) if original.term_months else original.hours
    used = float(credit_spent(usable, rent=original.compute_cost, hours=paying_hours))
    return replace(original, credits=usable, credit_used=used, total_cost=original.cost_before_credit - used)


def rebill(scenario: Scenario, original: Bill, speed: Pace) -> Bill:
    """The bill for the same offer and price at another pace."""
    price = Price(original.mode, original.term_months, original.price_per_gpu_hour)
    again = replace(bill(scenario, original.offer, price, speed), held_gpus=original.held_gpus)
    return with_credits(again, original.credits)


def with_a_fast_network(scenario: Scenario, original: Bill) -> Bill | None:
    """The bill if a seller that states no network named a fast one. None unless it was priced on an ordinary one."""
    offer = if_asked(scenario, original.offer)
    if offer is None:
        return None
    speed = pace(scenario, machine_of(scenario, offer))
    return rebill(scenario, replace(original, offer=offer), speed) if isinstance(speed, Pace) else None


@lru_cache(maxsize=4096)
def _extras(
    storage: Storage, kept_gb: float, tariff: Tariff, instances: int, hours: float
) -> tuple[float, float, float, float]:
    """Disks, object storage, egress and traffic between regions, for a run that lasts `hours`."""
    disk = storage_cost(
        gb=storage.disk_gb,
        price_per_gb_month=tariff.disk_per_gb_month,
        hours=hours,
        iops=storage.disk_iops,
        free_iops=tariff.free_iops,
        price_per_iops_month=tariff.disk_per_iops_month,
    )
    stored = storage_cost(
        gb=kept_gb,
        price_per_gb_month=tariff.object_per_gb_month,
        hours=hours + 24 * storage.keep_days,
    )
    between = storage.between_regions_gb_per_day * hours / 24 * tariff.between_regions_per_gb
    return instances * float(disk), float(stored), tariff.egress_cost(storage.egress_gb), between


def objection(scenario: Scenario, offer: Offer, price: Price, speed: Pace) -> str | None:
    """Why the job cannot be run at this price, if it cannot."""
    if reason := ruled_out(scenario.requirements, price.mode, price.term_months):
        return reason
    run, _ = _run_and_wait(scenario, offer, price.mode, speed)
    if run.hopeless:
        cause = "preemptions" if price.mode == "spot" else "failures"
        return f"so many {cause} that the job never ends"
    if run.hours > _LONGEST_YEARS * HOURS_PER_YEAR:
        return _TOO_LONG
    return None


def owes_too_much(requirements: Requirements, found: Bill) -> bool:
    limit = requirements.signing_budget
    is_signed_today = bool(found.term_months) and found.offer.is_signed_today
    return is_signed_today and limit is not None and found.cost_at_its_price > limit


def _pace_today(scenario: Scenario, offer: Offer) -> Pace | str:
    """The pace on an offer, or why the job cannot start on it today."""
    if offer.start_month > 0:
        return f"not available for another {count(offer.start_month, 'month')}"
    if offer.max_gpus and offer.max_gpus < instances_paid(offer, scenario.job.gpus) * offer.gpus:
        return f"at most {count(offer.max_gpus, 'GPU')} available"
    return pace(scenario, machine_of(scenario, offer))


def can_run(scenario: Scenario, offers: Iterable[Offer]) -> bool:
    """Whether one of these offers could start the job today. Requirements play no part."""
    return any(isinstance(_pace_today(scenario, offer), Pace) for offer in offers)


def _survey(scenario: Scenario, offers: tuple[Offer, ...]) -> tuple[tuple[Bill, ...], dict[str, list[Offer]]]:
    """The bills, cheapest first, and the offers that gave none, by reason, the commonest first."""
    bills = []
    unfit = defaultdict(list)
    for offer in offers:
        speed = _pace_today(scenario, offer)
        if isinstance(speed, str):
            unfit[speed].append(offer)
            continue
        for price in prices_of(offer):
            if reason := objection(scenario, offer, price, speed):
                unfit[reason].append(offer)
                continue
            found = bill(scenario, offer, price, speed)
            if owes_too_much(scenario.requirements, found):
                unfit[OWES_TOO_MUCH].append(offer)
            else:
                bills.append(found)
    bills.sort(key=lambda bill: bill.total_cost)
    commonest_first = sorted(unfit, key=lambda reason: len(unfit[reason]), reverse=True)
    return tuple(bills), {reason: unfit[reason] for reason in commonest_first}


def _reasons_text(unfit: dict[str, list[Offer]]) -> str:
    parts = []
    for reason, offers in unfit.items():
        places = dict.fromkeys(f"{offer.gpu} on line {offer.line} of {offer.file}" for offer in offers)
        parts.append(f"{reason}: {listed(places, most=3)}")
    return "; ".join(parts)


def refuse_the_job(scenario: Scenario) -> NoReturn:
    """For a job that no offer can run: the key or the lines to change."""
    _, unfit = _survey(scenario, scenario.loaded.offers)
    if unfit.keys() & BARRED:
        raise unmet_error(scenario.requirements, unfit)
    refuse_unknown(scenario, (offer.gpu for offer in scenario.loaded.offers))
    job = scenario.job
    fewest = fewest_gpus(workload_of(scenario), scenario.loaded.gpus.get(job.gpu))
    main_reason = next(iter(unfit), None)
    if fewest and fewest > job.gpus:
        advice = f"It needs {fewest} of {job.gpu}: set job.gpus, or try training.method: lora"
    elif _TOO_LONG in unfit:
        advice = "Check the size of the job and the checkpoint settings, or raise job.gpus"
    elif all(offer.start_month for offer in scenario.loaded.offers):
        advice = "Add a quote that starts today. Given job.deadline_hours, the memo and the chapter `project` can wait"
    elif main_reason == NO_CLUSTER:
        advice = "If a network joins those nodes, name it in the price sheet's fabric column. Or lower job.gpus"
    else:
        advice = "Add a quote that can run it, or check job.gpus and the memory, parallelism and checkpoint settings"
    problem = f"No offer can train {scenario.loaded.shape.name} on {count(job.gpus, 'GPU')}"
    raise InputError(f"{problem} ({_reasons_text(unfit)}). {advice}.")


def is_only_an_example(scenario: Scenario) -> bool:
    """Whether the team asked about its fleet, so that the job is the book's own and must stop nothing."""
    return demand_is_given(scenario) and not job_is_given(scenario)


def example_notes(scenario: Scenario) -> list[Note]:
    if not is_only_an_example(scenario):
        return []
    return [StandIn("You described no job, so this is only an example. Give job.model, job.gpus and job.tokens.")]


def _may_illustrate(scenario: Scenario, unfit: dict[str, list[Offer]]) -> bool:
    """Whether list prices may show the method, since no advice to this team could rest on them."""
    if is_only_an_example(scenario) or scenario.requirements.data_stays_on_site:
        return True
    refuse_unknown(scenario, (offer.gpu for offer in scenario.loaded.offers))
    return not job_is_described(scenario) and not unfit.keys() & BARRED


def check_tariffs(scenario: Scenario) -> None:
    providers = [offer.provider for offer in scenario.loaded.offers]
    providers += [holding.provider for holding in scenario.holdings or () if holding.provider]
    known = {"all", *map(provider_key, providers)}
    for name in scenario.tariffs or {}:
        if provider_key(name) not in known:
            names = listed(dict.fromkeys(providers), most=20)
            raise InputError(f"tariffs: no offer is from {name!r}. Remove it, or write one of these: {names}.")


def market(scenario: Scenario, offers: Iterable[Offer]) -> Market:
    """Every bill that these offers give, before any credit. If they give none, only an example is not refused."""
    return _market(with_offers(scenario, offers))


@remembered
def _market(scenario: Scenario) -> Market:
    check_tariffs(scenario)
    notes = [
        *example_notes(scenario),
        *scenario.loaded.notes,
        *conflicts(scenario),
        *renting_notes(scenario.requirements),
        *upload_notes(scenario, is_counted=False),
    ]
    bills, unfit = _survey(scenario, scenario.loaded.offers)
    if not bills and _may_illustrate(scenario, unfit):
        listed_bills, _ = _survey(scenario, scenario.loaded.list_offers)
        bills = tuple(bill for bill in listed_bills if not bill.fabric_assumed) or listed_bills
        text = f"No quote of yours can run this job ({_reasons_text(unfit)}), so it is only an example, at list prices."
        notes.append(StandIn(text))
    if not bills:
        refuse_the_job(scenario)
    return Market(bills, unfit, tuple(notes))


def from_provider(bills: list[Bill], provider: str, key: str, barred: list[Offer]) -> list[Bill]:
    """The bills of a provider that the team named under `key`. `barred` is the market's."""
    if chosen := [bill for bill in bills if provider_key(bill.provider) == provider_key(provider)]:
        return chosen
    problem = f"{provider!r} has no offer that can run the job"
    if any(provider_key(offer.provider) == provider_key(provider) for offer in barred):
        problem = f"your requirements rule out every quote of {provider!r} that can run the job"
    names = listed(dict.fromkeys(bill.provider for bill in bills), most=20)
    advice = f"Choose one of these providers: {names}" if bills else "No other provider has one, so remove that key"
    raise InputError(f"{key}: {problem}. {advice}.")


def unread_notes(offer: Offer) -> list[Note]:
    """For an offer that an answer uses. It is refused if it may be worse than it was read."""
    place = f"{offer.file}, line {offer.line}"
    if offer.may_be_worse:
        raise InputError(f"{place}: the answer would use {offer_name(offer)}. {' '.join(offer.may_be_worse)}")
    if not offer.unread:
        return []
    return [
        Note(f"We ignored some text in the quote for {offer_name(offer)} ({place}). Run gpucost inspect to see it.")
    ]


def low_price_notes(provider: str, gpu: str, price: float, rival_prices: list[float]) -> list[Note]:
    if len(rival_prices) < 2 or price >= _SUSPECT_SHARE * median_low(rival_prices):
        return []
    return [caution(f"{provider} asks far less than the others do for {gpu}. Check that the price is real.")]


def speed_notes(scenario: Scenario, bill: Bill) -> list[Note]:
    """What the price and the hours of a bill rest on."""
    notes = unread_notes(bill.offer)
    if bill.fabric_assumed and not was_timed_there(scenario, bill.offer):
        notes.append(_assumed_fabric_note(scenario, bill))
    notes += _unused_network_notes(scenario, bill)
    if bill.pace.basis != "measured":
        notes.append(_speed_range_note(bill))
        notes += _layout_notes(scenario, bill.pace)
        if bill.gpu in scenario.loaded.gpus and bill.gpu not in {*validated_gpus(), *measured_gpus(scenario.job)}:
            notes.append(Note(f"No published run checks our speed estimate for {bill.gpu}, so time a trial first."))
    reading_share = read_seconds(workload_of(scenario), scenario.data, bill.pace.nodes) / bill.pace.step_s
    is_a_guess = bill.pace.basis != "measured"
    is_default_storage = not scenario.data.stage_locally and not scenario.given("data.read_gbytes_per_s")
    if is_a_guess and is_default_storage and scenario.given("data.dataset_gb") and reading_share > _READING_LIMITS:
        text = (
            f"The GPUs wait for storage that we guess reads {scenario.data.read_gbytes_per_s:g} GB/s a node, so faster "
            "GPUs gain nothing. Set data.read_gbytes_per_s, or copy the data to each node with data.stage_locally."
        )
        notes.append(Condition(text))
    return notes + dataset_notes(scenario, may_bind=is_a_guess and reading_share > _READING_MATTERS)


def _unused_network_notes(scenario: Scenario, bill: Bill) -> Iterator[Note]:
    """Where the team's own network is slower than that of an offer which could be the same cluster."""
    own = own_fabric(scenario.network, bill.machine.gpus_per_node)
    may_be_ours = provider_key(scenario.job.provider or bill.provider) == provider_key(bill.provider)
    is_faster = own and bill.pace.nodes > 1 and bill.machine.fabric.bus_gbytes_per_s > own.bus_gbytes_per_s
    if may_be_ours and is_faster and bill.gpu == scenario.job.gpu:
        yield Condition(
            f"This counts on {bill.fabric}, and not on your slower network. If yours is that of {bill.name}, say so "
            "with job.provider, and give network.gpus_per_node as in the quote."
        )


def _layout_notes(scenario: Scenario, speed: Pace) -> Iterator[Note]:
    """The choices behind an estimate that a team would not expect."""
    if speed.stages > 1 and not scenario.training.pipeline_parallel:
        yield Note(f"We assume that the job is split into a pipeline of {speed.stages} stages.")
    batch_tokens = speed.tokens_per_gpu * scenario.job.gpus
    if batch_tokens > MOST_BATCH_TOKENS and not scenario.job.batch_samples:
        yield Note(
            f"We give each GPU one sample a step, which makes an unusually large batch of {large(batch_tokens)} "
            "tokens. If yours is smaller, set job.batch_samples."
        )


def renewal_text(bill: Bill) -> str:
    """For a job that outlasts its term."""
    terms = round(bill.billed_hours / HOURS_PER_MONTH / bill.term_months) if bill.term_months else 0
    sentences = []
    if terms > 1:
        sentences.append(f"The job needs {terms:,} contracts in a row. Check that you can renew at this price.")
    if bill.overrun_hours:
        sentences.append(
            f"The job should end about {duration(bill.overrun_hours)} after its contract, and the cost includes that "
            f"time on demand. Check that {bill.provider} will let you keep the nodes."
        )
    return " ".join(sentences)


def asking_notes(asked: Bill, cost: float, best_cost: float, currency: str) -> list[Note]:
    """The step of asking for a network that is not stated, if the job would then cost so much less than the best."""
    if cost > (1 - _WORTH_ASKING) * best_cost:
        return []
    worth = f"if it is InfiniBand, you save {money(best_cost - cost, currency)}"
    if asked.mode == HELD:
        return [OwnNetworkStep(f"Set network.fabric for your own GPUs: {worth}.")]
    return [NextStep(f"Ask {asked.provider} for its network: {worth}.")]


def _assumed_fabric_note(scenario: Scenario, bill: Bill) -> Note:
    nodes = "your nodes (network.fabric)" if bill.mode == HELD else f"{bill.provider}'s {bill.gpu} nodes"
    on_tcp = pace(scenario, replace(bill.machine, fabric=preset("TCP")))
    if is_fast(bill.machine.fabric) and not scenario.network.assumed_fabric and isinstance(on_tcp, Pace):
        slowdown = run_at(on_tcp, bill.saving).hours / run_at(bill.pace, bill.saving).hours
        if slowdown > _FABRIC_MATTERS:
            return Condition(
                f"This answer holds only if a fast network such as InfiniBand joins {nodes}, so check that: "
                f"on ordinary Ethernet the job would take {times(slowdown)} as long."
            )
    return Note(f"We do not know what network joins {nodes}, so we assume {bill.fabric}.")


def _speed_range_note(bill: Bill) -> Note:
    low, high = (duration(hours_at(bill.pace, bill.saving, chance)) for chance in (0.1, 0.9))
    expected = span(low, high) + (" before preemptions" if bill.mode == "spot" else "")
    source = "an estimate" if bill.pace.basis == "estimated" else "scaled from your measurement on other hardware"
    return SpeedRangeNote(f"The job's speed is {source}, so a run could well take {expected}.")


def _never_interrupted(scenario: Scenario, chosen: Bill) -> Bill:
    """A spot bill as if its machines were never taken back. Any other is unchanged."""
    if chosen.mode != "spot":
        return chosen
    return bill(scenario, chosen.offer, Price("on_demand", None, chosen.price_per_gpu_hour), chosen.pace)


def current_bill(scenario: Scenario, offers: Iterable[Offer]) -> tuple[Bill, tuple[Note, ...]]:
    """The offer that the team is taken to run on, with a note for each thing that the sheet lacks."""
    return _current_bill(with_offers(scenario, offers))


@remembered
def _current_bill(scenario: Scenario) -> tuple[Bill, tuple[Note, ...]]:
    job = scenario.job
    bills = list(_market(scenario).bills)
    notes = list(_market(scenario).notes)
    has_its_bills = any(provider_key(bill.provider) == provider_key(job.provider or "") for bill in bills)
    if job.provider and (has_its_bills or not is_only_an_example(scenario)):
        bills = from_provider(bills, job.provider, "job.provider", _market(scenario).barred)

    def drawbacks(bill: Bill) -> tuple[bool, bool, bool]:
        """The gravest first. Among equals the cheapest wins, since the bills come in that order."""
        return bill.mode != "on_demand", bill.gpu != job.gpu, bill.pace.basis != "measured"

    best = min(bills, key=drawbacks)
    if best.mode != "on_demand":
        terms = "spot" if best.mode == "spot" else "reserved"
        text = f"No offer that can run the job has an on-demand price, so we use the {terms} price of {best.name}."
        notes.append(Note(text))
    elif best.gpu != job.gpu:
        notes.append(Note(f"No on-demand offer of {job.gpu} can run the job, so we use {best.name}."))
    best = _never_interrupted(scenario, best)
    return best, (*notes, *speed_notes(scenario, best))


def quoted_price_notes(scenario: Scenario) -> list[Note]:
    """For the chapters that count neither credits nor held GPUs, and so price the job as it is quoted."""
    if not scenario.credits and not scenario.holdings:
        return []
    return [Note("These amounts use the quoted price. They ignore your credits and any GPUs that you own or reserve.")]


def modelled_bill(scenario: Scenario, offers: Iterable[Offer]) -> tuple[Scenario, Bill, tuple[Note, ...]]:
    """The team's offer, or a stand-in for it if its GPU has no specifications, with the scenario that priced it."""
    scenario = with_offers(scenario, offers)
    current, notes = _current_bill(scenario)
    if current.gpu in scenario.loaded.gpus:
        return scenario, current, (*notes, *quoted_price_notes(scenario))
    if not _specified_bills(scenario):
        scenario = scenario.replace({"job.provider": None, "prices": None, "tariffs": None, "credits": None})
    stand_in = min(_specified_bills(scenario), key=lambda bill: bill.mode != "on_demand")
    stand_in = _never_interrupted(scenario, stand_in)
    text = f"We have no specifications for {current.gpu}, so this chapter is only an example."
    text += f" It uses {stand_in.name}. To use your own GPU, {description_advice(current.gpu)}."
    return scenario, stand_in, (StandIn(text), *speed_notes(scenario, stand_in))


def _specified_bills(scenario: Scenario) -> list[Bill]:
    return [bill for bill in _market(scenario).bills if bill.gpu in scenario.loaded.gpus]
