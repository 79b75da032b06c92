"""A problem definition with its trials: the input of candidate generation and of the reports."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import torch

from botorch_ckb.core.budget import BudgetSet
from botorch_ckb.core.history import TrialHistory
from botorch_ckb.generation.config import GenerationConfig
from botorch_ckb.models.model_selection import ModelSpec
from botorch_ckb.models.surrogate_cache import SurrogateCache
from botorch_ckb.search_space.spaces import SearchSpace
from botorch_ckb.utils.arrays import BoolArray, FloatArray

MAX_MODEL_DISTANCE = 100  # in parameter ranges; farther data would leave the space unresolved


@dataclass(frozen=True)
class Problem:
    """The objective column is maximised. `hard_constraints` should hold on every trial."""

    space: SearchSpace
    budgets: BudgetSet
    hard_constraints: BudgetSet
    config: GenerationConfig
    device: torch.device

    def __post_init__(self) -> None:
        self.config.rule.check(len(self.budgets))

    @property
    def all_constraints(self) -> BudgetSet:
        return BudgetSet(self.budgets + self.hard_constraints)

    @property
    def model_spec(self) -> ModelSpec:
        config, category_counts = self.config, self.space.transform.category_counts
        return ModelSpec(category_counts, self.device, config.kernel, config.model, config.memory)


class TrialInputs:
    """The trials' points, normalised.

    Attributes:
        points: The history's distinct points.
        is_in_model_domain: Whether each trial is within `MAX_MODEL_DISTANCE` of the space.
    """

    def __init__(self, space: SearchSpace, history: TrialHistory) -> None:
        self.space, self.history = space, history
        self.points = space.transform.normalize(history.points)
        is_near = np.abs(self.points - 0.5) <= space.transform.normalized_upper + MAX_MODEL_DISTANCE
        self.is_in_model_domain = np.all(is_near, axis=1)[history.point_index]

    def get_unique_points(
        self, trials: BoolArray | bool = True, latest_count: int | None = None
    ) -> FloatArray:
        """Return the distinct points of the `trials` in the model's domain, or of the latest."""
        indices = self.history.point_index[trials & self.is_in_model_domain][::-1][:latest_count]
        return self.points[np.flatnonzero(np.bincount(indices))]


@dataclass(frozen=True)
class Study:
    """Build a new study after each change to `history`. `caches` can be shared between them."""

    problem: Problem
    history: TrialHistory
    caches: dict[Hashable, SurrogateCache] = field(default_factory=dict)

    @cached_property
    def inputs(self) -> TrialInputs:
        return TrialInputs(self.problem.space, self.history)

    def with_history(self, history: TrialHistory) -> Study:
        return replace(self, history=history)
