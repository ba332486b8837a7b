"""Column statistics in two passes, so that a large mean does not swamp the variance."""

import triton
import triton.language as tl
from torch import Tensor

from .launch import allocate_sums, compute_column_tiles, launch

_TILE_ROWS = 128


def moments(x: Tensor) -> tuple[Tensor, Tensor]:
    """See :func:`pykeen_gnn.ops.portable.moments`."""
    x, (tiles, columns) = x.contiguous(), compute_column_tiles(x.shape[1])
    parts = allocate_sums(x, triton.cdiv(len(x), _TILE_ROWS), x.shape[1])

    def average(mean: Tensor | None) -> Tensor:
        launch(_sum_columns, len(parts) * tiles, parts, x, mean, *x.shape, _TILE_ROWS, columns, warps=8)
        return parts.sum(dim=0).div_(len(x))

    mean = average(None)
    return mean.to(x.dtype), average(mean).to(x.dtype)


@triton.jit(do_not_specialize=["count"])
def _sum_columns(
    parts: tl.tensor,
    x: tl.tensor,
    mean: tl.tensor,
    count: tl.int64,
    dimension: tl.constexpr,
    tile_rows: tl.constexpr,
    tile_columns: tl.constexpr,
) -> None:
    """Sum a band of rows; or, given their mean, their squared distances from it."""
    program, tiles = tl.program_id(0).to(tl.int64), (dimension + tile_columns - 1) // tile_columns
    band, column = program // tiles, (program % tiles * tile_columns + tl.arange(0, tile_columns))[None, :]
    row = band * tile_rows + tl.arange(0, tile_rows)[:, None]
    inside = (row < count) & (column < dimension)
    value = tl.load(x + row * dimension + column, mask=inside, other=0).to(parts.dtype.element_ty)
    if mean is not None:
        value = tl.where(inside, value - tl.load(mean + column, mask=column < dimension, other=0), 0)
        value *= value
    tl.store(parts + band * dimension + column, tl.sum(value, axis=0)[None, :], mask=column < dimension)
