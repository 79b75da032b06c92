"""An outcome's observations: aggregation of replicates and subset selection."""

from dataclasses import dataclass, fields

import numpy as np
import torch
from torch import Tensor

from botorch_ckb.utils.arrays import BoolArray, FloatArray, IndexArray, find_nearest

EXCLUDED = -1


@dataclass(frozen=True)
class Observations:
    """One entry for each trial, oldest first. `point_index` indexes `X`.

    `trend` is another outcome with which `y` is expected to increase. It and `sem` may be NaN.
    """

    X: FloatArray
    point_index: IndexArray
    y: FloatArray
    sem: FloatArray
    trend: FloatArray

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, index: slice | BoolArray | IndexArray) -> Observations:
        return Observations(
            self.X, self.point_index[index], self.y[index], self.sem[index], self.trend[index]
        )


@dataclass(frozen=True)
class AggregatedDataset:
    """Replicates averaged in the user's units, so that a rare large cost counts in full.

    Attributes:
        X: Each row's point.
        y: The mean of its observations.
        count: Their number.
        sum_of_squares: Their sum of squared deviations from the mean.
        known_variance_sum: The sum of their squared standard errors, where given.
        unknown_variance_count: The number that have no standard error.
        age: Their mean age, in units of `memory`.
    """

    X: Tensor
    y: Tensor
    count: Tensor
    sum_of_squares: Tensor
    known_variance_sum: Tensor
    unknown_variance_count: Tensor
    age: Tensor

    def __getitem__(self, rows: IndexArray) -> AggregatedDataset:
        return AggregatedDataset(*(getattr(self, field.name)[rows] for field in fields(self)))


def aggregate_replicates(
    data: Observations, cluster_index: IndexArray, memory: float | None, device: torch.device
) -> tuple[AggregatedDataset, IndexArray]:
    """Aggregate observations whose points share a cluster, and return each observation's row.

    Observations of a point whose `cluster_index` is `EXCLUDED` get the row `EXCLUDED`.
    """
    clusters = cluster_index[data.point_index]
    if not (is_included := clusters != EXCLUDED).all():
        row = np.full(len(data), EXCLUDED)
        dataset, row[is_included] = aggregate_replicates(
            data[is_included], cluster_index, memory, device
        )
        return dataset, row
    size = len(data)
    last_observation = np.full(cluster_index.max() + 1, -1)
    last_observation[clusters] = np.arange(size)
    # Rows are ordered by their last change, so that `IncrementalGP` reuses most of its factor.
    order = np.argsort(last_observation)[(last_observation < 0).sum() :]
    row_by_cluster = np.zeros_like(last_observation)
    row_by_cluster[order] = np.arange(len(order))
    row = row_by_cluster[clusters]

    age = np.arange(size)[::-1] / memory if memory else np.zeros(size)
    weight = np.exp(-2 * age.clip(max=300)) if memory else np.ones(size)
    weight = weight / np.bincount(row, weight)[row]
    # Averaging offsets from the last value is exact for identical values.
    y = data.y[last_observation[order]]
    y = y + np.bincount(row, weight * (data.y - y[row]))
    count = 1 / np.bincount(row, weight**2)
    weight *= count[row]

    X = data.X[data.point_index[last_observation[order]]]
    if (cluster_index != np.arange(len(cluster_index))).any():
        offsets = weight[:, None] * (data.X[data.point_index] - X[row])
        X = X + np.stack([np.bincount(row, column) for column in offsets.T], 1) / count[:, None]
    has_sem = ~np.isnan(data.sem)
    terms = (
        (data.y - y[row]) ** 2,
        np.where(has_sem, data.sem, 0) ** 2,
        ~has_sem,
        age / count[row],
    )
    columns = (X, y, count, *(np.bincount(row, weight * term) for term in terms))
    return AggregatedDataset(*(torch.as_tensor(column, device=device) for column in columns)), row


def select_subset(X: FloatArray, size: int) -> IndexArray:
    """Select at most `size` rows: half evenly by index, half by farthest-point sampling."""
    if len(X) <= size:
        return np.arange(len(X))
    selected = np.linspace(0, len(X) - 1, size // 2).astype(int).tolist()
    _, distance = find_nearest(X, X[selected])
    while len(selected) < size:
        selected.append(int(distance.round(9).argmax()))
        distance = np.minimum(distance, np.linalg.norm(X - X[selected[-1]], axis=1))
    return np.unique(selected)
