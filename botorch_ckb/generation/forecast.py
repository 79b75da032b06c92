"""Builds the budget state from the cost surrogates, for every interface."""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri

from botorch_ckb.core.budget_state import BudgetState
from botorch_ckb.core.forecast import ConstraintForecast, compute_forecast_bias
from botorch_ckb.core.metadata import BudgetField
from botorch_ckb.generation.study import Study
from botorch_ckb.models.surrogate import Surrogate

RELATIVE_EXTRAPOLATION_STD = 0.1


def compute_budget_state(study: Study, cost_surrogates: Sequence[Surrogate | None]) -> BudgetState:
    """For a budget with no surrogate, the forecasts recorded at generation time are used."""
    history, budgets, config = study.history, study.problem.budgets, study.problem.config
    costs = history.get_budget_metadata(BudgetField.FORECAST, budgets)
    std, noise_variance, noise_skew = np.zeros((3, *costs.shape))
    for j, (budget, surrogate) in enumerate(zip(budgets, cost_surrogates, strict=True)):
        if surrogate is None:
            continue
        is_fitted, variances = ~np.isnan(surrogate.fitted_values), surrogate.noise_variances
        costs[:, j] = surrogate.fitted_values
        noise_variance[:, j] = np.where(is_fitted, variances, np.nanmean(variances))
        noise_skew[:, j] = budget.sign * np.nan_to_num(surrogate.noise_skews)
        if (rows := ~is_fitted & study.inputs.is_in_model_domain).any():
            prediction = surrogate.predict(study.inputs.points[history.point_index[rows]])
            # A smooth model is overconfident beyond the range of the costs that it has observed.
            fitted = surrogate.fitted_values[is_fitted]
            extrapolation = prediction.mean - prediction.mean.clip(fitted.min(), fitted.max())
            costs[rows, j] = prediction.mean
            std[rows, j] = np.hypot(prediction.std, RELATIVE_EXTRAPOLATION_STD * extrapolation)
        # A failed trial's cost is partial, so its difference from the prediction is not noise.
        observed = history.get_costs(budget)
        is_partial = ~is_fitted & ~np.isnan(observed) & ~history.is_running
        costs[is_partial, j] = observed[is_partial]
    mean = np.nan_to_num(budgets.to_constraint_values(costs))

    # A trial that failed with no cost may have timed out, which censors exactly the high costs.
    is_missing = history.is_failed[:, None] & np.isnan(history.get_constraint_values(budgets))
    upper_quantile = mean + ndtri(config.confidence) * np.sqrt(noise_variance)
    imputed = np.where(is_missing, upper_quantile.clip(0), 0.0)
    # Later trials are expected to fail at the same rate.
    surcharge = history.trial_weight @ np.where(is_missing, imputed - mean, 0.0)
    surcharge /= max(1.0, history.trial_weight.sum())
    bias = compute_forecast_bias(history, budgets)
    forecast = ConstraintForecast(mean, std, noise_variance, noise_skew, imputed, bias + surcharge)
    return BudgetState(history, budgets, config.horizon, config.confidence, forecast)
