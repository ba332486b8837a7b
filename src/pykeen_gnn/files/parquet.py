"""Tables in a Parquet file, or in a directory of Parquet parts."""

from collections.abc import Iterator, Mapping, Sequence
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc
lazy import pyarrow.parquet

from ..errors import DataError
from ..memory import require_memory
from .cells import select_columns
from .limits import MEMORY_ADVICE, check_expanded_size
from .opening import InputPath, get_format_suffix, get_stored_size, is_documentation, list_directory, open_binary
from .schemas import Columns, Schema
from .table import Table, concatenate_tables

PARQUET_SUFFIXES = (".parquet", ".pq")
#: A file, and the values of its ``key=value`` parent directories.
Part = tuple[InputPath, Mapping[str, str]]


def find_parquet_parts(directory: InputPath) -> list[Part]:
    """Return the parts of a directory that holds only Parquet files and partitions, or else an empty list."""
    parts = list(_iterate_parts(directory, {}))
    return parts if all(path.is_file() and get_format_suffix(path) in PARQUET_SUFFIXES for path, _ in parts) else []


def _iterate_parts(directory: InputPath, partition: Mapping[str, str]) -> Iterator[Part]:
    for path in list_directory(directory):
        key, separator, value = path.name.partition("=")
        if separator and path.is_dir():
            value = "" if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
            yield from _iterate_parts(path, {**partition, unquote(key): value})
        elif not is_documentation(path):
            yield path, partition


def read_parquet(name: str, parts: Sequence[Part], schema: Schema, columns: Columns) -> Table:
    """Read parts that have the same columns as one table."""
    tables = [_read_part(path, partition, schema, columns) for path, partition in parts]
    for table in tables:
        if table.header != tables[0].header:
            raise DataError(f"{table.name} and {tables[0].name} are not parts of one table: their columns differ.")
    return concatenate_tables(name, tables)


def _read_part(path: InputPath, partition: Mapping[str, str], schema: Schema, columns: Columns) -> Table:
    with open_binary(path, seekable=True) as stream:
        try:
            metadata = pyarrow.parquet.read_metadata(stream)
            page_bytes = sum(metadata.row_group(i).total_byte_size for i in range(metadata.num_row_groups))
            check_expanded_size(str(path), page_bytes + metadata.num_rows, get_stored_size(path))
            require_memory(16 * len(schema.names) * metadata.num_rows, f"Reading {path}", MEMORY_ADVICE)
            # Strings are read as dictionaries, so that their decoded size is known before it is allocated.
            file = pyarrow.parquet.ParquetFile(stream, read_dictionary=range(metadata.num_columns))
            header = [*file.schema_arrow.names, *(key for key in partition if key not in file.schema_arrow.names)]

            def get_column(index: int) -> pa.ChunkedArray:
                if index >= len(file.schema_arrow):
                    return pa.chunked_array([pa.repeat(partition[header[index]], metadata.num_rows)])
                column = file.read([header[index]], use_threads=False)[0]
                require_memory(_get_decoded_size(column), f"Reading {path}", MEMORY_ADVICE)
                return column

            return select_columns(str(path), header, get_column, schema, columns)
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError, OSError) as error:
            raise DataError(f"{path} cannot be read as a Parquet table of labels: {error}") from None


def _get_decoded_size(column: pa.ChunkedArray) -> int:
    if not pa.types.is_dictionary(column.type) or column.type.value_type not in (pa.string(), pa.binary()):
        return column.nbytes
    return sum(pc.sum(pc.binary_length(chunk.dictionary).take(chunk.indices)).as_py() or 0 for chunk in column.chunks)
