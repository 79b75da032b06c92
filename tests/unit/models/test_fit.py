from dataclasses import replace

import numpy as np
import pytest

from botorch_ckb.models.links import IdentityLink, LogitLink, LogLink, PoissonLink
from botorch_ckb.models.predictions import predict_marginals
from tests.helpers import to_tensor
from tests.unit.models.helpers import (
    POINTS,
    build_cache,
    build_observations,
    evaluate_sines,
    fit_model,
)


def test_fit_with_replicates_recovers_noise_std():
    data = build_observations(np.random.default_rng(0).integers(25, size=150), noise_std=0.3)
    surrogate = build_cache().fit_surrogate(data)
    assert np.sqrt(surrogate.noise_variances.mean()) == pytest.approx(0.3, rel=0.2)


def test_fit_skewed_outcome_selects_log_link_and_predicts_in_user_units():
    data = build_observations(np.arange(50), noise_std=0)
    surrogate = build_cache().fit_surrogate(replace(data, y=np.exp(3 * data.y) - 7))
    median = surrogate.predict(POINTS[50:]).compute_quantile(0)
    assert type(surrogate.model.link) is LogLink
    assert np.median(np.abs(np.log(median + 7) / 3 - evaluate_sines(POINTS[50:]))) < 0.2


@pytest.mark.parametrize("seed", range(6))
def test_fit_gaussian_noise_keeps_link_nearly_linear(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(0.5, 0.1, (90, 2))
    y = X.sum(1) + rng.normal(0, 0.35, 90)
    model = fit_model(X, y, np.nan)
    _, slopes = model.link.compute_mean(model.link.compute_latent(to_tensor([y.min(), y.max()])))
    assert slopes.max() < 4 * slopes.min()


def test_fit_concave_prior_mean_is_overridden_by_data():
    def compute_concavity(point_count):
        """Return the signed distance of the prediction at 0.5 from the chord on [0, 1]."""
        x = np.linspace(0, 1, point_count)
        model = fit_model(x[:, None], x**2, 0, is_objective=True)
        return predict_marginals(model, to_tensor([[0.5]]), [0]).mean.item() - 0.5

    assert compute_concavity(2) > 0.05
    assert compute_concavity(6) == pytest.approx(-0.25, abs=0.02)


@pytest.mark.parametrize(
    ("sample_outcome", "bound", "expected"),
    [
        pytest.param(lambda rng, x: 1.0 * (rng.random(len(x)) < x), 0.3, LogitLink, id="rate"),
        pytest.param(
            lambda rng, x: -1.0 * (rng.random(len(x)) < x), None, LogitLink, id="negated_rate"
        ),
        pytest.param(lambda rng, x: 1.0 * rng.poisson(2 * x), 0.8, PoissonLink, id="count"),
        pytest.param(lambda rng, x: rng.lognormal(x, 0.8), 2.0, LogLink, id="lognormal"),
        pytest.param(lambda rng, x: rng.normal(x - 0.5, 0.1), 0.1, IdentityLink, id="signed"),
    ],
)
def test_fit_each_noise_distribution_selects_its_link(sample_outcome, bound, expected):
    rng = np.random.default_rng(0)
    x = rng.random(100)
    assert type(fit_model(x[:, None], sample_outcome(rng, x), np.nan, bound=bound).link) is expected
