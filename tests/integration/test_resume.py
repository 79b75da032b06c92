"""A saved run resumes with the same suggestions, from an optimiser file, Ax JSON and SQL."""

import json
import shutil
import subprocess
import sys

import pytest
import torch
from ax.api.client import Client
from ax.exceptions.core import UserInputError
from ax.storage.sqa_store.load import load_experiment
from botorch.models import SingleTaskGP

import botorch_ckb as ckb
from tests.helpers import (
    build_client,
    build_optimizer,
    get_next_trial,
    run_client_trials,
    run_trials,
)

RULES = [
    {"exploration": exploration, "dual": dual}
    for exploration in ("ucb", "ts", "rand")
    for dual in ("paced", ckb.PaperDual(slack=0.05))
]


class CustomRule(ckb.PacedDual):
    def beta(self, books):
        return 9.0


@pytest.mark.parametrize("options", [*RULES, {"seed": None, "memory": 9}])
def test_optimizer_resumed_from_file_suggests_same_point(options, tmp_path):
    optimizer = build_optimizer(horizon=40, **options)
    run_trials(optimizer, 13, noise_std=0.05)
    optimizer.fail(optimizer.ask(3)[1:2])
    optimizer.save(tmp_path / "run")
    resumed = ckb.CKBOptimizer.load(tmp_path / "run")
    assert ckb.budget_status(resumed).round(8).equals(ckb.budget_status(optimizer).round(8))
    torch.testing.assert_close(resumed.ask(), optimizer.ask(), atol=1e-3, rtol=0)


@pytest.mark.parametrize("options", [*RULES, {"seed": None}])
def test_client_resumed_from_json_suggests_same_point(options, tmp_path):
    client = build_client(horizon=40, **options)
    run_client_trials(client, 13)
    client.get_next_trials(2)
    client.save_to_json_file(tmp_path / "run.json")
    torch.manual_seed(123)
    resumed = Client.load_from_json_file(tmp_path / "run.json")
    assert get_next_trial(resumed)[1] == pytest.approx(get_next_trial(client)[1], abs=1e-3)


def test_client_loaded_in_new_process_after_registration_suggests_same_point(
    tmp_path, open_database
):
    config = open_database(tmp_path / "run.db")
    client = build_client(client=Client(storage_config=config), horizon=30, dual="paper")
    run_client_trials(client, 8)
    get_next_trial(client)
    client.save_to_json_file(tmp_path / "run.json")
    copy_path = shutil.copy(tmp_path / "run.db", tmp_path / "copy_path.db")
    program = f"""
import json
from ax.api.client import Client
from ax.api.configs import StorageConfig
from ax.storage.sqa_store.db import init_engine_and_session_factory
from ax.storage.sqa_store.load import load_experiment

init_engine_and_session_factory(url="sqlite:///{copy_path}")
assert len(load_experiment("test").trials) == 9, "the experiment opens without the plugin"
try:
    Client.load_from_json_file("{tmp_path / "run.json"}")
except Exception as error:
    unregistered_error = repr(error)

import botorch_ckb as ckb

ckb.register_with_ax()
ckb.register_with_ax()
clients = [
    Client.load_from_json_file("{tmp_path / "run.json"}"),
    Client.load_from_database("test", StorageConfig(url="sqlite:///{copy_path}")),
]
print(json.dumps([unregistered_error, *(client.get_next_trials(1)[9] for client in clients)]))
"""
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    unregistered_error, *points = json.loads(result.stdout.splitlines()[-1])
    assert "JSONDecodeError" in unregistered_error
    assert "CKBGenerators" in unregistered_error
    assert points == [pytest.approx(get_next_trial(client)[1], abs=1e-3)] * 2
    reduced = load_experiment("test", reduced_state=True)
    assert ckb.budget_status(reduced)["price"].item() == pytest.approx(
        ckb.budget_status(client)["price"].item()
    )


def test_load_custom_components_requires_them_again(tmp_path):
    components = {"dual": CustomRule(), "model": SingleTaskGP}
    optimizer, client = build_optimizer(**components), build_client(**components)
    run_trials(optimizer, 5)
    run_client_trials(client, 5)
    optimizer.save(tmp_path / "run")
    client.save_to_json_file(tmp_path / "run.json")

    with pytest.raises(ValueError, match=r"a custom \['dual', 'model'\]"):
        ckb.CKBOptimizer.load(tmp_path / "run")
    assert torch.equal(ckb.CKBOptimizer.load(tmp_path / "run", **components).ask(), optimizer.ask())
    resumed = Client.load_from_json_file(tmp_path / "run.json")
    with pytest.raises(UserInputError, match=r"a custom \['dual', 'model'\]"):
        get_next_trial(resumed)
    resumed.set_generation_strategy(ckb.ckb_generation_strategy(seed=0, **components))
    assert get_next_trial(resumed)[1] == pytest.approx(get_next_trial(client)[1], abs=1e-3)


def test_client_saved_on_unavailable_gpu_reports_and_resumes(tmp_path):
    client, path = build_client(horizon=20), tmp_path / "run.json"
    run_client_trials(client, 6)
    client.save_to_json_file(path)
    objects = []
    snapshot = json.loads(path.read_text(), object_hook=lambda item: objects.append(item) or item)
    stored_options = [item for item in objects if item.get("device") == "cpu"]
    assert stored_options
    for options in stored_options:
        options["device"] = "cuda:99"
    path.write_text(json.dumps(snapshot))
    resumed = Client.load_from_json_file(path)
    for source in (resumed, resumed._experiment):
        assert ckb.budget_status(source).round(8).equals(ckb.budget_status(client).round(8))
    resumed.set_generation_strategy(ckb.ckb_generation_strategy(horizon=20, seed=0))
    assert get_next_trial(resumed)[1] == pytest.approx(get_next_trial(client)[1], abs=1e-3)
