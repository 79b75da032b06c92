"""Turns each mechanism of the default rule off in turn, and compares the loss on paired seeds."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd
from scipy.stats import gmean

from benchmarks import cli
from benchmarks.formatting import format_count, format_number, format_table
from benchmarks.jobs import Result, run_jobs
from benchmarks.methods.ask_tell import AskTellMethod
from benchmarks.page import report_tables
from benchmarks.problems import load_problem
from benchmarks.problems.tables import TABLE_PROBLEM_NAMES
from benchmarks.replication import run_parallel_replication
from botorch_ckb.acquisition import lagrangian
from botorch_ckb.core.safety_margin import SafetyMargin
from botorch_ckb.dual import beta_schedule, pacing
from botorch_ckb.generation import forecast, selection, trust_region
from botorch_ckb.models import link_selection, model_selection
from botorch_ckb.models.kernels import AdditiveMaternKernel

BASELINE = "none"
WORKER_COUNTS = {"power4": 1, "reaction": 1, "SS-K": 1, "lognormal": 1, "poisson": 1, "queue": 8}


def patch_config(module: Any, **changes: Any) -> Any:
    return patch.object(module, "CONFIG", replace(module.CONFIG, **changes))


def patch_result(owner: Any, name: str, result: Any) -> Any:
    return patch.object(owner, name, lambda *args, **kwargs: result)


ABLATIONS: dict[str, Callable[[], Any]] = {
    BASELINE: nullcontext,
    "safety margin": partial(patch_result, SafetyMargin, "compute_margin", 0.0),
    "log link": partial(patch_result, link_selection, "_list_asymptotes", []),
    "count link": partial(patch_result, model_selection, "find_canonical_link", None),
    "trend prior": partial(patch_result, AdditiveMaternKernel, "fit_trend", None),
    "skewed estimates": partial(patch.object, lagrangian, "_apply_skew", lambda values, _: values),
    "trust region": partial(patch_config, trust_region, base_radius=np.inf),
    "contraction": partial(patch_result, trust_region, "compute_contraction", 1.0),
    "early recovery": partial(patch_config, pacing, recovery_fraction=1.0),
    "repeat inflation": partial(patch_config, beta_schedule, repeat_weight=0.0),
    "feasibility restoration": partial(patch_result, selection, "has_feasible_mixture", True),
    "forecast bias": partial(patch_result, forecast, "compute_forecast_bias", 0.0),
}


def run_job(data_directory: Path | None, mechanism: str, name: str, seed: int) -> Result:
    problem, rng = load_problem(name, data_directory), np.random.default_rng(seed)
    with ABLATIONS[mechanism]():
        method = AskTellMethod(problem, seed)
        points = run_parallel_replication(
            method, problem, problem.horizon, WORKER_COUNTS[name], rng
        )
    return {"loss": problem.compute_loss(points), "within": problem.is_within_budget(points)}


def format_row(mechanism: str, runs: pd.DataFrame) -> dict[str, str]:
    """Give the geometric mean loss ratio to the baseline, with a bootstrap interval over seeds."""
    losses, baseline = (runs.loc[m, "loss"].unstack(0).to_numpy() for m in (mechanism, BASELINE))
    samples = np.random.default_rng(0).integers(len(losses), size=(2000, len(losses)))
    ratios = gmean(losses[samples].mean(1) / baseline[samples].mean(1), axis=1)
    low, high = map(format_number, np.quantile(ratios, [0.025, 0.975]))
    return {
        "turned off": mechanism,
        "loss ratio": format_number(gmean(losses.mean(0) / baseline.mean(0))),
        "95% interval": f"{low} to {high}",
        "within budget": format_count(runs.loc[mechanism, "within"].sum(), losses.size),
    }


def main() -> None:
    options = cli.build_parser(__doc__, seed_count=10).parse_args()
    names = [name for name in WORKER_COUNTS if options.data or name not in TABLE_PROBLEM_NAMES]
    job_specs = [
        (m, name, seed) for seed in range(options.seeds) for m in ABLATIONS for name in names
    ]
    results = run_jobs(
        partial(run_job, options.data), job_specs, options.results / "ablation", options.jobs
    )
    runs = pd.DataFrame(results.values(), pd.MultiIndex.from_tuples(results)).sort_index()
    table = format_table([format_row(mechanism, runs) for mechanism in ABLATIONS])
    report_tables({"ablation": table}, options.page if options.publish and options.data else None)


if __name__ == "__main__":
    main()
