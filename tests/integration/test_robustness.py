"""The default settings with unusual units, outliers, noise, failures and infeasible starts."""

import warnings

import numpy as np
import pytest
import torch

import botorch_ckb as ckb
from botorch_ckb.generation.surrogates import fit_cost_surrogates
from tests.helpers import (
    BUDGET,
    build_optimizer,
    build_unit_bounds,
    evaluate_tradeoff,
    run_trials,
    stack_columns,
    to_tensor,
)


@pytest.mark.parametrize("dual", ["paced", "paper"])
@pytest.mark.parametrize(
    ("scale", "exploration"), [([1e6, 1e-5], "ts"), ([0.3, 7.0], "rand"), ([2.0, -3.0], "ucb")]
)
def test_suggestions_rescaled_outcomes_are_invariant(scale, dual, exploration):
    def evaluate_skewed(X):
        return evaluate_tradeoff(X) + stack_columns(0 * X[:, 0], (9 * X[:, 0] - 7).exp())

    options = {"horizon": 22, "dual": dual, "exploration": exploration}
    reference_optimizer = build_optimizer(**options)
    run_trials(reference_optimizer, 22, evaluate_skewed, 0.02)
    side = "upper" if scale[1] > 0 else "lower"
    budget = ckb.Budget(1, **{side: 0.5 * scale[1]})
    rescaled_optimizer = build_optimizer(budgets=[budget], **options)
    for Y in reference_optimizer.Y:
        rescaled_optimizer.tell(rescaled_optimizer.ask(), Y[None] * to_tensor(scale))
    torch.testing.assert_close(rescaled_optimizer.X, reference_optimizer.X, atol=1e-4, rtol=0)


@pytest.mark.parametrize("offsets", [[1e6, 1e6], [-1e3, -1e3], [5.0, -0.5]])
def test_optimizer_offset_outcomes_ends_just_below_bound(offsets):
    optimizer = build_optimizer(budgets=[ckb.Budget(1, upper=0.5 + offsets[1])], horizon=40)
    outcomes = run_trials(optimizer, 40, lambda X: evaluate_tradeoff(X) + to_tensor(offsets), 0.02)
    f, g = outcomes.mean(0) - to_tensor(offsets)
    assert 0.46 < g <= 0.5
    assert f > 1.38


@pytest.mark.parametrize("outlier", [1e9, -1e9])
def test_optimizer_objective_outlier_still_converges(outlier):
    optimizer = build_optimizer(horizon=50)
    run_trials(optimizer, 10, noise_std=0.02)
    optimizer.tell(to_tensor([[0.1, 0.8]]), to_tensor([[outlier, 0.65]]))
    assert run_trials(optimizer, 39, noise_std=0.02)[-20:, 0].mean() > 1.38


def test_optimizer_rare_large_costs_counts_them_in_full():
    shares = []
    for seed in range(6):
        rng, budget = np.random.default_rng(seed), ckb.Budget(1, upper=12.0)
        optimizer = ckb.CKBOptimizer(
            choices=to_tensor([[0], [1]]), budgets=[budget], horizon=250, seed=seed
        )
        run_trials(
            optimizer,
            250,
            lambda X, rng=rng: stack_columns(X[:, 0], 100 * X[:, 0] * (rng.random() < 0.2)),
        )
        shares.append(optimizer.X.mean())
        is_costly_arm = optimizer.X[:, 0] == 1
        fitted = fit_cost_surrogates(optimizer.study)[0].fitted_values[is_costly_arm.numpy()]
        assert fitted[0] == pytest.approx(optimizer.Y[is_costly_arm, 1].mean().item(), rel=0.15)
        assert optimizer.Y[:, 1].mean() <= 12
    assert 20 * max(shares) <= 12
    assert np.mean(shares) > 0.25


@pytest.mark.parametrize("seed", range(4))
def test_optimizer_failing_region_is_avoided(seed):
    optimizer, failed = build_optimizer(horizon=60, seed=seed), []
    for _ in range(60):
        X = optimizer.ask()
        failed.append(bool(X[0, 0] > 0.3))
        if failed[-1]:
            optimizer.fail(X)
        else:
            optimizer.tell(X, evaluate_tradeoff(X))
    assert sum(failed[20:]) <= 5
    assert optimizer.Y[40:, 0].nanmean() > 1.3


@pytest.mark.parametrize(
    "cost",
    [
        lambda X: 3 * (X - to_tensor([0.9, 0.15])).norm(dim=1),
        lambda X: 1 - 2 * (-(X - to_tensor([0.9, 0.5])).square().sum(1) / 0.015).exp(),
    ],
    ids=["slope", "plateau"],
)
def test_optimizer_infeasible_start_ends_within_budget(cost):
    optimizer = build_optimizer(horizon=80)
    with warnings.catch_warnings(action="error"):
        outcomes = run_trials(optimizer, 80, lambda X: stack_columns(X[:, 1], cost(X)), 0.01)
    assert (outcomes[:3, 1] > 0.5).all()
    assert 0.4 < outcomes[:, 1].mean() <= 0.5


@pytest.mark.parametrize("batch_size", [1, 4])
def test_optimizer_infeasible_start_tries_every_category(batch_size):
    bounds = to_tensor([[0, 0, 0], [1, 1, 9]])
    optimizer = build_optimizer(bounds=bounds, categorical=[2], horizon=60)
    rng = np.random.default_rng(0)
    while len(optimizer.X) < 12:
        X = optimizer.ask(batch_size)
        optimizer.tell(X, stack_columns(X[:, 0], 1 + 0.01 * to_tensor(rng.normal(size=batch_size))))
    assert optimizer.X[:, 2].unique().tolist() == list(range(10))


def test_optimizer_infeasible_budget_warns_once_and_minimizes_violation():
    optimizer = build_optimizer(budgets=[ckb.Budget(1, upper=0.5, name="watts")], horizon=50)
    with pytest.warns(ckb.ImpossibleBudgetWarning) as caught:
        outcomes = run_trials(optimizer, 50, lambda X: stack_columns(X.sum(1), 1 + X.sum(1)), 0.01)
    [message] = [str(warning.message) for warning in caught]
    assert "watts <= 0.5" in message
    assert float(message.split("lowest predicted mean is ")[1].split(")")[0]) == pytest.approx(
        1, abs=0.03
    )
    assert outcomes[:, 1].mean() < 1.25
    assert outcomes[-20:, 1].mean() < 1.02


def test_optimizer_jointly_infeasible_budgets_warns():
    optimizer = build_optimizer(budgets=[BUDGET, ckb.Budget(2, lower=1.5)], horizon=30)
    with pytest.warns(ckb.ImpossibleBudgetWarning, match="jointly infeasible"):
        run_trials(optimizer, 30, lambda X: stack_columns(X[:, 0], X.sum(1), X.sum(1)))


@pytest.mark.parametrize("horizon", [None, 20])
@pytest.mark.parametrize("convex", [False, True], ids=["one point", "a mixture"])
def test_running_mean_without_remaining_horizon_stays_within_budget(horizon, convex):
    def evaluate(X):
        return (
            stack_columns(X[:, 0] ** 3, X[:, 0] + X[:, 1] / 5) if convex else evaluate_tradeoff(X)
        )

    outcomes = run_trials(build_optimizer(horizon=horizon), 100, evaluate, 0.03)
    running_mean = outcomes[:, 1].cumsum(0) / torch.arange(1, 101)
    assert (running_mean[40:] <= 0.5).all()
    assert running_mean[-1] > 0.46
    assert outcomes[40:, 0].mean() > (0.42 if convex else 1.42)


def run_with_constant_columns(columns):
    def evaluate(X):
        return evaluate_tradeoff(X).index_fill(1, torch.tensor(columns), 0.25)

    optimizer = build_optimizer(horizon=20)
    return optimizer, run_trials(optimizer, 20, evaluate)


def test_optimizer_constant_objective_meets_budget():
    _, outcomes = run_with_constant_columns([0])
    assert outcomes[:, 1].mean() <= 0.5


def test_optimizer_constant_feasible_cost_finds_unconstrained_maximum():
    _, outcomes = run_with_constant_columns([1])
    assert outcomes[-1, 0] > 2.0


def test_reports_constant_objective_and_cost_predict_constants_and_zero_price():
    optimizer, _ = run_with_constant_columns([0, 1])
    assert ((optimizer.X >= 0) & (optimizer.X <= 1)).all()
    status = ckb.budget_status(optimizer).iloc[0]
    assert status["price"] == pytest.approx(0, abs=1e-6)
    assert status["chance"] > 0.99
    predictions = ckb.recommend(optimizer).single.outcomes.values()
    assert [prediction.mean for prediction in predictions] == pytest.approx([0.25] * 2, abs=0.01)


def test_optimizer_noise_free_arms_uses_whole_budget():
    optimizer = build_optimizer(
        bounds=None, choices=to_tensor([[0], [2]]), budgets=[ckb.Budget(1, upper=1.0)], horizon=41
    )
    assert run_trials(optimizer, 41, lambda X: X.repeat(1, 2))[:, 1].sum() == 40


def test_safety_margin_known_sem_matches_t_quantile():
    mean_costs = []
    for sem in (0.0, 0.2):
        optimizer = build_optimizer(horizon=30)
        for _ in range(30):
            X = optimizer.ask()
            optimizer.tell(X, evaluate_tradeoff(X), to_tensor([[0, sem]]))
        mean_costs.append(optimizer.Y[:, 1].mean())
    assert 0.49 < mean_costs[0] <= 0.5
    assert mean_costs[1] == pytest.approx(0.5 - 2.55 * 0.2 / 30**0.5, abs=0.02)


def test_safety_margin_higher_confidence_lowers_mean_cost():
    runs = [build_optimizer(horizon=30, confidence=c) for c in (0.6, 0.999)]
    low_confidence_cost, high_confidence_cost = (
        run_trials(run, 30, noise_std=0.1)[:, 1].mean() for run in runs
    )
    assert high_confidence_cost < low_confidence_cost - 0.03


def test_optimizer_large_violation_recovers_without_repeating_it():
    def evaluate(X):
        return stack_columns(X.sum(1), 0.3 * X.sum(1) + (14 * X[:, 0] - 10).exp())

    optimizer = ckb.CKBOptimizer(bounds=build_unit_bounds(2), budgets=[BUDGET], horizon=80, seed=0)
    observed_X = to_tensor([[0.1, 0.2], [0.3, 0.8], [0.5, 0.5], [0.65, 0.1], [0.83, 0.6]])
    optimizer.tell(observed_X, evaluate(observed_X))
    outcomes = run_trials(optimizer, 75, evaluate)
    assert outcomes[:, 1].max() < 1 < 5 < optimizer.Y[4, 1]
    assert optimizer.Y[:, 1].mean() <= 0.5
    assert outcomes[:, 0].mean() > 1.2


def test_optimizer_long_run_revisits_underestimated_arm():
    optimizer = ckb.CKBOptimizer(
        choices=to_tensor([[0], [1]]), categorical=[0], horizon=900, seed=0
    )
    optimizer.tell(to_tensor([[1]]), to_tensor([[-2.5]]))
    optimizer.tell(torch.zeros(20, 1), to_tensor([[-1], [1]] * 10))
    assert run_trials(optimizer, 400, lambda X: X, noise_std=1.0)[-100:].mean() > 0.9


def test_optimizer_distant_arms_are_explored():
    def count_arms_better_than_last(seed):
        arms = to_tensor(np.random.default_rng(seed).random((40, 8)))
        optimizer = ckb.CKBOptimizer(choices=arms, horizon=30, seed=seed)
        outcomes = run_trials(optimizer, 30, lambda X: X[:, :3].sum(1, keepdim=True), 0.02)
        return (arms[:, :3].sum(1) > outcomes[-1]).sum().item()

    assert np.mean([count_arms_better_than_last(seed) for seed in range(10)]) <= 2


@pytest.mark.parametrize(("last_cost", "is_short"), [(12.0, True), (2.0, False)])
def test_step_after_unrecoverable_violation_is_short(last_cost, is_short):
    observed_X = to_tensor([[0.5, 0.5], [0.3, 0.3], [0.6, 0.3], [0.4, 0.6], [1.0, 0.4]])
    optimizer = build_optimizer(horizon=60)
    optimizer.tell(
        observed_X, stack_columns(observed_X[:, 1], to_tensor([0.1, 0.1, 0.1, 0.1, last_cost]))
    )
    assert (torch.cdist(optimizer.ask(), observed_X).min() < 0.14) == is_short


def test_step_from_infeasible_trial_is_short():
    def evaluate(X):
        return stack_columns(X[:, 0], 0.3 * X[:, 0] + (25 * X[:, 0] - 14).exp())

    observed_X = to_tensor([[0.3, 0.3], [0.5, 0.5], [0.6, 0.4]])
    optimizer = build_optimizer(horizon=60)
    optimizer.tell(observed_X, evaluate(observed_X))
    run_trials(optimizer, 57, evaluate, 0.01)
    assert optimizer.X[:, 0].max() < 0.66
    assert evaluate(optimizer.X)[:, 1].mean() <= 0.5
