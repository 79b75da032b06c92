"""Evaluates NumPy candidates with an acquisition function: the boundary between NumPy and torch."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from botorch.models.model import ModelList
from torch import Tensor

from botorch_ckb.acquisition.lagrangian import LagrangianAcquisition, clip_estimates
from botorch_ckb.core.candidates import CandidateSet, compute_lagrangian, split_outcomes
from botorch_ckb.generation.hard_constraints import apply_hard_constraints
from botorch_ckb.generation.reference import constrain_to_reference
from botorch_ckb.generation.study import Study
from botorch_ckb.generation.surrogates import Surrogates
from botorch_ckb.generation.trust_region import TrialDistances
from botorch_ckb.models.predictions import to_distribution
from botorch_ckb.utils.arrays import FloatArray, IndexArray, to_numpy

MAX_PENDING_POINTS = 128  # bounds the time of a step


@torch.no_grad()
def build_candidate_set(
    acquisition: LagrangianAcquisition,
    X: FloatArray,
    model_inputs: Tensor,
    distances: tuple[FloatArray, FloatArray],
    context_index: IndexArray,
    clip: Sequence[float] | None = None,
) -> CandidateSet:
    """Evaluate `acquisition` at `model_inputs`, the points `X` in the model's input space."""
    estimates, marginals = acquisition.assess(model_inputs)
    objective_estimate, constraint_estimates = split_outcomes(
        to_numpy(clip_estimates(estimates, clip))
    )
    objective, constraints = split_outcomes(to_distribution(marginals))
    ended_trial_distance, running_trial_distance = distances
    return CandidateSet(
        X=X,
        objective_estimate=objective_estimate,
        constraint_estimates=constraint_estimates,
        objective=objective,
        constraints=constraints,
        infeasibility=np.zeros(len(X)),
        context_index=context_index,
        ended_trial_distance=ended_trial_distance,
        running_trial_distance=running_trial_distance,
        is_in_trust_region=np.ones(len(X), bool),
    )


class CandidateEvaluator:
    """One round's acquisition function on the study's surrogates, with its hard constraints.

    Args:
        study: The study.
        surrogates: Its fitted surrogates.
        acquisition_class: The exploration rule.
        contexts: If these have few points in total, they are the acquisition function's `arms`.
        condition_on_pending: Whether running and failed trials count as observed.
        options: Keyword arguments of `acquisition_class`.
    """

    def __init__(
        self,
        study: Study,
        surrogates: Surrogates,
        acquisition_class: type[LagrangianAcquisition],
        contexts: Sequence[FloatArray] = (),
        condition_on_pending: bool = True,
        **options: Any,
    ) -> None:
        self.study, self.surrogates = study, surrogates
        self._distances = TrialDistances(study.inputs)
        self._to_tensor = surrogates.objective.to_tensor
        is_pending = ~study.history.is_completed & condition_on_pending
        pending = study.inputs.get_unique_points(is_pending, MAX_PENDING_POINTS)
        models = [
            surrogate.condition_on_pending(pending) if len(pending) else surrogate.model
            for surrogate in (surrogates.objective, *surrogates.costs)
        ]
        budgets = [
            replace(budget, index=output_index, weight=None)
            for output_index, budget in enumerate(study.problem.budgets, start=1)
        ]
        # The dual rule computes the multipliers later, from the estimates.
        self.acquisition = acquisition_class(
            ModelList(*models),
            budgets,
            [0.0] * len(budgets),
            arms=self._get_arms(contexts),
            **options,
        )

    def evaluate(self, X: FloatArray, context_index: IndexArray) -> CandidateSet:
        X_normalized = self.study.problem.space.transform.normalize(X)
        distances = self._distances.compute_distances(X_normalized)
        candidates = build_candidate_set(
            self.acquisition, X, self._to_tensor(X_normalized), distances, context_index
        )
        study, reference = self.study, self.surrogates.reference_costs
        if reference is not self.surrogates.costs and study.problem.config.rule.paces:
            candidates = constrain_to_reference(candidates, study, reference)
        return apply_hard_constraints(study, self.surrogates, candidates, X_normalized)

    @torch.enable_grad()
    def compute_gradient(self, X_normalized: FloatArray, multipliers: FloatArray) -> FloatArray:
        """Return the gradient of the Lagrangian, which excludes the discount for failures."""
        points = self._to_tensor(X_normalized).requires_grad_()
        estimates, _ = self.acquisition.assess(points)
        total = compute_lagrangian(*split_outcomes(estimates), self._to_tensor(multipliers)).sum()
        if not total.requires_grad:
            return np.zeros_like(X_normalized)
        [gradient] = torch.autograd.grad(total, points, materialize_grads=True)
        return np.nan_to_num(to_numpy(gradient))

    def _get_arms(self, contexts: Sequence[FloatArray]) -> Tensor | None:
        space = self.study.problem.space
        points = [X for context in contexts if (X := space.enumerate_points(context)) is not None]
        if not contexts or len(points) < len(contexts):
            return None
        return self._to_tensor(space.transform.normalize(np.vstack(points)))
