"""An encoder's result whose nodes are computed only when they are read."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from ..graph import Edges
from ..ops import Mask, lookup, with_dense_gradient
from .activation import DeferredOutput
from .cache import Watch
from .encoded import Encoded
from .layer import MessageLayer
from .receptive_field import MessageBlock

#: A layer is computed for all nodes once a call's fractions of the nodes and of the edges add up to this. The calls of
#: a step, such as positives and negatives, then share it, and no subgraph is sorted.
FULL_GRAPH_THRESHOLD = 0.5


class _Stage(NamedTuple):
    """A layer, with its inputs other than the nodes."""

    layer: MessageLayer
    relations: Tensor
    block: MessageBlock
    mask: Mask


class LazyEncoded(Encoded):
    """One pass through local layers under one draw of dropout. A node's embedding is the same in every subset."""

    def __init__(self, layers: Iterable[MessageLayer], x: Tensor, z: Tensor, edges: Edges, watch: Watch) -> None:
        self._stages = []
        for layer in layers:
            block = MessageBlock(edges, layer.compute_edge_weights(edges, x.dtype))
            self._stages.append(_Stage(layer, z, block, layer.draw_mask(x)))
            z = layer.update_relations(z)
        super().__init__(x, z, watch)
        self._edges, self._watch = edges, watch

    def get_table(self) -> Tensor:
        """Return the embeddings of all nodes."""
        return self._compute_table(len(self._stages))

    def get_partial_table(self, *nodes: Tensor) -> tuple[Tensor, Sequence[Tensor]]:
        """Return a table that has at least these nodes, and their rows in it."""
        depth = len(self._stages)
        if depth < len(self._tables):
            return self.get_table(), nodes
        requested = torch.cat([ids.flatten().to(self._edges.source.device) for ids in nodes])
        distinct, rows = requested.unique(return_inverse=True)
        if ((distinct < 0) | (distinct >= self._edges.num_targets)).any():
            raise IndexError(f"Entity ids must lie in [0, {self._edges.num_targets}).")
        if self._is_large(distinct):
            return self.get_table(), nodes
        table = with_dense_gradient(self._compute_rows(depth, distinct))
        self._watch(table)
        return table, _split_like(rows, nodes)

    def _is_large(self, nodes: Tensor) -> bool:
        edge_fraction = int(self._edges.compute_in_degrees(nodes).sum()) / max(1, len(self._edges.source))
        return len(nodes) / self._edges.num_targets + edge_fraction >= FULL_GRAPH_THRESHOLD

    def _compute_table(self, depth: int) -> Tensor:
        for layer, z, block, mask in self._stages[len(self._tables) - 1 : depth]:
            self._tables.append(with_dense_gradient(layer.update(self._tables[-1], z, *block, mask)))
            self._watch(self._tables[-1])
        return self._tables[depth]

    def _compute_rows(self, depth: int, nodes: Tensor) -> Tensor:
        """Return the embeddings of distinct nodes after ``depth`` layers."""
        if depth < len(self._tables) or self._is_large(nodes):
            return lookup(self._compute_table(depth), nodes)
        layer, z, full_block, mask = self._stages[depth - 1]
        block, sources = full_block.restrict_to(nodes)
        return layer.update(self._compute_rows(depth - 1, sources), z, *block, mask.select_rows(nodes))


class DeferredEncoded(Encoded):
    """A pass whose last norm, activation and dropout are applied only to the nodes that are read."""

    def __init__(self, output: DeferredOutput, z: Tensor, watch: Watch) -> None:
        super().__init__(output.x, z, watch)
        self._output, self._watch = output, watch
        self._tables.clear()

    def get_table(self) -> Tensor:
        """Return the embeddings of all nodes."""
        if not self._tables:
            self._tables.append(self._compute_rows(None))
        return self._tables[0]

    def get_partial_table(self, *nodes: Tensor) -> tuple[Tensor, Sequence[Tensor]]:
        """Return a table that has at least these nodes, and their rows in it."""
        x = self._output.x
        if self._tables or sum(ids.numel() for ids in nodes) >= FULL_GRAPH_THRESHOLD * len(x):
            return self.get_table(), nodes
        requested = torch.cat([ids.flatten().to(x.device) for ids in nodes])
        return self._compute_rows(requested), _split_like(torch.arange(len(requested), device=x.device), nodes)

    def _compute_rows(self, nodes: Tensor | None) -> Tensor:
        table = with_dense_gradient(self._output.compute_rows(nodes))
        self._watch(table)
        return table


def _split_like(rows: Tensor, nodes: Sequence[Tensor]) -> list[Tensor]:
    return [part.view_as(ids) for part, ids in zip(rows.split([ids.numel() for ids in nodes]), nodes, strict=True)]
