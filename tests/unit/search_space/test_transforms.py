import numpy as np
import pytest

from botorch_ckb.search_space.parameters import Parameter
from botorch_ckb.search_space.transforms import InputTransform

INTEGER = Parameter("x", 1, 5, step=1)
LEVELS = Parameter.from_levels("x", np.array([100, 1, 10]))
CATEGORIES = Parameter.from_levels("x", np.array([3, 5, 9]), is_categorical=True)


def to_column(values):
    return np.array(values, float)[:, None]


@pytest.mark.parametrize(
    ("parameter", "values", "normalized"),
    [
        pytest.param(Parameter("x", -2, 6), [-2, 0, 6], [0, 0.25, 1], id="linear"),
        pytest.param(Parameter("x", 1e-4, 1, scale="log"), [1e-3, 1], [0.25, 1], id="log"),
        pytest.param(Parameter("x", 0.5, 0.9, scale="logit"), [0.75], [0.5], id="logit"),
        pytest.param(Parameter("x", 3, 3), [3], [0], id="constant"),
        pytest.param(INTEGER, [1, 2, 5], [0, 0.25, 1], id="integer"),
        pytest.param(LEVELS, [1, 10, 100], [0, 0.5, 1], id="levels"),
        pytest.param(CATEGORIES, [3, 5, 9], [0, 1, 2], id="categories"),
    ],
)
def test_transform_valid_values_round_trip(parameter, values, normalized):
    transform = InputTransform([parameter])
    assert transform.normalize(to_column(values)) == pytest.approx(to_column(normalized))
    assert transform.unnormalize(to_column(normalized)) == pytest.approx(to_column(values))


@pytest.mark.parametrize(("parameter", "expected"), [(INTEGER, [1, 3, 5]), (LEVELS, [1, 10, 100])])
def test_unnormalize_invalid_value_returns_nearest_valid_value(parameter, expected):
    X = InputTransform([parameter]).unnormalize(to_column([-1, 0.4, 2]))
    assert X[:, 0].tolist() == expected


@pytest.mark.parametrize("parameter", [INTEGER, LEVELS, CATEGORIES])
def test_from_uniform_discrete_values_are_equally_probable(parameter):
    X = InputTransform([parameter]).from_uniform(to_column((np.arange(150) + 0.5) / 150))
    values, counts = np.unique(X, return_counts=True)
    assert values.tolist() == parameter.enumerate_values().tolist()
    assert set(counts) == {150 // len(values)}


def test_is_valid_rejects_values_outside_domain():
    X = np.array([[2, 10], [2.5, 11], [6, 1000], [np.nan, np.nan]])
    is_valid = InputTransform([INTEGER, LEVELS]).is_valid(X)
    assert is_valid.tolist() == [[True, True]] + [[False, False]] * 3
