"""Attention and summation over chunks of edges."""

from collections.abc import Iterator

import torch
from torch import Tensor

from ...graph import get_group_ids
from .affine import FUNCTIONS
from .chunks import CHUNK_ELEMENTS
from .precision import run_in_float32


def _iterate_chunks(
    nodes: Tensor, types: Tensor, queries: Tensor, offsets: Tensor, table: Tensor, multiply: bool
) -> Iterator[tuple[Tensor, ...]]:
    """Yield runs of visible edges: positions, queries, the three fields, values, and keys after their ReLU."""
    groups = get_group_ids(offsets, table.shape[1])
    dimension = nodes.shape[1] - queries.shape[1]
    for edge in (table[2] >= 0).nonzero()[:, 0].split(max(1, CHUNK_ELEMENTS // nodes.shape[1])):
        query = groups[edge]
        source, relation, target = table[:, edge].long()
        both = nodes[source].add_(types[relation])
        values = nodes[source, :dimension] * types[relation, :dimension] if multiply else both[:, :dimension]
        yield edge, query, source, relation, target, values, (both[:, dimension:] + queries[query]).relu_()


@run_in_float32
def aggregate_with_attention(
    nodes: Tensor,
    types: Tensor,
    queries: Tensor,
    vector: Tensor,
    bias: Tensor,
    sources: Tensor,
    targets: Tensor,
    offsets: Tensor,
    table: Tensor,
    count: int,
    activation: str,
    multiply: bool,
) -> tuple[Tensor, Tensor, Tensor]:
    """Return x, its scores and the attention. ``sources``, ``targets`` and ``offsets`` delimit each query's part."""
    dimension = nodes.shape[1] - queries.shape[1]
    sums = nodes.new_zeros(count, dimension)
    attention = nodes.new_zeros(table.shape[1])
    for edge, _, _, _, target, values, keys in _iterate_chunks(nodes, types, queries, offsets, table, multiply):
        attention[edge] = weights = ((keys * vector[dimension:]).sum(dim=1) + bias).sigmoid_()
        sums.index_put_((target,), values * weights[:, None], accumulate=True)  # repeatable on CUDA too
    x = FUNCTIONS[activation][0](sums)
    return x, (x * vector[:dimension]).sum(dim=1), attention  # a product could round equal rows differently


@run_in_float32
def aggregate_with_attention_gradients(
    grad_x: Tensor,
    grad_scores: Tensor,
    x: Tensor,
    attention: Tensor,
    nodes: Tensor,
    types: Tensor,
    queries: Tensor,
    vector: Tensor,
    sources: Tensor,
    targets: Tensor,
    offsets: Tensor,
    table: Tensor,
    activation: str,
    multiply: bool,
) -> tuple[Tensor, Tensor, Tensor, Tensor, Tensor]:
    """Return the gradients of ``nodes``, ``types``, ``queries``, ``vector`` and the bias."""
    dimension = x.shape[1]
    grad_sums = grad_x.addr(grad_scores, vector[:dimension]) * FUNCTIONS[activation][1](x)
    grad_nodes, grad_types, grad_queries, grad_vector = (x.new_zeros(t.shape) for t in (nodes, types, queries, vector))
    grad_vector[:dimension] = grad_scores @ x
    grad_bias = x.new_zeros(1)
    for edge, query, source, relation, target, values, keys in _iterate_chunks(
        nodes, types, queries, offsets, table, multiply
    ):
        incoming, weights = grad_sums[target], attention[edge]
        grad_logits = (incoming * values).sum(dim=1) * weights * (1 - weights)
        grad_keys = grad_logits.outer(vector[dimension:]) * (keys > 0)
        for_node = for_type = incoming * weights[:, None]
        if multiply:
            for_node, for_type = for_node * types[relation, :dimension], for_type * nodes[source, :dimension]
        grad_nodes.index_add_(0, source, torch.cat([for_node, grad_keys], dim=1))
        grad_types.index_add_(0, relation, torch.cat([for_type, grad_keys], dim=1))
        grad_queries.index_add_(0, query, grad_keys)
        grad_vector[dimension:] += grad_logits @ keys
        grad_bias += grad_logits.sum()
    return grad_nodes, grad_types, grad_queries, grad_vector, grad_bias
