"""Detects a weighted-sum constraint of which Ax 1.3 stored only the first metric.

Ax divides a constraint on one metric by its weight, so only sums of several metrics lose a term.
"""

import re
from collections.abc import Mapping, Sequence

from ax.core.experiment import Experiment
from ax.core.outcome_constraint import OutcomeConstraint
from ax.core.types import ComparisonOp
from ax.exceptions.core import UserInputError

from botorch_ckb.ax.optimization_config import format_left_hand_side
from botorch_ckb.ax.options import (
    LOSSLESS_STORAGE_KEY,
    OPTIONS_KEY,
    TRIAL_METADATA_KEY,
    StrategyOptions,
    iterate_candidate_metadata,
)
from botorch_ckb.core.metadata import BudgetField

type BudgetKey = tuple[str, str]
"""A constraint's left-hand side and its comparison operator."""


def validate_loaded_constraints(
    experiment: Experiment, constraints: Sequence[OutcomeConstraint]
) -> None:
    """Compare `constraints` with the trial metadata, if Ax 1.3 generated the latest trial."""
    metadata = next(iterate_candidate_metadata(experiment), None)
    if metadata is None or LOSSLESS_STORAGE_KEY in metadata:
        return
    recorded_keys = _get_recorded_keys(experiment)
    # Hard constraints have no trial metadata, but the options name them.
    options = StrategyOptions.decode(metadata[OPTIONS_KEY])
    option_names = [*options.hard_constraint_names, *options.weight_metrics]
    originals = {
        constraint: original
        for constraint in constraints
        if (original := _find_original(constraint, constraints, recorded_keys, option_names))
    }
    if originals:
        raise UserInputError(_format_error(originals))


def _get_recorded_keys(experiment: Experiment) -> list[BudgetKey]:
    """Return the budgets of the latest trial that has any. An initial-design trial has none."""
    for metadata in iterate_candidate_metadata(experiment):
        keys = map(BudgetField.FORECAST.parse_key, metadata[TRIAL_METADATA_KEY])
        if recorded_keys := list(filter(None, keys)):
            return recorded_keys
    return []


def _find_original(
    constraint: OutcomeConstraint,
    constraints: Sequence[OutcomeConstraint],
    recorded_keys: Sequence[BudgetKey],
    option_names: Sequence[str],
) -> str | None:
    """Return the recorded sum that Ax 1.3 would truncate to `constraint`, unless it is restored."""
    metric, side = constraint.metric_names[0], _get_side(constraint)
    is_recorded = (metric, side) in recorded_keys or metric in option_names
    if is_recorded or not constraint.expression.startswith(f"{metric} {side}"):
        return None
    current_keys = {(format_left_hand_side(other), _get_side(other)) for other in constraints}
    current_names = {label for label, _ in current_keys} | {c.expression for c in constraints}
    lost_names = [name for name in option_names if name not in current_names]
    lost_names += [key[0] for key in recorded_keys if key[1] == side and key not in current_keys]
    sum_pattern = rf"(- )?([\d.e+-]+\*)?{re.escape(metric)} [+-] .+"
    for name in lost_names:
        # An option names a constraint by its left-hand side, or by its whole expression.
        if re.search("[<>]=", name):
            original = OutcomeConstraint(name, metric_name_to_signature={})
            is_same_start = (original.metric_names[0], original.op) == (metric, constraint.op)
            if original.is_scalarized and is_same_start:
                return name
        elif re.fullmatch(sum_pattern, name):
            return name + constraint.expression.removeprefix(metric)
    return None


def _get_side(constraint: OutcomeConstraint) -> str:
    return "<=" if constraint.op == ComparisonOp.LEQ else ">="


def _format_error(originals: Mapping[OutcomeConstraint, str]) -> str:
    changes = ", and ".join(f"{c.expression!r} was {text!r}" for c, text in originals.items())
    alternatives = " and ".join(repr(f"1*{constraint.expression}") for constraint in originals)
    message = (
        f"Ax 1.3 stored only the first metric of a weighted sum: the constraint {changes} "
        "(weights are recorded to 6 significant digits). To restore it, call "
        "configure_optimization with the original constraints, or add any missing metric with "
        "experiment.add_metric and set experiment.optimization_config. "
        f"If the change is intended, write {alternatives}."
    )
    if any(constraint.relative for constraint in originals):
        message += " Ax 1.4 rejects a relative bound on a sum, so use an absolute bound."
    return message
