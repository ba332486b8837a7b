"""The checkpoint that a run keeps beside its output directory until that is written."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from pykeen.datasets import Dataset
from pykeen.training import NonFiniteLossError

from ..errors import SavedModelError, WriteError
from ..recipes.checks import uses_scheduled_loop
from ..training.checkpoint import check_no_code, verify_checksums
from .directory import translate_write_errors, write_file
from .manifest import read_json

_STATE, _IDENTITY, _LOCK = "checkpoint.pt", "pykeen-gnn.json", "pykeen-gnn.lock"
#: Matches the temporary file that a kill during a checkpoint's write leaves behind.
_PARTIAL_STATE = f"{_STATE}.{'[0-9a-f]' * 8}.partial"
#: The least time between two checkpoints, each of which is written at the end of an epoch.
_INTERVAL_MINUTES = 0.05


def get_identity(recipe: Mapping[str, Any], dataset: Dataset) -> dict[str, Any]:
    """Return what must be equal for one run to continue another. The data's path may differ."""
    digest = hashlib.sha256(json.dumps([list(dataset.entity_to_id), list(dataset.relation_to_id)]).encode())
    for factory in (dataset.training, dataset.validation, dataset.testing):
        digest.update(hashlib.sha256(factory.mapped_triples.numpy().tobytes()).digest())
    settings = {key: value for key, value in recipe.items() if key not in ("dataset", "dataset_kwargs")}
    return json.loads(json.dumps({**settings, "data": digest.hexdigest()}))


def check_same_run(directory: Path, saved: Mapping[str, Any], current: Mapping[str, Any]) -> None:
    """Raise SavedModelError unless the identity of the run in ``directory`` equals the ``current`` one."""
    if differing := sorted(key for key in {*saved, *current} if saved.get(key) != current.get(key)):
        raise SavedModelError(
            f"The run in {directory} differs in {', '.join(differing)}. Repeat its command with `resume=True`, or "
            "start afresh with `overwrite=True`."
        )


@contextmanager
def manage_checkpoint(
    output_directory: Path, recipe: Mapping[str, Any], dataset: Dataset, *, resume: bool, overwrite: bool
) -> Iterator[dict[str, Any]]:
    """Yield the settings that make a run resumable. The checkpoint is kept only if the block does not finish."""
    directory = output_directory.resolve().with_name(f"{output_directory.resolve().name}.checkpoint")
    is_ours = any((directory / name).exists() for name in (_LOCK, _IDENTITY))
    if directory.is_symlink() or (directory.exists() and not is_ours and (directory / _STATE).exists()):
        raise FileExistsError(f"{directory} is needed for this run's checkpoint. Move it, or name another `out`.")
    with translate_write_errors(directory):
        directory.mkdir(exist_ok=True)
    try:
        lock = FileLock(directory / _LOCK).acquire(timeout=0)
    except Timeout:
        raise FileExistsError(f"Another run is training into {output_directory}.") from None
    is_obsolete = False
    try:
        with lock:
            if resume and (directory / _STATE).exists():
                _check_resumable(directory, recipe, dataset)
            else:
                _reset_directory(directory, get_identity(recipe, dataset), overwrite)
            yield _get_settings(directory, recipe)
        is_obsolete = True
    except NonFiniteLossError:
        is_obsolete = True  # resuming would fail in the same way
        raise
    except WriteError as error:
        if (directory / _STATE).exists():
            error.args = (f"{error} The checkpoint in {directory} is kept: repeat the command with `resume=True`.",)
        raise
    except KeyboardInterrupt as interrupt:
        if (directory / _STATE).exists():
            interrupt.add_note("To continue, repeat the command with `resume=True`.")
        raise
    finally:
        if is_obsolete or not (directory / _STATE).exists():
            _delete_checkpoint(directory)


def _get_settings(directory: Path, recipe: Mapping[str, Any]) -> dict[str, Any]:
    if "checkpoint_name" in recipe["training_kwargs"]:
        return {}
    frequency = recipe["training_kwargs"].get("checkpoint_frequency", _INTERVAL_MINUTES)
    return {"checkpoint_directory": directory, "checkpoint_name": _STATE, "checkpoint_frequency": frequency}


def _check_resumable(directory: Path, recipe: Mapping[str, Any], dataset: Dataset) -> None:
    """Check the checkpoint here, because ``pipeline`` unpickles it before any training loop does."""
    try:
        identity = read_json(directory, _IDENTITY)
        verify_checksums(directory / _STATE)
        if uses_scheduled_loop(recipe):
            check_no_code(directory / _STATE)
    except ValueError as error:
        raise SavedModelError(
            f"Cannot resume from {directory}: {str(error).rstrip('.')}. Start afresh with `overwrite=True`, and "
            "without `resume=True`."
        ) from error
    check_same_run(directory, identity, get_identity(recipe, dataset))


def _reset_directory(directory: Path, identity: Mapping[str, Any], overwrite: bool) -> None:
    if (directory / _STATE).exists() and not overwrite:
        raise FileExistsError(
            f"{directory} holds an interrupted run. Give `resume=True` to continue it, or `overwrite=True`."
        )
    for name in (_STATE, _IDENTITY):
        (directory / name).unlink(missing_ok=True)
    with translate_write_errors(directory / _IDENTITY):
        write_file(directory / _IDENTITY, identity)


def _delete_checkpoint(directory: Path) -> None:
    for path in [*directory.glob(_PARTIAL_STATE), *(directory / name for name in (_STATE, _IDENTITY, _LOCK))]:
        path.unlink(missing_ok=True)
    with suppress(OSError):  # it holds a user's files
        directory.rmdir()
