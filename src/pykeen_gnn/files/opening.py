"""Opening a file that may be compressed, or a member of a zip archive."""

import bz2
import gzip
import io
import lzma
import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePath
from typing import IO, Any
lazy from compression import zstd

from ..errors import DataError
from ..memory import require_memory
from ..validation import to_path
from .limits import MEMORY_ADVICE, LimitedReader, check_expanded_size

#: A file or directory, on disk or in a zip archive.
InputPath = Path | zipfile.Path

_DECOMPRESSORS: dict[str, Any] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    **dict.fromkeys((".zst", ".zstd"), lambda file: zstd.open(file)),
}
_BUFFER_SIZE = 1 << 18


def get_format_suffix(path: InputPath) -> str:
    """Return the suffix that names a file's format, in lower case: ``.tsv`` for ``edges.TSV.gz``."""
    return PurePath(path.stem if path.suffix.lower() in _DECOMPRESSORS else path.name).suffix.lower()


def list_directory(directory: InputPath) -> list[InputPath]:
    """Return a directory's entries by name, without hidden files and metadata such as ``_SUCCESS`` or ``__MACOSX``."""
    entries: list[InputPath] = [path for path in directory.iterdir() if not path.name.startswith((".", "_"))]
    return sorted(entries, key=lambda path: path.name)


def resolve_path(source: str | os.PathLike[str] | InputPath) -> InputPath:
    """Return an existing file or directory. A zip archive resolves to its only data file, or to its top directory."""
    path: InputPath = source if isinstance(source, zipfile.Path) else to_path(source)
    if not path.exists():
        raise FileNotFoundError(f"There is no file {path}.")
    if not isinstance(path, Path) or path.suffix.lower() != ".zip" or path.is_dir():
        return path
    try:
        path = zipfile.Path(path)
    except (zipfile.BadZipFile, NotImplementedError, UnicodeError) as error:
        raise DataError(f"{path} is truncated, or is not a zip archive: {error}.") from None
    while path.is_dir():
        entries = [entry for entry in list_directory(path) if not is_documentation(entry)]
        if len(entries) != 1 or "=" in entries[0].name:  # key=value is a Parquet partition
            break
        path = entries[0]
    return path


def is_documentation(path: InputPath) -> bool:
    """Return whether a file is a README or a licence."""
    return path.name.lower().startswith(("readme", "license", "licence"))


def get_stored_size(path: InputPath) -> int:
    """Return the bytes that a file occupies on disk."""
    return path.stat().st_size if isinstance(path, Path) else path.root.getinfo(path.at).compress_size


@contextmanager
def open_binary(path: InputPath, *, seekable: bool = False) -> Iterator[IO[bytes]]:
    """Open a file for reading, and decompress it within the limits. ``seekable`` buffers decompressed data."""
    stored_size = get_stored_size(path)
    decompress = _DECOMPRESSORS.get(path.suffix.lower())
    require_memory(stored_size, f"Reading {path}", MEMORY_ADVICE)
    if isinstance(path, Path) and decompress is None:
        with path.open("rb") as file:
            yield file
        return
    if isinstance(path, zipfile.Path) and path.root.getinfo(path.at).flag_bits & 1:
        raise DataError(f"{path} is encrypted. Extract it first.")
    try:
        with ExitStack() as stack:
            stream = stack.enter_context(path.open("rb"))
            get_compressed_size = stream.tell if isinstance(path, Path) else lambda: stored_size
            if isinstance(path, zipfile.Path):
                check_expanded_size(str(path), path.root.getinfo(path.at).file_size, stored_size)
            if decompress is not None:
                stream = stack.enter_context(decompress(stream))
            limited = io.BufferedReader(LimitedReader(stream, str(path), get_compressed_size), _BUFFER_SIZE)
            yield io.BytesIO(limited.read()) if seekable else limited
    except PermissionError:
        raise
    except (
        EOFError,
        NotImplementedError,
        OSError,
        lzma.LZMAError,
        zipfile.BadZipFile,
        zlib.error,
        zstd.ZstdError,
    ) as error:
        raise DataError(f"{path} is truncated, or is not compressed as its suffix says: {error}.") from None


@contextmanager
def open_text(path: InputPath, encoding: str | None) -> Iterator[IO[str]]:
    """Open a text file without translating its line ends. A decoding error becomes a ValueError."""
    encoding = encoding or "utf-8"
    try:
        "a".encode(encoding)
    except LookupError:
        raise DataError(f"Unknown `encoding` {encoding!r}. Common ones are utf-8, utf-16 and cp1252.") from None
    try:
        with open_binary(path) as file, io.TextIOWrapper(file, encoding, newline="") as text:
            yield text
    except UnicodeError:
        advice = "give its encoding, such as `encoding='utf-16'` or `encoding='cp1252'`"
        if get_format_suffix(path) in (".tsv", ".csv", ".txt", ".json", ".jsonl"):
            message = f"{path} is not {encoding.upper()} text. If it is text, {advice}."
        else:
            message = f"{path} is not in a supported format. If it is delimited text, {advice}."
        raise DataError(message) from None
