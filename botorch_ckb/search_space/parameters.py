"""One dimension of a search space."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from botorch_ckb.utils.arrays import FloatArray
from botorch_ckb.utils.validation import validate_size


@dataclass(frozen=True, eq=False)
class Parameter:
    """A range, in multiples of `step` if that is positive, or the sorted `levels`.

    Levels are spaced by rank, so 1, 10 and 100 are equal steps apart. With `labels`, the user's
    values are labels, and each level is the index of one.
    """

    name: str
    lower: float
    upper: float
    step: float = 0.0
    scale: Literal["linear", "log", "logit"] = "linear"
    levels: FloatArray | None = None
    is_categorical: bool = False
    labels: Sequence[Hashable] | None = None

    @classmethod
    def from_levels(
        cls,
        name: str,
        values: FloatArray,
        is_categorical: bool = False,
        labels: Sequence[Hashable] | None = None,
    ) -> Parameter:
        levels = np.unique(values).astype(float)
        if is_categorical:
            validate_size("categories", len(levels))
        return cls(
            name, levels[0], levels[-1], levels=levels, is_categorical=is_categorical, labels=labels
        )

    @property
    def cardinality(self) -> float:
        if self.levels is not None:
            return len(self.levels)
        if self.lower == self.upper:
            return 1
        return round((self.upper - self.lower) / self.step) + 1 if self.step else math.inf

    def enumerate_values(self) -> FloatArray:
        if self.levels is not None:
            return self.levels
        return np.linspace(self.lower, self.upper, int(self.cardinality))

    def encode_values(self, values: Sequence[Any]) -> FloatArray:
        """Convert the user's values to numbers. None and an unknown label give NaN."""
        if self.labels is None:
            return np.array(values, float)
        index_by_label = {label: index for index, label in enumerate(self.labels)}
        return np.array([index_by_label.get(value, math.nan) for value in values], float)

    def describe_domain(self) -> str:
        if self.levels is not None:
            return f"one of {list(self.labels or self.levels.tolist())!r:.200}"
        step = f" in steps of {self.step:g}" if self.step else ""
        return f"a value from {self.lower:g} to {self.upper:g}{step}"
