"""A custom rule uses only the names that `botorch_ckb` exports."""

import numpy as np
import pytest

import botorch_ckb as ckb
from tests.helpers import build_optimizer, run_trials, to_tensor


class VirtualQueueDual(ckb.DualRule):
    """Sets each multiplier to the positive part of the cumulative violation."""

    def plan(self, books: ckb.BudgetState, pool: ckb.CandidateSet) -> ckb.DualSolution:
        multipliers = books.cumulative_violation.clip(min=0)
        values = np.where(pool.playable, pool.compute_lagrangian(multipliers), -np.inf)
        return ckb.DualSolution(multipliers, int(values.argmax()))


def test_dual_rule_without_plan_is_abstract():
    with pytest.raises(TypeError, match="plan"):
        ckb.DualRule()


def test_custom_rule_in_optimizer_determines_each_trial():
    arms = to_tensor([[0], [1]])
    optimizer = ckb.CKBOptimizer(
        choices=arms, budgets=[ckb.Budget(1, upper=1.0)], dual=VirtualQueueDual(), seed=0
    )
    optimizer.tell(arms.repeat(3, 1), to_tensor([[0, 0], [5, 2]] * 3))
    costs = run_trials(optimizer, 8, lambda X: X * to_tensor([5, 2]))[:, 1]
    # Arm 1 maximises the Lagrangian while φ < 2.5, and each trial changes φ by 1.
    assert costs.tolist() == [2, 2, 2, 0, 2, 0, 2, 0]


def test_custom_rule_in_box_supplies_reported_multiplier():
    optimizer = build_optimizer(dual=VirtualQueueDual())
    violation = (run_trials(optimizer, 8)[:, 1] - 0.5).sum().item()
    assert violation > 0
    assert ckb.budget_status(optimizer)["price"].item() == pytest.approx(violation)
