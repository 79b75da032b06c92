"""The dual update, for a custom BoTorch loop."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from botorch_ckb.acquisition.lagrangian import LagrangianAcquisition
from botorch_ckb.core.budget import Budget, BudgetSet, validate_budgets
from botorch_ckb.core.budget_state import BudgetState
from botorch_ckb.core.history import TrialHistory, TrialStatus, validate_outcomes
from botorch_ckb.dual.base import DualRule
from botorch_ckb.generation.config import DEFAULT_CONFIDENCE, GenerationConfig
from botorch_ckb.generation.evaluator import build_candidate_set
from botorch_ckb.generation.forecast import compute_budget_state
from botorch_ckb.generation.reference import constrain_to_reference
from botorch_ckb.generation.selection import select_candidate
from botorch_ckb.generation.study import Problem, Study
from botorch_ckb.generation.surrogates import fit_cost_surrogates
from botorch_ckb.generation.trust_region import TrialDistances
from botorch_ckb.search_space.spaces import DiscreteSearchSpace
from botorch_ckb.utils.arrays import FloatArray
from botorch_ckb.utils.validation import validate_array


class DualCallback:
    """Tracks the budgets and the multipliers φ. Call it to select a point, and with each result.

    Args:
        budgets: The same as the acquisition function's.
        rule: `"paced"`, `"paper"`, or a `DualRule` such as `PaperDual(...)`.
        horizon: The total number of trials.
        confidence: The probability with which the true means should end within budget.

    Example:
        >>> acqf = LagrangianUCB(model, budgets, dual=callback.dual, beta=callback.beta)
        >>> best, _ = optimize_acqf(acqf, bounds=box, q=1, num_restarts=4, raw_samples=128)
        >>> X = callback.on_choice(acqf, torch.cat([best, train_X]))
        >>> callback.on_result(X, measure(X))
    """

    def __init__(
        self,
        budgets: Sequence[Budget],
        rule: str | DualRule = "paced",
        *,
        horizon: int | None = None,
        confidence: float = DEFAULT_CONFIDENCE,
    ) -> None:
        self.budgets = validate_budgets(budgets)
        self._config = GenerationConfig(horizon=horizon, dual=rule, confidence=confidence)
        # The search space is replaced as soon as there are points.
        space, device = DiscreteSearchSpace(np.zeros((1, 1))), torch.device("cpu")
        problem = Problem(space, self.budgets, BudgetSet(), self._config, device)
        self._study = Study(problem, TrialHistory(space.dim, self.budgets.column_count))

    @property
    def dual(self) -> Tensor:
        """φ, one entry for each budget, for the next acquisition function."""
        return torch.as_tensor(self._config.rule.prices(self._compute_state()))

    @property
    def beta(self) -> float:
        """The rule's b², for the next acquisition function."""
        return self._config.rule.beta(self._compute_state())

    @property
    def debt(self) -> Tensor:
        """The cumulative violation Σ g of each budget, with pending trials at their forecasts."""
        return torch.as_tensor(self._compute_state().cumulative_violation)

    def on_choice(self, acqf: LagrangianAcquisition, candidates: Tensor) -> Tensor:
        """Select a `1 x d` point from `n x d` candidates, record it as pending, and update φ.

        The paced rule selects from a mixture, so give it the maximiser of `acqf` and alternatives,
        such as the points evaluated so far. The paper's rule needs only the maximiser.
        """
        X = self._validate_points("candidates", candidates)
        if acqf.budgets != self.budgets:
            raise ValueError(f"acqf: expected budgets {self.budgets}, received {acqf.budgets}.")
        rule, study = self._config.rule, self._build_study(X)
        inputs = study.inputs
        distances = TrialDistances(inputs).compute_distances(inputs.space.transform.normalize(X))
        candidate_set = build_candidate_set(
            acqf, X, candidates, distances, np.zeros(len(X), int), rule.clip(len(self.budgets))
        )
        reference = fit_cost_surrogates(study) if rule.paces else [None for _ in self.budgets]
        if self.budgets and all(reference):
            candidate_set = constrain_to_reference(
                candidate_set, study, list(filter(None, reference))
            )
        selection = select_candidate(
            rule, compute_budget_state(study, reference), inputs, candidate_set
        )
        self._study = study
        study.history.add_trials(X[[selection.index]], [selection.metadata])
        return candidates[[selection.index]]

    def on_result(self, X: Tensor, Y: Tensor) -> None:
        """Record `n x m` outcomes at `n x d` points, selected or not. A row of NaN is a failure."""
        points, status = self._validate_points("X", X), TrialStatus.COMPLETED
        values, errors = validate_outcomes(Y, None, len(points), None, self.budgets)
        self._study = study = self._build_study(points)
        matches = study.history.match_results(
            points, values, status, study.problem.space.transform.ranges
        )
        study.history.record_results(matches, points, values, errors, status)

    def _validate_points(self, name: str, X: Tensor) -> FloatArray:
        history = self._study.history
        return validate_array(name, X, ("n", history.dim if len(history) else "d"))

    def _build_study(self, X: FloatArray) -> Study:
        """Treat `X` and the evaluated points as the search space."""
        history = self._study.history
        if not len(history):
            history = TrialHistory(X.shape[1], history.column_count)
        space = DiscreteSearchSpace(np.vstack([history.points, X]))
        return Study(replace(self._study.problem, space=space), history, self._study.caches)

    def _compute_state(self) -> BudgetState:
        """Use the recorded forecasts, which needs no model."""
        return compute_budget_state(self._study, [None for _ in self.budgets])
