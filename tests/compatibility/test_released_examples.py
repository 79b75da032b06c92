"""The Python examples of the README and the documentation at commit d395ff4 still run.

Each file holds the code blocks of one page, verbatim. Do not edit them.
"""

from pathlib import Path

import pytest
import torch

DIRECTORY = Path(__file__).parents[1] / "fixtures" / "released_examples"
PAGE_NAMES = [
    "README",
    "ask-tell",
    "ax",
    "books",
    "botorch",
    "changes",
    "deploying",
    "parallel",
    "resuming",
]


@pytest.mark.parametrize("page_name", PAGE_NAMES)
def test_released_example_runs_unchanged(page_name, tmp_path, monkeypatch):
    path = DIRECTORY / f"{page_name}.py.txt"
    monkeypatch.chdir(tmp_path)
    torch.manual_seed(0)
    namespace = {}
    exec(compile(path.read_text(encoding="utf-8"), path, "exec"), namespace)
    assert "ckb" in namespace
