"""The Demand sheet: demand and rents by month in the likely future, and the shape of demand within a month."""

from dataclasses import dataclass

import numpy as np

from gpucost.capacity.inputs import situation_of
from gpucost.report.workbook.assumptions import SharedInputs
from gpucost.report.workbook.formula import CellRange, Formula, index, mean_excess, sum_, sumproduct
from gpucost.report.workbook.sheets import MonthlyRow, MonthlySheet, span
from gpucost.scenario import Scenario

_BASES = {
    "file": "your history",
    "numbers": "your baseline and peak",
    "forecast": "your forecast",
    "spend": "your monthly spend",
    "pool": "your inference traffic",
    "generated": "a generated example",
}


@dataclass(frozen=True, kw_only=True)
class DemandCells:
    """As a plan's sheet refers to them."""

    levels: CellRange
    shares: CellRange
    mean: Formula
    scale: list[Formula]  # by month, over the mean
    rents: list[Formula]  # over today's: today, and at the end of each month
    rent_row: CellRange

    def above(self, capacity: Formula, scale: Formula) -> Formula:
        return mean_excess(self.levels, self.shares, scale, capacity)

    def rents_after(self, months: Formula) -> Formula:
        return index(self.rent_row, months + 1)


def write_demand(sheet: MonthlySheet, scenario: Scenario, inputs: SharedInputs) -> DemandCells:
    situation = situation_of(scenario)
    profile = situation.demand
    sheet.line(f"Demand, in {situation.unit_gpu}, and rental prices", "title")
    sheet.line("This is the base case. Growth and the trend in prices are on the Assumptions sheet.", "note")
    sheet.calendar("", "")
    mean = Formula(f"mean_demand{inputs.suffix}", profile.mean)  # defined below, under the rows that use it
    scale = _write_scale(sheet, scenario, inputs, mean)
    rents = _write_rents(sheet, situation.uncertainty.likely.rents[0].tolist(), inputs)

    sheet.heading(f"The shape of demand, from {_BASES[profile.basis]}")
    levels = CellRange(f"demand_levels{inputs.suffix}", profile.levels)
    shares = CellRange(f"demand_shares{inputs.suffix}", profile.shares)
    sheet.define(mean.text, sheet.value("Mean, GPUs", sumproduct(levels, shares), "gpus").text)
    sheet.value("Sum of the shares", sum_(shares), "percent", "Keep it at 100%.")
    sheet.header(["", "GPUs", "Share of time"], numbers=(1, 2))
    level_cells = []
    share_cells = []
    for level, share in zip(profile.levels, profile.shares, strict=True):
        sheet.line()
        level_cells.append(sheet.number(1, level, "gpus", is_input=True))
        share_cells.append(sheet.number(2, share, "percent", is_input=True))
    sheet.define(levels.text, span(level_cells).text)
    sheet.define(shares.text, span(share_cells).text)
    rent_row = CellRange(f"rents{inputs.suffix}", rents.whole.values)
    sheet.define(rent_row.text, rents.whole.text)

    months = range(sheet.horizon + 1)
    return DemandCells(
        levels=levels,
        shares=shares,
        mean=mean,
        scale=[sheet.exported(scale[month]) for month in months],
        rents=[sheet.exported(rents[month]) for month in months],
        rent_row=rent_row,
    )


def _write_scale(sheet: MonthlySheet, scenario: Scenario, inputs: SharedInputs, mean: Formula) -> MonthlyRow:
    """The forecast is whatever the likely future holds besides level and growth."""
    uncertainty = situation_of(scenario).uncertainty
    likely = np.append(0, uncertainty.likely_scale * uncertainty.likely.surprise[0])

    def trend(month: int) -> Formula:
        return inputs["demand_level"] * (1 + inputs["demand_growth"]) ** ((sheet.month[month] - 1) / 12)

    def multiple(month: int) -> float:
        return float(likely[month] / trend(month).value)

    sheet.heading("Demand")
    if scenario.demand.forecast:
        forecast = sheet.monthly("Forecast, mean GPUs", lambda m: multiple(m) * mean.value, "gpus", is_input=True)
        gpus = sheet.monthly("With level and growth, mean GPUs", lambda m: forecast[m] * trend(m), "gpus")
    else:
        forecast = sheet.monthly("Forecast, × the mean below", multiple, "ratio", is_input=True)
        gpus = sheet.monthly("With level and growth, mean GPUs", lambda m: forecast[m] * mean * trend(m), "gpus")
    return sheet.monthly("The same, × the mean below", lambda m: gpus[m] / mean, "ratio")


def _write_rents(sheet: MonthlySheet, likely: list[float], inputs: SharedInputs) -> MonthlyRow:
    def trend(month: int) -> Formula:
        return (1 + inputs["rent_trend"]) ** (sheet.month[month] / 12)

    sheet.heading("Rental and server prices at each month's end")
    label = "Before the yearly trend, × today's"
    path = sheet.monthly(label, lambda m: likely[m] / trend(m).value, "ratio", today=True, is_input=True)
    return sheet.monthly("With the yearly trend, × today's", lambda m: path[m] * trend(m), "ratio", today=True)
