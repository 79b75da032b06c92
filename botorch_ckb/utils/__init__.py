"""Array helpers, validation, seeding and executors, with no knowledge of budgets or models."""
