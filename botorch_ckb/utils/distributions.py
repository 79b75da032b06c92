"""The distribution that describes every pointwise prediction."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import ndtr

from botorch_ckb.utils.arrays import FloatArray


@dataclass(frozen=True)
class ShiftedLogNormal:
    """An array of variables mean + std·(exp(skew·Z − skew²/2) − 1) / skew, with Z ~ N(0, 1).

    Attributes:
        mean: The expected values.
        std: The derivative with respect to Z at the mean, which is the standard deviation if
            `skew` is 0.
        skew: The log-scale standard deviation, negative for a long lower tail. 0 gives a normal.
    """

    mean: FloatArray
    std: FloatArray
    skew: FloatArray

    @classmethod
    def concatenate(cls, parts: Sequence[ShiftedLogNormal], axis: int = 0) -> ShiftedLogNormal:
        arrays = zip(*((part.mean, part.std, part.skew) for part in parts), strict=True)
        return cls(*(np.concatenate(group, axis) for group in arrays))

    def __getitem__(self, index: Any) -> ShiftedLogNormal:
        return ShiftedLogNormal(self.mean[index], self.std[index], self.skew[index])

    def compute_quantile(self, z_score: FloatArray | float) -> FloatArray:
        """Return the quantile at probability Φ(`z_score`)."""
        skew = self._nonzero_skew
        return self.mean + self.std / skew * np.expm1(skew * z_score - skew**2 / 2)

    def compute_nonpositive_probability(self) -> FloatArray:
        """Return P(variable ≤ 0). For a constraint value, it is the probability of feasibility."""
        skew = self._nonzero_skew
        with np.errstate(divide="ignore", over="ignore"):
            growth = (-skew * self.mean / self.std).clip(min=-1)
            return ndtr(np.log1p(growth) / skew + skew / 2)

    @property
    def _nonzero_skew(self) -> FloatArray:
        return np.where(self.skew == 0, 1e-12, self.skew)
