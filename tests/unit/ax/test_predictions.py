import pytest
from ax.adapter.cross_validation import cross_validate
from ax.api.configs import ChoiceParameterConfig

import botorch_ckb as ckb
from tests.helpers import build_client, get_next_trial


def test_predict_at_recommended_point_matches_recommend_in_user_units(fitted_client):
    single = ckb.recommend(fitted_client).single
    assert single.parameters["kind"] == "b"
    [prediction] = fitted_client.predict([single.parameters])
    assert prediction["f"][0] == pytest.approx(single.outcomes["f"].mean)
    assert prediction["f"][0] == pytest.approx(2483, abs=30)
    assert prediction["extra"][0] == pytest.approx(single.parameters["x"], abs=0.01)


def test_predict_skewed_cost_returns_mean_in_user_units():
    arm = ChoiceParameterConfig("arm", [0, 1], "int", True)
    client = build_client([arm], constraints=["g <= 9"])
    for i in range(100):
        metrics = {"f": float(i % 2), "g": 100.0 * (i % 10 == 1)}
        client.complete_trial(client.attach_trial({"arm": i % 2}), metrics)
    get_next_trial(client)
    assert client.predict([{"arm": 1}])[0]["g"][0] == pytest.approx(20, rel=0.1)


def test_cross_validate_held_out_arm_has_larger_variance(fitted_client):
    adapter = fitted_client._generation_strategy.adapter
    ratios = [
        result.predicted.covariance_matrix["f"]["f"]
        / adapter.predict([result.observed.features])[1]["f"]["f"][0]
        for result in cross_validate(adapter)
    ]
    assert min(ratios) > 1
    assert max(ratios) > 2
