"""Scoring the queries of one role, in batches."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from pykeen.models import Model

from ..errors import ArgumentError
from ..files.sorted_keys import find_sorted
from ..models import get_interface
from .known import Ids, KnownFacts
from .types import EntityTypes

type Scores = NDArray[np.float32]

#: Above this fraction of the entities, scoring all is faster than gathering some.
_GATHER_FRACTION = 0.25
_MAX_BATCH_SIZE = 4096


class ScoredQueries(NamedTuple):
    """A batch of queries of one role. A score of -inf marks an entity that is no answer."""

    #: Shape (B,), the queries' entities.
    sources: Ids
    #: Shape (k,), sorted.
    entities: Ids
    #: Shape (B, k), for the entities that a query reaches.
    raw_scores: Scores
    #: Shape (B, k), for the default candidates: of a fitting type, no known fact, and not an impossible self-loop.
    scores: Scores
    #: Shape (B,), the logarithm of the sum of the exponentials of ``scores``.
    normalizers: Scores
    #: Shape (B,), each query's number of known answers.
    degrees: Ids


class Scorer(NamedTuple):
    """A model, with the types and the facts that determine its candidates."""

    model: Model
    types: EntityTypes
    known: KnownFacts

    def iterate_batches(self, role: int, sources: Ids, *, all_entities: bool = False) -> Iterator[ScoredQueries]:
        """Score queries against the entities whose type fits, or against all that were trained."""
        fitting, facts = self.types.get_candidates(role), self.known.get_role(role)
        entities = self.types.trained if all_entities else fitting
        is_gathered = len(entities) < _GATHER_FRACTION * self.model.num_entities
        size = min(get_interface(self.model).get_batch_size(len(entities) if is_gathered else None), _MAX_BATCH_SIZE)
        for start in range(0, len(sources), size):
            batch = sources[start : start + size]
            raw_scores = self._compute_scores(role, batch, entities, is_gathered)
            scores = raw_scores.copy()
            if len(fitting) < len(entities):
                scores[:, ~find_sorted(fitting, entities)[1]] = -np.inf
            rows, answers = facts.find_answers(batch)
            degrees = np.bincount(rows, minlength=len(batch))
            exclude_entities(scores, entities, rows, answers)
            if not facts.has_self_loops:
                exclude_entities(scores, entities, np.arange(len(batch)), batch)
            normalizers = torch.from_numpy(scores).logsumexp(dim=1).numpy()
            if np.isnan(normalizers).any():
                raise ArgumentError("The model's scores are not numbers. Train it again with a lower learning rate.")
            yield ScoredQueries(batch, entities, raw_scores, scores, normalizers, degrees)

    def _compute_scores(self, role: int, sources: Ids, entities: Ids, is_gathered: bool) -> Scores:
        interface = get_interface(self.model)
        triples = np.empty((len(sources), 3), np.int64)
        triples[:, 0], triples[:, 1], triples[:, 2] = sources, role // 2, sources
        ids = torch.from_numpy(entities) if is_gathered else None
        with torch.no_grad():
            scores = interface.predict_entities(torch.from_numpy(triples), "head" if role % 2 else "tail", ids)
        array = scores.float().cpu().numpy()
        array = array if array.shape[1] == len(entities) else array.take(entities, axis=1)
        if (unreached_score := interface.get_unreached_score()) is not None:
            array[array == unreached_score] = -np.inf
        return array


def exclude_entities(scores: Scores, entities: Ids, rows: Ids, excluded: Ids) -> None:
    """Write -inf to each of ``rows``, in the column of its ``excluded`` entity if ``entities`` has that."""
    columns, is_present = find_sorted(entities, excluded)
    scores[rows[is_present], columns[is_present]] = -np.inf


def select_best(scores: Scores, top: int) -> tuple[Ids, Ids, Ids]:
    """Return the row, column and rank of each row's ``top`` finite scores, sorted. Ties go to the lower column."""
    thresholds: Any = np.finfo(scores.dtype).min
    if top < scores.shape[1]:
        thresholds = np.maximum(np.partition(scores, -top, axis=1)[:, -top, None], thresholds)
    rows, columns = np.divmod(np.flatnonzero(scores >= thresholds), scores.shape[1])
    order = np.lexsort((-scores[rows, columns], rows))
    ranks = np.arange(1, len(rows) + 1) - rows.searchsorted(rows)
    is_kept = ranks <= top
    return rows[is_kept], columns[order[is_kept]], ranks[is_kept]


def iterate_roles(triples: Ids) -> Iterator[tuple[int, Ids, Ids]]:
    """Yield each role of ``triples``, with the rows that have its relation and their (source, answer) pairs."""
    for relation in np.unique(triples[:, 1]).tolist():
        rows = np.flatnonzero(triples[:, 1] == relation)
        yield 2 * relation, rows, triples[rows, ::2]
        yield 2 * relation + 1, rows, triples[rows, ::-2]
