"""Recorded LLM requests: select a model for each, given its label, under a bound on mean cost."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.optimize import linprog

from benchmarks.problems.base import Array

ARMS = ("llama8b", "mistral_large", "gemini_pro")
BOUNDS = (2.34e-4, 6.6e-4)


@dataclass(frozen=True)
class Requests:
    """Each request's label, coded from 0, and its `n x arms` rewards and costs in dollars."""

    labels: NDArray[np.intp]
    rewards: Array
    costs: Array

    def compute_optimal_reward(self, bound: float) -> float:
        """Return the mean reward of the best policy from labels to mixtures, in hindsight."""
        weights = np.eye(self.labels.max() + 1)[self.labels].T / len(self.labels)
        solution = linprog(
            -(weights @ self.rewards).ravel(),
            A_ub=[(weights @ self.costs).ravel() / bound],
            b_ub=[1.0],
            A_eq=np.kron(np.eye(len(weights)), np.ones(self.rewards.shape[1])),
            b_eq=np.ones(len(weights)),
        )
        return -solution.fun


def load_requests(data_directory: str | Path, seed: int, count: int | None = None) -> Requests:
    """Return the first `count` requests, or all of them, after a shuffle by `seed`."""
    table = pd.read_csv(Path(data_directory) / "llm_routing" / "llm_routing.csv")
    table = table.iloc[np.random.default_rng(seed).permutation(len(table))[:count]]
    return Requests(
        labels=pd.factorize(table.benchmark, sort=True)[0],
        rewards=table[[f"reward_{arm}" for arm in ARMS]].to_numpy(),
        costs=table[[f"usd_{arm}" for arm in ARMS]].to_numpy(),
    )
