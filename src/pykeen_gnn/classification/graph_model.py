"""A classifier of whole graphs."""

from typing import NamedTuple, Self

import torch
from torch import Tensor, nn

from ..graph import expand_ranges, get_group_ids
from ..nn import Dropout
from ..nn.receptive_field import MessageBlock
from .layers import ClassificationEncoder, create_message_block
from .settings import Settings


class Graphs(NamedTuple):
    """Graphs side by side. Graph ``i`` has the nodes ``node_offsets[i]:node_offsets[i + 1]``, and likewise triples."""

    node_offsets: Tensor
    triple_offsets: Tensor
    #: Each node's kind, or the number of kinds for one that training lacked.
    kinds: Tensor
    #: Shape (nodes, attributes), which may have no columns.
    attributes: Tensor
    triples: Tensor

    @property
    def count_graphs(self) -> int:
        """The number of graphs."""
        return len(self.node_offsets) - 1

    def take(self, chosen: Tensor) -> Self:
        """Return some of the graphs."""
        sizes = self.node_offsets.diff()[chosen]
        counts = self.triple_offsets.diff()[chosen]
        nodes = expand_ranges(self.node_offsets[chosen], sizes)
        offsets = [torch.cat([x.new_zeros(1), x.cumsum(0)]) for x in (sizes, counts)]
        triples = self.triples[expand_ranges(self.triple_offsets[chosen], counts)]
        triples[:, ::2] += (offsets[0][:-1] - self.node_offsets[chosen]).repeat_interleave(counts)[:, None]
        return type(self)(offsets[0], offsets[1], self.kinds[nodes], self.attributes[nodes], triples)


class GraphClassifier(nn.Module):
    """An encoder on node kinds and edge types, the mean over each graph's nodes, and a linear map to the classes.

    :param settings: the model
    :param sizes: the numbers of node kinds, node attributes, relations and classes
    """

    def __init__(self, settings: Settings, sizes: tuple[int, int, int, int]) -> None:
        super().__init__()
        self.settings, (kinds, attributes, self.num_relations, classes) = settings, sizes
        dimension = settings.embedding_dim
        self.input = nn.Embedding(kinds + 1, dimension, padding_idx=kinds)
        self.read_attributes = None
        if attributes:
            self.read_attributes = nn.Sequential(
                nn.BatchNorm1d(attributes, momentum=None), nn.Linear(attributes, dimension)
            )
        self.stack = ClassificationEncoder(
            settings, [dimension] * (settings.num_layers + 1), self.num_relations, last_activation=True
        )
        self.head = nn.Sequential(Dropout(settings.dropout), nn.Linear(dimension, classes))

    def inputs(self, graphs: Graphs) -> tuple[Graphs, MessageBlock]:
        """Move graphs to the model's device, and sort their edges."""
        graphs = Graphs(*(x.to(self.input.weight.device) for x in graphs))
        return graphs, create_message_block(self.settings, graphs.triples, len(graphs.kinds), self.num_relations)

    def forward(self, inputs: tuple[Graphs, MessageBlock]) -> Tensor:
        """Return the scores, shape (graphs, classes)."""
        graphs, block = inputs
        x = self.input(graphs.kinds)
        if self.read_attributes is not None:
            x = x + self.read_attributes(graphs.attributes)
        x = self.stack.encode_nodes(x, [block] * self.settings.num_layers)
        sums = x.new_zeros(graphs.count_graphs, x.shape[1]).index_add(0, get_group_ids(graphs.node_offsets, len(x)), x)
        return self.head(sums / graphs.node_offsets.diff()[:, None].clamp(min=1))

    @torch.no_grad()
    def probabilities(self, graphs: Graphs) -> Tensor:
        """Return each class's probability, shape (graphs, classes)."""
        parts = torch.arange(graphs.count_graphs).split(16 * self.settings.batch_size)
        return torch.cat([self.eval()(self.inputs(graphs.take(part))) for part in parts]).softmax(dim=1)
