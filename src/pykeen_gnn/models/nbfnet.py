"""The NBFNet model."""

from collections.abc import Mapping
from typing import Any, ClassVar

from pykeen.triples import CoreTriplesFactory

from ..nn import NBFNetNetwork
from ..signatures import forward_parameters, pop_arguments
from ..validation import check_keys, get_defaults
from .arguments import PYKEEN_KEYS
from .bellman_ford import BellmanFordModel
from .inductive import InductiveModel

_NETWORK_KEYS = tuple(get_defaults(NBFNetNetwork))


class NBFNet(BellmanFordModel):
    """NBFNet: each query propagates from its entity to all others, so a score sums up the paths between the two.

    :class:`~pykeen_gnn.nn.NBFNetNetwork` has the equations and the arguments. It also takes ``inference_factory`` and
    PyKEEN's arguments, as :class:`~pykeen_gnn.models.InductiveModel` describes them.

    ---
    citation:
        author: Zhu
        year: 2021
        link: https://arxiv.org/abs/2106.06935
        github: DeepGraphLearning/NBFNet
    """

    recipe_name: ClassVar[str | None] = "NBFNet"
    hpo_default: ClassVar[Mapping[str, Any]] = {
        "embedding_dim": {"type": "int", "low": 16, "high": 64, "q": 16},
        "num_layers": {"type": "int", "low": 3, "high": 6},
        "message": {"type": "categorical", "choices": ["distmult", "transe"]},
        "aggregator": {"type": "categorical", "choices": ["sum", "mean", "max", "pna"]},
        "relation_embedding": {"type": "categorical", "choices": ["independent", "dependent"]},
    }

    @forward_parameters(InductiveModel, "inference_factory")
    @forward_parameters(NBFNetNetwork, *_NETWORK_KEYS, as_options=True)
    def __init__(self, *, triples_factory: CoreTriplesFactory, **kwargs) -> None:  # type: ignore[no-untyped-def] # noqa: ANN003
        check_keys("NBFNet", kwargs, [*get_defaults(NBFNet), *PYKEEN_KEYS])
        settings = pop_arguments(kwargs, _NETWORK_KEYS)
        super().__init__(triples_factory=triples_factory, **kwargs)
        self.network = NBFNetNetwork(num_relations=self.num_real_relations, **settings)
