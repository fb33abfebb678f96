"""The workshop's questions, with answers from the other chapters. Each wrong option is one misconception's answer."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from gpucost._notes import Note
from gpucost._words import count, duration, listed, money, number, percent
from gpucost.capacity.budget import owned_cluster
from gpucost.capacity.demand import profile
from gpucost.chapters import checkpoints, commitments, fabric, spot, utilization
from gpucost.chapters._json import private
from gpucost.formulas import HOURS_PER_YEAR
from gpucost.formulas.capacity import best_commitment
from gpucost.formulas.spot import best_interval_hours, young_interval_hours
from gpucost.scenario import Scenario, remembered
from gpucost.training.bills import Bill, current_bill
from gpucost.training.saves import overhead

if TYPE_CHECKING:
    import pandas as pd

_MOST_CHOICES = 4
_APART = 0.07  # options closer than this would turn a misconception into a near miss
_WITHOUT_A_JOB = ("unallocated", "never_used", "before_first_work", "long_gaps")  # lines of the ledger
_NEVER = 2  # stands for every share of the year above the whole


@dataclass(frozen=True)
class QuizChoice:
    text: str
    misconception: str | None  # None for the answer
    value: float = private()


@dataclass(frozen=True)
class Round:
    name: str
    question: str
    choices: tuple[QuizChoice, ...]
    why: str
    follow_up: str  # the answer to the round's last question


@dataclass(frozen=True)
class Question:
    question: str
    answer: str


@dataclass(frozen=True)
class Workshop:
    rounds: tuple[Round, ...]
    quiz: tuple[Question, ...]
    notes: tuple[Note, ...]


def _choices(words: Callable[[float], str], right: float, wrong: dict[str, float]) -> tuple[QuizChoice, ...]:
    """The answer and up to three others, in rising order. A misconception that is harmless here is dropped."""
    kept = [QuizChoice(words(right), None, right)]
    for misconception, value in wrong.items():
        choice = QuizChoice(words(value), misconception, value)
        if not any(_alike(choice, other) for other in kept):
            kept.append(choice)
    return tuple(sorted(kept[:_MOST_CHOICES], key=lambda choice: choice.value))


def _alike(first: QuizChoice, second: QuizChoice) -> bool:
    return first.text == second.text or math.isclose(first.value, second.value, rel_tol=_APART)


def _useful_hour(scenario: Scenario) -> Round:
    result = utilization.study(scenario)
    currency = scenario.currency
    price = result.price_per_gpu_hour
    useful = result.useful_fraction
    idle = sum(result.ledger.get(name, 0) for name in _WITHOUT_A_JOB)
    wrong = {
        "The quote is the price.": price,
        "A GPU with a job on it is doing useful work.": price / (1 - idle),
        "Hours without work are not billed.": price * useful,
        "Losing a share of the hours adds that share to the price.": price * (2 - useful),
    }
    fix = result.fixes[0]
    follow_up = "No fix would save this job anything."
    if fix.saving_per_year > 0:
        follow_up = f"The fix worth most saves {money(fix.saving_per_year, currency)} a year: {fix.phrase}."
    return Round(
        name="useful_hour",
        question=f"The quote is {money(price, currency)} a GPU-hour. Of every 100 paid hours, {100 * idle:.0f} have no "
        f"job on the GPUs, and another {100 * (1 - idle - useful):.0f} go to start-up, saves, waits and overheads. "
        "What does an hour of useful work cost?",
        choices=_choices(lambda amount: money(amount, currency), result.effective_price, wrong),
        why=f"All the hours are paid for and {percent(useful)} are useful, so divide the price by that.",
        follow_up=follow_up,
    )


def _fabric(scenario: Scenario) -> Round:
    result = fabric.study(scenario)
    fabrics = {row.fabric: row for row in result.fabrics}
    fast = fabrics["InfiniBand NDR"]
    slow = fabrics["TCP"]
    ratio = fast.bus_gbytes_per_s / slow.bus_gbytes_per_s
    wrong = {
        "The GPUs alone set the speed.": fast.hours,
        "The whole step slows in proportion to the bandwidth.": fast.hours * ratio,
        "A fabric is worth a fixed share, the same for every job.": fast.hours * 1.25,
    }
    if result.nodes == 1:
        why = "A job on one node never touches the fabric."
    else:
        why = (
            "Traffic runs beside the arithmetic, and costs time mainly once it outlasts it. "
            "The answer assumes the layout that suits TCP best."
        )
        if slow.fsdp_hours:
            why += f" On FSDP it would take {duration(slow.fsdp_hours)}."
    follow_up = "The network never binds."
    if result.binding_bus_gbytes_per_s:
        follow_up = f"The network binds below {number(result.binding_bus_gbytes_per_s, 2)} GB/s."
    return Round(
        name="fabric",
        question=f"The job runs on {count(result.nodes, 'node')} and takes {duration(fast.hours)} with InfiniBand. A "
        f"cheaper offer has the same GPUs on plain TCP, with 1/{number(ratio, 2)} of the bandwidth. How long does it "
        "take there?",
        choices=_choices(duration, slow.hours, wrong),
        why=why,
        follow_up=follow_up,
    )


def _two_digits(value: float) -> float:
    return float(f"{value:.2g}")


def _minutes(hours: float) -> str:
    return f"{number(60 * hours, 2)} min"


def _interval(scenario: Scenario) -> Round:
    result = checkpoints.study(scenario)
    up_hours = _two_digits(result.spot.mean_up_hours)
    save_hours = result.save_seconds / 3600
    best_hours = result.spot.best_minutes / 60
    wrong = {
        "Saving more often is always safer, and so cheaper.": max(best_hours / 5, save_hours),
        "One save between two interruptions is enough.": up_hours / 2,
        "The interval that suits machines you keep suits spot too.": result.firm.best_minutes / 60,
    }
    choices = _choices(_minutes, best_hours, wrong)
    added = overhead(result.saving, [choice.value for choice in choices], up_hours).clip(max=1000)
    return Round(
        name="interval",
        question=f"On spot the job is interrupted every {duration(up_hours)} on average, and a save stops it for "
        f"{duration(save_hours)}. How often should it save?",
        choices=choices,
        why="Saves and redone work cost least together at about the square root of twice the pause times the time "
        "between interruptions.",
        follow_up=f"In order, the options add about {listed(map(percent, added))} to the bill.",
    )


def _spot_rounds(scenario: Scenario) -> list[Round]:
    """A team whose job could never finish on spot practises on a calmer zone."""
    if spot.study(scenario).subject is None:
        scenario = scenario.replace({"spot.mean_up_hours": 1000, "spot.independent_fraction": 0})
    bill = spot.study(scenario).subject
    if bill is None:
        return []
    return [_spot_bill(scenario, bill), _spot_date(scenario)]


def _spot_bill(scenario: Scenario, bill: Bill) -> Round:
    mean = spot.study(scenario).expected
    case = spot.study(scenario).case
    currency = scenario.currency
    hourly = bill.gpus_paid * bill.price_per_gpu_hour
    bare_cost = mean.work_hours * hourly
    interruptions = mean.work_hours / case["mean_up_hours"]
    wrong = {
        "Interruptions cost time but no money.": bare_cost,
        "The wait for new machines is billed.": mean.wall_hours * hourly,
        "Each interruption loses the whole run, even with checkpoints.": bare_cost * (1 + interruptions / 2),
    }
    assumed = " (an assumed price)" if mean.illustrative else ""
    return Round(
        name="spot_bill",
        question=f"The best spot offer is {bill.name}. There the job is {duration(mean.work_hours)} of work, at "
        f"{money(hourly, currency)} an hour on spot{assumed}. It saves at the best interval, is interrupted every "
        f"{duration(case['mean_up_hours'])}, and then waits {duration(case['mean_wait_hours'])} for new "
        "machines. What is the compute bill, on average?",
        choices=_choices(lambda amount: money(amount, currency), bill.compute_cost, wrong),
        why=f"Saves, redone work and restarts bring the billed time to {duration(mean.billed_hours)}. Waiting is free.",
        follow_up=f"Waiting adds {duration(mean.waiting_hours)} to the clock, and nothing to the compute bill.",
    )


def _spot_date(scenario: Scenario) -> Round:
    result = spot.study(scenario)
    mean = result.expected
    hours = next(plan.hours for plan in result.subject_plans if plan.policy == "spot")
    wrong = {
        "The time on demand still holds.": mean.work_hours,
        "An average is a promise.": mean.wall_hours,
        "A tenth more than the average covers nine runs in ten.": 1.1 * mean.wall_hours,
        "With such odds no date is safe, short of several times the average.": 3 * mean.wall_hours,
    }
    switch = next((plan for plan in result.subject_plans if plan.milestones), None)
    follow_up = "This offer has no switch: it has no on-demand price, or the deadline leaves no room."
    if switch:
        follow_up = (
            f"With the switch, nine runs in ten end within {duration(switch.hours.p90)}, for up to "
            f"{money(switch.cost.p90, scenario.currency)}."
        )
    return Round(
        name="spot_date",
        question=f"With steady interruptions that run would end after {duration(mean.wall_hours)} on average. Real "
        "ones come in bursts. What time can you promise, and keep nine times in ten?",
        choices=_choices(duration, hours.p90, wrong),
        why=f"Half the runs end within {duration(hours.p50)}. The slow tenth meet a long outage.",
        follow_up=follow_up,
    )


def _commitment(scenario: Scenario) -> Round:
    result = commitments.study(scenario)
    demand = profile(scenario)
    currency = scenario.currency
    rent = result.on_demand.effective_per_gpu_hour
    price = result.quote.effective_per_gpu_hour
    if not result.quote.is_made_up:
        gpus = max((step.gpus for step in result.options[0].signed_today), default=0)
        assumed = ""
        follow_up = (
            f"The chapter's size is {gpus:,} {result.quote.rate.gpu}. It comes in whole nodes, lets spot take some of "
            "the overflow, and allows for demand and rents to change."
        )
    else:
        assumed = " (an assumed price)"
        follow_up = "The sheet has no commitment, so the chapter sizes none."
    best = best_commitment(
        demand_gpus=demand.levels,
        hours=demand.shares,
        committed_per_gpu_hour=price,
        on_demand_per_gpu_hour=rent,
        gpus_per_node=1,
    )
    wrong: dict[str, float] = {
        "Commit to the average.": round(demand.mean),
        "The lower price is the better one for every hour.": math.ceil(demand.peak),
        "Any idle hour makes a commitment a loss.": 0,
    }
    return Round(
        name="commitment",
        question=f"Demand averages {number(demand.mean)} GPUs and peaks at {number(demand.peak)}. A GPU-hour costs "
        f"{money(rent, currency)} on demand, or {money(price, currency)} committed{assumed}. If demand stays as it is "
        "and GPUs came singly, how many should the team commit to?",
        choices=_choices(lambda gpus: f"{gpus:,.0f}", float(best.gpus), wrong),
        why=f"A committed GPU pays if it is used {percent(price / rent)} of the time. Read the curve at that share.",
        follow_up=follow_up,
    )


def _share_of_the_year(share: float) -> str:
    return percent(share) if share <= 1 else "It never is"


def _owning(scenario: Scenario) -> Round:
    result = owned_cluster(scenario)
    currency = scenario.currency
    gpus = result.servers * result.server.node_gpus
    yearly = sum(result.budget_per_year.values())
    servers = result.budget_per_year["servers"]

    rate = commitments.study(scenario).on_demand
    rent = rate.effective_per_gpu_hour * result.server.speed  # for the work of an owned GPU
    yearly_rent = gpus * HOURS_PER_YEAR * rent
    break_even = next(
        row.allocated_fraction
        for row in result.break_evens
        if (row.provider, row.gpu, row.mode) == (rate.provider, rate.gpu, rate.mode)
    )
    allocated_per_useful_hour = result.allocated_fraction / result.useful_fraction if result.useful_fraction else 1
    wrong = {
        "The servers are the whole cost of owning.": min(servers / yearly_rent, _NEVER),
        "There is one threshold for everybody.": 0.6,
        "Saves and waits fall on the owner alone.": min(break_even * allocated_per_useful_hour, _NEVER),
        "Owning pays only if the GPUs never rest.": 1,
    }
    return Round(
        name="owning",
        question=f"Owning {count(gpus, 'GPU')} would cost {money(servers, currency)} a year for the servers, and "
        f"{money(yearly - servers, currency)} for all else. The same work rents at {money(rent, currency)} a GPU-hour. "
        "Above what share of the year in use is owning cheaper?",
        choices=_choices(_share_of_the_year, min(break_even, _NEVER), wrong),
        why="Divide the whole yearly cost by a year's rent for those GPUs. By hand it comes out a little different, "
        "since power rises with use.",
        follow_up=f"A rent lower by a third needs about {percent(1.5 * yearly / yearly_rent)} use. Above 100%, owning "
        "never pays.",
    )


def _quiz(scenario: Scenario) -> tuple[Question, ...]:
    """The same ideas with new numbers, to be worked by hand."""
    currency = scenario.currency
    bill, _ = current_bill(scenario)
    price = max(round(bill.price_per_gpu_hour, 2), 0.2)
    rival = round(1.25 * price, 2)
    committed = round(0.65 * price, 2)
    yearly = _two_digits(6000 * price)
    young_minutes = 60 * young_interval_hours(save_hours=2 / 60, mean_up_hours=6)
    best_minutes = 60 * best_interval_hours(save_hours=2 / 60, mean_up_hours=6)
    return (
        Question(
            f"Your provider asks {money(price, currency)} and a trial there is 60% useful. A rival asks "
            f"{money(rival, currency)} for the same GPU and is 80% useful. Which is cheaper?",
            f"The rival: {money(rival / 0.8, currency)} a useful hour, against {money(price / 0.6, currency)}.",
        ),
        Question(
            "A save takes 2 min, and interruptions come every 6 h. About how often should the job save?",
            f"Young's rule gives {young_minutes:.0f} min, and the exact optimum is {best_minutes:.0f}.",
        ),
        Question(
            "A spot run's mean time is just inside the deadline. Give one way to make the date safe, and its price.",
            "Switch to on-demand at the last safe moment. The price is a higher bill in the runs that go badly.",
        ),
        Question(
            f"A commitment costs {money(committed, currency)} against {money(price, currency)} on demand. "
            "Your next node would be used half the time. Do you commit to it?",
            f"No. It needs {percent(committed / price)} use; at half, each used hour costs "
            f"{money(2 * committed, currency)}.",
        ),
        Question(
            f"An owned GPU costs {money(yearly, currency)} a year, all in. At what use does it match "
            f"{money(price, currency)} an hour? Name a cost that vendors' sums leave out.",
            f"At {percent(yearly / price / HOURS_PER_YEAR)}. Staff, the network, storage, or the cost of paying early.",
        ),
    )


@remembered
def study(scenario: Scenario) -> Workshop:
    rounds = (
        _useful_hour(scenario),
        _fabric(scenario),
        _interval(scenario),
        *_spot_rounds(scenario),
        _commitment(scenario),
        _owning(scenario),
    )
    return Workshop(rounds, _quiz(scenario), notes=())


def tables(scenario: Scenario) -> dict[str, pd.DataFrame]:
    """The curve that the round on commitments reads: demand sorted from its highest hour."""
    import pandas as pd

    percentages, gpus = profile(scenario).duration_curve()
    return {"demand": pd.DataFrame({"share_of_time": percentages / 100, "gpus": gpus})}
