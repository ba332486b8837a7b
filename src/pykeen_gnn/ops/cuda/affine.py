"""Scale, shift, activation and dropout in one pass. Each band of rows has a partial sum for the columns' gradients."""

import triton
import triton.language as tl
from torch import Tensor

from .launch import allocate_sums, compute_column_tiles, get_accumulator_type, launch
from .scalars import activate, backpropagate_activation

_TILE_ROWS = 64


def affine(x: Tensor, slope: Tensor, shift: Tensor, activation: str, keep: Tensor | None, scale: float) -> Tensor:
    """See :func:`pykeen_gnn.ops.portable.affine`."""
    out = x.new_empty(x.shape)
    _launch_kernel(out, None, None, x, slope, shift, activation, keep, scale)
    return out


def affine_gradients(
    grad: Tensor, x: Tensor, slope: Tensor, shift: Tensor, activation: str, keep: Tensor | None, scale: float
) -> tuple[Tensor, Tensor, Tensor]:
    """See :func:`pykeen_gnn.ops.portable.affine_gradients`."""
    grad_x, parts = x.new_empty(x.shape), allocate_sums(x, triton.cdiv(len(x), _TILE_ROWS), 2, x.shape[1])
    _launch_kernel(grad_x, parts, grad, x, slope, shift, activation, keep, scale)
    return grad_x, parts[:, 0].sum(dim=0).to(x.dtype), parts[:, 1].sum(dim=0).to(x.dtype)


def _launch_kernel(out: Tensor, parts: Tensor | None, grad: Tensor | None, x: Tensor, *others: object) -> None:
    tiles, columns = compute_column_tiles(x.shape[1])
    programs = triton.cdiv(len(x), _TILE_ROWS) * tiles
    launch(
        _affine, programs, out, parts, grad, x, *others, *x.shape, get_accumulator_type(x), _TILE_ROWS, columns, warps=8
    )


@triton.jit(do_not_specialize=["count"])
def _affine(
    out: tl.tensor,
    parts: tl.tensor,
    grad: tl.tensor,
    x: tl.tensor,
    slope: tl.tensor,
    shift: tl.tensor,
    activation: tl.constexpr,
    keep: tl.tensor,
    scale: tl.float64,
    count: tl.int64,
    dimension: tl.constexpr,
    real: tl.constexpr,
    tile_rows: tl.constexpr,
    tile_columns: tl.constexpr,
) -> None:
    """Write the result; or, given its gradient, that of ``x`` and the partial sums."""
    program, tiles = tl.program_id(0).to(tl.int64), (dimension + tile_columns - 1) // tile_columns
    band, column = program // tiles, (program % tiles * tile_columns + tl.arange(0, tile_columns))[None, :]
    row = band * tile_rows + tl.arange(0, tile_rows)[:, None]
    at, inside = row * dimension + column, (row < count) & (column < dimension)
    value = tl.load(x + at, mask=inside, other=0).to(real)
    factor = tl.load(slope + column, mask=column < dimension, other=0).to(real)
    y = activate(value * factor + tl.load(shift + column, mask=column < dimension, other=0).to(real), activation)
    result = (
        y
        if grad is None
        else backpropagate_activation(tl.load(grad + at, mask=inside, other=0).to(real), y, activation)
    )
    if keep is not None:
        result *= tl.where(tl.load(keep + at, mask=inside, other=0) != 0, tl.full((), scale, real), 0)
    if grad is not None:
        tl.store(
            parts + 2 * band * dimension + column, tl.sum(result * value, axis=0)[None, :], mask=column < dimension
        )
        tl.store(parts + (2 * band + 1) * dimension + column, tl.sum(result, axis=0)[None, :], mask=column < dimension)
        result *= factor
    tl.store(out + at, result, mask=inside)
