"""The job in hand beside a fleet: where it fits, how to rent it, and what stands in its way."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from gpucost._notes import Note
from gpucost._words import chance, count, duration, money, percent, times
from gpucost.capacity.holdings import Source, Step
from gpucost.capacity.owning import Server
from gpucost.capacity.plans import CapacityPlan, Trial
from gpucost.chapters import spot
from gpucost.scenario import Scenario
from gpucost.scenario.model import demand_is_given
from gpucost.training.bills import Bill, can_run, market
from gpucost.training.job import is_project, job_is_given
from gpucost.training.machines import ONE_NODE, Machine, machine_of
from gpucost.training.pace import TOLERATED, Pace, pace
from gpucost.training.plans import Plan
from gpucost.training.rates import Rate
from gpucost.training.run import Run, best_interval, hours_at, run_at
from gpucost.training.saves import saving_of
from gpucost.training.tryouts import Tryout, is_named

_CONSTRAINTS = ("fabric", "checkpoint_storage", "data_location", "deadline")
# The severities of hard limits, which rank above any share.
_DATA_MUST_STAY = 2
_LATE_ON_WHAT_IS_SIGNED = 2.5
_LATE_ON_EVERY_PLAN = 3


@dataclass(frozen=True)
class Check:
    constraint: str  # fabric, checkpoint_storage, data_location or deadline
    binds: bool
    severity: float  # the share of time or money that it takes; over 1 for a hard limit
    finding: str


@dataclass(frozen=True)
class Place:
    """Somewhere that the job may run."""

    name: str
    gpus: float
    machine: Machine
    pace: Pace
    run: Run
    best_interval_hours: float  # between checkpoints


@dataclass(frozen=True, kw_only=True)
class Rental:
    """The job rented by itself, as the chapter on spot finds it."""

    best: Plan
    plans: Sequence[Plan]
    bills: Sequence[Bill]  # of every quote
    place: Place  # of the best plan
    deadline_hours: float
    trial: Tryout | None
    notes: Sequence[Note]


@dataclass(frozen=True, kw_only=True)
class Job:
    is_given: bool  # or it is the book's example
    held: Step | None  # the longest holding on which it fits
    places: list[Place]  # that are signed today and can run it, the main one first
    rental: Rental | None  # None for a team that may not rent


def job_in_hand(scenario: Scenario, plan: CapacityPlan) -> Job | None:
    """The book's example job is spoken of only beside the book's example demand."""
    if demand_is_given(scenario) and not job_is_given(scenario):
        return None
    if only_runs_otherwise(scenario):
        return None
    on_site = scenario.requirements.data_stays_on_site
    # A holding names no machine, so only GPUs of the team's usual type are known to run the job.
    usual = [step for step in plan.kept if step.gpu == plan.trial.situation.unit_gpu and not step.start_month]
    fitting = [step for step in usual if step.gpus >= scenario.job.gpus and not (on_site and step.provider)]
    return Job(
        is_given=job_is_given(scenario),
        held=max(fitting, key=lambda step: step.term_months, default=None),
        places=_signed_places(scenario, plan.trial),
        rental=None if on_site else rental_of(scenario),
    )


def only_runs_otherwise(scenario: Scenario) -> bool:
    """Whether it is a project that no quote can start as it is written. It may wait, or take another size."""
    may_rent = not scenario.requirements.data_stays_on_site
    return may_rent and is_project(scenario) and not can_run(scenario, scenario.loaded.offers)


def rental_of(scenario: Scenario) -> Rental:
    found = spot.best_way(scenario)
    bill = found.best.bill
    interval = best_interval(bill.pace, bill.saving)
    return Rental(
        best=found.best,
        plans=found.plans,
        bills=market(scenario, scenario.loaded.offers).bills,
        place=Place(
            f"{bill.name} on spot" if bill.mode == "spot" else bill.name,
            scenario.job.gpus,
            bill.machine,
            bill.pace,
            bill.run,
            interval,
        ),
        deadline_hours=found.deadline_hours,
        trial=found.trial,
        notes=spot.notes(scenario, found),
    )


def _signed_places(scenario: Scenario, trial: Trial) -> list[Place]:
    places = []
    today = trial.policy.today
    for source in sorted(today, key=lambda source: source != trial.policy.main_source):
        if isinstance(source, Server):
            name = "your servers"
            node = source.machine
        else:
            name = source.name
            node = machine_of(scenario, source.offer)
        speed = pace(scenario, node)
        if isinstance(speed, Pace):
            saving = saving_of(scenario, speed.nodes)
            gpus = sum(nodes * other.node_gpus for other, nodes in today.items() if _are_one_cluster(source, other))
            places.append(Place(name, gpus, node, speed, run_at(speed, saving), best_interval(speed, saving)))
    return places


def _are_one_cluster(source: Source, other: Source) -> bool:
    """Contracts of different terms for the same machines are."""
    return source == other or (isinstance(source, Rate) and isinstance(other, Rate) and source.name == other.name)


def checks(scenario: Scenario, trial: Trial, job: Job | None) -> tuple[Check, ...]:
    """The worst finding of each kind, on what is signed and on what the job would rent. The most severe is first."""
    found = []
    if scenario.requirements.data_stays_on_site:
        found.append(Check("data_location", True, _DATA_MUST_STAY, "the data may not leave the site"))
    if job:
        found += _job_checks(scenario, job)
    else:
        found += [Check(constraint, False, 0, "no job was priced to check it on") for constraint in _CONSTRAINTS]
    if "data" in trial.ledger.payments:
        share = float(trial.ledger.payments["data"].sum() / max(trial.ledger.cash.sum(), 1e-9))
        found.append(_share("data_location", share, "moving and storing the data takes", "of what you pay"))

    worst: dict[str, Check] = {}
    for check in sorted(found, key=lambda check: (not check.binds, -check.severity)):
        worst.setdefault(check.constraint, check)
    return tuple(worst.values())


def _job_checks(scenario: Scenario, job: Job) -> list[Check]:
    places = list(job.places)
    found = [_late_on(scenario, place) for place in places if place.gpus >= scenario.job.gpus]
    if job.rental:
        places.append(job.rental.place)
        found = [_deadline(scenario, job.rental), *found, *_cheapest_row(job.rental)]
    for place in places:
        run = place.run
        found += [
            _fabric(scenario, place),
            _share("checkpoint_storage", run.saves / run.hours, "checkpoints take", f"of the run on {place.name}"),
            _share(
                "data_location", run.data_waits / run.hours, "waiting for data takes", f"of the run on {place.name}"
            ),
        ]
    return found


def _share(constraint: str, share: float, before: str, after: str) -> Check:
    return Check(constraint, share > TOLERATED, share, f"{before} {percent(share)} {after}")


def _fabric_name(machine: Machine) -> str:
    return f"{machine.fabric.name} (assumed)" if machine.fabric.assumed else machine.fabric.name


def _fabric(scenario: Scenario, place: Place) -> Check:
    if place.pace.nodes == 1:
        return Check("fabric", False, 0, "the job is on one node")
    ideal = pace(scenario, replace(place.machine, fabric=ONE_NODE))
    if isinstance(ideal, str) or not place.pace.layout:
        return Check("fabric", False, 0, "we have no model of the network for this GPU")
    where = f"of a step on {place.name}, with {_fabric_name(place.machine)}"
    return _share("fabric", max(1 - ideal.step_s / place.pace.step_s, 0), "waiting for the network takes", where)


def _cheapest_row(rental: Rental) -> list[Check]:
    """If the lowest hourly price for the job's GPU loses because of its fabric."""
    ours = rental.best.bill
    alike = [bill for bill in rental.bills if (bill.gpu, bill.mode) == (ours.gpu, ours.mode)]
    row = min(alike, key=lambda bill: (bill.price_per_gpu_hour, bill.total_cost), default=ours)
    slower = row.pace.step_s / ours.pace.step_s
    if slower <= 1 + TOLERATED or row.pace.network_s <= ours.pace.network_s or row.pace.nodes == 1:
        return []
    finding = f"{row.name} is cheaper by the hour, but takes {times(slower)} as long on {_fabric_name(row.machine)}"
    return [Check("fabric", True, 1 - 1 / slower, finding)]


def _deadline(scenario: Scenario, rental: Rental) -> Check:
    if scenario.job.deadline_hours is None:
        return Check("deadline", False, 0, "the job has no deadline")
    best = rental.best
    risk = scenario.spot.accepted_risk
    limit = duration(rental.deadline_hours)
    if best.late_chance > risk:
        late_chance = chance(best.late_chance, best.trials)
        finding = f"even on {best.bill.name}, the chance of missing the deadline of {limit} is {late_chance}"
        return Check("deadline", True, _LATE_ON_EVERY_PLAN, finding)
    considered = [plan for plan in rental.plans if plan.gpu == best.gpu or is_named(scenario.job, plan.gpu)]
    too_risky = [plan for plan in considered if plan.late_chance > risk]
    late = min(too_risky, key=lambda plan: plan.cost.mean, default=best)
    forgone = max(1 - late.cost.mean / best.cost.mean, 0) if best.cost.mean else 0
    if forgone <= TOLERATED:
        return Check("deadline", False, forgone, f"meeting the deadline of {limit} costs little or nothing")
    way = "spot" if late.bill.mode == "spot" else "the run"
    finding = (
        f"{way} on {late.bill.name} would cost {money(late.cost.mean, scenario.currency)}, but its chance of missing "
        f"the deadline of {limit} is {chance(late.late_chance, late.trials)}"
    )
    return Check("deadline", True, forgone, finding)


def _late_on(scenario: Scenario, place: Place) -> Check:
    limit = scenario.job.deadline_hours
    taken = f"on {place.name} the job takes {duration(place.run.hours)}"
    if limit is None:
        return Check("deadline", False, 0, f"{taken}, and has no deadline")
    on_time_share = min(max(1 - scenario.spot.accepted_risk, 0.001), 0.999)
    slow_hours = hours_at(place.pace, saving_of(scenario, place.pace.nodes), on_time_share)
    late = slow_hours > limit
    if late and place.run.hours <= limit:
        taken += f", or {duration(slow_hours)} if it is slower than estimated"
    if scenario.requirements.data_stays_on_site and scenario.owned.delivery_months:
        late = True
        taken += f", after {count(scenario.owned.delivery_months, 'month')} for delivery"
    severity = _LATE_ON_WHAT_IS_SIGNED if late else 0
    return Check("deadline", late, severity, f"{taken}, and the deadline is {duration(limit)}")
