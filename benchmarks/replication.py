"""Runs one method on one problem, and returns the points whose cost was incurred."""

import heapq

import numpy as np

from benchmarks.methods.base import AsynchronousMethod, Method
from benchmarks.problems.base import Array, Problem


def run_replication(
    method: Method, problem: Problem, trial_count: int, rng: np.random.Generator
) -> Array:
    points = []
    for _ in range(trial_count):
        handle, point = method.suggest_point()
        method.record_result(handle, problem.sample_outcomes(point, rng))
        points.append(point)
    return np.array(points)


def run_parallel_replication(
    method: AsynchronousMethod,
    problem: Problem,
    trial_count: int,
    worker_count: int,
    rng: np.random.Generator,
    failure_rate: float = 0.0,
    late_cost_rate: float = 0.0,
) -> Array:
    """Simulate workers whose trials have random durations, and so complete out of order.

    Args:
        failure_rate: The probability that a trial fails, with no cost.
        late_cost_rate: The probability that a trial's costs are reported after its objective.
    """
    events: list[tuple] = []
    points, started_count, running_count, time = [], 0, 0, 0.0
    while started_count < trial_count or events:
        while running_count < worker_count and started_count < trial_count:
            end_time = time + rng.uniform(0.5, 1.5)
            heapq.heappush(events, (end_time, started_count, *method.suggest_point(), None))
            started_count, running_count = started_count + 1, running_count + 1
        time, index, handle, point, late_costs = heapq.heappop(events)
        if late_costs is not None:
            method.record_late_costs(handle, late_costs)
            continue
        running_count -= 1
        if rng.random() < failure_rate:
            method.record_failure(handle)
            continue
        points.append(point)
        outcomes = problem.sample_outcomes(point, rng)
        if rng.random() < late_cost_rate:
            late_costs = np.r_[np.nan, outcomes[1:]]
            heapq.heappush(events, (time + rng.uniform(1, 3), index, handle, point, late_costs))
            outcomes[1:] = np.nan
        method.record_result(handle, outcomes)
    return np.array(points)
