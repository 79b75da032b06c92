"""Runs whose budgets, search space, context or outcomes change."""

import numpy as np
import pytest
import torch

import botorch_ckb as ckb
from botorch_ckb.generation.surrogates import fit_cost_surrogates
from tests.helpers import (
    build_client,
    build_optimizer,
    evaluate_tradeoff,
    get_next_trial,
    run_trials,
    to_tensor,
)


def test_reconfigure_budgets_horizon_and_bounds_applies_to_whole_run():
    optimizer = build_optimizer(horizon=15)
    first = run_trials(optimizer, 15)
    budgets = [ckb.Budget(1, upper=0.4), ckb.Budget(2, upper=0.5)]
    optimizer.reconfigure(budgets=budgets, horizon=45, bounds=to_tensor([[0, 0], [0.2, 2]]))
    later = run_trials(optimizer, 30, lambda X: torch.cat([evaluate_tradeoff(X), X[:, 1:]], 1))
    assert optimizer.X[15:, 0].max() <= 0.2
    assert torch.cat([first[:, 1], later[:, 1]]).mean() <= 0.4
    assert ckb.budget_status(optimizer)["counted"].tolist() == [45, 30]


@pytest.mark.parametrize("interface", ["optimizer", "ax"])
def test_context_varying_return_allocates_budget_by_return(interface):
    optimizer, client = build_optimizer(horizon=60), build_client(horizon=60)
    rng, trials = np.random.default_rng(0), []
    for demand in rng.choice([0.0, 1.0], 60).tolist():
        if interface == "ax":
            index, parameters = get_next_trial(client, fixed_parameters={"x": demand})
            effort = parameters["y"]
            client.complete_trial(index, {"f": (1 + 2 * demand) * effort**0.5, "g": effort})
        else:
            X = optimizer.ask(context={0: demand})
            effort = X[0, 1].item()
            optimizer.tell(X, to_tensor([[(1 + 2 * demand) * effort**0.5, effort]]))
        trials.append((demand, effort))
    demand, effort = np.array(trials).T
    assert effort.mean() <= 0.5
    assert ((1 + 2 * demand) * effort**0.5).mean() > 1.04 * ((1 + 2 * demand) * 0.5**0.5).mean()


def test_memory_cost_shift_meets_budget_with_higher_objective():
    mean_objective = {}
    for memory in (None, 20):
        optimizer = build_optimizer(horizon=80, memory=memory)
        before = run_trials(optimizer, 40, noise_std=0.01)
        after = run_trials(
            optimizer, 40, lambda X: evaluate_tradeoff(X) * to_tensor([1, 1.3]), 0.01, seed=1
        )
        assert 0.46 < torch.cat([before, after])[:, 1].mean() <= 0.5
        assert ckb.budget_status(optimizer)["counted"].item() == 80
        mean_objective[memory] = after[:, 0].mean()
    assert mean_objective[20] > mean_objective[None]


def test_memory_level_shift_fits_recent_values():
    arms, fitted = to_tensor([[0], [1]]), {}
    for memory in (None, 10):
        optimizer = build_optimizer(bounds=None, choices=arms, memory=memory)
        for level in (1.0, 2.0):
            optimizer.tell(arms.repeat(20, 1), arms.repeat(20, 2) * level)
        fitted[memory] = fit_cost_surrogates(optimizer.study)[0].fitted_values[-1]
    assert fitted == pytest.approx({None: 1.5, 10: 2.0}, abs=0.1)


def test_reconfigure_bounds_far_from_trials_restarts_initial_design():
    optimizer, X = build_optimizer(horizon=60), torch.ones(3, 2, dtype=torch.double)
    optimizer.tell(X, evaluate_tradeoff(X))
    optimizer.reconfigure(bounds=to_tensor([[0, 0], [2**-12, 2**-12]]))
    batch = optimizer.ask(3) * 2**12
    assert batch.max() <= 1
    assert torch.pdist(batch).min() > 0.2
