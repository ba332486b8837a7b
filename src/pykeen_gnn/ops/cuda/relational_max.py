"""The maximum over relations, with one relation's sum at a time.

Hubs are split twice. A (target, relation) pair takes the sums of later tasks that it reaches into, and a target takes
the maxima of the pairs that begin in such tasks.
"""

import torch
import triton
import triton.language as tl
from torch import Tensor

from ...graph import EdgeOrder
from .launch import allocate_sums, compute_column_tiles, launch
from .relational_product import TASK_EDGES
from .tasks import get_task_range

_TILE_EDGES, _TILE_COLUMNS = 8, 128


def relational_max(x: Tensor, weight: Tensor, visible: Tensor, offsets: Tensor, table: Tensor) -> tuple[Tensor, Tensor]:
    """See :func:`pykeen_gnn.ops.portable.relational_max`."""
    groups, edges, dimension = len(offsets) - 1, table.shape[1], x.shape[1]
    tasks, (tiles, columns) = triton.cdiv(edges, TASK_EDGES), compute_column_tiles(dimension, _TILE_COLUMNS)
    pairs = EdgeOrder(offsets, table).groups() * 2**31 + table[1]
    pair_ends, x = torch.searchsorted(pairs, pairs, right=True), x.contiguous()
    carry = allocate_sums(x, tasks, dimension), table.new_empty(tasks)
    later = allocate_sums(x, tasks, dimension), table.new_empty(tasks, dimension)
    result = x.new_empty(groups, dimension), table.new_empty(groups, dimension)
    inputs, sizes = (x, weight, visible, pair_ends, table, edges), (dimension, TASK_EDGES, _TILE_EDGES, columns)
    launch(_carry, tasks * tiles, *carry, *inputs, *sizes, warps=2)
    for out in (later, result):
        arguments = (*out, *later, *carry, offsets, groups, *inputs, out is later, *sizes)
        launch(_update_maximum, len(out[0]) * tiles, *arguments, warps=2)
    return result


@triton.jit
def _add_run(total: tl.tensor, begin: tl.tensor, end: tl.tensor, inputs: tl.tuple, dimension: tl.constexpr) -> tl.tuple:
    """Add a run's visible edges to a tile, and say for each of its rows whether it got one."""
    x, weight, visible, table, edges, lane, column = inputs
    seen = lane * 0
    while begin < end:
        position = begin + lane
        edge = tl.load(table + position, mask=position < end, other=0)
        is_visible = tl.load(visible + edge, mask=position < end, other=0) != 0
        source = tl.load(table + (position + edges + edges), mask=is_visible, other=0).to(tl.int64)
        value = tl.load(x + source * dimension + column, mask=is_visible & (column < dimension), other=0).to(
            total.dtype
        )
        total += tl.load(weight + edge, mask=is_visible, other=0).to(total.dtype) * value
        seen |= is_visible.to(tl.int32)
        begin += lane.shape[0]
    return total, seen


@triton.jit(do_not_specialize=["edges"])
def _carry(
    carry: tl.tensor,
    carry_seen: tl.tensor,
    x: tl.tensor,
    weight: tl.tensor,
    visible: tl.tensor,
    pair_ends: tl.tensor,
    table: tl.tensor,
    edges: int,
    dimension: tl.constexpr,
    task_edges: tl.constexpr,
    tile_edges: tl.constexpr,
    tile_columns: tl.constexpr,
) -> None:
    """Sum a task's edges of the pair that it starts in."""
    program, tiles = tl.program_id(0).to(tl.int64), (dimension + tile_columns - 1) // tile_columns
    task, column = program // tiles, (program % tiles * tile_columns + tl.arange(0, tile_columns))[None, :]
    begin, total = task * task_edges, tl.full((tile_edges, tile_columns), 0, carry.dtype.element_ty)
    inputs = (x, weight, visible, table, edges, tl.arange(0, tile_edges)[:, None], column)
    total, seen = _add_run(total, begin, tl.minimum(tl.load(pair_ends + begin), begin + task_edges), inputs, dimension)
    tl.store(carry + task * dimension + column, tl.sum(total, axis=0)[None, :], mask=column < dimension)
    tl.store(carry_seen + task, tl.max(seen), mask=program % tiles == 0)


@triton.jit
def _select_maximum(best: tl.tensor, winner: tl.tensor, value: tl.tensor, relation: tl.tensor) -> tl.tuple:
    """Let a higher relation, unless it is -1, replace what it beats. NaN beats everything."""
    wins = (relation >= 0) & ((winner < 0) | (value > best) | (value != value))
    return tl.where(wins, value, best), tl.where(wins, relation, winner)


@triton.jit(do_not_specialize=["groups", "edges"])
def _update_maximum(
    out: tl.tensor,
    out_winner: tl.tensor,
    later: tl.tensor,
    later_winner: tl.tensor,
    carry: tl.tensor,
    carry_seen: tl.tensor,
    offsets: tl.tensor,
    groups: int,
    x: tl.tensor,
    weight: tl.tensor,
    visible: tl.tensor,
    pair_ends: tl.tensor,
    table: tl.tensor,
    edges: int,
    is_later: tl.constexpr,
    dimension: tl.constexpr,
    task_edges: tl.constexpr,
    tile_edges: tl.constexpr,
    tile_columns: tl.constexpr,
) -> None:
    """Take a target's maximum; or that of an earlier target's pairs that begin in a task."""
    program, tiles = tl.program_id(0).to(tl.int64), (dimension + tile_columns - 1) // tile_columns
    row, column = program // tiles, (program % tiles * tile_columns + tl.arange(0, tile_columns))[None, :]
    lane = tl.arange(0, tile_edges)[:, None]
    inputs = (x, weight, visible, table, edges, lane, column)
    begin, end, last = get_task_range(offsets, row, groups, is_later, task_edges)
    if is_later:
        begin = tl.load(pair_ends + begin - 1, mask=begin > 0, other=0)
    best, winner = tl.full((1, tile_columns), 0, carry.dtype.element_ty), tl.full((1, tile_columns), -1, tl.int32)
    while begin < end:
        stop, task = tl.load(pair_ends + begin), begin // task_edges + 1
        total = tl.full((tile_edges, tile_columns), 0, best.dtype)
        total, seen = _add_run(total, begin, tl.minimum(stop, task * task_edges), inputs, dimension)
        while task * task_edges < stop:
            reached = (task + lane) * task_edges < stop
            total += tl.load(carry + (task + lane) * dimension + column, mask=reached & (column < dimension), other=0)
            seen |= tl.load(carry_seen + task + lane, mask=reached, other=0)
            task += tile_edges
        relation = tl.where(tl.max(seen) > 0, tl.load(table + (begin + edges)), -1)
        best, winner = _select_maximum(best, winner, tl.sum(total, axis=0)[None, :], relation)
        begin = stop
    while end < last:
        at = end // task_edges * dimension + column
        value = tl.load(later + at, mask=column < dimension, other=0)
        best, winner = _select_maximum(
            best, winner, value, tl.load(later_winner + at, mask=column < dimension, other=-1)
        )
        end += task_edges
    tl.store(out + row * dimension + column, best, mask=column < dimension)
    tl.store(out_winner + row * dimension + column, winner, mask=column < dimension)
