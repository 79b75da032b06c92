import numpy as np
import pytest
from scipy.spatial.distance import cdist

from botorch_ckb.utils.arrays import NEAREST_CHUNK_SIZE, find_nearest, stable_argmax


def test_find_nearest_across_chunks_matches_brute_force():
    rng = np.random.default_rng(0)
    references = rng.random((2 * NEAREST_CHUNK_SIZE + 1, 3))
    boundary_rows = [0, NEAREST_CHUNK_SIZE - 1, NEAREST_CHUNK_SIZE, -1]
    X = np.vstack([references[boundary_rows], rng.random((20, 3))])
    indices, distances = find_nearest(X, references)
    expected = cdist(X, references)
    assert indices.tolist() == expected.argmin(1).tolist()
    assert distances == pytest.approx(expected.min(1))


def test_find_nearest_tie_across_chunks_returns_first_index():
    indices, _ = find_nearest(np.zeros((1, 2)), np.ones((NEAREST_CHUNK_SIZE + 1, 2)))
    assert indices.tolist() == [0]


def test_stable_argmax_with_mask_returns_index_in_full_array():
    mask = np.array([False, True, False, True])
    assert stable_argmax(np.array([9.0, 1.0, 8.0, 2.0]), mask) == 3


@pytest.mark.parametrize("scale", [1e-12, 1.0, 1e12])
@pytest.mark.parametrize(("difference", "expected"), [(0, 1), (1e-12, 1), (1e-6, 3)])
def test_stable_argmax_at_any_scale_ties_only_rounding_errors(scale, difference, expected):
    values = scale * np.array([0, 1, 0, 1 + difference, 0])
    assert stable_argmax(values, np.ones(5, bool)) == expected
