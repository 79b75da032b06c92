import pytest
import torch
from botorch.acquisition.input_constructors import get_acqf_input_constructor
from botorch.acquisition.objective import ScalarizedPosteriorTransform
from botorch.exceptions import UnsupportedError

import botorch_ckb as ckb
from tests.helpers import to_tensor
from tests.unit.acquisition.helpers import (
    ACQUISITION_CLASSES,
    BOUNDS,
    MULTIPLIERS,
    TEST_X,
    build_gp,
)

pytestmark = pytest.mark.parametrize("acquisition_class", ACQUISITION_CLASSES)


def test_construct_inputs_keeps_constraints_and_posterior_transform(acquisition_class):
    model = build_gp()
    inputs = get_acqf_input_constructor(acquisition_class)(
        model=model,
        dual=MULTIPLIERS,
        constraints_tuple=(to_tensor([[2, 0, 0], [0, 0, -1]]), to_tensor([[80], [-0.3]])),
        posterior_transform=ScalarizedPosteriorTransform(to_tensor([0, -1, 0])),
        bounds=BOUNDS,
    )
    acqf = acquisition_class(**inputs)
    assert acqf.budgets == (ckb.Budget(0, upper=40.0), ckb.Budget(2, lower=0.3))
    _, marginals = acqf.assess(TEST_X)
    torch.testing.assert_close(marginals.mean[:, 0], -model.posterior(TEST_X).mean[:, 1])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"X_pending": TEST_X}, "X_pending"),
        ({"constraints_tuple": (to_tensor([[0, 1, 3]]), to_tensor([[1]]))}, "exactly one output"),
    ],
)
def test_construct_inputs_unsupported_argument_raises(acquisition_class, arguments, message):
    with pytest.raises(UnsupportedError, match=message):
        get_acqf_input_constructor(acquisition_class)(model=build_gp(), **arguments)
