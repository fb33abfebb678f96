"""Demand above contracts and servers, and the data that rented GPUs must reach. It mirrors `capacity.ledger`."""

from collections.abc import Sequence
from dataclasses import dataclass

from gpucost.capacity.holdings import Kept
from gpucost.capacity.ledger import WAITING
from gpucost.capacity.situation import Situation
from gpucost.capacity.words import rate_text
from gpucost.report.workbook.assumptions import RouteCells, SharedInputs, route_text
from gpucost.report.workbook.demand import DemandCells
from gpucost.report.workbook.formula import Formula, added, and_, choose, if_, max_, min_, place_of_least, sum_
from gpucost.report.workbook.holdings import HoldingBlock, PurchaseBlock
from gpucost.report.workbook.queue import QueueWriter
from gpucost.report.workbook.sheets import MonthlyRow, MonthlySheet, PaymentRow, span
from gpucost.training.rates import Rate


def write_overflow(
    sheet: MonthlySheet, situation: Situation, inputs: SharedInputs, demand: DemandCells, blocks: Sequence[HoldingBlock]
) -> tuple[dict[Rate, PaymentRow], dict[str, PaymentRow]]:
    """The bill of each offer in the queue, and those for waiting and for reaching the data, as far as each applies."""

    def write_rent(rate: Rate) -> MonthlyRow:
        monthly = inputs.hourly_costs[rate] * inputs["hours_a_month"]
        return sheet.monthly(f"A GPU-month: {rate_text(rate)}", lambda m: monthly * demand.rents[m - 1], "money")

    def write_bill(label: str, work: MonthlyRow, rent: MonthlyRow) -> PaymentRow:
        return sheet.payments(label, lambda m: work[m] * rent[m])

    sheet.heading(f"Demand above contracts and servers, in {situation.unit_gpu}")
    sheet.monthly("Mean demand", lambda m: demand.mean * demand.scale[m], "gpus")
    capacity = sheet.monthly(
        "Capacity of contracts and servers", lambda m: added(b.capacity[m] for b in blocks), "gpus"
    )
    works, waiting = QueueWriter(sheet, situation, inputs, demand, blocks, capacity).write()
    rents = {}
    hourly_bills = {}
    for rate, work in zip(situation.queue, works, strict=True):
        rents[rate] = write_rent(rate)
        hourly_bills[rate] = write_bill(f"Rent: {rate_text(rate)}", work, rents[rate])

    dearest_rent = rents.get(situation.on_demand) or write_rent(situation.on_demand)
    others = {}
    if situation.can_wait:
        others[WAITING] = write_bill("Work that waits, charged at that price", waiting, dearest_rent)
    if situation.routes:
        others["data"] = _write_data(sheet, situation, inputs, demand, blocks, dearest_rent)
    return hourly_bills, others


def _is_on_site(block: HoldingBlock) -> bool:
    return isinstance(block, PurchaseBlock) or (isinstance(block.source, Kept) and block.source.is_owned)


def _write_data(
    sheet: MonthlySheet,
    situation: Situation,
    inputs: SharedInputs,
    demand: DemandCells,
    blocks: Sequence[HoldingBlock],
    rent: MonthlyRow,
) -> PaymentRow:
    """Each route is priced, and the one of least present cost is paid for."""
    sheet.heading("Moving and storing the data")
    on_site = [block.capacity for block in blocks if _is_on_site(block)]
    there = sheet.monthly("Capacity on site", lambda m: added(row[m] for row in on_site), "gpus")
    label = "Work done elsewhere, × today's demand"
    rented = sheet.monthly(label, lambda m: demand.above(there[m], demand.scale[m]) / demand.mean, "ratio")
    its_rent = sheet.monthly("On-demand cost of that work", lambda m: rented[m] * demand.mean * rent[m], "money")
    writer = _RouteWriter(sheet, rented, its_rent, inputs["hours_a_month"] / 24)

    streams = []
    copies = []
    for route, cells in zip(situation.routes, inputs.routes, strict=True):
        costs = writer.monthly_costs(route_text(route), cells)
        if route.strategy == "stream":
            streams.append(costs)
        else:
            copies.append((route_text(route), cells, costs))
    streaming = sheet.monthly("The cheaper way to stream", lambda m: min_(*(row[m] for row in streams)), "money")
    uses = [writer.months_used(name, costs, streaming) for name, _, costs in copies]

    options = [sheet.payments("Option 1: streaming alone", lambda m: streaming[m])]
    for (name, cells, costs), used in zip(copies, uses, strict=True):
        options.append(writer.option(f"Option {len(options) + 1}: {name.lower()}", cells, costs, used, streaming))
    remark = "An option streams in the months when that is cheaper, and pays for its first copy once."
    best = place_of_least(span([option.present_cost for option in options]))
    chosen = sheet.value("The cheapest option", best, "plain", remark)
    return sheet.payments("Moving and storing the data", lambda m: choose(chosen, *(option[m] for option in options)))


@dataclass(frozen=True)
class _RouteWriter:
    sheet: MonthlySheet
    rented: MonthlyRow  # as a multiple of today's demand
    rent: MonthlyRow  # of that work
    days_a_month: Formula

    def monthly_costs(self, name: str, route: RouteCells) -> MonthlyRow:
        def cost(month: int) -> Formula:
            rented = self.rented[month]
            waiting = max_(route.link_load * rented - 1, 0) * self.rent[month]
            return if_(rented > 1e-9, route.fixed + route.traffic * rented + waiting)

        return self.sheet.monthly(name, cost, "money")

    def months_used(self, name: str, costs: MonthlyRow, streaming: MonthlyRow) -> MonthlyRow:
        return self.sheet.monthly(f"{name} is cheaper", lambda m: if_(costs[m] < streaming[m], 1), "flag")

    def option(
        self, label: str, route: RouteCells, costs: MonthlyRow, used: MonthlyRow, streaming: MonthlyRow
    ) -> PaymentRow:
        def cost(month: int) -> Formula:
            is_first = and_(used[month].equals(1), sum_(used.up_to(month)).equals(1))
            opening = route.first_copy_cost + route.first_copy_days / self.days_a_month * self.rent[month]
            return min_(costs[month], streaming[month]) + if_(is_first, opening)

        return self.sheet.payments(label, cost)
