"""Limits a custom model's cost estimates to what the observations support."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import ndtri

from botorch_ckb.core.candidates import CandidateSet
from botorch_ckb.generation.study import Study
from botorch_ckb.models.surrogate import Surrogate, predict_outcomes
from botorch_ckb.utils.arrays import find_nearest


def constrain_to_reference(
    candidates: CandidateSet, study: Study, reference: Sequence[Surrogate]
) -> CandidateSet:
    """Clip each candidate's g to the credible interval of the built-in `reference` models.

    The upper end applies only at evaluated points, since elsewhere a custom model may know of a
    high cost that the observations do not show.
    """
    inputs, problem = study.inputs, study.problem
    X_normalized = inputs.space.transform.normalize(candidates.X)
    posterior = problem.budgets.to_constraint_distribution(
        predict_outcomes(reference, X_normalized)
    )
    z_score = ndtri((1 + problem.config.confidence) / 2)
    _, distance = find_nearest(X_normalized, inputs.get_unique_points(inputs.history.is_completed))
    lower = posterior.compute_quantile(-z_score)
    upper = np.where(distance[:, None] < 1e-6, posterior.compute_quantile(z_score), np.inf)
    constraints = candidates.constraints
    return replace(
        candidates,
        constraint_estimates=candidates.constraint_estimates.clip(lower, upper),
        constraints=replace(constraints, mean=constraints.mean.clip(lower, upper)),
    )
