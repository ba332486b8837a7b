"""The ULTRA model."""

from collections.abc import Mapping
from typing import Any, ClassVar

from pykeen.triples import CoreTriplesFactory

from ..nn import ULTRANetwork
from ..signatures import forward_parameters, pop_arguments
from ..validation import check_keys, get_defaults
from .arguments import PYKEEN_KEYS
from .bellman_ford import BellmanFordModel
from .inductive import InductiveModel
from .ultra_weights import read_ultra_state

_NETWORK_KEYS = tuple(get_defaults(ULTRANetwork))


class ULTRA(BellmanFordModel):
    """ULTRA: a pretrained model that answers on any graph, whose entities and relations may all be new.

    :class:`~pykeen_gnn.nn.ULTRANetwork` has the equations and the sizes. It also takes ``inference_factory`` and
    PyKEEN's arguments, as :class:`~pykeen_gnn.models.InductiveModel` describes them.

    :param checkpoint_path: the initial weights, to which a reset returns: ``ultra-4g`` or ``ultra-3g``, which are
        downloaded once; a checkpoint file of the authors' code; or ``None`` for random weights
    :raises OSError: if the weights can be neither found nor downloaded. The message says where to put them.

    ---
    citation:
        author: Galkin
        year: 2024
        link: https://arxiv.org/abs/2310.04562
        github: DeepGraphLearning/ULTRA
    """

    recipe_name: ClassVar[str | None] = "ULTRA"
    takes_new_relations: ClassVar[bool] = True
    restoring_arguments: ClassVar[Mapping[str, Any]] = {"checkpoint_path": None}

    @forward_parameters(InductiveModel, "inference_factory")
    @forward_parameters(ULTRANetwork, *_NETWORK_KEYS, as_options=True)
    def __init__(  # type: ignore[no-untyped-def]
        self,
        *,
        triples_factory: CoreTriplesFactory,
        checkpoint_path: str | None = "ultra-4g",
        **kwargs,  # noqa: ANN003
    ) -> None:
        check_keys("ULTRA", kwargs, [*get_defaults(ULTRA), *PYKEEN_KEYS])
        settings = pop_arguments(kwargs, _NETWORK_KEYS)
        super().__init__(triples_factory=triples_factory, **kwargs)
        self.network = ULTRANetwork(**settings)
        self._initial_state = None if checkpoint_path is None else read_ultra_state(checkpoint_path, self.network)
        self._reset_parameters_()

    def is_usable_untrained(self) -> bool:
        """Return whether the model has pretrained weights."""
        return self._initial_state is not None

    def _reset_parameters_(self) -> None:
        if self._initial_state is None:
            super()._reset_parameters_()
        else:
            self.network.load_state_dict(self._initial_state)
