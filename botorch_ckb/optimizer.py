"""The ask/tell interface, on tensors."""

import os
import secrets
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from pathlib import Path
from typing import Any

import numpy as np
import torch
from gpytorch.kernels import Kernel
from torch import Tensor
from tqdm import tqdm

from botorch_ckb.analysis.results import OutputFormat
from botorch_ckb.core.budget import Budget, validate_budgets
from botorch_ckb.core.history import NO_TRIAL, TrialHistory, TrialStatus, validate_outcomes
from botorch_ckb.dual.base import DualRule
from botorch_ckb.generation.config import DEFAULT_CONFIDENCE, Exploration, GenerationConfig
from botorch_ckb.generation.generate import generate_candidates
from botorch_ckb.generation.study import Problem, Study
from botorch_ckb.models.surrogate import ModelFactory
from botorch_ckb.search_space.factory import build_search_space, encode_context
from botorch_ckb.storage.npz import load_optimizer, save_optimizer
from botorch_ckb.utils.arrays import FloatArray, to_numpy
from botorch_ckb.utils.executors import InlineExecutor, get_worker_count, run_trials
from botorch_ckb.utils.validation import validate_array, validate_integer, validate_size


class CKBOptimizer:
    """Maximises column 0 of `Y` while the mean of each budgeted column meets its bound.

    Args:
        bounds: A box, `2 x d`. Suggestions and models follow its device, and suggestions its dtype.
        choices: Or a finite set of arms, `n x d`. An arm may be evaluated repeatedly.
        budgets: Bounds on the run's means.
        horizon: The total number of trials, failed and attached ones included. Without it, the
            running mean is kept within budget at every trial.
        confidence: The probability with which the true means should end within budget.
        exploration: `"ucb"`, `"ts"`, `"rand"`, or a subclass of `LagrangianAcquisition`.
        dual: `"paced"`, `"paper"`, or a `DualRule` such as `PaperDual(...)`.
        hard: Per-trial constraints. Only points predicted to meet them are suggested, which is
            not a guarantee.
        integer: Columns of the box that take integer values.
        categorical: Columns whose values are unordered labels. In a box, they are integers.
        memory: For drifting outcomes: the models' forgetting time scale, in trials.
        model: Builds and fits a BoTorch model from `n x d` inputs and one `n x 1` outcome.
        kernel: A GPyTorch kernel for the built-in model, which standardises outcomes. It and
            `model` receive numeric inputs scaled to [0, 1], and a category as its index.
        seed: Makes the run reproducible.

    Example:
        >>> optimizer = CKBOptimizer(bounds=box, budgets=[Budget(1, upper=150.0)], horizon=100)
        >>> X = optimizer.ask()
        >>> optimizer.tell(X, measure(X))
    """

    def __init__(
        self,
        *,
        bounds: Tensor | None = None,
        choices: Tensor | None = None,
        budgets: Sequence[Budget] = (),
        horizon: int | None = None,
        confidence: float = DEFAULT_CONFIDENCE,
        exploration: Exploration = "ucb",
        dual: str | DualRule = "paced",
        hard: Sequence[Budget] = (),
        integer: Collection[int] = (),
        categorical: Collection[int] = (),
        memory: int | None = None,
        model: ModelFactory | None = None,
        kernel: Kernel | None = None,
        seed: int | None = None,
    ) -> None:
        space = build_search_space(bounds, choices, integer, categorical)
        config = GenerationConfig(
            horizon=horizon,
            confidence=confidence,
            exploration=exploration,
            dual=dual,
            memory=memory,
            model=model,
            kernel=kernel,
            seed=secrets.randbits(32) if seed is None else seed,
        )
        self._domain_name, given = ("choices", choices) if bounds is None else ("bounds", bounds)
        domain = torch.as_tensor(given, dtype=None if isinstance(given, Tensor) else torch.double)
        self._domain = domain.detach().clone() if domain.is_floating_point() else domain.double()
        self._space_arguments = {
            self._domain_name: self._domain,
            "integer": sorted(map(int, integer)),
            "categorical": sorted(map(int, categorical)),
        }
        self._problem = Problem(
            space, validate_budgets(budgets), validate_budgets(hard), config, domain.device
        )
        self._history = TrialHistory(space.dim, self._problem.all_constraints.column_count)
        self._caches: dict = {}

    @property
    def X(self) -> Tensor:
        """Every trial's point, in the order asked or told."""
        return self._to_tensor(self._history.X)

    @property
    def Y(self) -> Tensor:
        """Every trial's outcomes, with NaN where none was reported."""
        return self._to_tensor(self._history.Y)

    @property
    def pending(self) -> Tensor:
        """The points that were asked for and have no result yet."""
        return self._to_tensor(self._history.X[self._history.is_running])

    @property
    def study(self) -> Study:
        """The problem and its current trials, for reports. Not part of the stable interface."""
        return Study(self._problem, self._history, self._caches)

    @property
    def output_format(self) -> OutputFormat:
        """For reports. Not part of the stable interface."""
        return OutputFormat(self._to_tensor)

    def ask(self, n: int = 1, context: Mapping[int, float] | None = None) -> Tensor:
        """Suggest `n x d` points. Each is pending, with its cost reserved, until it is told.

        Args:
            n: The batch size.
            context: Values that the environment has fixed, by column.
        """
        validate_size("trials", len(self._history) + validate_integer("n", n, 1))
        fixed_features = encode_context(self._problem.space, context or {})
        points, metadata = generate_candidates(self.study, fixed_features, n)
        X = self._to_tensor(points)
        self._history.add_trials(to_numpy(X).copy(), metadata)
        return X

    def tell(
        self, X: Tensor, Y: Tensor, sem: Tensor | None = None, *, counted: bool = True
    ) -> list[int]:
        """Report results, and return their trial indices.

        A row completes the oldest trial at its point that lacks all of the row's values, or else
        starts a new trial. So a late cost is told as a row that is NaN except for that cost.

        Args:
            X: The points, `n x d`. They need not have been asked for.
            Y: The outcomes, `n x m`, with NaN where one is missing. A row of NaN is a failure.
            sem: Known standard errors, `n x m`, with NaN where unknown.
            counted: If False, the rows are warm-start data, outside the budgets and the horizon.
        """
        return self._record_results(X, Y, sem, TrialStatus.COMPLETED, counted)

    def fail(self, X: Tensor, Y: Tensor | None = None) -> list[int]:
        """Mark trials as failed. Any cost in `Y` counts, and no model is trained on its values."""
        return self._record_results(X, Y, None, TrialStatus.FAILED, counted=True)

    def correct(self, trial: int, Y: Tensor, sem: Tensor | None = None) -> None:
        """Replace the values of a trial that has ended by `1 x m` new ones. NaN keeps a value."""
        history = self._history
        if trial not in range(len(history)) or history.is_running[trial]:
            raise ValueError(f"trial: expected the index of an ended trial, received {trial!r}.")
        [values], [errors] = self._validate_outcomes(Y, sem, 1)
        history.record_result(trial, values, errors, TrialStatus(history.status[trial]))

    def reconfigure(self, **changes: Any) -> None:
        """Change any of the constructor's arguments during a run. The trials are kept.

        A new bound applies to the whole run, from the next suggestion.
        """
        problem = self._problem
        arguments: dict[str, Any] = {"budgets": problem.budgets, "hard": problem.hard_constraints}
        arguments |= vars(problem.config) | self._space_arguments
        if {"bounds", "choices"} & set(changes):
            del arguments[self._domain_name]
        other = CKBOptimizer(**(arguments | changes))
        if (dim := other._problem.space.dim) != problem.space.dim:
            raise ValueError(f"Expected {problem.space.dim} dimensions, received {dim}.")
        self._history.add_outcome_columns(other._history.column_count)
        vars(self).update(vars(other), _history=self._history)

    def optimize(
        self,
        fn: Callable[[Tensor], Any],
        trials: int | None = None,
        *,
        executor: Executor | None = None,
        workers: int | None = None,
        progress: bool = True,
    ) -> dict[int, BaseException]:
        """Run the optimisation loop, starting with any trials that are pending.

        An exception fails its trial only, with a `TrialFailedWarning`. After Ctrl-C, completed
        trials are kept and the others stay pending.

        Args:
            fn: Maps a `1 x d` point to its `m` outcomes.
            trials: The number of new trials. The default is the rest of the horizon.
            executor: Where to call `fn`. The default is this thread.
            workers: The number of concurrent trials. The default is the size of a
                standard-library pool, and the number of CPUs for any other executor.
            progress: Whether to show a progress bar.

        Returns:
            The exception of each failed trial, by trial index.
        """
        history, horizon = self._history, self._problem.config.horizon
        if trials is None and horizon is None:
            raise ValueError("trials: expected a number, since there is no horizon.")
        remaining_count = max(0, (horizon or 0) - int(history.trial_weight.sum()))
        new_count = remaining_count if trials is None else validate_integer("trials", trials, 0)
        executor = executor or InlineExecutor()
        workers = get_worker_count(executor) if workers is None else workers
        worker_count = validate_integer("workers", workers, 1)
        resumed = np.flatnonzero(history.is_running).tolist()

        def generate_trials() -> Iterator[tuple[int, Tensor]]:
            yield from ((index, self.X[[index]]) for index in resumed)
            yield from ((len(history), self.ask()) for _ in range(new_count))

        def record_result(index: int, result: Any) -> None:
            if result is not None:
                result = torch.as_tensor(result, dtype=torch.double).reshape(1, -1)
            [values], [errors] = self._validate_outcomes(result, None, 1)
            history.record_result(index, values, errors, TrialStatus.COMPLETED)

        with tqdm(total=len(resumed) + new_count, unit="trial", disable=not progress) as bar:
            return run_trials(fn, generate_trials(), record_result, executor, worker_count, bar)

    def save(self, path: str | os.PathLike) -> None:
        """Write the run to one file, atomically. A custom rule, model or kernel is not stored."""
        save_optimizer(Path(path), self._space_arguments, self._problem, self._history)

    @classmethod
    def load(
        cls, path: str | os.PathLike, *, device: torch.device | str = "cpu", **components: Any
    ) -> CKBOptimizer:
        """Resume a saved run.

        Args:
            path: A file written by `save`.
            device: The device of the run's tensors.
            **components: The custom `exploration`, `dual`, `model` or `kernel` that the run had.
        """
        arguments, history = load_optimizer(Path(path), device, components)
        optimizer = cls(**arguments)
        optimizer._history = history
        return optimizer

    def _to_tensor(self, array: FloatArray) -> Tensor:
        return torch.tensor(array, dtype=self._domain.dtype, device=self._domain.device)

    def _validate_outcomes(self, Y: Any, sem: Any, row_count: int) -> tuple[FloatArray, FloatArray]:
        history = self._history
        if Y is None:
            Y = np.full((row_count, history.column_count), np.nan)
        # The first reported values determine the number of columns.
        column_count = None if np.isnan(history.Y).all() else history.column_count
        return validate_outcomes(Y, sem, row_count, column_count, self._problem.all_constraints)

    def _record_results(
        self, X: Any, Y: Any, sem: Any, status: TrialStatus, counted: bool
    ) -> list[int]:
        history, space = self._history, self._problem.space
        points = to_numpy(self._to_tensor(validate_array("X", X, ("n", space.dim))))
        values, errors = self._validate_outcomes(Y, sem, len(points))
        matches = np.full(len(points), NO_TRIAL)
        if counted:
            matches = history.match_results(points, values, status, space.transform.ranges)
            new_points = points[matches == NO_TRIAL]
            if not (is_inside := space.contains(new_points)).all():
                raise ValueError(
                    f"X: expected points within the {self._domain_name}, "
                    f"received {new_points[~is_inside][0].tolist()}."
                )
        indices = history.record_results(matches, points, values, errors, status)
        if not counted:
            history.trial_weight[indices] = 0
        return indices.tolist()
