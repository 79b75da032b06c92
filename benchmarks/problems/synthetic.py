"""Closed-form problems with Gaussian noise."""

import numpy as np
import torch
from botorch.test_functions import Branin, Hartmann, Levy, StyblinskiTang, SyntheticTestFunction

from benchmarks.problems.base import Array, GaussianNoise, Parameter, Problem, build_unit_box


def _evaluate_on_unit_box(function: SyntheticTestFunction, x: Array) -> Array:
    low, high = function.bounds
    return function.evaluate_true(low + (high - low) * torch.tensor(x)).numpy()


def evaluate_power4(x: Array) -> Array:
    objective_weights, cost_weights = np.array([1, 0.6, 0.3, 0.1]), np.array([1, 1.5, 0.7, 1])
    return np.c_[1000 * np.log1p(8 * objective_weights * x).sum(1), 200 * x**2 @ cost_weights]


def evaluate_gramacy(x: Array) -> Array:
    a, b = x.T
    return np.c_[-a - b, 1.5 - a - 2 * b - 0.5 * np.sin(2 * np.pi * (a**2 - 2 * b)), a**2 + b**2]


def evaluate_hartmann(x: Array) -> Array:
    return np.c_[-_evaluate_on_unit_box(Hartmann(x.shape[1]), x), x.sum(1)]


def evaluate_wave1(x: Array) -> Array:
    return np.c_[x * (1.5 + np.sin(13 * x)), 4 * x**1.5 + 0.3 * np.cos(7 * x)]


def evaluate_bowl10(x: Array) -> Array:
    weights = np.geomspace(3, 0.1, 10)
    return np.c_[-((x - 0.8) ** 2) @ weights, x[:, ::2].sum(1), (x[:, 1::2] ** 2).sum(1)]


def evaluate_serving(x: Array) -> Array:
    """A model server's throughput, its power, and its response quality, which has a lower bound."""
    clock, cache_share, replicas, engine = x.T
    speed, power_factor, quality = np.array([[1, 1.5, 2.2], [1, 1.2, 1.1], [0.95, 0.93, 0.84]])[
        :, engine.astype(int)
    ]
    throughput = 40 * speed * replicas**0.7 * (0.4 + clock) * (1 + np.sin(2.2 * cache_share) / 2)
    power = replicas * power_factor * (20 + 60 * clock**2)
    return np.c_[throughput, power, quality - 0.05 * cache_share**2]


def evaluate_ridge2(x: Array) -> Array:
    a, b = x.T
    peak = np.exp(-8 * (a - 0.75) ** 2 - 14 * (b - 0.7 * a - 0.2) ** 2)
    return np.c_[peak + 0.5 * np.exp(-12 * (a - 0.2) ** 2 - 9 * (b - 0.3) ** 2), 3 * a + b**2 - 5]


def evaluate_noisy3(x: Array) -> Array:
    a, b, c = x.T
    return np.c_[np.sin(2.5 * a) + 2 * b * (1 - a / 2) - 3 * (c - 0.4) ** 2, a + 2 * b**2 + c / 2]


def evaluate_training(x: Array) -> Array:
    """Accuracy of a network against its training hours and its memory."""
    rate, decay, width, depth, method = x.T
    best_rate, offset, slowdown = np.array(
        [[0.7, 0.35, 0.45, 0.55], [0, 3, 4, -2], [1, 1.2, 1.9, 0.8]]
    )[:, method.astype(int)]
    size = np.log2(width / 16) + np.log2(depth)
    accuracy = 92 - 30 / (1 + size) - 40 * (rate - best_rate) ** 2 - 8 * (decay - 0.3) ** 2 + offset
    return np.c_[accuracy, slowdown * depth * (width / 64) ** 1.2, 2 + width * depth / 100]


def evaluate_channels20(x: Array) -> Array:
    """Advertising reach on 20 channels, in four groups with a budget each."""
    channel_values = np.cos(np.arange(20) * 1.7) ** 4 + 0.05
    costs = [(x[:, j::4] ** (1 + j / 3)).sum(1) for j in range(4)]
    return np.column_stack([(1 - np.exp(-2.5 * x)) @ channel_values, *costs])


def evaluate_long3(x: Array) -> Array:
    return np.c_[-np.sqrt(1 + _evaluate_on_unit_box(Levy(3), 0.25 + x / 2)), np.exp(x).sum(1)]


def evaluate_scale4(x: Array) -> Array:
    """Economies of scale: the objective is convex and the cost is concave."""
    objective = x**2 @ [3, 2, 1.5, 1] + 2 * x[:, 0] * x[:, 1]
    return np.c_[objective, np.log1p(4 * x) @ [1, 0.8, 0.9, 0.4]]


def evaluate_wells5(x: Array) -> Array:
    """32 local optima, none near the centre, and a cost that is highest there."""
    return np.c_[
        -_evaluate_on_unit_box(StyblinskiTang(5), 0.1 + 0.8 * x), np.sin(2.6 * (1 - x)).sum(1)
    ]


def evaluate_queue(x: Array) -> Array:
    """Admitted load against latency, which diverges as the load approaches the capacity."""
    load, threads, batch = x.T
    capacity = 0.5 + 0.5 * np.sin(2.4 * threads) * (0.6 + 0.4 * batch)
    return np.c_[
        100 * np.minimum(load, capacity), (4 + 3 * batch) / (1 - load / capacity).clip(0.002)
    ]


def evaluate_thrash(x: Array) -> Array:
    """Hit rate against response time, which rises steeply once the caches exceed the memory."""
    pages, index, prefetch, _ = x.T
    overflow = 1 / (1 + np.exp(-40 * (pages + 0.6 * index + 0.3 * prefetch - 1.25)))
    hits = np.sqrt(pages + 0.02) + 0.5 * np.sqrt(index + 0.02) + 0.2 * np.sin(3 * prefetch)
    return np.c_[hits, 10 + 25 * pages + 12 * index + 3000 * overflow]


def evaluate_retries(x: Array) -> Array:
    """Goodput against a cost that grows exponentially with the retry rate."""
    rate, timeout, shards = x.T
    overload = 9 * rate * (1.2 - timeout / 2) * (1.3 - shards / 8)
    return np.c_[rate * (2 - timeout**2) * shards**0.2, 5 * shards + np.exp(overload)]


def evaluate_branin(x: Array) -> Array:
    return np.c_[-_evaluate_on_unit_box(Branin(), x), (x**2).sum(1)]


def _build_ordinal(*values: float) -> Parameter:
    return Parameter(values)


def _build_categorical(count: int) -> Parameter:
    return Parameter(tuple(range(count)), is_ordered=False)


SYNTHETIC_PROBLEMS = {
    "power4": Problem(build_unit_box(4), evaluate_power4, [150], GaussianNoise([60, 8])),
    "gramacy": Problem(
        build_unit_box(2), evaluate_gramacy, [0, 1.5], GaussianNoise([0.03, 0.05, 0.05])
    ),
    "hartmann6": Problem(build_unit_box(6), evaluate_hartmann, [1.6], GaussianNoise([0.1, 0.05])),
    "wave1": Problem(
        build_unit_box(1), evaluate_wave1, [1.2], GaussianNoise([0.05, 0.1]), horizon=30
    ),
    "bowl10": Problem(
        build_unit_box(10), evaluate_bowl10, [2.0, 1.2], GaussianNoise([0.03, 0.05, 0.05])
    ),
    "serving": Problem(
        [*build_unit_box(2), _build_ordinal(*range(1, 9)), _build_categorical(3)],
        evaluate_serving,
        [150, 0.9],
        GaussianNoise([8, 5, 0.005]),
        lower_bound_indices=[1],
    ),
    "ridge2": Problem(
        build_unit_box(2), evaluate_ridge2, [-3.4], GaussianNoise([0, 0]), horizon=30
    ),
    "noisy3": Problem(build_unit_box(3), evaluate_noisy3, [1.2], GaussianNoise([0.4, 0.35])),
    "training": Problem(
        [
            *build_unit_box(2),
            _build_ordinal(16, 32, 64, 128, 256),
            _build_ordinal(1, 2, 3, 4, 6, 8),
            _build_categorical(4),
        ],
        evaluate_training,
        [4, 4.5],
        GaussianNoise([0.5, 0.2, 0]),
    ),
    "channels20": Problem(
        build_unit_box(20),
        evaluate_channels20,
        [1.8, 1.4, 1.2, 1.0],
        GaussianNoise([0.05, *[0.03] * 4]),
    ),
    "long3": Problem(
        build_unit_box(3), evaluate_long3, [4.6], GaussianNoise([0.1, 0.1]), horizon=500
    ),
    "scale4": Problem(build_unit_box(4), evaluate_scale4, [2.0], GaussianNoise([0.15, 0.08])),
    "wells5": Problem(build_unit_box(5), evaluate_wells5, [3.2], GaussianNoise([2, 0.05])),
    "queue": Problem(build_unit_box(3), evaluate_queue, [40], GaussianNoise([2, 1])),
    "thrash": Problem(build_unit_box(4), evaluate_thrash, [60], GaussianNoise([0.02, 1])),
    "retries": Problem(
        [*build_unit_box(2), _build_ordinal(*range(1, 7))],
        evaluate_retries,
        [80],
        GaussianNoise([0.03, 2]),
    ),
    "slack_hartmann3": Problem(
        build_unit_box(3), evaluate_hartmann, [2.6], GaussianNoise([0.1, 0.05])
    ),
    "slack_branin": Problem(
        build_unit_box(2), evaluate_branin, [1.6], GaussianNoise([1, 0.05]), horizon=30
    ),
}
