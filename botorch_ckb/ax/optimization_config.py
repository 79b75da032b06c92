"""Converts an experiment's objective and outcome constraints to outcome columns and budgets."""

from collections.abc import Iterable, Sequence

import numpy as np
from ax.adapter.transforms.derelativize import derelativize_bound
from ax.core.experiment import Experiment
from ax.core.optimization_config import OptimizationConfig
from ax.core.outcome_constraint import OutcomeConstraint
from ax.core.types import ComparisonOp
from ax.exceptions.core import DataRequiredError, UnsupportedError, UserInputError

from botorch_ckb.ax.options import StrategyOptions
from botorch_ckb.ax.trials import ArmRecord, LinearCombination
from botorch_ckb.core.budget import OBJECTIVE_COLUMN, Budget, BudgetSet, validate_budgets
from botorch_ckb.core.history import TrialHistory


class OutcomeLayout:
    """The history's columns: the objective, then each distinct combination of metrics in use."""

    def __init__(
        self, experiment: Experiment, options: StrategyOptions, include_all_metrics: bool
    ) -> None:
        self.experiment, self.options = experiment, options
        self.config = get_optimization_config(experiment)
        self._validate_names()
        metrics = {name: ((m.signature, 1.0),) for name, m in experiment.metrics.items()}
        self._weights = {name: metrics[metric] for name, metric in options.weight_metrics.items()}
        objective = tuple(self.config.objective.metric_weights)
        others = [tuple(c.metric_weights) for c in self.config.outcome_constraints]
        others += self._weights.values()
        if include_all_metrics:
            others += [metric for metric in metrics.values() if metric != objective]
        self.columns: list[LinearCombination] = [objective, *dict.fromkeys(others)]

    @property
    def objective_sign(self) -> float:
        """−1 if the objective is minimised, in which case its column is negated."""
        return 1.0 if any(weight > 0 for _, weight in self.columns[OBJECTIVE_COLUMN]) else -1.0

    @property
    def objective_name(self) -> str:
        weights = [self.objective_sign * weight for _, weight in self.columns[OBJECTIVE_COLUMN]]
        return _format_combination(self.config.objective.metric_names, weights)

    def build_budgets(
        self, history: TrialHistory, records: Sequence[ArmRecord]
    ) -> tuple[BudgetSet, BudgetSet]:
        """Return the budgets and the hard constraints."""
        budgets: list[Budget] = []
        hard: list[Budget] = []
        for constraint in self.config.outcome_constraints:
            is_hard = set(_get_names(constraint)) & set(self.options.hard_constraint_names)
            (hard if is_hard else budgets).append(self._build_budget(constraint, history, records))
        return validate_budgets(budgets), validate_budgets(hard)

    def _get_cost_column(self, combination: LinearCombination) -> int:
        return self.columns.index(combination, OBJECTIVE_COLUMN + 1)

    def _build_budget(
        self, constraint: OutcomeConstraint, history: TrialHistory, records: Sequence[ArmRecord]
    ) -> Budget:
        column, names = (
            self._get_cost_column(tuple(constraint.metric_weights)),
            _get_names(constraint),
        )
        bound = constraint.bound
        if constraint.relative:
            name = self.experiment.status_quo.name if self.experiment.status_quo else None
            is_status_quo = np.array([record.arm.name == name for record in records], bool)
            values = history.Y[is_status_quo & history.is_completed, column]
            if np.isnan(values).all():
                raise DataRequiredError(
                    f"{constraint.expression} is relative: expected a completed trial of the "
                    "status quo (baseline) arm with that metric, received none."
                )
            bound = derelativize_bound(bound, float(np.nanmean(values)))
        weights = [self._weights[name] for name in names if name in self._weights]
        weight_column = self._get_cost_column(weights[0]) if weights else None
        if weight_column is not None and (history.Y[:, weight_column] < 0).any():
            raise UserInputError(
                f"Weights of {names[0]}: expected no negative value, "
                f"received {np.nanmin(history.Y[:, weight_column])}."
            )
        side = {"upper" if constraint.op == ComparisonOp.LEQ else "lower": bound}
        return Budget(column, weight=weight_column, name=names[0], **side)

    def _validate_names(self) -> None:
        options = self.options
        constraint_names = [name for c in self.config.outcome_constraints for name in _get_names(c)]
        for argument, names, expected in (
            ("hard", options.hard_constraint_names, constraint_names),
            ("weights", options.weight_metrics, constraint_names),
            ("weights", options.weight_metrics.values(), list(self.experiment.metrics)),
        ):
            if unknown := [name for name in names if name not in expected]:
                raise UserInputError(
                    f"{argument}: expected names in {expected}, received {unknown}."
                )


def get_optimization_config(experiment: Experiment) -> OptimizationConfig:
    if (config := experiment.optimization_config) is None:
        raise UserInputError("Expected an experiment with an objective, received none.")
    if config.is_moo_problem or config.objective.is_multi_objective:
        raise UnsupportedError(
            f"Expected one objective, received several objectives: {config.objective.expression}. "
            "Keep one, and make the others outcome constraints."
        )
    return config


def format_left_hand_side(constraint: OutcomeConstraint) -> str:
    """Return the constraint's label, which appears in stored metadata keys."""
    return _format_combination(constraint.metric_names, (w for _, w in constraint.metric_weights))


def _format_combination(metric_names: list[str], weights: Iterable[float]) -> str:
    terms = [
        f"{'-' if weight < 0 else '+'} {'' if abs(weight) == 1 else f'{abs(weight):g}*'}{name}"
        for name, weight in zip(metric_names, weights, strict=True)
    ]
    return " ".join(terms).removeprefix("+ ")


def _get_names(constraint: OutcomeConstraint) -> list[str]:
    """Return the names by which an option may refer to `constraint`."""
    return [format_left_hand_side(constraint), constraint.expression]
