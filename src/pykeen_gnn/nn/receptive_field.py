"""The edges and nodes that a stack of layers reads to encode some nodes."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from ..graph import Edges
from ..graph.keys import find


class MessageBlock(NamedTuple):
    """The weighted edges that one layer follows. Their targets are the first of their sources."""

    edges: Edges
    weight: Tensor

    def restrict_to(self, nodes: Tensor, fan_out: int | None = None) -> tuple[MessageBlock, Tensor]:
        """Return the block of the edges into distinct ``nodes``, and its sources' ids here. The weights are kept.

        With ``fan_out``, a node gets at most that many edges, scaled so that sums keep their expected values.
        """
        if fan_out is None:
            edges, positions, sources = self.edges.extract_incoming(nodes)
            return MessageBlock(edges, self.weight[positions]), sources
        degrees = self.edges.compute_in_degrees(nodes)
        counts = degrees.clamp(max=fan_out)
        edges, positions, sources = self.edges.extract_incoming(nodes, counts)
        return MessageBlock(edges, self.weight[positions] * (degrees / counts)[edges.target]), sources


class ReceptiveField(NamedTuple):
    """A block for each layer, and the first one's sources."""

    nodes: Tensor
    blocks: Sequence[MessageBlock]

    def hide_edges(self, rows: Tensor) -> ReceptiveField:
        """Hide (source, directed relation, target) rows and their inverses, and scale up each node's other edges."""
        rows = torch.cat([rows, torch.stack([rows[:, 2], rows[:, 1] ^ 1, rows[:, 0]], dim=1)])
        count = int(torch.cat([self.nodes, rows[:, ::2].flatten()]).max()) + 1
        hidden_keys = ((rows[:, 1] * count + rows[:, 0]) * count + rows[:, 2]).sort().values
        blocks = []
        for edges, weight in self.blocks:  # every block numbers its nodes as the first does
            keys = (edges.relation * count + self.nodes[edges.source]) * count + self.nodes[edges.target]
            visible = ~find(hidden_keys, keys)[1]
            before, after = (x.bincount(minlength=edges.num_targets) for x in (edges.target, edges.target[visible]))
            scale = (before / after.clamp(min=1))[edges.target]
            blocks.append(MessageBlock(edges.filter_edges(visible), weight * visible * scale))
        return ReceptiveField(self.nodes, blocks)


def extract_receptive_field(
    full_block: MessageBlock, nodes: Tensor, depth: int, fan_out: int | None = None
) -> ReceptiveField:
    """Return what ``depth`` layers need for distinct ``nodes``. See :meth:`MessageBlock.restrict_to`."""
    blocks = []
    for _ in range(depth):
        block, nodes = full_block.restrict_to(nodes, fan_out)
        blocks.append(block)
    return ReceptiveField(nodes, blocks[::-1])
