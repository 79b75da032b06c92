"""The initial candidates of a search: raw samples, evaluated points and their neighbours."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from botorch_ckb.core.budget import BudgetSet
from botorch_ckb.core.history import TrialHistory
from botorch_ckb.optim.local_search import generate_neighbors
from botorch_ckb.search_space.spaces import SearchSpace
from botorch_ckb.utils.arrays import FloatArray, IndexArray


@dataclass(frozen=True)
class InitializerConfig:
    """Contexts share the raw samples. `restart_count` is also the number of extreme trials kept."""

    raw_sample_count: int = 128
    restart_count: int = 3


CONFIG = InitializerConfig()


class InitialCandidates(NamedTuple):
    """Points for one context. Each raw sample has its own `restart_index`, and others have 0."""

    fixed_features: FloatArray
    X: FloatArray
    restart_index: IndexArray


def sample_initial_candidates(
    space: SearchSpace,
    history: TrialHistory,
    budgets: BudgetSet,
    fixed_features: FloatArray,
    context_count: int,
    centers: FloatArray | None,
    rng: np.random.Generator,
) -> InitialCandidates:
    """Enumerate a small space, or sample a large one, also around the normalised `centers`."""
    if (X := space.enumerate_points(fixed_features)) is not None:
        # Ties go to the first candidate, so the order is random.
        return InitialCandidates(fixed_features, rng.permutation(X), np.zeros(len(X), int))
    is_free, count = np.isnan(fixed_features), int(CONFIG.raw_sample_count / context_count**0.5)
    raw_samples = space.sample_points(count, fixed_features, rng)
    X = _select_evaluated_points(history, budgets, count // 2, rng)
    X = np.where(is_free, X, fixed_features)
    X = X[space.contains(X)]
    if centers is not None:
        directions = rng.normal(size=centers.shape)
        neighbors = generate_neighbors(centers, directions, space.transform, is_free, rng)
        neighbors, is_inside = space.project_points(
            neighbors.reshape(-1, space.dim), fixed_features
        )
        X = np.vstack([X, neighbors[is_inside]])
    restart_index = np.append(np.zeros(len(X), int), 1 + np.arange(len(raw_samples)))
    return InitialCandidates(fixed_features, np.vstack([X, raw_samples]), restart_index)


def _select_evaluated_points(
    history: TrialHistory, budgets: BudgetSet, count: int, rng: np.random.Generator
) -> FloatArray:
    """Select the lowest-cost trials, the best, the latest, and a random subset of the others."""
    sort_keys = [*history.get_constraint_values(budgets).T, -history.objective]
    trials = [np.argsort(key, kind="stable")[: CONFIG.restart_count] for key in sort_keys]
    trials += [np.arange(len(history))[::-1][: count // 2], rng.permutation(len(history))[:count]]
    points = list(dict.fromkeys(history.point_index[np.concatenate(trials)].tolist()))
    return history.points[points[: count + CONFIG.restart_count * len(budgets)]]
