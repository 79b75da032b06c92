"""Methods that run through Ax's `Client`."""

import logging
from collections.abc import Mapping
from typing import Any

import numpy as np
from ax.api.client import Client
from ax.api.configs import ChoiceParameterConfig, RangeParameterConfig
from ax.utils.common.logger import set_ax_logger_levels

import botorch_ckb as ckb
from benchmarks.problems.base import Array, Parameter, Problem

set_ax_logger_levels(logging.ERROR)


def _build_config(name: str, parameter: Parameter) -> RangeParameterConfig | ChoiceParameterConfig:
    if not parameter.values:
        return RangeParameterConfig(name, (0.0, 1.0), "float")
    if parameter.is_ordered:
        return ChoiceParameterConfig(name, [float(v) for v in parameter.values], "float", True)
    return ChoiceParameterConfig(name, [str(v) for v in parameter.values], "str", False)


class AxDefaultMethod:
    """The generation strategy that the `Client`, which is the attribute `source`, selects."""

    def __init__(self, problem: Problem, seed: int) -> None:
        self.problem = problem
        self.parameters = {f"x{i}": parameter for i, parameter in enumerate(problem.parameters)}
        self.metric_names = ["f", *(f"g{j}" for j in range(len(problem.bounds)))]
        self.source = Client(random_seed=seed)
        self.source.configure_experiment([_build_config(*item) for item in self.parameters.items()])
        self.source.configure_optimization(
            objective="f",
            outcome_constraints=[
                f"g{j} {'>=' if j in problem.lower_bound_indices else '<='} {bound}"
                for j, bound in enumerate(problem.bounds)
            ],
        )

    def to_point(self, parameters: Mapping[str, Any]) -> Array:
        return self.problem.project_point(np.array([float(parameters[n]) for n in self.parameters]))

    def _to_raw_data(self, outcomes: Array) -> dict[str, float]:
        pairs = zip(self.metric_names, outcomes.tolist(), strict=True)
        return {name: value for name, value in pairs if not np.isnan(value)}

    def suggest_point(self) -> tuple[int, Array]:
        [(index, parameters)] = self.source.get_next_trials(1).items()
        return index, self.to_point(parameters)

    def record_result(self, handle: int, outcomes: Array) -> None:
        self.source.complete_trial(handle, self._to_raw_data(outcomes))

    def record_late_costs(self, handle: int, outcomes: Array) -> None:
        self.source.attach_data(handle, self._to_raw_data(outcomes))

    def record_failure(self, handle: int) -> None:
        self.source.mark_trial_failed(handle)

    def attach_trial(self, point: Array, outcomes: Array) -> None:
        pairs = zip(self.parameters.items(), point.tolist(), strict=True)
        parameters = {name: v if p.is_ordered else str(int(v)) for (name, p), v in pairs}
        self.record_result(self.source.attach_trial(parameters), outcomes)

    def recommend_point(self) -> Array | None:
        try:
            return self.to_point(self.source.get_best_parameterization()[0])
        except AssertionError, ValueError:  # Ax raises either when it predicts no feasible arm
            return None


class AxRandomSearch(AxDefaultMethod):
    """The `Client` without a model, whose step time is a baseline for any strategy."""

    def __init__(self, problem: Problem, seed: int) -> None:
        super().__init__(problem, seed)
        self.source.configure_generation_strategy("random_search", initialize_with_center=False)


class ClientMethod(AxDefaultMethod):
    """This package's strategy. `options` override the arguments of `ckb_generation_strategy`."""

    def __init__(self, problem: Problem, seed: int, **options: Any) -> None:
        super().__init__(problem, seed)
        strategy = ckb.ckb_generation_strategy(**{"horizon": problem.horizon, **options}, seed=seed)
        self.source.set_generation_strategy(strategy)

    def recommend_point(self) -> Array | None:
        single = ckb.recommend(self.source).single
        return single and self.to_point(single.parameters)
