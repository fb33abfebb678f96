"""The page on the whole bill."""

from __future__ import annotations

from typing import TYPE_CHECKING

from gpucost._words import count, duration, large, listed, money, number, percent, times
from gpucost.chapters.job_cost import cost_per_hour, first_of_each, study
from gpucost.explorers.drawing import COLOURS
from gpucost.explorers.job_cost import EXPLORER
from gpucost.formulas.billing import billed_hours, break_even_speedup, whole_instances
from gpucost.report import inputs
from gpucost.report.charts import Chart, drawn, label_points, plain_ticks
from gpucost.report.html import NOTHING, Html, code, prose, solution, strong, table, verdict
from gpucost.report.inputs import mode_text
from gpucost.report.sliders import ExplorerView
from gpucost.scenario import Scenario
from gpucost.training import three_clouds as case
from gpucost.training.bills import Bill
from gpucost.training.job import total_tokens
from gpucost.training.tariffs import tariff_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SHOWN = 8


def answer(scenario: Scenario) -> Html:
    result, unit = study(scenario), scenario.currency
    best = result.best
    spot = next((one for one in result.offers if one.mode == "spot"), None)
    second = "It is the only offer that fits."
    if len(result.leaders) > 1:
        other = result.leaders[1]
        second = (
            f"The runner-up, {other.name}, costs {percent(other.total_cost / best.total_cost - 1)} more and takes "
            f"{duration(other.hours)}."
        )
    if spot is None:
        hopeless = any("interruptions" in offer.reason for offer in result.unfit)
        third = "On spot it would never finish." if hopeless else "No offer that fits has a spot price."
        third = "" if scenario.requirements.no_interruptions else third
    elif spot.total_cost < best.total_cost:
        third = f"Spot on {spot.name} would average {money(spot.total_cost, unit)} and {duration(spot.hours)}."
    else:
        third = "" if spot is best else "No spot offer beats it."
    work = f"{large(scenario.job.samples * scenario.job.epochs)} samples" if scenario.job.samples else ""
    work = work or f"{large(total_tokens(scenario))} tokens"
    first = (
        f"Training {scenario.loaded.shape.name} on {work} with {count(scenario.job.gpus, 'GPU')} costs least on "
        f"{strong(best.name)} ({mode_text(best.mode, best.term_months)}): about "
        f"{strong(money(best.total_cost, unit))} all in, for {duration(best.hours)}."
    )
    return verdict([first, second, third], [*result.notes, *inputs.sheet_notes(scenario)])


def assumptions(scenario: Scenario) -> Html:
    main = "job.model job.config job.gpus job.tokens job.samples job.epochs data.dataset_gb storage.egress_gb"
    measured = "job.hours job.tokens_per_s_per_gpu job.samples_per_s_per_gpu"
    more = [
        "job",
        "training",
        "network",
        "data",
        "usage.startup_minutes",
        "usage.logging_seconds_per_hour",
        "checkpoint",
        "storage",
        "tariffs",
    ]
    return inputs.assumptions(scenario, f"{main} {measured}".split(), more)


def itemised(scenario: Scenario) -> Html:
    best, storage = study(scenario).best, scenario.storage
    price = money(best.price_per_gpu_hour, scenario.currency)
    lines = [
        ("Compute", f"{count(best.gpus_paid, 'GPU')} × {number(best.billed_hours, 4)} h × {price}", best.compute_cost),
        (
            "Disks",
            f"{best.instances} × {number(storage.disk_gb)} GB at {number(storage.disk_iops)} IOPS",
            best.disk_cost,
        ),
        ("Object storage", f"The run and {count(storage.keep_days, 'day')} more", best.object_storage_cost),
        ("Egress", f"{number(storage.egress_gb)} GB", best.egress_cost),
        ("Between regions", f"{number(storage.between_regions_gb_per_day)} GB a day", best.between_regions_cost),
        (strong("Total"), "", best.total_cost),
    ]
    rows = [(name, how, money(cost, scenario.currency), percent(cost / best.total_cost)) for name, how, cost in lines]
    return table((best.name, "Quantity", "Cost", "Share"), rows)


def _shown(scenario: Scenario) -> list[Bill]:
    result = study(scenario)
    spot = first_of_each((one for one in result.offers if one.mode == "spot"), lambda one: (one.provider, one.gpu))
    firm = [one for one in result.leaders if one.mode != "spot"]
    return sorted([*firm[:_SHOWN], *spot[:3]], key=lambda one: one.total_cost)


def ranking(scenario: Scenario) -> Html:
    result, unit = study(scenario), scenario.currency
    rows = [
        (
            str(rank),
            strong(one.name) if one is result.best else one.name,
            mode_text(one.mode, one.term_months),
            money(one.total_cost, unit),
            duration(one.hours),
            money(one.price_per_gpu_hour, unit),
            (one.fabric or "one node") + "?" * one.fabric_assumed,
        )
        for rank, one in enumerate(_shown(scenario), 1)
    ]
    unfit: dict[str, dict[str, None]] = {}
    for offer in result.unfit:
        unfit.setdefault(offer.reason, {})[offer.gpu] = None
    term = next((one for one in result.offers if one.mode == "committed"), None)
    return table(("", "Offer", "Terms", "Total", "Time", "GPU-hour", "Fabric"), rows) + prose(
        f"The table gives the best offer of each provider and GPU; {code('results.json')} ranks all "
        f"{count(len(result.offers), 'price')}.",
        "A question mark shows a fabric that was assumed." * any(one.fabric_assumed for one in _shown(scenario)),
        f"The cheapest commitment, {term.name} on a {mode_text(term.mode, term.term_months)}, would cost "
        f"{money(term.total_cost, unit)}, since this one job would owe the whole term."
        if term and term is not result.best
        else "",
        *(f"Not ranked, with {reason}: {listed(gpus)}." for reason, gpus in unfit.items()),
    )


def cost_against_time(scenario: Scenario) -> Chart:
    shown = _shown(scenario)

    def draw(axes: Axes) -> None:
        for one in reversed(shown):
            colour, label = COLOURS[one.mode], mode_text(one.mode)
            axes.scatter(one.hours, one.total_cost, s=70, color=colour, edgecolor="white", label=label, zorder=3)
        axes.set(xlabel="Hours to finish", ylabel=f"Total cost ({scenario.currency})")
        for axis, values in (("x", [one.hours for one in shown]), ("y", [one.total_cost for one in shown])):
            wide = max(values) > 6 * min(values)
            limits = (min(values) / 1.4, max(values) * 1.4) if wide else (0, max(values) * 1.12)
            axes.set(**{f"{axis}scale": "log" if wide else "linear", f"{axis}lim": limits})
            plain_ticks(getattr(axes, f"{axis}axis"))
        axes.grid(True)
        label_points(axes, [(one.hours, one.total_cost, str(rank)) for rank, one in enumerate(shown, 1)])

    return drawn("Total cost against hours to finish, for the offers in the table, numbered by rank.", draw, height=4.2)


def reversal(scenario: Scenario) -> Html:
    result, unit = study(scenario), scenario.currency
    best = result.best
    if len(result.leaders) == 1:
        return prose(
            f"There is no second offer. A new quote on the same GPU wins below "
            f"{strong(money(best.price_per_gpu_hour, unit))} a GPU-hour, and one at twice that must be twice as fast."
        )
    other = result.leaders[1]
    price = other.price_per_gpu_hour * (1 - (other.total_cost - best.total_cost) / other.compute_cost)
    rows = [
        (c.bill.name, times(c.break_even_speedup), times(c.speedup), c.bill.pace.basis) for c in result.challengers[:5]
    ]
    return prose(
        f"{other.name} would win at {strong(money(price, unit))} a GPU-hour; it asks "
        f"{money(other.price_per_gpu_hour, unit)}."
        if price > 0
        else f"{other.name} could not win at any price for its GPUs: its extras alone exceed the best total.",
        f"The table gives each offer's speed as a multiple of that of {best.name}." if rows else "",
    ) + (table(("Offer", "Speed it needs", "Speed it has", "Basis"), rows) if rows else NOTHING)


def explorer(scenario: Scenario) -> ExplorerView:
    result = study(scenario)
    a = result.best
    b = next((c.bill for c in result.challengers if c.gpu != a.gpu), result.leaders[:2][-1])
    values = {"hours": a.hours, "price_a": cost_per_hour(scenario, a)[1], "price_b": cost_per_hour(scenario, b)[1]}
    load_s = max(b.pace.load_s, a.pace.step_s / 10)
    values |= {"speedup": a.hours / b.hours, "loader": max(a.pace.step_s / load_s, a.hours / b.hours)}
    return ExplorerView(EXPLORER, values, scenario.currency)


def _usd(amount: float) -> str:
    return money(amount, "USD", exact=True)


def three_clouds() -> Html:
    rows = [
        (c.name, _usd(c.price_per_hour), duration(c.hours), _usd(c.compute_cost), duration(c.hours_at_rate))
        for c in (case.AWS, case.AZURE, case.GCP)
    ]
    return (
        table(("Four GPUs on", "An hour", "Reported time", "Compute", "Time at the reported images/s"), rows)
        + prose(
            f"The extras are small. A 200 GB disk at 5,000 IOPS costs {_usd(case.disk_cost(730))} a month, or "
            f"{_usd(case.disk_cost(case.AWS.hours))} for the AWS run; 15 GB of downloads and 5 GB a day of logs "
            f"between regions add {_usd(case.traffic_cost(case.AWS.hours))}. GCP's price was not reported: the one "
            f"above follows from the claim that it was {times(case.CHEAPER_BY)} cheaper than AWS. Its "
            f"{duration(case.DOWN_HOURS)} of waiting for new machines is not billed."
        )
        + prose(
            f"That {times(case.CHEAPER_BY)} mixes two things. The A100 finished {times(case.SPEED_FACTOR)} as fast, "
            f"but four of them list at {_usd(case.A100_LIST_PRICE)} an hour, so",
            strong(f"the GPU accounts for {times(case.SPEED_FACTOR * case.LIST_PRICE_FACTOR)}"),
            "and",
            strong(f"the spot discount for {times(case.DISCOUNT_FACTOR)}."),
            "The lesson is mostly about spot, and says little about which cloud is cheaper.",
        )
        + prose(
            f"The reports also contradict themselves. At the reported throughput the AWS run takes "
            f"{duration(case.AWS.hours_at_rate)}, not {duration(case.AWS.hours)} (or "
            f"{duration(case.AWS.hours_at_rate / case.GPUS)}, if the rate was for each GPU); "
            f"and a peak of {case.PEAK_GB} GB a "
            f"GPU does not fit the 16 GB V100 that this price buys. The book runs both checks on your own job. Last, "
            f"moving the image decoding onto the GPU took the A100 from {case.LOADER_RATE} to {case.GPU_SIDE_RATE} "
            f"images/s, a gain of {times(case.GPU_SIDE_RATE / case.LOADER_RATE)}: the loader had been setting the pace."
        )
    )


def solve_bigger_card() -> Html:
    needed = break_even_speedup(price_per_hour=1.28, rival_price_per_hour=1)
    return solution(
        f"It must give more than {times(needed)} the throughput. At 1.15× the job costs {percent(needed / 1.15 - 1)} "
        "more. The larger card still wins if the job does not fit the smaller one, or fits only on more of them."
    )


def solve_rounding() -> Html:
    instances = whole_instances(gpus=12, gpus_per_instance=8)
    hours = billed_hours(hours=70 / 60, minimum_hours=1, step_hours=1)
    return solution(
        f"You rent {count(instances, 'instance')} for {count(hours, 'hour')}: {number(8 * instances * hours)} "
        f"GPU-hours, of which the job uses {number(12 * 70 / 60)}. Rounding multiplies the price by "
        f"{times(8 * instances * hours / 14)}. It matters for sweeps of short jobs, and hardly at all for long runs."
    )


def solve_egress(scenario: Scenario) -> Html:
    best = study(scenario).best
    cost = tariff_of(scenario, best.provider).egress_cost(20_000)
    return solution(
        f"At the rates used for {best.provider} it costs {money(cost, scenario.currency)}, which is "
        f"{percent(cost / best.compute_cost)} of the compute. Egress is nothing until the data is large; "
        "then it can decide where the job runs."
    )
