"""The search for the size, the offer and the way to pay.

Sizes are taken in the order of the least that each could cost, and the search stops when none that is left could win.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from gpucost.formulas import HOURS_PER_MONTH
from gpucost.records.offers import Offer
from gpucost.scenario import Scenario, remembered
from gpucost.training.bills import Bill
from gpucost.training.credits import CREDIT_WEIGHT
from gpucost.training.job import Workload, model_slices, workload_of
from gpucost.training.plans import Odds, Plan, is_acceptable, plans_of
from gpucost.training.saves import startup_hours
from gpucost.training.sizes import Size, Supply, bill_of, counts, pace_at, scenario_of, whole_run_of
from gpucost.training.spot_floor import least_spot_cost
from gpucost.training.step_model import normal_scores, step_spread
from gpucost.training.whole_run import WholeRun

AS_CHEAP = 0.005  # costs this close count as equal
HARDLY_EVER = 0.05  # a smaller chance of being late is not worth more GPUs
AS_EARLY = 0.03  # ends this close count as equal, and the cheapest is taken
_LUCK = 0.97  # a simulated mean can fall a little below its estimate


@dataclass(frozen=True)
class SizedPlan:
    size: Size
    plan: Plan  # its hours count from today, and so include any wait for the GPUs

    @cached_property
    def run_hours(self) -> Odds:
        """Without that wait."""
        return Odds.of(self.plan.trial_hours - self.size.supply.wait_hours)


def plans_on(at_size: Scenario, bill: Bill, supply: Supply) -> list[Plan]:
    plans = plans_of(at_size, bill, supply.deadline_hours)
    return [plan.after_waiting(supply.wait_hours) for plan in plans] if supply.wait_hours else plans


@remembered
def plans_at(scenario: Scenario, size: Size) -> tuple[SizedPlan, ...]:
    bill = bill_of(scenario, size)
    if bill is None:
        return ()
    plans = plans_on(scenario_of(scenario, size), bill, size.supply)
    return tuple(SizedPlan(size, plan) for plan in plans)


def sizes_of(scenario: Scenario, supplies: Sequence[Supply]) -> list[Size]:
    return [Size(supply, gpus) for supply in supplies for gpus in counts(scenario, supply)]


def _overrun(plan: Plan) -> float:
    """What a term costs in a bad case (P90) beyond its mean. A run that outlasts one may have to buy another."""
    if not plan.bill.term_months or plan.bill.overrun_factor or plan.minimises_p90:
        return 0
    return max(plan.cost.p90 - plan.cost.mean, 0)


def _score_of_size(plan: Plan, value_of_a_day: float) -> float:
    """Among the sizes of one supply, so that a run is sized to end within its term."""
    return plan.advice_score(value_of_a_day) + _overrun(plan)


def score(plan: Plan, value_of_a_day: float) -> float:
    """Among supplies. A slow run costs more by the hour too, so a term bears only the rest of its overrun."""
    overrun = _overrun(plan)
    if overrun:
        by_the_hour = (plan.hours.p90 - plan.hours.mean) * plan.bill.gpus_paid * plan.bill.price_per_gpu_hour
        overrun -= min(max(by_the_hour, 0), overrun)
    return plan.advice_score(value_of_a_day) + overrun


def _drawbacks(sized: SizedPlan) -> tuple[float, bool, float, float]:
    """Between sizes that cost the same: to be safely on time, then measured, then of few rented GPUs, then quick."""
    plan = sized.plan
    is_a_guess = plan.bill.pace.basis != "measured"  # and so needs a larger contingency
    return max(plan.late_chance, HARDLY_EVER), is_a_guess, sized.size.rented_gpus, plan.hours.p50


def _advised(found: Sequence[SizedPlan], value_of_a_day: float) -> SizedPlan | None:
    """Of each supply, the handiest size that costs about its least. Of those, the best by its score.

    No supply's size depends on another's price, so a rival that gets cheaper or is ruled out cannot change it.
    """

    def scored(sized: SizedPlan) -> float:
        return _score_of_size(sized.plan, value_of_a_day)

    tolerance = 0 if value_of_a_day else AS_CHEAP  # a team that prices its time has settled such ties
    by_supply = defaultdict(list)
    for sized in found:
        by_supply[sized.size.supply].append(sized)
    picks = []
    for plans in by_supply.values():
        most = (1 + tolerance) * min(map(scored, plans))
        as_cheap = [sized for sized in plans if scored(sized) <= most]
        picks.append(min(as_cheap, key=_drawbacks))
    return min(picks, key=lambda sized: (score(sized.plan, value_of_a_day), sized.plan.hours.p50), default=None)


def cheapest(
    scenario: Scenario, supplies: Sequence[Supply], any_budget: bool = False, to_beat: float = math.inf
) -> SizedPlan | None:
    """The plan to advise among those within the accepted risk. Sizes that must score over `to_beat` are not tried."""
    floors = {size: _least_score(scenario, size) for size in sizes_of(scenario, supplies)}
    acceptable: list[SizedPlan] = []
    for size in sorted(floors, key=lambda size: floors[size]):
        if floors[size] > to_beat or math.isinf(floors[size]):
            break
        bill = bill_of(scenario, size)
        if bill is None:
            continue
        rent = _least_rent(scenario, size, bill)
        most_rent = _most_rent(scenario, size, any_budget)
        if _after_credit(size.supply, rent) > to_beat or rent > most_rent:
            continue
        for sized in plans_at(scenario, size):
            if is_acceptable(sized.plan, scenario.spot.accepted_risk, any_budget):
                acceptable.append(sized)
                to_beat = min(to_beat, (1 + AS_CHEAP) ** 2 * _score_of_size(sized.plan, scenario.job.value_of_a_day))
    return _advised(acceptable, scenario.job.value_of_a_day)


def earliest(scenario: Scenario, supplies: Sequence[Supply]) -> SizedPlan | None:
    """The plan that can promise the earliest end within the accepted risk, or a cheaper one nearly as early."""
    sizes = [size for size in sizes_of(scenario, supplies) if not _has_a_firm_twin(size.supply)]
    floors = {size: size.supply.wait_hours + _least_hours(scenario, size) for size in sizes}
    found: list[SizedPlan] = []
    to_beat = math.inf
    for size in sorted(floors, key=lambda size: floors[size]):
        if floors[size] >= to_beat:
            break
        for sized in plans_at(scenario, size):
            if sized.plan.sure_hours < size.supply.hours_left:
                found.append(sized)
                to_beat = min(to_beat, (1 + AS_EARLY) * sized.plan.sure_hours)
    as_early = [sized for sized in found if sized.plan.sure_hours <= to_beat]
    return _advised(as_early, value_of_a_day=0)


def fewest_on_time(scenario: Scenario, supply: Supply) -> int | None:
    """The fewest GPUs of one supply that meet its deadline within the accepted risk."""
    for size in sizes_of(scenario, [supply]):
        if _least_hours(scenario, size) <= supply.deadline_hours:
            late_chances = [sized.plan.late_chance for sized in plans_at(scenario, size)]
            if min(late_chances, default=math.inf) <= scenario.spot.accepted_risk:
                return size.gpus
    return None


def _has_a_firm_twin(supply: Supply) -> bool:
    """The same machines on demand are never later than on spot."""
    return supply.price.mode == "spot" and bool(supply.offer.on_demand_per_gpu_hour)


@remembered
def _gpu_hours(scenario: Scenario, offer: Offer, gpus: int) -> float:
    """At benchmark speed, and infinite where the job cannot run."""
    pace = pace_at(scenario, offer, gpus) if gpus % model_slices(scenario.training) == 0 else None
    return gpus * pace.benchmark_hours if pace else math.inf


@remembered
def _least_work_hours(scenario: Scenario, size: Size) -> float:
    """A layout is slow to work out, and a job divides best among a power of two. So those on either side bound it."""
    offer = size.supply.offer
    below = 2 ** math.floor(math.log2(size.gpus))
    above = 2 ** math.ceil(math.log2(size.gpus))
    gpu_hours = min(_gpu_hours(scenario, offer, below), _gpu_hours(scenario, offer, above))
    if size.gpus == scenario.job.gpus or not _is_regular(workload_of(scenario), offer):
        gpu_hours = _gpu_hours(scenario, offer, size.gpus)
    whole_run = whole_run_of(scenario, size)
    return _luck(whole_run) * whole_run.likely * gpu_hours / size.gpus


def _luck(whole_run: WholeRun) -> float:
    """The least that a simulated mean can be, beside the likely figure. A stated range may lean to the quick side."""
    lean = (whole_run.low + whole_run.likely + whole_run.high) / (3 * whole_run.likely)
    return _LUCK * min(lean, 1)


def _is_regular(workload: Workload, offer: Offer) -> bool:
    """Whether the nodes, a stated batch and a stated layout all come in powers of two."""
    training = workload.training
    figures = [offer.gpus, workload.stated_batch, training.tensor_parallel, training.pipeline_parallel]
    return all(math.log2(figure).is_integer() for figure in figures if figure)


@lru_cache(maxsize=1024)
def _fastest_factor(accepted_risk: float, gpu: str, whole_run: WholeRun) -> float:
    """The least that the speed's error can make of the hours that are promised. It is 1 unless the team is bold."""
    chance = min(max(1 - accepted_risk, 0.001), 0.5)
    score = normal_scores(chance)
    return float(np.exp(score * (step_spread("estimated", gpu) + whole_run.spread_at(score))))


def _least_hours(scenario: Scenario, size: Size) -> float:
    fastest = _fastest_factor(scenario.spot.accepted_risk, size.supply.offer.gpu, whole_run_of(scenario, size))
    return startup_hours(scenario) + fastest * _least_work_hours(scenario, size)


def _least_score(scenario: Scenario, size: Size) -> float:
    """Infinite for a size that must be late."""
    if _least_hours(scenario, size) > size.supply.deadline_hours:
        return math.inf
    price = size.supply.price
    hours = startup_hours(scenario) + _least_work_hours(scenario, size)
    paid_hours = max(hours, (price.term_months or 0) * HOURS_PER_MONTH)
    per_gpu_hour = price.per_gpu_hour
    if price.mode == "spot":  # which may switch
        per_gpu_hour = min(per_gpu_hour, size.supply.offer.on_demand_per_gpu_hour or math.inf)
    rent = paid_hours * size.rented_gpus * per_gpu_hour
    return _after_credit(size.supply, rent) + scenario.job.value_of_a_day * hours / 24


def _credit(supply: Supply) -> float:
    return sum(credit.amount for credit in supply.credits)


def _after_credit(supply: Supply, rent: float) -> float:
    """The least that so much rent can add to a score."""
    return rent - (1 - CREDIT_WEIGHT) * min(rent, _credit(supply))


def _most_rent(scenario: Scenario, size: Size, any_budget: bool) -> float:
    """Beyond this estimate, a plan is too likely to pass the budget."""
    if any_budget or scenario.job.budget is None:
        return math.inf
    fastest = _fastest_factor(scenario.spot.accepted_risk, size.supply.offer.gpu, whole_run_of(scenario, size))
    return (scenario.job.budget + _credit(size.supply)) / fastest


def _least_rent(scenario: Scenario, size: Size, bill: Bill) -> float:
    """A closer bound, from the bill."""
    luck = _luck(bill.pace.whole_run)
    if bill.mode == "spot":
        start_cost = startup_hours(scenario) * bill.gpus_paid * bill.price_per_gpu_hour
        return start_cost + luck * least_spot_cost(scenario_of(scenario, size), bill, size.supply.deadline_hours)
    return luck * bill.run.hours * bill.gpus_paid * bill.price_per_gpu_hour
