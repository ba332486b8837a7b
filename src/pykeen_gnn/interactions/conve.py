"""The ConvE decoder as CompGCN's authors use it."""

import math

import torch
from docdata import parse_docdata
from torch import Tensor, nn

from ..errors import ArgumentError
from ..nn import BatchNorm, Dropout
from ..ops import matmul
from ..validation import check_not_negative, check_positive
from .base import QueryInteraction


@parse_docdata
class InterleavedConvEInteraction(QueryInteraction):
    """ConvE on an image in which h and r alternate element by element.

    The query is: batch norm, convolution, batch norm, ReLU, dropout, linear map, dropout, batch norm, ReLU. It is
    matched with t by a dot product, to which a model adds t's bias.

    :param embedding_dim: d, the dimension of h, r and t
    :param output_channels: the number of filters
    :param kernel_size: the side of a filter, cut to the image where that is smaller
    :param image_height: a divisor of 2d; by default the one that makes the image most nearly square
    :param feature_map_dropout: dropout on each element of the feature maps
    :param output_dropout: dropout after the linear map
    :param initial_scale: the initial weight of the last batch norm, and so the scale of the first scores

    ---
    citation:
        author: Dettmers
        year: 2018
        link: https://arxiv.org/abs/1707.01476
    """

    invertible = False
    entity_bias = True
    patches: Tensor

    def __init__(
        self,
        *,
        embedding_dim: int = 200,
        output_channels: int = 200,
        kernel_size: int = 7,
        image_height: int | None = None,
        feature_map_dropout: float = 0.3,
        output_dropout: float = 0.3,
        initial_scale: float = 1.0,
    ) -> None:
        super().__init__()
        check_not_negative(initial_scale=initial_scale)
        check_positive(embedding_dim=embedding_dim, output_channels=output_channels, kernel_size=kernel_size)
        pixels = 2 * embedding_dim
        heights = [height for height in range(1, pixels + 1) if pixels % height == 0]
        if image_height is None:
            image_height = max(height for height in heights if height <= math.isqrt(pixels))
        elif image_height not in heights:
            raise ArgumentError(f"Invalid image_height {image_height!r}. Valid choices: {heights}.")
        image = torch.arange(pixels).view(image_height, -1)
        windows = image.unfold(0, min(kernel_size, len(image)), 1).unfold(1, min(kernel_size, image.shape[1]), 1)
        # The pixels under the filter at each position. Gathering them makes the convolution a matrix product, whose
        # result has the channels last, as the fused norm wants them.
        self.register_buffer("patches", windows.flatten(0, 1).flatten(1).contiguous(), persistent=False)
        positions, window = self.patches.shape
        self.image_norm = BatchNorm(1)
        self.filters = nn.Linear(window, output_channels, bias=False)
        self.feature_norm = BatchNorm(output_channels)
        self.feature_dropout = Dropout(feature_map_dropout)
        self.linear = nn.Linear(positions * output_channels, embedding_dim)
        self.output_dropout = Dropout(output_dropout)
        self.output_norm = BatchNorm(embedding_dim, initial_scale=initial_scale)

    def query(self, h: Tensor, r: Tensor) -> Tensor:
        """Run the network."""
        h, r = torch.broadcast_tensors(h, r)
        image = self.image_norm(torch.stack([h, r], dim=-1).reshape(-1, 1)).view(-1, 2 * h.shape[-1])
        patches = image.gather(1, self.patches.view(1, -1).expand(len(image), -1)).view(-1, self.filters.in_features)
        features = self.feature_norm(matmul(patches, self.filters.weight.T), "relu", self.feature_dropout)
        hidden = matmul(features.view(-1, self.linear.in_features), self.linear.weight.T) + self.linear.bias
        return self.output_norm(self.output_dropout(hidden), "relu").view(h.shape)
