import numpy as np
import torch

from botorch_ckb.models.kernels import AdditiveMaternKernel
from botorch_ckb.models.predictions import predict_marginals
from tests.helpers import to_tensor
from tests.unit.models.helpers import POINTS, evaluate_sines, fit_model


def test_scale_prior_with_trend_scales_every_term_but_the_constant():
    X, kernel = to_tensor(POINTS[:8]), AdditiveMaternKernel([0, 0, 3])
    kernel.fit_trend(X, X[:, 0])
    covariance = kernel.forward(X, X)
    kernel.scale_prior(4.0)
    torch.testing.assert_close(kernel.forward(X, X) - 1, 4 * (covariance - 1))


def test_fit_clustered_points_increase_distant_std():
    def compute_corner_std(cluster_width):
        X = 0.5 + cluster_width * (POINTS[:6, :2] - 0.5)
        model = fit_model(X, evaluate_sines(POINTS[:6, :2]), 0)
        return predict_marginals(model, to_tensor([[1, 1]]), [0]).std

    assert compute_corner_std(0.3) > 1.5 * compute_corner_std(1.0)


def test_kernel_shared_slope_extends_to_unvaried_input():
    X = np.vstack([np.full(6, 0.5), 0.5 + 0.3 * np.eye(6)[:5]])
    endpoints = to_tensor(np.c_[X[[0, 0], :5], [0.2, 0.8]])
    low, high = predict_marginals(fit_model(X, X.sum(1), 0), endpoints, [0]).mean
    assert high - low > 0.05  # independent slopes would give 0


def test_kernel_shared_curvature_extends_to_unvaried_input():
    X = np.c_[np.random.default_rng(0).random((20, 4)), np.full(20, 0.5)]
    model = fit_model(X, (X**2).sum(1), 0, bound=2.0)
    line = to_tensor(np.c_[X[[0, 0, 0], :4], [0.1, 0.5, 0.9]])
    low, middle, high = predict_marginals(model, line, [0]).mean
    assert (low + high) / 2 - middle > 0.05  # independent curvatures would give less than 0
