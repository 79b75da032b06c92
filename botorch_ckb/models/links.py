"""Link functions: each maps the latent GP η to an outcome's mean μ, and gives its noise model.

The observations are never transformed, so the predicted mean is unbiased for any noise.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import torch
from torch import Tensor

MAX_EXPONENT = 30.0  # keeps extreme extrapolations finite
MAX_SKEW = 3.0  # beyond this, the log-normal mean is dominated by the posterior's far tail


class Marginals(NamedTuple):
    """Noise-free predictions: the parameters of a `ShiftedLogNormal`."""

    mean: Tensor
    std: Tensor
    skew: Tensor


@dataclass(frozen=True, kw_only=True)
class Link(ABC):
    """μ = h(η), where η has a prior of mean 0 and about unit variance.

    Attributes:
        support: The interval to which predicted means are clipped.
        rate: The factor on η in the exponent of h.
    """

    support: tuple[float, float] = (-math.inf, math.inf)
    rate: float = 1.0
    is_linear: ClassVar[bool] = False
    is_canonical: ClassVar[bool] = False

    @abstractmethod
    def compute_mean(self, latent: Tensor) -> tuple[Tensor, Tensor]:
        """Return h(η) and h′(η)."""

    @abstractmethod
    def compute_latent(self, y: Tensor) -> Tensor:
        """Return h⁻¹(y), which is infinite beyond the range of h."""

    @abstractmethod
    def compute_marginals(self, mean: Tensor, variance: Tensor) -> Marginals:
        """Return the distribution of h(η), for a normal η."""

    @abstractmethod
    def compute_unit_variance(self, derivative: Tensor) -> Tensor:
        """Return the noise variance V(μ) for a dispersion of 1, given h′(η)."""

    @abstractmethod
    def compute_variance_slope(self, latent: Tensor) -> Tensor:
        """Return dV/dμ, the noise's third central moment over its second, for a dispersion of 1."""

    def clip_observations(self, y: Tensor) -> Tensor:
        """Limit `y` to the values for which the quasi-likelihood has a maximum."""
        return y

    def compute_information_ratio(self, residual: Tensor) -> Tensor:
        """Return the observed over the expected information, but at least 1, for Newton steps."""
        if self.is_canonical:
            return torch.ones_like(residual)
        return 1 + (self.rate * residual).clamp_min(0)


@dataclass(frozen=True, kw_only=True)
class IdentityLink(Link):
    """μ = center + scale·η, with constant noise."""

    center: float
    scale: float
    is_linear: ClassVar[bool] = True

    def compute_mean(self, latent: Tensor) -> tuple[Tensor, Tensor]:
        return self.center + self.scale * latent, torch.full_like(latent, self.scale)

    def compute_latent(self, y: Tensor) -> Tensor:
        return (y - self.center) / self.scale

    def compute_marginals(self, mean: Tensor, variance: Tensor) -> Marginals:
        outcome = (self.center + self.scale * mean).clamp(*self.support)
        return Marginals(outcome, self.scale * variance.sqrt(), torch.zeros_like(mean))

    def compute_unit_variance(self, derivative: Tensor) -> Tensor:
        return derivative**2

    def compute_variance_slope(self, latent: Tensor) -> Tensor:
        return torch.zeros_like(latent)


@dataclass(frozen=True, kw_only=True)
class LogLink(Link):
    """μ = asymptote + amplitude·exp(rate·η), with noise proportional to μ − asymptote.

    `amplitude` and `rate` are both negative for an outcome with a long lower tail.
    """

    asymptote: float
    amplitude: float

    def compute_mean(self, latent: Tensor) -> tuple[Tensor, Tensor]:
        offset = self.amplitude * (self.rate * latent).clamp(-MAX_EXPONENT, MAX_EXPONENT).exp()
        return self.asymptote + offset, self.rate * offset

    def clip_observations(self, y: Tensor) -> Tensor:
        # A value beyond the asymptote can arrive between two fits of the hyperparameters.
        return y.clamp_min(self.asymptote) if self.rate > 0 else y.clamp_max(self.asymptote)

    def compute_latent(self, y: Tensor) -> Tensor:
        return ((y - self.asymptote) / self.amplitude).clamp_min(0).log() / self.rate

    def compute_marginals(self, mean: Tensor, variance: Tensor) -> Marginals:
        skew = (self.rate * variance.sqrt()).clamp(-MAX_SKEW, MAX_SKEW)
        outcome, derivative = self.compute_mean(mean + skew * skew / (2 * self.rate))
        return Marginals(outcome.clamp(*self.support), derivative * skew / self.rate, skew)

    def compute_unit_variance(self, derivative: Tensor) -> Tensor:
        return derivative**2

    def compute_variance_slope(self, latent: Tensor) -> Tensor:
        return 2 * self.rate * self.compute_mean(latent)[1]


@dataclass(frozen=True, kw_only=True)
class PoissonLink(LogLink):
    """The link of a count or zero-inflated outcome, with V(μ) = dispersion·amplitude·μ."""

    asymptote: float = 0.0
    is_canonical: ClassVar[bool] = True

    def compute_unit_variance(self, derivative: Tensor) -> Tensor:
        return abs(self.amplitude) * derivative

    def compute_variance_slope(self, latent: Tensor) -> Tensor:
        return torch.full_like(latent, self.amplitude)


@dataclass(frozen=True, kw_only=True)
class LogitLink(Link):
    """μ = offset + σ(center + η), with the known variance of a Bernoulli outcome.

    `offset` is −1 for a negated rate, such as a minimised objective.
    """

    center: float
    offset: float = 0.0
    is_canonical: ClassVar[bool] = True

    def compute_mean(self, latent: Tensor) -> tuple[Tensor, Tensor]:
        rate = torch.sigmoid((self.center + latent).clamp(-MAX_EXPONENT, MAX_EXPONENT))
        return self.offset + rate, rate * (1 - rate)

    def compute_latent(self, y: Tensor) -> Tensor:
        return torch.logit(y - self.offset) - self.center

    def compute_marginals(self, mean: Tensor, variance: Tensor) -> Marginals:
        # Near 0 and 1 a logit-normal is log-normal. In between, its mean is not shifted.
        asymmetry = -torch.tanh((self.center + mean) / 2)
        std = variance.sqrt().clamp_max(MAX_SKEW)
        nodes = mean.new_tensor([-math.sqrt(3), 0, math.sqrt(3)])
        values, _ = self.compute_mean(mean[..., None] + std[..., None] * nodes)
        outcome = values @ mean.new_tensor([1 / 6, 2 / 3, 1 / 6])
        rate = outcome - self.offset
        return Marginals(outcome, rate * (1 - rate) * std, asymmetry * std)

    def compute_unit_variance(self, derivative: Tensor) -> Tensor:
        return derivative

    def compute_variance_slope(self, latent: Tensor) -> Tensor:
        return -torch.tanh((self.center + latent) / 2)
