"""The HRAN model."""

from collections.abc import Mapping
from typing import Any, ClassVar

import pandas as pd
from pykeen.triples import CoreTriplesFactory

from ..representations import HRANRepresentation
from ..signatures import forward_parameters
from .arguments import pop_encoder_arguments
from .encoder_decoder import GraphModel

#: The encoder's arguments that ``pykeen train`` offers.
_OPTIONS = (
    *("embedding_dim", "num_layers", "aggregator", "beta", "dropout", "batch_norm"),
    *("activation", "last_activation", "edge_dropout"),
)


class HRAN(GraphModel):
    """HRAN: a learned gate weights each relation's mean of neighbours, and ConvD scores the result.

    It takes every argument of :class:`~pykeen_gnn.representations.HRANRepresentation`, which describes the encoder,
    and of :class:`~pykeen_gnn.models.GraphModel`, which describes the decoder. That is ``convd`` by default.

    ---
    citation:
        author: Li
        year: 2021
        link: https://doi.org/10.1109/TNNLS.2021.3055147
    """

    recipe_name: ClassVar[str | None] = "HRAN"
    hpo_default: ClassVar[Mapping[str, Any]] = {
        "embedding_dim": {"type": "int", "low": 32, "high": 256, "q": 32},
        "aggregator": {"type": "categorical", "choices": ["sum", "mean", "max"]},
        "beta": {"type": "float", "low": 0.1, "high": 0.9, "q": 0.1},
        "dropout": {"type": "float", "low": 0.0, "high": 0.5, "q": 0.1},
    }

    @forward_parameters(HRANRepresentation, *_OPTIONS, as_options=True)
    def __init__(self, *, triples_factory: CoreTriplesFactory, **kwargs) -> None:  # type: ignore[no-untyped-def] # noqa: ANN003
        encoder = pop_encoder_arguments(HRAN, HRANRepresentation, kwargs)
        representation = HRANRepresentation(triples_factory=triples_factory, **encoder)
        if kwargs.get("interaction") is None:
            kwargs["interaction"] = "convd"
        super().__init__(triples_factory=triples_factory, representation=representation, **kwargs)

    def gates(self) -> pd.DataFrame:
        """Return each relation's gate α, by label, or by id where there are no labels.

        The columns are (layer, direction), with layers counted from 1. ``forward`` weights the messages from heads to
        tails, and ``inverse`` those from tails to heads.
        """
        gates = self.entity_representations[0].gates().cpu().unflatten(1, (-1, 2))
        labels = {i: label for label, i in (self.relation_to_id or {}).items()}
        rows = pd.Index([labels.get(i, i) for i in range(self.num_real_relations)], name="relation")
        columns = pd.MultiIndex.from_product(
            [range(1, len(gates) + 1), ("forward", "inverse")], names=("layer", "direction")
        )
        return pd.DataFrame(gates.transpose(0, 1).flatten(1).numpy(), index=rows, columns=columns)
