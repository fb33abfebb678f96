"""What does this job cost on each offer, all in?"""

from collections.abc import Sequence
from functools import partial

from gpucost._html import strong
from gpucost._notes import Condition, Note, caution
from gpucost._words import count, duration, large, listed, mode_text, money, percent, times
from gpucost.capacity.spare import credit_notes, holding_notes, job_bills
from gpucost.chapters.result import Inputs, Result
from gpucost.errors import InputError
from gpucost.explorers import job_cost as calculator
from gpucost.formulas.billing import break_even_speedup
from gpucost.scenario import Scenario
from gpucost.training.bills import (
    HELD,
    Bill,
    SpeedRangeNote,
    asking_notes,
    first_of_each,
    low_price_notes,
    market,
    renewal_text,
    speed_notes,
    with_a_fast_network,
)
from gpucost.training.job import workload_of
from gpucost.training.machines import if_asked
from gpucost.training.run import work_of
from gpucost.training.tariffs import STAND_IN
from gpucost.training.tryouts import Tryout, is_named, surest_gpus, tryout, wins_across_its_range
from gpucost.training.words import trial_text
from gpucost.training.zones import zone_is_known

_OF_THE_JOB = ("model", "config", "gpus", "tokens", "samples", "epochs", "deadline_hours")
_OF_ITS_SPEED = ("hours", "tokens_per_s_per_gpu", "samples_per_s_per_gpu", "whole_run_factor")
_OF_USAGE = ("usage.startup_minutes", "usage.logging_seconds_per_hour")
INPUTS = Inputs(
    [
        *(f"job.{key}" for key in _OF_THE_JOB + _OF_ITS_SPEED),
        "data.dataset_gb",
        "storage.egress_gb",
        "holdings",
        "credits",
    ],
    ["job", "training", "network", "data", *_OF_USAGE, "checkpoint", "storage", "tariffs"],
)
_SAME_COST = 1.005  # a smaller ratio of two bills is lost in their rounding


def calc(team: Scenario) -> Result:
    bills = bills_of(team)
    return verdict(team, bills=bills, leaders=leaders_of(team, bills))


def bills_of(team: Scenario) -> list[Bill]:
    """The job's whole bill at every price that can run it, and on GPUs that the team holds, the cheapest first."""
    return list(job_bills(team, team.loaded.offers))


def unfit_offers(team: Scenario) -> list[dict[str, str]]:
    """The offers with a price that gives no bill, and why."""
    rows = []
    for reason, offers in market(team, team.loaded.offers).unfit.items():
        for offer in offers:
            rows.append({"provider": offer.provider, "instance": offer.instance, "gpu": offer.gpu, "reason": reason})
    return rows


def leaders_of(team: Scenario, bills: Sequence[Bill]) -> list[Bill]:
    """The bill to take, then the best of each other provider and GPU.

    The first is the cheapest that cannot be taken away: in time if any is, and on the GPU whose speed is surest unless
    another wins at the slow end of its range.
    """
    if not bills:
        raise InputError("No bill is left to rank. Keep at least one offer.")
    leaders = first_of_each(sorted(_firm(bills), key=_rank), lambda bill: (bill.provider, bill.gpu, bill.held_gpus))
    ranked = [bill for bill in leaders if bill.meets_deadline] or leaders
    surest = surest_gpus(team.job, (bill.gpu for bill in ranked))
    leader = next(bill for bill in ranked if bill.gpu in surest)
    cheaper = ranked[: ranked.index(leader)]
    sure_winners = (bill for bill in cheaper if wins_across_its_range(team, bill, leader, partial(_beats, leader)))
    best = next(sure_winners, leader)
    return [best, *(bill for bill in leaders if bill is not best)]


def spot_leaders(bills: Sequence[Bill]) -> list[Bill]:
    """The cheapest spot bill of each provider and GPU."""
    return first_of_each((bill for bill in bills if bill.mode == "spot"), lambda bill: (bill.provider, bill.gpu))


def _firm(bills: Sequence[Bill]) -> list[Bill]:
    """The bills that may lead: spot only if there is nothing else."""
    return [bill for bill in bills if bill.mode != "spot"] or list(bills)


def _rank(bill: Bill) -> tuple[bool, float]:
    return not bill.meets_deadline, bill.score


def _beats(leader: Bill, bill: Bill) -> bool:
    return _rank(bill) < _rank(leader)


def speed_to_win(rival: Bill, best: Bill) -> float | None:
    """The multiple of the best offer's speed at which a rival draws level. None if it is owed at any speed."""
    may_spend = best.total_cost + rival.credit_used - rival.fixed_cost
    if rival.mode == "committed" or may_spend <= 0:
        return None
    per_hour = (rival.cost_before_credit - rival.fixed_cost) / rival.hours
    return float(break_even_speedup(price_per_hour=per_hour, rival_price_per_hour=may_spend / best.hours))


def price_to_win(rival: Bill, best: Bill) -> float | None:
    """The price of a GPU-hour at which a rival draws level, at its likely speed. None if no price would do."""
    excess = rival.total_cost - best.total_cost
    if rival.held_gpus or excess >= min(rival.cost_at_its_price, rival.compute_cost - rival.credit_used):
        return None
    return rival.price_per_gpu_hour * (1 - excess / rival.cost_at_its_price)


def verdict(team: Scenario, *, bills: Sequence[Bill], leaders: Sequence[Bill]) -> Result:
    best = leaders[0]
    trial = _trial(team, leaders)
    late = _cheaper_but_late(team, bills, best)
    choice = "the best choice that meets your deadline" if late else "the best choice"
    notes = _notes(team, bills, leaders)
    doubt = ""
    if not trial and not late:  # there is room in the verdict for the range of hours
        doubt = "".join(note.text for note in notes if isinstance(note, SpeedRangeNote))
    sentences = [
        f"To train {team.loaded.shape.name} on {_work_text(team)} with {count(team.job.gpus, 'GPU')}, {choice} is "
        f"{strong(best.name)}{_terms_text(best)}: about {strong(money(best.total_cost, team.currency))} in total, "
        f"for {_time_text(team, best)}{_budget_text(team, best)}.",
        doubt,
        _late_text(team, late, best),
        trial_text(team, trial, best) or _runner_up_text(team, leaders, late),
    ]
    return Result(
        team=team,
        figures={
            "best": best,
            "whole_run": work_of(best.pace),
            "trial": trial,
            "offers": bills,
            "unfit": unfit_offers(team),
        },
        sentences=sentences,
        notes=[note for note in notes if note.text != doubt],
        inputs=INPUTS,
        opening=calculator.EXPLORER.textbook,
    )


def _trial(team: Scenario, leaders: Sequence[Bill]) -> Tryout | None:
    """Of another GPU, which is the cheapest only if its estimated speed holds."""
    best = leaders[0]
    cheapest = min(leaders, key=_rank)
    if cheapest is best:
        return None
    return tryout(team, cheapest, cheapest.total_cost, best, partial(_beats, best))


def _cheaper_but_late(team: Scenario, bills: Sequence[Bill], best: Bill) -> Bill | None:
    """The cheapest offer that only the deadline rules out, on a GPU that the team named if there is one."""
    if not best.meets_deadline:
        return None
    late = [bill for bill in _firm(bills) if not bill.meets_deadline and bill.total_cost < best.total_cost]
    return min(late, key=lambda bill: not is_named(team.job, bill.gpu), default=None)


def _work_text(team: Scenario) -> str:
    if team.job.samples:
        return f"{large(team.job.samples * team.job.epochs)} samples"
    if team.job.hours and not team.given("job.tokens"):
        return "the data that you timed"
    return f"{large(workload_of(team).tokens)} tokens"


def _terms_text(bill: Bill) -> str:
    if bill.mode == HELD:
        return ""
    beside = f", beside {bill.held_gpus:,} that you hold" if bill.held_gpus else ""
    return f" ({mode_text(bill.mode, bill.term_months)}{beside})"


def _time_text(team: Scenario, bill: Bill) -> str:
    if bill.meets_deadline:
        return duration(bill.hours)
    return f"{duration(bill.hours, beside=team.job.deadline_hours)}, which {strong('misses the deadline')}"


def _budget_text(team: Scenario, bill: Bill) -> str:
    if not team.job.budget or bill.total_cost <= team.job.budget:
        return ""
    return f"; that is {strong('over your budget')} by {money(bill.total_cost - team.job.budget, team.currency)}"


def _late_text(team: Scenario, late: Bill | None, best: Bill) -> str:
    if late is None or money(late.total_cost, team.currency) == money(best.total_cost, team.currency):
        return ""
    cost = money(late.total_cost, team.currency)
    return f"On {late.name} it would cost only {cost}, but take {_time_text(team, late)}."


def _runner_up_text(team: Scenario, leaders: Sequence[Bill], late: Bill | None) -> str:
    if len(leaders) == 1:
        return ""
    best, second = leaders[:2]
    if late and not second.meets_deadline:
        return ""
    if best.held_gpus or best.credit_used:  # a ratio to so little cash would say nothing
        cost = money(second.total_cost, team.currency)
    elif (ratio := second.total_cost / best.total_cost) < _SAME_COST:
        cost = "about the same"
    else:
        cost = f"{percent(ratio - 1)} more" if ratio < 2 else f"{times(ratio)} as much"
    name = second.name + (_terms_text(second) if second.term_months else "")
    if if_asked(team, second.offer):
        name += ", whose quote names no network and so counts as slow"
    return f"The runner-up, {name}, costs {cost} and takes {_time_text(team, second)}."


def _notes(team: Scenario, bills: Sequence[Bill], leaders: Sequence[Bill]) -> list[Note]:
    best = leaders[0]
    found = market(team, team.loaded.offers)
    notes = [*_late_notes(team, bills, best), *found.notes, *speed_notes(team, best)]
    notes += credit_notes(team, {best.provider: best.credit_used})
    notes += holding_notes(team, best)
    notes += _network_notes(team, bills, best)
    notes += _spot_notes(team, bills, best)
    gpu = team.job.gpu
    if not any(bill.gpu == gpu for bill in bills_of(team)):
        reason = f"No offer of {gpu} can run the job"
        if any(offer.gpu == gpu for offer in found.barred):
            reason = f"Your requirements rule out the offers of {gpu}"
        notes.append(Note(f"{reason}, so only other GPUs are ranked."))
    if not best.held_gpus and best.gpus_paid > team.job.gpus:
        notes.append(Note(f"This bill is for {best.gpus_paid:,g} GPUs, since that offer cannot be had with fewer."))
    if renewals := renewal_text(best):
        notes.append(caution(renewals))
    others = [bill.price_per_gpu_hour for bill in leaders[1:] if bill.gpu == best.gpu and bill.mode == best.mode]
    if not best.held_gpus:
        notes += low_price_notes(best.provider, best.gpu, best.price_per_gpu_hour, others)

    borrowers = dict.fromkeys(bill.provider for bill in leaders if bill.mode != HELD and bill.tariff.borrowed)
    if borrowers:
        text = f"We have no disk, storage or traffic prices for {listed(borrowers, most=4)}, so we use {STAND_IN}'s."
        notes.append(Note(f"{text} Give the real ones under tariffs in your scenario."))
    return notes


def _spot_notes(team: Scenario, bills: Sequence[Bill], best: Bill) -> list[Note]:
    if best.mode == "spot":
        return [Condition("Only spot offers can run this job, so it may be preempted at any time.")]
    spot = min(spot_leaders(bills), key=lambda bill: bill.gpu != best.gpu, default=None)
    if spot is None or _SAME_COST * spot.total_cost >= best.total_cost:
        return []
    average = f"{money(spot.total_cost, team.currency)} and take {duration(spot.hours, beside=team.job.deadline_hours)}"
    late = "" if spot.meets_deadline else ", which misses the deadline"
    zone = "your zone" if zone_is_known(team) else "a typical zone"
    return [Note(f"In {zone}, where nodes are taken back, spot on {spot.name} would cost {average}{late}.")]


def _network_notes(team: Scenario, bills: Sequence[Bill], best: Bill) -> list[Note]:
    """What the most promising seller of the same GPU could save by naming its network."""
    asked = [with_a_fast_network(team, bill) for bill in _firm(bills) if bill.gpu == best.gpu]
    hope = min((bill for bill in asked if bill and _beats(best, bill)), key=_rank, default=None)
    return asking_notes(hope, hope.total_cost, best.total_cost, team.currency) if hope else []


def _late_notes(team: Scenario, bills: Sequence[Bill], best: Bill) -> list[Note]:
    deadline = team.job.deadline_hours
    if best.meets_deadline or not deadline:
        return []
    quickest = min(bill.hours for bill in _firm(bills))
    offer = "on-demand or reserved offer" if any(bill.meets_deadline for bill in bills) else "offer"
    text = (
        f"With {count(team.job.gpus, 'GPU')}, no {offer} meets your deadline of {duration(deadline)}: the quickest "
        f'takes {duration(quickest, beside=deadline)}. The chapter "Size a project" (gpucost calc project) finds how '
        "many GPUs you need."
    )
    return [caution(text)]
