"""The selection step, which the optimiser, the Ax strategy and `DualCallback` share."""

from dataclasses import dataclass, replace

from botorch_ckb.core.budget_state import BudgetState
from botorch_ckb.core.candidates import CandidateSet, DualSolution
from botorch_ckb.core.metadata import OBJECTIVE_STD_KEY, BudgetField, TrialMetadata
from botorch_ckb.dual.base import DualRule
from botorch_ckb.generation.feasibility import has_feasible_mixture, select_restoration_candidate
from botorch_ckb.generation.study import TrialInputs
from botorch_ckb.generation.trust_region import compute_trust_region_mask
from botorch_ckb.utils.arrays import FloatArray


@dataclass(frozen=True)
class Selection:
    """`is_infeasible` is True if no candidate, and no mixture, plausibly meets the budgets."""

    index: int
    metadata: TrialMetadata
    is_infeasible: bool


def solve_dual(rule: DualRule, state: BudgetState, candidates: CandidateSet) -> DualSolution:
    return rule.plan(state, _apply_trust_region(rule, state, candidates))


def _apply_trust_region(
    rule: DualRule, state: BudgetState, candidates: CandidateSet
) -> CandidateSet:
    if not rule.paces:
        return candidates
    return replace(candidates, is_in_trust_region=compute_trust_region_mask(state, candidates))


def select_candidate(
    rule: DualRule, state: BudgetState, inputs: TrialInputs, candidates: CandidateSet
) -> Selection:
    """Apply the dual rule, or feasibility restoration while no mixture meets the budgets."""
    candidates = _apply_trust_region(rule, state, candidates)
    solution = rule.plan(state, candidates)
    index, is_infeasible = solution.selected_index, False
    if not has_feasible_mixture(candidates, candidates.constraints.mean):
        restoration_index = select_restoration_candidate(state, inputs, candidates)
        is_infeasible = restoration_index is None
        if restoration_index is not None and rule.paces:
            index = restoration_index
    metadata = _build_trial_metadata(state, candidates, index, solution.multipliers)
    return Selection(index, metadata, is_infeasible)


def _build_trial_metadata(
    state: BudgetState, candidates: CandidateSet, index: int, multipliers: FloatArray
) -> TrialMetadata:
    budgets = state.budgets
    values_by_field = {
        BudgetField.MULTIPLIER: multipliers,
        BudgetField.ESTIMATE: budgets.to_costs(candidates.constraint_estimates[index]),
        BudgetField.FORECAST: budgets.to_costs(candidates.constraints.mean[index]),
    }
    return {OBJECTIVE_STD_KEY: float(candidates.objective.std[index])} | {
        field.get_key(budget): float(values[j])
        for j, budget in enumerate(budgets)
        for field, values in values_by_field.items()
    }
