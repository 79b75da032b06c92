"""The two kinds of search space: a product of parameters, and a finite set of arms.

Points are in the user's units. `fixed_features` has a value for each fixed parameter, and NaN for
each free one.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from botorch_ckb.search_space.constraints import LinearConstraints
from botorch_ckb.search_space.parameters import Parameter
from botorch_ckb.search_space.transforms import InputTransform
from botorch_ckb.utils.arrays import BoolArray, FloatArray, find_nearest
from botorch_ckb.utils.validation import validate_size

MAX_ENUMERATED_POINTS = 2048
EMPTY_SPACE_MESSAGE = "No point meets the parameter constraints and the fixed values."


class SearchSpace(ABC):
    def __init__(self, parameters: Sequence[Parameter]) -> None:
        self.parameters = parameters
        self.transform = InputTransform(parameters)
        self.names = [parameter.name for parameter in parameters]

    @property
    def dim(self) -> int:
        return len(self.parameters)

    def encode_fixed_features(self, values: Mapping[str, Any]) -> FloatArray:
        """Validate values given by parameter name, and return them as `fixed_features`."""
        encoded = np.concatenate([p.encode_values([values.get(p.name)]) for p in self.parameters])
        for parameter, is_valid in zip(
            self.parameters, self.transform.is_valid(encoded[None])[0], strict=True
        ):
            if parameter.name in values and not is_valid:
                raise ValueError(
                    f"Fixed value of {parameter.name}: expected {parameter.describe_domain()}, "
                    f"received {values[parameter.name]!r}."
                )
        return encoded

    def compute_nearest_distance(
        self, X_normalized: FloatArray, references: FloatArray
    ) -> FloatArray:
        """Return distances along the metric parameters, as a fraction of their diagonal."""
        if not len(references):
            return np.full(len(X_normalized), np.inf)
        if not (is_metric := self.transform.is_metric).any():
            return np.zeros(len(X_normalized))
        _, distances = find_nearest(X_normalized[:, is_metric], references[:, is_metric])
        return distances / np.sqrt(is_metric.sum())

    def has_new_level(self, X_normalized: FloatArray, references: FloatArray) -> BoolArray:
        """Return whether each point has a value of a non-metric parameter that no reference has."""
        is_new = np.zeros(len(X_normalized), bool)
        for i in np.flatnonzero(~self.transform.is_metric):
            is_new |= ~np.isin(X_normalized[:, i], references[:, i])
        return is_new

    @abstractmethod
    def contains(self, X: FloatArray) -> BoolArray: ...

    @abstractmethod
    def enumerate_points(self, fixed_features: FloatArray) -> FloatArray | None:
        """Return every point, or None if there are more than `MAX_ENUMERATED_POINTS`."""

    @abstractmethod
    def sample_points(
        self, count: int, fixed_features: FloatArray, rng: np.random.Generator
    ) -> FloatArray:
        """Return up to `count` random points."""

    @abstractmethod
    def project_points(
        self, X_normalized: FloatArray, fixed_features: FloatArray
    ) -> tuple[FloatArray, BoolArray]:
        """Return a point near each normalised one, and whether it is in the space."""


class BoxSearchSpace(SearchSpace):
    def __init__(
        self, parameters: Sequence[Parameter], constraints: LinearConstraints | None = None
    ) -> None:
        super().__init__(constraints.tighten_bounds(parameters) if constraints else parameters)
        self.constraints = constraints

    def contains(self, X: FloatArray) -> BoolArray:
        is_valid = np.all(self.transform.is_valid(X), axis=1)
        return is_valid & self.constraints.is_satisfied(X) if self.constraints else is_valid

    def enumerate_points(self, fixed_features: FloatArray) -> FloatArray | None:
        cardinalities = np.where(np.isnan(fixed_features), self.transform.cardinalities, 1)
        if math.prod(cardinalities.tolist()) > MAX_ENUMERATED_POINTS:
            return None
        X = np.tile(fixed_features, (int(cardinalities.prod()), 1))
        # numpy.meshgrid is limited to 64 dimensions, so the columns are filled separately.
        repeat_counts = len(X) // cardinalities.astype(int).cumprod()
        for i in np.flatnonzero(np.isnan(fixed_features)).tolist():
            values = self.parameters[i].enumerate_values()
            X[:, i] = np.resize(values.repeat(repeat_counts[i]), len(X))
        return X[self.contains(X)]

    def sample_points(
        self, count: int, fixed_features: FloatArray, rng: np.random.Generator
    ) -> FloatArray:
        uniform = self.transform.from_uniform(rng.random((count, self.dim)))
        X, is_feasible = self._enforce_constraints(uniform, fixed_features)
        X = X[is_feasible]
        if self.constraints is None:
            return X
        if not len(X):
            X = self.constraints.find_feasible_point(self.transform, fixed_features)
            return X[self.contains(X)]
        # Projected points lie on the boundary. Convex combinations of them cover the interior.
        X_normalized, fraction = self.transform.normalize(X), rng.random((len(X), 1))
        combined = X_normalized + fraction * (rng.permutation(X_normalized) - X_normalized)
        interior, is_feasible = self.project_points(combined, fixed_features)
        return np.vstack([X[: 1 + count // 2], interior[is_feasible][: count // 2]])

    def project_points(
        self, X_normalized: FloatArray, fixed_features: FloatArray
    ) -> tuple[FloatArray, BoolArray]:
        return self._enforce_constraints(self.transform.unnormalize(X_normalized), fixed_features)

    def _enforce_constraints(
        self, X: FloatArray, fixed_features: FloatArray
    ) -> tuple[FloatArray, BoolArray]:
        is_free, transform = np.isnan(fixed_features), self.transform
        X = np.where(is_free, X, fixed_features)
        if self.constraints is None:
            return X, np.ones(len(X), bool)
        X = self.constraints.project_points(X, transform, is_free)
        if (is_discrete := is_free & np.isfinite(transform.cardinalities)).any():
            X = np.where(is_discrete, transform.unnormalize(transform.normalize(X)), X)
            X = self.constraints.project_points(X, transform, is_free & ~is_discrete)
        return X, self.constraints.is_satisfied(X)


class DiscreteSearchSpace(SearchSpace):
    def __init__(self, arms: FloatArray, categorical_columns: Collection[int] = ()) -> None:
        validate_size("arms", len(arms))
        validate_size("dimensions", arms.shape[1])
        super().__init__(
            [
                Parameter.from_levels(get_column_name(i), column, i in categorical_columns)
                for i, column in enumerate(arms.T)
            ]
        )
        self.arms = arms + 0.0

    @cached_property
    def _sorted_keys(self) -> np.ndarray:
        return np.sort(_to_row_keys(self.arms))

    @cached_property
    def _normalized_arms(self) -> FloatArray:
        return self.transform.normalize(self.arms)

    def contains(self, X: FloatArray) -> BoolArray:
        keys = _to_row_keys(X)
        return self._sorted_keys[np.searchsorted(self._sorted_keys[:-1], keys)] == keys

    def enumerate_points(self, fixed_features: FloatArray) -> FloatArray | None:
        arms = self.arms[self._select_arms(fixed_features)]
        return arms if len(arms) <= MAX_ENUMERATED_POINTS else None

    def sample_points(
        self, count: int, fixed_features: FloatArray, rng: np.random.Generator
    ) -> FloatArray:
        arms = self.arms[self._select_arms(fixed_features)]
        return arms[rng.choice(len(arms), min(count, len(arms)), replace=False)]

    def project_points(
        self, X_normalized: FloatArray, fixed_features: FloatArray
    ) -> tuple[FloatArray, BoolArray]:
        rows = self._select_arms(fixed_features)
        nearest, _ = find_nearest(X_normalized, self._normalized_arms[rows])
        return self.arms[rows][nearest], np.ones(len(X_normalized), bool)

    def _select_arms(self, fixed_features: FloatArray) -> slice | BoolArray:
        if not (is_fixed := ~np.isnan(fixed_features)).any():
            return slice(None)
        return (self.arms[:, is_fixed] == fixed_features[is_fixed]).all(1)


def get_column_name(column: int) -> str:
    """Return the name of a tensor's column. It appears in stored metadata keys."""
    return f"x{column}"


def _to_row_keys(X: FloatArray) -> np.ndarray:
    """View each row as one sortable value. Adding 0.0 turns -0.0 into 0.0."""
    return np.ascontiguousarray(X + 0.0).view(f"V{8 * X.shape[1]}")[:, 0]
