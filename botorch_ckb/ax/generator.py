"""The generator that the strategy names. It holds the options, and serves Ax's analyses."""

from typing import Any, NamedTuple

from ax.core.experiment import Experiment
from ax.core.search_space import SearchSpaceDigest
from ax.generators.torch.botorch_modular.generator import BoTorchGenerator
from botorch.models.model import ModelList

from botorch_ckb.ax.experiment import ExperimentReader, ExperimentState
from botorch_ckb.ax.options import CustomComponents, StrategyOptions

GENERATOR_KEY = "CKB"


class MetricModels(NamedTuple):
    """The attributes of a surrogate that Ax's sensitivity analysis reads."""

    outcomes: list[str]
    model: ModelList


class CKBGenerator(BoTorchGenerator):
    """Ax's sensitivity analysis requires a `BoTorchGenerator`. The argument names are stored."""

    experiment: Experiment

    def __init__(self, options: dict[str, Any], own: CustomComponents | None = None) -> None:
        super().__init__()
        self.reader = ExperimentReader(StrategyOptions.decode(options), own or CustomComponents())

    def read_experiment(self, include_all_metrics: bool = False) -> ExperimentState:
        return self.reader.read_experiment(self.experiment, include_all_metrics)

    @property
    def surrogate(self) -> MetricModels:  # type: ignore[override]
        surrogates = self.read_experiment(include_all_metrics=True).fit_metric_surrogates()
        return MetricModels(list(surrogates), ModelList(*(s.model for s in surrogates.values())))

    @property
    def search_space_digest(self) -> SearchSpaceDigest:
        """The search space in the models' normalised inputs."""
        space = self.read_experiment().study.problem.space
        return SearchSpaceDigest(
            feature_names=space.names,
            bounds=[(0.0, upper) for upper in space.transform.normalized_upper.tolist()],
            categorical_features=space.transform.is_categorical.nonzero()[0].tolist(),
        )
