"""Batch normalisation, fused with the activation and dropout that follow it."""

from typing import Any, Self

import torch
from torch import Tensor, nn

from ..ops import affine, moments
from .cache import StepCache, Watch, compute_fingerprint
from .dropout import Dropout


class _FusedNorm:
    """The forward pass that both norms share."""

    def _compute_batch_statistics(self: Any, x: Tensor) -> tuple[Tensor, Tensor]:
        mean, variance = moments(x)
        with torch.no_grad():
            self.num_batches_tracked += 1
            # A plain average over the first steps. Otherwise the initial variance of 1 would swamp a small true one
            # for a hundred steps, and short runs would be evaluated with the wrong scale.
            momentum = self.num_batches_tracked.reciprocal().clamp(min=self.momentum).to(self.running_mean.dtype)
            self.running_mean.lerp_(mean.to(momentum.dtype), momentum)
            self.running_var.lerp_(variance.to(momentum.dtype) * (len(x) / max(len(x) - 1, 1)), momentum)
        return mean, variance

    def compute_coefficients(self: Any, x: Tensor) -> tuple[Tensor, Tensor]:
        """Return the slope and the shift that normalize each column of ``x``."""
        mean, variance = self._compute_batch_statistics(x) if self.training else (self.running_mean, self.running_var)
        slope = self.weight * (variance + self.eps).rsqrt()
        return slope, torch.addcmul(self.bias, mean, slope, value=-1)

    def forward(self: Any, x: Tensor, activation: str = "identity", dropout: Dropout | None = None) -> Tensor:
        """Return ``dropout(activation(norm(x)))`` for ``x`` of shape (rows, dimension)."""
        slope, shift = self.compute_coefficients(x)
        options = {} if dropout is None else {"mask": dropout.mask(x.shape, x)}
        return affine(x, slope, shift, activation=activation, **options)


class NodeNorm(_FusedNorm, nn.InstanceNorm1d):
    """Batch norm over all the nodes of a graph.

    Its statistics do not depend on the training batch. As an instance norm, it does not make PyKEEN reject
    sub-batches or drop an epoch's last batch.
    """

    def __init__(self, dimension: int) -> None:
        super().__init__(dimension, affine=True, track_running_stats=True)


class BatchNorm(_FusedNorm, nn.BatchNorm1d):
    """Batch norm for a decoder: within a training step, every call uses the first call's statistics.

    PyKEEN scores positives and negatives in separate calls, so statistics of their own would give the label away.

    :param initial_scale: the weights' initial value
    """

    #: The base class's constructor resets the parameters, before the argument is stored.
    initial_scale = 1.0

    def __init__(self, dimension: int, eps: float = 1e-5, *, initial_scale: float = 1.0) -> None:
        super().__init__(dimension, eps=eps)
        self.initial_scale = initial_scale
        self.reset_parameters()
        self._step: StepCache[tuple[Tensor, Tensor]] = StepCache()

    def reset_parameters(self) -> None:
        """Reset the statistics and the bias, and set the weights to ``initial_scale``."""
        super().reset_parameters()
        nn.init.constant_(self.weight, self.initial_scale)

    def _compute_batch_statistics(self, x: Tensor) -> tuple[Tensor, Tensor]:
        statistics = super()._compute_batch_statistics

        def compute(watch: Watch) -> tuple[Tensor, Tensor]:
            watch(*(result := statistics(x)))
            return result

        return self._step.get(compute, lambda: compute_fingerprint([*self.parameters(), *self.buffers()]))

    def post_parameter_update(self) -> None:
        """End the step."""
        self._step.clear()

    def train(self, mode: bool = True) -> Self:
        """Set the mode, which ends the step."""
        self._step.clear()
        return super().train(mode)
