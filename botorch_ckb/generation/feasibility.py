"""Feasibility restoration: the phase-one search while no mixture meets the budgets."""

import warnings
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr

from botorch_ckb.core.budget_state import BudgetState
from botorch_ckb.core.candidates import CandidateSet
from botorch_ckb.core.metadata import BudgetField, TrialMetadata
from botorch_ckb.dual.mixture_lp import solve_mixture_lp
from botorch_ckb.dual.pacing import filter_candidates
from botorch_ckb.exceptions import ImpossibleBudgetWarning
from botorch_ckb.generation.study import TrialInputs
from botorch_ckb.generation.trust_region import compute_base_radius
from botorch_ckb.utils.arrays import FloatArray, stable_argmax


@dataclass(frozen=True)
class RestorationConfig:
    """The constants of the phase-one search.

    Attributes:
        infeasibility_z_score: A point is implausible if it is infeasible by this many σ.
        extrapolation_lengthscale: At this distance from all trials, σ gains the whole violation.
        exploration_trials_per_dimension: That term lasts for (d + 1) times this many trials, and
            for at most half of the horizon.
    """

    infeasibility_z_score: float = 2.5
    extrapolation_lengthscale: float = 0.18
    exploration_trials_per_dimension: int = 16


CONFIG = RestorationConfig()
MIN_TRIALS_BEFORE_WARNING = 10


def has_feasible_mixture(candidates: CandidateSet, g: FloatArray) -> bool:
    """Return whether a mixture within the trust region has a mean `g` of at most 0."""
    is_eligible = candidates.is_admissible & candidates.is_in_trust_region
    g = g[is_eligible if is_eligible.any() else candidates.is_admissible]
    return bool((g <= 0).all(1).any()) or solve_mixture_lp(np.zeros(len(g)), g).is_feasible


def select_restoration_candidate(
    state: BudgetState, inputs: TrialInputs, candidates: CandidateSet
) -> int | None:
    """Maximise the probability of feasibility per unit violation; None if no point is plausible."""
    constraints = candidates.constraints
    max_trial_count = min(
        (state.horizon or np.inf) / 2,
        CONFIG.exploration_trials_per_dimension * (1 + inputs.space.dim),
    )
    if state.trial_count < max_trial_count:
        # A model of nearly constant costs is overconfident far from its data.
        min_violation = constraints.mean[candidates.is_admissible].min(0).clip(0)
        extra_std = _compute_distance_uncertainty(inputs, candidates.X)[:, None] * min_violation
        std = np.hypot(constraints.std, extra_std)
        constraints = replace(constraints, std=std, skew=constraints.skew * constraints.std / std)
    probability = constraints.compute_nonpositive_probability().prod(1)
    is_plausible = candidates.playable & (probability > ndtr(-CONFIG.infeasibility_z_score))
    if not is_plausible.any():
        return None
    scale = np.abs(constraints.mean).min(0) + np.median(constraints.std, axis=0)
    violation = (constraints.mean.clip(0) / scale).sum(1)
    history = state.history
    is_near = candidates.ended_trial_distance <= compute_base_radius(history)
    # Until the slopes can be estimated, and while results are pending, a long step is a risk.
    is_uninformed = history.is_completed.sum() <= history.dim or history.is_running.any()
    conditions = np.c_[is_near, candidates.is_in_trust_region | (not is_uninformed)]
    is_eligible = filter_candidates(is_plausible, conditions, candidates.context_index)
    return stable_argmax(probability / (1 + violation), is_eligible)


def warn_infeasible_budgets(state: BudgetState, candidates: CandidateSet) -> TrialMetadata:
    """Warn of unattainable budgets, and return the metadata that suppresses a second warning."""
    optimistic = candidates.constraints.compute_quantile(-CONFIG.infeasibility_z_score)
    is_early = state.trial_count < MIN_TRIALS_BEFORE_WARNING
    if is_early or has_feasible_mixture(candidates, optimistic):
        return {}
    budgets, field = state.budgets, BudgetField.INFEASIBLE_BOUND
    min_violation = candidates.constraints.mean[candidates.is_admissible].min(0)
    is_joint = not (min_violation > 0).any()
    was_reported = (state.history.get_budget_metadata(field, budgets) == budgets.bounds).any(0)
    indices = np.flatnonzero(((min_violation > 0) | is_joint) & ~was_reported)
    if len(indices):
        details = "; ".join(
            f"{budgets[j]} (the {'lowest' if budgets[j].sign > 0 else 'highest'} predicted mean "
            f"is {budgets.to_costs(min_violation)[j]:.4g})"
            for j in indices
        )
        summary = "Budgets appear jointly infeasible" if is_joint else "Budget appears infeasible"
        message = f"{summary}: {details}. The run will minimise the violation."
        warnings.warn(message, ImpossibleBudgetWarning, stacklevel=2)
    return {field.get_key(budgets[j]): budgets[j].bound for j in indices}


def _compute_distance_uncertainty(inputs: TrialInputs, X: FloatArray) -> FloatArray:
    """Running trials count as evaluated, so that a batch is diverse."""
    space, evaluated = inputs.space, inputs.get_unique_points()
    if not len(evaluated):
        return np.ones(len(X))
    X_normalized = space.transform.normalize(X)
    distance = space.compute_nearest_distance(X_normalized, evaluated)
    has_new_level = space.has_new_level(X_normalized, evaluated)
    return np.hypot(distance / CONFIG.extrapolation_lengthscale, has_new_level)
