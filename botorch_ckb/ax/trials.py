"""Rebuilds the trial history from an experiment's trials and data."""

import math
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from ax.core.arm import Arm
from ax.core.batch_trial import BatchTrial
from ax.core.experiment import Experiment
from ax.core.generator_run import GeneratorRun
from ax.core.trial_status import TrialStatus as AxTrialStatus
from ax.exceptions.core import UserInputError

from botorch_ckb.ax.options import METADATA_KEY, TRIAL_METADATA_KEY
from botorch_ckb.ax.private_api import get_data_rows
from botorch_ckb.ax.search_space import SearchSpaceConverter
from botorch_ckb.core.history import TrialHistory, TrialStatus
from botorch_ckb.core.metadata import TrialMetadata
from botorch_ckb.utils.arrays import FloatArray

type LinearCombination = tuple[tuple[str, float], ...]
"""Pairs of a metric's signature and its weight."""

STATUSES = {
    AxTrialStatus.CANDIDATE: TrialStatus.RUNNING,
    AxTrialStatus.STAGED: TrialStatus.RUNNING,
    AxTrialStatus.RUNNING: TrialStatus.RUNNING,
    AxTrialStatus.COMPLETED: TrialStatus.COMPLETED,
}


class ArmRecord(NamedTuple):
    """One arm of one trial."""

    trial_index: int
    arm: Arm
    weight: float
    status: TrialStatus
    metadata: TrialMetadata


def read_arm_records(experiment: Experiment) -> list[ArmRecord]:
    records: dict[tuple[int, str], ArmRecord] = {}
    for index, trial in sorted(experiment.trials.items()):
        status = STATUSES.get(trial.status, TrialStatus.FAILED)
        is_batch = isinstance(trial, BatchTrial)
        abandoned = trial.abandoned_arm_names if isinstance(trial, BatchTrial) else ()
        for generator_run in trial.generator_runs:
            for arm, weight, metadata in _iterate_arms(generator_run):
                earlier = records.get((index, arm.name))
                weight = (weight if is_batch else 1.0) + (earlier.weight if earlier else 0.0)
                arm_status = TrialStatus.FAILED if arm.name in abandoned else status
                records[index, arm.name] = ArmRecord(index, arm, weight, arm_status, metadata)
    return list(records.values())


def read_history(
    experiment: Experiment,
    records: Sequence[ArmRecord],
    converter: SearchSpaceConverter,
    columns: Sequence[LinearCombination],
    warm_start_trials: Collection[int],
) -> TrialHistory:
    history = TrialHistory(converter.space.dim, len(columns))
    X = converter.to_points([record.arm.parameters for record in records])
    history.add_trials(X, [record.metadata for record in records])
    history.status[:] = [record.status for record in records]
    history.trial_weight[:] = [
        0 if r.trial_index in warm_start_trials else r.weight for r in records
    ]
    signatures = {signature for terms in columns for signature, _ in terms}
    means, sems = _read_latest_values(experiment, records, signatures)
    for column, terms in enumerate(columns):
        history.Y[:, column] = sum(weight * means[name] for name, weight in terms)
        history.sem[:, column] = np.sqrt(sum((weight * sems[name]) ** 2 for name, weight in terms))
    return history


def _iterate_arms(generator_run: GeneratorRun) -> Iterator[tuple[Arm, float, TrialMetadata]]:
    arms, by_signature = generator_run.arms, generator_run.candidate_metadata_by_arm_signature or {}
    for arm, weight in zip(arms, generator_run.weights, strict=True):
        # `Arm.signature` hashes the parameters, which is too slow for every trial of every step.
        entry = (
            by_signature.get(arm.signature)
            if len(arms) > 1
            else next(iter(by_signature.values()), None)
        )
        stored = (entry or {}).get(METADATA_KEY)
        yield arm, weight, stored[TRIAL_METADATA_KEY] if stored else {}


def _read_latest_values(
    experiment: Experiment, records: Sequence[ArmRecord], signatures: Collection[str]
) -> tuple[dict[str, FloatArray], dict[str, FloatArray]]:
    """Return each metric's means and standard errors by record, at the last progression."""
    row_by_key = {(record.trial_index, record.arm.name): row for row, record in enumerate(records)}
    latest = {name: [(math.nan, math.nan, -math.inf)] * len(records) for name in signatures}
    for datum in get_data_rows(experiment):
        row = row_by_key.get((datum.trial_index, datum.arm_name))
        if row is None or datum.metric_signature not in latest or math.isnan(datum.mean):
            continue
        step = math.inf if datum.step is None or math.isnan(datum.step) else datum.step
        if step >= latest[datum.metric_signature][row][2]:
            latest[datum.metric_signature][row] = datum.mean, datum.se, step
    means, sems = {}, {}
    for name, rows in latest.items():
        means[name], sems[name], _ = np.array(rows, float).reshape(-1, 3).T
        if (is_infinite := np.isinf(means[name])).any():
            raise UserInputError(
                f"Metric {name} of trial {records[is_infinite.argmax()].trial_index}: expected a "
                f"finite value or NaN, received {means[name][is_infinite][0]}. Attach another."
            )
    return means, sems
