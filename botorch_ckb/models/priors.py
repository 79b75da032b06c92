"""The priors of the built-in GP. All are for the latent function and normalised inputs."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class KernelPrior:
    """Medians of the log-normal priors of `AdditiveMaternKernel` in d dimensions.

    Attributes:
        lengthscale: Of a numeric input, multiplied by d ** `lengthscale_exponent`.
        category_lengthscale: Of a one-hot column.
        effect_scale: Of the Matérn term, of a numeric main effect times √d, and of a quadratic
            term relative to the linear one.
        fourier_scale: Of the first Fourier term, relative to the linear one.
        max_half_periods: Of the last Fourier term.
        log_std: Of each prior's logarithm. It is doubled for the Fourier terms.
        output_log_std: Of a factor that all amplitudes share.
        trend_scale: The mean and standard deviation of a cost's slope on the objective.
        trend_ridge: The penalty of the regression that estimates the objective's trend.
        max_relative_std: The largest signal of a noisy one-signed cost, as a fraction of its mean.
    """

    lengthscale: float = 0.18
    lengthscale_exponent: float = 0.72
    category_lengthscale: float = 2.0
    effect_scale: float = 0.6
    fourier_scale: float = 0.35
    max_half_periods: int = 6
    log_std: float = 0.7
    output_log_std: float = 1.0
    trend_scale: float = 0.5
    trend_ridge: float = 0.1
    max_relative_std: float = 0.5


@dataclass(frozen=True)
class VariancePrior:
    """The log-normal prior of the dispersion and of each drift rate."""

    median: float = 0.03
    log_std: float = 2.5


KERNEL_PRIOR = KernelPrior()
VARIANCE_PRIOR = VariancePrior()


@dataclass(frozen=True)
class OutcomePrior:
    """What an outcome's role implies about it.

    Attributes:
        is_objective: If so, it is concave a priori, and no link compresses its maxima.
        bound: The outcome's bound, if it has one.
    """

    is_objective: bool = False
    bound: float | None = None

    def get_support(self, lower: float, upper: float) -> tuple[float, float]:
        """An outcome observed in [`lower`, `upper`] keeps its sign, if its bound has that sign."""
        sign = lower + upper if self.bound is None else self.bound
        return (0.0 if lower >= 0 < sign else -math.inf, 0.0 if upper <= 0 > sign else math.inf)
