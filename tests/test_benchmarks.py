import re
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from benchmarks import calibration, quality, scenarios, speed
from benchmarks.baselines import BASELINES_PATH, join_baselines, read_baselines, update_baselines
from benchmarks.formatting import format_number
from benchmarks.jobs import run_jobs
from benchmarks.methods import METHODS, AskTellMethod
from benchmarks.page import PAGE_PATH, find_marker_names, report_tables, to_marker_name
from benchmarks.problems import GROUPS, PROBLEM_NAMES, load_problem
from benchmarks.problems.noise import NOISE_PROBLEMS
from benchmarks.problems.routing import Requests
from benchmarks.problems.tables import build_table_problem
from benchmarks.quality_tables import build_group_tables, format_loss_table
from benchmarks.replication import run_replication
from benchmarks.routing import route_requests


@pytest.fixture
def table_problem():
    """Five distinct rows of a 4 x 2 grid. The row (1, "a") is measured twice."""
    table = pd.DataFrame(
        {
            "size": [1, 1, 10, 100, 1000, 1000],
            "kind": ["a", "a", "a", "b", "a", "b"],
            "constant": 7,
            "objective": [0.5, 1.5, 3, 4, 5, 2],
            "cost": [1.0, 1, 2, 4, 8, 9],
        }
    )
    return build_table_problem(table)


def build_aggregates(losses):
    scores = [
        {"problem": problem, "method": method, "loss": loss, "is_within_budget": True}
        for (problem, method), loss in losses.items()
    ]
    defaults = {"best_feasible_value": 1.0, "recommended_value": 1.0, "is_feasible": True}
    return quality.aggregate_scores(pd.DataFrame(scores).assign(**defaults))


@pytest.mark.parametrize(
    ("name", "expected_value", "expected_multipliers"),
    [("power4", 3688.6, [7.24]), ("gramacy", -0.5, [0.5, 0]), ("bernoulli", 4 / 15, [20 / 3])],
)
def test_optimum_is_the_best_mixture(name, expected_value, expected_multipliers):
    value, multipliers = load_problem(name).optimum
    assert value == pytest.approx(expected_value, rel=1e-4)
    assert multipliers == pytest.approx(expected_multipliers, abs=0.01)


def test_loss_penalizes_violation_at_twice_the_multiplier():
    problem, origin = load_problem("gramacy"), np.zeros((1, 2))
    assert problem.compute_loss(origin) == pytest.approx((-0.5 + 2 * 0.5 * 1.5) / 0.408, rel=0.01)
    assert not problem.is_within_budget(origin)


@pytest.mark.parametrize("name", NOISE_PROBLEMS)
def test_noise_model_is_unbiased(name):
    problem, rng = load_problem(name), np.random.default_rng(0)
    [means] = problem.compute_means(np.full((1, len(problem.parameters)), 0.6))
    samples = np.array([problem.noise_model(means, rng) for _ in range(20_000)])
    assert (np.abs(samples.mean(0) - means) < 4 * samples.std(0) / np.sqrt(len(samples))).all()


def test_table_problem_averages_rows_and_sets_a_binding_bound(table_problem):
    assert table_problem.choices.shape == (5, 2)
    assert table_problem.compute_means(np.array([[1.0, 0]])).tolist() == [[1, 1]]
    assert table_problem.bounds == pytest.approx([2.4])  # the 0.3 quantile, since q = 3/5
    value, multipliers = table_problem.optimum
    assert (value, *multipliers) == pytest.approx((3.2, 0.5))


def test_project_point_measures_distance_by_rank(table_problem):
    assert table_problem.project_point(np.array([1.0, 1])).tolist() == [100, 1]
    assert table_problem.project_point(np.array([1000.0, 0])).tolist() == [1000, 0]


@pytest.mark.parametrize("name", ["ucb-ask-tell", "ucb-paced", "callback", "optuna", "random"])
def test_method_suggests_only_rows_of_the_table(name, table_problem):
    method = METHODS[name](table_problem, 0)
    points = run_replication(method, table_problem, 7, np.random.default_rng(0))
    assert set(map(tuple, points)) <= set(map(tuple, table_problem.choices))


def test_load_problem_without_data_directory_raises():
    with pytest.raises(ValueError, match="--data"):
        load_problem("SS-D")


def test_ask_tell_import_does_not_load_ax_or_optuna():
    program = "import sys, benchmarks.methods; assert not {'ax', 'optuna'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", program], check=True, cwd=Path(__file__).parents[1])


def test_routing_scores_against_the_best_policy_in_hindsight():
    labels = np.array([0, 1] * 4)
    rewards = np.array([[0.5, 0.6, 0.6], [0.0, 1.0, 1.0]])[labels]
    requests = Requests(labels, rewards, costs=np.tile([1.0, 3.0, 9.0], (8, 1)))
    assert requests.compute_optimal_reward(2.0) == pytest.approx(0.75)
    result = route_requests(requests, 2.0, seed=0)
    assert result["spend_ratio"] == pytest.approx(np.dot(result["arm_counts"], [1, 3, 9]) / 16)


def test_run_jobs_reuses_a_stored_result(tmp_path):
    (tmp_path / "random.wave1.0.json").write_text('{"points": []}')
    results = run_jobs(quality.run_job, [("random", "wave1", 0)], tmp_path, 1)
    assert results == {("random", "wave1", 0): {"points": []}}


def test_run_jobs_imports_only_the_package_from_the_checkout(tmp_path):
    for package, source in {
        "botorch_ckb": "def get_settings():\n    return {'origin': 'checkout'}",
        "benchmarks": "raise ImportError",
    }.items():
        (tmp_path / package).mkdir()
        (tmp_path / package / "__init__.py").write_text(source)
    job_specs = [("__import__('botorch_ckb').get_settings()",)]
    results = run_jobs(eval, job_specs, tmp_path / "results", 1, checkout_directory=tmp_path)
    assert results[job_specs[0]]["origin"] == "checkout"


def test_calibration_does_not_change_the_suggestions():
    problem = replace(load_problem("wave1"), horizon=10)
    expected = run_replication(AskTellMethod(problem, 0), problem, 10, np.random.default_rng(0))
    points, forecasts = calibration.run_calibration_replication(
        AskTellMethod(problem, 0), problem, np.random.default_rng(0)
    )
    np.testing.assert_allclose(points, expected)
    events = {quantity: occurred for quantity, _, occurred in forecasts}
    assert events["final_chance"] == problem.is_within_budget(points)


def test_aggregate_forecasts_bins_probabilities_and_groups_intervals():
    rows = [
        ("noise", "feasibility", 0.85, True),
        ("tables", "feasibility", 0.95, False),
        ("noise", "cost_interval", 0.95, True),
    ]
    forecasts = pd.DataFrame(rows, columns=["group", "quantity", "stated", "occurred"])
    table = calibration.format_calibration_table(calibration.aggregate_forecasts(forecasts))
    assert "| 0.8 to 0.95 | 0.900 | 0.500 (1/2) |" in table
    assert "| noise | 0.950 | 1.000 (1/1) |" in table


@pytest.mark.parametrize(
    ("value", "expected"),
    [(0.087, "0.087"), (1.3, "1.30"), (9.999, "10.0"), (-0.77, "−0.770"), (14000, "14,000")],
)
def test_format_number_rounds_by_magnitude(value, expected):
    assert format_number(value) == expected


def test_loss_table_gives_ratios_to_released_and_to_the_better_peer():
    losses = {"ucb-paced": (1, 1), "released": (2, 8), "optuna": (3, 27), "ax": (5, 12)}
    aggregates = build_aggregates(
        {(name, method): pair[i] for method, pair in losses.items() for i, name in enumerate("ab")}
    )
    assert format_loss_table(aggregates, ["a", "b"], "ucb-paced").endswith("| 4.00× | 6.00× |")


def test_group_tables_omit_an_incomplete_group():
    names = [*GROUPS["tuning"], "queue"]
    aggregates = build_aggregates({(name, "ucb-paced"): 1.0 for name in names})
    assert list(build_group_tables(aggregates, "ucb-paced")) == ["loss-tuning"]


def test_update_baselines_replaces_only_measured_baseline_rows(tmp_path):
    path = shutil.copy(BASELINES_PATH, tmp_path)
    aggregates = build_aggregates({("power4", "optuna"): 7.0, ("power4", "ucb-paced"): 1.0})
    assert join_baselines(aggregates, path).loc[("power4", "optuna"), "mean_loss"] == 7
    update_baselines(aggregates, path)
    key, updated = ("power4", "optuna"), read_baselines(path)
    assert updated.loc[key, "mean_loss"] == 7
    pd.testing.assert_frame_equal(updated.drop(key), read_baselines().drop(key), check_dtype=False)


def test_report_tables_replaces_only_the_named_sections(tmp_path):
    other_section = "<!-- begin a-b -->\nkept\n<!-- end a-b -->\n"
    path = tmp_path / "page.md"
    path.write_text(f"<!-- begin a -->\n<!-- end a -->\n{other_section}")
    for table in ("first", r"second \1"):
        report_tables({"a": table}, path)
    expected = r"<!-- begin a -->\n\nsecond \\1\n\nMeasured on .*\n\n<!-- end a -->\n"
    assert re.fullmatch(expected + other_section, path.read_text())


def test_page_markers_match_the_tables_of_the_commands():
    aggregates = build_aggregates({(n, method): 1.0 for n in PROBLEM_NAMES for method in METHODS})
    required_names = {
        *("ablation", "calibration", "paper", "routing", "single-point"),
        *(to_marker_name("loss", group) for group in GROUPS),
        *(to_marker_name("scenario", name) for name in scenarios.SCENARIOS),
        *(to_marker_name("speed", name) for name in speed.TABLES),
    }
    marker_names = set(find_marker_names(PAGE_PATH.read_text(encoding="utf-8")))
    assert required_names <= marker_names
    assert marker_names <= required_names | set(build_group_tables(aggregates, "ucb-paced"))
