"""Measures confidence levels, runs without a horizon, parallel workers, contexts and drift."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import gmean

from benchmarks import cli, scenario_runs
from benchmarks.formatting import format_count, format_number, format_ratio, format_table
from benchmarks.jobs import Result, run_jobs
from benchmarks.page import report_tables, to_marker_name
from benchmarks.problems import GROUPS
from benchmarks.problems.tables import TABLE_PROBLEM_NAMES


@dataclass(frozen=True)
class Scenario:
    """Each of `cases` is run `run_count_factor` times the value of `--seeds`."""

    run_case: Callable[[Any, int, Path | None], Result]
    case_label: str
    cases: Sequence[Any]
    run_count_factor: float


SCENARIOS = {
    "confidence": Scenario(scenario_runs.run_confidence, "`confidence`", [0.5, 0.8, 0.95], 10),
    "no_horizon": Scenario(scenario_runs.run_no_horizon, "`confidence`", [0.8], 5),
    "no_horizon_noise": Scenario(scenario_runs.run_no_horizon_noise, "problem", GROUPS["noise"], 2),
    "no_horizon_context": Scenario(
        scenario_runs.run_no_horizon_context, "scaled outcome", ["objective", "cost"], 2
    ),
    "eight_workers": Scenario(scenario_runs.run_worker_comparison, "problem", GROUPS["regular"], 8),
    "parallel_cliffs": Scenario(
        scenario_runs.run_eight_workers, "problem", GROUPS["cliff"] + GROUPS["held-out cliff"], 2
    ),
    "unreliable": Scenario(scenario_runs.run_unreliable_workers, "problem", ["power4"], 1),
    "context": Scenario(scenario_runs.run_context, "optimiser", ["shared", "separate"], 0.5),
    "drift": Scenario(scenario_runs.run_drift, "`memory`", [None, 30], 2),
    "finishing": Scenario(
        scenario_runs.run_final_hard_constraints, "problem", ["gramacy", "hartmann6"], 1
    ),
}


def run_job(data_directory: Path | None, name: str, case: Any, seed: int) -> Result:
    return SCENARIOS[name].run_case(case, seed, data_directory)


def format_scenario_table(case_label: str, runs: pd.DataFrame) -> str:
    """Count the Boolean columns of `runs` and average the others, for each `case` of its index."""

    def format_column(values: pd.Series) -> str:
        if values.dtype == bool:
            return format_count(values.sum(), len(values))
        return format_number(values.mean())

    return format_table(
        [
            {
                case_label: f"`{case}`",
                **{name: format_column(values) for name, values in rows.items()},
            }
            for case, rows in runs.groupby("case", sort=False)
        ]
    )


def format_worker_summary(runs: pd.DataFrame) -> str:
    """Give the geometric mean loss ratio to one worker, with a bootstrap interval over seeds."""
    parallel, sequential = (
        runs[c].unstack("case").to_numpy() for c in ("loss", "loss with one worker")
    )
    samples = np.random.default_rng(0).integers(len(parallel), size=(2000, len(parallel)))
    ratios = gmean(parallel[samples].mean(1) / sequential[samples].mean(1), axis=1)
    low, high = map(format_number, np.quantile(ratios, [0.025, 0.975]))
    return (
        f"{runs['within budget'].sum()} of {len(runs)} runs end within budget, at "
        f"{format_ratio(gmean(parallel.mean(0) / sequential.mean(0)))} the loss of one worker "
        f"(geometric mean; {low} to {high} by a 95% bootstrap over seeds)."
    )


def main() -> None:
    parser = cli.build_parser(__doc__, seed_count=10)
    parser.add_argument("--scenarios", nargs="+", choices=SCENARIOS, default=list(SCENARIOS))
    parser.add_argument(
        "--cases",
        nargs="+",
        choices=sorted({str(case) for scenario in SCENARIOS.values() for case in scenario.cases}),
        metavar="CASE",
        help="run only these rows; an incomplete table is not published",
    )
    parser.add_argument(
        "--runs", type=cli.parse_positive_integer, help="runs for each case, in place of --seeds"
    )
    options = parser.parse_args()
    cases = {
        name: [
            case
            for case in SCENARIOS[name].cases
            if options.data or case not in TABLE_PROBLEM_NAMES
            if options.cases is None or str(case) in options.cases
        ]
        for name in options.scenarios
    }
    job_specs = [
        (name, case, seed)
        for name in cases
        for case in cases[name]
        for seed in range(
            options.runs or math.ceil(options.seeds * SCENARIOS[name].run_count_factor)
        )
    ]
    results = run_jobs(
        partial(run_job, options.data), job_specs, options.results / "scenarios", options.jobs
    )
    complete_tables, incomplete_tables = {}, {}
    for name in filter(cases.get, cases):
        runs = pd.DataFrame(
            {"case": str(case), "seed": seed, **result}
            for (scenario_name, case, seed), result in results.items()
            if scenario_name == name
        )
        runs = runs.set_index(["case", "seed"]).drop(columns="seconds")
        table = format_scenario_table(SCENARIOS[name].case_label, runs)
        if name == "eight_workers":
            table += f"\n\n{format_worker_summary(runs)}"
        tables = complete_tables if cases[name] == SCENARIOS[name].cases else incomplete_tables
        tables[to_marker_name("scenario", name)] = table
    report_tables(incomplete_tables, None)
    report_tables(complete_tables, options.page if options.publish else None)


if __name__ == "__main__":
    main()
