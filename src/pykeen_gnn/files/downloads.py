"""Fetching public data into a cache."""

import hashlib
import tarfile
import tempfile
import zipfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

lazy import pystow
lazy from pystow.utils import DownloadError, download

from ..errors import DataError


def compute_file_checksum(path: Path) -> str:
    """Return the SHA-256 digest of a file."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def fetch(url: str, file: Path, alternative: str = "name a directory with the data") -> None:
    """Download ``url`` to ``file`` atomically. Several processes may do so concurrently."""
    with _create_atomically(file) as partial:
        try:
            download(url, partial)
        except DownloadError as error:
            raise OSError(f"Could not download {url}. Put a copy at {file}, or {alternative}.") from error


def fetch_archive(url: str, directory_name: str, members: Collection[str]) -> Path:
    """Return the cached directory with an archive's files of these names, wherever they lie in it."""
    root = pystow.join("pykeen_gnn")
    directory = root / directory_name
    archive = root / url.rpartition("/")[2]
    if directory.is_dir():
        return directory
    if not archive.is_file():
        fetch(url, archive)
    with _create_atomically(directory) as partial:
        partial.mkdir()
        try:
            for name, content in _read_members(archive, members).items():
                (partial / name).write_bytes(content)
        except (zipfile.BadZipFile, tarfile.TarError, EOFError) as error:
            raise DataError(f"{archive} is damaged ({error}). Delete it to download it again.") from None
    return directory


@contextmanager
def _create_atomically(path: Path) -> Iterator[Path]:
    """Yield a unique temporary path, and then rename it to ``path`` unless another process has created that first.

    This takes no lock, since cluster file systems often support none.
    """
    with tempfile.TemporaryDirectory(prefix=f"{path.name}.", suffix=".partial", dir=path.parent) as directory:
        yield (partial := Path(directory, path.name))
        try:
            partial.rename(path)
        except OSError:
            if not (path.is_dir() if partial.is_dir() else path.is_file()):
                raise


def _read_members(archive: Path, file_names: Collection[str]) -> dict[str, bytes]:
    if archive.suffix == ".zip":
        with zipfile.ZipFile(archive) as zipped:
            return {Path(x).name: zipped.read(x) for x in zipped.namelist() if Path(x).name in file_names}
    with tarfile.open(archive) as tar:
        files = ((Path(x.name).name, tar.extractfile(x)) for x in tar if x.isfile() and Path(x.name).name in file_names)
        return {name: file.read() for name, file in files if file is not None}
