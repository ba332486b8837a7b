"""Tables from Python objects. They are recognised by their attributes, so their libraries are never imported."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..errors import DataError
from .cells import format_column, format_label, select_columns
from .schemas import ROLES, Columns, Schema
from .table import Table


def read_object(source: Any, schema: Schema, columns: Columns) -> Table:
    """Read a DataFrame, an array, a list of rows, a triples factory, a networkx graph or a PyG ``HeteroData``."""
    if hasattr(source, "edge_types") and hasattr(source, "node_types"):
        return _read_hetero_data(source) if tuple(schema.names) == ROLES else _reject_object(source)
    if hasattr(source, "iloc") and source.ndim == 2:
        header = [str(name) for name in source.columns]
        return select_columns("The DataFrame", header, lambda i: _get_values(source.iloc[:, i]), schema, columns)
    if hasattr(source, "mapped_triples") and tuple(schema.names) == ROLES:
        return _read_factory(source)
    if hasattr(source, "is_multigraph") and tuple(schema.names) == ROLES:
        return read_networkx("The networkx graph", source, schema, columns, use_keys=True)
    if isinstance(source, list | tuple | set | frozenset):
        return read_rows("The list", list(source), schema, columns)
    if hasattr(source, "__array__"):
        array = np.asarray(source.detach().cpu() if hasattr(source, "detach") else source)
        if array.ndim != 2 or (columns is None and schema.get_default_roles(array.shape[1]) is None):
            raise DataError(f"An array must have the shape (rows, {len(schema.names)}), got {array.shape}.")
        return select_columns("The array", [*map(str, range(array.shape[1]))], lambda i: array[:, i], schema, columns)
    return _reject_object(source)


def _reject_object(source: Any) -> Table:
    raise TypeError(
        "Expected a path, a DataFrame, an array or list of rows, or for triples a TriplesFactory, a networkx graph or "
        f"a HeteroData, got a {type(source).__name__}."
    )


def _get_values(series: Any) -> Any:
    if series.dtype.kind in "iuf" or str(series.dtype) in ("str", "string"):
        return pa.table({"": series})[0]
    return series.to_numpy(object)


def read_rows(name: str, rows: Sequence[Any], schema: Schema, columns: Columns) -> Table:
    """Read rows that are all sequences of one length, or all dictionaries."""
    if not rows:
        return Table.from_rows(name, list(schema.names), [])
    if all(isinstance(row, Mapping) for row in rows):
        keys = list(dict.fromkeys(key for row in rows for key in row))
        return select_columns(name, [*map(str, keys)], lambda i: [row.get(keys[i]) for row in rows], schema, columns)
    for index, row in enumerate(rows):
        if not isinstance(row, list | tuple | np.ndarray):
            roles = ", ".join(schema.names)
            raise DataError(f"{name}, row {index + 1}: expected a row of ({roles}), got {str(row)[:80]!r}.")
        if len(row) != len(rows[0]):
            raise DataError(f"{name}, row {index + 1}: expected {len(rows[0])} values as in row 1, got {len(row)}.")
    return select_columns(name, [*map(str, range(len(rows[0])))], lambda i: [row[i] for row in rows], schema, columns)


def _read_factory(factory: Any) -> Table:
    columns = {}
    for role, ids in zip(ROLES, factory.mapped_triples.cpu().numpy().T, strict=True):
        label_to_id = getattr(factory, "relation_to_id" if role == "relation" else "entity_to_id", None)
        if label_to_id is None:
            columns[role] = format_column(ids)
        else:
            indices = pc.index_in(ids, pa.array(list(label_to_id.values()), pa.int64()))
            columns[role] = format_column(label_to_id).take(indices).fill_null("")
    return Table("The triples factory", columns)


def _read_hetero_data(data: Any) -> Table:
    """Label a node ``type:index``. A relation name that several edge types share is qualified with its node types."""
    name_counts = Counter(name for _, name, _ in data.edge_types)
    chunks: dict[str, list[pa.Array]] = {role: [] for role in ROLES}
    for edge_type in data.edge_types:
        head_type, name, tail_type = edge_type
        if (edge_index := getattr(data[edge_type], "edge_index", None)) is None:
            raise DataError(f"The HeteroData has no edge_index for the edge type {edge_type}.")
        heads, tails = np.asarray(edge_index.cpu() if hasattr(edge_index, "cpu") else edge_index)
        for role, node_type, ids in (("head", head_type, heads), ("tail", tail_type, tails)):
            chunks[role].append(pc.binary_join_element_wise(node_type, pa.array(ids).cast(pa.string()), ":"))
        chunks["relation"].append(pa.repeat(name if name_counts[name] == 1 else "__".join(edge_type), len(heads)))
    return Table("The HeteroData", {role: pa.chunked_array(chunks[role], pa.string()) for role in ROLES})


def read_networkx(name: str, graph: Any, schema: Schema, columns: Columns, *, use_keys: bool) -> Table:
    """Read a graph as a table of ``source``, ``target`` and its edge attributes. An undirected edge gives two rows.

    With ``use_keys``, a multigraph's non-integer edge keys are the attribute ``key``.
    """
    if len(set(map(format_label, graph))) < len(graph):
        raise DataError(f"{name} has distinct nodes with the same label, such as 7 and '7'. Relabel them.")
    defaults, rows = graph.graph.get("edge_default", {}), []
    edges = graph.edges(keys=True, data=True) if graph.is_multigraph() else graph.edges(data=True)
    for source, target, *keys, attributes in edges:
        key = {"key": keys[0]} if use_keys and keys and not isinstance(keys[0], int) else {}
        rows.append({"source": source, "target": target, **key} | defaults | attributes)
        rows[-1].update(source=source, target=target)
        if not graph.is_directed() and source != target:
            rows.append(rows[-1] | {"source": target, "target": source})
    if rows and columns is None:
        header = list(dict.fromkeys(key for row in rows for key in row if isinstance(key, str)))
        relation_index = schema.find(header).get("relation")
        relation_names = [key for key in ("label", "key") if key in header]
        if relation_index is not None or relation_names:
            columns = ["source", relation_names[0] if relation_index is None else header[relation_index], "target"]
        elif not any(isinstance(row.get(key), str) for key in header[2:] if key != "id" for row in rows):
            columns = ["source", "target"]
    table = read_rows(name, rows, schema, columns)
    if not graph.is_directed():
        table = table.add_note("the graph is undirected, so each edge is a triple in both directions.")
    if isolated_count := sum(degree == 0 for _, degree in graph.degree):
        table = table.add_note(f"{isolated_count:,} nodes without edges are left out.")
    return table
