import numpy as np
import pytest

import botorch_ckb as ckb
from tests.helpers import build_optimizer, run_trials


@pytest.mark.parametrize("trial_count", [0, 3, 12])
def test_spending_figure_shows_running_mean_and_forecast(trial_count):
    optimizer = build_optimizer(horizon=30)
    costs = run_trials(optimizer, trial_count)[:, 1].numpy() if trial_count else np.empty(0)
    traces = {trace.name: trace for trace in ckb.budget_figures(optimizer)["spending"].data}
    expected = costs.cumsum() / np.arange(1, trial_count + 1)
    assert traces["running mean"].y == pytest.approx(expected)
    if trial_count == 12:
        assert 0.45 < traces["forecast"].y[-1] <= 0.5


def test_figure_budget_name_with_markup_is_escaped():
    optimizer = build_optimizer(budgets=[ckb.Budget(1, upper=1, name="<b>$R&D$</b>")])
    title = ckb.budget_figures(optimizer)["spending"].layout.yaxis.title.text
    assert title == "&lt;b&gt;&#36;R&amp;D&#36;&lt;/b&gt;"
