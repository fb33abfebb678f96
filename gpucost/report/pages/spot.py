"""The page on spot: its main line."""

import math

import numpy as np

from gpucost._words import count, duration, listed, money, number, percent
from gpucost.chapters.spot import study
from gpucost.explorers import Curves, Series
from gpucost.explorers.spot import EXPLORER
from gpucost.report import inputs
from gpucost.report.charts import Bar, Chart, bar_chart, line_chart
from gpucost.report.html import NOTHING, Html, box, prose, strong, table, verdict
from gpucost.report.plans import POLICIES, plan_text
from gpucost.report.sliders import ExplorerView
from gpucost.scenario import Scenario
from gpucost.training.bills import current_bill
from gpucost.training.plans import Plan
from gpucost.training.run import saves_on_notice, spot_case
from gpucost.training.saves import saving_of

HOPELESS = "With these interruptions, the job would practically never finish on spot."


def answer(scenario: Scenario) -> Html:
    result, unit = study(scenario), scenario.currency
    best, firm, deadline = result.best, result.firm, duration(result.deadline_hours)
    if result.acceptable:
        first = (
            f"To finish within {deadline}, {strong('use ' + plan_text(best))}, for about {money(best.cost.mean, unit)}."
        )
    elif best.late_chance > scenario.spot.accepted_risk:
        more = f", or about {result.gpus_for_deadline} GPUs without spot" if result.gpus_for_deadline else ""
        first = (
            f"{strong(f'No plan finishes within {deadline}')}. The nearest is {plan_text(best)}, for about "
            f"{money(best.cost.mean, unit)}: it needs a deadline of {duration(best.hours.p90)}{more}."
        )
    else:
        first = (
            f"{strong('No plan that is on time stays within the budget')}. The nearest is {plan_text(best)}, which "
            f"needs a budget of {money(best.cost.p90, unit)}."
        )
    spot = next((plan for plan in result.plans if plan.bill.mode == "spot"), None)
    if best.bill.mode == "spot":
        rest = [
            f"Nine runs in ten cost under {money(best.cost.p90, unit)}, and the chance of being late is "
            f"{percent(best.late_chance)}.",
            f"The best plan without spot, on {firm.bill.name}, costs {money(firm.cost.mean, unit)} and takes "
            f"{duration(firm.hours.mean)}."
            if firm
            else "",
        ]
    elif spot:
        rest = [
            f"It takes {duration(best.hours.mean)}. The cheapest spot plan averages {money(spot.cost.mean, unit)} and "
            f"{duration(spot.hours.mean)}, with a {percent(spot.late_chance)} chance of being late."
        ]
    else:
        rest = [
            f"It takes {duration(best.hours.mean)}.",
            "There is no spot offer to compare." if result.subject else HOPELESS,
        ]
    return verdict([first, *rest], result.notes)


def instructions(scenario: Scenario) -> Html:
    """The plan in lines that can be pasted into a chat."""
    plan = study(scenario).best
    one = plan.bill
    where = " ".join(filter(None, [one.name, one.instance and f"({one.instance})", one.region and f"in {one.region}"]))
    lines = [
        f"Rent {count(one.instances, 'instance')} of {where}, {inputs.mode_text(one.mode, one.term_months)}.",
        f"Save every {count(plan.interval_steps, 'step')} (about {duration(plan.interval_minutes / 60)}).",
    ]
    if one.mode == "spot" and saves_on_notice(scenario, saving_of(scenario, one.pace.nodes), one.provider):
        lines.append("Save again on the provider's notice.")
    if plan.milestones:
        first, *later = plan.milestones
        marks = listed(f"step {mark.step:,} by hour {number(mark.hour)}" for mark in later)
        lines.append(
            "Switch to on-demand as soon as the job falls behind this schedule: a first save by hour "
            f"{number(first.hour)}, then {marks}."
        )
        lines.append("The schedule runs evenly between those marks, and on to the last step.")
    return box("paste", sum(map(prose, lines), NOTHING))


def assumptions(scenario: Scenario) -> Html:
    main = "job.deadline_hours job.budget job.value_of_a_day spot.accepted_risk spot.file spot.mean_up_hours"
    return inputs.assumptions(scenario, [*main.split(), "spot.mean_wait_hours"], ["spot", "checkpoint", "job"])


def hours_chart(scenario: Scenario) -> Chart | Html:
    result = study(scenario)
    if result.subject is None:
        return prose(HOPELESS)
    mean, bars, start = result.expected, [], 0.0
    for label, hours, colour in (
        ("Start-up and work", mean.work_hours, "ink"),
        ("Saves", mean.save_hours, "spot"),
        ("Redone work", mean.redone_hours, "spot"),
        ("Restarts", mean.restart_hours, "spot"),
        ("Waiting, not billed", mean.waiting_hours, "grey"),
    ):
        bars.append(Bar(label, hours, duration(hours), colour, start))
        start += hours
    alt = "The mean hours of a spot run, split into work, saves, redone work, restarts and waiting."
    return bar_chart(alt, bars, "Hours from the start")


def hours_text(scenario: Scenario) -> Html:
    result = study(scenario)
    mean, one = result.expected, result.subject
    if one is None:
        return NOTHING
    return prose(
        f"On {one.name} with steady interruptions, {duration(mean.work_hours)} of work bills "
        f"{duration(mean.billed_hours)} and ends after "
        f"{duration(mean.wall_hours)}. That is {money(one.compute_cost, scenario.currency)} of compute, or "
        f"{money(one.total_cost, scenario.currency)} with disks and traffic."
    )


def odds_chart(scenario: Scenario) -> Chart | Html:
    result = study(scenario)
    if not result.subject_plans:
        return NOTHING
    chances = np.linspace(0, 100, 201)
    slowest = max(plan.finishes[196] for plan in result.subject_plans)
    end = 1.05 * max(min(slowest, 20 * result.deadline_hours), min(result.deadline_hours, 3 * slowest))
    series = []
    for plan in result.subject_plans:
        shown = plan.finishes <= end
        x, y = [0, *plan.finishes[shown][:1], *plan.finishes[shown]], [0, *chances[shown][:1], *chances[shown]]
        colour = {"spot_then_on_demand": "ink"}.get(plan.policy, plan.policy)
        series.append(
            Series(
                POLICIES[plan.policy].capitalize(),
                [*x, end],
                [*y, y[-1]],
                colour,
                line="--" if colour == "ink" else "-",
            )
        )
    if result.deadline_hours <= end:
        series.append(Series("Deadline", [result.deadline_hours] * 2, [0, 100], "grey", line=":"))
    curves = Curves("Hours from the start", "Chance of having finished (%)", tuple(series), y_top=104)
    return line_chart("The chance of having finished by each hour, for each policy, against the deadline.", curves)


def _plans_table(scenario: Scenario, plans: list[Plan], named: bool) -> Html:
    def row(plan: Plan) -> list[str]:
        label = f"{plan.bill.name}, {POLICIES[plan.policy]}" if named else POLICIES[plan.policy].capitalize()
        cost = [money(value, scenario.currency) for value in (plan.cost.p10, plan.cost.p50, plan.cost.p90)]
        hours = [duration(value) for value in (plan.hours.p10, plan.hours.p50, plan.hours.p90)]
        figures = [money(plan.cost.mean, scenario.currency), cost[2], hours[2]] if named else [*cost, *hours]
        risks = [percent(plan.late_chance), *([percent(plan.over_budget_chance or 0)] if scenario.job.budget else [])]
        return [strong(label) if plan is study(scenario).best else label, *figures, *risks]

    middle = ["Mean cost", "Cost P90", "Time P90"] if named else ["Cost P10", "P50", "P90", "Time P10", "P50", "P90"]
    return table(["Plan", *middle, "Late", *["Over budget"] * bool(scenario.job.budget)], map(row, plans))


def policies(scenario: Scenario) -> Html:
    plans = list(study(scenario).subject_plans)
    switch = next((plan for plan in plans if plan.milestones), None)
    if not plans:
        return NOTHING
    return (
        _plans_table(scenario, plans, named=False)
        + prose(
            f"These are all on {plans[0].bill.name}.",
            f"The switch is used in {percent(switch.switch_chance)} of runs."
            if switch
            else "No switch is possible: it needs an on-demand price for the same machine, and time to spare.",
        )
        + _replayed(scenario)
    )


def _replayed(scenario: Scenario) -> Html:
    replay, history = study(scenario).replay, scenario.loaded.logs.availability
    if replay is None:
        return prose(
            "Your history has no unbroken series as long as the deadline to replay the job over." * bool(history)
        )
    median = f", and half the runs end within {duration(replay.median_hours)}" * math.isfinite(replay.median_hours)
    return prose(
        f"Replayed over your own history from {count(replay.starts, 'starting time')}, spot alone is late in "
        f"{strong(percent(replay.late_chance))} of them{median}.",
        "The starts overlap, so one long outage counts many times. If the two chances differ, plan for the worse.",
    )


def ranking(scenario: Scenario) -> Html:
    result = study(scenario)
    shown = [plan for rank, plan in enumerate(result.plans) if rank < 5 or plan is result.best or plan is result.firm]
    return _plans_table(scenario, shown, named=True)


def reversal(scenario: Scenario) -> Html:
    result = study(scenario)
    mean, one, firm = result.expected, result.subject, result.firm
    if one is None:
        return prose("Spot needs faster saves and restarts, or far rarer interruptions, before any discount matters.")
    listed = one.offer.on_demand_per_gpu_hour
    has = f" It has {percent(1 - one.price_per_gpu_hour / listed)}." if listed else ""
    sentences = [
        f"Against the same machine on demand, spot needs a discount of "
        f"{strong(percent(max(mean.break_even_discount, 0)))} to cover its extra hours.{has}"
    ]
    if mean.break_even_mean_up_hours:
        sentences.append(
            f"Against the cheapest firm offer, it pays while interruptions come less often than every "
            f"{strong(duration(mean.break_even_mean_up_hours))}."
        )
    elif firm:
        sentences.append("How often it is interrupted does not change whether it beats the cheapest firm offer.")
    cheap = min(result.subject_plans, key=lambda plan: (plan.bill.mode != "spot", plan.risk, plan.cost.mean))
    if firm and cheap.cost.mean < firm.cost.mean and firm.hours.mean < cheap.hours.mean < math.inf:
        day = 24 * (firm.cost.mean - cheap.cost.mean) / (cheap.hours.mean - firm.hours.mean)
        sentences.append(
            f"{firm.bill.name} without spot is the better buy if finishing a day earlier is worth more than "
            f"{strong(money(day, scenario.currency))}."
        )
    return prose(*sentences)


def explorer(scenario: Scenario) -> ExplorerView:
    one = study(scenario).subject or current_bill(scenario)[0]
    case = spot_case(scenario.replace({"spot.save_on_notice": False}), one.pace, one.provider)
    listed = one.offer.on_demand_per_gpu_hour or one.price_per_gpu_hour / (1 - scenario.spot.assumed_discount + 1e-9)
    values = {"work": case["work_hours"], "price": listed * one.gpus_paid, "up": case["mean_up_hours"]}
    values |= {"discount": max(1 - one.price_per_gpu_hour / listed, 0), "wait": case["mean_wait_hours"]}
    values |= {"save": 3600 * case["save_hours"], "restart": 60 * case["restart_hours"]}
    return ExplorerView(EXPLORER, values, scenario.currency)
