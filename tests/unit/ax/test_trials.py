import pytest
from ax.core import Arm, GeneratorRun
from ax.exceptions.core import UserInputError

from botorch_ckb.ax.options import StrategyOptions, encode_candidate_metadata
from botorch_ckb.ax.trials import read_arm_records
from tests.helpers import build_client, build_experiment, get_next_trial


def build_generator_run(*values):
    arms = [Arm({"x": x, "y": 0.0}) for x in values]
    metadata = {
        arm.signature: encode_candidate_metadata(StrategyOptions(), {"x": arm.parameters["x"]})
        for arm in reversed(arms)
    }
    return GeneratorRun(arms, candidate_metadata_by_arm_signature=metadata)


def test_read_arm_records_batch_sums_weights_and_matches_metadata():
    experiment = build_experiment()
    trial = experiment.new_batch_trial(build_generator_run(0.1, 0.2, 0.2))
    trial.add_generator_run(build_generator_run(0.2))
    records = [(r.arm.parameters["x"], r.weight, r.metadata) for r in read_arm_records(experiment)]
    assert records == [(0.1, 1, {"x": 0.1}), (0.2, 3, {"x": 0.2})]


def test_read_history_infinite_value_raises_until_replaced():
    client = build_client()
    client.complete_trial(get_next_trial(client)[0], {"f": 1.0, "g": float("inf")})
    with pytest.raises(UserInputError, match="Metric g of trial 0"):
        client.get_next_trials(1)
    client.attach_data(0, {"g": 9.0})
    assert get_next_trial(client)[0] == 1
