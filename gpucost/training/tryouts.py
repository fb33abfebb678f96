"""Another GPU's estimated speed must win at the slow end of its range. Else that GPU is only worth a trial."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from gpucost._search import threshold
from gpucost.records.gpus import lesser_versions
from gpucost.scenario import Scenario
from gpucost.scenario.fields import Job
from gpucost.training.bills import Bill, rebill
from gpucost.training.job import measured_gpus
from gpucost.training.pace import Pace, is_unlike_the_model, pace
from gpucost.training.step_model import slow_factor, step_spread, well_checked_gpus

Wins = Callable[[Bill], bool]


@dataclass(frozen=True, kw_only=True)
class Tryout:
    """An offer that beats the leading one at its estimated speed, but not across its range."""

    name: str
    provider: str
    gpu: str
    mode: str
    cost: float  # going by the estimate
    tokens_per_s_per_gpu: float  # as estimated
    wins_above_tokens_per_s_per_gpu: float
    leader_tokens_per_s_per_gpu: float  # which that figure takes as given


def is_named(job: Job, gpu: str) -> bool:
    return gpu == job.gpu or gpu in (job.allowed_gpus or ()) or gpu in measured_gpus(job)


def surest_gpus(job: Job, gpus: Iterable[str]) -> set[str]:
    """Those to beat: the measured, or else the job's own, or else those on which the model is well checked."""
    offered = set(gpus)
    for known in (measured_gpus(job), {job.gpu}, well_checked_gpus()):
        if surest := offered & known:
            return surest
    return offered


def _tried(bill: Bill, leader: Bill, time_factor: float) -> Pace:
    """The pace that a trial shows. It shares the leader's whole-run factor, so that the two cancel."""
    unshared = bill.pace.whole_run.likely / leader.pace.whole_run.likely  # 1, unless only the leader was measured
    return replace(bill.pace.scaled(time_factor * unshared), basis="measured", whole_run=leader.pace.whole_run)


def _slowest_beside(scenario: Scenario, bill: Bill, leader: Bill) -> float:
    """P90 of how much slower than predicted a bill is beside the leader, whose speed may be a guess as well."""
    errors = [step_spread(bill.pace.basis, bill.gpu), step_spread(leader.pace.basis, leader.gpu)]
    if bill.pace.whole_run.basis != leader.pace.whole_run.basis:
        errors.append(float(bill.pace.whole_run.spread_at(1)))
    slowest = slow_factor(*errors)
    if bill.pace.basis != "measured" and is_unlike_the_model(scenario, bill.gpu):  # a faster GPU may then gain nothing
        slowest = max(slowest, bill.pace.tokens_per_s_per_gpu / leader.pace.tokens_per_s_per_gpu)
    if leader.gpu in lesser_versions(bill.gpu):  # at worst, it is as slow as the leader's GPU in the same machine
        lesser = pace(scenario, replace(bill.machine, gpu=leader.gpu))
        if isinstance(lesser, Pace):
            slowest = min(slowest, max(lesser.working_s / bill.pace.working_s, 1))
    return slowest


def wins_across_its_range(scenario: Scenario, bill: Bill, leader: Bill, wins: Wins) -> bool:
    return wins(rebill(scenario, bill, _tried(bill, leader, _slowest_beside(scenario, bill, leader))))


def tryout(scenario: Scenario, bill: Bill, cost: float, leader: Bill, wins: Wins) -> Tryout | None:
    """The speed that a trial must show. None if no speed in its range changes whether it wins."""

    def wins_at(time_factor: float) -> bool:
        return wins(rebill(scenario, bill, _tried(bill, leader, time_factor)))

    slowest = _slowest_beside(scenario, bill, leader)
    factor = threshold(wins_at, 1 / slowest, slowest, steps=7)
    if factor is None:
        return None
    return Tryout(
        name=bill.name,
        provider=bill.provider,
        gpu=bill.gpu,
        mode=bill.mode,
        cost=cost,
        tokens_per_s_per_gpu=_tried(bill, leader, 1).tokens_per_s_per_gpu,
        wins_above_tokens_per_s_per_gpu=_tried(bill, leader, factor).tokens_per_s_per_gpu,
        leader_tokens_per_s_per_gpu=leader.pace.tokens_per_s_per_gpu,
    )
