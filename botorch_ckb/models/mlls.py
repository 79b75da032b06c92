"""The negative log posterior of the hyperparameters, given Gaussian working data."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from linear_operator.utils.cholesky import psd_safe_cholesky
from torch import Tensor

from botorch_ckb.models.datasets import AggregatedDataset
from botorch_ckb.models.hyperparameters import add_drift
from botorch_ckb.models.kernel_gradients import KernelParameterization
from botorch_ckb.models.laplace import NOISE_FLOOR, WorkingData
from botorch_ckb.utils.arrays import FloatArray, to_numpy


@dataclass(frozen=True)
class NegativeLogPosterior:
    """A function of the logarithms of the dispersion and the two drift rates, then the kernel's
    parameters. `prior_means` and `prior_stds` define normal priors of the first three."""

    kernel: KernelParameterization
    dataset: AggregatedDataset
    working: WorkingData
    prior_means: FloatArray
    prior_stds: FloatArray

    def __call__(self, values: FloatArray) -> tuple[float, FloatArray]:
        """Return the loss up to a constant, and its gradient."""
        dataset, working = self.dataset, self.working
        _, log_drift_rates, kernel_values = dataset.y.new_tensor(values).tensor_split([1, 3])
        dispersion, drift_rates = math.exp(values[0]), log_drift_rates.exp()
        moments = self.kernel.compute_moments(kernel_values)
        residual = working.targets - moments.mean + moments.mean.mean()
        shared_age = self._shared_age
        rates = None if shared_age is None else drift_rates
        covariance = add_drift(moments.covariance, rates, dataset.age, dataset.age)
        factor = psd_safe_cholesky(covariance + working.compute_noise(dataset, dispersion).diag())
        inverse = torch.cholesky_inverse(factor)
        alpha = inverse @ residual
        loss = residual @ alpha / 2 + factor.diagonal().log().sum()

        covariance_gradient = torch.addr(inverse, alpha, alpha, beta=0.5, alpha=-0.5)
        variance_gradient = covariance_gradient.diagonal() * self._noise_weights
        # Replicates measure the noise directly, through their sum of squares.
        degrees, sum_of_squares = self._replicates
        variance = working.unit_variance * dispersion + NOISE_FLOOR
        loss += (degrees @ variance.log() + (sum_of_squares / variance).sum()) / 2
        variance_gradient += (degrees - sum_of_squares / variance) / (2 * variance)
        drift_gradient = torch.zeros_like(drift_rates)
        if shared_age is not None:
            weighted = covariance_gradient * shared_age
            drift_gradient = torch.stack([weighted.sum(), (weighted * moments.covariance).sum()])
            covariance_gradient = covariance_gradient + drift_rates[1] * weighted
        mean_gradient = alpha.mean() - alpha
        parts = [
            (variance_gradient @ working.unit_variance * dispersion)[None],
            drift_gradient * drift_rates,
            moments.compute_gradient(mean_gradient, covariance_gradient),
        ]
        gradient = to_numpy(torch.cat(parts))
        z_scores = (values[:3] - self.prior_means) / self.prior_stds
        gradient[:3] += z_scores / self.prior_stds
        return float(loss) + moments.penalty + float(np.sum(z_scores**2)) / 2, gradient

    @cached_property
    def _shared_age(self) -> Tensor | None:
        age = self.dataset.age
        return torch.minimum(age[:, None], age) if age.any() else None

    @cached_property
    def _noise_weights(self) -> Tensor:
        return self.dataset.unknown_variance_count / self.dataset.count**2

    @cached_property
    def _replicates(self) -> tuple[Tensor, Tensor]:
        """The degrees of freedom and latent sum of squares of the rows with unknown noise."""
        dataset = self.dataset
        fraction = dataset.unknown_variance_count / dataset.count
        sum_of_squares = dataset.sum_of_squares / self.working.derivative**2
        return fraction * (dataset.count - 1), fraction * sum_of_squares
