import numpy as np
import pytest

from botorch_ckb.models.outliers import winsorize_outliers


@pytest.mark.parametrize("penalty", [-1e50, 1e50, -1e308])
@pytest.mark.parametrize("penalty_count", [1, 30])
def test_winsorize_outliers_repeated_penalty_is_clipped_to_other_values(penalty, penalty_count):
    y = np.array([1.0, 2.0, 3.0, np.nan] + [penalty] * penalty_count)
    expected = np.r_[y[:4], np.full(penalty_count, 1.0 if penalty < 0 else 3.0)]
    np.testing.assert_array_equal(winsorize_outliers(y), expected)


@pytest.mark.parametrize("y", [[0, 0, 0, 1], [5, 5], np.geomspace(1e-6, 1e6, 13)])
def test_winsorize_outliers_without_penalty_is_identity(y):
    np.testing.assert_array_equal(winsorize_outliers(np.array(y, float)), y)
