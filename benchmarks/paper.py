"""Runs the three evaluations of Zhou and Ji, and one case whose budget binds."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from gpytorch.kernels import Kernel, ScaleKernel
from scipy.optimize import linprog
lazy from matplotlib.figure import Figure

import botorch_ckb as ckb
from benchmarks import cli
from benchmarks.formatting import format_count, format_number, format_table
from benchmarks.jobs import Result, run_jobs
from benchmarks.page import report_tables
from benchmarks.problems.bandits import EMPIRICAL_BANDITS, SYNTHETIC_BANDITS
from benchmarks.problems.base import Array

type Curves = dict[str, Array]
"""The arrays `t`, `regret` and `violation`, with one row for each seed."""

METHOD_NAMES = ["ucb-paper", "ts-paper", "rand-paper", "ucb-paced"]
CHECKPOINT_COUNT = 200


class PrecomputedKernel(Kernel):
    """A given covariance between arms, whose inputs are evenly spaced in [0, 1]."""

    def __init__(self, covariance: Array) -> None:
        super().__init__()
        self.register_buffer("covariance", torch.tensor(covariance))

    def forward(
        self, x1: torch.Tensor, x2: torch.Tensor, diag: bool = False, **_: Any
    ) -> torch.Tensor:
        i, j = ((x[..., 0] * (len(self.covariance) - 1)).round().long() for x in (x1, x2))
        return self.covariance[i, j] if diag else self.covariance[i[:, None], j]


def run_job(data_directory: Path | None, case: str, method: str, horizon: int, seed: int) -> Result:
    build_bandit = (SYNTHETIC_BANDITS | EMPIRICAL_BANDITS)[case]
    bandit = build_bandit(np.random.default_rng(seed), data_directory)
    exploration, dual = method.split("-")
    f, g = bandit.means[:, 0], bandit.bound - bandit.means[:, 1]
    # The theoretical β assumes a kernel of variance 1, so outcomes are scaled to match.
    scale = f.std()
    noise_std = np.std([bandit.pull_arm(arm)[0] - f[arm] for arm in list(range(len(f))) * 50])
    paper_rule = ckb.PaperDual(
        width="theory",
        objective_limit=np.abs(f).max() / scale,
        noise_scale=noise_std / scale,
        second_moment=bandit.second_moment and bandit.second_moment / scale**2,
    )
    optimizer = ckb.CKBOptimizer(
        choices=torch.arange(len(f), dtype=torch.double)[:, None],
        budgets=[ckb.Budget(1, lower=bandit.bound / scale)],
        horizon=horizon,
        exploration=exploration,
        dual=paper_rule if dual == "paper" else dual,
        kernel=ScaleKernel(PrecomputedKernel(bandit.covariance)),
        seed=seed,
    )
    optimizer.optimize(lambda X: bandit.pull_arm(int(X)) / scale, progress=False)
    arms = optimizer.X[:, 0].long().numpy()
    optimal_value = -linprog(-f, [g], [0], [np.ones(len(f))], [1]).fun
    t = np.unique(np.geomspace(1, horizon, CHECKPOINT_COUNT).round().astype(int))
    curves = {"regret": (optimal_value - f[arms]).cumsum(), "violation": g[arms].cumsum().clip(0)}
    return {"t": t.tolist()} | {
        name: (curve[t - 1] / np.abs(f).max()).tolist() for name, curve in curves.items()
    }


def plot_curves(curves_by_case: dict[str, dict[str, Curves]], path: Path) -> None:
    figure = Figure(figsize=(9, 2.1 * len(curves_by_case)), layout="constrained")
    grid = figure.subplots(len(curves_by_case), 2)
    for (case, curves_by_method), row in zip(curves_by_case.items(), grid, strict=True):
        for axes, name in zip(row, ("regret", "violation"), strict=True):
            for method, curves in curves_by_method.items():
                t, values = curves["t"][0], curves[name]
                axes.plot(t, values.mean(0), label=method)
                axes.fill_between(t, values.min(0), values.max(0), alpha=0.15)
            axes.set(title=case, xlabel="t", ylabel=f"{name} / B")
        row[1].set_xscale("log")
    grid[0, 1].legend()
    figure.savefig(path, dpi=80)


def format_summary(curves: Curves) -> str:
    """Give the final regret, its fitted exponent in t, and the runs that end with no violation."""
    t, regret, violations = curves["t"][0], curves["regret"].mean(0), curves["violation"][:, -1]
    cells = [format_number(regret[-1]), format_count((violations == 0).sum(), len(violations))]
    if (is_fitted := (t >= t[-1] / 10) & (regret > 0)).sum() > 2:
        exponent, _ = np.polyfit(np.log(t[is_fitted]), np.log(regret[is_fitted]), 1)
        cells.insert(1, f"t^{exponent:.2f}")
    return ", ".join(cells)


def main() -> None:
    parser, parse_count = cli.build_parser(__doc__, seed_count=2), cli.parse_positive_integer
    parser.add_argument("--trials", type=parse_count, default=10_000, help="for synthetic cases")
    parser.add_argument("--table-trials", type=parse_count, default=3_000, help="for recorded data")
    parser.add_argument("--plot", type=Path, help="the default is in --results, or beside --page")
    options = parser.parse_args()
    if options.publish and options.data is None:
        parser.error("--publish requires --data")
    horizons = dict.fromkeys(SYNTHETIC_BANDITS, options.trials)
    horizons |= dict.fromkeys(EMPIRICAL_BANDITS if options.data else (), options.table_trials)
    seeds = range(options.seeds)
    job_specs = [
        (case, method, horizon, seed)
        for seed in seeds
        for case, horizon in horizons.items()
        for method in METHOD_NAMES
    ]
    results = run_jobs(
        partial(run_job, options.data), job_specs, options.results / "paper", options.jobs
    )
    curves_by_case = {
        case.replace(":", "/"): {
            method: {
                name: np.array([results[case, method, horizon, seed][name] for seed in seeds])
                for name in ("t", "regret", "violation")
            }
            for method in METHOD_NAMES
        }
        for case, horizon in horizons.items()
    }
    plot_directory = options.page.parent if options.publish else options.results
    plot_curves(curves_by_case, options.plot or plot_directory / "paper.png")
    rows = [
        {"case": case, "trials": f"{horizon:,}"}
        | {f"`{method}`": format_summary(curves) for method, curves in by_method.items()}
        for (case, by_method), horizon in zip(
            curves_by_case.items(), horizons.values(), strict=True
        )
    ]
    report_tables({"paper": format_table(rows)}, options.page if options.publish else None)


if __name__ == "__main__":
    main()
