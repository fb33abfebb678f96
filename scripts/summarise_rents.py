"""Reduce two public histories of H100 rents to a mean for each quarter, and write data/rent_history.csv.

    python scripts/summarise_rents.py FOLDER

The folder holds two files, with prices in USD for a GPU-hour:

- getdeploying_provider_medians.csv: gpu, week, and on_demand, the median across providers.
- hyperscaler_monthly_history.csv: month, provider, gpu, term and usd_per_gpu_hour, with a row for each region.
"""

import argparse
from pathlib import Path

import pandas as pd

from gpucost._files import DATA

GETDEPLOYING = (
    "Quarterly means of the median across providers in GetDeploying's GPU rental price history (CC-BY-4.0), from the "
    "copy in omidgolchin/gpu-budget-planner"
)
AWS = "Quarterly means of list prices in the git history of aws/karpenter-provider-aws (Apache-2.0)"
GCP = (
    "Quarterly means of list prices in two regions, in the git history of "
    "Cyclenerd/google-cloud-pricing-cost-calculator (Apache-2.0)"
)


def by_quarter(series: str, dates: pd.Series, prices: pd.Series, source: str) -> pd.DataFrame:
    days = pd.to_datetime(dates)
    means = prices.groupby(days.dt.to_period("Q").rename("quarter")).mean().round(2)
    rows = means.rename("usd_per_gpu_hour").reset_index()
    rows.insert(0, "series", series)
    return rows.assign(kind="estimated", as_of=days.max().date(), source=source)


def summary(folder: Path) -> pd.DataFrame:
    market = pd.read_csv(folder / "getdeploying_provider_medians.csv").query("gpu == 'H100'")
    lists = pd.read_csv(folder / "hyperscaler_monthly_history.csv").query("gpu == 'H100'")
    aws = lists.query("provider == 'AWS' and term == 'on-demand'")
    gcp = lists.query("provider == 'GCP' and term == 'spot'")
    parts = [
        by_quarter("AWS on demand", aws["month"], aws["usd_per_gpu_hour"], AWS),
        by_quarter("GCP spot", gcp["month"], gcp["usd_per_gpu_hour"], GCP),
        by_quarter("Median provider, on demand", market["week"], market["on_demand"], GETDEPLOYING),
    ]
    return pd.concat(parts)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    summary(parser.parse_args().folder).to_csv(DATA / "rent_history.csv", index=False, lineterminator="\n")
