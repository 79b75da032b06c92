"""Surrogate models of single outcomes, in torch. Nothing here depends on budgets."""
