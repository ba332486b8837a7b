"""A model that is loaded once and answers by label."""

import logging
import threading
from collections.abc import Iterator
from functools import cached_property

import numpy as np
import pandas as pd
import torch
from tqdm.auto import tqdm

from ..errors import ArgumentError
from ..explanations import Explanation
from ..files import QUERIES, ROLES, Columns, Source, read_table, read_triples
from ..memory import require_memory
from ..models import get_interface
from ..nn.modes import evaluation_mode
from ..prediction import answering, pairs
from ..prediction.answering import AnswerOptions, RankedAnswers
from ..prediction.calibration import Calibration
from ..prediction.explaining import explain_prediction
from ..prediction.known import Ids, KnownFacts
from ..prediction.scoring import Scorer, select_best
from ..prediction.splits import TypedSplits
from ..validation import check_positive
from .context import load_context
from .evaluate import get_calibration
from .lookup import MISSING, LabelLookup, find_usable_rows, read_candidates, read_names, resolve_ids
from .sources import ModelSource

logger = logging.getLogger(__name__)

#: What a row of a result takes, with its labels, and the rows from which that is checked.
_ROW_BYTES, _MIN_CHECKED_ROWS = 200, 100_000


class Predictor:
    """A link prediction model with its graph, names and types. Several threads may call it at once.

    :param source: a saved model's directory, a result of :func:`train` or ``pipeline``, a model, or
        ``"pretrained:ultra-4g"``, which needs a ``graph``
    :param graph: for an inductive model, a file or a DataFrame of triples to answer on, instead of the training graph
    :param add_triples: for an inductive model, triples to add to its graph. Their entities may be new.
    :param names: readable names: a table with ``id`` and ``name``, or a dictionary. A name can be passed instead of its
        label.
    :param types: the entities' types: a table with ``id`` and ``type``, or a dictionary. By default they are a
        ``kind``, ``type`` or ``category`` column of ``names``, or else inferred from the graph.
    :param columns: the head, relation and tail columns of ``graph`` and ``add_triples``
    :param encoding: of every TSV and CSV file that it reads; by default UTF-8
    :param skip_invalid_rows: whether to skip and count the triples that have an empty cell
    :param device: as in :func:`train`
    :raises SavedModelError: if ``source`` is damaged or unsafe

    >>> predictor = pykeen_gnn.Predictor(pykeen_gnn.train("Nations", "Popularity"))
    >>> predictor.predict(head="burma", relation="embassy", top=2)["rank"].tolist()
    [1, 2]
    """

    def __init__(
        self,
        source: ModelSource,
        *,
        graph: Source = None,
        add_triples: Source = None,
        names: Source = None,
        types: Source = None,
        columns: Columns = None,
        encoding: str | None = None,
        skip_invalid_rows: bool = False,
        device: str | None = None,
    ) -> None:
        self._encoding, self._skip_invalid_rows = encoding, skip_invalid_rows
        reading = {"columns": columns, "encoding": encoding, "skip_invalid_rows": skip_invalid_rows}
        readable_names, names_table = read_names(names, encoding)
        self._context = load_context(source, graph, add_triples, readable_names, device, **reading)
        #: The PyKEEN model, in the ids of the graph that it answers on.
        self.model = self._context.model.eval()
        self._lookup = LabelLookup(self._context.dataset.training, readable_names, names_table, types, encoding)
        self._splits = TypedSplits.from_dataset(self._context.dataset, given_types=self._lookup.types)
        known = np.concatenate([self._splits.training, self._splits.validation, self._splits.testing])
        self._has_triples = len(known) > 0
        self._scorer = Scorer(self.model, self._splits.types, KnownFacts(known, self.model.num_entities))
        self._lock = threading.Lock()

    @cached_property
    def _calibration(self) -> Calibration | None:
        return None if self._context.run is None else get_calibration(self._context.run)

    def _get_calibration(self) -> Calibration | None:
        with self._lock:  # a run that has none stored is calibrated once, at the first prediction
            return self._calibration

    def predict(
        self,
        *,
        head: str | None = None,
        relation: str | None = None,
        tail: str | None = None,
        queries: Source = None,
        top: int = 10,
        max_per_entity: int | None = None,
        include_known: bool = False,
        all_candidates: bool = False,
        candidates: Source = None,
        skip_unknown: bool = False,
        columns: Columns = None,
        progress: bool = False,
    ) -> pd.DataFrame:
        """Return the best new answers to a query that has two of ``head``, ``relation`` and ``tail``, or to many.

        With ``relation`` alone, return that relation's best new pairs.

        :param queries: a file, a DataFrame or a list of tuples, in which each row lacks one part or has ``?`` for it
        :param top: the most answers to a query, or the most pairs
        :param max_per_entity: the most pairs that one entity is in
        :param include_known: whether the triples of the model's three splits, or of its ``graph``, may be answers
        :param all_candidates: whether to allow entities of any type, the query's own entity, and the mirror image of a
            symmetric relation's fact
        :param candidates: the labels to choose from, instead of those whose type fits: a list, a file with one in each
            line, or a table with an ``id`` column
        :param skip_unknown: whether to skip and count the queries and candidates with a label that the graph lacks
        :param columns: the head, relation and tail columns of ``queries``
        :param progress: whether to show a progress bar on long work
        :return: a row for each answer, the best first: ``head``, ``relation``, ``tail``, ``score``, ``rank``, and
            ``probability`` if the model has validation triples on this graph. With ``queries`` there is ``query``,
            which counts them from 1, and with names there are ``head_name``, ``relation_name`` and ``tail_name``.
        :raises InputError: if a query is malformed or has an unknown label
        """
        check_positive(top=top, max_per_entity=max_per_entity)
        if not (include_known or self._has_triples):
            raise ArgumentError(
                "This model came without its triples, so known facts cannot be left out. Give `include_known=True`."
            )
        if relation is not None and head is None and tail is None and queries is None:
            if include_known or all_candidates or candidates is not None:
                raise ArgumentError(
                    "A whole relation takes none of `include_known`, `all_candidates` and `candidates`."
                )
            return self._predict_pairs(self._resolve_query(None, relation, None)[0, 1], top, max_per_entity, progress)
        if sum(label is not None for label in (head, relation, tail)) != (2 if queries is None else 0):
            raise ArgumentError("Give two of `head`, `relation` and `tail`, or `relation` alone, or else `queries`.")
        if max_per_entity is not None:
            raise ArgumentError("`max_per_entity` is for a whole relation. Give `relation` alone.")
        if queries is None:
            ids, numbers = self._resolve_query(head, relation, tail), None
        else:
            ids, numbers = self._read_queries(queries, columns, skip_unknown)
        options = AnswerOptions(top, include_known, all_candidates)
        parts = self._iterate_answers(ids, options, candidates, skip_unknown)
        found = _collect_answers(parts, len(ids), progress)
        triples = np.where(ids[found.rows] == MISSING, found.answers[:, None], ids[found.rows])
        extra = {} if numbers is None else {"query": numbers[found.rows]}
        return self._create_result(triples, found.scores, found.ranks, found.probabilities, **extra)

    def _create_result(
        self, triples: Ids, scores: np.ndarray, ranks: Ids, probabilities: np.ndarray, **extra: Ids
    ) -> pd.DataFrame:
        if not len(triples):
            logger.warning("There are no answers: every candidate of a fitting type is a known fact, or not reached.")
        is_target = self._context.is_relation_target[triples[:, 1]]
        if not is_target.all():
            logger.warning("The model was selected and calibrated for its target relations, and not for this one.")
            probabilities = np.where(is_target, probabilities, np.nan)
        calibrated = {} if self._get_calibration() is None else {"probability": probabilities}
        return self._lookup.create_triple_frame(triples, score=scores, rank=ranks, **calibrated, **extra)

    def _predict_pairs(self, relation: int, top: int, max_per_entity: int | None, progress: bool) -> pd.DataFrame:
        role = pairs.select_role(self._scorer, int(relation))
        answer_count, query_count = (len(self._scorer.types.get_candidates(x)) for x in (role, role ^ 1))
        _require_rows(min(top, answer_count * query_count))
        with tqdm(total=query_count, desc="Predicting", unit=" queries", delay=1, disable=not progress) as bar:
            found = pairs.find_best_pairs(
                self._scorer,
                self._get_calibration(),
                role,
                top=top,
                max_per_entity=max_per_entity,
                report_progress=bar.update,
            )
        triples = np.insert(found.pairs[:, :: -1 if role % 2 else 1], 1, relation, axis=1)
        return self._create_result(triples, found.scores, np.arange(1, len(triples) + 1), found.values)

    def _iterate_answers(
        self, ids: Ids, options: AnswerOptions, candidates: Source, skip_unknown: bool
    ) -> Iterator[tuple[int, RankedAnswers]]:
        """Yield the answers of queries that share their missing part and relation, with their rows in ``ids``."""
        missing = (ids == MISSING).argmax(axis=1)
        roles = np.where(missing == 1, -1, 2 * ids[:, 1] + (missing == 0))
        pools: dict[bool, Ids] = {}
        for role in sorted(set(roles.tolist())):
            rows, labels = (roles == role).nonzero()[0], self._lookup.get_labels("relation" if role < 0 else "tail")
            if candidates is not None and (role < 0) not in pools:
                pools[role < 0] = np.unique(read_candidates(candidates, labels, self._encoding, skip_unknown))
            options = options._replace(candidates=pools.get(role < 0))
            _require_rows(len(ids) * min(options.top, len(pools.get(role < 0, labels.texts))))
            if role < 0:
                relations = self._context.is_relation_trained.nonzero()[0]
                if options.candidates is not None:
                    relations = np.intersect1d(relations, options.candidates)
                parts = answering.iterate_best_relations(self._scorer, ids[rows, ::2], relations, options)
            else:
                sources = ids[rows, 2 * (role % 2)]
                parts = answering.iterate_best_entities(self._scorer, self._get_calibration(), role, sources, options)
            yield from ((count, found._replace(rows=rows[found.rows])) for count, found in parts)

    def _resolve_query(self, *labels: str | None) -> Ids:
        """Return the ids of a head, a relation and a tail, shape (1, 3). Each must have been trained."""
        named = zip(ROLES, labels, strict=True)
        ids = np.array([[MISSING if x is None else self._lookup.get_labels(role).id(str(x)) for role, x in named]])
        if problem := self._describe_untrained(ids):
            raise ArgumentError(problem)
        return ids

    def _read_queries(self, queries: Source, columns: Columns, skip_unknown: bool) -> tuple[Ids, Ids]:
        """Return the ids of the queries that can be answered, and their numbers from 1."""
        table = read_table(queries, QUERIES, columns=columns, encoding=self._encoding)
        if not len(table):
            raise ArgumentError(f"{table.name} holds no queries.")
        ids = np.full((len(table), 3), MISSING)
        for role in table.columns:
            labels = self._lookup.get_labels(role)
            ids[:, ROLES.index(role)] = resolve_ids(table, role, labels, blanks=True, skip_unknown=skip_unknown)
        if len(invalid_rows := ((ids == MISSING).sum(axis=1) != 1).nonzero()[0]):
            location = table.describe_row(int(invalid_rows[0]))
            raise ArgumentError(f"{location}: a query lacks exactly one part. Leave it empty, or write ?.")
        rows = find_usable_rows(table, ids).nonzero()[0]
        if problem := self._describe_untrained(ids[rows]):
            is_untrained = self._find_untrained(ids[rows]).any(axis=1)
            if is_untrained.all() and not skip_unknown:
                raise ArgumentError(problem)
            logger.warning("%d queries get no answers. %s", is_untrained.sum(), problem)
            rows = rows[~is_untrained]
        return ids[rows], rows + 1

    def _find_untrained(self, triples: Ids) -> np.ndarray:
        """Return a mask of the shape of ``triples``: the ids that the model has not seen. ``MISSING`` is none."""
        is_trained = np.empty(triples.shape, bool)
        is_trained[:, ::2] = self._scorer.types.is_trained[triples[:, ::2]]
        is_trained[:, 1] = self._context.is_relation_trained[triples[:, 1]]
        return ~is_trained & (triples != MISSING)

    def _describe_untrained(self, triples: Ids) -> str:
        """Name the first label in ``triples`` that the model has not seen, or return an empty string."""
        for row, column in zip(*self._find_untrained(triples).nonzero(), strict=True):
            label = self._lookup.get_labels(ROLES[column]).label(triples[row, column])
            if ROLES[column] == "relation" and not self._context.is_relation_target[triples[row, column]]:
                return f"{label!r} is not among the model's `target_relations`. Train again with it."
            return f"{label!r} occurs in no training triple. Train on triples that have it, or pass a `graph`."
        return ""

    def score(
        self, triples: Source, *, columns: Columns = None, skip_unknown: bool = False, progress: bool = False
    ) -> pd.DataFrame:
        """Return the score of each triple of a file or a DataFrame, row for row, as an answer to its tail query.

        :param columns: its head, relation and tail columns
        :param skip_unknown: whether to skip and count the triples with a label that the graph lacks
        :param progress: whether to show a progress bar on long work
        :return: ``head``, ``relation``, ``tail``, ``score``, and ``known``, which says whether the model's splits state
            the triple. For AdaProp, ``reached`` says whether the query reached the tail. The score is NaN where a
            label occurs in no training triple.
        """
        table = read_triples(
            triples, columns=columns, encoding=self._encoding, skip_invalid_rows=self._skip_invalid_rows
        )
        for note in table.notes:
            logger.warning("%s", note)
        by_role = [resolve_ids(table, role, self._lookup.get_labels(role), skip_unknown=skip_unknown) for role in ROLES]
        ids = np.stack(by_role, axis=1)
        ids = ids[find_usable_rows(table, ids)]
        scores, is_known = np.empty(len(ids), np.float32), np.zeros(len(ids), bool)
        order = np.lexsort(ids[:, :2].T)  # an inductive model answers a batch's equal queries at once
        starts = range(0, len(ids), answering.TRIPLES_PER_BATCH)
        for start in tqdm(starts, desc="Scoring", unit=" batches", delay=1, disable=not progress):
            rows = order[start : start + answering.TRIPLES_PER_BATCH]
            scores[rows] = answering.score_triples(self._scorer, ids[rows])
            for relation in np.unique(ids[rows, 1]).tolist():
                own = rows[ids[rows, 1] == relation]
                is_known[own] = answering.find_known_rows(
                    self._scorer, 2 * relation, *ids[own, ::2].T, with_mirrors=False
                )
        result_columns = {"score": scores, "known": is_known}
        if (unreached_score := get_interface(self.model).get_unreached_score()) is not None:
            result_columns["reached"] = scores != unreached_score
        if (is_untrained := self._find_untrained(ids).any(axis=1)).any():
            logger.warning("%d triples get no score. %s", is_untrained.sum(), self._describe_untrained(ids))
            scores[is_untrained] = np.nan
        return self._lookup.create_triple_frame(ids, **result_columns)

    def explain(self, *, head: str, relation: str, tail: str, side: str = "tail", top: int = 5) -> Explanation:
        """Return the strongest paths from a query's entity to an answer, with its score and its predicted rank.

        AdaProp, NBFNet and ULTRA rank paths by their own computation. For any other model they are evidence from the
        training graph. With names, the explanation shows them instead of labels.

        :param side: which end of the triple is the answer: ``tail`` or ``head``
        :param top: the most paths
        :return: the paths, which ``print`` lists and ``draw`` draws
        """
        triple, lookup = self._resolve_query(head, relation, tail)[0].tolist(), self._lookup
        labels = (lookup.entities, lookup.relations)
        explanation = explain_prediction(self._scorer, self._splits.training, labels, triple, side, top)
        if lookup.has_names:
            return explanation.renamed(lookup.entities.get_unique_name, lookup.relations.get_unique_name)
        return explanation

    @cached_property
    def _unit_embeddings(self) -> np.ndarray:
        with torch.no_grad(), evaluation_mode(self.model):
            embeddings = get_interface(self.model).get_embeddings()["entities"]
            return torch.nn.functional.normalize(embeddings.float(), dim=1).cpu().numpy()

    def similar(self, entity: str, *, top: int = 10, all_candidates: bool = False) -> pd.DataFrame:
        """Return the entities of the same type whose embeddings have the largest cosine with that of ``entity``.

        :param top: the most entities
        :param all_candidates: whether to allow entities of any type
        :return: ``entity``, ``similarity``, ``rank``, and with names ``entity_name``
        :raises InputError: if the model has no embeddings for entities, or the label is unknown
        """
        check_positive(top=top)
        own, types = int(self._resolve_query(entity, None, None)[0, 0]), self._scorer.types
        peers = np.setdiff1d(types.trained if all_candidates else types.get_peers(own), [own])
        similarities = (self._unit_embeddings @ self._unit_embeddings[own])[peers]
        _, columns, ranks = select_best(similarities[None], top)
        return self._lookup.create_frame({"entity": peers[columns]}, similarity=similarities[columns], rank=ranks)


def _require_rows(row_count: int) -> None:
    if row_count >= _MIN_CHECKED_ROWS:
        require_memory(
            _ROW_BYTES * row_count, f"A table of {row_count:,} answers", "Lower `top`, or ask fewer queries."
        )


def _collect_answers(parts: Iterator[tuple[int, RankedAnswers]], query_count: int, progress: bool) -> RankedAnswers:
    """Return all answers in the order of their queries."""
    if query_count == 1:
        return next(parts)[1]
    no_ids = np.empty(0, np.int64)
    collected = [RankedAnswers(no_ids, no_ids, np.empty(0, np.float32), no_ids, np.empty(0))]
    with tqdm(total=query_count, desc="Predicting", unit=" queries", delay=1, disable=not progress) as bar:
        for count, found in parts:
            collected.append(found)
            bar.update(count)
    columns = [np.concatenate(values) for values in zip(*collected, strict=True)]
    order = columns[0].argsort(kind="stable")
    return RankedAnswers(*(column[order] for column in columns))
