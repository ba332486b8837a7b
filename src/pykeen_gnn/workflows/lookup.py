"""Between users' tables of labels and a graph's ids."""

import logging
import os
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from pykeen.triples import CoreTriplesFactory

from ..errors import ArgumentError, DataError
from ..files import ENTITIES, NAMES, ROLES, Source, Table, read_table
from ..files.features import MISSING_VALUES
from ..files.graphs import describe_similar_labels
from ..files.schemas import TYPES
from ..labels import Labels
from ..prediction.known import Ids
from ..storage.run import get_labels

logger = logging.getLogger(__name__)

#: The id of a query's missing part, and of a label that the graph lacks.
MISSING, UNKNOWN = -1, -2


def read_names(names: Source, encoding: str | None) -> tuple[dict[str, str] | None, Table | None]:
    """Return readable names by label, and their table unless they are a dictionary already."""
    if names is None or isinstance(names, dict):
        return names, None
    table = read_table(names, NAMES, encoding=encoding)
    pairs = zip(table.columns["label"].to_pylist(), table.columns["name"].to_pylist(), strict=True)
    return {label: name for label, name in pairs if name}, table


def resolve_ids(table: Table, role: str, labels: Labels, *, blanks: bool = False, skip_unknown: bool = False) -> Ids:
    """Return a column's ids.

    :param blanks: whether an empty cell or a ``?`` is :data:`MISSING`
    :param skip_unknown: whether a label that the graph lacks is :data:`UNKNOWN`, or else an error
    """
    codes, distinct = pd.factorize(table.columns[role].to_numpy())
    ids = np.empty(len(distinct), np.int64)
    for code, label in enumerate(distinct):
        if blanks and label in ("", "?") and label not in labels.ids:
            ids[code] = MISSING
        elif skip_unknown and label not in labels:
            ids[code] = UNKNOWN
        else:
            try:
                ids[code] = labels.id(label)
            except DataError as error:
                advice = "" if label in labels else " Give `skip_unknown=True` to skip such rows."
                raise DataError(f"{table.describe_row(int((codes == code).argmax()))}: {error}{advice}") from None
    return ids[codes]


def find_usable_rows(table: Table, ids: Ids) -> np.ndarray:
    """Return which rows of ``ids`` have no :data:`UNKNOWN`, and log the number of the others."""
    is_usable = (ids.reshape(len(ids), -1) != UNKNOWN).all(axis=1)
    if not is_usable.all():
        location = table.describe_row(int(is_usable.argmin()))
        logger.warning("%d rows with an unknown label were skipped. The first is %s.", (~is_usable).sum(), location)
    return is_usable


def read_candidates(candidates: Source, labels: Labels, encoding: str | None, skip_unknown: bool) -> Ids:
    """Return the ids in a list, a file with a label in each line, or a table with an ``id`` column."""
    if isinstance(candidates, str | os.PathLike | pd.DataFrame):
        table = read_table(candidates, ENTITIES, encoding=encoding)
    else:
        table = Table.from_rows("candidates", ["label"], [str(label) for label in candidates])
    ids = resolve_ids(table, "label", labels, skip_unknown=skip_unknown)
    ids = ids[find_usable_rows(table, ids)] if len(ids) else ids
    # What looks like the header of a plain list may be a label.
    if table.lines is not None and (first := table.header.get("label")) in labels.ids:
        ids = np.insert(ids, 0, labels.ids[first])
    if not len(ids):
        raise ArgumentError(f"{table.name} holds no candidates that the graph has.")
    return ids


class LabelLookup:
    """A graph's labels, with any readable names and types.

    :param factory: has the labels
    :param names: readable names by label
    :param table: their table, from :func:`read_names`
    :param types: a table with ``id`` and ``type``, or a dictionary. By default a column of ``table`` may have them.
    :param encoding: of ``types``
    """

    def __init__(
        self,
        factory: CoreTriplesFactory,
        names: dict[str, str] | None,
        table: Table | None,
        types: Source,
        encoding: str | None,
    ) -> None:
        self.has_names = names is not None
        self.entities, self.relations = get_labels(factory, names)
        if names is not None and not any(label in self.entities.ids or label in self.relations.ids for label in names):
            raise DataError("`names` has none of the graph's labels in its id column.")
        if isinstance(types, Mapping):
            table = Table.from_rows("types", ["label", "type"], [(str(key), str(x)) for key, x in types.items()])
        elif types is not None:
            table = read_table(types, TYPES, encoding=encoding)
        #: Shape (n, 2): an entity and a type id; or ``None``.
        self.types = None if table is None or "type" not in table.columns else self._number_types(table)
        if types is not None and self.types is None:
            raise DataError("`types` has none of the graph's entities in its id column.")

    def _number_types(self, table: Table) -> Ids | None:
        entities = np.array([self.entities.ids.get(label, UNKNOWN) for label in table.columns["label"].to_pylist()])
        types = table.columns["type"].to_numpy()
        is_used = (entities != UNKNOWN) & ~pd.Index(types).isin(MISSING_VALUES)
        if not is_used.any():
            return None
        type_ids, distinct = pd.factorize(types[is_used])
        for note in describe_similar_labels("types", distinct.tolist()):
            logger.warning("%s", note)
        return np.stack([entities[is_used], type_ids], axis=1)

    def get_labels(self, role: str) -> Labels:
        """Return the labels of the head, the relation or the tail."""
        return self.relations if role == "relation" else self.entities

    @cached_property
    def _text_arrays(self) -> dict[tuple[Labels, bool], Any]:
        """For entities and for relations, the labels and any names by id."""
        arrays = {}
        for labels in (self.entities, self.relations):
            arrays[labels, False] = pd.array(labels.texts, "str")
            if self.has_names:
                arrays[labels, True] = pd.array([labels.name(text) for text in labels.texts], "str")
        return arrays

    def create_frame(self, ids: Mapping[str, Ids], **columns: np.ndarray) -> pd.DataFrame:
        """Return the labels of ``ids`` by role, then more columns, then any names."""
        labelled, named = {}, {}
        for role, column in ids.items():
            labels = self.get_labels(role)
            labelled[role] = self._text_arrays[labels, False].take(column)
            if self.has_names:
                named[f"{role}_name"] = self._text_arrays[labels, True].take(column)
        return pd.DataFrame({**labelled, **columns, **named}, copy=False)

    def create_triple_frame(self, triples: Ids, **columns: np.ndarray) -> pd.DataFrame:
        """Return :meth:`create_frame` for the three roles."""
        return self.create_frame(dict(zip(ROLES, triples.T, strict=True)), **columns)
