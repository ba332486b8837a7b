"""Attention over a node's incoming messages."""

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding, leaky_relu

from ..errors import ArgumentError
from ..graph import Edges
from ..ops import edge_scores


class EdgeAttention(nn.Module):
    """Weights each message by a softmax over its target's edges, as PyKEEN's ``AttentionEdgeWeighting`` does.

    Unlike PyKEEN's, it needs no torch-scatter. It holds an (edges x dimension) tensor.

    :param message_dim: the dimension of the messages and of the nodes' input embeddings
    :param num_heads: each head weights its own part of the message
    :param dropout: dropout on the attention weights
    """

    def __init__(self, *, message_dim: int, num_heads: int = 4, dropout: float = 0.1) -> None:
        super().__init__()
        if message_dim % num_heads:
            raise ArgumentError(f"The dimension {message_dim} must be a multiple of the {num_heads} attention heads.")
        self.weight = nn.Parameter(torch.empty(num_heads, 2 * message_dim // num_heads))
        self.dropout = nn.Dropout(dropout)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Draw new weights."""
        nn.init.xavier_uniform_(self.weight)

    def forward(self, source: Tensor, target: Tensor, message: Tensor, x_e: Tensor) -> Tensor:
        """Return the weighted messages, shape (edges, dimension). ``x_e`` holds the nodes' input embeddings."""
        if x_e.shape[1] != message.shape[1]:
            raise ArgumentError(
                f"Attention needs a layer that keeps its dimension, not {x_e.shape[1]} to {message.shape[1]}."
            )
        for_message, for_target = self.weight.chunk(2, dim=1)
        heads = message.unflatten(1, for_message.shape)
        by_node = (x_e.unflatten(1, for_target.shape) * for_target).sum(dim=2)
        logits = leaky_relu((heads * for_message).sum(dim=2) + embedding(target, by_node), 0.1)
        return (heads * self.dropout(_softmax_by_target(logits, target, len(x_e)))[..., None]).flatten(1)


class RelationAttention(nn.Module):
    r"""R-GCN's learned weights: a softmax over each node's incoming edges of :math:`(h_v \odot q_r)^\top h_u + c_r`.

    It holds one number per edge. It starts at zero, where every edge of a node has the same weight.

    :param num_relations: the number of edge types
    :param dimension: the dimension of the nodes' embeddings
    """

    def __init__(self, num_relations: int, dimension: int) -> None:
        super().__init__()
        self.query = nn.Parameter(torch.zeros(num_relations, dimension))
        self.bias = nn.Parameter(torch.zeros(num_relations))

    def reset_parameters(self) -> None:
        """Return to equal weights."""
        nn.init.zeros_(self.query)
        nn.init.zeros_(self.bias)

    def forward(self, sources: Tensor, targets: Tensor, edges: Edges) -> Tensor:
        """Return each edge's weight, 0 for hidden ones."""
        logits = edge_scores(sources, self.query[:, None, None], edges, targets)
        logits = logits + self.bias.index_select(0, edges.relation)
        if edges.visible is not None:  # not -inf, which would give NaN at a node whose edges are all hidden
            logits = logits.masked_fill(~edges.visible, torch.finfo(logits.dtype).min)
        return _softmax_by_target(logits, edges.target, edges.num_targets) * edges.get_visibility(logits.dtype)


def _softmax_by_target(logits: Tensor, target: Tensor, num_nodes: int) -> Tensor:
    """Normalise logits of shape (edges,) or (edges, heads) over the edges of each target."""
    zeros = logits.new_zeros(num_nodes, *logits.shape[1:])
    index = target if logits.ndim == 1 else target[:, None].expand_as(logits)
    largest = zeros.scatter_reduce(0, index, logits.detach(), "amax", include_self=False)
    probabilities = (logits - largest.index_select(0, target)).exp()
    return probabilities / zeros.index_add(0, target, probabilities).index_select(0, target)
