"""Ax 1.3 stored only the first metric of a weighted-sum constraint."""

import json
import re

import numpy as np
import pytest
from ax.api.client import Client
from ax.core import Metric
from ax.exceptions.core import UserInputError
from ax.storage.json_store.encoder import object_to_json

import botorch_ckb as ckb
from botorch_ckb.ax.options import LOSSLESS_STORAGE_KEY, iterate_candidate_metadata
from botorch_ckb.ax.sources import read_source
from tests.helpers import build_client, get_next_trial, run_client_trials

ORIGINAL = "g + 3*h <= 1.2"
ERROR_PATTERN = re.escape(f"'g <= 1.2' was '{ORIGINAL}'")


@pytest.fixture(params=["weighted_sum_client.json", "weighted_sum_client.sqlite"])
def fixture_path(request, format1_directory):
    return format1_directory / request.param


@pytest.fixture
def client(fixture_path, load_run):
    return load_run(fixture_path)


def evaluate_metrics(parameters):
    x, y = parameters["x"], parameters["y"]
    return {"f": x + y, "g": x, "h": y, "g2": 1 + x * y}


def build_run(constraints, client=None, **options):
    """Return a client whose last trial, unlike the initial design, has budget metadata."""
    client = build_client(constraints=constraints, client=client, horizon=30, **options)
    client.configure_tracking_metrics(sorted({"g", "h", "g2"} - set(client._experiment.metrics)))
    run_client_trials(client, 4, evaluate_metrics)
    return client


def serialize_experiment(client):
    """Omit the completion times, which Ax copies into the candidate metadata on any request."""
    return json.loads(
        json.dumps(object_to_json(client._experiment)),
        object_hook=lambda item: {
            k: v for k, v in item.items() if k != "trial_completion_timestamp"
        },
    )


def simulate_ax_1_3_reload(client, loaded_constraints):
    for metadata in iterate_candidate_metadata(client._experiment):
        del metadata[LOSSLESS_STORAGE_KEY]
    client.configure_optimization("f", loaded_constraints)


def test_truncated_fixture_generation_and_reports_raise_without_changing_state(
    client, fixture_path
):
    snapshot, content = serialize_experiment(client), fixture_path.read_bytes()
    with pytest.raises(UserInputError, match=ERROR_PATTERN):
        client.get_next_trials(1)
    for source in (client, client._experiment):
        for report in (ckb.budget_status, ckb.recommend, ckb.budget_figures):
            with pytest.raises(UserInputError, match=ERROR_PATTERN):
                report(source)
    assert serialize_experiment(client) == snapshot
    assert fixture_path.read_bytes() == content


def test_save_to_json_file_after_truncation_error_writes_loadable_file(client, tmp_path, load_run):
    with pytest.raises(UserInputError, match=ERROR_PATTERN):
        client.get_next_trials(1)
    client.save_to_json_file(tmp_path / "after_error.json")
    resumed = load_run(tmp_path / "after_error.json")
    with pytest.raises(UserInputError, match=ERROR_PATTERN):
        resumed.get_next_trials(1)
    resumed.configure_optimization("f", [ORIGINAL])
    assert get_next_trial(resumed)[0] == 6


@pytest.mark.parametrize("remedy", ["configure_optimization", "optimization_config"])
def test_truncated_fixture_restored_matches_recorded_values(remedy, client, format1_directory):
    with pytest.raises(UserInputError, match=remedy):
        client.get_next_trials(1)
    if remedy == "configure_optimization":
        client.configure_optimization("f", [ORIGINAL])
    else:
        # Ax 1.3's SQL storage also dropped the definitions of the other metrics.
        if "h" not in client._experiment.metrics:
            client._experiment.add_metric(Metric("h"))
        config = build_client(constraints=[ORIGINAL])._experiment.optimization_config
        client._experiment.optimization_config = config
    expected = json.loads((format1_directory / "expected.json").read_text())["weighted_sum_client"]
    [(name, row)] = expected["status"].items()
    assert ckb.budget_status(client).loc[name, list(row)].to_dict() == pytest.approx(row)
    [trace] = [t for t in ckb.budget_figures(client)["progress"].data if t.name == "price"]
    assert np.asarray(trace.y).tolist() == pytest.approx(expected["prices"][0])
    assert get_next_trial(client)[0] == 6


@pytest.mark.parametrize(("constraint", "label"), [(ORIGINAL, "g + 3*h"), ("1*g <= 1.2", "g")])
def test_truncated_fixture_remedy_persists_after_next_trial(
    constraint, label, client, fixture_path, load_run
):
    with pytest.raises(UserInputError, match=re.escape(repr(constraint))):
        client.get_next_trials(1)
    client.configure_optimization("f", [constraint])
    get_next_trial(client)
    if fixture_path.suffix == ".json":
        client.save_to_json_file(fixture_path)
    status = ckb.budget_status(load_run(fixture_path))
    assert status.loc[label, ["bound", "counted", "pending"]].tolist() == [1.2, 6, 1]


@pytest.mark.parametrize("filename", ["run.json", "run.sqlite"])
def test_ax_1_4_run_reloaded_keeps_sum_and_accepts_change(
    filename, tmp_path, open_database, load_run
):
    client = build_run([ORIGINAL], Client(storage_config=open_database(tmp_path / "run.sqlite")))
    client.save_to_json_file(tmp_path / "run.json")
    resumed = load_run(tmp_path / filename)
    expected = ckb.budget_status(client).loc["g + 3*h"].to_dict()
    assert ckb.budget_status(resumed).loc["g + 3*h"].to_dict() == pytest.approx(expected)
    resumed.configure_optimization("f", ["g <= 1.2"])
    assert ckb.budget_status(resumed).index.tolist() == ["g"]
    assert get_next_trial(resumed)[0] == 4


# Each `loaded` list is what Ax 1.4 read from the JSON and SQL files that Ax 1.3.1 wrote.
@pytest.mark.parametrize(
    ("constraints", "options", "loaded", "expected"),
    [
        (["g + 3*h >= 0.4"], {}, ["g >= 0.4"], "'g >= 0.4' was 'g + 3*h >= 0.4'"),
        (["-g + 3*h <= 1.2"], {}, ["g <= 1.2"], "'g <= 1.2' was '- g + 3*h <= 1.2'"),
        (["h - g >= -0.2"], {}, ["g <= 0.2"], "'g <= 0.2' was 'g - h <= 0.2'"),
        (
            ["1e-7*g + 2e8*h <= 1e8"],
            {},
            ["h <= 100000000"],
            "'h <= 100000000' was '2e+08*h + 1e-07*g <= 100000000'",
        ),
        (
            ["g <= 0.8", "g2 + h <= 1.2"],
            {},
            ["g <= 0.8", "g2 <= 1.2"],
            "'g2 <= 1.2' was 'g2 + h <= 1.2'",
        ),
        (
            ["g >= 0.1", "g + h <= 1.2"],
            {"hard": ["g + h"]},
            ["g >= 0.1", "g <= 1.2"],
            "'g <= 1.2' was 'g + h <= 1.2'",
        ),
        (["3*h+g<=2.2"], {"hard": ["3*h+g<=2.2"]}, ["g <= 2.2"], "'g <= 2.2' was '3*h+g<=2.2'"),
        (
            ["g + h <= 1.2"],
            {"weights": {"g + h": "g2"}},
            ["g <= 1.2"],
            "'g <= 1.2' was 'g + h <= 1.2'",
        ),
        (
            ["g + h <= 1.2", "g + h >= 0.2"],
            {},
            ["g <= 1.2", "g >= 0.2"],
            "'g <= 1.2' was 'g + h <= 1.2', and 'g >= 0.2' was 'g + h >= 0.2'",
        ),
    ],
    ids=[
        "lower bound",
        "negative first term",
        "negated",
        "exponents",
        "name prefix",
        "hard label",
        "hard expression",
        "weights",
        "interval",
    ],
)
def test_truncated_sum_error_lists_exactly_the_originals(constraints, options, loaded, expected):
    client = build_run(constraints, **options)
    simulate_ax_1_3_reload(client, loaded)
    with pytest.raises(UserInputError, match=re.escape(f"the constraint {expected} (")):
        read_source(client)
    client.configure_optimization("f", constraints)
    read_source(client)


@pytest.mark.parametrize(
    ("constraints", "loaded"),
    [
        (["2*g <= 1"], ["g <= 0.5"]),
        (["-2*g <= -0.2"], ["g >= 0.1"]),
        (["g <= 0.8", "g2 <= 1.5"], ["g <= 0.8", "g2 <= 1.5"]),
        (["g2 + h <= 1.5"], ["g <= 0.8"]),
        (["g + h <= 1.2"], ["g >= 0.1"]),
    ],
    ids=["scaled", "negative scale", "unchanged", "other metric", "other side"],
)
def test_ax_1_3_run_without_truncated_sum_is_accepted(constraints, loaded):
    client = build_run(constraints)
    simulate_ax_1_3_reload(client, loaded)
    assert list(map(str, read_source(client).study.problem.budgets)) == loaded


def test_scaled_hard_constraint_reports_unknown_name_and_no_truncation():
    client = build_run(["2*g <= 1"], hard=["2*g <= 1"])
    simulate_ax_1_3_reload(client, ["g <= 0.5"])
    with pytest.raises(UserInputError, match="hard: expected names in"):
        read_source(client)


def test_truncated_interval_with_one_side_restored_raises():
    client = build_run(["g + h <= 1.2", "g + h >= 0.2"])
    simulate_ax_1_3_reload(client, ["g + h <= 1.2", "g >= 0.2"])
    with pytest.raises(UserInputError, match=re.escape("'g >= 0.2' was 'g + h >= 0.2'")):
        read_source(client)


def test_truncated_sum_latest_trial_in_initial_design_uses_earlier_metadata():
    client = build_run([ORIGINAL])
    client.configure_optimization("f", [ORIGINAL, "unobserved <= 1"])
    get_next_trial(client)
    simulate_ax_1_3_reload(client, ["g <= 1.2", "unobserved <= 1"])
    with pytest.raises(UserInputError, match=ERROR_PATTERN):
        read_source(client)


def test_truncated_relative_sum_error_asks_for_absolute_bound():
    # Ax 1.4 cannot create the relative sum. The metadata keys omit the bound, so they are equal.
    client = build_run([ORIGINAL])
    baseline = {"x": 0.3, "y": 0.3}
    client.complete_trial(client.attach_baseline(baseline), evaluate_metrics(baseline))
    simulate_ax_1_3_reload(client, ["g <= 1.5 * baseline"])
    pattern = re.escape("was 'g + 3*h <= 1.5 * baseline'") + ".*use an absolute bound"
    with pytest.raises(UserInputError, match=pattern):
        read_source(client)
    client.configure_optimization("f", ["g + 3*h <= 1.8"])
    read_source(client)
