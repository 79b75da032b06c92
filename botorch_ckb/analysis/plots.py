"""Plotly figures of a study's costs, objective and multipliers."""

import html
from typing import Any

import numpy as np
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from botorch_ckb.analysis.accounting import compute_mean_weights, compute_running_means
from botorch_ckb.analysis.frontier import compute_frontiers
from botorch_ckb.analysis.projection import project_budgets
from botorch_ckb.analysis.results import OutputFormat
from botorch_ckb.core.metadata import BudgetField
from botorch_ckb.generation.forecast import compute_budget_state
from botorch_ckb.generation.initial_design import is_in_initial_design
from botorch_ckb.generation.study import Study
from botorch_ckb.generation.surrogates import fit_reference_surrogates
from botorch_ckb.utils.arrays import FloatArray

CAPTIONS = {
    "spending": ("Spending", "Each budget's running mean against its bound."),
    "progress": ("Objective and prices", "The objective's running mean, and each budget's price."),
    "frontier": ("Objective against cost", "The best mixture's objective at each mean cost."),
}
STYLES: dict[str, dict[str, Any]] = {
    "trials": {"mode": "markers", "marker": {"color": "#9aa5b1", "size": 5, "opacity": 0.6}},
    "running mean": {"mode": "lines", "line": {"color": "#0b62b0", "width": 2.5}},
    "forecast": {"mode": "lines", "line": {"color": "#0b62b0", "dash": "dot"}},
    "bound": {"mode": "lines", "line": {"color": "#c8402b", "dash": "dash"}},
    "price": {"mode": "lines", "line": {"color": "#b8740a"}},
    "frontier": {"mode": "lines", "line": {"color": "#0b62b0", "width": 2.5}},
    "mixture's points": {"mode": "markers", "marker": {"color": "#18814e", "size": 10}},
    "mixture": {"mode": "markers", "marker": {"color": "#18814e", "size": 16, "symbol": "star"}},
}
MAX_TRACE_LENGTH = 2000


def build_figures(study: Study, output_format: OutputFormat) -> dict[str, go.Figure]:
    figures = {
        "spending": _plot_spending(study),
        "progress": _plot_progress(study, output_format),
        "frontier": _plot_frontier(study, output_format),
    }
    return {name: figure.update_layout(title=CAPTIONS[name][0]) for name, figure in figures.items()}


def _plot_spending(study: Study) -> go.Figure:
    history, state = study.history, compute_budget_state(study, fit_reference_surrogates(study))
    budgets, start = state.budgets, state.trial_count
    trials, end = history.trial_weight.cumsum(), start + state.remaining_trial_count
    running_means, final_means = compute_running_means(state), np.full(len(budgets), np.nan)
    if end > start:
        final_violation = project_budgets(study, state).final_violation
        final_means = budgets.to_costs(
            final_violation / end / compute_mean_weights(history, budgets)
        )
    figure = _create_subplots(max(len(budgets), 1), "trial")
    for j, budget in enumerate(budgets):
        costs = np.where(state.is_reported[:, j], history.Y[:, budget.index], np.nan)
        _add_trace(figure, j, "trials", trials, costs)
        _add_trace(figure, j, "running mean", trials, running_means[:, j])
        _add_trace(figure, j, "bound", np.array([0, max(end, 1)]), np.full(2, budget.bound))
        if state.is_reported[:, j].any() and not np.isnan(final_means[j]):
            totals = np.linspace(running_means[-1, j] * start, final_means[j] * end, 30)
            future_trials = np.linspace(start, end, len(totals))
            _add_trace(figure, j, "forecast", future_trials, totals / future_trials)
        figure.update_yaxes(title=_escape_text(budget.label), row=j + 1)
    return figure


def _plot_progress(study: Study, output_format: OutputFormat) -> go.Figure:
    history, budgets = study.history, study.problem.budgets
    figure = _create_subplots(1 + len(budgets), "trial")
    trials = history.trial_weight.cumsum()
    rows = history.is_completed & (history.trial_weight > 0) & ~np.isnan(history.objective)
    values, weights = (
        output_format.objective_sign * history.objective[rows],
        history.trial_weight[rows],
    )
    _add_trace(figure, 0, "trials", trials[rows], values)
    _add_trace(
        figure, 0, "running mean", trials[rows], np.cumsum(weights * values) / weights.cumsum()
    )
    figure.update_yaxes(title=_escape_text(output_format.objective_name), row=1)
    multipliers = history.get_budget_metadata(BudgetField.MULTIPLIER, budgets)
    for j, prices in enumerate((multipliers * compute_mean_weights(history, budgets)).T):
        _add_trace(figure, 1 + j, "price", trials, prices)
        title = f"price of {_escape_text(budgets[j].label)}"
        figure.update_yaxes(title=title, rangemode="tozero", row=2 + j)
        # A round with no feasible mixture has a huge multiplier, which would dominate the axis.
        if (prices > 0).any() and np.nanmax(prices) > (limit := 5 * np.median(prices[prices > 0])):
            figure.update_yaxes(range=[0, limit], row=2 + j)
    return figure


def _plot_frontier(study: Study, output_format: OutputFormat) -> go.Figure:
    history, budgets, sign = study.history, study.problem.budgets, output_format.objective_sign
    figure = _create_subplots(max(len(budgets), 1), None)
    frontiers = [] if is_in_initial_design(study) else compute_frontiers(study)
    for j, budget in enumerate(budgets):
        values = sign * history.objective[history.is_completed]
        _add_trace(figure, j, "trials", history.Y[history.is_completed, budget.index], values)
        if frontiers:
            frontier = frontiers[j]
            traces = {"frontier": frontier.curve}
            if len(frontier.support):
                traces |= {"mixture's points": frontier.support, "mixture": frontier.mixture}
            for name, points in traces.items():
                _add_trace(figure, j, name, *(points * [1, sign]).T)
            values = np.append(values, sign * frontier.support[:, 1])
        values = values[~np.isnan(values)]
        span = np.array([values.min(), values.max()] if len(values) > 1 else [0.0, 1.0])
        _add_trace(figure, j, "bound", np.full(2, budget.bound), span)
        figure.update_xaxes(title=_escape_text(budget.label), row=j + 1)
        figure.update_yaxes(title=_escape_text(output_format.objective_name), row=j + 1)
    return figure


def _create_subplots(count: int, shared_x_title: str | None) -> go.Figure:
    spacing = (0.1 if shared_x_title else 0.3) / count
    figure = make_subplots(count, shared_xaxes=bool(shared_x_title), vertical_spacing=spacing)
    figure.update_xaxes(title=shared_x_title, row=count)
    legend = {"orientation": "h", "x": 1, "xanchor": "right", "y": 1.01, "yanchor": "bottom"}
    return figure.update_layout(template="plotly_white", height=150 + 230 * count, legend=legend)


def _add_trace(
    figure: go.Figure, subplot_index: int, name: str, x: FloatArray, y: FloatArray
) -> None:
    is_known = ~np.isnan(x + y)
    x, y = x[is_known], y[is_known]
    if len(x) > MAX_TRACE_LENGTH:
        # Subsampling bounds the figure's size. The extremes and the last value are always kept.
        extremes = np.array([x.argmin(), x.argmax(), y.argmin(), y.argmax(), len(x) - 1])
        sample = np.random.default_rng(0).choice(len(x), MAX_TRACE_LENGTH, replace=False)
        rows = np.union1d(sample, extremes)
        x, y = x[rows], y[rows]
    is_first = all(trace.name != name for trace in figure.data)
    trace = go.Scatter(x=x, y=y, name=name, legendgroup=name, showlegend=is_first, **STYLES[name])
    figure.add_trace(trace, row=subplot_index + 1, col=1)


def _escape_text(text: str) -> str:
    """Plotly interprets tags in a title as markup, and a pair of dollar signs as LaTeX."""
    return html.escape(text, quote=False).replace("$", "&#36;")
