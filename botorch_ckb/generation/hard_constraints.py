"""Per-trial constraints: the user's hard constraints, and regions in which trials fail."""

from dataclasses import dataclass, replace

import numpy as np

from botorch_ckb.core.candidates import CandidateSet
from botorch_ckb.generation.study import Study
from botorch_ckb.generation.surrogates import Surrogates
from botorch_ckb.models.surrogate import predict_outcomes
from botorch_ckb.utils.arrays import FloatArray
from botorch_ckb.utils.distributions import ShiftedLogNormal


@dataclass(frozen=True)
class HardConstraintConfig:
    """The thresholds for an admissible candidate.

    Attributes:
        z_score: A hard constraint must be predicted to hold by this many standard deviations.
        failure_z_score: The failure probability is optimistic, to explore a region's boundary.
        max_excess_failure_probability: The limit above that of a typical completed trial.
    """

    z_score: float = 1.5
    failure_z_score: float = -1.0
    max_excess_failure_probability: float = 0.2


CONFIG = HardConstraintConfig()


def predict_hard_constraints(
    study: Study, surrogates: Surrogates, X_normalized: FloatArray
) -> ShiftedLogNormal:
    """Return the `n x constraints` posterior of the hard constraints' values g."""
    costs = predict_outcomes(surrogates.hard_costs, X_normalized)
    return study.problem.hard_constraints.to_constraint_distribution(costs)


def apply_hard_constraints(
    study: Study, surrogates: Surrogates, candidates: CandidateSet, X_normalized: FloatArray
) -> CandidateSet:
    """Set the candidates' infeasibility, and discount their objective for failures."""
    infeasibility, objective = candidates.infeasibility, candidates.objective_estimate
    if surrogates.hard_costs:
        scales = [np.nanstd(surrogate.fitted_values) or 1.0 for surrogate in surrogates.hard_costs]
        constraints = predict_hard_constraints(study, surrogates, X_normalized)
        # Inadmissible points are ranked by their probability of infeasibility, and where that
        # saturates by their optimistic violation.
        optimistic = constraints.compute_quantile(-CONFIG.z_score).clip(0) / scales
        scores = 1 - constraints.compute_nonpositive_probability() + optimistic
        infeasibility = (scores * (constraints.compute_quantile(CONFIG.z_score) > 0)).sum(1)
    if (failure := surrogates.failure) is not None:
        quantile = failure.predict(X_normalized).compute_quantile(CONFIG.failure_z_score)
        probability = quantile.clip(0, 1)
        # A failed trial is valued at the worst fitted objective.
        improvement = (objective - np.nanmin(surrogates.objective.fitted_values)).clip(0)
        objective = objective - probability * improvement
        # Failures that are independent of the point exclude no candidate.
        excess = probability - np.nanmedian(failure.fitted_values[study.history.is_completed])
        infeasibility = infeasibility + (excess - CONFIG.max_excess_failure_probability).clip(0)
    return replace(candidates, objective_estimate=objective, infeasibility=infeasibility)
