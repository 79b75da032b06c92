"""The package's warning categories."""


class ImpossibleBudgetWarning(UserWarning):
    """No mixture of points is predicted to meet the budgets."""


class TrialFailedWarning(UserWarning):
    """The evaluation function raised an exception, or returned invalid outcomes."""
