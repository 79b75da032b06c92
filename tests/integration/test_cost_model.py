"""Predictions and budgets with non-Gaussian noise, wrong models, and missing or unusual data."""

import warnings

import numpy as np
import pytest
import torch
from botorch.fit import fit_gpytorch_mll
from botorch.models import SingleTaskGP
from botorch.models.transforms import Log
from gpytorch.mlls import ExactMarginalLogLikelihood

import botorch_ckb as ckb
from botorch_ckb.generation.surrogates import fit_column_surrogate
from tests.helpers import (
    BUDGET,
    build_optimizer,
    build_unit_bounds,
    run_trials,
    stack_columns,
    to_tensor,
)

GRID = np.linspace(0, 1, 21)
ARMS = to_tensor(np.linspace(0, 1, 11)[:, None])

# Each outcome is its mean as a function of x, and a sampler of values with a given mean.
OUTCOMES = {
    "binary": (lambda x: 0.05 + 0.3 * x, lambda rng, mean: rng.binomial(1, mean)),
    "count": (lambda x: 0.2 + 2 * x, lambda rng, mean: rng.poisson(mean)),
    "zero_inflated": (
        lambda x: 1 + 2 * x,
        lambda rng, mean: rng.binomial(1, 0.3, len(mean)) * rng.gamma(4, mean / 1.2),
    ),
    "lognormal": (lambda x: 1 + 2 * x, lambda rng, mean: rng.lognormal(np.log(mean) - 0.5, 1)),
    "heavy_tailed": (lambda x: 1 + 2 * x, lambda rng, mean: 2 * mean * rng.pareto(3, len(mean))),
    "heteroscedastic": (lambda x: 1 + 2 * x, lambda rng, mean: rng.normal(mean, 0.15 * mean**2)),
    "signed": (lambda x: 2 * x - 1, lambda rng, mean: mean + rng.exponential(1, len(mean)) - 1),
}


def build_bounded_optimizer(dim, bound, **options):
    budgets = [ckb.Budget(1, upper=bound)]
    return build_optimizer(bounds=build_unit_bounds(dim), budgets=budgets, **options)


def predict_mean(optimizer, column, x=GRID):
    """Return the posterior mean of `column` at the points `x` of a one-dimensional space."""
    X = optimizer.study.problem.space.transform.normalize(np.array(x, float)[:, None])
    return fit_column_surrogate(optimizer.study, column).predict(X).mean


def get_status(optimizer):
    return ckb.budget_status(optimizer).iloc[0]


@pytest.mark.parametrize("role", ["cost", "objective", "minimized_objective"])
@pytest.mark.parametrize("outcome", OUTCOMES)
def test_predicted_mean_non_gaussian_noise_is_unbiased(outcome, role):
    compute_mean, sample_outcome = OUTCOMES[outcome]
    column, sign = int(role == "cost"), -1 if role == "minimized_objective" else 1
    errors, noise = [], []
    for seed in range(6):
        rng, optimizer = np.random.default_rng(seed), build_bounded_optimizer(1, compute_mean(0.6))
        x = rng.random(150)
        y, Y = sample_outcome(rng, compute_mean(x)), np.c_[x, x]
        Y[:, column] = sign * y
        optimizer.tell(x[:, None], Y, counted=False)
        errors.append(sign * predict_mean(optimizer, column, x) - compute_mean(x))
        noise.append(y - compute_mean(x))
    # The sample mean is unbiased, so subtracting its error removes most of the sampling variance.
    # The median of each skewed outcome is at least 0.25 standard deviations below its mean.
    assert abs(np.mean(errors) - np.mean(noise)) < 0.05 * np.std(noise)
    assert np.sqrt(np.mean(np.square(errors))) < 0.25 * np.std(noise)


@pytest.mark.parametrize("trial_count", [4, 40])
@pytest.mark.parametrize("outcome", ["binary", "count", "zero_inflated", "lognormal", "linear"])
def test_predicted_mean_extrapolated_nonnegative_cost_is_nonnegative(outcome, trial_count):
    sample_outcome = OUTCOMES[outcome][1] if outcome in OUTCOMES else lambda rng, mean: mean
    for seed in range(3):
        rng, optimizer = np.random.default_rng(seed), build_bounded_optimizer(1, 0.3)
        # The linear trend of the mean is negative below x = 0.5.
        x = rng.uniform(0.55, 0.95, trial_count)
        optimizer.tell(x[:, None], np.c_[x, sample_outcome(rng, 2 * x - 1)])
        means = predict_mean(optimizer, 1)
        assert means.min() >= 0
        assert outcome != "binary" or means.max() <= 1


def test_predicted_mean_custom_model_with_log_transform_is_not_median():
    def fit_log_gp(X, Y):
        model = SingleTaskGP(X, Y, outcome_transform=Log())
        fit_gpytorch_mll(ExactMarginalLogLikelihood(model.likelihood, model))
        return model

    rng, optimizer = np.random.default_rng(0), build_bounded_optimizer(1, 3.0, model=fit_log_gp)
    x = rng.random(200)
    optimizer.tell(x[:, None], np.c_[1 + x, (1 + 2 * x) * rng.lognormal(0, 1, 200)], counted=False)
    ratio_to_median = predict_mean(optimizer, 1) / (1 + 2 * GRID)
    assert ratio_to_median.mean() == pytest.approx(np.exp(0.5), rel=0.15)


def test_recommend_binary_cost_returns_feasible_point():
    rates = []
    for seed in range(4):
        rng, optimizer = np.random.default_rng(seed), build_bounded_optimizer(1, 0.05)
        x = rng.random(2000)
        objective = x + 0.1 * rng.normal(size=len(x))
        events = rng.random(len(x)) < 0.01 + 0.15 * x
        optimizer.tell(x[:, None], np.c_[objective, events], counted=False)
        rates.append(0.01 + 0.15 * ckb.recommend(optimizer).single.parameters.item())
    assert 0.03 < np.mean(rates) <= 0.05


def test_recommend_lognormal_cost_returns_mixture_at_bound():
    mean_costs = []
    for seed in range(5):
        rng, optimizer = np.random.default_rng(seed), build_bounded_optimizer(1, 2.4)
        x = rng.random(200)
        costs = (1 + 2 * x) * rng.lognormal(0, 0.8, len(x))
        optimizer.tell(x[:, None], np.c_[1 + x, costs], counted=False)
        mixture = ckb.recommend(optimizer).mixture
        mean_x = sum(point.share * point.parameters.item() for point in mixture)
        mean_costs.append(np.exp(0.8**2 / 2) * (1 + 2 * mean_x))
    assert np.mean(mean_costs) == pytest.approx(2.4, rel=0.1)


@pytest.mark.parametrize(("bound", "lower", "upper"), [(0.01, 0.1, 0.9), (0.2, 0.95, 1.0)])
def test_chance_after_40_trials_without_event_depends_on_bound(bound, lower, upper):
    optimizer, x = build_bounded_optimizer(1, bound, horizon=40), np.linspace(0, 1, 40)
    optimizer.tell(x[:, None], np.c_[x, 0 * x])
    assert lower < get_status(optimizer)["chance"] <= upper


def test_optimizer_attainable_lower_bound_on_rate_does_not_warn():
    rng, budgets = np.random.default_rng(0), [ckb.Budget(1, lower=0.03)]

    def evaluate(X):
        return to_tensor([[X.item(), rng.random() < 0.08 - 0.07 * X.item()]])

    for seed in range(4):
        optimizer = build_optimizer(
            bounds=build_unit_bounds(1), budgets=budgets, horizon=100, seed=seed
        )
        with warnings.catch_warnings(action="error", category=ckb.ImpossibleBudgetWarning):
            for _ in range(30):
                X = optimizer.ask()
                optimizer.tell(X, evaluate(X))


def build_constant_cost_model(X, Y):
    """Model the cost, which is the positive outcome, as 0.1 everywhere."""
    Y = torch.where((Y > 0).all(0), 0.1, Y)
    return SingleTaskGP(X, Y, torch.full_like(Y, 1e-4))


def build_reversed_cost_model(X, Y):
    """Model the cost, which is the positive outcome, as its reflection about the bound."""
    Y = torch.where((Y > 0).all(0), 1 - Y, Y)
    return SingleTaskGP(X, Y, torch.full_like(Y, 1e-4))


def evaluate_linear(X):
    """A negative objective and a positive cost. Under `BUDGET`, the optimum is x = 0.4."""
    return stack_columns(X[:, 0] - 2, 0.1 + X[:, 0])


def run_optimizer(build_model, horizon):
    optimizer = build_optimizer(bounds=None, choices=ARMS, horizon=horizon, model=build_model)
    return run_trials(optimizer, horizon, evaluate_linear)[:, 1]


def run_callback(build_model, horizon):
    callback, X = ckb.DualCallback([BUDGET], horizon=horizon), ARMS[[5, 7]]
    callback.on_result(X, evaluate_linear(X))
    while len(X) < horizon:
        model = build_model(X, evaluate_linear(X))
        x = callback.on_choice(
            ckb.LagrangianUCB(model, [BUDGET], callback.dual, callback.beta), ARMS
        )
        callback.on_result(x, evaluate_linear(x))
        X = torch.cat([X, x])
    return evaluate_linear(X)[:, 1]


@pytest.mark.filterwarnings("ignore::botorch.exceptions.InputDataWarning")
@pytest.mark.parametrize("run_interface", [run_optimizer, run_callback])
@pytest.mark.parametrize("build_model", [build_constant_cost_model, build_reversed_cost_model])
def test_budget_wrong_cost_model_holds_without_repeating_expensive_points(
    build_model, run_interface
):
    costs = run_interface(build_model, 30).numpy()
    assert 0.4 < costs.mean() <= 0.5 + 1e-12
    was_over_budget = np.r_[0, (costs - 0.5).cumsum()[:-1]] > 1e-9
    is_repeat = np.array([cost in costs[:index] for index, cost in enumerate(costs)])
    assert (was_over_budget & is_repeat & (costs > 0.5 + 1e-9)).sum() <= 1


def test_second_trial_after_infeasible_cost_differs_from_feasible():
    def ask_second_point(first_cost):
        optimizer = build_optimizer(horizon=20)
        optimizer.tell(optimizer.ask(), to_tensor([[1.0, first_cost]]))
        return optimizer.ask()

    assert not torch.allclose(ask_second_point(0.01), ask_second_point(5.0), atol=0.01)


@pytest.mark.parametrize("direction", [-1, 1])
def test_third_trial_after_infeasible_costs_moves_toward_lower_cost(direction):
    optimizer = build_bounded_optimizer(1, 0.05, horizon=20)
    optimizer.tell([[0.5], [0.5 + 0.32 * direction]], [[0.71, 0.5], [0.42, 0.18]])
    assert direction * (optimizer.ask().item() - 0.5) > 0.32


def evaluate_convex_cost(X):
    return stack_columns(X.mean(1), 0.2 + 2 * X.mean(1) ** 2)


def test_optimizer_two_batches_of_half_the_horizon_ends_within_budget():
    optimizer = build_optimizer(horizon=64)
    for _ in range(2):
        X = optimizer.ask(32)
        optimizer.tell(X, evaluate_convex_cost(X))
    assert optimizer.Y[:, 1].mean() <= 0.5


@pytest.mark.parametrize("seed", range(4))
def test_chance_timeouts_without_cost_is_low_unless_within_budget(seed):
    rng, costs, timeout = np.random.default_rng(seed), [], 1.5
    optimizer = build_bounded_optimizer(2, 1.0, horizon=50, seed=seed)
    for _ in range(50):
        X = optimizer.ask()
        Y = evaluate_convex_cost(X) * to_tensor([1, rng.lognormal(-0.08, 0.4)])
        costs.append(min(timeout, Y[0, 1].item()))
        if costs[-1] < timeout:
            optimizer.tell(X, Y)
        else:
            optimizer.fail(X)
    assert np.mean(costs) <= 1 or get_status(optimizer)["chance"] < 0.9


def test_status_missing_costs_lower_allowance_and_chance():
    def compute_status(failed_cost):
        rng, optimizer = np.random.default_rng(0), build_bounded_optimizer(1, 0.5, horizon=32)
        x = np.linspace(0.3, 0.6, 24)
        optimizer.tell(x[:, None], np.c_[x, rng.normal(0.48, 0.1, 24)])
        optimizer.fail(np.full((6, 1), 0.5), [[np.nan, failed_cost]] * 6)
        return get_status(optimizer)

    # Costs at the bound add no violation, as would missing costs that were ignored.
    at_bound, missing = compute_status(0.5), compute_status(np.nan)
    assert missing["missing"] == 6
    assert missing["allowance"] < at_bound["allowance"] - 0.1
    assert missing["chance"] < at_bound["chance"] - 0.1


@pytest.mark.parametrize("penalty_count", [2, 12])
def test_optimizer_repeated_penalty_values_still_converges(penalty_count):
    def evaluate(X):
        objective = -(X - to_tensor([0.55, 0.45, 0.2])).square().sum(1)
        return stack_columns(torch.where(X[:, :2].sum(1) > 1.25, -1e50, objective), X.sum(1))

    optimizer = build_bounded_optimizer(3, 1.5, horizon=40 + penalty_count)
    X = np.random.default_rng(0).uniform([0.7, 0.7, 0], [0.9, 0.9, 0.3], (penalty_count, 3))
    X = to_tensor(np.vstack([[[0.9, 0.8, 0.5], [0.8, 0.9, 0.2]], X[2:]]))
    optimizer.tell(X, evaluate(X))
    assert run_trials(optimizer, 40, evaluate)[-20:, 0].median() > -0.02


def test_predicted_mean_penalty_values_in_majority_is_accurate_elsewhere():
    optimizer, x = build_bounded_optimizer(1, 0.5), np.r_[GRID[:9], np.linspace(0.6, 1, 30)]
    optimizer.tell(x[:, None], np.c_[np.where(x < 0.5, -((x - 0.2) ** 2), -1e50), x])
    means = predict_mean(optimizer, 0, x)
    assert means[:9] == pytest.approx(-((x[:9] - 0.2) ** 2), abs=0.004)
    assert means[9:].max() < -0.03


def test_optimizer_warm_start_rows_outside_bounds_lower_loss():
    def evaluate(X):
        return stack_columns(-(X - to_tensor([58, 47, 56, 48])).square().sum(1), X.sum(1))

    def compute_mean_loss(seed, is_warm):
        bounds, budgets = 45 + 15 * build_unit_bounds(4), [ckb.Budget(1, upper=215.0)]
        optimizer = build_optimizer(bounds=bounds, budgets=budgets, horizon=10, seed=seed)
        if is_warm:
            X = to_tensor(np.random.default_rng(seed).uniform(0, 100, (60, 4)))
            optimizer.tell(X, evaluate(X), counted=False)
        return -run_trials(optimizer, 10, evaluate)[:, 0].mean().item()

    cold_loss, warm_loss = (
        np.mean([compute_mean_loss(seed, is_warm) for seed in range(4)])
        for is_warm in (False, True)
    )
    assert warm_loss < 0.6 * cold_loss


def test_predicted_mean_warm_start_rows_outside_choice_levels_is_accurate():
    levels, x = np.array([2.0, 4.0, 6.0]), np.array([0.5, 1.5, 2.5, 3.5, 4.5, 5.5, 7.0, 8.0])
    optimizer = build_optimizer(
        bounds=None,
        choices=to_tensor(levels[:, None]),
        budgets=[ckb.Budget(1, upper=5.0)],
        horizon=10,
    )
    optimizer.tell(x[:, None], np.c_[-((x - 4) ** 2), x], counted=False)
    assert predict_mean(optimizer, 0, levels) == pytest.approx([-4, 0, -4], abs=0.4)
    assert predict_mean(optimizer, 1, levels) == pytest.approx(levels, abs=0.1)
    assert optimizer.ask().item() == 4


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("scenario", ["context", "skewed_cost"])
def test_running_mean_without_horizon_stays_within_budget(scenario, seed):
    rng, optimizer, true_costs = np.random.default_rng(seed), build_optimizer(seed=seed), []
    for _ in range(80):
        X = optimizer.ask(context={1: rng.random()} if scenario == "context" else None)
        x, y = X[0].tolist()
        true_costs.append(0.1 + 0.5 * x + 0.4 * x * y)
        noise = rng.normal(1, 0.05) if scenario == "context" else rng.lognormal(-0.125, 0.5)
        optimizer.tell(X, [[np.sqrt(x + 0.05), true_costs[-1] * noise]])
    running_mean = np.cumsum(true_costs) / np.arange(1, 81)
    assert running_mean[30:].max() <= 0.5
    assert running_mean[-1] > (0.45 if scenario == "context" else 0.3)
