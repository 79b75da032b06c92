"""The benchmark problems by name, and the groups in which they are reported."""

from functools import cache
from pathlib import Path

from benchmarks.problems.base import Problem
from benchmarks.problems.noise import NOISE_PROBLEMS
from benchmarks.problems.synthetic import SYNTHETIC_PROBLEMS
from benchmarks.problems.tables import TABLE_PROBLEM_NAMES, load_table_problem

GROUPS = {
    "regular": ["power4", "gramacy", "hartmann6", "gpu_speech", "reaction"],
    "tuning": ["wave1", "bowl10", "serving"],
    "held out": [
        *("ridge2", "noisy3", "training", "channels20"),
        *("gpu_vision", "long3", "scale4", "wells5"),
    ],
    "cliff": ["stream", "queue"],
    "held-out cliff": ["thrash", "retries"],
    "slack": ["slack_hartmann3", "slack_branin"],
    "noise": ["bernoulli", "lognormal", "poisson", "zero_inflated", "heavy_tailed", "signed"],
    "held-out noise": ["overdispersed", "success_rate", "binary_objective"],
    "tables": ["SS-D", "SS-K", "SS-L", "SS-R"],
    "tuning tables": [
        *("zeus_bert", "zeus_shufflenet", "zeus_speech", "edbo_yield", "storm_latency"),
        *("nmt_so_time", "nmt_zh_size", "nmt_ru_updates"),
    ],
    "held-out tables": [
        *("trimtuner_usd", "trimtuner_time", "nas_flops", "nas_size", "oboe_28", "oboe_375"),
    ],
}
PROBLEM_NAMES = [name for names in GROUPS.values() for name in names]


@cache
def load_problem(name: str, data_directory: str | Path | None = None) -> Problem:
    if name not in PROBLEM_NAMES:
        raise ValueError(f"name: expected one of {PROBLEM_NAMES}, received {name!r}.")
    if name not in TABLE_PROBLEM_NAMES:
        return (SYNTHETIC_PROBLEMS | NOISE_PROBLEMS)[name]
    if data_directory is None:
        raise ValueError(f"data_directory: problem {name!r} reads a table, so pass --data DIR.")
    return load_table_problem(name, Path(data_directory))
