"""The finite-armed problems of Zhou and Ji's evaluations, and one whose budget binds."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.io import loadmat

from benchmarks.problems.base import Array


@dataclass(frozen=True)
class Bandit:
    """`means` holds each arm's f and a second outcome, whose mean must be at least `bound`."""

    means: Array
    bound: float
    covariance: Array
    pull_arm: Callable[[int], Array]
    second_moment: float | None = None


type BanditFactory = Callable[[np.random.Generator, Path | None], Bandit]


def sample_synthetic_bandit(
    bound_fraction: float | None, rng: np.random.Generator, data_directory: Path | None
) -> Bandit:
    """g = h − f with h = `bound_fraction`·B. With None, g is independent of f, and binds."""
    x = np.linspace(0, 1, 100)
    covariance = np.exp(-((x[:, None] - x) ** 2) / (2 * 0.2**2))
    while True:
        f, independent = rng.uniform(-1, 1, (2, 100)) @ covariance
        if bound_fraction:
            means, bound = np.c_[f, f], np.abs(f).max() * bound_fraction
        else:
            means, bound = np.c_[f, independent], (independent[f.argmax()] + independent.max()) / 2
        # Reject a sample whose largest slack is under 20% of the outcome's magnitude.
        if means[:, 1].max() - bound > 0.2 * np.abs(means[:, 1]).max():
            break
    return Bandit(means, bound, covariance, lambda arm: means[arm] + rng.normal(0, 0.1, 2))


def _build_empirical_bandit(readings: Array, training: Array, rng: np.random.Generator) -> Bandit:
    f = readings.mean(0)
    return Bandit(
        np.c_[f, f],
        np.abs(f).max() / 2,
        np.corrcoef(training.T),
        lambda arm: readings[rng.integers(len(readings)), [arm, arm]],
    )


def load_light_sensors(rng: np.random.Generator, data_directory: Path) -> Bandit:
    path = data_directory / "light_sensor" / "iw_data_all.mat"
    sensors = loadmat(path, simplify_cells=True)["data"]
    readings, training = (sensors[split]["sensordata"].astype(float) for split in ("test", "train"))
    return _build_empirical_bandit(readings, training, rng)


def load_stocks(rng: np.random.Generator, data_directory: Path) -> Bandit:
    prices = pd.read_csv(data_directory / "stocks" / "fin.csv", index_col=0).to_numpy()
    bandit = _build_empirical_bandit(prices, prices, rng)
    return replace(bandit, second_moment=float((prices**2).mean()))


def load_with_shrinkage(
    load_bandit: BanditFactory, rng: np.random.Generator, data_directory: Path
) -> Bandit:
    """Average the covariance with the identity, which lowers the true means' norm under it."""
    bandit = load_bandit(rng, data_directory)
    return replace(bandit, covariance=(bandit.covariance + np.eye(len(bandit.means))) / 2)


# Names are parts of file names, so ":" stands for "/".
SYNTHETIC_BANDITS: dict[str, BanditFactory] = {
    "synthetic, h = B:4": partial(sample_synthetic_bandit, 0.25),
    "synthetic, h = B:2": partial(sample_synthetic_bandit, 0.5),
    "binding": partial(sample_synthetic_bandit, None),
}
EMPIRICAL_BANDITS: dict[str, BanditFactory] = {
    "light sensors": load_light_sensors,
    "light sensors, shrinkage": partial(load_with_shrinkage, load_light_sensors),
    "stocks": load_stocks,
    "stocks, shrinkage": partial(load_with_shrinkage, load_stocks),
}
