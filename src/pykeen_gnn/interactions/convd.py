"""HRAN's decoder."""

from collections.abc import Sequence

import torch
from docdata import parse_docdata
from torch import Tensor, nn

from ..errors import ArgumentError
from ..nn import BatchNorm, Dropout
from ..ops import matmul
from ..validation import check_not_negative, check_positive
from .base import QueryInteraction


@parse_docdata
class ConvDInteraction(QueryInteraction):
    """ConvD: each relation has its own filters, which run over h and r stacked as a 2 x d image.

    The query is: batch norm, dropout, cross-correlation without padding, batch norm, ReLU, dropout, linear map,
    batch norm, dropout. It is matched with t by a dot product, to which our models add t's bias.

    A relation is two vectors: r, and its filters, of ``output_channels`` x 2 x ``kernel_width`` values. Our models add
    the second themselves.

    :param embedding_dim: d, the dimension of h, r and t
    :param output_channels: the number of filters of each relation
    :param kernel_width: the width of a filter, cut to d where that is smaller
    :param input_dropout: dropout on the image
    :param feature_map_dropout: dropout on each element of the feature maps
    :param output_dropout: dropout on the query
    :param output_relu: whether the query passes a last ReLU, as in the paper
    :param initial_scale: the initial weight of the last batch norm, and so the scale of the first scores

    ---
    citation:
        author: Li
        year: 2021
        link: https://doi.org/10.1109/TNNLS.2021.3055147
    """

    invertible = False
    entity_bias = True
    relation_shape = ("d", "e")

    def __init__(
        self,
        *,
        embedding_dim: int = 200,
        output_channels: int = 36,
        kernel_width: int = 5,
        input_dropout: float = 0.3,
        feature_map_dropout: float = 0.3,
        output_dropout: float = 0.3,
        output_relu: bool = False,
        initial_scale: float = 1.0,
    ) -> None:
        super().__init__()
        check_not_negative(initial_scale=initial_scale)
        check_positive(embedding_dim=embedding_dim, output_channels=output_channels, kernel_width=kernel_width)
        self.kernel_width = min(kernel_width, embedding_dim)
        self.output_relu = output_relu
        self.relation_parameters = output_channels * 2 * self.kernel_width
        self.image_norm = BatchNorm(1)
        self.input_dropout = Dropout(input_dropout)
        self.feature_norm = BatchNorm(output_channels)
        self.feature_dropout = Dropout(feature_map_dropout)
        self.linear = nn.Linear((embedding_dim - self.kernel_width + 1) * output_channels, embedding_dim, bias=False)
        self.output_norm = BatchNorm(embedding_dim, initial_scale=initial_scale)
        self.output_dropout = Dropout(output_dropout)

    def extra_repr(self) -> str:
        """Name the settings that no child module shows."""
        return f"kernel_width={self.kernel_width}, output_relu={self.output_relu}"

    def query(self, h: Tensor, r: Sequence[Tensor]) -> Tensor:
        """Run the network."""
        vector, filters = r
        if filters.shape[-1] != self.relation_parameters:
            raise ArgumentError(
                f"A relation's filters need {self.relation_parameters} values, not {filters.shape[-1]}."
            )
        h, vector = torch.broadcast_tensors(h, vector)
        image = self.image_norm(torch.stack([h, vector], dim=-2).view(-1, 1), dropout=self.input_dropout)
        patches = image.view(-1, 2, h.shape[-1]).unfold(2, self.kernel_width, 1).transpose(1, 2).flatten(2)
        filters = filters.expand(*h.shape[:-1], -1).reshape(
            len(patches), self.feature_norm.num_features, patches.shape[2]
        )
        features = torch.bmm(patches, filters.mT).flatten(0, 1)  # channels last, as the fused norm wants them
        features = self.feature_norm(features, "relu", self.feature_dropout)
        hidden = matmul(features.view(-1, self.linear.in_features), self.linear.weight.T)
        return self.output_norm(hidden, "relu" if self.output_relu else "identity", self.output_dropout).view(h.shape)
