"""Paths that are ranked by the gradient of a score with respect to the weights of their edges."""

from collections.abc import Iterator, Sequence

import numpy as np
from torch import Tensor

from ..graph import Edges
from .search import LayerEdges, TraversedEdge, find_strongest_paths


def find_gradient_paths(
    graph: Edges, gradients: Sequence[Tensor], source: int, answer: int
) -> Iterator[tuple[TraversedEdge, ...]]:
    """Yield the paths from ``source`` to ``answer`` whose edges all raise the score, the strongest first.

    An edge's strength is its gradient over the largest among the edges that the query reaches.

    :param gradients: for each layer, shape (edges,)
    """
    sources, types, targets = (ids.cpu().numpy() for ids in (graph.source, graph.relation, graph.target))
    self_type, entities = graph.num_relations, np.array([source])
    layers = []
    for gradient in gradients:
        strengths = gradient.cpu().double().numpy()
        edges = np.flatnonzero((strengths > 0) & np.isin(sources, entities))
        reached = np.union1d(entities, targets[edges])
        layers.append(
            LayerEdges(
                source_rows=np.concatenate([entities.searchsorted(sources[edges]), np.arange(len(entities))]),
                types=np.concatenate([types[edges], np.full(len(entities), self_type)]),
                target_rows=reached.searchsorted(np.concatenate([targets[edges], entities])),
                strengths=np.concatenate([strengths[edges], np.zeros(len(entities))]),
                source_entities=entities,
                kept_rows=np.arange(len(reached)),
            )
        )
        entities = reached
    largest = max(layer.strengths.max() for layer in layers) or 1.0
    layers = [layer._replace(strengths=layer.strengths / largest) for layer in layers]
    return find_strongest_paths(layers, entities, answer, self_type=self_type)
