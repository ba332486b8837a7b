"""Typed edges from one set of nodes to another, sorted once for the relational product."""

import copy
from collections.abc import Callable, Hashable
from functools import cached_property
from typing import Any, Literal, NamedTuple, Self

import torch
from torch import Tensor

from .keys import pack


def memoize[T](memo: dict[Any, Any], key: Hashable, compute: Callable[[], T]) -> T:
    """Compute a value once. Training can use it even if an evaluation asked first."""
    if key not in memo:
        with torch.inference_mode(False):
            memo[key] = compute()
    return memo[key]


def expand_ranges(start: Tensor, count: Tensor) -> Tensor:
    """Return ``start[i], start[i] + 1, ...`` with ``count[i]`` numbers for each i, end to end."""
    shift = (start - count.cumsum(0) + count).repeat_interleave(count)
    return shift + torch.arange(len(shift), device=shift.device)


def get_group_ids(offsets: Tensor, count: int) -> Tensor:
    """Return the group of each of ``count`` items, where group g has items ``offsets[g]:offsets[g + 1]``."""
    return torch.repeat_interleave(offsets.diff(), output_size=count)


def check_ids(ids: Tensor, bound: int) -> None:
    """Reject ids outside [0, bound). The kernels index without checks, so this keeps them inside their arrays."""
    if not ids.numel():
        return
    low, high = torch.stack(ids.aminmax()).tolist()
    if not 0 <= low <= high < bound:
        raise ValueError(f"Ids must lie in [0, {bound}), but span [{low}, {high}].")


class EdgeOrder(NamedTuple):
    """The edges grouped by one of their three fields."""

    #: Shape (groups + 1,). Group ``g`` is columns ``offsets[g]:offsets[g + 1]`` of the table.
    offsets: Tensor
    #: Shape (3, edges), int32. Each edge's position in the graph, then its two other fields.
    table: Tensor

    @classmethod
    def sort(cls, group: Tensor, num_groups: int, left: Tensor, right: Tensor) -> Self:
        """Group the edges by ``group``, and order each group by ``left``, whose rows then stay in the cache."""
        key, position = pack(group, left).sort(stable=True)
        offsets = torch.searchsorted(key, pack(torch.arange(num_groups + 1, device=group.device), 0))
        return cls(offsets, torch.stack([position, left[position], right[position]]).int())

    def select(self, is_kept: Tensor) -> EdgeOrder:
        """Keep the edges for whose positions ``is_kept`` is true. Nothing is sorted again."""
        columns = is_kept.index_select(0, self.table[0]).nonzero()[:, 0]
        table = self.table.gather(1, columns.expand(len(self.table), -1))
        return EdgeOrder(torch.searchsorted(columns, self.offsets), table)

    def groups(self) -> Tensor:
        """Return the group of each column of the table."""
        return get_group_ids(self.offsets, self.table.shape[1])


class Edges:
    """Directed, typed edges from sources to targets, of which some may be hidden.

    :param source: shape (edges,), the node that each edge leaves
    :param relation: shape (edges,), each edge's type
    :param target: shape (edges,), the node that each edge enters
    :param sizes: the numbers of sources, types and targets, unused ones included
    """

    def __init__(self, *, source: Tensor, relation: Tensor, target: Tensor, sizes: tuple[int, int, int]) -> None:
        if not (source.ndim == 1 and source.shape == relation.shape == target.shape):
            raise ValueError("source, relation and target must be vectors of one length.")
        if max(len(source), *sizes) >= 2**31:
            raise ValueError("A graph holds fewer than 2^31 edges and nodes.")
        for ids, bound in zip((source, relation, target), sizes, strict=True):
            check_ids(ids, bound)
        self.source, self.relation, self.target = (ids.long().contiguous() for ids in (source, relation, target))
        self.num_sources, self.num_relations, self.num_targets = sizes
        #: Shape (edges,), false for hidden edges; ``None`` where nothing is hidden.
        self.visible: Tensor | None = None
        #: What has been derived from the edges, hidden or not. Copies that hide edges share it.
        self.structure_memo: dict[Any, Any] = {}
        #: What has been derived from the visible edges.
        self.weight_memo: dict[Any, Any] = {}

    def _get_order(self, name: str, group: Tensor, num_groups: int, left: Tensor, right: Tensor) -> EdgeOrder:
        return memoize(self.structure_memo, name, lambda: EdgeOrder.sort(group, num_groups, left, right))

    @cached_property
    def by_target(self) -> EdgeOrder:
        """Each target's edges with their types and sources. Like the other orders, it is sorted at its first use."""
        return self._get_order("by target", self.target, self.num_targets, self.relation, self.source)

    @cached_property
    def by_source(self) -> EdgeOrder:
        """Each source's edges with their types and targets."""
        return self._get_order("by source", self.source, self.num_sources, self.relation, self.target)

    @cached_property
    def by_relation(self) -> EdgeOrder:
        """Each type's edges with their targets and sources."""
        return self._get_order("by relation", self.relation, self.num_relations, self.target, self.source)

    @classmethod
    def create_untyped(cls, source: Tensor, target: Tensor, *, num_sources: int, num_targets: int) -> Self:
        """Make edges that all have type 0."""
        return cls(source=source, relation=torch.zeros_like(source), target=target, sizes=(num_sources, 1, num_targets))

    def filter_edges(self, visible: Tensor | None) -> Self:
        """Return the edges with those hidden for which ``visible`` is false. Nothing is sorted again."""
        if visible is None:
            return self
        edges = copy.copy(self)
        edges.visible = visible if self.visible is None else visible & self.visible
        edges.weight_memo = {}
        return edges

    def get_unfiltered(self) -> Self:
        """Return the edges with none hidden."""
        edges = copy.copy(self)
        edges.visible, edges.weight_memo = None, {}
        return edges

    def get_visible_order(self, name: Literal["by_target", "by_source"]) -> EdgeOrder:
        """Return one of the orders without the hidden edges."""
        order, visible = getattr(self, name), self.visible
        return order if visible is None else memoize(self.weight_memo, name, lambda: order.select(visible))

    def get_visibility(self, dtype: torch.dtype) -> Tensor:
        """Return 1 for each visible edge and 0 for each hidden one."""
        return torch.ones_like(self.source, dtype=dtype) if self.visible is None else self.visible.to(dtype)

    def get_visible_edges(self) -> tuple[Tensor, Tensor, Tensor]:
        """Return source, relation and target of the edges that are not hidden."""
        kept = slice(None) if self.visible is None else self.visible
        return self.source[kept], self.relation[kept], self.target[kept]

    def compute_in_degrees(self, targets: Tensor) -> Tensor:
        """Count the edges, hidden or not, that enter each of these nodes."""
        return self.by_target.offsets[targets + 1] - self.by_target.offsets[targets]

    def extract_incoming(self, targets: Tensor, counts: Tensor | None = None) -> tuple[Edges, Tensor, Tensor]:
        """Cut out the visible edges that enter some distinct nodes. Sources and targets must be numbered alike.

        :param targets: the nodes
        :param counts: how many of each node's edges to take, if not all. They are evenly spaced from a random start,
            so every edge has the same probability, and relations keep their proportions.
        :return: those edges; their positions here; and the ids here of their nodes, which begin with ``targets``
        """
        degrees = self.compute_in_degrees(targets)
        starts = self.by_target.offsets[targets]
        target = torch.repeat_interleave(degrees if counts is None else counts)
        if counts is None:
            indices = expand_ranges(starts, degrees)
        else:
            # Fixed point with 31 bits: float32 is too coarse for a hub's degree, and MPS has no float64.
            fractions = torch.randint(2**53, (len(targets),), device=targets.device) >> 22
            shifts = (fractions * degrees) >> 31
            steps = expand_ranges(torch.zeros_like(counts), counts)
            indices = starts[target] + (steps * degrees[target] + shifts[target]) // counts[target]
        positions = self.by_target.table[0][indices].long()
        if self.visible is not None:
            kept = self.visible[positions].nonzero()[:, 0]
            positions, target = positions[kept], target[kept]
        source = self.source[positions]
        others = torch.zeros(self.num_sources, dtype=torch.bool, device=source.device).index_fill_(0, source, True)
        nodes = torch.cat([targets, others.index_fill_(0, targets, False).nonzero()[:, 0]])
        index = nodes.new_empty(self.num_sources).index_copy_(0, nodes, torch.arange(len(nodes), device=nodes.device))
        sizes = (len(nodes), self.num_relations, len(targets))
        part = Edges(source=index[source], relation=self.relation[positions], target=target, sizes=sizes)
        return part, positions, nodes
