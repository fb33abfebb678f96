"""100,000 configurations in one call. The target is 3.3 microseconds each: a hundredth of llm-analysis's 0.33 ms."""

import pandas as pd
from _timing import seconds

from gpucost._files import DATA
from gpucost.formulas._step_time import step_time
from gpucost.training.published import configurations, predict_runs
from gpucost.training.step_model import constants

runs = pd.read_csv(DATA / "published_runs.csv").sample(100_000, replace=True, random_state=0)
inputs = configurations(runs)
calls = {"from arrays": lambda: step_time(*inputs, constants()), "from a table": lambda: predict_runs(runs)}
for name, call in calls.items():
    print(f"step model, {name}: {seconds(call) / len(runs) * 1e6:.2f} microseconds a configuration")
