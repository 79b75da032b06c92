"""Extends a candidate set by local search on the Lagrangian, at the set's own multipliers."""

from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np

from botorch_ckb.core.candidates import CandidateSet, DualSolution
from botorch_ckb.optim.initializers import CONFIG, InitialCandidates
from botorch_ckb.optim.local_search import generate_neighbors
from botorch_ckb.search_space.spaces import EMPTY_SPACE_MESSAGE, SearchSpace
from botorch_ckb.utils.arrays import FloatArray, IndexArray

type DualSolver = Callable[[CandidateSet], DualSolution]


class Evaluator(Protocol):
    def evaluate(self, X: FloatArray, context_index: IndexArray) -> CandidateSet: ...

    def compute_gradient(self, X_normalized: FloatArray, multipliers: FloatArray) -> FloatArray: ...


def optimize_candidates(
    evaluator: Evaluator,
    solve_dual: DualSolver,
    space: SearchSpace,
    initial: Sequence[InitialCandidates],
    iteration_count: int,
    rng: np.random.Generator,
) -> CandidateSet:
    """Return every candidate evaluated. `initial` has the current context first."""
    if not len(initial[0].X):
        raise ValueError(EMPTY_SPACE_MESSAGE)
    contexts, points, restart_indices = zip(*(part for part in initial if len(part.X)), strict=True)
    context_index = np.arange(len(contexts)).repeat([len(X) for X in points])
    candidates = evaluator.evaluate(np.concatenate(points), context_index)
    restart_index = np.concatenate(restart_indices)
    for _ in range(iteration_count if restart_index.any() else 0):
        solution = solve_dual(candidates)
        starts = _select_restart_points(candidates, solution, restart_index)
        X_normalized = space.transform.normalize(candidates.X[starts])
        gradient = evaluator.compute_gradient(X_normalized, solution.multipliers)
        is_free = np.isnan(contexts[0])
        neighbors = generate_neighbors(X_normalized, gradient, space.transform, is_free, rng)
        parents = starts.repeat(neighbors.shape[1])
        X, is_inside = neighbors.reshape(len(parents), -1), np.empty(len(parents), bool)
        context_index = candidates.context_index[parents]
        for context in np.unique(context_index):
            rows = context_index == context
            X[rows], is_inside[rows] = space.project_points(X[rows], contexts[context])
        if is_inside.any():
            candidates += evaluator.evaluate(X[is_inside], context_index[is_inside])
            restart_index = np.append(restart_index, restart_index[parents[is_inside]])
    return candidates


def _select_restart_points(
    candidates: CandidateSet, solution: DualSolution, restart_index: IndexArray
) -> IndexArray:
    """Select the solution's points, and the best point of each of the best few restarts."""
    lagrangian = candidates.compute_lagrangian(solution.multipliers)
    order = np.lexsort((-lagrangian, candidates.infeasibility))
    order = order[candidates.context_index[order] == 0]
    _, first_of_restart = np.unique(restart_index[order], return_index=True)
    best = order[np.sort(first_of_restart)[: CONFIG.restart_count]]
    return np.unique([solution.selected_index, *solution.support, *best])
