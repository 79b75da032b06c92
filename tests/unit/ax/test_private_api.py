"""The contract with Ax. After an Ax upgrade, a failure here names the assumption that changed."""

import ast
import inspect
import math
import re
from pathlib import Path
from unittest.mock import patch

import pytest
from ax.adapter.cross_validation import cross_validate
from ax.adapter.data_utils import DataLoaderConfig
from ax.adapter.torch import TorchAdapter
from ax.api.client import Client
from ax.core import Arm, GeneratorRun
from ax.core.observation import ObservationFeatures
from ax.generators.torch.botorch_modular.generator import BoTorchGenerator

import botorch_ckb as ckb
from botorch_ckb.ax.adapter import CKBAdapter
from botorch_ckb.ax.generation_strategy import CKBGenerators
from botorch_ckb.ax.generator import CKBGenerator
from botorch_ckb.ax.private_api import AdapterBase, get_client_state, get_data_rows
from tests.helpers import (
    build_client,
    build_experiment,
    evaluate_tradeoff_metrics,
    get_next_trial,
    run_client_trials,
)

PACKAGE = Path(ckb.__file__).parent
PRIVATE_API = PACKAGE / "ax" / "private_api.py"
METHOD_PARAMETERS = {
    "_set_search_space": ["search_space"],
    "_set_and_filter_training_data": ["experiment_data", "search_space"],
    "_set_status_quo": ["experiment"],
    "_process_and_transform_data": ["experiment", "data"],
    "_fit_if_implemented": ["search_space", "experiment_data", "time_so_far"],
    "_predict": ["observation_features", "use_posterior_predictive"],
    "_cross_validate": [
        "search_space",
        "cv_training_data",
        "cv_test_points",
        "use_posterior_predictive",
    ],
}
ATTRIBUTES = {
    "_data_loader_config",
    "_data_rows",
    "_experiment",
    "_maybe_generation_strategy",
    "_model_space",
    "_optimization_config",
}
# Of NamedTuple and of concurrent.futures executors.
STANDARD_LIBRARY_ATTRIBUTES = {"_replace", "_max_workers"}


def is_private(name):
    return re.fullmatch(r"_\w+(?<!__)", name) is not None


def iterate_private_accesses(tree):
    """Yield the receiver and name of each private attribute, also in calls such as `getattr`."""
    for node in ast.walk(tree):
        match node:
            case ast.Attribute(value=receiver, attr=name) if is_private(name):
                yield ast.unparse(receiver), name
            case ast.Call(
                func=ast.Name("getattr" | "setattr" | "hasattr" | "delattr"),
                args=[receiver, ast.Constant(str(name)), *_],
            ) if is_private(name):
                yield ast.unparse(receiver), name


def get_private_definitions(tree):
    """Return the private names of methods, and of attributes that are assigned on `self`."""
    names = set()
    for node in ast.walk(tree):
        match node:
            case ast.ClassDef(body=body):
                names.update(item.name for item in body if isinstance(item, ast.FunctionDef))
            case ast.Attribute(value=ast.Name("self"), attr=name, ctx=ast.Store()):
                names.add(name)
    return set(filter(is_private, names))


def get_private_names(source):
    tree = ast.parse(source)
    return get_private_definitions(tree) | {name for _, name in iterate_private_accesses(tree)}


def find_foreign_private_names(source, package_definitions=frozenset()):
    """Return the private names that `source` imports from Ax, or may access on an Ax object."""
    tree = ast.parse(source)
    imported = [
        f"{getattr(node, 'module', None) or ''}.{alias.name}".strip(".").split(".")
        for node in ast.walk(tree)
        if isinstance(node, ast.Import | ast.ImportFrom)
        for alias in node.names
    ]
    ax_names = {part for parts in imported if parts[0] == "ax" for part in parts}
    allowed = get_private_definitions(tree) | package_definitions | STANDARD_LIBRARY_ATTRIBUTES
    # In a module that imports Ax, any receiver other than `self` may be an Ax object.
    return set(filter(is_private, ax_names)) | {
        name
        for receiver, name in iterate_private_accesses(tree)
        if name not in allowed or (ax_names and receiver != "self")
    }


def spy_on(adapter, name):
    return patch.object(adapter, name, wraps=getattr(adapter, name))


@pytest.fixture
def client():
    client = build_client()
    run_client_trials(client, 3)
    return client


@pytest.fixture
def adapter(client):
    return client._generation_strategy.adapter


def test_private_api_uses_exactly_the_tested_names():
    names = get_private_names(PRIVATE_API.read_text(encoding="utf-8"))
    assert names == METHOD_PARAMETERS.keys() | ATTRIBUTES


def test_other_modules_use_no_foreign_private_name():
    paths = set(PACKAGE.rglob("*.py")) - {PRIVATE_API}
    sources = {path: path.read_text(encoding="utf-8") for path in paths}
    definitions = set().union(*(get_private_definitions(ast.parse(s)) for s in sources.values()))
    names_by_path = {
        path: names
        for path, source in sources.items()
        if (names := find_foreign_private_names(source, definitions))
    }
    assert names_by_path == {}


@pytest.mark.parametrize(
    "source",
    [
        "client._name",
        "self._name",
        "trial._name = 1",
        "getattr(trial, '_name', None)",
        "from ax.core import _name",
        "import ax._name",
        "import ax\nself._name = client._name",
    ],
)
def test_find_foreign_private_names_detects_each_form(source):
    assert find_foreign_private_names(source) == {"_name"}


@pytest.mark.parametrize("subclass", [CKBAdapter, CKBGenerator, CKBGenerators, ckb.BudgetAnalysis])
def test_subclass_shares_no_private_name_with_ax_bases(subclass):
    bases = [base for base in subclass.__mro__ if base.__module__.startswith("ax.")]
    inherited = set().union(*(get_private_names(inspect.getsource(base)) for base in bases))
    assert bases
    assert get_private_names(inspect.getsource(subclass)) & inherited == set()


@pytest.mark.parametrize(("name", "expected"), METHOD_PARAMETERS.items())
def test_private_method_has_expected_parameters(name, expected):
    assert list(inspect.signature(getattr(TorchAdapter, name)).parameters) == ["self", *expected]
    signature = inspect.signature(getattr(AdapterBase, name))
    signature.bind("self", *expected)
    signature.bind("self", **dict.fromkeys(expected))


def test_ax_adapter_constructor_sets_private_attributes():
    experiment, config = build_experiment(), DataLoaderConfig()
    adapter = TorchAdapter(
        experiment=experiment,
        generator=BoTorchGenerator(),
        data_loader_config=config,
        fit_on_init=False,
    )
    assert adapter._experiment is experiment
    assert adapter._data_loader_config is config
    assert adapter._optimization_config is experiment.optimization_config
    assert adapter._model_space is adapter.model_space


def test_get_client_state_returns_experiment_and_optional_strategy():
    client, experiment, strategy = Client(), build_experiment(), ckb.ckb_generation_strategy()
    client.set_experiment(experiment)
    assert get_client_state(client) == (experiment, None)
    client.set_generation_strategy(strategy)
    assert get_client_state(client)[0] is experiment
    assert get_client_state(client)[1] is strategy


def test_get_data_rows_returns_attached_values():
    client = build_client()
    index = client.attach_trial({"x": 0.5, "y": 0.5}, arm_name="center")
    client.attach_data(index, {"g": (2.0, 0.5)}, progression=3)
    [row] = get_data_rows(client._experiment)
    assert (row.trial_index, row.arm_name, row.metric_signature) == (index, "center", "g")
    assert (row.mean, row.se, row.step) == (2.0, 0.5, 3)


def test_get_data_rows_after_correction_returns_new_list_without_old_value():
    """The adapter's cache key holds the earlier list, so Ax must not modify it in place."""
    client = build_client()
    index = client.attach_trial({"x": 0.5, "y": 0.5})
    client.attach_data(index, {"g": 1.0})
    earlier_rows = get_data_rows(client._experiment)
    client.attach_data(index, {"g": 2.0})
    [row] = get_data_rows(client._experiment)
    assert [earlier.mean for earlier in earlier_rows] == [1.0]
    assert row.mean == 2.0
    assert row.step is None or math.isnan(row.step)


def test_request_for_several_trials_calls_fit_overrides_once(client, adapter):
    with spy_on(adapter, "validate_data") as validate, spy_on(adapter, "start_request") as start:
        assert len(client.get_next_trials(2)) == 2
    assert client._generation_strategy.adapter is adapter
    validate.assert_called_once()
    start.assert_called_once()


@pytest.mark.parametrize("include_noise", [False, True])
def test_predict_calls_override_without_excluding_points(adapter, include_noise):
    features = [ObservationFeatures({"x": 0.5, "y": 0.5})]
    with spy_on(adapter, "predict_observations") as predict:
        adapter.predict(features, use_posterior_predictive=include_noise)
    predict.assert_called_once_with(features, include_noise, False)


@pytest.mark.parametrize("include_noise", [False, True])
def test_cross_validate_calls_override_for_each_arm(client, adapter, include_noise):
    with spy_on(adapter, "predict_observations") as predict:
        cross_validate(adapter, use_posterior_predictive=include_noise)
    assert [call.args[1:] for call in predict.call_args_list] == [(include_noise, True)] * 3
    held_out = [f.parameters for call in predict.call_args_list for f in call.args[0]]
    assert all(arm.parameters in held_out for arm in client._experiment.arms_by_name.values())


def test_set_training_data_updates_state_that_ax_reads(client, adapter):
    experiment, baseline = client._experiment, {"x": 0.25, "y": 0.25}
    index = client.attach_baseline(baseline, "baseline")
    client.complete_trial(index, evaluate_tradeoff_metrics(baseline))
    client.configure_optimization("f", ["g <= 0.25"])
    experiment.search_space["x"].update_range(0.0, 2.0)
    adapter.set_training_data(adapter.extract_training_data())
    assert adapter.training_in_design == [True] * 4
    assert adapter.status_quo_name == "baseline"
    assert TorchAdapter.model_space.fget(adapter)["x"].upper == 2.0
    assert adapter._optimization_config is experiment.optimization_config


def test_generator_run_repeated_arm_is_merged_with_summed_weight():
    run = GeneratorRun([Arm({"x": x}) for x in (0.2, 0.1, 0.2)])
    assert [arm.parameters["x"] for arm in run.arms] == [0.2, 0.1]
    assert run.weights == [2.0, 1.0]
    assert run.candidate_metadata_by_arm_signature is None


def test_generator_run_metadata_of_other_arm_raises():
    """`ax/trials.py` assigns the only metadata entry of a one-arm run without a lookup."""
    metadata = {Arm({"x": 0.2}).signature: {}}
    with pytest.raises(ValueError, match="not among the arms"):
        GeneratorRun([Arm({"x": 0.1})], candidate_metadata_by_arm_signature=metadata)


def test_batch_trial_generator_run_keeps_weights_and_metadata_and_names_arms():
    arms = [Arm({"x": x, "y": 0.0}) for x in (0.1, 0.2)]
    metadata = {arm.signature: {"x": arm.parameters["x"]} for arm in arms}
    run = GeneratorRun(arms, [2.0, 1.0], candidate_metadata_by_arm_signature=metadata)
    [attached] = build_experiment().new_batch_trial(run).generator_runs
    assert attached.weights == [2.0, 1.0]
    assert [arm.name for arm in attached.arms] == ["0_0", "0_1"]
    by_signature = attached.candidate_metadata_by_arm_signature
    assert [by_signature[arm.signature] for arm in attached.arms] == [{"x": 0.1}, {"x": 0.2}]


def test_client_trial_generator_run_has_one_arm_with_metadata():
    client = build_client()
    trial = client._experiment.trials[get_next_trial(client)[0]]
    [run] = trial.generator_runs
    assert [arm.name for arm in run.arms] == [trial.arm.name]
    assert list(run.candidate_metadata_by_arm_signature) == [trial.arm.signature]
