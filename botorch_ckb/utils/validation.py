"""Checks of user input: shapes, integers, probabilities and size limits."""

from numbers import Integral, Real
from typing import Any

import numpy as np
import torch

from botorch_ckb.utils.arrays import FloatArray, to_numpy

SIZE_LIMITS = {
    "dimensions": 500,
    "budgets": 64,
    "arms": 2_000_000,
    "categories": 2_000,
    "trials": 1_000_000,
}


def validate_size(name: str, size: int) -> None:
    if size > SIZE_LIMITS[name]:
        raise ValueError(f"Too many {name}: the limit is {SIZE_LIMITS[name]:,}, received {size:,}.")


def validate_array(
    name: str, value: Any, shape: tuple[int | str, ...], allow_nan: bool = False
) -> FloatArray:
    """Copy `value` to an array of `shape`, in which a string matches any positive size."""
    try:
        array = to_numpy(torch.as_tensor(value, dtype=torch.double)).copy()
    except (TypeError, ValueError) as error:
        raise TypeError(f"{name}: expected a tensor of numbers, received {value!r:.80}.") from error
    has_shape = array.ndim == len(shape) and all(
        size > 0 if isinstance(expected_size, str) else size == expected_size
        for size, expected_size in zip(array.shape, shape, strict=True)
    )
    if not has_shape:
        expected = " x ".join(map(str, shape))
        raise ValueError(f"{name}: expected shape {expected}, received shape {array.shape}.")
    is_invalid = np.isinf(array) if allow_nan else ~np.isfinite(array)
    if is_invalid.any():
        value, index = array[is_invalid][0], np.argwhere(is_invalid)[0].tolist()
        raise ValueError(f"{name}: expected finite values, received {value} at {index}.")
    return array


def validate_integer(name: str, value: Any, minimum: int) -> int:
    if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < minimum:
        raise ValueError(f"{name}: expected an integer of at least {minimum}, received {value!r}.")
    return int(value)


def validate_probability(name: str, value: Any) -> float:
    if not isinstance(value, Real) or not 0.5 <= float(value) < 1:
        raise ValueError(f"{name}: expected a probability in [0.5, 1), received {value!r}.")
    return float(value)
