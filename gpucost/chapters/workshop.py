"""The workshop's questions, with answers from the other chapters. Each wrong option is one misconception's answer."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from gpucost._words import count, duration, listed, money, number, percent
from gpucost.capacity.budget import useful_share
from gpucost.capacity.demand import profile
from gpucost.capacity.owning import server
from gpucost.capacity.supply import supply
from gpucost.chapters import checkpoints, commitments, fabric, on_prem, spot, utilization
from gpucost.chapters._json import private
from gpucost.formulas import HOURS_PER_YEAR
from gpucost.formulas.capacity import best_commitment
from gpucost.formulas.spot import best_interval_hours
from gpucost.scenario import Scenario, remembered
from gpucost.training.bills import current_bill
from gpucost.training.saves import overhead

_APART = 0.07  # options closer than this would turn a misconception into a near miss


@dataclass(frozen=True)
class Choice:
    text: str
    misconception: str | None  # None for the answer
    value: float = private()


@dataclass(frozen=True)
class Round:
    name: str
    question: str
    choices: tuple[Choice, ...]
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
    notes: tuple[str, ...]


def _choices(words: Callable[[float], str], right: float, wrong: dict[str, float]) -> tuple[Choice, ...]:
    """The answer and up to three others, in rising order. A misconception that is harmless here is dropped."""
    kept: dict[float, str | None] = {right: None}
    for misconception, value in wrong.items():
        if len(kept) < 4 and not any(math.isclose(value, v, rel_tol=_APART) or words(value) == words(v) for v in kept):
            kept[value] = misconception
    return tuple(Choice(words(value), kept[value], value) for value in sorted(kept))


def _useful_hour(scenario: Scenario) -> Round:
    result, unit = utilization.study(scenario), scenario.currency
    price, useful = result.price_per_gpu_hour, result.useful_fraction
    idle = sum(result.ledger.get(name, 0) for name in ("unallocated", "never_used", "before_first_work", "long_gaps"))
    wrong = {
        "The quote is the price.": price,
        "A GPU with a job on it is doing useful work.": price / (1 - idle),
        "Hours without work are not billed.": price * useful,
        "Losing a share of the hours adds that share to the price.": price * (2 - useful),
    }
    return Round(
        "useful_hour",
        f"The quote is {money(price, unit)} a GPU-hour. Of every 100 paid hours, {100 * idle:.0f} have no job on the "
        f"GPUs, and another {100 * (1 - idle - useful):.0f} go to start-up, saves, waits and overheads. What does an "
        "hour of "
        "useful work cost?",
        _choices(lambda x: money(x, unit), result.effective_price, wrong),
        f"All the hours are paid for and {percent(useful)} are useful, so divide the price by that.",
        f"The fix worth most saves {money(result.fixes[0].saving_per_year, unit)} a year: {result.fixes[0].phrase}."
        if result.fixes[0].saving_per_year > 0
        else "No fix would save this job anything.",
    )


def _fabric(scenario: Scenario) -> Round:
    result = fabric.study(scenario)
    fast, slow = (next(row for row in result.fabrics if row.fabric == name) for name in ("InfiniBand NDR", "TCP"))
    ratio = fast.bus_gbytes_per_s / slow.bus_gbytes_per_s
    wrong = {
        "The GPUs alone set the speed.": fast.hours,
        "The whole step slows in proportion to the bandwidth.": fast.hours * ratio,
        "A fabric is worth a fixed share, the same for every job.": fast.hours * 1.25,
    }
    return Round(
        "fabric",
        f"The job runs on {count(result.nodes, 'node')} and takes {duration(fast.hours)} with InfiniBand. A cheaper "
        f"offer has the same GPUs on plain TCP, with 1/{number(ratio, 2)} of the bandwidth. How long does it take "
        "there?",
        _choices(duration, slow.hours, wrong),
        "A job on one node never touches the fabric."
        if result.nodes == 1
        else "Traffic runs beside the arithmetic, and costs time mainly once it outlasts it. "
        "The answer assumes the layout that suits TCP best."
        + f" On FSDP it would take {duration(slow.fsdp_hours or 0)}."
        * bool(slow.fsdp_hours),
        f"The network binds below {number(result.binding_bus_gbytes_per_s, 2)} GB/s."
        if result.binding_bus_gbytes_per_s
        else "The network never binds.",
    )


def _minutes(hours: float) -> str:
    return f"{number(60 * hours, 2)} min"


def _interval(scenario: Scenario) -> Round:
    result = checkpoints.study(scenario)
    up, save = float(f"{result.spot.mean_up_hours:.2g}"), result.save_seconds / 3600
    wrong = {
        "Saving more often is always safer, and so cheaper.": max(result.spot.best_minutes / 60 / 5, save),
        "One save between two interruptions is enough.": up / 2,
        "The interval that suits machines you keep suits spot too.": result.firm.best_minutes / 60,
    }
    choices = _choices(_minutes, result.spot.best_minutes / 60, wrong)
    added = [percent(min(float(overhead(result.saving, choice.value, up)), 1e3)) for choice in choices]
    return Round(
        "interval",
        f"On spot the job is interrupted every {duration(up)} on average, and a save stops it for {duration(save)}. "
        "How often should it save?",
        choices,
        "Saves and redone work cost least together at about the square root of twice the pause times the time between "
        "interruptions.",
        f"In order, the options add about {listed(added)} to the bill.",
    )


def _spot(scenario: Scenario) -> list[Round]:
    """A team whose job could never finish on spot practises on a calmer zone."""
    if spot.study(scenario).subject is None:
        scenario = scenario.replace({"spot.mean_up_hours": 1000, "spot.independent_fraction": 0})
    result, unit = spot.study(scenario), scenario.currency
    if (one := result.subject) is None:
        return []
    mean, hourly = result.expected, one.gpus_paid * one.price_per_gpu_hour
    hours = next(plan.hours for plan in result.subject_plans if plan.policy == "spot")
    switch = next((plan for plan in result.subject_plans if plan.milestones), None)
    bills = {
        "Interruptions cost time but no money.": mean.work_hours * hourly,
        "The wait for new machines is billed.": mean.wall_hours * hourly,
        "Each interruption loses the whole run, even with checkpoints.": mean.work_hours
        * hourly
        * (1 + mean.work_hours / scenario.spot.mean_up_hours / 2),
    }
    dates = {
        "The time on demand still holds.": mean.work_hours,
        "An average is a promise.": mean.wall_hours,
        "A tenth more than the average covers nine runs in ten.": 1.1 * mean.wall_hours,
        "With such odds no date is safe, short of several times the average.": 3 * mean.wall_hours,
    }
    return [
        Round(
            "spot_bill",
            f"The best spot offer is {one.name}. There the job is {duration(mean.work_hours)} of work, at "
            f"{money(hourly, unit)} an hour on spot"
            f"{' (an assumed price)' * mean.illustrative}. It saves at the best interval, is interrupted every "
            f"{duration(scenario.spot.mean_up_hours)}, and then waits {duration(scenario.spot.mean_wait_hours)} for new "
            "machines. What is the compute bill, on average?",
            _choices(lambda x: money(x, unit), one.compute_cost, bills),
            f"Saves, redone work and restarts bring the billed time to {duration(mean.billed_hours)}. Waiting is free.",
            f"Waiting adds {duration(mean.waiting_hours)} to the clock, and nothing to the compute bill.",
        ),
        Round(
            "spot_date",
            f"With steady interruptions that run would end after {duration(mean.wall_hours)} on average. Real ones "
            "come in bursts. What time can you promise, and keep nine times in ten?",
            _choices(duration, hours.p90, dates),
            f"Half the runs end within {duration(hours.p50)}. The slow tenth meet a long outage.",
            f"With the switch, nine runs in ten end within {duration(switch.hours.p90)}, for up to "
            f"{money(switch.cost.p90, unit)}."
            if switch
            else "This offer has no switch: it has no on-demand price, or the deadline leaves no room.",
        ),
    ]


def _commitment(scenario: Scenario) -> Round:
    result, demand, unit = commitments.study(scenario), profile(scenario), scenario.currency
    rent, term = result.on_demand.effective_per_gpu_hour, result.subject
    price = term.effective_per_gpu_hour if term else 0.7 * rent
    prices = {"committed_per_gpu_hour": price, "on_demand_per_gpu_hour": rent}
    plain = float(best_commitment(demand_gpus=demand.levels, hours=demand.shares, gpus_per_node=1, **prices).gpus)
    wrong: dict[str, float] = {
        "Commit to the average.": round(demand.mean),
        "The lower price is the better one for every hour.": math.ceil(demand.peak),
        "Any idle hour makes a commitment a loss.": 0,
    }
    return Round(
        "commitment",
        f"Demand averages {number(demand.mean)} GPUs and peaks at {number(demand.peak)}. A GPU-hour costs "
        f"{money(rent, unit)} on demand, or {money(price, unit)} committed{' (an assumed price)' * (not term)}. If "
        "demand stays as it is and GPUs came singly, how many should the team commit to?",
        _choices(lambda x: f"{x:,.0f}", plain, wrong),
        f"A committed GPU pays if it is used {percent(price / rent)} of the time. Read the curve at that share.",
        f"The chapter's size is {term.gpus:,} {term.rate.gpu}. It comes in whole nodes, lets spot take some of the "
        "overflow, and allows for demand and rents to change."
        if term
        else "The sheet has no commitment, so the chapter sizes none.",
    )


def _owning(scenario: Scenario) -> Round:
    result, unit = on_prem.study(scenario), scenario.currency
    rate, gpus = supply(scenario).on_demand, result.owning.owned_gpus
    rent, lines = rate.effective_per_gpu_hour * server(scenario).speed, result.budget_per_year
    even = next(one.allocated_fraction for one in result.break_evens if one.rate == rate)
    wrong = {
        "The servers are the whole cost of owning.": lines["servers"] / (gpus * HOURS_PER_YEAR * rent),
        "There is one threshold for everybody.": 0.6,
        "Saves and waits fall on the owner alone.": even / useful_share(scenario),
        "Owning pays only if the GPUs never rest.": 1,
    }
    return Round(
        "owning",
        f"Owning {count(gpus, 'GPU')} would cost {money(lines['servers'], unit)} a year for the servers, and "
        f"{money(sum(lines.values()) - lines['servers'], unit)} for all else. The same work rents at "
        f"{money(rent, unit)} "
        "a GPU-hour. Above what share of the year in use is owning cheaper?",
        _choices(
            lambda x: percent(x) if x <= 1 else "It never is", min(even, 2), {k: min(v, 2) for k, v in wrong.items()}
        ),
        "Divide the whole yearly cost by a year's rent for those GPUs. By hand it comes out a little different, since "
        "power rises with use.",
        f"A rent lower by a third needs about {percent(1.5 * sum(lines.values()) / (gpus * HOURS_PER_YEAR * rent))} "
        "use. Above 100%, owning never pays.",
    )


def _quiz(scenario: Scenario) -> tuple[Question, ...]:
    """The same ideas with new numbers, to be worked by hand."""
    unit = scenario.currency
    price = max(round(current_bill(scenario)[0].price_per_gpu_hour, 2), 0.2)
    rival, committed, yearly = round(1.25 * price, 2), round(0.65 * price, 2), float(f"{6000 * price:.2g}")
    minutes = 60 * float(best_interval_hours(save_hours=2 / 60, mean_up_hours=6))
    return (
        Question(
            f"Your provider asks {money(price, unit)} and a trial there is 60% useful. A rival asks "
            f"{money(rival, unit)} for the same GPU and is 80% useful. Which is cheaper?",
            f"The rival: {money(rival / 0.8, unit)} a useful hour, against {money(price / 0.6, unit)}.",
        ),
        Question(
            "A save takes 2 min, and interruptions come every 6 h. About how often should the job save?",
            f"Young's rule gives {math.sqrt(2 * 2 * 360):.0f} min, and the exact optimum is {minutes:.0f}.",
        ),
        Question(
            "A spot run's mean time is just inside the deadline. Give one way to make the date safe, and its price.",
            "Switch to on-demand at the last safe moment. The price is a higher bill in the runs that go badly.",
        ),
        Question(
            f"A commitment costs {money(committed, unit)} against {money(price, unit)} on demand. Your next node would "
            "be used half the time. Do you commit to it?",
            f"No. It needs {percent(committed / price)} use; at half, each used hour costs "
            f"{money(2 * committed, unit)}.",
        ),
        Question(
            f"An owned GPU costs {money(yearly, unit)} a year, all in. At what use does it match {money(price, unit)} "
            "an hour? Name a cost that vendors' sums leave out.",
            f"At {percent(yearly / price / HOURS_PER_YEAR)}. Staff, the network, storage, or the cost of paying early.",
        ),
    )


@remembered
def study(scenario: Scenario) -> Workshop:
    rounds = (
        _useful_hour(scenario),
        _fabric(scenario),
        _interval(scenario),
        *_spot(scenario),
        _commitment(scenario),
        _owning(scenario),
    )
    return Workshop(rounds, _quiz(scenario), ())
