"""The one-page memo for a team with several workloads: what to sign for each, and what the whole costs."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from gpucost._html import Html, box, bullets, folded, heading, long_table, prose, strong
from gpucost._notes import Condition, NextStep, Note, StandIn
from gpucost._words import count, duration, listed, money
from gpucost.capacity.words import holding_text, month_text, overflow_text, sentence_case, step_text, waiting_text
from gpucost.chapters.project import source_text
from gpucost.chapters.runs import Run
from gpucost.chapters.workloads import Answer, Whole
from gpucost.report.inputs import price_age
from gpucost.report.memo.outlook import next_review, outlook
from gpucost.report.memo.quotes import quotes_table
from gpucost.report.memo.shared import (
    ASK_THE_SELLER,
    SPOT_NEEDS,
    credit_text,
    limit_text,
    one_page,
    replace_defaults,
    uses_spot,
)

_MOST_ROWS = 8
_MOST_LINES = 4


def workloads_memo(whole: Whole) -> Html:
    team, cost, notes = whole.team, whole.present_cost, whole.notes
    currency = team.currency
    signed_for = sum(answer.signed_for for answer in whole.answers)
    low, high = money(cost.p10, currency), money(cost.p90, currency)
    sentences = [
        f"For {team.team}, all the work costs about {strong(money(cost.mean, currency))} over "
        f"{count(team.money.horizon_months, 'month')}, in today's money.",
        f"In 80% of our simulations it costs {strong(f'{low} to {high}')}." if low != high else "",
        f"Signing today commits you to {strong(money(signed_for, currency))}." if signed_for else "Sign nothing today.",
    ]
    rows = [(answer.name, _advice(answer), money(answer.mean, currency)) for answer in whole.answers]
    if whole.unshared:
        held = listed(f"{item.gpus:,} {item.gpu}" for item in whole.unshared)
        use = "and the runs may use them" if whole.runs else "though no workload needs them"
        unused = f"You pay for {held} anyway, {use}."
        rows.append(("GPUs you already have", unused, money(whole.unshared_cost, currency)))

    cautions = [note.text for note in notes if note.is_caution]
    if any(isinstance(note, StandIn) for note in notes):
        cautions.insert(0, strong("This memo uses defaults, not your own numbers. Do not spend on it yet."))
    page = box("warning", bullets(cautions)) + box("answer", prose(*sentences))
    page += heading("What to do for each workload")
    page += long_table(("Workload", "What to do", "Average cost"), rows, shown=_MOST_ROWS, rest="more workloads")
    page += prose(*(limit_text(team, key, extra) for key, extra in whole.requirement_costs.items()))
    page += prose(
        SPOT_NEEDS if any(map(_counts_on_spot, whole.answers)) else "",
        strong("We assume that workloads do not share idle GPUs."),
        "If your scheduler can share them, you may need fewer.",
        _order_text(whole.order),
    )
    checks = [note.text for note in notes if isinstance(note, Condition | NextStep)]
    if whole.defaults:
        checks.insert(0, replace_defaults(whole.defaults))
    first_checks = checks[:_MOST_LINES]
    left_out = "Tax is not included."
    if whole.runs:
        first_checks.append("For each run, confirm that the GPUs will be available on its dates.")
        left_out = "Tax is not included, nor are the trials, reruns and evaluation that go with each run."
    page += heading("What to check first") + bullets(first_checks) + ASK_THE_SELLER
    page += box("small", prose(left_out, price_age(team)))

    detail = bullets(checks[_MOST_LINES:])
    for answer in whole.answers:
        if answer.advice:
            plan = answer.advice.capacity
            detail += heading(f"What comes next for {answer.name}") + outlook(plan) + prose(next_review(plan))
    detail += heading("Notes") + bullets(note.text for note in notes if type(note) is Note and not note.is_caution)
    detail = folded("The dates and notes behind this memo", detail)
    work = "an hour's work of the workload's usual GPU, or for a whole run on average"
    return one_page(page) + box("detail", quotes_table(whole.quotes, currency, work) + detail)


def _order_text(names: Sequence[str]) -> str:
    if len(names) < 2:
        return ""
    return f"Credits, budgets and scarce GPUs go first to {names[0]}, and then to {listed(names[1:], most=3)}."


def _counts_on_spot(answer: Answer) -> bool:
    if answer.advice:
        return uses_spot(answer.advice.capacity)
    return any(run.chosen.plan.bill.mode == "spot" for run in answer.runs)


def _runs_text(runs: Sequence[Run]) -> str:
    """Runs that are rented alike share a sentence."""
    starts: dict[str, Counter[int]] = defaultdict(Counter)
    for run in runs:
        size = run.chosen.size
        text = f"{strong(source_text(run.chosen))}, for about {duration(run.chosen.run_hours.p50)}"
        if size.rented_gpus > size.gpus - size.held_gpus:
            text += f" (you pay for {size.rented_gpus:,g}, since the seller rents no fewer)"
        if size.supply.busy_hours:
            text += ", once the run before it has ended"
        if run.carried:
            due = listed(map(month_text, dict.fromkeys(run.carried)), most=3)
            text += f", and use the same GPUs again for {count(len(run.carried), 'more run')} due in {due}"
        if run.delay:
            text += ", each waiting for the one before it"
        if run.renewals:
            text += f", renewing the contract {'once' if run.renewals == 1 else f'{run.renewals} times'}"
        if run.signed_for and run.start:
            text += f". {strong('Sign that contract today')}"
        starts[text][run.start] += 1
    sentences = []
    for text, months in starts.items():
        when = [month_text(month) + (f" ({many} runs)" if many > 1 else "") for month, many in months.items()]
        sentences.append(f"In {listed(when, most=4)}, {text}.")
    return " ".join(sentences)


def _advice(answer: Answer) -> str:
    if answer.advice is None:
        return _runs_text(answer.runs)
    plan = answer.advice.capacity
    today = sentence_case(listed(map(step_text, plan.signed_today)) or "sign nothing today")
    sentences = [f"{strong(today)}."]
    if plan.kept:
        sentences.append(f"Keep {listed(map(holding_text, plan.kept))}.")
    if plan.trial.rented_from:
        sentences.append(
            f"Rent {'the rest' if plan.kept or plan.signed_today else 'what you need'} {overflow_text(plan)}."
        )
    sentences.append(credit_text(plan, answer.advice.team.currency))
    if answer.advice.is_a_toss_up:
        other = listed(map(step_text, answer.advice.runner_up.signed_today)) or "sign nothing today"
        sentences.append(f"It would cost about the same to {other}.")
    return " ".join(filter(None, [*sentences, waiting_text(plan)]))
