"""Files written at commit d395ff4 with Ax 1.3 open and resume.

The expected values were computed by that commit. They depend on the stored data and metadata, and
not on the surrogate model. `test_truncated_constraints.py` covers the `weighted_sum` files.
"""

import json
import math
import warnings

import numpy as np
import pytest
import torch

import botorch_ckb as ckb
from botorch_ckb.ax.options import StrategyOptions, get_latest_options
from botorch_ckb.ax.sources import read_source
from tests.helpers import get_next_trial, to_tensor

PAPER_FILES = ["optimizer.npz", "client.json", "client.sqlite"]
PACED_CLIENT_FILES = ["paced_client.json", "paced_client.sqlite"]
PACED_FILES = ["paced_optimizer.npz", *PACED_CLIENT_FILES]
# Every scale is given, so the multipliers depend only on the recorded cost estimates.
PAPER_DUAL = ckb.PaperDual(rho=100.0, v=[1000.0, 1.0], slack=[40.0, 0.1])


@pytest.fixture
def source(filename, format1_directory, load_run):
    return load_run(format1_directory / filename)


@pytest.fixture
def expected(filename, format1_directory):
    return json.loads((format1_directory / "expected.json").read_text())[filename.split(".")[0]]


def get_problem(source):
    is_optimizer = isinstance(source, ckb.CKBOptimizer)
    return (source if is_optimizer else read_source(source)).study.problem


def assert_status_matches(source, expected_rows):
    status = ckb.budget_status(source)
    assert status.index.tolist() == list(expected_rows)
    for name, row in expected_rows.items():
        assert status.loc[name, list(row)].to_dict() == pytest.approx(row)


@pytest.mark.parametrize("filename", PAPER_FILES)
def test_paper_fixture_resumed_adds_pending_trial(source):
    """Each fixture holds the costs 0.25, 0.5, ..., 1.5, then a failed trial and a pending one."""
    if isinstance(source, ckb.CKBOptimizer):
        assert torch.equal(source.Y[:6, 0], to_tensor(range(6)))
        source.ask()
    else:
        get_next_trial(source)
    status = ckb.budget_status(source).iloc[0]
    expected = {"bound": 0.5, "mean": 0.875, "counted": 6, "missing": 1, "pending": 2, "left": 11}
    assert status[list(expected)].to_dict() == expected


@pytest.mark.parametrize("filename", PAPER_FILES)
def test_paper_fixture_price_uses_recorded_estimates(source):
    assert get_problem(source).config.rule == ckb.PaperDual(slack=0.05)
    assert ckb.budget_status(source)["price"].item() == pytest.approx(6.154432849339477)


@pytest.mark.parametrize("filename", PACED_FILES)
def test_paced_fixture_status_matches_recorded_values(source, expected):
    assert_status_matches(source, expected["status"])


@pytest.mark.parametrize("filename", PACED_FILES)
def test_paced_fixture_figures_show_recorded_prices(source, expected):
    traces = ckb.budget_figures(source)["progress"].data
    prices = [np.asarray(trace.y).tolist() for trace in traces if trace.name == "price"]
    assert prices == [pytest.approx(values) for values in expected["prices"]]


@pytest.mark.parametrize("filename", PACED_FILES)
def test_paced_fixture_recommendation_defaults_to_recorded_context(source):
    load_key = 0 if isinstance(source, ckb.CKBOptimizer) else "load"
    recommendation = ckb.recommend(source)
    points = filter(None, [recommendation.single, *recommendation.mixture])
    assert {float(point.parameters[load_key]) for point in points} == {0.5}


@pytest.mark.parametrize("filename", PACED_FILES)
def test_paced_fixture_resumed_completes_pending_and_new_trials(source, expected):
    if isinstance(source, ckb.CKBOptimizer):
        X = source.ask(context={0: 1.0})
        assert X[0, 0] == 1.0
        source.tell(source.pending, [[1.0, 140.0, 2.0, 1.0, 8.0]] * 2)
    else:
        index, parameters = get_next_trial(source, fixed_parameters={"load": 1.0})
        assert (index, parameters["load"]) == (16, 1.0)
        metrics = {"speed": 1.0, "watts": 140.0, "seconds": 2.0, "recall": 1.0, "memory": 8.0}
        source.complete_trial(15, metrics)
        source.complete_trial(16, metrics)
    expected_rows = {
        name: {"counted": row["counted"] + 2, "pending": 0, "missing": row["missing"], "left": 24}
        for name, row in expected["status"].items()
    }
    assert_status_matches(source, expected_rows)


@pytest.mark.parametrize("filename", ["paced_optimizer.npz"])
def test_paced_optimizer_paper_rule_uses_recorded_estimates(source, expected):
    source.reconfigure(dual=PAPER_DUAL)
    assert ckb.budget_status(source)["price"].tolist() == pytest.approx(expected["paper_prices"])


@pytest.mark.parametrize("filename", PACED_CLIENT_FILES)
def test_paced_client_paper_rule_uses_recorded_estimates(source):
    options = {"hard": ["memory"], "weights": {"watts": "seconds"}, "knowledge": [0]}
    source.set_generation_strategy(ckb.ckb_generation_strategy(40, dual=PAPER_DUAL, **options))
    prices = ckb.budget_status(source)["price"].tolist()
    assert prices == pytest.approx([0.3589677203251439, 1.2351573690808306])


@pytest.mark.parametrize("filename", ["paced_optimizer.npz"])
def test_paced_optimizer_loaded_restores_constructor_arguments(source):
    problem, history = source.study.problem, source.study.history
    config = problem.config
    assert (config.horizon, config.confidence, config.memory, config.seed) == (40, 0.9, 50, 7)
    assert config.acquisition_class is ckb.LagrangianRandomizedUCB
    assert type(config.rule) is ckb.PacedDual
    assert list(problem.budgets) == [
        ckb.Budget(1, upper=150.0, weight=2, name="watts"),
        ckb.Budget(3, lower=0.9),
    ]
    assert list(problem.hard_constraints) == [ckb.Budget(4, upper=11.0, name="memory")]
    assert list(problem.space.transform.category_counts) == [0, 0, 2]
    is_choice = problem.space.contains(np.array([[0.5, 0.25, 1.0], [0.5, 0.3, 1.0]]))
    assert is_choice.tolist() == [True, False]
    assert source.X.dtype == torch.float
    assert history.trial_weight.tolist() == [0] + [1] * 15
    assert history.sem[1].tolist() == pytest.approx([0.01, 1.0, *[math.nan] * 3], nan_ok=True)


@pytest.mark.parametrize("filename", PACED_CLIENT_FILES)
def test_paced_client_and_bare_experiment_restore_options(source, expected):
    experiment = source._experiment
    settings = {"horizon": 40, "confidence": 0.9, "memory": None, "seed": 7}
    assert get_latest_options(experiment) == StrategyOptions(
        settings=settings | {"exploration": "ucb", "dual": "paced", "dual_options": {}},
        hard_constraint_names=["memory"],
        weight_metrics={"watts": "seconds"},
        warm_start_trials=[0],
    )
    assert_status_matches(experiment, expected["status"])
    for problem in map(get_problem, (source, experiment)):
        assert {name: getattr(problem.config, name) for name in settings} == settings
        assert list(map(str, problem.hard_constraints)) == ["memory <= 11"]
        assert [budget.weight is not None for budget in problem.budgets] == [True, False]


@pytest.mark.parametrize("filename", ["impossible_optimizer.npz"])
def test_impossible_optimizer_resumed_does_not_warn_again(source):
    with warnings.catch_warnings(action="error", category=ckb.ImpossibleBudgetWarning):
        source.optimize(lambda X: [X.item(), 1 + X.item()], 2, progress=False)
    assert ckb.budget_status(source)["counted"].item() == 47
    # Only the stored metadata suppressed the warning.
    source.study.history.metadata.clear()
    with pytest.warns(ckb.ImpossibleBudgetWarning):
        source.ask()
