"""Replaces penalty values, such as −1e50 for a diverged trial, by moderate ones."""

import numpy as np

from botorch_ckb.utils.arrays import FloatArray

OUTLIER_RATIO = 1e3


def winsorize_outliers(y: FloatArray) -> FloatArray:
    """Clip values that are separated from all others by `OUTLIER_RATIO` times their magnitude.

    The outliers must be at most half of the distinct values, so a repeated penalty counts once.
    """
    return -_clip_lower_outliers(-_clip_lower_outliers(y))


def _clip_lower_outliers(y: FloatArray) -> FloatArray:
    values = np.unique(y[~np.isnan(y)])
    if not (max_count := len(values) // 2):
        return y
    lower = values[1 : max_count + 1]
    with np.errstate(over="ignore"):
        thresholds = OUTLIER_RATIO * np.maximum(np.abs(lower), abs(values[-1]))
        splits = np.flatnonzero((lower - values[:max_count] > thresholds) & (thresholds > 0))
    if not len(splits):
        return y
    minimum = lower[splits[-1]]
    return np.maximum(y, minimum if minimum < values[-1] else minimum - abs(minimum))
