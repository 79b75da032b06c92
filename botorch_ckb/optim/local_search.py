"""Neighbours of normalised points: a line search along the gradient, and random mutations."""

from dataclasses import dataclass

import numpy as np

from botorch_ckb.search_space.transforms import InputTransform
from botorch_ckb.utils.arrays import BoolArray, FloatArray


@dataclass(frozen=True)
class LocalSearchConfig:
    """Each point has `step_count` gradient steps and as many mutations, of log-uniform lengths."""

    step_count: int = 7
    min_step_length: float = 0.01


CONFIG = LocalSearchConfig()


def generate_neighbors(
    X_normalized: FloatArray,
    gradient: FloatArray,
    transform: InputTransform,
    is_free: BoolArray,
    rng: np.random.Generator,
) -> FloatArray:
    """Return `n x k x d` neighbours of `n x d` points. They may lie outside the search space."""
    at_active_bound = ((X_normalized <= 0) & (gradient < 0)) | (
        (X_normalized >= 1) & (gradient > 0)
    )
    direction = np.where(is_free & ~transform.is_categorical & ~at_active_bound, gradient, 0.0)
    norm = np.abs(direction).max(1, keepdims=True)
    direction /= np.where(norm > 0, norm, 1)
    # Stratified samples cover every scale of step.
    strata = np.arange(CONFIG.step_count)[:, None] + rng.random((len(X_normalized), 1, 1))
    lengths = CONFIG.min_step_length ** (strata / CONFIG.step_count)
    gradient_steps = X_normalized[:, None] + lengths * direction[:, None]
    mutations = _mutate_points(X_normalized, lengths, transform, is_free, rng)
    return np.concatenate([gradient_steps, mutations], axis=1)


def _mutate_points(
    X_normalized: FloatArray,
    lengths: FloatArray,
    transform: InputTransform,
    is_free: BoolArray,
    rng: np.random.Generator,
) -> FloatArray:
    """Each mutation changes one of d free parameters, and each other with probability 1/d."""
    shape = (*lengths.shape[:2], len(is_free))
    uniform = np.where(is_free, rng.random(shape), np.inf)
    is_changed = uniform < 1 / max(int(is_free.sum()), 2)
    is_changed |= uniform == uniform.min(-1, keepdims=True)
    level_spacing = 1 / (transform.cardinalities - 1).clip(1)
    normal = rng.normal(size=shape)
    shifted = X_normalized[:, None] + np.copysign(
        np.maximum(lengths * np.abs(normal), level_spacing), normal
    )
    resampled_categories = np.floor(rng.random(shape) * (transform.normalized_upper + 1))
    mutated = np.where(transform.is_categorical, resampled_categories, shifted)
    return np.where(is_changed, mutated, X_normalized[:, None])
