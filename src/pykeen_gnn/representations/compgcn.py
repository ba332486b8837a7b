"""CompGCN as a PyKEEN representation."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

from class_resolver import Hint, HintOrType
from docdata import parse_docdata
from pykeen.nn import Representation, compositions, weighting
from pykeen.triples import CoreTriplesFactory
from pykeen.typing import Initializer
from torch import nn

from ..nn import CompGCNLayer, EdgeAttention, Encoder
from ..signatures import forward_parameters, pop_arguments
from ..validation import check_positive, resolve_choice
from .base import GraphRepresentation
from .inputs import InputSettings, make_inputs
from .settings import FUSED_WEIGHTINGS, check_representation_keys, make_activation, resolve_layer_dimensions

_FUSED_COMPOSITIONS: dict[type, str] = {
    compositions.SubtractionCompositionModule: "sub",
    compositions.MultiplicationCompositionModule: "mult",
    compositions.CircularCorrelationCompositionModule: "corr",
}

#: The arguments that go to each layer unchanged.
_LAYER_KEYS = (
    "variant",
    "neighbours",
    "dropout",
    "output_dropout",
    "batch_norm",
    "use_bias",
    "use_relation_bias",
    "identity_start",
)


@parse_docdata
class CompGCNRepresentation(GraphRepresentation):
    r"""Entity embeddings from a CompGCN encoder. :meth:`relations` gives its relation embeddings.

    :class:`pykeen_gnn.nn.CompGCNLayer` has the equation, and describes the arguments from ``variant`` to
    ``identity_start``.

    :param triples_factory: the graph, with or without inverse triples
    :param embedding_dim: the dimension of the input embeddings
    :param num_layers: the depth; by default one, or as many as ``dims`` lists
    :param dims: the output dimension of every layer, or of each; by default the input's
    :param composition: φ: ``sub`` (:math:`h - z`), ``mult`` (:math:`h \odot z`), ``corr``
        (:math:`\sum_i h_i z_{(i+k) \bmod d}`), or any PyKEEN composition
    :param composition_kwargs: arguments for a composition class of your own
    :param edge_weighting: n: ``symmetric``, ``inverse_in_degree``, ``inverse_out_degree``, ``per_node`` (2 over v's
        degree in both directions), ``attention``, or any PyKEEN edge weighting
    :param edge_weighting_kwargs: arguments for a weighting class of your own
    :param attention_heads: the heads of the ``attention`` weighting
    :param attention_dropout: dropout on its weights
    :param activation: any torch activation, by name, class or instance
    :param activation_kwargs: its arguments
    :param num_bases: if given, each input relation embedding is a learned mix of this many shared embeddings
    :param negate_inverses: whether an inverse's input is its relation's, negated, as the paper has it for TransE
    :param entity_initializer: by default Xavier-normal; ``PretrainedInitializer(tensor)`` starts from given embeddings
    :param relation_initializer: the same for the 2R directed relations
    :param entity_representations: any PyKEEN representation as the entities' input; by default an embedding
    :param entity_representations_kwargs: its arguments
    :param relation_representations: the same for the 2R directed relations
    :param relation_representations_kwargs: its arguments
    :param kwargs: ``max_id``, ``shape``, ``normalizer`` and ``regularizer``, as for any representation

    ---
    name: CompGCN
    citation:
        author: Vashishth
        year: 2020
        link: https://arxiv.org/abs/1911.03082
    """

    @forward_parameters(CompGCNLayer, *_LAYER_KEYS)
    def __init__(
        self,
        *,
        triples_factory: CoreTriplesFactory,
        embedding_dim: int = 64,
        num_layers: int | None = None,
        dims: int | Sequence[int] | None = None,
        composition: HintOrType[compositions.CompositionModule] = "mult",
        composition_kwargs: Mapping[str, Any] | None = None,
        edge_weighting: HintOrType[weighting.EdgeWeighting] = "symmetric",
        edge_weighting_kwargs: Mapping[str, Any] | None = None,
        attention_heads: int = 4,
        attention_dropout: float = 0.1,
        activation: HintOrType[nn.Module] = "tanh",
        activation_kwargs: Mapping[str, Any] | None = None,
        num_bases: int | None = None,
        negate_inverses: bool = False,
        entity_initializer: Hint[Initializer] = None,
        relation_initializer: Hint[Initializer] = None,
        entity_representations: HintOrType[Representation] = None,
        entity_representations_kwargs: Mapping[str, Any] | None = None,
        relation_representations: HintOrType[Representation] = None,
        relation_representations_kwargs: Mapping[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        check_representation_keys(CompGCNRepresentation, kwargs)
        layer_kwargs = pop_arguments(kwargs, _LAYER_KEYS)
        check_positive(embedding_dim=embedding_dim, num_layers=num_layers, num_bases=num_bases)
        entities, relations = make_inputs(
            triples_factory,
            embedding_dim,
            InputSettings(entity_representations, entity_representations_kwargs, entity_initializer),
            InputSettings(
                relation_representations, relation_representations_kwargs, relation_initializer, num_bases=num_bases
            ),
            directed=not negate_inverses,
        )
        dimensions = resolve_layer_dimensions(entities.shape[0], dims, num_layers)
        attention = {"num_heads": attention_heads, "dropout": attention_dropout, **(edge_weighting_kwargs or {})}
        layers = [
            CompGCNLayer(
                input_dim=input_dim,
                output_dim=output_dim,
                composition=_resolve_composition(composition, composition_kwargs),
                num_relations=triples_factory.real_num_relations,
                edge_weighting=_resolve_weighting(edge_weighting, {"message_dim": output_dim, **attention}),
                activation=make_activation(activation, activation_kwargs),
                **layer_kwargs,
            )
            for input_dim, output_dim in pairwise(dimensions)
        ]
        super().__init__(
            triples_factory=triples_factory,
            entities=entities,
            relations=relations,
            encoder=Encoder(layers),
            dimension=dimensions[-1],
            **kwargs,
        )


def _resolve_composition(hint: Any, kwargs: Mapping[str, Any] | None) -> str | nn.Module:
    resolver = compositions.composition_resolver
    if isinstance(hint, str):
        short = {name: cls for cls, name in _FUSED_COMPOSITIONS.items()}
        hint = resolve_choice("composition", resolver.normalize(hint), {**short, **resolver.lookup_dict})
    return _FUSED_COMPOSITIONS.get(resolver.lookup(hint)) or resolver.make(hint, kwargs)


def _resolve_weighting(hint: Any, kwargs: Mapping[str, Any]) -> str | nn.Module:
    resolver = weighting.edge_weight_resolver
    if isinstance(hint, str):
        hint = resolve_choice(
            "edge_weighting", resolver.normalize(hint), {**resolver.lookup_dict, "per_node": "per_node"}
        )
    if isinstance(hint, str):
        return hint
    if hint is weighting.AttentionEdgeWeighting:
        return EdgeAttention(**kwargs)
    return FUSED_WEIGHTINGS.get(resolver.lookup(hint)) or resolver.make(hint, kwargs)
