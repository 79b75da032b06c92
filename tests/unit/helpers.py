"""Builds histories, budget states and candidate sets with no fitted model."""

import numpy as np

from botorch_ckb.core.budget import BudgetSet
from botorch_ckb.core.budget_state import BudgetState
from botorch_ckb.core.candidates import CandidateSet
from botorch_ckb.core.forecast import ConstraintForecast
from botorch_ckb.core.history import TrialHistory, TrialStatus
from botorch_ckb.utils.distributions import ShiftedLogNormal
from tests.helpers import BUDGET


def build_history(costs, metadata=()):
    """Return trials at distinct points of [0, 1]. A trial whose cost is NaN is running."""
    history = TrialHistory(1, 2)
    history.add_trials(np.linspace(0, 1, len(costs))[:, None], metadata)
    for index, cost in enumerate(costs):
        if not np.isnan(cost):
            y, sem = np.array([0.0, cost]), np.full(2, np.nan)
            history.record_result(index, y, sem, TrialStatus.COMPLETED)
    return history


def build_state(costs, horizon=100):
    """Return the state of `BUDGET`, with noise-free forecasts equal to `costs`."""
    history, budgets = build_history(costs), BudgetSet([BUDGET])
    g = np.nan_to_num(history.get_constraint_values(budgets))
    zeros = np.zeros_like(g)
    forecast = ConstraintForecast(
        g, std=zeros, noise_variance=zeros, noise_skew=zeros, imputed=zeros, bias=np.zeros(1)
    )
    return BudgetState(history, budgets, horizon, 0.99, forecast)


def build_candidates(g, std=0.0, ended_trial_distance=0.0, running_trial_distance=np.inf):
    """`g` has a value for each candidate under one budget, or is `candidates x budgets`."""
    g = np.array(g, float).reshape(len(g), -1)
    zeros = np.zeros(len(g))
    return CandidateSet(
        X=np.linspace(0, 1, len(g))[:, None],
        objective_estimate=zeros,
        constraint_estimates=g,
        objective=ShiftedLogNormal(zeros, zeros, zeros),
        constraints=ShiftedLogNormal(g, 0 * g + np.reshape(std, (-1, 1)), 0 * g),
        infeasibility=zeros,
        context_index=zeros.astype(int),
        ended_trial_distance=zeros + ended_trial_distance,
        running_trial_distance=zeros + running_trial_distance,
        is_in_trust_region=np.ones(len(g), bool),
    )
