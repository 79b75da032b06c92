"""Selects an outcome's link: from its point masses, or else by a Box-Cox profile likelihood."""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from botorch_ckb.models.datasets import Observations
from botorch_ckb.models.kernels import compute_sample_variance
from botorch_ckb.models.links import IdentityLink, Link, LogitLink, LogLink, PoissonLink
from botorch_ckb.models.priors import VARIANCE_PRIOR, OutcomePrior

# The search grids: asinh of the data's range over the asymptote's distance, and noise-to-signal.
CURVATURE_GRID = range(1, 15)
NOISE_RATIO_GRID = np.geomspace(1e-4, 10, 11)
LINEAR_DISTANCE = 1e6


class Asymptote(NamedTuple):
    """A candidate link: `side` is +1 below the data, and `distance` is relative to their range."""

    side: int
    distance: float
    negative_log_prior: float


def find_canonical_link(data: Observations, prior: OutcomePrior) -> Link | None:
    """Return the link of an outcome that has a point mass at 0, which no density describes.

    That is the logit for a rate, and the logarithm for a cost that was 0 at two or more points.
    """
    y, bound = data.y, prior.bound
    for offset in (0.0, -1.0):
        events = y - offset
        if ((events == 0) | (events == 1)).all() and (bound is None or 0 < bound - offset < 1):
            # The prior is centred on the posterior mean under Jeffreys' prior.
            odds = (events.sum() + 0.5) / ((1 - events).sum() + 0.5)
            return LogitLink(center=math.log(odds), offset=offset, support=(offset, offset + 1))
    if bound and (y * bound >= 0).all() and len(np.unique(data.point_index[y == 0])) > 1:
        mean = float(y.mean()) or bound / len(y)
        support = prior.get_support(y.min(), y.max())
        return PoissonLink(amplitude=mean, rate=math.copysign(1, bound), support=support)
    return None


def select_link(
    y: Tensor, covariance: Tensor, prior: OutcomePrior, support: tuple[float, float]
) -> tuple[Link, float]:
    """Return the most probable link for `y`, and the fraction of its variance that is noise.

    Args:
        y: Single observations. No two at one point are equal.
        covariance: The kernel matrix of their points, at the prior's mode.
        prior: What is known of the outcome.
        support: The interval in which the outcome is assumed to lie.
    """
    lower, upper = float(y.min()), float(y.max())
    if not (width := upper - lower):
        scale = abs(lower - (prior.bound or 0.0)) or 1.0
        return IdentityLink(center=lower, scale=scale, support=support), 1.0
    # Single precision removes the rounding errors of the user's units, which could break ties.
    unit = ((y - lower) / width).float().double()
    bound = (lower + upper) / 2 if prior.bound is None else prior.bound
    candidates = [Asymptote(1, LINEAR_DISTANCE, 0.0)]
    if prior.is_objective:
        # The maximum of an objective is often near 0, where its logarithm would be singular.
        candidates += _list_asymptotes(-1, 1 - unit, math.inf, 0.0)
    else:
        candidates += _list_asymptotes(
            -1, 1 - unit, (support[1] - upper) / width, (bound - upper) / width
        )
        candidates += _list_asymptotes(
            1, unit, (lower - support[0]) / width, (lower - bound) / width
        )
    sides, distances, penalties = y.new_tensor(candidates).T
    log_offsets = (torch.where(sides > 0, unit[:, None], 1 - unit[:, None]) + distances).log()
    scores, noise_ratios = _compute_profile_likelihood(log_offsets, covariance)
    best = int((scores - log_offsets.sum(0) - penalties).argmax())
    noise_fraction = float(noise_ratios[best] / (1 + noise_ratios[best]))
    if best == 0:
        center, scale = lower + width * float(unit.mean()), width * float(unit.std())
        return IdentityLink(center=center, scale=scale, support=support), noise_fraction
    side, distance, _ = candidates[best]
    link = LogLink(
        asymptote=(lower if side > 0 else upper) - side * distance * width,
        amplitude=side * width * float(log_offsets[:, best].mean().exp()),
        rate=side * float(log_offsets[:, best].std()),
        support=support,
    )
    return link, noise_fraction


def _list_asymptotes(
    side: int, gaps: Tensor, zero_distance: float, bound_distance: float
) -> list[Asymptote]:
    """List the candidates on one `side`. All distances are from that extreme of the data."""
    # An asymptote nearer than the data's resolution would gain likelihood from tied values alone,
    # and one near the bound would make the budget infeasible by assumption.
    tied_fraction = (float((gaps == 0).sum()) - 1) / len(gaps)
    resolution = max(float(gaps[gaps > 0].min()) / 3, tied_fraction * float(gaps.mean()))
    min_distance = max(resolution, min(2 * bound_distance, zero_distance))
    # A Laplace prior on the curvature favours the identity, and the plain logarithm comes next.
    asymptotes = [
        Asymptote(side, distance, curvature)
        for curvature in CURVATURE_GRID
        if (distance := 1 / math.sinh(curvature)) >= min_distance
    ]
    if 0 < zero_distance < LINEAR_DISTANCE:
        asymptotes.append(Asymptote(side, float(np.float32(zero_distance)), CURVATURE_GRID[0]))
    return asymptotes


def _compute_profile_likelihood(Z: Tensor, covariance: Tensor) -> tuple[Tensor, Tensor]:
    """Return a GP's log evidence for each column of `Z`, and the most probable noise ratio."""
    eigenvalues, eigenvectors = torch.linalg.eigh(covariance)
    ratios = Z.new_tensor(NOISE_RATIO_GRID)[:, None]
    variances = eigenvalues.clamp_min(0) / (compute_sample_variance(covariance) + 1e-3) + ratios
    squared_norms = (1 / variances) @ (eigenvectors.mT @ (Z - Z.mean(0))).square()
    z_scores = (ratios / VARIANCE_PRIOR.median).log() / VARIANCE_PRIOR.log_std
    scores = (
        -(len(Z) * squared_norms.log() + variances.log().sum(1, keepdim=True) + z_scores**2) / 2
    )
    return scores.logsumexp(0), ratios[scores.argmax(0), 0]
