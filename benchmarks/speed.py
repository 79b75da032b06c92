"""Times a step against the peers and across problem sizes, as the median of --seeds runs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product

import pandas as pd

from benchmarks import cli, timing
from benchmarks.formatting import format_count, format_number, format_ratio, format_table
from benchmarks.jobs import Result, run_jobs
from benchmarks.page import report_tables, to_marker_name


@dataclass(frozen=True)
class SpeedTable:
    """Cases with the same row label share a row.

    Attributes:
        cases: The arguments of each call to `measure_case`.
        row_format: Formats a case's arguments as its row label.
        measures_memory: Whether each case needs its own process, for its peak memory.
    """

    measure_case: Callable[..., Result]
    cases: Sequence[tuple]
    row_header: str
    row_format: str = "{}"
    measures_memory: bool = False


TABLES = {
    "peers": SpeedTable(
        timing.measure_peer, list(product((100, 500), timing.INTERFACES)), "trials"
    ),
    "sizes": SpeedTable(
        timing.measure_workload,
        [
            (name, interface)
            for name, interface in product(timing.WORKLOADS, ("ask-tell", "Client"))
            if interface == "ask-tell" or name not in ("300 dimensions", "50 budgets")
        ],
        "case",
    ),
    "acquisition": SpeedTable(
        timing.measure_acquisition,
        list(
            product(
                (
                    *timing.ACQUISITION_CLASSES,
                    "UpperConfidenceBound",
                    "qLogNoisyExpectedImprovement",
                ),
                ("base", "500 trials", "30 dimensions", "5 budgets"),
            )
        ),
        "class",
        "`{}`",
    ),
    "long_runs": SpeedTable(
        timing.measure_long_run,
        [("100 arms", 10_000), ("6-D box", 5_000)],
        "space",
        measures_memory=True,
    ),
    "pooling": SpeedTable(
        timing.measure_clustering, [("clustered", 1_500), ("exact", 1_500)], "GP"
    ),
    "large_spaces": SpeedTable(
        timing.measure_large_space,
        [(100_000, "ask-tell"), (1_000_000, "ask-tell"), (10**9, "Client")],
        "space",
        "{:,} points, {}",
        measures_memory=True,
    ),
    "calls": SpeedTable(
        timing.measure_calls,
        [("ask-tell", 100), ("ask-tell", 10_000), ("Client", 100)],
        "source",
        "{}, {:,} trials",
    ),
    "imports": SpeedTable(
        timing.measure_import,
        [("botorch",), ("botorch_ckb",), ("botorch_ckb.register_with_ax",)],
        "name",
        "`{}`",
    ),
    "threads": SpeedTable(
        timing.measure_threads,
        list(product((100, 500), ("one thread", "default threads"))),
        "trials",
    ),
}
# Each ratio column of the peers table, with its numerator and denominator.
RATIO_COLUMNS = {
    "Optuna / ask-tell": ("Optuna", "ask-tell"),
    "Ax default / Client": ("Ax default", "Client"),
}


def run_job(name: str, repetition: int, *case: object) -> Result:
    return TABLES[name].measure_case(*case)


def format_speed_table(table: SpeedTable, results: Mapping[tuple, Result]) -> str:
    labels = [table.row_format.format(*case) for _, _, *case in results]
    runs = pd.DataFrame(list(results.values()), labels).drop(columns="seconds")
    rows = []
    for label, row_runs in runs.groupby(level=0, sort=False):
        medians = row_runs.astype(float).median()
        row = {table.row_header: label, **medians.map(format_number)}
        for column, values in row_runs.select_dtypes(bool).items():
            row[column] = format_count(values.sum(), len(values))
        for column, (numerator, denominator) in RATIO_COLUMNS.items():
            if numerator in medians:
                row[column] = format_ratio(medians[numerator] / medians[denominator])
        rows.append(row)
    return format_table(rows)


def main() -> None:
    parser = cli.build_parser(__doc__, seed_count=1)
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=list(TABLES))
    options = parser.parse_args()
    for name in options.tables:
        table = TABLES[name]
        # Repetitions are the outer loop, so that a period of load does not affect one case alone.
        job_specs = [(name, i, *case) for i in range(options.seeds) for case in table.cases]
        results = run_jobs(
            run_job,
            job_specs,
            options.results / "speed",
            options.jobs,
            isolate_jobs=table.measures_memory,
        )
        note = f"The median of {options.seeds} runs." if options.seeds > 1 else "One run."
        tables = {to_marker_name("speed", name): f"{format_speed_table(table, results)}\n\n{note}"}
        report_tables(tables, options.page if options.publish else None)


if __name__ == "__main__":
    main()
