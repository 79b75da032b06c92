import numpy as np
import pytest
from botorch.exceptions import OptimizationWarning
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog

from botorch_ckb.dual import mixture_lp
from botorch_ckb.dual.mixture_lp import solve_mixture_lp


@given(st.integers(0, 10**6), st.integers(1, 5), st.integers(1, 4), st.booleans())
def test_solve_mixture_lp_random_problem_matches_scipy(seed, budget_count, context_count, has_ties):
    rng = np.random.default_rng(seed)
    outcomes = rng.normal(size=(40, 1 + budget_count)).round(0 if has_ties else 9)
    f, g, target = outcomes[:, 0], outcomes[:, 1:], rng.normal(size=budget_count)
    context_index, weights = np.arange(40) % context_count, rng.dirichlet(np.ones(context_count))
    mixture = solve_mixture_lp(f, g, target, context_index, weights)
    expected = linprog(-f, g.T, target, np.eye(context_count)[:, context_index], weights)
    assert mixture.is_feasible == expected.success
    if expected.success:
        assert mixture.weights @ f[mixture.support] == pytest.approx(-expected.fun)
        if not has_ties:
            assert mixture.multipliers == pytest.approx(-expected.ineqlin.marginals, abs=1e-6)


def test_solve_mixture_lp_at_pivot_limit_warns_and_returns_one_basic_solution(monkeypatch):
    x = np.linspace(0, 1, 1001)
    f, g = np.sqrt(x), x[:, None] - 0.3003
    optimal = solve_mixture_lp(f, g)
    monkeypatch.setattr(mixture_lp, "MAX_PIVOTS_PER_ROW", 2)
    with pytest.warns(OptimizationWarning, match="stopped after 4 pivots"):
        support, weights, multipliers, is_feasible = solve_mixture_lp(f, g)
    assert weights @ f[support] < optimal.weights @ f[optimal.support]
    # The weights are primal feasible, and the multipliers satisfy complementary slackness.
    assert is_feasible
    assert weights.sum() == pytest.approx(1)
    assert weights @ g[support] == pytest.approx([0], abs=1e-12)
    first, second = f[support] - g[support] @ multipliers
    assert first == pytest.approx(second)
