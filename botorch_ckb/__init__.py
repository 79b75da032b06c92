"""Bayesian optimisation with budgets on the run's mean, for BoTorch and Ax."""

from botorch_ckb.acquisition import (
    LagrangianAcquisition,
    LagrangianRandomizedUCB,
    LagrangianThompsonSampling,
    LagrangianUCB,
)
from botorch_ckb.analysis.results import Point, Prediction, Recommendation
from botorch_ckb.callback import DualCallback
from botorch_ckb.core.budget import Budget
from botorch_ckb.core.budget_state import BudgetState
from botorch_ckb.core.candidates import CandidateSet, DualSolution
from botorch_ckb.dual.base import DualRule
from botorch_ckb.dual.pacing import PacedDual
from botorch_ckb.dual.subgradient import PaperDual
from botorch_ckb.exceptions import ImpossibleBudgetWarning, TrialFailedWarning
from botorch_ckb.optimizer import CKBOptimizer

# Ax, pandas and Plotly take seconds to import, so these names are imported on first use.
lazy from botorch_ckb.ax.analysis import BudgetAnalysis
lazy from botorch_ckb.ax.generation_strategy import ckb_generation_strategy, register_with_ax
lazy from botorch_ckb.reporting import budget_figures, budget_status, recommend
lazy from botorch_ckb.storage.database import upgrade_database

__all__ = [
    "Budget",
    "BudgetAnalysis",
    "BudgetState",
    "CKBOptimizer",
    "CandidateSet",
    "DualCallback",
    "DualRule",
    "DualSolution",
    "ImpossibleBudgetWarning",
    "LagrangianAcquisition",
    "LagrangianRandomizedUCB",
    "LagrangianThompsonSampling",
    "LagrangianUCB",
    "PacedDual",
    "PaperDual",
    "Point",
    "Prediction",
    "Recommendation",
    "TrialFailedWarning",
    "budget_figures",
    "budget_status",
    "ckb_generation_strategy",
    "recommend",
    "register_with_ax",
    "upgrade_database",
]
