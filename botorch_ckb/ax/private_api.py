"""Every use of a private Ax name. `tests/unit/ax/test_private_api.py` checks each against Ax."""

from abc import ABC, abstractmethod
from typing import Any

from ax.adapter.data_utils import ExperimentData, extract_experiment_data
from ax.adapter.torch import TorchAdapter
from ax.api.client import Client
from ax.core.data import Data, DataRow
from ax.core.experiment import Experiment
from ax.core.observation import ObservationData, ObservationFeatures
from ax.core.search_space import SearchSpace
from ax.generation_strategy.generation_strategy import GenerationStrategy


def get_data_rows(experiment: Experiment) -> list[DataRow]:
    """`Data.df` has the same values, but takes longer to build than a whole suggestion."""
    return experiment.data._data_rows


def get_client_state(client: Client) -> tuple[Experiment, GenerationStrategy | None]:
    return client._experiment, client._maybe_generation_strategy


class AdapterBase(TorchAdapter, ABC):
    """Redirects the private methods that Ax calls on an adapter to public ones."""

    @abstractmethod
    def validate_data(self, data: Data | None) -> None:
        """Called with the data of each request for trials."""

    @abstractmethod
    def start_request(self) -> None:
        """Called once for each request, however many trials it asks for."""

    @abstractmethod
    def predict_observations(
        self, features: list[ObservationFeatures], include_noise: bool, exclude_points: bool
    ) -> list[ObservationData]:
        """Predict every metric. With `exclude_points`, the data at `features` are held out."""

    def extract_training_data(self) -> ExperimentData:
        return extract_experiment_data(self._experiment, self._data_loader_config)

    def set_training_data(self, training_data: ExperimentData) -> None:
        """Update all that Ax's analyses read from the adapter."""
        experiment = self._experiment
        self._optimization_config = experiment.optimization_config
        self._set_search_space(experiment.search_space)
        self._set_and_filter_training_data(training_data, self._model_space)
        self._set_status_quo(experiment)

    def _process_and_transform_data(self, experiment: Experiment, data: Data | None = None) -> Any:
        self.validate_data(data)
        return None, None

    def _fit_if_implemented(self, *args: Any, **kwargs: Any) -> None:
        self.start_request()

    def _predict(
        self,
        observation_features: list[ObservationFeatures],
        use_posterior_predictive: bool = False,
    ) -> list[ObservationData]:
        return self.predict_observations(observation_features, use_posterior_predictive, False)

    def _cross_validate(
        self,
        search_space: SearchSpace,
        cv_training_data: ExperimentData,
        cv_test_points: list[ObservationFeatures],
        use_posterior_predictive: bool = False,
    ) -> list[ObservationData]:
        return self.predict_observations(cv_test_points, use_posterior_predictive, True)
