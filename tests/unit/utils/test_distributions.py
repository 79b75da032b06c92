import numpy as np
import pytest
from scipy.special import ndtri

from botorch_ckb.utils.distributions import ShiftedLogNormal


@pytest.mark.parametrize("skew", [-0.8, 0.0, 0.8])
def test_shifted_log_normal_quantiles_match_mean_and_probability(skew):
    distribution = ShiftedLogNormal(*np.array([[1.5], [2.0], [skew]]))
    values = distribution.compute_quantile(ndtri(np.linspace(0, 1, 200_001)[1:-1]))
    assert values.mean() == pytest.approx(1.5, abs=0.01)
    probability = distribution.compute_nonpositive_probability().item()
    assert (values <= 0).mean() == pytest.approx(probability, abs=1e-3)
