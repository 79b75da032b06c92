import numpy as np
import pytest
from gpytorch.kernels import MaternKernel, ScaleKernel
from gpytorch.priors import GammaPrior

from botorch_ckb.models.datasets import aggregate_replicates
from botorch_ckb.models.kernel_gradients import AnalyticParameterization, AutogradParameterization
from botorch_ckb.models.kernels import AdditiveMaternKernel
from botorch_ckb.models.laplace import linearize_link
from botorch_ckb.models.links import LogLink
from botorch_ckb.models.mlls import NegativeLogPosterior
from tests.unit.models.helpers import CPU, POINTS, to_observations


def parameterize_additive_kernel(X):
    return AnalyticParameterization(AdditiveMaternKernel([0, 0, 3], mean_curvature=-1.0), X)


def parameterize_additive_kernel_with_trend(X):
    kernel = AdditiveMaternKernel([0, 0, 3])
    kernel.fit_trend(X, X.sum(1))
    return AnalyticParameterization(kernel, X)


def parameterize_custom_kernel(X):
    return AutogradParameterization(ScaleKernel(MaternKernel(ard_num_dims=3)).double(), X)


def parameterize_custom_kernel_with_prior(X):
    kernel = MaternKernel(active_dims=[0, 2], lengthscale_prior=GammaPrior(3.0, 6.0))
    return AutogradParameterization(kernel.double(), X)


def compute_central_differences(compute_loss, values, step=1e-4):
    return [
        (compute_loss(values + offset)[0] - compute_loss(values - offset)[0]) / (2 * step)
        for offset in step * np.eye(len(values))
    ]


@pytest.mark.parametrize(
    "parameterize",
    [
        parameterize_additive_kernel,
        parameterize_additive_kernel_with_trend,
        parameterize_custom_kernel,
        parameterize_custom_kernel_with_prior,
    ],
)
@pytest.mark.parametrize(
    ("point_count", "sem", "memory"),
    [
        pytest.param(24, [np.nan], None, id="distinct"),
        pytest.param(9, [np.nan], None, id="replicates"),
        pytest.param(24, [0.05], None, id="known_sem"),
        pytest.param(24, [np.nan], 20, id="drift"),
        pytest.param(9, [0.05, np.nan], 20, id="combined"),
    ],
)
def test_negative_log_posterior_gradient_matches_finite_differences(
    point_count, sem, memory, parameterize
):
    rng = np.random.default_rng(0)
    data = to_observations(POINTS, rng.random(24), sem, np.arange(24) % point_count)
    dataset, _ = aggregate_replicates(data, np.arange(len(POINTS)), memory, CPU)
    working = linearize_link(LogLink(asymptote=-0.5, amplitude=1.0), dataset.y, dataset.X[:, 0] / 2)
    kernel, prior_means = parameterize(dataset.X), np.array([-2, -1.5, -1])
    compute_loss = NegativeLogPosterior(kernel, dataset, working, prior_means, np.full(3, 2.5))
    # The kernel's parameters are perturbed, so that the gradient of their prior is not 0.
    values = np.r_[prior_means + np.array([0.4, 0, 0]), kernel.initial_values]
    values[3:] += rng.normal(0, 0.3, len(values) - 3)
    _, gradient = compute_loss(values)
    expected = compute_central_differences(compute_loss, values)
    assert gradient == pytest.approx(expected, rel=1e-5, abs=1e-6)
    assert np.count_nonzero(gradient[1:3]) == (2 if memory else 0)
