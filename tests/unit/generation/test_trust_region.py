from dataclasses import replace

import numpy as np
import pytest

from botorch_ckb.generation.trust_region import (
    CONFIG,
    compute_base_radius,
    compute_contraction,
    compute_trust_region_mask,
)
from tests.unit.helpers import build_candidates, build_history, build_state


def test_base_radius_after_many_ended_trials_grows_as_square_root():
    radii = [compute_base_radius(build_history([0.3] * count)) for count in (1, 10, 40)]
    assert radii[0] == CONFIG.base_radius
    assert radii[2] == pytest.approx(2 * radii[1])
    assert compute_base_radius(build_history([0.3] + [np.nan] * 40)) == radii[0]


def test_contraction_within_observed_feasible_costs_is_one():
    contraction = compute_contraction(build_state([0.1, 0.4]), build_candidates([-0.5, -0.2]))
    assert contraction.tolist() == [1, 1]


def test_contraction_with_predicted_violation_increases():
    contraction = compute_contraction(
        build_state([0.3] * 3), build_candidates([-0.3, -0.1, 0.1, 1])
    )
    assert (np.diff(contraction) > 0).all()


def test_contraction_with_posterior_std_increases():
    certain, uncertain = compute_contraction(
        build_state([0.3] * 3), build_candidates([-0.3] * 2, [0, 0.5])
    )
    assert uncertain > certain


def test_contraction_after_large_violation_increases():
    after_small, after_large = (
        compute_contraction(build_state([0.3, 0.3, cost]), build_candidates([-0.1]))
        for cost in (0.6, 100)
    )
    assert after_large > after_small == 1


@pytest.mark.parametrize(("pending_g", "is_extrapolating"), [(-0.1, True), (-0.3, False)])
def test_contraction_with_pending_trials_counts_those_that_extrapolate(pending_g, is_extrapolating):
    def compute_with_pending(pending_count):
        state = build_state([0.3] * 3 + [np.nan] * pending_count)
        mean = np.where(state.is_pending, pending_g, state.forecast.mean)
        state = replace(state, forecast=replace(state.forecast, mean=mean))
        return compute_contraction(state, build_candidates([-0.1])).item()

    increments = np.diff([compute_with_pending(count) for count in range(4)])
    assert increments == pytest.approx([CONFIG.contraction_rate * is_extrapolating] * 3)


def test_mask_excludes_candidates_far_from_ended_or_near_running_trials():
    candidates = build_candidates(
        [-0.2] * 3, ended_trial_distance=[0.05, 1, 0.05], running_trial_distance=[1, 1, 0]
    )
    mask = compute_trust_region_mask(build_state([0.3] * 3), candidates)
    assert mask.tolist() == [True, False, False]


def test_mask_at_equal_distance_excludes_predicted_violation():
    candidates = build_candidates([-0.3, 1], ended_trial_distance=0.2)
    assert compute_trust_region_mask(build_state([0.3] * 3), candidates).tolist() == [True, False]


@pytest.mark.parametrize(("horizon", "expected"), [(5, [True, False]), (100, [False, False])])
def test_mask_with_unrecoverable_violation_admits_distant_lower_cost(horizon, expected):
    candidates = build_candidates([-0.4, -0.4], std=[0.01, 0.5], ended_trial_distance=1)
    state = build_state([0.4, 0.4, 1.5], horizon)
    assert compute_trust_region_mask(state, candidates).tolist() == expected
