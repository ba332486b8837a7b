"""Numeric features as a part of each entity's input."""

import torch
from pykeen.nn import Representation
from torch import Tensor, nn

#: The scale of the projection. It must learn sooner than the embeddings, which can memorize the training triples.
_SCALE = 2.0


class FeatureRepresentation(Representation):
    """An entity's embedding plus a learned linear map of its features, which are part of the state.

    :param base: the embeddings
    :param feature_count: the number of features. They are 0 until :attr:`features` is written to.
    """

    #: Shape (entities, ``feature_count``).
    features: Tensor

    def __init__(self, base: Representation, feature_count: int) -> None:
        super().__init__(max_id=base.max_id, shape=base.shape, unique=False)
        self.base = base
        self.projection = nn.Linear(feature_count, base.shape[0], bias=False)
        self.register_buffer("features", torch.zeros(base.max_id, feature_count))

    def _plain_forward(self, indices: Tensor | None = None) -> Tensor:
        features = self.features if indices is None else self.features[indices]
        return self.base(indices).add(self.projection(features), alpha=_SCALE / features.shape[-1] ** 0.5)
