"""Totals for a week or a month say nothing of the swings within them."""

import pandas as pd
import pytest
from helpers import FLAT, write
from pytest import approx

from gpucost import calc

ROW = "A,H100,8,gpu-hour,3,,2.2,InfiniBand\n"
YEAR = FLAT | {"money.horizon_months": 12, "money.futures": 100, "requirements.no_purchase": True}


def history(folder, period, heading="gpu_hours"):
    """64 GPUs on average."""
    starts = pd.date_range("2025-01-01", "2026-01-01", freq=period)
    amounts = 64 * (starts[1:] - starts[:-1]) / pd.Timedelta(hours=1) if heading == "gpu_hours" else [64] * len(starts)
    rows = [f"{start:%Y-%m-%d},{amount:g}\n" for start, amount in zip(starts[:-1], amounts, strict=False)]
    return {"demand.file": write(folder / "usage.csv", f"date,{heading}\n" + "".join(rows))}


@pytest.mark.parametrize("period", ["W", "MS"])
def test_totals_sign_no_long_term_and_ask_for_hours(team_of, tmp_path, period):
    result = calc("decision", team_of(ROW, YEAR, history(tmp_path, period)))
    assert result["capacity"]["committed_gpus"] == 0
    assert result["all_on_demand"]["present_cost"]["mean"] == approx(64 * 8760 * 3, rel=0.01)
    assert "Give hourly figures" in result.answer


@pytest.mark.parametrize(("period", "heading"), [("D", "gpu_hours"), ("MS", "gpus")])
def test_days_and_counts_size_a_contract(team_of, tmp_path, period, heading):
    result = calc("decision", team_of(ROW, YEAR, history(tmp_path, period, heading)))
    assert result["capacity"]["committed_gpus"] == 64
