"""Converts an experiment's current search space, objective, constraints and data to a study."""

from collections.abc import Hashable
from dataclasses import dataclass

import torch
from ax.core.experiment import Experiment

from botorch_ckb.analysis.results import OutputFormat
from botorch_ckb.ax.optimization_config import OutcomeLayout, get_optimization_config
from botorch_ckb.ax.options import CustomComponents, StrategyOptions
from botorch_ckb.ax.search_space import SearchSpaceConverter
from botorch_ckb.ax.trials import ArmRecord, read_arm_records, read_history
from botorch_ckb.ax.truncated_constraints import validate_loaded_constraints
from botorch_ckb.generation.study import Problem, Study
from botorch_ckb.generation.surrogates import fit_column_surrogate
from botorch_ckb.models.surrogate import Surrogate
from botorch_ckb.models.surrogate_cache import SurrogateCache


@dataclass(frozen=True)
class ExperimentState:
    """A study with its mapping to the experiment. `records` has one entry for each history row."""

    study: Study
    converter: SearchSpaceConverter
    records: list[ArmRecord]
    layout: OutcomeLayout

    @property
    def output_format(self) -> OutputFormat:
        layout = self.layout
        return OutputFormat(
            self.converter.to_parameters, layout.objective_name, layout.objective_sign
        )

    def fit_metric_surrogates(self) -> dict[str, Surrogate]:
        """Return a surrogate of each metric that has data, by signature."""
        columns = {
            signature: column
            for column, ((signature, weight), *other_terms) in enumerate(self.layout.columns)
            if weight == 1 and not other_terms
        }
        surrogates = {
            name: fit_column_surrogate(self.study, columns[name]) for name in sorted(columns)
        }
        return {name: surrogate for name, surrogate in surrogates.items() if surrogate is not None}


class ExperimentReader:
    """Reads the whole experiment on each call. Only the surrogates are cached, by their data."""

    def __init__(self, options: StrategyOptions, components: CustomComponents) -> None:
        self.options, self.components = options, components
        self._caches: dict[Hashable, SurrogateCache] = {}

    def read_experiment(
        self, experiment: Experiment, include_all_metrics: bool = False
    ) -> ExperimentState:
        options = self.options
        validate_loaded_constraints(
            experiment, get_optimization_config(experiment).outcome_constraints
        )
        layout = OutcomeLayout(experiment, options, include_all_metrics)
        converter, records = (
            SearchSpaceConverter(experiment.search_space),
            read_arm_records(experiment),
        )
        history = read_history(
            experiment, records, converter, layout.columns, set(options.warm_start_trials)
        )
        budgets, hard_constraints = layout.build_budgets(history, records)
        config = options.build_config(self.components, experiment)
        problem = Problem(
            converter.space, budgets, hard_constraints, config, torch.device(options.device)
        )
        return ExperimentState(Study(problem, history, self._caches), converter, records, layout)
