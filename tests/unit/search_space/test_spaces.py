from itertools import product

import numpy as np
import pytest

from botorch_ckb.search_space.constraints import LinearConstraints
from botorch_ckb.search_space.parameters import Parameter
from botorch_ckb.search_space.spaces import (
    MAX_ENUMERATED_POINTS,
    BoxSearchSpace,
    DiscreteSearchSpace,
)


def test_enumerate_points_with_constraint_returns_feasible_grid():
    parameters = [Parameter("x", 0, 3, step=1), Parameter.from_levels("y", np.array([1, 2, 4]))]
    constraints = LinearConstraints(np.ones((1, 2)), np.array([4.0]), np.array([False]))
    X = BoxSearchSpace(parameters, constraints).enumerate_points(np.full(2, np.nan))
    assert sorted(X.tolist()) == [[x, y] for x, y in product(range(4), [1, 2, 4]) if x + y <= 4]


def test_enumerate_points_requires_continuous_parameters_to_be_fixed():
    space = BoxSearchSpace([Parameter("x", 0, 1), Parameter("y", 0, 1, step=1)])
    assert space.enumerate_points(np.full(2, np.nan)) is None
    assert space.enumerate_points(np.array([0.3, np.nan])).tolist() == [[0.3, 0], [0.3, 1]]


def test_enumerate_points_above_limit_returns_none():
    def enumerate_integers(count):
        return BoxSearchSpace([Parameter("x", 1, count, step=1)]).enumerate_points(
            np.array([np.nan])
        )

    assert len(enumerate_integers(MAX_ENUMERATED_POINTS)) == MAX_ENUMERATED_POINTS
    assert enumerate_integers(MAX_ENUMERATED_POINTS + 1) is None


def test_enumerate_points_above_64_dimensions_returns_grid():
    space = BoxSearchSpace([Parameter(f"x{i}", 0, 1, step=1) for i in range(70)])
    X = space.enumerate_points(np.r_[np.ones(69), np.nan])
    assert X.tolist() == [[1] * 69 + [0], [1] * 70]


def test_sample_points_with_equality_constraint_are_feasible():
    constraints = LinearConstraints(np.ones((1, 3)), np.array([1.0]), np.array([True]))
    space = BoxSearchSpace([Parameter(name, 0, 1) for name in "xyz"], constraints)
    X = space.sample_points(20, np.array([0.25, np.nan, np.nan]), np.random.default_rng(0))
    assert len(np.unique(X, axis=0)) > 10
    assert X.min() >= 0
    assert (X[:, 0] == 0.25).all()
    assert X.sum(1) == pytest.approx(1, abs=1e-9)


def test_discrete_space_contains_and_enumerates_only_arms():
    space = DiscreteSearchSpace(np.array([[0.0, 1.0], [1.0, 0.0], [1.0, 2.0]]))
    X = np.array([[-0.0, 1.0], [0.0, 0.0], [1.0, 2.0], [9.0, 9.0]])
    assert space.contains(X).tolist() == [True, False, True, False]
    assert space.enumerate_points(np.array([1, np.nan])).tolist() == [[1, 0], [1, 2]]
