"""The budget status table."""

import numpy as np
import pandas as pd

from botorch_ckb.analysis.accounting import compute_mean_weights, compute_running_means
from botorch_ckb.analysis.projection import project_budgets
from botorch_ckb.generation.forecast import compute_budget_state
from botorch_ckb.generation.study import Study
from botorch_ckb.generation.surrogates import fit_reference_surrogates


def build_status_table(study: Study) -> pd.DataFrame:
    state = compute_budget_state(study, fit_reference_surrogates(study))
    budgets, trial_weight = state.budgets, study.history.trial_weight
    projection = project_budgets(study, state)
    mean_weights = compute_mean_weights(study.history, budgets)
    slack_per_trial = -state.cumulative_violation / (state.remaining_trial_count or np.nan)
    return pd.DataFrame(
        {
            "side": [budget.side for budget in budgets],
            "bound": budgets.bounds,
            "mean": compute_running_means(state)[-1] if len(study.history) else np.nan,
            "counted": trial_weight @ state.is_reported,
            "pending": trial_weight @ state.is_pending,
            "missing": trial_weight @ ~(state.is_reported | state.is_pending),
            "left": state.remaining_trial_count if state.horizon else np.nan,
            "allowance": budgets.to_costs(slack_per_trial / mean_weights),
            "price": projection.multipliers * mean_weights,
            "chance": projection.probability,
        },
        index=pd.Index([budget.label for budget in budgets], name="budget"),
    )
