"""Runs benchmark jobs in single-threaded worker processes, and caches each result in a file."""

import json
import os
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from contextlib import contextmanager, nullcontext
from multiprocessing import get_context
from pathlib import Path
from typing import Any
from unittest.mock import patch

from tqdm import tqdm

type Result = dict[str, Any]

THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


def run_jobs(
    run_job: Callable[..., Result],
    job_specs: Sequence[tuple],
    output_directory: Path,
    process_count: int,
    *,
    required_key: str | None = None,
    isolate_jobs: bool = False,
    checkout_directory: Path | None = None,
) -> dict[tuple, Result]:
    """Return `run_job(*spec)` for each spec, with its CPU time as `"seconds"`.

    Args:
        output_directory: Holds one file for each spec. A job whose file exists is not run again.
        required_key: A job whose stored result lacks this key is run again.
        isolate_jobs: Whether each job gets a new process, and so its own peak memory.
        checkout_directory: A checkout from which the workers import `botorch_ckb`.
    """
    output_directory.mkdir(parents=True, exist_ok=True)
    paths = {spec: output_directory / f"{'.'.join(map(str, spec))}.json" for spec in job_specs}
    missing = {spec: path for spec, path in paths.items() if not _is_cached(path, required_key)}
    if missing:
        with (
            patch.dict(os.environ, dict.fromkeys(THREAD_VARIABLES, "1")),
            _prepend_package(checkout_directory) if checkout_directory else nullcontext(),
            ProcessPoolExecutor(
                process_count, get_context("spawn"), max_tasks_per_child=1 if isolate_jobs else None
            ) as pool,
        ):
            futures = [pool.submit(_run_and_save, run_job, *item) for item in missing.items()]
            for future in tqdm(as_completed(futures), total=len(futures), unit="run"):
                future.result()
    return {spec: json.loads(path.read_text()) for spec, path in paths.items()}


def _is_cached(path: Path, required_key: str | None) -> bool:
    return path.exists() and (required_key is None or required_key in json.loads(path.read_text()))


@contextmanager
def _prepend_package(checkout_directory: Path) -> Iterator[None]:
    """Put the checkout's `botorch_ckb` first on the import path of new worker processes.

    A spawned worker copies this process's `sys.path`, and so ignores `PYTHONPATH`. The package is
    linked alone, because the checkout's own `benchmarks` would shadow this one.
    """
    package_directory = checkout_directory.resolve() / "botorch_ckb"
    if not (package_directory / "__init__.py").is_file():
        raise ValueError(f"checkout_directory: expected a package at {package_directory}.")
    with tempfile.TemporaryDirectory() as directory:
        Path(directory, "botorch_ckb").symlink_to(package_directory)
        with patch.object(sys, "path", [directory, *sys.path]):
            yield


def _run_and_save(run_job: Callable[..., Result], spec: tuple, path: Path) -> None:
    start_time = time.process_time()
    with warnings.catch_warnings(action="ignore"):
        result = run_job(*spec)
    temporary_path = path.with_suffix(".tmp")
    temporary_path.write_text(json.dumps({"seconds": time.process_time() - start_time, **result}))
    temporary_path.replace(path)
