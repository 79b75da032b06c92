"""The definition of a benchmark problem, and the scores of a run on one."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linprog, minimize
from scipy.stats import qmc

type Array = NDArray[np.float64]
type NoiseModel = Callable[[Array, np.random.Generator], Array]
"""Samples one observation of every outcome, given their true means."""


@dataclass(frozen=True)
class GaussianNoise:
    """Independent additive noise, with one standard deviation for each outcome."""

    stds: Sequence[float]

    def __call__(self, means: Array, rng: np.random.Generator) -> Array:
        return means + rng.normal(scale=self.stds)


@dataclass(frozen=True)
class Parameter:
    """A float in [0, 1], or one of the sorted `values`. Unordered values are 0, 1, ..."""

    values: Sequence[float] = ()
    is_ordered: bool = True


def build_unit_box(dim: int) -> list[Parameter]:
    return [Parameter()] * dim


@dataclass(frozen=True, eq=False)
class Problem:
    """Maximise column 0 of `compute_means` while the other columns' means meet `bounds`.

    Attributes:
        compute_means: Maps `n x d` points to their `n x m` noise-free outcomes.
        lower_bound_indices: The indices in `bounds` of the lower bounds. The others are upper.
        choices: The `n x d` rows of a table, which then form the domain. Without them, the domain
            is the product of `parameters`.
    """

    parameters: Sequence[Parameter]
    compute_means: Callable[[Array], Array]
    bounds: Sequence[float]
    noise_model: NoiseModel
    horizon: int = 100
    lower_bound_indices: Sequence[int] = ()
    choices: Array | None = None

    @property
    def is_finite(self) -> bool:
        return all(parameter.values for parameter in self.parameters)

    def sample_outcomes(self, point: Array, rng: np.random.Generator) -> Array:
        return self.noise_model(self.compute_means(point[None])[0], rng)

    def to_constraint_values(self, outcomes: Array) -> Array:
        """Return each budget's constraint value, which is positive where it is violated."""
        signs = [-1.0 if j in self.lower_bound_indices else 1.0 for j in range(len(self.bounds))]
        return (outcomes[..., 1:] - self.bounds) * signs

    def to_points(self, uniform_samples: Array) -> Array:
        """Map `n x d` samples of [0, 1) to uniformly distributed points of the domain."""
        if self.choices is not None:
            return self.choices[(uniform_samples[:, 0] * len(self.choices)).astype(int)]
        columns = [
            np.take(p.values, (column * len(p.values)).astype(int)) if p.values else column
            for p, column in zip(self.parameters, uniform_samples.T, strict=True)
        ]
        return np.column_stack(columns).astype(float)

    def to_ranks(self, points: Array) -> Array:
        """Replace the value of each discrete parameter by its index in `Parameter.values`."""
        columns = [
            np.searchsorted(p.values, column) if p.values else column
            for p, column in zip(self.parameters, points.T, strict=True)
        ]
        return np.stack(columns, axis=-1).astype(float)

    def from_ranks(self, ranks: Sequence[float]) -> Array:
        pairs = zip(self.parameters, ranks, strict=True)
        return np.array([p.values[int(rank)] if p.values else rank for p, rank in pairs], float)

    def project_point(self, point: Array) -> Array:
        """Return the row of `choices` that is nearest by rank, or `point` if there are none.

        Ranks are scaled to [0, 1], and two different unordered values are at distance 1.
        """
        if self.choices is None:
            return point
        offsets = np.abs(self._choice_ranks - self.to_ranks(point))
        scales = [max(len(p.values) - 1, 1) if p.is_ordered else 1 for p in self.parameters]
        return self.choices[((offsets / scales).clip(max=1) ** 2).sum(1).argmin()]

    @cached_property
    def _choice_ranks(self) -> Array:
        return self.to_ranks(self.choices)

    @cached_property
    def reference_points(self) -> Array:
        """Every point of a finite domain, or a Sobol sample of any other."""
        if self.choices is not None:
            return self.choices
        if self.is_finite:
            return np.array(list(itertools.product(*(p.values for p in self.parameters))), float)
        return self.to_points(qmc.Sobol(len(self.parameters), seed=0).random(2**15))

    @cached_property
    def objective_std(self) -> float:
        return float(self.compute_means(self.reference_points)[:, 0].std())

    @cached_property
    def optimum(self) -> tuple[float, Array]:
        """The best mixture's mean objective f* and its multipliers λ*.

        A finite domain takes one linear programme, and any other takes column generation.
        """
        points, previous_value = self.reference_points, -np.inf
        while True:
            outcomes = self.compute_means(points)
            value, multipliers, weights = self._solve_mixture_lp(outcomes)
            if self.is_finite or value - previous_value < 1e-7 * self.objective_std:
                return value, multipliers
            previous_value = value
            order = np.argsort(-self._compute_lagrangian(outcomes, multipliers))[:1000]
            starts = points[order.take([0, 1, 2, 5, 10, 20, 50], mode="clip")]
            maximizers = [self._maximize_lagrangian(start, multipliers) for start in starts]
            points = np.vstack([points[weights > 0], points[order], maximizers])

    def _solve_mixture_lp(self, outcomes: Array) -> tuple[float, Array, Array]:
        """Return the optimal value, the multipliers, and the weight of each row of `outcomes`."""
        budget_count, cost_stds = len(self.bounds), outcomes[:, 1:].std(0)
        # Penalised slack variables keep the programme feasible until a feasible mixture is found.
        solution = linprog(
            np.r_[-outcomes[:, 0] / self.objective_std, np.full(budget_count, 1e6)],
            A_ub=np.c_[(self.to_constraint_values(outcomes) / cost_stds).T, -np.eye(budget_count)],
            b_ub=np.zeros(budget_count),
            A_eq=np.r_[np.ones(len(outcomes)), np.zeros(budget_count)][None],
            b_eq=[1.0],
        )
        multipliers = -solution.ineqlin.marginals * self.objective_std / cost_stds
        return -solution.fun * self.objective_std, multipliers, solution.x[: len(outcomes)]

    def _compute_lagrangian(self, outcomes: Array, multipliers: Array) -> Array:
        return outcomes[..., 0] - self.to_constraint_values(outcomes) @ multipliers

    def _maximize_lagrangian(self, start: Array, multipliers: Array) -> Array:
        def compute_negative_lagrangian(point: Array) -> float:
            outcomes = self.compute_means(point[None])[0]
            return -float(self._compute_lagrangian(outcomes, multipliers)) / self.objective_std

        box = [(x, x) if p.values else (0, 1) for p, x in zip(self.parameters, start, strict=True)]
        return minimize(compute_negative_lagrangian, start, bounds=box).x

    def compute_loss(self, points: Array) -> float:
        """Return the mean regret plus 2·λ*·violation, in standard deviations of the objective."""
        value, multipliers = self.optimum
        means = self.compute_means(points).mean(0)
        penalty = 2 * multipliers @ self.to_constraint_values(means).clip(0)
        return float(value - means[0] + penalty) / self.objective_std

    def compute_lagrangian_regret(self, points: Array) -> Array:
        """Return each trial's regret in the Lagrangian at λ*, in the units of the loss."""
        value, multipliers = self.optimum
        lagrangian = self._compute_lagrangian(self.compute_means(points), multipliers)
        return (value - lagrangian) / self.objective_std

    def is_within_budget(self, points: Array) -> bool:
        """Return whether the true mean costs of `n x d` points meet every bound."""
        return bool((self.to_constraint_values(self.compute_means(points).mean(0)) <= 0).all())

    def compute_best_feasible_value(self, points: Array) -> float:
        """Return the highest true objective among the points that meet every bound, or NaN."""
        outcomes = self.compute_means(points)
        values = outcomes[(self.to_constraint_values(outcomes) <= 0).all(1), 0]
        return float(values.max()) if len(values) else float("nan")
