"""The sum of each query's messages, with sums kept in registers. One traversal serves the sum and both gradients."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ...graph import Balls
from ..buffers import empty
from .launch import Array, get_thread_count, helper, kernel
from .tasks import TASKS
from .team import ThreadContext, get_thread_range
from .vectors import LANES, load, prefetch, store, zero

#: A query's rows are dealt to its tasks in runs of this length, which balances the threads whatever the degrees.
_RUN_ROWS = 64
#: How many edges ahead rows are fetched.
_AHEAD = 16


def sum_messages(
    x: Tensor, relations: Tensor, boundary: Tensor, sources: Tensor, offsets: Tensor, table: Tensor, balls: Balls | None
) -> Tensor:
    """See :func:`pykeen_gnn.ops.sum_messages`. The edges are sorted by target."""
    out = empty((len(x) if balls is None else len(balls.entities), x.shape[1]), x)
    layout = _get_layout(balls, len(relations), len(offsets) - 1, 0)
    sizes = (_count_parts(len(relations)), get_thread_count())
    run = _create_kernel(x.shape[1], balls is not None, False)
    run(out, x.new_empty(1, 0, 0), x, x[:0], relations, boundary, sources, offsets, table, *layout, *sizes)
    return out


def sum_messages_gradients(
    grad: Tensor, x: Tensor, relations: Tensor, offsets: Tensor, table: Tensor, balls: Balls | None
) -> tuple[Tensor, Tensor]:
    """Return the gradients of ``x`` and ``relations``, for edges that are sorted by source."""
    query_count = len(relations)
    parts = _count_parts(query_count)
    grad_x = empty(x.shape, x)
    partial = empty((query_count * parts, *relations.shape[1:]), x).zero_()
    layout = _get_layout(balls, query_count, len(offsets) - 1, 1)
    no_sources = torch.full((query_count,), -1)
    sizes = (parts, get_thread_count())
    run = _create_kernel(x.shape[1], balls is not None, True)
    run(grad_x, partial, grad, x, relations, x[:0], no_sources, offsets, table, *layout, *sizes)
    return grad_x, partial.unflatten(0, (query_count, parts)).sum(dim=1)


def _count_parts(query_count: int) -> int:
    """Return an even number of tasks for each query. It depends on shapes alone, so threads change no bits."""
    return 2 * -(-TASKS // (2 * query_count))


def _get_layout(balls: Balls | None, query_count: int, node_count: int, skipped_hops: int) -> tuple[Tensor, ...]:
    """Return the fields of the balls without their last hops, or two empty tables and each query's range of rows."""
    if balls is None:
        no_rows = torch.empty(1, 0, dtype=torch.int32)
        return no_rows, no_rows.view(0), torch.arange(query_count + 1) * node_count
    return balls.rows, balls.entities, balls.offsets[: len(balls.offsets) - skipped_hops * query_count]


@functools.cache
def _create_kernel(dimension: int, has_balls: bool, has_factors: bool) -> Callable[..., None]:
    """Return the kernel for these constants. With them as variables, its inner loop runs out of registers."""
    vector_count = next(count for count in (4, 2, 1) if dimension % (count * LANES) == 0)

    @kernel
    def sum_rows(
        team: ThreadContext,
        out: Array,
        grad_relations: Array,
        x: Array,
        factors: Array,
        relations: Array,
        boundary: Array,
        sources: Array,
        offsets: Array,
        table: Array,
        rows: Array,
        entities: Array,
        row_offsets: Array,
        parts: int,
        thread_count: int,
    ) -> None:
        """Write the sums, and add any ``factors[row] ⊙ x[neighbour]`` to each task's ``grad_relations``."""
        query_count, node_count = len(relations), len(offsets) - 1
        constants = (dimension, vector_count, has_balls, has_factors)
        for thread in get_thread_range(team, thread_count):
            for task in range(np.int64(thread), query_count * parts, thread_count):
                query = task // parts
                states = x if has_balls else x[query * node_count :]
                own_rows = rows[query if has_balls else 0]
                arrays = (
                    out,
                    grad_relations[task if has_factors else 0],
                    states,
                    factors,
                    relations[query],
                    table[1],
                    table[2],
                    own_rows,
                )
                for segment in range(query, len(row_offsets) - 1, query_count):
                    stop = row_offsets[segment + 1]
                    for start in range(row_offsets[segment] + task % parts * _RUN_ROWS, stop, parts * _RUN_ROWS):
                        for row in range(start, min(start + _RUN_ROWS, stop)):
                            entity = np.int64(entities[row]) if has_balls else row - query * node_count
                            for column in range(0, dimension, vector_count * LANES):
                                _sum_edges(arrays, constants, row, column, offsets[entity], offsets[entity + 1])
                            if entity == sources[query]:
                                for j in range(0, dimension, LANES):
                                    index = row * dimension + j
                                    store(out, index, load(out, index) + load(boundary, query * dimension + j))

    return sum_rows


@helper
def _sum_edges(arrays: Any, constants: Any, row: int, column: int, begin: int, end: int) -> None:
    """Sum a row's edges in 1, 2 or 4 vectors from ``column``."""
    out, _, x, _, _, types, neighbours, rows = arrays
    dimension, vector_count, has_balls, has_factors = constants
    own = row * dimension + column
    s0 = s1 = s2 = s3 = zero(out)
    for position in range(begin, end):
        edge = np.uint64(position)
        if has_balls:
            neighbour = np.int64(rows[np.uint32(neighbours[edge])])
            if neighbour >= len(x):
                continue
        else:
            neighbour = np.int64(neighbours[edge])
            upcoming = neighbours[np.uint64(min(position + _AHEAD, len(neighbours) - 1))] * dimension + column
            prefetch(x, upcoming)
            if vector_count > 1:
                prefetch(x, upcoming + LANES)
            if vector_count > 2:
                prefetch(x, upcoming + 2 * LANES)
                prefetch(x, upcoming + 3 * LANES)
        a, b = types[edge] * dimension + column, neighbour * dimension + column
        s0 = _add_message(s0, arrays, a, b, own, has_factors)
        if vector_count > 1:
            s1 = _add_message(s1, arrays, a + LANES, b + LANES, own + LANES, has_factors)
        if vector_count > 2:
            s2 = _add_message(s2, arrays, a + 2 * LANES, b + 2 * LANES, own + 2 * LANES, has_factors)
            s3 = _add_message(s3, arrays, a + 3 * LANES, b + 3 * LANES, own + 3 * LANES, has_factors)
    store(out, own, s0)
    if vector_count > 1:
        store(out, own + LANES, s1)
    if vector_count > 2:
        store(out, own + 2 * LANES, s2)
        store(out, own + 3 * LANES, s3)


@helper
def _add_message(total: Any, arrays: Any, relation_index: int, state_index: int, own: int, has_factors: bool) -> Any:
    """Return ``total`` plus one vector of a message, and add to the relation's gradient. The indices are flat."""
    _, grad_relations, x, factors, relations, _, _, _ = arrays
    state = load(x, state_index)
    if has_factors:
        store(grad_relations, relation_index, load(grad_relations, relation_index) + load(factors, own) * state)
    return total + load(relations, relation_index) * state
