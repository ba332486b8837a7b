"""L1 distances, in tiles that stay in the cache."""

from torch import Tensor

from ..buffers import empty
from .launch import Array, kernel
from .team import ThreadContext, get_thread_range

_TILE = 32


def l1_distance(a: Tensor, b: Tensor) -> Tensor:
    """Return ``‖a[i] - b[j]‖₁``."""
    out = empty((len(a), len(b)), a)
    _compute_distances(out, a, b)
    return out


@kernel
def _compute_distances(team: ThreadContext, out: Array, a: Array, b: Array) -> None:
    for tile in get_thread_range(team, -(-len(b) // _TILE)):
        part = b[tile * _TILE : (tile + 1) * _TILE]
        for i in range(len(a)):
            for j in range(len(part)):
                total = a.dtype.type(0)
                for k in range(a.shape[1]):
                    total += abs(a[i, k] - part[j, k])
                out[i, tile * _TILE + j] = total


def l1_gradient(grad: Tensor, a: Tensor, b: Tensor) -> Tensor:
    """Return ``Σ_j grad[i, j] · sign(a[i] - b[j])``."""
    out = empty(a.shape, a).zero_()
    transposed = not grad.is_contiguous()
    _compute_gradient(out, grad.T if transposed else grad, transposed, a, b)
    return out


@kernel
def _compute_gradient(team: ThreadContext, out: Array, grad: Array, transposed: bool, a: Array, b: Array) -> None:
    typed_zero = a.dtype.type(0)
    for tile in get_thread_range(team, -(-len(a) // _TILE)):
        top = tile * _TILE
        rows, sums = a[top : top + _TILE], out[top : top + _TILE]
        for j in range(len(b)):
            for i in range(len(rows)):
                g = grad[j, top + i] if transposed else grad[top + i, j]
                for k in range(a.shape[1]):
                    sums[i, k] += (g if rows[i, k] > b[j, k] else typed_zero) - (
                        g if rows[i, k] < b[j, k] else typed_zero
                    )
