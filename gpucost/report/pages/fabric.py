"""The page on the network."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from gpucost._files import data_rows
from gpucost._words import count, duration, large, money, number, percent, times
from gpucost.chapters.fabric import TOLERATED, FabricStudy, study
from gpucost.explorers import Curves, Series
from gpucost.explorers.drawing import COLOURS
from gpucost.explorers.fabric import EXPLORER
from gpucost.formulas.network import collective_seconds
from gpucost.readers.fabrics import presets
from gpucost.report import inputs
from gpucost.report.charts import Chart, drawn, line_chart, plain_ticks, plot
from gpucost.report.html import Html, code, prose, solution, strong, table, verdict
from gpucost.report.sliders import ExplorerView
from gpucost.scenario import Scenario
from gpucost.training.bills import SpeedRangeNote
from gpucost.training.job import batch_samples, dataset_gb, seq_len
from gpucost.training.layout import Layout
from gpucost.training.step_model import constants, known_errors

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SHARDING = {"ddp": "DDP", "zero1": "ZeRO-1", "zero2": "ZeRO-2", "zero3": "FSDP", "hsdp": "HSDP"}
_STYLE = {"InfiniBand NDR": "ink", "EFA 400G": "sand", "TCP": "loss"}
BINDING = {
    "compute": "the GPUs' own speed",
    "network": "the network between nodes",
    "nvlink": "the links inside a node",
    "data": "the data loader",
}


def hours_text(result: FabricStudy) -> str:
    if result.basis == "measured":
        return duration(result.hours)
    return f"about {duration(result.hours)} (likely {duration(result.hours_low)} to {duration(result.hours_high)})"


def answer(scenario: Scenario) -> Html:
    result, unit = study(scenario), scenario.currency
    on = {row.fabric: row for row in result.fabrics}
    fast, slow = on["InfiniBand NDR"], on["TCP"]
    first = (
        f"On {count(scenario.job.gpus, 'GPU')} from {result.bill.name}{f' with {result.fabric}' if result.fabric else ''}, "
        f"training {scenario.loaded.shape.name} takes {hours_text(result)}, and "
        f"{strong(f'the binding constraint is {BINDING[result.binding]}')}."
    )
    if result.binding_bus_gbytes_per_s is None:
        rest = [f"The job runs on one node, so {strong('a faster fabric is worth nothing')} to it."]
    else:
        premium = fast.equal_cost_price_per_gpu_hour - slow.equal_cost_price_per_gpu_hour
        rest = [
            f"On plain TCP it takes {times(slow.hours / fast.hours)} as long as on InfiniBand NDR, so InfiniBand is "
            f"worth up to {strong(money(premium, unit) + ' more per GPU-hour')}: "
            f"{money(fast.equal_cost_price_per_gpu_hour, unit)} on it buys what "
            f"{money(slow.equal_cost_price_per_gpu_hour, unit)} buys on TCP.",
            f"The network binds below {strong(number(result.binding_bus_gbytes_per_s, 2) + ' GB/s')} between nodes.",
        ]
    return verdict([first, *rest], [note for note in result.notes if not isinstance(note, SpeedRangeNote)])


def assumptions(scenario: Scenario) -> Html:
    main = "job.model job.config job.gpus job.tokens job.samples training.method training.precision training.software"
    measured = "job.tokens_per_s_per_gpu job.hours network.fabric network.file network.bus_gbytes_per_s"
    return inputs.assumptions(scenario, f"{main} {measured}".split(), ["job", "shape", "training", "network", "data"])


def layout_text(layout: Layout | None) -> str:
    if layout is None:
        return "unknown"
    parts = [_SHARDING[layout.sharding]]
    parts += [f"{layout.tensor_parallel}-way tensor parallel"] * (layout.tensor_parallel > 1)
    parts += [f"{layout.pipeline_parallel} pipeline stages"] * (layout.pipeline_parallel > 1)
    return ", ".join(parts + ["recomputing"] * (layout.recompute != "none"))


def layout(scenario: Scenario) -> Html:
    result = study(scenario)
    chosen, pace = result.layout, result.bill.pace
    assert chosen
    roles = {"master_weights": "Master weights", "optimizer": "Optimizer"}
    header = [*(roles.get(role, role.capitalize()) for role in chosen.memory_gb), "Total"]
    sizes = [f"{number(gb, 2)} GB" for gb in (*chosen.memory_gb.values(), sum(chosen.memory_gb.values()))]
    return prose(
        f"The layout used is {strong(layout_text(chosen))}, in {chosen.precision.upper()}, with micro-batches of "
        f"{count(chosen.micro_batch, 'sample')} and {large(batch_samples(scenario) * seq_len(scenario))} tokens a step.",
        f"A step takes {number(pace.step_s)} s, or {number(pace.tokens_per_s_per_gpu)} tokens/s per GPU"
        + (f" ({percent(pace.mfu)} MFU)." if pace.mfu else "."),
        f"The job would fit on as few as {result.fewest_gpus} of these GPUs." if result.fewest_gpus else "",
        "Each GPU holds:" if chosen.fits else "By your figures it fits, although the model expects each GPU to hold:",
    ) + table(header, [sizes])


def comparison(scenario: Scenario) -> Html:
    result, unit = study(scenario), scenario.currency
    if result.nodes == 1:
        return prose(
            f"On one node every fabric gives the same {duration(result.hours)} and the same "
            f"{money(result.bill.total_cost, unit)}, since nothing is sent over it."
        )
    rows = [
        (
            strong(row.fabric) if row.fabric == result.fabric else row.fabric,
            number(row.bus_gbytes_per_s),
            duration(row.hours),
            money(row.total_cost, unit),
            money(row.equal_cost_price_per_gpu_hour, unit),
            layout_text(row.layout),
            duration(row.fsdp_hours) if row.fsdp_hours else "–",
        )
        for row in result.fabrics
    ]
    return table(("Fabric", "GB/s", "Time", "Cost", "Worth", "Layout", "Time with FSDP"), rows) + prose(
        f"Cost is at {money(result.bill.price_per_gpu_hour, unit)} a GPU-hour on every fabric. Worth is the price per "
        f"GPU-hour at which that fabric gives the same compute bill as {result.fabric} does now."
    )


def bandwidth_chart(scenario: Scenario) -> Chart:
    result = study(scenario)
    series = [Series("This job", list(result.sweep), list(result.sweep.values()))]
    for row, colour in zip([r for r in result.fabrics if r.fabric in _STYLE], _STYLE.values(), strict=True):
        series.append(Series(row.fabric, [row.bus_gbytes_per_s], [row.hours], colour, points=True))
    curves = Curves("Bus bandwidth between nodes (GB/s)", "Hours to finish", tuple(series), log_x=True)
    return line_chart("Hours to finish against the bus bandwidth between nodes, with three fabrics marked.", curves)


def reversal(scenario: Scenario) -> Html:
    result = study(scenario)
    limit = result.binding_bus_gbytes_per_s
    if limit is None:
        return prose(
            f"No bandwidth changes this answer. It changes when the job needs more than the "
            f"{count(result.bill.offer.gpus, 'GPU')} of one node."
        )
    has = result.bill.machine.fabric.bus_gbytes_per_s
    return prose(
        f"Below {strong(number(limit, 2) + ' GB/s')} the job runs more than {percent(TOLERATED)} slower than on a "
        f"perfect network. {result.fabric} gives about {number(has)} GB/s,",
        f"which is {times(has / max(limit, 1e-6))} that: paying for more buys little."
        if has >= limit
        else "so a faster fabric, or more tokens a step, would pay back at once.",
    )


def scaling(scenario: Scenario) -> Chart:
    result = study(scenario)

    def draw(top: Axes, bottom: Axes) -> None:
        for axes, points, label in (
            (top, result.by_gpus, "GPUs, with the same model and global batch"),
            (bottom, result.by_size, f"Billions of parameters, on {count(scenario.job.gpus, 'GPU')}"),
        ):
            series = [
                Series(name, list(found) or [1], [100 * share for share in found.values()] or [np.nan], _STYLE[name])
                for name, found in points.items()
            ]
            plot(axes, Curves(label, "Efficiency (%)", tuple(series), log_x=True, y_top=106))
            for line in axes.lines:
                line.set_marker("o")
        counts = list(result.by_gpus["TCP"])
        top.set_xticks(counts, map(str, counts))

    alt = "Scaling efficiency on three fabrics: against the number of GPUs, and against the size of the model."
    return drawn(alt, draw, height=5.6, panels=2)


def storage(scenario: Scenario) -> Html:
    result, data = study(scenario), scenario.data
    has = data.local_gbytes_per_s if data.stage_locally else data.read_gbytes_per_s
    needed = result.storage_needed_gbytes_per_s
    return prose(
        f"With a dataset of {number(dataset_gb(scenario))} GB, each node must read {number(1000 * needed, 2)} MB/s, "
        f"against the {number(1000 * has)} MB/s assumed:",
        strong("the storage keeps up." if has >= needed else "the storage cannot keep up."),
        f"That size assumes tokenised text; for anything else set {code('data.dataset_gb')}."
        * (data.dataset_gb is None),
    )


def validation() -> Chart:
    runs, ratios = data_rows("published_runs.csv"), known_errors()["estimated"]
    published = np.array([float(run["tokens_per_s_per_gpu"]) for run in runs])
    sources = np.array([run["source"] for run in runs])

    def draw(axes: Axes, misses: Axes) -> None:
        ends = np.array([20, 250_000])
        axes.fill_between(ends, ends / 1.15, ends * 1.15, color="#DDDDDD", linewidth=0, label="Within 15%")
        misses.fill_between(ends, 1 / 1.15, 1.15, color="#DDDDDD", linewidth=0)
        styles = zip("osD^vP", ("ink", "loss", "grey", "sand", "grey", "loss"), strict=True)
        for source, (marker, colour) in zip(dict.fromkeys(sources), styles, strict=True):
            own = sources == source
            style: dict[str, Any] = {"color": COLOURS[colour], "ms": 5, "label": source.split("-bench")[0]}
            axes.plot(published[own], (published / ratios)[own], marker, **style)
            misses.plot(published[own], 1 / ratios[own], marker, **style)
        for panel, label in ((axes, "Predicted"), (misses, "Predicted ÷ published")):
            panel.set(xscale="log", yscale="log", ylabel=label)
            panel.grid(True)
            plain_ticks(panel.xaxis)
            plain_ticks(panel.yaxis)
        misses.set_xlabel("Published tokens/s per GPU")

    return drawn(
        "Predicted against published throughput, with each source left out of the fit.", draw, height=6, panels=2
    )


def errors() -> Html:
    estimated, calibrated = (np.abs(known_errors()[basis] - 1) for basis in ("estimated", "calibrated"))
    worst = data_rows("published_runs.csv")[int(np.argmax(estimated))]
    return prose(
        f"Over {estimated.size} runs the median error in step time is {strong(percent(np.median(estimated)))}, and "
        f"{np.sum(estimated > 0.15)} are off by more than 15%. After one measured run on the same cluster it is "
        f"{percent(np.median(calibrated))}. The worst miss is {worst['model']} on {int(worst['gpus']):,} GPUs with "
        f"ZeRO-3 ({worst['source']}), which took {times(1 / known_errors()['estimated'].min())} as long as predicted."
    )


def explorer(scenario: Scenario) -> ExplorerView:
    one = study(scenario).bill
    exposed = constants().eager_exposed if scenario.training.software == "eager" else constants().tuned_exposed
    bus = min(one.machine.fabric.bus_gbytes_per_s, presets()["NVLink"][1])
    layout, window = one.pace.layout, 1.0
    if layout and layout.sharding != "zero3":  # only the last micro-batch can hide the traffic
        replicas = scenario.job.gpus / layout.tensor_parallel / layout.pipeline_parallel
        window = min(replicas * layout.micro_batch / batch_samples(scenario), 1)
    values = {"bus": bus, "gb": one.pace.between_gb, "exposed": exposed, "price": one.price_per_gpu_hour}
    values |= {"compute": one.pace.computing_s + one.pace.small_batch_s, "window": window}
    return ExplorerView(EXPLORER, values, scenario.currency)


def solve_tcp() -> Html:
    seconds = 3 * collective_seconds(gb=2 * 7.616, gpus=16, bus_gbytes_per_s=3.19)
    run = next(row for row in data_rows("published_runs.csv") if row["run_id"] == "azure-q7-16-tcp")
    measured = 2 * 2048 / float(run["tokens_per_s_per_gpu"])
    return solution(
        f"Three passes of 15.2 GB, times 15/16, at 3.19 GB/s take {number(seconds)} s. The published step was "
        f"{number(measured)} s. When the network binds, the GPU's speed drops out of the answer."
    )


def solve_roce() -> Html:
    return solution(
        f"At most {times(350 / 290)} to {times(350 / 270)}, and that only for a job that does nothing but communicate. "
        f"One that waits for a tenth of its time on InfiniBand loses about {percent(0.1 * (350 / 280 - 1))}. "
        "A twofold gap points to TCP, to too few adapters, or to a setting that has turned RDMA off."
    )


def solve_quote(scenario: Scenario) -> Html:
    result = study(scenario)
    slow = next(row for row in result.fabrics if row.fabric == "TCP")
    ratio = 0.6 * slow.hours / result.hours
    return solution(
        f"The job takes {duration(slow.hours)} there, against {duration(result.hours)}, so the compute bill is "
        f"{times(ratio)} today's: {'take it' if ratio < 1 else 'turn it down'}."
    )
