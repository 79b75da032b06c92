from dataclasses import replace

import numpy as np
import pytest

from botorch_ckb.core.history import TrialStatus
from tests.unit.helpers import build_state


def test_cumulative_violation_with_pending_trial_adds_forecast_and_bias():
    state = build_state([1.5, np.nan], horizon=10)
    forecast = replace(state.forecast, mean=np.full((2, 1), 0.3), bias=np.array([0.1]))
    assert replace(state, forecast=forecast).cumulative_violation == pytest.approx([1.4])


def test_budget_state_counts_failed_trials_but_not_warm_start_data():
    state = build_state([9.0, 1.5, 2.5], horizon=10)
    state.history.trial_weight[0] = 0
    state.history.status[2] = TrialStatus.FAILED
    assert state.cumulative_violation == pytest.approx([3])
    assert state.remaining_trial_count == 8


def test_cumulative_violation_with_missing_cost_adds_imputed_value():
    state = build_state([1.5, np.nan], horizon=10)
    state.history.status[1] = TrialStatus.FAILED
    forecast = replace(state.forecast, imputed=np.array([[0.0], [0.7]]))
    assert replace(state, forecast=forecast).cumulative_violation == pytest.approx([1.7])
