import pytest
import torch
from botorch.optim import optimize_acqf, optimize_acqf_discrete, optimize_acqf_mixed

import botorch_ckb as ckb
from tests.helpers import build_optimizer, run_trials, to_tensor
from tests.unit.acquisition.helpers import (
    ACQUISITION_CLASSES,
    BOUNDS,
    BUDGETS,
    MULTIPLIERS,
    TEST_X,
    TRAIN_X,
    build_gp,
    compute_expected_lagrangian,
)


class PessimisticCostUCB(ckb.LagrangianAcquisition):
    """Uses the upper confidence bounds of the objective and of each g."""

    def estimate(self, X, mean, std):
        return mean + self.width * std


@pytest.mark.parametrize("acquisition_class", ACQUISITION_CLASSES)
def test_forward_within_round_is_deterministic_and_differentiable(model, acquisition_class):
    acqf = acquisition_class(model, BUDGETS, MULTIPLIERS, seed=0)
    torch.testing.assert_close(acqf(TEST_X[:, None])[2:], acqf(TEST_X[2:, None]))
    assert torch.autograd.gradcheck(acqf, TEST_X[:, None].clone().requires_grad_(), atol=1e-5)


@pytest.mark.parametrize("acquisition_class", ACQUISITION_CLASSES)
def test_acquisition_with_botorch_optimizers_is_maximized(model, acquisition_class):
    torch.manual_seed(0)
    acqf = acquisition_class(model, BUDGETS, MULTIPLIERS)
    options = {"q": 1, "num_restarts": 4, "raw_samples": 128}
    values = acqf(TRAIN_X[:, None])
    assert optimize_acqf(acqf, BOUNDS, **options)[1] >= values.max()
    assert torch.equal(optimize_acqf_discrete(acqf, 1, TRAIN_X)[0][0], TRAIN_X[values.argmax()])
    fixed_features = [{0: 2.0}, {0: 7.0}]
    X, value = optimize_acqf_mixed(acqf, BOUNDS, fixed_features_list=fixed_features, **options)
    assert X[0, 0] in (2, 7)
    assert value.item() == pytest.approx(acqf(X).item())


@pytest.mark.filterwarnings("ignore:The model inputs are of type")
@pytest.mark.parametrize("acquisition_class", ACQUISITION_CLASSES)
def test_forward_with_float32_model_returns_float32(acquisition_class):
    acqf = acquisition_class(build_gp(dtype=torch.float), BUDGETS, to_tensor(MULTIPLIERS))
    assert acqf(TEST_X.float()[:, None]).dtype == torch.float


def test_assess_with_clip_limits_each_estimate(model):
    unclipped, _ = ckb.LagrangianUCB(model, BUDGETS, MULTIPLIERS).assess(TEST_X)
    limits = to_tensor([0.1, 5, 0.2])
    clipped, _ = ckb.LagrangianUCB(model, BUDGETS, MULTIPLIERS, clip=limits).assess(TEST_X)
    assert (unclipped.abs() > limits).any(0).all()
    assert torch.equal(clipped, unclipped.clamp(-limits, limits))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"dual": [-1.0, 1.0]}, "dual: expected no negative"),
        ({"dual": [1.0]}, "dual: expected shape 2"),
        ({"dual": [1.0, float("inf")]}, "dual: expected finite"),
        ({"beta": -1.0}, "beta"),
        ({"clip": [1.0]}, "clip: expected 3"),
        ({"budgets": [ckb.Budget(3, upper=1)]}, "at least 4 columns, received 3"),
        ({"budgets": [ckb.Budget(0, upper=1)]}, "which is the objective"),
    ],
)
def test_constructor_invalid_argument_raises_with_cause(arguments, message):
    with pytest.raises(ValueError, match=message):
        ckb.LagrangianUCB(build_gp(), **{"budgets": BUDGETS, "dual": MULTIPLIERS, **arguments})


def test_subclass_value_matches_formula(model):
    acqf = PessimisticCostUCB(model, BUDGETS, MULTIPLIERS)
    torch.testing.assert_close(acqf(TEST_X[:, None]), compute_expected_lagrangian(model, [1, 1, 1]))


def test_subclass_in_optimizer_meets_budget():
    f, g = run_trials(build_optimizer(exploration=PessimisticCostUCB, horizon=25), 25).mean(0)
    assert f > 1.35
    assert g <= 0.5
