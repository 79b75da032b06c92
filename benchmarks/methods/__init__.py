"""The optimisation methods, by their value for `--players`."""

from collections.abc import Callable
from functools import partial
from typing import Any

from benchmarks.methods.ask_tell import AskTellMethod
from benchmarks.methods.base import Method
from benchmarks.methods.random_search import RandomSearch
from benchmarks.problems.base import Problem

# Ax and Optuna take seconds to import, so they are imported on first use.
lazy from benchmarks.methods.ax_client import AxDefaultMethod, ClientMethod
lazy from benchmarks.methods.callback import CallbackMethod
lazy from benchmarks.methods.optuna_gp import OptunaMethod

EXPLORATION_RULES = ("ucb", "ts", "rand")
RELEASED = "released"


def _build_client_method(problem: Problem, seed: int, **options: Any) -> Method:
    return ClientMethod(problem, seed, **options)


METHODS: dict[str, Callable[[Problem, int], Method]] = {
    **{
        f"{exploration}-{dual}": partial(_build_client_method, exploration=exploration, dual=dual)
        for dual in ("paced", "paper")
        for exploration in EXPLORATION_RULES
    },
    **{
        f"{exploration}-ask-tell": partial(AskTellMethod, exploration=exploration)
        for exploration in EXPLORATION_RULES
    },
    "callback": lambda problem, seed: CallbackMethod(problem, seed),
    RELEASED: AskTellMethod,  # its worker processes import the released package
    "optuna": lambda problem, seed: OptunaMethod(problem, seed),
    "ax": lambda problem, seed: AxDefaultMethod(problem, seed),
    "random": RandomSearch,
}
