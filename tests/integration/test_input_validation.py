"""`CKBOptimizer` and `Budget` reject invalid arguments with a message that names the cause."""

import math

import pytest
import torch
from botorch.models import SingleTaskGP

import botorch_ckb as ckb
from botorch_ckb.utils.validation import SIZE_LIMITS
from tests.helpers import BUDGET, build_optimizer, build_unit_bounds, run_trials, to_tensor

NAN, INF = math.nan, math.inf
GRID = torch.cartesian_prod(*[torch.linspace(0, 1, 11).double()] * 2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bounds": build_unit_bounds(2).flip(0)}, "expected lower <= upper"),
        ({"bounds": torch.zeros(3, 2)}, r"expected shape 2 x d, received shape \(3, 2\)"),
        ({"bounds": to_tensor([[0], [INF]])}, "expected finite"),
        ({"bounds": None}, "received neither"),
        ({"choices": GRID}, "received both"),
        ({"bounds": build_unit_bounds(SIZE_LIMITS["dimensions"] + 1)}, "the limit is 500"),
        ({"budgets": [BUDGET] * (SIZE_LIMITS["budgets"] + 1)}, "the limit is 64"),
        ({"horizon": SIZE_LIMITS["trials"] + 1}, "the limit is 1,000,000"),
        (
            {"bounds": None, "choices": torch.zeros(SIZE_LIMITS["arms"] + 1, 1)},
            "the limit is 2,000,000",
        ),
        ({"budgets": [ckb.Budget(0, upper=1)]}, "which is the objective"),
        ({"budgets": [BUDGET, ckb.Budget(1, lower=0.6)]}, "Reversed bounds"),
        ({"budgets": BUDGET}, "expected a list of Budget"),
        ({"exploration": "ei"}, "'ucb', 'ts', 'rand'.*received 'ei'"),
        ({"dual": "fast"}, "'paced', 'paper'.*received 'fast'"),
        ({"horizon": 0}, "horizon"),
        ({"confidence": 1.0}, "confidence"),
        ({"categorical": [2]}, "expected columns below 2"),
        ({"model": SingleTaskGP(GRID, GRID[:, :1])}, "expected a function"),
    ],
)
def test_optimizer_invalid_argument_raises_with_cause(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        build_optimizer(**options)


@pytest.mark.parametrize(
    "options", [{}, {"upper": 1, "lower": 0}, {"upper": NAN}, {"upper": 1, "weight": -1}]
)
def test_budget_invalid_argument_raises(options):
    with pytest.raises(ValueError, match="Budget: expected"):
        ckb.Budget(1, **options)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda o: o.tell(to_tensor([0.5, 0.5]), to_tensor([[1, 1]])), "X: expected shape n x 2"),
        (lambda o: o.tell(GRID[:2], to_tensor([[1, 1]])), "Y: expected shape 2 x 2"),
        (lambda o: o.tell(GRID[:1], to_tensor([[1, 1, 1]])), "Y: expected shape 1 x 2"),
        (lambda o: o.tell(GRID[:2], to_tensor([[1, 1], [1, INF]])), r"received inf at \[1, 1\]"),
        (lambda o: o.tell(to_tensor([[0, 0], [0, 1.5]]), torch.ones(2, 2)), "within the bounds"),
        (lambda o: o.tell(to_tensor([[NAN, 0]]), torch.ones(1, 2)), "X: expected finite"),
        (lambda o: o.tell(GRID[:1], torch.ones(1, 2), -torch.ones(1, 2)), "sem: expected no neg"),
        (lambda o: o.correct(99, torch.ones(1, 2)), "ended trial, received 99"),
        (lambda o: o.ask(0), "n: expected an integer"),
        (lambda o: o.ask(context={5: 0.0}), "context: expected columns"),
        (lambda o: o.ask(context={0: 2.0}), "Fixed value of x0"),
        (lambda o: o.reconfigure(bounds=build_unit_bounds(3), horizon=5), "Expected 2 dimensions"),
    ],
)
def test_optimizer_invalid_call_raises_and_preserves_state(call, message):
    optimizer, reference_optimizer = build_optimizer(), build_optimizer()
    run_trials(optimizer, 3)
    run_trials(reference_optimizer, 3)
    with pytest.raises(ValueError, match=message):
        call(optimizer)
    assert torch.equal(optimizer.ask(), reference_optimizer.ask())
    assert torch.equal(optimizer.X, reference_optimizer.X)


def test_tell_missing_column_or_unknown_arm_raises():
    optimizer = build_optimizer(bounds=None, choices=GRID, budgets=[ckb.Budget(2, upper=1)])
    with pytest.raises(ValueError, match="at least 3 columns, received 2"):
        optimizer.tell(GRID[:1], torch.ones(1, 2))
    with pytest.raises(ValueError, match="within the choices"):
        optimizer.tell(GRID[:1] + 0.01, torch.ones(1, 3))
