"""The Laplace approximation of the latent posterior, by iteratively reweighted least squares."""

import math
from typing import NamedTuple

import torch
from linear_operator.utils.cholesky import psd_safe_cholesky
from torch import Tensor

from botorch_ckb.models.datasets import AggregatedDataset
from botorch_ckb.models.links import Link

NOISE_FLOOR = 1e-6
MAX_ITERATION_COUNT = 20
TOLERANCE = 0.05


class WorkingData(NamedTuple):
    """The Gaussian pseudo-observations of η that match the quasi-likelihood at one value of η.

    Attributes:
        targets: η + (y − μ) / h′(η).
        unit_variance: One observation's variance on the latent scale, for a dispersion of 1.
        derivative: h′(η).
    """

    targets: Tensor
    unit_variance: Tensor
    derivative: Tensor

    def compute_noise(self, dataset: AggregatedDataset, dispersion: float) -> Tensor:
        """Return the variance of each row's target."""
        known = dataset.known_variance_sum / self.derivative**2
        total = known + dataset.unknown_variance_count * self.unit_variance * dispersion
        return total / dataset.count**2 + NOISE_FLOOR


def linearize_link(link: Link, y: Tensor, latent: Tensor) -> WorkingData:
    mean, derivative = link.compute_mean(latent)
    unit_variance = link.compute_unit_variance(derivative) / derivative**2
    return WorkingData(
        latent + (link.clip_observations(y) - mean) / derivative, unit_variance, derivative
    )


def find_posterior_mode(
    link: Link, dataset: AggregatedDataset, dispersion: float, mean: Tensor, covariance: Tensor
) -> tuple[Tensor, Tensor]:
    """Solve the quasi-score equations, given the prior's moments at `dataset.X`.

    Returns:
        The mode η, and K⁻¹·(η − `mean`).
    """
    observed = link.compute_latent(dataset.y)
    latent = torch.where(observed.isfinite(), observed, 0.0)
    alpha = torch.zeros_like(latent)
    for iteration in range(MAX_ITERATION_COUNT):
        working = linearize_link(link, dataset.y, latent)
        residual = working.targets - latent
        weight = link.compute_information_ratio(residual)
        noise, targets = (
            working.compute_noise(dataset, dispersion) / weight,
            latent + residual / weight,
        )
        factor = psd_safe_cholesky(covariance + noise.diag())
        solution = torch.cholesky_solve((targets - mean)[:, None], factor)[:, 0]
        change = targets - noise * solution - latent
        largest_change = abs(link.rate) * float(change.abs().max())
        # The damped Newton step converges for these likelihoods without a line search.
        step_size = (
            1.0
            if iteration == 0 or largest_change < 1
            else math.log1p(largest_change) / largest_change
        )
        latent = latent + step_size * change
        alpha = alpha.lerp(solution, step_size)
        if largest_change < TOLERANCE:
            break
    return latent, alpha
