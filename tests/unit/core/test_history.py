import numpy as np
import pytest
from numpy import nan

from botorch_ckb.core.budget import Budget, BudgetSet
from botorch_ckb.core.history import NO_TRIAL, TrialHistory, TrialStatus

RUNNING, COMPLETED, FAILED = TrialStatus.RUNNING, TrialStatus.COMPLETED, TrialStatus.FAILED


def build_replicates(*trials):
    """Return a history with one trial at x = 0 for each (status, outcomes) pair."""
    history = TrialHistory(1, len(trials[0][1]))
    history.add_trials(np.zeros((len(trials), 1)))
    history.status[:], history.Y[:] = zip(*trials, strict=True)
    return history


def match_results(history, Y, status=COMPLETED, x=0.0, parameter_range=1.0):
    X, ranges = np.full((len(Y), 1), x), np.array([parameter_range])
    return history.match_results(X, np.array(Y, float), status, ranges).tolist()


def test_match_results_replicates_match_oldest_trial_once():
    history = build_replicates((RUNNING, [nan, nan]), (RUNNING, [nan, nan]))
    assert match_results(history, [[1, 2]] * 3) == [0, 1, NO_TRIAL]


@pytest.mark.parametrize(("parameter_range", "expected"), [(1, NO_TRIAL), (1000, 0)])
def test_match_results_tolerance_scales_with_parameter_range(parameter_range, expected):
    history = build_replicates((RUNNING, [nan, nan]))
    assert match_results(history, [[1, 2]], x=1e-4, parameter_range=parameter_range) == [expected]


@pytest.mark.parametrize(
    ("oldest", "y", "status", "expected"),
    [
        pytest.param((COMPLETED, [1, nan]), [nan, 2], COMPLETED, 0, id="late_cost"),
        pytest.param((COMPLETED, [1, nan]), [1, 2], COMPLETED, 1, id="recorded_value"),
        pytest.param((COMPLETED, [nan, 2]), [1, nan], COMPLETED, 1, id="objective"),
        pytest.param((COMPLETED, [1, nan]), [nan, 2], FAILED, 1, id="failure"),
        pytest.param((COMPLETED, [1, nan]), [nan, nan], COMPLETED, 1, id="empty_row"),
        pytest.param((FAILED, [nan, nan]), [nan, 2], COMPLETED, 1, id="failed_trial"),
    ],
)
def test_match_results_only_late_cost_precedes_running_trial(oldest, y, status, expected):
    history = build_replicates(oldest, (RUNNING, [nan, nan]))
    assert match_results(history, [y], status) == [expected]


def test_add_trials_equal_points_share_index():
    history = TrialHistory(1, 1)
    history.add_trials(np.array([[0.0], [1.0]]))
    history.add_trials(np.array([[-0.0], [2.0], [2.0]]))
    assert history.point_index.tolist() == [0, 1, 0, 2, 2]
    assert history.points.tolist() == [[0], [1], [2]]


def test_add_trials_to_copy_leaves_original_unchanged():
    history = build_replicates((COMPLETED, [1, 2]))
    history.copy().add_trials(np.array([[5.0]]), [{"key": 1.0}])
    history.add_trials(np.array([[7.0]]))
    assert history.X.tolist() == [[0], [7]]
    assert history.metadata == {}


def test_constraint_values_of_weighted_budget_scale_with_weight():
    history = build_replicates((COMPLETED, [0, 4, 2]), (COMPLETED, [0, 1, 6]))
    g = history.get_constraint_values(BudgetSet([Budget(1, upper=2, weight=2)]))
    assert g.tolist() == [[2], [-3]]
