"""The optimiser's file: atomic writes, and the rejection of damaged, pickled and newer files."""

import subprocess
import sys

import numpy as np
import pytest
import torch

import botorch_ckb as ckb
from botorch_ckb.storage import schema
from tests.helpers import build_optimizer, run_trials


@pytest.fixture
def saved_run(tmp_path):
    optimizer, path = build_optimizer(), tmp_path / "run.npz"
    run_trials(optimizer, 4)
    optimizer.save(path)
    return optimizer, path


def read_members(path):
    with np.load(path) as archive:
        return dict(archive)


def test_save_process_killed_keeps_previous_file(saved_run):
    optimizer, path = saved_run
    program = f"""
import os, numpy, botorch_ckb as ckb

def write_partially_and_exit(file, **_):
    file.write(b"PK half")
    file.flush()
    os._exit(9)

optimizer = ckb.CKBOptimizer.load("{path}")
optimizer.ask()
numpy.savez = write_partially_and_exit
optimizer.save("{path}")
"""
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert result.returncode == 9, result.stderr
    assert torch.equal(ckb.CKBOptimizer.load(path).Y, optimizer.Y)


def test_load_flipped_byte_raises_or_returns_same_data(saved_run):
    optimizer, path = saved_run
    original, error_count = path.read_bytes(), 0
    for i in range(0, len(original), 7):
        path.write_bytes(original[:i] + bytes([original[i] ^ 0xFF]) + original[i + 1 :])
        try:
            loaded = ckb.CKBOptimizer.load(path)
        except ValueError as error:
            assert "is damaged" in str(error)
            error_count += 1
        else:
            assert torch.equal(loaded.X, optimizer.X)
            assert torch.equal(loaded.Y, optimizer.Y)
    assert error_count > 0


def test_load_empty_truncated_or_text_file_raises(saved_run):
    _, path = saved_run
    for content in (b"", b"text", path.read_bytes()[:-30]):
        path.write_bytes(content)
        with pytest.raises(ValueError, match="is damaged"):
            ckb.CKBOptimizer.load(path)


def test_load_missing_member_raises(saved_run):
    _, path = saved_run
    members = read_members(path)
    for missing_name in members:
        np.savez(path, **{name: array for name, array in members.items() if name != missing_name})
        with pytest.raises(ValueError, match="is damaged"):
            ckb.CKBOptimizer.load(path)


@pytest.mark.parametrize("name", ["header", "Y"])
def test_load_pickled_member_raises(name, saved_run):
    """The member's value is valid, so the file would load if it were unpickled."""
    _, path = saved_run
    members = read_members(path)
    np.savez(path, **members | {name: members[name].astype(object)})
    with pytest.raises(ValueError, match="is damaged"):
        ckb.CKBOptimizer.load(path)


def test_load_newer_format_raises(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(schema, "FORMAT_VERSION", 99)
        build_optimizer().save(tmp_path / "run")
    with pytest.raises(ValueError, match=r"newer botorch-ckb.*received 99"):
        ckb.CKBOptimizer.load(tmp_path / "run")
