import pytest
from ax.core.analysis_card import ErrorAnalysisCard

from tests.helpers import evaluate_tradeoff_metrics


def test_get_best_parameterization_returns_best_feasible_evaluated_arm(fitted_client):
    parameters, prediction, index, _ = fitted_client.get_best_parameterization()
    experiment = fitted_client._experiment
    assert experiment.trials[index].arm.parameters == parameters
    metrics = evaluate_tradeoff_metrics(parameters)
    assert metrics["g"] <= 0.5
    assert prediction["f"][0] == pytest.approx(1000 * (metrics["f"] + 1), abs=20)
    evaluated = [trial.arm.parameters for trial in experiment.completed_trials]
    others = [evaluate_tradeoff_metrics(p) for p in evaluated if p["kind"] == "b"]
    assert metrics["f"] >= max(other["f"] for other in others if other["g"] < 0.49) - 0.01


def test_default_analyses_return_no_error_card(fitted_client):
    groups = fitted_client.compute_analyses(display=False)
    cards = [card for group in groups for card in group.flatten()]
    assert [card.blob for card in cards if isinstance(card, ErrorAnalysisCard)] == []
    assert any("Sensitivity" in card.name for card in cards)
