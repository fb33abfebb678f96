"""Sizing a commitment from demand by the minute, and a week of autoscaling."""

from functools import partial

import numpy as np
from _timing import seconds

from gpucost.chapters import inference
from gpucost.formulas.capacity import best_commitment
from gpucost.scenario import load

prices = dict(committed_per_gpu_hour=2.2, on_demand_per_gpu_hour=3, spot_per_gpu_hour=1.5, spot_fraction=0.2)
year, decade = (
    seconds(
        partial(best_commitment, demand_gpus=np.random.default_rng(0).gamma(2, 40, n), gpus_per_node=8, **prices), 9
    )
    for n in (525_600, 5_256_000)
)
print(f"a year of demand: {year:.3f} s (target 0.2); ten years: {decade / year:.1f} times as long (target 15)")
team = load()
taken = seconds(lambda: inference.study(team.replace({})))
print(f"autoscaling, 8 days and {len(inference.study(team).settings)} settings: {taken:.2f} s (target 2)")
