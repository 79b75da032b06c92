"""The default rule: budget pacing by re-solving a linear programme on each trial."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from botorch_ckb.core.budget_state import BudgetState
from botorch_ckb.core.candidates import CandidateSet, DualSolution
from botorch_ckb.dual.base import DualRule
from botorch_ckb.dual.beta_schedule import compute_beta
from botorch_ckb.dual.mixture_lp import solve_mixture_lp
from botorch_ckb.utils.arrays import BoolArray, FloatArray, IndexArray, stable_argmax


@dataclass(frozen=True)
class PacingConfig:
    """The constants of `PacedDual`, which are not stored with a run.

    Attributes:
        recovery_fraction: The fraction of the remaining trials, and of their largest slack, on
            which the recovery of a violation may rely.
        min_lookahead: The smallest number of remaining trials assumed without a horizon.
        lookahead_fraction: The number assumed otherwise, as a fraction of the trials so far.
    """

    recovery_fraction: float = 0.75
    min_lookahead: float = 8.0
    lookahead_fraction: float = 0.25


CONFIG = PacingConfig()


@dataclass(frozen=True)
class PacedDual(DualRule):
    """Selects from the best mixture of candidates that ends the run within budget.

    It has no step size and no units. The multipliers are those of a linear programme whose target
    is the cumulative violation plus a safety margin, spread over part of the remaining trials.
    """

    paces: ClassVar[bool] = True

    def beta(self, books: BudgetState) -> float:
        return compute_beta(books)

    def plan(self, books: BudgetState, pool: CandidateSet) -> DualSolution:
        limits = compute_pacing_limits(books, pool)
        z_score = float(books.safety_margin.t_quantile.max(initial=0))
        quantiles = pool.constraints.compute_quantile(z_score) + books.forecast.bias
        # Scenario contexts are filtered too, or the mixture would rely on excluded points.
        conditions = np.c_[pool.is_in_trust_region, quantiles <= limits.max_trial_violation]
        is_eligible = filter_candidates(pool.is_admissible, conditions, pool.context_index)
        rows = np.flatnonzero(is_eligible)
        mixture = solve_mixture_lp(
            pool.objective_estimate[rows],
            pool.constraint_estimates[rows] + books.forecast.bias,
            limits.target,
            pool.context_index[rows],
            _compute_context_weights(int(pool.context_index.max()), limits.window),
        )
        support = rows[mixture.support]
        index = _select_from_support(
            books, pool, is_eligible & pool.playable, support, mixture.multipliers, quantiles
        )
        return DualSolution(mixture.multipliers, index, support)


@dataclass(frozen=True)
class PacingLimits:
    """Each array has one entry for each budget.

    Attributes:
        window: The number of trials over which the violation is recovered.
        target: The mean g of those trials.
        max_trial_violation: The largest g of one trial that the later trials can recover.
    """

    window: float
    target: FloatArray
    max_trial_violation: FloatArray


def compute_required_slack(state: BudgetState, trial_count: float) -> FloatArray:
    """Return the −Σ g with which the next `trial_count` trials end the run within budget."""
    return state.cumulative_violation + state.safety_margin.compute_margin(trial_count)


def compute_pacing_limits(state: BudgetState, candidates: CandidateSet) -> PacingLimits:
    lookahead = state.remaining_trial_count or max(
        CONFIG.min_lookahead, CONFIG.lookahead_fraction * state.trial_count
    )
    window = max(1.0, CONFIG.recovery_fraction * lookahead)
    required_slack = compute_required_slack(state, lookahead)
    means = candidates.constraints.mean[candidates.is_admissible] + state.forecast.bias
    max_slack = -means.min(0).clip(max=0)
    # The last part of the slack costs the most objective, so it is used only if it is needed to
    # end within budget, and is sufficient.
    recoverable = lookahead * max_slack / CONFIG.recovery_fraction
    is_unrecoverable = (max_slack > 0) & (state.cumulative_violation > recoverable)
    needed_rate = np.where(is_unrecoverable, 0.0, required_slack / lookahead)
    max_rate = np.maximum(needed_rate, CONFIG.recovery_fraction * max_slack)
    return PacingLimits(
        window,
        target=-np.minimum(required_slack / window, max_rate),
        max_trial_violation=CONFIG.recovery_fraction * (lookahead - 1) * max_slack - required_slack,
    )


def filter_candidates(
    mask: BoolArray, conditions: BoolArray, context_index: IndexArray
) -> BoolArray:
    """Apply each column of `conditions` in turn, except in a context that it would empty."""
    for condition in conditions.T:
        would_be_empty = np.bincount(context_index, mask & condition) == 0
        mask = mask & (condition | would_be_empty[context_index])
    return mask


def _select_from_support(
    state: BudgetState,
    candidates: CandidateSet,
    is_selectable: BoolArray,
    support: IndexArray,
    multipliers: FloatArray,
    quantiles: FloatArray,
) -> int:
    """Round the mixture: select its best point among those with the least weighted violation."""
    violation = compute_required_slack(state, 1)
    has_horizon = state.remaining_trial_count > 0
    # Using the programme's own estimates ensures that an unevaluated support point is evaluated.
    estimates = candidates.constraint_estimates + state.forecast.bias if has_horizon else quantiles
    weighted_violation = (violation + estimates).clip(0) @ multipliers
    options = is_selectable & np.isin(np.arange(len(candidates)), support)
    options &= weighted_violation <= weighted_violation[options].min()
    index = stable_argmax(candidates.objective_estimate, options)
    if not has_horizon and (violation <= 0).all() and (violation + quantiles[index] > 0).any():
        # The run may stop after any trial, so once it is within budget it must stay so.
        is_safe = filter_candidates(
            is_selectable, violation + quantiles <= 0, candidates.context_index
        )
        return stable_argmax(candidates.compute_lagrangian(multipliers), is_safe)
    return index


def _compute_context_weights(scenario_count: int, window: float) -> FloatArray:
    """The current context has one of the window's trials, and the scenarios share the others."""
    if not scenario_count:
        return np.ones(1)
    return np.append(1.0, np.full(scenario_count, (window - 1) / scenario_count)) / window
