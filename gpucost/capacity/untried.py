"""A GPU that the team never named is not advised on a guess: it must win even at the slow end of its range."""

from dataclasses import replace

from gpucost.capacity.futures import SPEEDS
from gpucost.capacity.search import Policy, best_policy
from gpucost.capacity.situation import Situation


def slow_speed(situation: Situation, gpu: str) -> float:
    return situation.uncertainty.ranges[SPEEDS + gpu].low


def cautious_policy(situation: Situation) -> Policy:
    """The best policy when each untried GPU may be bought, but is certain to be slow."""
    ranges = dict(situation.uncertainty.ranges)
    factors = {}
    for gpu in situation.untried_gpus:
        ends = ranges.pop(SPEEDS + gpu)  # its speed is no longer uncertain
        factors[gpu] = slow_speed(situation, gpu) / ends.likely
    servers = tuple(replace(server, speed=server.speed * factors.get(server.gpu, 1)) for server in situation.servers)
    uncertainty = replace(situation.uncertainty, ranges=ranges) if factors else situation.uncertainty
    return best_policy(replace(situation, servers=servers, uncertainty=uncertainty, untried_gpus=frozenset()))


def settled(situation: Situation) -> Situation:
    """With any untried GPU that wins across its range allowed into plans."""
    if not (situation.untried_gpus and situation.limits.may_buy):
        return situation
    proven = {source.gpu for source in cautious_policy(situation).today}
    if not situation.limits.may_rent and all(server.gpu in situation.untried_gpus for server in situation.servers):
        proven = proven or set(situation.untried_gpus)
    return replace(situation, untried_gpus=situation.untried_gpus - proven)
