"""Compares the probabilities that `recommend` and `budget_status` state with observed rates."""

from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import binomtest
lazy from matplotlib.figure import Figure

import botorch_ckb as ckb
from benchmarks.formatting import format_count, format_table
from benchmarks.problems.base import Array, Problem
from benchmarks.replication import run_replication

type Forecast = tuple[str, float, bool]
"""A quantity's name, its stated probability, and whether the event occurred."""

PROBABILITY_LEVELS = (0.5, 0.7, 0.9, 0.99)
INTERVAL_PROBABILITY = 0.95
BIN_EDGES = (0, 0.2, 0.4, 0.6, 0.8, 0.95, 0.99, 1)
PROBABILITY_QUANTITIES = {
    "feasibility": "the recommended point is feasible",
    "mid_run_chance": "chance at mid-run",
    "final_chance": "chance at the end",
}
INTERVAL_QUANTITIES = {
    "objective_interval": "95% interval of the objective",
    "cost_interval": "95% interval of a cost",
}


def run_calibration_replication(
    method: Any, problem: Problem, rng: np.random.Generator
) -> tuple[Array, list[Forecast]]:
    """Run a method that has a `source` for the horizon, and return its points and forecasts."""
    halves, chances = [], {}
    for quantity, trial_count in (
        ("mid_run_chance", problem.horizon // 2),
        ("final_chance", problem.horizon - problem.horizon // 2),
    ):
        halves.append(run_replication(method, problem, trial_count, rng))
        chances[quantity] = ckb.budget_status(method.source)["chance"].tolist()
    points = np.vstack(halves)
    is_met = problem.to_constraint_values(problem.compute_means(points).mean(0)) <= 0
    forecasts = [
        (quantity, chance, is_budget_met)
        for quantity, values in chances.items()
        for chance, is_budget_met in zip(values, is_met.tolist(), strict=True)
        if not np.isnan(chance)
    ]
    return points, [*forecasts, *_check_recommendations(method, problem)]


def _check_recommendations(method: Any, problem: Problem) -> Iterator[Forecast]:
    """Check each distinct point that `recommend` returns at `PROBABILITY_LEVELS`."""
    singles = [ckb.recommend(method.source, probability=p).single for p in PROBABILITY_LEVELS]
    distinct = {tuple(method.to_point(single.parameters)): single for single in singles if single}
    for coordinates, single in distinct.items():
        points = np.array([coordinates])
        yield "feasibility", single.probability, problem.is_within_budget(points)
        means = problem.compute_means(points)[0]
        for column, (prediction, mean) in enumerate(
            zip(single.outcomes.values(), means, strict=True)
        ):
            is_covered = bool(prediction.low <= mean <= prediction.high)
            yield (
                "cost_interval" if column else "objective_interval",
                INTERVAL_PROBABILITY,
                is_covered,
            )


def aggregate_forecasts(forecasts: pd.DataFrame) -> pd.DataFrame:
    """Bin probabilities by their stated value, and intervals by their problem's group.

    Args:
        forecasts: Columns `group`, `quantity`, `stated` and `occurred`.
    """
    labels = [f"{low} to {high}" for low, high in pairwise(BIN_EDGES)]
    bins = pd.cut(forecasts["stated"], BIN_EDGES, labels=labels, include_lowest=True).astype(str)
    is_interval = forecasts["quantity"].isin(INTERVAL_QUANTITIES)
    subsets = forecasts["group"].where(is_interval, bins).rename("subset")
    aggregates = forecasts.groupby(["quantity", subsets]).agg(
        stated=("stated", "mean"), event_count=("occurred", "sum"), total=("occurred", "size")
    )
    return aggregates.reset_index().assign(observed=lambda t: t["event_count"] / t["total"])


def format_calibration_table(aggregates: pd.DataFrame) -> str:
    return format_table(
        [
            {
                "quantity": label,
                "stated range, or group": row.subset,
                "mean stated": f"{row.stated:.3f}",
                "observed": f"{row.observed:.3f} ({format_count(row.event_count, row.total)})",
            }
            for quantity, label in (PROBABILITY_QUANTITIES | INTERVAL_QUANTITIES).items()
            for row in aggregates[aggregates["quantity"] == quantity].itertuples()
        ]
    )


def _compute_error_bars(rows: pd.DataFrame) -> Array:
    """Return the `2 x n` distances from each observed rate to its 95% Clopper-Pearson limits."""
    limits = [binomtest(row.event_count, row.total).proportion_ci() for row in rows.itertuples()]
    return np.abs(np.reshape(limits, (-1, 2)).T - rows["observed"].to_numpy())


def plot_calibration(aggregates: pd.DataFrame, path: Path) -> None:
    figure = Figure(figsize=(8, 7.5), layout="constrained")
    *reliability_axes, coverage_axes = figure.subplots(2, 2).ravel()
    limits = (-0.03, 1.03)
    for axes, (quantity, label) in zip(
        reliability_axes, PROBABILITY_QUANTITIES.items(), strict=True
    ):
        rows = aggregates[aggregates["quantity"] == quantity]
        axes.axline((0, 0), slope=1, color="grey", linewidth=0.8)
        axes.errorbar(rows["stated"], rows["observed"], _compute_error_bars(rows), fmt="o")
        axes.set(title=label, xlim=limits, ylim=limits)
        axes.set(xlabel="stated probability", ylabel="observed frequency")
    groups = (
        aggregates.loc[aggregates["quantity"].isin(INTERVAL_QUANTITIES), "subset"].unique().tolist()
    )
    for offset, (quantity, label) in zip((-0.1, 0.1), INTERVAL_QUANTITIES.items(), strict=True):
        rows = aggregates[aggregates["quantity"] == quantity]
        positions = [groups.index(group) + offset for group in rows["subset"]]
        coverage_axes.errorbar(
            positions, rows["observed"], _compute_error_bars(rows), fmt="o", label=label
        )
    coverage_axes.axhline(INTERVAL_PROBABILITY, color="grey", linewidth=0.8)
    coverage_axes.set_xticks(range(len(groups)), groups, rotation=30, ha="right")
    coverage_axes.set(title="interval coverage", ylabel="observed frequency", ylim=limits)
    coverage_axes.legend(loc="lower left")
    figure.savefig(path, dpi=90)
