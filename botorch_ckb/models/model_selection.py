"""Builds an outcome's kernel, link and prior scale from its observations, and fits them."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from gpytorch.kernels import Kernel
from torch import Tensor

from botorch_ckb.models.datasets import Observations, aggregate_replicates, select_subset
from botorch_ckb.models.fit import fit_hyperparameters
from botorch_ckb.models.hyperparameters import Hyperparameters, add_drift
from botorch_ckb.models.kernels import (
    AdditiveMaternKernel,
    compute_kernel_matrix,
    compute_sample_variance,
)
from botorch_ckb.models.link_selection import find_canonical_link, select_link
from botorch_ckb.models.links import Link, LogitLink
from botorch_ckb.models.priors import KERNEL_PRIOR, VARIANCE_PRIOR, OutcomePrior
from botorch_ckb.models.surrogate import ModelFactory
from botorch_ckb.utils.arrays import FloatArray, IndexArray, to_numpy

MAX_FIT_ROWS = 200  # bounds the time of a fit


@dataclass(frozen=True)
class ModelSpec:
    category_counts: Sequence[int]
    device: torch.device
    kernel: Kernel | None = None
    factory: ModelFactory | None = None
    memory: float | None = None

    @property
    def is_custom(self) -> bool:
        return self.kernel is not None or self.factory is not None


def select_hyperparameters(
    data: Observations,
    spec: ModelSpec,
    prior: OutcomePrior,
    input_bounds: FloatArray,
    support: tuple[float, float],
) -> Hyperparameters:
    """`input_bounds` and `support` cover all observations, of which `data` has the first."""
    dataset, _ = aggregate_replicates(data, np.arange(len(data.X)), spec.memory, spec.device)
    dataset = dataset[select_subset(to_numpy(dataset.X), MAX_FIT_ROWS)]
    kernel, to_tensor = _build_kernel(data, spec, prior, input_bounds), dataset.X.new_tensor
    sample = data[rows := _select_distinct_observations(data)]
    covariance = compute_kernel_matrix(kernel, to_tensor(data.X[sample.point_index]))
    if spec.memory:
        # Without a drift term, a shift in level would be attributed to the link's curvature.
        ages = to_tensor((len(data) - 1 - rows) / spec.memory)
        covariance = add_drift(covariance, to_tensor([1.0, 0.0]), ages, ages)
    link, noise_fraction = select_link(to_tensor(sample.y), covariance, prior, support)
    prior_dispersion = VARIANCE_PRIOR.median
    canonical = find_canonical_link(data, prior)
    # The zeros of a nearly noise-free cost are part of its shape, not a point mass of its noise.
    if isinstance(canonical, LogitLink) or (canonical and noise_fraction > 2 * prior_dispersion):
        link = canonical
    elif isinstance(kernel, AdditiveMaternKernel) and len(dataset.X) > 1:
        is_noisy_cost = prior.bound is not None and noise_fraction >= 0.5
        prior_dispersion = _scale_prior(kernel, link, dataset.X, is_noisy_cost)
    return fit_hyperparameters(kernel, link, dataset, noise_fraction, prior_dispersion)


def _build_kernel(
    data: Observations, spec: ModelSpec, prior: OutcomePrior, input_bounds: FloatArray
) -> Kernel:
    if spec.kernel is not None:
        return copy.deepcopy(spec.kernel).to(spec.device, torch.double)
    # A linear prior mean would send trials to the corners, and never between them.
    mean_curvature = -1.0 if prior.is_objective else 0.0
    kernel = AdditiveMaternKernel(
        spec.category_counts, torch.as_tensor(input_bounds), mean_curvature
    )
    rows = np.flatnonzero(~np.isnan(data.trend))[-MAX_FIT_ROWS:]
    kernel.fit_trend(*map(torch.as_tensor, (data.X[data.point_index[rows]], data.trend[rows])))
    return kernel.to(spec.device)


def _scale_prior(kernel: AdditiveMaternKernel, link: Link, X: Tensor, is_noisy_cost: bool) -> float:
    """Make the prior explain the latent variance of 1 at `X`, and return the part left as noise.

    If the points are clustered, the variance over the whole space is much larger than 1. A cost
    with a natural zero has a natural scale too, which keeps its noise from being taken as signal.
    """
    variance = compute_sample_variance(compute_kernel_matrix(kernel, X)) + VARIANCE_PRIOR.median
    factor = 1 / variance
    if is_noisy_cost and 0 in link.support:
        mean, derivative = link.compute_mean(X.new_zeros(1))
        factor = min(
            factor, float(KERNEL_PRIOR.max_relative_std * mean / derivative) ** 2 or factor
        )
    kernel.scale_prior(factor)
    return max(VARIANCE_PRIOR.median, 1 - factor * variance)


def _select_distinct_observations(data: Observations) -> IndexArray:
    """Select a subset that has both extremes, and no repeated pair of a point and a value."""
    _, distinct = np.unique(np.c_[data.point_index, data.y], axis=0, return_index=True)
    ranks = np.linspace(0, len(distinct) - 1, MAX_FIT_ROWS // 2).round().astype(int)
    return np.union1d(np.sort(distinct)[ranks], [data.y.argmin(), data.y.argmax()])
