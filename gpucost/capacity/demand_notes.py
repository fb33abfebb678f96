"""What a team should know about its history of demand."""

from gpucost._notes import Condition, NextStep, Note
from gpucost._words import count, duration, percent
from gpucost.errors import InputError
from gpucost.records.histories import Demand
from gpucost.scenario import Scenario
from gpucost.scenario.records import HeldGpus
from gpucost.training.logs import log_notes

_TOO_SHORT_HOURS = 14 * 24
_SHORT_HOURS = 60 * 24
_COARSE_DAYS = 7
_NEARLY_FULL = 0.96  # of the highest use
_OFTEN_FULL = 0.1  # of the time: more than this at the highest use is a ceiling


def _states_today(scenario: Scenario) -> bool:
    """A forecast without month 0 starts from the history."""
    return 0 in (scenario.demand.forecast or {})


def says_too_little(scenario: Scenario, series: Demand) -> bool:
    """Whether a history hides how demand swings, or how much of it will last. A team may have stated the latter."""
    if series.total_days >= _COARSE_DAYS:
        return True
    is_stated = _states_today(scenario) or scenario.origin("demand.level") in ("team file", "override")
    return not is_stated and float(series.hours.sum()) < _TOO_SHORT_HOURS


def leaves_out(scenario: Scenario, item: HeldGpus) -> bool:
    """Whether the demand is a bill, which lacks the work of these busy servers. A review knows when they came."""
    is_a_bare_bill = scenario.loaded.logs.bill is not None and not (scenario.review.results or _states_today(scenario))
    return is_a_bare_bill and item.kind == "owned" and item.months_left > 0 and not item.start


def check_bill_is_all_the_work(scenario: Scenario) -> None:
    """Servers that are already busy would otherwise be given the bill's work too."""
    if any(leaves_out(scenario, item) for item in scenario.holdings or ()):
        raise InputError(
            "holdings: a cloud bill lacks the work of your own servers. Leave them out, to plan for the rented work "
            "alone, or give a usage history of all your GPUs. If they are new and still idle, give them start_month: 1."
        )


def history_notes(scenario: Scenario, series: Demand) -> list[Note]:
    notes = log_notes(series, "the demand history")
    known = float(series.hours.sum())
    covers = f"The demand history covers only {duration(known)}"
    text = "so we advise no purchase and no contract over three months, if you can rent instead"
    if series.total_days >= _COARSE_DAYS:
        cure = "Give hourly figures, or demand.baseline_gpus and a peak, since more may be worth signing."
        notes.insert(0, Condition(f"Weekly or monthly totals hide the hours in which GPUs are idle, {text}. {cure}"))
    elif says_too_little(scenario, series):
        notes.insert(0, NextStep(f"{covers}, {text}. Record two weeks or more, or state demand.forecast from month 0."))
    elif known < _SHORT_HOURS:
        notes.insert(0, Note(f"{covers}. Several months would show better how much of the demand lasts."))
    if 1 <= series.total_days < _COARSE_DAYS:
        notes.append(NextStep("Give hourly figures. Daily totals hide any idle nights, which a contract pays for."))

    is_full = series.gpus >= _NEARLY_FULL * series.gpus.max()
    full = series.hours[is_full].sum() / known
    if full > _OFTEN_FULL and series.bill is None:
        notes.append(
            Note(
                f"Use sits at a ceiling of about {count(series.gpus.max(), 'GPU')} for {percent(full)} of the time. A "
                "full cluster hides the peaks, so your real demand may be higher."
            )
        )
    if series.queued is not None and series.queued.any():
        queue = f"{count(series.queued @ series.hours / known, 'GPU')} on average"
        if scenario.demand.count_queued:
            notes.append(Note(f"Queued jobs add {queue}. That overstates demand, since they count again as they run."))
        else:
            notes.append(Note(f"Jobs in the queue ask for {queue}. We count a job only while it runs."))
    return notes
