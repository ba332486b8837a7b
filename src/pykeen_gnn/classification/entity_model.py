"""A classifier of a graph's entities."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding

from ..graph import Edges
from ..graph.keys import find
from ..nn import Dropout, OneHotWeights
from ..nn.receptive_field import MessageBlock, ReceptiveField, extract_receptive_field
from .layers import ClassificationEncoder, count_types, create_message_block, make_layer
from .settings import Settings


class Inputs(NamedTuple):
    """A receptive field, and the rows of the input table that it reads."""

    field: ReceptiveField
    #: For R-GCN, the first hop with rows for sources. Otherwise each of the field's nodes' row.
    rows: MessageBlock | Tensor


def _compute_keys(settings: Settings, field: ReceptiveField, num_relations: int) -> Tensor:
    """Return what has a row of its own: each node, or for R-GCN without bases each first edge's node and type."""
    if not settings.has_relation_matrices or settings.num_bases:
        return field.nodes
    edges = field.blocks[0].edges
    return field.nodes[edges.source] * count_types(settings, num_relations) + edges.relation


def _count_shared_rows(settings: Settings, num_relations: int) -> int:
    return count_types(settings, num_relations) if settings.has_relation_matrices and not settings.num_bases else 1


def select_input_keys(settings: Settings, field: ReceptiveField, triples: Tensor, num_relations: int) -> Tensor:
    """Return the sorted keys that get a row: those in the training nodes' field whose entity is frequent enough."""
    keys = _compute_keys(settings, field, num_relations).unique()
    entities = keys // _count_shared_rows(settings, num_relations)
    degrees = triples[:, ::2].flatten().bincount(minlength=int(entities.max()) + 1)
    return keys[degrees[entities] >= settings.min_degree]


class EntityClassifier(nn.Module):
    """An encoder that gives each entity a score for each class.

    Only the entities in the training labels' receptive field have input embeddings, since no other would be trained.
    The rest share one, which starts at 0.

    :param settings: the model
    :param triples: the graph, shape (triples, 3)
    :param sizes: the numbers of entities, relations and classes
    :param keys: from :func:`select_input_keys`
    :param features: shape (entities, features), or ``None``
    """

    triples: Tensor
    keys: Tensor
    features: Tensor | None

    def __init__(
        self, settings: Settings, triples: Tensor, sizes: tuple[int, int, int], keys: Tensor, features: Tensor | None
    ) -> None:
        super().__init__()
        self.settings, (self.num_entities, self.num_relations, classes) = settings, sizes
        self.register_buffer("triples", triples, persistent=False)
        self.register_buffer("keys", keys)
        self.register_buffer("features", features)
        self._shared = _count_shared_rows(settings, self.num_relations)
        dimension = settings.embedding_dim
        rows = self._shared + len(keys)
        has_matrices = settings.has_relation_matrices
        # R-GCN's input is its first layer, and its last layer gives the scores.
        dimensions = (
            [dimension] * (settings.num_layers - 1) + [classes]
            if has_matrices
            else [dimension] * (settings.num_layers + 1)
        )
        self.input = OneHotWeights(
            num_rows=rows,
            num_nodes=self.num_entities,
            num_relations=count_types(settings, self.num_relations),
            output_dim=dimensions[0],
            num_bases=settings.num_bases,
        )
        with torch.no_grad():
            self.input.table[: self._shared] = 0
        self.read_features: Any = None
        if features is not None:
            shape = (features.shape[1], dimensions[0])
            self.read_features = (
                make_layer(settings, *shape, self.num_relations, None) if has_matrices else nn.Linear(*shape)
            )
        self.stack = ClassificationEncoder(settings, dimensions, self.num_relations, last_activation=not has_matrices)
        self.dropout = Dropout(settings.dropout)
        self.head = None if has_matrices else nn.Linear(dimension, classes)

    def inputs(self, field: ReceptiveField) -> Inputs:
        """Find a field's rows of the input table."""
        keys = _compute_keys(self.settings, field, self.num_relations)
        index, is_own = find(self.keys, keys)
        rows = torch.where(is_own, self._shared + index, keys % self._shared)
        if not self.settings.has_relation_matrices:
            return Inputs(field, rows)
        edges, weight = field.blocks[0]
        sizes = (len(self.input.table), edges.num_relations, edges.num_targets)
        source = rows[edges.source] if self.settings.num_bases else rows
        return Inputs(
            field, MessageBlock(Edges(source=source, relation=edges.relation, target=edges.target, sizes=sizes), weight)
        )

    def forward(self, inputs: Inputs) -> Tensor:
        """Return the scores of the nodes whose field this is, shape (nodes, classes)."""
        (nodes, blocks), rows = inputs
        features = None if self.features is None else self.features[nodes]
        if isinstance(rows, Tensor):
            x = embedding(rows, self.input.table)
            if self.read_features is not None:
                x = x + self.read_features(features)
            return self.head(self.dropout(self.stack.encode_nodes(x, blocks)))  # type: ignore[misc]
        x = self.input(*rows)
        if features is not None:
            x = x + self.read_features.forward_block(features, self.stack.relations, blocks[0])[0]
        return self.stack.encode_nodes(self.dropout(x.relu()), blocks[1:]) if len(blocks) > 1 else x

    @torch.no_grad()
    def probabilities(self, entities: Tensor) -> Tensor:
        """Return each class's probability for entities given by id, shape (entities, classes)."""
        distinct, indices = entities.to(self.keys.device).unique(return_inverse=True)
        whole = create_message_block(self.settings, self.triples, self.num_entities, self.num_relations)
        field = extract_receptive_field(whole, distinct, self.settings.num_layers)
        del whole
        return self.eval()(self.inputs(field)).softmax(dim=1)[indices]
