import pytest
from ax.core import Metric, Objective, OptimizationConfig
from ax.core.outcome_constraint import ComparisonOp, OutcomeConstraint

import botorch_ckb as ckb
from tests.helpers import build_experiment


def get_figures(group):
    return {card.name: card.get_figure() for card in group.flatten()}


def test_budget_analysis_returns_three_figures(fitted_client):
    [group] = fitted_client.compute_analyses([ckb.BudgetAnalysis()], display=False)
    figures = get_figures(group)
    assert list(figures) == ["BudgetSpending", "BudgetProgress", "BudgetFrontier"]
    spending_names = sorted(trace.name for trace in figures["BudgetSpending"].data)
    assert spending_names == ["bound", "forecast", "running mean", "trials"]
    assert figures["BudgetProgress"].layout.yaxis2.title.text == "price of g"
    frontier_names = {trace.name for trace in figures["BudgetFrontier"].data}
    assert {"frontier", "mixture", "bound"} <= frontier_names


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_budget_analysis_metric_name_with_markup_is_escaped():
    experiment, objective, cost = build_experiment(), Metric("a<b"), Metric("$R&D$")
    experiment.add_tracking_metric(objective).add_tracking_metric(cost)
    experiment.optimization_config = OptimizationConfig(
        Objective(metric=objective, minimize=False),
        [OutcomeConstraint(metric=cost, op=ComparisonOp.LEQ, bound=1, relative=False)],
    )
    layout = get_figures(ckb.BudgetAnalysis().compute(experiment))["BudgetFrontier"].layout
    assert layout.xaxis.title.text == "&#36;R&amp;D&#36;"
    assert layout.yaxis.title.text == "a&lt;b"
