import numpy as np
import pytest
import torch
from botorch.fit import fit_gpytorch_mll
from botorch.models import SingleTaskGP
from gpytorch.mlls import ExactMarginalLogLikelihood

import botorch_ckb as ckb
from tests.helpers import BUDGET, evaluate_tradeoff, to_tensor


class LowestPointDual(ckb.DualRule):
    """Selects the smallest x at φ = 3, and records its latest candidates."""

    def __init__(self, paces):
        self.paces = paces

    def plan(self, books, pool):
        self.candidates = pool
        return ckb.DualSolution(np.array([3.0]), int(pool.X[:, 0].argmin()))


ARMS = to_tensor([[0.0], [0.01], [0.02], [1.0]])


def build_gp(X, Y):
    return SingleTaskGP(X, Y, torch.full_like(Y, 1e-6))


def select_with_callback(rule, X, Y, candidates=ARMS):
    callback = ckb.DualCallback([BUDGET], rule, horizon=50)
    callback.on_result(X, Y)
    acqf = ckb.LagrangianUCB(build_gp(X, Y), [BUDGET], callback.dual, callback.beta)
    return callback.on_choice(acqf, candidates)


def select_with_optimizer(rule, X, Y):
    optimizer = ckb.CKBOptimizer(
        choices=ARMS, budgets=[BUDGET], dual=rule, horizon=50, model=build_gp, seed=0
    )
    optimizer.tell(X, Y)
    return optimizer.ask()


@pytest.mark.parametrize("select_point", [select_with_callback, select_with_optimizer])
@pytest.mark.parametrize(
    ("paces", "cost", "expected"), [(True, 2.0, 1.0), (False, 2.0, 0.0), (True, 0.2, 0.0)]
)
def test_restoration_in_each_interface_overrides_only_pacing_rule_when_infeasible(
    select_point, paces, cost, expected
):
    Y = to_tensor([[1.0, cost], [1.1, cost + 0.01], [1.2, cost + 0.02]])
    assert select_point(LowestPointDual(paces), ARMS[:3], Y).item() == expected


def test_on_choice_with_pacing_rule_applies_trust_region():
    rule, candidates = LowestPointDual(paces=True), torch.linspace(0, 1, 21).double()[:, None]
    Y = to_tensor([[1.0, 0.2], [1.1, 0.3]])
    select_with_callback(rule, candidates[:2], Y, candidates)
    assert rule.candidates.is_in_trust_region[[0, 2, -1]].tolist() == [True, True, False]


def test_dual_with_custom_rule_is_multiplier_of_latest_selection():
    callback = ckb.DualCallback([BUDGET], LowestPointDual(paces=False))
    assert callback.dual.tolist() == [0]
    model = build_gp(ARMS[:2], to_tensor([[1.0, 0.2], [1.1, 0.3]]))
    callback.on_choice(ckb.LagrangianUCB(model, [BUDGET], callback.dual), ARMS)
    assert callback.dual.tolist() == [3]


def test_on_choice_with_unevaluated_support_point_selects_it():
    evaluated, unevaluated = to_tensor([[0.0]]), to_tensor([[1.0]])
    Y = to_tensor([[1.0, 0.6]])
    model = build_gp(evaluated, Y)
    # The unevaluated point has a lower mean f and a higher mean cost, but only it may be feasible.
    model.mean_module.constant = to_tensor([-2.0, 0.2])
    callback = ckb.DualCallback([BUDGET], horizon=50)
    callback.on_result(evaluated, Y)
    acqf = ckb.LagrangianUCB(model, [BUDGET], dual=callback.dual, beta=1.0)
    assert callback.on_choice(acqf, torch.cat([evaluated, unevaluated])).equal(unevaluated)


def test_paced_callback_in_botorch_loop_meets_budget():
    torch.manual_seed(0)
    arms = torch.cartesian_prod(*[torch.linspace(0, 1, 9).double()] * 2)
    callback, X = ckb.DualCallback([BUDGET], horizon=24), arms[[10, 40, 70, 16]]
    callback.on_result(X, evaluate_tradeoff(X))
    for _ in range(20):
        model = SingleTaskGP(X, evaluate_tradeoff(X))
        fit_gpytorch_mll(ExactMarginalLogLikelihood(model.likelihood, model))
        acqf = ckb.LagrangianUCB(model, [BUDGET], callback.dual, callback.beta)
        x = callback.on_choice(acqf, arms)
        callback.on_result(x, evaluate_tradeoff(x))
        X = torch.cat([X, x])
    f, g = evaluate_tradeoff(X).mean(0)
    assert 0.44 < g <= 0.5
    assert f > 1.35
    assert callback.debt.item() == pytest.approx(24 * (g.item() - 0.5))
