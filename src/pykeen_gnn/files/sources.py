"""Reading a whole graph: one table that we split, or the given splits of a directory, archive or dictionary."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa

from ..errors import DataError
from ..labels import Labels
from .graphs import Splits, encode_graph
from .limits import translate_memory_error
from .opening import InputPath, list_directory, resolve_path
from .openke import OPENKE_SPLITS, read_openke
from .parquet import find_parquet_parts, read_parquet
from .schemas import TRIPLES, Columns
from .splitting import split_triples
from .table import Source, Table
from .tables import get_source_name, is_path, read_triples, validate_table

#: The names of each split: a dictionary's keys, or file names without their suffixes.
SPLIT_NAMES = (("train", "training"), ("valid", "validation", "val", "dev"), ("test", "testing"))
#: The end of the name of one shard of a split, as in ``train-00000-of-00002.parquet``.
_SHARD_SUFFIX = re.compile(r"-\d+-of-\d+(-\w+)?\.parquet$")


def read_file(
    source: Source,
    *,
    seed: int = 0,
    target_relations: Sequence[str] = (),
    columns: Columns = None,
    encoding: str | None = None,
    skip_invalid_rows: bool = False,
) -> Splits:
    """Read a graph from a path or from memory, and split it unless it has its own splits."""
    graph = read_graph(source, columns=columns, encoding=encoding, skip_invalid_rows=skip_invalid_rows)
    if len(graph.parts) > 1:
        return graph
    relations = Labels("relation", {label: i for i, label in enumerate(graph.relations)}, len(graph.relations))
    pa.default_memory_pool().release_unused()
    with translate_memory_error(get_source_name(source)):
        parts = split_triples(graph.parts[0], seed, [relations.id(str(x)) for x in target_relations])
        return graph._replace(parts=parts, is_automatic=True)


def read_split_directory(
    directory: Path, *, columns: Columns = None, encoding: str | None = None, skip_invalid_rows: bool = False
) -> Splits:
    """Read a directory with a file for each split."""
    with translate_memory_error(str(directory)):
        options = {"columns": columns, "encoding": encoding, "skip_invalid_rows": skip_invalid_rows}
        return encode_graph(_read_directory(directory, options))


def read_graph(source: Source, **options: Any) -> Splits:
    """Read a graph in three parts if it has its own splits, or else in one. ``options`` are for ``read_triples``."""
    with translate_memory_error(get_source_name(source)):
        if isinstance(source, Mapping) and not hasattr(source, "edge_types"):
            return encode_graph(_read_dictionary(source, options))
        if is_path(source) and not is_single_table(path := resolve_path(source)):
            return encode_graph(_read_directory(path, options))
        return encode_graph([read_triples(source, **options)])


def is_single_table(path: InputPath) -> bool:
    """Return whether an existing path is a file, or a directory of Parquet parts that are not splits."""
    return not path.is_dir() or (not has_split_files(path) and bool(find_parquet_parts(path)))


def has_split_files(path: InputPath) -> bool:
    """Return whether a path is a directory that holds any split."""
    return path.is_dir() and (any(_find_split_files(path)) or (path / OPENKE_SPLITS[0]).is_file())


def _find_split_files(directory: InputPath) -> list[list[InputPath]]:
    """Return the entries that could be each split. ``train.txt`` and its like win over other names."""
    entries = list_directory(directory) if directory.is_dir() else []
    found = []
    for names in SPLIT_NAMES:
        paths = [path for path in entries if _SHARD_SUFFIX.sub("", path.name.lower()).partition(".")[0] in names]
        paths = [path for path in paths if path.is_file() or (path.is_dir() and find_parquet_parts(path))]
        found.append([path for path in paths if path.name == f"{names[0]}.txt"] or paths)
    return found


def _read_directory(directory: InputPath, options: dict[str, Any]) -> list[Table]:
    found = _find_split_files(directory)
    if not all(found) and (directory / OPENKE_SPLITS[0]).is_file():
        if options.get("columns") is not None:
            raise DataError(f"`columns` does not apply to {directory}: OpenKE's columns are head, tail, relation.")
        return [validate_table(table, TRIPLES, False) for table in read_openke(directory, options.get("encoding"))]
    if missing := [f"{names[0]}.txt" for names, paths in zip(SPLIT_NAMES, found, strict=True) if not paths]:
        raise FileNotFoundError(
            f"{directory} lacks {', '.join(missing)}. A data directory or archive has train, valid and test files, in "
            "any supported format. Name a single file to have it split."
        )
    tables = []
    for paths in found:
        if len(paths) == 1:
            tables.append(read_triples(paths[0], **options))
        elif all(_SHARD_SUFFIX.search(path.name) for path in paths):
            shards = read_parquet(str(paths[0]), [(path, {}) for path in paths], TRIPLES, options.get("columns"))
            tables.append(validate_table(shards, TRIPLES, options.get("skip_invalid_rows", False)))
        else:
            raise DataError(f"{directory} has {' and '.join(path.name for path in paths)} for one split. Keep one.")
    return tables


def _read_dictionary(splits: Mapping[Any, Source], options: dict[str, Any]) -> list[Table]:
    keys = [[key for key in splits if str(key).lower() in names] for names in SPLIT_NAMES]
    if len(splits) != len(SPLIT_NAMES) or not all(keys):
        raise DataError(f"A dictionary of splits must have the keys train, valid and test, got {list(splits)[:10]}.")
    tables = []
    for (key,) in keys:
        try:
            table = read_triples(splits[key], **options)
        except ValueError as error:
            raise type(error)(f"In the split {key!r}: {error}") from None
        tables.append(table if is_path(splits[key]) else replace(table, name=f"The split {key!r}"))
    return tables
