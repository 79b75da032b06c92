"""Records seeded suggestion sequences, or compares them with a recording to check a refactoring.

Only public names are used, so that the script also runs against an earlier commit.
"""

import argparse
import json
import logging
import math
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from ax.api.client import Client
from ax.api.configs import ChoiceParameterConfig, RangeParameterConfig
from botorch.models import SingleTaskGP
from gpytorch.kernels import LinearKernel, MaternKernel, ScaleKernel

import botorch_ckb as ckb

TOLERANCE = 1e-6
BUDGET = ckb.Budget(1, upper=0.5)


def evaluate(X: np.ndarray, rng: np.random.Generator, offset: float = 0.0) -> np.ndarray:
    """An objective, a steep cost, a quality and a duration."""
    cost = offset + 2 * (X**2).mean(1) + np.exp(12 * X[:, 0] - 9)
    outcomes = np.c_[np.sqrt(X + 0.05).sum(1), cost, 1 - X[:, -1] / 4, 1 + X[:, 0]]
    return outcomes + 0.02 * rng.normal(size=outcomes.shape)


def summarize_reports(source: Any) -> list[float]:
    recommendation = ckb.recommend(source)
    points = [*filter(None, [recommendation.single]), *recommendation.mixture]
    values = [value for point in points for row in point.outcomes.values() for value in row]
    values += [point.probability for point in points] + list(recommendation.prices.values())
    return values + ckb.budget_status(source).drop(columns="side").to_numpy().ravel().tolist()


def run_optimizer(
    dim: int = 2,
    step_count: int = 45,
    batch_size: int = 1,
    warm_start_count: int = 0,
    offset: float = 0.0,
    has_context: bool = False,
    has_failures: bool = False,
    **options: Any,
) -> dict[str, list]:
    rng = np.random.default_rng(0)
    bounds = None if "choices" in options else np.array([[0.0] * dim, [1.0] * dim])
    defaults = {"bounds": bounds, "budgets": [BUDGET], "horizon": step_count * batch_size + 5}
    optimizer = ckb.CKBOptimizer(**(defaults | options), seed=1)
    if warm_start_count:
        X = rng.random((warm_start_count, dim))
        optimizer.tell(X, evaluate(X, rng), counted=False)
    for _ in range(step_count):
        context = {1: rng.choice([0.0, 0.5, 1.0])} if has_context else None
        for X in optimizer.ask(batch_size, context).split(1):
            report = optimizer.fail if has_failures and X[0, 1] > 0.6 else optimizer.tell
            report(X, evaluate(X.numpy(), rng, offset))
    optimizer.ask(2)
    return {"X": optimizer.X.tolist(), "reports": summarize_reports(optimizer)}


def run_client(**options: Any) -> dict[str, list]:
    client, rng, points = Client(), np.random.default_rng(0), []
    parameters = [
        RangeParameterConfig("x", (0.0, 1.0), "float"),
        RangeParameterConfig("y", (0.0, 1.0), "float"),
        RangeParameterConfig("rate", (1e-3, 1.0), "float", scaling="log"),
        ChoiceParameterConfig("kind", ["0", "0.5", "1"], "str", is_ordered=False),
    ]
    client.configure_experiment(parameters, ["x + y <= 1.2"])
    client.configure_optimization("-loss", ["g + 0.1*seconds <= 0.7", "quality >= 0.8"])
    client.set_generation_strategy(ckb.ckb_generation_strategy(40, seed=1, **options))
    for _ in range(15):
        for index, point in client.get_next_trials(2).items():
            points.append([float(value) for value in point.values()])
            f, g, quality, seconds = evaluate(np.array(points[-1:]), rng)[0].tolist()
            metrics = {"loss": -f, "g": g, "quality": quality, "seconds": seconds}
            client.complete_trial(index, metrics)
    predictions = [
        value for _, pair in sorted(client.predict([point])[0].items()) for value in pair
    ]
    return {"X": points, "reports": summarize_reports(client) + predictions}


def run_callback(rule: str) -> dict[str, list]:
    rng, callback = np.random.default_rng(0), ckb.DualCallback([BUDGET], rule, horizon=25)
    candidates = torch.tensor(rng.random((100, 2)))
    X = candidates[:4]
    Y = torch.tensor(evaluate(X.numpy(), rng))
    callback.on_result(X, Y)
    for _ in range(20):
        acqf = ckb.LagrangianUCB(SingleTaskGP(X, Y), [BUDGET], callback.dual, callback.beta)
        X = torch.cat([X, callback.on_choice(acqf, candidates)])
        Y = torch.cat([Y, torch.tensor(evaluate(X[-1:].numpy(), rng))])
        callback.on_result(X[-1:], Y[-1:])
    return {"X": X.tolist(), "reports": [*callback.dual.tolist(), *callback.debt.tolist()]}


def build_setups() -> dict[str, Callable[[], dict[str, list]]]:
    arms = np.random.default_rng(0).random((6000, 3))
    budgets = [ckb.Budget(1, upper=0.5, weight=3), ckb.Budget(2, lower=0.9)]
    mixed = {"bounds": [[0, 0, 0], [1, 1, 1]], "integer": [1], "categorical": [2]}
    paper = ckb.PaperDual(width="theory", objective_limit=3, noise_scale=0.1, second_moment=4)
    optimizer_setups: dict[str, dict[str, Any]] = {
        "box": {},
        "no horizon, Thompson": {"horizon": None, "exploration": "ts", "dim": 3},
        "batches": {"dim": 5, "batch_size": 8, "step_count": 6},
        "mixed, randomized": {**mixed, "exploration": "rand"},
        "few arms": {"choices": arms[:40]},
        "many arms": {"choices": arms, "step_count": 20},
        "contexts, two budgets, weights": {"dim": 3, "has_context": True, "budgets": budgets},
        "hard, failures": {"hard": [ckb.Budget(1, upper=0.8)], "has_failures": True},
        "infeasible": {"offset": 1.0},
        "memory, Thompson": {"memory": 15, "exploration": "ts", "step_count": 25},
        "warm start": {"warm_start_count": 700, "step_count": 10, "dim": 3},
        "paper": {"dual": "paper", "budgets": budgets},
        "paper, theory": {"dual": paper, "step_count": 20},
        "custom model": {"model": SingleTaskGP, "batch_size": 2, "step_count": 6},
        "custom kernel": {"kernel": ScaleKernel(MaternKernel()), "exploration": "ts"},
        "custom kernel, arms": {"kernel": LinearKernel(), "exploration": "ts", "choices": arms[:9]},
    }
    return {name: partial(run_optimizer, **setup) for name, setup in optimizer_setups.items()} | {
        "Ax": run_client,
        "Ax, hard": partial(run_client, hard=["quality"]),
        "callback": partial(run_callback, "paced"),
        "callback, paper": partial(run_callback, "paper"),
    }


def compute_difference(actual: list, expected: list) -> float:
    if np.shape(actual) != np.shape(expected):
        return math.inf
    return float(np.abs(np.nan_to_num(actual) - np.nan_to_num(expected)).max())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recording", type=Path, help="a JSON file, written if it does not exist")
    path = parser.parse_args().recording
    logging.disable(logging.WARNING)
    with warnings.catch_warnings(action="ignore"):
        results = {name: run_setup() for name, run_setup in build_setups().items()}
    if not path.exists():
        path.write_text(json.dumps(results))
        return
    differences = {
        f"{name}: {key}": compute_difference(results[name][key], values)
        for name, recorded in json.loads(path.read_text()).items()
        for key, values in recorded.items()
    }
    print("\n".join(f"{name}: {difference:.2g}" for name, difference in differences.items()))
    raise SystemExit(max(differences.values()) > TOLERANCE)


if __name__ == "__main__":
    main()
