"""Optuna's `GPSampler` with constraints."""

import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)

from benchmarks.problems.base import Array, Parameter, Problem

optuna.logging.set_verbosity(optuna.logging.ERROR)


def _build_distribution(parameter: Parameter) -> BaseDistribution:
    if not parameter.values:
        return FloatDistribution(0, 1)
    if parameter.is_ordered:
        return IntDistribution(0, len(parameter.values) - 1)
    return CategoricalDistribution(range(len(parameter.values)))


class OptunaMethod:
    """Discrete parameters are passed as their ranks."""

    def __init__(self, problem: Problem, seed: int) -> None:
        self.problem = problem
        sampler = optuna.samplers.GPSampler(seed=seed)
        self.study = optuna.create_study(direction="maximize", sampler=sampler)
        self.space = {f"x{i}": _build_distribution(p) for i, p in enumerate(problem.parameters)}

    def to_point(self, parameters: dict[str, float]) -> Array:
        ranks = [parameters[name] for name in self.space]
        return self.problem.project_point(self.problem.from_ranks(ranks))

    def suggest_point(self) -> tuple[optuna.Trial, Array]:
        trial = self.study.ask(self.space)
        return trial, self.to_point(trial.params)

    def record_result(self, handle: optuna.Trial, outcomes: Array) -> None:
        for j, constraint_value in enumerate(self.problem.to_constraint_values(outcomes)):
            handle.set_constraint(f"g{j}", constraint_value)
        self.study.tell(handle, outcomes[0])

    def attach_trial(self, point: Array, outcomes: Array) -> None:
        ranks = self.problem.to_ranks(point).tolist()
        rows = zip(self.space, self.problem.parameters, ranks, strict=True)
        self.study.enqueue_trial({name: int(rank) if p.values else rank for name, p, rank in rows})
        self.record_result(self.study.ask(self.space), outcomes)

    def recommend_point(self) -> Array | None:
        try:
            return self.to_point(self.study.best_trial.params)
        except ValueError:  # no trial is feasible
            return None
