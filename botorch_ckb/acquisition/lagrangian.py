"""The base class of the exploration rules."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from itertools import chain

import torch
from botorch.acquisition import AcquisitionFunction
from botorch.exceptions import UnsupportedError
from botorch.models.model import Model
from botorch.utils.transforms import t_batch_mode_transform
from torch import Tensor

from botorch_ckb.core.budget import Budget, to_constraint_values, validate_budgets
from botorch_ckb.core.candidates import compute_lagrangian, split_outcomes
from botorch_ckb.models.links import MAX_EXPONENT, Marginals
from botorch_ckb.models.predictions import predict_marginals
from botorch_ckb.utils.random import fork_torch_rng
from botorch_ckb.utils.validation import validate_array


class LagrangianAcquisition(AcquisitionFunction, ABC):
    """f_t(x) − Σ φ_j·g_t,j(x), where a subclass defines the estimates f_t and g_t.

    g is cost − bound for an upper bound and bound − cost for a lower one. Build one instance for
    each round. To add an exploration rule, implement `estimate`, and `draw` if it is random.

    Args:
        model: A fitted model, with the objective and the costs among its outputs.
        budgets: The budgets, each naming an output.
        dual: The Lagrange multipliers φ, one non-negative entry for each budget, in objective
            units per cost unit.
        beta: b², where b is the exploration width in standard deviations.
        clip: Limits on |f_t| and on each |g_t,j|, in that order. None by default.
        objective: The output that holds the objective.
        maximize: If False, f is minus that output.
        seed: Fixes a random rule's draw. By default it comes from torch's global generator.
        arms: The only points that will be evaluated, `n x d`. With them, Thompson sampling can
            draw from any model.

    Example:
        >>> class Greedy(LagrangianAcquisition):
        ...     def estimate(self, X, mean, std):
        ...         return mean
    """

    dual: Tensor
    output_signs: Tensor
    output_offsets: Tensor
    optimism: Tensor
    clip: Tensor

    def __init__(
        self,
        model: Model,
        budgets: Sequence[Budget],
        dual: Tensor | Sequence[float] | float,
        beta: float = 1.0,
        *,
        clip: Tensor | Sequence[float] | None = None,
        objective: int = 0,
        maximize: bool = True,
        seed: int | None = None,
        arms: Tensor | None = None,
    ) -> None:
        super().__init__(model)
        self.budgets = validate_budgets(budgets, objective)
        self.budgets.validate_column_count(model.num_outputs, "the model")
        if not 0 <= objective < model.num_outputs:
            raise ValueError(
                f"objective: expected an output below {model.num_outputs}, received {objective}."
            )
        if any(budget.weight is not None for budget in self.budgets):
            raise UnsupportedError(
                "A weighted budget needs a model of weight·(cost − bound): give the model that "
                "output and bound it by 0, or use CKBOptimizer."
            )
        budget_count = len(self.budgets)
        dual = torch.atleast_1d(torch.as_tensor(dual, dtype=torch.double))
        multipliers = validate_array("dual", dual, (budget_count,))
        if (multipliers < 0).any():
            raise ValueError(f"dual: expected no negative entry, received {multipliers.tolist()}.")
        if not 0 <= beta < math.inf:
            raise ValueError(f"beta: expected a finite number of at least 0, received {beta}.")
        limits = torch.as_tensor(
            [math.inf] * (1 + budget_count) if clip is None else clip, dtype=torch.double
        )
        if limits.shape != (1 + budget_count,) or not (limits > 0).all():
            raise ValueError(f"clip: expected {1 + budget_count} positive limits, received {clip}.")

        self.width = math.sqrt(beta)
        self.output_indices = [objective, *(budget.index for budget in self.budgets)]
        self.arms = arms
        tensors = chain(model.parameters(), model.buffers(), [torch.empty(0, dtype=torch.double)])
        reference = next(tensor for tensor in tensors if tensor.is_floating_point())
        for name, values in {
            "dual": multipliers,
            "output_signs": [1.0 if maximize else -1.0, *self.budgets.signs],
            "output_offsets": [0.0, *self.budgets.bounds],
            "optimism": [1.0, *[-1.0] * budget_count],
            "clip": limits,
        }.items():
            self.register_buffer(
                name, torch.as_tensor(values, dtype=reference.dtype, device=reference.device)
            )
        with fork_torch_rng(seed, reference.device):
            self.draw()

    def draw(self) -> None:
        """Sample, from torch's global generator, whatever the rule holds fixed for the round."""

    @abstractmethod
    def estimate(self, X: Tensor, mean: Tensor, std: Tensor) -> Tensor:
        """Estimate (f, g_1, ..., g_J) at the `n x d` points `X`.

        `mean`, `std` and the result are `n x (1 + J)`. `self.width` is b, and `self.optimism` is
        +1 for f and −1 for each g. The result must not depend on `self.dual`: `CKBOptimizer`
        computes the multipliers from the estimates.
        """

    def assess(self, X: Tensor) -> tuple[Tensor, Marginals]:
        """Return the clipped estimates (f_t, g_t) at `n x d` points, and their posteriors."""
        mean, std, skew = predict_marginals(self.model, X, self.output_indices)
        marginals = Marginals(self._convert_outputs(mean), std, self.output_signs * skew)
        estimates = _apply_skew(self.estimate(X, marginals.mean, std), marginals)
        return clip_estimates(estimates, self.clip), marginals

    @t_batch_mode_transform(expected_q=1)  # type: ignore[arg-type]
    def forward(self, X: Tensor) -> Tensor:
        """Evaluate the Lagrangian on `batch x 1 x d` points, giving `batch` values."""
        estimates, _ = self.assess(X.reshape(-1, X.shape[-1]))
        return compute_lagrangian(*split_outcomes(estimates), self.dual).reshape(X.shape[:-2])

    def set_X_pending(self, X_pending: Tensor | None = None) -> None:
        if X_pending is not None and len(X_pending):
            raise UnsupportedError(
                f"{type(self).__name__} evaluates one point at a time and takes no pending points. "
                "Use CKBOptimizer or ckb_generation_strategy for parallel trials."
            )

    def _convert_outputs(self, outputs: Tensor) -> Tensor:
        """Convert the model's outputs, in the order of `output_indices`, to (f, g_1, ..., g_J)."""
        return to_constraint_values(outputs, self.output_offsets, self.output_signs)


def clip_estimates(estimates: Tensor, limits: Tensor | Sequence[float] | None) -> Tensor:
    if limits is None:
        return estimates
    limits = torch.as_tensor(limits, dtype=estimates.dtype, device=estimates.device)
    return estimates.clamp(-limits, limits)


def _apply_skew(estimates: Tensor, marginals: Marginals) -> Tensor:
    """Move each estimate by the same number of standard deviations on the link's scale.

    An optimistic estimate of a positive cost then stays positive. A normal posterior is unchanged.
    """
    mean, std, skew = marginals
    if not skew.any():
        return estimates
    curvature = torch.where(skew == 0, 1.0, skew) / std
    exponent = (curvature * (estimates - mean)).clamp_max(MAX_EXPONENT)
    return torch.where(skew == 0, estimates, mean + torch.expm1(exponent) / curvature)
