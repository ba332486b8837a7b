"""Writing a model's directory atomically, without deleting any file that is not the model's."""

import json
import logging
import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple
from uuid import uuid4

import torch
from safetensors import SafetensorError
from safetensors.torch import save_file

from ..errors import SavedModelError, WriteError
from .manifest import (
    INDUCTIVE,
    LABELS,
    MANIFEST,
    METRICS,
    TRIPLES,
    WEIGHTS,
    create_manifest,
    has_inductive_graph,
    read_manifest,
)

logger = logging.getLogger(__name__)


class Contents(NamedTuple):
    """What a model's directory holds."""

    recipe: Mapping[str, Any]
    #: By relative path: tensors for a ``.safetensors`` file, and plain values for a ``.json`` file.
    files: Mapping[str, Any]


def write_file(path: Path, content: Any) -> None:
    """Write tensors or plain values, as the suffix of ``path`` says."""
    if path.suffix == ".json":
        path.write_text(json.dumps(content, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")
        return
    # safetensors rejects tensors that share memory.
    addresses = [x.untyped_storage().data_ptr() for x in content.values()]
    tensors: dict[str, torch.Tensor] = {}
    for (name, tensor), address in zip(content.items(), addresses, strict=True):
        tensors[name] = (tensor.clone() if addresses.count(address) > 1 else tensor).cpu().contiguous()
    save_file(tensors, path)


def contains_model(directory: Path) -> bool:
    """Return whether a directory has a manifest of pykeen-gnn's."""
    try:
        read_manifest(directory)
    except ValueError:
        return False
    return True


def check_writable(directory: Path, overwrite: bool) -> None:
    """Raise the errors that :func:`write_directory` would, so that they come before any training."""
    if contains_model(directory):
        if not overwrite:
            raise FileExistsError(
                f"{directory} holds a model. Name another directory; nothing is overwritten without `overwrite=True`."
            )
    elif directory.exists() and (not directory.is_dir() or any(directory.iterdir())):
        raise FileExistsError(
            f"{directory} is neither an empty directory nor a model of pykeen-gnn's. Name another; nothing is "
            "overwritten."
        )
    if os.path.ismount(directory) or directory.resolve() == Path.cwd():
        raise SavedModelError(
            f"{directory} cannot be replaced by the model's directory. Name a new directory inside it."
        )
    directory.resolve().parent.mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=directory.resolve().parent).close()


@contextmanager
def translate_write_errors(path: Path) -> Iterator[None]:
    """Raise WriteError, which names ``path``, if the block fails to write."""
    try:
        yield
    except (OSError, SafetensorError) as error:
        raise WriteError(f"Could not write {path}: {getattr(error, 'strerror', None) or error}.") from error


def write_directory(directory: Path, contents: Contents, *, overwrite: bool) -> None:
    """Write a temporary directory, and rename it to ``directory`` once it is complete."""
    directory = directory.resolve()
    partial = _write_partial_directory(directory, contents)
    _rename_directory(partial, directory, overwrite)


def write_result(directory: Path, contents: Contents, result: Any, *, overwrite: bool) -> None:
    """Write a model that has just been trained, or else save it in the system's temporary directory.

    :raises WriteError: with ``result`` attached, if ``directory`` was not written
    """
    directory = directory.resolve()
    try:
        try:
            partial = _write_partial_directory(directory, contents)
        except WriteError as error:
            raise WriteError(f"{error} {_write_fallback(directory.name, contents)}") from error
        _rename_directory(partial, directory, overwrite)
    except WriteError as error:
        error.result = result
        raise


def _write_fallback(name: str, contents: Contents) -> str:
    """Try the temporary directory, which is often on another file system. Return the outcome as a sentence."""
    try:
        fallback = Path(tempfile.gettempdir(), f"{name}-{uuid4().hex[:8]}")
        write_directory(fallback, contents, overwrite=False)
    except OSError:
        return "Saving in the temporary directory failed too."
    return f"The model is saved in {fallback} instead."


def _write_partial_directory(directory: Path, contents: Contents) -> Path:
    partial = directory.with_name(f"{directory.name}.{uuid4().hex[:8]}.partial")
    with translate_write_errors(directory):
        partial.mkdir()

    def write_durably(name: str, content: Any) -> None:
        path = partial / name
        with translate_write_errors(directory / name):
            path.parent.mkdir(exist_ok=True)
            path.touch()
            mode = path.stat().st_mode
            write_file(path, content)
            path.chmod(mode)  # safetensors ignores the umask
            with path.open("r+b") as file:
                os.fsync(file.fileno())

    try:
        for name, content in contents.files.items():
            write_durably(name, content)
        write_durably(MANIFEST, create_manifest(partial, contents.recipe, contents.files))
    except BaseException:
        shutil.rmtree(partial)
        raise
    return partial


def _rename_directory(partial: Path, directory: Path, overwrite: bool) -> None:
    previous = None
    try:
        if overwrite and contains_model(directory):
            previous = directory.rename(partial.with_suffix(".replaced"))
        elif directory.exists():
            directory.rmdir()  # fails unless it is still empty
        partial.rename(directory)
    except OSError as error:
        raise WriteError(f"Could not create {directory}: {error.strerror}. The model is saved in {partial}.") from error
    if previous is not None:
        try:
            _delete_model_files(previous)
            _move_entries(previous, directory)
        except OSError as error:
            logger.warning("Some files that were in %s remain in %s: %s.", directory, previous, error.strerror)


def _delete_model_files(directory: Path) -> None:
    if has_inductive_graph(directory, read_manifest(directory)) and not (directory / INDUCTIVE).is_symlink():
        for name in (LABELS, TRIPLES):
            (directory / INDUCTIVE / name).unlink(missing_ok=True)
        with suppress(OSError):  # it holds a user's files
            (directory / INDUCTIVE).rmdir()
    for name in (MANIFEST, LABELS, METRICS, TRIPLES, WEIGHTS):
        (directory / name).unlink(missing_ok=True)


def _move_entries(source: Path, target: Path) -> None:
    """Move what does not collide with an entry of ``target``, and remove ``source``. Links are not followed."""
    for path in list(source.iterdir()):
        destination = target / path.name
        if not os.path.lexists(destination):
            path.rename(destination)
        elif path.is_dir() and not path.is_symlink() and destination.is_dir():
            with suppress(OSError):  # reported below, since `source` is then not empty
                _move_entries(path, destination)
    source.rmdir()
