"""From a scenario to its situation, and to the holdings that it states."""

import math
from collections.abc import Sequence
from dataclasses import replace

from gpucost._words import count, listed
from gpucost.capacity.demand import forecast_scale, profile
from gpucost.capacity.demand_notes import check_bill_is_all_the_work
from gpucost.capacity.feeds import routes
from gpucost.capacity.futures import (
    GROWTH,
    LEVEL,
    LIFE,
    POWER,
    RENTS,
    RESALE,
    SPEEDS,
    STAFF,
    Uncertainty,
    triangle_with,
)
from gpucost.capacity.holdings import Holding, Kept
from gpucost.capacity.market import market_rates
from gpucost.capacity.owning import RUNNING_COSTS, Server, power_price, servers_are_on_offer, servers_of, site_of
from gpucost.capacity.payments import payments_of
from gpucost.capacity.situation import Credit, Limits, Situation
from gpucost.capacity.slips import check_demand, check_money, check_owning
from gpucost.errors import InputError
from gpucost.formulas import HOURS_PER_YEAR
from gpucost.records.offers import Offer
from gpucost.scenario import Scenario, remembered
from gpucost.scenario.model import demand_is_given
from gpucost.scenario.records import HeldGpus, PlannedStep
from gpucost.scenario.types import Range
from gpucost.training.job import is_project, size_is_given
from gpucost.training.pace import measured_rates
from gpucost.training.rates import Rate, demand_unit, gpu_speed, held_speed, required_speed, slow_end, speed_basis
from gpucost.training.step_model import likely_range
from gpucost.training.tariffs import provider_key

_MOST_FUTURE_MONTHS = 3_600_000  # futures times months: 100,000 futures of three years
_NEARLY_ALL = 0.8
_JUDGED_KEYS = (LEVEL, GROWTH, RENTS, LIFE, RESALE, POWER, STAFF, *RUNNING_COSTS)


@remembered
def renting_situation(scenario: Scenario) -> Situation:
    """For a team that buys nothing, whose servers need not be priced."""
    futures, months = scenario.money.futures, scenario.money.horizon_months
    if futures * months > _MOST_FUTURE_MONTHS:
        raise InputError(f"money.futures: over {months} months, use at most {_MOST_FUTURE_MONTHS // months:,}.")
    check_bill_is_all_the_work(scenario)
    demand = scenario.demand
    unit = demand_unit(scenario)
    check_demand(scenario, unit.gpu)
    check_money(scenario)
    ranges = {key: scenario.value(key) for key in (LEVEL, GROWTH, RENTS, LIFE)}
    ranges |= {SPEEDS + gpu: ends for gpu, ends in (demand.speeds or {}).items()}
    ranges |= _held_speed_ranges(scenario)
    stated = frozenset(key for key in (LEVEL, GROWTH) if scenario.origin(key) in ("team file", "override"))

    shape = profile(scenario)
    rates = market_rates(scenario)
    held = tuple(_held(scenario, item) for item in _in_the_fleet(scenario))
    gpus = {rate.gpu for rate in rates} | {holding.source.gpu for holding in held}
    situation = Situation(
        unit_gpu=unit.gpu,
        unit_tokens_per_s=unit.pace.tokens_per_s_per_gpu,
        speeds=_speeds(scenario, gpus),
        slow_ends=_slow_ends(scenario, gpus),
        demand=shape,
        demand_is_given=demand_is_given(scenario),
        given=frozenset(filter(scenario.given, _JUDGED_KEYS)),
        spot_fraction=demand.spot_fraction,
        uncertainty=Uncertainty(ranges, forecast_scale(scenario), futures, scenario.seed, stated, shape.readings),
        horizon=scenario.money.horizon_months,
        discount_rate=scenario.money.discount_rate,
        minimises_p90=scenario.money.minimise == "p90",
        continues=scenario.money.after_horizon == "continues",
        rates=rates,
        servers=(),
        site=site_of(scenario),
        held=held,
        credits=tuple(Credit(item.provider, item.amount, item.months_left) for item in scenario.credits or ()),
        routes=(),
        limits=replace(_limits(scenario), may_buy=False, may_rent=True),
        taken_by_runs=scenario.loaded.inputs.part.taken_by_runs,
    )
    if scenario.locality.data_on_site:
        return replace(situation, routes=routes(scenario, situation.usual_on_demand.provider))
    return situation


@remembered
def situation_of(scenario: Scenario) -> Situation:
    """All that the search needs to know of a team. Change it with `dataclasses.replace`, and the search obeys."""
    renting = renting_situation(scenario)
    servers = servers_of(scenario)
    check_owning(scenario, servers)
    gpus = {*renting.speeds, *(server.gpu for server in servers)}
    ranges = {RESALE: scenario.value(RESALE), POWER: power_price(scenario), STAFF: scenario.value(STAFF)}
    return replace(
        renting,
        uncertainty=replace(renting.uncertainty, ranges={**renting.uncertainty.ranges, **ranges}),
        speeds=_speeds(scenario, gpus),
        slow_ends=_slow_ends(scenario, gpus),
        servers=servers,
        servers_on_offer=servers_are_on_offer(scenario) and not servers[0].is_example,
        limits=_limits(scenario),
    )


def _in_the_fleet(scenario: Scenario) -> list[HeldGpus]:
    """The example demand does without GPUs that cannot run the job, so that they do not stop a team with one job."""
    items = [item for item in scenario.holdings or () if item.months_left]
    if not is_project(scenario):
        return items
    return [item for item in items if held_speed(scenario, item.gpu)]


def _speeds(scenario: Scenario, gpus: set[str]) -> dict[str, float]:
    return {gpu: gpu_speed(scenario, gpu) or 1 for gpu in gpus}


def _slow_ends(scenario: Scenario, gpus: set[str]) -> dict[str, float]:
    return {gpu: slow_end(scenario, gpu) for gpu in gpus if slow_end(scenario, gpu) < 1}


def _held_speed_ranges(scenario: Scenario) -> dict[str, Range]:
    """No end of a held GPU's estimated speed is safe, so it gets a triangle with the step model's P10 and P90."""
    ranges = {}
    basis = "calibrated" if measured_rates(scenario) else "estimated"
    for gpu in sorted({item.gpu for item in _in_the_fleet(scenario)}):
        if speed_basis(scenario, gpu) == "estimated":
            speed = required_speed(scenario, gpu, "holdings")
            quickest, slowest = likely_range(basis, gpu)
            ranges[SPEEDS + gpu] = triangle_with(speed / slowest, speed, speed / quickest)
    return ranges


def _limits(scenario: Scenario) -> Limits:
    required = scenario.requirements
    return Limits(
        may_buy=not required.no_purchase,
        may_rent=not required.data_stays_on_site,
        may_interrupt=not required.no_interruptions,
        longest_term_months=math.inf if required.longest_term_months is None else required.longest_term_months,
        purchase_budget=math.inf if required.purchase_budget is None else required.purchase_budget,
        signing_budget=math.inf if required.signing_budget is None else required.signing_budget,
        served_fraction=required.served_fraction,
        job_gpus=scenario.job.gpus if scenario.given("job.gpus") else 0,
        cluster_gpus=scenario.job.gpus if _needs_a_cluster(scenario) else 0,
    )


def _needs_a_cluster(scenario: Scenario) -> bool:
    """Demand is divisible, unless the team says that one job is nearly all of it, and holds nothing for it."""
    job, unit = scenario.job, demand_unit(scenario)
    is_stated = scenario.given("job.gpus") and scenario.given("job.runs_per_year") and size_is_given(scenario)
    if not is_stated or not demand_is_given(scenario) or scenario.holdings or unit.gpu != job.gpu:
        return False
    demand = profile(scenario)
    share_of_year = job.runs_per_year * unit.pace.work_hours / HOURS_PER_YEAR
    is_nearly_all = share_of_year * job.gpus > _NEARLY_ALL * demand.mean
    return is_nearly_all and share_of_year > 0.5 and demand.peak >= job.gpus


def _held(scenario: Scenario, item: HeldGpus) -> Holding:
    return _holding(item, speed=held_speed(scenario, item.gpu) or required_speed(scenario, item.gpu, "holdings"))


def _holding(item: HeldGpus, speed: float) -> Holding:
    kept = Kept(
        is_owned=item.kind == "owned",
        provider=item.provider,
        gpu=item.gpu,
        speed=speed,
        months=item.months_left - item.start,
        cost_per_gpu_month=item.monthly_cost / item.gpus,
    )
    return Holding(kept, item.gpus, start_month=item.start)


def held_cost(situation: Situation, item: HeldGpus) -> float:
    """The present cost of what is still to be paid for some held GPUs."""
    payments = payments_of(situation, _holding(item, speed=1), situation.uncertainty.likely)
    return float(payments["held"][0] @ situation.discounts)


def own_plans(scenario: Scenario) -> dict[str, tuple[Holding, ...]]:
    return {name: written_holdings(scenario, steps, f"plans.{name}") for name, steps in (scenario.plans or {}).items()}


def written_holdings(scenario: Scenario, steps: Sequence[PlannedStep], place: str) -> tuple[Holding, ...]:
    """A plan as it is written. A contract has the price written or quoted today, whenever it starts."""
    holdings: list[Holding] = []
    for step in sorted(steps, key=lambda step: step.month):
        if step.month >= scenario.money.horizon_months:
            raise InputError(f"{place}: month {step.month} is past the horizon. Raise money.horizon_months.")
        if step.action == "commit":
            holdings.append(Holding(_contract(scenario, step, place), step.gpus, start_month=step.month))
        else:
            holdings.append(_purchase(situation_of(scenario), step, holdings, place))
    return tuple(holdings)


def _contract(scenario: Scenario, step: PlannedStep, place: str) -> Rate:
    provider = step.provider or ""
    theirs = [
        rate
        for rate in renting_situation(scenario).rates
        if provider_key(rate.provider) == provider_key(provider) and rate.gpu == step.gpu
    ]
    alike = [rate for rate in theirs if rate.term_months == step.term_months]
    open_to_it = [
        rate for rate in alike if rate.min_gpus <= step.gpus <= rate.max_gpus and rate.start_month <= step.month
    ]
    if step.price_per_gpu_hour is None and not open_to_it:
        quote = f"{step.gpu} at {provider} for {count(step.term_months or 0, 'month')}"
        if alike:
            lack = f"no quote for {quote} allows {step.gpus} GPUs from month {step.month}"
        else:
            lack = f"no {quote} is quoted"
        raise InputError(f"{place}: {lack}. Correct the step or the sheet, or give the step a price_per_gpu_hour.")

    if theirs:
        rate = (open_to_it or alike or theirs)[0]
    else:
        speed = required_speed(scenario, step.gpu, place) * slow_end(scenario, step.gpu)
        offer = Offer(provider, "", "", step.gpu, 8, scenario.currency, None, None)
        rate = Rate(
            provider=provider,
            gpu=step.gpu,
            mode="committed",
            term_months=step.term_months,
            price_per_gpu_hour=0,
            speed=speed,
            effective_per_gpu_hour=0,
            node_gpus=offer.gpus,
            offer=offer,
        )
    price = step.price_per_gpu_hour or rate.price_per_gpu_hour
    usual_prepaid = rate.prepaid_fraction if alike else 0
    return replace(
        rate,
        mode="committed",
        term_months=step.term_months,
        price_per_gpu_hour=price,
        effective_per_gpu_hour=price / rate.speed,
        prepaid_fraction=usual_prepaid if step.prepaid is None else step.prepaid,
    )


def _purchase(situation: Situation, step: PlannedStep, earlier: list[Holding], place: str) -> Holding:
    """Its fittings depend on the plan's earlier servers that are likely to be working when it arrives."""
    server = _quoted_server(situation, step, place)
    arrival = step.month + situation.site.terms.delivery_months
    life = situation.uncertainty.likely.life_months.item()
    beside = sum(
        holding.gpus // holding.source.node_gpus
        for holding in earlier
        if isinstance(holding.source, Server) and arrival < holding.start_month + life
    )
    fittings = situation.site.fittings(server, step.gpus // server.node_gpus, beside)
    return Holding(server, step.gpus, step.month, arrival, float(sum(fittings.values())))


def _quoted_server(situation: Situation, step: PlannedStep, place: str) -> Server:
    alike = [server for server in situation.servers if server.gpu == step.gpu]
    if not alike:
        known = listed(dict.fromkeys(server.gpu for server in situation.servers))
        raise InputError(f"{place}: there is no server of {step.gpu}, only of {known}. Add one under owned.quotes.")
    whole = [server for server in alike if step.gpus % server.node_gpus == 0]
    if not whole:
        raise InputError(f"{place}: {step.gpus} GPUs are not whole servers of {alike[0].node_gpus} {step.gpu}.")
    return min(whole, key=lambda server: server.price / server.node_gpus)
