import numpy as np
import pytest
from ax.api.configs import ChoiceParameterConfig, RangeParameterConfig

from tests.helpers import build_client, evaluate_tradeoff_metrics, get_next_trial, run_client_trials


@pytest.fixture(scope="package")
def fitted_client():
    """A client with 25 completed trials, one failed and one running. Tests must not modify it."""
    parameters = [RangeParameterConfig(name, (0.0, 1.0), "float") for name in "xy"]
    parameters.append(ChoiceParameterConfig("kind", ["a", "b", "c"], "str", is_ordered=False))
    client, rng = build_client(parameters, horizon=40), np.random.default_rng(0)

    def evaluate_metrics(p):
        f, g = evaluate_tradeoff_metrics(p).values()
        return {"f": 1000 * (f + (p["kind"] == "b") + rng.normal(0, 0.01)), "g": g, "extra": p["x"]}

    run_client_trials(client, 25, evaluate_metrics)
    client.mark_trial_failed(get_next_trial(client)[0])
    get_next_trial(client)
    return client
