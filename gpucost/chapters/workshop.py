"""The workshop's questions, with answers from the other chapters. Each wrong option is one misconception's answer.

The chapter's result is for learners, so it has only the questions. `report.slides` shows the answers.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gpucost._words import DAYS_FROM_HOURS, count, duration, large, listed, mode_text, money, number, percent, times
from gpucost.capacity.bargaining import largest_contract
from gpucost.capacity.budget import BreakEven, Cluster, break_evens, owned_cluster, yearly_budget
from gpucost.capacity.demand import Profile
from gpucost.capacity.inputs import renting_situation, situation_of
from gpucost.capacity.payments import held_capacity
from gpucost.capacity.plans import CapacityPlan, is_close
from gpucost.capacity.rivals import renting_plans
from gpucost.capacity.situation import Situation
from gpucost.capacity.words import credit_sellers, option_text, sentence_case
from gpucost.chapters import checkpoints, commitments, fabric, on_prem, spot, utilization
from gpucost.chapters.decision import Decision
from gpucost.chapters.result import Inputs, Result
from gpucost.explorers import Curves, Series
from gpucost.formulas import HOURS_PER_YEAR
from gpucost.formulas.capacity import best_commitment
from gpucost.formulas.spot import best_interval_hours, overhead_fraction, young_interval_hours
from gpucost.scenario import Scenario, remembered
from gpucost.training.bills import Bill
from gpucost.training.defaults import with_runs_that_fit
from gpucost.training.job import is_project, workload_of
from gpucost.training.plans import Plan
from gpucost.training.rates import Rate
from gpucost.training.requirements import in_force, requirement_text

INPUTS = Inputs(["job.model", "job.gpus", "money.horizon_months"], ["job", "demand"])

# In the order of the page and the slides. A round keeps its number when another is skipped.
ROUNDS = ("useful_hour", "fabric", "interval", "spot_bill", "spot_date", "commitment", "owning", "memo")

_MOST_CHOICES = 4
_APART = 0.07  # options closer than this would turn a misconception into a near miss
_WITHOUT_A_JOB = ("unallocated", "never_used", "before_first_work", "long_gaps")  # lines of the ledger
_NEVER = 2  # stands for every share of the year that is out of reach
_PERFECT_GBYTES_PER_S = 1e6
_TALLEST_OVERHEAD = 10  # that a chart shows, as a multiple of the work


@dataclass(frozen=True)
class QuizChoice:
    text: str
    misconception: str | None  # None for the answer, and for one that is as good


@dataclass(frozen=True)
class Bars:
    title: str
    rows: dict[str, dict[str, float]]  # the parts of each bar, by name
    words: Callable[[float], str]


@dataclass(frozen=True, kw_only=True)
class Round:
    name: str
    facts: Sequence[str]
    question: str
    choices: Sequence[QuizChoice] = ()
    answer: str  # the text of the right choice
    working: Sequence[str]  # how it is reached
    follow_up: str  # one more thing to tell the room
    chart: Curves | Bars


@dataclass(frozen=True)
class Question:
    question: str
    answer: str
    marking: Sequence[str]  # what earns each mark


def calc(team: Scenario) -> Result:
    return verdict(team, rounds=rounds(team), quiz=quiz(team))


@remembered
def rounds(team: Scenario) -> tuple[Round, ...]:
    """All but the memo's. One is left out where spot would never finish, or where no contract is on offer."""
    found = [_useful_hour(team), _fabric(team), _interval(team)]
    choice = spot.best_way(team)
    offer = spot.worked_offer(team, choice)
    if offer.mode == "spot":
        steady = spot.steady_run(team, offer)
        found.append(_spot_bill(team, offer, steady, is_quoted=offer in choice.bills))
        found.append(_spot_date(team, spot.policies(team, choice, offer), steady))
    situation = renting_situation(team)
    if terms := commitments.terms(situation):
        found.append(_commitment(team, situation, terms))
    return (*found, _owning(team))


def brief(team: Scenario) -> list[str]:
    bill = utilization.present_bill(team)
    workload = team.loaded.inputs.part.name
    work = f"its workload “{workload}”" if workload else "all its work together"
    sentences = [
        f"You have just joined {team.team}.",
        f"The team trains {team.loaded.shape.name} on {large(workload_of(team).tokens)} tokens, "
        f"using {count(team.job.gpus, 'GPU')}.",
        f"It rents {bill.gpu} from {bill.provider} at {money(bill.price_per_gpu_hour, team.currency)} a GPU-hour.",
        f"Today, {work} needs {count(demand_today(team).mean, 'GPU')} on average.",
    ]
    if team.job.deadline_hours:
        sentences[1] += f" A run is due within {duration(team.job.deadline_hours)}."
    if is_project(team):
        sentences.append("That demand is made up for rounds 6 to 8, because the team described only one job.")
    sentences.append(f"What should it rent, reserve or buy for the next {count(team.money.horizon_months, 'month')}?")
    for key in in_force(team.requirements):
        sentences.append(f"It requires that {requirement_text(team.requirements, key, team.currency)}.")
    return sentences


def verdict(team: Scenario, *, rounds: Sequence[Round], quiz: Sequence[Question]) -> Result:
    """The brief, the questions and their options, without any answer."""
    asked = []
    for round_ in rounds:
        options = [choice.text for choice in round_.choices]
        asked.append({"name": round_.name, "facts": round_.facts, "question": round_.question, "options": options})
    return Result(
        team=team,
        figures={"rounds": asked, "quiz": [{"question": item.question} for item in quiz]},
        sentences=brief(team),
        notes=[note for note in team.loaded.notes if note.is_caution],
        inputs=INPUTS,
    )


def _choices(
    right: float, wrong: dict[str, float], words: Callable[[float], str], as_good: Sequence[float] = ()
) -> list[QuizChoice]:
    """The answer and up to three others, in rising order. A misconception that is harmless here is dropped."""
    kept = {value: QuizChoice(words(value), None) for value in (right, *as_good)}
    for misconception, value in wrong.items():
        is_alike = any(words(value) == words(other) or math.isclose(value, other, rel_tol=_APART) for other in kept)
        if not is_alike and len(kept) < _MOST_CHOICES:
            kept[value] = QuizChoice(words(value), misconception)
    return [kept[value] for value in sorted(kept)]


def _useful_hour(team: Scenario) -> Round:
    result = utilization.calc(with_runs_that_fit(team)).figures
    currency = team.currency
    price = result["price_per_gpu_hour"]
    useful = result["useful_fraction"]
    idle = sum(result["ledger"].get(name, 0) for name in _WITHOUT_A_JOB)
    lost = 1 - idle - useful
    wrong = {
        "The quoted price is what the work costs.": price,
        "A GPU with a job on it is always doing useful work.": price / (1 - idle),
        "Hours without work are not billed.": price * useful,
        "Losing a share of the hours adds that same share to the price.": price * (2 - useful),
    }
    fix = result["fixes"][0]
    follow_up = "No usual fix would save this job anything."
    if fix.saving_per_year > 0:
        share = fix.saving_per_year / result["cost_per_year"]
        follow_up = f"The best fix would spare {percent(share)} of the paid hours: {fix.phrase}."
    hours = {"Useful work": useful, "Lost during a job": lost, "No job on the GPUs": idle}
    return Round(
        name="useful_hour",
        facts=[
            f"The quoted price is {money(price, currency)} a GPU-hour.",
            f"Of every 100 paid hours, {100 * idle:.0f} have no job on the GPUs.",
            f"Another {100 * lost:.0f} are lost during jobs, to untuned code, start-up, checkpoints and waiting.",
        ],
        question="What does an hour of useful work cost?",
        choices=_choices(result["effective_price"], wrong, lambda amount: money(amount, currency)),
        answer=money(result["effective_price"], currency),
        working=[
            f"The team pays for every hour, and {percent(useful)} of the hours are useful.",
            f"So divide {money(price, currency)} by {number(useful, 3)}.",
        ],
        follow_up=follow_up,
        chart=Bars("Where 100 paid hours go", {"Paid for": hours}, lambda share: f"{100 * share:.0f} h"),
    )


def _fabric(team: Scenario) -> Round:
    team, bill, _ = fabric.todays_bill(team)
    upgrade = fabric.compare(fabric.on_each_fabric(team, bill), "InfiniBand NDR", "TCP")
    fast, slow = upgrade.fast, upgrade.slow
    ratio = fast.bus_gbytes_per_s / slow.bus_gbytes_per_s
    wrong = {
        "The GPUs alone set the speed.": fast.hours,
        "The whole job slows in proportion to the bandwidth.": fast.hours * ratio,
        "A slow network adds about a quarter, whatever the job.": fast.hours * 1.25,
    }
    working = ["This job fits on one node, so it never uses the network between nodes."]
    follow_up = "A job that needed several nodes could be much slower on TCP."
    if limit := fabric.binding_bandwidth(team, bill):
        follow_up = f"Below {number(limit, 2)} GB/s between nodes, the network slows this job by more than a tenth."
    if bill.pace.nodes > 1:
        working = [
            "GPUs exchange data while they do arithmetic. They wait only when the traffic takes longer.",
            "We assume that the job is split across the GPUs in the best way for each network.",
        ]
    if not math.isclose(slow.hours, fast.hours, rel_tol=_APART):
        worth = money(bill.price_per_gpu_hour * fast.hours / slow.hours, team.currency)
        today = money(bill.price_per_gpu_hour, team.currency)
        working[-1] = f"So the TCP offer is worth only {worth} a GPU-hour, against {today} with InfiniBand."
    own_hours = min(fabric.hours_on(team, bill, _PERFECT_GBYTES_PER_S), fast.hours)
    rows = {}
    for name, hours in {"TCP": slow.hours, "InfiniBand": fast.hours}.items():
        rows[name] = {"Arithmetic and other work": own_hours, "Added by the network": hours - own_hours}
    return Round(
        name="fabric",
        facts=[
            f"The job runs on {count(bill.pace.nodes, 'node')}. With InfiniBand it takes {duration(fast.hours)}.",
            f"Suppose that a cheaper offer has the same GPUs on ordinary TCP, with 1/{number(ratio, 2)} of the "
            "bandwidth.",
        ],
        question="How long would the job take on TCP?",
        choices=_choices(slow.hours, wrong, duration),
        answer=duration(slow.hours),
        working=working,
        follow_up=follow_up,
        chart=Bars("The same job on two networks", rows, duration),
    )


def _interval(team: Scenario) -> Round:
    offer = checkpoints.present_offer(team)
    saving = offer.saving
    up_hours = checkpoints.spot_up_hours(team, offer)
    best = checkpoints.interval(offer, saving, up_hours)
    best_hours = best.best_minutes / 60
    firm_hours = checkpoints.interval(offer, saving, saving.hours_between_failures).best_minutes / 60

    def how_often(hours: float) -> str:
        return "only at the end" if offer.run.saves_only_at_end(hours) else f"every {duration(hours)}"

    wrong = {
        "More checkpoints are always safer, and so cheaper.": max(best_hours / 5, saving.pause_hours),
        "One checkpoint between two preemptions is enough.": up_hours / 2,
        "The interval that suits on-demand machines suits spot too.": firm_hours,
    }
    intervals = best_hours * np.geomspace(1 / 8, 8, 61)
    overheads = overhead_fraction(
        interval_hours=intervals,
        save_hours=saving.pause_hours,
        restart_hours=saving.restart_hours,
        mean_up_hours=up_hours,
    )
    series = (
        Series("Total", 60 * intervals, 100 * overheads),
        Series("Pauses alone", 60 * intervals, 100 * saving.pause_hours / intervals, "grey", line="--"),
        Series("Best", [best.best_minutes], [100 * best.overhead_fraction], "loss", points=True),
    )
    top = 100 * min(3 * best.overhead_fraction, _TALLEST_OVERHEAD)
    but = " This job ends sooner." if offer.run.saves_only_at_end(best_hours) else ""
    return Round(
        name="interval",
        facts=[
            f"The job is {duration(offer.run.work)} of work. Suppose that it runs on spot: cheap machines that the "
            "provider can take back (preempt).",
            f"That happens every {duration(up_hours)} on average. The job then restarts from its last checkpoint.",
            f"A checkpoint is a saved copy. Writing one pauses training for {duration(saving.pause_hours)}.",
        ],
        question="When should the job write a checkpoint?",
        choices=_choices(best_hours, wrong, how_often),
        answer=how_often(best_hours),
        working=[
            "Short intervals waste time on pauses. Long intervals lose more work at each preemption.",
            f"The best is usually near √(2 × pause × time between preemptions).{but}",
        ],
        follow_up=f"On demand, only hardware failures stop the job, so it should checkpoint {how_often(firm_hours)}.",
        chart=Curves("Minutes between checkpoints", "Added to the bill (%)", series, log_x=True, y_top=top),
    )


def _spot_bill(team: Scenario, bill: Bill, mean: dict[str, Any], *, is_quoted: bool) -> Round:
    case = mean["case"]
    currency = team.currency
    hourly = bill.gpus_paid * bill.price_per_gpu_hour
    bare_cost = mean["work_hours"] * hourly
    preemptions = mean["work_hours"] / case["mean_up_hours"]
    wrong = {
        "Preemptions cost time but no money.": bare_cost,
        "The wait for new machines is billed.": mean["wall_hours"] * hourly,
        "Each preemption loses the whole run, even with checkpoints.": bare_cost * (1 + preemptions / 2),
    }
    price = f"{money(bill.price_per_gpu_hour, currency)} a GPU-hour for {bill.gpu}"
    offer = f"On spot, {bill.provider} asks {price}."
    if not is_quoted:
        offer = f"The team has no spot offer that it can use. Suppose that spot cost {price}."
    billed = {
        "Work": mean["work_hours"],
        "Redone work": mean["redone_hours"],
        "Checkpoints": mean["save_hours"],
        "Restarts": mean["restart_hours"],
    }
    rows = {"On the clock": billed | {"Waiting for machines": mean["waiting_hours"]}, "On the bill": billed}
    return Round(
        name="spot_bill",
        facts=[
            offer,
            f"The job is {duration(mean['work_hours'])} of work there, before checkpoints. Its GPUs cost "
            f"{money(hourly, currency)} an hour.",
            f"It checkpoints at the best interval. Suppose that it is preempted "
            f"at a steady rate, every {duration(case['mean_up_hours'])}.",
            f"After each preemption it waits {duration(case['mean_wait_hours'])} for new machines, and takes "
            f"{duration(case['restart_hours'])} to restart on them.",
        ],
        question="What is the average bill for the GPUs?",
        choices=_choices(bill.compute_cost, wrong, lambda amount: money(amount, currency)),
        answer=money(bill.compute_cost, currency),
        working=[
            f"Checkpoints, redone work and restarts are billed. That makes {duration(mean['billed_hours'])} at "
            f"{money(hourly, currency)} an hour.",
            "Waiting for machines is free.",
        ],
        follow_up=f"Waiting delays the result by {duration(mean['waiting_hours'])}, which leads to the next round.",
        chart=Bars("The hours of an average spot run", rows, duration),
    )


def _spot_date(team: Scenario, plans: dict[str, Plan], mean: dict[str, Any]) -> Round:
    hours = plans["spot"].hours
    wrong = {
        "The job takes as long on spot as on demand.": mean["work_hours"],
        "The average time is safe to promise.": mean["wall_hours"],
        "A tenth more than the average covers nine runs in ten.": 1.1 * mean["wall_hours"],
        "Only several times the average is safe to promise.": 3 * mean["wall_hours"],
    }
    shares = np.arange(1, 96)  # the slowest few runs would squeeze the rest against the axis
    finishes = np.percentile(plans["spot"].trial_hours, shares, method="inverted_cdf")
    unit, each = ("Hours", 1) if hours.p90 < DAYS_FROM_HOURS else ("Days", 24)
    promise = Series("Nine runs in ten", [hours.p90 / each], [90], points=True)
    series = (Series("Spot", finishes / each, shares, "spot"), promise)
    follow_up = "This job cannot switch to on-demand: the offer has no such price, or the deadline is too near."
    if switch := plans.get("spot_then_on_demand"):
        follow_up = (
            f"A run that falls behind can switch to on-demand. Then nine runs in ten finish within "
            f"{duration(switch.hours.p90, beside=team.job.deadline_hours)}, and nine in ten cost under "
            f"{money(switch.cost.p90, team.currency)}."
        )
    facts = [
        f"If preemptions came at a steady rate, the spot run would take {duration(mean['wall_hours'])} on average.",
        "Real preemptions come in bursts, and some zones are much worse than others.",
    ]
    if plans["spot"].bill.pace.basis != "measured":
        facts.append("The job's speed is only an estimate, too.")
    return Round(
        name="spot_date",
        facts=facts,
        question="What finishing time can you promise, and keep nine times in ten?",
        choices=_choices(hours.p90, wrong, duration),
        answer=duration(hours.p90),
        working=[
            f"We simulated the run many times. Half of the runs finish within {duration(hours.p50)}.",
            "Promise the 90th percentile (P90), which only one run in ten exceeds.",
        ],
        follow_up=follow_up,
        chart=Curves(f"{unit} from the start", "Runs that have finished (%)", series, y_top=100),
    )


def demand_today(team: Scenario) -> Profile:
    """As the chapter on commitments starts from it, with any forecast or stated level."""
    situation = renting_plans(renting_situation(team))[0].situation
    demand = situation.demand
    scale = float(situation.uncertainty.likely_scale[0])
    return replace(demand, levels=scale * demand.levels, peak=scale * demand.peak)


def demand_curve(team: Scenario, *others: Series) -> Curves:
    percentages, gpus = demand_today(team).duration_curve()
    return Curves("Hours with at least this demand (%)", "GPUs", (Series("Demand", percentages, gpus), *others))


def _quoted(rate: Rate, price_for_work: float, work_of: str, currency: str) -> str:
    """An offer at its own price, and then at the price that is compared, if that is another."""
    price = money(rate.price_per_gpu_hour, currency)
    way = f"On a {mode_text(rate.mode, rate.term_months)}" if rate.term_months else "On demand"
    text = f"{way}, {rate.provider} asks {price} a GPU-hour for {rate.gpu}."
    if money(price_for_work, currency) == price:
        return text
    if rate.gpu == work_of:
        return f"{text} With costs such as paying early, that comes to {money(price_for_work, currency)}."
    return f"{text} So an hour of one {work_of}'s work costs {money(price_for_work, currency)} there."


def _size_by_the_curve(situation: Situation, rate: Rate, held: float) -> int:
    """In the quote's own GPUs, for the month in which it starts."""
    levels = situation.demand.levels * situation.uncertainty.likely_scale[rate.start_month]
    best = best_commitment(
        demand_gpus=np.maximum(levels - held, 0),
        hours=situation.demand.shares,
        committed_per_gpu_hour=commitments.full_price(situation, rate),
        on_demand_per_gpu_hour=situation.usual_on_demand.effective_per_gpu_hour,
        spot_per_gpu_hour=situation.spot.effective_per_gpu_hour if situation.spot else None,
        spot_fraction=situation.spot_fraction,
        gpus_per_node=rate.node_gpus * rate.speed,
    )
    return round(float(best.gpus) / rate.speed)


def _commitment_facts(team: Scenario, best: CapacityPlan, rate: Rate) -> list[str]:
    situation = best.trial.situation
    demand = demand_today(team)
    unit = situation.unit_gpu
    facts = [f"Demand today averages {number(demand.mean)} {unit} and peaks at {number(demand.peak)}."]
    if team.requirements.data_stays_on_site:
        facts.append("For this round, suppose that the team's data could leave its site.")
    if best.kept:
        facts.append(f"The team already has {listed(f'{step.gpus:,} {step.gpu}' for step in best.kept)}.")
    if sellers := credit_sellers(best):
        facts[-1] += f" There is credit to spend at {sellers}."
    on_demand = situation.usual_on_demand
    facts.append(_quoted(on_demand, on_demand.effective_per_gpu_hour, unit, team.currency))
    for contract in dict.fromkeys([rate, *best.trial.policy.today]):
        if isinstance(contract, Rate):
            facts.append(_quoted(contract, commitments.full_price(situation, contract), unit, team.currency))
    if situation.spot and situation.spot_fraction:
        facts.append("Some of the work can run on spot.")
    return facts


def _commitment(team: Scenario, situation: Situation, terms: Sequence[commitments.Term]) -> Round:
    best, *rivals = commitments.compare(renting_plans(situation))
    demand = demand_today(team)
    rate = largest_contract(best.trial.policy) or commitments.quote_to_work(situation, terms)
    held = np.ravel(held_capacity(situation, situation.uncertainty.likely))
    wrong: dict[str, float] = {
        "You should reserve the average demand.": round(demand.mean / rate.speed),
        "The reserved price is lower, so you should reserve for the peak.": math.ceil(demand.peak / rate.speed),
        "Any idle hour makes a reserved GPU a loss.": 0,
    }
    needed = commitments.full_price(situation, rate) / situation.usual_on_demand.effective_per_gpu_hour
    working = ["For the same work, this contract costs more than on-demand."]
    if needed <= 1:
        term = mode_text(rate.mode, rate.term_months)
        working = [f"The {term} costs {percent(needed)} of on-demand, so its GPUs must be busy that often."]
    by_the_curve = _size_by_the_curve(situation, rate, held[rate.start_month])
    size = f"{by_the_curve:,}"
    how_many = "Reserve only the nodes that would be busy so often."
    if (from_nothing := _size_by_the_curve(situation, rate, 0)) > by_the_curve:
        wrong = {"The GPUs that the team already has make no difference.": from_nothing} | wrong
        size += " beyond what the team has"
        how_many = f"That would mean {from_nothing:,}, but what the team has leaves {by_the_curve:,} to add."
    as_good = []
    if by_the_curve == best.committed_gpus:
        working.append(how_many)
    elif any(plan.committed_gpus == by_the_curve and is_close(best.trial, plan.trial) for plan in rivals):
        as_good = [by_the_curve]
        working.append(
            f"Today's curve calls for {size}. Demand and prices may change, which makes "
            f"{best.committed_gpus:,} about as cheap. Both answers are right."
        )
    else:
        wrong = {"Today's demand settles the whole contract.": by_the_curve} | wrong
        working.append(
            f"Today's curve calls for {size}. The answer also weighs later months, other contracts and any GPUs that "
            "the team has then."
        )
    level = held[0] + sum(nodes * each.node_gpus * each.speed for each, nodes in best.trial.policy.today.items())
    reserved = Series("Reserved and held" if held[0] else "Reserved", [0, 100], [level, level], "committed", line="--")
    return Round(
        name="commitment",
        facts=_commitment_facts(team, best, rate),
        question="If the team buys no servers, how many GPUs should it reserve today?",
        choices=_choices(best.committed_gpus, wrong, lambda gpus: count(gpus, "GPU"), as_good),
        answer=count(best.committed_gpus, "GPU"),
        working=working,
        follow_up=f"The best plan without buying is to {option_text(best)}. Round 7 asks whether buying can beat that.",
        chart=demand_curve(team, reserved),
    )


def _rents_to_beat(team: Scenario, cluster: Cluster) -> tuple[BreakEven, BreakEven]:
    """The cheapest contract that round 6 signs, and on-demand. If it signs none, both are on-demand."""
    situation = renting_situation(team)
    by_name = {(row.provider, row.gpu, row.mode, row.term_months): row for row in break_evens(cluster)}

    def against(rate: Rate) -> BreakEven:
        return by_name[rate.provider, rate.gpu, rate.mode, rate.term_months]

    signed = [against(rate) for rate in renting_plans(situation)[0].policy.today if isinstance(rate, Rate)]
    on_demand = against(situation.usual_on_demand)
    return min(signed, key=lambda row: row.rent_per_gpu_hour, default=on_demand), on_demand


def _owning_chart(cluster: Cluster, rents: Sequence[BreakEven], currency: str) -> Curves:
    def yearly(share: float) -> float:
        return sum(yearly_budget(replace(cluster, allocated_fraction=share)).values())

    series = [Series("Own", [0, 100], [yearly(0), yearly(1)], "owned")]
    for rent in dict.fromkeys(rents):
        always = rent.rent_per_gpu_hour * cluster.gpus * HOURS_PER_YEAR
        label = "Reserve just enough" if rent.term_months else "On demand"
        series.append(Series(label, [0, 100], [0, always], rent.mode))
    use = cluster.allocated_fraction
    series.append(Series("This team", [100 * use], [yearly(use)], points=True))
    return Curves("Share of the year with work (%)", f"Cost of a year ({currency})", tuple(series))


def _owning(team: Scenario) -> Round:
    """From the cluster that the chapter on buying reports, without that chapter's slow search for reversals."""
    cluster = owned_cluster(situation_of(team))
    rent, on_demand = _rents_to_beat(team, cluster)
    currency = team.currency
    budget = yearly_budget(cluster)
    yearly = sum(budget.values())
    full_rent = cluster.gpus * HOURS_PER_YEAR * rent.rent_per_gpu_hour

    def reachable(share: float) -> float:
        return share if share <= cluster.uptime else _NEVER

    def words(share: float) -> str:
        return "It never is" if share == _NEVER else percent(share)

    wrong = {
        "The servers are the whole cost of owning.": reachable(budget["servers"] / full_rent),
        "On-demand is the price to beat.": reachable(on_demand.allocated_fraction),
        "Owning pays only if the GPUs never rest.": cluster.uptime,
        "Owning pays from about 60%, for every team.": reachable(0.6),
    }
    winner = "buying" if cluster.allocated_fraction > rent.allocated_fraction else "renting"
    unit = situation_of(team).unit_gpu
    plan = "plan for renting, if it could rent" if team.requirements.data_stays_on_site else "plan for renting"
    faster = "" if cluster.server.gpu == unit else f", each {times(cluster.server.speed)} as fast as one {unit},"
    return Round(
        name="owning",
        facts=[
            f"Owning {cluster.gpus:,} {cluster.server.gpu}{faster} costs {money(budget['servers'], currency)} a year "
            f"for the servers, and {money(yearly - budget['servers'], currency)} a year for everything else.",
            f"After maintenance, the servers can work {percent(cluster.uptime)} of the year at most.",
            f"The price to beat comes from the team's best {plan}. "
            f"{_quoted(rent.rate, rent.rent_per_gpu_hour, cluster.server.gpu, currency)}",
        ],
        question="For what share of the year must the GPUs have work before owning is cheaper?",
        choices=_choices(reachable(rent.allocated_fraction), wrong, words),
        answer=words(reachable(rent.allocated_fraction)),
        working=[
            f"Owning costs {money(yearly, currency)} a year. Renting every hour costs {money(full_rent, currency)}.",
            f"The team would fill {percent(cluster.allocated_fraction, beside=rent.allocated_fraction)} of the hours, "
            f"so at today's prices {winner} wins.",
        ],
        follow_up="The owner's cost rises a little with use, because of power. The chart charges the renter only for "
        "hours with work, because a renter can choose a smaller contract.",
        chart=_owning_chart(cluster, [rent, on_demand], currency),
    )


def memo_round(decision: Decision) -> Round:
    """The memo's advice, and why it agrees with round 7 or differs."""
    team, best = decision.team, decision.capacity
    plans = on_prem.compare(decision.found)
    answer = sentence_case(option_text(best))
    if decision.is_a_toss_up:
        answer = f"Too close to call: {option_text(best)}; or {option_text(decision.runner_up)}"

    named = {"Buy today": plans.owning, "Only rent": plans.renting}
    if decision.is_a_toss_up:
        named = {"The first plan": best, "The second plan": decision.runner_up}
    elif not plans.buy and best.present_cost.mean != plans.renting.present_cost.mean:
        named = {"The memo's plan": best} | named
    rows = {}
    for name, plan in named.items():
        rows[name if plan.allowed else f"{name} (ruled out)"] = {"": plan.present_cost.mean}

    working = _against_round_7(team, plans)
    if not plans.rival.allowed:
        other = "Renting alone" if plans.buy else "Buying today"
        working.append(f"{other} is ruled out, since {on_prem.obstacle(team, plans)}.")
    if plans.buy and best.committed_gpus:
        arrival = max(step.start_month for step in best.signed_today if step.action == "buy")
        wait = f", as in the {count(arrival, 'month')} before they arrive" if arrival else ""
        working.append(f"The contract covers work that the servers cannot{wait}.")
    if decision.project:
        working.append("This is for the made-up demand. The team's own memo covers only its one job.")
    elif workload := team.loaded.inputs.part.name:
        working.append(f"This is for “{workload}” alone. The memo has the other workloads.")
    follow_up = "The memo lists what to check before signing."
    if decision.defaults:
        follow_up = f"Any input that the memo doubts is a good one to check, such as {decision.defaults[0].label}."
    facts = ["Write one sentence for the person who signs.", "Add the one input that you would check first."]
    if team.owned.delivery_months:
        facts.insert(0, f"Servers take {count(team.owned.delivery_months, 'month')} to arrive.")
    title = f"Expected cost over {count(team.money.horizon_months, 'month')}"
    return Round(
        name="memo",
        facts=facts,
        question="Should the team rent by the hour, reserve or buy, and how many GPUs?",
        answer=answer,
        working=working,
        follow_up=follow_up,
        chart=Bars(title, rows, lambda amount: money(amount, team.currency)),
    )


def _against_round_7(team: Scenario, plans: on_prem.Plans) -> list[str]:
    """Where they differ, take away in turn what round 7 leaves out: the rules, the uncertainty, the trend in prices."""
    cluster = owned_cluster(situation_of(team))
    rent, _ = _rents_to_beat(team, cluster)
    owning_won = cluster.allocated_fraction > rent.allocated_fraction
    winner = "buying" if owning_won else "renting"
    agrees = plans.buy == owning_won
    lead = f"Round 7 favoured {winner}, {'and the memo agrees' if agrees else 'but the memo differs'}."
    if not plans.rival.allowed and plans.rival.present_cost.mean < plans.options[0].present_cost.mean:
        return [lead]  # the reason is whatever rules the rival out, which the caller adds
    if not plans.buy and plans.options[0].trial.purchases:
        return [lead, "It expects to buy later, and decides that when demand is better known."]
    if agrees:
        return [lead, "The memo also allows for changes in demand and prices."]
    if (plans.owning.likely_present_cost < plans.renting.likely_present_cost) == owning_won:
        return [lead, "Round 7 is right if all goes as expected, but demand and prices are uncertain."]
    (flat,) = on_prem.trends(plans, rental_changes=[0])
    if (flat.outright < flat.renting) == owning_won:
        return [lead, "Round 7 is right at today's rental prices, but the memo expects them to change."]
    return [lead, "Round 7 used one price. The memo counts all offers, any credits, delivery time and resale."]


def quiz(team: Scenario) -> tuple[Question, ...]:
    """The same ideas with new numbers, to be worked by hand."""
    currency = team.currency
    price = max(round(utilization.present_bill(team).price_per_gpu_hour, 2), 0.2)
    rival = round(1.25 * price, 2)
    committed = round(0.65 * price, 2)
    yearly = float(f"{6000 * price:.2g}")
    young_minutes = 60 * young_interval_hours(save_hours=2 / 60, mean_up_hours=6)
    best_minutes = 60 * best_interval_hours(save_hours=2 / 60, mean_up_hours=6)
    return (
        Question(
            f"Provider A asks {money(price, currency)} a GPU-hour, and 60% of the hours there are useful. Provider B "
            f"asks {money(rival, currency)} for the same GPU, and 80% are useful. Which is cheaper? Show your working.",
            f"B. A useful hour costs {money(rival / 0.8, currency)} at B and {money(price / 0.6, currency)} at A.",
            ["Divides each price by its useful share.", "Chooses B."],
        ),
        Question(
            "A checkpoint pauses a job for 2 minutes, and the job is preempted every 6 hours on average. About how "
            "often should it write a checkpoint? Show your working.",
            f"About every {young_minutes:.0f} minutes, from √(2 × 2 × 360). The exact best is {best_minutes:.0f}.",
            ["Puts both times in the same unit.", "Gives 35 to 40 minutes."],
        ),
        Question(
            "On spot, a run's average time is just inside its deadline. Give one way to make the deadline safe, and "
            "say what it costs.",
            "Switch to on-demand when the run falls behind. The runs that switch then cost more.",
            ["Names a way that works. Using on-demand from the start counts.", "Says what that way adds to the bill."],
        ),
        Question(
            f"A reserved GPU costs {money(committed, currency)} an hour, and an on-demand GPU costs "
            f"{money(price, currency)}. One more GPU would have work half the time. Should you reserve it, and why?",
            f"No. It must have work {percent(committed / price)} of the time. At half, each hour of work costs "
            f"{money(2 * committed, currency)}.",
            ["Finds either of those two figures.", "Decides not to reserve."],
        ),
        Question(
            f"An owned GPU costs {money(yearly, currency)} a year in total. For what share of the year must it have "
            f"work to cost the same as renting at {money(price, currency)} an hour? "
            "Name one cost of owning besides the server.",
            f"{percent(yearly / price / HOURS_PER_YEAR)} of the year. Other costs include staff, power, space, the "
            "network and financing.",
            ["Gives that share, to within two points.", "Names one real cost."],
        ),
    )
