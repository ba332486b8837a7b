"""The maximum's gradients: a sum for each source, with hubs split, and a dot product for each edge."""

import triton
import triton.language as tl
from torch import Tensor

from ...graph import EdgeOrder
from .launch import allocate_sums, compute_column_tiles, get_accumulator_type, launch
from .relational_product import TASK_EDGES
from .tasks import get_task_range

_TILE_EDGES, _TILE_COLUMNS = 8, 128


def relational_max_gradients(
    grad: Tensor, winner: Tensor, x: Tensor, weight: Tensor, visible: Tensor, offsets: Tensor, table: Tensor
) -> tuple[Tensor, Tensor]:
    """See :func:`pykeen_gnn.ops.portable.relational_max_gradients`."""
    (groups, dimension), edges = x.shape, table.shape[1]
    tiles, columns = compute_column_tiles(dimension, _TILE_COLUMNS)
    grad_x, grad_weight, carry = (
        x.new_empty(x.shape),
        x.new_empty(edges),
        allocate_sums(x, -(-edges // TASK_EDGES), dimension),
    )
    inputs = (grad.contiguous(), winner, visible, table, edges, dimension, _TILE_EDGES, columns)
    for out in (carry, grad_x):
        launch(
            _compute_source_gradients,
            len(out) * tiles,
            out,
            carry,
            weight,
            offsets,
            groups,
            *inputs,
            out is carry,
            TASK_EDGES,
        )
    sources = EdgeOrder(offsets, table).groups()
    launch(
        _compute_weight_gradients,
        triton.cdiv(edges, _TILE_EDGES),
        grad_weight,
        x,
        sources,
        *inputs,
        get_accumulator_type(x),
    )
    return grad_x, grad_weight


@triton.jit
def _mask_winners(
    inputs: tl.tuple, position: tl.tensor, live: tl.tensor, column: tl.tensor, dimension: tl.constexpr
) -> tl.tensor:
    """Return the gradient that reaches edges: their target's, wherever their relation won."""
    grad, winner, visible, table, edges = inputs
    is_visible = tl.load(visible + tl.load(table + position, mask=live, other=0), mask=live, other=0) != 0
    relation = tl.load(table + (position + edges), mask=is_visible, other=0)
    at = tl.load(table + (position + edges + edges), mask=is_visible, other=0).to(tl.int64) * dimension + column
    inside = is_visible & (column < dimension)
    return tl.load(grad + at, mask=tl.load(winner + at, mask=inside, other=-1) == relation, other=0)


@triton.jit(do_not_specialize=["groups", "edges"])
def _compute_source_gradients(
    out: tl.tensor,
    carry: tl.tensor,
    weight: tl.tensor,
    offsets: tl.tensor,
    groups: int,
    grad: tl.tensor,
    winner: tl.tensor,
    visible: tl.tensor,
    table: tl.tensor,
    edges: int,
    dimension: tl.constexpr,
    tile_edges: tl.constexpr,
    tile_columns: tl.constexpr,
    is_carry: tl.constexpr,
    task_edges: tl.constexpr,
) -> None:
    program, tiles = tl.program_id(0).to(tl.int64), (dimension + tile_columns - 1) // tile_columns
    row, column = program // tiles, (program % tiles * tile_columns + tl.arange(0, tile_columns))[None, :]
    lane, total = tl.arange(0, tile_edges)[:, None], tl.full((tile_edges, tile_columns), 0, carry.dtype.element_ty)
    begin, end, last = get_task_range(offsets, row, groups, is_carry, task_edges)
    while begin < end:
        position, live = begin + lane, begin + lane < end
        w = tl.load(weight + tl.load(table + position, mask=live, other=0), mask=live, other=0).to(total.dtype)
        total += w * _mask_winners((grad, winner, visible, table, edges), position, live, column, dimension).to(
            total.dtype
        )
        begin += tile_edges
    while end < last:
        inside = (end + lane * task_edges < last) & (column < dimension)
        total += tl.load(carry + (end // task_edges + lane) * dimension + column, mask=inside, other=0)
        end += tile_edges * task_edges
    tl.store(out + row * dimension + column, tl.sum(total, axis=0)[None, :], mask=column < dimension)


@triton.jit(do_not_specialize=["edges"])
def _compute_weight_gradients(
    out: tl.tensor,
    x: tl.tensor,
    sources: tl.tensor,
    grad: tl.tensor,
    winner: tl.tensor,
    visible: tl.tensor,
    table: tl.tensor,
    edges: int,
    dimension: tl.constexpr,
    tile_edges: tl.constexpr,
    tile_columns: tl.constexpr,
    real: tl.constexpr,
) -> None:
    position = tl.program_id(0).to(tl.int64) * tile_edges + tl.arange(0, tile_edges)[:, None]
    live, total = position < edges, tl.full((tile_edges, tile_columns), 0, real)
    source = tl.load(sources + position, mask=live, other=0)
    for start in range(0, dimension, tile_columns):
        column = start + tl.arange(0, tile_columns)[None, :]
        value = tl.load(x + source * dimension + column, mask=live & (column < dimension), other=0).to(real)
        total += value * _mask_winners((grad, winner, visible, table, edges), position, live, column, dimension).to(
            real
        )
    tl.store(out + tl.load(table + position, mask=live, other=0), tl.sum(total, axis=1)[:, None], mask=live)
