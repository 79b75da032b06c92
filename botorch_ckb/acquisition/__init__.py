"""BoTorch acquisition functions for the Lagrangian f_t − Σ φ_j·g_t,j."""

from botorch_ckb.acquisition import input_constructors  # noqa: F401  (registers on import)
from botorch_ckb.acquisition.exploration import (
    LagrangianRandomizedUCB,
    LagrangianThompsonSampling,
    LagrangianUCB,
)
from botorch_ckb.acquisition.lagrangian import LagrangianAcquisition

__all__ = [
    "LagrangianAcquisition",
    "LagrangianRandomizedUCB",
    "LagrangianThompsonSampling",
    "LagrangianUCB",
]
