"""Making each entity's id the same, and unique, in all columns and splits."""

from collections.abc import Sequence
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from ..labels import Labels
from .table import Table

_WHOLE_NUMBER = r"^(-?(0|[1-9][0-9]*)(\.0)?)?$"


def unify_integer_ids(tables: Sequence[Table]) -> list[Table]:
    """Read ``7.0`` as ``7`` in columns that hold only whole numbers, if those columns have both spellings.

    pandas writes an integer column as floats once it has had a missing value.
    """
    result = list(tables)
    for roles in (("head", "tail"), ("relation",)):
        columns = {(i, role): x.columns[role] for i, x in enumerate(result) for role in roles if role in x.columns}
        columns = {key: column for key, column in columns.items() if _are_whole_numbers(column[:100])}
        float_counts = {key: pc.sum(pc.ends_with(column, ".0")).as_py() for key, column in columns.items()}
        if not any(float_counts.values()):
            continue
        columns = {key: column for key, column in columns.items() if _are_whole_numbers(column)}
        if all(float_counts[key] == pc.sum(pc.not_equal(column, "")).as_py() for key, column in columns.items()):
            continue
        for (i, role), column in columns.items():
            if float_counts[i, role]:
                table = replace(result[i], columns={**result[i].columns, role: pc.replace_substring(column, ".0", "")})
                result[i] = table.add_note(f"the {role} ids that end in .0 were read as integers.")
    return result


def _are_whole_numbers(column: pa.ChunkedArray) -> bool:
    return bool(pc.all(pc.match_substring_regex(column, _WHOLE_NUMBER)).as_py())


def qualify_ambiguous_ids(tables: Sequence[Table]) -> list[Table]:
    """Label entities ``type::id`` if any id has two types, as a gene and a phenotype do in PrimeKG."""
    if not all(table.entity_types for table in tables):
        return list(tables)
    qualified = [
        {role: _prefix_types(types, table.columns[role]) for role, types in table.entity_types.items()}
        for table in tables
    ]
    ids = [table.columns[role] for table in tables for role in table.entity_types]
    if _count_distinct(ids) == _count_distinct([column for columns in qualified for column in columns.values()]):
        return list(tables)
    result = [replace(x, columns={**x.columns, **columns}) for x, columns in zip(tables, qualified, strict=True)]
    example = qualified[0]["head"][0].as_py()
    result[0] = result[0].add_note(f"some ids have two entity types, so labels include the type, as in {example!r}.")
    return result


def _count_distinct(columns: Sequence[pa.ChunkedArray]) -> int:
    return len(pa.chunked_array([chunk for column in columns for chunk in column.chunks], pa.string()).unique())


def match_known_labels(table: Table, entities: Labels, relations: Labels) -> Table:
    """Spell triples as an existing graph does: with its entity types, its integer ids, and labels instead of names."""
    columns = dict(table.columns)
    qualified = {role: _prefix_types(types, columns[role]) for role, types in table.entity_types.items()}
    if any(label in entities.ids for column in qualified.values() for label in column.unique().to_pylist()):
        columns |= qualified
    for role, column in columns.items():
        labels = relations if role == "relation" else entities
        if _are_whole_numbers(column) and not any(text.endswith(".0") for text in labels.texts):
            column = pc.replace_substring(column, ".0", "")
        distinct = column.unique()
        matched = [labels.label(labels.id(text)) if text in labels else text for text in distinct.to_pylist()]
        columns[role] = pc.take(pa.array(matched, pa.string()), pc.index_in(column, distinct))
    return replace(table, columns=columns, entity_types={})


def _prefix_types(types: pa.ChunkedArray, ids: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.binary_join_element_wise(types, ids, "::")
