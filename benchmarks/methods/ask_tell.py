"""This package through `CKBOptimizer`. Only public names are used, so any version can be run."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

import botorch_ckb as ckb
from benchmarks.problems.base import Array, Problem


def build_budgets(problem: Problem) -> list[ckb.Budget]:
    return [
        ckb.Budget(1 + j, **{"lower" if j in problem.lower_bound_indices else "upper": bound})
        for j, bound in enumerate(problem.bounds)
    ]


def build_rank_bounds(problem: Problem) -> Tensor:
    """Return the `2 x d` box in which each discrete parameter is replaced by its rank."""
    upper = [len(p.values) - 1 if p.values else 1 for p in problem.parameters]
    return torch.tensor([[0] * len(upper), upper], dtype=torch.double)


class AskTellMethod:
    """A table's rows are passed as `choices`, and any other domain as a box of ranks.

    `options` override the arguments of `CKBOptimizer`, which is the attribute `source`.
    """

    def __init__(self, problem: Problem, seed: int, **options: Any) -> None:
        self.problem = problem
        arguments: dict[str, Any] = {
            "budgets": build_budgets(problem),
            "categorical": [i for i, p in enumerate(problem.parameters) if not p.is_ordered],
            "horizon": problem.horizon,
        }
        if problem.choices is None:
            arguments["bounds"] = build_rank_bounds(problem)
            arguments["integer"] = [i for i, p in enumerate(problem.parameters) if p.values]
        else:
            arguments["choices"] = torch.tensor(problem.choices)
        self.source = ckb.CKBOptimizer(**(arguments | options), seed=seed)

    def to_point(self, parameters: Tensor) -> Array:
        values = parameters.tolist()
        return self.problem.from_ranks(values) if self.problem.choices is None else np.array(values)

    def suggest_point(self) -> tuple[Tensor, Array]:
        X = self.source.ask()
        return X, self.to_point(X[0])

    def record_result(self, handle: Tensor, outcomes: Array) -> None:
        self.source.tell(handle, torch.as_tensor(outcomes)[None])

    record_late_costs = record_result

    def record_failure(self, handle: Tensor) -> None:
        self.source.fail(handle)

    def attach_trial(self, point: Array, outcomes: Array) -> None:
        values = self.problem.to_ranks(point) if self.problem.choices is None else point
        self.record_result(torch.tensor(values)[None], outcomes)

    def recommend_point(self) -> Array | None:
        single = ckb.recommend(self.source).single
        return single and self.to_point(single.parameters)
