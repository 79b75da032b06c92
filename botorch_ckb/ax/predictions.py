"""Predicts every metric, in the user's units and in the form that Ax expects."""

from dataclasses import replace

import numpy as np
from ax.core.observation import ObservationData, ObservationFeatures
from ax.exceptions.core import DataRequiredError

from botorch_ckb.ax.experiment import ExperimentState


def predict_metrics(
    state: ExperimentState,
    features: list[ObservationFeatures],
    include_noise: bool,
    exclude_points: bool,
) -> list[ObservationData]:
    if not (surrogates := state.fit_metric_surrogates()):
        raise DataRequiredError("Expected a completed trial to predict from, received none.")
    X = state.converter.to_points([feature.parameters for feature in features])
    X_normalized = state.study.problem.space.transform.normalize(X)
    means, variances = [], []
    for surrogate in surrogates.values():
        if exclude_points:
            surrogate = replace(surrogate, model=surrogate.exclude_points(X_normalized))
        posterior = surrogate.predict(X_normalized)
        noise_variance = surrogate.predict_noise_variance(X_normalized) if include_noise else 0
        means.append(posterior.mean)
        variances.append(posterior.std**2 + noise_variance)
    rows = zip(np.transpose(means), np.transpose(variances), strict=True)
    return [ObservationData(list(surrogates), mean, np.diag(variance)) for mean, variance in rows]
