"""Fits one outcome's surrogate, and caches it by its data.

A surrogate is a function of the observations alone, so a resumed run, a corrected value and a late
result need no special handling.
"""

from dataclasses import dataclass

import numpy as np
import torch
from botorch.models.model import Model
from torch import Tensor

from botorch_ckb.models.datasets import EXCLUDED, Observations, aggregate_replicates, select_subset
from botorch_ckb.models.fit import compute_fit_size
from botorch_ckb.models.gp_regression import IncrementalGP
from botorch_ckb.models.hyperparameters import Hyperparameters
from botorch_ckb.models.link_selection import find_canonical_link
from botorch_ckb.models.model_selection import ModelSpec, select_hyperparameters
from botorch_ckb.models.predictions import predict_mean_and_noise
from botorch_ckb.models.priors import OutcomePrior
from botorch_ckb.models.surrogate import BuiltInSurrogate, CustomSurrogate, ModelFactory, Surrogate
from botorch_ckb.utils.arrays import FloatArray, IndexArray, find_nearest, to_numpy
from botorch_ckb.utils.random import fork_torch_rng


@dataclass(frozen=True)
class SubsetConfig:
    """Limits on the training rows, which keep the time of a step bounded.

    Attributes:
        max_rows: Beyond this many distinct points, older ones are clustered.
        cluster_count: The number of those clusters.
    """

    max_rows: int = 640
    cluster_count: int = 384


CONFIG = SubsetConfig()


class SurrogateCache:
    def __init__(self, spec: ModelSpec, prior: OutcomePrior) -> None:
        self.spec, self.prior = spec, prior
        self._hyperparameters: tuple[list, Hyperparameters] | None = None
        self._surrogate: tuple[list, Surrogate] | None = None
        self._clusters: tuple[FloatArray, IndexArray] | None = None
        self._previous_gp: IncrementalGP | None = None

    def fit_surrogate(self, data: Observations) -> Surrogate:
        key = _compute_cache_key(data)
        if self._surrogate is None or self._surrogate[0] != key:
            if self.spec.factory is None:
                self._surrogate = key, self._fit_built_in(data)
            else:
                self._surrogate = key, self._fit_custom(data, self.spec.factory)
        return self._surrogate[1]

    @torch.no_grad()
    def _fit_built_in(self, data: Observations) -> BuiltInSurrogate:
        spec, hyperparameters = self.spec, self._get_hyperparameters(data)
        clusters = self._cluster_points(data)
        dataset, row = aggregate_replicates(data, clusters, spec.memory, spec.device)
        model = self._previous_gp = IncrementalGP(hyperparameters, dataset, self._previous_gp)
        link, latent = hyperparameters.link, model.fitted_latent
        values, variances, slopes = to_numpy(
            torch.stack(
                [
                    link.compute_mean(latent)[0],
                    model.compute_noise_variance(latent),
                    link.compute_variance_slope(latent) * hyperparameters.dispersion,
                ]
            )
        )
        variances = np.where(row == EXCLUDED, variances.mean(), variances[row])
        return BuiltInSurrogate(
            model=model,
            fitted_values=np.where(row == EXCLUDED, data.y, values[row]),
            noise_variances=np.where(np.isnan(data.sem), variances, data.sem**2),
            noise_skews=np.where(np.isnan(data.sem), slopes[row], 0.0),
            support=link.support,
            device=spec.device,
            dataset=dataset,
        )

    def _fit_custom(self, data: Observations, factory: ModelFactory) -> CustomSurrogate:
        def fit_model(X: Tensor, Y: Tensor) -> Model:
            # A fit may use random restarts, and the model must depend only on the data.
            with fork_torch_rng(0, self.spec.device), torch.enable_grad():
                return factory(X, Y)

        X = torch.as_tensor(data.X[data.point_index], device=self.spec.device)
        Y = X.new_tensor(data.y)[:, None]
        model = fit_model(X, Y)
        means, variances = predict_mean_and_noise(model, X)
        return CustomSurrogate(
            model=model,
            fitted_values=means[:, 0],
            noise_variances=np.where(np.isnan(data.sem), variances[:, 0], data.sem**2),
            noise_skews=np.zeros(len(data)),
            support=self.prior.get_support(data.y.min(), data.y.max()),
            device=self.spec.device,
            factory=fit_model,
            train_X=X,
            train_Y=Y,
        )

    def _get_hyperparameters(self, data: Observations) -> Hyperparameters:
        """Fit them to the leading observations, and again if a later one contradicts them."""
        points = data.X[np.flatnonzero(np.bincount(data.point_index))]
        bounds = np.stack([points.min(0, initial=0), points.max(0, initial=1)])
        size = compute_fit_size(data.y)
        # The leading observations must call for the same kind of link as all of them.
        if type(find_canonical_link(data, self.prior)) is not type(
            find_canonical_link(data[:size], self.prior)
        ):
            size = len(data)
        support = self.prior.get_support(data.y.min(), data.y.max())
        key = [*_compute_cache_key(data[:size]), bounds.tobytes(), support]
        if self._hyperparameters is None or self._hyperparameters[0] != key:
            self._hyperparameters = (
                key,
                select_hyperparameters(data[:size], self.spec, self.prior, bounds, support),
            )
        return self._hyperparameters[1]

    def _cluster_points(self, data: Observations) -> IndexArray:
        """Return each point's cluster: its own, or beyond `max_rows` an older neighbour's."""
        cluster_index = np.arange(len(data.X))
        observed = np.flatnonzero(np.bincount(data.point_index))
        if len(observed) <= CONFIG.max_rows:
            return cluster_index
        recent_count = (len(observed) - CONFIG.max_rows) % (CONFIG.max_rows - CONFIG.cluster_count)
        older = observed[: len(observed) - recent_count]
        X = data.X[older]
        if self._clusters is None or not np.array_equal(self._clusters[0], X):
            centers = select_subset(X, CONFIG.cluster_count)
            nearest = centers[find_nearest(X, X[centers])[0]]
            # Categories cannot be averaged, so a point whose centre has others is excluded.
            categorical = np.flatnonzero(self.spec.category_counts)
            has_same_categories = (X[:, categorical] == X[nearest][:, categorical]).all(1)
            self._clusters = X, np.where(has_same_categories, older[nearest], EXCLUDED)
        cluster_index[older] = self._clusters[1]
        return cluster_index


def _compute_cache_key(data: Observations) -> list:
    arrays = (data.point_index, data.y, data.sem, data.trend, data.X[: data.point_index.max() + 1])
    return [array.tobytes() for array in arrays]
