"""Frontier expansion through a table from entities to rows, one per thread."""

import numpy as np
import torch
from torch import Tensor

from ..buffers import empty
from .launch import Array, get_thread_count, helper, kernel, sequential_kernel
from .tasks import get_task_range
from .team import ThreadContext, get_thread_range
from .vectors import prefetch

u32, u64 = np.uint32, np.uint64
#: How many sources ahead edges are fetched.
_AHEAD = 8


def expand_frontier(
    starts: Tensor, edges: Tensor, offsets: Tensor, entities: Tensor, hidden: Tensor
) -> tuple[Tensor, Tensor, Tensor, Tensor, Tensor]:
    """See :func:`pykeen_gnn.ops.portable.expand_frontier`."""
    edge_offsets, counts, tasks = torch.empty_like(offsets), torch.zeros_like(offsets), get_thread_count()
    _count_edges(edge_offsets, starts, offsets, entities)
    if (total := int(edge_offsets[-1])) >= 2**31:
        raise ValueError("These queries follow 2^31 edges or more. Take fewer at once.")
    # A query has no more targets than edges, since every source has its self edge. One spare place follows them.
    table, found = empty((3, total), edges), empty((total + len(offsets),), edges)
    slots = empty((tasks, len(starts)), edges)
    _collect_targets(table, found, counts, slots, edge_offsets, starts, edges, offsets, entities, hidden)
    target_offsets = counts.cumsum(0)
    targets, previous = (empty((int(target_offsets[-1]),), entities) for _ in range(2))
    _number_targets(targets, previous, table, found, target_offsets, edge_offsets, offsets, tasks)
    return target_offsets, targets, previous, edge_offsets, table


@sequential_kernel
def _count_edges(edge_offsets: Array, starts: Array, offsets: Array, entities: Array) -> None:
    total = edge_offsets[0] = 0
    for query in range(len(offsets) - 1):
        for row in range(offsets[query], offsets[query + 1]):
            entity = u64(entities[u64(row)])
            total += starts[entity + u64(1)] - starts[entity]
        edge_offsets[query + 1] = total


@helper
def _list_edges(table: Array, at: int, starts: Array, edges: Array, entities: Array, first: int, last: int) -> None:
    """Write each edge's source row, its type, and for now its target's entity."""
    for row in range(first, last):
        ahead = starts[u64(entities[u64(min(row + _AHEAD, last - 1))])]
        prefetch(edges, edges.shape[1] + ahead)
        prefetch(edges, 2 * edges.shape[1] + ahead)
        entity = u64(entities[u64(row)])
        for edge in range(starts[entity], starts[entity + u64(1)]):
            table[0, u64(at)], table[1, u64(at)], table[2, u64(at)] = row, edges[1, u64(edge)], edges[2, u64(edge)]
            at += 1


@kernel
def _collect_targets(
    team: ThreadContext,
    table: Array,
    found: Array,
    counts: Array,
    slots: Array,
    edge_offsets: Array,
    starts: Array,
    edges: Array,
    offsets: Array,
    entities: Array,
    hidden: Array,
) -> None:
    for task in get_thread_range(team, len(slots)):
        first, last = get_task_range(edge_offsets, task, len(slots))
        for query in range(first, last):
            _list_edges(table, edge_offsets[query], starts, edges, entities, offsets[query], offsets[query + 1])
            # The slots are never cleared: one counts only if the place that it names holds its entity.
            slot, own, count = slots[task], found[edge_offsets[query] + query :], u32(0)
            for row in range(offsets[query], offsets[query + 1]):
                own[count], slot[u64(entities[u64(row)])] = entities[u64(row)], count
                count = u32(count + u32(1))
            s, q = hidden[query, 0], hidden[query, 1]
            for index in range(edge_offsets[query], edge_offsets[query + 1]):
                edge = u64(index)
                relation, end = table[1, edge], table[2, edge]
                if s >= 0 and ((end == s and relation == q ^ 1) or (relation == q and entities[table[0, edge]] == s)):
                    table[2, edge] = -1
                    continue
                position = min(u32(slot[u32(end)]), count)
                new = u32(position == count) | u32(own[position] != end)
                position = u32(
                    position + new * (count - position)
                )  # without a branch, which would often be mispredicted
                own[count], slot[u32(end)], table[2, edge] = end, position, position
                count = u32(count + new)
            counts[query + 1] = count


@kernel
def _number_targets(
    team: ThreadContext,
    targets: Array,
    previous: Array,
    table: Array,
    found: Array,
    target_offsets: Array,
    edge_offsets: Array,
    offsets: Array,
    tasks: int,
) -> None:
    for task in get_thread_range(team, tasks):
        first, last = get_task_range(edge_offsets, task, tasks)
        for query in range(first, last):
            base, start, old = target_offsets[query], offsets[query], offsets[query + 1] - offsets[query]
            own, out, before = found[edge_offsets[query] + query :], targets[base:], previous[base:]
            for i in range(target_offsets[query + 1] - base):
                out[i], before[i] = own[i], start + i if i < old else -1
            ends = table[2, edge_offsets[query] : edge_offsets[query + 1]]
            for i in range(len(ends)):
                ends[i] += np.int32(base) if ends[i] >= 0 else np.int32(0)
