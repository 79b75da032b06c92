"""The account of each budget: the cumulative violation, pending costs and remaining trials."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from botorch_ckb.core.budget import BudgetSet
from botorch_ckb.core.forecast import ConstraintForecast
from botorch_ckb.core.history import TrialHistory
from botorch_ckb.core.safety_margin import SafetyMargin, estimate_safety_margin
from botorch_ckb.utils.arrays import BoolArray, FloatArray


@dataclass(frozen=True)
class BudgetState:
    """The state of the budgets, in constraint values g, with one column for each budget.

    A `DualRule` receives it as `books`. Each reported cost counts in full, however large.

    Attributes:
        budgets: The budgets, in the order of the columns.
        horizon: The total number of trials, or None if it is unknown.
        confidence: The probability with which the true means should end within budget.
    """

    history: TrialHistory
    budgets: BudgetSet
    horizon: int | None
    confidence: float
    forecast: ConstraintForecast

    @cached_property
    def constraint_values(self) -> FloatArray:
        """The `trials x budgets` observed g; NaN if not reported, and for warm-start data."""
        is_counted = self.history.trial_weight[:, None] > 0
        return np.where(is_counted, self.history.get_constraint_values(self.budgets), np.nan)

    @cached_property
    def is_reported(self) -> BoolArray:
        """Whether each trial's cost has been reported, `trials x budgets`."""
        return ~np.isnan(self.constraint_values)

    @cached_property
    def is_pending(self) -> BoolArray:
        """Whether each trial's cost may still be reported, `trials x budgets`."""
        history = self.history
        return ~self.is_reported & (~history.is_failed & (history.trial_weight > 0))[:, None]

    @cached_property
    def trial_count(self) -> float:
        """The number of trials so far, pending and failed ones included."""
        return float(self.history.trial_weight.sum())

    @property
    def remaining_trial_count(self) -> float:
        """The number of trials still to be generated; 0 without a horizon, and past it."""
        return max(0.0, (self.horizon or 0) - self.trial_count)

    @cached_property
    def cumulative_violation(self) -> FloatArray:
        """Σ g for each budget, with a forecast for each cost that is pending or may still grow."""
        reported = np.where(self.is_reported, self.constraint_values, self.forecast.imputed)
        is_provisional = self.is_pending | self.history.is_running[:, None]
        reserved = np.fmax(self.constraint_values, self.forecast.mean + self.forecast.bias)
        return self.history.trial_weight @ np.where(is_provisional, reserved, reported)

    @cached_property
    def safety_margin(self) -> SafetyMargin:
        return estimate_safety_margin(
            self.constraint_values,
            self.is_pending,
            self.history.trial_weight,
            self.forecast,
            self.remaining_trial_count,
            self.confidence,
        )
