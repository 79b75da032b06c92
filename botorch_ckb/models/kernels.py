"""The default kernel, and evaluation of any GPyTorch kernel without its lazy wrapper."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from gpytorch.kernels import Kernel
from linear_operator import LinearOperator, to_dense
from linear_operator.operators import MatmulLinearOperator
from torch import Tensor

from botorch_ckb.models.priors import KERNEL_PRIOR

type Features = tuple[Tensor, ...]
"""Points after the first stage of a kernel's evaluation. Each tensor has one row for each point."""

FIRST_HALF_PERIOD_COUNT = 3  # the linear and quadratic terms replace the first two


class AdditiveMaternKernel(Kernel):
    """A functional ANOVA kernel: a constant, a main effect for each input, and a Matérn-5/2 term.

    A numeric input has a quadratic main effect with small Fourier terms. A categorical input,
    given as an index, has one effect for each category, and equidistant categories. Slopes and
    curvatures are correlated across inputs. Unlike a stationary kernel, main effects extrapolate
    from a few trials to the whole space.

    `log_scales` holds d lengthscales, d main-effect scales, the scales of the linear, quadratic
    and Fourier terms, and the Matérn term's scale.

    Args:
        category_counts: Each input's number of categories, or 0 if it is numeric.
        bounds: The `2 x d` range of the inputs. The default is the unit cube.
        mean_curvature: The prior mean of the quadratic terms, in their standard deviations.
    """

    trend_weights: Tensor

    def __init__(
        self,
        category_counts: Sequence[int],
        bounds: Tensor | None = None,
        mean_curvature: float = 0.0,
    ) -> None:
        super().__init__()
        self.dim = dim = len(category_counts)
        numeric = [i for i, count in enumerate(category_counts) if not count]
        levels = [(i, level) for i, count in enumerate(category_counts) for level in range(count)]
        self.numeric_count, self.mean_curvature = len(numeric), mean_curvature
        lower, upper = torch.tensor([[0.0] * dim, [1.0] * dim]) if bounds is None else bounds
        prior = KERNEL_PRIOR
        lengthscale = prior.lengthscale * dim**prior.lengthscale_exponent
        medians = torch.tensor(
            [
                *(
                    prior.category_lengthscale if count else lengthscale
                    for count in category_counts
                ),
                *(
                    1.0 if count else prior.effect_scale / math.sqrt(dim)
                    for count in category_counts
                ),
                *(1.0, prior.effect_scale, prior.fourier_scale, prior.effect_scale),
            ],
            dtype=torch.double,
        )
        log_stds, is_amplitude = torch.full_like(medians, prior.log_std), torch.zeros_like(medians)
        log_stds[-2] *= 2
        is_amplitude[dim : 2 * dim] = is_amplitude[-1] = 1.0
        half_periods = torch.arange(FIRST_HALF_PERIOD_COUNT, prior.max_half_periods + 1).double()
        fourier_weights = (FIRST_HALF_PERIOD_COUNT / half_periods).square().repeat(2)
        basis_groups = torch.tensor([0, 1] + [2] * len(fourier_weights))
        for name, values in {
            # Inputs expand to one column for each numeric input, then one for each category.
            "input_indices": torch.tensor(numeric + [i for i, _ in levels]),
            "levels": torch.tensor([level for _, level in levels]),
            "lower": lower[numeric].double(),
            "ranges": (upper - lower)[numeric].double(),
            "frequencies": math.pi * half_periods,
            "basis_groups": basis_groups,
            "basis_weights": torch.cat([medians.new_ones(2), fourier_weights]),
            "trend_weights": medians.new_zeros(len(basis_groups) * len(numeric) + len(levels)),
            "log_scales": medians.log(),
            "prior_means": medians.log(),
            "prior_stds": log_stds,
            "is_amplitude": is_amplitude,
        }.items():
            self.register_buffer(name, values)

    def compute_prior_precision(self) -> Tensor:
        """Return the inverse covariance of `log_scales`, in which the amplitudes share a factor."""
        loadings = KERNEL_PRIOR.output_log_std * self.is_amplitude
        return torch.linalg.inv(self.prior_stds.square().diag() + loadings.outer(loadings))

    def scale_prior(self, factor: float) -> None:
        """Multiply the variance of each term but the constant by `factor`, and its prior too."""
        self.log_scales += self.is_amplitude * math.log(factor) / 2
        self.prior_means.copy_(self.log_scales)
        self.trend_weights *= math.sqrt(factor)

    def fit_trend(self, X: Tensor, y: Tensor) -> None:
        """Expect the function to increase with the linear and categorical effects of `y` at `X`."""
        if len(y) < 2 or y.min() == y.max():
            return
        # These are the variances of those basis functions over the whole space.
        variances = torch.zeros_like(self.trend_weights)
        variances[: self.numeric_count] = 1 / 3
        counts = torch.bincount(self.input_indices)[self.input_indices[self.numeric_count :]]
        variances[len(variances) - len(self.levels) :] = 1 / counts
        basis = self.compute_basis(X)[1] * (variances > 0)
        basis = basis - basis.mean(0)
        gram = basis @ basis.mT
        gram.diagonal().add_(KERNEL_PRIOR.trend_ridge)
        weights = torch.linalg.solve(gram, ((y - y.mean()) / y.std()).float().double()) @ basis
        std = (variances @ weights.square()).sqrt().clamp_min(1e-9)
        self.trend_weights = KERNEL_PRIOR.trend_scale * weights / std

    def compute_basis(self, X: Tensor) -> Features:
        """Return the Matérn term's inputs and the main effects' basis functions, both unscaled."""
        one_hot = []
        if len(self.levels):
            sizes = [self.numeric_count, len(self.levels)]
            X, categories = X.index_select(-1, self.input_indices).split(sizes, -1)
            one_hot.append((categories == self.levels).to(X))
        X = (X - self.lower) / self.ranges
        t = 2 * X - 1
        angles = (self.frequencies[:, None] * X[..., None, :]).flatten(-2)
        basis = torch.cat([t, 1.5 * t * t - 0.5, angles.cos(), angles.sin(), *one_hot], -1)
        return torch.cat([X, *one_hot], -1) if one_hot else X, basis

    def build_evaluator(self) -> AdditiveMaternEvaluator:
        sizes = [self.dim, self.dim, 3, 1]
        lengthscales, effects, groups, interaction = self.log_scales.exp().split(sizes)
        effects, count = effects[self.input_indices], self.numeric_count
        numeric_scales = torch.outer(
            groups[self.basis_groups] * self.basis_weights, effects[:count]
        )
        return AdditiveMaternEvaluator(
            self,
            math.sqrt(5) / lengthscales[self.input_indices],
            torch.cat([numeric_scales.flatten(), effects[count:]]),
            interaction**2,
        )

    def sum_by_parameter(self, by_input: Tensor, by_effect: Tensor, interaction: Tensor) -> Tensor:
        """Convert gradients in the columns' log scales to a gradient in `log_scales`."""
        shape, dim = (len(self.basis_groups), self.numeric_count), self.dim
        numeric, categorical = by_effect.split([math.prod(shape), len(self.levels)])
        indices = [self.input_indices, dim + self.input_indices, 2 * dim + self.basis_groups]
        values = [by_input, numeric.view(shape).sum(0), categorical, numeric.view(shape).sum(1)]
        gradient = torch.zeros_like(self.log_scales)
        gradient[-1] = interaction
        return gradient.index_add_(0, torch.cat(indices), torch.cat(values))

    def forward(self, x1: Tensor, x2: Tensor, diag: bool = False, **params: Any) -> Tensor:
        evaluator = self.build_evaluator()
        first = evaluator.compute_features(x1)
        second = first if x2 is x1 else evaluator.compute_features(x2)
        if not diag:
            return evaluator.compute_covariance(first, second)
        distance = torch.linalg.vector_norm(first[0] - second[0], dim=-1)
        return evaluator.add_matern((first[1] * second[1]).sum(-1), distance)


@dataclass(frozen=True)
class AdditiveMaternEvaluator:
    """An `AdditiveMaternKernel` at fixed parameters, evaluated in two stages to cache features."""

    kernel: AdditiveMaternKernel
    inverse_lengthscales: Tensor
    effect_scales: Tensor
    interaction_variance: Tensor

    def scale_basis(self, basis: Features) -> Features:
        """Return the Matérn term's inputs, and the effects.

        The main effects are followed by the shared slope and curvature, a constant, and the trend.
        """
        effects, count = basis[1] * self.effect_scales, self.kernel.numeric_count
        shared = effects[..., : 2 * count].unflatten(-1, (2, count)).sum(-1)
        trend = basis[1] @ self.kernel.trend_weights[:, None]
        effects = torch.cat([effects, shared, torch.ones_like(trend), trend], -1)
        return basis[0] * self.inverse_lengthscales, effects

    def compute_features(self, X: Tensor) -> Features:
        return self.scale_basis(self.kernel.compute_basis(X))

    def compute_covariance(self, first: Features, second: Features) -> Tensor:
        return self.add_matern(first[1] @ second[1].mT, torch.cdist(first[0], second[0]))

    def build_lazy_covariance(self, X: Tensor) -> LinearOperator:
        return self.kernel(X)

    def compute_variance(self, features: Features) -> Tensor:
        return features[1].square().sum(-1) + self.interaction_variance

    def compute_mean(self, features: Features) -> Tensor:
        curvature, _, trend = features[1][..., -3:].unbind(-1)
        return self.kernel.mean_curvature * curvature + trend

    def add_matern(self, covariance: Tensor, distance: Tensor) -> Tensor:
        polynomial = torch.addcmul(distance + 1, distance, distance, value=1 / 3)
        decay = torch.exp(self.interaction_variance.log() - distance)
        return torch.addcmul(covariance, decay, polynomial)


@dataclass(frozen=True)
class GPyTorchKernelEvaluator:
    """Evaluates any other kernel, plus a constant for the unknown mean, in the same way."""

    kernel: Kernel

    def compute_features(self, X: Tensor) -> Features:
        return (X if self.kernel.active_dims is None else X[..., self.kernel.active_dims],)

    def compute_covariance(self, first: Features, second: Features) -> Tensor:
        return 1 + to_dense(self.kernel.forward(*first, *second))

    def build_lazy_covariance(self, X: Tensor) -> LinearOperator:
        ones = torch.ones_like(X[..., :1])
        return self.kernel(X) + MatmulLinearOperator(ones, ones.mT)

    def compute_variance(self, features: Features) -> Tensor:
        return 1 + to_dense(self.kernel.forward(*features, *features, diag=True))

    def compute_mean(self, features: Features) -> Tensor:
        return features[0].new_zeros(features[0].shape[:-1])


type KernelEvaluator = AdditiveMaternEvaluator | GPyTorchKernelEvaluator


def build_kernel_evaluator(kernel: Kernel) -> KernelEvaluator:
    if isinstance(kernel, AdditiveMaternKernel):
        return kernel.build_evaluator()
    return GPyTorchKernelEvaluator(kernel)


def compute_kernel_matrix(kernel: Kernel, X: Tensor) -> Tensor:
    evaluator = build_kernel_evaluator(kernel)
    features = evaluator.compute_features(X)
    return evaluator.compute_covariance(features, features)


def compute_sample_variance(covariance: Tensor) -> float:
    """Return the expected sample variance of a vector with this `covariance`."""
    count = len(covariance)
    return float(covariance.trace() - covariance.sum() / count) / max(1, count - 1)
