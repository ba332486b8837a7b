"""From a user's graph and tables to an entity classification task."""

import logging
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch

from ..errors import DataError
from ..files import Source, Table
from ..files.features import MISSING_VALUES, find_entity, format_examples, read_entity_features
from ..files.graphs import describe_similar_labels
from ..files.labelled import BENCHMARKS, LabelledGraph, get_local_name
from ..labels import Labels
from .entity_task import EntityTask, Labelled
from .fitting import split_stratified
from .leaks import encodes_class, find_leaking_relations

logger = logging.getLogger(__name__)

#: The fraction of one table of labels that is tested on.
_TEST_FRACTION = 0.2
#: ``None`` is a common name for a real class.
_MISSING_CLASSES = frozenset(MISSING_VALUES) - {"None"}


class EntityData(NamedTuple):
    """A task, its labels, and what was found on the way."""

    task: EntityTask
    labels: dict[str, list[str]]
    findings: dict[str, Any]


def create_entity_data(
    read: LabelledGraph,
    drop: Sequence[str],
    features: Source,
    encoding: str | None,
    split_seed: int,
    keep: Sequence[str] = (),
) -> EntityData:
    """Match the tables' labels to the graph, hold out test labels if there are none, and drop relations.

    The relations in ``drop`` are removed, and so are those that leak the class unless they are in ``keep``.
    """
    (triples,), entities, relations = read.graph.parts, read.graph.entities, read.graph.relations
    requested, protected = _select_relations(relations, drop, keep, read.benchmark)
    ids = {label: i for i, label in enumerate(entities)}
    parts, classes, missing = _match_labels(read.tables, ids)
    if len(parts) == 1:
        parts = [
            parts[0].take(positions) for positions in split_stratified(parts[0].classes, _TEST_FRACTION, split_seed)
        ]
    if len(parts[0].classes.unique()) < 2 or not len(parts[1].classes):
        raise DataError("The labels need two classes to train on, and enough entities of one class to test on.")
    every = Labelled(*map(torch.cat, zip(*parts, strict=True)))
    leaks = sorted(set(find_leaking_relations(triples, every.entities.numpy(), every.classes.numpy())) - requested)
    dropped = sorted(_drop_leaking_relations(relations, leaks, requested, protected))
    kept = np.setdiff1d(np.arange(len(relations)), dropped)
    if dropped:
        triples = triples[~np.isin(triples[:, 1], dropped)]
        triples[:, 1] = kept.searchsorted(triples[:, 1])
    values = None if features is None else torch.from_numpy(_build_features(features, ids, every, encoding))
    findings = {
        "dropped_relations": [relations[i] for i in dropped],
        "leaking_relations": [relations[i] for i in leaks],
        "missing_entities": missing,
    }
    return EntityData(
        EntityTask(torch.from_numpy(triples), (len(entities), len(kept), len(classes)), parts[0], parts[1], values),
        {"entities": entities, "relations": [relations[i] for i in kept], "classes": classes},
        findings,
    )


def _select_relations(
    relations: list[str], drop: Sequence[str], keep: Sequence[str], benchmark: str | None
) -> tuple[set[int], set[int]]:
    """Return the ids of the relations to drop and to keep, given by label or by the last part of an IRI."""
    names = {label: get_local_name(label) for label in relations}
    labels = Labels("relation", {label: i for i, label in enumerate(relations)}, len(relations), names)
    dropped = set(map(labels.id, drop))
    protected = set(map(labels.id, keep))
    if conflicts := dropped & protected:
        raise DataError(f"The relation {relations[min(conflicts)]!r} is in both `drop_relations` and `keep_relations`.")
    if benchmark is not None:
        dropped |= {labels.id(x) for x in relations if names[x] in BENCHMARKS[benchmark].leaks} - protected
    if len(dropped) == len(relations):
        raise DataError("`drop_relations` leaves no relation.")
    return dropped, protected


def _drop_leaking_relations(relations: list[str], leaks: list[int], dropped: set[int], protected: set[int]) -> set[int]:
    """Return ``dropped`` with the ``leaks`` that are not ``protected``, unless that would leave an empty graph."""
    extended = dropped | (set(leaks) - protected)
    if len(extended) == len(relations):
        names = ", ".join(repr(relations[i]) for i in leaks)
        logger.warning("Every relation (%s) determines the class, so the accuracy measures only that lookup.", names)
        return dropped
    for i in leaks:
        outcome = "is kept as requested" if i in protected else "is dropped. Give `keep_relations` to use it"
        logger.warning("The relation %r leaks the class, and %s.", relations[i], outcome)
    return extended


def _read_class_rows(table: Table) -> list[tuple[str, str]]:
    """Return each row's entity and class. A missing value such as ``NA`` becomes an empty class."""
    rows = table.rows().tolist()
    if counts := Counter(label for _, label in rows if label and label in _MISSING_CLASSES):
        message = "%s: %d entities have the missing value %s as their class, and count as unlabelled."
        logger.warning(message, table.name, counts.total(), format_examples(list(counts)))
    return [(entity, "" if label in counts else label) for entity, label in rows]


def _match_labels(tables: Sequence[Table], ids: dict[str, int]) -> tuple[list[Labelled], list[str], list[str]]:
    """Return each table's entities and classes by id, the classes, and the entities that the graph lacks."""
    rows = [_read_class_rows(table) for table in tables]
    counts = Counter(label for part in rows for _, label in part)
    # Some exports write the class 1 as 1.0, and two tables need not agree.
    wholes = {label: found[1] for label in counts if (found := re.fullmatch(r"(-?\d+)\.0+", label))}
    same = {label: whole for label, whole in wholes.items() if whole in counts or len(tables) > 1}
    seen: dict[int, tuple[str, int]] = {}
    missing = []
    for number, (table, part) in enumerate(zip(tables, rows, strict=True)):
        for row, (entity, label) in enumerate(part):
            if (i := find_entity(entity, ids)) is None:
                is_header = row == 0 and not table.header and counts[label] == 1
                missing += [] if is_header or not label else [entity]
            elif label and (before := seen.setdefault(i, (same.get(label, label), number))) != (
                same.get(label, label),
                number,
            ):
                problem = "is a training entity too" if before[1] != number else f"already has the class {before[0]!r}"
                raise DataError(f"{table.describe_row(row)}: {entity!r} {problem}.")
    if missing:
        listed = format_examples(missing)
        if not seen:
            raise DataError(f"The graph has none of the labelled entities: {listed}. Are the columns the right ones?")
        logger.warning("The graph lacks %d labelled entities, which are left out: %s.", len(missing), listed)
    classes = {label: i for i, label in enumerate(sorted({label for label, _ in seen.values()}))}
    for note in describe_similar_labels("classes", list(classes)) if classes else ():
        logger.warning("%s", note)
    numbered = torch.tensor([(i, classes[label], number) for i, (label, number) in sorted(seen.items())]).view(-1, 3)
    return [Labelled(*numbered[numbered[:, 2] == i, :2].T.long()) for i in range(len(tables))], list(classes), missing


def _build_features(source: Source, ids: dict[str, int], labelled: Labelled, encoding: str | None) -> np.ndarray:
    """Return standardised features, apart from the class."""
    table, values, rows, features, _ = read_entity_features(source, ids, encoding)
    classes = np.full(len(ids) + 1, -1)  # the last is for the rows that the graph lacks
    classes[labelled.entities.numpy()] = labelled.classes.numpy()
    for i, name in enumerate(list(table.columns)[1:]):
        if encodes_class(values[:, i], classes[rows]):
            logger.warning("%s: the %s states the class, so it is left out.", table.name, name)
            features[:, i] = 0
    return features
