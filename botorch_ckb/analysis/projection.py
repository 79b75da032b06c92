"""Projects each budget's cumulative violation to the end of the run."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import ndtri, stdtrit
from scipy.stats import qmc

from botorch_ckb.analysis.posterior_mean import build_mean_evaluator, optimize_posterior_mean
from botorch_ckb.core.budget_state import BudgetState
from botorch_ckb.core.candidates import CandidateSet
from botorch_ckb.dual.pacing import compute_required_slack
from botorch_ckb.generation.contexts import get_latest_context, select_contexts
from botorch_ckb.generation.initial_design import is_in_initial_design
from botorch_ckb.generation.selection import solve_dual
from botorch_ckb.generation.study import Study
from botorch_ckb.utils.arrays import FloatArray, IndexArray

ITERATION_COUNT = 3
SAMPLE_COUNT = 2048


@dataclass(frozen=True)
class BudgetProjection:
    """For each budget: the current multiplier, the final observed Σ g, and P(true Σ g ≤ 0)."""

    multipliers: FloatArray
    final_violation: FloatArray
    probability: FloatArray


def project_budgets(study: Study, state: BudgetState) -> BudgetProjection:
    """Estimate the final Σ g by quasi-Monte Carlo. Every value is NaN until there is a model."""
    if is_in_initial_design(study) or not state.budgets:
        return BudgetProjection(*np.full((3, len(state.budgets)), np.nan))
    rule, margin = study.problem.config.rule, state.safety_margin
    solve = partial(solve_dual, rule, state)
    contexts = select_contexts(study, get_latest_context(study))
    candidates = optimize_posterior_mean(
        build_mean_evaluator(study), solve, contexts, ITERATION_COUNT
    )
    solution, remaining_count = solve(candidates), state.remaining_trial_count

    # One quantile drives the errors of the observed total and of the model, which share their data.
    quantiles, last_noise_quantiles = qmc.Sobol(2, rng=0).random(SAMPLE_COUNT).T[..., None]
    t = stdtrit(margin.degrees_of_freedom, quantiles)
    past_error = margin.compute_margin(0, t)

    def project_points(indices: IndexArray | int) -> FloatArray:
        """Return the final Σ g if each remaining trial is at `indices`: expected, then sampled."""
        posterior = candidates.constraints[indices, np.arange(len(state.budgets))]
        means = np.vstack([posterior.mean, posterior.compute_quantile(t)]) + state.forecast.bias
        errors = np.vstack([np.zeros(len(state.budgets)), past_error])
        return state.cumulative_violation + errors + remaining_count * means

    violations = project_points(solution.selected_index)
    if rule.paces and remaining_count:
        # Feedback holds the observed total at the margin, up to the last trial's noise, unless the
        # unconstrained optimum stays below it or the lowest-cost point exceeds it.
        target = state.cumulative_violation - compute_required_slack(state, remaining_count)
        last_noise = np.sqrt(margin.trial_variance) * ndtri(last_noise_quantiles)
        paced = np.vstack([target, target + margin.compute_margin(remaining_count, t) + last_noise])
        best, lowest = _find_extreme_candidates(candidates)
        violations = np.maximum(np.minimum(paced, project_points(best)), project_points(lowest))
    return BudgetProjection(solution.multipliers, violations[0], (violations[1:] <= 0).mean(0))


def _find_extreme_candidates(candidates: CandidateSet) -> tuple[int, IndexArray]:
    """Return the row of the best objective, and for each budget that of the lowest likely cost."""
    rows = np.flatnonzero(candidates.is_admissible)
    costs = (candidates.constraints.mean + candidates.constraints.std)[rows]
    return int(rows[candidates.objective.mean[rows].argmax()]), rows[costs.argmin(0)]
