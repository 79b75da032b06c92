"""Budget accounting through both interfaces, with concurrent, failed and late trials."""

import math

import numpy as np
import pytest
import torch
from ax.api.configs import ChoiceParameterConfig
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

import botorch_ckb as ckb
from tests.helpers import (
    build_client,
    build_optimizer,
    compute_mean,
    evaluate_tradeoff,
    evaluate_tradeoff_metrics,
    get_next_trial,
    run_client_trials,
    run_trials,
    to_tensor,
)

NAN = math.nan
VALUES = st.integers(-8, 40).map(lambda n: n / 4)
SELECTORS = st.integers(0, 100)


def get_status(source):
    return ckb.budget_status(source).iloc[0]


class OptimizerDriver:
    """Each trial gets its own context, so that a point identifies one trial."""

    def __init__(self):
        self.source = build_optimizer(horizon=40)

    def start_trial(self, index):
        self.source.ask(context={0: index / 64})

    def attach_trial(self, index, f, g, is_warm_start):
        self.source.tell(
            to_tensor([[index / 64, 0.5]]), to_tensor([[f, g]]), counted=not is_warm_start
        )

    def complete_trial(self, index, f, g, sem):
        self.source.tell(self.source.X[[index]], to_tensor([[f, g]]), to_tensor([[sem, sem]]))

    def fail_trial(self, index, g, ax_status):
        self.source.fail(self.source.X[[index]], to_tensor([[7.0, g]]))

    def report_late_cost(self, index, g):
        self.complete_trial(index, NAN, g, NAN)

    def correct_cost(self, index, g):
        self.source.correct(index, to_tensor([[NAN, g]]))


class AxDriver:
    def __init__(self):
        self.source, self.warm_start_trials = build_client(horizon=40), []

    def start_trial(self, index):
        get_next_trial(self.source)

    def attach_trial(self, index, f, g, is_warm_start):
        self.complete_trial(self.source.attach_trial({"x": index / 64, "y": 0.5}), f, g, NAN)
        self.warm_start_trials += [index] * is_warm_start
        self.source.set_generation_strategy(
            ckb.ckb_generation_strategy(40, knowledge=self.warm_start_trials)
        )

    def complete_trial(self, index, f, g, sem):
        if not math.isnan(g):
            self.source.attach_data(index, {"g": g + 100}, progression=1)
        data = {name: (v, sem) for name, v in {"f": f, "g": g}.items() if not math.isnan(v)}
        self.source.complete_trial(index, data)

    def fail_trial(self, index, g, ax_status):
        self.source.attach_data(index, {"f": 7.0} | ({} if math.isnan(g) else {"g": g}), 3)
        getattr(self.source, f"mark_trial_{ax_status}")(index)

    def report_late_cost(self, index, g):
        self.source.attach_data(index, {"g": g})

    correct_cost = report_late_cost


class AccountingStateMachine(RuleBasedStateMachine):
    """Compares both interfaces with a reference list of each trial's [state, cost]."""

    def __init__(self):
        super().__init__()
        self.drivers, self.trials = [OptimizerDriver(), AxDriver()], []

    def apply_to_drivers(self, event, index, *arguments):
        for driver in self.drivers:
            getattr(driver, event)(index, *arguments)

    def get_trial_indices(self, state):
        return [i for i, entry in enumerate(self.trials) if entry[0] == state]

    def transition_trial(self, state, selector, new_state, cost):
        index = self.get_trial_indices(state)[selector % len(self.get_trial_indices(state))]
        self.trials[index] = [new_state, cost]
        return index

    @rule()
    def start_trial(self):
        self.apply_to_drivers("start_trial", len(self.trials))
        self.trials.append(["running", NAN])

    @rule(f=VALUES, g=VALUES, is_warm_start=st.booleans())
    def attach_trial(self, f, g, is_warm_start):
        self.apply_to_drivers("attach_trial", len(self.trials), f, g, is_warm_start)
        self.trials.append(["warm_start", NAN] if is_warm_start else ["reported", g])

    @precondition(lambda self: self.get_trial_indices("running"))
    @rule(
        selector=SELECTORS, f=VALUES | st.just(NAN), g=VALUES, sem=st.sampled_from([NAN, 0.0, 0.5])
    )
    def complete_trial(self, selector, f, g, sem):
        self.apply_to_drivers(
            "complete_trial", self.transition_trial("running", selector, "reported", g), f, g, sem
        )

    @precondition(lambda self: self.get_trial_indices("running"))
    @rule(selector=SELECTORS, f=VALUES)
    def complete_trial_without_cost(self, selector, f):
        self.apply_to_drivers(
            "complete_trial", self.transition_trial("running", selector, "late", NAN), f, NAN, NAN
        )

    @precondition(lambda self: self.get_trial_indices("running"))
    @rule(
        selector=SELECTORS,
        g=VALUES | st.just(NAN),
        ax_status=st.sampled_from(["failed", "abandoned", "early_stopped"]),
    )
    def fail_trial(self, selector, g, ax_status):
        state = "missing" if math.isnan(g) else "reported"
        self.apply_to_drivers(
            "fail_trial", self.transition_trial("running", selector, state, g), g, ax_status
        )

    @precondition(lambda self: self.get_trial_indices("late"))
    @rule(selector=SELECTORS, g=VALUES)
    def report_late_cost(self, selector, g):
        self.apply_to_drivers(
            "report_late_cost", self.transition_trial("late", selector, "reported", g), g
        )

    @precondition(lambda self: self.get_trial_indices("reported"))
    @rule(selector=SELECTORS, g=VALUES)
    def correct_cost(self, selector, g):
        self.apply_to_drivers(
            "correct_cost", self.transition_trial("reported", selector, "reported", g), g
        )

    @invariant()
    def check_status_matches_reference(self):
        costs = [self.trials[i][1] for i in self.get_trial_indices("reported")]
        expected = {
            "mean": np.mean(costs) if costs else NAN,
            "counted": len(costs),
            "pending": len(self.get_trial_indices("running") + self.get_trial_indices("late")),
            "missing": len(self.get_trial_indices("missing")),
            "left": 40 - len(self.trials) + len(self.get_trial_indices("warm_start")),
        }
        if not expected["pending"]:
            expected["allowance"] = 0.5 - sum(cost - 0.5 for cost in costs) / expected["left"]
        for driver in self.drivers:
            actual = get_status(driver.source)[list(expected)].to_dict()
            assert actual == pytest.approx(expected, nan_ok=True)


TestAccounting = pytest.mark.filterwarnings("ignore::botorch_ckb.ImpossibleBudgetWarning")(
    AccountingStateMachine.TestCase
)
TestAccounting.settings = settings(max_examples=12, stateful_step_count=22)


def test_allowance_pending_trial_reserves_forecast_until_reported():
    optimizer = build_optimizer(horizon=30)
    total_cost = run_trials(optimizer, 12)[:, 1].sum().item()
    X = optimizer.ask()
    reserved_cost = 15 - total_cost - 17 * get_status(optimizer)["allowance"]
    assert reserved_cost == pytest.approx(evaluate_tradeoff(X)[0, 1].item(), abs=0.03)
    optimizer.tell(X, to_tensor([[1.0, 3.0]]))
    assert get_status(optimizer)["allowance"] == pytest.approx((15 - total_cost - 3) / 17)


def test_predict_early_stopped_trial_ignores_its_objective():
    client = build_client()
    run_client_trials(client, 10)
    point = {"x": 0.5, "y": 0.5}
    before = client.predict([point])[0]["f"]
    index = client.attach_trial(point)
    client.attach_data(index, {"f": -5.0, "g": 0.1}, progression=1)
    client.mark_trial_early_stopped(index)
    assert client.predict([point])[0]["f"] == before
    assert get_status(client)["counted"] == 11


def test_status_unordered_progressions_counts_last_step():
    client = build_client()
    index, _ = get_next_trial(client)
    for step in (2, 9, 4):
        client.attach_data(index, {"f": 1.0, "g": float(step)}, progression=step)
    client.complete_trial(index)
    assert get_status(client)[["mean", "counted"]].tolist() == [9, 1]


def test_weighted_budget_both_interfaces_bounds_weighted_mean():
    def evaluate(X):
        return torch.cat([2 * X, 100 + 100 * X, 1 + 3 * X], 1)

    budget = ckb.Budget(1, upper=150.0, weight=2)
    optimizer = ckb.CKBOptimizer(
        choices=to_tensor([[0], [1]]), budgets=[budget], horizon=40, seed=0
    )
    run_trials(optimizer, 40, evaluate)
    arm = ChoiceParameterConfig("x", [0, 1], "int", True)
    client = build_client([arm], constraints=["watts <= 150"], weights={"watts": "s"}, horizon=40)
    client.configure_tracking_metrics(["s"])
    rows = run_client_trials(
        client,
        40,
        lambda p: dict(
            zip(["f", "watts", "s"], evaluate(to_tensor([[p["x"]]]))[0].tolist(), strict=True)
        ),
    )
    for source, share in (
        (optimizer, optimizer.X.mean().item()),
        (client, compute_mean(rows, "x")),
    ):
        assert 0.17 < share <= 0.2
        assert get_status(source)["mean"] == pytest.approx((100 + 700 * share) / (1 + 3 * share))
        # The mean is (100 + 700·share) / (1 + 3·share), so the multiplier near 0.2 is 0.0128.
        assert get_status(source)["price"] == pytest.approx(0.0128, rel=0.1)


def test_status_during_run_reports_price_and_chance():
    optimizer = build_optimizer(horizon=30)
    assert math.isnan(get_status(optimizer)["chance"])
    run_trials(optimizer, 20, noise_std=0.01)
    assert get_status(optimizer)["price"] == pytest.approx(0.5 / 0.55**0.5, rel=0.25)
    # While the budget is attainable, the paced rule targets the default confidence.
    assert 0.97 < get_status(optimizer)["chance"] < 1
    optimizer.fail(optimizer.ask(), to_tensor([[NAN, 50.0]]))
    assert get_status(optimizer)["chance"] < 0.01


@pytest.mark.parametrize(("z_score", "expected"), [(-1.0, 0.159), (0.0, 0.5), (1.0, 0.841)])
def test_chance_finished_run_with_known_noise_matches_normal_cdf(z_score, expected):
    """The mean cost is `z_score` standard errors below the bound."""
    trial_count, sem = 100, 0.1
    cost = 0.5 - z_score * sem / math.sqrt(trial_count)
    optimizer = build_optimizer(horizon=trial_count)
    X = torch.eye(2).repeat(trial_count // 2, 1)
    optimizer.tell(X, to_tensor([[1.0, cost]] * trial_count), torch.full_like(X, sem))
    assert get_status(optimizer)["chance"] == pytest.approx(expected, abs=0.01)


def test_status_bare_experiment_uses_strategy_options():
    client = build_client(horizon=20, knowledge=[0])
    client.complete_trial(
        client.attach_trial({"x": 1.0, "y": 1.0}), evaluate_tradeoff_metrics({"x": 1, "y": 1})
    )
    run_client_trials(client, 6)
    assert get_status(client._experiment).equals(get_status(client))
    assert get_status(client)[["counted", "left"]].tolist() == [6, 14]
