"""What is a faster network worth?"""

from dataclasses import dataclass, replace

import numpy as np

from gpucost._search import threshold
from gpucost.chapters._json import private
from gpucost.readers.fabrics import Fabric, preset
from gpucost.readers.gpus import specifications
from gpucost.scenario import Scenario, remembered
from gpucost.training.bills import Bill, current_bill, market, rebill, speed_notes
from gpucost.training.job import batch_samples, dataset_gb, epoch_samples
from gpucost.training.layout import Layout, fewest_gpus
from gpucost.training.logs import log_notes
from gpucost.training.machines import ONE_NODE, Machine, own_fabric
from gpucost.training.pace import TOLERATED, Pace, pace, what_if
from gpucost.training.run import run_at
from gpucost.training.step_model import likely_range

COMPARED = ("InfiniBand NDR", "EFA", "RoCEv2", "InfiniBand HDR", "EFA 400G", "TCP")
CHARTED = ("InfiniBand NDR", "EFA 400G", "TCP")


@dataclass(frozen=True)
class OnFabric:
    fabric: str
    bus_gbytes_per_s: float
    hours: float
    total_cost: float  # at the team's price for a GPU-hour
    equal_cost_price_per_gpu_hour: float  # at which this fabric costs what the team's does
    layout: Layout | None
    fsdp_hours: float | None = private()


@dataclass(frozen=True)
class FabricStudy:
    gpu: str
    nodes: int
    fabric: str | None
    layout: Layout | None
    fewest_gpus: int | None
    tokens_per_s_per_gpu: float
    basis: str
    hours: float
    hours_low: float
    hours_high: float
    binding: str  # compute, network, nvlink or data
    binding_bus_gbytes_per_s: float | None
    storage_needed_gbytes_per_s: float  # per node
    fabrics: tuple[OnFabric, ...]
    notes: tuple[str, ...]
    bill: Bill = private()
    sweep: dict[float, float] = private()  # hours, by bus bandwidth
    by_gpus: dict[str, dict[int, float]] = private()  # scaling efficiency, by fabric
    by_size: dict[str, dict[float, float]] = private()


def modelled_bill(scenario: Scenario) -> tuple[Scenario, Bill, tuple[str, ...]]:
    """The team's offer, or a stand-in for it if its GPU has no specifications."""
    one, notes = current_bill(scenario)
    if one.gpu in specifications():
        return scenario, one, notes
    if not any(other.gpu in specifications() for other in market(scenario).bills):
        scenario = scenario.replace({"job.provider": None, "prices": None})
    other = min((b for b in market(scenario).bills if b.gpu in specifications()), key=lambda b: b.mode != "on_demand")
    if other.mode == "spot":
        other = rebill(scenario, replace(other, mode="on_demand"), other.pace)
    stand_in = f"This chapter needs a GPU's specifications and has none for {one.gpu}, so it uses {other.name}."
    return scenario, other, (stand_in, *speed_notes(scenario, other))


def _on(scenario: Scenario, one: Bill, fabric: Fabric) -> Pace:
    speed = pace(scenario, replace(one.machine, fabric=fabric))
    assert isinstance(speed, Pace)  # a fabric changes no memory
    return speed


@remembered
def study(scenario: Scenario) -> FabricStudy:
    scenario, one, notes = modelled_bill(scenario)
    speed, ideal = one.pace, _on(scenario, one, ONE_NODE)
    working = speed.step_s - speed.data_s
    waits = {"data": speed.data_s, "network": working - (ideal.step_s - ideal.data_s), "nvlink": ideal.network_s}
    worst = max(waits, key=waits.__getitem__)
    low, high = (run_at(scenario, speed.scaled(factor)).hours for factor in likely_range(speed.basis))
    fabrics = [preset(name) for name in COMPARED]
    for extra in (one.machine.fabric, own_fabric(scenario, one.machine.gpus_per_node)):
        if extra and extra is not ONE_NODE and replace(extra, assumed=False) not in fabrics and one.instances > 1:
            fabrics.append(replace(extra, assumed=False))
    rows = [_row(scenario, one, fabric) for fabric in sorted(fabrics, key=lambda fabric: -fabric.bus_gbytes_per_s)]
    samples_per_s = batch_samples(scenario) / working
    return FabricStudy(
        gpu=one.gpu,
        nodes=one.instances,
        fabric=one.fabric,
        layout=speed.layout,
        fewest_gpus=fewest_gpus(scenario, one.gpu),
        tokens_per_s_per_gpu=speed.tokens_per_s_per_gpu,
        basis=speed.basis,
        hours=one.hours,
        hours_low=low,
        hours_high=high,
        binding=worst if waits[worst] > TOLERATED * (speed.step_s - waits[worst]) else "compute",
        binding_bus_gbytes_per_s=_binding_bandwidth(scenario, one, ideal) if one.instances > 1 else None,
        storage_needed_gbytes_per_s=samples_per_s * dataset_gb(scenario) / epoch_samples(scenario) / one.instances,
        fabrics=tuple(rows),
        notes=(*_test_notes(scenario, one), *notes),
        bill=one,
        sweep={
            bus: run_at(scenario, _on(scenario, one, Fabric("", bus))).hours
            for bus in np.geomspace(2, 500, 25).tolist()
        },
        by_gpus=_by_gpus(scenario, one),
        by_size=_by_size(scenario, one),
    )


def _test_notes(scenario: Scenario, one: Bill) -> list[str]:
    test = scenario.loaded.logs.all_reduce
    if test is None:
        return []
    notes = log_notes(test, "the network test")
    if test.nodes == 1:
        return ["The network test ran within one node, so it was not used. Run it across the job's nodes.", *notes]
    if one.instances > 1 and one.machine.fabric.bus_gbytes_per_s != scenario.network.bus_gbytes_per_s:
        notes.append(f"The network test is not taken to be of {one.name}. If it is, name that in job.provider.")
    return notes


def _row(scenario: Scenario, one: Bill, fabric: Fabric) -> OnFabric:
    speed = _on(scenario, one, fabric)
    there = rebill(scenario, one, speed)
    fsdp = what_if(scenario, scenario.replace({"training.sharding": "zero3"}), replace(one.machine, fabric=fabric))
    return OnFabric(
        fabric=fabric.name,
        bus_gbytes_per_s=fabric.bus_gbytes_per_s,
        hours=there.hours,
        total_cost=there.total_cost,
        equal_cost_price_per_gpu_hour=one.price_per_gpu_hour * one.hours / there.hours,
        layout=speed.layout,
        fsdp_hours=run_at(scenario, fsdp).hours if fsdp else None,
    )


def _binding_bandwidth(scenario: Scenario, one: Bill, ideal: Pace) -> float:
    def slow(bus: float) -> bool:
        return _on(scenario, one, Fabric("", bus)).step_s > (1 + TOLERATED) * ideal.step_s

    return threshold(slow, 1e-6, 1e5, steps=13) or 0.0


def _is_split(speed: Pace) -> bool:
    return bool(speed.layout and speed.layout.tensor_parallel * speed.layout.pipeline_parallel > 1)


def _efficiencies(scenario: Scenario, changed: Scenario, gpu: str, gpus_per_node: int) -> dict[str, float]:
    """Speed on each charted fabric over speed on a perfect one. Empty if the job does not fit."""
    size = min(gpus_per_node, changed.job.gpus)
    paces = [what_if(scenario, changed, Machine(gpu, size, fabric)) for fabric in (ONE_NODE, *map(preset, CHARTED))]
    if not paces[0] or _is_split(paces[0]) > _is_split(modelled_bill(scenario)[1].pace):
        return {}  # another kind of layout would hide the trend
    seconds = [one.step_s - one.data_s for one in paces if one and one.layout and one.layout.fits]
    return {name: min(seconds[0] / taken, 1) for name, taken in zip(CHARTED, seconds[1:], strict=False)}


def _by_gpus(scenario: Scenario, one: Bill) -> dict[str, dict[int, float]]:
    """The same global batch on more and more GPUs."""
    batch, split = (
        batch_samples(scenario),
        (scenario.training.tensor_parallel or 1) * (scenario.training.pipeline_parallel or 1),
    )
    found: dict[str, dict[int, float]] = {name: {} for name in CHARTED}
    for gpus in (2**i for i in range(2, 15)):
        if gpus <= max(batch * split, 32) and gpus <= max(16 * scenario.job.gpus, 256) and gpus % split == 0:
            changed = scenario.replace({"job.gpus": gpus, "job.batch_samples": batch, "training.micro_batch": None})
            for name, efficiency in _efficiencies(scenario, changed, one.gpu, int(one.offer.gpus)).items():
                found[name][gpus] = efficiency
    return found


def _by_size(scenario: Scenario, one: Bill) -> dict[str, dict[float, float]]:
    """Dense models of each size on the same GPUs, each with the layout that suits it."""
    open_layout = dict.fromkeys(f"training.{key}" for key in ("sharding", "recompute", "micro_batch"))
    no_shape = {f"shape.{name}": None for name, _ in scenario.shape}
    found: dict[str, dict[float, float]] = {name: {} for name in CHARTED}
    for model in ("MPT 125M", "MPT 1B", "Llama 3.1 8B", "Llama 2 13B", "MPT 30B", "Llama 3.1 70B", "Llama 3.1 405B"):
        changed = scenario.replace(open_layout | no_shape | {"job.model": model})
        for name, efficiency in _efficiencies(scenario, changed, one.gpu, one.machine.gpus_per_node).items():
            found[name][changed.loaded.shape.params / 1e9] = efficiency
    return found
