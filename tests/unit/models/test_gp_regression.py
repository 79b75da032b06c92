import numpy as np
import pytest
import torch
from botorch.models import SingleTaskGP
from gpytorch.kernels import ConstantKernel, MaternKernel, ScaleKernel
from gpytorch.means import ConstantMean

from botorch_ckb.models.datasets import aggregate_replicates
from botorch_ckb.models.gp_regression import IncrementalGP
from botorch_ckb.models.hyperparameters import Hyperparameters
from botorch_ckb.models.kernels import AdditiveMaternKernel
from botorch_ckb.models.laplace import NOISE_FLOOR
from botorch_ckb.models.links import IdentityLink, LogLink
from botorch_ckb.models.pathwise import draw_sample_path
from botorch_ckb.models.predictions import predict_marginals
from tests.helpers import to_tensor
from tests.unit.models.helpers import (
    CPU,
    POINTS,
    TEST_X,
    build_cache,
    build_observations,
    fit_model,
    to_observations,
)


@pytest.mark.parametrize(
    "kernel", [AdditiveMaternKernel([0, 0, 3]), ScaleKernel(MaternKernel(active_dims=[0, 2]))]
)
def test_posterior_with_aggregated_replicates_matches_single_task_gp(kernel):
    data = build_observations(np.random.default_rng(0).integers(30, size=70), sem=0.1)
    dataset, row = aggregate_replicates(data, np.arange(60), None, CPU)
    link, kernel = IdentityLink(center=0.0, scale=1.0), kernel.double().requires_grad_(False)
    model = IncrementalGP(Hyperparameters(link, kernel, 0.05, constant_mean=0.3), dataset)
    if not isinstance(kernel, AdditiveMaternKernel):
        # The evaluator adds a constant 1 to a custom kernel.
        constant_kernel = ConstantKernel().double()
        constant_kernel.constant = to_tensor(1.0)
        kernel = kernel + constant_kernel
    reference = SingleTaskGP(
        to_tensor(POINTS[data.point_index]),
        to_tensor(data.y)[:, None],
        0.01 + NOISE_FLOOR * dataset.count[row, None],
        covar_module=kernel,
        mean_module=ConstantMean().double().initialize(constant=0.3),
        outcome_transform=None,
    )
    assert len(dataset.X) <= 30
    for X in (TEST_X, TEST_X.view(5, 2, 3)):
        actual, expected = model.posterior(X).distribution, reference.posterior(X).distribution
        torch.testing.assert_close(actual.mean, expected.mean)
        torch.testing.assert_close(actual.covariance_matrix, expected.covariance_matrix)
    torch.testing.assert_close(
        predict_marginals(model, TEST_X, [0]), predict_marginals(reference, TEST_X, [0])
    )


def test_condition_on_pending_keeps_mean_and_reduces_variance():
    model = build_cache().fit_surrogate(build_observations(np.arange(12), noise_std=0.01)).model
    mean, variance, _ = model.predict_latent(TEST_X)
    new_mean, new_variance, _ = model.condition_on_pending(TEST_X[:1]).predict_latent(TEST_X)
    torch.testing.assert_close(mean, new_mean)
    assert new_variance[0] < variance[0] / 2


@pytest.mark.parametrize("low_value", [-8.0, -0.4])
def test_fitted_values_with_data_below_link_asymptote_are_not_inflated(low_value):
    """The last two observations follow the last scheduled fit of the hyperparameters."""
    x = np.linspace(1, 0, 33)
    y, cache = np.r_[np.exp(8 * x[:31]), low_value, low_value], build_cache([0], bound=100.0)
    data = to_observations(x[:, None], y)
    link = cache.fit_surrogate(data[:31]).model.link
    assert isinstance(link, LogLink)
    assert link.asymptote > low_value
    assert cache.fit_surrogate(data).fitted_values[:15] == pytest.approx(y[:15], rel=0.15)


def test_drift_model_after_level_shift_updates_distant_points():
    x = np.r_[np.linspace(0, 1, 30), np.linspace(0.4, 0.5, 16)]
    y = np.sin(5 * x) + (np.arange(46) >= 30) + 0.02 * np.random.default_rng(0).normal(size=46)
    model = fit_model(x[:, None], y, np.nan, memory=30)
    X = to_tensor([[0.2], [0.45], [0.7]])
    marginals = predict_marginals(model, X, [0])
    torch.testing.assert_close(marginals.mean, (5 * X).sin() + 1, atol=0.6, rtol=0)
    torch.manual_seed(0)
    samples = torch.stack([draw_sample_path(model, 0)(X) for _ in range(300)])
    torch.testing.assert_close(samples.std(0), marginals.std[:, 0], rtol=0.25, atol=0)
