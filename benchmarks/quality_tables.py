"""Builds the tables of the quality command from aggregates by problem and method."""

from collections.abc import Collection, Mapping, Sequence

import pandas as pd
from scipy.stats import gmean

from benchmarks.formatting import (
    format_count,
    format_number,
    format_ratio,
    format_table,
    format_with_count,
)
from benchmarks.page import to_marker_name
from benchmarks.problems import GROUPS

DEFAULT_METHODS = ("ucb-paced", "ucb-ask-tell")
PEER_LABELS = {"optuna": "Optuna", "ax": "Ax"}
SUMMARY_LABEL = "**geometric mean, total**"
# For each comparison table: the alternative sets of methods that it requires, and optional methods.
COMPARISONS = {
    "exploration": ([("ts-paced", "rand-paced"), ("ts-ask-tell", "rand-ask-tell")], ["callback"]),
    "paper-rule": ([("ucb-paper", "ts-paper", "rand-paper")], ["random"]),
}


def find_default_method(methods: Collection[str]) -> str | None:
    """Return the first of `methods` that is this package with default settings."""
    return next((method for method in methods if method in DEFAULT_METHODS), None)


def _select_rows(aggregates: pd.DataFrame, names: Sequence[str], method: str) -> pd.DataFrame:
    """Return one method's rows by problem, with NaN where it has no result."""
    return aggregates.reindex([(name, method) for name in names]).set_axis(names)


def _has_results(aggregates: pd.DataFrame, names: Sequence[str], methods: Sequence[str]) -> bool:
    return all((name, method) in aggregates.index for name in names for method in methods)


def _compute_geometric_mean(values: pd.Series) -> float:
    """Return NaN unless every value is known and positive."""
    return gmean(values) if (values > 0).all() else float("nan")


def _format_with_counts(rows: pd.DataFrame, value_column: str, count_column: str) -> list[str]:
    return [
        format_with_count(*row) for row in rows[[value_column, count_column, "run_count"]].values
    ]


def _format_losses(rows: pd.DataFrame) -> list[str]:
    """Return a cell for each problem, and one for their summary."""
    cells = _format_with_counts(rows, "mean_loss", "within_budget_count")
    totals = rows[["within_budget_count", "run_count"]].sum()
    return [*cells, format_with_count(_compute_geometric_mean(rows["mean_loss"]), *totals)]


def _format_ratios(ratios: pd.Series) -> list[str]:
    """Return a cell for each problem, and the geometric mean of the known ratios."""
    known = ratios.dropna()
    summary = format_ratio(_compute_geometric_mean(known)) if len(known) else ""
    if summary and len(known) < len(ratios):
        summary += f" ({len(known)} of {len(ratios)} problems)"
    return [*map(format_ratio, ratios), summary]


def _format_columns(names: Sequence[str], columns: Mapping[str, Sequence[str]]) -> str:
    labels = [*(f"`{name}`" for name in names), SUMMARY_LABEL]
    return format_table(pd.DataFrame({"problem": labels, **columns}).to_dict("records"))


def format_loss_table(aggregates: pd.DataFrame, names: Sequence[str], method: str) -> str:
    rows, released = (_select_rows(aggregates, names, m) for m in (method, "released"))
    peers = {label: _select_rows(aggregates, names, m) for m, label in PEER_LABELS.items()}
    best_peer_losses = pd.concat([peer["mean_loss"] for peer in peers.values()], axis=1).min(axis=1)
    counts = rows[["feasible_count", "recommendation_count"]]
    columns = {
        f"`{method}`": _format_losses(rows),
        "feasible recommendations": [
            format_count(*pair) for pair in [*counts.values, counts.sum()]
        ],
        "released": _format_losses(released),
        **{label: _format_losses(peer) for label, peer in peers.items()},
        "ratio to released": _format_ratios(released["mean_loss"] / rows["mean_loss"]),
        "ratio to the better peer": _format_ratios(best_peer_losses / rows["mean_loss"]),
    }
    return _format_columns(names, columns)


def format_comparison_table(
    aggregates: pd.DataFrame, names: Sequence[str], methods: Sequence[str]
) -> str:
    columns = {f"`{m}`": _format_losses(_select_rows(aggregates, names, m)) for m in methods}
    return _format_columns(names, columns)


def format_single_point_table(aggregates: pd.DataFrame, names: Sequence[str], method: str) -> str:
    evaluated, recommended = {}, {}
    for key, label in {method: f"`{method}`", **PEER_LABELS}.items():
        rows = _select_rows(aggregates, names, key)
        evaluated[f"evaluated: {label}"] = rows["best_feasible_value"].map(format_number).tolist()
        recommended[f"recommended: {label}"] = _format_with_counts(
            rows, "recommended_value", "feasible_count"
        )
    columns = {"problem": [f"`{name}`" for name in names], **evaluated, **recommended}
    return format_table(pd.DataFrame(columns).to_dict("records"))


def build_group_tables(aggregates: pd.DataFrame, default_method: str | None) -> dict[str, str]:
    """Return, by marker name, each table for which `aggregates` covers a whole group."""
    tables = {}
    for group, names in GROUPS.items():
        if default_method and _has_results(aggregates, names, [default_method]):
            arguments = aggregates, names, default_method
            tables[to_marker_name("loss", group)] = format_loss_table(*arguments)
            if group == "regular":
                tables["single-point"] = format_single_point_table(*arguments)
        for prefix, (alternatives, optional_methods) in COMPARISONS.items():
            for methods in alternatives:
                if _has_results(aggregates, names, methods):
                    table = format_comparison_table(
                        aggregates, names, [*methods, *optional_methods]
                    )
                    tables[to_marker_name(prefix, group)] = table
    return tables
