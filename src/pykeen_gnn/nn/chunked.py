"""Propagating any number of queries in bounded memory."""

from collections.abc import Iterator

import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from ..graph import Adjacency
from ..graph.keys import pack, unpack
from .adaprop import AdaPropNetwork
from .cache import Watch
from .modes import get_modes, use_modes
from .sparse_scores import SparseScores


class ChunkedPropagation:
    """Propagates each distinct query once, a chunk at a time.

    With ``watch``, the states of one chunk's number of queries are stored. The backward pass recomputes all others.

    :param network: the network. If it is in training mode, each query's own edges are hidden from it.
    :param graph: the edges
    :param watch: if given, the scores are kept for later calls, and it is called with them
    """

    def __init__(self, network: AdaPropNetwork, graph: Adjacency, watch: Watch | None = None) -> None:
        self._network, self._graph, self._watch = network, graph, watch
        self._keys: list[Tensor] = []
        self._kept: list[SparseScores] = []

    def _propagate(self, keys: Tensor, chunk_size: int) -> SparseScores:
        relations, entities = unpack(keys)
        queries = torch.stack([entities, relations], dim=1)
        modes = get_modes(self._network)

        def run(queries: Tensor) -> SparseScores:
            with use_modes(modes):  # they may have changed by the time of the backward pass
                return self._network(self._graph, queries, hide=self._network.training)

        stores_states = self._watch is not None and sum(map(len, self._keys)) + len(keys) <= chunk_size
        if stores_states or not torch.is_grad_enabled():
            return run(queries)
        return checkpoint(run, queries, use_reentrant=False)

    def _split_queries(self, queries: Tensor) -> Iterator[tuple[Tensor, Tensor, SparseScores]]:
        """Yield for each chunk the positions of its queries in ``queries``, their positions in it, and its scores."""
        keys = pack(queries[:, 1], queries[:, 0])
        new = keys.unique()
        new = new[~torch.isin(new, torch.cat([new[:0], *self._keys]))]
        size = self._network.chunk_size(self._graph, backward=torch.is_grad_enabled())
        chunks = [*self._keys, *(new.tensor_split(-(-len(new) // size)) if len(new) else ())]
        known, slots = torch.cat([new[:0], *chunks]).sort()
        slots, positions = slots[torch.searchsorted(known, keys)].sort()
        start = 0
        for number, chunk in enumerate(chunks):
            reached = self._kept[number] if number < len(self._kept) else self._propagate(chunk, size)
            if self._watch is not None and number == len(self._kept):
                self._watch(reached.scores)
                self._keys.append(chunk)
                self._kept.append(reached)
            first, last = torch.searchsorted(slots, slots.new_tensor([start, start + len(chunk)])).tolist()
            yield positions[first:last], slots[first:last] - start, reached
            start += len(chunk)

    def scores(self, queries: Tensor, candidates: Tensor | None) -> Tensor:
        """Score all entities, or (B, k) candidates, for (B, 2) queries."""
        candidate_count = self._graph.num_nodes if candidates is None else candidates.shape[1]
        out = self._network.output.new_zeros(len(queries), candidate_count)
        pending: list[tuple[Tensor, ...]] = []
        for positions, slots, reached in self._split_queries(queries):
            if candidates is None:
                index, entities, values = reached.list_entries(slots)
                pending.append((values, positions[index], entities))
            else:
                pending.append((reached.at(slots[:, None], candidates[positions]), positions))
            if not torch.is_grad_enabled():  # with a gradient, each separate write would copy all of it
                values, *indices = pending.pop()
                out.index_put_(tuple(indices), values)
        if pending:
            values, *indices = map(torch.cat, zip(*pending, strict=True))
            out.index_put_(tuple(indices), values)
        return out
