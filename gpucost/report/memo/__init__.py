"""The one-page memo on a fleet, for whoever signs, with its detail folded below. That on one job is in `project`."""

from gpucost._html import Html, box, bullets, folded, heading, prose, strong
from gpucost._notes import BetterPlan, Note, StandIn
from gpucost._words import count, listed
from gpucost.capacity.notes import offers_used
from gpucost.chapters import workloads
from gpucost.chapters.decision import EXAMPLE_FLEET, Decision, figures, inputs
from gpucost.chapters.result import Result, plan_tables
from gpucost.report.inputs import price_age, quotes_as_read
from gpucost.report.memo.advice import advice
from gpucost.report.memo.costs import costs, how_sure, what_is_counted
from gpucost.report.memo.job import job_in_hand
from gpucost.report.memo.levers import changes, first_checks
from gpucost.report.memo.outlook import outlook
from gpucost.report.memo.project import project_memo
from gpucost.report.memo.quotes import quotes_table
from gpucost.report.memo.shared import one_page
from gpucost.report.memo.team import workloads_memo

_MOST_DEFAULTS = 4  # that the warning names


def memo_of(decision: Decision, whole: workloads.Whole | None = None) -> Result:
    """The chapter's result, which shows as the memo: on all the workloads, on the fleet, or on the team's one job."""
    data, notes = figures(decision), list(decision.notes)
    if whole:
        data, notes = data | workloads.figures(whole), whole.notes
        page = workloads_memo(whole)
    elif decision.project:
        of_the_job = [note for note in notes if note != EXAMPLE_FLEET]
        page = project_memo(decision.project, decision.budget, of_the_job, decision.limit_costs)
        page += box("detail", quotes_table(decision.quotes, decision.team.currency, "the whole run, on average"))
    else:
        page = _fleet_memo(decision)
    return Result(
        team=decision.team,
        figures=data,
        sentences=page,
        notes=notes,
        inputs=inputs(decision.team),
        more_tables=lambda: plan_tables(decision.capacity),
    )


def _fleet_memo(result: Decision) -> Html:
    page = box("warning", _warning(result))
    page += box("answer", advice(result))
    page += heading("What it costs") + costs(result)
    page += heading("How sure this is") + how_sure(result)
    page += heading("What would change it") + changes(result)
    page += heading("What to check first") + first_checks(result)
    detail = heading("What comes next, if demand is as expected") + outlook(result.capacity)
    plain_notes = [note.text for note in result.notes if type(note) is Note and not note.is_caution]
    plain_notes = what_is_counted(result) + [text for text in plain_notes if text not in page.text]
    if plain_notes:
        detail += heading("Notes") + bullets(plain_notes)
    if result.job and result.job.is_given:
        page += heading("Your job") + job_in_hand(result.team, result.job)
    elif result.job:
        detail += heading("The example job") + job_in_hand(result.team, result.job)
    quotes = quotes_as_read(result.team, offers_used(result.capacity.trial))
    page += box("small", quotes + prose("Tax and cloud disks are not included.", price_age(result.team)))

    work = f"the work that one {result.demand_gpu} does in an hour, if no GPU is ever idle"
    every_quote = quotes_table(result.quotes, result.team.currency, work)
    return one_page(page) + box("detail", every_quote + folded("The dates and notes behind this memo", detail))


def _warning(result: Decision) -> Html:
    labels = [guess.label for guess in result.defaults]
    if labels[_MOST_DEFAULTS:]:
        labels[_MOST_DEFAULTS:] = [count(len(labels) - _MOST_DEFAULTS, "other input")]
    names = listed(labels)
    defaults = ""
    if any(guess.basic for guess in result.defaults):
        defaults = f"{strong('This memo uses defaults, not your own numbers,')} for {names}. Do not spend on it yet."
    elif result.defaults:
        defaults = f"{strong('This memo still uses defaults')} for {names}."
    cautions = [note.text for note in result.notes if note.is_caution and not isinstance(note, StandIn | BetterPlan)]
    return prose(defaults) + bullets(cautions)
