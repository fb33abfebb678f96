"""The earlier decision: what it signed, and what it expected."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

from pydantic import TypeAdapter, ValidationError

from gpucost._notes import Note, caution
from gpucost._words import listed
from gpucost.capacity.holdings import Step
from gpucost.capacity.inputs import renting_situation, situation_of, written_holdings
from gpucost.capacity.outlook import Band, MainContract, Outlook, outlook_of
from gpucost.capacity.plans import Trial
from gpucost.capacity.search import as_written
from gpucost.errors import InputError
from gpucost.formulas import HOURS_PER_MONTH
from gpucost.scenario import Scenario
from gpucost.scenario.fields import SIZES_OF_DEMAND
from gpucost.scenario.records import HeldGpus, PlannedStep
from gpucost.scenario.stored import StoredRun, open_results, recomputable
from gpucost.training.rates import gpu_speed

UNKNOWN = float("nan")

_RECOMPUTED = Note(
    "The earlier results have no monthly figures, so we recalculated them with today's model, for what was signed then."
)
_BY_YEAR = Note(
    "The earlier results have no monthly figures, and their input files are gone or changed. So the planned cost is "
    "the first year's cash spread evenly, and hours beyond the contract are priced at today's on-demand price."
)
ONLY_AN_EXAMPLE = caution("The earlier scenario gave no demand, so the plan under review was only an example.")


@dataclass(frozen=True, kw_only=True)
class Earlier:
    since: date
    demand_gpu: str
    outlook: Outlook  # NaN for what the results do not say
    held: tuple[HeldGpus, ...]  # before that decision
    steps: tuple[Step, ...]  # that it advised, then or for later
    listed: tuple[HeldGpus, ...] = ()  # in its scenario, which may already have been out of date
    held_by_the_team: tuple[HeldGpus, ...] | None = None  # if this was one of several workloads
    steps_of_others: tuple[Step, ...] = ()
    has_inference: bool = False  # its demand included the inference pool
    notes: tuple[Note, ...] = ()

    @property
    def signed(self) -> list[Step]:
        return [step for step in self.steps if step.signed_month == 0]


@contextmanager
def refusing_damage() -> Iterator[None]:
    try:
        yield
    except (ValidationError, KeyError):
        raise InputError("review.results is damaged. Use the file as gpucost build wrote it.") from None


def since_of(scenario: Scenario, stored: StoredRun) -> date:
    since = scenario.review.since or stored.built_on
    if since is None:
        raise InputError("review.results does not say when it was built. Give review.since, as in 2026-10-01.")
    return since


def holdings_of(items: Any) -> tuple[HeldGpus, ...]:
    return tuple(HeldGpus(**item) for item in items or ())


def holding_of(step: Step) -> HeldGpus:
    """With the price that is still to be paid."""
    from_then: dict[str, Any] = {"gpu": step.gpu, "gpus": step.gpus, "start_month": step.start_month}
    from_then["months_left"] = step.start_month + step.term_months
    if step.action == "buy" or step.is_owned:
        running_cost = step.price * step.gpus * HOURS_PER_MONTH if step.action == "keep" else step.cost_per_month
        return HeldGpus(kind="owned", provider=step.provider, cost_per_month=round(running_cost, 2), **from_then)
    price = round(step.price * (1 - step.prepaid_fraction), 4)
    return HeldGpus(kind="committed", provider=step.provider, price_per_gpu_hour=price, **from_then)


def held_by_the_team(stored: StoredRun) -> tuple[HeldGpus, ...]:
    """What it listed at the top level, unless it left that to a review or a bill, whose findings are in its plans."""
    at_the_top = holdings_of(stored.value("holdings"))
    workloads = stored.decision.get("workloads")
    if at_the_top and (workloads or not stored.value("review.results")):  # out-of-date ones were refused
        return at_the_top
    steps = []
    for plan in workloads or [stored.decision["capacity"]]:
        if not listed_under(stored, plan.get("name")):
            steps += [step for step in plan.get("steps", ()) if step["action"] == "keep"]
    kept = tuple(map(holding_of, TypeAdapter(list[Step]).validate_python(steps)))
    return at_the_top if _sizes_and_ends(kept) == _sizes_and_ends(at_the_top) else kept


def _sizes_and_ends(holdings: Iterable[HeldGpus]) -> list[tuple[int, int]]:
    return sorted((item.gpus, item.months_left) for item in holdings if item.months_left)


def listed_under(stored: StoredRun, workload: str | None) -> tuple[HeldGpus, ...]:
    """The holdings that were written under one workload."""
    workloads = stored.value("workloads") or {}
    return holdings_of(workloads.get(workload, {}).get("holdings"))


def signatures_of(entries: Iterable[dict[str, Any]]) -> tuple[Step, ...]:
    """The contracts and purchases of some stored plans."""
    steps = TypeAdapter(list[Step]).validate_python([step for entry in entries for step in entry["steps"]])
    return tuple(step for step in steps if step.action in ("commit", "buy"))


def earlier_of(scenario: Scenario) -> Earlier:
    assert scenario.review.results
    stored = open_results(scenario.review.results)
    since = since_of(scenario, stored)
    if stored.currency != scenario.currency:
        raise InputError(f"review.results is in {stored.currency}, so set currency: {stored.currency} to review it.")
    with refusing_damage():
        if stored.decision.get("workloads"):
            return _of_a_workload(stored, since, scenario.loaded.inputs.part.name)
        earlier = _as_stated(stored, since) if "outlook" in stored.decision else _unstated(scenario, stored, since)
    earlier = replace(earlier, has_inference=bool(stored.value("demand.include_inference")))
    if not any(map(stored.value, SIZES_OF_DEMAND)):
        return replace(earlier, notes=(*earlier.notes, ONLY_AN_EXAMPLE))
    return earlier


def _of_a_workload(stored: StoredRun, since: date, name: str) -> Earlier:
    """The fleet of the same name. A team that had only its inference pool beside one fleet need not name that."""
    fleets = {entry["name"]: entry for entry in stored.decision["workloads"] if "outlook" in entry}
    name = name or ("" if stored.value("workloads") else "training")
    if name not in fleets:
        raise InputError(
            f"review.results has these workloads to review: {listed(fleets) or 'none'}. Give one of them a demand.file "
            "under workloads, and set workload to its name."
        )
    fleet = fleets[name]
    return replace(
        _stated(fleet, fleet, holdings_of(fleet["holdings"]), since),
        listed=listed_under(stored, name),
        held_by_the_team=held_by_the_team(stored),
        steps_of_others=signatures_of(entry for entry in stored.decision["workloads"] if entry is not fleet),
    )


def _as_stated(stored: StoredRun, since: date) -> Earlier:
    earlier = _stated(stored.decision, stored.decision["capacity"], held_by_the_team(stored), since)
    return replace(earlier, listed=holdings_of(stored.value("holdings")))


def _stated(fleet: dict[str, Any], plan: dict[str, Any], held: tuple[HeldGpus, ...], since: date) -> Earlier:
    return Earlier(
        since=since,
        demand_gpu=fleet["demand_gpu"],
        outlook=TypeAdapter(Outlook).validate_python(fleet["outlook"]),
        held=held,
        steps=signatures_of([plan]),
    )


def _unstated(scenario: Scenario, stored: StoredRun, since: date) -> Earlier:
    """Of the first release, which names one contract and a number of GPUs to buy."""
    plan = stored.decision["capacity"]
    steps = []
    if plan["committed_gpus"]:
        steps.append(_first_contract(plan))
    if plan["owned_gpus"]:
        steps.append(_first_purchase(stored))
    demand_gpu = stored.value("demand.gpu") or stored.value("job.gpu")

    then = recomputable(stored)
    if then:
        outlook = outlook_of(_signing(then.replace({"demand.gpu": demand_gpu}), steps))
        note = _RECOMPUTED
    elif plan["owned_gpus"]:
        raise InputError(
            "review.results is from version 0.1, which did not separate buying servers from renting. Put the files "
            "that it was built from beside it, unchanged, so that we can recalculate it."
        )
    else:
        outlook = _from_cash(scenario, plan, steps, stored.value("money.horizon_months"))
        note = _BY_YEAR
    if outlook.contract and plan["committed_gpus"]:
        steps[0] = replace(steps[0], price=outlook.contract.price_per_gpu_hour)
    return Earlier(
        since=since,
        demand_gpu=demand_gpu,
        outlook=outlook,
        held=(),
        steps=tuple(steps),
        notes=(note,),
    )


def _first_contract(plan: dict[str, Any]) -> Step:
    """Its price is 0 where `signed_for` includes servers."""
    gpu_hours = plan["committed_gpus"] * plan["term_months"] * HOURS_PER_MONTH
    return Step(
        month=0,
        action="commit",
        provider=plan["provider"],
        gpu=plan["gpu"],
        gpus=plan["committed_gpus"],
        term_months=round(plan["term_months"]),
        signed_month=0,
        start_month=0,
        price=0 if plan["owned_gpus"] else plan["signed_for"] / gpu_hours,
    )


def _first_purchase(stored: StoredRun) -> Step:
    life = stored.value("owned.life_months")
    return Step(
        month=0,
        action="buy",
        provider=None,
        gpu=stored.value("owned.gpu") or stored.value("job.gpu"),
        gpus=stored.decision["capacity"]["owned_gpus"],
        term_months=round(life[1] if isinstance(life, list) else life),
        signed_month=0,
        start_month=stored.value("owned.delivery_months") or 0,
        price=0,
    )


def _signing(then: Scenario, steps: list[Step]) -> Trial:
    """What was advised, whatever today's model would have advised."""
    written = []
    for step in steps:
        terms: dict[str, Any] = {"action": step.action, "gpu": step.gpu, "gpus": step.gpus}
        if step.action == "commit":
            terms |= {"provider": step.provider, "term_months": step.term_months}
            terms["price_per_gpu_hour"] = step.price or None
        written.append(PlannedStep(**terms))
    situation = situation_of(then)
    return Trial(situation, as_written(situation, written_holdings(then, written, "review.results")))


def _from_cash(scenario: Scenario, plan: dict[str, Any], steps: list[Step], horizon: int) -> Outlook:
    """The first year alone, with what was prepaid spread over its term."""
    term = steps[0].term_months if steps else 12
    months = min(term, 12, horizon)
    monthly = (plan["cash_by_year"][0] - plan["paid_today"]) / min(horizon, 12) + plan["paid_today"] / term
    contract = None
    contract_gpus = 0.0
    if steps:
        contract = MainContract(
            provider=plan["provider"],
            gpu=plan["gpu"],
            gpus=steps[0].gpus,
            term_months=term,
            price_per_gpu_hour=steps[0].price,
            speed=gpu_speed(scenario, plan["gpu"]) or 1,
            node_gpus=min(steps[0].gpus, 8),
        )
        contract_gpus = contract.gpus * contract.speed
    unknown = [UNKNOWN] * months
    on_demand = [renting_situation(scenario).usual_on_demand.effective_per_gpu_hour] * months
    return Outlook(
        gpus=Band(unknown, unknown, unknown),
        cost=Band([monthly] * months, unknown, unknown),
        owned_gpus=[0] * months,
        contract_gpus=[contract_gpus] * months,
        contract_cost=[plan["signed_for"] / term] * months,
        idle_cost=unknown,
        on_demand_per_gpu_hour=on_demand,
        spot_per_gpu_hour=on_demand,
        spot_fraction=0,
        contract=contract,
    )
