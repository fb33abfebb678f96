"""What does an hour of useful work cost?"""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from gpucost._html import strong
from gpucost._notes import Note
from gpucost._words import count, duration, money, percent
from gpucost.chapters.result import Inputs, Result
from gpucost.explorers import Opening
from gpucost.explorers import utilization as calculator
from gpucost.formulas import HOURS_PER_MONTH, HOURS_PER_YEAR
from gpucost.formulas.billing import billed_hours
from gpucost.formulas.utilization import break_even_useful_fraction, effective_price
from gpucost.records.fabrics import preset
from gpucost.records.histories import HUNG, IDLE, METRICS, Activity
from gpucost.scenario import Scenario
from gpucost.training.activity import activity_notes, example_log, measured_idle
from gpucost.training.bills import Bill, current_bill, from_provider, is_only_an_example, market, quoted_price_notes
from gpucost.training.job import workload_of
from gpucost.training.machines import Machine, machine_of
from gpucost.training.pace import Pace, what_if
from gpucost.training.run import best_interval, run_at, work_of
from gpucost.training.saves import saving_of
from gpucost.training.tariffs import provider_key

_OF_THE_JOB = ("model", "config", "gpu", "gpus")
_OF_ITS_SPEED = ("hours", "tokens_per_s_per_gpu", "samples_per_s_per_gpu", "whole_run_factor")
_REPLACED_BY_A_LOG = ("job.runs_per_year", "usage.allocated_fraction", "checkpoint.interval_minutes")
INPUTS = Inputs(
    [*(f"job.{key}" for key in _OF_THE_JOB + _OF_ITS_SPEED), "activity.file", *_REPLACED_BY_A_LOG],
    ["job", "training", "usage", "data", "checkpoint"],
)
LABELS = {
    **IDLE,
    "hung": HUNG,
    "unallocated": "No job on the GPUs",
    "cold_start": "Cold start",
    "saves": "Checkpoint stalls",
    "redone": "Failures and restarts",
    "whole_run": "Slower than a benchmark",
    "logging": "Logging stalls",
    "data_waits": "Data loading",
    "network_waits": "Communication waits",
    "small_batch": "Small batches",
    "computing": "Computing",
}
_REMEDIES = {
    "never_used": "Use or give back the GPUs that never worked",
    "before_first_work": "Start work as soon as the nodes are up",
    "long_gaps": "Fill the long gaps, or release the nodes during them",
    "regular_dips": "Find and remove the cause of the regular dips",
    "hung": "Stop and restart a job as soon as it hangs",
}


@dataclass(frozen=True)
class Fix:
    cause: str
    change: str
    saving_per_year: float

    @property
    def phrase(self) -> str:
        """The change, for the middle of a sentence."""
        return self.change[0].lower() + self.change[1:]


@dataclass(frozen=True)
class Rival:
    """Another provider's offer of the same GPU."""

    provider: str
    price_per_gpu_hour: float
    useful_fraction: float
    effective_price: float
    break_even_useful_fraction: float  # what the lower-priced of the two needs to draw level
    assumed_fabric: str | None  # on which its useful fraction rests, if its quote names none


def calc(team: Scenario) -> Result:
    bill = present_bill(team)
    shares = ledger(team, bill)
    price = effective_price(price_per_gpu_hour=bill.price_per_gpu_hour, useful_fraction=shares["computing"])
    return verdict(
        team,
        bill=bill,
        shares=shares,
        price=float(price),
        yearly=cost_per_year(team, bill),
        fixes=ranked_fixes(team, bill),
        rival=rival_of(team, bill, shares["computing"]),
    )


def present_bill(team: Scenario) -> Bill:
    """One run of the job, on the offer that the team is taken to use today."""
    bill, _ = current_bill(team, team.loaded.offers)
    return bill


def is_measured(team: Scenario) -> bool:
    """Whether the team has a log of activity that takes the place of the model's idle time."""
    return measured_idle(team.loaded.logs.activity) is not None


def _is_on_one_machine(team: Scenario, bill: Bill) -> bool:
    """As far as the team's log shows. The example's number of GPUs must then not make up waits for a network."""
    log = team.loaded.logs.activity
    return log is not None and log.gpus <= bill.machine.gpus_per_node and not team.given("job.gpus")


def inputs_used(team: Scenario) -> Inputs:
    """A log takes the place of some inputs, which then leave the main table."""
    unused = _REPLACED_BY_A_LOG if is_measured(team) else ()
    return Inputs([key for key in INPUTS.main if key not in unused], INPUTS.more)


def ledger(team: Scenario, bill: Bill) -> dict[str, float]:
    """Shares of paid hours. A log replaces every idle loss; the model only divides the time that it shows busy."""
    run = bill.run
    idle = measured_idle(team.loaded.logs.activity)
    if idle:
        # The log shows the whole-run factor's pauses, and the rest of it is slower computing.
        waits = 0 if _is_on_one_machine(team, bill) else run.network_waits
        busy = {"redone": run.redone, "network_waits": waits, "computing": run.computing}
        return idle | {name: (1 - sum(idle.values())) * hours / sum(busy.values()) for name, hours in busy.items()}
    # The spare GPUs of a part-filled instance are paid for and unallocated.
    held_gpu_hours = team.job.runs_per_year * run.hours * team.job.gpus
    allocated = held_gpu_hours / _paid_gpu_hours(team, bill, bill.pace)
    return {"unallocated": 1 - allocated} | {name: allocated * hours / run.hours for name, hours in asdict(run).items()}


def _paid_gpu_hours(team: Scenario, bill: Bill, pace: Pace) -> float:
    """Of a year's runs, with the idle time between them. A commitment is paid in whole terms."""
    run = run_at(pace, saving_of(team, pace.nodes))
    hours = team.job.runs_per_year * run.hours / team.usage.allocated_fraction
    if bill.term_months:
        term = min(bill.term_months, 12) * HOURS_PER_MONTH
        hours = float(billed_hours(hours=hours, minimum_hours=term, step_hours=term))
    return hours * bill.gpus_paid


def cost_per_year(team: Scenario, bill: Bill) -> float:
    """The rent of a year's runs or, with a log, of its GPUs for a whole year."""
    log = team.loaded.logs.activity
    if log and is_measured(team):
        return log.mean_gpus * HOURS_PER_YEAR * bill.price_per_gpu_hour
    return _paid_gpu_hours(team, bill, bill.pace) * bill.price_per_gpu_hour


def ranked_fixes(team: Scenario, bill: Bill) -> list[Fix]:
    """What each usual fix would save alone, the most first."""
    yearly = cost_per_year(team, bill)
    today = _paid_gpu_hours(team, bill, bill.pace)
    fixes = [Fix(cause, change, yearly * (1 - hours / today)) for cause, change, hours in _changes(team, bill)]
    if idle := measured_idle(team.loaded.logs.activity):
        # A log counts waits for the network as busy, so that fix alone still comes from the model.
        busy = 1 - sum(idle.values())
        unseen = [fix for fix in fixes if fix.cause == "network_waits" and not _is_on_one_machine(team, bill)]
        fixes = [replace(fix, saving_per_year=busy * fix.saving_per_year) for fix in unseen]
        fixes += [Fix(cause, change, idle[cause] * yearly) for cause, change in _REMEDIES.items() if cause in idle]
    return sorted(fixes, key=lambda fix: -fix.saving_per_year)


def _changes(team: Scenario, bill: Bill) -> Iterator[tuple[str, str, float]]:
    """Each fix alone: its cause, what it changes, and the GPU-hours paid a year after it."""
    usage, data = team.usage, team.data

    def after(changes: dict[str, Any], machine: Machine = bill.machine) -> float:
        changed = team.replace(changes)
        return _paid_gpu_hours(changed, bill, what_if(team, changed, machine) or bill.pace)

    if (target := usage.attainable_allocated_fraction) > usage.allocated_fraction:
        change = f"Release idle nodes, so that {percent(target)} of paid hours have a job"
        yield "unallocated", change, after({"usage.allocated_fraction": target})
    split = (team.training.tensor_parallel or 1) * (team.training.pipeline_parallel or 1)
    if bill.gpus_paid > team.job.gpus and bill.gpus_paid % split == 0:
        filled = {"job.gpus": int(bill.gpus_paid)}
        change = f"Use all {bill.gpus_paid:g} GPUs that you pay for"
        yield "unallocated", change, after(filled, machine_of(team.replace(filled), bill.offer))
    if not data.stage_locally:
        yield "data_waits", "Copy the data to local NVMe first", after({"data.stage_locally": True})
    workers = max(2 * data.workers_per_gpu, 4)
    yield "data_waits", f"Use {workers} data loader workers per GPU", after({"data.workers_per_gpu": workers})
    interval = best_interval(bill.pace, bill.saving)
    how_often = "only at the end" if bill.run.saves_only_at_end(interval) else f"every {duration(interval)}"
    yield "saves", f"Checkpoint {how_often}", after({"checkpoint.interval_minutes": 60 * interval})
    if team.checkpoint.method != "asynchronous" and team.checkpoint.save_seconds is None:
        yield "saves", "Checkpoint asynchronously", after({"checkpoint.method": "asynchronous"})
    halved = {"usage.logging_seconds_per_hour": usage.logging_seconds_per_hour / 2}
    yield "logging", "Log and evaluate half as often", after(halved)
    halved = {"usage.startup_minutes": usage.startup_minutes / 2}
    yield "cold_start", "Halve the start-up time with a prebuilt image", after(halved)
    doubled = {"job.batch_samples": 2 * workload_of(team).batch_samples, "training.micro_batch": None}
    yield "small_batch", "Double the batch size, if memory allows", after(doubled)
    fastest = preset("InfiniBand NDR")
    if bill.machine.fabric.bus_gbytes_per_s < fastest.bus_gbytes_per_s and bill.pace.nodes > 1:
        change = "Get InfiniBand NDR at the same price"
        yield "network_waits", change, after({}, replace(bill.machine, fabric=fastest))


def _names_itself_as_rival(team: Scenario, ours: Bill) -> bool:
    named = team.usage.rival_provider
    return named is not None and provider_key(named) == provider_key(ours.provider)


def rival_of(team: Scenario, ours: Bill, useful: float) -> Rival | None:
    """The provider that the team names, or else the cheapest other with the same GPU on the same terms."""
    named = team.usage.rival_provider
    tried_fraction = team.usage.rival_useful_fraction
    if _names_itself_as_rival(team, ours):
        named = None
        tried_fraction = None
    found = market(team, team.loaded.offers)
    alike = [bill for bill in found.bills if (bill.gpu, bill.mode) == (ours.gpu, ours.mode)]
    others = [bill for bill in alike if bill.provider != ours.provider]
    if named and is_only_an_example(team):
        others = [bill for bill in others if provider_key(bill.provider) == provider_key(named)]
    elif named:
        others = from_provider(others, named, "usage.rival_provider", found.barred)
    if not others:
        return None
    other = others[0]
    # A slow network can call for a layout that computes some things twice, and that is no more work.
    needed_share = ours.run.computing / other.run.computing
    modelled = min(needed_share * ledger(team, other)["computing"], 1)
    theirs = tried_fraction or modelled
    low, high = sorted([(ours.price_per_gpu_hour, useful), (other.price_per_gpu_hour, theirs)])
    level = break_even_useful_fraction(
        price_per_gpu_hour=low[0], rival_price_per_gpu_hour=high[0], rival_useful_fraction=high[1]
    )
    price = effective_price(price_per_gpu_hour=other.price_per_gpu_hour, useful_fraction=theirs)
    assumed_fabric = other.fabric if other.fabric_assumed and not tried_fraction else None
    return Rival(other.provider, other.price_per_gpu_hour, theirs, float(price), float(level), assumed_fabric)


def shown_log(team: Scenario) -> tuple[Activity, str, dict[str, tuple[float, ...]]]:
    """The team's log or else a generated one, what it measures, and its markers in minutes."""
    log, markers = team.loaded.logs.activity, team.activity.markers or {}
    if log is None:
        log, markers = example_log()
    return log, METRICS[log.metric], markers


def verdict(
    team: Scenario,
    *,
    bill: Bill,
    shares: dict[str, float],
    price: float,
    yearly: float,
    fixes: Sequence[Fix],
    rival: Rival | None,
) -> Result:
    currency, quote, useful = team.currency, bill.price_per_gpu_hour, shares["computing"]
    measured = is_measured(team)
    largest = max((name for name in shares if name != "computing"), key=lambda name: shares[name])
    source = "We estimate, without a log of your GPUs,"
    if measured:
        source = "Your log shows" if largest in _REMEDIES else "Your log cannot show it, but we estimate"
    cause = (
        "our allowance for untuned code, warm-up and evaluations" if largest == "whole_run" else f"“{LABELS[largest]}”"
    )
    held = {item.gpu for item in team.holdings or () if item.months_left and not item.start}
    holds_its_gpu = bill.gpu in held if team.given("job.gpu") else bool(held)
    an_hour = "When rented by the hour, a useful GPU-hour" if holds_its_gpu else "A useful GPU-hour"
    sentences = [
        f"{an_hour} costs {team.team} {strong(money(price, currency))} on {bill.name}, not the quoted "
        f"{money(quote, currency)}, because only {percent(useful)} of the paid hours are useful.",
        f"{source} that the largest loss is {cause}, at {percent(shares[largest])} of the paid hours.",
        _fix_text(team, bill, fixes[0], yearly, holds_its_gpu),
    ]
    offers = {"price_a": quote, "useful_a": useful, "price_b": quote, "useful_b": useful}
    if rival:
        offers |= {"price_b": rival.price_per_gpu_hour, "useful_b": rival.useful_fraction}
    return Result(
        team=team,
        figures={
            "provider": bill.provider,
            "gpu": bill.gpu,
            "price_per_gpu_hour": quote,
            "useful_fraction": useful,
            "effective_price": price,
            "mfu": bill.pace.mfu,
            "whole_run": work_of(bill.pace),
            "basis": "measured" if measured else "modelled",
            "ledger": shares,
            "cost_per_year": yearly,
            "fixes": fixes,
            "rival": rival,
        },
        sentences=sentences,
        notes=_notes(team, bill),
        inputs=inputs_used(team),
        opening=Opening(calculator.EXPLORER, offers),
    )


def _fix_text(team: Scenario, bill: Bill, fix: Fix, yearly: float, holds_its_gpu: bool) -> str:
    if fix.saving_per_year <= 0:
        return "No usual fix would lower the bill."
    about = "up to" if is_measured(team) else "about"
    saving = f"{about} {money(fix.saving_per_year, team.currency)} a year, out of {money(yearly, team.currency)}"
    if bill.term_months and is_measured(team):
        return (
            f"The best fix is to {strong(fix.phrase)}, which frees hours worth {saving}; a contract costs the same "
            "whatever you do, so give those hours to other work."
        )
    if holds_its_gpu:
        return (
            f"On rented GPUs the best fix is to {strong(fix.phrase)}, which saves {saving}; those that you own or "
            "reserve cost the same whatever you do, so give their idle hours to other work."
        )
    return f"The best fix is to {strong(fix.phrase)}: that saves {saving}."


def _notes(team: Scenario, bill: Bill) -> list[Note]:
    log = team.loaded.logs.activity
    _, of_the_offer = current_bill(team, team.loaded.offers)
    notes = activity_notes(log)
    if log and is_measured(team):
        scope = (
            f"Yearly amounts are for the log's {count(log.mean_gpus, 'GPU')}, paid for all year at the price of "
            f"{bill.name}. Set job.gpu if they are of another kind."
        )
        is_a_guess = not team.given("job.gpu") or bill.gpu != team.job.gpu
        notes += [Note(scope, is_caution=is_a_guess), *of_the_offer]
        if _is_on_one_machine(team, bill) and bill.run.network_waits:
            notes.append(Note("The log is of one machine, so no network waits count. Set job.gpus for a larger job."))
    else:
        notes += [*of_the_offer, *quoted_price_notes(team)]
    if _names_itself_as_rival(team, bill):
        text = f"We ignored usage.rival_provider, because we assume that the job already runs at {bill.provider}."
        notes.append(Note(f"{text} If it runs elsewhere, set job.provider."))
    return notes
