"""A graph that an inductive model answers queries on."""

from collections.abc import Callable, Mapping
from typing import Any

import torch
from pykeen.triples import CoreTriplesFactory
from torch import Tensor, nn

from ..errors import DataError
from ..graph import Adjacency, Edges, check_ids, create_directed_edges
from ..graph.edges import memoize
from ..labels import stringify_labels


class FactGraph(nn.Module):
    """A factory's triples, with its relations matched to a network's. It moves with a model, but is not in its state.

    :param factory: the triples
    :param relations: the network's relations: their ids by label, their number if they have no labels, or
        ``None`` if it takes any
    :param max_degree: the most edges that are followed from one entity
    """

    #: In the factory's ids.
    triples: Tensor
    #: The network's id for each of the factory's relations.
    relation_ids: Tensor

    def __init__(
        self, factory: CoreTriplesFactory, relations: Mapping[str, int] | int | None, max_degree: int | None = None
    ) -> None:
        super().__init__()
        relations = factory.real_num_relations if relations is None else relations
        self.num_entities, self._relation_count = factory.num_entities, _count_relations(relations)
        self._max_degree = max_degree
        self.register_buffer("relation_ids", match_relations(factory, relations), persistent=False)
        self.register_buffer("triples", factory.mapped_triples, persistent=False)
        self.check_triples(self.triples)
        self._derived: dict[tuple[str, torch.device], Any] = {}

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_derived": {}}

    def derive[T](self, name: str, compute: Callable[[FactGraph], T]) -> T:
        """Compute something from this graph once for each device. Pickles and copies leave it out."""
        return memoize(self._derived, (name, self.triples.device), lambda: compute(self))

    def _map_relations(self) -> Tensor:
        heads, relations, tails = self.triples.T
        return torch.stack([heads, self.relation_ids.to(relations.device)[relations], tails], dim=1)

    def _create_adjacency(self) -> Adjacency:
        sizes = {"num_nodes": self.num_entities, "num_relations": self._relation_count}
        return Adjacency.from_triples(self._map_relations(), max_degree=self._max_degree, **sizes)

    def _create_edges(self) -> Edges:
        return create_directed_edges(self._map_relations(), self.num_entities, self._relation_count)

    @property
    def graph(self) -> Adjacency:
        """The edges by source, with self edges and the network's relation ids."""
        return self.derive("adjacency", FactGraph._create_adjacency)

    @property
    def offsets(self) -> Tensor:
        """Shape (entities + 1,). Where each entity's edges begin in :attr:`graph`."""
        return self.graph.offsets

    def get_edges(self) -> Edges:
        """Return each triple as an edge, and in the second half its inverse, with the network's relation ids."""
        return self.derive("edges", FactGraph._create_edges)

    def check_triples(self, triples: Tensor) -> Tensor:
        """Return triples on this graph's device, if they have its ids."""
        check_ids(triples[:, ::2], self.num_entities)
        check_ids(triples[:, 1], len(self.relation_ids))
        return triples.to(self.triples.device)

    def queries(self, entities: Tensor, relations: Tensor) -> Tensor:
        """Turn entities and directed relations, in the factory's ids, into the network's (B, 2) queries."""
        check_ids(entities, self.num_entities)
        check_ids(relations // 2, len(self.relation_ids))
        entities = entities.to(self.triples.device)
        relations = relations.to(self.triples.device)
        return torch.stack([entities, 2 * self.relation_ids[relations // 2] + relations % 2], dim=1)


def _count_relations(relations: Mapping[str, int] | int) -> int:
    return relations if isinstance(relations, int) else max(relations.values()) + 1


def match_relations(factory: CoreTriplesFactory, relations: Mapping[str, int] | int) -> Tensor:
    """Match relations by label, or by id where either side has no labels."""
    ids = torch.arange(factory.real_num_relations)
    labels = getattr(factory, "relation_to_id", None)
    if isinstance(relations, int) or labels is None:
        if len(ids) != (count := _count_relations(relations)):
            raise DataError(f"Without labels, the graph must have the model's {count} relations, not {len(ids)}.")
        return ids
    labels = stringify_labels(labels)
    relations = stringify_labels(relations)
    if unknown := sorted(label for label in labels if label not in relations):
        more = f" and {len(unknown) - 10} more" if len(unknown) > 10 else ""
        raise DataError(f"The model was not trained on the relation {', '.join(map(repr, unknown[:10]))}{more}.")
    ids[list(labels.values())] = torch.tensor([relations[label] for label in labels], dtype=torch.long)
    return ids
