"""Rules that set the Lagrange multipliers φ and select a candidate."""
