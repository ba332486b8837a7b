"""How much of the graph AdaProp visits, and how far it would have to go."""

from collections.abc import Iterator
from contextlib import contextmanager

import pandas as pd
import torch
from torch import Tensor

from ..errors import ArgumentError
from ..graph import Frontier, add_inverse_edges
from ..models import AdaProp
from ..models.fact_graph import FactGraph
from ..nn.adaprop import CHUNK_BYTES, AdaPropNetwork
from ..nn.modes import evaluation_mode
from ..ops import expand_frontier


@contextmanager
def _use_evaluation_mode(model: AdaProp) -> Iterator[tuple[AdaPropNetwork, FactGraph]]:
    if not isinstance(model, AdaProp):
        raise ArgumentError(f"Only AdaProp samples the entities that a query reaches, not {type(model).__name__}.")
    with torch.no_grad(), evaluation_mode(model):
        yield model.network, model.get_single_fact_graph()


def _iterate_chunks(facts: FactGraph, triples: Tensor, size: int) -> Iterator[tuple[Tensor, Tensor]]:
    """Yield the network's queries for both directions of the triples, and their answers."""
    if not len(triples):
        raise ArgumentError("There are no triples to evaluate.")
    for rows in add_inverse_edges(facts.check_triples(triples)).split(size):
        yield facts.queries(rows[:, 0], rows[:, 1]), rows[:, 2]


def _contains_answers(frontier: Frontier, answers: Tensor) -> Tensor:
    """Return for each query whether its answer is among its entities."""
    query = frontier.queries()
    return torch.zeros_like(answers, dtype=torch.bool).index_fill_(0, query[frontier.entities == answers[query]], True)


def coverage(model: AdaProp, triples: Tensor) -> pd.DataFrame:
    """Return the paper's diagnostics for each layer, over the head queries and tail queries of some triples.

    ``TC`` is the fraction of queries whose answer the layer keeps. ``EI`` is the mean number of entities that have been
    involved up to that layer, and ``ToE`` is their ratio.

    :param model: for another graph, take ``model.with_graph(...)``
    :param triples: shape (triples, 3), such as ``dataset.testing.mapped_triples``
    """
    with _use_evaluation_mode(model) as (network, facts):
        graph = facts.graph
        totals = torch.zeros(len(network.top_k), 2, dtype=torch.float64)
        for queries, answers in _iterate_chunks(facts, triples, network.chunk_size(graph, backward=False)):
            involved = Frontier.at(queries[:, 0]).keys()
            for total, layer in zip(totals, network.layers(graph, queries), strict=True):
                involved = torch.cat([involved, layer.frontier.keys()]).unique()
                total += torch.tensor([int(_contains_answers(layer.frontier, answers).sum()), len(involved)])
    index = pd.RangeIndex(1, len(totals) + 1, name="layer")
    table = pd.DataFrame(totals.numpy() / (2 * len(triples)), index=index, columns=["TC", "EI"])
    return table.assign(ToE=table["TC"] / table["EI"])


def answer_distances(model: AdaProp, triples: Tensor) -> pd.DataFrame:
    """Return how far answers lie from their queries, along the shortest path in the model's graph.

    The rows are the distances from 0 to the number of layers, then infinity for all beyond them. The columns are the
    ``queries`` at that distance, their ``share`` of all, and the fraction of them that the model ``reached``. The
    arguments are those of :func:`coverage`.
    """
    with _use_evaluation_mode(model) as (network, facts):
        graph, parts = facts.graph, []
        whole_graph = 16 * graph.table.shape[1] + 40 * graph.num_nodes  # a search's most bytes
        size = max(1, min(network.chunk_size(graph, backward=False), CHUNK_BYTES // whole_graph))
        for queries, answers in _iterate_chunks(facts, triples, size):
            frontier = Frontier.at(queries[:, 0])
            distances = torch.where(queries[:, 0] == answers, 0.0, torch.inf)
            for hops in range(1, len(network.top_k) + 1):
                frontier = expand_frontier(
                    graph, frontier.take(distances.isinf()[frontier.queries()].nonzero()[:, 0])
                ).targets
                distances[_contains_answers(frontier, answers)] = hops
            reached = _contains_answers(network(graph, queries).frontier, answers)
            parts.append(torch.stack([distances, reached], dim=1).cpu())
    groups = pd.DataFrame(torch.cat(parts).double().numpy(), columns=["distance", "reached"]).groupby("distance")
    index = pd.Index([*range(len(network.top_k) + 1), torch.inf], name="distance")
    counts = groups.size().reindex(index, fill_value=0)
    return pd.DataFrame({"queries": counts, "share": counts / counts.sum(), "reached": groups["reached"].mean()})
