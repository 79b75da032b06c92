"""Reads the study of a `Client` or an `Experiment`, for reports."""

from dataclasses import replace
from typing import Any

from ax.api.client import Client
from ax.core.experiment import Experiment
from ax.generation_strategy.generation_strategy import GenerationStrategy

from botorch_ckb.ax.adapter import CKBAdapter
from botorch_ckb.ax.experiment import ExperimentReader, ExperimentState
from botorch_ckb.ax.generation_strategy import CKBGenerators
from botorch_ckb.ax.options import CustomComponents, StrategyOptions, get_latest_options
from botorch_ckb.ax.private_api import get_client_state


def read_source(source: Any) -> ExperimentState:
    if isinstance(source, Client):
        return read_experiment(*get_client_state(source))
    if isinstance(source, Experiment):
        return read_experiment(source, None)
    raise TypeError(
        f"Expected a CKBOptimizer, an Ax Client or an Experiment, received {type(source).__name__}."
    )


def read_experiment(experiment: Experiment, strategy: GenerationStrategy | None) -> ExperimentState:
    """Use the options of a CKB `strategy`, or else those stored with the latest trial."""
    if strategy is not None and isinstance(strategy.adapter, CKBAdapter):
        return strategy.adapter.generator.reader.read_experiment(experiment)
    spec = strategy.current_node.generator_specs[0] if strategy else None
    if spec is not None and spec.generator_enum is CKBGenerators.CKB:
        options = StrategyOptions.decode(spec.generator_kwargs["options"])
        components = spec.generator_kwargs["own"]
    else:
        options, components = get_latest_options(experiment), CustomComponents()
    # A run that was saved on a GPU may be read on a machine with none.
    options = options if components.values else replace(options, device="cpu")
    return ExperimentReader(options, components).read_experiment(experiment)
