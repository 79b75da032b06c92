import pytest
from ax.exceptions.core import UserInputError

import botorch_ckb as ckb
from tests.helpers import build_client, get_next_trial, run_client_trials


def test_fixed_parameters_are_kept_and_validated():
    client = build_client()
    run_client_trials(client, 4)
    _, parameters = get_next_trial(client, fixed_parameters={"x": 0.123})
    assert parameters["x"] == 0.123
    with pytest.raises(UserInputError, match="Fixed value of x"):
        client.get_next_trials(1, {"x": 3.0})


def test_recommend_with_context_keeps_fixed_category(fitted_client):
    recommendation = ckb.recommend(fitted_client, context={"kind": "a"})
    assert recommendation.mixture[0].parameters["kind"] == "a"
