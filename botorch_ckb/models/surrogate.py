"""A fitted model of one outcome, behind a NumPy interface."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from botorch.models.model import Model
from torch import Tensor

from botorch_ckb.models.datasets import AggregatedDataset
from botorch_ckb.models.gp_regression import IncrementalGP
from botorch_ckb.models.predictions import (
    predict_marginals,
    predict_mean_and_noise,
    to_distribution,
)
from botorch_ckb.utils.arrays import FloatArray, IndexArray, to_numpy
from botorch_ckb.utils.distributions import ShiftedLogNormal

type ModelFactory = Callable[[Tensor, Tensor], Model]
"""Builds and fits a model of one outcome from `n x d` inputs and `n x 1` values."""


@dataclass(frozen=True, kw_only=True)
class Surrogate(ABC):
    """A model of one outcome, with its fit to each trial.

    Attributes:
        fitted_values: The posterior mean for each trial; NaN if the model was not trained on it.
        noise_variances: The variance of each trial's observation; NaN likewise.
        noise_skews: Its third central moment divided by its variance; NaN likewise.
        support: The interval in which the outcome is assumed to lie.
    """

    model: Model
    fitted_values: FloatArray
    noise_variances: FloatArray
    noise_skews: FloatArray
    support: tuple[float, float]
    device: torch.device

    def to_tensor(self, X: FloatArray) -> Tensor:
        return torch.as_tensor(X, device=self.device)

    @torch.no_grad()
    def predict(self, X: FloatArray) -> ShiftedLogNormal:
        """Return the noise-free posterior at `n x d` model inputs, as `n` variables."""
        marginals = predict_marginals(self.model, self.to_tensor(X), [0])
        return to_distribution(marginals)[:, 0]

    def predict_noise_variance(self, X: FloatArray) -> FloatArray:
        _, variances = predict_mean_and_noise(self.model, self.to_tensor(X))
        return variances[:, 0]

    @abstractmethod
    def condition_on_pending(self, X: FloatArray) -> Model:
        """Return the model that has also observed its own predictions at `X`."""

    @abstractmethod
    def exclude_points(self, X: FloatArray) -> Model:
        """Return the model without the training data at `X`, for cross-validation."""


@dataclass(frozen=True, kw_only=True)
class BuiltInSurrogate(Surrogate):
    model: IncrementalGP
    dataset: AggregatedDataset

    def condition_on_pending(self, X: FloatArray) -> Model:
        return self.model.condition_on_pending(self.to_tensor(X))

    def exclude_points(self, X: FloatArray) -> Model:
        rows = _find_other_rows(self.dataset.X, self.to_tensor(X))
        return IncrementalGP(self.model.hyperparameters, self.dataset[rows])


@dataclass(frozen=True, kw_only=True)
class CustomSurrogate(Surrogate):
    """A user's model, which `factory` fits again for each change to the data."""

    factory: ModelFactory
    train_X: Tensor
    train_Y: Tensor

    def condition_on_pending(self, X: FloatArray) -> Model:
        Y = self.to_tensor(self.predict(X).mean[:, None])
        train_X = torch.cat([self.train_X, self.to_tensor(X)])
        return self.factory(train_X, torch.cat([self.train_Y, Y]))

    def exclude_points(self, X: FloatArray) -> Model:
        rows = _find_other_rows(self.train_X, self.to_tensor(X))
        return self.factory(self.train_X[rows], self.train_Y[rows])


def predict_outcomes(surrogates: Sequence[Surrogate], X: FloatArray) -> ShiftedLogNormal:
    """Return the `n x len(surrogates)` noise-free posterior at `X`."""
    empty = ShiftedLogNormal(*np.empty((3, len(X), 0)))
    columns = [surrogate.predict(X)[:, None] for surrogate in surrogates]
    return ShiftedLogNormal.concatenate([empty, *columns], axis=1)


def _find_other_rows(X: Tensor, points: Tensor) -> IndexArray:
    """Return the rows of `X` that equal none of `points`, or all rows if there is none."""
    rows = np.flatnonzero(to_numpy(torch.cdist(X, points, p=1).amin(1)) > 1e-9)
    return rows if len(rows) else np.arange(len(X))
