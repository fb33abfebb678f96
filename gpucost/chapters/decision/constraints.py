"""What stands between the team and the cheapest row: the fabric, checkpoints, the data's place or the deadline."""

from dataclasses import dataclass, replace

from gpucost._words import count, duration, money, percent, times
from gpucost.capacity.cash import Fleet, cash, mostly_owned, signed_gpus
from gpucost.capacity.futures import likely
from gpucost.capacity.owning import server
from gpucost.chapters import spot
from gpucost.chapters._json import private
from gpucost.scenario import Scenario
from gpucost.training.bills import market
from gpucost.training.machines import ONE_NODE, Machine
from gpucost.training.pace import TOLERATED, Pace, pace
from gpucost.training.run import Run, run_at


@dataclass(frozen=True)
class Check:
    constraint: str  # fabric, checkpoint_storage, data_location or deadline
    binds: bool
    severity: float = private()  # the share of time or money that it takes; over 1 for a hard limit
    finding: str = ""


@dataclass(frozen=True)
class Place:
    """Somewhere that the job may run."""

    name: str
    gpus: float
    machine: Machine
    pace: Pace
    run: Run


def signed_places(scenario: Scenario, fleet: Fleet) -> list[Place]:
    """What a plan owns and what it commits to, the larger first."""
    places = []
    if fleet.servers:
        own = server(scenario)
        places.append(
            Place("your servers", fleet.servers * own.gpus, own.machine, own.pace, run_at(scenario, own.pace))
        )
    if fleet.rate and signed_gpus(scenario, fleet):
        one = fleet.rate.bill
        places.append(Place(one.name, signed_gpus(scenario, fleet), one.machine, one.pace, one.run))
    return places if mostly_owned(scenario, fleet) else places[::-1]


def checks(scenario: Scenario, fleet: Fleet) -> tuple[Check, ...]:
    """The worst finding of each kind, on what is signed and on what the job would rent. The most severe is first."""
    one, signed = spot.study(scenario).best.bill, signed_places(scenario, fleet)
    found = [_late_on(scenario, place, fleet) for place in signed if place.gpus >= scenario.job.gpus]
    for place in signed + [Place(one.name, scenario.job.gpus, one.machine, one.pace, one.run)] * fleet.rents:
        run = place.run
        found += [
            _fabric(scenario, place),
            _share("checkpoint_storage", run.saves / run.hours, "saves take", f"of the run on {place.name}"),
            _share("data_location", run.data_waits / run.hours, "waits for data take", f"of the run on {place.name}"),
        ]
    if fleet.rents:
        paid = {name: float(flow.sum()) for name, flow in cash(scenario, fleet, likely(scenario)).items()}
        feeding = _share(
            "data_location", paid.get("data", 0) / sum(paid.values()), "reaching the data takes", "of the cash"
        )
        found = [_deadline(scenario), *found, feeding, *_cheapest_row(scenario)]
    else:
        found.append(Check("data_location", True, 2, "the data may not leave the site"))
    worst: dict[str, Check] = {}
    for check in sorted(found, key=lambda check: (not check.binds, -check.severity)):
        worst.setdefault(check.constraint, check)
    return tuple(worst.values())


def _share(constraint: str, share: float, before: str, after: str) -> Check:
    return Check(constraint, share > TOLERATED, share, f"{before} {percent(share)} {after}")


def _fabric_name(machine: Machine) -> str:
    return machine.fabric.name + " (assumed)" * machine.fabric.assumed


def _fabric(scenario: Scenario, place: Place) -> Check:
    speed, ideal = place.pace, pace(scenario, replace(place.machine, fabric=ONE_NODE))
    if speed.nodes == 1 or isinstance(ideal, str) or not speed.layout:
        return Check(
            "fabric", False, 0, "the job is on one node" if speed.nodes == 1 else "it is not modelled for this GPU"
        )
    where = f"of a step on {place.name}, with {_fabric_name(place.machine)}"
    return _share("fabric", max(1 - ideal.step_s / speed.step_s, 0), "waits for the fabric take", where)


def _cheapest_row(scenario: Scenario) -> list[Check]:
    """If the lowest hourly price for the job's GPU loses because of its fabric."""
    ours = spot.study(scenario).best.bill
    alike = [one for one in market(scenario).bills if (one.gpu, one.mode) == (ours.gpu, ours.mode)]
    row = min(alike, key=lambda one: (one.price_per_gpu_hour, one.total_cost))
    slower = row.pace.step_s / ours.pace.step_s
    finding = f"{row.name} is cheaper by the hour, but takes {times(slower)} as long on {_fabric_name(row.machine)}"
    binds = slower > 1 + TOLERATED and row.pace.network_s > ours.pace.network_s and row.pace.nodes > 1
    return [Check("fabric", True, 1 - 1 / slower, finding)] * binds


def _deadline(scenario: Scenario) -> Check:
    result, risk = spot.study(scenario), scenario.spot.accepted_risk
    best, limit = result.best, duration(result.deadline_hours) + " (assumed)" * (scenario.job.deadline_hours is None)
    if best.late_chance > risk:
        return Check("deadline", True, 3, f"no offer finishes within {limit}")
    late = min((plan for plan in result.plans if plan.late_chance > risk), key=lambda p: p.cost.mean, default=best)
    forgone = max(1 - late.cost.mean / best.cost.mean, 0)
    if forgone <= TOLERATED:
        return Check("deadline", False, forgone, f"meeting {limit} costs little or nothing")
    way = "spot" if late.bill.mode == "spot" else "the run"
    return Check(
        "deadline",
        True,
        forgone,
        f"{way} on {late.bill.name} would cost {money(late.cost.mean, scenario.currency)}, but its chance of missing "
        f"{limit} is {percent(late.late_chance)}",
    )


def _late_on(scenario: Scenario, place: Place, fleet: Fleet) -> Check:
    limit, taken = scenario.job.deadline_hours, f"on {place.name} the job takes {duration(place.run.hours)}"
    if limit is None:
        return Check("deadline", False, 0, f"{taken}, and has no deadline")
    wait = 0 if fleet.rents else scenario.owned.delivery_months
    late = bool(wait or place.run.hours > limit)
    delivery = f", after {count(wait, 'month')} for delivery" * bool(wait)
    return Check("deadline", late, 2.5 * late, f"{taken}{delivery}, against {duration(limit)}")
