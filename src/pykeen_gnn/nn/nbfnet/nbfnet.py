"""NBFNet's network, which learns embeddings for a fixed set of relations."""

import torch
from torch import Tensor, nn

from ...graph import Edges
from ...ops import pad_dimensions
from ...validation import resolve_name
from .network import BellmanFordNetwork
from .propagation import RelationEmbeddings


class NBFNetNetwork(BellmanFordNetwork):
    r"""NBFNet (Zhu et al., 2021). For a query (s, q, ?), the states start as :math:`z_q` at s and 0 elsewhere.

    :class:`BellmanFordLayer` has a layer's equations, and its two choices.

    :param num_relations: R, without inverses
    :param embedding_dim: d, the dimension of the states
    :param num_layers: the number of layers, which is the longest path that a score depends on
    :param message: ``distmult`` or ``transe``
    :param aggregator: ``sum``, ``mean``, ``max`` or ``pna``. The first two propagate only differences, and are much
        faster on sparse graphs.
    :param relation_embedding: ``independent``: each layer has a table ρ. ``dependent``: ρ is a linear map of
        :math:`z_q`, which suits graphs with many relations.
    """

    def __init__(
        self,
        *,
        num_relations: int,
        embedding_dim: int = 32,
        num_layers: int = 6,
        message: str = "distmult",
        aggregator: str = "sum",
        relation_embedding: str = "independent",
    ) -> None:
        super().__init__(embedding_dim, num_layers, message=message, aggregator=aggregator)
        self.relation_embedding = resolve_name("relation_embedding", relation_embedding, ("independent", "dependent"))
        self.queries = nn.Embedding(2 * num_relations, embedding_dim)
        self.relations = nn.ModuleList(
            nn.Linear(embedding_dim, 2 * num_relations * embedding_dim)
            if self.relation_embedding == "dependent"
            else nn.Embedding(2 * num_relations, embedding_dim)
            for _ in range(num_layers)
        )

    def get_group_keys(self, relations: Tensor) -> Tensor:
        """Return the relations themselves, or zeros if the tables do not depend on the query."""
        return relations if self.relation_embedding == "dependent" else torch.zeros_like(relations)

    def embed_relations(self, graph: Edges, relations: Tensor) -> RelationEmbeddings:
        """Look up or compute the tables."""
        queries = self.queries(relations)
        if self.relation_embedding == "dependent":
            tables = [linear(queries).unflatten(1, (-1, self.embedding_dim)) for linear in self.relations]
            groups = torch.arange(len(relations), device=relations.device)
        else:
            tables = [embedding.get_parameter("weight")[None] for embedding in self.relations]
            groups = torch.zeros_like(relations)
        return RelationEmbeddings(pad_dimensions(queries), [pad_dimensions(table) for table in tables], groups)
