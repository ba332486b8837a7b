"""The GRU step as whole-table products."""

import torch
from torch import Tensor
from torch.nn.functional import pad

from .precision import run_in_float32


def _apply_dropout(x: Tensor, keep: Tensor | None, scale: float) -> Tensor:
    return x if keep is None else x * keep * scale


def _gather_states(state: Tensor, previous: Tensor) -> Tensor:
    return pad(state, (0, 0, 0, 1))[previous]  # -1 names the added row of zeros


def fused_gru(
    gates: Tensor,
    x: Tensor,
    gain: Tensor,
    state: Tensor,
    weights: Tensor,
    biases: Tensor,
    projection: Tensor,
    rows: Tensor,
    previous: Tensor,
    keep: Tensor | None,
    scale: float,
) -> tuple[Tensor, Tensor]:
    """Return the new states and their projection. Fill ``gates``, unless it is empty, with r, z, n and h W₅ + b₃."""
    h = _gather_states(state, previous)
    inner = _apply_dropout(x[rows] * gain[:, None], keep, scale) @ weights[:3] + biases[:3, None]
    outer = h @ weights[3:]
    r, z = (inner[:2] + outer[:2]).sigmoid_()
    m = outer[2] + biases[3]
    n = torch.addcmul(inner[2], r, m).tanh_()
    for destination, values in zip(gates.unbind(dim=1), (r, z, n, m), strict=True):
        if len(gates):
            destination.copy_(pad(values, (0, 0, 0, -len(rows) % gates.shape[2])).view(destination.shape))
    new = n.lerp(h, z)
    return new, (new @ projection).to(new.dtype)  # the cast undoes an enclosing autocast


@run_in_float32
def fused_gru_gradients(
    grad_new: Tensor | None,
    grad_out: Tensor,
    gates: Tensor,
    x: Tensor,
    gain: Tensor,
    state: Tensor,
    weights: Tensor,
    projection: Tensor,
    rows: Tensor,
    previous: Tensor,
    keep: Tensor | None,
    scale: float,
) -> tuple[Tensor, Tensor, Tensor, Tensor, Tensor, Tensor]:
    """Return the gradients of ``x``, ``gain``, ``state``, the weights, the biases and the projection."""
    r, z, n, m = gates.transpose(0, 1).flatten(1, 2)[:, : len(rows)]
    u = _apply_dropout(x[rows] * gain[:, None], keep, scale)
    h = _gather_states(state, previous)
    grad = grad_out @ projection.T if grad_new is None else grad_new.addmm(grad_out, projection.T)
    grad_n = grad * (1 - z) * (1 - n * n)
    sums = torch.stack([grad_n * m * r * (1 - r), grad * (h - n) * z * (1 - z), grad_n, grad_n * r])
    inner, outer = sums[:3], sums[[0, 1, 3]]
    grad_u = _apply_dropout((inner @ weights[:3].mT).sum(dim=0), keep, scale)
    grad_h = (outer @ weights[3:].mT).sum(dim=0).addcmul_(grad, z)
    grad_state = x.new_zeros(len(state) + 1, state.shape[1])  # row 0 takes the rows that have no state
    grad_state.index_copy_(0, previous + 1, grad_h)
    return (
        x.new_zeros(x.shape).index_copy_(0, rows, grad_u * gain[:, None]),
        (grad_u * x[rows]).sum(dim=1),
        grad_state[1:].clone(),
        torch.cat([u.T @ inner, h.T @ outer]),
        sums.sum(dim=1),
        n.lerp(h, z).T @ grad_out,
    )
