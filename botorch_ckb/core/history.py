"""The table of trials, from which all other state is derived."""

import copy
from collections.abc import Sequence
from enum import IntEnum
from typing import Any

import numpy as np

from botorch_ckb.core.budget import OBJECTIVE_COLUMN, Budget, BudgetSet
from botorch_ckb.core.metadata import BudgetField, TrialMetadata
from botorch_ckb.utils.arrays import BoolArray, FloatArray, IndexArray
from botorch_ckb.utils.validation import validate_array, validate_size

MATCH_TOLERANCE = 1e-6  # as a fraction of each parameter's range
NO_TRIAL = -1


class TrialStatus(IntEnum):
    """The codes are part of format 1."""

    RUNNING = 0
    COMPLETED = 1
    FAILED = 2
    """Ended without completing: its costs count, and no model is trained on its values."""


class TrialHistory:
    """One row for each trial. Outcomes, statuses and weights may be overwritten in place.

    Attributes:
        points: The distinct points evaluated, in the user's units.
        point_index: Each trial's row in `points`.
        Y: Outcomes, NaN where not reported.
        sem: Their standard errors, NaN where unknown.
        status: Each trial's `TrialStatus`.
        trial_weight: How many trials the row counts as in the budgets; 0 for warm-start data.
        metadata: For each metadata key, a value for each trial, NaN where not recorded.
    """

    def __init__(self, dim: int, column_count: int) -> None:
        self.points: FloatArray = np.empty((0, dim))
        self.point_index: IndexArray = np.empty(0, np.intp)
        self.Y: FloatArray = np.empty((0, column_count))
        self.sem: FloatArray = np.empty((0, column_count))
        self.status: IndexArray = np.empty(0, np.intp)
        self.trial_weight: FloatArray = np.empty(0)
        self.metadata: dict[str, FloatArray] = {}
        self._index_by_point: dict[bytes, int] = {}

    def __len__(self) -> int:
        return len(self.point_index)

    @property
    def dim(self) -> int:
        return self.points.shape[1]

    @property
    def column_count(self) -> int:
        return self.Y.shape[1]

    @property
    def X(self) -> FloatArray:
        return self.points[self.point_index]

    @property
    def objective(self) -> FloatArray:
        return self.Y[:, OBJECTIVE_COLUMN]

    @property
    def is_running(self) -> BoolArray:
        return self.status == TrialStatus.RUNNING

    @property
    def is_completed(self) -> BoolArray:
        return self.status == TrialStatus.COMPLETED

    @property
    def is_failed(self) -> BoolArray:
        return self.status == TrialStatus.FAILED

    def get_metadata(self, key: str) -> FloatArray:
        return self.metadata[key] if key in self.metadata else np.full(len(self), np.nan)

    def get_budget_metadata(self, field: BudgetField, budgets: BudgetSet) -> FloatArray:
        """Return `trials x budgets` recorded values."""
        return self.stack_columns([self.get_metadata(field.get_key(b)) for b in budgets])

    def get_relative_weights(self, budget: Budget) -> FloatArray:
        """Return each trial's weight in `budget`, as a multiple of the first positive weight."""
        if budget.weight is None:
            return np.ones(len(self))
        weights = self.Y[:, budget.weight]
        return weights / next(iter(weights[weights > 0]), 1.0)

    def get_costs(self, budget: Budget) -> FloatArray:
        """Return the outcome whose unweighted mean meets the bound exactly if `budget` holds."""
        costs = self.Y[:, budget.index]
        if budget.weight is None:
            return costs
        return budget.bound + self.get_relative_weights(budget) * (costs - budget.bound)

    def get_constraint_values(self, budgets: BudgetSet) -> FloatArray:
        """Return the `trials x budgets` observed g, NaN where not reported."""
        return budgets.to_constraint_values(self.stack_columns(list(map(self.get_costs, budgets))))

    def stack_columns(self, columns: Sequence[FloatArray]) -> FloatArray:
        """Return a `trials x len(columns)` array, also when there is no column."""
        return np.array(columns).reshape(len(columns), len(self)).T

    def add_trials(self, X: FloatArray, metadata: Sequence[TrialMetadata] = ()) -> IndexArray:
        """Append running trials at `X`, and return their indices."""
        start, added_count = len(self), len(X)
        validate_size("trials", start + added_count)
        lookup = self._index_by_point
        # Adding 0.0 turns -0.0 into 0.0, whose bytes differ.
        point_index = np.array([lookup.setdefault(x.tobytes(), len(lookup)) for x in X + 0.0], int)
        distinct, first_rows = np.unique(point_index, return_index=True)
        self.points = np.vstack([self.points, X[first_rows[distinct >= len(self.points)]]])
        for key in set(self.metadata).union(*metadata):
            values = [entry.get(key, np.nan) for entry in metadata or [{}] * added_count]
            self.metadata[key] = np.append(self.get_metadata(key), values)
        missing = np.full((added_count, self.column_count), np.nan)
        self.Y, self.sem = np.vstack([self.Y, missing]), np.vstack([self.sem, missing])
        self.point_index = np.append(self.point_index, point_index)
        self.status = np.append(self.status, np.full(added_count, TrialStatus.RUNNING.value))
        self.trial_weight = np.append(self.trial_weight, np.ones(added_count))
        return np.arange(start, start + added_count)

    def match_results(
        self, X: FloatArray, Y: FloatArray, status: TrialStatus, parameter_ranges: FloatArray
    ) -> IndexArray:
        """For each row, find the oldest trial at its point that lacks its values, or `NO_TRIAL`."""
        open_trials = np.flatnonzero(~self.is_failed & np.isnan(self.Y).any(1))
        points = self.points[self.point_index[open_trials]]
        is_recorded, is_running = ~np.isnan(self.Y[open_trials]), self.is_running[open_trials]
        matches, is_unmatched = np.full(len(X), NO_TRIAL), np.ones(len(open_trials), bool)
        column_count, tolerance = min(Y.shape[1], self.column_count), MATCH_TOLERANCE
        for row in range(len(X) if len(open_trials) else 0):
            is_given = ~np.isnan(Y[row])
            is_match = (np.abs(points - X[row]) <= tolerance * parameter_ranges).all(1)
            is_match &= is_unmatched
            is_match &= ~(is_recorded[:, :column_count] & is_given[:column_count]).any(1)
            # A failure matches only a running trial, and an objective value prefers one.
            prefers_running = is_given[OBJECTIVE_COLUMN] and (is_match & is_running).any()
            if status == TrialStatus.FAILED or not is_given.any() or prefers_running:
                is_match &= is_running
            if is_match.any():
                oldest = is_match.argmax()
                matches[row], is_unmatched[oldest] = open_trials[oldest], False
        return matches

    def record_result(
        self, trial_index: int, y: FloatArray, sem: FloatArray, status: TrialStatus
    ) -> None:
        """Write the values that are not NaN. A trial that ends with no value has failed."""
        self.add_outcome_columns(len(y))
        columns = np.flatnonzero(~np.isnan(y))
        self.Y[trial_index, columns], self.sem[trial_index, columns] = y[columns], sem[columns]
        is_empty = np.isnan(self.Y[trial_index]).all()
        self.status[trial_index] = TrialStatus.FAILED if is_empty else status

    def record_results(
        self,
        matches: IndexArray,
        X: FloatArray,
        Y: FloatArray,
        sem: FloatArray,
        status: TrialStatus,
    ) -> IndexArray:
        """Record each row under its matched trial or a new one, and return the trial indices."""
        trial_indices, is_new = matches.copy(), matches == NO_TRIAL
        if is_new.any():
            trial_indices[is_new] = self.add_trials(X[is_new])
        for trial_index, y, row_sem in zip(trial_indices, Y, sem, strict=True):
            self.record_result(trial_index, y, row_sem, status)
        return trial_indices

    def add_outcome_columns(self, column_count: int) -> None:
        """Pad the outcomes with NaN to at least `column_count` columns."""
        if column_count > self.column_count:
            missing = np.full((len(self), column_count - self.column_count), np.nan)
            self.Y, self.sem = np.hstack([self.Y, missing]), np.hstack([self.sem, missing])

    def copy(self) -> TrialHistory:
        """Return a shallow copy, to which trials can be added without changing this history."""
        other = copy.copy(self)
        other.metadata, other._index_by_point = dict(self.metadata), dict(self._index_by_point)
        return other


def validate_outcomes(
    Y: Any, sem: Any, row_count: int, column_count: int | None, budgets: BudgetSet
) -> tuple[FloatArray, FloatArray]:
    """Return values and standard errors as arrays. A `column_count` of None accepts any width."""
    values = validate_array("Y", Y, (row_count, column_count or "m"), allow_nan=True)
    budgets.validate_column_count(values.shape[1], "Y")
    for budget in budgets:
        if budget.weight is not None and (values[:, budget.weight] < 0).any():
            raise ValueError(
                f"Y: expected no negative weight in column {budget.weight}, "
                f"received {np.nanmin(values[:, budget.weight])}."
            )
    if sem is None:
        return values, np.full_like(values, np.nan)
    errors = validate_array("sem", sem, values.shape, allow_nan=True)
    if (errors < 0).any():
        raise ValueError(f"sem: expected no negative entry, received {np.nanmin(errors)}.")
    return values, errors
