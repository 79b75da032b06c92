"""Models and the reference formula that the acquisition tests share."""

import torch
from botorch.models import SingleTaskGP
from botorch.models.transforms import Normalize

import botorch_ckb as ckb
from tests.helpers import build_unit_bounds

ACQUISITION_CLASSES = [
    ckb.LagrangianUCB,
    ckb.LagrangianThompsonSampling,
    ckb.LagrangianRandomizedUCB,
]
BUDGETS = [ckb.Budget(1, upper=40.0), ckb.Budget(2, lower=0.3)]
MULTIPLIERS = [0.05, 2.0]
BOUNDS = 10 * build_unit_bounds(2)


def sample_points(*counts):
    generator = torch.Generator().manual_seed(0)
    return [10 * torch.rand(n, 2, generator=generator, dtype=torch.double) for n in counts]


TRAIN_X, TEST_X = sample_points(12, 5)
TRAIN_Y = torch.stack([TRAIN_X.sum(1).sin(), TRAIN_X.prod(1), (TRAIN_X[:, 0] / 3).cos()], 1)


def build_gp(Y=TRAIN_Y, dtype=torch.double):
    return SingleTaskGP(TRAIN_X.to(dtype), Y.to(dtype), input_transform=Normalize(2)).eval()


def compute_expected_lagrangian(model, z):
    """Return the Lagrangian at `TEST_X`, with f, g₁ and g₂ shifted by `z` standard deviations."""
    posterior = model.posterior(TEST_X[:, None])
    (f, cost, quality), std = posterior.mean[:, 0].T, posterior.variance[:, 0].sqrt().T
    f, g1, g2 = f + z[0] * std[0], cost - 40 + z[1] * std[1], 0.3 - quality + z[2] * std[2]
    return f - MULTIPLIERS[0] * g1 - MULTIPLIERS[1] * g2
