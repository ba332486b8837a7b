"""The coordinate-wise maximum of each query's messages, in bounded chunks of edges."""

import torch
from torch import Tensor

from .chunks import iterate_edge_chunks


def max_messages(
    x: Tensor,
    relations: Tensor,
    boundary: Tensor,
    sources: Tensor,
    hidden: Tensor,
    offsets: Tensor,
    table: Tensor,
    additive: bool,
) -> tuple[Tensor, Tensor]:
    """Return the maxima and their edges' positions, for edges that are sorted by target."""
    states = x.unflatten(0, (len(sources), -1))
    maxima = torch.zeros_like(states)
    maxima[torch.arange(len(sources), device=x.device), sources] = boundary
    winners = torch.full_like(states, -1, dtype=torch.int32)
    for target, position, kind, source in iterate_edge_chunks(offsets, table, boundary.numel()):
        if not len(target):  # the one chunk of a graph without edges
            break
        messages = states[:, source] + relations[:, kind] if additive else states[:, source] * relations[:, kind]
        is_hidden = (source == sources[:, None]) & (kind == hidden[:, None])
        is_hidden |= (target == sources[:, None]) & (kind ^ 1 == hidden[:, None])
        messages.masked_fill_(is_hidden[..., None], -torch.inf)
        index = target[:, None].expand_as(messages)
        larger = maxima.scatter_reduce(1, index, messages, "amax")
        last = len(target) - 1
        ties = torch.where(messages == larger[:, target], torch.arange(len(target), device=x.device)[:, None], last)
        first = ties.new_full(maxima.shape, last).scatter_reduce_(1, index, ties, "amin")
        winners = torch.where(larger > maxima, position[first].int(), winners)
        maxima = larger
    return maxima.flatten(0, 1), winners.flatten(0, 1)


def max_messages_gradients(
    grad: Tensor, winners: Tensor, x: Tensor, relations: Tensor, edge_sources: Tensor, types: Tensor, additive: bool
) -> tuple[Tensor, Tensor]:
    """Return the gradients of ``x`` and ``relations``. ``edge_sources`` and ``types`` are indexed by position."""
    grad, winners, states = (tensor.unflatten(0, (len(relations), -1)) for tensor in (grad, winners, x))
    grad = grad * (winners >= 0)
    source, kind = (torch.cat([ids, ids.new_zeros(1)])[winners] for ids in (edge_sources, types))  # -1 reads the 0
    grad_x = torch.zeros_like(states).scatter_add_(1, source, grad if additive else grad * relations.gather(1, kind))
    grad_relations = torch.zeros_like(relations)
    grad_relations.scatter_add_(1, kind, grad if additive else grad * states.gather(1, source))
    return grad_x.flatten(0, 1), grad_relations
