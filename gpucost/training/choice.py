"""The best way to run the job, among the plans of all its bills."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from gpucost._notes import Note
from gpucost.scenario import Scenario
from gpucost.training.bills import HELD, Bill, Price, asking_notes, first_of_each, with_a_fast_network
from gpucost.training.plans import Plan, is_acceptable, plans_of, share_left_when_tuned
from gpucost.training.sizes import Supply
from gpucost.training.sizing import fewest_on_time
from gpucost.training.tryouts import Tryout, surest_gpus, tryout, wins_across_its_range

_SIMULATED = 8  # spot offers, cheapest first; the fastest, and the cheapest of the surest GPU, are added


@dataclass(frozen=True, kw_only=True)
class Choice:
    deadline_hours: float
    bills: Sequence[Bill]  # that were on offer, the best first
    plans: Sequence[Plan]  # the cheapest first, with what the time is worth
    best: Plan
    acceptable: bool  # False: no plan is within the accepted risk, and `best` comes nearest
    firm: Plan | None  # the best that is wholly rented, and not spot
    trial: Tryout | None  # of another GPU, which may beat `best`
    gpus_for_deadline: int | None  # if `best` is late


def choose(team: Scenario, bills: Sequence[Bill], deadline_hours: float) -> Choice:
    """Simulate the job on the leading bills, and take the cheapest plan within the accepted risk."""
    plans = [plan for bill in _shortlist(team, bills) for plan in plans_of(team, bill, deadline_hours)]
    rented = [plan for plan in plans if plan.bill.mode != "spot" and not plan.bill.held_gpus]
    best = _leader(team, plans, deadline_hours)
    trial = None
    if better := _better_than(team, best, plans):
        wins = partial(_has_a_better_plan, team, best, deadline_hours)
        trial = tryout(team, better[0].bill, better[0].cost.mean, best.bill, wins)
    return Choice(
        deadline_hours=deadline_hours,
        bills=bills,
        plans=sorted(plans, key=lambda plan: plan.score(team.job.value_of_a_day)),
        best=best,
        acceptable=best.risk <= team.spot.accepted_risk,
        firm=_leader(team, rented, deadline_hours) if rented else None,
        trial=trial,
        gpus_for_deadline=_gpus_for_deadline(team, best, deadline_hours),
    )


def _shortlist(team: Scenario, bills: Sequence[Bill]) -> list[Bill]:
    """Every different bill without spot, and those on spot that are worth the time to simulate."""
    different = first_of_each(bills, lambda bill: (bill.provider, bill.machine, bill.mode, bill.held_gpus))
    firm = [bill for bill in different if bill.mode != "spot"]
    on_spot = [bill for bill in different if bill.mode == "spot"]
    fastest = min(on_spot, key=lambda bill: bill.hours, default=None)
    surest = surest_gpus(team.job, (bill.gpu for bill in on_spot))
    sure = next((bill for bill in on_spot if bill.gpu in surest), None)
    return firm + [bill for rank, bill in enumerate(on_spot) if rank < _SIMULATED or bill in (fastest, sure)]


def _beats(team: Scenario, plan: Plan, leader: Plan) -> bool:
    """Spot gets no credit for saving at a better interval, which on-demand could do too."""
    to_beat = leader.advice_score(team.job.value_of_a_day)
    if plan.bill.mode == "spot":
        to_beat *= share_left_when_tuned(team, leader)
    return plan.advice_score(team.job.value_of_a_day) < to_beat


def _better_than(team: Scenario, leader: Plan, plans: list[Plan]) -> list[Plan]:
    """The plans that beat the leader at their estimated speeds, the best first."""
    score = partial(Plan.advice_score, value_of_a_day=team.job.value_of_a_day)
    better = [plan for plan in plans if is_acceptable(plan, team.spot.accepted_risk)]
    if is_acceptable(leader, team.spot.accepted_risk):
        better = [plan for plan in better if _beats(team, plan, leader)]
    return sorted(better, key=score)


def _has_a_better_plan(team: Scenario, leader: Plan, deadline_hours: float, bill: Bill) -> bool:
    return not bill.run.hopeless and bool(_better_than(team, leader, plans_of(team, bill, deadline_hours)))


def _leader(team: Scenario, plans: list[Plan], deadline_hours: float) -> Plan:
    """The best plan on the GPUs whose speed is surest, unless another beats it across its range of speeds."""
    surest = surest_gpus(team.job, (plan.gpu for plan in plans))
    leader = _pick(team, [plan for plan in plans if plan.gpu in surest])
    wins = partial(_has_a_better_plan, team, leader, deadline_hours)
    for plan in _better_than(team, leader, plans):
        if wins_across_its_range(team, plan.bill, leader.bill, wins):
            return plan
    return leader


def _pick(team: Scenario, plans: list[Plan]) -> Plan:
    """The best plan within the accepted risk, or else one that is on time, or else nearly the fastest.

    Among those last, the one that most often keeps to a budget comes first, and then the cheapest in a bad case.
    """
    acceptable = [plan for plan in plans if is_acceptable(plan, team.spot.accepted_risk)]
    if acceptable:
        ranked = sorted(acceptable, key=lambda plan: plan.advice_score(team.job.value_of_a_day))
        firm = next((plan for plan in ranked if plan.bill.mode != "spot"), ranked[0])
        return ranked[0] if _beats(team, ranked[0], firm) else firm
    nearest = [plan for plan in plans if plan.late_chance <= team.spot.accepted_risk]
    if not nearest:
        fastest = min(plan.hours.p90 for plan in plans)
        nearest = [plan for plan in plans if plan.hours.p90 <= 1.05 * fastest]
    return min(nearest, key=lambda plan: (plan.over_budget_chance or 0, plan.cost.p90))


def _gpus_for_deadline(team: Scenario, best: Plan, deadline_hours: float) -> int | None:
    """The fewest GPUs of a late plan's offer that finish in time without spot, within the accepted risk."""
    bill = best.bill
    if best.late_chance <= team.spot.accepted_risk or bill.mode == "spot" or bill.held_gpus:
        return None
    price = Price(bill.mode, bill.term_months, bill.price_per_gpu_hour)
    saving_as_today = team.replace({"checkpoint.interval_minutes": team.checkpoint.interval_minutes})
    return fewest_on_time(saving_as_today, Supply(bill.offer, price, deadline_hours))


def network_notes(team: Scenario, choice: Choice) -> list[Note]:
    """What the most promising seller of the same GPU, on the same terms, could save by naming its network."""
    best = choice.best
    alike = [plan.bill for plan in choice.plans if plan.gpu == best.gpu and plan.bill.mode in (best.bill.mode, HELD)]
    asked = [faster for bill in alike if (faster := with_a_fast_network(team, bill))]
    if not asked:
        return []
    most_promising = min(asked, key=lambda bill: bill.score)
    better = _better_than(team, best, plans_of(team, most_promising, choice.deadline_hours))
    return asking_notes(better[0].bill, better[0].cost.mean, best.cost.mean, team.currency) if better else []
