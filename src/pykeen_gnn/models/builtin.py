"""PyKEEN's own models whose names ours take, under names that resolve back to them."""

from typing import ClassVar

import pykeen.models
from pykeen.nn.message_passing import RGCNRepresentation
from pykeen.nn.representation import CombinedCompGCNRepresentations
from torch import nn

from .interface import MemoryEstimate, ModelInterface

#: A measured lower bound on the (edges, dimension) tensors that a built-in's layer holds for the backward pass.
_MESSAGE_TENSORS = 4


class _BuiltinInterface(ModelInterface):
    supports_sparse_updates: ClassVar[bool] = False

    def estimate_memory(self, triple_count: int, *, is_sampled: bool) -> MemoryEstimate:
        """Count the messages."""
        dimension = self._model.entity_representations[0].shape[0]
        return MemoryEstimate(activations=4 * triple_count * dimension * _MESSAGE_TENSORS)


class BuiltinCompGCN(_BuiltinInterface, pykeen.models.CompGCN):
    """PyKEEN's own CompGCN, unchanged.

    ---
    citation:
        author: Vashishth
        year: 2020
        link: https://arxiv.org/abs/1911.03082
    """


class BuiltinRGCN(_BuiltinInterface, pykeen.models.RGCN):
    """PyKEEN's own R-GCN, unchanged.

    ---
    citation:
        author: Schlichtkrull
        year: 2018
        link: https://arxiv.org/abs/1703.06103
    """

    supports_inverse_triples: ClassVar[bool] = False


def release_caches(model: nn.Module) -> None:
    """Drop the encodings that the built-ins keep even when their weights are replaced or their mode changes."""
    for module in model.modules():
        if isinstance(module, CombinedCompGCNRepresentations | RGCNRepresentation):
            module.post_parameter_update()
