"""Generates the next trials. `generate_candidate` is one round of Zhou and Ji's algorithm."""

from functools import partial

import numpy as np

from botorch_ckb.core.metadata import TrialMetadata
from botorch_ckb.generation.contexts import build_context_metadata, select_contexts
from botorch_ckb.generation.evaluator import CandidateEvaluator
from botorch_ckb.generation.feasibility import warn_infeasible_budgets
from botorch_ckb.generation.forecast import compute_budget_state
from botorch_ckb.generation.initial_design import generate_design_point, is_in_initial_design
from botorch_ckb.generation.search import search_candidates
from botorch_ckb.generation.selection import select_candidate, solve_dual
from botorch_ckb.generation.study import Study
from botorch_ckb.generation.surrogates import fit_surrogates
from botorch_ckb.utils.arrays import FloatArray
from botorch_ckb.utils.random import fork_torch_rng


def generate_candidate(
    study: Study, fixed_features: FloatArray, rng: np.random.Generator
) -> tuple[FloatArray, TrialMetadata]:
    """Return the next point, and the metadata to record with it."""
    config, contexts = study.problem.config, select_contexts(study, fixed_features)
    rule = config.rule

    # 1. Condition a GP of each outcome on the results so far.
    surrogates = fit_surrogates(study)
    state = compute_budget_state(study, surrogates.reference_costs)

    # 2. Form the clipped estimates f_t and g_t by the exploration rule.
    beta, clip = rule.beta(state), rule.clip(len(state.budgets))
    evaluator = CandidateEvaluator(
        study, surrogates, config.acquisition_class, contexts, beta=beta, clip=clip
    )

    # 3. Update the multipliers φ from the budget state, by the dual rule.
    update_multipliers = partial(solve_dual, rule, state)

    # 4. Maximise the Lagrangian f_t − φ·g_t.
    candidates = search_candidates(evaluator, update_multipliers, contexts, rng)
    selection = select_candidate(rule, state, study.inputs, candidates)

    warning_metadata = warn_infeasible_budgets(state, candidates) if selection.is_infeasible else {}
    return candidates.X[selection.index], {**selection.metadata, **warning_metadata}


def generate_candidates(
    study: Study, fixed_features: FloatArray, count: int = 1
) -> tuple[FloatArray, list[TrialMetadata]]:
    """Generate a batch greedily, each point with the earlier ones pending. `study` is unchanged.

    Args:
        study: Its config must have a seed.
        fixed_features: The context's values, and NaN for the free parameters.
        count: The batch size.
    """
    problem = study.problem
    points: list[FloatArray] = []
    metadata: list[TrialMetadata] = []
    trial_metadata: TrialMetadata
    for _ in range(count):
        if points:
            history = study.history.copy()
            history.add_trials(points[-1][None], metadata[-1:])
            study = study.with_history(history)
        # Seeding each trial separately makes a resumed run identical to an uninterrupted one.
        rng = np.random.default_rng([problem.config.seed or 0, len(study.history)])
        with fork_torch_rng(int(rng.integers(2**62)), problem.device):
            if is_in_initial_design(study):
                x, trial_metadata = generate_design_point(study, fixed_features, rng), {}
            else:
                x, trial_metadata = generate_candidate(study, fixed_features, rng)
        points.append(x)
        metadata.append({**trial_metadata, **build_context_metadata(problem.space, fixed_features)})
    return np.array(points), metadata
