"""Searches a study's space for candidates, with a number of iterations that suits the run."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from botorch_ckb.core.candidates import CandidateSet
from botorch_ckb.generation.evaluator import CandidateEvaluator
from botorch_ckb.optim import initializers
from botorch_ckb.optim.column_generation import DualSolver, optimize_candidates
from botorch_ckb.optim.initializers import sample_initial_candidates
from botorch_ckb.utils.arrays import FloatArray


@dataclass(frozen=True)
class SearchConfig:
    """After `gradient_trials_per_dimension`·(d + 1) trials, neighbours of the latest trials
    replace the gradient iterations."""

    gradient_trials_per_dimension: int = 12


CONFIG = SearchConfig()


def search_candidates(
    evaluator: CandidateEvaluator,
    solve_dual: DualSolver,
    contexts: Sequence[FloatArray],
    rng: np.random.Generator,
    iteration_count: int | None = None,
) -> CandidateSet:
    """`contexts` has the current trial's fixed features, then the scenarios of later ones."""
    study = evaluator.study
    space, budgets, history = study.problem.space, study.problem.budgets, study.history
    if iteration_count is None:
        iteration_count = _compute_iteration_count(len(history), space.dim, len(contexts))
    centers = None
    if not iteration_count:
        centers = study.inputs.get_unique_points(
            history.is_completed, initializers.CONFIG.restart_count
        )
    initial = [
        sample_initial_candidates(space, history, budgets, context, len(contexts), centers, rng)
        for context in contexts
    ]
    return optimize_candidates(evaluator, solve_dual, space, initial, iteration_count, rng)


def _compute_iteration_count(trial_count: int, dim: int, context_count: int) -> int:
    if trial_count < CONFIG.gradient_trials_per_dimension * (1 + dim):
        return int(math.log2(dim + 2))
    # If contexts vary, the latest trials were optimised for other ones.
    return 1 if context_count > 1 else 0
