"""Limits on what an input may expand to."""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO, Any

from ..errors import TooLargeError
from ..memory import require_memory

MAX_LABEL_BYTES = 1_000_000
#: Compressed data may expand to the larger of these two limits. Real graphs expand by a factor of 3 to 100.
MAX_EXPANSION_RATIO = 500
MIN_EXPANSION_LIMIT = 32_000_000
#: Bytes decompressed at once. It exceeds the limit for a small file, which is thus rejected before any parsing.
_CHUNK_SIZE = 80_000_000
MEMORY_ADVICE = "Use a subset of its rows, or only its three columns."


def check_expanded_size(name: str, expanded_size: int, compressed_size: int) -> None:
    """Raise TooLargeError if ``compressed_size`` bytes expand to an implausible ``expanded_size``."""
    if expanded_size > (limit := max(MIN_EXPANSION_LIMIT, MAX_EXPANSION_RATIO * compressed_size)):
        raise TooLargeError(
            f"{name}: {compressed_size:,} compressed bytes expand to more than the limit of {limit:,}. If it is "
            "genuine, decompress it first."
        )


class LimitedReader(io.RawIOBase):
    """A decompressing stream that raises TooLargeError at the expansion limit, or before memory is exhausted.

    ``get_compressed_size`` returns the compressed bytes that have been consumed so far.
    """

    def __init__(self, stream: IO[bytes], name: str, get_compressed_size: Callable[[], int]) -> None:
        self._stream, self._name, self._get_compressed_size = stream, name, get_compressed_size
        self._chunk, self._expanded_size = io.BytesIO(), 0

    def readable(self) -> bool:
        """Return True."""
        return True

    def readinto(self, buffer: Any) -> int:
        """Fill ``buffer``, and return the byte count."""
        if byte_count := self._chunk.readinto(buffer):
            return byte_count
        self._chunk.close()
        data = self._stream.read(_CHUNK_SIZE)
        self._chunk = io.BytesIO(data)
        self._expanded_size += len(data)
        check_expanded_size(self._name, self._expanded_size, self._get_compressed_size())
        if len(data) == _CHUNK_SIZE:
            require_memory(3 * _CHUNK_SIZE, f"Reading the rest of {self._name}", MEMORY_ADVICE)
        return self._chunk.readinto(buffer)


@contextmanager
def translate_memory_error(name: str) -> Iterator[None]:
    """Replace a MemoryError with a TooLargeError that names the input."""
    try:
        yield
    except MemoryError:
        raise TooLargeError(f"Reading {name} needs more memory than is free. {MEMORY_ADVICE}") from None
