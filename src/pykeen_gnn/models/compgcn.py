"""The CompGCN model."""

from collections.abc import Mapping
from typing import Any, ClassVar

from pykeen.triples import CoreTriplesFactory

from ..representations import CompGCNRepresentation
from ..signatures import forward_parameters
from ..validation import check_keys, get_defaults, merge_arguments
from .arguments import pop_encoder_arguments
from .encoder_decoder import GraphModel

#: The encoder's arguments that ``pykeen train`` offers.
_OPTIONS = (
    *("embedding_dim", "num_layers", "composition", "variant", "neighbours", "num_bases"),
    *("activation", "dropout", "output_dropout", "batch_norm"),
)
_ENCODER_DEFAULTS = get_defaults(CompGCNRepresentation)
#: The keys of the built-in's ``encoder_kwargs``, and of its ``layer_kwargs``.
_INPUT_KEYS = tuple(key for key in _ENCODER_DEFAULTS if "_representations" in key)
_LAYER_KEYS = (
    *("dropout", "use_bias", "use_relation_bias", "attention_heads", "attention_dropout"),
    *(key + suffix for key in ("composition", "activation", "edge_weighting") for suffix in ("", "_kwargs")),
)


class CompGCN(GraphModel):
    """CompGCN: messages compose a neighbour's embedding with its relation's, and a decoder scores the result.

    It takes every argument of :class:`~pykeen_gnn.representations.CompGCNRepresentation`, which describes the
    encoder, and of :class:`~pykeen_gnn.models.GraphModel`, which describes the decoder.

    :param encoder_kwargs: the encoder's settings, nested as PyKEEN's own CompGCN takes them

    ---
    citation:
        author: Vashishth
        year: 2020
        link: https://arxiv.org/abs/1911.03082
        github: malllabiisc/CompGCN
    """

    recipe_name: ClassVar[str | None] = "CompGCN"
    # Nothing here can clash with a study's `encoder_kwargs`.
    hpo_default: ClassVar[Mapping[str, Any]] = {
        "embedding_dim": {"type": "int", "low": 32, "high": 512, "q": 32},
        "output_dropout": {"type": "float", "low": 0.0, "high": 0.5, "q": 0.1},
    }

    @forward_parameters(CompGCNRepresentation, *_OPTIONS, as_options=True)
    def __init__(  # type: ignore[no-untyped-def]
        self,
        *,
        triples_factory: CoreTriplesFactory,
        encoder_kwargs: Mapping[str, Any] | None = None,
        **kwargs,  # noqa: ANN003
    ) -> None:
        encoder = pop_encoder_arguments(CompGCN, CompGCNRepresentation, kwargs)
        encoder = _merge_encoder_kwargs(encoder, encoder_kwargs or {})
        representation = CompGCNRepresentation(triples_factory=triples_factory, **encoder)
        super().__init__(triples_factory=triples_factory, representation=representation, **kwargs)


def _merge_encoder_kwargs(flat: Mapping[str, Any], encoder_kwargs: Mapping[str, Any]) -> dict[str, Any]:
    """Add the built-in's nested arguments to the flat ones, with the meaning they have there."""
    check_keys("encoder_kwargs", encoder_kwargs, [*_INPUT_KEYS, "num_layers", "dims", "layer_kwargs"])
    nested = dict(encoder_kwargs)
    layer = nested.pop("layer_kwargs", None) or {}
    check_keys("layer_kwargs", layer, _LAYER_KEYS)
    nested.update(layer)
    changed = {key: value for key, value in flat.items() if value != _ENCODER_DEFAULTS[key]}
    implied: dict[str, Any] = {}
    if "entity_representations_kwargs" in nested:
        implied["relation_representations_kwargs"] = nested["entity_representations_kwargs"]
    if "dropout" in layer:
        implied["output_dropout"] = 0.0  # the built-in has no other dropout
    return {**implied, **merge_arguments(changed, nested, "encoder_kwargs")}
