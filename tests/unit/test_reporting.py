import pytest
import torch

import botorch_ckb as ckb
from tests.helpers import build_optimizer, run_trials


def test_reports_leave_next_suggestion_unchanged():
    optimizer, reference = build_optimizer(), build_optimizer()
    run_trials(optimizer, 8)
    run_trials(reference, 8)
    ckb.recommend(optimizer)
    ckb.budget_status(optimizer)
    ckb.budget_figures(optimizer)
    assert torch.equal(optimizer.ask(), reference.ask())


def test_budget_status_unsupported_source_raises_type_error():
    with pytest.raises(TypeError, match="received str"):
        ckb.budget_status("run.json")
