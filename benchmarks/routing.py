"""Routes recorded LLM requests under a dollar budget, and reports regret and spend."""

import itertools
import time
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

import botorch_ckb as ckb
from benchmarks import cli
from benchmarks.baselines import join_baselines, update_baselines
from benchmarks.formatting import format_count, format_table
from benchmarks.jobs import Result, run_jobs
from benchmarks.methods import EXPLORATION_RULES, RELEASED
from benchmarks.page import report_tables
from benchmarks.problems.routing import ARMS, BOUNDS, Requests, load_requests

METHOD_OPTIONS = {f"{rule}-ask-tell": {"exploration": rule} for rule in EXPLORATION_RULES} | {
    RELEASED: {}
}
BASELINE_LABELS = {RELEASED: "released", "paretobandit": "ParetoBandit"}


def route_requests(requests: Requests, bound: float, seed: int, **options: Any) -> Result:
    """Run `CKBOptimizer` with `options` on (arm, label) rows, with the label as the context."""
    choices = itertools.product(range(len(ARMS)), range(requests.labels.max() + 1))
    optimizer = ckb.CKBOptimizer(
        choices=torch.tensor(list(choices), dtype=torch.double),
        categorical=[0, 1],
        budgets=[ckb.Budget(1, upper=bound)],
        **{"horizon": len(requests.labels), **options},
        seed=seed,
    )
    start_time = time.process_time()
    for label, rewards, costs in zip(
        requests.labels, requests.rewards, requests.costs, strict=True
    ):
        X = optimizer.ask(context={1: float(label)})
        arm = int(X[0, 0])
        optimizer.tell(X, torch.tensor([[rewards[arm], costs[arm]]], dtype=torch.double))
    milliseconds = 1000 * (time.process_time() - start_time) / len(requests.labels)
    mean_reward, mean_cost = optimizer.Y.mean(0).tolist()
    return {
        "regret": requests.compute_optimal_reward(bound) - mean_reward,
        "spend_ratio": mean_cost / bound,
        "milliseconds": milliseconds,
        "arm_counts": np.bincount(optimizer.X[:, 0].long(), minlength=len(ARMS)).tolist(),
    }


def run_job(
    data_directory: Path, method: str, bound: float, request_count: int | None, seed: int
) -> Result:
    requests = load_requests(data_directory, seed, request_count)
    return route_requests(requests, bound, seed, **METHOD_OPTIONS[method])


def get_problem_name(bound: float) -> str:
    return f"routing_{bound}"


def aggregate_results(results: dict[tuple, Result]) -> pd.DataFrame:
    """The column `mean_loss` holds the regret, in units of reward."""
    runs = pd.DataFrame(
        {"problem": get_problem_name(bound), "method": method, **result}
        for (method, bound, *_), result in results.items()
    )
    return runs.groupby(["problem", "method"]).agg(
        mean_loss=("regret", "mean"),
        within_budget_count=("spend_ratio", lambda ratios: (ratios <= 1).sum()),
        run_count=("regret", "size"),
        max_spend_ratio=("spend_ratio", "max"),
        step_milliseconds=("milliseconds", "median"),
    )


def format_routing_table(aggregates: pd.DataFrame, methods: list[str]) -> str:
    labels = {m: f"`{m}`" for m in methods if m not in BASELINE_LABELS} | BASELINE_LABELS
    rows = []
    for bound, (method, label) in itertools.product(BOUNDS, labels.items()):
        if (key := (get_problem_name(bound), method)) in aggregates.index:
            row = aggregates.loc[key]
            rows.append(
                {
                    "bound, dollars a request": str(bound),
                    "method": label,
                    "runs": f"{row.run_count:.0f}",
                    "regret": f"{row.mean_loss:.2g}".replace("-", "−"),
                    "within budget": format_count(row.within_budget_count, row.run_count),
                    "highest spend / budget": f"{row.max_spend_ratio:.2f}",
                    "ms a request": f"{row.step_milliseconds:.3g}",
                }
            )
    return format_table(rows)


def main() -> None:
    parser = cli.build_parser(__doc__, seed_count=20)
    parser.add_argument(
        "--requests", type=cli.parse_positive_integer, help="shorten each run to this many requests"
    )
    options = cli.parse_method_options(parser, METHOD_OPTIONS, default=["ucb-ask-tell"])
    if options.data is None:
        parser.error("--data is required")
    if options.publish and options.requests:
        parser.error("--publish requires full runs, so omit --requests")
    results = {}
    for method in options.methods:
        results |= run_jobs(
            partial(run_job, options.data),
            list(itertools.product([method], BOUNDS, [options.requests], range(options.seeds))),
            options.results / "routing",
            options.jobs,
            checkout_directory=options.released if method == RELEASED else None,
        )
    aggregates = aggregate_results(results)
    if options.publish:
        update_baselines(aggregates, options.baselines)
    if not options.requests:
        aggregates = join_baselines(aggregates, options.baselines)
    # A run of the released version alone must not remove this version's rows from the page.
    is_published = options.publish and options.methods != [RELEASED]
    table = format_routing_table(aggregates, options.methods)
    report_tables({"routing": table}, options.page if is_published else None)


if __name__ == "__main__":
    main()
