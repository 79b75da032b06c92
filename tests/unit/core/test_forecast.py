import numpy as np
import pytest

from botorch_ckb.core.budget import Budget, BudgetSet
from botorch_ckb.core.forecast import ForecastBiasConfig, compute_forecast_bias
from botorch_ckb.core.metadata import BudgetField
from tests.helpers import BUDGET
from tests.unit.helpers import build_history

CONFIG = ForecastBiasConfig(window_size=4, min_error_count=3, z_score=1.5)


def compute_bias(errors, budget=BUDGET):
    """Return the bias of costs that exceed their recorded forecasts by `errors`."""
    metadata = [{BudgetField.FORECAST.get_key(budget): 10.0}] * len(errors)
    history = build_history(10.0 + np.array(errors), metadata)
    return compute_forecast_bias(history, BudgetSet([budget]), CONFIG).item()


@pytest.mark.parametrize(
    ("errors", "expected"),
    [
        pytest.param([1, 2, 3], 2 - 1.5 / np.sqrt(3), id="significant"),
        pytest.param([-2, 1, 3], 0, id="insignificant"),
        pytest.param([-1, -1, -1], 0, id="negative"),
        pytest.param([1, 1], 0, id="too_few"),
        pytest.param([-50, 1, 1, 1, 1], 1, id="outside_window"),
        pytest.param([1, 1, 1, np.nan, np.nan], 1, id="pending"),
    ],
)
def test_forecast_bias_is_nonnegative_lower_bound_of_recent_errors(errors, expected):
    assert compute_bias(errors) == pytest.approx(expected)


def test_forecast_bias_for_lower_bound_has_opposite_sign():
    assert compute_bias([-1, -1, -1], Budget(1, lower=0)) == pytest.approx(1)
