"""Zhou and Ji's rule: projected subgradient ascent on the Lagrange multipliers."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Literal

import numpy as np

from botorch_ckb.core.budget_state import BudgetState
from botorch_ckb.core.candidates import CandidateSet, DualSolution
from botorch_ckb.core.metadata import OBJECTIVE_STD_KEY, BudgetField
from botorch_ckb.dual.base import DualRule
from botorch_ckb.utils.arrays import FloatArray, stable_argmax

type PerBudget = float | Sequence[float] | None


@dataclass(frozen=True, kw_only=True)
class PaperDual(DualRule):
    """Selects argmax f_t − φ·g_t, then sets φ ← clip(φ + (g_t(x_t) + ε) / V, 0, ρ), from φ = 0.

    A setting is in the user's units, and is one number or one for each budget. Defaults use the
    standard deviations s_f and s_g of the observations. T is the horizon, or the number of trials
    so far if that is larger. An attached trial has no g_t, so its observed g is used.

    Args:
        rho: ρ, the largest multiplier. The default is 10·s_f / s_g.
        v: V, the inverse of the step size. The default is G·√T / ρ when `cost_limit` is given,
            and otherwise s_g²·√T / (2·s_f).
        slack: ε. The default is 3·s_g / √T.
        objective_limit: B. If given, f_t is clipped to [−B, B].
        cost_limit: G. If given, g_t is clipped to [−G, G].
        width: b, or `"theory"` for b_t = B + R·√(2(γ + 1 + ln(2/α))), where γ is the information
            gain about f of the trials selected so far. The theory assumes that f has a standard
            deviation of about 1, so scale the objective accordingly.
        noise_scale: R, for `width="theory"`.
        alpha: α, for `width="theory"`.
        second_moment: v, for heavy tails: one number, or one for f and one for each cost. Trial
            t's training value is set to 0 if its magnitude exceeds √v·t^(1/4).
    """

    rho: PerBudget = None
    v: PerBudget = None
    slack: PerBudget = None
    objective_limit: float | None = None
    cost_limit: PerBudget = None
    width: float | Literal["theory"] = 1.0
    noise_scale: float | None = None
    alpha: float = 0.05
    second_moment: float | Sequence[float] | None = None

    def __post_init__(self) -> None:
        for field in fields(self):
            name, value = field.name, getattr(self, field.name)
            if value is None or (name == "width" and value == "theory"):
                continue
            numbers = np.asarray(value)
            allows_zero = name in ("slack", "width")
            if numbers.dtype.kind not in "fiu" or not np.all(
                np.isfinite(numbers) & (numbers >= 0 if allows_zero else numbers > 0)
            ):
                kind = "non-negative" if allows_zero else "positive"
                raise ValueError(f"{name}: expected finite {kind} numbers, received {value!r}.")
            object.__setattr__(self, name, numbers.tolist())
        if self.alpha >= 1:
            raise ValueError(f"alpha: expected a probability below 1, received {self.alpha}.")
        if self.width == "theory" and None in (self.objective_limit, self.noise_scale):
            raise ValueError(
                "width='theory': expected objective_limit and noise_scale, received "
                f"{self.objective_limit} and {self.noise_scale}."
            )

    def check(self, budgets: int) -> None:
        sizes = dict.fromkeys(("rho", "v", "slack", "cost_limit"), budgets)
        for name, size in (sizes | {"second_moment": 1 + budgets}).items():
            if np.shape(value := getattr(self, name)) not in ((), (size,)):
                raise ValueError(f"{name}: expected one number or {size}, received {value}.")

    def beta(self, books: BudgetState) -> float:
        if not isinstance(self.width, str):
            return self.width**2
        assert self.noise_scale is not None and self.objective_limit is not None
        # By the chain rule, the information gain is a sum over the variances at selection time.
        signal_to_noise = books.history.get_metadata(OBJECTIVE_STD_KEY) / self.noise_scale
        information_gain = np.nansum(np.log1p(signal_to_noise**2)) / 2
        radius = math.sqrt(2 * (information_gain + 1 + math.log(2 / self.alpha)))
        return (self.objective_limit + self.noise_scale * radius) ** 2

    def clip(self, budgets: int) -> list[float]:
        cost_limits = np.broadcast_to(_get_setting(self.cost_limit, np.inf), budgets)
        return [self.objective_limit or math.inf, *cost_limits]

    def screen(self, values: FloatArray, outcome: int) -> FloatArray:
        if self.second_moment is None:
            return values
        moments = np.asarray(self.second_moment)
        scale = np.sqrt(moments[outcome] if moments.ndim else moments)
        return np.where(np.abs(values) > scale * np.arange(1, len(values) + 1) ** 0.25, 0.0, values)

    def prices(self, books: BudgetState) -> FloatArray:
        history, budgets = books.history, books.budgets
        sqrt_horizon = math.sqrt(max(books.horizon or 1, books.trial_count))
        s_f = _compute_std(history.objective[history.is_completed])
        s_g = np.array([_compute_std(column) for column in books.constraint_values.T])
        rho = _get_setting(self.rho, 10 * s_f / s_g)
        cost_limit = _get_setting(self.cost_limit, rho * s_g**2 / (2 * s_f))
        v = _get_setting(self.v, cost_limit * sqrt_horizon / rho)
        slack = _get_setting(self.slack, 3 * s_g / sqrt_horizon)
        g = budgets.to_constraint_values(history.get_budget_metadata(BudgetField.ESTIMATE, budgets))
        g = np.where(np.isnan(g), books.constraint_values, g)
        steps = history.trial_weight[:, None] * (g + slack) / v
        return _compute_clipped_prefix_scan(np.nan_to_num(steps), rho)

    def plan(self, books: BudgetState, pool: CandidateSet) -> DualSolution:
        multipliers = self.prices(books)
        index = stable_argmax(pool.compute_lagrangian(multipliers), pool.playable)
        return DualSolution(multipliers, index)


def _get_setting(value: PerBudget, default: FloatArray | float) -> FloatArray:
    return np.asarray(default if value is None else value, float)


def _compute_std(values: FloatArray) -> float:
    """Return the standard deviation of the values that are not NaN, or else their magnitude."""
    values = values[~np.isnan(values)]
    if not len(values):
        return 1.0
    return float(values.std() if np.ptp(values) else abs(values[0])) or 1.0


def _compute_clipped_prefix_scan(steps: FloatArray, maximum: FloatArray) -> FloatArray:
    """Apply φ ← clip(φ + step, 0, maximum) for each row of `steps`, from φ = 0.

    Two such maps compose to one of the same form, so t rows take log₂ t array operations.
    """
    size = 1 << len(steps).bit_length()
    shift = np.vstack([np.zeros((size - len(steps), steps.shape[1])), steps])
    lower, upper = np.zeros_like(shift), np.zeros_like(shift) + maximum
    while len(shift) > 1:
        later = shift[1::2]
        lower, upper = [
            np.clip(end[::2] + later, lower[1::2], upper[1::2]) for end in (lower, upper)
        ]
        shift = shift[::2] + later
    return np.clip(shift, lower, upper)[0]
