"""Array types and small array algorithms."""

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.cluster.vq import vq

type FloatArray = NDArray[np.float64]
type IndexArray = NDArray[np.intp]
type BoolArray = NDArray[np.bool_]

NEAREST_CHUNK_SIZE = 4096  # `vq` allocates a full distance matrix


def to_numpy(tensor: torch.Tensor) -> FloatArray:
    return tensor.detach().to("cpu", torch.double).numpy()


def find_nearest(X: FloatArray, references: FloatArray) -> tuple[IndexArray, FloatArray]:
    """Return the index of the nearest reference for each row of `X`, and its Euclidean distance."""
    indices, distances = vq(X, references[:NEAREST_CHUNK_SIZE], check_finite=False)
    for start in range(NEAREST_CHUNK_SIZE, len(references), NEAREST_CHUNK_SIZE):
        chunk = references[start : start + NEAREST_CHUNK_SIZE]
        chunk_indices, chunk_distances = vq(X, chunk, check_finite=False)
        indices = np.where(chunk_distances < distances, start + chunk_indices, indices)
        distances = np.minimum(distances, chunk_distances)
    return indices, distances


def stable_argmax(values: FloatArray, mask: BoolArray) -> int:
    """Return the first maximum within `mask`. Values that differ by rounding error are tied."""
    indices = np.flatnonzero(mask)
    values = values[indices]
    maximum = values.max()
    return int(indices[(values >= maximum - 1e-9 * (maximum - np.median(values))).argmax()])
