"""Tune a random forest on the digits dataset, with a budget on the mean training time.

Usage: python quickstart.py [trial_count]
"""

import logging
import statistics
import sys
import time

from ax.api.client import Client
from ax.api.configs import RangeParameterConfig
from ax.utils.common.logger import set_ax_logger_levels
from sklearn.datasets import load_digits
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import train_test_split
from tqdm import trange

import botorch_ckb as ckb

set_ax_logger_levels(logging.WARNING)
TRIAL_COUNT = int(sys.argv[1]) if len(sys.argv) > 1 else 200
train_X, test_X, train_y, test_y = train_test_split(
    *load_digits(return_X_y=True), test_size=0.4, random_state=0
)


def evaluate_forest(**parameters):
    start_time = time.process_time()
    forest = RandomForestClassifier(**parameters).fit(train_X, train_y)
    elapsed_seconds = time.process_time() - start_time
    return {"accuracy": 100 * forest.score(test_X, test_y), "milliseconds": 1000 * elapsed_seconds}


default_ms = statistics.median(evaluate_forest()["milliseconds"] for _ in range(3))
budget_ms = round(default_ms / 3, 1)
print(f"The default forest trains in {default_ms:.0f} ms. The budget is {budget_ms} ms per fit.")

client = Client()
client.configure_experiment(
    [
        RangeParameterConfig("n_estimators", (3, 300), "int", scaling="log"),
        RangeParameterConfig("max_depth", (2, 20), "int"),
        RangeParameterConfig("max_features", (0.02, 0.6), "float", scaling="log"),
        RangeParameterConfig("max_samples", (0.1, 1.0), "float"),
    ]
)
client.configure_optimization("accuracy", outcome_constraints=[f"milliseconds <= {budget_ms}"])
client.set_generation_strategy(ckb.ckb_generation_strategy(horizon=TRIAL_COUNT, seed=0))

for _ in trange(TRIAL_COUNT, unit="trial"):
    [(trial_index, parameters)] = client.get_next_trials(1).items()
    client.complete_trial(trial_index, evaluate_forest(**parameters))

mean_ms = ckb.budget_status(client).loc["milliseconds", "mean"]
print(f"\nMean training time: {mean_ms:.1f} ms, against a budget of {budget_ms} ms.\n")
print(ckb.recommend(client))
