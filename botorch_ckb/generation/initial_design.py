"""A greedy maximum-variance design around the centre, for trials that precede every result."""

import numpy as np

from botorch_ckb.generation.study import Study
from botorch_ckb.generation.surrogates import count_observations
from botorch_ckb.generation.trust_region import MAX_REFERENCE_COUNT, compute_base_radius
from botorch_ckb.models.predictions import predict_design_variance
from botorch_ckb.optim import initializers
from botorch_ckb.search_space.spaces import EMPTY_SPACE_MESSAGE
from botorch_ckb.utils.arrays import FloatArray


def is_in_initial_design(study: Study) -> bool:
    return not count_observations(study)


def generate_design_point(
    study: Study, fixed_features: FloatArray, rng: np.random.Generator
) -> FloatArray:
    """Start at the centre, because costs are most often extreme at the boundary of a space."""
    space, history = study.problem.space, study.history
    transform = space.transform
    X = space.sample_points(initializers.CONFIG.raw_sample_count, fixed_features, rng)
    if not len(X):
        raise ValueError(EMPTY_SPACE_MESSAGE)
    # The region is as wide as the trust region's radius, and grows with each trial that fails.
    radius = compute_base_radius(history) * (1 + history.is_failed.sum()) ** 0.5
    size = min(1.0, radius) if len(history) else 0.0
    X_normalized = transform.normalize(X)
    contracted = np.where(transform.is_categorical, X_normalized, 0.5 + size * (X_normalized - 0.5))
    projected, is_inside = space.project_points(contracted, fixed_features)
    X = projected[is_inside] if is_inside.any() else X
    if not len(history):
        return X[0]
    # Trials far outside a narrowed space would dominate the polynomial kernel, and are clipped.
    design = study.inputs.points[history.point_index[-MAX_REFERENCE_COUNT:]]
    design = np.nan_to_num(design, nan=-1.0).clip(-1, transform.normalized_upper + 1)
    variance = predict_design_variance(transform.normalize(X), design, transform.category_counts)
    return X[variance.round(9).argmax()]
