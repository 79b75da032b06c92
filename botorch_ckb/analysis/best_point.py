"""The best single point and the best mixture under the surrogates."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from botorch_ckb.analysis.accounting import compute_mean_weights
from botorch_ckb.analysis.posterior_mean import build_mean_evaluator, optimize_posterior_mean
from botorch_ckb.analysis.results import OutputFormat, Point, Prediction, Recommendation
from botorch_ckb.core.budget import OBJECTIVE_COLUMN
from botorch_ckb.core.candidates import CandidateSet, DualSolution
from botorch_ckb.dual.mixture_lp import Mixture, solve_mixture_lp
from botorch_ckb.generation.contexts import get_latest_context
from botorch_ckb.generation.evaluator import CandidateEvaluator
from botorch_ckb.generation.hard_constraints import predict_hard_constraints
from botorch_ckb.generation.initial_design import is_in_initial_design
from botorch_ckb.generation.study import Study
from botorch_ckb.generation.surrogates import count_observations, fit_column_surrogate
from botorch_ckb.utils.arrays import BoolArray, FloatArray, stable_argmax

DEFAULT_PROBABILITY = 0.9
INTERVAL_Z_SCORE = 1.96


@dataclass(frozen=True)
class BestPointConfig:
    """The constants of the search for a recommendation.

    Attributes:
        lcb_z_score: Points are ranked by a lower confidence bound, to limit the winner's curse.
        neighborhood_z_score: Local multipliers use the points this near the best one's |g|.
        extra_start_count: The number of better but less probable points that are also searched.
    """

    lcb_z_score: float = 1.0
    neighborhood_z_score: float = 3.0
    extra_start_count: int = 2
    iteration_count: int = 16


CONFIG = BestPointConfig()


def build_recommendation(
    study: Study, output_format: OutputFormat, probability: float, context: FloatArray | None = None
) -> Recommendation:
    if is_in_initial_design(study):
        return Recommendation()
    evaluator = build_mean_evaluator(study)
    context = get_latest_context(study) if context is None else context
    solve = partial(_solve_single_point, evaluator, probability)
    candidates = optimize_posterior_mean(evaluator, solve, [context], CONFIG.iteration_count)
    candidates += optimize_mixture(evaluator, context)
    probabilities = _compute_feasibility_probability(evaluator, candidates)

    def build_point(index: int, share: float = 1.0) -> Point:
        x = candidates.X[index]
        outcomes = _predict_outcomes(study, output_format, x)
        parameters = output_format.format_parameters(x)
        return Point(parameters, outcomes, float(probabilities[index]), float(share))

    index = _select_single_point(candidates, probabilities >= probability)
    single = None if index is None else build_point(index)
    mixture = solve_lcb_mixture(candidates)
    if not mixture.is_feasible or candidates.infeasibility[mixture.support].any():
        return Recommendation(single)
    points = [
        build_point(mixture.support[i], mixture.weights[i]) for i in np.argsort(-mixture.weights)
    ]
    means, gain = candidates.objective.mean, None
    if single is not None:
        gain = float(mixture.weights @ means[mixture.support] - means[index])
        if gain < 0:
            points, gain = [single], 0.0
    budgets = study.problem.budgets
    labels = [budget.label for budget in budgets]
    names = [b.label if labels.count(b.label) == 1 else str(b) for b in budgets]
    prices = mixture.multipliers * compute_mean_weights(study.history, budgets)
    return Recommendation(single, points, gain, dict(zip(names, prices.tolist(), strict=True)))


def get_best_observed_trial(study: Study) -> int | None:
    """Return the completed trial that `recommend` would select, or else the likeliest feasible."""
    history = study.history
    trials = np.flatnonzero(history.is_completed & study.problem.space.contains(history.X))
    if not len(trials) or not count_observations(study):
        return None
    evaluator = build_mean_evaluator(study)
    candidates = evaluator.evaluate(history.X[trials], np.zeros(len(trials), int))
    solution = _solve_single_point(evaluator, DEFAULT_PROBABILITY, candidates)
    return int(trials[solution.selected_index])


def optimize_mixture(evaluator: CandidateEvaluator, context: FloatArray) -> CandidateSet:
    """Return candidates for the best mixture, optimised at its own multipliers."""

    def solve(candidates: CandidateSet) -> DualSolution:
        mixture = solve_lcb_mixture(candidates)
        return DualSolution(mixture.multipliers, int(mixture.support[0]), mixture.support)

    return optimize_posterior_mean(evaluator, solve, [context], CONFIG.iteration_count)


def solve_lcb_mixture(candidates: CandidateSet, target: FloatArray | float = 0.0) -> Mixture:
    """Use confidence bounds on f and g, since the programme would select the model's errors."""
    rows = np.flatnonzero(candidates.is_admissible)
    values, g = _compute_objective_lcb(candidates)[rows], candidates.constraints[rows]
    mixture = solve_mixture_lp(values, g.mean + CONFIG.lcb_z_score * g.std, target)
    return mixture._replace(support=rows[mixture.support])


def _compute_objective_lcb(candidates: CandidateSet) -> FloatArray:
    return candidates.objective_estimate - CONFIG.lcb_z_score * candidates.objective.std


def _compute_feasibility_probability(
    evaluator: CandidateEvaluator, candidates: CandidateSet
) -> FloatArray:
    """Return the probability that each candidate meets every budget and hard constraint."""
    X_normalized = evaluator.study.problem.space.transform.normalize(candidates.X)
    hard = predict_hard_constraints(evaluator.study, evaluator.surrogates, X_normalized)
    probability = candidates.constraints.compute_nonpositive_probability().prod(1)
    return probability * hard.compute_nonpositive_probability().prod(1)


def _select_single_point(candidates: CandidateSet, is_probable: BoolArray) -> int | None:
    mask = is_probable & (candidates.infeasibility == 0)
    return stable_argmax(_compute_objective_lcb(candidates), mask) if mask.any() else None


def _solve_single_point(
    evaluator: CandidateEvaluator, probability: float, candidates: CandidateSet
) -> DualSolution:
    """Direct the search to the best probable point, and to better ones that are less probable."""
    probabilities = _compute_feasibility_probability(evaluator, candidates)
    index = _select_single_point(candidates, probabilities >= probability)
    index = stable_argmax(probabilities, candidates.is_admissible) if index is None else index
    values, g = _compute_objective_lcb(candidates), candidates.constraints
    better = np.flatnonzero(values > values[index])
    extra_starts = better[np.argsort(-probabilities[better])[: CONFIG.extra_start_count]]
    is_near = np.abs(g.mean) <= np.abs(g.mean[index]) + CONFIG.neighborhood_z_score * g.std
    rows = np.flatnonzero(is_near.all(1))
    multipliers = solve_mixture_lp(values[rows], g.mean[rows], g.mean[index]).multipliers
    return DualSolution(multipliers, index, extra_starts)


def _predict_outcomes(
    study: Study, output_format: OutputFormat, x: FloatArray
) -> dict[str, Prediction]:
    X_normalized = study.problem.space.transform.normalize(x[None])
    columns = {output_format.objective_name: (OBJECTIVE_COLUMN, output_format.objective_sign)}
    columns |= {budget.label: (budget.index, 1.0) for budget in study.problem.all_constraints}
    predictions = {}
    for name, (column, sign) in columns.items():
        if surrogate := fit_column_surrogate(study, column):
            posterior = surrogate.predict(X_normalized)
            ends = [posterior.compute_quantile(z) for z in (-INTERVAL_Z_SCORE, INTERVAL_Z_SCORE)]
            low, high = sorted(sign * end.clip(*surrogate.support).item() for end in ends)
            predictions[name] = Prediction(sign * posterior.mean.item(), low, high)
    return predictions
