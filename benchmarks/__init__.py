"""Benchmark problems, methods and scoring. Run a command with `python -m benchmarks.<name>`."""
