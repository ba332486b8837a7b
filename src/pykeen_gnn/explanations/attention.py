"""The paths and edges of one of AdaProp's queries, ranked by attention."""

from collections.abc import Iterator, Sequence

import torch

from ..nn.adaprop import Layer
from .search import LayerEdges, TraversedEdge, find_strongest_paths


def find_attention_paths(
    layers: Sequence[Layer], answer: int, *, self_type: int
) -> Iterator[tuple[TraversedEdge, ...]]:
    """Yield the paths to ``answer`` in one query's propagation, by falling product of their attention."""
    edges = []
    for layer in layers:
        tensors = (*layer.step.table, layer.attention.double(), layer.step.sources.entities, layer.rows)
        edges.append(LayerEdges(*(tensor.cpu().numpy() for tensor in tensors)))
    return find_strongest_paths(edges, layers[-1].frontier.entities.cpu().numpy(), answer, self_type=self_type)


def find_entry_edges(layers: Sequence[Layer]) -> Iterator[TraversedEdge]:
    """Yield for each entity that one query reached the strongest edge into it, in the layer that first kept it."""
    seen = set(layers[0].step.sources.entities.tolist())
    for number, (step, attention, rows, *_) in enumerate(layers, start=1):
        edges = torch.isin(step.table[2], rows[step.previous[rows] < 0]).nonzero()[:, 0]
        edges = edges[attention[edges].argsort(descending=True, stable=True)]
        source, relation, target = step.table[:, edges]
        columns = (step.sources.entities[source], relation, step.targets.entities[target], attention[edges])
        for u, kind, v, alpha in zip(*(column.tolist() for column in columns), strict=True):
            if v not in seen:
                seen.add(v)
                yield TraversedEdge(u, kind, v, number, alpha)
