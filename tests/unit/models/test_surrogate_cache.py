import numpy as np
import torch

from botorch_ckb.models.fit import compute_fit_size
from botorch_ckb.models.surrogate_cache import CONFIG
from tests.unit.models.helpers import build_cache, build_observations, evaluate_sines


def test_fit_surrogate_incremental_updates_match_single_fit():
    data, cache = build_observations(np.random.default_rng(0).integers(40, size=64)), build_cache()
    for count in range(55, 65):
        model = cache.fit_surrogate(data[:count]).model
    expected = build_cache().fit_surrogate(data).model
    torch.testing.assert_close(model.cholesky_factor, expected.cholesky_factor)


def test_fit_surrogate_new_point_reuses_factor_and_hyperparameters():
    data, cache = build_observations(np.arange(50)), build_cache()
    size = compute_fit_size(data.y[:40])
    before = cache.fit_surrogate(data[:size]).model
    after = cache.fit_surrogate(data[: size + 1]).model
    assert after.hyperparameters is before.hyperparameters
    assert torch.equal(after.cholesky_factor[:size, :size], before.cholesky_factor)


def test_fit_surrogate_long_history_has_bounded_rows_and_small_error():
    X = np.random.default_rng(0).random((3010, 2))
    surrogate = build_cache((0, 0)).fit_surrogate(build_observations(np.arange(3000), X=X))
    assert len(surrogate.model.X) <= CONFIG.max_rows
    assert np.abs(surrogate.predict(X[3000:]).mean - evaluate_sines(X[3000:])).max() < 0.06
