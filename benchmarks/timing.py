"""The measurements of the speed command. A step is one suggestion and one result.

Each `measure_` function returns figures by column label. Times are in milliseconds.
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import torch
from botorch.acquisition import UpperConfidenceBound, qLogNoisyExpectedImprovement
from botorch.acquisition.objective import LinearMCObjective, ScalarizedPosteriorTransform
from botorch.models import SingleTaskGP
from botorch.optim import optimize_acqf

import botorch_ckb as ckb
from benchmarks.jobs import THREAD_VARIABLES, Result
from benchmarks.methods.ask_tell import AskTellMethod, build_budgets, build_rank_bounds
from benchmarks.methods.ax_client import AxDefaultMethod, AxRandomSearch, ClientMethod
from benchmarks.methods.optuna_gp import OptunaMethod
from benchmarks.methods.random_search import RandomSearch
from benchmarks.problems import load_problem
from benchmarks.problems.base import Array, GaussianNoise, Parameter, Problem
from benchmarks.replication import run_replication
from botorch_ckb.models import surrogate_cache

INTERFACES = {
    "ask-tell": AskTellMethod,
    "Optuna": OptunaMethod,
    "Client": ClientMethod,
    "Ax default": AxDefaultMethod,
    "Ax random search": AxRandomSearch,
}
ACQUISITION_CLASSES = {
    "LagrangianUCB": ckb.LagrangianUCB,
    "LagrangianThompsonSampling": ckb.LagrangianThompsonSampling,
    "LagrangianRandomizedUCB": ckb.LagrangianRandomizedUCB,
}
PARAMETER_CYCLES = {
    "continuous": [Parameter()],
    "discrete": [Parameter(np.linspace(0, 1, 10).tolist())],
    "mixed": [Parameter(), Parameter([0, 0.25, 0.5, 1]), Parameter([0, 1, 2], is_ordered=False)],
}


@dataclass(frozen=True)
class Workload:
    trial_count: int = 100
    dim: int = 6
    budget_count: int = 1
    space: str = "continuous"
    exploration: str = "ucb"
    dual: str = "paced"

    def build_problem(self, horizon: int = 100) -> Problem:
        cycle, outcome_count = PARAMETER_CYCLES[self.space], 1 + self.budget_count
        weights = np.random.default_rng(0).uniform(0.2, 1, (outcome_count, self.dim))

        def compute_means(x: Array) -> Array:
            return np.c_[np.sin(2 * x) @ weights[0], x**2 @ weights[1:].T]

        parameters = [cycle[i % len(cycle)] for i in range(self.dim)]
        bounds, noise_model = weights[1:].sum(1) / 4, GaussianNoise([0.05] * outcome_count)
        return Problem(parameters, compute_means, bounds.tolist(), noise_model, horizon)


WORKLOADS = {
    "base": Workload(),
    **{f"{n:,} trials": Workload(trial_count=n) for n in (20, 500, 2000)},
    **{f"{n} dimensions": Workload(dim=n) for n in (2, 30, 300)},
    **{f"{n} budgets": Workload(budget_count=n) for n in (0, 5, 50)},
    **{space: Workload(space=space) for space in ("discrete", "mixed")},
    "Thompson sampling": Workload(exploration="ts"),
    "randomized UCB": Workload(exploration="rand"),
    "the paper's rule": Workload(dual="paper"),
}


def time_call(call: Callable[[], Any], clock: Callable[[], float] = time.process_time) -> float:
    start_time = clock()
    call()
    return 1000 * (clock() - start_time)


def get_peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def attach_random_trials(method: Any, problem: Problem, trial_count: int) -> None:
    rng, sampler = np.random.default_rng(0), RandomSearch(problem, 0)
    for _ in range(trial_count):
        _, point = sampler.suggest_point()
        method.attach_trial(point, problem.sample_outcomes(point, rng))


def time_steps(method: Any, problem: Problem, step_count: int) -> Result:
    run_step = partial(run_replication, method, problem, 1, np.random.default_rng(1))
    first_time, times = time_call(run_step), [time_call(run_step) for _ in range(step_count)]
    return {"step": np.mean(times), "slowest": max(times), "first": first_time}


def measure_peer(trial_count: int, interface: str) -> Result:
    problem = replace(load_problem("power4"), horizon=6 * trial_count)
    method = INTERFACES[interface](problem, 0)
    attach_random_trials(method, problem, trial_count)
    # This package refits once in trial_count / 5 steps. Ax refits on every step, so five suffice.
    step_count = 5 if interface == "Ax default" else trial_count // 5
    return {interface: time_steps(method, problem, step_count)["step"]}


def measure_workload(name: str, interface: str) -> Result:
    workload = WORKLOADS[name]
    problem = workload.build_problem(horizon=6 * workload.trial_count)
    method = INTERFACES[interface](problem, 0, exploration=workload.exploration, dual=workload.dual)
    attach_random_trials(method, problem, workload.trial_count)
    timings = time_steps(method, problem, min(max(20, workload.trial_count // 5), 100))
    return {f"{interface}: {label}": value for label, value in timings.items()}


def measure_acquisition(class_name: str, name: str) -> Result:
    """Time the evaluation of 512 points, and one `optimize_acqf`, on a stock `SingleTaskGP`."""
    workload, problem = WORKLOADS[name], WORKLOADS[name].build_problem()
    X, budgets = (
        torch.tensor(problem.reference_points[: workload.trial_count]),
        build_budgets(problem),
    )
    model = SingleTaskGP(X, torch.tensor(problem.compute_means(X.numpy()))).eval()
    weights = torch.eye(1 + len(budgets), dtype=torch.double)[0]
    if class_name in ACQUISITION_CLASSES:
        build_acqf = partial(ACQUISITION_CLASSES[class_name], model, budgets, [1.0] * len(budgets))
    elif class_name == "UpperConfidenceBound":
        build_acqf = partial(
            UpperConfidenceBound, model, 1.0, ScalarizedPosteriorTransform(weights)
        )
    else:
        build_acqf = partial(
            qLogNoisyExpectedImprovement,
            model,
            X,
            objective=LinearMCObjective(weights),
            constraints=[lambda Y, b=b: Y[..., b.index] - b.upper for b in budgets],
        )
    torch.manual_seed(0)
    box, points = build_rank_bounds(problem), torch.rand(512, 1, workload.dim).double()
    model.posterior(X[:1])
    with torch.no_grad():
        evaluation_time = time_call(lambda: build_acqf()(points))
    optimization_time = time_call(lambda: optimize_acqf(build_acqf(), box, 1, 4, 128))
    return {f"{name}: evaluate": evaluation_time, f"{name}: optimise": optimization_time}


def measure_long_run(space: str, trial_count: int) -> Result:
    if space == "6-D box":
        problem, early_steps = Workload().build_problem(trial_count), slice(450, 550)
    else:
        arms, early_steps = Parameter(np.linspace(0, 1, 100).tolist()), slice(500, 1500)
        problem = replace(load_problem("wave1"), parameters=[arms], horizon=trial_count)
    method, rng, points, times = AskTellMethod(problem, 0), np.random.default_rng(0), [], []
    for index in range(trial_count):
        times.append(time_call(lambda: points.extend(run_replication(method, problem, 1, rng))))
        if index == 500:
            early_megabytes = get_peak_megabytes()
    quarters = np.array_split(problem.compute_lagrangian_regret(np.array(points)), 4)
    return {
        "trials": trial_count,
        "early step": np.mean(times[early_steps]),
        "late step": np.mean(times[-1000:]),
        "MB at trial 500": early_megabytes,
        "MB at the end": get_peak_megabytes(),
        "within budget": problem.is_within_budget(np.array(points)),
        **{f"regret, quarter {i}": regret.mean() for i, regret in enumerate(quarters, 1)},
    }


def measure_clustering(model: str, trial_count: int) -> Result:
    """Run 100 steps after `trial_count` random trials, with a `"clustered"` or `"exact"` GP."""
    problem, config = Workload().build_problem(10 * trial_count), surrogate_cache.CONFIG
    if model == "exact":
        config = replace(config, max_rows=2 * trial_count)
    with patch.object(surrogate_cache, "CONFIG", config):
        method = AskTellMethod(problem, 0)
        attach_random_trials(method, problem, trial_count)
        start_time = time.process_time()
        points = run_replication(method, problem, 100, np.random.default_rng(0))
    step_time = 1000 * (time.process_time() - start_time) / len(points)
    return {"step": step_time, "regret": problem.compute_lagrangian_regret(points).mean()}


def measure_large_space(size: int, interface: str) -> Result:
    """Time `size` arms in six dimensions, or a `Client` grid with `size` combinations."""
    if interface == "Client":
        problem = Workload(dim=round(np.log10(size)), space="discrete").build_problem()
        method, step_count = ClientMethod(problem, 0), 100
    else:
        problem = replace(
            Workload().build_problem(), choices=np.random.default_rng(0).random((size, 6))
        )
        method, step_count = AskTellMethod(problem, 0), 30
    return {"step": time_steps(method, problem, step_count)["step"], "MB": get_peak_megabytes()}


def measure_calls(interface: str, trial_count: int) -> Result:
    """Time every other public call, once the models are fitted."""
    problem = Workload().build_problem(2 * trial_count)
    method = INTERFACES[interface](problem, 0)
    attach_random_trials(method, problem, trial_count)
    run_replication(method, problem, 2, np.random.default_rng(0))
    source, contexts = method.source, np.linspace(0, 1, 10).tolist()
    calls = {
        f"`{function.__name__}`": partial(function, source)
        for function in (ckb.budget_status, ckb.recommend, ckb.budget_figures)
    }
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory) / "run"
        if interface == "Client":
            calls |= {
                "`BudgetAnalysis`": partial(source.compute_analyses, [ckb.BudgetAnalysis()], False),
                "save": partial(source.save_to_json_file, path),
                "load": partial(type(source).load_from_json_file, path),
                "a batch of 8": partial(source.get_next_trials, 8),
            }
            context_calls = [partial(source.get_next_trials, 1, {"x0": x}) for x in contexts]
        else:
            calls |= {
                "save": partial(source.save, path),
                "load": partial(type(source).load, path),
                "a batch of 8": partial(source.ask, 8),
                "one trial of `optimize`": partial(
                    source.optimize, lambda X: problem.compute_means(X.numpy()), 1, progress=False
                ),
            }
            context_calls = [partial(source.ask, context={0: x}) for x in contexts]
        timings = {label: time_call(call) for label, call in calls.items()}
    # Only the last call plans over all ten contexts.
    return timings | {"a suggestion among ten contexts": list(map(time_call, context_calls))[-1]}


def _run_python(program: str, environment: dict[str, str] | None = None) -> bytes:
    command = [sys.executable, "-c", program]
    return subprocess.run(command, env=environment, check=True, capture_output=True).stdout


def measure_import(name: str) -> Result:
    """Time a new process that imports a module and reads an attribute of it."""
    program = f"import {name.partition('.')[0]}; {name}"
    return {"wall time": time_call(partial(_run_python, program), time.perf_counter)}


def time_wall_clock_step(trial_count: int) -> float:
    problem = Workload().build_problem(6 * trial_count)
    method = AskTellMethod(problem, 0)
    attach_random_trials(method, problem, trial_count)
    time_steps(method, problem, 1)
    return time_call(partial(time_steps, method, problem, 99), time.perf_counter) / 100


def measure_threads(trial_count: int, setting: str) -> Result:
    """Time a step in a new process, because thread limits are read at import."""
    unset_names = THREAD_VARIABLES if setting == "default threads" else ()
    environment = {name: value for name, value in os.environ.items() if name not in unset_names}
    program = f"from benchmarks import timing; print(timing.time_wall_clock_step({trial_count}))"
    return {setting: float(_run_python(program, environment))}
