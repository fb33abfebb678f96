"""The work that each offer by the hour takes, cheapest first. It mirrors `capacity.overflow`."""

from collections.abc import Sequence

from gpucost.capacity.overflow import is_unlimited, share_of_row
from gpucost.capacity.situation import Situation
from gpucost.capacity.words import rate_text
from gpucost.report.workbook.assumptions import SharedInputs
from gpucost.report.workbook.demand import DemandCells
from gpucost.report.workbook.formula import Formula, added, if_, max_
from gpucost.report.workbook.holdings import HoldingBlock
from gpucost.report.workbook.sheets import MonthlyRow, MonthlySheet
from gpucost.training.rates import Rate


class QueueWriter:
    """`_left` is the demand that the offers written so far leave over."""

    def __init__(
        self,
        sheet: MonthlySheet,
        situation: Situation,
        inputs: SharedInputs,
        demand: DemandCells,
        blocks: Sequence[HoldingBlock],
        capacity: MonthlyRow,
        during_runs: bool = False,
    ) -> None:
        self._during_runs = during_runs
        self._sheet = sheet
        self._situation = situation
        self._inputs = inputs
        self._demand = demand
        self._blocks = blocks
        self._capacity = capacity
        self._firm = [capacity]
        self._spot: list[MonthlyRow] = []
        self._spot_is_unlimited = False
        self._left = sheet.monthly("Mean demand above that capacity", self._left_over, "gpus")

    def write(self) -> tuple[list[MonthlyRow], MonthlyRow]:
        """The work of each offer in the queue, and the work that waits."""
        sheet, situation = self._sheet, self._situation
        works = [self._write_work_of(rate) for rate in situation.queue]
        if self._during_runs or not situation.taken_by_runs:
            return works, self._left

        sheet.heading("The same, while the team's runs have some of those GPUs")
        during = QueueWriter(
            sheet, situation, self._inputs, self._demand, self._blocks, self._capacity, during_runs=True
        )
        works_then, waiting_then = during.write()
        sheet.heading("The mean of the two")
        shares = sheet.monthly("Share of the month with runs", lambda m: float(situation.run_shares[m - 1]), "percent")

        def write_mean(label: str, usual: MonthlyRow, then: MonthlyRow) -> MonthlyRow:
            return sheet.monthly(label, lambda m: usual[m] + shares[m] * (then[m] - usual[m]), "gpus")

        means = []
        for rate, usual, then in zip(situation.queue, works, works_then, strict=True):
            means.append(write_mean(f"Work for {rate_text(rate)}", usual, then))
        return means, write_mean("Work that waits", self._left, waiting_then)

    def _write_work_of(self, rate: Rate) -> MonthlyRow:
        before = self._left
        if is_unlimited(rate) and rate.mode == "on_demand":
            return before
        if is_unlimited(rate):
            self._spot_is_unlimited = True
        elif rate.mode == "spot":
            self._spot.append(self._write_quantity(rate))
        else:
            self._firm.append(self._write_quantity(rate))
        after = self._sheet.monthly(f"Left after {rate_text(rate)}", self._left_over, "gpus")
        self._left = after
        return self._sheet.monthly(f"Work for {rate_text(rate)}", lambda m: before[m] - after[m], "gpus")

    def _write_quantity(self, rate: Rate) -> MonthlyRow:
        """Contracts from the same row of the sheet use up its quantity, and so do the team's runs."""
        inputs = self._inputs
        contracts = [b for b in self._blocks if isinstance(b.source, Rate) and b.source.offer == rate.offer]
        share = share_of_row(rate, self._situation.queue, self._situation.spot_fraction)

        def quantity(month: int) -> Formula:
            if rate in inputs.most_gpus:
                taken = added(block.capacity[month] / inputs.speed(block.source) for block in contracts)
                if self._during_runs:
                    taken += float(self._situation.gpus_of_runs(rate)[month - 1])
                work = max_(inputs.most_gpus[rate] - taken, 0) * inputs.speed(rate) * share
            else:
                work = self._demand.scale[month] * self._situation.demand.peak
            return if_(self._sheet.month[month] > rate.start_month, work)

        return self._sheet.monthly(f"The most work for {rate_text(rate)}", quantity, "gpus")

    def _left_over(self, month: int) -> Formula:
        above = self._demand.above
        scale = self._demand.scale[month]
        firm = added(row[month] for row in self._firm)
        if not (self._spot or self._spot_is_unlimited):
            return above(firm, scale)
        spot_share = self._inputs.spot_fraction
        firm_scale = scale * (1 - spot_share)
        if self._spot_is_unlimited:
            return above(firm, firm_scale)
        spot = added(row[month] for row in self._spot)
        when_full = max_(firm, spot * (1 - spot_share) / max_(spot_share, 1e-9))
        return above(firm, firm_scale) - above(when_full, firm_scale) + above(when_full + spot, scale)
