"""ULTRA's network, which has no parameters for any entity or relation."""

from torch import Tensor, nn

from ...graph import Edges, create_relation_graph
from ...graph.edges import memoize
from ...graph.relation_graph import RELATION_GRAPH_TYPES
from ...ops import pad_dimensions
from .layer import BellmanFordLayer
from .messages import Messages
from .network import BellmanFordNetwork
from .propagation import RelationEmbeddings


class ULTRANetwork(BellmanFordNetwork):
    r"""ULTRA (Galkin et al., 2024): NBFNet, with relation embeddings from a second NBFNet on the graph of relations.

    That network starts with ones at the query's relation, also for a head query, and ends with :math:`z_r` for each
    directed relation. Each layer on entities has :math:`\rho_r = \mathrm{MLP}(z_r)`, and as in the authors' code a
    triple (v, r, u) sends :math:`\rho_r \odot x_u` to v. Hiding edges leaves the graph of relations unchanged.

    :param embedding_dim: d, the dimension of the states. The published weights have 64.
    :param num_layers: the number of layers of each network. The published weights have 6.
    """

    def __init__(self, *, embedding_dim: int = 64, num_layers: int = 6) -> None:
        super().__init__(embedding_dim, num_layers)
        layers = range(num_layers)
        self.relation_layers = nn.ModuleList(BellmanFordLayer(embedding_dim) for _ in layers)
        self.relation_types = nn.ModuleList(nn.Embedding(RELATION_GRAPH_TYPES, embedding_dim) for _ in layers)
        self.projections = nn.ModuleList(
            nn.Sequential(nn.Linear(embedding_dim, embedding_dim), nn.ReLU(), nn.Linear(embedding_dim, embedding_dim))
            for _ in layers
        )

    def get_group_keys(self, relations: Tensor) -> Tensor:
        """Return the undirected relations."""
        return relations // 2

    def embed_relations(self, graph: Edges, relations: Tensor) -> RelationEmbeddings:
        """Propagate on the graph of relations, once for each undirected relation."""
        keys, groups = self.get_group_keys(relations).unique_consecutive(return_inverse=True)
        relation_graph = memoize(graph.structure_memo, "relation graph", lambda: create_relation_graph(graph))
        messages = Messages(relation_graph, 2 * keys)
        boundary = pad_dimensions(self.head.output.bias.new_ones(len(keys), self.embedding_dim))
        states = messages.create_initial_states(boundary)
        for layer, types in zip(self.relation_layers, self.relation_types, strict=True):
            table = pad_dimensions(types.get_parameter("weight")).expand(len(keys), -1, -1)
            states = layer(states, table, boundary, messages)
        states = states.unflatten(0, (len(keys), -1))
        # An edge of type t is the inverse of a triple of type t ^ 1.
        inverses = states.unflatten(1, (-1, 2)).flip(2).flatten(1, 2)[..., : self.embedding_dim]
        tables = [pad_dimensions(projection(inverses)) for projection in self.projections]
        return RelationEmbeddings(states[groups, relations], tables, groups)
