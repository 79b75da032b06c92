"""Runs the code of the README, the documentation pages and the tutorials."""

import re
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
import torch
from nbclient import NotebookClient

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def extract_code_blocks(page):
    return re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


@pytest.mark.parametrize(
    "page", list(filter(extract_code_blocks, PAGES)), ids=lambda page: page.name
)
def test_page_code_blocks_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    torch.manual_seed(0)
    namespace = {}
    exec(compile("\n".join(extract_code_blocks(page)), page.name, "exec"), namespace)
    assert "ckb" in namespace


@pytest.mark.parametrize("path", sorted(ROOT.glob("tutorials/*.ipynb")), ids=lambda path: path.stem)
def test_notebook_has_stored_plots_and_runs(path, monkeypatch):
    notebook = nbformat.read(path, as_version=4)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert any("image/png" in output.get("data", {}) for output in outputs)
    monkeypatch.setenv("SMOKE_TEST", "1")
    NotebookClient(notebook, timeout=300).execute()


def test_quickstart_script_runs_without_warning():
    command = [sys.executable, ROOT / "tutorials" / "quickstart.py", "20"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "Mean training time" in result.stdout
    assert "warning" not in result.stderr.lower()
