"""A decoder on free embeddings."""

from collections.abc import Mapping
from typing import Any, ClassVar

from pykeen.triples import CoreTriplesFactory

from ..representations import GraphRepresentation
from ..validation import check_positive
from .arguments import check_model_keys
from .encoder_decoder import GraphModel


class NoEncoder(GraphModel):
    """Any decoder on free embeddings: the control that shows what a graph encoder adds.

    It takes every argument of :class:`~pykeen_gnn.models.GraphModel`, which describes the decoder.

    :param embedding_dim: the dimension of the embeddings
    :param entity_initializer: by default Xavier-normal; ``PretrainedInitializer(tensor)`` starts from given embeddings
    :param relation_initializer: the same for the 2R directed relations

    ---
    name: No encoder
    citation:
        author: Vashishth
        year: 2020
        link: https://arxiv.org/abs/1911.03082
    """

    recipe_name: ClassVar[str | None] = "NoEncoder"
    hpo_default: ClassVar[Mapping[str, Any]] = {"embedding_dim": {"type": "int", "low": 32, "high": 512, "q": 32}}

    def __init__(  # type: ignore[no-untyped-def]
        self,
        *,
        triples_factory: CoreTriplesFactory,
        embedding_dim: int = 64,
        entity_initializer: Any = None,
        relation_initializer: Any = None,
        **kwargs,  # noqa: ANN003
    ) -> None:
        check_model_keys(NoEncoder, kwargs)
        check_positive(embedding_dim=embedding_dim)
        representation = GraphRepresentation.from_layers(
            triples_factory,
            [],
            embedding_dim=embedding_dim,
            entity_initializer=entity_initializer,
            relation_initializer=relation_initializer,
        )
        super().__init__(triples_factory=triples_factory, representation=representation, **kwargs)
