import numpy as np
import pytest

from botorch_ckb.search_space.constraints import LinearConstraints
from botorch_ckb.search_space.parameters import Parameter
from botorch_ckb.search_space.transforms import InputTransform

PARAMETERS = [Parameter("x", 0, 10), Parameter("y", 0, 10, step=1)]


def build_constraint(weights, bound, is_equality=False):
    return LinearConstraints(np.array([weights], float), np.array([bound]), np.array([is_equality]))


@pytest.mark.parametrize(
    ("is_equality", "expected"), [(False, [True, True, False]), (True, [False, True, False])]
)
def test_is_satisfied_below_bound_holds_only_for_inequality(is_equality, expected):
    X = np.array([[1, 1], [1, 2], [1 + 1e-6, 2]])
    assert build_constraint([1, 2], 5, is_equality).is_satisfied(X).tolist() == expected


@pytest.mark.parametrize(
    ("constraint", "expected"),
    [
        (build_constraint([1, 2], 5), [(0, 5), (0, 2)]),
        (build_constraint([1, 2], 25, is_equality=True), [(5, 10), (8, 10)]),
    ],
)
def test_tighten_bounds_returns_implied_ranges(constraint, expected):
    assert [(p.lower, p.upper) for p in constraint.tighten_bounds(PARAMETERS)] == expected


@pytest.mark.parametrize(("is_free", "expected"), [([True, True], [3, 1]), ([False, True], [4, 0])])
def test_project_points_moves_only_free_parameters_of_infeasible_points(is_free, expected):
    X, transform = np.array([[4.0, 2.0], [1.0, 1.0]]), InputTransform(PARAMETERS)
    projected = build_constraint([1, 1], 4).project_points(X, transform, np.array(is_free))
    assert projected == pytest.approx(np.array([expected, [1, 1]]))


@pytest.mark.parametrize(("x", "expected"), [(1, [[1, 2]]), (2, [])])
def test_find_feasible_point_with_fixed_feature_requires_integer_solution(x, expected):
    constraint = build_constraint([1, 2], 5, is_equality=True)
    X = constraint.find_feasible_point(InputTransform(PARAMETERS), np.array([x, np.nan]))
    assert X.tolist() == expected
