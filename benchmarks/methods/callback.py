"""The `DualCallback` loop of docs/botorch.md, on a stock `SingleTaskGP`."""

import numpy as np
import torch
from botorch.fit import fit_gpytorch_mll
from botorch.models import SingleTaskGP
from botorch.optim import optimize_acqf
from gpytorch.mlls import ExactMarginalLogLikelihood
from torch import Tensor

import botorch_ckb as ckb
from benchmarks.methods.ask_tell import build_budgets, build_rank_bounds
from benchmarks.methods.random_search import RandomSearch
from benchmarks.problems.base import Array, Problem

INITIAL_TRIAL_COUNT = 5
RANDOM_CANDIDATE_COUNT = 128
REFIT_GROWTH_FACTOR = 1.3


class CallbackMethod:
    """The model's inputs are ranks scaled to [0, 1], for unordered parameters too.

    Hyperparameters are refitted when the trial count has grown by `REFIT_GROWTH_FACTOR`. On a
    finite domain, every point is a candidate and `optimize_acqf` is not called.
    """

    def __init__(self, problem: Problem, seed: int) -> None:
        torch.manual_seed(seed)
        self.problem, self.sampler = problem, RandomSearch(problem, seed)
        self.budgets = build_budgets(problem)
        self.callback = ckb.DualCallback(self.budgets, "paced", horizon=problem.horizon)
        self.max_ranks = build_rank_bounds(problem)[1]
        self.is_discrete = torch.tensor([bool(p.values) for p in problem.parameters])
        self.X = torch.empty(0, len(problem.parameters), dtype=torch.double)
        self.Y = torch.empty(0, 1 + len(problem.bounds), dtype=torch.double)
        self.hyperparameters: dict[str, Tensor] = {}
        self.next_refit_size = 0.0

    def _normalize_points(self, points: Array) -> Tensor:
        return torch.tensor(self.problem.to_ranks(points)) / self.max_ranks

    def _to_ranks(self, X: Tensor) -> Tensor:
        return torch.where(self.is_discrete, (X * self.max_ranks).round(), X)

    def _build_model(self) -> SingleTaskGP:
        model = SingleTaskGP(self.X, self.Y)
        if len(self.X) < self.next_refit_size:
            model.load_state_dict(self.hyperparameters, strict=False)
        else:
            fit_gpytorch_mll(ExactMarginalLogLikelihood(model.likelihood, model))
            self.hyperparameters = dict(model.named_parameters())
            self.next_refit_size = REFIT_GROWTH_FACTOR * len(self.X)
        return model.eval()

    def _generate_candidates(self, acqf: ckb.LagrangianAcquisition) -> Tensor:
        if self.problem.is_finite:
            return self._normalize_points(self.problem.reference_points)
        box = torch.stack([torch.zeros_like(self.max_ranks), torch.ones_like(self.max_ranks)])
        maximizer, _ = optimize_acqf(acqf, bounds=box, q=1, num_restarts=4, raw_samples=128)
        samples = torch.rand(RANDOM_CANDIDATE_COUNT, self.X.shape[1], dtype=torch.double)
        return self._to_ranks(torch.cat([maximizer, self.X, samples])) / self.max_ranks

    def suggest_point(self) -> tuple[Tensor, Array]:
        if len(self.X) < INITIAL_TRIAL_COUNT:
            _, point = self.sampler.suggest_point()
            return self._normalize_points(point[None]), point
        callback = self.callback
        acqf = ckb.LagrangianUCB(
            self._build_model(), self.budgets, dual=callback.dual, beta=callback.beta
        )
        X = callback.on_choice(acqf, self._generate_candidates(acqf))
        return X, self.problem.from_ranks(self._to_ranks(X)[0].tolist())

    def record_result(self, handle: Tensor, outcomes: Array) -> None:
        Y = torch.tensor(np.atleast_2d(outcomes))
        self.callback.on_result(handle, Y)
        self.X, self.Y = torch.cat([self.X, handle]), torch.cat([self.Y, Y])

    def recommend_point(self) -> None:
        return None
