"""Builds a search space, and fixed features, from `CKBOptimizer`'s arguments."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from botorch_ckb.search_space.parameters import Parameter
from botorch_ckb.search_space.spaces import (
    BoxSearchSpace,
    DiscreteSearchSpace,
    SearchSpace,
    get_column_name,
)
from botorch_ckb.utils.arrays import FloatArray
from botorch_ckb.utils.validation import validate_array, validate_size


def build_search_space(
    bounds: Any, choices: Any, integer: Collection[int], categorical: Collection[int]
) -> SearchSpace:
    if (bounds is None) == (choices is None):
        received = "neither" if bounds is None else "both"
        raise ValueError(f"Expected exactly one of bounds and choices, received {received}.")
    if bounds is None:
        values = validate_array("choices", choices, ("n", "d"))
    else:
        values = validate_array("bounds", bounds, (2, "d"))
    dim = values.shape[1]
    validate_size("dimensions", dim)
    _validate_columns("integer", integer, dim)
    _validate_columns("categorical", categorical, dim)
    if bounds is None:
        return DiscreteSearchSpace(values, categorical)
    return BoxSearchSpace(
        [
            _build_parameter(i, lower, upper, i in integer, i in categorical)
            for i, (lower, upper) in enumerate(values.T)
        ]
    )


def encode_context(space: SearchSpace, context: Mapping[int, float]) -> FloatArray:
    """Convert values by column to `fixed_features`."""
    _validate_columns("context", context, space.dim)
    values = {space.names[column]: float(value) for column, value in context.items()}
    return space.encode_fixed_features(values)


def _validate_columns(name: str, columns: Collection[int], dim: int) -> None:
    if any(column not in range(dim) for column in columns):
        raise ValueError(f"{name}: expected columns below {dim}, received {list(columns)}.")


def _build_parameter(
    column: int, lower: float, upper: float, is_integer: bool, is_categorical: bool
) -> Parameter:
    if lower > upper:
        raise ValueError(
            f"bounds: expected lower <= upper, received {lower} > {upper} in column {column}."
        )
    if (is_integer or is_categorical) and (lower % 1 or upper % 1):
        raise ValueError(
            f"bounds: expected integers in column {column}, received {lower} and {upper}."
        )
    if not is_categorical:
        return Parameter(get_column_name(column), lower, upper, step=float(is_integer))
    validate_size("categories", int(upper - lower) + 1)
    return Parameter.from_levels(get_column_name(column), np.arange(lower, upper + 1), True)
