"""A table of numbers for each entity."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ..errors import DataError
from .schemas import ENTITIES, Columns, Schema
from .table import Source, Table
from .tables import read_table

logger = logging.getLogger(__name__)

#: The name, the mean and the standard deviation of each feature.
type FeatureScaling = Sequence[tuple[str, float, float]]

_SHOWN = 10
#: How spreadsheets, R, pandas and SQL exports spell a missing value.
MISSING_VALUES = ("", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "null", "NULL", "None")


@dataclass(frozen=True)
class _WithTheRest(Schema):
    """A schema that also takes every other named column, under its name."""

    def locate(self, name: str, header: list[str], columns: Columns) -> dict[str, int]:  # type: ignore[override]
        found = super().locate(name, header, columns)
        if repeated := [x for x, count in Counter(header).items() if x and count > 1]:
            raise DataError(f"{name} has several columns called {repeated[0]!r}. Rename or remove one.")
        return {**found, **{f"column {x!r}": i for i, x in enumerate(header) if x and i not in found.values()}}


def read_features(source: Source, encoding: str | None) -> tuple[Table, NDArray[np.float64]]:
    """Return a table with an ``id`` column, and all its other columns as numbers. An empty cell is NaN."""
    table = read_table(source, _WithTheRest(ENTITIES.names, advice=ENTITIES.advice), encoding=encoding)
    columns = []
    for name, cells in list(table.columns.items())[1:]:
        try:
            is_missing = pc.is_in(cells, pa.array(MISSING_VALUES))
            columns.append(pc.if_else(is_missing, "nan", cells).cast(pa.float64()).to_numpy())
        except pa.ArrowInvalid as error:
            raise DataError(f"{table.name}: the {name} must hold numbers, such as 1.5. {error}.") from None
    if not columns:
        raise DataError(f"{table.name} needs a header, a column called id, and columns of numbers.")
    return table, np.stack(columns, axis=1)


class EntityFeatures(NamedTuple):
    """A table of features, matched to a graph."""

    table: Table
    #: Shape (rows, features), as the table has them.
    values: NDArray[np.float64]
    #: Each row's entity, or -1.
    entities: NDArray[np.int64]
    #: Shape (entities, features), with mean 0 and variance 1. An entity without a row, or an empty cell, gets 0.
    standardized: NDArray[np.float32]
    #: For the columns of ``standardized``.
    scaling: FeatureScaling


def read_entity_features(
    source: Source, ids: dict[str, int], encoding: str | None, scaling: FeatureScaling | None = None
) -> EntityFeatures:
    """Read features for the entities that have these ``ids``. A ``scaling`` selects and standardizes the columns."""
    table, values = read_features(source, encoding)
    labels = table.columns["label"].to_pylist()
    found = [find_entity(label, ids) for label in labels]
    rows = np.array([-1 if i is None else i for i in found], np.int64)
    _report_unmatched_rows(table, [label for label, i in zip(labels, found, strict=True) if i is None], ids)
    if len(duplicate_rows := np.setdiff1d((rows >= 0).nonzero()[0], np.unique(rows, return_index=True)[1])):
        raise DataError(f"{table.describe_row(duplicate_rows[0])}: this entity already has features.")
    known = np.ma.masked_invalid(values[rows >= 0])
    names = [table.header.get(role, role) for role in list(table.columns)[1:]]
    if scaling is None:
        means, deviations = known.mean(axis=0).filled(0).tolist(), known.std(axis=0).filled(0).tolist()
        scaling = list(zip(names, means, deviations, strict=True))
    expected_names, means, deviations = zip(*scaling, strict=True)
    if differing := sorted(set(names).symmetric_difference(expected_names)):
        raise DataError(f"The columns of {table.name} and the model's features differ in {format_examples(differing)}.")
    known = known[:, [names.index(name) for name in expected_names]]
    features = np.zeros((len(ids), len(names)), np.float32)
    features[rows[rows >= 0]] = ((known - np.array(means)) / np.array(deviations)).filled(0)
    return EntityFeatures(table, values, rows, features, scaling)


def find_entity(label: str, ids: dict[str, int]) -> int | None:
    """Look an entity up. A table may write an IRI in angle brackets."""
    return ids.get(label, ids.get(label[1:-1]) if label.startswith("<") and label.endswith(">") else None)


def format_examples(labels: Sequence[str]) -> str:
    """Return the first labels, for a message."""
    return ", ".join(map(repr, labels[:_SHOWN])) + ", ..." * (len(labels) > _SHOWN)


def _report_unmatched_rows(table: Table, unmatched: list[str], ids: dict[str, int]) -> None:
    """Log the feature rows whose entity is not in the graph. Raise DataError if that is every row."""
    details = f"{format_examples(unmatched)}."
    if unmatched:
        folded_labels = {label.casefold() for label in ids}
        if case_count := sum(label.casefold() in folded_labels for label in unmatched):
            details += f" {case_count:,} of them differ from an entity only in case."
    if len(unmatched) == len(table):
        raise DataError(f"The graph has none of the entities in {table.name}: {details}")
    if unmatched:
        message = "%s: %d of %d feature rows match no entity, and are ignored: %s"
        logger.warning(message, table.name, len(unmatched), len(table), details)
