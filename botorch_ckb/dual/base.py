"""The interface of a dual rule."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from botorch_ckb.core.budget_state import BudgetState
from botorch_ckb.core.candidates import CandidateSet, DualSolution
from botorch_ckb.core.metadata import BudgetField
from botorch_ckb.utils.arrays import FloatArray


class DualRule(ABC):
    """Computes the Lagrange multipliers, and selects a candidate.

    A rule holds only settings. It derives its state from `books`, so that a run can resume, and a
    late or corrected result takes effect.
    """

    paces: ClassVar[bool] = False
    """Whether the rule uses budget feedback. If so, feasibility restoration overrides its choice
    while no mixture of candidates is predicted to meet the budgets."""

    @abstractmethod
    def plan(self, books: BudgetState, pool: CandidateSet) -> DualSolution:
        """Select among `pool.playable`. It is called again each time the search extends `pool`."""

    def check(self, budgets: int) -> None:  # noqa: B027  (optional)
        """Validate the settings for this number of budgets."""

    def beta(self, books: BudgetState) -> float:
        """Return b², the squared exploration width for this round."""
        return 1.0

    def clip(self, budgets: int) -> list[float] | None:
        """Return the clipping bounds on |f_t| and on each |g_t|."""
        return None

    def screen(self, values: FloatArray, outcome: int) -> FloatArray:
        """Truncate the training values of f (`outcome` 0) or of budget j's cost (1 + j)."""
        return values

    def prices(self, books: BudgetState) -> FloatArray:
        """Return φ between rounds. The default is the φ at which the last trial was selected."""
        recorded = books.history.get_budget_metadata(BudgetField.MULTIPLIER, books.budgets)
        return np.array([next(iter(column[~np.isnan(column)][-1:]), 0.0) for column in recorded.T])
