import numpy as np
import pytest
import torch

import botorch_ckb as ckb
from tests.helpers import build_optimizer, evaluate_tradeoff, run_trials, to_tensor


def test_recommend_concave_problem_returns_feasible_optimum():
    optimizer = build_optimizer(horizon=40)
    run_trials(optimizer, 40, noise_std=0.01)
    recommendation = ckb.recommend(optimizer)
    f, g = evaluate_tradeoff(recommendation.single.parameters).tolist()
    assert f > 1.465
    assert g <= 0.5
    assert recommendation.single.probability >= 0.9
    prediction = recommendation.single.outcomes["Y[0]"]
    assert prediction.low < prediction.mean < prediction.high
    assert abs(f - prediction.mean) < prediction.high - prediction.low < 0.03
    assert 0 <= recommendation.gain < 0.02


def test_recommend_concave_problem_returns_analytic_multiplier():
    def estimate_multiplier(seed):
        optimizer = build_optimizer(horizon=40, seed=seed)
        run_trials(optimizer, 40, noise_std=0.01, seed=seed)
        return ckb.recommend(optimizer).prices["Y[1]"]

    multipliers = [estimate_multiplier(seed) for seed in range(4)]
    assert np.mean(multipliers) == pytest.approx(0.5 / 0.55**0.5, rel=0.1)


def test_recommend_nonconcave_arms_returns_mixture_and_gain():
    arms, outcomes = to_tensor([[0], [1], [2]]), to_tensor([[0, 0], [0.1, 0.9], [1, 2]])
    optimizer = ckb.CKBOptimizer(choices=arms, budgets=[ckb.Budget(1, upper=1)])
    optimizer.tell(arms.repeat(3, 1), outcomes.repeat(3, 1))
    recommendation = ckb.recommend(optimizer)
    assert recommendation.single.parameters.item() == 1
    weights = {point.parameters.item(): point.share for point in recommendation.mixture}
    assert weights == pytest.approx({0: 0.5, 2: 0.5}, abs=0.01)
    assert recommendation.gain == pytest.approx(0.4, abs=0.01)
    assert recommendation.prices["Y[1]"] == pytest.approx(0.5, abs=0.01)
    # The mixture meets the bound at one standard deviation above its mean cost.
    assert weights[2] < 0.5
    assert f"{100 * weights[2]:.3g}% of [2]" in str(recommendation)


@pytest.mark.parametrize("trial_count", [0, 8])
def test_recommend_without_feasible_point_is_empty(trial_count):
    optimizer = build_optimizer(budgets=[ckb.Budget(1, upper=-5.0)])
    if trial_count:
        X = torch.rand(trial_count, 2, generator=torch.Generator().manual_seed(0)).double()
        optimizer.tell(X, evaluate_tradeoff(X))
    recommendation = ckb.recommend(optimizer)
    assert recommendation.single is None
    assert recommendation.mixture == []
    assert str(recommendation).startswith("No single point is known")
