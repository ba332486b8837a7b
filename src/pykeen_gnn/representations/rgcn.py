"""R-GCN as a PyKEEN representation."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

from class_resolver import Hint, HintOrType
from docdata import parse_docdata
from pykeen.nn import Representation, message_passing, weighting
from pykeen.nn.init import PretrainedInitializer
from pykeen.triples import CoreTriplesFactory
from pykeen.typing import Initializer
from torch import nn

from ..errors import ArgumentError
from ..nn import Encoder, RGCNLayer
from ..nn.rgcn import EDGE_WEIGHTINGS
from ..signatures import forward_parameters, pop_arguments
from ..validation import check_positive, merge_arguments, resolve_choice
from .base import GraphRepresentation
from .decomposition import make_weights
from .inputs import InputSettings, make_input
from .settings import FUSED_WEIGHTINGS, check_representation_keys, make_activation, resolve_layer_dimensions

#: The arguments that go to each layer unchanged.
_LAYER_KEYS = ("use_bias", "identity_start")


@parse_docdata
class RGCNRepresentation(GraphRepresentation):
    r"""Entity embeddings from an R-GCN encoder. :meth:`relations` gives free relation embeddings, which no layer reads.

    :class:`pykeen_gnn.nn.RGCNLayer` has the equation, and describes ``edge_weighting``, ``self_loop_dropout``,
    ``use_bias`` and ``identity_start``.

    :param triples_factory: the graph, with or without inverse triples
    :param embedding_dim: the dimension of the input embeddings
    :param num_layers: the depth; by default two, or as many as ``dims`` lists
    :param dims: the output dimension of every layer, or of each; by default the input's
    :param decomposition: ``bases`` (:math:`W_r = \sum_b a_{rb} V_b`), ``block`` (block-diagonal), ``full``, or any
        PyKEEN decomposition. By default ``bases``, or ``block`` if ``num_blocks`` is given.
    :param num_bases: the number of bases; by default the square root of the number of relations, rounded up
    :param num_blocks: the number of blocks; by default as many as fit, which makes the matrices diagonal
    :param decomposition_kwargs: ``num_bases`` or ``num_blocks`` as the built-in takes them, or arguments for a class
        of your own
    :param edge_weighting_kwargs: arguments for a weighting class of your own
    :param edge_dropout: the fraction of the triples that a training step leaves out before it counts degrees
    :param activation: between layers: any torch activation by name, class or instance, or ``None``
    :param activation_kwargs: its arguments
    :param entity_initializer: by default Xavier-normal; ``PretrainedInitializer(tensor)`` starts from given embeddings
    :param entity_initializer_kwargs: its arguments
    :param relation_initializer: the same for the 2R directed relations, or for the R relations
    :param relation_initializer_kwargs: its arguments
    :param entity_representations: any PyKEEN representation as the entities' input; by default an embedding
    :param entity_representations_kwargs: its arguments
    :param relation_representations: the same for the relations
    :param relation_representations_kwargs: its arguments
    :param cache: the built-in's argument. It has no effect, since our cache never changes a result.
    :param kwargs: ``max_id``, ``shape``, ``normalizer``, ``regularizer`` and ``dropout``, as for any representation

    ---
    name: R-GCN
    citation:
        author: Schlichtkrull
        year: 2018
        link: https://arxiv.org/abs/1703.06103
    """

    @forward_parameters(RGCNLayer, *_LAYER_KEYS)
    def __init__(
        self,
        triples_factory: CoreTriplesFactory,
        *,
        embedding_dim: int = 500,
        num_layers: int | None = None,
        dims: int | Sequence[int] | None = None,
        decomposition: HintOrType[message_passing.Decomposition] = None,
        num_bases: int | None = None,
        num_blocks: int | None = None,
        decomposition_kwargs: Mapping[str, Any] | None = None,
        edge_weighting: HintOrType[weighting.EdgeWeighting] = "per_node",
        edge_weighting_kwargs: Mapping[str, Any] | None = None,
        edge_dropout: float | None = 0.4,
        self_loop_dropout: float | None = 0.2,
        activation: HintOrType[nn.Module] = "relu",
        activation_kwargs: Mapping[str, Any] | None = None,
        entity_initializer: Hint[Initializer] = None,
        entity_initializer_kwargs: Mapping[str, Any] | None = None,
        relation_initializer: Hint[Initializer] = None,
        relation_initializer_kwargs: Mapping[str, Any] | None = None,
        entity_representations: HintOrType[Representation] = None,
        entity_representations_kwargs: Mapping[str, Any] | None = None,
        relation_representations: HintOrType[Representation] = None,
        relation_representations_kwargs: Mapping[str, Any] | None = None,
        cache: bool = True,
        **kwargs: Any,
    ) -> None:
        check_representation_keys(RGCNRepresentation, kwargs)
        layer_kwargs = pop_arguments(kwargs, _LAYER_KEYS)
        check_positive(embedding_dim=embedding_dim, num_layers=num_layers or None)
        count = triples_factory.real_num_relations
        entity = InputSettings(
            entity_representations, entity_representations_kwargs, entity_initializer, entity_initializer_kwargs
        )
        relation = InputSettings(
            relation_representations, relation_representations_kwargs, relation_initializer, relation_initializer_kwargs
        )
        entities = make_input("entity", entity, rows=triples_factory.num_entities, dimension=embedding_dim)
        dimensions = resolve_layer_dimensions(entities.shape[0], dims, num_layers, default_layers=2)
        relations = make_input(
            "relation",
            relation,
            rows=count if _count_pretrained_rows(relation) == count else 2 * count,
            dimension=dimensions[-1],
        )
        if relations.shape != (dimensions[-1],):
            raise ArgumentError(
                f"Relations need the last layer's dimension, {dimensions[-1]}, not {relations.shape[0]}."
            )
        sizes = {key: x for key, x in (("num_bases", num_bases), ("num_blocks", num_blocks)) if x is not None}
        sizes = merge_arguments(sizes, decomposition_kwargs or {}, "decomposition_kwargs")
        layers = []
        for depth, (input_dim, output_dim) in enumerate(pairwise(dimensions), start=1):
            shape: dict[str, Any] = {"num_relations": count, "input_dim": input_dim, "output_dim": output_dim}
            function = make_activation(activation or "identity", activation_kwargs)
            layer = RGCNLayer(
                weights=make_weights(decomposition, sizes, **shape),
                edge_weighting=_resolve_weighting(edge_weighting, edge_weighting_kwargs),
                activation=function if depth < len(dimensions) - 1 else None,
                self_loop_dropout=(edge_dropout or 0.0) if self_loop_dropout is None else self_loop_dropout,
                **shape,
                **layer_kwargs,
            )
            layers.append(layer)
        encoder = Encoder(layers, edge_dropout=edge_dropout or 0.0)
        super().__init__(
            triples_factory=triples_factory,
            entities=entities,
            relations=relations,
            encoder=encoder,
            dimension=dimensions[-1],
            **kwargs,
        )


def _count_pretrained_rows(input_settings: InputSettings) -> int | None:
    """Return the number of ready embeddings, if there are any."""
    if isinstance(input_settings.representation, Representation):
        return input_settings.representation.max_id
    initializer = input_settings.initializer
    return len(initializer.tensor) if isinstance(initializer, PretrainedInitializer) else None


def _resolve_weighting(hint: Any, kwargs: Mapping[str, Any] | None) -> str | nn.Module:
    resolver = weighting.edge_weight_resolver
    if isinstance(hint, str):
        hint = resolve_choice(
            "edge_weighting", resolver.normalize(hint), {**{x: x for x in EDGE_WEIGHTINGS}, **resolver.lookup_dict}
        )
    if isinstance(hint, str):
        name: str | None = hint
    else:
        name = {**FUSED_WEIGHTINGS, weighting.AttentionEdgeWeighting: "attention"}.get(resolver.lookup(hint))
    if name and kwargs:
        raise ArgumentError(f"The edge weighting {name} takes no edge_weighting_kwargs.")
    return name or resolver.make(hint, kwargs)


@parse_docdata
class BuiltinRGCNRepresentation(message_passing.RGCNRepresentation):
    """PyKEEN's own R-GCN representation, unchanged.

    ---
    name: R-GCN (PyKEEN's)
    citation:
        author: Schlichtkrull
        year: 2018
        link: https://arxiv.org/abs/1703.06103
    """
