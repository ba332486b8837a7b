"""Short paths between two entities, ranked by how often their relations imply another in the graph."""

from collections import defaultdict
from functools import cache
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from torch import Tensor
lazy from scipy import sparse

from ..graph import add_inverse_edges
from .search import TraversedEdge

#: For each length, the most sequences of relations that are assessed, and the most paths that are examined for them.
_MAX_RULES, _MAX_PATHS = 100, 20_000
#: A sequence is assessed on a random sample of its starting entities that has about this many walks.
_MAX_WALKS = 500_000
#: This many unlinked pairs are added to each count, so that a coincidence does not rank first.
_PRIOR_PAIRS = 5

type Hops = tuple[tuple[int, int, int], ...]


class Evidence(NamedTuple):
    """A path, and the confidence and the support of its sequence of relations."""

    edges: tuple[TraversedEdge, ...]
    confidence: float
    support: int


def find_evidence(triples: Tensor, entity_count: int, source: int, relation: int, answer: int) -> list[Evidence]:
    """Return paths of at most three edges from ``source`` to ``answer`` that imply a directed ``relation``.

    The best path of each sequence of relations comes first, by falling confidence. Among one sequence's paths, those
    through entities of low degree are the best. The triple itself is no evidence, and neither are self-loops.
    """
    edges = add_inverse_edges(triples[triples[:, 0] != triples[:, 2]].cpu()).numpy()

    @cache
    def get_matrix(kind: int) -> Any:
        rows, _, columns = edges[edges[:, 1] == kind].T
        matrix = sparse.csr_array((np.ones(len(rows), bool), (rows, columns)), shape=(entity_count, entity_count))
        return matrix.astype(np.int64)

    ranked = []
    for kinds, paths in _group_paths(edges, entity_count, source, answer).items():
        if kinds != (relation,):
            support, pair_count = _count_pairs([get_matrix(kind) for kind in kinds], get_matrix(relation))
            confidence = support / (pair_count + _PRIOR_PAIRS)
            ranked += [(index, -confidence, hops, support) for index, hops in enumerate(paths) if support]
    return [
        Evidence(tuple(TraversedEdge(*hop, layer, None) for layer, hop in enumerate(hops, start=1)), -negated, support)
        for _, negated, hops, support in sorted(ranked)
    ]


def _group_paths(edges: np.ndarray, entity_count: int, source: int, answer: int) -> dict[tuple[int, ...], list[Hops]]:
    """Return the paths that repeat no entity, by their sequence of relations."""
    degrees = np.bincount(edges[:, 0], minlength=entity_count).astype(float)
    first: dict[int, list[tuple[int, int, int]]] = defaultdict(list)
    last: dict[int, list[tuple[int, int, int]]] = defaultdict(list)
    for hops, end, own_column in ((first, source, 0), (last, answer, 2)):
        for u, kind, v in np.unique(edges[edges[:, own_column] == end], axis=0).tolist():
            hops[v if own_column == 0 else u].append((u, kind, v))
    starts, ends = (np.setdiff1d(list(hops), [source, answer]).astype(np.int64) for hops in (first, last))
    shared = np.intersect1d(starts, ends)
    bridges = np.unique(edges[np.isin(edges[:, 0], starts) & np.isin(edges[:, 2], ends)], axis=0)
    bridges = bridges[(degrees[bridges[:, 0]] * degrees[bridges[:, 2]]).argsort(kind="stable")[:_MAX_PATHS]]
    by_length = (
        ((hop,) for hop in first[answer]),
        ((a, b) for v in shared[degrees[shared].argsort(kind="stable")].tolist() for a in first[v] for b in last[v]),
        ((a, (u, kind, v), b) for u, kind, v in bridges.tolist() for a in first[u] for b in last[v]),
    )
    groups: dict[tuple[int, ...], list[Hops]] = {}
    for paths in by_length if source != answer else ():
        limit = len(groups) + _MAX_RULES
        for path in islice(paths, _MAX_PATHS):
            if (kinds := tuple(hop[1] for hop in path)) in groups or len(groups) < limit:
                groups.setdefault(kinds, []).append(path)
    return groups


def _count_pairs(matrices: list[Any], implied: Any) -> tuple[int, int]:
    """Return how many of the pairs that a sequence of relations joins have the ``implied`` one, and their number."""
    walk_counts = np.ones(implied.shape[0])
    for matrix in reversed(matrices):
        walk_counts = matrix @ walk_counts
    starts = np.random.default_rng(0).permutation(walk_counts.nonzero()[0])
    starts = starts[: walk_counts[starts].cumsum().searchsorted(_MAX_WALKS) + 1]
    first = walks = matrices[0][starts]
    for matrix in matrices[1:]:
        walks = walks @ matrix
    if len(matrices) == 3:  # subtract the walks that return to their start or pass their end, by inclusion-exclusion
        _, middle, last = matrices
        returning = first.multiply(middle.T.tocsr()[starts])
        walks = walks - last[starts].multiply(returning.sum(axis=1)[:, None])
        walks = walks - first.multiply(middle.multiply(last.T).sum(axis=1)[None]) + returning.multiply(last[starts])
    rows, columns = walks.nonzero()
    is_distinct = starts[rows] != columns
    return int(implied[starts[rows], columns][is_distinct].sum()) if len(rows) else 0, int(is_distinct.sum())
