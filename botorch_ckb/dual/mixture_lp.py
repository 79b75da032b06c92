"""The linear programme for the best mixture of candidates whose mean g meets a target."""

import warnings
from typing import NamedTuple

import numpy as np
from botorch.exceptions import OptimizationWarning

from botorch_ckb.utils.arrays import FloatArray, IndexArray

ELASTIC_PENALTY = 1e3  # for each unit of violation, with f and g scaled to typical magnitudes
TOLERANCE = 1e-9
MAX_PIVOTS_PER_ROW = 50


class Mixture(NamedTuple):
    support: IndexArray
    weights: FloatArray
    multipliers: FloatArray
    is_feasible: bool


def solve_mixture_lp(
    f: FloatArray,
    g: FloatArray,
    target: FloatArray | float = 0.0,
    context_index: IndexArray | None = None,
    context_weights: FloatArray | None = None,
) -> Mixture:
    """Maximise Σ π·f subject to Σ π·g ≤ `target`, or minimise the violation if that is infeasible.

    π is a distribution over the `n` candidates, whose mass in each context is its weight. The
    programme has so few rows that a dense revised simplex solves it several times faster than
    `scipy.optimize.linprog`, whose set-up alone takes a millisecond.
    """
    candidate_count, budget_count = g.shape
    if context_index is None or context_weights is None:
        context_index, context_weights = np.zeros(candidate_count, np.intp), np.ones(1)
    f_scale = float(f.max() - np.median(f)) or float(np.ptp(f)) or 1.0
    g = g - target
    g_scale = np.median(np.abs(g), axis=0)
    g_scale[g_scale == 0] = 1.0

    # The columns are the candidates, each budget's elastic variable, and each budget's slack.
    identity = np.eye(budget_count)
    matrix = np.zeros((budget_count + len(context_weights), candidate_count + 2 * budget_count))
    matrix[:budget_count] = np.hstack([(g / g_scale).T, -identity, identity])
    matrix[budget_count + context_index, np.arange(candidate_count)] = 1.0
    penalties = np.repeat([-ELASTIC_PENALTY, 0.0], budget_count)
    coefficients = np.concatenate([(f - f.max()) / f_scale, penalties])
    right_hand_side = np.concatenate([np.zeros(budget_count), context_weights])

    initial = (context_index == np.arange(len(context_weights))[:, None]).argmax(1)
    has_slack = context_weights @ g[initial] <= 0
    auxiliary = candidate_count + np.arange(budget_count) + budget_count * has_slack
    basis = np.concatenate([initial, auxiliary])
    basic_values, duals = _run_simplex(matrix, coefficients, right_hand_side, basis)

    is_positive = basic_values > 1e-12
    is_candidate = is_positive & (basis < candidate_count)
    is_elastic = is_positive & ~is_candidate & (basis < candidate_count + budget_count)
    multipliers = np.where(duals[:budget_count] > TOLERANCE, duals[:budget_count], 0.0)
    multipliers = multipliers * f_scale / g_scale
    return Mixture(
        basis[is_candidate], basic_values[is_candidate], multipliers, not is_elastic.any()
    )


def _run_simplex(
    matrix: FloatArray, coefficients: FloatArray, right_hand_side: FloatArray, basis: IndexArray
) -> tuple[FloatArray, FloatArray]:
    """Update the feasible `basis` in place, and return its basic values and dual values."""
    max_pivot_count = MAX_PIVOTS_PER_ROW * len(basis)
    for pivot_count in range(max_pivot_count + 1):
        inverse = np.linalg.inv(matrix[:, basis])
        basic_values, duals = inverse @ right_hand_side, coefficients[basis] @ inverse
        reduced_costs = coefficients - duals @ matrix
        reduced_costs[basis] = 0.0
        if (largest := reduced_costs.max()) <= 1e-7:
            break
        if pivot_count == max_pivot_count:
            message = f"The mixture LP stopped after {pivot_count} pivots, and may be suboptimal."
            warnings.warn(message, OptimizationWarning, stacklevel=2)
            break
        # Taking the first of near-equal columns prevents rounding errors from breaking ties.
        entering = (reduced_costs >= largest * (1 - TOLERANCE) - TOLERANCE).argmax()
        rates = inverse @ matrix[:, entering]
        unbounded = np.full(len(basis), np.inf)
        ratios = np.divide(basic_values, rates, out=unbounded, where=rates > TOLERANCE)
        basis[(ratios <= ratios.min() + 1e-12).argmax()] = entering
    return basic_values, duals
