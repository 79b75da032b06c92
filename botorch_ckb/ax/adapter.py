"""The adapter, which generates trials and predictions directly from the experiment.

Ax's own adapter copies all data through pandas and a chain of transforms on every step, and some of
those transforms distort a cost's mean. This one builds Ax's tables only for an analysis.
"""

import time
from dataclasses import replace
from typing import Any

from ax.adapter.base import gen_arms
from ax.adapter.data_utils import ExperimentData
from ax.core.arm import Arm
from ax.core.data import Data
from ax.core.experiment import Experiment
from ax.core.generator_run import GeneratorRun, extract_arm_predictions
from ax.core.observation import Observation, ObservationData, ObservationFeatures
from ax.core.search_space import SearchSpace
from ax.exceptions.core import UnsupportedError, UserInputError

from botorch_ckb.analysis.best_point import get_best_observed_trial
from botorch_ckb.ax.experiment import ExperimentState
from botorch_ckb.ax.generator import GENERATOR_KEY, CKBGenerator
from botorch_ckb.ax.options import encode_candidate_metadata
from botorch_ckb.ax.predictions import predict_metrics
from botorch_ckb.ax.private_api import AdapterBase, get_data_rows
from botorch_ckb.core.metadata import TrialMetadata
from botorch_ckb.generation.generate import generate_candidates
from botorch_ckb.utils.arrays import FloatArray


class CKBAdapter(AdapterBase):
    generator: CKBGenerator

    def __init__(
        self,
        *,
        experiment: Experiment,
        generator: CKBGenerator,
        search_space: SearchSpace | None = None,
        data: Data | None = None,
    ) -> None:
        self.experiment = generator.experiment = experiment
        self.validate_data(data)
        # Points generated in the current request, which Ax has not yet added to the experiment.
        self._unattached: list[tuple[FloatArray, list[TrialMetadata]]] = []
        self._trial_count_at_last_gen = 0
        self._cache: tuple[tuple, ExperimentState] | None = None
        self._is_initialized = False
        super().__init__(experiment=experiment, generator=generator, data=Data(), fit_on_init=False)
        self._is_initialized = True

    def validate_data(self, data: Data | None) -> None:
        if data is not None and data is not self.experiment.data and data != self.experiment.data:
            raise UnsupportedError("data: expected the experiment's own, since every trial counts.")

    def start_request(self) -> None:
        self._unattached.clear()

    def gen(  # type: ignore[override]
        self, n: int, fixed_features: ObservationFeatures | None = None
    ) -> GeneratorRun:
        """Ax passes only the named arguments. Its `pending_observations` would merge repeats."""
        if n < 1:
            raise UserInputError(f"n: expected a positive integer, received {n}.")
        start_time, experiment, reader = time.monotonic(), self.experiment, self.generator.reader
        reader.options.validate_components(reader.components)
        state = reader.read_experiment(experiment)
        if len(experiment.trials) != self._trial_count_at_last_gen:
            self._unattached.clear()
        for points, metadata in self._unattached:
            state.study.history.add_trials(points, metadata)
        context = fixed_features.parameters if fixed_features else {}
        points, metadata = generate_candidates(
            state.study, state.converter.encode_fixed_features(context), n
        )
        self._unattached.append((points, metadata))
        self._trial_count_at_last_gen = len(experiment.trials)

        settings = {**reader.options.settings, "seed": state.study.problem.config.seed}
        options = replace(reader.options, settings=settings)
        features = [
            ObservationFeatures(
                state.converter.to_parameters(x),
                metadata=encode_candidate_metadata(options, trial_metadata),
            )
            for x, trial_metadata in zip(points, metadata, strict=True)
        ]
        arms, candidate_metadata = gen_arms(features, experiment.arms_by_signature)
        return GeneratorRun(
            arms=arms,
            fit_time=0.0,
            gen_time=time.monotonic() - start_time,
            generator_key=GENERATOR_KEY,
            generator_kwargs={},
            adapter_kwargs={},
            candidate_metadata_by_arm_signature=candidate_metadata,
        )

    def predict_observations(
        self, features: list[ObservationFeatures], include_noise: bool, exclude_points: bool
    ) -> list[ObservationData]:
        return predict_metrics(self._refresh_state(), features, include_noise, exclude_points)

    def model_best_point(self, *args: Any, **kwargs: Any) -> tuple[Arm, Any] | None:
        """Return the best evaluated arm, by the criterion of `recommend`."""
        state = self._refresh_state()
        if (row := get_best_observed_trial(state.study)) is None:
            return None
        arm = state.records[row].arm
        return arm, extract_arm_predictions(self.predict([ObservationFeatures.from_arm(arm)]), 0)

    def get_training_data(self, filter_in_design: bool = False) -> ExperimentData:
        if self._is_initialized:
            self._refresh_state()
        return super().get_training_data(filter_in_design)

    @property
    def outcomes(self) -> list[str]:
        return list(self._refresh_state().fit_metric_surrogates())

    @outcomes.setter
    def outcomes(self, value: list[str]) -> None:
        """Ignore the assignment in Ax's constructor, since the value is derived."""

    @property
    def metric_signatures(self) -> set[str]:
        return set(self.outcomes)

    @property
    def model_space(self) -> SearchSpace:
        return self.experiment.search_space

    @property
    def status_quo(self) -> Observation | None:
        self._refresh_state()
        return super().status_quo

    @property
    def can_predict(self) -> bool:
        # Ax reads this after `save_to_json_file` has emptied the file, so it must not raise.
        return bool(self.experiment.completed_trials) and not self.experiment.data.empty

    def _refresh_state(self) -> ExperimentState:
        """Read the experiment and rebuild Ax's training data, if the experiment has changed."""
        experiment = self.experiment
        key = (
            get_data_rows(experiment),
            [trial.status for trial in experiment.trials.values()],
            repr(experiment.search_space),
            repr(experiment.optimization_config),
        )
        if self._cache is None or self._cache[0] != key:
            state = self.generator.read_experiment(include_all_metrics=True)
            self._cache = key, state
            self.set_training_data(_select_completed_rows(self.extract_training_data(), state))
        return self._cache[1]


def _select_completed_rows(data: ExperimentData, state: ExperimentState) -> ExperimentData:
    """Keep the rows on which the surrogates are trained."""
    pairs = zip(state.records, state.study.history.is_completed, strict=True)
    keys = [(record.trial_index, record.arm.name) for record, is_completed in pairs if is_completed]
    observations = data.observation_data
    observation_keys = observations.index.droplevel(observations.index.names[2:])
    return ExperimentData(
        data.arm_data[data.arm_data.index.isin(keys)], observations[observation_keys.isin(keys)]
    )
