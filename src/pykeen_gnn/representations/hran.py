"""HRAN as a PyKEEN representation."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import torch
from class_resolver import Hint, HintOrType
from docdata import parse_docdata
from pykeen.nn import Representation
from pykeen.triples import CoreTriplesFactory
from pykeen.typing import Initializer
from torch import Tensor, nn

from ..nn import Encoder, HRANLayer
from ..signatures import forward_parameters, pop_arguments
from ..validation import check_positive
from .base import GraphRepresentation
from .inputs import InputSettings, make_inputs
from .settings import check_representation_keys, make_activation, resolve_layer_dimensions

#: The arguments that go to each layer unchanged.
_LAYER_KEYS = ("aggregator", "beta", "dropout", "batch_norm", "identity_start")


@parse_docdata
class HRANRepresentation(GraphRepresentation):
    """Entity embeddings from an HRAN encoder. :meth:`relations` gives its relation embeddings.

    :class:`pykeen_gnn.nn.HRANLayer` has the equations, and describes the arguments from ``aggregator`` to
    ``identity_start``.

    :param triples_factory: the graph, with or without inverse triples
    :param embedding_dim: the dimension of the input embeddings
    :param num_layers: the depth; by default one, or as many as ``dims`` lists
    :param dims: the output dimension of every layer, or of each; by default the input's
    :param activation: any torch activation, by name, class or instance
    :param activation_kwargs: its arguments
    :param last_activation: whether the last layer has the activation too, as in the paper
    :param edge_dropout: the fraction of the triples that a training step leaves out of the graph
    :param entity_initializer: by default Xavier-normal; ``PretrainedInitializer(tensor)`` starts from given embeddings
    :param relation_initializer: the same for the 2R directed relations
    :param entity_representations: any PyKEEN representation as the entities' input; by default an embedding
    :param entity_representations_kwargs: its arguments
    :param relation_representations: the same for the 2R directed relations
    :param relation_representations_kwargs: its arguments
    :param kwargs: ``max_id``, ``shape``, ``normalizer`` and ``regularizer``, as for any representation

    ---
    name: HRAN
    citation:
        author: Li
        year: 2021
        link: https://doi.org/10.1109/TNNLS.2021.3055147
    """

    @forward_parameters(HRANLayer, *_LAYER_KEYS)
    def __init__(
        self,
        *,
        triples_factory: CoreTriplesFactory,
        embedding_dim: int = 100,
        num_layers: int | None = None,
        dims: int | Sequence[int] | None = None,
        activation: HintOrType[nn.Module] = "relu",
        activation_kwargs: Mapping[str, Any] | None = None,
        last_activation: bool = False,
        edge_dropout: float = 0.0,
        entity_initializer: Hint[Initializer] = None,
        relation_initializer: Hint[Initializer] = None,
        entity_representations: HintOrType[Representation] = None,
        entity_representations_kwargs: Mapping[str, Any] | None = None,
        relation_representations: HintOrType[Representation] = None,
        relation_representations_kwargs: Mapping[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        check_representation_keys(HRANRepresentation, kwargs)
        layer_kwargs = pop_arguments(kwargs, _LAYER_KEYS)
        check_positive(embedding_dim=embedding_dim, num_layers=num_layers)
        entities, relations = make_inputs(
            triples_factory,
            embedding_dim,
            InputSettings(entity_representations, entity_representations_kwargs, entity_initializer),
            InputSettings(relation_representations, relation_representations_kwargs, relation_initializer),
        )
        dimensions = resolve_layer_dimensions(entities.shape[0], dims, num_layers)
        activations: list[nn.Module | None] = [make_activation(activation, activation_kwargs) for _ in dimensions[1:]]
        if not last_activation:
            activations[-1] = None
        layers = [
            HRANLayer(input_dim=input_dim, output_dim=output_dim, activation=function, **layer_kwargs)
            for (input_dim, output_dim), function in zip(pairwise(dimensions), activations, strict=True)
        ]
        encoder = Encoder(layers, edge_dropout=edge_dropout)
        super().__init__(
            triples_factory=triples_factory,
            entities=entities,
            relations=relations,
            encoder=encoder,
            dimension=dimensions[-1],
            **kwargs,
        )

    @torch.no_grad()
    def gates(self) -> Tensor:
        """Return α, shape (layers, 2R). Column 2r is for edges from head to tail, and 2r + 1 for their inverses."""
        z, gates = self.encoding.relations(), []
        for layer in self.encoding.encoder.layers:
            gates.append(layer.gates(z))
            z = layer.update_relations(z)
        return torch.stack(gates)
