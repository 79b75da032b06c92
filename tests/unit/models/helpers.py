"""Data and fits that the model tests share."""

import numpy as np
import torch

from botorch_ckb.models.datasets import Observations
from botorch_ckb.models.model_selection import ModelSpec
from botorch_ckb.models.priors import OutcomePrior
from botorch_ckb.models.surrogate_cache import SurrogateCache
from tests.helpers import to_tensor

CPU = torch.device("cpu")


def sample_points():
    """Return 60 points with two numeric inputs, and one input with three categories."""
    rng = np.random.default_rng(0)
    return np.c_[rng.random((60, 2)), rng.integers(3, size=60)]


POINTS = sample_points()
TEST_X = to_tensor(POINTS[50:])


def evaluate_sines(X):
    return np.sin(4 * X).sum(1)


def to_observations(X, y, sem=np.nan, point_index=None, trend=np.nan):
    """`sem` and `trend` are repeated to the length of `y`. By default, `y[i]` is at `X[i]`."""
    point_index = np.arange(len(y)) if point_index is None else point_index
    sem, trend = (np.resize(np.asarray(values, float), len(y)) for values in (sem, trend))
    return Observations(X, point_index, y, sem, trend)


def build_observations(point_index, noise_std=0.1, sem=np.nan, X=POINTS):
    noise = noise_std * np.random.default_rng(1).normal(size=len(point_index))
    y = evaluate_sines(X[point_index]) + noise
    return to_observations(X, y, sem, point_index)


def build_cache(category_counts=(0, 0, 3), memory=None, **prior):
    return SurrogateCache(ModelSpec(category_counts, CPU, memory=memory), OutcomePrior(**prior))


def fit_model(X, y, sem, **options):
    """Fit the built-in GP to one observation at each of the numeric points `X`."""
    return build_cache([0] * X.shape[1], **options).fit_surrogate(to_observations(X, y, sem)).model
