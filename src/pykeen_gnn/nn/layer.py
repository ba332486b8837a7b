"""The base class of all message-passing layers."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor, nn

from ..graph import Edges, RelationalGraph, compute_normalizer_weights
from ..ops import Mask
from .receptive_field import MessageBlock


class MessageLayer(nn.Module, ABC):
    """A layer that can update any subset of the nodes. A subclass sets ``output_dim`` and implements :meth:`update`.

    Each triple is two edges: one of type 2r from head to tail, and its inverse, of type 2r + 1.
    """

    output_dim: int

    @property
    def is_local(self) -> bool:
        """Whether a node's output depends only on itself and its incoming edges, so that it can be computed alone."""
        return True

    @property
    def defers_output(self) -> bool:
        """Whether it has ``forward_deferred``, which returns a ``DeferredOutput`` instead of the node embeddings."""
        return False

    @abstractmethod
    def update(self, x: Tensor, z: Tensor, edges: Edges, weight: Tensor, mask: Mask) -> Tensor:
        """Return the targets' new embeddings, shape (targets, output_dim).

        :param x: shape (sources, d). Its first ``edges.num_targets`` rows are the targets.
        :param z: shape (2R, d), the directed relations
        :param edges: all edges into the targets, or a sample of them
        :param weight: shape (edges,), from :meth:`compute_edge_weights`, and scaled if the edges are a sample
        :param mask: the targets' rows of what :meth:`draw_mask` returned
        """

    def compute_edge_weights(self, edges: Edges, dtype: torch.dtype) -> Tensor:
        """Return a weight for each edge of the full graph, 0 for hidden ones. By default a node averages its edges."""
        return compute_normalizer_weights(edges, "per_node", dtype)

    def update_relations(self, z: Tensor) -> Tensor:
        """Return the relations' new embeddings. By default they are unchanged."""
        return z

    def draw_mask(self, x: Tensor) -> Mask:
        """Draw a dropout mask for the nodes ``x``, which all of a step's calls share. By default there is none."""
        return Mask()

    def forward_block(self, x: Tensor, z: Tensor, block: MessageBlock) -> tuple[Tensor, Tensor]:
        """Return the new embeddings of the block's targets, and of the relations."""
        mask = self.draw_mask(x[: block.edges.num_targets])
        return self.update(x, z, block.edges, block.weight, mask), self.update_relations(z)

    def forward(self, x: Tensor, z: Tensor, graph: RelationalGraph) -> tuple[Tensor, Tensor]:
        """Update all nodes and relations.

        :param x: shape (N, d)
        :param z: shape (2R, d); row 2r is relation r and row 2r + 1 its inverse
        :param graph: one edge per triple. The layer follows it in both directions.
        """
        edges = graph.to_bidirectional()
        return self.forward_block(x, z, MessageBlock(edges, self.compute_edge_weights(edges, x.dtype)))


def get_target_rows(x: Tensor, edges: Edges) -> Tensor:
    """Return the targets' rows. Slicing all rows would cost a copy in the backward pass."""
    return x if len(x) == edges.num_targets else x[: edges.num_targets]


def can_bypass_forward(module: nn.Module, cls: type[nn.Module]) -> bool:
    """Return whether a call of ``module`` would run only the ``forward`` of ``cls``, with no override or hook."""
    return type(module).forward is cls.forward and not (module._forward_hooks or module._forward_pre_hooks)
