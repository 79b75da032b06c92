"""One replication of each scenario. Each function takes a case, a seed and the data directory."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

import botorch_ckb as ckb
from benchmarks.jobs import Result
from benchmarks.methods.ask_tell import AskTellMethod, build_budgets
from benchmarks.problems import load_problem
from benchmarks.problems.base import Array, GaussianNoise, Parameter, Problem, build_unit_box
from benchmarks.problems.synthetic import evaluate_power4
from benchmarks.replication import run_parallel_replication, run_replication

NOISY_ARMS = Problem(
    [Parameter(range(9))], lambda x: np.c_[np.sqrt(x / 8), x / 8], [0.5], GaussianNoise([0.05, 0.1])
)
NOISY_BOX = replace(
    NOISY_ARMS,
    parameters=build_unit_box(2),
    compute_means=lambda x: np.c_[np.sqrt(x).sum(1), (x**2).sum(1)],
)
CHECKPOINTS = (20, 40, 80)
CONTEXT_FACTORS = np.array([0.5, 1.0, 2.0])
CONTEXT_COLUMN = 4
CONTEXT_BOUNDS = torch.tensor([[0.0] * 5, [1, 1, 1, 1, 2]], dtype=torch.double)


def _score_points(problem: Problem, points: Array) -> Result:
    return {"loss": problem.compute_loss(points), "within budget": problem.is_within_budget(points)}


def _score_running_mean(problem: Problem, means: Array) -> Result:
    violations = problem.to_constraint_values(means).cumsum(0)
    return {
        f"within budget at trial {t}": bool((violations[t - 1] <= 0).all()) for t in CHECKPOINTS
    }


def run_confidence(confidence: float, seed: int, data_directory: Path | None) -> Result:
    problem = replace((NOISY_ARMS, NOISY_BOX)[seed % 2], horizon=30)
    method = AskTellMethod(problem, seed, confidence=confidence)
    points = run_replication(method, problem, problem.horizon, np.random.default_rng(seed))
    return {"within budget": problem.is_within_budget(points)}


def _run_without_horizon(problem: Problem, seed: int, **options: float) -> Result:
    method = AskTellMethod(problem, seed, horizon=None, **options)
    points = run_replication(method, problem, CHECKPOINTS[-1], np.random.default_rng(seed))
    return _score_running_mean(problem, problem.compute_means(points))


def run_no_horizon(confidence: float, seed: int, data_directory: Path | None) -> Result:
    return _run_without_horizon(NOISY_ARMS, seed, confidence=confidence)


def run_no_horizon_noise(name: str, seed: int, data_directory: Path | None) -> Result:
    return _run_without_horizon(load_problem(name, data_directory), seed)


def run_no_horizon_context(scaled_outcome: str, seed: int, data_directory: Path | None) -> Result:
    """Run `power4` with a random context that scales its `"objective"` or its `"cost"`."""
    problem, rng = load_problem("power4"), np.random.default_rng(seed)
    optimizer = ckb.CKBOptimizer(
        bounds=CONTEXT_BOUNDS, integer=[CONTEXT_COLUMN], budgets=build_budgets(problem), seed=seed
    )
    means = []
    for level in rng.integers(len(CONTEXT_FACTORS), size=CHECKPOINTS[-1]):
        X = optimizer.ask(context={CONTEXT_COLUMN: level})
        means.append(_evaluate_in_context(X, level, ["objective", "cost"].index(scaled_outcome)))
        optimizer.tell(X, torch.tensor(problem.noise_model(means[-1], rng))[None])
    return _score_running_mean(problem, np.array(means))


def _evaluate_in_context(X: torch.Tensor, level: int, scaled_column: int) -> Array:
    means = evaluate_power4(X[:, :CONTEXT_COLUMN].numpy())[0]
    means[scaled_column] *= CONTEXT_FACTORS[level]
    return means


def run_context(design: str, seed: int, data_directory: Path | None) -> Result:
    """Run `power4` with a context that scales its objective.

    The `design` is one `"shared"` optimiser, or a `"separate"` one for each context.
    """
    problem, rng = load_problem("power4"), np.random.default_rng(seed)
    levels = rng.integers(len(CONTEXT_FACTORS), size=150)
    options = {"budgets": build_budgets(problem), "seed": seed}
    if design == "shared":
        optimizer = ckb.CKBOptimizer(
            bounds=CONTEXT_BOUNDS, integer=[CONTEXT_COLUMN], horizon=len(levels), **options
        )
        optimizers = [optimizer] * len(CONTEXT_FACTORS)
    else:
        bounds = CONTEXT_BOUNDS[:, :CONTEXT_COLUMN]
        optimizers = [
            ckb.CKBOptimizer(bounds=bounds, horizon=n, **options) for n in np.bincount(levels)
        ]
    means = []
    for level in levels:
        X = optimizers[level].ask(context={CONTEXT_COLUMN: level} if design == "shared" else None)
        means.append(_evaluate_in_context(X, level, scaled_column=0))
        optimizers[level].tell(X, torch.tensor(problem.noise_model(means[-1], rng))[None])
    objective, cost = np.mean(means, 0)
    separate_optimum = problem.optimum[0] * CONTEXT_FACTORS[levels].mean()
    return {
        "objective over the separate optimum, %": 100 * (objective / separate_optimum - 1),
        "within budget": bool(cost <= problem.bounds[0]),
    }


def run_eight_workers(name: str, seed: int, data_directory: Path | None) -> Result:
    problem, rng = load_problem(name, data_directory), np.random.default_rng(seed)
    points = run_parallel_replication(
        AskTellMethod(problem, seed), problem, problem.horizon, 8, rng
    )
    return _score_points(problem, points)


def run_worker_comparison(name: str, seed: int, data_directory: Path | None) -> Result:
    problem, rng = load_problem(name, data_directory), np.random.default_rng(seed)
    points = run_replication(AskTellMethod(problem, seed), problem, problem.horizon, rng)
    sequential_scores = {"loss with one worker": problem.compute_loss(points)}
    return run_eight_workers(name, seed, data_directory) | sequential_scores


def run_unreliable_workers(name: str, seed: int, data_directory: Path | None) -> Result:
    problem, rng = load_problem(name, data_directory), np.random.default_rng(seed)
    method = AskTellMethod(problem, seed, horizon=120)
    points = run_parallel_replication(
        method, problem, 120, 6, rng, failure_rate=1 / 7, late_cost_rate=1 / 5
    )
    cost, bound = problem.compute_means(points)[:, 1].mean(), problem.bounds[0]
    return {"mean cost": cost, "from 90% to 100% of the bound": bool(0.9 * bound <= cost <= bound)}


def run_drift(memory: int | None, seed: int, data_directory: Path | None) -> Result:
    """Run `power4` with a cost that rises by 30% after 50 trials."""
    before, rng = load_problem("power4"), np.random.default_rng(seed)
    after = replace(before, compute_means=lambda x: evaluate_power4(x) * [1, 1.3])
    method = AskTellMethod(before, seed, memory=memory)
    points = np.hstack([run_replication(method, phase, 50, rng) for phase in (before, after)])

    def compute_pair_means(pairs: Array) -> Array:
        return (before.compute_means(pairs[:, :4]) + after.compute_means(pairs[:, 4:])) / 2

    # A point of this problem is one point for each phase, so its optimum anticipates the change.
    paired = replace(before, parameters=build_unit_box(8), compute_means=compute_pair_means)
    scores = _score_points(paired, points)
    return scores | {"loss": scores["loss"] * paired.objective_std / before.objective_std}


def run_final_hard_constraints(name: str, seed: int, data_directory: Path | None) -> Result:
    """Make the budgets per-trial constraints for the last 15 of 100 trials."""
    problem, rng = load_problem(name, data_directory), np.random.default_rng(seed)
    method = AskTellMethod(problem, seed, horizon=85)
    points = run_replication(method, problem, 85, rng)
    method.source.reconfigure(budgets=[], hard=build_budgets(problem), horizon=None)
    points = np.vstack([points, run_replication(method, problem, 15, rng)])
    point = method.recommend_point()
    return _score_points(problem, points) | {
        "recommended value": np.nan if point is None else problem.compute_means(point[None])[0, 0],
        "feasible": point is not None and problem.is_within_budget(point[None]),
    }
