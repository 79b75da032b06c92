PYTHON ?= python3
BIN := .venv/bin
# Modules are compiled on first import and kept, which is much quicker than compiling all at install.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint docs notebooks

demo: .venv/ready
	$(BIN)/python tutorials/quickstart.py

test: .venv/ready
	OMP_NUM_THREADS=1 $(BIN)/pytest -q -n 2 --dist worksteal

lint: .venv/ready
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

docs: .venv/ready
	$(BIN)/mkdocs build --strict

notebooks: .venv/ready
	$(BIN)/pip install -q -e ".[tutorials]"
	$(BIN)/jupyter lab tutorials

.venv/ready: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q --no-compile -e ".[dev]"
	touch $@
