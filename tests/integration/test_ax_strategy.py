"""Whole runs of the generation strategy."""

import numpy as np
import pytest
import torch
from ax.api.configs import ChoiceParameterConfig, DerivedParameterConfig, RangeParameterConfig
from ax.core.data import Data, DataRow
from ax.core.parameter import ParameterType
from ax.core.parameter_constraint import ParameterConstraint
from ax.exceptions.core import DataRequiredError

import botorch_ckb as ckb
from tests.helpers import (
    build_client,
    build_experiment,
    build_optimizer,
    compute_mean,
    evaluate_tradeoff_metrics,
    run_client_trials,
    run_trials,
    to_tensor,
)


@pytest.mark.parametrize("exploration", ["ucb", "ts", "rand"])
def test_strategy_three_arms_exceeds_best_feasible_arm(exploration):
    outcomes, rng = {"a": (0, 0), "b": (0.1, 1), "c": (1, 2)}, np.random.default_rng(0)
    arm = ChoiceParameterConfig("arm", list(outcomes), "str", is_ordered=False)
    client = build_client([arm], constraints=["g <= 1"], horizon=80, exploration=exploration)
    rows = run_client_trials(
        client, 80, lambda p: dict(zip("fg", rng.normal(outcomes[p["arm"]], 0.02), strict=True))
    )
    f, g = np.mean([outcomes[row["arm"]] for row in rows], 0)
    assert f > 0.4
    assert g <= 1


@pytest.mark.parametrize("options", [{}, {"dual": "paper"}, {"exploration": "ts"}])
def test_strategy_with_same_seed_matches_optimizer(options):
    rows = run_client_trials(build_client(horizon=12, **options), 12)
    optimizer = build_optimizer(horizon=12, **options)
    run_trials(optimizer, 12)
    torch.testing.assert_close(to_tensor([[row["x"], row["y"]] for row in rows]), optimizer.X)


def test_strategy_minimized_objective_meets_lower_bound():
    client = build_client(objective="-g", constraints=["f >= 1.4"], horizon=30)
    rows = run_client_trials(client, 30)
    assert 1.4 <= compute_mean(rows, "f") < 1.43
    assert compute_mean(rows, "g") < 0.48
    assert ckb.recommend(client).single.outcomes["g"].mean == pytest.approx(0.39, abs=0.03)


def test_strategy_weighted_sums_include_every_term():
    client = build_client(objective="f + 2*e", constraints=["g + 3*h <= 2"], horizon=30)
    rows = run_client_trials(
        client, 30, lambda p: {"f": p["x"], "e": p["y"], "g": p["x"], "h": p["y"]}
    )
    assert 1.9 < compute_mean(rows, "g") + 3 * compute_mean(rows, "h") <= 2
    assert compute_mean(rows[10:], "x") > 0.95
    assert ckb.budget_status(client).index.tolist() == ["g + 3*h"]


def test_strategy_mixed_parameter_types_finds_optimum():
    parameters = [
        RangeParameterConfig("rate", (1e-6, 1.0), "float", scaling="log"),
        RangeParameterConfig("layers", (1, 40), "int"),
        RangeParameterConfig("drop", (0.0, 0.5), "float", step_size=0.1),
        ChoiceParameterConfig("size", ["small", "medium", "large"], "str", is_ordered=True),
        ChoiceParameterConfig("kind", ["p", "q", "r"], "str", is_ordered=False),
        ChoiceParameterConfig("bias", [False, True], "bool", is_ordered=True),
        ChoiceParameterConfig("data", ["digits"], "str"),
        DerivedParameterConfig("twice", "2 * layers", "int"),
    ]

    def evaluate_metrics(p):
        score = p["layers"] / 20 + 2 * (p["kind"] == "q") + (p["size"] == "large") + p["bias"]
        return {"f": score - abs(np.log10(p["rate"]) + 4), "g": p["layers"]}

    client = build_client(parameters, constraints=["g <= 10"], horizon=50)
    rows = run_client_trials(client, 50, evaluate_metrics)
    space, last = client._experiment.search_space, rows[-1]
    assert all(space.check_membership({k: r[k] for k in space.parameters}) for r in rows)
    expected = {"kind": "q", "size": "large", "bias": True, "data": "digits"}
    assert {name: last[name] for name in expected} == expected
    assert 2e-5 < last["rate"] < 5e-4
    assert type(last["layers"]) is int
    assert last["twice"] == 2 * last["layers"]
    assert compute_mean(rows, "g") <= 10


@pytest.mark.parametrize(
    ("parameter_type", "constraints", "optimum"),
    [
        ("float", ["x0 + x1 + x2 + x3 + x4 + x5 <= 5", "x4 >= x5"], 27.5),
        ("float", ["x0 + x1 + x2 + x3 + x4 + x5 == 100"], 600),
        ("int", ["x0 + x1 + x2 + x3 + x4 + 2*x5 <= 7"], 35),
    ],
)
def test_strategy_narrow_feasible_region_meets_parameter_constraints(
    parameter_type, constraints, optimum
):
    parameters = [RangeParameterConfig(f"x{i}", (0, 100), parameter_type) for i in range(6)]
    client = build_client(parameters, "f", [], horizon=25)
    parameter_constraints = [
        ParameterConstraint(**{"equality" if "==" in c else "inequality": c}) for c in constraints
    ]
    client._experiment.search_space.set_parameter_constraints(parameter_constraints)
    rows = run_client_trials(
        client, 25, lambda p: {"f": sum((i + 1) * p[f"x{i}"] for i in range(6))}
    )
    assert all(c.check(row) for c in parameter_constraints for row in rows)
    assert max(row["f"] for row in rows) > 0.8 * optimum


def test_strategy_billion_point_grid_finds_optimum():
    parameters = [ChoiceParameterConfig(f"x{i}", list(range(10)), "int", True) for i in range(9)]
    client = build_client(parameters, constraints=["g <= 30"], horizon=30)
    rows = run_client_trials(client, 30, lambda p: {"f": p["x0"] + p["x1"], "g": sum(p.values())})
    assert rows[-1]["f"] == 18
    assert compute_mean(rows, "g") <= 30


def test_strategy_changed_bound_applies_to_whole_run():
    client = build_client(horizon=40)
    rows = run_client_trials(client, 20)
    client.configure_optimization("f", ["g <= 0.35"])
    assert 0.33 < compute_mean(rows + run_client_trials(client, 20), "g") <= 0.35


def test_strategy_replaced_budget_enforces_only_new_one():
    def evaluate_metrics(p):
        return {**evaluate_tradeoff_metrics(p), "h": p["x"]}

    client = build_client(horizon=40)
    rows = run_client_trials(client, 10, evaluate_metrics)
    client.configure_optimization("f", ["h <= 0.3"])
    rows += run_client_trials(client, 30, evaluate_metrics)
    assert compute_mean(rows, "h") <= 0.3
    assert compute_mean(rows, "g") > 0.6


def test_strategy_changed_ranges_apply_to_later_trials():
    client = build_client(constraints=["g <= 9"], horizon=30)
    rows = run_client_trials(client, 10)
    client._experiment.search_space["x"].update_range(0.0, 2.0)
    client._experiment.search_space["y"].update_range(0.0, 0.2)
    later_rows = run_client_trials(client, 10)
    assert (later_rows[-1]["x"], max(row["y"] for row in later_rows)) == (2.0, 0.2)
    assert ckb.budget_status(client)["mean"].item() == pytest.approx(
        compute_mean(rows + later_rows, "g")
    )


def test_strategy_replacement_with_longer_horizon_meets_budget():
    client = build_client()
    client.configure_generation_strategy(initialization_random_seed=0)
    rows = run_client_trials(client, 5)
    for horizon in (20, 35):
        client.set_generation_strategy(ckb.ckb_generation_strategy(horizon, seed=0))
        rows += run_client_trials(client, horizon - len(rows))
        assert 0.47 < compute_mean(rows, "g") <= 0.5


def test_strategy_relative_bound_uses_status_quo():
    client = build_client(constraints=["g <= 0.8 * baseline"], horizon=25)
    baseline = {"x": 0.5, "y": 0.5}
    index = client.attach_baseline(baseline)
    with pytest.raises(DataRequiredError, match="baseline"):
        client.get_next_trials(1)
    client.complete_trial(index, evaluate_tradeoff_metrics(baseline))
    run_client_trials(client, 24)
    status = ckb.budget_status(client).iloc[0]
    assert status["bound"] == pytest.approx(0.4)
    assert 0.38 < status["mean"] <= 0.4


def test_strategy_hard_constraint_with_budget_holds_per_trial():
    client = build_client(constraints=["g <= 0.5", "memory <= 0.4"], hard=["memory"], horizon=30)
    rows = run_client_trials(
        client, 30, lambda p: {**evaluate_tradeoff_metrics(p), "memory": p["x"]}
    )
    assert max(row["memory"] for row in rows[8:]) <= 0.41
    assert 0.47 < compute_mean(rows, "g") <= 0.5
    assert ckb.budget_status(client).index.tolist() == ["g"]


def complete_trial(trial):
    trial.mark_running(no_runner_required=True).mark_completed()
    rows = [
        DataRow(trial.index, arm.name, name, name, value, 0.0)
        for arm in trial.arms
        for name, value in evaluate_tradeoff_metrics(arm.parameters).items()
    ]
    trial.experiment.attach_data(Data(rows))


def test_strategy_batch_trials_count_each_replicate():
    experiment, total_cost = build_experiment(ParameterType.INT), 0.0
    strategy = ckb.ckb_generation_strategy(horizon=48, seed=0)
    for _ in range(6):
        trial = experiment.new_batch_trial(strategy.gen_single_trial(experiment, n=8))
        complete_trial(trial)
        assert len(trial.arms) < sum(trial.weights) == 8
        for arm, weight in trial.arm_weights.items():
            total_cost += weight * evaluate_tradeoff_metrics(arm.parameters)["g"]
    status = ckb.budget_status(experiment).iloc[0]
    assert (status["counted"], status["left"]) == (48, 0)
    assert 0.45 < status["mean"] == pytest.approx(total_cost / 48)
    assert total_cost <= 24
