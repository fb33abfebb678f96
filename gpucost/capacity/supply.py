"""Each way to rent, priced for the work that one GPU of the team's demand does in an hour."""

from dataclasses import dataclass, field

from gpucost._words import listed, times
from gpucost.capacity.demand import profile
from gpucost.errors import InputError
from gpucost.formulas._checks import ceil
from gpucost.scenario import Scenario, remembered
from gpucost.training.bills import Bill, current_bill, market, spot_price_factor
from gpucost.training.machines import measured_on
from gpucost.training.pace import Pace, pace


@dataclass(frozen=True)
class Rate:
    provider: str
    gpu: str
    mode: str
    term_months: int | None
    price_per_gpu_hour: float  # as quoted
    speed: float  # of one of its GPUs, in the GPUs that demand is counted in
    effective_per_gpu_hour: float  # for one of those, and for spot after interruptions
    bill: Bill = field(repr=False, compare=False)

    @property
    def node_capacity(self) -> float:
        return self.bill.offer.gpus * self.speed

    @property
    def prepaid(self) -> float:
        return self.bill.offer.prepaid_fraction or 0


@dataclass(frozen=True)
class Supply:
    gpu: str  # in which demand is counted
    pace: Pace
    rates: tuple[Rate, ...]  # the best of each provider, GPU and way to pay; cheapest first
    left_out: tuple[Rate, ...]  # list prices of other GPUs
    on_demand: Rate
    spot: Rate | None  # if it is cheaper than on-demand
    notes: tuple[str, ...]


def _rates(scenario: Scenario, bills: tuple[Bill, ...], unit: Pace) -> list[Rate]:
    best: dict[tuple[object, ...], Rate] = {}
    for one in bills:
        speed = unit.step_s / one.pace.step_s
        price = one.price_per_gpu_hour / speed * (spot_price_factor(scenario, one) if one.mode == "spot" else 1)
        term = max(round(one.term_months), 1) if one.term_months else None
        key: tuple[object, ...] = (one.provider, one.gpu, one.mode, term, one.offer.prepaid_fraction if term else None)
        key += (one.offer.gpus if term else 0,)
        if key not in best or price < best[key].effective_per_gpu_hour:
            best[key] = Rate(one.provider, one.gpu, one.mode, term, one.price_per_gpu_hour, speed, price, one)
    kept: list[Rate] = []
    for rate in sorted(best.values(), key=lambda rate: (rate.effective_per_gpu_hour, rate.bill.offer.gpus)):
        if not any(_covers(cheaper, rate) for cheaper in kept):
            kept.append(rate)
    return kept


def _covers(cheaper: Rate, rate: Rate) -> bool:
    """A dearer commitment of the same kind is worth keeping only for its smaller nodes."""
    same = all(
        getattr(cheaper, name) == getattr(rate, name) for name in ("provider", "gpu", "mode", "term_months", "prepaid")
    )
    return same and cheaper.bill.offer.gpus <= rate.bill.offer.gpus


@remembered
def supply(scenario: Scenario) -> Supply:
    gpu, notes = scenario.demand.gpu or scenario.job.gpu, list(market(scenario).notes)
    unit = pace(scenario, measured_on(scenario, gpu))
    if isinstance(unit, str):
        if scenario.loaded.logs.demand or scenario.demand.baseline_gpus is not None:
            raise InputError(
                f"demand is counted in {gpu}, but the job cannot be priced on that GPU ({unit}), so other GPUs cannot "
                "be converted to it. Set demand.gpu, or describe a job that runs on it."
            )
        gpu, unit = current_bill(scenario)[0].gpu, current_bill(scenario)[0].pace
        notes.append(f"Demand is counted in {gpu}, on which the job fits.")
    every, list_offers = _rates(scenario, market(scenario).bills, unit), scenario.loaded.list_offers

    def counts(rate: Rate) -> bool:
        """A list price of another GPU is not a quote that the team holds, and its speed is a guess."""
        return rate.gpu == gpu or rate.bill.offer not in list_offers or rate.bill.pace.basis == "measured"

    rates = [rate for rate in every if counts(rate) or rate.gpu in (scenario.job.allowed_gpus or ())]
    on_demand = next((rate for rate in (*rates, *every) if rate.mode == "on_demand"), None)
    if on_demand is None:
        others = _rates(scenario, market(scenario.replace({"prices": None})).bills, unit)
        on_demand = min(others, key=lambda rate: (rate.mode != "on_demand", rate.gpu != gpu))
        notes.append(f"Your sheet has no on-demand price, so overflow is at the list price of {on_demand.bill.name}.")
    rates = rates if on_demand in rates else [*rates, on_demand]
    spot = next((rate for rate in rates if rate.mode == "spot"), None)
    if spot and spot.effective_per_gpu_hour >= on_demand.effective_per_gpu_hour:
        spot = None
    return Supply(gpu, unit, tuple(rates), tuple(r for r in every if r not in rates), on_demand, spot, tuple(notes))


def conversion_notes(scenario: Scenario, used: list[Rate | None]) -> list[str]:
    """What the rates in a plan rest on."""
    rates, gpu, notes = [rate for rate in used if rate], supply(scenario).gpu, []
    if guessed := {f"{r.gpu} at {r.speed:.2f}×" for r in rates if r.gpu != gpu and r.bill.pace.basis != "measured"}:
        notes.append(
            f"Other GPUs are converted to {gpu} by their estimated speed on your job: {listed(sorted(guessed))}."
        )
    if unknown := {f"{rate.bill.fabric} at {rate.provider}" for rate in rates if rate.bill.fabric_assumed}:
        notes.append(f"Where an offer names no fabric, one was assumed: {listed(sorted(unknown))}.")
    return notes


def spare_gpu_notes(scenario: Scenario) -> list[str]:
    """Overflow is priced by the GPU, which flatters a team that is small beside an instance."""
    rate, demand = supply(scenario).on_demand, profile(scenario)
    ratio = float(ceil(demand.levels / rate.node_capacity) @ demand.shares) * rate.node_capacity / demand.mean
    return [
        f"Renting is priced by the GPU, but {rate.provider} rents {rate.bill.offer.gpus:g} at a time. If the spare "
        "ones "
        f"sit idle it costs {times(ratio)} as much, and a smaller instance may be the better buy."
    ] * (ratio > 1.25 and rate.bill.offer.gpus > 1)
