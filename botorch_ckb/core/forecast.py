"""Forecasts of each trial's constraint values, and their bias after a drift."""

from dataclasses import dataclass

import numpy as np

from botorch_ckb.core.budget import BudgetSet
from botorch_ckb.core.history import TrialHistory
from botorch_ckb.core.metadata import BudgetField
from botorch_ckb.utils.arrays import FloatArray


@dataclass(frozen=True)
class ConstraintForecast:
    """The model's prediction of each trial's g. Each array is `trials x budgets`.

    Attributes:
        mean: The expected g, or 0 if there is no prediction.
        std: The posterior standard deviation of `mean`, for trials that have not reported.
        noise_variance: The variance of a reported g about its expected value.
        noise_skew: Its third central moment divided by `noise_variance`.
        imputed: The g charged for a trial that failed with no cost, and 0 for other trials.
        bias: For each budget, how far later trials are expected to exceed their forecasts.
    """

    mean: FloatArray
    std: FloatArray
    noise_variance: FloatArray
    noise_skew: FloatArray
    imputed: FloatArray
    bias: FloatArray


@dataclass(frozen=True)
class ForecastBiasConfig:
    window_size: int = 8
    min_error_count: int = 3
    z_score: float = 1.5


def compute_forecast_bias(
    history: TrialHistory, budgets: BudgetSet, config: ForecastBiasConfig = ForecastBiasConfig()
) -> FloatArray:
    """For each budget, return max(0, a lower confidence bound on the recent mean error in g)."""
    forecasts = history.get_budget_metadata(BudgetField.FORECAST, budgets)
    errors = history.get_constraint_values(budgets) - budgets.to_constraint_values(forecasts)
    bias = np.zeros(len(budgets))
    for j, column in enumerate(errors[history.is_completed & (history.trial_weight > 0)].T):
        recent = column[~np.isnan(column)][-config.window_size :]
        if len(recent) >= config.min_error_count:
            bias[j] = recent.mean() - config.z_score * recent.std(ddof=1) / np.sqrt(len(recent))
    return bias.clip(min=0)
