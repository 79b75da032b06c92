"""Formats figures and Markdown tables as the documentation shows them. NaN is an empty cell."""

import math
import platform
from collections.abc import Mapping, Sequence
from importlib.metadata import version

import pandas as pd

LIBRARY_NAMES = {"torch": "torch", "botorch": "BoTorch", "ax-platform": "Ax", "optuna": "Optuna"}


def format_number(value: float) -> str:
    """Keep three significant digits from 1 to 100, and three decimals from 0.01 to 1."""
    if pd.isna(value):
        return ""
    magnitude = abs(float(f"{value:.3g}"))
    if magnitude < 0.01:
        text = f"{value:.2g}"
    else:
        text = f"{value:,.{min(3, max(0, 2 - math.floor(math.log10(magnitude))))}f}"
    return text.replace("-", "−")


def format_ratio(value: float) -> str:
    return "" if pd.isna(value) else f"{format_number(value)}×"


def format_count(count: float, total: float) -> str:
    return "" if pd.isna(count) or pd.isna(total) else f"{count:.0f}/{total:.0f}"


def format_with_count(value: float, count: float, total: float) -> str:
    return "" if pd.isna(value) else f"{format_number(value)} ({format_count(count, total)})"


def format_table(rows: Sequence[Mapping[str, str]]) -> str:
    """Return a Markdown table whose columns are the rows' keys, less those with no content."""
    names = dict.fromkeys(name for row in rows for name in row)
    columns = [name for name in names if any(row.get(name) for row in rows)]
    lines = [columns, ["---"] * len(columns), *([row.get(c, "") for c in columns] for row in rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def format_versions() -> str:
    versions = {"Python": platform.python_version()}
    versions |= {label: version(name).partition("+")[0] for name, label in LIBRARY_NAMES.items()}
    return ", ".join(f"{label} {number}" for label, number in versions.items())
