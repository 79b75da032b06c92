import pytest
import torch
from botorch.exceptions import UnsupportedError
from botorch.models import MixedSingleTaskGP, MultiTaskGP, SingleTaskGP
from botorch.models.robust_relevance_pursuit_model import RobustRelevancePursuitSingleTaskGP
from gpytorch.kernels import PeriodicKernel

import botorch_ckb as ckb
from botorch_ckb.generation.surrogates import fit_objective_surrogate
from tests.helpers import build_optimizer, run_trials, to_tensor
from tests.unit.acquisition.helpers import (
    BUDGETS,
    MULTIPLIERS,
    TEST_X,
    TRAIN_X,
    TRAIN_Y,
    build_gp,
    compute_expected_lagrangian,
)


def test_ucb_value_matches_formula(model):
    acqf = ckb.LagrangianUCB(model, budgets=BUDGETS, dual=to_tensor(MULTIPLIERS), beta=4.0)
    expected = compute_expected_lagrangian(model, [2, -2, -2])
    torch.testing.assert_close(acqf(TEST_X[:, None]), expected)


def test_randomized_ucb_value_matches_formula(model):
    acqf = ckb.LagrangianRandomizedUCB(model, BUDGETS, MULTIPLIERS, beta=4.0, seed=1)
    torch.testing.assert_close(acqf(TEST_X[:, None]), compute_expected_lagrangian(model, acqf.z))


def test_randomized_ucb_draws_are_uncorrelated_with_variance_beta(model):
    draws = [
        ckb.LagrangianRandomizedUCB(model, BUDGETS, MULTIPLIERS, 4.0, seed=seed).z
        for seed in range(600)
    ]
    covariance = torch.stack(draws).T.cov()
    torch.testing.assert_close(covariance, 4 * torch.eye(3).double(), atol=0.7, rtol=0)


def test_thompson_sampling_value_is_lagrangian_of_paths(model):
    acqf = ckb.LagrangianThompsonSampling(model, BUDGETS, MULTIPLIERS, seed=1)
    f, cost, quality = (acqf.paths[output](TEST_X) for output in range(3))
    expected = f - MULTIPLIERS[0] * (cost - 40) - MULTIPLIERS[1] * (0.3 - quality)
    torch.testing.assert_close(acqf(TEST_X[:, None]), expected)


@pytest.mark.parametrize("kind", ["single_task", "built_in", "arms"])
def test_thompson_sampling_draws_match_posterior_moments(kind):
    X, options, budgets = TEST_X, {}, []
    if kind == "built_in":
        optimizer = build_optimizer()
        run_trials(optimizer, 6, noise_std=0.1)
        model, X = fit_objective_surrogate(optimizer.study).model, TEST_X / 10
    elif kind == "arms":
        model = SingleTaskGP(TRAIN_X / 10, TRAIN_Y[:, :1], covar_module=PeriodicKernel()).eval()
        X, options = TEST_X / 10, {"arms": TEST_X / 10}
    else:
        model, budgets = build_gp(TRAIN_Y[:, :2]), [ckb.Budget(1, upper=0.0)]
    with torch.no_grad():
        acqfs = (
            ckb.LagrangianThompsonSampling(model, budgets, [0.0] * len(budgets), seed=s, **options)
            for s in range(500)
        )
        draws = torch.stack([acqf.assess(X)[0].T.flatten() for acqf in acqfs])
        submodels = [model.subset_output([i]) for i in (0, 1)] if budgets else [model]
        posteriors = [submodel.posterior(X) for submodel in submodels]
    mean = torch.cat([p.mean[:, 0] for p in posteriors])
    covariance = torch.block_diag(*(p.distribution.covariance_matrix for p in posteriors))
    std = covariance.diagonal().sqrt()
    assert ((draws.mean(0) - mean) / std).abs().max() < 0.17
    assert ((draws.T.cov() - covariance) / std.outer(std)).abs().max() < 0.22


@pytest.mark.parametrize(
    "build_model",
    [
        lambda X, y: MixedSingleTaskGP(X.round(), y, cat_dims=[0]),
        lambda X, y: MultiTaskGP(X.round(), y, task_feature=0, output_tasks=[0]),
        lambda X, y: RobustRelevancePursuitSingleTaskGP(X, y),
        lambda X, y: SingleTaskGP(X, y, covar_module=PeriodicKernel()),
    ],
    ids=["mixed", "multi_task", "robust", "periodic"],
)
def test_thompson_sampling_unsupported_model_raises_with_class_name(build_model):
    model = build_model(TRAIN_X / 10, TRAIN_Y[:, :1])
    with pytest.raises(UnsupportedError, match=type(model).__name__):
        ckb.LagrangianThompsonSampling(model, [], [])
