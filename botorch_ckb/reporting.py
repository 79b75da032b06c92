"""The report functions, which dispatch on the interface that holds the run."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import pandas as pd
from plotly.graph_objects import Figure
lazy from ax.api.client import Client
lazy from ax.core.experiment import Experiment

from botorch_ckb.analysis.best_point import DEFAULT_PROBABILITY, build_recommendation
from botorch_ckb.analysis.plots import build_figures
from botorch_ckb.analysis.results import OutputFormat, Recommendation
from botorch_ckb.analysis.status import build_status_table
from botorch_ckb.generation.study import Study
from botorch_ckb.optimizer import CKBOptimizer
from botorch_ckb.search_space.factory import encode_context
from botorch_ckb.utils.arrays import FloatArray
from botorch_ckb.utils.validation import validate_probability
lazy from botorch_ckb.ax.sources import read_source


def budget_status(source: CKBOptimizer | Client | Experiment) -> pd.DataFrame:
    """Return a table with a row for each budget, in the user's units.

    | column | meaning |
    | --- | --- |
    | `side`, `bound` | the budget |
    | `mean` | the mean of the costs reported so far |
    | `counted`, `pending`, `missing` | trials that reported a cost, still may, or never will |
    | `left` | the remaining trials of the horizon |
    | `allowance` | the mean cost at which those would end the run exactly on the bound |
    | `price` | the next suggestion's Lagrange multiplier, in objective units per cost unit |
    | `chance` | the probability that the true mean ends within budget, or is within it now if no trial remains |

    A value that cannot be computed yet is NaN.
    """  # noqa: E501
    study, _, _ = _read_source(source)
    return build_status_table(study)


def recommend(
    source: CKBOptimizer | Client | Experiment,
    *,
    probability: float = DEFAULT_PROBABILITY,
    context: Mapping[Any, Any] | None = None,
) -> Recommendation:
    """Return the best single point, the best mixture, and each budget's Lagrange multiplier.

    Args:
        source: The run.
        probability: The probability with which the single point must meet the budgets.
        context: Fixed values, by column or parameter name. The default is the latest trial's.
    """
    probability = validate_probability("probability", probability)
    study, output_format, encode = _read_source(source)
    fixed_features = None if context is None else encode(context)
    return build_recommendation(study, output_format, probability, fixed_features)


def budget_figures(source: CKBOptimizer | Client | Experiment) -> dict[str, Figure]:
    """Return three Plotly figures: `"spending"`, `"progress"` and `"frontier"`."""
    study, output_format, _ = _read_source(source)
    return build_figures(study, output_format)


def _read_source(source: Any) -> tuple[Study, OutputFormat, Callable[[Mapping], FloatArray]]:
    """Return the study, its output format, and the function that encodes a context."""
    if isinstance(source, CKBOptimizer):
        study = source.study
        return study, source.output_format, partial(encode_context, study.problem.space)
    state = read_source(source)
    return state.study, state.output_format, state.converter.encode_fixed_features
