"""The relational product, with sums kept in registers."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from ..buffers import empty
from .launch import Array, helper, kernel, sequential_kernel
from .pair_product import get_tile_columns, multiply_runs
from .team import ThreadContext, get_thread_range
from .vectors import LANES, add_product, load, prefetch, store, zero

#: Work is cut into equal runs of edges, whatever the degrees. That splits hubs and balances the threads.
TASK_EDGES = 256
#: How many edges ahead rows are fetched.
_AHEAD = 12
#: Rows of ``right`` are summed before they are multiplied if each element enters this many products.
_MIN_REUSE = 3


def segment_product(
    left: Tensor, right: Tensor, weight: Tensor, offsets: Tensor, table: Tensor, terms: Tensor, dimension: int
) -> Tensor:
    """See :func:`pykeen_gnn.ops.portable.segment_product`."""
    if dimension < LANES:
        left, right = (pad(x.unflatten(1, (-1, dimension)), (0, LANES - dimension)).flatten(1) for x in (left, right))
        out = segment_product(left, right, weight, offsets, table, terms, LANES)
        return out.unflatten(1, (-1, LANES))[..., :dimension].flatten(1).clone(memory_format=torch.contiguous_format)
    out = empty((len(offsets) - 1, len(terms) * dimension), left)
    starts = torch.arange(table.shape[1] // TASK_EDGES + 2) * TASK_EDGES
    first_group = torch.searchsorted(offsets[:-1], starts)
    carry = empty((len(starts) - 1, out.shape[1]), left)
    operands = (first_group, left, right, weight, offsets, table, terms * dimension)
    if dimension > LANES and terms[..., 0].numel() * dimension >= _MIN_REUSE * right.shape[1]:
        multiply_runs(out, carry, *operands, dimension=dimension, task_edges=TASK_EDGES)
    else:
        _segment_product(out, carry, *operands, dimension)
    if len(carry) > 1:
        _add_carry(out, carry, first_group)
    return out


@kernel
def _segment_product(
    team: ThreadContext,
    out: Array,
    carry: Array,
    first_group: Array,
    left: Array,
    right: Array,
    weight: Array,
    offsets: Array,
    table: Array,
    terms: Array,
    dimension: int,
) -> None:
    square = terms.size == 8 and right.shape[1] == 2 * dimension
    # A task writes the groups that begin in it. What it holds of an earlier group goes to its row of `carry`.
    for task in get_thread_range(team, len(carry)):
        start = np.int64(task) * TASK_EDGES
        for group in range(first_group[task] - 1, first_group[task + 1]):
            if group >= 0:
                begin, end = max(offsets[group], start), min(offsets[group + 1], start + TASK_EDGES)
                target, row = (out, group) if group >= first_group[task] else (carry, np.int64(task))
                if square:
                    _sum_edges_2x2(target, row, begin, end, left, right, weight, table, terms, dimension)
                elif dimension == LANES:
                    _sum_narrow_edges(target, row, begin, end, left, right, weight, table, terms)
                else:
                    _sum_edges(target, row, begin, end, left, right, weight, table, terms, dimension)


@sequential_kernel
def _add_carry(out: Array, carry: Array, first_group: Array) -> None:
    for task in range(1, len(carry)):
        row, rest = out[first_group[task] - 1], carry[task]
        for k in range(len(row)):
            row[k] += rest[k]


@helper
def _get_prefetch_index(table: Array, position: int) -> int:
    """Return the row of ``right`` that a later edge will read."""
    return table[2, np.uint64(min(position + _AHEAD, table.shape[1] - 1))]


@helper
def _sum_edges(
    out: Array,
    row: int,
    begin: int,
    end: int,
    left: Array,
    right: Array,
    weight: Array,
    table: Array,
    terms: Array,
    dimension: int,
) -> None:
    for block in range(terms.shape[0]):
        for column in range(0, dimension, 4 * LANES):
            c0, c1, c2, c3 = get_tile_columns(column, dimension)
            s0 = s1 = s2 = s3 = zero(out)
            for term in range(terms.shape[1]):
                left_block, right_block = terms[block, term, 0], terms[block, term, 1]
                for position in range(begin, end):
                    edge = np.uint64(position)
                    w = weight[np.uint32(table[0, edge])]
                    a, b = table[1, edge] * left.shape[1] + left_block, table[2, edge] * right.shape[1] + right_block
                    if block == 0:  # or each short group would wait for its own rows
                        soon = _get_prefetch_index(table, position) * right.shape[1] + right_block
                        for c in (c0, c1, c2, c3, c3 + LANES - 1):
                            prefetch(right, soon + c)
                    s0 = add_product(s0, w, load(left, a + c0), load(right, b + c0))
                    s1 = add_product(s1, w, load(left, a + c1), load(right, b + c1))
                    s2 = add_product(s2, w, load(left, a + c2), load(right, b + c2))
                    s3 = add_product(s3, w, load(left, a + c3), load(right, b + c3))
            at = row * out.shape[1] + block * dimension
            store(out, at + c0, s0)
            store(out, at + c1, s1)
            store(out, at + c2, s2)
            store(out, at + c3, s3)


@helper
def _sum_narrow_edges(
    out: Array,
    row: int,
    begin: int,
    end: int,
    left: Array,
    right: Array,
    weight: Array,
    table: Array,
    terms: Array,
) -> None:
    """Do the same for blocks of one vector, where four sums would coincide. It reads an edge's rows in one go."""
    at = row * out.shape[1]
    for block in range(len(terms)):
        store(out, at + block * LANES, zero(out))
    for position in range(begin, end):
        edge = np.uint64(position)
        w = weight[np.uint32(table[0, edge])]
        a, b = table[1, edge] * left.shape[1], table[2, edge] * right.shape[1]
        soon = _get_prefetch_index(table, position) * right.shape[1]
        for block in range(len(terms)):
            total = load(out, at + block * LANES)
            for term in range(terms.shape[1]):
                i, j = terms[block, term, 0], terms[block, term, 1]
                prefetch(right, soon + j)
                total = add_product(total, w, load(left, a + i), load(right, b + j))
            store(out, at + block * LANES, total)


@helper
def _sum_edges_2x2(
    out: Array,
    row: int,
    begin: int,
    end: int,
    left: Array,
    right: Array,
    weight: Array,
    table: Array,
    terms: Array,
    dimension: int,
) -> None:
    """Do the same for 2 x 2 blocks, sharing loads between the four products. That measured a quarter faster."""
    paired = terms.shape[1] == 2  # whether the products are summed in twos, as everywhere but in the blocks' gradient
    for column in range(0, dimension, 2 * LANES):
        c0, c1 = min(column, dimension - LANES), min(column + LANES, dimension - LANES)
        s0 = s1 = s2 = s3 = t0 = t1 = t2 = t3 = zero(out)
        l1, l2 = terms[0, -1, 0], terms[1, 0, 0]  # the off-diagonal blocks, which the gradient of x swaps
        for position in range(begin, end):
            edge = np.uint64(position)
            w = weight[np.uint32(table[0, edge])]
            a, b = table[1, edge] * left.shape[1], table[2, edge] * right.shape[1]
            if column == 0:
                soon = _get_prefetch_index(table, position) * right.shape[1]
                for c in range(0, right.shape[1] + LANES - 1, LANES):
                    prefetch(right, soon + c)
            x0, x1 = load(right, b + c0), load(right, b + c1)
            y0, y1 = load(right, b + dimension + c0), load(right, b + dimension + c1)
            if paired:
                s0, t0 = add_product(s0, w, x0, load(left, a + c0)), add_product(t0, w, x1, load(left, a + c1))
                s0 = add_product(s0, w, y0, load(left, a + l1 + c0))
                t0 = add_product(t0, w, y1, load(left, a + l1 + c1))
                s1 = add_product(s1, w, x0, load(left, a + l2 + c0))
                t1 = add_product(t1, w, x1, load(left, a + l2 + c1))
                s1 = add_product(s1, w, y0, load(left, a + 3 * dimension + c0))
                t1 = add_product(t1, w, y1, load(left, a + 3 * dimension + c1))
            else:
                g0, g1 = load(left, a + c0), load(left, a + c1)
                h0, h1 = load(left, a + dimension + c0), load(left, a + dimension + c1)
                s0, t0 = add_product(s0, w, x0, g0), add_product(t0, w, x1, g1)
                s1, t1 = add_product(s1, w, y0, g0), add_product(t1, w, y1, g1)
                s2, t2 = add_product(s2, w, x0, h0), add_product(t2, w, x1, h1)
                s3, t3 = add_product(s3, w, y0, h0), add_product(t3, w, y1, h1)
        at = row * out.shape[1]
        for block, (s, t) in enumerate(((s0, t0), (s1, t1), (s2, t2), (s3, t3))):
            if block < len(terms):
                store(out, at + block * dimension + c0, s)
                store(out, at + block * dimension + c1, t)
