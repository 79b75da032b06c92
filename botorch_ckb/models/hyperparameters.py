"""The fitted hyperparameters of the built-in GP."""

from dataclasses import dataclass

import torch
from gpytorch.kernels import Kernel
from torch import Tensor

from botorch_ckb.models.links import Link


@dataclass(frozen=True)
class Hyperparameters:
    """The link, and the prior of the latent GP.

    Attributes:
        dispersion: The factor on the link's variance function.
        constant_mean: The prior mean is this plus the kernel's own mean function.
        drift_rates: The variance that one `memory` of time adds to the level, and the fraction of
            the kernel that it adds to the shape. None for a stationary outcome.
    """

    link: Link
    kernel: Kernel
    dispersion: float
    constant_mean: float = 0.0
    drift_rates: Tensor | None = None


def add_drift(
    covariance: Tensor, drift_rates: Tensor | None, row_ages: Tensor, column_ages: Tensor
) -> Tensor:
    """Add the covariance of a random walk between each observation's time and the present."""
    if drift_rates is None:
        return covariance
    level_rate, shape_rate = drift_rates
    shared_age = torch.minimum(row_ages[:, None], column_ages)
    return covariance + shared_age * (level_rate + shape_rate * covariance)
