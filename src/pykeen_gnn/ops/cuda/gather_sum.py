"""Sums of gathered rows over groups of edges, with hubs split and one writer for each group."""

from typing import NamedTuple, Self

import torch
import triton
import triton.language as tl
from torch import Tensor

from .launch import allocate_sums, compute_column_tiles, launch
from .tasks import get_task_range

#: The edges of a task, and the groups and the edges of each that a program reads at once. Most of a frontier's targets
#: have one or two edges, whereas a type or a query has thousands.
_SHORT, _LONG = (32, 16, 2), (256, 1, 32)


class Groups(NamedTuple):
    """Group ``g`` has the edges ``order[offsets[g]:offsets[g + 1]]``. Without an order they are sorted already."""

    offsets: Tensor
    order: Tensor | None
    edges: int

    @classmethod
    def of(cls, ids: Tensor, count: int, *, ascending: bool = False) -> Self:
        """Group edges by ids below ``count``. Those with a negative id are in no group."""
        ids, order = (ids, None) if ascending else ids.sort(stable=True)
        bounds = torch.arange(count + 1, dtype=ids.dtype, device=ids.device)
        return cls(torch.searchsorted(ids.contiguous(), bounds), order, len(ids))


def gather_sum(
    groups: Groups, dimension: int, weight: Tensor | None, *tables: tuple[Tensor, Tensor | None], multiply: bool = False
) -> Tensor:
    """Return ``out[g] = Σ_{e in group g} weight[e] Σ_{(table, rows)} table[rows[e], :dimension]``, at least in float32.

    There are one or two tables, whose rows are added, or with ``multiply`` multiplied. A row of -1 is zero, and a table
    without rows has one for each edge.
    """
    count, (left, right) = len(groups.offsets) - 1, (*tables, (None, None))[:2]
    tile, (tiles, columns) = _LONG if groups.edges > 16 * count else _SHORT, compute_column_tiles(dimension)
    out, carry = (
        allocate_sums(tables[0][0], count, dimension),
        allocate_sums(tables[0][0], triton.cdiv(groups.edges, tile[0]), dimension),
    )
    inputs = (
        carry,
        groups.offsets,
        groups.order,
        weight,
        *left,
        *right,
        count,
        tables[0][0].shape[1],
        tables[-1][0].shape[1],
        dimension,
        multiply,
    )
    for result in (carry, out):
        programs = triton.cdiv(len(result), tile[1]) * tiles
        launch(_gather_sum, programs, result, len(result), *inputs, result is carry, *tile, columns)
    return out


@triton.jit(do_not_specialize=["count", "groups"])
def _gather_sum(
    out: tl.tensor,
    count: int,
    carry: tl.tensor,
    offsets: tl.tensor,
    order: tl.tensor,
    weight: tl.tensor,
    left: tl.tensor,
    left_rows: tl.tensor,
    right: tl.tensor,
    right_rows: tl.tensor,
    groups: int,
    pitch: tl.constexpr,
    right_pitch: tl.constexpr,
    dimension: tl.constexpr,
    multiply: tl.constexpr,
    is_carry: tl.constexpr,
    task_edges: tl.constexpr,
    tile_rows: tl.constexpr,
    tile_edges: tl.constexpr,
    tile_columns: tl.constexpr,
) -> None:
    program, tiles = tl.program_id(0).to(tl.int64), (dimension + tile_columns - 1) // tile_columns
    row = (program // tiles * tile_rows + tl.arange(0, tile_rows))[:, None, None]
    column = (program % tiles * tile_columns + tl.arange(0, tile_columns))[None, None, :]
    lane = tl.arange(0, tile_edges)[None, :, None]
    total = tl.full((tile_rows, tile_edges, tile_columns), 0, out.dtype.element_ty)
    begin, end, last = get_task_range(offsets, row, groups, is_carry, task_edges)
    step, steps = program * 0, tl.max(end - begin)
    while step < steps:
        edge, live = begin + step + lane, begin + step + lane < end
        if order is not None:
            edge = tl.load(order + edge, mask=live, other=0)
        at = edge if left_rows is None else tl.load(left_rows + edge, mask=live, other=0).to(tl.int64)
        inside = live & (at >= 0) & (column < dimension)
        value = tl.load(left + at * pitch + column, mask=inside, other=0).to(total.dtype)
        if right is not None:
            at = tl.load(right_rows + edge, mask=live, other=0).to(tl.int64)
            inside = live & (at >= 0) & (column < dimension)
            second = tl.load(right + at * right_pitch + column, mask=inside, other=0).to(total.dtype)
            value = value * second if multiply else value + second
        if weight is not None:
            value *= tl.load(weight + edge, mask=live, other=0).to(total.dtype)
        total += value
        step += tile_edges
    step, steps = program * 0, tl.max(last - end)
    while step < steps:
        position = end + step + lane * task_edges
        total += tl.load(
            carry + position // task_edges * dimension + column, (position < last) & (column < dimension), 0
        )
        step += tile_edges * task_edges
    tl.store(
        out + row * dimension + column, tl.sum(total, axis=1)[:, None, :], mask=(row < count) & (column < dimension)
    )
