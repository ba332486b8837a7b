"""Attention and summation, a query at a time, so that each target has one writer.

The loops run over edges and not over each node's edges, whose ends the processor could not predict. Consecutive
edges with one source and one type have the same attention, which is computed and differentiated once.
"""

from typing import Any

import numpy as np
from torch import Tensor

from ..buffers import empty
from .affine import CODES, IDENTITY, activate, compute_slope
from .launch import Array, helper, kernel, subroutine
from .scalars import sigmoid
from .tasks import TASKS, get_task_range
from .team import ThreadContext, get_thread_range
from .vectors import LANES, load, prefetch_row, select_positive, store, sum_lanes, zero

#: Edges that go through each pass together, while their sources' rows are in the cache.
_RUN = 64
#: Rows are fetched ahead if a query's targets take more bytes than this. On WN18RR that saves a third.
_CACHED, _AHEAD = 1 << 19, 12


def aggregate_with_attention(
    nodes: Tensor,
    types: Tensor,
    queries: Tensor,
    vector: Tensor,
    bias: Tensor,
    sources: Tensor,
    targets: Tensor,
    offsets: Tensor,
    table: Tensor,
    count: int,
    activation: str,
    multiply: bool,
) -> tuple[Tensor, Tensor, Tensor]:
    """See :func:`pykeen_gnn.ops.portable.aggregate_with_attention`."""
    x = empty((count, nodes.shape[1] - queries.shape[1]), nodes)
    scores, attention = empty((count,), x), empty(table.shape[1:], x)
    _forward(
        x, scores, attention, nodes, types, queries, vector, bias, targets, offsets, table, CODES[activation], multiply
    )
    return x, scores, attention


def aggregate_with_attention_gradients(
    grad_x: Tensor,
    grad_scores: Tensor,
    x: Tensor,
    attention: Tensor,
    nodes: Tensor,
    types: Tensor,
    queries: Tensor,
    vector: Tensor,
    sources: Tensor,
    targets: Tensor,
    offsets: Tensor,
    table: Tensor,
    activation: str,
    multiply: bool,
) -> tuple[Tensor, Tensor, Tensor, Tensor, Tensor]:
    """See :func:`pykeen_gnn.ops.portable.aggregate_with_attention_gradients`."""
    tasks = min(TASKS, len(queries))
    grad_nodes, grad_queries = empty(nodes.shape, x), x.new_zeros(queries.shape)
    sums = [empty((tasks, *types.shape), x), x.new_zeros(len(queries), len(vector)), x.new_zeros(len(queries), 1)]
    scratch = empty((tasks, int(targets.diff().max()) + 1 if tasks else 0, x.shape[1]), x)
    inputs = (
        x,
        attention,
        nodes,
        types,
        queries,
        vector,
        sources,
        targets,
        offsets,
        table,
        CODES[activation],
        multiply,
    )
    _backward(grad_nodes, grad_queries, *sums, scratch, grad_x, grad_scores, *inputs)
    grad_types, grad_vector, grad_bias = (part.sum(dim=0) for part in sums)
    return grad_nodes, grad_types, grad_queries, grad_vector, grad_bias


@helper
def _zero_rows(rows: Array) -> None:
    for at in range(0, rows.size, LANES):
        store(rows, at, zero(rows))


@helper
def _load_edge(table: Array, edge: int, pitch: int) -> tuple[int, int, int]:
    """Return where an edge's rows of the nodes and the types begin, and its target."""
    at = np.uint64(edge)
    return table[0, at] * pitch, table[1, at] * pitch, table[2, at]


@helper
def _repeats_message(table: Array, edge: int) -> bool:
    """Return whether an edge has the source and the type of the one before it."""
    own, before = np.uint64(edge), np.uint64(edge - 1)
    return (table[0, own] == table[0, before]) & (table[1, own] == table[1, before])


@subroutine
def _accumulate_messages(
    x: Array, attention: Array, start: int, table: Array, inputs: Any, bias: Any, fetch: bool
) -> None:
    """Weigh a run of one query's edges, and add their messages to their targets."""
    nodes, types, query, vector, multiply = inputs
    dimension, pitch = x.shape[1], len(vector)
    for i in range(len(attention)):
        (source, relation, target), total = _load_edge(table, start + i, pitch), zero(x)
        if fetch:
            prefetch_row(x, target)
            prefetch_row(nodes, table[0, np.uint64(start + i)] + _AHEAD)
        if i > 0 and _repeats_message(table, start + i):
            attention[i] = attention[i - 1]
            continue
        for j in range(dimension, pitch, LANES):
            key = load(nodes, source + j) + load(types, relation + j) + load(query, j - dimension)
            total = total + load(vector, j) * select_positive(key, key)
        attention[i] = sum_lanes(total)
    for i in range(len(attention)):
        attention[i] = sigmoid(attention[i] + bias)
    for i in range(len(attention)):
        (source, relation, target), weight = _load_edge(table, start + i, pitch), attention[i]
        if target >= 0:
            for j in range(0, dimension, LANES):
                node, kind = load(nodes, source + j), load(types, relation + j)
                message = weight * (node * kind if multiply else node + kind)
                store(x, target * dimension + j, load(x, target * dimension + j) + message)


@subroutine
def _activate_targets(x: Array, scores: Array, vector: Array, activation: int) -> None:
    if activation != IDENTITY:
        flat, typed_zero = x.reshape(-1), x.dtype.type(0)
        for i in range(len(flat)):
            flat[i] = activate(flat[i], activation, typed_zero)
    for row in range(len(x)):
        total = zero(x)
        for j in range(0, x.shape[1], LANES):
            total = total + load(vector, j) * load(x, row * x.shape[1] + j)
        scores[row] = sum_lanes(total)


@kernel
def _forward(
    team: ThreadContext,
    x: Array,
    scores: Array,
    attention: Array,
    nodes: Array,
    types: Array,
    queries: Array,
    vector: Array,
    bias: Array,
    targets: Array,
    offsets: Array,
    table: Array,
    activation: int,
    multiply: bool,
) -> None:
    for task in get_thread_range(team, TASKS):
        first, last = get_task_range(offsets, task, TASKS)
        for query in range(first, last):
            own, stop = x[targets[query] : targets[query + 1]], offsets[query + 1]
            _zero_rows(own)
            for start in range(offsets[query], stop, _RUN):
                run = attention[start : min(start + _RUN, stop)]
                _accumulate_messages(
                    x,
                    run,
                    start,
                    table,
                    (nodes, types, queries[query], vector, multiply),
                    bias[0],
                    own.nbytes > _CACHED,
                )
            _activate_targets(own, scores[targets[query] :], vector, activation)


@subroutine
def _backpropagate_activation(
    out: Array, grad_vector: Array, grads: Any, x: Array, vector: Array, activation: int
) -> None:
    """Write the gradient of one query's sums, and θ's."""
    (grad_x, grad_scores), dimension = grads, x.shape[1]
    for row in range(len(x)):
        for j in range(0, dimension, LANES):
            at = row * dimension + j
            store(out, at, load(grad_x, at) + grad_scores[row] * load(vector, j))
            store(grad_vector, j, load(grad_vector, j) + grad_scores[row] * load(x, at))
    if activation != IDENTITY:
        flat, y, typed_zero, one = out.reshape(-1), x.reshape(-1), x.dtype.type(0), x.dtype.type(1)
        for i in range(len(y)):
            flat[i] *= compute_slope(y[i], activation, typed_zero, one)


@subroutine
def _backpropagate_messages(
    grads: Any, grad_sums: Array, base: int, attention: Array, start: int, table: Array, inputs: Any
) -> Any:
    """Add the gradients that one query's edges cause, and return the bias's.

    Its targets begin at row ``base``. The last row of ``grad_sums`` is spare, and sums the targets of equal messages.
    """
    (grad_nodes, grad_types, grad_vector), (nodes, types, query, vector, multiply) = grads, inputs
    dimension, pitch, grad_bias = grad_sums.shape[1], len(vector), nodes.dtype.type(0)
    row, spare_row, weight = -1, len(grad_sums) - 1, nodes.dtype.type(0)
    for i in range(len(attention)):
        (source, relation, target), total = _load_edge(table, start + i, pitch), zero(nodes)
        if target >= 0 and row < 0:
            row, weight = target - base, attention[i]
        elif target >= 0:
            for j in range(0, dimension, LANES):
                incoming = load(grad_sums, row * dimension + j) + load(grad_sums, (target - base) * dimension + j)
                store(grad_sums, spare_row * dimension + j, incoming)
            row = spare_row
        if row < 0 or (i + 1 < len(attention) and _repeats_message(table, start + i + 1)):
            continue
        for j in range(0, dimension, LANES):
            incoming = load(grad_sums, row * dimension + j)
            node, kind = load(nodes, source + j), load(types, relation + j)
            total = total + incoming * (node * kind if multiply else node + kind)
            weighted = weight * incoming
            store(grad_nodes, source + j, load(grad_nodes, source + j) + (weighted * kind if multiply else weighted))
            store(
                grad_types, relation + j, load(grad_types, relation + j) + (weighted * node if multiply else weighted)
            )
        grad_logit = sum_lanes(total) * weight * (nodes.dtype.type(1) - weight)
        grad_bias, row = grad_bias + grad_logit, -1
        for j in range(dimension, pitch, LANES):
            key = load(nodes, source + j) + load(types, relation + j) + load(query, j - dimension)
            grad_key = select_positive(key, grad_logit * load(vector, j))
            store(grad_nodes, source + j, load(grad_nodes, source + j) + grad_key)
            store(grad_types, relation + j, load(grad_types, relation + j) + grad_key)
            store(grad_vector, j, load(grad_vector, j) + grad_logit * select_positive(key, key))
    return grad_bias


@kernel
def _backward(
    team: ThreadContext,
    grad_nodes: Array,
    grad_queries: Array,
    grad_types: Array,
    grad_vector: Array,
    grad_bias: Array,
    scratch: Array,
    grad_x: Array,
    grad_scores: Array,
    x: Array,
    attention: Array,
    nodes: Array,
    types: Array,
    queries: Array,
    vector: Array,
    sources: Array,
    targets: Array,
    offsets: Array,
    table: Array,
    activation: int,
    multiply: bool,
) -> None:
    dimension, pitch = x.shape[1], len(vector)
    for task in get_thread_range(team, len(scratch)):
        first, last = get_task_range(offsets, task, len(scratch))
        _zero_rows(grad_types[task])
        for query in range(first, last):
            base, start, own = targets[query], offsets[query], grad_nodes[sources[query] : sources[query + 1]]
            incoming, inputs = (grad_x[base:], grad_scores[base:]), (nodes, types, queries[query], vector, multiply)
            _backpropagate_activation(
                scratch[task], grad_vector[query], incoming, x[base : targets[query + 1]], vector, activation
            )
            _zero_rows(own)
            grads, weights = (grad_nodes, grad_types[task], grad_vector[query]), attention[start : offsets[query + 1]]
            grad_bias[query, 0] = _backpropagate_messages(grads, scratch[task], base, weights, start, table, inputs)
            for j in range(dimension, pitch, LANES):  # a query's key is added wherever one of its nodes' is
                total = zero(x)
                for row in range(len(own)):
                    total = total + load(own, row * pitch + j)
                store(grad_queries[query], j - dimension, total)
