"""The one-page memo on a single job: what to rent, when it ends and what to ask for."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta

from gpucost._html import Html, box, bullets, code, heading, prose, strong, table
from gpucost._notes import Condition, NextStep, Note
from gpucost._words import count, duration, large, listed, money, percent, times
from gpucost.chapters.project import Budget, SpeedTrial, plan_sentences
from gpucost.chapters.project.sizing import Project
from gpucost.report.inputs import price_age, quotes_as_read
from gpucost.report.memo.bars import Bar, bars
from gpucost.report.memo.shared import ASK_THE_SELLER, limit_text, one_page
from gpucost.scenario import Scenario
from gpucost.training.bills import instances_paid
from gpucost.training.job import measured_gpus, model_is_given, size_is_given, workload_of
from gpucost.training.run import work_of
from gpucost.training.sizing import SizedPlan
from gpucost.training.words import saving_text, speed_text, trial_text

_FEWEST_DATED_HOURS = 72
_MOST_DATED_HOURS = 20 * 8760
_WORTH_A_TRIAL = 0.05  # of the likely cost: the least that it must take off the contingency
_ALLOWANCES = {
    "trials": "Trials and tuning",
    "failed_runs": "Runs that must be redone",
    "evaluation": "Evaluation",
}


def project_memo(
    project: Project, budget: Budget | None, notes: Sequence[Note], limit_costs: Mapping[str, float]
) -> Html:
    scenario, choice = project.team, project.nearest
    page = box("warning", prose(_defaults(scenario)) + bullets(note.text for note in notes if note.is_caution))
    sentences = plan_sentences(project)
    if budget:
        ask = strong(money(budget.ask, scenario.currency))
        run = money(budget.p90, scenario.currency, beside=scenario.job.budget)
        needs = f"To be 90% sure of covering that run you need {run}, or {ask} with trials, reruns and evaluation."
        sentences.append(f"Ask for a budget of {ask}." if project.best else needs)
    page += box("answer", prose(*sentences, *(note.text for note in notes if isinstance(note, Condition))))
    if choice and budget:
        page += heading("The plan" if project.best else "The plan that comes closest")
        page += bullets([_work(scenario, choice), _price(scenario, choice), _end(scenario, choice)])
        page += _time_bars(choice, project.deadline_hours)
        page += heading("What to ask for" if project.best else "What it would need")
        page += _budget(scenario, budget, choice.plan.credit.p50)
        page += prose(*(limit_text(scenario, key, extra) for key, extra in limit_costs.items()))
        steps = [note.text for note in notes if isinstance(note, NextStep)]
        page += heading("What to check first") + bullets(_checks(project, choice, budget) + steps) + ASK_THE_SELLER
        page += box("small", quotes_as_read(scenario, [choice.size.supply.offer]))
        page += _for_the_team(scenario, choice, notes)
    demand = f"{code('demand.baseline_gpus')} or {code('demand.file')}"
    scope = f"This memo is for one job. To consider buying, or plans of your own, give {demand}."
    page += box("small", prose(price_age(scenario), "Tax and people's time are not included.", scope))
    return one_page(page)


def _defaults(scenario: Scenario) -> str:
    names = []
    if not model_is_given(scenario):
        names.append(f"the model ({scenario.loaded.shape.name})")
    if not size_is_given(scenario):
        names.append(f"the job's size ({large(workload_of(scenario).tokens)} tokens)")
    job = scenario.job
    knows_the_gpu = scenario.given("job.gpu") or any(offer.gpu == job.gpu for offer in scenario.loaded.offers)
    if job.hours and not (scenario.given("job.gpus") and knows_the_gpu):
        names.append(f"the GPUs on which you timed it ({job.gpus} {job.gpu})")
    elif measured_gpus(job) == {job.gpu} and not knows_the_gpu:
        names.append(f"the GPU on which you measured its speed ({job.gpu})")
    if not names:
        return ""
    return f"{strong('This memo uses defaults, not your own numbers,')} for {listed(names)}. Do not spend on it yet."


def _work(scenario: Scenario, choice: SizedPlan) -> str:
    size = f"{large(workload_of(scenario).tokens)} tokens"
    if scenario.job.samples:
        size = f"{large(workload_of(scenario).epoch_samples)} samples, for {count(scenario.job.epochs, 'epoch')}"
    elif scenario.job.hours and not scenario.given("job.tokens"):
        size = f"data that takes {duration(scenario.job.hours)} on {scenario.job.gpus:,} {scenario.job.gpu}"
    text = f"{strong('The work')}: {scenario.team} trains {scenario.loaded.shape.name} on {size}."
    work = work_of(choice.plan.bill.pace)
    if work.factor == 1:
        return text
    if work.basis == "stated":
        return f"{text} As you asked, we allow {times(work.factor)} as long as its training steps alone would take."
    return (
        f"{text} We allow {times(work.factor)} as long as a benchmark suggests, because published runs took that long."
    )


def _price(scenario: Scenario, choice: SizedPlan) -> str:
    if choice.plan.bill.mode == "held":
        return f"{strong('The price')}: nothing extra, since you already have the GPUs."
    size = choice.size
    price = money(size.supply.price.per_gpu_hour, scenario.currency)
    text = f"{strong('The price')}: {price} an hour for each rented GPU."
    if size.rented_gpus > size.gpus - size.held_gpus:
        text += f" You pay for {count(size.rented_gpus, 'GPU')}, since the seller rents no fewer."
    if choice.plan.policy == "spot_then_on_demand":
        on_demand = money(size.supply.offer.on_demand_per_gpu_hour or 0, scenario.currency)
        text += f" After a move to on-demand it is {on_demand}."
    if choice.plan.bill.mode == "spot":
        return f"{text} The seller can take spot nodes back at any time, and these figures allow for that."
    if choice.plan.bill.mode == "committed":
        text += " You pay for the contract's whole term, however soon the run ends."
        if factor := choice.plan.bill.overrun_factor:
            on_demand = money(factor * size.supply.price.per_gpu_hour, scenario.currency)
            text += f" If it ends later, finish on demand at {on_demand}, or renew if that costs less."
        return text
    return f"{text} You pay only while it runs."


def _end(scenario: Scenario, choice: SizedPlan) -> str:
    """In dates, unless the run is too short or too long for them."""
    hours = choice.plan.hours
    if hours.p50 < _FEWEST_DATED_HOURS or hours.p90 > _MOST_DATED_HOURS:
        return f"{strong('The finish')}: there is a 90% chance that it is done within {duration(hours.p90)}."
    start = _day_after(choice.size.supply.wait_hours)
    text = (
        f"{strong('The finish')}: if it starts on {start}, it likely ends on {strong(_day_after(hours.p50))}, "
        f"with a 90% chance of ending by {_day_after(hours.p90)}."
    )
    deadline = scenario.job.deadline_hours
    if deadline and deadline <= _MOST_DATED_HOURS:
        text += f" The deadline is {_day_after(deadline)}."
    return text


def _time_bars(choice: SizedPlan, deadline: float) -> Html:
    hours = choice.plan.hours
    label = "The wait and the run" if choice.size.supply.wait_hours else "The run, most likely"
    rows = [
        Bar(label=label, amount=duration(hours.p50, beside=deadline), value=hours.p50, low=hours.p10, high=hours.p90),
        Bar(label="The deadline", amount=duration(deadline), value=deadline, low=deadline, high=deadline),
    ]
    return bars(rows, "The line spans 80% of our simulated runs.")


def _day_after(hours: float) -> str:
    day = datetime.now() + timedelta(hours=hours)
    return f"{day.day} {day:%b %Y}"


def _budget(scenario: Scenario, budget: Budget, credit_used: float) -> Html:
    def amount(value: float) -> str:
        if budget.p50 < 100:
            return money(value, scenario.currency)
        return money(round(value, 0), scenario.currency).removesuffix(".00")  # no cents among larger sums

    after_credit = f", after {amount(credit_used)} of credit" if credit_used else ""
    rows = [
        ("The run's likely cost", amount(budget.p50), f"GPUs, storage and data transfer{after_credit}"),
        ("Contingency", amount(budget.contingency), "Gives a 90% chance that the money covers the run"),
    ]
    for name, label in _ALLOWANCES.items():
        key = f"allowances.{name}"
        origin = "your figure" if scenario.given(key) else "an example, so set your own"
        share, allowance = scenario.value(key), getattr(budget, name)
        whole = "the run"
        if credit_used and share:
            whole = f"a run that costs {amount(allowance / share)}, using credit while it lasts"
        rows.append((label, amount(allowance), f"{percent(share)} of {whole}; {origin}"))
    if budget.credit_for_allowances:
        rows.append(("Less credit", f"−{amount(budget.credit_for_allowances)}", "Credit that is left after the run"))
    rows.append((strong("Budget to ask for"), strong(amount(budget.ask)), "The sum, rounded"))
    return table(("", "Amount", "Basis"), rows)


def _checks(project: Project, choice: SizedPlan, budget: Budget) -> list[str]:
    """What to do first, the most useful at the top."""
    scenario, seller = project.team, choice.plan.provider
    checks = []
    if budget.speed_trial:
        checks.append(_speed_trial(scenario, choice, budget.speed_trial, budget))
    if choice.size.supply.offer in scenario.loaded.list_offers:
        checks.append(f"{strong('Get a quote')} from {seller}: this is a list price, and you may not get it.")
    elif choice.plan.bill.mode == "held":
        checks.append(f"{strong('Confirm')} that no other work needs those GPUs.")
    else:
        checks.append(f"{strong('Confirm')} that {seller} still has the nodes at that price.")
    if choice.size.supply.start_month:
        checks.append(f"{strong('Get the start date in writing')}, since any delay comes out of the run's time.")
    if choice.plan.milestones:
        checks.append("Check that you can get on-demand nodes at short notice, since the plan relies on them.")
    if project.trial:
        checks.append(trial_text(scenario, project.trial, choice.plan.bill))
    return checks


def _speed_trial(scenario: Scenario, choice: SizedPlan, trial: SpeedTrial, budget: Budget) -> str:
    currency = scenario.currency
    saving = money(trial.saving, currency)
    if trial.saving <= max(trial.cost or 0, _WORTH_A_TRIAL * budget.p50):
        bill = choice.plan.bill
        if bill.term_months and bill.instances > instances_paid(bill.offer, 1):  # the doubt is in the order's size
            return (
                f"{strong('Time the job before you sign')}, on {count(choice.size.gpus, 'GPU')}, and set job.gpus and "
                "job.tokens_per_s_per_gpu. The right size for this order depends on that speed."
            )
        return (
            f"{strong('Time the first steps')} of the run, since its speed on these GPUs is only an estimate. "
            f"An hour's trial beforehand would take just {saving} off the budget."
        )
    action = strong("Try the job for an hour")
    if trial.cost:
        action += f", for about {money(trial.cost, currency)}"
    speed = speed_text(scenario, trial.tokens_per_s_per_gpu)
    return (
        f"{action}. Its speed on these GPUs is only an estimate. If the trial confirms {speed} a second per GPU, the "
        f"budget falls by {strong(saving)}, to {money(budget.ask - trial.saving, currency)}. A slower run costs more."
    )


def _for_the_team(scenario: Scenario, choice: SizedPlan, notes: Sequence[Note]) -> Html:
    sentences = [strong("For whoever runs it.")]
    if choice.plan.bill.mode == "spot" or scenario.given("checkpoint.interval_minutes"):  # else a note says it
        sentences.append(f"These figures assume {saving_text(choice.plan)}.")
    if scenario.given("job.gpus") and choice.size.gpus > scenario.job.gpus and not scenario.job.max_gpus:
        sentences.append(f"The plan uses more GPUs than your {scenario.job.gpus:,}. To cap them, set job.max_gpus.")
    sentences += [note.text for note in notes if not note.is_caution and not isinstance(note, Condition | NextStep)]
    return box("small", prose(*sentences))
