"""The optimiser's file: a NumPy archive of the history and a JSON header. Nothing is pickled."""

import json
import os
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch

from botorch_ckb.core.history import TrialHistory
from botorch_ckb.generation.study import Problem
from botorch_ckb.storage import schema
from botorch_ckb.utils.arrays import to_numpy

HISTORY_KEYS: schema.KeyMap = {"Y": "Y", "sem": "sem", "state": "status", "count": "trial_weight"}


def save_optimizer(
    path: Path, space_arguments: Mapping[str, Any], problem: Problem, history: TrialHistory
) -> None:
    """`space_arguments` has `integer`, `categorical`, and the tensor `bounds` or `choices`."""
    domain_name = "bounds" if "bounds" in space_arguments else "choices"
    domain = space_arguments[domain_name]
    header = {
        "format": schema.FORMAT_VERSION,
        "notes": list(history.metadata),
        "domain": domain_name,
        "integer": space_arguments["integer"],
        "categorical": space_arguments["categorical"],
        "dtype": str(domain.dtype).removeprefix("torch."),
        "budgets": list(map(schema.encode_budget, problem.budgets)),
        "hard": list(map(schema.encode_budget, problem.hard_constraints)),
        "settings": schema.encode_settings(problem.config),
        "own": list(schema.get_custom_components(problem.config)),
    }
    arrays = schema.encode_fields(history, HISTORY_KEYS) | {
        "X": history.X,
        "domain": to_numpy(domain),
        "header": np.array(json.dumps(header)),
        "notes": np.array(list(history.metadata.values())),
    }
    # The rename is atomic, so an interruption leaves either the old file or the new one.
    temporary_path = path.with_name(f".{path.name}.{uuid.uuid4().hex}")
    try:
        with temporary_path.open("wb") as file:
            np.savez(file, allow_pickle=False, **arrays)
            file.flush()
            os.fsync(file.fileno())
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)


def load_optimizer(
    path: Path, device: torch.device | str, custom_components: Mapping[str, Any]
) -> tuple[dict[str, Any], TrialHistory]:
    """Return the arguments of `CKBOptimizer`, and the history."""
    with path.open("rb") as file:
        with _report_damage(path):
            archive = np.lib.npyio.NpzFile(file, allow_pickle=False)
            header = json.loads(str(archive["header"]))
            version = int(header["format"])
        schema.validate_format_version(version, str(path))
        with _report_damage(path):
            domain, history = archive["domain"], _decode_history(archive, header["notes"])
    schema.validate_custom_components(header["own"], custom_components, "Pass it to load.")
    dtype = getattr(torch, header["dtype"])
    return {
        header["domain"]: torch.as_tensor(domain, dtype=dtype, device=device),
        "integer": header["integer"],
        "categorical": header["categorical"],
        "budgets": list(map(schema.decode_budget, header["budgets"])),
        "hard": list(map(schema.decode_budget, header["hard"])),
        **schema.decode_settings(header["settings"]),
        **custom_components,
    }, history


@contextmanager
def _report_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # zipfile, zlib, NumPy and json each raise several types
        raise ValueError(f"{path} is damaged, or is not a saved CKBOptimizer.") from error


def _decode_history(archive: Mapping[str, Any], metadata_keys: list[str]) -> TrialHistory:
    X = archive["X"]
    history = TrialHistory(X.shape[1], archive["Y"].shape[1])
    history.add_trials(X)
    for attribute, values in schema.decode_fields(archive, HISTORY_KEYS).items():
        getattr(history, attribute)[:] = values
    history.metadata = dict(zip(metadata_keys, archive["notes"], strict=True))
    return history
