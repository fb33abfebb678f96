"""A team's workloads, each as a scenario of its own: the team's inputs, with the workload's layer over them."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from pydantic import TypeAdapter, ValidationError

from gpucost.errors import InputError
from gpucost.scenario.fields import SIZES_OF_DEMAND
from gpucost.scenario.layers import START_MONTHS, Inputs, Part, Setting, from_overrides
from gpucost.scenario.merge import merge
from gpucost.scenario.model import Scenario, assemble, demand_is_given
from gpucost.scenario.types import Whole

_POOL = "demand.include_inference"
_OF_DEMAND = (*SIZES_OF_DEMAND, _POOL, "demand.peak_gpus", "demand.peak_fraction")
_OF_A_RUN = ("job.tokens", "job.samples", "job.hours", "job.deadline_hours")
_OF_A_MODEL = ("job.model", "job.config", "shape.params", "shape.layers")
_OF_THE_JOB = ("job.", "shape.", "training.", "network.", "checkpoint.", "demand.speeds")
_SMALLEST_JOB = {"job.model": "MPT 125M", "job.gpus": 1}
_MOST_RUNS = 120
_REPLICA_SIZES = (1, 2, 4, 8)


@dataclass(frozen=True)
class Workload:
    name: str
    team: Scenario  # before it gets its share of what the team holds
    start_months: tuple[int, ...]  # of a project's runs; a fleet has none

    @property
    def part(self) -> Part:
        return self.team.loaded.inputs.part

    def given(self, changes: Mapping[str, Any], part: Part) -> Scenario:
        """Its scenario, with its share of the team's credits, budgets and holdings, and of the sellers' quantities."""
        inputs = self.team.loaded.inputs
        layer = [replace(setting, origin="team file", where="the workloads") for setting in from_overrides(changes)]
        return assemble(replace(inputs.with_layer(layer), part=part), self.team.loaded.readings)


@contextmanager
def naming(workload: str) -> Iterator[None]:
    """Any refusal from within says which workload it is about."""
    try:
        yield
    except InputError as error:
        raise InputError(f"In the workload “{workload}”: {error}") from None


def has_workloads(team: Scenario) -> bool:
    is_whole = not team.loaded.inputs.part.name
    return is_whole and bool(team.workloads or team.demand.include_inference)


def workloads_of(team: Scenario) -> list[Workload]:
    """The fleets in the order in which they were written, and then the projects."""
    layers: dict[str, list[Setting]] = {}
    for setting in merge(team.loaded.inputs)[0].values():
        if setting.key == "workloads" and setting.entry:
            name, key, *entry = setting.entry
            layers.setdefault(name, []).append(replace(setting, key=key, entry=tuple(entry)))
    if layers and team.plans:
        raise InputError("plans: with several workloads, write each plan under the workload that it is for.")
    if not layers and any(map(team.given, (*SIZES_OF_DEMAND, *_OF_A_RUN))):
        layers["training"] = []
    if team.demand.include_inference:
        if "inference" in layers:
            raise InputError(f"{_POOL} adds a workload named inference, and you have one. Rename yours.")
        layers["inference"] = [Setting(_POOL, (), True, "team file")]
    found = [_workload(team, name, layer) for name, layer in layers.items()]
    if team.workloads and team.owned.server_price and not team.owned.gpu:
        _check_the_servers_gpu([workload.team for workload in found if not workload.start_months])
    return sorted(found, key=lambda workload: bool(workload.start_months))


def _check_the_servers_gpu(fleets: list[Scenario]) -> None:
    """A price that names no GPU is for the scenario's own. If no fleet uses that one, another was probably meant."""
    if fleets and all(fleet.owned.gpu not in (None, fleet.demand.gpu or fleet.job.gpu) for fleet in fleets):
        raise InputError("owned.server_price: say which GPU this server has, with owned.gpu.")


def _workload(team: Scenario, name: str, layer: list[Setting]) -> Workload:
    months = next((setting for setting in layer if setting.key == START_MONTHS), None)
    start_months = _start_months(months, team.money.horizon_months) if months else ()
    layer = [setting for setting in layer if setting.key != START_MONTHS]
    own = {setting.key for setting in layer if setting.value is not None}
    has_demand = bool(own & set(_OF_DEMAND))
    if has_demand and start_months:
        raise InputError(f"workloads.{name} has both demand and start_months. Keep one: start_months is for runs.")

    if team.owned.server_price and not team.owned.gpu and not own & {"owned.server_price", "owned.gpu"}:
        layer.append(Setting("owned.gpu", (), team.demand.gpu or team.job.gpu))  # and not each workload's own GPU

    left_out: tuple[str, ...] = ("workloads", "holdings", _POOL)
    if has_demand or start_months or own & set(_OF_A_RUN):
        left_out += _OF_DEMAND
    if name == "inference" and team.demand.include_inference:
        left_out += ("plans", "review.")
    scenario = _layered(team, name, left_out, layer)
    if has_demand and not own & set(_OF_A_MODEL):
        scenario = _on_its_own_gpu(team, scenario, own, left_out, layer)

    if not start_months and not demand_is_given(scenario):
        if not any(map(scenario.given, _OF_A_RUN)):
            raise InputError(f"workloads.{name} states no work. Give it demand.baseline_gpus, or job.tokens for a run.")
        start_months = (0,)
    if "job.runs_per_year" in own and len(start_months) == 1:
        _check_it_runs_once(name, scenario, start_months[0])
    return Workload(name, scenario, start_months)


def _check_it_runs_once(name: str, scenario: Scenario, month: int) -> None:
    years_left = (scenario.money.horizon_months - month) / 12
    if scenario.job.runs_per_year * min(years_left, 1) >= 2:
        raise InputError(
            f"workloads.{name}: job.runs_per_year does not repeat a run. List the month of each run, as in "
            "start_months: [0, 3, 6, 9]. Describe frequent runs as demand, with their share of the time: "
            "demand: {baseline_gpus: 0, peak_gpus: 8, peak_fraction: 25%}."
        )


def _layered(team: Scenario, name: str, left_out: tuple[str, ...], layer: list[Setting]) -> Scenario:
    inputs = team.loaded.inputs
    shared = [tuple(setting for setting in each if not setting.key.startswith(left_out)) for each in inputs.layers]
    return assemble(Inputs(inputs.file, (*shared, tuple(layer)), Part(name)), team.loaded.readings)


def _on_its_own_gpu(
    team: Scenario, scenario: Scenario, own: set[str], left_out: tuple[str, ...], layer: list[Setting]
) -> Scenario:
    """The team's training job says nothing of a pool, or of work on another GPU, so it converts none of that work."""
    is_pool = scenario.demand.include_inference
    gpu = scenario.demand.gpu or scenario.job.gpu
    if is_pool:
        gpu = scenario.inference.gpu or gpu
    elif gpu == team.job.gpu:
        return scenario
    assumed: dict[str, Any] = {"job.gpu": gpu, "demand.gpu": gpu}
    if "demand.speeds" not in own:
        assumed["job.allowed_gpus"] = [gpu]
    specification = scenario.loaded.gpus.get(gpu)
    if is_pool or (specification and not specification.nvlink_gbytes_per_s):  # such work fits one machine
        assumed |= _SMALLEST_JOB
    if is_pool:
        gpus = replica_gpus(scenario)
        assumed |= {"demand.spot_fraction": 0, "job.gpus": gpus}
        if not scenario.given("inference.gpus_per_replica"):
            assumed["inference.gpus_per_replica"] = gpus
    defaults = [Setting(key, (), value) for key, value in assumed.items() if key not in own]
    return _layered(team, scenario.loaded.inputs.part.name, left_out + _OF_THE_JOB, defaults + layer)


def replica_gpus(scenario: Scenario) -> int:
    """A pool on training GPUs is taken to serve the job's model. Other cards probably serve a smaller one."""
    pool = scenario.inference
    gpu = scenario.loaded.gpus.get(pool.gpu or scenario.job.gpu)
    is_a_serving_card = gpu and gpu.name != scenario.job.gpu and not gpu.nvlink_gbytes_per_s
    if scenario.given("inference.gpus_per_replica") or is_a_serving_card:
        return pool.gpus_per_replica
    return max(pool.gpus_per_replica, gpus_for_the_weights(scenario))


def gpus_for_the_weights(scenario: Scenario) -> int:
    """Of the pool's GPUs: those that hold the job's model in 16 bits, if the team named one."""
    gpu = scenario.loaded.gpus.get(scenario.inference.gpu or scenario.job.gpu)
    if gpu is None or not any(map(scenario.given, _OF_A_MODEL)):
        return 1
    weights_gb = 2 * scenario.loaded.shape.params / 1e9
    return min((gpus for gpus in _REPLICA_SIZES if gpus * gpu.memory_gb >= weights_gb), default=_REPLICA_SIZES[-1])


def _start_months(setting: Setting, horizon: int) -> tuple[int, ...]:
    written = setting.value if isinstance(setting.value, list | tuple) else [setting.value]
    try:
        months = TypeAdapter(list[Whole]).validate_python(written)
    except ValidationError:
        raise InputError(f"{setting.where}: start_months needs whole months from now, such as [2, 8].") from None
    if len(months) > _MOST_RUNS:
        raise InputError(f"{setting.where}: start_months has over {_MOST_RUNS} runs, the limit. Give them as demand.")
    if months and max(months) >= horizon:
        raise InputError(f"{setting.where}: month {max(months)} is past the horizon. Raise money.horizon_months.")
    return tuple(sorted(months))
