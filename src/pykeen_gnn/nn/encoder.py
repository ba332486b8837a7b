"""A stack of message-passing layers, run on the full graph, on a receptive field or in chunks."""

from collections.abc import Iterable, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from ..graph import RelationalGraph
from .cache import Watch
from .dropout import Dropout
from .encoded import Encoded
from .layer import MessageLayer, can_bypass_forward
from .lazy_encoded import DeferredEncoded, LazyEncoded
from .receptive_field import MessageBlock

#: A chunk of :meth:`Encoder.encode_in_chunks` reads about this many elements.
CHUNK_ELEMENTS = 1 << 24


class Encoder(nn.Module):
    """Runs layers that each map node and relation embeddings to new ones.

    :param layers: the layers
    :param edge_dropout: the fraction of the triples whose edges no layer sees in a training step
    """

    def __init__(self, layers: Iterable[MessageLayer], *, edge_dropout: float | None = None) -> None:
        super().__init__()
        self.layers: Any = nn.ModuleList(layers)
        self.edge_dropout = None if edge_dropout is None else Dropout(edge_dropout)

    @property
    def is_local(self) -> bool:
        """Whether nodes can be computed on demand, from their receptive fields."""
        return bool(self.layers) and all(layer.is_local for layer in self.layers)

    @property
    def is_lazy(self) -> bool:
        """Whether :meth:`encode` leaves any work until nodes are read."""
        can_defer = bool(self.layers) and can_bypass_forward(self, Encoder)
        return self.is_local or (can_defer and self.layers[-1].defers_output)

    def forward(self, x: Tensor, z: Tensor, graph: RelationalGraph) -> tuple[Tensor, Tensor]:
        """Encode all nodes ``x``, shape (N, d), and directed relations ``z``, shape (2R, d)."""
        encoded = self.encode(x, z, graph, lambda *_: None)
        return encoded.get_table(), encoded.relations

    def encode(self, x: Tensor, z: Tensor, graph: RelationalGraph, watch: Watch) -> Encoded:
        """Draw all dropout, and count degrees. If every layer is local, nodes are then computed only on demand."""
        if self.edge_dropout is not None:
            graph = graph.filter_edges(self.edge_dropout.mask(graph.source.shape, x).keep)
        if self.is_local:
            return LazyEncoded(self.layers, x, z, graph.to_bidirectional(), watch)
        for index, layer in enumerate(self.layers, 1):
            if index == len(self.layers) and layer.defers_output and self.training:
                output, z = layer.forward_deferred(x, z, graph)
                return DeferredEncoded(output, z, watch)
            x, z = layer(x, z, graph)
        return Encoded(x, z, watch)

    def encode_blocks(self, x: Tensor, z: Tensor, blocks: Sequence[MessageBlock]) -> tuple[Tensor, Tensor]:
        """Return the embeddings of the last block's targets, and of the relations. Edge dropout keeps the degrees."""
        if self.edge_dropout is not None and self.edge_dropout.p:
            weights = [self.edge_dropout(block.weight) for block in blocks]
            blocks = [
                MessageBlock(block.edges.filter_edges(weight != 0), weight)
                for block, weight in zip(blocks, weights, strict=True)
            ]
        for index, (layer, block) in enumerate(zip(self.layers, blocks, strict=True)):
            x, z = layer.forward_block(self.prepare_input(index, x), z, block)
        return x, z

    def prepare_input(self, index: int, x: Tensor) -> Tensor:
        """Return the input of layer ``index`` in :meth:`encode_blocks`. A subclass may normalize it."""
        return x

    @property
    def supports_chunks(self) -> bool:
        """Whether :meth:`encode_in_chunks` is exact. An edge weighting that is a module may need the full graph."""
        return len(self.layers) > 0 and all(isinstance(getattr(x, "edge_weighting", ""), str) for x in self.layers)

    def encode_in_chunks(self, x: Tensor, z: Tensor, full_block: MessageBlock) -> tuple[Tensor, Tensor]:
        """Encode all nodes in evaluation, without a gradient. Only one layer's input and output exist in full."""
        nodes = torch.arange(len(x), device=x.device)
        work = full_block.edges.by_target.offsets[:-1] + nodes
        chunks = nodes.split((work * x.shape[1] // CHUNK_ELEMENTS).unique_consecutive(return_counts=True)[1].tolist())
        for layer in self.layers:
            output = x.new_empty(len(x), layer.output_dim)
            for chunk in chunks:
                block, sources = full_block.restrict_to(chunk)
                rows, relations = layer.forward_block(x.index_select(0, sources), z, block)
                output.index_copy_(0, chunk, rows.to(output.dtype))
            x, z = output, relations
        return x, z
