"""A chance constraint on the true cumulative violation, given the observed one."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from botorch_ckb.core.forecast import ConstraintForecast
from botorch_ckb.utils.arrays import BoolArray, FloatArray

PRIOR_DEGREES_OF_FREEDOM = 2.0


@dataclass(frozen=True)
class SafetyMargin:
    """The error of the observed Σ g: Student's t, with a Cornish-Fisher term for skewed noise.

    Its quantile at t is t·σ + κ·(2t² + 1) / 6. Each array has one entry for each budget.

    Attributes:
        t_quantile: The t for the confidence, with a Bonferroni split across budgets.
        variance: σ² so far.
        trial_variance: What each further trial adds to σ².
        skew: κ, the noise's third central moment divided by its variance.
    """

    degrees_of_freedom: FloatArray
    t_quantile: FloatArray
    variance: FloatArray
    trial_variance: FloatArray
    skew: FloatArray

    def compute_margin(self, trial_count: float, t: FloatArray | None = None) -> FloatArray:
        """Return the quantile at `t`, or at the confidence, after `trial_count` further trials."""
        std, t = self._compute_std(trial_count), self.t_quantile if t is None else t
        # The quadratic is monotonic only above its vertex.
        t = np.maximum(t, -1.5 * std / self.skew.clip(1e-300))
        return t * std + self.skew * (2 * t**2 + 1) / 6

    def _compute_std(self, trial_count: float) -> FloatArray:
        return np.sqrt(self.variance + self.trial_variance * trial_count)


def estimate_safety_margin(
    constraint_values: FloatArray,
    is_pending: BoolArray,
    trial_weight: FloatArray,
    forecast: ConstraintForecast,
    remaining_trial_count: float,
    confidence: float,
) -> SafetyMargin:
    is_reported = ~np.isnan(constraint_values)
    degrees = is_reported.sum(0) + PRIOR_DEGREES_OF_FREEDOM
    t_quantile = stdtrit(degrees, 1 - (1 - confidence) / (len(degrees) or 1))

    has_ended = ~is_pending & (trial_weight > 0)[:, None]
    noise_variance = forecast.noise_variance * has_ended
    second_half = slice(len(trial_weight) // 2, None)
    trial_variance = noise_variance[second_half].sum(0) / has_ended[second_half].sum(0).clip(1)
    # Forecast errors of pending trials are treated as fully correlated. The remaining trials
    # observe them, and compensate in proportion to their number.
    pending_count = trial_weight @ is_pending
    pending_std = trial_weight @ (forecast.std * is_pending)
    pending_std = pending_std * pending_count / (pending_count + remaining_trial_count).clip(1e-9)
    variance = trial_weight**2 @ noise_variance + pending_std**2 + trial_variance * pending_count

    # A link with a variance function implies the skew before any large value is observed.
    model_skew = (is_reported * forecast.noise_skew).sum(0) / is_reported.sum(0).clip(1)
    residual = np.where(is_reported & (noise_variance > 0), constraint_values - forecast.mean, 0.0)
    square = residual * residual
    residual_skew = (square * residual).sum(0) / square.sum(0).clip(1e-300)
    skew = np.where(model_skew == 0, residual_skew, model_skew).clip(0)
    return SafetyMargin(degrees, t_quantile, variance, trial_variance, skew)
