"""A kernel's prior moments at fixed points as a function of its parameters, with gradients."""

import math
from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np
import torch
from botorch.optim.utils import get_parameters_and_bounds
from gpytorch.kernels import Kernel
from torch import Tensor
from torch.nn.utils import parameters_to_vector, vector_to_parameters

from botorch_ckb.models.kernels import AdditiveMaternKernel, build_kernel_evaluator
from botorch_ckb.utils.arrays import FloatArray, to_numpy

MAX_PARAMETER_CHANGE = 4.0


class PriorMoments(NamedTuple):
    """`compute_gradient` maps a loss's gradients in `mean` and `covariance` to the
    gradient of that loss plus `penalty`, the negative log prior, in the parameters."""

    mean: Tensor
    covariance: Tensor
    penalty: float
    compute_gradient: Callable[[Tensor, Tensor], Tensor]


class KernelParameterization(Protocol):
    initial_values: FloatArray
    bounds: FloatArray

    def compute_moments(self, values: Tensor) -> PriorMoments:
        """Set the kernel's parameters to `values`, and evaluate it."""


def parameterize_kernel(kernel: Kernel, X: Tensor) -> KernelParameterization:
    if isinstance(kernel, AdditiveMaternKernel):
        return AnalyticParameterization(kernel, X)
    return AutogradParameterization(kernel, X)


class AnalyticParameterization:
    """The default kernel. Its analytic gradient is several times faster than autograd."""

    def __init__(self, kernel: AdditiveMaternKernel, X: Tensor) -> None:
        self.kernel, self.basis = kernel, kernel.compute_basis(X)
        self.prior_precision = kernel.compute_prior_precision()
        self.initial_values = to_numpy(kernel.log_scales).copy()
        self.bounds = self.initial_values[:, None] + [-MAX_PARAMETER_CHANGE, MAX_PARAMETER_CHANGE]

    def compute_moments(self, values: Tensor) -> PriorMoments:
        kernel = self.kernel
        kernel.log_scales.copy_(values)
        evaluator = kernel.build_evaluator()
        inputs, effects = evaluator.scale_basis(self.basis)
        distance = torch.cdist(inputs, inputs)
        additive = effects @ effects.mT
        covariance = evaluator.add_matern(additive, distance)
        deviation = values - kernel.prior_means
        prior_gradient = self.prior_precision @ deviation

        def compute_gradient(mean_gradient: Tensor, covariance_gradient: Tensor) -> Tensor:
            count, column_count = kernel.numeric_count, len(evaluator.effect_scales)
            gradient = 2 * covariance_gradient @ effects
            shared = gradient[:, column_count : column_count + 2]
            gradient[:, :count] += shared[:, :1]
            gradient[:, count : 2 * count] += (
                shared[:, 1:] + kernel.mean_curvature * mean_gradient[:, None]
            )
            effect_gradient = (gradient * effects).sum(0)[:column_count]
            # For Matérn-5/2, dk/d(r²) = −s²·(1 + r)·exp(−r) / 6.
            weights = covariance_gradient * (1 + distance) * (-distance).exp()
            laplacian = weights.sum(1, keepdim=True) * inputs - weights @ inputs
            input_gradient = 2 / 3 * evaluator.interaction_variance * (inputs * laplacian).sum(0)
            interaction_gradient = 2 * (covariance_gradient * (covariance - additive)).sum()
            return prior_gradient + kernel.sum_by_parameter(
                input_gradient, effect_gradient, interaction_gradient
            )

        mean = evaluator.compute_mean((inputs, effects))
        return PriorMoments(
            mean, covariance, float(deviation @ prior_gradient) / 2, compute_gradient
        )


class AutogradParameterization:
    """Any other GPyTorch kernel. Its parameters that require a gradient are fitted."""

    def __init__(self, kernel: Kernel, X: Tensor) -> None:
        self.kernel, self.X = kernel, X
        parameters, constraints = get_parameters_and_bounds(kernel, requires_grad=True)
        # The placeholder keeps the vector defined for a kernel with no trainable parameter.
        self.parameters = [*parameters.values(), X.new_zeros(1, requires_grad=True)]
        self.initial_values = to_numpy(parameters_to_vector(self.parameters)).copy()
        limits = [
            [
                to_numpy(torch.as_tensor(limit).expand_as(parameter)).ravel()
                for limit in constraints.get(name, (-math.inf, math.inf))
            ]
            for name, parameter in zip([*parameters, ""], self.parameters, strict=True)
        ]
        changes = np.array([[-MAX_PARAMETER_CHANGE], [MAX_PARAMETER_CHANGE]])
        self.bounds = (self.initial_values + changes).clip(*np.hstack(limits)).T

    @torch.enable_grad()
    def compute_moments(self, values: Tensor) -> PriorMoments:
        vector_to_parameters(values.clone(), self.parameters)
        evaluator, priors = build_kernel_evaluator(self.kernel), list(self.kernel.named_priors())
        features = evaluator.compute_features(self.X)
        covariance = evaluator.compute_covariance(features, features)
        change = parameters_to_vector(self.parameters) - values.new_tensor(self.initial_values)
        # A kernel with no prior would overfit a few points, so it is tied to its initial values.
        penalty = (0.0 if priors else 0.5) * change.square().sum()
        for _, module, prior, get_value, _ in priors:
            penalty = penalty - prior.log_prob(get_value(module)).sum()

        @torch.enable_grad()
        def compute_gradient(mean_gradient: Tensor, covariance_gradient: Tensor) -> Tensor:
            loss = (covariance * covariance_gradient).sum() + penalty
            return parameters_to_vector(torch.autograd.grad(loss, self.parameters))

        mean = evaluator.compute_mean(features)
        return PriorMoments(mean, covariance.detach(), penalty.item(), compute_gradient)
