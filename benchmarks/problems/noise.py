"""Closed-form problems whose costs have non-Gaussian noise. Every observation is unbiased."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from benchmarks.problems.base import Array, Problem, build_unit_box

type Sampler = Callable[[float, np.random.Generator], float]


def sample_gaussian(mean: float, rng: np.random.Generator) -> float:
    return mean + 0.05 * rng.normal()


def sample_bernoulli(mean: float, rng: np.random.Generator) -> float:
    return float(rng.random() < mean)


def sample_lognormal(mean: float, rng: np.random.Generator) -> float:
    return mean * rng.lognormal(-0.5, 1)


def sample_poisson(mean: float, rng: np.random.Generator) -> float:
    return float(rng.poisson(mean))


def sample_zero_inflated(mean: float, rng: np.random.Generator) -> float:
    """Return 0 with probability 0.7, and otherwise a gamma variate of shape 3."""
    return (rng.random() < 0.3) * rng.gamma(3, mean / (3 * 0.3))


def sample_lomax(mean: float, rng: np.random.Generator) -> float:
    """Return a Lomax variate of tail index 2.5, whose skewness is infinite."""
    return mean * 1.5 * rng.pareto(2.5)


def sample_heteroscedastic(mean: float, rng: np.random.Generator) -> float:
    """Return a Gaussian variate whose standard deviation is 0.1 at a mean of −1, and 0.7 at 0."""
    return mean + (0.7 + 0.6 * mean) * rng.normal()


def sample_negative_binomial(mean: float, rng: np.random.Generator) -> float:
    """Return a count of variance mean + mean²/2."""
    return float(rng.negative_binomial(2, 2 / (2 + mean)))


def sample_gamma(mean: float, rng: np.random.Generator) -> float:
    return rng.gamma(2, mean / 2)


@dataclass(frozen=True)
class IndependentNoise:
    """Samples the objective and one cost independently."""

    sample_cost: Sampler
    sample_objective: Sampler = sample_gaussian

    def __call__(self, means: Array, rng: np.random.Generator) -> Array:
        return np.array([self.sample_objective(means[0], rng), self.sample_cost(means[1], rng)])


def evaluate_bernoulli(x: Array) -> Array:
    return np.c_[x, 0.01 + 0.15 * x]


def evaluate_lognormal(x: Array) -> Array:
    return np.c_[x.mean(1), 0.2 + 2 * x.mean(1) ** 2]


def evaluate_poisson(x: Array) -> Array:
    return np.c_[np.sqrt(x + 0.02).sum(1), 0.2 + 4 * x[:, 0] ** 2 + 2 * x[:, 1]]


def evaluate_zero_inflated(x: Array) -> Array:
    a, b = x.T
    return np.c_[np.sin(1.5 * a) + 0.7 * b, (1 + 5 * a) * (1 + 3 * b**2)]


def evaluate_heavy_tailed(x: Array) -> Array:
    return np.c_[np.log1p(3 * x) @ [1, 0.6, 0.3], 10 * np.exp(x @ [1.5, 0.7, 1])]


def evaluate_signed(x: Array) -> Array:
    a, b = x.T
    return np.c_[1 - (a - 0.9) ** 2 - 0.6 * (b - 0.8) ** 2, 2 * a**2 + 1.5 * b - 1]


def evaluate_overdispersed(x: Array) -> Array:
    a, b, c = x.T
    objective = np.tanh(2 * a) + 0.8 * b * c - (c - 0.6) ** 2
    return np.c_[objective, 0.5 + 9 * a * b + 4 * (a + c) ** 2]


def evaluate_success_rate(x: Array) -> Array:
    a, b = x.T
    return np.c_[a + 0.5 * np.sin(2.5 * b), 1 / (1 + np.exp(4 * a + 2 * b**2 - 4))]


def evaluate_binary_objective(x: Array) -> Array:
    logit = np.sqrt(x + 0.05) @ [3, 2, 1, 0.3] - 4
    return np.c_[1 / (1 + np.exp(-logit)), 0.01 + x**1.5 @ [0.08, 0.03, 0.05, 0.04]]


def _build_problem(
    dim: int,
    horizon: int,
    compute_means: Callable[[Array], Array],
    bound: float,
    *samplers: Sampler,
    is_lower_bound: bool = False,
) -> Problem:
    noise_model, lower_bound_indices = IndependentNoise(*samplers), [0] if is_lower_bound else []
    return Problem(
        build_unit_box(dim), compute_means, [bound], noise_model, horizon, lower_bound_indices
    )


NOISE_PROBLEMS = {
    "bernoulli": _build_problem(1, 400, evaluate_bernoulli, 0.05, sample_bernoulli),
    "lognormal": _build_problem(2, 50, evaluate_lognormal, 1, sample_lognormal),
    "poisson": _build_problem(2, 100, evaluate_poisson, 1.5, sample_poisson),
    "zero_inflated": _build_problem(2, 80, evaluate_zero_inflated, 5, sample_zero_inflated),
    "heavy_tailed": _build_problem(3, 100, evaluate_heavy_tailed, 45, sample_lomax),
    "signed": _build_problem(2, 60, evaluate_signed, 0, sample_heteroscedastic),
    "overdispersed": _build_problem(3, 120, evaluate_overdispersed, 5, sample_negative_binomial),
    "success_rate": _build_problem(
        2, 200, evaluate_success_rate, 0.8, sample_bernoulli, is_lower_bound=True
    ),
    "binary_objective": _build_problem(
        4, 150, evaluate_binary_objective, 0.07, sample_gamma, sample_bernoulli
    ),
}
