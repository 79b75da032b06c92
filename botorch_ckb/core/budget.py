"""Bounds on the means of outcomes, and the conversion of a cost to its constraint value g."""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np

from botorch_ckb.utils.arrays import FloatArray
from botorch_ckb.utils.distributions import ShiftedLogNormal
from botorch_ckb.utils.validation import validate_size

OBJECTIVE_COLUMN = 0


@dataclass(frozen=True)
class Budget:
    """The mean of one column of `Y` over the run is at most `upper`, or at least `lower`.

    Args:
        index: The column of `Y`, or the model's output, that holds the cost.
        upper: The upper bound on the mean. Give this or `lower`; an interval takes two budgets.
        lower: The lower bound on the mean.
        weight: A column of non-negative weights, such as each trial's duration. The budget is
            then on Σ weight·cost / Σ weight.
        name: The cost's label in reports and figures.

    Example:
        >>> budgets = [Budget(1, upper=150.0, name="watts"), Budget(2, lower=0.9)]
    """

    index: int
    _: KW_ONLY
    upper: float | None = None
    lower: float | None = None
    weight: int | None = None
    name: str | None = None

    def __post_init__(self) -> None:
        if (self.upper is None) == (self.lower is None):
            raise ValueError(
                "Budget: expected exactly one of upper and lower (an interval takes two budgets), "
                f"received upper={self.upper} and lower={self.lower}."
            )
        if not math.isfinite(self.bound):
            raise ValueError(f"Budget: expected a finite bound, received {self.bound}.")
        object.__setattr__(self, "upper" if self.sign > 0 else "lower", self.bound)
        for field in ("index",) if self.weight is None else ("index", "weight"):
            column = getattr(self, field)
            if not isinstance(column, Integral) or int(column) < 0:
                raise ValueError(
                    f"Budget: expected {field} to be a non-negative integer, received {column!r}."
                )
            object.__setattr__(self, field, int(column))

    @property
    def bound(self) -> float:
        return float(next(bound for bound in (self.upper, self.lower) if bound is not None))

    @property
    def sign(self) -> float:
        """+1 for an upper bound and −1 for a lower one: g = sign·(cost − bound) ≤ 0 is feasible."""
        return 1.0 if self.lower is None else -1.0

    @property
    def label(self) -> str:
        return f"Y[{self.index}]" if self.name is None else self.name

    @property
    def side(self) -> str:
        return "<=" if self.lower is None else ">="

    @property
    def last_column(self) -> int:
        return max(self.index, self.weight or 0)

    def __str__(self) -> str:
        return f"{self.label} {self.side} {self.bound:g}"


def to_constraint_values(costs: Any, bounds: Any, signs: Any) -> Any:
    """Return g = sign·(cost − bound), for arrays or tensors with budgets on the last axis."""
    return signs * (costs - bounds)


class BudgetSet(tuple[Budget, ...]):
    """A tuple of budgets. Its arrays have one entry for each budget on their last axis."""

    @cached_property
    def bounds(self) -> FloatArray:
        return np.array([budget.bound for budget in self])

    @cached_property
    def signs(self) -> FloatArray:
        return np.array([budget.sign for budget in self])

    @property
    def column_count(self) -> int:
        """The number of columns that `Y` needs, the objective's included."""
        return 1 + max((budget.last_column for budget in self), default=OBJECTIVE_COLUMN)

    def to_constraint_values(self, costs: FloatArray) -> FloatArray:
        return to_constraint_values(costs, self.bounds, self.signs)

    def to_constraint_distribution(self, costs: ShiftedLogNormal) -> ShiftedLogNormal:
        mean = self.to_constraint_values(costs.mean)
        return ShiftedLogNormal(mean, costs.std, self.signs * costs.skew)

    def to_costs(self, constraint_values: FloatArray) -> FloatArray:
        return self.bounds + self.signs * constraint_values

    def validate_column_count(self, column_count: int, source_name: str) -> None:
        for budget in self:
            if budget.last_column >= column_count:
                raise ValueError(
                    f"Budget {budget} reads column {budget.last_column}: expected {source_name} to "
                    f"have at least {budget.last_column + 1} columns, received {column_count}."
                )


def validate_budgets(
    budgets: Sequence[Budget], objective_column: int = OBJECTIVE_COLUMN
) -> BudgetSet:
    if not isinstance(budgets, Sequence) or not all(isinstance(b, Budget) for b in budgets):
        raise TypeError(f"budgets: expected a list of Budget objects, received {budgets!r:.80}.")
    validate_size("budgets", len(budgets))
    for budget in budgets:
        if budget.index == objective_column:
            raise ValueError(
                f"Budget {budget}: expected a cost column, received column {objective_column}, "
                "which is the objective."
            )
        for other in budgets:
            is_same_cost = (other.index, other.weight) == (budget.index, budget.weight)
            if is_same_cost and budget.sign > other.sign and budget.bound < other.bound:
                raise ValueError(
                    f"Reversed bounds: expected lower <= upper, received {other} and {budget}."
                )
    return BudgetSet(budgets)
