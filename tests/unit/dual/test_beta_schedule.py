from itertools import pairwise

from botorch_ckb.dual.beta_schedule import compute_beta
from tests.unit.helpers import build_state


def test_compute_beta_with_horizon_decreases_to_zero_at_horizon():
    betas = [compute_beta(build_state([0.5] * count, horizon=100)) for count in (1, 20, 50, 80, 99)]
    assert all(earlier > later for earlier, later in pairwise(betas))
    assert betas[-1] == 0


def test_compute_beta_without_horizon_stays_positive():
    assert compute_beta(build_state([0.5] * 300, horizon=None)) > 0
