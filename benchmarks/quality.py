"""Runs methods on the problems, and reports loss, runs within budget and recommendations."""

import argparse
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks import calibration, cli
from benchmarks.baselines import join_baselines, update_baselines
from benchmarks.jobs import Result, run_jobs
from benchmarks.methods import METHODS, RELEASED
from benchmarks.page import report_tables
from benchmarks.problems import GROUPS, PROBLEM_NAMES, load_problem
from benchmarks.problems.tables import TABLE_PROBLEM_NAMES
from benchmarks.quality_tables import (
    DEFAULT_METHODS,
    build_group_tables,
    find_default_method,
    format_comparison_table,
    format_loss_table,
)
from benchmarks.replication import run_replication

# On these, Ax takes over five minutes a run, or exhausts the arms because it never repeats one.
AX_EXCLUDED_PROBLEMS = {"reaction", "serving", "channels20", "gpu_vision", "long3"}
MAX_SEED_COUNTS = {"ax": 3, "optuna": 6}
CALIBRATION_PLOT_NAME = "calibration.png"
GROUP_BY_PROBLEM = {name: group for group, names in GROUPS.items() for name in names}


def run_job(
    data_directory: Path | None, method_name: str, name: str, seed: int, calibrate: bool = False
) -> Result:
    problem, rng = load_problem(name, data_directory), np.random.default_rng(seed)
    method = METHODS[method_name](problem, seed)
    result = {}
    if calibrate:
        points, result["forecasts"] = calibration.run_calibration_replication(method, problem, rng)
    else:
        points = run_replication(method, problem, problem.horizon, rng)
    recommended_point = method.recommend_point()
    return result | {
        "points": points.tolist(),
        "recommended_point": None if recommended_point is None else recommended_point.tolist(),
    }


def score_result(data_directory: Path | None, spec: tuple, result: Result) -> dict[str, Any]:
    method_name, name, _ = spec
    problem, points = load_problem(name, data_directory), np.array(result["points"])
    scores = {
        "problem": name,
        "method": method_name,
        "loss": problem.compute_loss(points),
        "is_within_budget": problem.is_within_budget(points),
        "best_feasible_value": problem.compute_best_feasible_value(points),
        "recommended_value": np.nan,
        "is_feasible": False,
    }
    if result["recommended_point"] is not None:
        recommended = np.array([result["recommended_point"]])
        scores["recommended_value"] = problem.compute_means(recommended)[0, 0]
        scores["is_feasible"] = problem.is_within_budget(recommended)
    return scores


def aggregate_scores(scores: pd.DataFrame) -> pd.DataFrame:
    return scores.groupby(["problem", "method"]).agg(
        mean_loss=("loss", "mean"),
        within_budget_count=("is_within_budget", "sum"),
        run_count=("loss", "size"),
        best_feasible_value=("best_feasible_value", "mean"),
        recommended_value=("recommended_value", "mean"),
        feasible_count=("is_feasible", "sum"),
        recommendation_count=("recommended_value", "count"),
    )


def select_problems(selectors: Sequence[str], data_directory: Path | None) -> list[str]:
    names = list(dict.fromkeys(name for s in selectors for name in GROUPS.get(s, [s])))
    if data_directory is None and (skipped := [n for n in names if n in TABLE_PROBLEM_NAMES]):
        print(f"Skipped without --data: {', '.join(skipped)}.")
        return [name for name in names if name not in skipped]
    return names


def run_method(
    options: argparse.Namespace, method: str, names: Sequence[str]
) -> dict[tuple, Result]:
    seed_count = min(options.seeds, MAX_SEED_COUNTS.get(method, options.seeds))
    calibrate = options.calibration and method == find_default_method(options.methods)
    job_specs = [
        (method, name, seed)
        for name in names
        if not (method == "ax" and name in AX_EXCLUDED_PROBLEMS)
        for seed in range(seed_count)
    ]
    return run_jobs(
        partial(run_job, options.data, calibrate=calibrate),
        job_specs,
        options.results / "quality",
        options.jobs,
        required_key="forecasts" if calibrate else None,
        checkout_directory=options.released if method == RELEASED else None,
    )


def report_calibration(results: Mapping[tuple, Result], plot_directory: Path) -> str:
    """Write the calibration plot, and return the Markdown that holds it and its table."""
    forecasts = pd.DataFrame(
        [
            (GROUP_BY_PROBLEM[spec[1]], *forecast)
            for spec, result in results.items()
            for forecast in result["forecasts"]
        ],
        columns=["group", "quantity", "stated", "occurred"],
    )
    aggregates = calibration.aggregate_forecasts(forecasts)
    calibration.plot_calibration(aggregates, plot_directory / CALIBRATION_PLOT_NAME)
    return (
        f"![Observed frequency against stated probability]({CALIBRATION_PLOT_NAME})\n\n"
        f"{calibration.format_calibration_table(aggregates)}\n\n"
        f"From {len(results)} runs on {len({spec[1] for spec in results})} problems."
    )


def main() -> None:
    parser = cli.build_parser(__doc__, seed_count=20)
    parser.add_argument(
        "--problems",
        nargs="+",
        choices=[*GROUPS, *PROBLEM_NAMES],
        default=list(GROUPS),
        metavar="NAME",
        help=f"problems, or the groups {list(GROUPS)}",
    )
    parser.add_argument(
        "--calibration",
        action="store_true",
        help="report the calibration of stated probabilities in place of the group tables",
    )
    options = cli.parse_method_options(parser, METHODS, default=["ucb-ask-tell"])
    default_method = find_default_method(options.methods)
    if options.calibration and default_method is None:
        parser.error(f"--calibration requires one of {DEFAULT_METHODS} in --players")
    names, results = select_problems(options.problems, options.data), {}
    for method in options.methods:
        results |= run_method(options, method, names)
    if not results:
        parser.error("--problems and --players select no run")
    scores = pd.DataFrame(score_result(options.data, *item) for item in results.items())
    aggregates = aggregate_scores(scores)
    if options.publish:
        update_baselines(aggregates, options.baselines)
    aggregates = join_baselines(aggregates, options.baselines)
    if options.methods == [default_method]:
        print(f"\n{format_loss_table(aggregates, names, default_method)}")
    else:
        print(f"\n{format_comparison_table(aggregates, names, options.methods)}")
    if options.calibration:
        plot_directory = options.page.parent if options.publish else options.results
        results = {spec: result for spec, result in results.items() if spec[0] == default_method}
        tables = {"calibration": report_calibration(results, plot_directory)}
    else:
        tables = build_group_tables(aggregates, default_method)
    report_tables(tables, options.page if options.publish else None)


if __name__ == "__main__":
    main()
