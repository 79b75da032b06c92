"""Linear constraints between parameters."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp

from botorch_ckb.search_space.parameters import Parameter
from botorch_ckb.search_space.transforms import InputTransform
from botorch_ckb.utils.arrays import BoolArray, FloatArray

TOLERANCE = 1e-9  # Ax accepts 1e-8
MAX_PROJECTION_SWEEPS = 12


@dataclass(frozen=True)
class LinearConstraints:
    """A·x ≤ b in the user's units, with equality on the rows that `is_equality` marks."""

    A: FloatArray
    b: FloatArray
    is_equality: BoolArray

    def is_satisfied(self, X: FloatArray) -> BoolArray:
        return np.abs(self._compute_violations(X)).max(1) <= TOLERANCE

    def tighten_bounds(self, parameters: Sequence[Parameter]) -> list[Parameter]:
        """Propagate the constraints to each linear-scale range, to normalise it more tightly."""
        lower, upper = np.array([(p.lower, p.upper) for p in parameters]).T
        A = np.vstack([self.A, -self.A[self.is_equality]])
        b = np.append(self.b, -self.b[self.is_equality])
        slack = (b - np.minimum(A * lower, A * upper).sum(1))[:, None]
        max_range = np.divide(slack, np.abs(A), out=np.full(A.shape, np.inf), where=A != 0)
        new_lower = np.maximum(lower, upper - np.where(A < 0, max_range, np.inf).min(0))
        new_upper = np.minimum(upper, lower + np.where(A > 0, max_range, np.inf).min(0))
        tightened = []
        for p, start, end in zip(parameters, new_lower, new_upper, strict=True):
            if p.step == 1:
                start, end = np.ceil(start - TOLERANCE), np.floor(end + TOLERANCE)
            is_linear = p.levels is None and p.scale == "linear" and p.step in (0, 1)
            tightened.append(
                replace(p, lower=start, upper=end) if is_linear and start <= end else p
            )
        return tightened

    def project_points(
        self, X: FloatArray, transform: InputTransform, is_free: BoolArray
    ) -> FloatArray:
        """Apply alternating projections along the free parameters. They may not converge."""
        lower, upper = transform.lower, transform.upper
        for _ in range(MAX_PROJECTION_SWEEPS):
            if self.is_satisfied(X).all():
                break
            for row, weights in enumerate(self.A):
                violation = self._compute_violations(X)[:, row, None]
                direction = -np.sign(violation) * weights * transform.ranges**2 * is_free
                # Excluding active bounds from the direction converges faster than clipping.
                direction[((lower >= X) & (direction < 0)) | ((upper <= X) & (direction > 0))] = 0
                rate = np.abs(direction @ weights)[:, None]
                step = direction * np.abs(violation) / np.where(rate > 0, rate, 1)
                X = (X + step).clip(lower, upper)
        return X

    def find_feasible_point(
        self, transform: InputTransform, fixed_features: FloatArray
    ) -> FloatArray:
        """Return a `1 x d` point that satisfies the constraints, or `0 x d` if there is none."""
        bounds = np.where(
            np.isnan(fixed_features), [transform.lower, transform.upper], fixed_features
        )
        solution = milp(
            np.zeros(len(fixed_features)),
            constraints=LinearConstraint(
                self.A, np.where(self.is_equality, self.b, -np.inf), self.b
            ),
            bounds=Bounds(*bounds),
            integrality=transform.steps == 1,
        )
        return solution.x[None] if solution.success else np.empty((0, len(fixed_features)))

    def _compute_violations(self, X: FloatArray) -> FloatArray:
        residuals = X @ self.A.T - self.b
        return np.where(self.is_equality, residuals, residuals.clip(0))
