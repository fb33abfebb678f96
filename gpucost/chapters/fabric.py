"""What is a faster network worth?"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from gpucost._html import strong
from gpucost._notes import Note
from gpucost._search import threshold
from gpucost._words import count, duration, listed, money, number, percent, times
from gpucost.chapters.result import Inputs, Result
from gpucost.errors import InputError
from gpucost.explorers import fabric as calculator
from gpucost.records.fabrics import Fabric, preset
from gpucost.scenario import Scenario
from gpucost.training.bills import Bill, SpeedRangeNote, modelled_bill, rebill
from gpucost.training.job import workload_of
from gpucost.training.layout import Layout, fewest_gpus
from gpucost.training.logs import log_notes
from gpucost.training.machines import ONE_NODE, own_fabric
from gpucost.training.pace import TOLERATED, Pace, pace, what_if
from gpucost.training.run import hours_at, run_at, work_of

INPUTS = Inputs(
    [
        *(f"job.{key}" for key in ("model", "config", "gpus", "tokens", "samples")),
        *(f"training.{key}" for key in ("method", "precision", "software")),
        *(f"job.{key}" for key in ("tokens_per_s_per_gpu", "hours", "whole_run_factor")),
        *(f"network.{key}" for key in ("fabric", "file", "bus_gbytes_per_s")),
    ],
    ["job", "shape", "training", "network", "data"],
)
_USUAL_FABRICS = ("InfiniBand NDR", "EFA", "RoCEv2", "InfiniBand HDR", "EFA 400G", "TCP")
_A_CENT = 0.01
_BOTTLENECKS = {
    "compute": "the GPUs' own speed",
    "network": "the network between nodes",
    "nvlink": "the links inside a node",
    "data": "the data loader",
}


@dataclass(frozen=True)
class OnFabric:
    fabric: str
    bus_gbytes_per_s: float
    hours: float
    total_cost: float  # at the team's price for a GPU-hour
    equal_cost_price_per_gpu_hour: float  # at which this fabric costs what the team's does
    layout: Layout | None
    fsdp_hours: float | None  # None if the job does not fit that way


@dataclass(frozen=True)
class Upgrade:
    fast: OnFabric
    slow: OnFabric

    @property
    def premium_per_gpu_hour(self) -> float:
        return max(self.fast.equal_cost_price_per_gpu_hour - self.slow.equal_cost_price_per_gpu_hour, 0)


def calc(team: Scenario) -> Result:
    team, bill, notes = todays_bill(team)
    fabrics = on_each_fabric(team, bill)
    return verdict(
        team,
        bill=bill,
        notes=notes,
        fabrics=fabrics,
        upgrade=compare(fabrics, "InfiniBand NDR", "TCP"),
        limit=binding_bandwidth(team, bill),
    )


def todays_bill(team: Scenario) -> tuple[Scenario, Bill, list[Note]]:
    """The job on the team's offer, with the scenario that priced it. A GPU without specifications gets a stand-in."""
    team, bill, notes = modelled_bill(team, team.loaded.offers)
    # The verdict's first sentence gives the likely range.
    others = [note for note in notes if not isinstance(note, SpeedRangeNote)]
    return team, bill, [*_test_notes(team, bill), *others]


def _test_notes(team: Scenario, bill: Bill) -> list[Note]:
    """What to know about the team's network test."""
    test = team.loaded.logs.all_reduce
    if test is None:
        return []
    notes = log_notes(test, "the network test")
    if test.nodes == 1:
        unused = "Your network test ran within one node, so it was not used. Run it again across the job's nodes."
        return [Note(unused), *notes]
    if bill.pace.nodes > 1 and bill.machine.fabric.bus_gbytes_per_s != team.network.bus_gbytes_per_s:
        unused = f"Your network test was not used for {bill.name}. If you ran it there, set job.provider to say so."
        notes.append(Note(unused))
    return notes


def _pace_on(team: Scenario, bill: Bill, fabric: Fabric) -> Pace:
    speed = pace(team, replace(bill.machine, fabric=fabric))
    assert isinstance(speed, Pace)  # a fabric changes no memory
    return speed


def on_each_fabric(team: Scenario, bill: Bill) -> list[OnFabric]:
    """The same job and machines on the usual fabrics, the offer's and the team's own, fastest first."""
    fabrics = [preset(name) for name in _USUAL_FABRICS]
    if bill.pace.nodes > 1:
        for fabric in (bill.machine.fabric, own_fabric(team.network, bill.machine.gpus_per_node)):
            if fabric and fabric is not ONE_NODE:
                fabrics.append(replace(fabric, assumed=False))

    with_fsdp = team.replace({"training.sharding": "zero3"})
    rows = []
    for fabric in sorted(dict.fromkeys(fabrics), key=lambda fabric: -fabric.bus_gbytes_per_s):
        there = rebill(team, bill, _pace_on(team, bill, fabric))
        fsdp_speed = what_if(team, with_fsdp, replace(bill.machine, fabric=fabric))
        row = OnFabric(
            fabric=fabric.name,
            bus_gbytes_per_s=fabric.bus_gbytes_per_s,
            hours=there.hours,
            total_cost=there.total_cost,
            equal_cost_price_per_gpu_hour=bill.price_per_gpu_hour * bill.hours / there.hours,
            layout=there.pace.layout,
            fsdp_hours=run_at(fsdp_speed, bill.saving).hours if fsdp_speed else None,
        )
        rows.append(row)
    return rows


def compare(fabrics: Sequence[OnFabric], first: str, second: str) -> Upgrade:
    """Two fabrics by name. Where a node has too few adapters for a fabric's usual speed, its slower form counts."""
    by_name = {row.fabric: row for row in fabrics}
    for name in (first, second):
        if name not in by_name:
            raise InputError(f"There is no fabric {name!r}. The choices are {listed(by_name, most=len(by_name))}.")
    slow, fast = sorted((by_name[first], by_name[second]), key=lambda row: row.bus_gbytes_per_s)
    return Upgrade(fast, slow)


def hours_on(team: Scenario, bill: Bill, bus_gbytes_per_s: float) -> float:
    """The length of the run at any bandwidth between nodes."""
    return run_at(_pace_on(team, bill, Fabric("", bus_gbytes_per_s)), bill.saving).hours


def binding_bandwidth(team: Scenario, bill: Bill) -> float | None:
    """The GB/s below which a step is over a tenth slower than on a perfect network. None on one node."""
    if bill.pace.nodes == 1:
        return None
    tolerated_s = (1 + TOLERATED) * _pace_on(team, bill, ONE_NODE).step_s

    def binds(bus: float) -> bool:
        return _pace_on(team, bill, Fabric("", bus)).step_s > tolerated_s

    return threshold(binds, 1e-6, 1e5, steps=13) or 0.0


def bottleneck(team: Scenario, bill: Bill) -> str:
    """What holds the job back: compute, network, nvlink or data."""
    speed, ideal = bill.pace, _pace_on(team, bill, ONE_NODE)
    waits = {
        "data": speed.data_s,
        "network": speed.working_s - ideal.working_s,
        "nvlink": ideal.network_s,
    }
    longest = max(waits, key=lambda cause: waits[cause])
    rest_of_step = speed.step_s - waits[longest]
    return longest if waits[longest] > TOLERATED * rest_of_step else "compute"


def storage_needed(team: Scenario, bill: Bill) -> float:
    """The GB/s that each node must read to have every batch in time."""
    job = workload_of(team)
    batch_gb = job.dataset_gb * job.batch_samples / job.epoch_samples
    return batch_gb / bill.pace.working_s / bill.pace.nodes


def verdict(
    team: Scenario,
    *,
    bill: Bill,
    notes: Sequence[Note],
    fabrics: Sequence[OnFabric],
    upgrade: Upgrade,
    limit: float | None,
) -> Result:
    job, speed = workload_of(team), bill.pace
    binding = bottleneck(team, bill)
    low, high = (hours_at(speed, bill.saving, chance) for chance in (0.1, 0.9))

    hours = duration(bill.hours) if speed.basis == "measured" else f"about {duration(bill.hours)}"
    if speed.basis != "measured" and duration(low) != duration(high):
        hours += f" (likely {duration(low)} to {duration(high)})"
    machines = f"{count(team.job.gpus, 'GPU')} from {bill.name}"
    if bill.fabric:
        machines += f" with {bill.fabric}"
    held_back = strong(f"the bottleneck is {_BOTTLENECKS[binding]}")
    today = f"On {machines}, training {team.loaded.shape.name} takes {hours}, and {held_back}."
    return Result(
        team=team,
        figures={
            "gpu": bill.gpu,
            "price_per_gpu_hour": bill.price_per_gpu_hour,
            "nodes": speed.nodes,
            "fabric": bill.fabric,
            "bus_gbytes_per_s": bill.machine.fabric.bus_gbytes_per_s if speed.nodes > 1 else None,
            "batch_samples": job.batch_samples,
            "layout": speed.layout,
            "fewest_gpus": fewest_gpus(job, team.loaded.gpus[bill.gpu]),
            "step_seconds": speed.step_s,
            "tokens_per_s_per_gpu": speed.tokens_per_s_per_gpu,
            "mfu": speed.mfu,
            "basis": speed.basis,
            "whole_run": work_of(speed),
            "hours": bill.hours,
            "hours_low": low,
            "hours_high": high,
            "binding": binding,
            "binding_bus_gbytes_per_s": limit,
            "premium_per_gpu_hour": upgrade.premium_per_gpu_hour,
            "dataset_gb": job.dataset_gb,
            "storage_needed_gbytes_per_s": storage_needed(team, bill),
            "fabrics": fabrics,
        },
        sentences=[today, *_worth(upgrade, limit, team.currency)],
        notes=notes,
        inputs=INPUTS,
        opening=calculator.EXPLORER.textbook,
    )


def _worth(upgrade: Upgrade, limit: float | None, currency: str) -> list[str]:
    if limit is None:
        return [f"The job runs on one node, so {strong('a faster network is worth nothing')} to it."]
    fast, slow = upgrade.fast, upgrade.slow
    slower = (
        f"The job takes {times(slow.hours / fast.hours)} as long on {slow.fabric} (at "
        f"{number(slow.bus_gbytes_per_s)} GB/s) as on {fast.fabric}"
    )
    if not fast.equal_cost_price_per_gpu_hour:
        worth = "but you pay nothing for the extra hours"
    elif upgrade.premium_per_gpu_hour < _A_CENT:
        worth = f"so the faster network is {strong('worth no more')}"
    else:
        premium = strong(f"{money(upgrade.premium_per_gpu_hour, currency)} more per GPU-hour")
        high, low = (money(row.equal_cost_price_per_gpu_hour, currency) for row in (fast, slow))
        worth = f"so the faster network is worth up to {premium} ({high} against {low})"
    enough = strong(f"{number(limit, 2)} GB/s")
    return [
        f"{slower}, {worth}.",
        f"Above {enough} between nodes, the network slows the job by less than {percent(TOLERATED)}, but that "
        "ignores latency and congestion, so test the cluster before you sign.",
    ]
