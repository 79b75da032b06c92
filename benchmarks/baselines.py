"""Stored aggregates of the methods that do not depend on this checkout's code."""

from pathlib import Path

import pandas as pd

from benchmarks.formatting import format_versions

BASELINES_PATH = Path(__file__).parent / "baselines.csv"
BASELINE_METHODS = ("released", "optuna", "ax", "random", "paretobandit")
INDEX_COLUMNS = ["problem", "method"]


def read_baselines(path: Path = BASELINES_PATH) -> pd.DataFrame:
    return pd.read_csv(path, index_col=INDEX_COLUMNS)


def _replace_rows(stored: pd.DataFrame, measured: pd.DataFrame) -> pd.DataFrame:
    return pd.concat([stored.drop(measured.index, errors="ignore"), measured]).sort_index()


def join_baselines(aggregates: pd.DataFrame, path: Path) -> pd.DataFrame:
    """Return `aggregates`, by problem and method, with the stored rows that it lacks."""
    return _replace_rows(read_baselines(path), aggregates)


def update_baselines(aggregates: pd.DataFrame, path: Path) -> None:
    """Store the rows of `aggregates` whose method is a baseline."""
    measured = aggregates[aggregates.index.isin(BASELINE_METHODS, level="method")]
    if len(measured):
        rows = _replace_rows(read_baselines(path), measured.assign(versions=format_versions()))
        rows.to_csv(path, float_format="%.6g")
