"""A graph with classes for some of its entities: the RDF benchmarks, or a user's files."""

import os
import re
from collections.abc import Sequence
from typing import NamedTuple

from ..errors import DataError
from ..validation import normalize_name, to_path
from .downloads import fetch_archive
from .graphs import Splits, encode_graph
from .schemas import IDS, Columns, Schema
from .sources import read_graph
from .table import Source, Table
from .tables import read_table, read_triples

_URL = "https://data.dgl.ai/dataset/{}.tgz"
_TABLES = ("trainingSet.tsv", "testSet.tsv")
_GRAPH = "_stripped.nt"


class Benchmark(NamedTuple):
    """A benchmark's entity and class columns, and the last parts of the relations that state the class."""

    entity: str
    label: str
    leaks: Sequence[str]


BENCHMARKS = {
    "AIFB": Benchmark("person", "label_affiliation", ("employs", "affiliation")),
    "MUTAG": Benchmark("bond", "label_mutagenic", ("isMutagenic",)),
    "BGS": Benchmark("rock", "label_lithogenesis", ("hasLithogenesis",)),
    "AM": Benchmark("proxy", "label_cateogory", ("objectCategory", "material")),
}
LABELS = Schema(
    {"entity": (*IDS[2:], *IDS[:2], "name", "subject"), "class": ("class", "label", "category", "y", "target", "type")},
    [{"entity": x.entity, "class": normalize_name(x.label)} for x in BENCHMARKS.values()],
    optional=("class",),
    advice="Give `label_columns='ENTITY,CLASS'`, by name or by position from 1.",
)


class LabelledGraph(NamedTuple):
    """A graph in one part, and tables of ``entity`` and ``class``."""

    graph: Splits
    #: One table, or one for training and one for testing.
    tables: list[Table]
    benchmark: str | None


def get_local_name(label: str) -> str:
    """Return what follows an IRI's last ``/`` or ``#``."""
    return re.split("[/#]", label)[-1]


def read_labelled(
    data: Source,
    labels: Sequence[Source],
    columns: Columns,
    label_columns: Columns,
    encoding: str | None,
    *,
    skip_invalid_rows: bool = False,
) -> LabelledGraph | None:
    """Read a benchmark, a directory in its layout, or any graph with ``labels``. For other names, return ``None``."""
    path = to_path(data) if isinstance(data, str | os.PathLike) else None
    if path is not None and not path.exists():
        if (name := path.name.upper()) not in BENCHMARKS or len(path.parts) > 1:
            return None
        path = fetch_archive(_URL.format(name.lower()), name.lower(), [f"{name.lower()}{_GRAPH}.gz", *_TABLES])
    stripped = sorted(path.glob(f"*{_GRAPH}*")) if path is not None and path.is_dir() else []
    if path is not None and stripped:
        labels = labels or [path / table for table in _TABLES]
        name = stripped[0].name.partition(_GRAPH)[0].upper()
        graph = encode_graph([read_triples(stripped[0])])
        return LabelledGraph(graph, read_labels(labels, label_columns, encoding), name if name in BENCHMARKS else None)
    tables = read_labels(labels, label_columns, encoding)
    graph = read_graph(data, columns=columns, encoding=encoding, skip_invalid_rows=skip_invalid_rows)
    return LabelledGraph(graph.merge_parts(), tables, None)


def read_labels(sources: Sequence[Source], columns: Columns, encoding: str | None) -> list[Table]:
    """Read tables of entities and classes."""
    if not sources:
        raise DataError("Give `labels`, a table of entities and their classes.")
    return [read_table(source, LABELS, columns=columns, encoding=encoding) for source in sources]
