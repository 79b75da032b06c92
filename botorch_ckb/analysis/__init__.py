"""Reports on a study: the budget status, recommendations and figures."""
