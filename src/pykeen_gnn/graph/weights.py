"""Edge weights that follow from degrees. Only visible edges count, and hidden ones get 0."""

from collections.abc import Iterable

import torch
from torch import Tensor

from .edges import Edges, memoize
from .pairs import pairs

#: For each weighting, the powers of (source's out-degree, target's in-degree) whose product weights an edge.
DEGREE_WEIGHTINGS = {
    "symmetric": (-0.5, -0.5),
    "inverse_in_degree": (0.0, -1.0),
    "inverse_out_degree": (-1.0, 0.0),
}
#: For each normaliser of directed relations, the groups whose sizes weight an edge, and the powers of those sizes.
NORMALIZERS = {
    "per_node": {"target": -1.0},
    "per_direction": {"target and direction": -1.0},
    "per_relation": {"target and relation": -1.0},
    **{name: {"source and relation": u, "target and relation": v} for name, (u, v) in DEGREE_WEIGHTINGS.items()},
}


def compute_degree_weights(edges: Edges, factors: Iterable[tuple[Tensor, int, float]], dtype: torch.dtype) -> Tensor:
    """Multiply powers of group sizes. A factor is each edge's group, the number of groups, and the power."""
    present = edges.get_visibility(torch.int32)
    weight = edges.get_visibility(dtype)
    for group, num_groups, power in factors:
        if power:
            size = present.new_zeros(num_groups).scatter_add_(0, group, present)
            weight *= size.clamp_(min=1).to(dtype).pow_(power).index_select(0, group)
    return weight


def compute_normalizer_weights(edges: Edges, normalizer: str, dtype: torch.dtype) -> Tensor:
    """Return each edge's weight under one of :data:`NORMALIZERS`."""
    factors = ((*_get_group_ids(edges, name), power) for name, power in NORMALIZERS[normalizer].items() if power)
    return memoize(
        edges.weight_memo, ("normalizer", normalizer, dtype), lambda: compute_degree_weights(edges, factors, dtype)
    )


def compute_directed_degree_weights(edges: Edges, weighting: str, dtype: torch.dtype) -> Tensor:
    """Return each edge's weight under one of :data:`DEGREE_WEIGHTINGS`, with degrees counted within its direction."""
    ends = zip((edges.source, edges.target), (edges.num_sources, edges.num_targets), strict=True)
    groups = ((2 * end + (edges.relation & 1), 2 * count) for end, count in ends)
    factors = ((*group, power) for group, power in zip(groups, DEGREE_WEIGHTINGS[weighting], strict=True))
    return memoize(
        edges.weight_memo, ("directed", weighting, dtype), lambda: compute_degree_weights(edges, factors, dtype)
    )


def compute_mean_of_means_weights(edges: Edges, dtype: torch.dtype) -> Tensor:
    """Return the weights that average each relation's sources, and then the relations that a target has."""

    def compute() -> Tensor:
        found = pairs(edges, "target")
        present = edges.get_visibility(torch.int32)
        edge_counts = present.new_zeros(len(found.node)).scatter_add_(0, found.of_edge, present)
        relation_counts = present.new_zeros(edges.num_targets).index_add_(0, found.node, edge_counts.clamp(max=1))
        divisors = (edge_counts.long() * relation_counts.index_select(0, found.node)).clamp_(min=1)
        weights = divisors.to(torch.promote_types(dtype, torch.float32)).reciprocal_().to(dtype)
        return weights.index_select(0, found.of_edge).mul_(present)

    return memoize(edges.weight_memo, ("mean of means", dtype), compute)


def _get_group_ids(edges: Edges, name: str) -> tuple[Tensor, int]:
    if name == "target":
        return edges.target, edges.num_targets
    if name == "target and direction":
        return 2 * edges.target + (edges.relation & 1), 2 * edges.num_targets
    found = pairs(edges, "source" if name == "source and relation" else "target")
    return found.of_edge, len(found.node)
