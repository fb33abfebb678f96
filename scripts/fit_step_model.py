"""Fit the step model's constants to the published runs, and measure its error with each source left out in turn.

Writes data/step_model.csv and data/step_model_errors.csv.
"""

from dataclasses import asdict
from datetime import date

import numpy as np
import pandas as pd
from scipy.optimize import least_squares

from gpucost._files import DATA
from gpucost.formulas._step import Constants, step_time
from gpucost.training.published import configurations, predict_runs

# Name: a physically plausible value, the most that makes sense, and the meaning.
PRIORS = {
    "matmul_share": (0.9, 1, "Speed of the matrix products in training, as a share of the GPU's best"),
    "fp8_share": (0.75, 1, "The same in FP8, with its conversions, as a share of twice the 16-bit best"),
    "attention_share": (0.75, 1, "The same for the arithmetic of attention"),
    "attention_bytes": (3, 100, "Bytes that attention moves in one pass, for every 10,000 FLOP"),
    "eager_passes": (12, 100, "Times that activations cross the memory bus in eager PyTorch"),
    "compiled_passes": (7, 100, "The same with torch.compile"),
    "tuned_passes": (5, 100, "The same with a vendor's recipe or hand-written kernels"),
    "weight_passes": (8, 100, "Times that weights and gradients cross it for a micro-batch, in eager PyTorch"),
    "layer_microseconds": (500, 5000, "Microseconds to launch one layer's kernels for a micro-batch, in eager PyTorch"),
    "eager_exposed": (0.4, 1, "Share of overlapped traffic that still shows as waiting, in eager PyTorch"),
    "tuned_exposed": (0.3, 1, "The same with compiled or tuned software"),
    "tensor_exposed": (0.5, 1, "Share of tensor-parallel traffic that compiled or tuned software leaves showing"),
}
PULL = 0.04  # a constant that is e times off its prior costs as much as one run that is 4% off
OUTLIER = 0.05  # misses beyond this count for less and less


def fit(runs: pd.DataFrame) -> Constants:
    model, plan, cluster = configurations(runs)
    published = plan.batch_samples * plan.seq_len / cluster.gpus / runs.tokens_per_s_per_gpu.to_numpy()
    prior, most = (np.log([row[column] for row in PRIORS.values()]) for column in (0, 1))
    weight = np.sqrt(len(runs) / runs.source.nunique() / runs.groupby("source").source.transform("size")) ** 0.5

    def misses(logs: np.ndarray) -> np.ndarray:
        predicted = step_time(model, plan, cluster, Constants(*np.exp(logs))).total()
        return np.concatenate([weight * np.log(predicted / published), PULL * (logs - prior)])

    best = least_squares(misses, prior, bounds=(-np.inf, most), loss="cauchy", f_scale=OUTLIER)
    return Constants(*(float(f"{value:.4g}") for value in np.exp(best.x)))


def left_out_errors(runs: pd.DataFrame) -> pd.DataFrame:
    """Predicted over published step time: unaided, and after the first run of the same cluster is measured."""
    errors = pd.DataFrame({"run_id": runs.run_id, "estimated": np.nan, "calibrated": np.nan})
    for source, held in runs.groupby("source"):
        k = fit(runs[runs.source != source])
        errors.loc[held.index, "estimated"] = held.tokens_per_s_per_gpu / predict_runs(held, k=k)
        for _, cluster in held.groupby("gpu"):
            first, rest = cluster.iloc[:1], cluster.iloc[1:]
            if len(rest):
                errors.loc[rest.index, "calibrated"] = rest.tokens_per_s_per_gpu / predict_runs(rest, first, k)
    return errors.round(3)


def main() -> None:
    runs = pd.read_csv(DATA / "published_runs.csv")
    k, errors = fit(runs), left_out_errors(runs)
    origin = {"kind": "fitted", "as_of": date.today(), "source": "scripts/fit_step_model.py on published_runs.csv"}
    rows = [{"name": name, "value": value, "meaning": PRIORS[name][2], **origin} for name, value in asdict(k).items()]
    pd.DataFrame(rows).to_csv(DATA / "step_model.csv", index=False)
    errors.assign(**origin).to_csv(DATA / "step_model_errors.csv", index=False)
    fitted = (runs.tokens_per_s_per_gpu / predict_runs(runs, k=k) - 1).abs()
    print(f"Median error {fitted.median():.1%}; worst TCP run {fitted[runs.fabric == 'Ethernet TCP'].max():.1%}")
    print("With each source left out:", (errors[["estimated", "calibrated"]] - 1).abs().median().round(3).to_dict())


if __name__ == "__main__":
    main()
