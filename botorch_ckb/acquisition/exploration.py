"""The paper's three exploration rules."""

import torch
from torch import Tensor

from botorch_ckb.acquisition.lagrangian import LagrangianAcquisition
from botorch_ckb.models.pathwise import draw_sample_path
from botorch_ckb.models.predictions import CHUNK_SIZE


class LagrangianUCB(LagrangianAcquisition):
    """(μ_f + b·σ_f) − Σ φ_j·(μ_g,j − b·σ_g,j), with noise-free σ and `beta` = b².

    The arguments are those of `LagrangianAcquisition`.

    Example:
        >>> acqf = LagrangianUCB(model, budgets=[Budget(1, upper=150.0)], dual=phi, beta=4.0)
        >>> X, _ = optimize_acqf(acqf, bounds=box, q=1, num_restarts=8, raw_samples=256)
    """

    def estimate(self, X: Tensor, mean: Tensor, std: Tensor) -> Tensor:
        return mean + self.width * self.optimism * std


class LagrangianRandomizedUCB(LagrangianAcquisition):
    """(μ_f + Z_f·σ_f) − Σ φ_j·(μ_g,j + Z_j·σ_g,j), each Z drawn once from N(0, `beta`).

    The arguments are those of `LagrangianAcquisition`. The draws are stored in `z`.
    """

    z: Tensor

    def draw(self) -> None:
        self.register_buffer("z", self.width * torch.randn_like(self.output_signs))

    def estimate(self, X: Tensor, mean: Tensor, std: Tensor) -> Tensor:
        return mean + self.z * std


class LagrangianThompsonSampling(LagrangianAcquisition):
    """The Lagrangian of one differentiable sample path of each outcome, fixed for the round.

    The arguments are those of `LagrangianAcquisition`. `beta` scales the paths' covariance, so
    the default of 1 samples the posterior itself.

    Raises:
        UnsupportedError: Unless each output is a `SingleTaskGP` with an RBF or Matérn kernel and
            Gaussian noise, or `arms` is given.
    """

    @torch.no_grad()
    def draw(self) -> None:
        self.paths = {
            index: draw_sample_path(self.model, index, self.arms)
            for index in dict.fromkeys(self.output_indices)
        }

    def estimate(self, X: Tensor, mean: Tensor, std: Tensor) -> Tensor:
        chunks = X.split(CHUNK_SIZE)
        samples = [torch.cat([self.paths[i](x) for x in chunks]) for i in self.output_indices]
        return torch.lerp(mean, self._convert_outputs(torch.stack(samples, -1)), self.width)


EXPLORATION_RULES: dict[str, type[LagrangianAcquisition]] = {
    "ucb": LagrangianUCB,
    "ts": LagrangianThompsonSampling,
    "rand": LagrangianRandomizedUCB,
}
