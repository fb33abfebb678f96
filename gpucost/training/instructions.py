"""A plan in lines that can be pasted to whoever runs the job."""

from gpucost._words import count, duration, listed, mode_text, number
from gpucost.scenario.fields import Spot
from gpucost.training.bills import HELD
from gpucost.training.plans import Plan
from gpucost.training.run import best_interval, close_enough, saves_on_notice
from gpucost.training.words import interval_text


def instructions(plan: Plan, spot: Spot) -> list[str]:
    bill = plan.bill
    where = bill.name
    if bill.instance:
        where += f" ({bill.instance})"
    if bill.region:
        where += f" in {bill.region}"
    lines = []
    if bill.held_gpus:
        lines.append(f"Use {bill.held_gpus:,} of the {bill.gpu} GPUs that you hold.")
    if bill.mode != HELD:
        rented = count(bill.instances - bill.held_gpus / bill.offer.gpus, "instance")
        lines.append(f"Rent {rented} of {where}, {mode_text(bill.mode, bill.term_months)}.")
    if plan.saves_only_at_end:
        lines.append("Checkpoint only at the end.")
    else:
        interval = duration(plan.interval_minutes / 60)
        lines.append(f"Checkpoint every {count(plan.interval_steps, 'step')} (about {interval}).")
    if bill.mode != "spot":
        return lines + _better_saving(plan)
    if saves_on_notice(spot, bill.saving, bill.provider):
        lines.append("Also checkpoint when the provider warns of a preemption.")
    return lines + _switching(plan)


def _better_saving(plan: Plan) -> list[str]:
    """A plan without spot is priced at today's interval, which the chapter on checkpoints may advise against."""
    best_hours = best_interval(plan.bill.pace, plan.bill.saving)
    both_at_end = plan.saves_only_at_end and plan.bill.run.saves_only_at_end(best_hours)
    if both_at_end or close_enough(plan.interval_minutes / 60 / best_hours):
        return []
    gain = "end sooner" if plan.bill.mode == "committed" else "cost less"
    better = interval_text(plan.bill.run, best_hours)
    return [f"We take that to be your interval today. The job would {gain} with {better}."]


def _switching(plan: Plan) -> list[str]:
    if not plan.milestones:
        return []
    first, *later = plan.milestones
    if plan.saves_only_at_end:
        lines = [f"Switch to on-demand if the job has not finished by hour {number(first.hour)}."]
    else:
        marks = listed(f"step {mark.step:,} by hour {number(mark.hour)}" for mark in later)
        lines = [
            "Switch to on-demand if the job has written no checkpoint by hour "
            f"{number(first.hour)}, or if its {count(plan.bill.pace.steps, 'step')} fall behind a steady line through "
            f"these points: {marks}.",
        ]
    if plan.bill.pace.basis != "measured":
        lines.append("These hours rest on an estimated speed. Time the first steps, enter that speed and run again.")
    return lines
