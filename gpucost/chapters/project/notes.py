"""What a reader must know beside a project's plan."""

from collections.abc import Mapping
from dataclasses import replace

from gpucost._notes import Condition, Note
from gpucost._words import count, duration, money
from gpucost.capacity.spare import credit_notes, holding_notes
from gpucost.chapters.project.sizing import Project
from gpucost.scenario import Scenario
from gpucost.training.bills import SpeedRangeNote, asking_notes, example_notes, renewal_text, speed_notes
from gpucost.training.conflicts import conflicts
from gpucost.training.job import measured_gpus, upload_notes, workload_of
from gpucost.training.machines import if_asked
from gpucost.training.plans import is_acceptable, people_notes
from gpucost.training.requirements import renting_notes
from gpucost.training.sizes import Supply, resized, scenario_of
from gpucost.training.sizing import SizedPlan, cheapest, fewest_on_time, score
from gpucost.training.spot_history import history_notes
from gpucost.training.zones import zone_is_known

_EASY_TO_GET = 64  # GPUs


def project_notes(project: Project, ask: float, credit_spent: Mapping[str, float] | None = None) -> list[Note]:
    """`credit_spent` is that of all a workload's runs, by provider, where this is one of several."""
    scenario, nearest, found = project.team, project.nearest, project.supplies
    notes = [*example_notes(scenario), *scenario.loaded.notes, *conflicts(scenario)]
    if not scenario.requirements.data_stays_on_site:
        notes += renting_notes(scenario.requirements)
    if scenario.job.deadline_hours is None:
        assumed = duration(project.deadline_hours)
        notes.append(Note(f"You gave no deadline, so we assume {assumed}. Set job.deadline_hours."))
    if nearest:
        notes += _plan_notes(scenario, nearest, ask)
        notes += _spot_notes(scenario, nearest, found)
        notes += credit_notes(scenario, credit_spent or {nearest.plan.provider: nearest.plan.credit.p50})
        notes += holding_notes(scenario, nearest.plan.bill)
        notes += _network_notes(scenario, nearest, found)
    return notes


def _plan_notes(scenario: Scenario, nearest: SizedPlan, ask: float) -> list[Note]:
    size = nearest.size
    plan = nearest.plan
    bill = plan.bill
    notes = []
    of_speed = speed_notes(scenario_of(scenario, size), bill)
    notes += [note for note in of_speed if not isinstance(note, SpeedRangeNote)]  # the odds hold that range
    budget = scenario.job.budget
    if budget and is_acceptable(plan, scenario.spot.accepted_risk) and ask > budget:
        text = f"Your budget of {money(budget, scenario.currency)} covers the run, but not the trials and reruns too."
        notes.append(Condition(text))
    if size.supply.upload_hours:
        notes += upload_notes(scenario, is_counted=True)
    if renewals := renewal_text(bill):
        notes.append(Condition(renewals))
    if size.rented_gpus > _EASY_TO_GET and not size.supply.offer.max_gpus:
        notes.append(Note(f"Ask {bill.provider} whether it has {count(size.rented_gpus, 'GPU')} in one cluster."))
    fewest = fewest_on_time(scenario, size.supply) if bill.mode != "spot" else None
    if fewest and fewest < size.gpus:
        notes.append(Note(f"{count(fewest, 'GPU')} would also meet the deadline, with less time to spare."))
    if bill.mode != "spot" and not scenario.given("checkpoint.interval_minutes"):
        how_often = "only at its end" if plan.saves_only_at_end else f"every {duration(plan.interval_minutes / 60)}"
        notes.append(Note(f"These figures assume that the job checkpoints {how_often}."))
    if size.gpus != scenario.job.gpus and measured_gpus(scenario.job) and not scenario.given("job.gpus"):
        text = f"We assume that you measured the speed on {count(scenario.job.gpus, 'GPU')}. If not, set job.gpus."
        notes.append(Note(text))
    elif size.gpus != scenario.job.gpus:
        notes.append(Note(f"Other chapters price this job on {count(scenario.job.gpus, 'GPU')}, which is job.gpus."))
    batch = replace(workload_of(scenario), gpus=size.gpus).batch_samples
    if batch != workload_of(scenario).batch_samples:
        text = f"This many GPUs need a global batch of {batch:,} samples. If yours is fixed, set job.batch_samples."
        notes.append(Note(text))
    return notes


def _spot_notes(scenario: Scenario, nearest: SizedPlan, found: list[Supply]) -> list[Note]:
    plan = nearest.plan
    if plan.bill.mode != "spot":
        return []
    notes = []
    if not zone_is_known(scenario):
        notes.append(Note("Preemption rates differ widely between zones. Measure yours, and set spot.mean_up_hours."))
    notes += history_notes(scenario_of(scenario, nearest.size), plan.bill, nearest.size.supply.deadline_hours)
    same_gpu = [supply for supply in found if supply.offer.gpu == plan.gpu]
    firm = cheapest(scenario, [supply for supply in same_gpu if supply.price.mode != "spot"])
    if firm:
        notes += people_notes(scenario, plan, firm.plan)
    return notes


def _network_notes(scenario: Scenario, nearest: SizedPlan, found: list[Supply]) -> list[Note]:
    """What the most promising seller of the same GPU could save by naming its network."""
    asked = []
    for supply in found:
        if supply.offer.gpu == nearest.plan.gpu and (
            offer := if_asked(resized(scenario, nearest.size.gpus), supply.offer)
        ):
            asked.append(replace(supply, offer=offer))
    hope = cheapest(scenario, asked, to_beat=score(nearest.plan, scenario.job.value_of_a_day))
    return asking_notes(hope.plan.bill, hope.plan.cost.mean, nearest.plan.cost.mean, scenario.currency) if hope else []
