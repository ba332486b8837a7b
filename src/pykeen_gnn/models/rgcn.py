"""The R-GCN model."""

from collections.abc import Mapping
from typing import Any, ClassVar

from pykeen.triples import CoreTriplesFactory
from torch import Tensor

from ..errors import ArgumentError
from ..representations import RGCNRepresentation
from ..signatures import forward_parameters
from .arguments import pop_encoder_arguments
from .encoder_decoder import GraphModel

#: The encoder's arguments that ``pykeen train`` offers.
_OPTIONS = (
    *("embedding_dim", "num_layers", "decomposition", "num_bases", "num_blocks"),
    *("edge_dropout", "self_loop_dropout", "activation", "use_bias"),
)
#: The built-in's names for two of the encoder's arguments.
_BUILTIN_NAMES = {
    "base_entity_initializer": "entity_initializer",
    "base_entity_initializer_kwargs": "entity_initializer_kwargs",
}


class RGCN(GraphModel):
    """R-GCN: each relation has a matrix for its messages, and a decoder scores the result.

    It takes every argument of :class:`~pykeen_gnn.representations.RGCNRepresentation`, which describes the encoder,
    and of :class:`~pykeen_gnn.models.GraphModel`, which describes the decoder. The built-in's
    ``base_entity_initializer`` is ``entity_initializer``.

    :param decoder_l2: the weight, in the loss, of the mean square of the decoder's relation embeddings

    ---
    name: R-GCN
    citation:
        author: Schlichtkrull
        year: 2018
        link: https://arxiv.org/abs/1703.06103
        github: MichSchli/RelationPrediction
    """

    recipe_name: ClassVar[str | None] = "RGCN"
    hpo_default: ClassVar[Mapping[str, Any]] = {
        "embedding_dim": {"type": "int", "low": 32, "high": 512, "q": 32},
        "edge_dropout": {"type": "float", "low": 0.0, "high": 0.5, "q": 0.1},
        "self_loop_dropout": {"type": "float", "low": 0.0, "high": 0.5, "q": 0.1},
        "edge_weighting": {"type": "categorical", "choices": ["per_node", "per_direction", "per_relation"]},
    }

    @forward_parameters(RGCNRepresentation, *_OPTIONS, as_options=True)
    def __init__(self, *, triples_factory: CoreTriplesFactory, decoder_l2: float = 0.0, **kwargs) -> None:  # type: ignore[no-untyped-def] # noqa: ANN003
        if not decoder_l2 >= 0:
            raise ArgumentError(f"decoder_l2 must be at least 0, not {decoder_l2!r}.")
        encoder = pop_encoder_arguments(RGCN, RGCNRepresentation, kwargs, renames=_BUILTIN_NAMES)
        representation = RGCNRepresentation(triples_factory=triples_factory, **encoder)
        super().__init__(triples_factory=triples_factory, representation=representation, **kwargs)
        self.decoder_l2 = decoder_l2
        if self._scores_inverses and self.encoding.relations.max_id == self.num_real_relations:
            raise ArgumentError(
                f"This model scores inverse relations, so it needs {2 * self.num_real_relations} relation embeddings: "
                "row 2r for relation r, and row 2r + 1 for its inverse."
            )

    @property
    def _scores_inverses(self) -> bool:
        return self.reciprocal or self.use_inverse_triples

    def collect_regularization_term(self) -> Tensor:
        """Add the decoder's L2 penalty."""
        term = super().collect_regularization_term()
        if not (self.decoder_l2 and self.training):
            return term
        vectors = self.encoding.get_relation_inputs()[:: 1 if self._scores_inverses else 2]
        return term + self.decoder_l2 * vectors.square().mean()
