"""Converts points between the user's units and the normalised inputs of the models."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit, logit

from botorch_ckb.search_space.parameters import Parameter
from botorch_ckb.utils.arrays import BoolArray, FloatArray
from botorch_ckb.utils.validation import validate_size

# Normalised points are rounded to this grid, so that rounding errors cannot grow across trials.
RESOLUTION = 2.0**-16
MIN_METRIC_CARDINALITY = 5
SCALES = {"log": (np.log, np.exp), "logit": (logit, expit)}


class InputTransform:
    """Maps a numeric parameter to [0, 1], and a categorical one to its category's index.

    Attributes:
        category_counts: Each parameter's number of categories, or 0 if it is numeric.
        is_metric: Whether each parameter is numeric, and in a space with a continuous one has
            enough values to allow a small step.
        normalized_upper: Each parameter's largest normalised value.
    """

    def __init__(self, parameters: Sequence[Parameter]) -> None:
        validate_size("dimensions", len(parameters))
        self.lower, self.upper, self.steps, self.cardinalities = np.array(
            [(p.lower, p.upper, p.step, p.cardinality) for p in parameters], float
        ).T
        self.ranges = np.where(self.upper > self.lower, self.upper - self.lower, 1.0)
        self.is_categorical = np.array([p.is_categorical for p in parameters])
        self.category_counts = [int(p.cardinality) if p.is_categorical else 0 for p in parameters]
        self.is_discrete = bool(np.isfinite(self.cardinalities).all())
        self.is_metric = ~self.is_categorical & (
            self.cardinalities >= (2 if self.is_discrete else MIN_METRIC_CARDINALITY)
        )
        self.normalized_upper = np.where(self.is_categorical, self.cardinalities - 1, 1.0)
        self._stepped_columns = np.flatnonzero(self.steps)
        self._scaled_columns = [(i, p) for i, p in enumerate(parameters) if p.scale != "linear"]
        self._level_columns = [
            (i, p.levels, np.linspace(0, self.normalized_upper[i], len(p.levels)))
            for i, p in enumerate(parameters)
            if p.levels is not None
        ]

    def normalize(self, X: FloatArray) -> FloatArray:
        """A value with no normalised form, such as an unknown category, gives NaN."""
        X_normalized = (X - self.lower) / self.ranges
        with np.errstate(invalid="ignore", divide="ignore"):
            for i, parameter in self._scaled_columns:
                forward, _ = SCALES[parameter.scale]
                lower, upper = forward([parameter.lower, parameter.upper])
                X_normalized[:, i] = (forward(X[:, i]) - lower) / (upper - lower)
        for i, levels, ranks in self._level_columns:
            X_normalized[:, i] = np.interp(X[:, i], levels, ranks, left=np.nan, right=np.nan)
            if not self.is_categorical[i]:
                # Beyond its levels, an ordered parameter is scaled like a range.
                is_outside = np.isnan(X_normalized[:, i])
                X_normalized[is_outside, i] = (X[is_outside, i] - levels[0]) / self.ranges[i]
        return X_normalized

    def unnormalize(self, X_normalized: FloatArray) -> FloatArray:
        """Return the nearest valid value of each parameter."""
        rounded = np.round(X_normalized.clip(0, self.normalized_upper) / RESOLUTION) * RESOLUTION
        X = self.lower * (1 - rounded) + self.upper * rounded
        for i, parameter in self._scaled_columns:
            forward, inverse = SCALES[parameter.scale]
            lower, upper = forward([parameter.lower, parameter.upper])
            X[:, i] = inverse(lower + (upper - lower) * rounded[:, i])
        for i, levels, _ in self._level_columns:
            ranks = rounded[:, i] * (len(levels) - 1) / (self.normalized_upper[i] or 1)
            X[:, i] = levels[np.rint(ranks).astype(int)]
        return self._round_to_steps(X).clip(self.lower, self.upper)

    def from_uniform(self, uniform: FloatArray) -> FloatArray:
        """Map samples from U[0, 1] to points, with equal probability for each level."""
        padding = (uniform - 0.5) / (self.cardinalities - 1).clip(1)
        return self.unnormalize((uniform + padding) * self.normalized_upper)

    def is_valid(self, X: FloatArray) -> BoolArray:
        """For each value in `X`, return whether it is in its parameter's domain."""
        is_valid = (self.lower <= X) & (self.upper >= X)
        is_valid &= np.abs(self._round_to_steps(X.copy()) - X) <= 1e-6 * self.steps
        for i, levels, _ in self._level_columns:
            is_valid[:, i] &= levels[np.searchsorted(levels[:-1], X[:, i])] == X[:, i]
        return is_valid

    def _round_to_steps(self, X: FloatArray) -> FloatArray:
        steps = self.steps[self._stepped_columns]
        X[:, self._stepped_columns] = np.rint(X[:, self._stepped_columns] / steps) * steps
        return X
