"""Small problems and loops that many tests share."""

import numpy as np
import torch
from ax.api.client import Client
from ax.api.configs import RangeParameterConfig
from ax.core import Experiment, Metric, Objective, OptimizationConfig, SearchSpace
from ax.core.outcome_constraint import OutcomeConstraint
from ax.core.parameter import ParameterType, RangeParameter

import botorch_ckb as ckb

BUDGET = ckb.Budget(1, upper=0.5)


def to_tensor(values):
    return torch.as_tensor(np.asarray(values), dtype=torch.double)


def stack_columns(*columns):
    return torch.stack(columns, -1)


def build_unit_bounds(dim):
    return to_tensor([[0.0] * dim, [1.0] * dim])


def evaluate_tradeoff(X):
    """A concave objective and a convex cost. Under `BUDGET`, the optimum is (0.5, 0.5)."""
    return stack_columns((X + 0.05).sqrt().sum(-1), X.square().sum(-1))


def evaluate_tradeoff_metrics(parameters):
    f, g = evaluate_tradeoff(to_tensor([parameters["x"], parameters["y"]])).tolist()
    return {"f": f, "g": g}


def build_optimizer(**options):
    defaults = {"bounds": build_unit_bounds(2), "budgets": [BUDGET], "seed": 0}
    return ckb.CKBOptimizer(**(defaults | options))


def run_trials(optimizer, trial_count, evaluate=evaluate_tradeoff, noise_std=0.0, seed=0):
    """Return the noise-free outcomes of the suggested points."""
    rng, outcomes = np.random.default_rng(seed), []
    for _ in range(trial_count):
        X = optimizer.ask()
        outcomes.append(evaluate(X))
        noise = to_tensor(rng.normal(size=outcomes[-1].shape) * noise_std)
        optimizer.tell(X, outcomes[-1] + noise)
    return torch.cat(outcomes)


def build_client(parameters=None, objective="f", constraints=("g <= 0.5",), client=None, **options):
    client = client or Client()
    parameters = parameters or [RangeParameterConfig(name, (0.0, 1.0), "float") for name in "xy"]
    client.configure_experiment(parameters, name="test")
    client.configure_optimization(objective, list(constraints))
    client.set_generation_strategy(ckb.ckb_generation_strategy(**{"seed": 0, **options}))
    return client


def build_experiment(parameter_type=ParameterType.FLOAT):
    """Return an experiment with no `Client`, which maximises f subject to g <= 0.5."""
    space = SearchSpace([RangeParameter(name, parameter_type, 0, 1) for name in "xy"])
    names = {"metric_name_to_signature": {"f": "f", "g": "g"}}
    config = OptimizationConfig(
        Objective(expression="f", **names), [OutcomeConstraint("g <= 0.5", **names)]
    )
    return Experiment(space, "plain", config, tracking_metrics=[Metric("f"), Metric("g")])


def get_next_trial(client, **options):
    [(index, parameters)] = client.get_next_trials(1, **options).items()
    return index, parameters


def run_client_trials(client, trial_count, evaluate=evaluate_tradeoff_metrics):
    """Return each trial's parameters and metrics in one dictionary."""
    rows = []
    for _ in range(trial_count):
        index, parameters = get_next_trial(client)
        metrics = evaluate(parameters)
        client.complete_trial(index, metrics)
        rows.append({**parameters, **metrics})
    return rows


def compute_mean(rows, name):
    return np.mean([row[name] for row in rows])
