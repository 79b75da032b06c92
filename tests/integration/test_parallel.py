"""Batches, asynchronous workers and executors."""

import heapq
import itertools
import math
import os
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context

import numpy as np
import pytest
import torch
from ax.api.configs import RangeParameterConfig
from ax.api.protocols.metric import IMetric
from ax.api.protocols.runner import IRunner, TrialStatus
from distributed import LocalCluster
from tqdm import tqdm

import botorch_ckb as ckb
from tests.helpers import (
    build_client,
    build_optimizer,
    build_unit_bounds,
    evaluate_tradeoff,
    evaluate_tradeoff_metrics,
    get_next_trial,
    run_client_trials,
    run_trials,
    to_tensor,
)


def test_batch_early_in_run_is_diverse_and_equal_through_ax():
    optimizer, client = build_optimizer(horizon=60), build_client(horizon=60)
    run_trials(optimizer, 4)
    run_client_trials(client, 4)
    batch = optimizer.ask(6)
    assert torch.pdist(batch).min() > 0.02
    ax_batch = [[p["x"], p["y"]] for p in client.get_next_trials(6).values()]
    torch.testing.assert_close(to_tensor(ax_batch), batch)


def test_batch_in_initial_design_covers_every_category():
    bounds = to_tensor([[0, 0, 0], [7, 1, 1]])
    batch = build_optimizer(bounds=bounds, categorical=[0, 1], horizon=60).ask(8)
    assert sorted(batch[:, 0].tolist()) == list(range(8))


def test_batch_at_end_of_horizon_meets_budget_jointly():
    optimizer = build_optimizer(
        bounds=None, choices=to_tensor([[0], [2]]), budgets=[ckb.Budget(1, upper=1.0)], horizon=31
    )
    total_cost = run_trials(optimizer, 11, lambda X: X.repeat(1, 2))[:, 1].sum()
    assert total_cost + optimizer.ask(20).sum() == 30


def evaluate_power(x):
    """Return the throughput and the watts at a point of the four-dimensional unit box."""
    gains, loads = np.array([1, 0.6, 0.3, 0.1]), np.array([1, 1.5, 0.7, 1])
    return np.array([1000 * np.log1p(8 * gains * x).sum(), 200 * x**2 @ loads])


class OptimizerDriver:
    def __init__(self, horizon):
        budgets = [ckb.Budget(1, upper=150.0)]
        self.optimizer = build_optimizer(
            bounds=build_unit_bounds(4), budgets=budgets, horizon=horizon
        )

    def start_trial(self):
        X = self.optimizer.ask()
        return X, X[0].numpy()

    def complete_trial(self, X, f, g):
        self.optimizer.tell(X, to_tensor([[f, g]]))

    def report_late_cost(self, X, g):
        self.complete_trial(X, math.nan, g)

    def fail_trial(self, X):
        self.optimizer.fail(X)


class AxDriver:
    def __init__(self, horizon):
        self.names = [f"x{i}" for i in range(4)]
        parameters = [RangeParameterConfig(name, (0.0, 1.0), "float") for name in self.names]
        self.client = build_client(parameters, constraints=["g <= 150"], horizon=horizon)

    def start_trial(self):
        index, parameters = get_next_trial(self.client)
        return index, np.array([parameters[name] for name in self.names])

    def complete_trial(self, index, f, g):
        self.client.complete_trial(index, {"f": f} if math.isnan(g) else {"f": f, "g": g})

    def report_late_cost(self, index, g):
        self.client.attach_data(index, {"g": g})

    def fail_trial(self, index):
        self.client.mark_trial_failed(index)


def simulate_workers(driver, trial_count, worker_count, failure_rate, late_cost_rate):
    """Run trials of random duration, and return the noise-free costs of those that complete."""
    rng, events, costs = np.random.default_rng(0), [], []
    started_count, running_count, now = 0, 0, 0.0
    while started_count < trial_count or events:
        while running_count < worker_count and started_count < trial_count:
            end_time = now + rng.uniform(0.5, 1.5)
            heapq.heappush(events, (end_time, started_count, *driver.start_trial(), None))
            started_count += 1
            running_count += 1
        now, index, handle, x, late_cost = heapq.heappop(events)
        if late_cost is not None:
            driver.report_late_cost(handle, late_cost)
            continue
        running_count -= 1
        if rng.random() < failure_rate:
            driver.fail_trial(handle)
            continue
        outcomes = evaluate_power(x)
        costs.append(outcomes[1])
        f, g = (outcomes + rng.normal(scale=[60, 8])).tolist()
        if rng.random() < late_cost_rate:
            heapq.heappush(events, (now + rng.uniform(1, 3), index, handle, x, g))
            g = math.nan
        driver.complete_trial(handle, f, g)
    return costs


@pytest.mark.parametrize("driver_class", [OptimizerDriver, AxDriver])
def test_six_workers_with_failures_and_late_costs_end_within_budget(driver_class):
    costs = simulate_workers(
        driver_class(120), 120, worker_count=6, failure_rate=1 / 7, late_cost_rate=1 / 5
    )
    assert 90 < len(costs) < 115
    assert 135 <= np.mean(costs) <= 150


def evaluate_or_raise(X):
    if (X == 0.5).all():
        raise RuntimeError("out of memory")
    return evaluate_tradeoff(X)


def test_optimize_process_pool_exception_fails_only_its_trial():
    optimizer = build_optimizer(horizon=30)
    with (
        ProcessPoolExecutor(2, get_context("spawn")) as pool,
        pytest.warns(ckb.TrialFailedWarning, match="Trial 0 failed.*out of memory"),
    ):
        failures = optimizer.optimize(evaluate_or_raise, executor=pool, progress=False)
    assert isinstance(failures[0], RuntimeError)
    status = ckb.budget_status(optimizer).iloc[0]
    assert (status["missing"], status["counted"]) == (len(failures), 30 - len(failures))
    assert 0.45 < status["mean"] <= 0.5


def test_optimize_dask_worker_killed_completes_all_trials(tmp_path):
    marker_path = tmp_path / "killed"

    def evaluate(X):
        if X[0, 0] != 0.5 and not marker_path.exists():
            marker_path.touch()
            os._exit(1)
        return [(X + 0.05).sqrt().sum().item(), X.square().sum().item()]

    optimizer = build_optimizer(horizon=20)
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": str(tmp_path)}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        cluster.get_client() as dask_client,
    ):
        optimizer.optimize(
            evaluate, executor=dask_client.get_executor(pure=False), workers=2, progress=False
        )
    assert marker_path.exists()
    assert ckb.budget_status(optimizer)["counted"].item() == 20
    assert optimizer.Y[:, 1].mean() <= 0.5


def test_optimize_slow_trial_does_not_block_others():
    calls, finished = itertools.count(), []

    def evaluate(X):
        if next(calls) == 0:
            for _ in range(6000):
                if len(finished) == 9:
                    break
                time.sleep(0.01)
        finished.append(X)
        return evaluate_tradeoff(X)

    optimizer = build_optimizer(horizon=10)
    with ThreadPoolExecutor(2) as pool:
        optimizer.optimize(evaluate, executor=pool, progress=False)
    assert torch.equal(finished[-1], optimizer.X[:1])


def test_optimize_keyboard_interrupt_keeps_results_and_resumes(monkeypatch):
    calls, optimizer = itertools.count(), build_optimizer(horizon=8)

    def evaluate(X):
        if next(calls) == 5:
            raise KeyboardInterrupt
        return evaluate_tradeoff(X)

    progress_bars = []

    def create_progress_bar(**options):
        progress_bars.append(tqdm(**options))
        return progress_bars[-1]

    monkeypatch.setattr("botorch_ckb.optimizer.tqdm", create_progress_bar)
    with pytest.raises(KeyboardInterrupt):
        optimizer.optimize(evaluate)
    assert ckb.budget_status(optimizer)[["counted", "pending"]].values.tolist() == [[5, 1]]
    assert optimizer.optimize(evaluate) == {}
    assert torch.equal(optimizer.Y, evaluate_tradeoff(optimizer.X))
    assert [(bar.n, bar.total) for bar in progress_bars] == [(5, 8), (3, 3)]


@pytest.mark.parametrize("result", [None, [1.0], [1.0, float("inf")]])
def test_optimize_invalid_result_fails_its_trial(result):
    optimizer = build_optimizer()
    with pytest.warns(ckb.TrialFailedWarning, match="xpected"):
        assert list(optimizer.optimize(lambda X: result, 2, progress=False)) == [0, 1]
    assert ckb.budget_status(optimizer)["missing"].item() == 2


class Runner(IRunner):
    def run_trial(self, trial_index, parameterization):
        return evaluate_tradeoff_metrics(parameterization)

    def poll_trial(self, trial_index, trial_metadata):
        return TrialStatus.COMPLETED


class Metric(IMetric):
    def fetch(self, trial_index, trial_metadata):
        return 0, trial_metadata[self.name]


def test_ax_orchestrator_parallel_trials_end_within_budget(monkeypatch):
    monkeypatch.setattr("ax.orchestration.orchestrator.sleep", lambda seconds: None)
    client = build_client(horizon=24)
    client.configure_runner(Runner())
    client.configure_metrics([Metric("f"), Metric("g")])
    client.run_trials(24, parallelism=3, initial_seconds_between_polls=0)
    status = ckb.budget_status(client).iloc[0]
    assert status["counted"] == 24
    assert 0.45 < status["mean"] <= 0.5


@pytest.mark.parametrize("bound", [3.0, 50.0])
def test_batch_beyond_observed_costs_takes_longest_step_first(bound):
    optimizer = build_optimizer(
        bounds=build_unit_bounds(4), budgets=[ckb.Budget(1, upper=bound)], horizon=60
    )
    observed_X = to_tensor(np.random.default_rng(0).uniform(0, 0.4, (8, 4)))
    optimizer.tell(observed_X, observed_X.sum(1, keepdim=True).repeat(1, 2))
    batch = optimizer.ask(5)
    steps = torch.cdist(batch, observed_X).amin(1)
    assert steps.argmax() == 0
    assert steps[-1] < steps[0] / 2
    assert torch.pdist(batch).min() > steps.min() / 2
