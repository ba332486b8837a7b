"""The encoders' layers, set up for classification."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from ..graph import NORMALIZERS, Edges, add_inverse_edges, compute_normalizer_weights
from ..nn import (
    BasisWeights,
    CompGCNLayer,
    Dropout,
    Encoder,
    FullWeights,
    HRANLayer,
    MessageLayer,
    NarrowWeights,
    NodeNorm,
    RGCNLayer,
)
from ..nn.receptive_field import MessageBlock
from ..validation import resolve_name
from .settings import Settings

#: Up to this many elements, an R-GCN matrix is applied edge by edge.
_NARROW = 1024
#: An epoch has few steps, often one, so a norm's running statistics must follow quickly.
_MOMENTUM = 0.7
#: For each model with relation embeddings, a function of the settings and of the arguments that all layers take.
_LAYER_FACTORIES: dict[str, Callable[..., MessageLayer]] = {
    "CompGCN": lambda settings, **kwargs: CompGCNLayer(composition=settings.composition, output_dropout=0.0, **kwargs),
    "HRAN": lambda settings, **kwargs: HRANLayer(aggregator=settings.aggregator, beta=settings.beta, **kwargs),
}


def count_types(settings: Settings, num_relations: int) -> int:
    """Return the number of edge types: each relation in both directions, and for R-GCN the self-loop."""
    return 2 * num_relations + settings.has_relation_matrices


def create_message_block(settings: Settings, triples: Tensor, num_nodes: int, num_relations: int) -> MessageBlock:
    """Return the edges that the model's layers follow, with their weights."""
    rows = add_inverse_edges(triples)
    if settings.has_relation_matrices:
        nodes = torch.arange(num_nodes, device=triples.device)
        rows = torch.cat([rows, torch.stack([nodes, torch.full_like(nodes, 2 * num_relations), nodes], dim=1)])
    sizes = (num_nodes, count_types(settings, num_relations), num_nodes)
    edges = Edges(source=rows[:, 0], relation=rows[:, 1], target=rows[:, 2], sizes=sizes)
    if settings.edge_weighting is None:
        with torch.device("meta"):  # a layer's weighting does not depend on its parameters
            layer = make_layer(settings, 1, 1, num_relations, None)
        weight = layer.compute_edge_weights(edges, torch.float32)
    else:
        name = resolve_name("edge_weighting", settings.edge_weighting, ("none", *NORMALIZERS))
        weight = (
            edges.get_visibility(torch.float32)
            if name == "none"
            else compute_normalizer_weights(edges, name, torch.float32)
        )
    edges.structure_memo.clear()
    return MessageBlock(edges, weight)


def make_layer(
    settings: Settings, input_dim: int, output_dim: int, num_relations: int, activation: nn.Module | None
) -> MessageLayer:
    """Build one layer, without dropout."""
    if settings.has_relation_matrices:
        return _make_matrix_layer(settings, input_dim, output_dim, num_relations, activation)
    options = {"activation": activation or nn.Identity(), "dropout": 0.0, "batch_norm": settings.batch_norm}
    return _LAYER_FACTORIES[settings.model](settings, input_dim=input_dim, output_dim=output_dim, **options)


def _make_matrix_layer(
    settings: Settings, input_dim: int, output_dim: int, num_relations: int, activation: nn.Module | None
) -> RGCNLayer:
    """Build the layer of the R-GCN paper's entity classification."""
    sizes = {"input_dim": input_dim, "output_dim": output_dim}
    types = count_types(settings, num_relations)
    weights = (
        BasisWeights(num_relations=types, num_bases=settings.num_bases, **sizes)
        if settings.num_bases
        else FullWeights(num_relations=types, **sizes)
    )
    return RGCNLayer(
        input_dim=input_dim,
        output_dim=output_dim,
        num_relations=num_relations,
        weights=NarrowWeights(weights) if input_dim * output_dim <= _NARROW else weights,
        edge_weighting="per_relation",
        activation=activation,
        self_loop=False,
        self_loop_dropout=0.0,
        use_bias=False,
    )


class ClassificationEncoder(Encoder):
    """Layers with the relation embeddings that they read, and a norm and dropout before each but the first.

    :param settings: the model
    :param dimensions: the input's, and each layer's
    :param num_relations: without inverses
    :param last_activation: whether the last layer has a ReLU too
    """

    def __init__(
        self, settings: Settings, dimensions: Sequence[int], num_relations: int, *, last_activation: bool
    ) -> None:
        last_index = len(dimensions) - 2
        super().__init__(
            make_layer(settings, *sizes, num_relations, nn.ReLU() if last_activation or index < last_index else None)
            for index, sizes in enumerate(pairwise(dimensions))
        )
        has_matrices = settings.has_relation_matrices
        has_norms = has_matrices and settings.batch_norm  # R-GCN's layer has no norm of its own
        self.norms = nn.ModuleList(NodeNorm(size) if has_norms else nn.Identity() for size in dimensions[1:-1])
        self.relations = nn.Parameter(torch.randn(0 if has_matrices else 2 * num_relations, dimensions[0]))
        self.dropout = Dropout(settings.dropout)
        for module in self.modules():
            if isinstance(module, NodeNorm):
                module.momentum = _MOMENTUM

    def prepare_input(self, index: int, x: Tensor) -> Tensor:
        """Apply the norm and dropout to a hidden layer's output."""
        return self.dropout(self.norms[index - 1](x)) if index else x

    def encode_nodes(self, x: Tensor, blocks: Sequence[MessageBlock]) -> Tensor:
        """Return the embeddings of the last block's targets."""
        return self.encode_blocks(x, self.relations, blocks)[0]
