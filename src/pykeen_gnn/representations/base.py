"""The views of a graph encoding that PyKEEN's models read."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import torch
from class_resolver import Hint
from pykeen.nn import Representation
from pykeen.triples import CoreTriplesFactory
from pykeen.typing import Initializer
from torch import Tensor, nn
from torch.nn.functional import embedding

from ..errors import ArgumentError
from ..nn import Encoder, MessageLayer
from ..nn.eager import run_eagerly
from ..ops import lookup
from .encoding import GraphEncoding
from .inputs import InputSettings, make_inputs


class GraphRepresentation(Representation):
    """Entity embeddings from a graph encoder.

    :param triples_factory: the graph
    :param entities: the encoder's input for each entity
    :param relations: its input for each directed relation
    :param encoder: the encoder
    :param dimension: the dimension of its output
    :param max_id: if given, it must be the number of entities
    :param shape: if given, it must be the dimension
    :param kwargs: for :class:`pykeen.nn.Representation`, such as a regularizer
    """

    def __init__(
        self,
        *,
        triples_factory: CoreTriplesFactory,
        entities: Representation,
        relations: Representation,
        encoder: nn.Module,
        dimension: int,
        max_id: int | None = None,
        shape: int | Sequence[int] | None = None,
        **kwargs: Any,
    ) -> None:
        if max_id not in (None, triples_factory.num_entities):
            raise ArgumentError(f"max_id is {max_id}, but the graph has {triples_factory.num_entities} entities.")
        if shape not in (None, dimension, (dimension,), [dimension]):
            raise ArgumentError(f"shape is {shape}, but the encoder's output has dimension {dimension}.")
        super().__init__(max_id=triples_factory.num_entities, shape=dimension, **{"unique": False, **kwargs})
        self.directed = triples_factory.create_inverse_triples
        self.encoding = GraphEncoding(
            triples_factory=triples_factory, entities=entities, relations=relations, encoder=encoder
        )

    @staticmethod
    def from_layers(
        triples_factory: CoreTriplesFactory,
        layers: Sequence[MessageLayer],
        *,
        embedding_dim: int,
        entity_initializer: Hint[Initializer] = None,
        relation_initializer: Hint[Initializer] = None,
    ) -> GraphRepresentation:
        """Return an encoder of these layers, on learned embeddings of the entities and the 2R directed relations.

        :param triples_factory: the graph
        :param layers: the layers, in order. The last must give entities and relations one dimension.
        :param embedding_dim: the dimension of the input embeddings, unless pretrained ones set another
        :param entity_initializer: by default Xavier-normal
        :param relation_initializer: the same for the relations
        """
        settings = InputSettings(initializer=entity_initializer), InputSettings(initializer=relation_initializer)
        entities, relations = make_inputs(triples_factory, embedding_dim, *settings)
        return GraphRepresentation(
            triples_factory=triples_factory,
            entities=entities,
            relations=relations,
            encoder=Encoder(layers),
            dimension=layers[-1].output_dim if layers else entities.shape[0],
        )

    def relations(self) -> EncodedRelationRepresentation:
        """Return the relation embeddings of the same encoder, for a model's ``relation_representations``."""
        return EncodedRelationRepresentation(self.encoding, dimension=self.shape[0], directed=self.directed)

    @run_eagerly
    def _plain_forward(self, indices: Tensor | None = None) -> Tensor:
        if indices is None:
            return self.encoding()[0].clone()
        table, (rows,) = self.encoding.get_encoded().get_partial_table(indices)
        return lookup(table, rows)


class _DirectedRelations(Representation, ABC):
    """A table of the 2R directed relations, read by 2r and 2r + 1 as with PyKEEN's inverse triples, or by plain r."""

    def __init__(self, num_relations: int, *, dimension: int, directed: bool) -> None:
        super().__init__(max_id=num_relations * (2 if directed else 1), shape=dimension, unique=False)
        self.directed = directed

    @abstractmethod
    def table(self) -> Tensor:
        """Return all 2R rows."""

    def _plain_forward(self, indices: Tensor | None = None) -> Tensor:
        table = self.table()[:: 1 if self.directed else 2]
        return table.clone() if indices is None else embedding(indices.to(table.device), table)


class EncodedRelationRepresentation(_DirectedRelations):
    """Relation embeddings from a graph encoder.

    :param encoding: shared with the entities' representation
    :param dimension: the dimension of the encoder's output
    :param directed: whether ids are 2r and 2r + 1, as with PyKEEN's inverse triples, or plain r
    """

    def __init__(self, encoding: GraphEncoding, *, dimension: int, directed: bool) -> None:
        super().__init__(encoding.num_relations, dimension=dimension, directed=directed)
        self.encoding = encoding

    def table(self) -> Tensor:
        """Return all 2R rows."""
        return self.encoding.get_encoded().relations


class RelationParameters(_DirectedRelations):
    """Free values that a decoder keeps for each directed relation, such as ConvD's filters."""

    def __init__(self, num_relations: int, *, dimension: int, directed: bool) -> None:
        super().__init__(num_relations, dimension=dimension, directed=directed)
        self.weight = nn.Parameter(torch.empty(2 * num_relations, dimension))
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Draw Xavier-normal values."""
        nn.init.xavier_normal_(self.weight)

    def table(self) -> Tensor:
        """Return all 2R rows."""
        return self.weight
