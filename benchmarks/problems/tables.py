"""Problems that look up measured outcomes in a table of the data directory."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.problems.base import Array, GaussianNoise, NoiseModel, Parameter, Problem

RELATIVE_NOISE_STD = 0.02


def sample_relative_noise(means: Array, rng: np.random.Generator) -> Array:
    return means * (1 + RELATIVE_NOISE_STD * rng.normal(size=len(means)))


def _encode_inputs(inputs: pd.DataFrame) -> tuple[list[Parameter], Array]:
    """Return the parameters and the `n x d` rows. A text column is unordered, and coded from 0."""
    parameters, columns = [], []
    for _, column in inputs.items():
        is_ordered = pd.api.types.is_numeric_dtype(column)
        values = column.to_numpy(float) if is_ordered else pd.factorize(column, sort=True)[0]
        parameters.append(Parameter(np.unique(values).tolist(), is_ordered))
        columns.append(values)
    return parameters, np.column_stack(columns).astype(float)


def _build_lookup_problem(table: pd.DataFrame, bound: float, noise_model: NoiseModel) -> Problem:
    """The last two columns of `table` are the objective and the cost. The others are inputs."""
    parameters, rows = _encode_inputs(table.iloc[:, :-2])
    outcomes = dict(zip(map(tuple, rows), table.iloc[:, -2:].to_numpy(float), strict=True))

    def compute_means(points: Array) -> Array:
        return np.array([outcomes[tuple(point)] for point in points])

    return Problem(parameters, compute_means, [bound], noise_model, choices=rows)


def build_grid_problem(table: pd.DataFrame, bound: float, noise_stds: Sequence[float]) -> Problem:
    """Build a problem from a full grid, which methods search as a product of its parameters."""
    return replace(_build_lookup_problem(table, bound, GaussianNoise(noise_stds)), choices=None)


def build_table_problem(table: pd.DataFrame) -> Problem:
    """Build a problem with a binding bound from input columns, an objective and a cost.

    Rows with equal inputs are averaged, and constant inputs are dropped. If a fraction q of the
    rows costs less than the best row, the bound is the cost's q/2 quantile.
    """
    *inputs, objective, cost = table.columns
    inputs = [name for name in inputs if table[name].nunique() > 1]
    table = table.groupby(inputs, as_index=False)[[objective, cost]].mean()
    best_row_cost = table.loc[table[objective] == table[objective].max(), cost].min()
    bound = table[cost].quantile((table[cost] < best_row_cost).mean() / 2)
    return _build_lookup_problem(table, float(bound), sample_relative_noise)


def read_zeus(directory: Path, gpu: str, network: str) -> pd.DataFrame:
    table = pd.read_csv(directory / "zeus" / f"summary_power_{gpu}.csv")
    table = table[table.network == network].assign(speed=3600 / table.time_per_epoch)
    return table[["batch_size", "power_limit", "speed", "average_power"]]


def read_edbo(directory: Path) -> pd.DataFrame:
    return pd.read_csv(directory / "edbo" / "experiments_yield_and_cost.csv", index_col=0)


def read_moot(directory: Path, path: str) -> pd.DataFrame:
    """An objective whose name ends in "-" is minimised, so it is negated."""
    table = pd.read_csv(directory / path)
    if (objective := table.columns[-2]).endswith("-"):
        table[objective] *= -1
    return table


def read_hpo_nmt(directory: Path, corpus: str, cost: str) -> pd.DataFrame:
    table = pd.read_csv(directory / "hpo_nmt" / "hpo_nmt.csv")
    return table.loc[table.corpus == corpus, [*table.columns[1:7], "bleu", cost]]


def read_trimtuner(directory: Path, cost: str) -> pd.DataFrame:
    table = pd.read_csv(directory / "trimtuner" / "trimtuner.csv")
    return table[[*table.columns[1:7], "accuracy", cost]]


def read_nas_macro(directory: Path, cost: str) -> pd.DataFrame:
    table = pd.read_csv(directory / "nas_macro" / "nas_macro.csv")
    return table[[*table.columns[:8], "accuracy1", cost]]


def read_oboe(directory: Path, dataset_id: int) -> pd.DataFrame:
    """An inactive conditional parameter is −1 if it is numeric, and otherwise its own category."""
    table = pd.read_csv(directory / "oboe" / "oboe.csv")
    table = table[table.dataset_id == dataset_id].drop(columns=["dataset_id", "config"])
    table["balanced_error"] *= -1
    numeric_columns = table.select_dtypes("number").columns
    return table.fillna({name: -1 if name in numeric_columns else "" for name in table.columns})


# Each entry is a reader, the bound, and the noise's standard deviations.
_GRIDS = {
    "gpu_speech": (partial(read_zeus, gpu="v100", network="deepspeech2"), 125, [0.01, 3]),
    "gpu_vision": (partial(read_zeus, gpu="v100", network="resnet50"), 140, [0.02, 4]),
    "reaction": (read_edbo, 0.05, [2, 0]),
    "stream": (partial(read_moot, path="storm/SS-E.csv"), 100, [1000, 2]),
}
_TABLE_READERS: dict[str, Callable[[Path], pd.DataFrame]] = {
    **{f"SS-{letter}": partial(read_moot, path=f"moot/SS-{letter}.csv") for letter in "DKLR"},
    "zeus_bert": partial(read_zeus, gpu="rtx6000", network="bert_base_uncased"),
    "zeus_shufflenet": partial(read_zeus, gpu="rtx6000", network="shufflenetv2"),
    "zeus_speech": partial(read_zeus, gpu="p100", network="deepspeech2"),
    "edbo_yield": read_edbo,
    "storm_latency": partial(read_moot, path="storm/SS-E.csv"),
    "nmt_so_time": partial(read_hpo_nmt, corpus="so-en", cost="decode_gpu_time"),
    "nmt_zh_size": partial(read_hpo_nmt, corpus="zh-en", cost="num_params"),
    "nmt_ru_updates": partial(read_hpo_nmt, corpus="ru-en", cost="num_updates"),
    "trimtuner_usd": partial(read_trimtuner, cost="usd"),
    "trimtuner_time": partial(read_trimtuner, cost="seconds"),
    "nas_flops": partial(read_nas_macro, cost="flops"),
    "nas_size": partial(read_nas_macro, cost="params"),
    "oboe_28": partial(read_oboe, dataset_id=28),
    "oboe_375": partial(read_oboe, dataset_id=375),
}
TABLE_PROBLEM_NAMES = (*_GRIDS, *_TABLE_READERS)


def load_table_problem(name: str, data_directory: Path) -> Problem:
    if name in _GRIDS:
        read_table, bound, noise_stds = _GRIDS[name]
        return build_grid_problem(read_table(data_directory), bound, noise_stds)
    return build_table_problem(_TABLE_READERS[name](data_directory))
