"""From labels to a numbered graph with its splits."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ..errors import DataError
from .identifiers import qualify_ambiguous_ids, unify_integer_ids
from .leakage import Triples, count_leaked_triples
from .plausibility import ParsedGraph, check_plausibility
from .sorted_keys import is_member
from .table import Table

#: A triple in either direction is indexed as one 64-bit number.
_MOST_KEYS = 2**62


class Splits(NamedTuple):
    """Distinct triples in one id space. Labels and triples are sorted, so the order of a file's rows has no effect."""

    entities: list[str]
    relations: list[str]
    #: Training, validation and test triples; or one part, before it is split.
    parts: Sequence[Triples]
    #: The rows that repeated another of their part.
    duplicates: int = 0
    notes: Sequence[str] = ()
    #: The header's names for the head, the relation and the tail, if there was one.
    columns: Sequence[str] = ()
    #: Whether the parts were drawn from one table, and are not the user's own.
    is_automatic: bool = False

    def keys(self, triples: Triples) -> NDArray[np.int64]:
        """Return a number for each triple, which sorts as the triples do."""
        return (triples[:, 0] * len(self.relations) + triples[:, 1]) * len(self.entities) + triples[:, 2]

    def merge_parts(self) -> Splits:
        """Return the distinct triples of all parts as one."""
        if len(self.parts) == 1:
            return self
        triples = np.concatenate(self.parts)
        return self._replace(parts=[triples[np.unique(self.keys(triples), return_index=True)[1]]])

    def summary(self) -> dict[str, Any]:
        """Return the counts, and under ``notes`` what a user should know before trusting any metric."""
        training, validation, testing = self.parts
        training_keys, validation_keys, test_keys = map(self.keys, self.parts)
        is_seen = np.zeros(len(self.entities), bool)
        is_seen[training[:, 0]] = is_seen[training[:, 2]] = True
        test_relations = np.unique(testing[:, 1])
        relation_sizes = np.bincount(training[:, 1], minlength=len(self.relations))
        findings = {
            "duplicates": (self.duplicates, "{} duplicate triples were merged."),
            "test_in_training": (_count_members(test_keys, training_keys), "{} test triples are also in training."),
            "valid_in_training": (
                _count_members(validation_keys, training_keys),
                "{} validation triples are also in training.",
            ),
            "valid_in_test": (
                _count_members(validation_keys, np.sort(test_keys)),
                "{} validation triples are also test triples, so model selection biases the test metrics.",
            ),
            "test_reversed_in_training": (
                _count_members(self.keys(testing[testing[:, 0] != testing[:, 2], ::-1]), training_keys),
                "{} test triples are in training with head and tail swapped.",
            ),
            "leaked_test_triples": (
                count_leaked_triples(training, testing),
                "{} test triples leak: training states them directly or through a symmetric, inverse or duplicate "
                "relation, so the test metrics are optimistically biased.",
            ),
            "unseen_entities": (int((~is_seen).sum()), "{} entities are unseen in training."),
            "unseen_test_relations": (
                int((relation_sizes[test_relations] == 0).sum()),
                "{} relations of the test triples are unseen in training.",
            ),
        }
        held_out_keys = np.union1d(validation_keys, test_keys)
        notes = [*self.notes, *(text.format(f"{count:,}") for count, text in findings.values() if count)]
        notes += [
            *describe_similar_labels("entities", self.entities),
            *describe_similar_labels("relations", self.relations),
        ]
        if not len(validation):
            notes.append(f"No triple can be held out for {'validation' if len(testing) else 'validation or testing'}.")
        return {
            "entities": len(self.entities),
            "relations": len(self.relations),
            "triples": len(training) + len(held_out_keys) - _count_members(held_out_keys, training_keys),
            "splits": dict(zip(("train", "valid", "test"), map(len, self.parts), strict=True)),
            **{name: count for name, (count, _) in findings.items()},
            "columns": list(self.columns),
            "notes": notes,
        }


def _count_members(keys: NDArray[np.int64], sorted_keys: NDArray[np.int64]) -> int:
    return int(is_member(keys, sorted_keys).sum())


def describe_similar_labels(kind: str, labels: list[str]) -> list[str]:
    """Return a note on labels that may be two spellings of one thing. They stay distinct."""
    folded = pc.utf8_lower(pc.utf8_normalize(pa.array(labels, pa.large_string()), "NFKD"))
    folded = pc.utf8_trim_whitespace(folded)
    if pc.any(pc.ends_with(folded, ".0")).as_py():
        folded = pc.replace_substring_regex(folded, r"^(-?[0-9]+)\.0$", r"\1")
    ids = pc.dictionary_encode(folded).indices.to_numpy()
    if not (count := len(labels) - int(ids.max()) - 1):
        return []
    first, second = (ids == np.bincount(ids).argmax()).nonzero()[0][:2]
    example = f"{labels[first]!r} and {labels[second]!r}"
    return [
        f"{count:,} {kind} differ from another only in case, padding, Unicode form or a final .0, such as {example}."
    ]


def _encode(columns: Sequence[pa.ChunkedArray]) -> tuple[pa.Array, list[NDArray[np.int32]]]:
    """Return the sorted labels of several columns, and each column as ids."""
    chunks = [chunk.cast(pa.large_string()) for column in columns for chunk in column.chunks]
    encoded = pc.dictionary_encode(pa.chunked_array(chunks, pa.large_string()))
    labels = encoded.chunks[-1].dictionary
    order = pc.sort_indices(labels).to_numpy()
    ids = np.empty(len(order), np.int32)
    ids[order] = np.arange(len(order))
    joined = np.concatenate([ids[chunk.indices.to_numpy()] for chunk in encoded.chunks])
    return labels.take(order), np.split(joined, np.cumsum([len(column) for column in columns[:-1]]))


def encode_graph(tables: Sequence[Table]) -> Splits:
    """Give the labels of several tables of triples their ids, merge the repeated rows in each, and check the result."""
    tables = qualify_ambiguous_ids(unify_integer_ids(tables) if len(tables) > 1 else tables)
    entities, ends = _encode([table.columns[role] for table in tables for role in ("head", "tail")])
    relations, types = _encode([table.columns["relation"] for table in tables])
    if len(entities) ** 2 * len(relations) >= _MOST_KEYS:
        raise DataError(
            f"{tables[0].name} has {len(entities):,} entities and {len(relations):,} relations, but entities² x "
            "relations must stay below 2^62. Is the relation column the right one? Give `columns='HEAD,RELATION,TAIL'`."
        )
    pa.default_memory_pool().release_unused()
    parts = []
    for head_ids, relation_ids, tail_ids in zip(ends[::2], types, ends[1::2], strict=True):
        keys = (head_ids.astype(np.int64) * len(relations) + relation_ids) * len(entities) + tail_ids
        keys.sort()
        keys = keys[np.diff(keys, prepend=-1) > 0]
        triples = np.empty((len(keys), 3), np.int64)
        np.divmod(keys, len(entities), out=(keys, triples[:, 2]))
        np.divmod(keys, len(relations), out=(triples[:, 0], triples[:, 1]))
        parts.append(triples)
    del ends, types, keys, head_ids, relation_ids, tail_ids
    notes = [note for table in tables for note in table.notes]
    notes += check_plausibility(ParsedGraph(tables, entities, relations, parts))
    duplicates = sum(map(len, tables)) - sum(map(len, parts))
    header = dict(tables[0].header)
    columns = [header.get(role, "") for role in tables[0].columns] if header else []
    return Splits(entities.to_pylist(), relations.to_pylist(), parts, duplicates, notes, columns)
