"""The job's whole bill on every offer, and the offer that the team is taken to run on."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from gpucost._words import count, duration, listed, times
from gpucost.errors import InputError
from gpucost.formulas import HOURS_PER_MONTH, HOURS_PER_YEAR
from gpucost.formulas.billing import billed_hours, storage_cost, whole_instances
from gpucost.readers.fabrics import preset
from gpucost.readers.offers import Offer
from gpucost.scenario import Scenario, remembered
from gpucost.training.job import dataset_gb
from gpucost.training.layout import fewest_gpus
from gpucost.training.machines import Machine, machine_of, mismatch_notes
from gpucost.training.pace import Pace, conflicts, pace
from gpucost.training.requirements import renting_notes, ruled_out
from gpucost.training.run import Run, run_at, spot_run
from gpucost.training.saves import checkpoint_gb
from gpucost.training.step_model import likely_range, validated_gpus
from gpucost.training.tariffs import provider_key, tariff_of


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
    instances: int
    fabric: str | None  # None on one node
    fabric_assumed: bool
    hours: float
    billed_hours: float
    compute_cost: float
    disk_cost: float
    object_storage_cost: float
    egress_cost: float
    between_regions_cost: float
    total_cost: float
    offer: Offer = field(repr=False, compare=False)
    machine: Machine = field(repr=False, compare=False)
    pace: Pace = field(repr=False, compare=False)
    run: Run = field(repr=False, compare=False)

    @property
    def gpus_paid(self) -> float:
        return self.instances * self.offer.gpus

    @property
    def name(self) -> str:
        return offer_name(self.offer)


@dataclass(frozen=True)
class Market:
    bills: tuple[Bill, ...]  # cheapest first
    unfit: dict[str, list[Offer]]  # by reason
    notes: tuple[str, ...]


def offer_name(offer: Offer) -> str:
    return f"{offer.provider} {offer.gpus:g} × {offer.gpu}"


def prices_of(offer: Offer) -> Iterator[Price]:
    if offer.on_demand_per_gpu_hour:
        yield Price("on_demand", None, offer.on_demand_per_gpu_hour)
    if offer.spot_per_gpu_hour:
        yield Price("spot", None, offer.spot_per_gpu_hour)
    for term in offer.commitments:
        yield Price("committed", term.term_months, term.per_gpu_hour)


def bill(scenario: Scenario, offer: Offer, price: Price, speed: Pace) -> Bill:
    tariff, machine = tariff_of(scenario, offer.provider), machine_of(scenario, offer)
    run, waiting = spot_run(scenario, speed, offer.provider) if price.mode == "spot" else (run_at(scenario, speed), 0)
    hours = run.hours + waiting
    instances = int(whole_instances(gpus=scenario.job.gpus, gpus_per_instance=offer.gpus))
    term = price.term_months and price.term_months * HOURS_PER_MONTH
    billed = float(
        billed_hours(
            hours=run.hours,
            minimum_hours=term or tariff.minimum_minutes / 60,
            step_hours=term or tariff.step_seconds / 3600,
        )
    )
    compute = billed * instances * offer.gpus * price.per_gpu_hour
    disk, stored, egress, between = extras(scenario, offer.provider, instances, hours)
    return Bill(
        provider=offer.provider,
        instance=offer.instance,
        region=offer.region,
        gpu=offer.gpu,
        mode=price.mode,
        term_months=price.term_months,
        price_per_gpu_hour=price.per_gpu_hour,
        instances=instances,
        fabric=machine.fabric.name if instances > 1 else None,
        fabric_assumed=instances > 1 and machine.fabric.assumed,
        hours=hours,
        billed_hours=billed,
        compute_cost=compute,
        disk_cost=disk,
        object_storage_cost=stored,
        egress_cost=egress,
        between_regions_cost=between,
        total_cost=compute + disk + stored + egress + between,
        offer=offer,
        machine=machine,
        pace=speed,
        run=run,
    )


def rebill(scenario: Scenario, one: Bill, speed: Pace) -> Bill:
    return bill(scenario, one.offer, Price(one.mode, one.term_months, one.price_per_gpu_hour), speed)


@remembered
def extras(scenario: Scenario, provider: str, instances: int, hours: float) -> tuple[float, float, float, float]:
    """Disks, object storage, egress and traffic between regions, for a run that lasts `hours`."""
    tariff, storage = tariff_of(scenario, provider), scenario.storage
    disk = storage_cost(
        gb=storage.disk_gb,
        price_per_gb_month=tariff.disk_per_gb_month,
        hours=hours,
        iops=storage.disk_iops,
        free_iops=tariff.free_iops,
        price_per_iops_month=tariff.disk_per_iops_month,
    )
    stored = storage_cost(
        gb=dataset_gb(scenario) + scenario.checkpoint.kept * checkpoint_gb(scenario),
        price_per_gb_month=tariff.object_per_gb_month,
        hours=hours + 24 * storage.keep_days,
    )
    between = storage.between_regions_gb_per_day * hours / 24 * tariff.between_regions_per_gb
    return instances * float(disk), float(stored), tariff.egress_cost(storage.egress_gb), between


def _survey(scenario: Scenario, offers: tuple[Offer, ...]) -> tuple[tuple[Bill, ...], dict[str, list[Offer]]]:
    bills: list[Bill] = []
    unfit = defaultdict(list)
    for offer in offers:
        speed = pace(scenario, machine_of(scenario, offer))
        if isinstance(speed, str):
            unfit[speed].append(offer)
            continue
        for price in prices_of(offer):
            run = spot_run(scenario, speed, offer.provider)[0] if price.mode == "spot" else run_at(scenario, speed)
            if barred := ruled_out(scenario, price.mode, price.term_months):
                unfit[barred].append(offer)
            elif run.hopeless:
                unfit[f"so many {'interruptions' if price.mode == 'spot' else 'failures'} that it never ends"].append(
                    offer
                )
            else:
                bills.append(bill(scenario, offer, price, speed))
    return tuple(sorted(bills, key=lambda one: one.total_cost)), dict(unfit)


@remembered
def market(scenario: Scenario) -> Market:
    bills, unfit = _survey(scenario, scenario.loaded.offers)
    notes = [*scenario.loaded.notes, *conflicts(scenario), *renting_notes(scenario), *mismatch_notes(scenario)]
    if not bills:
        why = "; ".join(f"{reason}: {listed(dict.fromkeys(o.gpu for o in found))}" for reason, found in unfit.items())
        bills, _ = _survey(scenario, scenario.loaded.list_offers)
        if not bills:
            fewest = fewest_gpus(scenario, scenario.job.gpu)
            mend = "Check the job's memory, its layout and its checkpoints"
            if fewest and fewest > scenario.job.gpus:
                mend = f"It needs {fewest} of {scenario.job.gpu}: set job.gpus, or try training.method: lora"
            job = f"{scenario.loaded.shape.name} cannot be trained on {count(scenario.job.gpus, 'GPU')}"
            raise InputError(f"{job} of any offer ({why}). {mend}.")
        notes.append(f"No offer in your sheet can run this job ({why}), so the book's list prices were used instead.")
    known = {"all", *(provider_key(offer.provider) for offer in scenario.loaded.offers)}
    if unused := [name for name in scenario.tariffs or {} if provider_key(name) not in known]:
        notes.append(f"The tariffs for {listed(unused)} were not used: no offer has that provider.")
    return Market(bills, unfit, tuple(notes))


def from_provider(bills: list[Bill], provider: str, key: str) -> list[Bill]:
    if chosen := [one for one in bills if provider_key(one.provider) == provider_key(provider)]:
        return chosen
    names = listed(dict.fromkeys(one.provider for one in bills), most=20)
    raise InputError(f"{key}: {provider!r} has no offer that can run the job. These have: {names}.")


def speed_notes(scenario: Scenario, one: Bill) -> list[str]:
    """What the hours of a bill rest on."""
    notes = []
    if one.fabric_assumed:
        slow = pace(scenario, replace(one.machine, fabric=preset("TCP")))
        ratio = 1 if isinstance(slow, str) else run_at(scenario, slow).hours / run_at(scenario, one.pace).hours
        ask = f" Ask: on plain TCP the job would take {times(ratio)} as long." * (ratio > 1.05)
        notes.append(f"{one.name} names no fabric, so {one.fabric} between nodes was assumed.{ask}")
    if one.pace.basis != "measured":
        low, high = (duration(run_at(scenario, one.pace.scaled(f)).hours) for f in likely_range(one.pace.basis))
        steady = " before interruptions" * (one.mode == "spot")
        source = "an estimate" if one.pace.basis == "estimated" else "scaled from your measurement"
        notes.append(f"The speed is {source}. Going by published runs, expect {low} to {high}{steady}.")
    if one.gpu not in validated_gpus() and one.pace.basis != "measured":
        notes.append(f"No published run checks the model on {one.gpu}. Try that GPU before you rely on it.")
    return notes


@remembered
def current_bill(scenario: Scenario) -> tuple[Bill, tuple[str, ...]]:
    """The offer that the team is taken to run on, with a note for each thing that the sheet lacks."""
    bills, notes = list(market(scenario).bills), list(market(scenario).notes)
    if scenario.job.provider:
        bills = from_provider(bills, scenario.job.provider, "job.provider")
    best = min(
        bills, key=lambda one: (one.mode != "on_demand", one.gpu != scenario.job.gpu, one.pace.basis != "measured")
    )
    if best.mode != "on_demand":
        notes.append(f"No offer that fits has an on-demand price, so the {best.mode} price of {best.name} was used.")
        if best.mode == "spot":  # as if it were never taken back
            best = bill(scenario, best.offer, Price("on_demand", None, best.price_per_gpu_hour), best.pace)
    elif best.gpu != scenario.job.gpu:
        notes.append(f"No on-demand offer of {scenario.job.gpu} can run the job, so {best.name} was used.")
    if not scenario.given("job.runs_per_year") and scenario.job.runs_per_year * best.hours > HOURS_PER_YEAR:
        notes.append(
            f"Yearly amounts assume {scenario.job.runs_per_year:g} runs, more than one such cluster could finish in a "
            "year. "
            "Set job.runs_per_year."
        )
    return best, (*notes, *speed_notes(scenario, best))
