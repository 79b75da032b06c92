"""New runs, configured like the format-1 fixtures, are stored with the same keys."""

import json

import numpy as np
import pytest
import torch
from ax.api.configs import RangeParameterConfig

import botorch_ckb as ckb
from tests.helpers import (
    build_client,
    build_optimizer,
    get_next_trial,
    run_client_trials,
    run_trials,
)


def read_archive_schema(path):
    """Return the members' dtype kinds and ranks, and the header with sorted metadata keys."""
    with np.load(path) as archive:
        members = {name: (array.dtype.kind, array.ndim) for name, array in archive.items()}
        header = json.loads(str(archive["header"]))
    return members, header | {"notes": sorted(header["notes"])}


def read_client_schema(path):
    """Return the stored generator, and the candidate metadata of the latest trial."""
    objects = []
    json.loads(path.read_text(), object_hook=lambda item: objects.append(item) or item)
    spec = [item for item in objects if "generator_enum" in item][-1]
    metadata = [item["ckb"] for item in objects if "ckb" in item][-1]
    generator_keys = {item["generator_key"] for item in objects if "generator_key" in item}
    return {
        "generator": (
            spec["generator_enum"],
            spec["generator_kwargs"],
            generator_keys - {None},
        ),
        "metadata": metadata | {"note": sorted(metadata["note"])},
    }


def build_paper_optimizer():
    optimizer = build_optimizer(horizon=20, dual=ckb.PaperDual(slack=0.05))
    run_trials(optimizer, 4)
    return optimizer


def build_paced_optimizer():
    choices = torch.cartesian_prod(*[torch.tensor([0.0, 1.0])] * 3)
    optimizer = ckb.CKBOptimizer(
        choices=choices,
        categorical=[2],
        budgets=[ckb.Budget(1, upper=150.0, weight=2, name="watts"), ckb.Budget(3, lower=0.9)],
        hard=[ckb.Budget(4, upper=11.0, name="memory")],
        horizon=40,
        confidence=0.9,
        exploration="rand",
        memory=50,
        seed=7,
    )
    optimizer.tell(choices, 1 + choices[:, [0, 1, 2, 0, 1]])
    optimizer.ask(context={0: 1.0})
    return optimizer


def build_impossible_optimizer():
    optimizer = build_optimizer(bounds=[[0.0], [9.0]], integer=[0])
    X = torch.arange(10.0).repeat(5)[:, None]
    optimizer.tell(X, torch.cat([X, 1 + X], 1))
    with pytest.warns(ckb.ImpossibleBudgetWarning):
        optimizer.ask()
    return optimizer


def build_paper_client():
    client = build_client(horizon=20, dual=ckb.PaperDual(slack=0.05))
    run_client_trials(client, 4)
    return client


def build_paced_client():
    client = build_client(
        [RangeParameterConfig(name, (0.0, 1.0), "float") for name in ("load", "clock")],
        "speed",
        ["watts <= 150", "recall >= 0.9", "memory <= 11"],
        horizon=40,
        confidence=0.9,
        hard=["memory"],
        weights={"watts": "seconds"},
        knowledge=[0],
        seed=7,
    )
    client.configure_tracking_metrics(["seconds"])
    names = ["speed", "watts", "seconds", "recall", "memory"]
    run_client_trials(client, 4, lambda point: dict.fromkeys(names, 1 + point["clock"]))
    get_next_trial(client, fixed_parameters={"load": 0.5})
    return client


def build_weighted_sum_client():
    client = build_client(constraints=["g + 3*h <= 1.2"], horizon=30)
    run_client_trials(client, 4, lambda p: {"f": p["x"] + p["y"], "g": p["x"], "h": p["y"]})
    return client


@pytest.mark.parametrize(
    ("filename", "build_run"),
    [
        ("optimizer.npz", build_paper_optimizer),
        ("paced_optimizer.npz", build_paced_optimizer),
        ("impossible_optimizer.npz", build_impossible_optimizer),
    ],
)
def test_optimizer_saved_has_fixture_keys(filename, build_run, format1_directory, tmp_path):
    build_run().save(tmp_path / filename)
    expected = read_archive_schema(format1_directory / filename)
    assert read_archive_schema(tmp_path / filename) == expected


@pytest.mark.parametrize(
    ("filename", "build_run"),
    [
        ("client.json", build_paper_client),
        ("paced_client.json", build_paced_client),
        ("weighted_sum_client.json", build_weighted_sum_client),
    ],
)
def test_client_saved_has_fixture_keys(filename, build_run, format1_directory, tmp_path):
    build_run().save_to_json_file(tmp_path / filename)
    expected = read_client_schema(format1_directory / filename)
    # The one addition to format 1 marks the trials that were generated with Ax 1.4 or later.
    expected["metadata"]["lossless_constraints"] = True
    assert read_client_schema(tmp_path / filename) == expected
