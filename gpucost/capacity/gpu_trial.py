"""Whether an untried GPU is worth a trial, and the speed that it would have to show."""

from dataclasses import dataclass, replace

from gpucost.capacity.flips import advice_of, crossing, moved
from gpucost.capacity.futures import SPEEDS
from gpucost.capacity.rivals import best_trial, contest
from gpucost.capacity.search import best_policy
from gpucost.capacity.situation import Situation
from gpucost.capacity.untried import slow_speed
from gpucost.scenario import Scenario, remembered
from gpucost.scenario.types import Range
from gpucost.training.rates import demand_unit

_SLOWEST_SEARCHED = 0.9  # of the slow end of the GPU's range
_TOLERANCE = 0.1  # of the distance from its estimated speed


@dataclass(frozen=True, kw_only=True)
class GpuTrial:
    """Servers that would win at their estimated speed, but not at every plausible one."""

    gpu: str
    estimated_speed: float  # in the unit of demand, as the next is
    wins_above_speed: float
    wins_above_tokens_per_s_per_gpu: float
    saving: float  # in present cost, if it is as fast as estimated


@remembered
def gpu_trial(scenario: Scenario) -> GpuTrial | None:
    best = contest(scenario).trials[0]
    situation = best.situation
    if not (situation.untried_gpus and situation.limits.may_buy):
        return None
    hopeful = best_policy(replace(situation, untried_gpus=frozenset())).main_source
    if hopeful is None or hopeful.gpu not in situation.untried_gpus:
        return None
    key = SPEEDS + hopeful.gpu
    likely = situation.uncertainty.ranges[key].likely

    def measured_at(speed: float) -> Situation:
        return moved(situation, key, Range(likely, likely, likely), speed)

    def wins_at(speed: float) -> bool:
        return advice_of(best_policy(measured_at(speed)).main_source) == advice_of(hopeful)

    if not wins_at(likely):
        return None
    slowest = _SLOWEST_SEARCHED * slow_speed(situation, hopeful.gpu)
    bracket = crossing(wins_at, likely, slowest, _TOLERANCE)
    if bracket is None:
        return None
    winning_speed = bracket[0]
    return GpuTrial(
        gpu=hopeful.gpu,
        estimated_speed=likely,
        wins_above_speed=winning_speed,
        wins_above_tokens_per_s_per_gpu=winning_speed * demand_unit(scenario).pace.tokens_per_s_per_gpu,
        saving=best.mean - best_trial(measured_at(likely)).mean,
    )
