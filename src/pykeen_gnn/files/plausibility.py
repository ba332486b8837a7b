"""Checks that a parsed graph is the graph that its author meant. All formats share them.

Each check raises a ValueError that names the cause and the option or edit that resolves it.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ..errors import DataError
from .leakage import Triples
from .schemas import ROLES, TRIPLES
from .table import Table

_NEO4J_ID_SPACE = re.compile(r":(?:START|END)_ID\((.+)\)")
#: An IRI, a CURIE or a path, which is not a column name.
_NAMESPACED_ID = re.compile(r"\w[:/]+\w")
_NUMBER = r"^[-+]?([0-9]+[.,]?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?%?$"
_FLOAT = r"^-?[0-9]+([.,][0-9]+|([.,][0-9]+)?[eE][-+]?[0-9]+)$"
_INTEGER = r"^[-+]?[0-9]+$"
#: The start of a comment, or a cell of a horizontal rule.
_COMMENT_OR_RULE = r"^(#|//|%|--|:?-+:?$|=+$)"
#: Without a relation as evidence, a hashtag must not count as a comment.
_UNAMBIGUOUS_COMMENT_OR_RULE = r"^((#+|//|%+)( |$)|:?--+:?$)"
_SAMPLE_SIZE = 1000
_KEEP_ORDER = "If the columns are head, relation and tail, give `columns='1,2,3'`."


class ParsedGraph:
    """The tables of a graph, their sorted labels, and the distinct triples of each table as ids."""

    def __init__(
        self, tables: Sequence[Table], entities: pa.Array, relations: pa.Array, parts: Sequence[Triples]
    ) -> None:
        self.tables, self.entities, self.relations, self.parts = tables, entities, relations, parts

    @cached_property
    def degrees(self) -> NDArray[np.intp]:
        """The number of triples of each entity, summed over the tables."""
        return np.sum([np.bincount(x[:, i], minlength=len(self.entities)) for x in self.parts for i in (0, 2)], axis=0)

    @cached_property
    def relation_sizes(self) -> NDArray[np.intp]:
        """The number of triples of each relation, summed over the tables."""
        return np.sum([np.bincount(part[:, 1], minlength=len(self.relations)) for part in self.parts], axis=0)

    def get_labels(self, triple: Sequence[int]) -> list[str]:
        """Return the labels of a triple of ids."""
        return [self.entities[triple[0]].as_py(), self.relations[triple[1]].as_py(), self.entities[triple[2]].as_py()]


def check_plausibility(graph: ParsedGraph) -> list[str]:
    """Raise DataError if the graph was probably misread. Return notes on doubts that ``columns`` overrides."""
    _check_consistent_layout(graph.tables)
    for table in graph.tables:
        _check_tool_conventions(table, graph)
        _check_multiline_records(table, graph)
    _check_column_roles(graph)
    _check_numeric_ids(graph)
    for table in graph.tables:
        _check_unknown_header(table, graph)
    notes = []
    for table, problem in _find_non_data_rows(graph):
        if not table.has_explicit_columns:
            raise DataError(f"{problem} Remove it, or give `columns` explicitly if it is a triple.")
        notes.append(f"{problem} It was read as a triple.")
    return notes


def _check_consistent_layout(tables: Sequence[Table]) -> None:
    """Reject splits of which only some have a relation column, or a header that reorders the columns."""
    for table in tables:
        for other in tables:
            if table.is_edge_list and not other.is_edge_list:
                raise DataError(f"{other.name} has a relation column, but {table.name} has none.")
            order = [role for role in sorted(other.positions, key=other.positions.__getitem__) if role in ROLES]
            if table.assumed_order and other.header and order != [role for role in ROLES if role in order]:
                positions = ",".join(str(other.positions[role] + 1) for role in ROLES if role in order)
                raise DataError(
                    f"{other.name} has a header with the order {', '.join(order)}, but {table.name} has no header. "
                    f"Add one, or give `columns='{positions}'` if all files have this order."
                )


def _check_tool_conventions(table: Table, graph: ParsedGraph) -> None:
    """Reject exports whose columns have the usual names or positions, but another meaning."""
    heads, _, tails = table.columns.values()
    is_type_column = table.header.get("relation", "").lower() == "type" and not table.has_explicit_columns
    if is_type_column and set(graph.relations[:3].to_pylist()) <= {"Directed", "Undirected"}:
        raise DataError(
            f"{table.name}: in Gephi's export, Type is not the relation. Give `columns='Source,Label,Target'`, or "
            "`columns='Source,Target'` for a graph with one relation."
        )
    id_spaces = {space for name in table.header.values() for space in _NEO4J_ID_SPACE.findall(name)}
    if len(id_spaces) > 1 and len(shared := heads.filter(pc.is_in(heads, tails.unique()))):
        raise DataError(
            f"{table.name}: the id {shared[0].as_py()!r} is in two of Neo4j's id spaces, {sorted(id_spaces)}. "
            "Export ids that are unique in the whole graph."
        )
    if table.assumed_order and _get_match_fraction(tails, r'[>"] ?\.$|\s\.$') > 0.9:
        raise DataError(f"{table.name}: the rows end in '.', as in RDF. If so, name it .nt or .ttl. {_KEEP_ORDER}")


def _check_multiline_records(table: Table, graph: ParsedGraph) -> None:
    """Reject a quoted cell that contains other rows, as two stray quotes produce."""
    if not table.multiline_records:
        return
    known_labels = set((graph.entities if table.is_edge_list else graph.relations).to_pylist())
    for record in table.multiline_records:
        if record.is_uniform or not known_labels.isdisjoint(record.labels):
            raise DataError(
                f"{table.name}, line {record.line}: a quoted cell spans lines that look like rows. Remove the stray "
                "quote, or double it within a quoted cell. If the cell is intended, use Parquet or JSON Lines."
            )


def _get_match_fraction(labels: pa.Array, pattern: str) -> float:
    """Return the fraction of evenly spaced samples of ``labels`` that match ``pattern``."""
    sample = labels.take(np.arange(0, len(labels), 1 + len(labels) // _SAMPLE_SIZE))
    return pc.mean(pc.match_substring_regex(sample, pattern)).as_py() or 0.0


class _Overlap(NamedTuple):
    """How many distinct labels two columns share, and the Jaccard index of their label sets."""

    size: int
    jaccard: float


def _compute_overlap(size: int, first: pa.Array, second: pa.Array) -> _Overlap:
    return _Overlap(size, size / (len(first) + len(second) - size))


def _check_column_roles(graph: ParsedGraph) -> None:
    """Reject tables without a header in which a column holds weights, or the second column holds entities."""
    selected = [i for i, table in enumerate(graph.tables) if table.assumed_order and not table.is_edge_list]
    if not selected:
        return
    name = graph.tables[selected[0]].name
    is_head, is_tail = np.zeros((2, len(graph.entities)), bool)
    is_relation = np.zeros(len(graph.relations), bool)
    for part in (graph.parts[i] for i in selected):
        is_head[part[:, 0]] = is_relation[part[:, 1]] = is_tail[part[:, 2]] = True
    heads = graph.entities.filter(is_head)
    tails = graph.entities.filter(is_tail)
    relations = graph.relations.filter(is_relation)
    head_tail = _compute_overlap(int((is_head & is_tail).sum()), heads, tails)

    is_numeric = [_get_match_fraction(labels, _NUMBER) > 0.9 for labels in (heads, relations, tails)]
    for index, labels, other_columns in ((2, tails, "1,2"), (1, relations, "1,3"), (0, heads, "2,3")):
        is_shared = index != 1 and head_tail.jaccard > 0.1 and _get_match_fraction(heads, _INTEGER) < 0.9
        if is_numeric[index] and _get_match_fraction(labels, r"[.,][0-9]*[1-9]|[eE]-") > 0.3 and not is_shared:
            raise DataError(
                f"{name}: column {index + 1} is numeric, with values such as {labels[len(labels) // 2].as_py()!r}, "
                f"like a weight. For an edge list with one relation, give `columns='{other_columns}'`. {_KEEP_ORDER}"
            )

    min_jaccard = 0.1 if is_numeric[1] else 0.01
    for entities, candidates, index, order in ((heads, tails, 2, "1,3,2"), (tails, heads, 0, "2,1,3")):
        shared = _compute_overlap(pc.sum(pc.is_in(entities, relations)).as_py(), entities, relations)
        # The second column shares its labels with one entity column, and the other entity column does not.
        is_entity_column = shared.size >= 4 and shared.jaccard > max(min_jaccard, 2 * head_tail.jaccard)
        # Integer ids overlap in any order, and a bipartite graph's never do. Then only the label counts are evidence.
        is_last_column = index == 2 and (2 * head_tail.size < len(tails) or len(relations) >= 10 * len(tails))
        has_too_many_labels = len(relations) >= max(10, 3 * len(candidates))
        if is_entity_column or (has_too_many_labels and (is_last_column or 2 * shared.size > len(relations))):
            weights = f", or `columns='{order[0]},{order[4]}'` if it is a weight" if is_numeric[index] else ""
            raise DataError(
                f"{name}: column 2 seems to hold entities, not relations. It has {len(relations):,} distinct labels, "
                f"{shared.size:,} of which are also in column {3 - index}. Give `columns='{order}'` if column "
                f"{index + 1}, with {len(candidates):,} labels, is the relation{weights}. {_KEEP_ORDER}"
            )


def _check_numeric_ids(graph: ParsedGraph) -> None:
    """Reject a graph in which many ids occur both as an integer and as a float, such as ``10`` and ``1.0E+1``."""
    if graph.tables[0].has_explicit_columns or not graph.tables[0].positions:
        return
    floats = graph.entities.filter(pc.match_substring_regex(graph.entities, _FLOAT))
    values = pc.replace_substring(floats, ",", ".").cast(pa.float64()).cast(pa.string())
    repeated = floats.filter(pc.is_in(values.cast(pa.large_string()), graph.entities)) if len(floats) else floats
    repeated = repeated.filter(pc.match_substring_regex(repeated, r"[eE]|[.,]0+$"))
    if len(repeated) >= max(3, 0.2 * len(graph.entities)):
        raise DataError(
            f"{graph.tables[0].name}: {len(repeated):,} ids occur both as an integer and as a float, such as "
            f"{repeated[0].as_py()!r}. Save the ids as integers, or give `columns` explicitly to keep them distinct."
        )


def _check_unknown_header(table: Table, graph: ParsedGraph) -> None:
    """Reject a first row that shares no label with the others, in a graph where nearly every other row does."""
    if not table.assumed_data:
        return
    labels = _get_first_row(table)
    if all(map(_NAMESPACED_ID.search, labels[::2])):
        return
    head, tail = (pc.index(graph.entities, label).as_py() for label in labels[::2])
    relation = pc.index(graph.relations, labels[1]).as_py()
    copy_count = sum(_get_first_row(other) == labels for other in graph.tables)
    if not table.is_edge_list and graph.relation_sizes[relation] > copy_count:
        return
    if max(graph.degrees[head], graph.degrees[tail]) > copy_count * (1 + (head == tail)):
        return
    triples = np.concatenate(graph.parts)
    triples = triples[triples[:, 0] != head]
    is_connected = (graph.degrees[triples[:, ::2]] > 1).any(axis=1)
    if not table.is_edge_list:
        is_connected |= graph.relation_sizes[triples[:, 1]] > 1
    if len(triples) >= 5 and is_connected.mean() > 0.9:
        names, roles, positions = (
            (labels[::2], "HEAD,TAIL", "1,2") if table.is_edge_list else (labels, "HEAD,RELATION,TAIL", "1,2,3")
        )
        raise DataError(
            f"{table.describe_row(0)} shares no label with the other lines, so {','.join(names)[:200]!r} may be a "
            f"header. If so, give `columns='{roles}'` by these names. If it is data, add a header, or give "
            f"`columns='{positions}'`."
        )


def _get_first_row(table: Table) -> list[str]:
    return [column[0].as_py() for column in table.columns.values()] if len(table) else []


def _find_non_data_rows(graph: ParsedGraph) -> Iterator[tuple[Table, str]]:
    """Yield each text table's first row that looks like a comment, a rule or a header, and has labels of its own."""
    for table, part in zip(graph.tables, graph.parts, strict=True):
        if table.lines is None or not table.positions or len(part) < 5:
            continue
        if table.is_edge_list:
            is_marked = np.array(pc.match_substring_regex(graph.entities, _UNAMBIGUOUS_COMMENT_OR_RULE))
            candidates = part[is_marked[part[:, 0]]]
        else:
            candidates = part[(graph.relation_sizes <= len(graph.parts))[part[:, 1]]]
        candidates = candidates[graph.degrees[candidates[:, 0]] <= 2 * len(graph.parts)]
        for labels in map(graph.get_labels, candidates[:_SAMPLE_SIZE].tolist()):
            is_header = len(TRIPLES.find(labels)) == len(ROLES)
            if is_header or re.match(_COMMENT_OR_RULE, labels[0]):
                matches = [np.array(pc.equal(table.columns[r], x)) for r, x in zip(ROLES, labels, strict=True)]
                location = table.describe_row(int(np.logical_and.reduce(matches).argmax()))
                kind = "a header" if is_header else "a comment or a separator"
                yield table, f"{location} looks like {kind}: {', '.join(labels)[:80]!r}."
                break
