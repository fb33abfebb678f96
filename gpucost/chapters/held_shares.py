"""How the GPUs that a team holds are divided among its fleets."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from gpucost.capacity.demand_notes import leaves_out
from gpucost.capacity.inputs import renting_situation
from gpucost.errors import InputError
from gpucost.scenario import Scenario
from gpucost.scenario.records import HeldGpus
from gpucost.scenario.workloads import Workload, naming
from gpucost.training.job import is_allowed_gpu
from gpucost.training.rates import demand_unit, held_speed

# Shares of the time for which a held GPU would be busy.
_USUALLY = (0.9, 0.7, 0.5)
_AT_PEAKS = (0.3, 0.1, 0)


def shared_holdings(
    holdings: Sequence[HeldGpus], fleets: dict[str, Scenario], projects: Sequence[Workload], *, covers_peaks: bool
) -> tuple[dict[str, list[HeldGpus]], list[HeldGpus]]:
    """Each fleet's held GPUs, and those that none gets. They go first where they would be busiest."""
    shares: dict[str, list[HeldGpus]] = {name: [] for name in fleets}
    left = []
    for item in holdings:
        open_to_it = {name: team for name, team in fleets.items() if not leaves_out(team, item)}
        speeds = {name: speed for name, team in open_to_it.items() if (speed := held_speed(team, item.gpu))}
        takers = sorted(speeds, key=lambda name: demand_unit(fleets[name]).gpu != item.gpu)
        # A monthly spend is on top of what is held, so it does not say how many held GPUs its work needs.
        in_need = [name for name in takers if not fleets[name].demand.spend_per_month]
        given: Counter[str] = Counter()
        for busy_share in _USUALLY + _AT_PEAKS if covers_peaks else _USUALLY:
            for name in in_need:
                team = fleets[name]
                with naming(name):
                    wanted = _demand_exceeded(team, item, busy_share)
                beside = [held for held in (*shares[name], *(team.holdings or ())) if held.overlaps(item)]
                wanted -= sum(held.gpus * (held_speed(team, held.gpu) or 0) for held in beside)
                lacking = math.ceil(wanted / speeds[name] - 1e-9) - given[name]
                given[name] += min(max(lacking, 0), item.gpus - given.total())
        jobs = [project.team.job for project in projects if project.start_months[0] < item.months_left]
        is_beside_a_spend = bool(takers) and not in_need and not item.start
        if is_beside_a_spend and any(job.gpu == item.gpu for job in jobs):
            raise InputError(
                f"holdings: write the {item.gpus:,} {item.gpu} under the workload that uses them. A monthly spend "
                f"does not show whether {takers[0]} keeps them busy, or leaves them free for the runs."
            )
        suits_a_run = any(is_allowed_gpu(job, item.gpu) for job in jobs)
        if is_beside_a_spend or (takers and not suits_a_run):
            training = [name for name in takers if not fleets[name].demand.include_inference]
            given += _surplus(given, item.gpus, training or takers)
        for name in +given:
            shares[name].append(item.part(given[name]))
        if given.total() < item.gpus:
            left.append(item.part(item.gpus - given.total()))
    return shares, left


def _demand_exceeded(fleet: Scenario, item: HeldGpus, share: float) -> float:
    """The level that the likely demand reaches for this share of a holding's time, growth included."""
    situation = renting_situation(fleet)
    first_month = min(item.start, situation.horizon - 1)
    scales = situation.uncertainty.likely_scale[first_month : max(item.months_left, first_month + 1)]
    levels = np.outer(situation.demand.levels, scales).ravel()
    time_shares = np.repeat(situation.demand.shares, scales.size) / scales.size
    highest_first = np.argsort(-levels)
    place = np.searchsorted(np.cumsum(time_shares[highest_first]), share - 1e-9)
    return float(levels[highest_first[place]])


def _surplus(given: Counter[str], gpus: int, names: Sequence[str]) -> Counter[str]:
    """What nobody is likely to need, shared so that these fleets have the same margin. The first gets the rest."""
    spare = gpus - given.total()
    theirs = sum(given[name] for name in names)
    more = Counter({name: spare * given[name] // theirs for name in names if given[name]})
    more[names[0]] += spare - more.total()
    return more
