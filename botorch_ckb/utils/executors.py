"""Asynchronous evaluation of trials on a `concurrent.futures.Executor`."""

import os
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, CancelledError, Executor, Future, wait
from itertools import islice
from typing import Any

from torch import Tensor
from tqdm import tqdm

from botorch_ckb.exceptions import TrialFailedWarning


class InlineExecutor(Executor):
    """Runs each call synchronously, in the calling thread."""

    _max_workers = 1

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future:
        future: Future = Future()
        try:
            future.set_result(fn(*args, **kwargs))
        except Exception as error:
            future.set_exception(error)
        return future


def get_worker_count(executor: Executor) -> int:
    """Return a standard-library pool's size, which has no public accessor, or the CPU count."""
    return getattr(executor, "_max_workers", os.cpu_count() or 1)


def run_trials(
    evaluate: Callable[[Tensor], Any],
    trials: Iterator[tuple[int, Tensor]],
    record_result: Callable[[int, Any], None],
    executor: Executor,
    worker_count: int,
    progress_bar: tqdm,
) -> dict[int, BaseException]:
    """Evaluate `trials`, record each result or None for a failure, and return the exceptions.

    `trials` is advanced only when a worker is free, so each trial uses all earlier results.
    """
    running_trials: dict[Future, int] = {}
    failures: dict[int, BaseException] = {}

    def collect_results() -> None:
        for future in [future for future in running_trials if future.done()]:
            index = running_trials[future]
            try:
                if (result := future.result()) is None:
                    raise TypeError("Expected the function to return outcomes, received None.")
                record_result(index, result)
            except (Exception, CancelledError) as error:
                record_result(index, None)
                failures[index] = error
                warnings.warn(f"Trial {index} failed: {error!r}", TrialFailedWarning, stacklevel=4)
            finally:
                del running_trials[future]
            progress_bar.update()

    try:
        while True:
            for index, X in islice(trials, worker_count - len(running_trials)):
                running_trials[executor.submit(evaluate, X)] = index
            if not running_trials:
                return failures
            wait(running_trials, return_when=FIRST_COMPLETED)
            collect_results()
    finally:
        # After a KeyboardInterrupt, completed trials are recorded and the others stay pending.
        for future in list(running_trials):
            if future.cancel() or not future.done() or future.exception() is not None:
                del running_trials[future]
        collect_results()
