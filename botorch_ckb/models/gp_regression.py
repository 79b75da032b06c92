"""A latent Gaussian process that updates its Cholesky factor incrementally."""

import copy

import torch
from botorch.acquisition.objective import PosteriorTransform
from botorch.models.model import Model
from botorch.posteriors import GPyTorchPosterior
from gpytorch.distributions import MultivariateNormal
from linear_operator.operators import DiagLinearOperator, MatmulLinearOperator
from linear_operator.utils.cholesky import psd_safe_cholesky
from torch import Tensor

from botorch_ckb.models.datasets import AggregatedDataset
from botorch_ckb.models.hyperparameters import Hyperparameters, add_drift
from botorch_ckb.models.kernels import Features, KernelEvaluator, build_kernel_evaluator
from botorch_ckb.models.laplace import NOISE_FLOOR, find_posterior_mode, linearize_link
from botorch_ckb.models.links import Marginals


def compute_conditional_variance(
    prior_variance: Tensor, cholesky_factor: Tensor, cross_covariance: Tensor
) -> tuple[Tensor, Tensor]:
    """Return k(x, x) − ‖L⁻¹·K(train, x)‖² for each test point x, and the projection L⁻¹·K."""
    projection = torch.linalg.solve_triangular(cholesky_factor, cross_covariance, upper=False)
    return prior_variance - torch.linalg.vector_norm(projection, dim=-2) ** 2, projection


class IncrementalGP(Model):
    """A GP on the link scale of one outcome's mean, whose predictions are in the user's units.

    The posterior's mean is the outcome's expected value. Its covariance is that of the linearised
    link, which is exact for the identity link.

    Notation: η is the latent function, z the working targets of the Laplace approximation, L the
    Cholesky factor of K(X, X) + noise, and `whitened_targets` is L⁻¹(z − prior mean).

    Args:
        hyperparameters: The fitted link, kernel and noise.
        dataset: The training data.
        previous: An earlier model. If it has the same `hyperparameters` object, its factor is
            reused up to the first row that differs.
    """

    cholesky_factor: Tensor
    evaluator: KernelEvaluator

    def __init__(
        self,
        hyperparameters: Hyperparameters,
        dataset: AggregatedDataset,
        previous: IncrementalGP | None = None,
    ) -> None:
        super().__init__()
        self.hyperparameters, self.link = hyperparameters, hyperparameters.link
        self.covar_module = hyperparameters.kernel
        if previous and previous.hyperparameters is not hyperparameters:
            previous = None
        self.evaluator = (
            previous.evaluator if previous else build_kernel_evaluator(self.covar_module)
        )
        self.X, self.age = dataset.X, dataset.age
        # Ax and BoTorch infer a model's dtype and device from its first parameter.
        self.dtype_marker = torch.nn.Parameter(self.X.new_empty(0), requires_grad=False)
        self.features = self.evaluator.compute_features(self.X)
        prior_mean, dispersion = self._compute_prior_mean(self.features), hyperparameters.dispersion
        if self.link.is_linear:
            working = linearize_link(self.link, dataset.y, prior_mean)
            self.noise = working.compute_noise(dataset, dispersion)
            self._extend_factor(previous)
            self.whitened_targets = self.whiten(working.targets - prior_mean)
            alpha = torch.linalg.solve_triangular(
                self.cholesky_factor.mT, self.whitened_targets[:, None], upper=True
            )
            self.fitted_latent = working.targets - self.noise * alpha[:, 0]
        else:
            covariance = self._compute_training_covariance(start=0)
            self.fitted_latent, alpha = find_posterior_mode(
                self.link, dataset, dispersion, prior_mean, covariance
            )
            working = linearize_link(self.link, dataset.y, self.fitted_latent)
            self.noise = working.compute_noise(dataset, dispersion)
            self.cholesky_factor = psd_safe_cholesky(covariance + self.noise.diag())
            self.whitened_targets = alpha @ self.cholesky_factor

    @property
    def num_outputs(self) -> int:
        return 1

    @property
    def batch_shape(self) -> torch.Size:
        return torch.Size()

    def whiten(self, values: Tensor) -> Tensor:
        """Return L⁻¹·`values`."""
        factor = self.cholesky_factor
        return torch.linalg.solve_triangular(factor, values[:, None], upper=False)[:, 0]

    def compute_noise_variance(self, latent: Tensor) -> Tensor:
        """Return V(μ), the variance of an observation in the user's units."""
        _, derivative = self.link.compute_mean(latent)
        return self.link.compute_unit_variance(derivative) * self.hyperparameters.dispersion

    def sample_observation_errors(self) -> Tensor:
        """Sample the noise and drift that separate the training rows from the present outcome."""
        if self.hyperparameters.drift_rates is None:
            return self.noise.sqrt() * torch.randn_like(self.noise)
        stationary = self.evaluator.compute_covariance(self.features, self.features)
        drift = self._compute_training_covariance(start=0) - stationary
        return psd_safe_cholesky(drift + self.noise.diag()) @ torch.randn_like(self.noise)

    def condition_on_pending(self, X: Tensor) -> IncrementalGP:
        """Kriging believer: condition on the predictions at `X`, which keeps the latent mean."""
        other, (latent, _, _) = copy.copy(self), self.predict_latent(X)
        other.X, other.age = torch.cat([self.X, X]), torch.cat([self.age, X.new_zeros(len(X))])
        other.features = self.evaluator.compute_features(other.X)
        noise = self.compute_noise_variance(latent) / self.link.compute_mean(latent)[1] ** 2
        other.noise = torch.cat([self.noise, noise + NOISE_FLOOR])
        other._extend_factor(self)
        other.whitened_targets = torch.cat([self.whitened_targets, X.new_zeros(len(X))])
        return other

    def predict_latent(self, X: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return the mean and variance of η at `X`, and the projection L⁻¹·K(train, X)."""
        features = self.evaluator.compute_features(X)
        variance, projection = compute_conditional_variance(
            self.evaluator.compute_variance(features),
            self.cholesky_factor,
            self.evaluator.compute_covariance(features, self.features).mT,
        )
        mean = self._compute_prior_mean(features) + self.whitened_targets @ projection
        return mean, variance.clamp_min(1e-12), projection

    def predict_marginals(self, X: Tensor) -> Marginals:
        return self.link.compute_marginals(*self.predict_latent(X)[:2])

    def posterior(
        self,
        X: Tensor,
        output_indices: list[int] | None = None,
        observation_noise: bool | Tensor = False,
        posterior_transform: PosteriorTransform | None = None,
    ) -> GPyTorchPosterior:
        X = X.to(self.X)
        latent, variance, projection = self.predict_latent(X)
        mean, std, _ = self.link.compute_marginals(latent, variance)
        # The covariance stays lazy, since most callers read only its diagonal.
        scale = DiagLinearOperator(std / variance.sqrt())
        covariance = self.evaluator.build_lazy_covariance(X) + MatmulLinearOperator(
            -projection.mT, projection
        )
        covariance = MatmulLinearOperator(scale, MatmulLinearOperator(covariance, scale))
        if isinstance(observation_noise, Tensor):
            covariance = covariance.add_diagonal(observation_noise[..., 0])
        elif observation_noise:
            covariance = covariance.add_diagonal(self.compute_noise_variance(latent))
        posterior = GPyTorchPosterior(MultivariateNormal(mean, covariance))
        return posterior if posterior_transform is None else posterior_transform(posterior)

    def _compute_prior_mean(self, features: Features) -> Tensor:
        return self.hyperparameters.constant_mean + self.evaluator.compute_mean(features)

    def _compute_training_covariance(self, start: int) -> Tensor:
        """Return the prior covariance between all training rows and those from `start` on."""
        columns = tuple(part[start:] for part in self.features)
        covariance = self.evaluator.compute_covariance(self.features, columns)
        return add_drift(covariance, self.hyperparameters.drift_rates, self.age, self.age[start:])

    def _get_reusable_factor(self, previous: IncrementalGP | None) -> Tensor:
        """Return the leading block of `previous`'s factor whose rows are unchanged."""
        if previous is None:
            return self.X.new_empty(0, 0)
        size = min(len(self.X), len(previous.X))
        is_unchanged = (self.X[:size] == previous.X[:size]).all(1)
        is_unchanged &= self.noise[:size] == previous.noise[:size]
        is_unchanged &= self.age[:size] == previous.age[:size]
        size = int(is_unchanged.cumprod(0).sum())
        return previous.cholesky_factor[:size, :size]

    def _extend_factor(self, previous: IncrementalGP | None) -> None:
        block = self._get_reusable_factor(previous)
        size, start = len(self.X), len(block)
        factor = self.X.new_empty(size, size).mT  # column-major, so that LAPACK does not copy it
        factor[:start, :start], factor[:start, start:] = block, 0.0
        if start < size:
            covariance = self._compute_training_covariance(start)
            projection = torch.linalg.solve_triangular(block, covariance[:start], upper=False)
            factor[start:, :start] = projection.mT
            schur = covariance[start:] + self.noise[start:].diag() - projection.mT @ projection
            factor[start:, start:] = psd_safe_cholesky(schur)
        self.cholesky_factor = factor
