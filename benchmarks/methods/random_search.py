"""Uniform random search."""

import numpy as np

from benchmarks.problems.base import Array, Problem


class RandomSearch:
    def __init__(self, problem: Problem, seed: int) -> None:
        self.problem, self.rng = problem, np.random.default_rng([seed, 1])

    def suggest_point(self) -> tuple[None, Array]:
        return None, self.problem.to_points(self.rng.random((1, len(self.problem.parameters))))[0]

    def record_result(self, handle: None, outcomes: Array) -> None:
        pass

    def recommend_point(self) -> None:
        return None
