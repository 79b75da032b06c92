"""Fits a surrogate for each outcome of a study."""

from collections.abc import Hashable
from dataclasses import dataclass, replace

import numpy as np

from botorch_ckb.core.budget import OBJECTIVE_COLUMN, Budget
from botorch_ckb.generation.study import Study
from botorch_ckb.models.datasets import Observations
from botorch_ckb.models.outliers import winsorize_outliers
from botorch_ckb.models.priors import OutcomePrior
from botorch_ckb.models.surrogate import Surrogate
from botorch_ckb.models.surrogate_cache import SurrogateCache
from botorch_ckb.utils.arrays import BoolArray, FloatArray


@dataclass(frozen=True)
class Surrogates:
    """`costs` has one entry for each budget, and `hard_costs` one for each hard constraint.

    `reference_costs` are the default models of the budgets, which keep their accounts. They are
    `costs` itself unless there is a custom model or kernel.

    `failure` models the probability that a trial fails. It is None until one has failed.
    """

    objective: Surrogate
    costs: list[Surrogate]
    reference_costs: list[Surrogate]
    hard_costs: list[Surrogate]
    failure: Surrogate | None


def count_observations(study: Study) -> int:
    """Return the number of training values of the outcome that has the fewest."""
    history, is_training = study.history, _get_training_mask(study)
    outcomes = [history.objective, *map(history.get_costs, study.problem.all_constraints)]
    return min(int((is_training & ~np.isnan(y)).sum()) for y in outcomes)


def fit_surrogates(study: Study) -> Surrogates:
    """Fit every surrogate. Each outcome must have an observation: see `count_observations`."""
    objective = fit_objective_surrogate(study)
    if objective is None or not count_observations(study):
        raise ValueError("Expected an observation of each outcome, received none of one.")
    costs = reference_costs = list(filter(None, fit_cost_surrogates(study)))
    if study.problem.model_spec.is_custom:
        reference_costs = list(filter(None, fit_reference_surrogates(study)))
    return Surrogates(
        objective,
        costs,
        reference_costs,
        list(filter(None, _fit_hard_cost_surrogates(study))),
        _fit_failure_surrogate(study),
    )


def fit_objective_surrogate(study: Study) -> Surrogate | None:
    history, is_training = study.history, _get_training_mask(study)
    y = study.problem.config.rule.screen(history.objective, 0)
    y = winsorize_outliers(np.where(is_training, y, np.nan))
    prior = OutcomePrior(is_objective=True)
    return _fit_outcome(study, "objective", prior, y, history.sem[:, OBJECTIVE_COLUMN], is_training)


def fit_cost_surrogates(study: Study) -> list[Surrogate | None]:
    """Return a surrogate for each budget, or None for one that has no observation."""
    screen = study.problem.config.rule.screen
    return [
        _fit_cost(study, ("budget", j), budget, screen(study.history.get_costs(budget), 1 + j))
        for j, budget in enumerate(study.problem.budgets)
    ]


def fit_reference_surrogates(study: Study) -> list[Surrogate | None]:
    """Like `fit_cost_surrogates`, but with the default model and kernel."""
    config = replace(study.problem.config, model=None, kernel=None)
    return fit_cost_surrogates(replace(study, problem=replace(study.problem, config=config)))


def fit_column_surrogate(study: Study, column: int) -> Surrogate | None:
    """Return the surrogate of any column of `Y`, or None if it has no observation."""
    if column == OBJECTIVE_COLUMN:
        return fit_objective_surrogate(study)
    costs = fit_cost_surrogates(study) + _fit_hard_cost_surrogates(study)
    for budget, surrogate in zip(study.problem.all_constraints, costs, strict=True):
        if budget.index == column and budget.weight is None:
            return surrogate
    y, sem = study.history.Y[:, column], study.history.sem[:, column]
    return _fit_outcome(study, column, OutcomePrior(), y, sem, _get_training_mask(study))


def _fit_hard_cost_surrogates(study: Study) -> list[Surrogate | None]:
    return [
        _fit_cost(study, ("hard", j), constraint, study.history.get_costs(constraint))
        for j, constraint in enumerate(study.problem.hard_constraints)
    ]


def _fit_cost(study: Study, key: Hashable, budget: Budget, y: FloatArray) -> Surrogate | None:
    sem = study.history.sem[:, budget.index] * study.history.get_relative_weights(budget)
    is_training = _get_training_mask(study)
    # A budget binds only if its constraint value increases with the objective.
    trend = budget.sign * winsorize_outliers(np.where(is_training, study.history.objective, np.nan))
    return _fit_outcome(study, key, OutcomePrior(bound=budget.bound), y, sem, is_training, trend)


def _fit_failure_surrogate(study: Study) -> Surrogate | None:
    history = study.history
    if not history.is_failed.any():
        return None
    labels, sem = history.is_failed.astype(float), np.full(len(history), np.nan)
    has_ended = ~history.is_running & study.inputs.is_in_model_domain
    return _fit_outcome(study, "failure", OutcomePrior(), labels, sem, has_ended)


def _get_training_mask(study: Study) -> BoolArray:
    return study.history.is_completed & study.inputs.is_in_model_domain


def _fit_outcome(
    study: Study,
    key: Hashable,
    prior: OutcomePrior,
    y: FloatArray,
    sem: FloatArray,
    trials: BoolArray,
    trend: FloatArray | None = None,
) -> Surrogate | None:
    """Fit `y` on `trials`. The result's per-trial arrays are indexed like the history."""
    if not (trials := trials & ~np.isnan(y)).any():
        return None
    trend = np.full(len(y), np.nan) if trend is None else trend
    data = Observations(study.inputs.points, study.history.point_index, y, sem, trend)[trials]
    spec = study.problem.model_spec
    cache = study.caches.get((key, spec.is_custom))
    if cache is None or (cache.spec, cache.prior) != (spec, prior):
        cache = study.caches[key, spec.is_custom] = SurrogateCache(spec, prior)
    surrogate = cache.fit_surrogate(data)
    values, variances, skews = np.full((3, len(y)), np.nan)
    values[trials], variances[trials] = surrogate.fitted_values, surrogate.noise_variances
    skews[trials] = surrogate.noise_skews
    return replace(surrogate, fitted_values=values, noise_variances=variances, noise_skews=skews)
