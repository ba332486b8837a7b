"""The coordinate-wise maximum of each query's messages."""

import numpy as np
import torch
from torch import Tensor

from ..buffers import empty
from .launch import Array, kernel
from .team import ThreadContext, get_thread_range
from .vectors import LANES


def max_messages(
    x: Tensor,
    relations: Tensor,
    boundary: Tensor,
    sources: Tensor,
    hidden: Tensor,
    offsets: Tensor,
    table: Tensor,
    additive: bool,
) -> tuple[Tensor, Tensor]:
    """See :func:`pykeen_gnn.ops.portable.max_messages`."""
    out, winners = empty(x.shape, x), empty(x.shape, x, torch.int32)
    _max_messages(out, winners, x, relations, boundary, sources, hidden, offsets, table, additive)
    return out, winners


def max_messages_gradients(
    grad: Tensor, winners: Tensor, x: Tensor, relations: Tensor, edge_sources: Tensor, types: Tensor, additive: bool
) -> tuple[Tensor, Tensor]:
    """See :func:`pykeen_gnn.ops.portable.max_messages_gradients`."""
    grad_x, grad_relations = empty(x.shape, x).zero_(), relations.new_zeros(relations.shape)
    _scatter_gradients(grad_x, grad_relations, grad, winners, x, relations, edge_sources, types, additive)
    return grad_x, grad_relations


@kernel
def _max_messages(
    team: ThreadContext,
    out: Array,
    winners: Array,
    x: Array,
    relations: Array,
    boundary: Array,
    sources: Array,
    hidden: Array,
    offsets: Array,
    table: Array,
    additive: bool,
) -> None:
    node_count = len(offsets) - 1
    for row in get_thread_range(team, len(out)):
        query, target = divmod(np.int64(row), node_count)
        largest, winner, is_source = out[row], winners[row], target == sources[query]
        for k in range(len(largest)):
            largest[k] = boundary[query, k] if is_source else 0
            winner[k] = -1
        for edge in range(offsets[target], offsets[target + 1]):
            position, kind, source = table[0, edge], table[1, edge], table[2, edge]
            if (source == sources[query] and kind == hidden[query]) or (is_source and kind ^ 1 == hidden[query]):
                continue
            state, relation = x[query * node_count + source], relations[query, kind]
            for k in range(len(largest)):
                message = state[k] + relation[k] if additive else state[k] * relation[k]
                is_larger = message > largest[k]
                largest[k] = message if is_larger else largest[k]
                winner[k] = position if is_larger else winner[k]


@kernel
def _scatter_gradients(
    team: ThreadContext,
    grad_x: Array,
    grad_relations: Array,
    grad: Array,
    winners: Array,
    x: Array,
    relations: Array,
    edge_sources: Array,
    types: Array,
    additive: bool,
) -> None:
    """Give each task 16 columns of one query, so that no two write to one element."""
    node_count, vector_count = len(x) // len(relations), x.shape[1] // LANES
    for task in get_thread_range(team, len(relations) * vector_count):
        query, vector = divmod(np.int64(task), vector_count)
        for row in range(query * node_count, (query + 1) * node_count):
            for k in range(vector * LANES, (vector + 1) * LANES):
                edge = winners[row, k]
                if edge >= 0:
                    source, kind = query * node_count + edge_sources[edge], types[edge]
                    for_state = for_relation = grad[row, k]
                    if not additive:
                        for_state *= relations[query, kind, k]
                        for_relation *= x[source, k]
                    grad_x[source, k] += for_state
                    grad_relations[query, kind, k] += for_relation
