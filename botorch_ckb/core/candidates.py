"""Evaluated candidates, and a dual rule's choice among them."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from botorch_ckb.utils.arrays import BoolArray, FloatArray, IndexArray
from botorch_ckb.utils.distributions import ShiftedLogNormal


def split_outcomes(stacked: Any) -> tuple[Any, Any]:
    """Split an acquisition function's `n x (1 + J)` outcomes into `n` f and `n x J` g."""
    return stacked[:, 0], stacked[:, 1:]


def compute_lagrangian(objective: Any, constraints: Any, multipliers: Any) -> Any:
    """Return f − Σ φ_j·g_j, for arrays or tensors."""
    return objective - constraints @ multipliers


@dataclass(frozen=True)
class CandidateSet:
    """`n` candidates for the next trial, under `J` budgets. A `DualRule` receives it as `pool`.

    Attributes:
        X: The `n x d` points, in the user's units.
        objective_estimate: The exploration rule's f_t, `n`.
        constraint_estimates: The exploration rule's g_t, `n x J`.
        objective: The posterior of f, with `mean` and `std`, each `n`.
        constraints: The posterior of g, with `mean` and `std`, each `n x J`.
    """

    X: FloatArray
    objective_estimate: FloatArray
    constraint_estimates: FloatArray
    objective: ShiftedLogNormal
    constraints: ShiftedLogNormal
    # The predicted violation of hard constraints plus the excess failure probability.
    infeasibility: FloatArray
    # 0 for the current context. Higher indices are scenarios of later trials' contexts.
    context_index: IndexArray
    # To the nearest such trial, as a fraction of the search space's diagonal.
    ended_trial_distance: FloatArray
    running_trial_distance: FloatArray
    is_in_trust_region: BoolArray

    def __len__(self) -> int:
        return len(self.X)

    def __add__(self, other: CandidateSet) -> CandidateSet:
        def concatenate(first: Any, second: Any) -> Any:
            namespace = ShiftedLogNormal if isinstance(first, ShiftedLogNormal) else np
            return namespace.concatenate([first, second])

        names = [field.name for field in fields(self)]
        return CandidateSet(*(concatenate(getattr(self, n), getattr(other, n)) for n in names))

    @cached_property
    def is_admissible(self) -> BoolArray:
        """Whether each candidate has the least predicted hard violation of its context."""
        if not self.infeasibility.any():
            return np.ones(len(self), bool)
        minimum = np.full(self.context_index.max() + 1, np.inf)
        np.minimum.at(minimum, self.context_index, self.infeasibility)
        return self.infeasibility <= minimum[self.context_index]

    @property
    def playable(self) -> BoolArray:
        """Whether each candidate may be selected: it is admissible, and in the current context."""
        return self.is_admissible & (self.context_index == 0)

    def compute_lagrangian(self, multipliers: FloatArray) -> FloatArray:
        """Return f_t − Σ φ_j·g_t,j for each candidate."""
        return compute_lagrangian(self.objective_estimate, self.constraint_estimates, multipliers)


@dataclass(frozen=True)
class DualSolution:
    """The result of `DualRule.plan`.

    Attributes:
        multipliers: The Lagrange multipliers φ, one for each budget.
        selected_index: The row of the candidate to evaluate.
        support: The rows of further candidates from which the local search should start.
    """

    multipliers: FloatArray
    selected_index: int
    support: IndexArray | tuple[int, ...] = ()
