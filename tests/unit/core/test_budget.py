import numpy as np
import pytest

from botorch_ckb.core.budget import Budget, BudgetSet
from botorch_ckb.utils.distributions import ShiftedLogNormal

BUDGETS = BudgetSet([Budget(1, upper=10), Budget(2, lower=3)])


def test_constraint_values_on_either_side_are_positive_for_violation():
    costs = np.array([[12.0, 1.0], [9.0, 7.0]])
    g = BUDGETS.to_constraint_values(costs)
    assert g.tolist() == [[2, 2], [-1, -4]]
    assert BUDGETS.to_costs(g).tolist() == costs.tolist()


def test_constraint_distribution_for_lower_bound_mirrors_quantiles():
    costs = ShiftedLogNormal(np.array([12.0, 1.0]), np.array([2.0, 3.0]), np.array([0.5, 0.7]))
    g = BUDGETS.to_constraint_distribution(costs)
    expected = [costs.compute_quantile(1.5)[0] - 10, 3 - costs.compute_quantile(-1.5)[1]]
    assert g.compute_quantile(1.5) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("budgets", "expected"), [([], 1), (BUDGETS, 3), ([Budget(1, upper=0, weight=4)], 5)]
)
def test_column_count_includes_objective_and_weights(budgets, expected):
    assert BudgetSet(budgets).column_count == expected
