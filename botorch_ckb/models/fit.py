"""Fits the hyperparameters by penalised quasi-likelihood, and schedules the refits."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from gpytorch.kernels import Kernel
from scipy.optimize import minimize
from threadpoolctl import ThreadpoolController
from torch import Tensor

from botorch_ckb.models.datasets import AggregatedDataset
from botorch_ckb.models.hyperparameters import Hyperparameters
from botorch_ckb.models.kernel_gradients import parameterize_kernel
from botorch_ckb.models.laplace import NOISE_FLOOR, WorkingData, find_posterior_mode, linearize_link
from botorch_ckb.models.links import Link, LogitLink
from botorch_ckb.models.mlls import NegativeLogPosterior
from botorch_ckb.models.priors import VARIANCE_PRIOR
from botorch_ckb.utils.arrays import FloatArray

THREAD_POOLS = ThreadpoolController()


@dataclass(frozen=True)
class FitConfig:
    max_evaluation_count: int = 30
    refit_growth_factor: float = 1.2


CONFIG = FitConfig()


@torch.no_grad()
def fit_hyperparameters(
    kernel: Kernel,
    link: Link,
    dataset: AggregatedDataset,
    initial_dispersion: float,
    prior_dispersion: float,
) -> Hyperparameters:
    """Linearise `link` at the prior's mode, then maximise the working data's marginal posterior.

    The parameters of `kernel` are fitted in place. The result depends only on the arguments.
    """
    parameterization, to_tensor = parameterize_kernel(kernel, dataset.X), dataset.X.new_tensor
    prior = VARIANCE_PRIOR
    means = np.log([prior_dispersion, prior.median, prior.median])
    bounds = np.array([[math.log(NOISE_FLOOR), 3.0]] * 3)
    start = np.append(means, parameterization.initial_values)
    latent = torch.zeros_like(dataset.y)
    if not link.is_linear:
        mean, covariance, *_ = parameterization.compute_moments(to_tensor(start[3:]))
        dispersion = max(initial_dispersion, prior_dispersion)
        if link.is_canonical:
            dispersion = _estimate_dispersion(link, dataset, covariance)
            start[0] = bounds[0] = math.log(dispersion)
        latent, _ = find_posterior_mode(link, dataset, dispersion, mean - mean.mean(), covariance)
    targets, unit_variance, derivative = linearize_link(link, dataset.y, latent)
    # Single precision removes the rounding errors of the user's units, which a fit would amplify.
    working = WorkingData(targets.float().double(), unit_variance.float().double(), derivative)
    compute_loss = NegativeLogPosterior(
        parameterization, dataset, working, means, np.full(3, prior.log_std)
    )
    # L-BFGS-B's first step is the whole gradient, which grows with the number of observations.
    scale = 1 / (2 + float(dataset.count.sum()) / 4)

    def compute_scaled_loss(values: FloatArray) -> tuple[float, FloatArray]:
        loss, gradient = compute_loss(values)
        return scale * loss, scale * gradient

    # SciPy's BLAS threads would contend with torch's. The limit is restored on exit.
    with THREAD_POOLS.limit(limits=1, user_api="blas"):
        values = minimize(
            compute_scaled_loss,
            start,
            jac=True,
            method="L-BFGS-B",
            bounds=np.vstack([bounds, parameterization.bounds]),
            options={"maxfun": CONFIG.max_evaluation_count, "ftol": 2e-4, "gtol": 0.05 * scale},
        ).x
    moments = parameterization.compute_moments(to_tensor(values[3:]))
    return Hyperparameters(
        link,
        kernel.requires_grad_(False),
        math.exp(values[0]),
        constant_mean=-float(moments.mean.mean()),
        drift_rates=to_tensor(values[1:3]).exp() if dataset.age.any() else None,
    )


def _estimate_dispersion(link: Link, dataset: AggregatedDataset, covariance: Tensor) -> float:
    """Return Pearson's estimate, which unlike a Gaussian likelihood does not collapse on ties."""
    if isinstance(link, LogitLink):
        return 1.0
    latent, count = torch.zeros_like(dataset.y), float(dataset.count.sum())
    if not dataset.y.any():
        # With no event so far, one event is assumed to be as large as the bound.
        return count

    def compute_pearson_statistic(latent: Tensor) -> float:
        mean, derivative = link.compute_mean(latent)
        squares = dataset.sum_of_squares + dataset.count * (dataset.y - mean) ** 2
        return float((squares / link.compute_unit_variance(derivative)).sum())

    # All variation is first attributed to noise, and that estimate then counts as one observation.
    initial = compute_pearson_statistic(latent) / max(1, count - 1)
    latent, _ = find_posterior_mode(link, dataset, initial, latent, covariance)
    return (initial + compute_pearson_statistic(latent)) / count


def compute_fit_size(y: FloatArray) -> int:
    """Return the number of leading observations to which the hyperparameters are fitted.

    That is the last size on a geometric schedule, extended to the last observation that was far
    outside the range of all before it.
    """
    size = 1
    while (next_size := max(size + 1, math.floor(size * CONFIG.refit_growth_factor))) <= len(y):
        size = next_size
    while True:
        lower, median, upper = y[:size].min(), np.median(y[:size]), y[:size].max()
        # On the short side of a skewed outcome, a small difference is large on the latent scale.
        below, above = np.minimum([median - lower, upper - median], (upper - lower) / 2)
        out_of_range = np.flatnonzero((y[size:] < lower - below) | (y[size:] > upper + above))
        if not len(out_of_range):
            return size
        size += int(out_of_range[0]) + 1
