"""Sets of graphs in the TU format."""

import warnings
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..errors import DataError
from ..validation import resolve_choice, to_path
from .downloads import fetch_archive

_URL = "https://www.chrsmrrs.com/graphkerneldatasets/{}.zip"
_NAMES = {"MUTAG": "MUTAG", "PTC": "PTC_MR", "PTC_MR": "PTC_MR"}
_PARTS = ("A", "graph_indicator", "graph_labels", "node_labels", "edge_labels", "node_attributes")


class TUGraphs(NamedTuple):
    """A TU directory's content. Nodes and graphs count from 0, and labels are texts."""

    name: str
    #: Shape (edges, 2), and each edge's label.
    edges: NDArray[np.int64]
    edge_labels: NDArray[np.str_]
    #: Each node's graph, label and attributes.
    graph_of_node: NDArray[np.int64]
    node_labels: NDArray[np.str_]
    attributes: NDArray[np.float32]
    graph_labels: NDArray[np.str_] | None
    #: The parts whose files are not there.
    absent: frozenset[str]


def read_tu(data: str | Path) -> TUGraphs:
    """Read a directory, or download a benchmark. Only the edges and the graph indicator must be there."""
    directory = to_path(data)
    if not directory.is_dir():
        if len(directory.parts) > 1 or directory.exists():
            raise FileNotFoundError(f"{data} is no directory. Graphs come as a directory in the TU format.")
        name = resolve_choice("directory or benchmark", str(data), _NAMES)
        directory = fetch_archive(_URL.format(name), f"tu-{name}", [f"{name}_{part}.txt" for part in _PARTS])
    found = sorted(directory.glob("*_A.txt"))
    if len(found) != 1:
        raise DataError(f"{directory} has {len(found)} files called NAME_A.txt, but a TU directory has one.")
    name = found[0].name.removesuffix("_A.txt")
    paths = {part: directory / f"{name}_{part}.txt" for part in _PARTS}
    graph_of_node = _read_array(paths["graph_indicator"], np.int64, columns=1)[:, 0] - 1
    edges = _read_array(paths["A"], np.int64, columns=2) - 1
    if not len(graph_of_node) or graph_of_node.min() < 0 or graph_of_node.max() >= len(graph_of_node):
        raise DataError(f"{paths['graph_indicator']} must number the graphs from 1.")
    if len(wrong := ((edges < 0) | (edges >= len(graph_of_node))).any(axis=1).nonzero()[0]):
        raise DataError(f"{paths['A']}, row {wrong[0] + 1}: nodes are numbered from 1 to {len(graph_of_node)}.")
    if len(wrong := (graph_of_node[edges[:, 0]] != graph_of_node[edges[:, 1]]).nonzero()[0]):
        raise DataError(f"{paths['A']}, row {wrong[0] + 1}: the edge joins two graphs.")

    def read_labels(part: str, count: int) -> NDArray[np.str_]:
        if not paths[part].is_file():
            return np.full(count, "0")
        return np.char.strip(_read_array(paths[part], str, columns=1, rows=count)[:, 0])

    attributes = np.empty((len(graph_of_node), 0), np.float32)
    if paths["node_attributes"].is_file():
        attributes = _read_array(paths["node_attributes"], np.float32, rows=len(graph_of_node))
        if not np.isfinite(attributes).all():
            raise DataError(f"{paths['node_attributes']} holds a value that is no finite number.")
    classes = read_labels("graph_labels", graph_of_node.max() + 1) if paths["graph_labels"].is_file() else None
    kinds = read_labels("node_labels", len(graph_of_node))
    absent = frozenset(part for part, path in paths.items() if not path.is_file())
    return TUGraphs(
        name, edges, read_labels("edge_labels", len(edges)), graph_of_node, kinds, attributes, classes, absent
    )


def _read_array(path: Path, dtype: Any, *, columns: int | None = None, rows: int | None = None) -> NDArray[Any]:
    if not path.is_file():
        raise FileNotFoundError(f"{path.parent} lacks {path.name}.")
    try:
        with warnings.catch_warnings(action="ignore"):  # of blank lines
            table = np.loadtxt(path, dtype, delimiter=",", comments=None, ndmin=2, encoding="utf-8-sig")
    except ValueError as error:
        raise DataError(f"{path}: {error}") from None
    if len(table) and columns not in (None, table.shape[1]):
        raise DataError(f"{path} has {table.shape[1]} values in a row, but needs {columns}.")
    if rows not in (None, len(table)):
        raise DataError(f"{path} has {len(table)} rows, but needs {rows}.")
    return table.reshape(len(table), columns or -1)
