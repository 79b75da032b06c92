import numpy as np
import pytest
import torch

from botorch_ckb.models import laplace
from botorch_ckb.models.datasets import aggregate_replicates
from botorch_ckb.models.kernels import AdditiveMaternKernel, compute_kernel_matrix
from botorch_ckb.models.links import IdentityLink, LogitLink, LogLink, PoissonLink
from tests.unit.models.helpers import CPU, POINTS, to_observations

DISPERSION = 0.8

# Each case is a link, a sampler of outcomes for x in [0, 1], and the variance function V(μ).
LINK_CASES = {
    "identity": (IdentityLink(center=1.0, scale=2.0), lambda rng, x: rng.normal(x), lambda mean: 4),
    "log": (
        LogLink(asymptote=-1.0, amplitude=2.0, rate=0.7),
        lambda rng, x: rng.lognormal(x) - 1,
        lambda mean: (0.7 * (mean + 1)) ** 2,
    ),
    "negated_log": (
        LogLink(asymptote=0.0, amplitude=-2.0, rate=-0.7),
        lambda rng, x: -rng.lognormal(x),
        lambda mean: (0.7 * mean) ** 2,
    ),
    "poisson": (
        PoissonLink(amplitude=1.5),
        lambda rng, x: rng.poisson(3 * x),
        lambda mean: 1.5 * mean,
    ),
    "logit": (
        LogitLink(center=-0.5),
        lambda rng, x: rng.binomial(1, x),
        lambda mean: mean * (1 - mean),
    ),
    "negated_logit": (
        LogitLink(center=0.5, offset=-1.0),
        lambda rng, x: -rng.binomial(1, x),
        lambda mean: -mean * (1 + mean),
    ),
}


@pytest.mark.parametrize("case", LINK_CASES)
def test_find_posterior_mode_for_each_link_solves_quasi_score_equations(case, monkeypatch):
    link, sample_outcome, compute_variance = LINK_CASES[case]
    rng = np.random.default_rng(0)
    point_index = rng.integers(30, size=70)
    y = sample_outcome(rng, POINTS[point_index, 0]).astype(float)
    data = to_observations(POINTS, y, point_index=point_index)
    dataset, _ = aggregate_replicates(data, np.arange(len(POINTS)), None, CPU)
    covariance = compute_kernel_matrix(AdditiveMaternKernel([0, 0, 3]), dataset.X)
    prior_mean = 0.3 * dataset.X[:, 1]
    arguments = (link, dataset, DISPERSION, prior_mean, covariance)
    default_latent, _ = laplace.find_posterior_mode(*arguments)
    monkeypatch.setattr(laplace, "TOLERANCE", 1e-9)
    latent, alpha = laplace.find_posterior_mode(*arguments)

    mean, derivative = link.compute_mean(latent)
    score = dataset.count * (dataset.y - mean) * derivative / (DISPERSION * compute_variance(mean))
    torch.testing.assert_close(alpha, score, atol=1e-4, rtol=0)
    torch.testing.assert_close(latent, prior_mean + covariance @ alpha)
    torch.testing.assert_close(default_latent, latent, atol=0.05, rtol=0)
