"""Each interface on a GPU. Without one, these tests are skipped."""

import pytest
import torch
from botorch.fit import fit_gpytorch_mll
from botorch.models import SingleTaskGP
from botorch.optim import optimize_acqf
from gpytorch.kernels import MaternKernel, PeriodicKernel, ScaleKernel
from gpytorch.mlls import ExactMarginalLogLikelihood

import botorch_ckb as ckb
from tests.helpers import (
    BUDGET,
    build_client,
    build_optimizer,
    build_unit_bounds,
    compute_mean,
    evaluate_tradeoff,
    run_client_trials,
)

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")

ARMS = torch.cartesian_prod(*[torch.linspace(0, 1, 5, dtype=torch.double)] * 2)
ACQUISITION_CLASSES = [
    ckb.LagrangianUCB,
    ckb.LagrangianThompsonSampling,
    ckb.LagrangianRandomizedUCB,
]


def fit_gp(X, Y):
    assert X.is_cuda
    assert Y.is_cuda
    model = SingleTaskGP(X, Y)
    fit_gpytorch_mll(ExactMarginalLogLikelihood(model.likelihood, model))
    return model


def run_on_device(device, trial_count=20, dtype=torch.double, arms=False, **options):
    space = {"bounds": None, "choices": ARMS} if arms else {"bounds": build_unit_bounds(2)}
    space = {name: X if X is None else X.to(device, dtype) for name, X in space.items()}
    optimizer = build_optimizer(horizon=20, **space, **options)
    assert not optimizer.optimize(evaluate_tradeoff, trial_count, progress=False)
    return optimizer


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"dtype": torch.float},
        {"exploration": "ts"},
        {"exploration": "rand"},
        {"memory": 10, "exploration": "ts"},
        {"arms": True},
        {"arms": True, "categorical": [0], "exploration": "ts"},
        {"arms": True, "kernel": ScaleKernel(PeriodicKernel(period_length=3)), "exploration": "ts"},
        {"kernel": ScaleKernel(MaternKernel()), "exploration": "ts"},
        {"model": fit_gp, "exploration": "ts"},
        {"dual": ckb.PaperDual(slack=0.5)},
        {"hard": [ckb.Budget(1, upper=1.0)]},
    ],
)
def test_optimizer_on_gpu_keeps_device_and_meets_budget(options):
    optimizer = run_on_device("cuda", **options)
    assert optimizer.Y[:, 1].mean() <= 0.51
    assert ckb.recommend(optimizer).single.parameters.is_cuda
    batch = optimizer.ask(3, context={0: 0.5})
    assert batch.is_cuda
    assert batch.dtype == options.get("dtype", torch.double)
    assert ckb.budget_status(optimizer)["pending"].item() == 3
    assert len(ckb.budget_figures(optimizer)) == 3


def test_ucb_on_gpu_selects_same_arms_as_cpu():
    torch.testing.assert_close(
        run_on_device("cuda", arms=True).X.cpu(), run_on_device("cpu", arms=True).X
    )


def test_seed_on_gpu_reproduces_run_and_preserves_global_rng():
    first = run_on_device("cuda", 8, exploration="ts").X
    torch.rand(1, device="cuda")
    state = torch.cuda.get_rng_state()
    assert torch.equal(run_on_device("cuda", 8, exploration="ts").X, first)
    assert torch.equal(torch.cuda.get_rng_state(), state)


def test_load_gpu_run_resumes_on_either_device(tmp_path):
    optimizer = run_on_device("cuda", 8)
    optimizer.save(tmp_path / "run")
    on_gpu, on_cpu = (ckb.CKBOptimizer.load(tmp_path / "run", device=d) for d in ("cuda", "cpu"))
    assert torch.equal(on_gpu.ask(), optimizer.ask())
    assert torch.equal(on_cpu.Y, optimizer.Y[:8].cpu())


@pytest.mark.parametrize("acquisition_class", ACQUISITION_CLASSES)
def test_dual_callback_on_gpu_updates_multiplier(acquisition_class):
    X, callback = ARMS[::3].cuda(), ckb.DualCallback([BUDGET], horizon=20)
    callback.on_result(X, evaluate_tradeoff(X))
    acqf = acquisition_class(
        fit_gp(X, evaluate_tradeoff(X)), [BUDGET], callback.dual, callback.beta, seed=0
    )
    best, _ = optimize_acqf(acqf, build_unit_bounds(2).cuda(), q=1, num_restarts=2, raw_samples=32)
    assert callback.on_choice(acqf, torch.cat([best, X])).is_cuda
    assert callback.dual.item() > 0


@pytest.mark.parametrize("device", ["cuda", "cuda:0"])
def test_ax_strategy_on_gpu_meets_budget_and_predicts(device):
    client = build_client(horizon=20, device=device, exploration="ts")
    assert compute_mean(run_client_trials(client, 20), "g") <= 0.51
    [prediction] = client.predict([{"x": 0.5, "y": 0.5}])
    assert prediction["g"][0] == pytest.approx(0.5, abs=0.05)
    assert client.get_best_parameterization()[1]["g"][0] <= 0.5
    assert len(client.compute_analyses([ckb.BudgetAnalysis()], display=False)[0].flatten()) == 3
