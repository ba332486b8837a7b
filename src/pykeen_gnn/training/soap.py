"""The SOAP optimiser."""

from collections.abc import Callable
from typing import Any

import torch
from pykeen.optimizers import optimizers_hpo_defaults
from torch import Tensor
from torch.optim.optimizer import ParamsT

from ..errors import ArgumentError
from ..validation import check_positive

#: Each side's name in the state, and the axis of a matrix that its basis turns.
_SIDES = {"rows": -2, "columns": -1}


class SOAP(torch.optim.Optimizer):
    """AdamW in the eigenbases of the covariances of each gradient's rows and columns (Vyas et al., 2024).

    It suits AdaProp, whose matrices are so small that this costs next to nothing. A parameter with more than two axes
    is a stack of matrices, each with its own bases. A vector gets plain AdamW.

    :param params: the parameters, which must be real and have dense gradients
    :param lr: the learning rate
    :param betas: the decay of the momentum, and that of the second moments and the covariances
    :param eps: added to the root of the second moment
    :param weight_decay: as in AdamW
    :param frequency: the steps between two eigendecompositions
    :param max_side: a longer side of a matrix keeps its axes. A side of n takes O(n²) memory and O(n³) time.
    """

    def __init__(
        self,
        params: ParamsT,
        lr: float = 0.003,
        betas: tuple[float, float] = (0.9, 0.98),
        eps: float = 1e-8,
        weight_decay: float = 0.0,
        frequency: int = 10,
        max_side: int = 200,
    ) -> None:
        check_positive(frequency=frequency, max_side=max_side)
        if not (lr >= 0 and eps > 0 and weight_decay >= 0 and len(betas) == 2 and all(0 <= x < 1 for x in betas)):
            raise ArgumentError("SOAP takes lr and weight_decay of 0 or more, eps above 0, and two betas in [0, 1).")
        settings = {"lr": lr, "betas": betas, "eps": eps, "weight_decay": weight_decay}
        super().__init__(params, {**settings, "frequency": frequency, "max_side": max_side})

    def step(self, closure: Callable[[], float] | None = None) -> Any:
        """Update every parameter that has a gradient."""
        loss = None if closure is None else closure()
        for group in self.param_groups:
            for parameter in group["params"]:
                if parameter.grad is not None:
                    _update(parameter, parameter.grad, self.state[parameter], group)
        return loss


@torch.no_grad()
def _update(parameter: Tensor, grad: Tensor, state: dict[str, Any], group: dict[str, Any]) -> None:
    if not state:
        state.update(step=0, mean=torch.zeros_like(grad), square=torch.zeros_like(grad), covariances={}, bases={})
        for side, axis in _SIDES.items():
            if grad.ndim > 1 and (size := grad.shape[axis]) <= group["max_side"]:
                state["covariances"][side] = grad.new_zeros(*grad.shape[:-2], size, size)
    state["step"] += 1
    (first, second), step, bases = group["betas"], state["step"], state["bases"]
    mean = state["mean"].lerp_(grad, 1 - first) / (1 - first**step)
    square = state["square"].lerp_(_rotate(grad, bases).square(), 1 - second) / (1 - second**step)
    change = _rotate(_rotate(mean, bases) / (square.sqrt() + group["eps"]), {side: x.mT for side, x in bases.items()})
    parameter.mul_(1 - group["lr"] * group["weight_decay"]).sub_(change, alpha=group["lr"])
    for side, covariance in state["covariances"].items():
        vectors = grad.transpose(_SIDES[side], -1)
        covariance.lerp_(vectors.mT @ vectors, 1 - second)
        if (step - 1) % group["frequency"] == 0:
            basis = _compute_eigenvectors(covariance)
            # Each new axis takes its second moment from the old ones, by how much of them it holds.
            overlap = bases[side].mT @ basis if side in bases else basis
            state["square"] = _rotate(state["square"], {side: overlap.square()})
            bases[side] = basis


def _compute_eigenvectors(covariance: Tensor) -> Tensor:
    """Decompose in float64, on the CPU unless the device is CUDA: MPS has no float64."""
    matrix = covariance if covariance.is_cuda else covariance.cpu()
    return torch.linalg.eigh(matrix.double().nan_to_num())[1].to(covariance.dtype).to(covariance.device)


def _rotate(x: Tensor, bases: dict[str, Tensor]) -> Tensor:
    """Return matrices' coordinates in the bases, whose columns are their vectors."""
    for side, basis in bases.items():
        x = (x.transpose(_SIDES[side], -1) @ basis).transpose(_SIDES[side], -1)
    return x


optimizers_hpo_defaults[SOAP] = optimizers_hpo_defaults[torch.optim.AdamW]
