"""The relational product for large blocks, which are applied once to each run of edges with the same left row."""

import numpy as np
from torch import Tensor

from ..buffers import empty
from .launch import Array, get_thread_count, helper, kernel
from .team import ThreadContext, get_thread_range
from .vectors import LANES, load, prefetch_row, store, zero

#: The columns that are summed in registers at once.
_TILE = 4 * LANES
#: How many edges ahead rows are fetched.
_AHEAD = 6


def multiply_runs(out: Tensor, carry: Tensor, *operands: Tensor, dimension: int, task_edges: int) -> None:
    """Fill ``out`` and ``carry`` as the edge-wise kernel does. ``operands`` are its tensors from ``first_group`` on."""
    right, terms = operands[2], operands[-1]
    scratch_length = len(terms) * -(-dimension // _TILE) * _TILE + right.shape[1]
    scratch = empty((get_thread_count(), scratch_length + -scratch_length % _TILE + _TILE), out)
    _multiply_runs(out, carry, scratch, *operands, dimension, task_edges)


@kernel
def _multiply_runs(
    team: ThreadContext,
    out: Array,
    carry: Array,
    scratch: Array,
    first_group: Array,
    left: Array,
    right: Array,
    weight: Array,
    offsets: Array,
    table: Array,
    terms: Array,
    dimension: int,
    task_edges: int,
) -> None:
    total_length = len(terms) * -(-dimension // _TILE) * _TILE
    for task in get_thread_range(team, len(carry)):
        totals, sums = scratch[team[0], :total_length], scratch[team[0], total_length:]
        start = np.int64(task) * task_edges
        for group in range(max(0, first_group[task] - 1), first_group[task + 1]):
            begin, end = max(offsets[group], start), min(offsets[group + 1], start + task_edges)
            for index in range(0, total_length, LANES):
                store(totals, index, zero(out))
            while begin < end:
                stop = begin + 1
                while stop < end and table[1, stop] == table[1, begin]:
                    stop += 1
                _sum_run(sums, begin, stop, right, weight, table)
                _add_products(totals, left, table[1, begin] * left.shape[1], sums, terms, dimension)
                begin = stop
            target, row = (out, group) if group >= first_group[task] else (carry, np.int64(task))
            _write_totals(target, row * out.shape[1], totals, len(terms), dimension)


@helper
def get_tile_columns(column: int, dimension: int) -> tuple[int, int, int, int]:
    """Return where four vectors begin. Those that would pass ``dimension`` overlap, so there is no scalar tail."""
    last = dimension - LANES
    return min(column, last), min(column + LANES, last), min(column + 2 * LANES, last), min(column + 3 * LANES, last)


@helper
def _sum_run(sums: Array, begin: int, stop: int, right: Array, weight: Array, table: Array) -> None:
    """Write the weighted sum of the rows of ``right`` that the edges ``begin`` to ``stop`` read."""
    for column in range(0, right.shape[1], _TILE):
        c0, c1, c2, c3 = get_tile_columns(column, right.shape[1])
        s0 = s1 = s2 = s3 = zero(sums)
        for position in range(begin, stop):
            edge = np.uint64(position)
            w, b = weight[np.uint32(table[0, edge])], table[2, edge] * right.shape[1]
            if column == 0:
                prefetch_row(right, table[2, np.uint64(min(position + _AHEAD, table.shape[1] - 1))])
            s0, s1 = s0 + w * load(right, b + c0), s1 + w * load(right, b + c1)
            s2, s3 = s2 + w * load(right, b + c2), s3 + w * load(right, b + c3)
        store(sums, c0, s0)
        store(sums, c1, s1)
        store(sums, c2, s2)
        store(sums, c3, s3)


@helper
def _add_products(totals: Array, left: Array, left_start: int, sums: Array, terms: Array, dimension: int) -> None:
    """Add each block's products to its tiles in ``totals``."""
    index = 0
    for block in range(len(terms)):
        for column in range(0, dimension, _TILE):
            c0, c1, c2, c3 = get_tile_columns(column, dimension)
            s0, s1 = load(totals, index), load(totals, index + LANES)
            s2, s3 = load(totals, index + 2 * LANES), load(totals, index + 3 * LANES)
            for term in range(terms.shape[1]):
                a, b = left_start + terms[block, term, 0], terms[block, term, 1]
                s0, s1 = s0 + load(left, a + c0) * load(sums, b + c0), s1 + load(left, a + c1) * load(sums, b + c1)
                s2, s3 = s2 + load(left, a + c2) * load(sums, b + c2), s3 + load(left, a + c3) * load(sums, b + c3)
            store(totals, index, s0)
            store(totals, index + LANES, s1)
            store(totals, index + 2 * LANES, s2)
            store(totals, index + 3 * LANES, s3)
            index += _TILE


@helper
def _write_totals(out: Array, start: int, totals: Array, block_count: int, dimension: int) -> None:
    index = 0
    for block in range(block_count):
        for column in range(0, dimension, _TILE):
            for vector_column in get_tile_columns(column, dimension):
                store(out, start + block * dimension + vector_column, load(totals, index))
                index += LANES
