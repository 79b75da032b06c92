"""The strategy's options and each trial's candidate metadata, in the form that Ax stores."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import torch
from ax.core.experiment import Experiment
from ax.exceptions.core import UserInputError

from botorch_ckb.core.metadata import TrialMetadata
from botorch_ckb.generation.config import GenerationConfig
from botorch_ckb.storage import schema

# Candidate metadata is the only record that survives Ax's reduced-state storage.
METADATA_KEY = "ckb"
OPTIONS_KEY = "options"
TRIAL_METADATA_KEY = "note"
LOSSLESS_STORAGE_KEY = "lossless_constraints"
"""Absent from trials generated with Ax 1.3, which stored only one metric of a constraint."""

OPTION_KEYS: schema.KeyMap = {
    "settings": "settings",
    "hard": "hard_constraint_names",
    "weights": "weight_metrics",
    "knowledge": "warm_start_trials",
    "device": "device",
    "own": "custom_component_names",
}


@dataclass(frozen=True)
class CustomComponents:
    """Passes a user's rule, model or kernel to the generator. Ax stores it with no values."""

    values: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class StrategyOptions:
    """The arguments of `ckb_generation_strategy`, as JSON values."""

    settings: Mapping[str, Any] = field(
        default_factory=lambda: schema.encode_settings(GenerationConfig())
    )
    hard_constraint_names: list[str] = field(default_factory=list)
    weight_metrics: dict[str, str] = field(default_factory=dict)
    warm_start_trials: list[int] = field(default_factory=list)
    device: str = "cpu"
    custom_component_names: list[str] = field(default_factory=list)

    def encode(self) -> dict[str, Any]:
        return schema.encode_fields(self, OPTION_KEYS) | {"format": schema.FORMAT_VERSION}

    @classmethod
    def decode(cls, stored: Mapping[str, Any]) -> StrategyOptions:
        schema.validate_format_version(stored["format"], "This experiment", UserInputError)
        return cls(**schema.decode_fields(stored, OPTION_KEYS))

    def validate_components(self, components: CustomComponents) -> None:
        schema.validate_custom_components(
            self.custom_component_names,
            components.values,
            "Pass it to ckb_generation_strategy, and the result to set_generation_strategy.",
            UserInputError,
        )

    def build_config(
        self, components: CustomComponents, experiment: Experiment
    ) -> GenerationConfig:
        """A custom component that is not available is replaced by the default, for reports."""
        arguments = schema.decode_settings(self.settings) | dict(components.values)
        if arguments["seed"] is None:
            arguments["seed"] = get_latest_options(experiment).settings["seed"]
        if arguments["seed"] is None:
            # Client(random_seed=...) seeds torch while it generates trials.
            arguments["seed"] = torch.initial_seed() % 2**32
        return GenerationConfig(**arguments)


def encode_candidate_metadata(options: StrategyOptions, metadata: TrialMetadata) -> dict[str, Any]:
    stored = {OPTIONS_KEY: options.encode(), TRIAL_METADATA_KEY: metadata}
    return {METADATA_KEY: stored | {LOSSLESS_STORAGE_KEY: True}}


def iterate_candidate_metadata(experiment: Experiment) -> Iterator[Mapping[str, Any]]:
    """Yield this package's metadata of each generated arm, from the latest trial backwards."""
    for trial in reversed(experiment.trials.values()):
        for generator_run in trial.generator_runs:
            for metadata in (generator_run.candidate_metadata_by_arm_signature or {}).values():
                if metadata and METADATA_KEY in metadata:
                    yield metadata[METADATA_KEY]


def get_latest_options(experiment: Experiment) -> StrategyOptions:
    """Return the options with which the latest trial was generated, or else the defaults."""
    metadata = next(iterate_candidate_metadata(experiment), None)
    return StrategyOptions.decode(metadata[OPTIONS_KEY]) if metadata else StrategyOptions()
