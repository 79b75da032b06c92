"""Registers the acquisition functions with BoTorch, so that Ax's modular generator builds them."""

from collections.abc import Sequence
from typing import Any

from botorch.acquisition.input_constructors import acqf_input_constructor
from botorch.acquisition.objective import MCAcquisitionObjective, PosteriorTransform
from botorch.exceptions import UnsupportedError
from botorch.models.model import Model
from torch import Tensor

from botorch_ckb.acquisition.exploration import EXPLORATION_RULES
from botorch_ckb.core.budget import Budget


@acqf_input_constructor(*EXPLORATION_RULES.values())
def construct_inputs(
    model: Model,
    *,
    dual: Tensor | Sequence[float] = (),
    budgets: Sequence[Budget] | None = None,
    beta: float = 1.0,
    seed: int | None = None,
    # BoTorch silently drops the next four unless they are named here.
    constraints_tuple: tuple[Tensor, Tensor] | None = None,
    posterior_transform: PosteriorTransform | None = None,
    objective: MCAcquisitionObjective | None = None,
    X_pending: Tensor | None = None,
) -> dict[str, Any]:
    """Budgets default to the rows of `constraints_tuple`, (A, b) for A·y ≤ b."""
    if X_pending is not None and len(X_pending):
        raise UnsupportedError(
            f"X_pending: expected none, received {len(X_pending)} points. "
            "Use ckb_generation_strategy for parallel trials."
        )
    if budgets is None:
        rows = zip(*constraints_tuple, strict=True) if constraints_tuple else ()
        budgets = [_build_budget(weights, float(bound)) for weights, bound in rows]
    inputs = {"model": model, "budgets": budgets, "dual": dual, "beta": beta, "seed": seed}
    scalarization = objective if posterior_transform is None else posterior_transform
    if scalarization is not None:
        index, weight = _get_single_output(getattr(scalarization, "weights", None), "the objective")
        inputs |= {"objective": index, "maximize": weight > 0}
    return inputs


def _build_budget(weights: Tensor, bound: float) -> Budget:
    index, weight = _get_single_output(weights, "each constraint")
    return (
        Budget(index, upper=bound / weight) if weight > 0 else Budget(index, lower=bound / weight)
    )


def _get_single_output(weights: Tensor | None, name: str) -> tuple[int, float]:
    if weights is None or weights.count_nonzero() != 1:
        raise UnsupportedError(
            f"Expected {name} to weight exactly one output, received weights {weights}. "
            "Use ckb_generation_strategy for weighted sums."
        )
    index = int(weights.abs().argmax())
    return index, float(weights[index])
