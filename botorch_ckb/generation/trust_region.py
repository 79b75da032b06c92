"""The trust region: how far a candidate may be from ended trials, and how near to running ones."""

import math
from dataclasses import dataclass

import numpy as np

from botorch_ckb.core.budget_state import BudgetState
from botorch_ckb.core.candidates import CandidateSet
from botorch_ckb.core.history import TrialHistory
from botorch_ckb.generation.study import TrialInputs
from botorch_ckb.utils.arrays import BoolArray, FloatArray

MAX_REFERENCE_COUNT = 256  # bounds the time of a step


@dataclass(frozen=True)
class TrustRegionConfig:
    """The constants of the trust region.

    Attributes:
        base_radius: The initial radius, in normalised units.
        growth_trials_per_dimension: After this many·d sequential rounds, the radius grows as √t.
        z_score: A trial extrapolates if this quantile of its g is above every observed one.
        contraction_rate: The contraction for each trial that extrapolates.
        large_ratio: A violation is large above this multiple of the largest slack.
        min_spacing: The distance to a running trial, as a fraction of the step's length.
    """

    base_radius: float = 0.5
    growth_trials_per_dimension: float = 2.5
    z_score: float = 2.0
    contraction_rate: float = 2.5
    large_ratio: float = 10.0
    min_spacing: float = 0.5


CONFIG = TrustRegionConfig()


class TrialDistances:
    """Measures the distances from candidates to the nearest ended and running trials."""

    def __init__(self, inputs: TrialInputs) -> None:
        is_running, self._space = inputs.history.is_running, inputs.space
        self._running = inputs.get_unique_points(is_running, MAX_REFERENCE_COUNT)
        ended = inputs.get_unique_points(~is_running)
        self._ended = ended[:: -1 - len(ended) // MAX_REFERENCE_COUNT]

    def compute_distances(self, X_normalized: FloatArray) -> tuple[FloatArray, FloatArray]:
        space = self._space
        distance = space.compute_nearest_distance(X_normalized, self._ended)
        if not len(self._ended):
            distance[:] = 0.0
        if space.transform.is_discrete and distance.any():
            # The nearest new arms must be reachable, so a distance is limited by its relative rank.
            new = np.sort(distance[distance > 0])
            distance = np.minimum(distance, np.searchsorted(new, distance - 1e-9) / len(new))
        return distance, space.compute_nearest_distance(X_normalized, self._running)


def compute_trust_region_mask(state: BudgetState, candidates: CandidateSet) -> BoolArray:
    distance = candidates.ended_trial_distance
    radius = compute_base_radius(state.history) / compute_contraction(state, candidates)
    # Without a minimum spacing, a batch would repeat the best point of the region.
    is_spaced = candidates.running_trial_distance >= CONFIG.min_spacing * distance
    return ((distance <= radius) & is_spaced) | _is_needed_for_recovery(state, candidates)


def _is_needed_for_recovery(state: BudgetState, candidates: CandidateSet) -> BoolArray:
    """If no evaluated point can recover a violation, admit those that are surely lower in cost."""
    lowest = np.where(state.is_reported, state.forecast.mean, np.inf).min(0, initial=np.inf)
    remaining_count = state.remaining_trial_count or np.nan
    is_insufficient = state.cumulative_violation + remaining_count * lowest > 0
    is_lower = candidates.constraints.compute_quantile(CONFIG.z_score) < lowest
    return (is_insufficient & is_lower).any(1)


def compute_base_radius(history: TrialHistory) -> float:
    """Return the radius before any contraction, as a fraction of the search space's diagonal."""
    round_count = (~history.is_running).sum() / (1 + history.is_running.sum())
    growth = round_count / (CONFIG.growth_trials_per_dimension * history.dim)
    return CONFIG.base_radius * math.sqrt(max(1, growth) / history.dim)


def compute_contraction(state: BudgetState, candidates: CandidateSet) -> FloatArray:
    """Return each candidate's divisor of the radius, which guards against a steep cost increase."""
    forecast, is_reported = state.forecast, state.is_reported
    highest = np.where(is_reported, forecast.mean, -np.inf).max(0, initial=-np.inf)
    slack = -np.where(is_reported, forecast.mean, 0.0).min(0, initial=0)
    scale = np.where(slack > 0, slack, np.inf)
    upper_quantile = candidates.constraints.compute_quantile(CONFIG.z_score)
    relative_violation = (upper_quantile / scale).max(1, initial=0).clip(max=CONFIG.large_ratio)

    # After one large violation a second could not be recovered, so every step is then a risk.
    was_large = highest > CONFIG.large_ratio * scale
    level = np.where(was_large, -slack, highest)
    # Pending trials can all meet the same increase before the first reports, so they share a limit.
    pending_count = (
        state.is_pending & (forecast.mean + CONFIG.z_score * forecast.std > level)
    ).sum(0)
    risk_count = ((upper_quantile > level) * (1 + was_large + pending_count)).max(1, initial=0)
    return (1 + relative_violation) * (1 + CONFIG.contraction_rate * risk_count)
