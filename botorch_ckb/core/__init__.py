"""NumPy data types: budgets, the trial history, the budget state and candidate sets."""
