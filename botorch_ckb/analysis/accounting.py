"""Observed means of the budgets, and the units of weighted ones."""

import numpy as np

from botorch_ckb.core.budget import BudgetSet
from botorch_ckb.core.budget_state import BudgetState
from botorch_ckb.core.history import TrialHistory
from botorch_ckb.utils.arrays import FloatArray


def compute_running_means(state: BudgetState) -> FloatArray:
    """Return the `trials x budgets` mean of the costs reported up to each trial."""
    history, budgets = state.history, state.budgets
    relative_weights = history.stack_columns(list(map(history.get_relative_weights, budgets)))
    weights = np.where(state.is_reported, history.trial_weight[:, None] * relative_weights, 0.0)
    costs = np.where(state.is_reported, history.Y[:, [budget.index for budget in budgets]], 0.0)
    total_weights = weights.cumsum(0)
    return (weights * costs).cumsum(0) / np.where(total_weights > 0, total_weights, np.nan)


def compute_mean_weights(history: TrialHistory, budgets: BudgetSet) -> FloatArray:
    """Return the divisors that convert weighted constraint values to the costs' own units."""
    means = np.ones(len(budgets))
    for j, weights in enumerate(map(history.get_relative_weights, budgets)):
        if (is_known := ~np.isnan(weights) & (history.trial_weight > 0)).any():
            means[j] = np.average(weights[is_known], weights=history.trial_weight[is_known]) or 1.0
    return means
