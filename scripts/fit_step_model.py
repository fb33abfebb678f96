"""Fit the step model's constants to the published runs, and measure its error with each source left out in turn.

Writes data/step_model.csv and data/step_model_errors.csv.
"""

from dataclasses import asdict
from datetime import date
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import least_squares

from gpucost._files import DATA
from gpucost.formulas._step import StepConstants
from gpucost.formulas._step_time import step_time
from gpucost.training.published import configurations, predict_with


class Prior(NamedTuple):
    plausible: float
    most: float  # that makes physical sense
    meaning: str


PRIORS = {
    "matmul_share": Prior(0.9, 1, "Speed of the matrix products in training, as a share of the GPU's best"),
    "fp8_share": Prior(0.75, 1, "The same in FP8, with its conversions, as a share of twice the 16-bit best"),
    "attention_share": Prior(0.75, 1, "The same for the arithmetic of attention"),
    "attention_bytes": Prior(3, 100, "Bytes that attention moves in one pass, for every 10,000 FLOP"),
    "eager_passes": Prior(12, 100, "Times that activations cross the memory bus in eager PyTorch"),
    "compiled_passes": Prior(7, 100, "The same with torch.compile"),
    "tuned_passes": Prior(5, 100, "The same with a vendor's recipe or hand-written kernels"),
    "weight_passes": Prior(8, 100, "Times that weights and gradients cross it for a micro-batch, in eager PyTorch"),
    "layer_microseconds": Prior(
        500, 5000, "Microseconds to launch one layer's kernels for a micro-batch, in eager PyTorch"
    ),
    "eager_exposed": Prior(0.4, 1, "Share of overlapped traffic that still shows as waiting, in eager PyTorch"),
    "tuned_exposed": Prior(0.3, 1, "The same with compiled or tuned software"),
    "tensor_exposed": Prior(0.5, 1, "Share of tensor-parallel traffic that compiled or tuned software leaves showing"),
}
PULL = 0.04  # a constant that is e times off its prior costs as much as one run that is 4% off
OUTLIER = 0.05  # misses beyond this count for less and less


def fit(runs: pd.DataFrame) -> StepConstants:
    model, recipe, cluster = configurations(runs)
    published_s = recipe.batch_samples * recipe.seq_len / cluster.gpus / runs.tokens_per_s_per_gpu.to_numpy()
    log_priors = np.log([prior.plausible for prior in PRIORS.values()])
    log_limits = np.log([prior.most for prior in PRIORS.values()])
    # A source's say in the sum of squares grows as the square root of its number of runs.
    runs_in_source = runs.groupby("source").source.transform("size")
    weights = (runs.groupby("source").size().mean() / runs_in_source) ** 0.25

    def misses(log_constants: np.ndarray) -> np.ndarray:
        predicted_s = step_time(model, recipe, cluster, StepConstants(*np.exp(log_constants))).total()
        return np.concatenate([weights * np.log(predicted_s / published_s), PULL * (log_constants - log_priors)])

    best = least_squares(misses, log_priors, bounds=(-np.inf, log_limits), loss="cauchy", f_scale=OUTLIER)
    return StepConstants(*(float(f"{value:.4g}") for value in np.exp(best.x)))


def left_out_errors(runs: pd.DataFrame) -> pd.DataFrame:
    """Predicted over published step time: unaided, and after the first run of the same cluster is measured."""
    errors = pd.DataFrame({"run_id": runs.run_id, "estimated": np.nan, "calibrated": np.nan})
    for source, left_out in runs.groupby("source"):
        constants = fit(runs[runs.source != source])
        errors.loc[left_out.index, "estimated"] = left_out.tokens_per_s_per_gpu / predict_with(constants, left_out)
        for _, cluster in left_out.groupby("gpu"):
            rest = cluster.iloc[1:]
            predicted = predict_with(constants, rest, measured=cluster.iloc[:1])
            errors.loc[rest.index, "calibrated"] = rest.tokens_per_s_per_gpu / predicted
    return errors.round(3)


def main() -> None:
    runs = pd.read_csv(DATA / "published_runs.csv")
    constants = fit(runs)
    errors = left_out_errors(runs)

    origin = {"kind": "fitted", "as_of": date.today(), "source": "scripts/fit_step_model.py on published_runs.csv"}
    rows = [
        {"name": name, "value": value, "meaning": PRIORS[name].meaning} for name, value in asdict(constants).items()
    ]
    pd.DataFrame(rows).assign(**origin).to_csv(DATA / "step_model.csv", index=False)
    errors.assign(**origin).to_csv(DATA / "step_model_errors.csv", index=False)

    misses = (runs.tokens_per_s_per_gpu / predict_with(constants, runs) - 1).abs()
    print(f"Median error {misses.median():.1%}; worst TCP run {misses[runs.fabric == 'Ethernet TCP'].max():.1%}")
    left_out_misses = (errors[["estimated", "calibrated"]] - 1).abs()
    print("With each source left out:", left_out_misses.median().round(3).to_dict())


if __name__ == "__main__":
    main()
