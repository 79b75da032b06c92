"""The result types of `recommend`, and their text form."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from botorch_ckb.utils.arrays import FloatArray


@dataclass(frozen=True)
class OutputFormat:
    """How reports present a study. The user's objective is `objective_sign` times its column."""

    format_parameters: Callable[[FloatArray], Any]
    objective_name: str = "Y[0]"
    objective_sign: float = 1.0


class Prediction(NamedTuple):
    """An outcome's expected value at a point, and a 95% credible interval for that value."""

    mean: float
    low: float
    high: float


@dataclass(frozen=True)
class Point:
    """A point to deploy.

    Attributes:
        parameters: A dictionary for Ax, and a tensor of `d` values for an optimiser.
        outcomes: The predicted objective and costs, by name.
        probability: The probability that this point alone meets every budget and hard constraint.
        share: Its weight in the mixture.
    """

    parameters: Any
    outcomes: dict[str, Prediction]
    probability: float
    share: float = 1.0

    def __str__(self) -> str:
        if isinstance(self.parameters, dict):
            point = ", ".join(f"{k}={_format_value(v)}" for k, v in self.parameters.items())
        else:
            point = f"[{', '.join(map(_format_value, self.parameters.tolist()))}]"
        outcomes = [
            f"{k} {p.mean:.4g} ({p.low:.4g} to {p.high:.4g})" for k, p in self.outcomes.items()
        ]
        return f"{point}\n      {'; '.join(outcomes)}"


@dataclass(frozen=True)
class Recommendation:
    """The best single point and the best mixture, in the user's units. `str` gives a summary.

    Attributes:
        single: The best point that meets the budgets with the required probability, or None.
        mixture: Points whose weighted mean meets the budgets. It is empty if none is known.
        gain: The mixture's expected improvement in the objective over the single point.
        prices: Each budget's Lagrange multiplier: the objective gained for each unit by which its
            bound is relaxed.
    """

    single: Point | None = None
    mixture: list[Point] = field(default_factory=list)
    gain: float | None = None
    prices: dict[str, float] = field(default_factory=dict)

    def __str__(self) -> str:
        lines = ["No single point is known to meet the budgets."]
        if self.single:
            probability = f"{self.single.probability:.0%} likely to meet the budgets"
            lines = [f"Best single point, {probability}:", f"  {self.single}"]
        if not self.mixture:
            return "\n".join([*lines, "No mixture is known to meet the budgets."])
        lines.append(
            "Best mixture" + (":" if self.gain is None else f", better by {self.gain:.3g}:")
        )
        lines += [f"  {100 * point.share:.3g}% of {point}" for point in self.mixture]
        lines += [
            f"Shadow price of {name}: {price:.3g} per unit." for name, price in self.prices.items()
        ]
        return "\n".join(lines)


def _format_value(value: Any) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value)
