"""The plan against the records: month by month, and against the best size of its contract in hindsight."""

import math
from typing import Any

import numpy as np
import pandas as pd

from gpucost.capacity.outlook import Band, Outlook
from gpucost.chapters.review.records import Records
from gpucost.formulas import HOURS_PER_MONTH

_MOST_SIZES = 200
_ENOUGH_TO_JUDGE = 0.5  # of a month's hours: its range was stated for the whole
_LEEWAY = 0.005  # a cost that is all contract sits on its P10


def _priced(spans: pd.DataFrame) -> pd.DataFrame:
    """Spans of demand at the terms of their months, priced as the ledger would."""
    capacity = spans["owned_gpus"] + spans["contract_gpus"]
    overflow = (spans["gpus"] - capacity).clip(lower=0)
    spot = np.minimum(overflow, spans["spot_fraction"] * spans["gpus"])
    rent = spot * spans["spot_per_gpu_hour"] + (overflow - spot) * spans["on_demand_per_gpu_hour"]
    idle_share = ((capacity - spans["gpus"]) / spans["contract_gpus"].clip(lower=1e-9)).clip(0, 1)
    return pd.DataFrame(
        {
            "hours": spans["hours"],
            "gpu_hours": spans["hours"] * spans["gpus"],
            "cost": spans["hours"] * (spans["contracts_per_hour"] + rent),
            "idle_cost": spans["hours"] * spans["contracts_per_hour"] * idle_share,
        }
    )


def by_month(outlook: Outlook, records: Records) -> pd.DataFrame:
    """Planned figures are for the hours on record alone. A month without any is NaN."""
    repriced = _priced(records.spans).groupby(records.spans["month"]).sum().reindex(records.months.index)
    hours = repriced["hours"]
    actual = repriced if records.bill is None else records.bill[hours.notna()]

    months = records.months.assign(known_hours=hours.fillna(0))

    def add(name: str, band: Band, factor: "pd.Series[float]") -> None:
        months[f"planned_{name}"] = pd.Series(band.likely) * factor
        months[f"p10_{name}"] = pd.Series(band.p10) * factor
        months[f"p90_{name}"] = pd.Series(band.p90) * factor

    add("gpu_hours", outlook.gpus, hours)
    add("cost", outlook.cost, hours / HOURS_PER_MONTH)
    months["planned_idle_cost"] = pd.Series(outlook.idle_cost) * hours / HOURS_PER_MONTH
    months["gpu_hours"] = repriced["gpu_hours"]
    months["repriced_cost"] = repriced["cost"]
    months["repriced_idle_cost"] = repriced["idle_cost"]
    months["cost"] = actual["cost"]
    months["idle_cost"] = actual["idle_cost"]
    return months


def judged(months: pd.DataFrame) -> list[dict[str, Any]]:
    """Each month's GPU-hours and cost, and whether they fell below, inside or above the range. None is not known."""
    return [
        {
            "start": month["start"],
            "known_hours": month["known_hours"],
            "gpu_hours": _outcome(month, "gpu_hours"),
            "cost": _outcome(month, "cost"),
        }
        for _, month in months.iterrows()
    ]


def _outcome(month: "pd.Series[Any]", name: str) -> dict[str, Any]:
    planned, low, high, actual = month[[f"planned_{name}", f"p10_{name}", f"p90_{name}", name]]
    # Where contracts cover the whole range of demand, the range of cost is one figure.
    has_range = high > low or month["p90_gpu_hours"] > month["p10_gpu_hours"]
    if not has_range or month["known_hours"] < _ENOUGH_TO_JUDGE * month["length_hours"]:
        verdict = None
    elif actual < low * (1 - _LEEWAY):
        verdict = "below"
    elif actual > high * (1 + _LEEWAY):
        verdict = "above"
    else:
        verdict = "inside"
    return {
        "planned": None if math.isnan(planned) else planned,
        "p10": low if has_range else None,
        "p90": high if has_range else None,
        "actual": None if math.isnan(actual) else actual,
        "verdict": verdict,
    }


def split_gap(months: pd.DataFrame) -> dict[str, float] | None:
    """Three parts that add up to the actual cost less the planned. None if the plan did not say what would idle."""
    if months["planned_idle_cost"].isna().all():
        return None
    total = months.sum(numeric_only=True)
    planned = total["planned_cost"] - total["planned_idle_cost"]
    repriced = total["repriced_cost"] - total["repriced_idle_cost"]
    paid = total["cost"] - total["idle_cost"]
    idle = total["idle_cost"] - total["planned_idle_cost"]
    return {"volume": repriced - planned, "price": paid - repriced, "idle_commitment": idle}


def costs_by_size(outlook: Outlook, records: Records) -> "pd.Series[float]":
    """The hours on record at the plan's prices, had its main contract been for each number of GPUs.

    Every size has the same term and pays for the months gone by alone, so that none gains from what is still owed.
    It is empty if no contract could have run in those months.
    """
    contract, spans = outlook.contract, records.spans
    if contract is None or contract.start_month > spans["month"].max():
        return pd.Series(dtype=float)
    is_running = spans["month"].between(contract.start_month, contract.start_month + contract.term_months - 1)
    most_nodes = math.ceil(max(spans["gpus"].max() / contract.speed, contract.gpus) / contract.node_gpus)
    nodes = np.linspace(0, most_nodes, _MOST_SIZES).round()
    costs = {}
    for size in np.union1d(nodes * contract.node_gpus, contract.gpus):
        is_on_offer = contract.min_gpus <= size <= (contract.max_gpus or math.inf)
        if not is_on_offer and size not in (0, contract.gpus):
            continue
        added_gpus = np.where(is_running, size - contract.gpus, 0)
        resized = spans.assign(
            contract_gpus=spans["contract_gpus"] + added_gpus * contract.speed,
            contracts_per_hour=spans["contracts_per_hour"] + added_gpus * contract.price_per_gpu_hour,
        )
        costs[size] = _priced(resized)["cost"].sum()
    return pd.Series(costs, name="cost").rename_axis("gpus")
