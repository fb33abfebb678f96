"""The memo's lines on the team's job: where it fits, and how to rent it."""

from gpucost._html import Html, prose, strong
from gpucost._notes import Condition
from gpucost._words import count, duration, money
from gpucost.capacity.words import holding_text, month_text
from gpucost.chapters.decision.job import Job, Rental
from gpucost.report.memo.shared import SPOT_NEEDS
from gpucost.scenario import Scenario
from gpucost.training.bills import HELD
from gpucost.training.run import close_enough
from gpucost.training.words import interval_text, late_text, saving_text, trial_text, way_text

_WORTH_SAYING = 0.01  # a chance of being late


def job_in_hand(scenario: Scenario, job: Job) -> Html:
    whose = "Your" if job.is_given else "The example"
    name = f"{whose} job, {scenario.loaded.shape.name} on {count(scenario.job.gpus, 'GPU')}"
    room = next((place for place in job.places if place.gpus >= scenario.job.gpus), None)
    there, interval = "", ""
    if job.held:
        until = month_text(job.held.term_months)
        there = f"{name}, fits on {holding_text(job.held)} until {until}. It counts as part of your demand."
    elif room:
        there = f"{name}, takes {duration(room.run.hours)} on the new GPUs."
        interval = f"Run it with {interval_text(room.run, room.best_interval_hours)}."

    if job.rental is None:
        if there or not job.places:
            return prose(there, interval)
        return prose(f"{name}, {strong('does not fit')} on the new servers alone.")

    plan = job.rental.best
    if plan.policy == HELD:
        return prose(there or f"{name}, fits on {plan.bill.name}, and takes {duration(plan.hours.mean)}.", interval)

    only_terms = ""
    if all(bill.mode == "committed" for bill in job.rental.bills):
        only_terms = "No quote of yours can run it without a contract."
    if plan.policy == "committed" and there:
        return prose(there, interval, only_terms)
    if job.places and not there:
        there = f"{name}, would have to shrink to fit on the new GPUs alone."
    lead = "To run it separately, rent" if there else f"{name}, should run on"
    return prose(there, *_renting_the_job(scenario, job.rental, lead), only_terms)


def _renting_the_job(scenario: Scenario, rental: Rental, lead: str) -> list[str]:
    plan = rental.best
    expected = f"Expect {duration(plan.hours.mean)} and {money(plan.cost.mean, scenario.currency)}"
    best_hours = rental.place.best_interval_hours
    run = plan.bill.run
    both_at_end = run.saves_only_at_end(best_hours) and run.saves_only_at_end(plan.interval_minutes / 60)
    if plan.bill.mode == "on_demand" and not both_at_end and not close_enough(60 * best_hours / plan.interval_minutes):
        expected += f", or less with {interval_text(run, best_hours)}"
    sentences = [
        f"{lead} {strong(f'{plan.bill.name} nodes, {way_text(plan)}')}, with {saving_text(plan)}.",
        expected + ".",
        SPOT_NEEDS if plan.bill.mode == "spot" else "",
    ]
    has_deadline = scenario.job.deadline_hours is not None
    if plan.policy == "spot" or plan.late_chance >= _WORTH_SAYING:
        late = "being late" if has_deadline else f"taking over {duration(rental.deadline_hours)}"
        sentences.append(f"The chance of {late} is {late_text(plan, scenario.spot.accepted_risk)}.")
    if plan.milestones:
        sentences.append("Check that you can get on-demand nodes at short notice.")
    if plan.policy == "committed":
        sentences.append("That cost includes the whole term of the contract.")
    misses_deadline = has_deadline and plan.late_chance > scenario.spot.accepted_risk
    misses_budget = (plan.over_budget_chance or 0) > scenario.spot.accepted_risk
    if misses_deadline or misses_budget:
        missed = "deadline" if misses_deadline else "budget"
        offer = f"offer of {plan.gpu}" if rental.trial else "offer"
        surely = "" if plan.risk > 0.9 else " within your accepted risk"
        sentences.append(strong(f"No {offer} meets its {missed}{surely}."))
    if plan.bill.held_gpus:
        sentences.append(f"The cost leaves out the {count(plan.bill.held_gpus, 'GPU')} that you already have.")
    sentences += [note.text for note in rental.notes if isinstance(note, Condition)]
    sentences.append(trial_text(scenario, rental.trial, plan.bill))
    return sentences
