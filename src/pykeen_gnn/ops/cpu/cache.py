"""The disk cache of compiled kernels.

Numba keys a function's cache on its own file only, although a kernel inlines helpers and constants from other files.
It also lists numbered data files in an index that it writes first and without a lock, so a concurrent process can load
the code of an older source or of another signature. Here, each file's name is a digest of all that its code depends on.
"""

import hashlib
import logging
import pickle
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any
from uuid import uuid4

import llvmlite
import numba
from numba.core.caching import FunctionCache
from numba.core.serialize import dumps

logger = logging.getLogger(__name__)

#: The files that kernels take code or constants from, relative to ``ops``.
_SOURCE_PATTERNS = ("cpu/*.py", "padding.py", "portable/states.py")


def _compute_digest(*values: Any) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()[:16]


def _compute_source_digest() -> str:
    """Return a digest of all kernel sources and of the compiler's version."""
    paths = sorted(path for pattern in _SOURCE_PATTERNS for path in Path(__file__).parents[1].glob(pattern))
    hashes = [hashlib.sha256(path.read_bytes()).digest() for path in paths if path.is_file()]
    return _compute_digest(numba.__version__, llvmlite.__version__, hashes)


#: Computed at import, so that it describes the loaded sources even if the package is upgraded while this process runs.
_SOURCE_DIGEST = _compute_source_digest()


class _CacheFiles:
    """Replaces Numba's ``IndexDataCacheFile``, with one atomically written file per key and no index.

    :param identity: the function's name, line and Python version, and the hash of its own file
    :param owns_directory: whether all Numba files in ``directory`` are ours, so that stale ones may be deleted
    """

    def __init__(self, directory: Path, identity: tuple[str, Any], owns_directory: bool) -> None:
        self._directory, self._identity, self._owns_directory = directory, identity, owns_directory

    def _get_path(self, key: Any) -> Path:
        return self._directory / f"{self._identity[0]}.{_compute_digest(self._identity, key)}.{_SOURCE_DIGEST}.nbc"

    def load(self, key: Any) -> Any:
        """Return the entry of ``key``, or ``None`` if its file is absent or truncated."""
        try:
            stored_key, data = pickle.loads(self._get_path(key).read_bytes())
        except OSError, EOFError, pickle.UnpicklingError:
            return None
        return data if stored_key == key else None

    def save(self, key: Any, data: Any) -> None:
        """Write the entry of ``key``, and delete those of other sources. A failed write only costs a recompilation."""
        path = self._get_path(key)
        partial = path.with_suffix(f".{uuid4().hex[:8]}.nbc")
        try:
            partial.write_bytes(dumps((key, data)))
            partial.replace(path)
        except OSError as error:
            logger.debug("Could not write the kernel cache file %s: %s", path, error)
            _delete_file(partial)
        for other in self._directory.glob("*.nb[ci]") if self._owns_directory else ():
            if _SOURCE_DIGEST not in other.name:
                _delete_file(other)

    def flush(self) -> None:
        """Delete all entries of this function."""
        for path in self._directory.glob(f"{self._identity[0]}.*.nbc"):
            _delete_file(path)


def _delete_file(path: Path) -> None:
    with suppress(OSError):
        path.unlink()


class KernelCache(FunctionCache):
    """A function's cache in Numba's usual directory, which a change to any kernel source invalidates.

    :raises RuntimeError: if no cache directory is writable
    """

    def __init__(self, function: Callable[..., None]) -> None:
        super().__init__(function)
        identity = (self._impl.filename_base, self._impl.locator.get_source_stamp())
        owns_directory = function.__module__.startswith(f"{__package__}.")  # Numba has one per source directory
        self._cache_file = _CacheFiles(Path(self.cache_path), identity, owns_directory)
