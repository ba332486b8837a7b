"""Breadth-first search, one query per task."""

import numpy as np
import torch
from torch import Tensor

from ..buffers import empty
from .launch import Array, get_thread_count, kernel
from .team import ThreadContext, get_thread_range

_ABSENT = 2**31 - 1


def search_breadth_first(offsets: Tensor, table: Tensor, sources: Tensor, radius: int) -> tuple[Tensor, Tensor, Tensor]:
    """Return the fields of :class:`~pykeen_gnn.graph.Balls`, for edges that are sorted by source."""
    node_count = len(offsets) - 1
    rows = empty((len(sources), node_count), sources, torch.int32)
    queues = empty((get_thread_count(), node_count), rows)
    counts = sources.new_zeros(radius + 1, len(sources))
    _compute_distances(rows, counts, queues, offsets, table, sources)
    row_offsets = torch.cat([counts.new_zeros(1), counts.flatten().cumsum(0)])
    entities = empty((int(row_offsets[-1]),), rows)
    _number_rows(rows, entities, row_offsets[:-1].view(counts.shape).T.contiguous().clone())
    return rows, entities, row_offsets


@kernel
def _compute_distances(
    team: ThreadContext, distances: Array, counts: Array, queues: Array, offsets: Array, table: Array, sources: Array
) -> None:
    for query in get_thread_range(team, len(sources)):
        distance, queue = distances[query], queues[team[0]]
        for node in range(len(distance)):
            distance[node] = _ABSENT
        distance[sources[query]] = 0
        queue[0] = sources[query]
        counts[0, query] = 1
        begin, end = 0, 1
        for hop in range(1, len(counts)):
            if 2 * end >= len(distance):
                for node in range(len(distance)):
                    distance[node] = min(distance[node], hop)
                counts[hop, query] = len(distance) - end
                break
            size = end
            for index in range(begin, end):
                for edge in range(offsets[queue[index]], offsets[queue[index] + 1]):
                    target = np.uint32(table[2, np.uint64(edge)])
                    if distance[target] == _ABSENT:
                        distance[target] = hop
                        queue[size] = target
                        size += 1
            counts[hop, query] = size - end
            begin, end = end, size


@kernel
def _number_rows(team: ThreadContext, rows: Array, entities: Array, cursors: Array) -> None:
    """Replace each distance in ``rows`` by the next row of that query and distance."""
    for query in get_thread_range(team, len(rows)):
        own, cursor = rows[query], cursors[query]
        for node in range(len(own)):
            hop = np.uint32(own[node])
            if hop != _ABSENT:
                own[node] = cursor[hop]
                entities[cursor[hop]] = node
                cursor[hop] += 1
