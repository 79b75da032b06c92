"""Contexts: the parameters that the environment fixes, as recorded in the trial metadata."""

import numpy as np

from botorch_ckb.core.metadata import OBJECTIVE_STD_KEY, TrialMetadata, get_context_key
from botorch_ckb.generation.study import Study
from botorch_ckb.search_space.spaces import SearchSpace
from botorch_ckb.utils.arrays import FloatArray, IndexArray

SCENARIO_COUNT = 8


def build_context_metadata(space: SearchSpace, fixed_features: FloatArray) -> TrialMetadata:
    return {get_context_key(space.names[i]): 1.0 for i in np.flatnonzero(~np.isnan(fixed_features))}


def get_latest_context(study: Study) -> FloatArray:
    """Return the fixed features of the latest trial that a model selected."""
    trials = np.flatnonzero(~np.isnan(study.history.get_metadata(OBJECTIVE_STD_KEY)))
    if not len(trials):
        return np.full(study.problem.space.dim, np.nan)
    return _get_recorded_contexts(study, trials[-1:])[0]


def select_contexts(study: Study, fixed_features: FloatArray) -> list[FloatArray]:
    """Return `fixed_features`, then equally likely scenarios of later contexts, if those vary."""
    if not (is_fixed := ~np.isnan(fixed_features)).any():
        return [fixed_features]
    contexts = _get_recorded_contexts(study, slice(None))
    contexts = np.where(is_fixed, contexts[~np.isnan(contexts[:, is_fixed]).any(1)], np.nan)
    if (contexts[:, is_fixed] == fixed_features[is_fixed]).all():
        return [fixed_features]
    order = np.lexsort(contexts[:, is_fixed].T)
    ranks = ((np.arange(SCENARIO_COUNT) + 0.5) / SCENARIO_COUNT * len(order)).astype(int)
    return [fixed_features, *contexts[order[ranks]]]


def _get_recorded_contexts(study: Study, trials: IndexArray | slice) -> FloatArray:
    """Return each trial's fixed features, without values that the space no longer allows."""
    history, space = study.history, study.problem.space
    X = history.points[history.point_index[trials]]
    flags = [history.get_metadata(get_context_key(name))[trials] for name in space.names]
    return np.where((np.transpose(flags) == 1) & space.transform.is_valid(X), X, np.nan)
