"""Optimisation of the acquisition function: multi-start local search, by column generation."""
