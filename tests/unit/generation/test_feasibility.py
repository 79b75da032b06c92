import pytest

from botorch_ckb.generation.feasibility import has_feasible_mixture, select_restoration_candidate
from botorch_ckb.generation.study import TrialInputs
from botorch_ckb.search_space.parameters import Parameter
from botorch_ckb.search_space.spaces import BoxSearchSpace
from tests.unit.helpers import build_candidates, build_state


@pytest.mark.parametrize(
    ("g", "expected"), [([[-2, 1], [1, -2]], True), ([[-1, 2], [2, -1]], False)]
)
def test_has_feasible_mixture_without_feasible_point_tests_convex_hull(g, expected):
    candidates = build_candidates(g)
    assert has_feasible_mixture(candidates, candidates.constraints.mean) == expected


@pytest.mark.parametrize(("std", "expected"), [([0.01, 2, 1], 1), (0.01, None)])
def test_restoration_selects_most_probable_candidate_if_plausible(std, expected):
    state = build_state([1.5] * 9, horizon=10)
    inputs = TrialInputs(BoxSearchSpace([Parameter("x", 0, 1)]), state.history)
    candidates = build_candidates([1, 2, 2], std)
    assert select_restoration_candidate(state, inputs, candidates) == expected
