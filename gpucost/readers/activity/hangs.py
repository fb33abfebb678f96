"""Time in which a GPU read as busy but did no work. A kernel that waits for a lost peer keeps it at 100%."""

import numpy as np
import pandas as pd

from gpucost.records.histories import BUSY, POWER, SM, TENSOR


def hung_fraction(gpus: list[pd.DataFrame], is_timed: bool) -> float:
    """The share of all samples lost to hangs. The limits are rules of thumb, which the manual lists."""
    lost = 0.0
    for rows in gpus:
        stalled = _is_stalled(rows.reindex(columns=[BUSY, SM, TENSOR, POWER])).to_numpy()
        if stalled.sum() >= 3:  # only long runs count, since healthy jobs stall briefly all the time
            least_samples = max(3, 300 / np.median(np.diff(rows.index))) if is_timed else 30
            run = np.cumsum(~stalled)
            lost += rows[BUSY][stalled & (np.bincount(run, weights=stalled) >= least_samples)[run]].sum()
    return float(lost and lost / sum(rows[BUSY].count() for rows in gpus))


def _is_stalled(rows: pd.DataFrame) -> pd.Series:
    is_pinned = rows[BUSY] >= 0.95
    best = rows[is_pinned].rolling(3).min().max()  # a spike sets no level
    low_sm = rows[SM] < np.fmax(0.3 * best[SM], 0.05)
    low_tensor = (rows[TENSOR] < 0.02 * best[TENSOR]) & (best[TENSOR] > 0.01)  # many jobs never use the tensor cores
    low_power = rows[POWER] < 0.4 * best[POWER]
    still_works = (rows[SM] > 0.3) | (rows[POWER] > 0.7 * best[POWER])
    collapsed = low_sm | (low_tensor & low_power) | ((low_tensor | low_power) & ~still_works)
    stalled: pd.Series = is_pinned & collapsed & ~(rows[TENSOR] > 0.01)
    return stalled
