"""Searches the posterior mean, with no exploration."""

from collections.abc import Sequence

import numpy as np

from botorch_ckb.acquisition.exploration import LagrangianUCB
from botorch_ckb.core.candidates import CandidateSet
from botorch_ckb.generation.evaluator import CandidateEvaluator
from botorch_ckb.generation.search import search_candidates
from botorch_ckb.generation.study import Study
from botorch_ckb.generation.surrogates import fit_surrogates
from botorch_ckb.optim.column_generation import DualSolver
from botorch_ckb.utils.arrays import FloatArray


def build_mean_evaluator(study: Study) -> CandidateEvaluator:
    surrogates = fit_surrogates(study)
    return CandidateEvaluator(
        study, surrogates, LagrangianUCB, condition_on_pending=False, beta=0.0
    )


def optimize_posterior_mean(
    evaluator: CandidateEvaluator,
    solve_dual: DualSolver,
    contexts: Sequence[FloatArray],
    iteration_count: int,
) -> CandidateSet:
    """The search has a fixed seed, so a report is a function of the study."""
    rng = np.random.default_rng(0)
    return search_candidates(evaluator, solve_dual, contexts, rng, iteration_count)
