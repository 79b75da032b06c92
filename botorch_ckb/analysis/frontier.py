"""The trade-off between the objective and each budget's mean cost."""

from dataclasses import dataclass

import numpy as np

from botorch_ckb.analysis.accounting import compute_mean_weights
from botorch_ckb.analysis.best_point import optimize_mixture, solve_lcb_mixture
from botorch_ckb.analysis.posterior_mean import build_mean_evaluator
from botorch_ckb.generation.contexts import get_latest_context
from botorch_ckb.generation.study import Study
from botorch_ckb.utils.arrays import FloatArray

STEP_COUNT = 16


@dataclass(frozen=True)
class Frontier:
    """Each array has rows of (mean cost, objective). The last two are empty if infeasible.

    Attributes:
        curve: The best mixtures as this budget's bound varies.
        support: The points of the best mixture at the actual bounds.
        mixture: Their weighted mean.
    """

    curve: FloatArray
    support: FloatArray
    mixture: FloatArray


def compute_frontiers(study: Study) -> list[Frontier]:
    """Return a frontier for each budget, in the latest context."""
    budgets = study.problem.budgets
    candidates = optimize_mixture(build_mean_evaluator(study), get_latest_context(study))
    g = candidates.constraints.mean
    costs = budgets.to_costs(g / compute_mean_weights(study.history, budgets))
    best, fractions = solve_lcb_mixture(candidates), np.linspace(0, 1, STEP_COUNT)
    frontiers = []
    for j, direction in enumerate(np.eye(len(budgets))):
        points, values = (
            np.c_[costs[:, j], candidates.objective.mean],
            g[candidates.is_admissible, j],
        )
        # Evenly spaced targets alone would skip the low-cost region of a steep cost.
        targets = [np.quantile(values, fractions), values.min() + np.ptp(values) * fractions]
        mixtures = [
            solve_lcb_mixture(candidates, t * direction) for t in np.union1d(targets, [0.0])
        ]
        curve = np.reshape(
            [m.weights @ points[m.support] for m in mixtures if m.is_feasible], (-1, 2)
        )
        support = points[best.support]
        if best.is_feasible:
            frontiers.append(Frontier(curve, support, (best.weights @ support)[None]))
        else:
            frontiers.append(Frontier(curve, *np.empty((2, 0, 2))))
    return frontiers
