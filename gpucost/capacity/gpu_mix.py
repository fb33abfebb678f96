"""A history of several types of GPU, counted in the one in which demand is."""

from dataclasses import replace

import numpy as np

from gpucost._notes import Note
from gpucost._words import listed, number, percent
from gpucost.errors import InputError
from gpucost.records.gpus import identify
from gpucost.records.histories import UNTYPED, Demand
from gpucost.scenario import Scenario
from gpucost.training.rates import demand_unit, held_speed, speed_basis

_NEGLIGIBLE = 0.05  # of the GPU-hours: so few of an unknown GPU may count one each


def in_demand_units(scenario: Scenario, series: Demand) -> tuple[Demand, list[Note]]:
    """The history with `gpus` and `queued` converted by speed. Its `gpus_by_type` stay the GPUs that were used."""
    hours = {name: used for name, used in series.gpu_hours_by_type.items() if used}
    if hours.keys() <= {UNTYPED}:
        return series, []
    unit = demand_unit(scenario).gpu
    speeds = {}
    converted = []
    guessed = []
    for name, used in hours.items():
        gpu = _gpu_named(scenario, name, unit)
        speed = held_speed(scenario, gpu)
        if speed is None:
            share = used / sum(hours.values())
            speed = _by_peak(scenario, gpu, unit, share)
            guessed.append(f"{name} ({percent(share)} of the GPU-hours) as {number(speed, 2)}")
        elif speed != 1:
            converted.append(f"{gpu} as {number(speed, 2)} ({speed_basis(scenario, gpu)})")
        speeds[name] = speed

    notes: list[Note] = []
    if converted:
        notes.append(Note(f"We measure your history in {unit} GPUs, and count each {listed(converted)}."))
    if guessed:
        text = (
            f"We do not know the speed of some GPUs in the history. Compared with one {unit}, we count "
            f"{listed(guessed)}. Give their speeds under demand.speeds."
        )
        notes.append(Note(text))
    gpus = np.sum([series.gpus_by_type[name] * speed for name, speed in speeds.items()], axis=0)
    mean_speed = np.average(list(speeds.values()), weights=list(hours.values()))
    queued = None if series.queued is None else series.queued * mean_speed
    return replace(series, gpus=gpus, queued=queued), notes


def _gpu_named(scenario: Scenario, name: str, unit: str) -> str:
    """A scheduler writes names in lower case, and its "a100" is whichever A100 the team says that it has."""
    found = identify(name)
    stated = [*(scenario.demand.speeds or ()), unit, *(held.gpu for held in scenario.holdings or ())]
    for gpu in (*stated, *scenario.loaded.gpus):
        if gpu.lower() in (name.lower(), found.name.lower()) and not found.assumed:
            return gpu
    variants = [gpu for gpu in (unit, *stated) if gpu.split()[0] == found.name.split()[0]]
    return variants[0] if found.assumed and variants else found.name


def _by_peak(scenario: Scenario, gpu: str, unit: str, share: float) -> float:
    """For a GPU on which the job cannot be priced: the ratio of the peaks, or one if it hardly matters."""
    known = scenario.loaded.gpus
    if gpu in known and unit in known:
        return known[gpu].half_tflops / known[unit].half_tflops
    if share > _NEGLIGIBLE and gpu != UNTYPED:
        raise InputError(
            f"demand.file: {percent(share)} of the GPU-hours are on {gpu}, whose speed is not known. Say how much work "
            f"one does, as in 'demand.speeds: {{{gpu}: 0.5}}' for half the work of one {unit}."
        )
    return 1.0
