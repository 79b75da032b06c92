"""Converts between an Ax search space's parameterizations and numeric points."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from ax.core.parameter import (
    ChoiceParameter,
    DerivedParameter,
    FixedParameter,
    ParameterType,
    RangeParameter,
)
from ax.core.search_space import SearchSpace
from ax.exceptions.core import UnsupportedError, UserInputError

from botorch_ckb.search_space.constraints import LinearConstraints
from botorch_ckb.search_space.parameters import Parameter
from botorch_ckb.search_space.spaces import BoxSearchSpace
from botorch_ckb.utils.arrays import FloatArray

type Parameterization = Mapping[str, Any]


class SearchSpaceConverter:
    """An ordered numeric value is its own coordinate. Any other choice is its index in the list."""

    def __init__(self, search_space: SearchSpace) -> None:
        self.search_space = search_space
        parameters = search_space.parameters.values()
        if parents := [p.name for p in parameters if p.is_hierarchical]:
            raise UnsupportedError(
                f"Expected a flat search space, received dependent parameters under {parents}."
            )
        self.tunable = [p for p in parameters if isinstance(p, RangeParameter | ChoiceParameter)]
        if not self.tunable:
            raise UserInputError("Expected a range or choice parameter to tune, received none.")
        self.space = BoxSearchSpace(
            list(map(_convert_parameter, self.tunable)), self._convert_constraints()
        )

    def to_points(self, parameterizations: Sequence[Parameterization]) -> FloatArray:
        """A value that the space no longer has, or that an older arm lacks, becomes NaN."""
        columns = [
            parameter.encode_values(
                [values.get(p.name, p.backfill_value) for values in parameterizations]
            )
            for p, parameter in zip(self.tunable, self.space.parameters, strict=True)
        ]
        return np.array(columns).T

    def to_parameters(self, x: FloatArray) -> dict[str, Any]:
        values: dict[str, Any] = {
            p.name: p.cast(value) if parameter.labels is None else parameter.labels[int(value)]
            for p, parameter, value in zip(
                self.tunable, self.space.parameters, x.tolist(), strict=True
            )
        }
        parameters = self.search_space.parameters.values()
        values |= {p.name: p.value for p in parameters if isinstance(p, FixedParameter)}
        values |= {p.name: p.compute(values) for p in parameters if isinstance(p, DerivedParameter)}
        return {p.name: values[p.name] for p in parameters}

    def encode_fixed_features(self, values: Parameterization) -> FloatArray:
        """Return the fixed features for `values` and for the disabled parameters' defaults."""
        self.search_space.check_types(dict(values), raise_error=True)
        values = {name: self.search_space[name].cast(value) for name, value in values.items()}
        for name in values.keys() - set(self.space.names):
            if not self.search_space[name].validate(values[name]):
                raise UserInputError(
                    f"{name} is not tunable, and cannot be fixed to {values[name]!r}."
                )
        try:
            fixed_features = self.space.encode_fixed_features(values)
        except ValueError as error:
            raise UserInputError(str(error)) from error
        defaults = {p.name: p.default_value for p in self.tunable if p.is_disabled}
        is_default = [name in defaults and name not in values for name in self.space.names]
        return np.where(is_default, self.to_points([defaults])[0], fixed_features)

    def _convert_constraints(self) -> LinearConstraints | None:
        if not (constraints := self.search_space.parameter_constraints):
            return None
        rows = [[c.constraint_dict.get(p.name, 0) for p in self.tunable] for c in constraints]
        return LinearConstraints(
            np.array(rows, float),
            np.array([c.bound for c in constraints], float),
            np.array([c.is_equality for c in constraints]),
        )


def _convert_parameter(p: RangeParameter | ChoiceParameter) -> Parameter:
    if isinstance(p, ChoiceParameter):
        if p.is_ordered and p.is_numeric:
            return Parameter.from_levels(p.name, np.array(p.values))
        indices = np.arange(len(p.values), dtype=float)
        return Parameter.from_levels(p.name, indices, not p.is_ordered, labels=p.values)
    step = 0.0 if p.digits is None else 10.0**-p.digits
    return Parameter(
        p.name,
        float(p.lower),
        float(p.upper),
        step=1.0 if p.parameter_type == ParameterType.INT else step,
        scale="log" if p.log_scale else "logit" if p.logit_scale else "linear",
    )
