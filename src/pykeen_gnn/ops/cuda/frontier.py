"""Frontier expansion through a hash table for each query. The host waits twice, for the numbers of edges and targets.

Every visible edge offers its target entity a *claim*: the source's row if it is a self edge, and otherwise the number
of sources plus its own position. A slot holds an entity and its lowest claim, and so the lowest claims give the order
of the targets. Programs take equal runs of edges, so hubs need no care.
"""

import torch
import triton
import triton.language as tl
from torch import Tensor
from torch.nn.functional import pad

from ...graph import get_group_ids
from .launch import launch

_TILE = 256
_EMPTY = tl.constexpr(2**63 - 1)


def expand_frontier(
    starts: Tensor, edges: Tensor, offsets: Tensor, entities: Tensor, hidden: Tensor
) -> tuple[Tensor, Tensor, Tensor, Tensor, Tensor]:
    """See :func:`pykeen_gnn.ops.portable.expand_frontier`."""
    sources, degrees = len(entities), starts[entities + 1] - starts[entities]
    source_offsets = pad(degrees.cumsum(0), (1, 0))
    if (total := int(source_offsets[-1])) >= 2**31:
        raise ValueError("These queries follow 2^31 edges or more. Take fewer at once.")
    edge_offsets, programs = source_offsets[offsets], triton.cdiv(total, _TILE)
    table, slots = edges.new_empty(3, total), entities.new_full((2 * total,), _EMPTY.value)
    layout = (table, get_group_ids(offsets, sources), edge_offsets, sources, total, _TILE)
    graph = (starts, edges, edges.shape[1], entities, hidden)
    launch(_list_edges, programs, slots, get_group_ids(source_offsets, total), source_offsets, *graph, *layout)
    claims, firsts = entities.new_empty(total), edges.new_zeros(total + 1)
    launch(_look_up_slots, programs, claims, firsts, slots, *layout)
    before = firsts.cumsum(0, dtype=torch.int32)  # the new targets that earlier edges have found
    target_offsets = offsets + before[edge_offsets]
    count = int(target_offsets[-1])
    targets, previous = entities.new_empty(count), entities.new_empty(count)
    launch(_number_targets, programs, targets, previous, claims, before, offsets, *layout)
    return target_offsets, targets, previous, edge_offsets, table


@triton.jit
def _hash_entity(edge_offsets: tl.tensor, query: tl.tensor, entity: tl.tensor, live: tl.tensor) -> tl.tuple:
    """Return the slot at which the search for an entity begins, and the bounds of its query's slots."""
    low = 2 * tl.load(edge_offsets + query, mask=live, other=0)
    high = 2 * tl.load(edge_offsets + query + 1, mask=live, other=0)
    return low + (((entity * 1327217885 & 0x7FFFFFFF) * (high - low)) >> 31), low, high  # 2³¹ over the golden ratio


@triton.jit(do_not_specialize=["pitch", "sources", "total"])
def _list_edges(
    slots: tl.tensor,
    rows: tl.tensor,
    source_offsets: tl.tensor,
    starts: tl.tensor,
    edges: tl.tensor,
    pitch: int,
    entities: tl.tensor,
    hidden: tl.tensor,
    table: tl.tensor,
    queries: tl.tensor,
    edge_offsets: tl.tensor,
    sources: int,
    total: int,
    tile: tl.constexpr,
) -> None:
    """Write each edge's source row, its type, and for now its target's entity. Enter its claim."""
    position = tl.program_id(0).to(tl.int64) * tile + tl.arange(0, tile)
    live = position < total
    row = tl.load(rows + position, mask=live, other=0)
    query, entity = tl.load(queries + row), tl.load(entities + row)
    edge = tl.load(starts + entity) + position - tl.load(source_offsets + row)
    relation = tl.load(edges + (edge + pitch), mask=live, other=0)
    end = tl.load(edges + (edge + pitch + pitch), mask=live, other=0).to(tl.int64)
    s, q = tl.load(hidden + 2 * query), tl.load(hidden + 2 * query + 1)
    pending = live & ((entity != s) | (relation != q)) & ((end != s) | (relation != q ^ 1))
    tl.store(table + position, row, mask=live)
    tl.store(table + (position + total), relation, mask=live)
    tl.store(table + (position + total + total), tl.where(pending, end, -1), mask=live)
    entry = (end << 32) | tl.where(end == entity, row, position + sources)
    slot, low, high = _hash_entity(edge_offsets, query, end, live)
    # A slot keeps the lower of two entries. If the other is another entity's, it moves on. So whatever the order of
    # arrival, all claims on one entity meet.
    while tl.max(pending.to(tl.int32)) > 0:
        found = tl.atomic_min(slots + slot, entry, mask=pending, sem="relaxed")
        pending &= (found != _EMPTY) & (found >> 32 != entry >> 32)
        entry, slot = tl.maximum(entry, found), tl.where(slot + 1 < high, slot + 1, low)


@triton.jit(do_not_specialize=["sources", "total"])
def _look_up_slots(
    claims: tl.tensor,
    firsts: tl.tensor,
    slots: tl.tensor,
    table: tl.tensor,
    queries: tl.tensor,
    edge_offsets: tl.tensor,
    sources: int,
    total: int,
    tile: tl.constexpr,
) -> None:
    """Write the lowest claim on each edge's target, or -1, and one place later whether that claim is the edge's own."""
    position = tl.program_id(0).to(tl.int64) * tile + tl.arange(0, tile)
    live = position < total
    query = tl.load(queries + tl.load(table + position, mask=live, other=0))
    end = tl.load(table + (position + total + total), mask=live, other=-1).to(tl.int64)
    pending, claim = end >= 0, tl.full((tile,), -1, tl.int64)
    slot, low, high = _hash_entity(edge_offsets, query, end, live)
    while tl.max(pending.to(tl.int32)) > 0:
        found = tl.load(slots + slot, mask=pending, other=0)
        claim = tl.where(pending, found - (end << 32), claim)
        pending &= found >> 32 < end  # only lower entities lie on the way
        slot = tl.where(slot + 1 < high, slot + 1, low)
    tl.store(claims + position, claim, mask=live)
    tl.store(firsts + position + 1, (claim == position + sources).to(tl.int32), mask=live)


@triton.jit(do_not_specialize=["sources", "total"])
def _number_targets(
    targets: tl.tensor,
    previous: tl.tensor,
    claims: tl.tensor,
    before: tl.tensor,
    offsets: tl.tensor,
    table: tl.tensor,
    queries: tl.tensor,
    edge_offsets: tl.tensor,
    sources: int,
    total: int,
    tile: tl.constexpr,
) -> None:
    """Replace each edge's entity by its target row. The edges with the lowest claims describe the targets."""
    position = tl.program_id(0).to(tl.int64) * tile + tl.arange(0, tile)
    claim = tl.load(claims + position, mask=position < total, other=-1)
    is_visible, new, ends = claim >= 0, claim >= sources, table + (position + total + total)
    row = tl.load(table + position, mask=is_visible, other=0)
    query = tl.load(queries + row)
    earlier = tl.load(before + tl.where(new, claim - sources, tl.load(edge_offsets + query)))
    target = earlier + tl.where(new, tl.load(offsets + query + 1), claim)
    owner = is_visible & ((claim == row) | (claim == position + sources))
    tl.store(targets + target, tl.load(ends, mask=owner, other=0), mask=owner)
    tl.store(previous + target, tl.where(new, -1, claim), mask=owner)
    tl.debug_barrier()  # the thread that overwrites an entity need not be the one that read it
    tl.store(ends, target, mask=is_visible)
