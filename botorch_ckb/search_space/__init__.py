"""Parameters, their normalisation, linear constraints and search spaces."""
