"""Posterior sample paths, for Thompson sampling."""

import math
from collections.abc import Callable
from functools import partial

import torch
from botorch.exceptions import UnsupportedError
from botorch.models import SingleTaskGP
from botorch.models.model import Model
from botorch.sampling.pathwise import draw_kernel_feature_paths, draw_matheron_paths
from botorch.sampling.pathwise.features import gen_kernel_features
from botorch.utils.transforms import is_ensemble
from gpytorch.kernels import Kernel, MaternKernel, RBFKernel, ScaleKernel
from gpytorch.likelihoods.noise_models import FixedGaussianNoise, HomoskedasticNoise
from torch import Tensor

from botorch_ckb.models.gp_regression import IncrementalGP
from botorch_ckb.models.kernels import AdditiveMaternKernel
from botorch_ckb.models.predictions import get_submodel

type SamplePath = Callable[[Tensor], Tensor]
"""Maps `n x d` points to `n` values."""

FREQUENCY_COUNT = 256


def draw_sample_path(model: Model, output_index: int, arms: Tensor | None = None) -> SamplePath:
    """Draw one output from the posterior, using torch's global generator.

    With `arms`, a model that has no sample paths is sampled jointly at those points.
    """
    model, output_index = get_submodel(model, output_index)
    unsupported_reason = _get_unsupported_reason(model)
    if unsupported_reason is None and isinstance(model, IncrementalGP):
        return _draw_matheron_path(model)
    if unsupported_reason is None:
        single = model if model.num_outputs == 1 else model.subset_output([output_index])
        targets = single.train_targets
        # BoTorch's default weights are Sobol points, whose set-up is slower than the draw.
        draw_weights = partial(torch.randn, dtype=targets.dtype, device=targets.device)
        draw_prior = partial(draw_kernel_feature_paths, weight_generator=draw_weights)
        return draw_matheron_paths(single.eval(), torch.Size(), prior_sampler=draw_prior)
    if arms is not None:
        return _draw_joint_sample(model, output_index, arms)
    raise UnsupportedError(
        f"Thompson sampling cannot draw a sample path from {type(model).__name__}: "
        f"{unsupported_reason}. Use UCB or randomized UCB, which work with any model."
    )


def _get_unsupported_reason(model: Model) -> str | None:
    """Return why a pathwise sample would be wrong. BoTorch's sampler does not detect every case."""
    if not isinstance(model, SingleTaskGP | IncrementalGP) or is_ensemble(model):
        return "expected a SingleTaskGP or a list of them"
    kernel = model.covar_module
    while isinstance(kernel, ScaleKernel):
        kernel = kernel.base_kernel
    if type(kernel) not in (RBFKernel, MaternKernel, AdditiveMaternKernel):
        return f"expected an RBF or Matérn kernel, received {type(kernel).__name__}"
    if isinstance(model, SingleTaskGP):
        if getattr(model.likelihood, "second_noise_covar", None) is not None:
            return "expected one noise model, received two"
        noise = getattr(model.likelihood, "noise_covar", model.likelihood)
        if type(noise) not in (HomoskedasticNoise, FixedGaussianNoise):
            return f"expected Gaussian noise, received {type(noise).__name__}"
    return None


def _draw_joint_sample(model: Model, output_index: int, arms: Tensor) -> SamplePath:
    values = model.posterior(arms).rsample()[0, :, output_index].detach()
    return lambda X: values[torch.cdist(X, arms).argmin(-1)]


def _draw_matheron_path(model: IncrementalGP) -> SamplePath:
    """Apply Matheron's rule: a prior path, minus the posterior mean given its own noisy values."""
    prior_path = _draw_prior_path(model.covar_module, model.X)
    whitened = model.whiten(prior_path(model.X) + model.sample_observation_errors())

    def evaluate_path(X: Tensor) -> Tensor:
        latent_mean, variance, projection = model.predict_latent(X)
        mean, std, _ = model.link.compute_marginals(latent_mean, variance)
        return mean + std / variance.sqrt() * (prior_path(X) - whitened @ projection)

    return evaluate_path


def _draw_prior_path(kernel: Kernel, X_train: Tensor) -> SamplePath:
    """Approximate a prior sample with random Fourier features."""
    draw_normal = partial(torch.randn, dtype=X_train.dtype, device=X_train.device)
    if not isinstance(kernel, AdditiveMaternKernel):
        feature_map = gen_kernel_features(kernel, X_train.shape[-1], 2 * FREQUENCY_COUNT)
        coefficients = draw_normal(2 * FREQUENCY_COUNT)
        constant = draw_normal(())
        return lambda X: feature_map(X) @ coefficients + constant

    evaluator = kernel.build_evaluator()
    inputs, effects = evaluator.compute_features(X_train[:1])
    # The spectral density of Matérn-5/2 is Student's t with 5 degrees of freedom.
    frequencies = draw_normal(inputs.shape[-1], FREQUENCY_COUNT)
    frequencies /= draw_normal(5, FREQUENCY_COUNT).square().sum(0).sqrt()
    phases = 2 * math.pi * torch.rand_like(frequencies[0])
    amplitude = (2 * evaluator.interaction_variance / FREQUENCY_COUNT).sqrt()
    fourier_weights = amplitude * draw_normal(FREQUENCY_COUNT)
    effect_weights = draw_normal(effects.shape[-1])

    def evaluate_path(X: Tensor) -> Tensor:
        inputs, effects = evaluator.compute_features(X)
        waves = torch.cos(torch.addmm(phases, inputs, frequencies))
        return waves @ fourier_weights + effects @ effect_weights

    return evaluate_path
