"""Pointwise predictions from any BoTorch model, without the overhead of a t-batch."""

from collections.abc import Sequence
from typing import Any, cast

import torch
from botorch.exceptions import UnsupportedError
from botorch.models.model import Model, ModelList
from botorch.posteriors.fully_bayesian import GaussianMixturePosterior
from botorch.posteriors.transformed import TransformedPosterior
from torch import Tensor

from botorch_ckb.models.gp_regression import IncrementalGP, compute_conditional_variance
from botorch_ckb.models.kernels import AdditiveMaternKernel
from botorch_ckb.models.links import Marginals
from botorch_ckb.models.priors import VARIANCE_PRIOR
from botorch_ckb.utils.arrays import FloatArray, to_numpy
from botorch_ckb.utils.distributions import ShiftedLogNormal

CHUNK_SIZE = 256  # bounds memory, and keeps a chunk's kernel matrix in the CPU cache


def to_distribution(marginals: Marginals) -> ShiftedLogNormal:
    return ShiftedLogNormal(*map(to_numpy, marginals))


def predict_marginals(model: Model, X: Tensor, output_indices: Sequence[int]) -> Marginals:
    """Predict the given outputs at the `n x d` points `X`."""
    chunks = [_predict_chunk(model, chunk, list(output_indices)) for chunk in X.split(CHUNK_SIZE)]
    if len(chunks) == 1:
        return chunks[0]
    return Marginals(*(torch.cat(parts) for parts in zip(*chunks, strict=True)))


@torch.no_grad()
def predict_mean_and_noise(model: Model, X: Tensor) -> tuple[FloatArray, FloatArray]:
    """Return the `n x outputs` posterior mean at `X`, and the observation noise variance."""
    means, variances = [], []
    for chunk in X.split(CHUNK_SIZE):
        noise_free: Any = model.posterior(chunk)
        noisy: Any = model.posterior(chunk, observation_noise=True)
        # An ensemble's members lie along a leading dimension.
        shape = (-1, *noise_free.mean.shape[-2:])
        means.append(noisy.mean.reshape(shape).mean(0))
        variances.append((noisy.variance - noise_free.variance).reshape(shape).mean(0))
    return to_numpy(torch.cat(means)), to_numpy(torch.cat(variances)).clip(0)


@torch.no_grad()
def predict_design_variance(
    X: FloatArray, X_design: FloatArray, category_counts: Sequence[int]
) -> FloatArray:
    """Return the variance at `X` given `X_design`, under the default kernel's prior mode."""
    evaluator = AdditiveMaternKernel(category_counts).build_evaluator()
    features, design = (evaluator.compute_features(torch.as_tensor(x)) for x in (X, X_design))
    covariance = evaluator.compute_covariance(design, design)
    covariance.diagonal().add_(VARIANCE_PRIOR.median)
    variance, _ = compute_conditional_variance(
        evaluator.compute_variance(features),
        torch.linalg.cholesky(covariance),
        evaluator.compute_covariance(design, features),
    )
    return to_numpy(variance)


def get_submodel(model: Model, output_index: int) -> tuple[Model, int]:
    """Return the member of a model list that has the given output, and the output's index in it."""
    if isinstance(model, ModelList):
        for member in cast(Sequence[Model], model.models):
            if output_index < member.num_outputs:
                return get_submodel(member, output_index)
            output_index -= member.num_outputs
    return model, output_index


def _predict_chunk(model: Model, X: Tensor, output_indices: list[int]) -> Marginals:
    if isinstance(model, ModelList):
        submodels = [get_submodel(model, index) for index in output_indices]
        columns = [_predict_chunk(submodel, X, [index]) for submodel, index in submodels]
        return Marginals(*(torch.cat(parts, dim=-1) for parts in zip(*columns, strict=True)))
    if isinstance(model, IncrementalGP):
        return Marginals(*(values[:, None] for values in model.predict_marginals(X)))

    posterior: Any = model.posterior(X)
    if isinstance(posterior, GaussianMixturePosterior):
        mean, variance = posterior.mixture_mean, posterior.mixture_variance
    else:
        mean, variance = posterior.mean, posterior.variance
    if isinstance(posterior, TransformedPosterior):
        # Noise under a nonlinear outcome transform shifts the mean, so it must be included.
        mean = model.posterior(X, observation_noise=True).mean  # type: ignore[attr-defined]
    if mean.ndim != 2:
        raise UnsupportedError(
            f"{type(model).__name__}: expected a model without batch dimensions, "
            f"received batch shape {tuple(mean.shape[:-2])}."
        )
    std = variance[:, output_indices].clamp_min(torch.finfo(mean.dtype).tiny).sqrt()
    return Marginals(mean[:, output_indices], std, torch.zeros_like(std))
