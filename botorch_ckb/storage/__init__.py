"""The stored formats, the optimiser's file, and the migration of Ax databases."""
