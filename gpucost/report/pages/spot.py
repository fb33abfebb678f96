"""The verdict, assumptions and explorer of the chapter on spot."""

from gpucost._words import count, duration, listed, money, number, percent
from gpucost.chapters.spot import SpotAdvice, study
from gpucost.explorers.spot import EXPLORER
from gpucost.report import inputs
from gpucost.report.html import NOTHING, Html, box, prose, strong, verdict
from gpucost.report.plans import plan_text
from gpucost.report.sliders import ExplorerView
from gpucost.scenario import Scenario
from gpucost.training.bills import current_bill
from gpucost.training.plans import Plan
from gpucost.training.run import saves_on_notice, spot_case
from gpucost.training.saves import saving_of


def answer(scenario: Scenario) -> Html:
    result = study(scenario)
    sentences = [_advice(scenario, result), *_comparison(result, scenario.currency)]
    return verdict(sentences, result.notes) + _instructions(scenario, result.best)


def _advice(scenario: Scenario, result: SpotAdvice) -> str:
    best = result.best
    deadline = duration(result.deadline_hours)
    cost = money(best.cost.mean, scenario.currency)
    if result.acceptable:
        return f"To finish within {deadline}, {strong('use ' + plan_text(best))}, for about {cost}."
    if best.late_chance > scenario.spot.accepted_risk:
        more = f", or about {result.gpus_for_deadline} GPUs without spot" if result.gpus_for_deadline else ""
        return (
            f"{strong(f'No plan finishes within {deadline}')}. The nearest is {plan_text(best)}, for about {cost}: "
            f"it needs a deadline of {duration(best.hours.p90)}{more}."
        )
    return (
        f"{strong('No plan that is on time stays within the budget')}. The nearest is {plan_text(best)}, which "
        f"needs a budget of {money(best.cost.p90, scenario.currency)}."
    )


def _comparison(result: SpotAdvice, currency: str) -> list[str]:
    """The best plan beside the best of the other kind."""
    best = result.best
    if best.bill.mode == "spot":
        sentences = [
            f"Nine runs in ten cost under {money(best.cost.p90, currency)}, and the chance of being late is "
            f"{percent(best.late_chance)}."
        ]
        if firm := result.firm:
            sentences.append(
                f"The best plan without spot, on {firm.bill.name}, costs {money(firm.cost.mean, currency)} and takes "
                f"{duration(firm.hours.mean)}."
            )
        return sentences

    spot = next((plan for plan in result.plans if plan.bill.mode == "spot"), None)
    if spot:
        other = (
            f"The cheapest spot plan averages {money(spot.cost.mean, currency)} and {duration(spot.hours.mean)}, "
            f"with a {percent(spot.late_chance)} chance of being late."
        )
    elif result.offer.hopeless:
        other = "With these interruptions, the job would practically never finish on spot."
    else:
        other = "There is no spot offer to compare."
    return [f"It takes {duration(best.hours.mean)}.", other]


def _instructions(scenario: Scenario, plan: Plan) -> Html:
    """The plan in lines that can be pasted into a chat."""
    bill = plan.bill
    where = bill.name
    if bill.instance:
        where += f" ({bill.instance})"
    if bill.region:
        where += f" in {bill.region}"
    lines = [
        f"Rent {count(bill.instances, 'instance')} of {where}, {inputs.mode_text(bill.mode, bill.term_months)}.",
        f"Save every {count(plan.interval_steps, 'step')} (about {duration(plan.interval_minutes / 60)}).",
    ]
    if bill.mode == "spot" and saves_on_notice(scenario, saving_of(scenario, bill.pace.nodes), bill.provider):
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
    main = [
        "job.deadline_hours",
        "job.budget",
        "job.value_of_a_day",
        "spot.accepted_risk",
        "spot.file",
        "spot.mean_up_hours",
        "spot.mean_wait_hours",
    ]
    return inputs.assumptions(scenario, main, ["spot", "checkpoint", "job"])


def explorer(scenario: Scenario) -> ExplorerView:
    result = study(scenario)
    bill = result.subject or current_bill(scenario)[0]
    case = spot_case(scenario.replace({"spot.save_on_notice": False}), bill.pace, bill.provider)
    spot_price = result.offer.spot_per_gpu_hour
    on_demand = result.offer.on_demand_per_gpu_hour or spot_price / (1 - scenario.spot.assumed_discount + 1e-9)
    values = {
        "work": case["work_hours"],
        "price": on_demand * bill.gpus_paid,
        "up": case["mean_up_hours"],
        "discount": max(1 - spot_price / on_demand, 0),
        "wait": case["mean_wait_hours"],
        "save": 3600 * case["save_hours"],
        "restart": 60 * case["restart_hours"],
    }
    return ExplorerView(EXPLORER, values, scenario.currency)
