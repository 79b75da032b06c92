import numpy as np
import pytest
from scipy import stats

from botorch_ckb.core.forecast import ConstraintForecast
from botorch_ckb.core.safety_margin import estimate_safety_margin


def estimate_margin(
    residuals, noise_variance=4.0, budget_count=1, remaining_trial_count=0, noise_skew=0.0
):
    """A NaN residual is a pending trial, whose forecast has a standard deviation of 3."""
    g = np.tile(np.array(residuals, float)[:, None], budget_count)
    forecast = ConstraintForecast(
        mean=np.zeros_like(g),
        std=np.full_like(g, 3),
        noise_variance=np.full_like(g, noise_variance),
        noise_skew=np.full_like(g, noise_skew),
        imputed=np.zeros_like(g),
        bias=np.zeros(budget_count),
    )
    weights = np.ones(len(g))
    return estimate_safety_margin(g, np.isnan(g), weights, forecast, remaining_trial_count, 0.9)


@pytest.mark.parametrize(("budget_count", "probability"), [(1, 0.9), (2, 0.95)])
def test_margin_with_symmetric_noise_is_bonferroni_t_bound(budget_count, probability):
    margin = estimate_margin([-2, 2] * 5, budget_count=budget_count)
    expected = stats.t.ppf(probability, margin.degrees_of_freedom) * np.sqrt(4 * (10 + 6))
    assert margin.compute_margin(6) == pytest.approx(expected)


def test_margin_without_noise_is_zero():
    margin = estimate_margin([0] * 4, noise_variance=0)
    assert margin.compute_margin(6) == 0
    assert (margin.compute_margin(6, np.array([-3.0, 3.0])) == 0).all()


def test_margin_with_skewed_noise_is_monotonic_in_t():
    margin = estimate_margin([-1, -1, -1, 30])
    assert margin.compute_margin(6, margin.t_quantile) == margin.compute_margin(6)
    assert (np.diff(margin.compute_margin(6, np.linspace(-50, 50, 101))) >= 0).all()


def test_margin_with_model_skew_increases_before_any_large_residual():
    symmetric, skewed = (estimate_margin([-2, 2] * 5, noise_skew=skew) for skew in (0.0, 3.0))
    expected = symmetric.compute_margin(6) + 3 * (2 * skewed.t_quantile**2 + 1) / 6
    assert skewed.compute_margin(6) == pytest.approx(expected)


def test_skewness_correction_applies_only_to_upper_tail():
    assert estimate_margin([-1, -1, -1, 3]).skew > 0
    assert estimate_margin([1, 1, 1, -3]).skew == 0


@pytest.mark.parametrize(("remaining_trial_count", "pending_std"), [(0, 6), (4, 2)])
def test_variance_with_pending_trials_adds_correlated_errors(remaining_trial_count, pending_std):
    margin = estimate_margin([0] * 6 + [np.nan] * 2, remaining_trial_count=remaining_trial_count)
    assert margin.variance == pytest.approx([4 * 8 + pending_std**2])
