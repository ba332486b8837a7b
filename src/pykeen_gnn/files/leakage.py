"""Triples that state the same fact through symmetric, inverse or duplicate relations.

Each triple is an unordered entity pair and an *edge type*, ``3 * relation + orientation``. Two edge types are *linked*
if their relations are duplicates and their orientations are equal, or inverses and their orientations are opposite.
A symmetric relation is its own inverse.
"""

import numpy as np
from numpy.typing import NDArray
lazy import scipy.sparse

from .sorted_keys import is_member, sort_unique

Triples = NDArray[np.int64]

#: The fraction of one relation's entity pairs that another must repeat or mirror.
MIN_OVERLAP_FRACTION = 0.8
#: A smaller overlap is treated as coincidence: one triple always overlaps in 0 % or 100 % of its pairs.
MIN_OVERLAP_COUNT = 3
_FORWARD, _BACKWARD, _SELF_LOOP = range(3)


def count_leaked_triples(training: Triples, held_out: Triples) -> int:
    """Count the distinct held-out triples that training contains, directly or through a linked relation.

    Both arrays have shape (n, 3), and may be unsorted, empty or contain duplicates. Links are detected on their union.
    """
    if not len(training) or not len(held_out):
        return 0
    type_count = 3 * (int(max(training[:, 1].max(), held_out[:, 1].max())) + 1)
    training_keys, held_out_keys = (sort_unique(_encode_triples(part, type_count)) for part in (training, held_out))
    is_leaked = is_member(held_out_keys, training_keys)
    held_out_keys = held_out_keys[~is_leaked]
    held_out_types = held_out_keys % type_count
    starts = training_keys.searchsorted(held_out_keys - held_out_types)
    stops = training_keys.searchsorted(held_out_keys - held_out_types + type_count)
    leaked_count = int(is_leaked.sum())
    if not len(rows := (starts < stops).nonzero()[0]):
        return leaked_count
    union_keys = np.insert(training_keys, training_keys.searchsorted(held_out_keys), held_out_keys)
    links = _find_links(union_keys, type_count)
    # Each iteration compares every remaining row with the next training triple on its entity pair.
    while len(rows) and len(links):
        is_linked = is_member(held_out_types[rows] * type_count + training_keys[starts[rows]] % type_count, links)
        leaked_count += int(is_linked.sum())
        starts[rows] += 1
        rows = rows[~is_linked & (starts[rows] < stops[rows])]
    return leaked_count


def group_linked_triples(triples: Triples) -> tuple[NDArray[np.intp], NDArray[np.intp]] | None:
    """Group distinct triples that share an entity pair and whose edge types are linked, transitively.

    Return ``rows`` and ``offsets``, where group ``i`` is ``rows[offsets[i]:offsets[i + 1]]`` in ascending order, or
    ``None`` if no relations are linked.
    """
    type_count = 3 * (int(triples[:, 1].max()) + 1)
    keys = _encode_triples(triples, type_count)
    if not len(links := _find_links(np.sort(keys), type_count)):
        return None
    keys += (_label_components(links, type_count) - np.arange(type_count))[keys % type_count]
    rows = keys.argsort(kind="stable")
    keys = keys[rows]
    return rows, np.concatenate([[True], keys[1:] != keys[:-1], [True]]).nonzero()[0]


def _encode_triples(triples: Triples, type_count: int) -> NDArray[np.int64]:
    """Return ``pair_index * type_count + edge_type``. The triangular pair index keeps it below 2^63."""
    heads, relations, tails = triples.T
    keys = np.maximum(heads, tails, dtype=np.int64)
    keys *= keys + 1
    keys >>= 1
    keys += np.minimum(heads, tails)
    keys *= type_count // 3
    keys += relations
    keys *= 3
    keys += (heads > tails) * np.int8(_BACKWARD) + (heads == tails) * np.int8(_SELF_LOOP)
    return keys


def _find_links(sorted_keys: NDArray[np.int64], type_count: int) -> NDArray[np.int64]:
    """Return the sorted keys ``a * type_count + b`` of the linked edge types, in both orders."""
    pairs, types = np.divmod(sorted_keys, type_count)
    is_boundary = np.concatenate([[True], pairs[1:] != pairs[:-1], [True]])
    del pairs
    is_shared = ~(is_boundary[:-1] & is_boundary[1:])
    sizes = np.bincount(types, minlength=type_count).reshape(-1, 3)
    types = types[is_shared]
    shared_sizes = np.bincount(types, minlength=type_count).reshape(-1, 3)
    # A self-loop is its own mirror image, so it is evidence for duplicates only.
    totals = sizes.sum(axis=1)
    non_loop_totals = sizes[:, :_SELF_LOOP].sum(axis=1)
    if not (
        _is_sufficient(shared_sizes.sum(axis=1), totals).any()
        or _is_sufficient(shared_sizes[:, :_SELF_LOOP].sum(axis=1), non_loop_totals).any()
    ):
        return np.empty(0, np.int64)

    offsets = np.append(is_boundary[:-1][is_shared], True).nonzero()[0]
    incidence = scipy.sparse.csr_array((np.ones(len(types), np.int32), types, offsets), (len(offsets) - 1, type_count))
    cooccurrence = (incidence.T @ incidence).tocsr()
    equal = [(_FORWARD, _FORWARD), (_BACKWARD, _BACKWARD), (_SELF_LOOP, _SELF_LOOP)]
    opposite = [(_FORWARD, _BACKWARD), (_BACKWARD, _FORWARD)]
    links = []
    for orientations, relation_sizes in ((equal, totals), (opposite, non_loop_totals)):
        blocks = [cooccurrence[i::3, j::3] for i, j in orientations]
        overlap = sum(blocks[1:], blocks[0]).tocoo()
        is_linked = _is_sufficient(overlap.data, np.minimum(relation_sizes[overlap.row], relation_sizes[overlap.col]))
        first, second = (3 * index[is_linked].astype(np.int64) for index in (overlap.row, overlap.col))
        for i, j in {*orientations, (_SELF_LOOP, _SELF_LOOP)}:
            links.append(((first + i) * type_count + second + j)[first + i != second + j])
    return np.unique(np.concatenate(links))


def _is_sufficient(overlap_counts: NDArray[np.int64], sizes: NDArray[np.int64]) -> NDArray[np.bool_]:
    return (overlap_counts >= MIN_OVERLAP_COUNT) & (overlap_counts / np.maximum(sizes, 1) >= MIN_OVERLAP_FRACTION)


def _label_components(links: NDArray[np.int64], type_count: int) -> NDArray[np.int64]:
    """Return the smallest edge type in each edge type's connected component."""
    first, second = np.divmod(links, type_count)
    labels = np.arange(type_count)
    while (labels[first] != labels[second]).any():
        np.minimum.at(labels, first, labels[second])
        labels = labels[labels]
    return labels
