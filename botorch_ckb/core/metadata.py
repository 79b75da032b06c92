"""What is recorded about a trial when it is generated. The key strings are part of format 1."""

from collections.abc import Mapping
from enum import Enum

from botorch_ckb.core.budget import Budget

type TrialMetadata = Mapping[str, float]
"""Values are in the user's units. An attached trial has none."""

OBJECTIVE_STD_KEY = "objective_std"
"""The objective's posterior standard deviation. Only trials chosen by a model have it."""


class BudgetField(Enum):
    """A value that is recorded for each budget."""

    MULTIPLIER = "price"
    ESTIMATE = "estimate"
    """The exploration rule's estimate of the cost."""
    FORECAST = "forecast"
    """The cost's posterior mean."""
    INFEASIBLE_BOUND = "impossible"
    """The bound for which an `ImpossibleBudgetWarning` was issued."""

    def get_key(self, budget: Budget) -> str:
        # The key omits the bound, so that metadata still applies after the bound changes.
        return f"{self.value}:{budget.label}{budget.side}"

    def parse_key(self, key: str) -> tuple[str, str] | None:
        """Return the budget's label and side, or None if `key` belongs to another field."""
        field, _, budget = key.partition(":")
        return (budget[:-2], budget[-2:]) if field == self.value else None


def get_context_key(parameter_name: str) -> str:
    """Return the key whose value is 1 if the parameter was fixed as a context."""
    return f"context:{parameter_name}"
