"""Advise on the first part of real histories of demand, and pay on what followed. Writes data/record_demand.csv."""

import argparse
import tempfile
from collections.abc import Iterator
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd

import gpucost
from gpucost._files import DATA
from gpucost.formulas import HOURS_PER_MONTH
from gpucost.formulas._checks import Floats

ON_DEMAND_PRICE = 4.0
COMMITTED_PRICE = 2.6
NODE_GPUS = 8
MEAN_GPUS = 400  # to which each history is scaled, so that whole nodes are a small step in all of them
DAYS_BETWEEN_DECISIONS = 21
TERMS_MONTHS = (1, 2, 3)
RULE_HOURS = 30 * 24

SOURCES = {  # by the start of a file's name
    "itp_": "Microsoft's ITP traces: microsoft/elasticflow-traces, commit 277ed24d, MIT",
    "helios_": "SenseTime's Helios traces (CC-BY-4.0), in S-Lab-System-Group/Lucid, commit 63685a3a",
    "philly_all": "Microsoft's Philly traces (CC-BY-4.0), in DIR-LAB/lumos, commit cbafac8d",
    "philly_vc": "Microsoft's Philly traces (CC-BY-4.0), in pkusys/ElasticFlow, commit 04a0109a",
    "thetagpu_": "Argonne's ThetaGPU jobs, in DIR-LAB/lumos, commit cbafac8d",
}


def hourly_gpus(path: Path) -> Floats:
    trace = pd.read_csv(path)
    if not {"time", "gpus"} <= set(trace):
        raise SystemExit(f"{path.name} needs the columns time and gpus.")
    steps = pd.to_datetime(trace["time"]).diff().dropna()
    if (steps != pd.Timedelta(hours=1)).any() or trace["gpus"].isna().any():
        raise SystemExit(f"{path.name} needs a row with its GPUs for every hour.")
    return trace["gpus"].to_numpy(dtype=float)


def splits(trace_hours: int) -> Iterator[tuple[int, int]]:
    """Days of history and months of term: a decision every three weeks, with each term that the trace still covers."""
    for days in range(DAYS_BETWEEN_DECISIONS, trace_hours // 24, DAYS_BETWEEN_DECISIONS):
        for months in TERMS_MONTHS:
            if 24 * days + months * HOURS_PER_MONTH <= trace_hours:
                yield days, months


def advice(past: Floats, months: int) -> dict:
    """The memo's plan, for a team with this history and two quotes. Only demand is uncertain."""
    history = pd.DataFrame({"hour": range(past.size), "gpus": past.round(3)})
    quotes = pd.DataFrame({"price": [ON_DEMAND_PRICE, COMMITTED_PRICE], "min_term_months": ["", months]})
    quotes = quotes.assign(provider="Cloud", gpu="H100 SXM", gpus=NODE_GPUS, per="gpu-hour", fabric="InfiniBand NDR")
    with tempfile.TemporaryDirectory() as folder:
        history.to_csv(Path(folder, "demand.csv"), index=False)
        quotes.to_csv(Path(folder, "prices.csv"), index=False)
        settings = {
            "demand.file": str(Path(folder, "demand.csv")),
            "demand.spot_fraction": 0,
            "requirements.no_purchase": True,
            "money.horizon_months": months,
            "money.discount_rate": 0,
            "money.rental_change_per_year": 0,
        }
        scenario = gpucost.load(prices=Path(folder, "prices.csv"), overrides=settings)
        return gpucost.calc("decision", scenario).to_dict()["capacity"]


def bill(committed_gpus: float, demand: Floats) -> float:
    overflow_gpu_hours = np.maximum(demand - committed_gpus, 0).sum()
    return float(COMMITTED_PRICE * committed_gpus * demand.size + ON_DEMAND_PRICE * overflow_gpu_hours)


def cheapest_commitment(demand: Floats) -> int:
    """The GPUs, in whole nodes, that would have served this demand for least."""
    sizes = range(0, int(demand.max()) + NODE_GPUS + 1, NODE_GPUS)
    return min(sizes, key=lambda gpus: bill(gpus, demand))


def score(plan: dict, past: Floats, future: Floats) -> dict:
    """Amounts are multiples of the stated P50. A regret is the share paid above the best commitment in hindsight."""
    stated = plan["present_cost"]
    real_bill = bill(plan["committed_gpus"], future)
    hindsight_bill = bill(cheapest_commitment(future), future)
    rule_bill = bill(cheapest_commitment(past[-RULE_HOURS:]), future)
    outcome = "inside"
    if real_bill < stated["p10"]:
        outcome = "below"
    elif real_bill > stated["p90"]:
        outcome = "above"
    return {
        "p10": stated["p10"] / stated["p50"],
        "p50": 1.0,
        "p90": stated["p90"] / stated["p50"],
        "bill": real_bill / stated["p50"],
        "outcome": outcome,
        "regret": real_bill / hindsight_bill - 1,
        "rule_regret": rule_bill / hindsight_bill - 1,
    }


def source_of(path: Path) -> str:
    known = (source for start, source in SOURCES.items() if path.name.startswith(start))
    return f"Computed from {next(known, path.name)}"


def cases(path: Path) -> Iterator[dict]:
    gpus = hourly_gpus(path)
    origin = {"kind": "measured", "as_of": date.today(), "source": source_of(path)}
    for days, months in splits(gpus.size):
        past = gpus[: 24 * days]
        future = gpus[24 * days :][: int(months * HOURS_PER_MONTH)]
        if not (past.any() and future.any()):
            print(f"Left out {path.name} at day {days}, for {months} months: one side has no demand.")
            continue
        scale = MEAN_GPUS / past.mean()
        figures = score(advice(scale * past, months), scale * past, scale * future)
        yield {"series": path.stem, "history_days": days, "months": months} | figures | origin


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="CSV files, each with a row of time and gpus for every hour")
    parser.add_argument("--out", type=Path, default=DATA / "record_demand.csv", help="where to write instead")
    arguments = parser.parse_args()
    record = pd.DataFrame([case for path in sorted(arguments.folder.glob("*.csv")) for case in cases(path)])
    if record.empty:
        raise SystemExit(f"{arguments.folder} holds no trace that is long enough: a case needs 52 days.")
    record.round(4).to_csv(arguments.out, index=False, lineterminator="\n")

    shares = ", ".join(
        f"{(record.outcome == outcome).mean():.1%} {outcome}" for outcome in ("inside", "above", "below")
    )
    print(f"{len(record)} cases: {shares}. Mean width {(record.p90 - record.p10).mean():.1%} of P50.")
    print(f"Paid above hindsight: {record.regret.mean():.1%}; by the last 30 days, {record.rule_regret.mean():.1%}.")


if __name__ == "__main__":
    main()
