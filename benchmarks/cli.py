"""The command-line options that the benchmark commands share."""

import argparse
import os
from collections.abc import Collection, Sequence
from pathlib import Path

from benchmarks.baselines import BASELINES_PATH
from benchmarks.methods import RELEASED
from benchmarks.page import PAGE_PATH

RESULTS_DIRECTORY = Path(__file__).parent / "results"


def parse_positive_integer(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a positive integer, received {text!r}")
    return int(text)


def build_parser(description: str | None, seed_count: int) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, help="the directory of measured tables")
    parser.add_argument("--seeds", type=parse_positive_integer, default=seed_count)
    parser.add_argument(
        "--jobs", type=parse_positive_integer, default=os.cpu_count(), help="worker processes"
    )
    parser.add_argument(
        "--results",
        type=Path,
        default=RESULTS_DIRECTORY,
        help="the cache of completed runs; delete it after a change to the code",
    )
    parser.add_argument("--publish", action="store_true", help="write the tables into --page")
    parser.add_argument("--page", type=Path, default=PAGE_PATH)
    return parser


def parse_method_options(
    parser: argparse.ArgumentParser, method_names: Collection[str], default: Sequence[str]
) -> argparse.Namespace:
    """Add the options of a command that compares methods, and parse the command line."""
    parser.add_argument(
        "--players", dest="methods", nargs="+", choices=method_names, default=default
    )
    parser.add_argument("--released", type=Path, help="a checkout of the released version")
    parser.add_argument(
        "--baselines",
        type=Path,
        default=BASELINES_PATH,
        help="the stored aggregates of the peers and the released version",
    )
    options = parser.parse_args()
    if RELEASED in options.methods and options.released is None:
        parser.error(f"--players {RELEASED} requires --released DIR")
    return options
