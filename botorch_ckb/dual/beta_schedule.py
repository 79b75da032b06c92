"""The exploration width of `PacedDual`, which decays to 0 over the horizon."""

import math
from dataclasses import dataclass

from botorch_ckb.core.budget_state import BudgetState


@dataclass(frozen=True)
class BetaScheduleConfig:
    """b² = (`initial_width`·remaining fraction)²·(1 + `repeat_weight`·ln(trials / points))."""

    initial_width: float = 1.25
    repeat_weight: float = 2.0


CONFIG = BetaScheduleConfig()


def compute_beta(state: BudgetState) -> float:
    """Return b² for the next trial. Without a horizon, the run is taken to be half complete."""
    remaining_count, history = state.remaining_trial_count, state.history
    fraction = (remaining_count - 1) / state.horizon if remaining_count and state.horizon else 0.5
    # A run that repeats points cannot discover that its model is overconfident.
    inflation = 1 + CONFIG.repeat_weight * math.log(
        len(history) / len(history.points) if len(history) else 1
    )
    return (CONFIG.initial_width * fraction) ** 2 * inflation
