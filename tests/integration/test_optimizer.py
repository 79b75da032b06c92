"""`CKBOptimizer` on regular problems, and its isolation from global state."""

import random
import subprocess
import sys

import numpy as np
import pytest
import torch
from botorch.models import SingleTaskGP
from gpytorch.kernels import LinearKernel, RBFKernel, ScaleKernel
from threadpoolctl import threadpool_info, threadpool_limits

import botorch_ckb as ckb
from tests.helpers import (
    BUDGET,
    build_optimizer,
    build_unit_bounds,
    evaluate_tradeoff,
    run_trials,
    to_tensor,
)

GRID = torch.cartesian_prod(*[torch.linspace(0, 1, 11).double()] * 2)


@pytest.mark.parametrize("exploration", ["ucb", "ts", "rand"])
@pytest.mark.parametrize("space", [{}, {"bounds": None, "choices": GRID}], ids=["box", "arms"])
def test_optimizer_active_budget_ends_just_below_bound(exploration, space):
    optimizer = build_optimizer(horizon=40, exploration=exploration, **space)
    f, g = run_trials(optimizer, 40, noise_std=0.02).mean(0)
    assert 0.46 < g <= 0.5
    assert f > 1.38


def test_optimizer_upper_and_lower_budgets_meets_both():
    budgets = [BUDGET, ckb.Budget(2, lower=0.6)]
    optimizer = build_optimizer(budgets=budgets, horizon=40)
    f, g, x = run_trials(
        optimizer, 40, lambda X: torch.cat([evaluate_tradeoff(X), X[:, :1]], 1), 0.01
    ).mean(0)
    assert g <= 0.5
    assert x >= 0.6
    assert f > 1.3


def test_optimizer_hard_constraint_and_budget_meets_both():
    optimizer = build_optimizer(horizon=30, hard=[ckb.Budget(2, lower=0.6)])
    outcomes = run_trials(optimizer, 30, lambda X: torch.cat([evaluate_tradeoff(X), X[:, :1]], 1))
    assert outcomes[8:, 2].min() >= 0.59
    assert 0.46 < outcomes[:, 1].mean() <= 0.5


def test_optimizer_no_budgets_finds_maximum():
    optimizer = build_optimizer(budgets=[], horizon=25)
    values = run_trials(optimizer, 25, lambda X: -(X - 0.3).square().sum(1, keepdim=True))
    assert values[-5:].mean() > -0.003


@pytest.mark.parametrize("exploration", ["ucb", "ts"])
@pytest.mark.parametrize(
    "components", [{"model": SingleTaskGP}, {"kernel": ScaleKernel(RBFKernel(ard_num_dims=2))}]
)
def test_optimizer_custom_model_or_kernel_meets_budget(components, exploration):
    f, g = run_trials(build_optimizer(horizon=25, exploration=exploration, **components), 25).mean(
        0
    )
    assert f > 1.2
    assert g <= 0.5


def test_thompson_sampling_choices_accepts_sum_kernel():
    kernel = ScaleKernel(RBFKernel()) + LinearKernel()
    optimizer = build_optimizer(
        bounds=None, choices=GRID, kernel=kernel, exploration="ts", horizon=25
    )
    f, g = run_trials(optimizer, 25).mean(0)
    assert f > 1.25
    assert g <= 0.5


def test_optimizer_integer_and_categorical_columns_finds_best_category():
    def evaluate(X):
        bonus = to_tensor([0, 1, 0.2, -1])[X[:, 2].long()]
        return evaluate_tradeoff(X[:, :2] / to_tensor([1, 8])) + torch.stack([bonus, 0 * bonus], 1)

    bounds = to_tensor([[0, 0, 0], [1, 8, 3]])
    optimizer = build_optimizer(bounds=bounds, integer=[1], categorical=[2], horizon=40)
    assert run_trials(optimizer, 40, evaluate)[:, 1].mean() <= 0.5
    assert torch.equal(optimizer.X[:, 1:], optimizer.X[:, 1:].round())
    assert (optimizer.X[-10:, 2] == 1).all()


def test_optimizer_large_choice_set_finds_good_feasible_arms():
    arms = to_tensor(np.random.default_rng(0).random((20_000, 2)))
    optimizer = build_optimizer(bounds=None, choices=arms, horizon=25)
    f, g = run_trials(optimizer, 25).mean(0)
    assert (optimizer.X[:, None] == arms).all(-1).any(1).all()
    assert f > 1.35
    assert g <= 0.5


def test_optimizer_long_run_converges_to_optimum():
    def evaluate_quadratic(X):
        return -(X - 0.3).square().sum(1, keepdim=True)

    optimizer = ckb.CKBOptimizer(bounds=build_unit_bounds(6), horizon=120, seed=0)
    observed_X = to_tensor(np.random.default_rng(0).random((90, 6)))
    optimizer.tell(observed_X, evaluate_quadratic(observed_X))
    # Random candidates alone would not come this close.
    assert run_trials(optimizer, 30, evaluate_quadratic)[-1] > -0.002


def test_tell_float32_points_matches_pending_trials():
    optimizer = build_optimizer(bounds=torch.tensor([[0.1, 0.1], [0.7, 0.7]]))
    run_trials(optimizer, 8)
    assert optimizer.X.dtype == torch.float
    assert (len(optimizer.X), len(optimizer.pending)) == (8, 0)


def test_ask_result_mutated_leaves_pending_unchanged():
    optimizer = build_optimizer()
    optimizer.ask().zero_()
    assert optimizer.pending.tolist() == [[0.5, 0.5]]


@pytest.mark.parametrize("exploration", ["ucb", "ts", "rand"])
def test_optimizer_global_rng_is_neither_read_nor_changed(exploration):
    def get_rng_states():
        legacy = np.random.get_state()[1].tolist()
        return torch.get_rng_state().tolist(), legacy, random.getstate()

    runs = []
    for global_seed in (1, 2):
        torch.manual_seed(global_seed)
        before = get_rng_states()
        runs.append(run_trials(build_optimizer(exploration=exploration), 8))
        assert get_rng_states() == before
    assert torch.equal(*runs)


def test_optimizer_multithreaded_process_preserves_thread_counts():
    def get_thread_counts():
        return torch.get_num_threads(), {p["filepath"]: p["num_threads"] for p in threadpool_info()}

    original_count = torch.get_num_threads()
    try:
        # The suite runs with one thread, which would hide a limit of 1 that is not restored.
        with threadpool_limits(2):
            torch.set_num_threads(2)
            before = get_thread_counts()
            run_trials(build_optimizer(), 4)
            assert get_thread_counts() == before
    finally:
        torch.set_num_threads(original_count)


def test_import_without_ax_features_does_not_import_ax():
    program = (
        "import sys, torch, botorch_ckb as ckb\n"
        "ckb.recommend(ckb.CKBOptimizer(choices=torch.eye(2)))\n"
        "assert 'ax' not in sys.modules\n"
        "ckb.ckb_generation_strategy\n"
        "assert 'ax' in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0
