import math

import numpy as np
import pytest
import torch
from botorch.models import SingleTaskGP
from gpytorch.kernels import RBFKernel

import botorch_ckb as ckb
from botorch_ckb.generation.surrogates import fit_cost_surrogates
from tests.helpers import BUDGET, build_optimizer, run_trials, to_tensor

ARMS = np.linspace(0, 1, 15)
OUTCOMES = np.c_[2 * ARMS + np.sin(9 * ARMS) / 3 - 1, 3 * ARMS**2 - 0.2]
NOISE = 0.2 * np.random.default_rng(0).normal(size=(41, 2))
# The names are the paper's symbols.
B, G, RHO, SLACK, R, ALPHA, T = 1.5, 1.2, 0.9, 0.1, 0.2, 0.05, 40


def run_numpy_reference(width):
    """Return the arm and φ of each round of the paper's algorithm, after one trial at arm 0."""
    K = np.exp(-0.5 * (ARMS[:, None] - ARMS) ** 2 / 0.2**2)
    evaluated, phi, information_gain, steps = [0], 0.0, 0.0, []
    for _ in range(T):
        covariance = K[np.ix_(evaluated, evaluated)] + R**2 * np.eye(len(evaluated))
        weights = np.linalg.solve(covariance, K[evaluated])
        mean = weights.T @ (OUTCOMES[evaluated] + NOISE[: len(evaluated)])
        std = np.sqrt(1 - (weights * K[evaluated]).sum(0))
        theoretical_width = B + R * math.sqrt(2 * (information_gain + 1 + math.log(2 / ALPHA)))
        b = theoretical_width if width == "theory" else width
        f, g = np.clip(mean[:, 0] + b * std, -B, B), np.clip(mean[:, 1] - b * std, -G, G)
        arm = int(np.argmax(f - phi * g))
        phi = float(np.clip(phi + (g[arm] + SLACK) / (G * math.sqrt(T) / RHO), 0, RHO))
        information_gain += 0.5 * math.log(1 + std[arm] ** 2 / R**2)
        evaluated.append(arm)
        steps.append((arm, phi))
    return steps


@pytest.mark.filterwarnings("ignore:Data .* is not standardized")
@pytest.mark.parametrize("width", [1.0, "theory"])
def test_paper_dual_each_round_matches_numpy_reference(width):
    budgets, arms = [ckb.Budget(1, upper=0.0)], to_tensor(ARMS)[:, None]
    rule = ckb.PaperDual(
        rho=RHO, slack=SLACK, objective_limit=B, cost_limit=G, width=width, noise_scale=R
    )
    callback, evaluated = ckb.DualCallback(budgets, rule, horizon=T), [0]
    expected = run_numpy_reference(width)
    for arm, phi in expected:
        Y = to_tensor(OUTCOMES[evaluated] + NOISE[: len(evaluated)])
        kernel = RBFKernel().double().initialize(lengthscale=to_tensor(0.2))
        noise = torch.full_like(Y, R**2)
        model = SingleTaskGP(arms[evaluated], Y, noise, covar_module=kernel, outcome_transform=None)
        acqf = ckb.LagrangianUCB(model, budgets, callback.dual, callback.beta)
        X = callback.on_choice(acqf, arms)
        assert X.item() == ARMS[arm]
        assert callback.dual.item() == pytest.approx(phi, abs=1e-6)
        callback.on_result(X, to_tensor(OUTCOMES[[arm]] + NOISE[len(evaluated)]))
        evaluated.append(arm)
    assert len({phi for _, phi in expected}) > 10


def test_paper_dual_multiplier_is_clipped_to_zero_and_rho():
    callback, phi = ckb.DualCallback([BUDGET], ckb.PaperDual(rho=1, v=2, slack=0)), 0.0
    for g in np.random.default_rng(0).normal(size=70):
        callback.on_result(to_tensor([[0]]), to_tensor([[0, 0.5 + g]]))
        phi = np.clip(phi + g / 2, 0, 1)
        assert callback.dual.item() == pytest.approx(phi)


@pytest.mark.parametrize("exploration", ["ucb", "ts", "rand"])
def test_paper_dual_with_defaults_approaches_constrained_optimum(exploration):
    optimizer = build_optimizer(dual="paper", exploration=exploration, horizon=60)
    f, g = run_trials(optimizer, 60, noise_std=0.02).mean(0)
    assert f > 1.25
    assert g < 0.58


def test_paper_dual_truncation_affects_surrogate_but_not_budget_status():
    rule = ckb.PaperDual(second_moment=4.0)
    optimizer = ckb.CKBOptimizer(choices=to_tensor([[0], [1]]), budgets=[BUDGET], dual=rule)
    optimizer.tell(to_tensor([[0]] * 16), to_tensor([[1, 0]] * 14 + [[1, 3.95], [1, 3.95]]))
    [surrogate] = fit_cost_surrogates(optimizer.study)
    # The thresholds of trials 15 and 16 are 2·15^¼ = 3.94 and 2·16^¼ = 4.
    assert surrogate.fitted_values[0] == pytest.approx(3.95 / 16, rel=0.05)
    assert ckb.budget_status(optimizer)["mean"].item() == pytest.approx(7.9 / 16)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rho": -1}, "rho: expected finite positive"),
        ({"width": "wide"}, "width: expected"),
        ({"width": "theory"}, "objective_limit and noise_scale"),
        ({"v": [1, 2]}, "v: expected one number or 1"),
    ],
)
def test_paper_dual_invalid_setting_raises_with_name(options, message):
    with pytest.raises(ValueError, match=message):
        build_optimizer(dual=ckb.PaperDual(**options))
